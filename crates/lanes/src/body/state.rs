//! Computes state that depends on no token, such as a phase or a place in a table, from the number of the cycle.
//!
//! ```text
//! y = x ^ table[at]; at = at == 126 ? 0 : at + 1;    =>    y = x ^ table[(at0 + cycle) % 127];
//! ```

use itertools::Itertools;
use num_integer::gcd;
use rustc_hash::FxHashMap;
use sigmac_kernel::build::{
    add, as_integer, binary, cast, compare, load, long, multiply, new_memory, new_variable, read, select,
    subtract,
};
use sigmac_kernel::range::passes;
use sigmac_kernel::value::{from_bytes, to_integer};
use sigmac_kernel::walk::{
    assigned, each_access, each_expression_mut, each_node_mut, each_statement_mut, may_trap, mentions,
    node_count, written,
};
use sigmac_kernel::{
    BinaryOperator, Comparison, Expression, Kernel, MemoryId, Scalar, Statement, Storage, VariableId,
};

use crate::offsets::evaluate;

/// An `I64` call, which the nest replaces: the cycles that the instance has made. If the operand is not 0, it is any
/// number that leaves the same remainder by it, and is not negative.
pub const CYCLE: &str = "sc_cycle";

const LARGEST_UPDATE: usize = 200;
const LONGEST_ORBIT: usize = 1 << 16;
/// A longer search that fails is paid for out of what the caller has to spare.
const FREE_ORBIT: usize = 1 << 10;
const MOST_UPDATES: i64 = 1 << 22;

/// `initial` gives the distinct values that a field starts with in the instances, if they are known.
/// A field that `varies` may change between cycles, although the body does not write it.
/// `spare` bounds the updates that are tried in vain. Returns whether any state was closed.
pub fn close_state(
    kernel: &mut Kernel,
    initial: &dyn Fn(u32) -> Option<Vec<Vec<u8>>>,
    varies: &dyn Fn(u32) -> bool,
    spare: &mut usize,
) -> bool {
    let mut changed = false;
    for memory in written(&kernel.body) {
        if let Storage::Field { index } = kernel.memories[memory].storage
            && let Some(closed) = close(kernel, memory, &|| initial(index), varies, spare)
        {
            (*kernel, changed) = (closed, true);
        }
    }
    changed
}

/// The value after any number of updates.
enum Form {
    /// Each adds this, and wraps.
    Sum(Expression),
    /// Each adds `step` to its distance from `least`, modulo `modulus`.
    Counter { least: i64, step: i64, modulus: i64 },
    /// Entry `tail + period` would be entry `tail` again.
    Table { table: MemoryId, tail: i64, period: i64 },
}

struct Closer {
    variable: VariableId,
    /// The load of the field.
    initial: Expression,
    form: Form,
}

fn close(
    kernel: &Kernel,
    memory: MemoryId,
    initial: &dyn Fn() -> Option<Vec<Vec<u8>>>,
    varies: &dyn Fn(u32) -> bool,
    spare: &mut usize,
) -> Option<Kernel> {
    let mut scalars = Vec::new();
    each_access(&kernel.body, &mut |place, scalar, _| {
        scalars
            .extend((place.memory == memory).then(|| scalar.filter(|_| as_integer(&place.offset) == Some(0))))
    });
    let scalar = scalars.into_iter().all_equal_value().ok()?.filter(|scalar| !scalar.is_float())?;
    let mut kernel = kernel.clone();
    let name = kernel.memories[memory].name.clone();
    let variable = new_variable(&mut kernel, &name, scalar);
    let mut body = std::mem::take(&mut kernel.body);
    each_expression_mut(&mut body, &mut |node| {
        if matches!(node, Expression::Load(_, place) if place.memory == memory) {
            *node = Expression::Variable(scalar, variable);
        }
    });
    each_statement_mut(&mut body, &mut |statement| match statement {
        Statement::Store(place, value) if place.memory == memory => {
            *statement = Statement::Assign(variable, value.clone())
        }
        _ => {}
    });

    let (block, updates) = innermost(&body, variable)?;
    let mut values = FxHashMap::from_iter([(variable, Expression::Variable(scalar, variable))]);
    let is_fixed = |memory: MemoryId| match kernel.memories[memory].storage {
        Storage::Field { index } => !varies(index) && !written(&body).contains(&memory),
        ref storage => matches!(storage, Storage::Constant(_)),
    };
    follow(block, &mut values, &is_fixed);
    let update = values.remove(&variable).filter(|update| !may_trap(update))?;
    let form = match increment(&update, variable) {
        Some(increment) => Form::Sum(increment),
        None => {
            let starts = initial()?
                .into_iter()
                .map(|bytes| Some(from_bytes(scalar, bytes.get(..scalar.bytes() as usize)?) as i64));
            orbit(&mut kernel, &update, variable, &starts.collect::<Option<Vec<_>>>()?, spare)?
        }
    };
    let closer = Closer { variable, initial: load(scalar, memory, long(0)), form };
    let cycle = Expression::Call(Scalar::I64, CYCLE.into(), vec![long(closer.period())]);
    closer.assign(&kernel, &mut body, &multiply(cycle, long(updates)), updates);
    kernel.body = body;
    Some(kernel)
}

