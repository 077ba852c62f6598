//! Runs a kernel, be it an agent's body or a nest, on the memories that a host lends it.

use std::ops::Range;

use sigmac_kernel::intrinsic::{begins_transition, stops};
use sigmac_kernel::{
    Expression, Kernel, Loop, MemoryId, Place, Scalar, Statement, Storage, Values, VariableId,
};

use crate::arithmetic::Value;
use crate::work::{Outcome, Stop, Work};

/// What fresh local memory holds.
const UNSPECIFIED: u8 = 0xa5;

/// A place whose expressions have been evaluated.
#[derive(Clone, Copy)]
pub(crate) struct Address<'a> {
    pub storage: &'a Storage,
    pub element: i64,
    pub token: i64,
    pub offset: i64,
}

/// The memories that a kernel does not hold itself.
pub(crate) trait Host {
    /// `None` if the kernel has no right to those bytes.
    fn bytes(&mut self, address: Address, length: usize, writes: bool) -> Option<&mut [u8]>;

    /// Tells as what a scalar is about to be read, and what it is promised to be.
    fn prepare_load(&mut self, _: Address, _: Scalar, _: Option<Values>) {}
}

/// A host that stands in for opaque bodies.
pub(crate) type Opaque<H> = fn(&mut Evaluator<H>, &[Place]) -> Outcome;

pub(crate) struct Evaluator<'a, H> {
    pub host: H,
    /// Whether loops that promise independent passes make them last to first, which tests the promise.
    pub backwards: bool,
    /// Whether a load must find what its place promises. Vector code also loads for lanes that it then ignores.
    pub checks_promises: bool,
    pub opaque: Option<Opaque<H>>,
    pub blamed: Option<i64>,
    kernel: &'a Kernel,
    work: &'a mut Work,
    variables: Vec<u64>,
    /// Each local memory's part of the scratch space.
    locals: Vec<Range<usize>>,
    scratch: Vec<u8>,
    junk: u8,
    /// Since the last statement. A fault waits for its end too, which keeps expressions fast.
    operations: u64,
    fault: Option<String>,
}

impl<'a, H: Host> Evaluator<'a, H> {
    pub fn new(kernel: &'a Kernel, host: H, work: &'a mut Work) -> Self {
        Self {
            host,
            backwards: false,
            checks_promises: true,
            opaque: None,
            blamed: None,
            kernel,
            work,
            variables: vec![0; kernel.variables.len()],
            locals: vec![0..0; kernel.memories.len()],
            scratch: Vec::new(),
            junk: UNSPECIFIED,
            operations: 16 + (kernel.variables.len() + kernel.memories.len()) as u64 / 2,
            fault: None,
        }
    }

    pub fn set(&mut self, variable: VariableId, value: i64) {
        self.variables[variable.index()] = value as u64;
    }

    /// What memory and variables hold until they are set.
    pub fn fill_with(&mut self, junk: u8) {
        self.junk = junk;
        for (bits, variable) in self.variables.iter_mut().zip(&self.kernel.variables) {
            *bits = Value::from_bytes(variable.scalar, &[junk ^ UNSPECIFIED; 8]).bits;
        }
    }

    pub fn run(&mut self) -> Outcome {
        self.block(&self.kernel.body)
    }

    fn block(&mut self, block: &[Statement]) -> Outcome {
        for statement in block {
            self.statement(statement)?;
        }
        self.settle()
    }

    pub fn spend(&mut self, operations: u64) {
        self.operations += operations;
    }

    /// Reports what has gone wrong since the last call, and pays for its work.
    pub fn settle(&mut self) -> Outcome {
        match &self.fault {
            Some(fault) => Err(Stop::Undefined(fault.clone())),
            None => self.work.spend(1 + std::mem::take(&mut self.operations)),
        }
    }

    fn statement(&mut self, statement: &Statement) -> Outcome {
        match statement {
            Statement::Assign(variable, value) => self.variables[variable.index()] = self.value(value).bits,
            Statement::Store(place, value) => self.store(place, value),
            Statement::Allocate(memory, size) => {
                let (size, old) = (self.value(size).bits, &self.locals[memory.index()]);
                let start = if old.len() as u64 >= size { old.start } else { self.scratch.len() };
                self.allocate_at(*memory, start as u64, size)?;
            }
            Statement::If(condition, then, otherwise) => {
                let holds = self.value(condition).bits != 0;
                self.block(if holds { then } else { otherwise })?;
            }
            Statement::For(each) => self.repeat(each)?,
            Statement::While(condition, body) => {
                while self.value(condition).bits != 0 {
                    self.block(body)?;
                }
            }
            Statement::Blame(instance) => self.blamed = Some(self.value(instance).bits as i64),
            Statement::Opaque(..) if begins_transition(statement) => {}
            Statement::Opaque(name, places) => self.call(name, places)?,
        }
        Ok(())
    }

    pub fn store(&mut self, place: &Place, value: &Expression) {
        let value = self.value(value);
        if let Some(bytes) = self.write(place, value.scalar.bytes() as usize) {
            value.write(bytes);
        }
    }

    pub fn allocate_at(&mut self, memory: MemoryId, start: u64, size: u64) -> Outcome {
        self.work.spend(size / 16)?;
        let range = start as usize..(start + size) as usize;
        self.scratch.resize(self.scratch.len().max(range.end), 0);
        self.scratch[range.clone()].fill(self.junk);
        self.locals[memory.index()] = range;
        Ok(())
    }

