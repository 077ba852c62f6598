//! Compiled nests must give the interpreter's bytes, on every target and under any schedule.

mod analysis;
mod faults;
mod harness;
mod instructions;
mod platforms;
mod random;
mod schedules;
mod shapes;
mod writer;
