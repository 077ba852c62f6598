//! Checks that a Kernel is well formed: its types agree, and it uses each name where that has a meaning.

use std::collections::BTreeSet;

use index_vec::IndexVec;

use crate::value::wrap;
use crate::walk::{blocks, expressions, operands};
use crate::{
    BinaryOperator, Expression, Kernel, Memory, MemoryId, Place, Scalar, Statement, Storage, UnaryOperator,
    Variable, VariableId,
};

/// What the numbers in expressions refer to.
#[derive(Clone, Copy)]
pub struct Symbols<'a> {
    pub variables: &'a IndexVec<VariableId, Variable>,
    pub memories: &'a IndexVec<MemoryId, Memory>,
}

impl Kernel {
    pub fn symbols(&self) -> Symbols<'_> {
        Symbols { variables: &self.variables, memories: &self.memories }
    }
}

/// The error completes a sentence that starts with "the kernel".
pub fn check(kernel: &Kernel) -> Result<(), String> {
    Checker { symbols: kernel.symbols(), counters: Vec::new(), locals: BTreeSet::new() }.block(&kernel.body)
}

fn require(holds: bool, finding: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(finding()) }
}

impl Symbols<'_> {
    /// `is_allocated` tells which local memories are alive.
    pub fn check(
        self,
        expression: &Expression,
        is_allocated: &dyn Fn(MemoryId) -> bool,
    ) -> Result<(), String> {
        use BinaryOperator::*;
        operands(expression).into_iter().try_for_each(|operand| self.check(operand, is_allocated))?;
        let is_well_typed = match expression {
            Expression::Constant(scalar, bits) => wrap(*scalar, *bits) == *bits,
            Expression::Variable(scalar, variable) => self.scalar_of(*variable)? == *scalar,
            Expression::Load(_, place) => return self.check_place(place, is_allocated),
            Expression::Unary(operator, operand) => {
                *operator == UnaryOperator::Negate || !operand.scalar().is_float()
            }
            Expression::Binary(operator, left, right) => {
                left.scalar() == right.scalar()
                    && (!left.scalar().is_float() || matches!(operator, Add | Subtract | Multiply | Divide))
            }
            Expression::Compare(_, left, right) => left.scalar() == right.scalar(),
            Expression::Select(condition, then, otherwise) => {
                !condition.scalar().is_float() && then.scalar() == otherwise.scalar()
            }
            Expression::Cast(..) | Expression::Call(..) => true,
        };
        require(is_well_typed, || format!("has types that disagree in `{}`", self.expression(expression)))
    }

    /// Without its expressions.
    pub fn check_place(self, place: &Place, is_allocated: &dyn Fn(MemoryId) -> bool) -> Result<(), String> {
        let storage = &self.memories.get(place.memory).ok_or("uses a memory that it lacks")?.storage;
        let indices = place.token.iter().flat_map(|token| [&token.element, &token.index]);
        let is_well_formed = indices.chain([&place.offset]).all(|index| index.scalar() == Scalar::I64)
            && place.token.is_some() == matches!(storage, Storage::Port { .. });
        require(is_well_formed, || format!("has a malformed address in `{}`", self.memory(place.memory)))?;
        require(*storage != Storage::Local || is_allocated(place.memory), || {
            format!("uses `{}` where it is not allocated", self.memory(place.memory))
        })
    }

    pub fn check_store(self, place: &Place, is_allocated: &dyn Fn(MemoryId) -> bool) -> Result<(), String> {
        self.check_place(place, is_allocated)?;
        require(!matches!(self.memories[place.memory].storage, Storage::Constant(_)), || {
            format!("stores into the constant `{}`", self.memory(place.memory))
        })
    }

    pub fn scalar_of(self, variable: VariableId) -> Result<Scalar, String> {
        Ok(self.variables.get(variable).ok_or("uses a variable that it lacks")?.scalar)
    }
}

struct Checker<'a> {
    symbols: Symbols<'a>,
    /// Of the loops around the statement.
    counters: Vec<VariableId>,
    locals: BTreeSet<MemoryId>,
}

