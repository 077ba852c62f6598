//! The Kernel: a small typed form of an agent's body, or of a loop nest around several bodies.
//!
//! Conversions are explicit, calls are inlined, structs are taken apart into scalars and expressions have no effects.
//! Integer arithmetic wraps. But what ends up in an address or a loop's bound is taken to be exact where it is signed, as
//! in C, so a rewrite must put no wrapped constant or truncating cast inside such a sum. Memories never overlap each other.

use std::sync::Arc;

use index_vec::{IndexVec, define_index_type};

define_index_type! { pub struct VariableId = u32; }
define_index_type! { pub struct MemoryId = u32; }

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Kernel {
    pub variables: IndexVec<VariableId, Variable>,
    pub memories: IndexVec<MemoryId, Memory>,
    pub body: Vec<Statement>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scalar {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    /// For readers of the generated C; not unique.
    pub name: String,
    pub scalar: Scalar,
    /// In a nest: the stage that the variable comes from, if any, by its first fold's place among the nest's.
    pub stage: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Memory {
    /// For readers of the generated C; not unique.
    pub name: String,
    pub storage: Storage,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    /// In a body: the exchange's tokens on the port, or array of ports, of that index in `Agent::port_names`.
    Port { declaration: u32 },
    /// In a body: the parameter or instance variable of that index in `Record::fields`.
    Field { index: u32 },
    /// Data that no run-time code writes.
    Constant(Arc<[u8]>),
    /// An array that a [`Statement::Allocate`] brings to life.
    Local,
    /// In a nest: the caller's pointer of that index.
    Argument { index: u32 },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub memory: MemoryId,
    /// Present exactly where the memory is a port.
    pub token: Option<Token>,
    /// An `I64`: bytes from the start of the token, else of the memory.
    pub offset: Expression,
    /// A promise about what a load finds there.
    pub values: Option<Values>,
}

/// Read as this type, an integer lies between these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Values {
    pub scalar: Scalar,
    pub low: i64,
    pub high: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Token {
    /// An `I64`: which port of an array; 0 for a plain port.
    pub element: Expression,
    /// An `I64`: counted from the oldest token of the window.
    pub index: Expression,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expression {
    /// An integer, extended to 64 bits as its type asks, or a float's own bits.
    Constant(Scalar, u64),
    Variable(Scalar, VariableId),
    Load(Scalar, Box<Place>),
    Unary(UnaryOperator, Box<Expression>),
    /// Both operands have the result's type, a shift's count too.
    Binary(BinaryOperator, Box<Expression>, Box<Expression>),
    /// An `I32`, 0 or 1. Both operands have one type.
    Compare(Comparison, Box<Expression>, Box<Expression>),
    /// As C converts.
    Cast(Scalar, Box<Expression>),
    /// `?:` on an integer condition. Only the chosen side is evaluated, so this is `&&` and `||` too.
    Select(Box<Expression>, Box<Expression>, Box<Expression>),
    /// A function without effects that needs no declaration, by its C name: `__builtin_sqrtf`.
    Call(Scalar, Arc<str>, Vec<Expression>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOperator {
    Negate,
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOperator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Comparison {
    pub fn holds<T: PartialOrd>(self, left: T, right: T) -> bool {
        match self {
            Self::Equal => left == right,
            Self::NotEqual => left != right,
            Self::Less => left < right,
            Self::LessOrEqual => left <= right,
            Self::Greater => left > right,
            Self::GreaterOrEqual => left >= right,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Statement {
    Assign(VariableId, Expression),
    Store(Place, Expression),
    /// Gives a local memory this many (`I64`) unspecified bytes, until the end of the enclosing block.
    Allocate(MemoryId, Expression),
    /// On an integer condition.
    If(Expression, Vec<Statement>, Vec<Statement>),
    For(Loop),
    While(Expression, Vec<Statement>),
    /// In a nest: the (`I64`) instance to name if what follows crashes or fails.
    Blame(Expression),
    /// In a nest: a body that stays C text, called as `name(constants, record, tokens)`.
    /// The places are those of the two records, then of each port's tokens; it may read and write any.
    Opaque(Arc<str>, Vec<Place>),
}

/// `counter` takes the values `start`, `start + step`, … while it is short of `end`. The bounds are evaluated once,
/// the counter does not wrap, and only the body reads it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Loop {
    pub counter: VariableId,
    pub start: Expression,
    pub end: Expression,
    pub step: i64,
    /// A promise that no pass reads or writes what another writes, its own variables and local memories apart.
    pub independent: bool,
    pub body: Vec<Statement>,
}

impl Scalar {
    pub fn bytes(self) -> u64 {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// The integers of the same size.
    pub fn signed(self) -> Self {
        crate::value::integer_of(self.bytes(), true)
    }

    pub fn unsigned(self) -> Self {
        crate::value::integer_of(self.bytes(), false)
    }
}

impl Expression {
    pub fn scalar(&self) -> Scalar {
        match self {
            Self::Constant(scalar, _)
            | Self::Variable(scalar, _)
            | Self::Load(scalar, _)
            | Self::Cast(scalar, _)
            | Self::Call(scalar, ..) => *scalar,
            Self::Unary(_, operand) | Self::Binary(_, operand, _) | Self::Select(_, operand, _) => {
                operand.scalar()
            }
            Self::Compare(..) => Scalar::I32,
        }
    }
}
