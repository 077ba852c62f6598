//! C's types, with their layouts.

use std::ops::RangeInclusive;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Bool,
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Scalar {
    pub name: &'static str,
    pub bytes: usize,
    pub class: Class,
}

const fn scalar(name: &'static str, bytes: usize, class: Class) -> Scalar {
    Scalar { name, bytes, class }
}

pub const BOOL: Scalar = scalar("_Bool", 1, Class::Bool);
pub const CHAR: Scalar =
    scalar("char", 1, if std::ffi::c_char::MIN == 0 { Class::Unsigned } else { Class::Signed });
pub const I8: Scalar = scalar("int8_t", 1, Class::Signed);
pub const U8: Scalar = scalar("uint8_t", 1, Class::Unsigned);
pub const I16: Scalar = scalar("short", 2, Class::Signed);
pub const U16: Scalar = scalar("uint16_t", 2, Class::Unsigned);
pub const INT: Scalar = scalar("int", 4, Class::Signed);
pub const U32: Scalar = scalar("unsigned", 4, Class::Unsigned);
pub const I64: Scalar = scalar("long long", 8, Class::Signed);
pub const U64: Scalar = scalar("uint64_t", 8, Class::Unsigned);
pub const FLOAT: Scalar = scalar("float", 4, Class::Float);
pub const DOUBLE: Scalar = scalar("double", 8, Class::Float);
pub const INTEGERS: [Scalar; 9] = [CHAR, I8, U8, I16, U16, INT, U32, I64, U64];

impl Scalar {
    pub fn is_float(self) -> bool {
        self.class == Class::Float
    }

    pub fn limits(self) -> (i128, i128) {
        let half = 1 << (8 * self.bytes - 1);
        match self.class {
            Class::Bool => (0, 1),
            Class::Unsigned => (0, 2 * half - 1),
            Class::Signed | Class::Float => (-half, half - 1),
        }
    }

    pub fn holds(self, (low, high): (i128, i128)) -> bool {
        self.limits().0 <= low && high <= self.limits().1
    }

    /// Whether `+=` takes it past its limits without overflow.
    pub fn wraps(self) -> bool {
        self.class == Class::Unsigned || self.bytes < 4
    }

    pub fn unsigned(self) -> Self {
        [U8, U16, U32, U64][self.bytes.ilog2() as usize]
    }

    pub fn promoted(self) -> Self {
        if self.bytes < 4 { INT } else { self }
    }

    /// The usual arithmetic conversions.
    pub fn common(self, other: Self) -> Self {
        let rank = |it: &Self| (it.is_float(), it.bytes, it.class == Class::Unsigned);
        std::cmp::max_by_key(self.promoted(), other.promoted(), rank)
    }
}

#[derive(Clone, PartialEq)]
pub enum Type {
    Scalar(Scalar),
    /// A bit-field of that width. With its neighbours it fills a scalar.
    Bits(Scalar, usize),
    Array(Rc<Type>, usize),
    Record(Rc<Record>),
}

/// A struct, or a union whose members all have its size.
#[derive(PartialEq)]
pub struct Record {
    pub name: String,
    pub is_union: bool,
    /// Whether it may be laid over any bytes.
    pub is_view: bool,
    pub members: Vec<Member>,
    pub size: usize,
    pub alignment: usize,
}

#[derive(PartialEq)]
pub struct Member {
    pub name: String,
    pub ty: Type,
    pub offset: usize,
    pub is_packed: bool,
}

impl Type {
    pub fn array(self, length: usize) -> Self {
        Self::Array(Rc::new(self), length)
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Scalar(scalar) | Self::Bits(scalar, _) => scalar.bytes,
            Self::Array(element, length) => element.size() * length,
            Self::Record(record) => record.size,
        }
    }

    pub fn alignment(&self) -> usize {
        match self {
            Self::Scalar(scalar) | Self::Bits(scalar, _) => scalar.bytes,
            Self::Array(element, _) => element.alignment(),
            Self::Record(record) => record.alignment,
        }
    }

    /// A typedef can align a type beyond its size, and then there are no arrays of it.
    pub fn tiles(&self) -> bool {
        self.size().is_multiple_of(self.alignment())
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Scalar(_) | Self::Bits(..))
    }

    pub fn has_length(&self, lengths: RangeInclusive<usize>) -> bool {
        matches!(self, Self::Array(_, length) if lengths.contains(length))
    }

    /// Whether it, or any part of it, is wanted.
    pub fn holds(&self, wanted: &dyn Fn(&Self) -> bool) -> bool {
        wanted(self)
            || match self {
                Self::Array(element, _) => element.holds(wanted),
                Self::Record(record) => record.members.iter().any(|member| member.ty.holds(wanted)),
                _ => false,
            }
    }

    pub fn holds_class(&self, class: Class) -> bool {
        self.holds(&|part| matches!(part, Self::Scalar(scalar) if scalar.class == class))
    }

    /// Whether any bytes make a value of it, and its value fixes all its bytes: no padding, `_Bool` or NaN.
    pub fn is_plain(&self) -> bool {
        match self {
            Self::Scalar(scalar) => matches!(scalar.class, Class::Signed | Class::Unsigned),
            Self::Bits(..) => false,
            Self::Array(element, _) => element.is_plain(),
            Self::Record(_) => {
                let plain = self.leaves().into_iter().filter(|&(_, scalar)| Self::Scalar(scalar).is_plain());
                plain.map(|(_, scalar)| scalar.bytes).sum::<usize>() == self.size()
            }
        }
    }

    /// The scalars that cover all but its padding, with their offsets.
    pub fn leaves(&self) -> Vec<(usize, Scalar)> {
        let moved = |ty: &Self, by: usize| ty.leaves().into_iter().map(move |(at, scalar)| (by + at, scalar));
        match self {
            Self::Scalar(scalar) | Self::Bits(scalar, _) => vec![(0, *scalar)],
            Self::Array(element, length) => {
                (0..*length).flat_map(|index| moved(element, index * element.size())).collect()
            }
            Self::Record(record) => {
                let parts = record.members.chunk_by(|one, next| one.offset == next.offset);
                parts.flat_map(|members| moved(&members[0].ty, members[0].offset)).collect()
            }
        }
    }

    pub fn declare(&self, declarator: &str) -> String {
        match self {
            Self::Scalar(scalar) => format!("{} {declarator}", scalar.name),
            Self::Bits(scalar, width) => format!("{} {declarator} : {width}", scalar.name),
            Self::Array(element, length) => element.declare(&format!("{declarator}[{length}]")),
            Self::Record(record) => format!("{} {declarator}", record.name),
        }
    }

    pub fn name(&self) -> String {
        self.declare("").trim_end().to_owned()
    }
}
