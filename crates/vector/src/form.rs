//! The vector form's data types.
//!
//! Scalars are Kernel expressions. Each variable and each vector is defined once, for the rest of its block, and
//! changes only where it carries a value out of a branch or round a loop.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use index_vec::{IndexVec, define_index_type};
use sigmac_kernel::{Expression, Memory, MemoryId, Place, Scalar, Symbols, Variable, VariableId};

use crate::Operator;

define_index_type! { pub struct VectorId = u32; }

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    pub variables: IndexVec<VariableId, Variable>,
    pub memories: IndexVec<MemoryId, Memory>,
    pub vectors: IndexVec<VectorId, Type>,
    /// These `I64`s have values on entry.
    pub first: VariableId,
    pub count: VariableId,
    pub body: Vec<Instruction>,
}

/// Integer lanes have no sign. Each operation says how it reads them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Type {
    /// Unsigned, or a float.
    pub scalar: Scalar,
    /// A power of two.
    pub lanes: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Instruction {
    Let(VariableId, Expression),
    Assign(VariableId, Expression),
    /// Defines the variable as that lane.
    Extract(VariableId, VectorId, usize),
    /// Defines the `I32` as whether any bit of a vector of at most 16 bytes is set.
    Any(VariableId, VectorId),
    Define(VectorId, Operation),
    /// The first takes the value of the second.
    Move(VectorId, VectorId),
    Store(Place, Expression),
    StoreVector(Place, VectorId),
    /// Gives a local memory these bytes of the scratch space, until the end of the block.
    Allocate {
        memory: MemoryId,
        start: u64,
        bytes: u64,
    },
    If(Branch),
    Loop(Loop),
    /// Leaves the loop that it is directly in, if the integer is 0.
    BreakUnless(Expression),
    /// Does nothing, but keeps the C compiler from piecing later loads together out of earlier stores.
    Fence,
    /// These two are as in a Kernel.
    Blame(Expression),
    Opaque(Arc<str>, Vec<Place>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Copy(VectorId),
    /// The same bits in lanes of another type.
    Reinterpret(VectorId),
    Splat(Expression),
    /// A scalar for each lane.
    Lanes(Vec<Expression>),
    Load(Place),
    /// Picks lanes of two vectors of one type, numbered through both.
    Shuffle(VectorId, VectorId, Vec<usize>),
    /// With the operands' lanes read as this type.
    Apply(Operator, Scalar, Vec<VectorId>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Branch {
    pub condition: Expression,
    pub then: Vec<Instruction>,
    pub otherwise: Vec<Instruction>,
    pub odds: Odds,
}

/// How often a condition is expected to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Odds {
    Unknown,
    Usual,
    Rare,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Loop {
    /// Without, it runs until it is left.
    pub counting: Option<Counting>,
    pub body: Vec<Instruction>,
    pub passes: Expected,
}

/// The loop runs while `counter + reach` is short of `end`, and adds `step` to the counter after each pass.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Counting {
    /// Of 64 bits. It is defined before the loop, and keeps its value after it.
    pub counter: VariableId,
    /// A variable or a constant.
    pub end: Expression,
    pub reach: i64,
    pub step: i64,
    /// Whether `counter + reach` may lie beyond the counter's type.
    pub may_overflow: bool,
}

/// A guess, for costing. Code that differs only in its guesses is the same code.
#[derive(Clone, Copy, Debug)]
pub struct Expected(pub f64);

impl PartialEq for Expected {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Expected {}

impl Hash for Expected {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl Type {
    pub fn new(scalar: Scalar, lanes: usize) -> Self {
        Self { scalar: if scalar.is_float() { scalar } else { scalar.unsigned() }, lanes }
    }

    pub fn bytes(self) -> u64 {
        self.scalar.bytes() * self.lanes as u64
    }
}

impl Function {
    pub fn symbols(&self) -> Symbols<'_> {
        Symbols { variables: &self.variables, memories: &self.memories }
    }

    pub fn scratch_bytes(&self) -> u64 {
        let mut most = 0;
        crate::walk::each_instruction(&self.body, &mut |instruction| {
            if let Instruction::Allocate { start, bytes, .. } = instruction {
                most = most.max(start + bytes);
            }
        });
        most
    }
}
