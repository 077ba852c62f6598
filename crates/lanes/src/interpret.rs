//! Runs a kernel on byte buffers and checks every access: the reference for what a kernel means.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use sigmac_kernel::value;
use sigmac_kernel::{Expression, Kernel, MemoryId, Place, Scalar, Statement, Storage, VariableId};

/// The memories and variables that a kernel takes from outside.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Memories {
    pub variables: Vec<(VariableId, u64)>,
    pub arguments: Vec<Buffer>,
    pub fields: Vec<Vec<u8>>,
    /// By declaration.
    pub ports: Vec<Tokens>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Buffer {
    pub bytes: Vec<u8>,
    /// Where offset 0 lies.
    pub origin: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tokens {
    pub token_bytes: usize,
    /// For each port of the array, its tokens from the oldest of the window on.
    pub elements: Vec<Vec<u8>>,
}

/// Fails on an access out of bounds, a division that traps, a variable without a value, opaque code, and a call
/// whose result depends on the C library. Fresh local memory holds the byte 0xA5.
pub fn interpret(kernel: &Kernel, outside: &mut Memories) -> Result<(), String> {
    let mut variables: IndexVec<VariableId, _> = kernel.variables.iter().map(|_| None).collect();
    for &(variable, bits) in &outside.variables {
        variables[variable] = Some(bits);
    }
    Interpreter { kernel, outside, variables, locals: FxHashMap::default() }.block(&kernel.body)
}

struct Interpreter<'a> {
    kernel: &'a Kernel,
    outside: &'a mut Memories,
    variables: IndexVec<VariableId, Option<u64>>,
    locals: FxHashMap<MemoryId, Vec<u8>>,
}

impl Interpreter<'_> {
    fn block(&mut self, block: &[Statement]) -> Result<(), String> {
        block.iter().try_for_each(|statement| self.statement(statement))?;
        for statement in block {
            if let Statement::Allocate(memory, _) = statement {
                self.locals.remove(memory);
            }
        }
        Ok(())
    }

    fn statement(&mut self, statement: &Statement) -> Result<(), String> {
        match statement {
            Statement::Assign(variable, value) => self.variables[*variable] = Some(self.evaluate(value)?),
            Statement::Store(place, value) => {
                let bits = self.evaluate(value)?.to_le_bytes();
                let bytes = self.locate(place, value.scalar())?;
                bytes.copy_from_slice(&bits[..bytes.len()]);
            }
            Statement::Allocate(memory, size) => {
                let size = usize::try_from(self.evaluate(size)? as i64).map_err(|_| "a negative size")?;
                self.locals.insert(*memory, vec![0xA5; size]);
            }
            Statement::If(condition, then, otherwise) => {
                let holds = self.evaluate(condition)? != 0;
                self.block(if holds { then } else { otherwise })?;
            }
            Statement::For(each) => {
                let scalar = self.kernel.variables[each.counter].scalar;
                let mut counter = value::to_integer(each.start.scalar(), self.evaluate(&each.start)?);
                let end = value::to_integer(each.end.scalar(), self.evaluate(&each.end)?);
                while (end - counter).signum() == each.step.signum().into() {
                    self.variables[each.counter] = Some(value::wrap(scalar, counter as u64));
                    self.block(&each.body)?;
                    counter += i128::from(each.step);
                }
            }
            Statement::While(condition, body) => {
                while self.evaluate(condition)? != 0 {
                    self.block(body)?;
                }
            }
            Statement::Blame(_) => {}
            Statement::Opaque(name, _) => return Err(format!("`{name}` is opaque")),
        }
        Ok(())
    }

    fn locate(&mut self, place: &Place, scalar: Scalar) -> Result<&mut [u8], String> {
        let offset = self.evaluate(&place.offset)? as i64;
        let token = match &place.token {
            Some(token) => {
                Some((self.evaluate(&token.element)? as usize, self.evaluate(&token.index)? as usize))
            }
            None => None,
        };
        let memory = &self.kernel.memories[place.memory];
        let whole = match memory.storage {
            Storage::Port { declaration } => {
                self.outside.ports.get_mut(declaration as usize).zip(token).and_then(
                    |(port, (element, index))| {
                        let mut tokens = port.elements.get_mut(element)?.chunks_exact_mut(port.token_bytes);
                        Some((tokens.nth(index)?, 0))
                    },
                )
            }
            Storage::Field { index } => {
                self.outside.fields.get_mut(index as usize).map(|bytes| (&mut bytes[..], 0))
            }
            Storage::Local => self.locals.get_mut(&place.memory).map(|bytes| (&mut bytes[..], 0)),
            Storage::Argument { index } => self
                .outside
                .arguments
                .get_mut(index as usize)
                .map(|buffer| (&mut buffer.bytes[..], buffer.origin)),
            Storage::Constant(_) => None,
        };
        whole
            .and_then(|(bytes, origin)| {
                bytes
                    .get_mut(origin.checked_add_signed(offset as isize)?..)?
                    .get_mut(..scalar.bytes() as usize)
            })
            .ok_or_else(|| format!("byte {offset} of `{}` (token {token:?}) is out of bounds", memory.name))
    }

    fn evaluate(&mut self, expression: &Expression) -> Result<u64, String> {
        Ok(match expression {
            Expression::Constant(_, bits) => *bits,
            Expression::Variable(_, variable) => self.variables[*variable]
                .ok_or_else(|| format!("`{}` has no value", self.kernel.variables[*variable].name))?,
            Expression::Load(scalar, place) => match &self.kernel.memories[place.memory].storage {
                Storage::Constant(bytes) => {
                    let at = self.evaluate(&place.offset)? as usize;
                    let bytes = bytes.get(at..).and_then(|rest| rest.get(..scalar.bytes() as usize));
                    value::from_bytes(*scalar, bytes.ok_or_else(|| format!("byte {at} is outside a table"))?)
                }
                _ => value::from_bytes(*scalar, self.locate(place, *scalar)?),
            },
            Expression::Unary(operator, operand) => {
                value::unary(*operator, operand.scalar(), self.evaluate(operand)?)
            }
            Expression::Binary(operator, left, right) => {
                value::binary(*operator, left.scalar(), self.evaluate(left)?, self.evaluate(right)?)
                    .ok_or("a division traps")?
            }
            Expression::Compare(comparison, left, right) => {
                value::compare(*comparison, left.scalar(), self.evaluate(left)?, self.evaluate(right)?).into()
            }
            Expression::Cast(to, operand) => value::cast(*to, operand.scalar(), self.evaluate(operand)?)
                .ok_or("a float does not fit its integer type")?,
            Expression::Select(condition, then, otherwise) => {
                let holds = self.evaluate(condition)? != 0;
                self.evaluate(if holds { then } else { otherwise })?
            }
            Expression::Call(scalar, name, arguments) => {
                let values =
                    arguments.iter().map(|argument| Ok((argument.scalar(), self.evaluate(argument)?)));
                value::call(*scalar, name, &values.collect::<Result<Vec<_>, String>>()?)
                    .ok_or_else(|| format!("`{name}` is not known"))?
            }
        })
    }
}