    pub fn call(&mut self, name: &str, places: &[Place]) -> Outcome {
        self.opaque.ok_or_else(|| Stop::Undefined(format!("calls `{name}`")))?(self, places)
    }

    fn repeat(&mut self, each: &Loop) -> Outcome {
        let (start, end) = (self.value(&each.start).integer(), self.value(&each.end).integer());
        let step = i128::from(each.step);
        let passes = (end - start + step - step.signum()) / step;
        let (scalar, backwards) =
            (self.kernel.variables[each.counter].scalar, self.backwards && each.independent);
        for pass in 0..passes {
            let counter = start + step * if backwards { passes - 1 - pass } else { pass };
            self.variables[each.counter.index()] = Value::wrapped(scalar, counter as u64).bits;
            self.block(&each.body)?;
        }
        Ok(())
    }

    pub fn address(&mut self, place: &Place) -> Address<'a> {
        let (element, token) = match &place.token {
            Some(token) => (self.value(&token.element).bits as i64, self.value(&token.index).bits as i64),
            None => (0, 0),
        };
        let offset = self.value(&place.offset).bits as i64;
        Address { storage: &self.kernel.memories[place.memory].storage, element, token, offset }
    }

    pub fn read(&mut self, place: &Place, length: usize) -> Option<&[u8]> {
        let address = self.address(place);
        self.read_at(place, address, length)
    }

    fn read_at(&mut self, place: &Place, address: Address<'a>, length: usize) -> Option<&[u8]> {
        self.operations += 2 + length as u64 / 4;
        let bytes = match address.storage {
            Storage::Constant(bytes) => {
                within(bytes.len(), address.offset, length).map(|range| &bytes[range])
            }
            Storage::Local => {
                let bytes = &self.scratch[self.locals[place.memory.index()].clone()];
                within(bytes.len(), address.offset, length).map(|range| &bytes[range])
            }
            _ => self.host.bytes(address, length, false).map(|bytes| &*bytes),
        };
        if bytes.is_none() {
            self.fault = Some(out_of_reach(self.kernel, place));
        }
        bytes
    }

    pub fn write(&mut self, place: &Place, length: usize) -> Option<&mut [u8]> {
        let address = self.address(place);
        self.operations += 2 + length as u64 / 4;
        let bytes = match address.storage {
            Storage::Constant(_) => None,
            Storage::Local => {
                let bytes = &mut self.scratch[self.locals[place.memory.index()].clone()];
                within(bytes.len(), address.offset, length).map(|range| &mut bytes[range])
            }
            _ => self.host.bytes(address, length, true),
        };
        if bytes.is_none() {
            self.fault = Some(out_of_reach(self.kernel, place));
        }
        bytes
    }

    /// Half of all expressions are leaves, and so need no call.
    #[inline(always)]
    pub fn value(&mut self, expression: &Expression) -> Value {
        match *expression {
            Expression::Constant(scalar, bits) => Value { scalar, bits },
            Expression::Variable(scalar, variable) => {
                Value { scalar, bits: self.variables[variable.index()] }
            }
            _ => self.operate(expression),
        }
    }

    fn operate(&mut self, expression: &Expression) -> Value {
        self.operations += 1;
        match expression {
            Expression::Constant(..) | Expression::Variable(..) => unreachable!("`value` takes the leaves"),
            Expression::Load(scalar, place) => self.load(*scalar, place),
            Expression::Unary(operator, operand) => self.value(operand).unary(*operator),
            Expression::Binary(operator, left, right) => {
                self.value(left).binary(*operator, self.value(right))
            }
            Expression::Compare(comparison, left, right) => {
                self.value(left).compare(*comparison, self.value(right))
            }
            Expression::Cast(scalar, operand) => self.value(operand).cast(*scalar),
            Expression::Select(condition, then, otherwise) => {
                let holds = self.value(condition).bits != 0;
                self.value(if holds { then } else { otherwise })
            }
            Expression::Call(scalar, name, _) if stops(expression) => {
                self.fault = self.fault.take().or(Some(format!("calls `{name}`")));
                Value { scalar: *scalar, bits: 0 }
            }
            Expression::Call(scalar, name, arguments) => {
                self.operations += 10;
                let arguments: Vec<_> = arguments.iter().map(|argument| self.value(argument)).collect();
                Value::call(*scalar, name, &arguments)
            }
        }
    }

    fn load(&mut self, scalar: Scalar, place: &Place) -> Value {
        let address = self.address(place);
        let promised = place.values.filter(|values| values.scalar == scalar);
        self.host.prepare_load(address, scalar, promised);
        let value = Value::from_bytes(
            scalar,
            self.read_at(place, address, scalar.bytes() as usize).unwrap_or_default(),
        );
        if self.checks_promises
            && promised.is_some_and(|it| !(it.low.into()..=it.high.into()).contains(&value.integer()))
        {
            self.fault = self.fault.take().or_else(|| {
                Some(format!(
                    "takes a range of values in `{}` for granted, and is wrong",
                    self.kernel.memories[place.memory].name
                ))
            });
        }
        value
    }
}

fn out_of_reach(kernel: &Kernel, place: &Place) -> String {
    format!("reaches a byte of `{}` that it may not", kernel.memories[place.memory].name)
}

/// The `length` bytes from `offset` on, if a memory of `size` bytes has them.
pub(crate) fn within(size: usize, offset: i64, length: usize) -> Option<Range<usize>> {
    let start = usize::try_from(offset).ok()?;
    (start + length <= size).then_some(start..start + length)
}
