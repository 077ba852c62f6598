//! Visits the parts of the vector form.

use sigmac_kernel::{Expression, Place, VariableId};

use crate::{Instruction, Operation, VectorId};

/// Defines methods over shared references, and their twins over mutable ones.
macro_rules! parts {
    ($blocks:ident, $vectors:ident, $places:ident, $scalars:ident $(, $mutable:tt)?) => {
        impl Instruction {
            pub fn $blocks(&$($mutable)? self) -> Vec<&$($mutable)? Vec<Self>> {
                match self {
                    Self::If(branch) => vec![&$($mutable)? branch.then, &$($mutable)? branch.otherwise],
                    Self::Loop(each) => vec![&$($mutable)? each.body],
                    _ => Vec::new(),
                }
            }

            /// Those that it reads. Here and below, its blocks are left out.
            pub fn $vectors(&$($mutable)? self) -> Vec<&$($mutable)? VectorId> {
                match self {
                    Self::Extract(_, vector, _)
                    | Self::Any(_, vector)
                    | Self::Move(_, vector)
                    | Self::StoreVector(_, vector)
                    | Self::Define(_, Operation::Copy(vector) | Operation::Reinterpret(vector)) => vec![vector],
                    Self::Define(_, Operation::Shuffle(first, second, _)) => vec![first, second],
                    Self::Define(_, Operation::Apply(_, _, operands)) => Vec::from_iter(operands),
                    _ => Vec::new(),
                }
            }

            /// Without those of its scalars' loads.
            pub fn $places(&$($mutable)? self) -> Vec<&$($mutable)? Place> {
                match self {
                    Self::Store(place, _) | Self::StoreVector(place, _) | Self::Define(_, Operation::Load(place)) => {
                        vec![place]
                    }
                    Self::Opaque(_, places) => Vec::from_iter(places),
                    _ => Vec::new(),
                }
            }

            /// With the offsets of its places.
            pub fn $scalars(&$($mutable)? self) -> Vec<&$($mutable)? Expression> {
                match self {
                    Self::Let(_, value)
                    | Self::Assign(_, value)
                    | Self::BreakUnless(value)
                    | Self::Blame(value)
                    | Self::Define(_, Operation::Splat(value)) => vec![value],
                    Self::Define(_, Operation::Lanes(values)) => Vec::from_iter(values),
                    Self::Store(place, value) => vec![&$($mutable)? place.offset, value],
                    Self::If(branch) => vec![&$($mutable)? branch.condition],
                    Self::Loop(each) => {
                        Vec::from_iter(&$($mutable)? each.counting).into_iter().map(|it| &$($mutable)? it.end).collect()
                    }
                    _ => self.$places().into_iter().map(|place| &$($mutable)? place.offset).collect(),
                }
            }
        }
    };
}

parts!(blocks, vectors, places, scalars);
parts!(blocks_mut, vectors_mut, places_mut, scalars_mut, mut);

impl Instruction {
    pub fn defined_variable(&self) -> Option<VariableId> {
        match self {
            Self::Let(variable, _) | Self::Extract(variable, ..) | Self::Any(variable, _) => Some(*variable),
            _ => None,
        }
    }
}

/// Outer instructions come before those that they hold.
pub fn each_instruction<'a>(block: &'a [Instruction], visit: &mut impl FnMut(&'a Instruction)) {
    for instruction in block {
        visit(instruction);
        instruction.blocks().into_iter().for_each(|inner| each_instruction(inner, visit));
    }
}

pub fn each_instruction_mut(block: &mut [Instruction], visit: &mut impl FnMut(&mut Instruction)) {
    for instruction in block {
        visit(instruction);
        instruction.blocks_mut().into_iter().for_each(|inner| each_instruction_mut(inner, visit));
    }
}

/// Roughly the block's machine instructions, which is what the C compiler's time follows.
pub fn size(block: &[Instruction]) -> usize {
    let mut size = 0;
    each_instruction(block, &mut |instruction| {
        size += match instruction {
            Instruction::Define(_, Operation::Reinterpret(_)) => 0,
            Instruction::Define(_, Operation::Lanes(values)) => {
                1 + values.iter().filter(|value| !matches!(value, Expression::Constant(..))).count()
            }
            // Each is a join of all the values that are alive.
            Instruction::If(_) | Instruction::Loop(_) => 8,
            _ => 1,
        }
    });
    size
}