/// The one statement that changes the variable, if that is a counted loop with so many passes.
fn updating_loop(block: &[Statement], variable: VariableId) -> Option<(usize, i64)> {
    let updates = block.iter().positions(|it| assigned(std::slice::from_ref(it)).contains(&variable));
    let at = updates.exactly_one().ok()?;
    let Statement::For(each) = &block[at] else { return None };
    Some((at, passes(each).filter(|&count| count > 0 && as_integer(&each.start).is_some())?))
}

/// The block that updates the variable, and how often it runs.
fn innermost(block: &[Statement], variable: VariableId) -> Option<(&[Statement], i64)> {
    match updating_loop(block, variable).map(|(at, count)| (&block[at], count)) {
        Some((Statement::For(each), count)) => {
            let (inner, times) = innermost(&each.body, variable)?;
            Some((inner, times.checked_mul(count).filter(|&all| all <= MOST_UPDATES)?))
        }
        _ => Some((block, 1)),
    }
}

/// Keeps the values of the variables that follow from those at the start, and from fixed memory.
fn follow(
    block: &[Statement],
    values: &mut FxHashMap<VariableId, Expression>,
    is_fixed: &dyn Fn(MemoryId) -> bool,
) {
    let known = |expression: &Expression, values: &FxHashMap<VariableId, Expression>| {
        let (mut expression, mut is_known) = (expression.clone(), true);
        each_node_mut(&mut expression, &mut |node| match node {
            Expression::Variable(_, variable) if let Some(value) = values.get(variable) => {
                *node = value.clone()
            }
            Expression::Load(_, place) => is_known &= is_fixed(place.memory),
            Expression::Variable(..) | Expression::Call(..) => is_known = false,
            _ => {}
        });
        (is_known && node_count(&expression) <= LARGEST_UPDATE).then_some(expression)
    };
    for statement in block {
        match statement {
            Statement::Assign(variable, value) => match known(value, values) {
                Some(value) => _ = values.insert(*variable, value),
                None => _ = values.remove(variable),
            },
            Statement::If(condition, then, otherwise) => {
                let (condition, mut other) = (known(condition, values), values.clone());
                follow(then, values, is_fixed);
                follow(otherwise, &mut other, is_fixed);
                values.retain(|variable, value| match (other.remove(variable), &condition) {
                    (Some(other), _) if other == *value => true,
                    (Some(other), Some(condition)) => {
                        *value = select(condition.clone(), value.clone(), other);
                        node_count(value) <= LARGEST_UPDATE
                    }
                    _ => false,
                });
            }
            _ => assigned(std::slice::from_ref(statement)).iter().for_each(|it| _ = values.remove(it)),
        }
    }
}

/// The `I64` that the update adds to the variable, as far as the variable's bits go.
fn increment(update: &Expression, variable: VariableId) -> Option<Expression> {
    fn find(sum: &Expression, own: &Expression, variable: VariableId) -> Option<Expression> {
        use BinaryOperator::*;
        let wide = |term: &Expression| (!mentions(term, variable)).then(|| cast(Scalar::I64, term.clone()));
        match sum {
            _ if sum == own => Some(long(0)),
            _ if sum.scalar().is_float() || sum.scalar().bytes() < own.scalar().bytes() => None,
            Expression::Cast(_, operand) => find(operand, own, variable),
            Expression::Binary(Add, left, right) if !mentions(left, variable) => {
                Some(add(find(right, own, variable)?, wide(left)?))
            }
            Expression::Binary(operator @ (Add | Subtract), left, right) => {
                Some(binary(*operator, find(left, own, variable)?, wide(right)?))
            }
            _ => None,
        }
    }
    find(update, &Expression::Variable(update.scalar(), variable), variable)
}

