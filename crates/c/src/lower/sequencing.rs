//! Finds out whether the order of two pieces of code matters. Where C leaves the order open, compilers differ,
//! and a kernel that chose one could give other bytes than the same body as C text.

use rustc_hash::FxHashSet;
use sigmac_kernel::{Expression, MemoryId, Place, Scalar, Statement, VariableId};

use super::build::as_integer;
use super::objects::{Object, Slot};
use super::walk::{each_node, each_statement, expressions};
use super::{Lowered, Lowerer, Value};
use crate::ExpressionId;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Resource {
    Variable(VariableId),
    Byte(MemoryId, i128),
    /// Bytes that are not known.
    Somewhere(MemoryId),
    /// Stands beside each of the two above.
    Memory(MemoryId),
}

#[derive(Default)]
pub struct Footprint {
    touched: FxHashSet<Resource>,
    written: FxHashSet<Resource>,
}

impl Footprint {
    pub fn of(block: &[Statement]) -> Self {
        let mut footprint = Self::default();
        each_statement(block, &mut |statement| {
            expressions(statement).into_iter().for_each(|operand| footprint.read(operand));
            match statement {
                Statement::Assign(variable, _) => footprint.written.extend([Resource::Variable(*variable)]),
                Statement::Store(place, value) => footprint.written.extend(resources(place, value.scalar())),
                _ => {}
            }
        });
        footprint.touched.extend(&footprint.written);
        footprint
    }

    fn read(&mut self, expression: &Expression) {
        each_node(expression, &mut |node| match node {
            Expression::Variable(_, variable) => self.touched.extend([Resource::Variable(*variable)]),
            Expression::Load(scalar, place) => self.touched.extend(resources(place, *scalar)),
            _ => {}
        });
    }

    pub fn changes(&self, expression: &Expression) -> bool {
        let mut reads = Self::default();
        reads.read(expression);
        self.disturbs(&reads)
    }

    fn disturbs(&self, other: &Self) -> bool {
        self.written.iter().any(|written| match *written {
            Resource::Variable(_) => other.touched.contains(written),
            Resource::Byte(memory, _) => {
                other.touched.contains(written) || other.touched.contains(&Resource::Somewhere(memory))
            }
            Resource::Somewhere(memory) => other.touched.contains(&Resource::Memory(memory)),
            Resource::Memory(_) => false,
        })
    }
}

fn resources(place: &Place, scalar: Scalar) -> Vec<Resource> {
    let mut resources = vec![Resource::Memory(place.memory)];
    match as_integer(&place.offset).filter(|_| place.token.is_none()) {
        Some(start) => resources
            .extend((start..).take(scalar.bytes() as usize).map(|byte| Resource::Byte(place.memory, byte))),
        None => resources.push(Resource::Somewhere(place.memory)),
    }
    resources
}

/// Whether an operand's statements only set variables that it has just made, which no other operand can know.
pub fn are_private(block: &[Statement], first_new: VariableId) -> bool {
    block
        .iter()
        .all(|statement| matches!(statement, Statement::Assign(variable, _) if *variable >= first_new))
}

#[derive(Clone, Copy)]
pub enum Operand {
    Value(ExpressionId),
    /// It yields the place's address.
    Place(ExpressionId),
}

impl Lowerer<'_> {
    /// Evaluates operands whose order C leaves open.
    pub(super) fn unordered(&mut self, list: &[Operand]) -> Lowered<Vec<Value>> {
        let mut marks = vec![self.kernel.body.len()];
        let first_new = self.kernel.variables.next_idx();
        let mut values = Vec::new();
        for &operand in list {
            values.push(match operand {
                Operand::Value(id) => self.value(id)?,
                Operand::Place(id) => Value::Pointer(self.place(id)?),
            });
            marks.push(self.kernel.body.len());
        }
        if list.len() > 1 && !are_private(&self.kernel.body[marks[0]..], first_new) {
            let mut earlier = Footprint::default();
            for (value, range) in values.iter_mut().zip(marks.windows(2)) {
                let mut footprint = Footprint::of(&self.kernel.body[range[0]..range[1]]);
                self.add_reads(value, &mut footprint);
                if footprint.disturbs(&earlier) || earlier.disturbs(&footprint) {
                    return self
                        .refuse("has operands that affect each other, in an order that C leaves open");
                }
                earlier.touched.extend(footprint.touched);
                earlier.written.extend(footprint.written);
            }
        }
        Ok(values)
    }

    fn add_reads(&self, value: &mut Value, footprint: &mut Footprint) {
        match value {
            Value::Void => {}
            Value::Number(number) => footprint.read(number),
            Value::Complex(parts) => parts.iter().for_each(|part| footprint.read(part)),
            Value::Pointer(pointer) | Value::Aggregate(pointer) => {
                pointer.parts_mut().for_each(|part| footprint.read(part))
            }
        }
        let Value::Aggregate(pointer) = value else { return };
        match self.objects[pointer.object] {
            Object::Memory(memory) | Object::Port { memory, .. } => {
                footprint.touched.extend([Resource::Memory(memory), Resource::Somewhere(memory)]);
            }
            Object::Variables(_, ref slots) => {
                footprint.touched.extend(slots.values().map(|slot| match *slot {
                    Slot::Number(_, variable) | Slot::Pointer { count: variable, .. } => {
                        Resource::Variable(variable)
                    }
                }))
            }
            _ => {}
        }
    }
}