impl Checker<'_> {
    fn block(&mut self, block: &[Statement]) -> Result<(), String> {
        let outer = self.locals.clone();
        block.iter().try_for_each(|statement| self.statement(statement))?;
        self.locals = outer;
        Ok(())
    }

    fn statement(&mut self, statement: &Statement) -> Result<(), String> {
        let (symbols, is_allocated) = (self.symbols, &|memory| self.locals.contains(&memory));
        expressions(statement).into_iter().try_for_each(|value| symbols.check(value, is_allocated))?;
        let depth = self.counters.len();
        match statement {
            Statement::Assign(variable, value) => self.check_assignment(*variable, value)?,
            Statement::Store(place, _) => symbols.check_store(place, is_allocated)?,
            Statement::Opaque(_, places) => {
                places.iter().try_for_each(|place| symbols.check_place(place, is_allocated))?
            }
            Statement::Allocate(memory, size) => {
                let is_local = symbols.memories.get(*memory).is_some_and(|it| it.storage == Storage::Local);
                require(is_local && size.scalar() == Scalar::I64, || "has a malformed allocation".into())?;
                self.locals.insert(*memory);
            }
            Statement::If(value, ..) | Statement::While(value, _) | Statement::Blame(value) => {
                require(!value.scalar().is_float(), || {
                    format!("needs an integer in place of `{}`", symbols.expression(value))
                })?
            }
            Statement::For(each) => {
                self.check_assignment(each.counter, &each.start)?;
                self.check_assignment(each.counter, &each.end)?;
                require(each.step != 0 && !each.start.scalar().is_float(), || {
                    format!("can't count with `{}`", symbols.variable(each.counter))
                })?;
                self.counters.push(each.counter);
            }
        }
        blocks(statement).into_iter().try_for_each(|inner| self.block(inner))?;
        self.counters.truncate(depth);
        Ok(())
    }

    fn check_assignment(&self, variable: VariableId, value: &Expression) -> Result<(), String> {
        let name = || self.symbols.variable(variable);
        require(self.symbols.scalar_of(variable)? == value.scalar(), || {
            format!("gives `{}` a value of type {}", name(), value.scalar())
        })?;
        require(!self.counters.contains(&variable), || {
            format!("changes the counter `{}` in its loop", name())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::build::*;

    fn squares() -> Kernel {
        let mut kernel = Kernel::default();
        let (at, x) =
            (new_variable(&mut kernel, "i", Scalar::I64), new_variable(&mut kernel, "x", Scalar::I32));
        let data = new_memory(&mut kernel, "data", Storage::Argument { index: 0 });
        let (offset, value) = (multiply(read(&kernel, at), long(4)), read(&kernel, x));
        let body = vec![
            Statement::Assign(x, load(Scalar::I32, data, offset.clone())),
            Statement::Store(place(data, offset), multiply(value.clone(), value)),
        ];
        kernel.body = vec![repeat(at, long(8), true, body)];
        kernel
    }

    #[test]
    fn a_kernel_reads_as_loops() {
        let lines = [
            "data.0 is argument 0",
            "for i.0 in 0..8, independent {",
            "  x.1 = data.0[4 * i.0] as i32",
            "  data.0[4 * i.0] = x.1 * x.1",
            "}",
        ];
        assert_eq!(squares().to_string().lines().collect::<Vec<_>>(), lines);
    }

    #[test]
    fn each_kind_of_fault_is_named() {
        let finding = |plant: fn(&mut Kernel, VariableId, VariableId) -> Statement| {
            let mut kernel = squares();
            let statement = plant(&mut kernel, VariableId::new(0), VariableId::new(1));
            let Statement::For(each) = &mut kernel.body[0] else { unreachable!() };
            each.body.push(statement);
            check(&kernel).unwrap_err()
        };
        assert_eq!(check(&squares()), Ok(()));
        assert_eq!(finding(|_, _, x| Statement::Assign(x, long(1))), "gives `x.1` a value of type i64");
        assert_eq!(finding(|_, i, _| Statement::Assign(i, long(1))), "changes the counter `i.0` in its loop");
        assert_eq!(
            finding(|kernel, i, x| Statement::Assign(x, add(read(kernel, x), read(kernel, i)))),
            "has types that disagree in `x.1 + i.0`"
        );
        assert_eq!(
            finding(|kernel, _, x| {
                Statement::Assign(x, load(Scalar::I32, new_memory(kernel, "gone", Storage::Local), long(0)))
            }),
            "uses `gone.1` where it is not allocated"
        );
        assert_eq!(
            finding(|kernel, _, _| {
                let table = new_memory(kernel, "table", Storage::Constant([0; 8].into()));
                Statement::Store(place(table, long(0)), long(1))
            }),
            "stores into the constant `table.1`"
        );
    }
}
