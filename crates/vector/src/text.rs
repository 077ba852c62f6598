//! The vector form as text, for people and for tests to read.
//!
//! ```text
//! while at.2 + 31 < count.1, by 32 {  // 32 passes
//!   %0: u8x32 = load in.0[at.2]
//!   %2: u8x32 = Signal(SaturatingAdd) u8 %0, %1
//!   out.1[at.2] = %2
//! }
//! ```

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use crate::{Branch, Function, Instruction, Operation, Type, VectorId};

impl Display for Type {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{}x{}", self.scalar, self.lanes)
    }
}

impl Display for VectorId {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "%{}", self.raw())
    }
}

impl Display for Function {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        self.memories.indices().try_for_each(|memory| self.symbols().declare(out, memory))?;
        self.block(out, &self.body, 0)
    }
}

impl Function {
    fn block(&self, out: &mut Formatter, block: &[Instruction], depth: usize) -> fmt::Result {
        let margin = "  ".repeat(depth);
        for instruction in block {
            writeln!(out, "{margin}{}", self.line(instruction))?;
            for (at, inner) in instruction.blocks().into_iter().enumerate() {
                if at > 0 && !inner.is_empty() {
                    writeln!(out, "{margin}}} else {{")?;
                }
                self.block(out, inner, depth + 1)?;
            }
            if !instruction.blocks().is_empty() {
                writeln!(out, "{margin}}}")?;
            }
        }
        Ok(())
    }

    /// Without its blocks.
    pub(crate) fn line(&self, instruction: &Instruction) -> String {
        let symbols = self.symbols();
        let (name, text) = (|variable: &_| symbols.variable(*variable), |value| symbols.expression(value));
        match instruction {
            Instruction::Let(variable, value) => {
                format!("{}: {} = {}", name(variable), value.scalar(), text(value))
            }
            Instruction::Assign(variable, value) => format!("{} = {}", name(variable), text(value)),
            Instruction::Extract(variable, vector, lane) => {
                format!("{} = lane {lane} of {vector}", name(variable))
            }
            Instruction::Any(variable, vector) => format!("{} = any of {vector}", name(variable)),
            Instruction::Define(vector, operation) => {
                format!("{vector}: {} = {}", self.vectors[*vector], self.operation(operation))
            }
            Instruction::Move(to, from) => format!("{to} = {from}"),
            Instruction::Store(place, value) => format!("{} = {}", symbols.place(place), text(value)),
            Instruction::StoreVector(place, vector) => format!("{} = {vector}", symbols.place(place)),
            Instruction::Allocate { memory, start, bytes } => {
                format!("{} is scratch {start}..{}", symbols.memory(*memory), start + bytes)
            }
            Instruction::If(Branch { condition, .. }) => format!("if {} {{", text(condition)),
            Instruction::Loop(each) => {
                let head = each.counting.as_ref().map_or("loop".to_owned(), |it| {
                    let short = if it.step > 0 { '<' } else { '>' };
                    format!(
                        "while {} + {} {short} {}, by {}",
                        name(&it.counter),
                        it.reach,
                        text(&it.end),
                        it.step
                    )
                });
                format!("{head} {{  // {:.0} passes", each.passes.0)
            }
            Instruction::BreakUnless(condition) => format!("break unless {}", text(condition)),
            Instruction::Fence => "fence".to_owned(),
            Instruction::Blame(instance) => format!("blame {}", text(instance)),
            Instruction::Opaque(function, places) => {
                format!("call {function}({})", places.iter().map(|place| symbols.place(place)).format(", "))
            }
        }
    }

    fn operation(&self, operation: &Operation) -> String {
        let symbols = self.symbols();
        match operation {
            Operation::Copy(vector) => vector.to_string(),
            Operation::Reinterpret(vector) => format!("bits of {vector}"),
            Operation::Splat(value) => format!("splat {}", symbols.expression(value)),
            Operation::Lanes(values) => {
                format!("{{{}}}", values.iter().map(|it| symbols.expression(it)).format(", "))
            }
            Operation::Load(place) => format!("load {}", symbols.place(place)),
            Operation::Shuffle(first, second, picks) => format!("shuffle {first}, {second} by {picks:?}"),
            Operation::Apply(operator, scalar, operands) => {
                format!("{operator:?} {scalar} {}", operands.iter().format(", "))
            }
        }
    }
}
