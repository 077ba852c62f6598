//! The Kernel's text form. It is for people and for tests to read; nothing parses it.
//!
//! ```text
//! for step.2 in 0..count.1, independent {
//!   x.3 = (i32)in.0[step.2] as u8
//!   out.1[4 * step.2] = x.3 * x.3
//! }
//! ```

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use crate::linear::Linear;
use crate::value::{to_float, to_integer};
use crate::walk::memories;
use crate::{
    BinaryOperator, Comparison, Expression, Kernel, MemoryId, Place, Scalar, Statement, Storage, Symbols,
    UnaryOperator, VariableId,
};

impl Display for Scalar {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f32", "f64"][*self as usize])
    }
}

/// Operators are written as in C.
impl Display for UnaryOperator {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(["-", "~"][*self as usize])
    }
}

impl Display for BinaryOperator {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"][*self as usize])
    }
}

impl Display for Comparison {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(["==", "!=", "<", "<=", ">", ">="][*self as usize])
    }
}

impl Display for Kernel {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let symbols = self.symbols();
        memories(&self.body).into_iter().try_for_each(|memory| symbols.declare(out, memory))?;
        symbols.block(out, &self.body, 0)
    }
}

/// What C allows of a user's name, so that it can stand in any text.
pub fn identifier(name: &str) -> String {
    name.chars().filter(|letter| letter.is_ascii_alphanumeric() || *letter == '_').take(24).collect()
}

impl Symbols<'_> {
    pub fn variable(self, variable: VariableId) -> String {
        format!("{}.{}", identifier(&self.variables[variable].name), variable.raw())
    }

    pub fn memory(self, memory: MemoryId) -> String {
        format!("{}.{}", identifier(&self.memories[memory].name), memory.raw())
    }

    /// A line for a memory that comes from outside.
    pub fn declare(self, out: &mut Formatter, memory: MemoryId) -> fmt::Result {
        let name = self.memory(memory);
        match &self.memories[memory].storage {
            Storage::Port { declaration } => writeln!(out, "{name} is port {declaration}"),
            Storage::Field { index } => writeln!(out, "{name} is field {index}"),
            Storage::Argument { index } => writeln!(out, "{name} is argument {index}"),
            Storage::Constant(bytes) => writeln!(out, "{name} is a table of {} bytes", bytes.len()),
            Storage::Local => Ok(()),
        }
    }

    pub fn place(self, place: &Place) -> String {
        let Linear { constant, terms } = Linear::of(&place.offset);
        let terms = terms.iter().map(|(term, factor)| match factor {
            1 => self.operand(term),
            _ => format!("{factor} * {}", self.operand(term)),
        });
        let mut terms = terms.collect_vec();
        terms.extend((constant != 0 || terms.is_empty()).then(|| constant.to_string()));
        let token = place
            .token
            .iter()
            .map(|token| format!("[{}][{}]", self.expression(&token.element), self.expression(&token.index)));
        let values = place.values.iter().map(|it| format!("{{{}..={}}}", it.low, it.high));
        format!(
            "{}{}[{}]{}",
            self.memory(place.memory),
            token.format(""),
            terms.join(" + "),
            values.format("")
        )
    }

    pub fn expression(self, expression: &Expression) -> String {
        match expression {
            Expression::Constant(scalar, bits) if scalar.is_float() => {
                format!("{:?}", to_float(*scalar, *bits))
            }
            Expression::Constant(scalar, bits) => to_integer(*scalar, *bits).to_string(),
            Expression::Variable(_, variable) => self.variable(*variable),
            Expression::Load(scalar, place) => format!("{} as {scalar}", self.place(place)),
            Expression::Unary(operator, operand) => format!("{operator}{}", self.operand(operand)),
            Expression::Binary(operator, left, right) => {
                format!("{} {operator} {}", self.operand(left), self.operand(right))
            }
            Expression::Compare(comparison, left, right) => {
                format!("{} {comparison} {}", self.operand(left), self.operand(right))
            }
            Expression::Cast(scalar, operand) => format!("({scalar}){}", self.operand(operand)),
            Expression::Select(condition, then, otherwise) => {
                format!("{} ? {} : {}", self.operand(condition), self.operand(then), self.operand(otherwise))
            }
            Expression::Call(_, name, arguments) => {
                let arguments = arguments.iter().map(|argument| self.expression(argument));
                format!("{}({})", name.trim_start_matches("__builtin_"), arguments.format(", "))
            }
        }
    }

    fn operand(self, operand: &Expression) -> String {
        let text = self.expression(operand);
        match operand {
            Expression::Binary(..) | Expression::Compare(..) | Expression::Select(..) => format!("({text})"),
            _ => text,
        }
    }

    fn block(self, out: &mut Formatter, block: &[Statement], depth: usize) -> fmt::Result {
        block.iter().try_for_each(|statement| self.statement(out, statement, depth))
    }

    fn statement(self, out: &mut Formatter, statement: &Statement, depth: usize) -> fmt::Result {
        let (margin, text) = ("  ".repeat(depth), |value| self.expression(value));
        let (head, body) = match statement {
            Statement::Assign(variable, value) => {
                (format!("{} = {}", self.variable(*variable), text(value)), None)
            }
            Statement::Store(place, value) => (format!("{} = {}", self.place(place), text(value)), None),
            Statement::Allocate(memory, size) => {
                (format!("{} is local, {} bytes", self.memory(*memory), text(size)), None)
            }
            Statement::Blame(instance) => (format!("blame {}", text(instance)), None),
            Statement::Opaque(name, places) => {
                (format!("call {name}({})", places.iter().map(|place| self.place(place)).format(", ")), None)
            }
            Statement::If(condition, then, _) => (format!("if {}", text(condition)), Some(then)),
            Statement::While(condition, body) => (format!("while {}", text(condition)), Some(body)),
            Statement::For(each) => {
                let (start, end) = (self.operand(&each.start), self.operand(&each.end));
                let step = if each.step == 1 { String::new() } else { format!(" by {}", each.step) };
                let promise = if each.independent { ", independent" } else { "" };
                (
                    format!("for {} in {start}..{end}{step}{promise}", self.variable(each.counter)),
                    Some(&each.body),
                )
            }
        };
        let Some(body) = body else { return writeln!(out, "{margin}{head}") };
        writeln!(out, "{margin}{head} {{")?;
        self.block(out, body, depth + 1)?;
        if let Statement::If(_, _, otherwise) = statement
            && !otherwise.is_empty()
        {
            writeln!(out, "{margin}}} else {{")?;
            self.block(out, otherwise, depth + 1)?;
        }
        writeln!(out, "{margin}}}")
    }
}