/// Makes updates until a value returns.
fn orbit(
    kernel: &mut Kernel,
    update: &Expression,
    variable: VariableId,
    starts: &[i64],
    spare: &mut usize,
) -> Option<Form> {
    let (scalar, mut seen) = (update.scalar(), FxHashMap::default());
    let (mut values, mut value) = (Vec::new(), *starts.first()?);
    let tail = loop {
        if let Some(&tail) = seen.get(&value) {
            break tail;
        }
        if values.len() == LONGEST_ORBIT.min(FREE_ORBIT + *spare) {
            *spare = spare.saturating_sub(values.len());
            return None;
        }
        seen.insert(value, values.len());
        values.push(value);
        value = evaluate(kernel, update, &[(variable, value)])?;
    };
    let period = (values.len() - tail) as i64;
    let is_small = |value: &i64| to_integer(scalar, *value as u64).abs() < 1 << 30;
    if tail == 0 && period > 1 && values.iter().all(is_small) && starts.iter().all(|it| seen.contains_key(it))
    {
        let least = *values.iter().min()?;
        let modulus = period * values.iter().fold(0, |unit, value| gcd(unit, value - least));
        let step = (values[1] - values[0]).rem_euclid(modulus);
        let mut pairs = values.iter().circular_tuple_windows();
        if modulus < 1 << 30 && pairs.all(|(one, next)| next - least == (one - least + step) % modulus) {
            return Some(Form::Counter { least, step, modulus });
        }
    }
    (starts.len() == 1).then(|| {
        let bytes =
            values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(scalar.bytes() as usize));
        Form::Table {
            table: new_memory(kernel, "states", Storage::Constant(bytes.collect())),
            tail: tail as i64,
            period,
        }
    })
}

impl Closer {
    /// After so many updates it is as it began; 0 if that is not known.
    fn period(&self) -> i64 {
        match self.form {
            Form::Counter { step, modulus, .. } => modulus / gcd(step, modulus),
            Form::Table { tail: 0, period, .. } => period,
            _ => 0,
        }
    }

    fn after(&self, updates: &Expression) -> Statement {
        let (scalar, updates) = (self.initial.scalar(), updates.clone());
        let remainder = |of, by| binary(BinaryOperator::Remainder, of, long(by));
        let value = match self.form {
            Form::Sum(ref increment) => {
                let bits = if scalar.bytes() == 8 { Scalar::U64 } else { Scalar::U32 };
                let moved = multiply(cast(bits, updates), cast(bits, increment.clone()));
                add(cast(bits, self.initial.clone()), moved)
            }
            Form::Counter { least, step, modulus } => {
                let moved =
                    if step == 1 { updates } else { multiply(remainder(updates, self.period()), long(step)) };
                let start = subtract(cast(Scalar::I64, self.initial.clone()), long(least));
                add(remainder(add(moved, start), modulus), long(least))
            }
            Form::Table { table, tail, period } => {
                let mut index = add(remainder(subtract(updates.clone(), long(tail)), period), long(tail));
                if tail > 0 {
                    index = select(compare(Comparison::Less, updates.clone(), long(tail)), updates, index);
                }
                load(scalar, table, multiply(index, long(scalar.bytes() as i64)))
            }
        };
        Statement::Assign(self.variable, cast(scalar, value))
    }

    /// The block makes `updates`, and `done` came before it. Its own then serve only what reads them.
    fn assign(&self, kernel: &Kernel, block: &mut Vec<Statement>, done: &Expression, updates: i64) {
        if let Some((at, count)) = updating_loop(block, self.variable)
            && let Statement::For(each) = &mut block[at]
        {
            let moved = subtract(
                cast(Scalar::I64, read(kernel, each.counter)),
                cast(Scalar::I64, each.start.clone()),
            );
            let made =
                multiply(binary(BinaryOperator::Divide, moved, long(each.step)), long(updates / count));
            self.assign(kernel, &mut each.body, &add(done.clone(), made), updates / count);
            block.insert(at + 1, self.after(&add(done.clone(), long(updates))));
        }
        block.insert(0, self.after(done));
    }
}
