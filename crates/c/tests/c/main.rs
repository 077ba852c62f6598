mod compare;
mod coverage;
mod effects;
mod lower;
mod operations;
mod parse;
mod random;
mod support;
