//! Writes nests by hand, much as C.

use sigmac_kernel::build::{self, binary, cast, integer, long, multiply};
use sigmac_kernel::{
    BinaryOperator, Comparison, Expression, Kernel, Loop, MemoryId, Scalar, Statement, Storage, VariableId,
};

use sigmac_kernel::value;
use sigmac_lanes::Nest;

/// An expression with C's operators. A plain number on the right takes the type of the left.
#[derive(Clone, Debug)]
pub struct Term(pub Expression);

pub trait Operand {
    fn typed(self, scalar: Scalar) -> Expression;
}

impl Operand for i64 {
    fn typed(self, scalar: Scalar) -> Expression {
        if scalar.is_float() { (self as f64).typed(scalar) } else { integer(scalar, self) }
    }
}

impl Operand for f64 {
    fn typed(self, scalar: Scalar) -> Expression {
        Expression::Constant(scalar, value::from_float(scalar, self))
    }
}

impl Operand for Term {
    fn typed(self, scalar: Scalar) -> Expression {
        cast(scalar, self.0)
    }
}

impl Operand for Name {
    fn typed(self, scalar: Scalar) -> Expression {
        self.get().typed(scalar)
    }
}

#[derive(Clone, Copy)]
pub struct Name(pub Scalar, pub VariableId);

impl Name {
    pub fn get(self) -> Term {
        Term(Expression::Variable(self.0, self.1))
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $operator:ident),*) => {$(
        impl<T: Operand> std::ops::$trait<T> for Term {
            type Output = Term;
            fn $method(self, right: T) -> Term {
                let scalar = self.0.scalar();
                Term(binary(BinaryOperator::$operator, self.0, right.typed(scalar)))
            }
        }
        impl<T: Operand> std::ops::$trait<T> for Name {
            type Output = Term;
            fn $method(self, right: T) -> Term {
                std::ops::$trait::$method(self.get(), right)
            }
        }
    )*};
}

operators!(Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide, Rem rem Remainder, BitAnd bitand And,
    BitOr bitor Or, BitXor bitxor Xor, Shl shl ShiftLeft, Shr shr ShiftRight);

impl Term {
    pub fn to(self, scalar: Scalar) -> Self {
        Self(cast(scalar, self.0))
    }

    pub fn is(self, comparison: Comparison, right: impl Operand) -> Self {
        let scalar = self.0.scalar();
        Self(build::compare(comparison, self.0, right.typed(scalar)))
    }

    pub fn choose(self, then: Self, otherwise: impl Operand) -> Self {
        let scalar = then.0.scalar();
        Self(build::select(self.0, then.0, otherwise.typed(scalar)))
    }

    pub fn limit(self, low: i64, high: i64) -> Self {
        let scalar = self.0.scalar();
        let below = self.clone().is(Comparison::Less, high).choose(self.clone(), high);
        self.is(Comparison::Less, low).choose(Self(low.typed(scalar)), below)
    }
}

#[derive(Clone, Copy)]
pub struct Array(pub Scalar, pub MemoryId);

impl Array {
    fn offset(self, index: impl Operand) -> Expression {
        multiply(index.typed(Scalar::I64), long(self.0.bytes() as i64))
    }

    pub fn at(self, index: impl Operand) -> Term {
        Term(build::load(self.0, self.1, self.offset(index)))
    }
}

/// An argument has `per_step` scalars for each step, and `extra` more.
#[derive(Clone, Copy)]
pub struct Argument {
    pub scalar: Scalar,
    pub per_step: i64,
    pub extra: i64,
}

pub struct Case {
    pub nest: Nest,
    pub arguments: Vec<Argument>,
}

pub struct Writer {
    kernel: Kernel,
    arguments: Vec<Argument>,
    pub first: Name,
    pub count: Name,
}

impl Writer {
    pub fn nest(typical_count: u64, write: impl FnOnce(&mut Self)) -> Case {
        let mut kernel = Kernel::default();
        let [first, count] = ["first", "count"]
            .map(|name| Name(Scalar::I64, build::new_variable(&mut kernel, name, Scalar::I64)));
        let mut writer = Self { kernel, arguments: Vec::new(), first, count };
        write(&mut writer);
        Case {
            nest: Nest { kernel: writer.kernel, first: first.1, count: count.1, typical_count },
            arguments: writer.arguments,
        }
    }

    pub fn push(&mut self, statement: Statement) {
        self.kernel.body.push(statement);
    }

    pub fn argument(&mut self, scalar: Scalar, per_step: i64, extra: i64) -> Array {
        let storage = Storage::Argument { index: self.arguments.len() as u32 };
        self.arguments.push(Argument { scalar, per_step, extra });
        Array(scalar, build::new_memory(&mut self.kernel, "argument", storage))
    }

    pub fn table<T: Operand>(&mut self, scalar: Scalar, values: impl IntoIterator<Item = T>) -> Array {
        let bytes = values.into_iter().flat_map(|value| {
            let Expression::Constant(_, bits) = value.typed(scalar) else { panic!("tables hold numbers") };
            bits.to_le_bytes().into_iter().take(scalar.bytes() as usize)
        });
        Array(scalar, build::new_memory(&mut self.kernel, "table", Storage::Constant(bytes.collect())))
    }

    pub fn local(&mut self, scalar: Scalar, length: i64) -> Array {
        let memory = build::new_memory(&mut self.kernel, "local", Storage::Local);
        self.push(Statement::Allocate(memory, long(length * scalar.bytes() as i64)));
        Array(scalar, memory)
    }

    pub fn variable(&mut self, scalar: Scalar, value: impl Operand) -> Name {
        let name = Name(scalar, build::new_variable(&mut self.kernel, "a */ \"variable\"", scalar));
        self.set(name, value);
        name
    }

    pub fn set(&mut self, name: Name, value: impl Operand) {
        self.push(Statement::Assign(name.1, value.typed(name.0)));
    }

    pub fn store(&mut self, array: Array, index: impl Operand, value: impl Operand) {
        self.push(Statement::Store(build::place(array.1, array.offset(index)), value.typed(array.0)));
    }

    pub fn block(&mut self, write: impl FnOnce(&mut Self)) -> Vec<Statement> {
        let outer = std::mem::take(&mut self.kernel.body);
        write(self);
        std::mem::replace(&mut self.kernel.body, outer)
    }

    pub fn when(&mut self, condition: Term, then: impl FnOnce(&mut Self)) {
        let then = self.block(then);
        self.push(Statement::If(condition.0, then, Vec::new()));
    }

    pub fn counted(
        &mut self,
        name: &str,
        bounds: [Expression; 2],
        step: i64,
        independent: bool,
        write: impl FnOnce(&mut Self, Name),
    ) {
        let [start, end] = bounds;
        let counter = build::new_variable(&mut self.kernel, name, start.scalar());
        let body = self.block(|this| write(this, Name(start.scalar(), counter)));
        self.push(Statement::For(Loop { counter, start, end, step, independent, body }));
    }

    pub fn steps(&mut self, independent: bool, write: impl FnOnce(&mut Self, Name)) {
        self.counted("step", [long(0), self.count.get().0], 1, independent, write);
    }

    pub fn instances(&mut self, name: &str, count: i64, write: impl FnOnce(&mut Self, Name)) {
        self.counted(name, [long(0), long(count)], 1, true, write);
    }

    /// As in an agent's body: an `int` counter, and no promise.
    pub fn repeat(&mut self, name: &str, count: i64, write: impl FnOnce(&mut Self, Name)) {
        self.counted(name, [0, count].map(|bound| integer(Scalar::I32, bound)), 1, false, write);
    }
}
