//! What is known of a value, and of whether the code that computes it runs.

use sigmac_c::{SymbolId, TypeId, TypeKind, Types};
use sigmac_kernel::BinaryOperator;

/// What a value depends on, from the least in an instance's hands to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Literals,
    Tokens,
    State,
    /// The instance's constants.
    Instance,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Never,
    /// The instance's constants may rule it out, in a way that we can't follow.
    Unknown,
    /// Its state decides, which its constants may keep within bounds.
    Possible,
    /// Given the right tokens.
    Certain,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Variable(SymbolId),
    /// The tokens of an exchange variable, by its number.
    Tokens(usize),
    /// The pointers to each port's tokens.
    Ports(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Known {
    Nothing,
    Integer(i128),
    /// With an offset in bytes.
    Address(Base, i128),
    /// An address with any offset.
    Within(Base),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value {
    pub known: Known,
    pub origin: Origin,
}

impl Value {
    pub fn unknown(origin: Origin) -> Self {
        Self { known: Known::Nothing, origin }
    }

    pub fn address(base: Base) -> Self {
        Self { known: Known::Address(base, 0), origin: Origin::Literals }
    }

    pub fn integer(self) -> Option<i128> {
        if let Known::Integer(value) = self.known { Some(value) } else { None }
    }

    pub fn is_in_exchange(self) -> bool {
        matches!(self.known, Known::Address(Base::Tokens(_) | Base::Ports(_), _))
    }

    /// Whether code that runs if this is `wanted`, or if it is not, does run.
    pub fn lets(self, wanted: bool) -> Reach {
        match (self.integer(), self.origin) {
            (Some(value), _) if (value != 0) != wanted => Reach::Never,
            (Some(_), _) | (_, Origin::Tokens) => Reach::Certain,
            (_, Origin::Instance) => Reach::Unknown,
            _ => Reach::Possible,
        }
    }
}

impl Known {
    pub fn converted(self, types: &Types, ty: TypeId) -> Self {
        match (self, &types[ty].kind) {
            (Self::Integer(value), TypeKind::Bool) => Self::Integer((value != 0).into()),
            (Self::Integer(value), TypeKind::Number(scalar)) if !scalar.is_float() => {
                let spare = 128 - 8 * scalar.bytes();
                let high = value << spare;
                Self::Integer(if scalar.is_signed() {
                    high >> spare
                } else {
                    (high.cast_unsigned() >> spare).cast_signed()
                })
            }
            (Self::Address(..) | Self::Within(_), TypeKind::Pointer(_)) => self,
            _ => Self::Nothing,
        }
    }

    /// `ty` is the result's.
    pub fn apply(self, operator: BinaryOperator, other: Self, types: &Types, ty: TypeId) -> Self {
        use BinaryOperator::*;
        let result = match (self, operator, other) {
            (Self::Integer(_) | Self::Nothing, Add, Self::Address(..) | Self::Within(_)) => {
                return other.apply(Add, self, types, ty);
            }
            (Self::Address(base, at), Add | Subtract, Self::Integer(count)) => {
                // Addresses wrap, so a large unsigned count goes backwards.
                let count = i128::from(count as i64) * if operator == Add { 1 } else { -1 };
                let stride = types.pointee(ty).and_then(|pointee| types[pointee].size);
                let moved = stride.and_then(|stride| at.checked_add(count.checked_mul(stride.into())?));
                return moved.map_or(Self::Nothing, |at| Self::Address(base, at));
            }
            (Self::Address(base, _) | Self::Within(base), Add | Subtract, _) => {
                return Self::Within(base).converted(types, ty);
            }
            (Self::Integer(a), _, Self::Integer(b)) => sigmac_c::apply(operator, a, b),
            _ => None,
        };
        result.map_or(Self::Nothing, Self::Integer).converted(types, ty)
    }
}
