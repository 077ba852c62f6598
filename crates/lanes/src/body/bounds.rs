//! Runs a body on intervals in place of numbers, to bound the tokens that it touches and the values that it stores.
//!
//! ```text
//! with y = 0:  x[w * (y > 0 ? y - 1 : 0) + i]  for i in 0..w    touches the tokens 0 to w - 1
//! ```

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use sigmac_kernel::range::{Range, Ranges, passes};
use sigmac_kernel::value::{from_bytes, to_integer};
use sigmac_kernel::walk::{
    allocated, assigned, each_access, each_expression_mut, each_statement, operands, size, written,
};
use sigmac_kernel::{
    Comparison, Expression, Kernel, Loop, MemoryId, Place, Scalar, Statement, Storage, Values, VariableId,
};

use crate::fold::opposite;
use crate::liveness::exposed;

/// A loop that carries an integer is followed pass by pass, while that takes no more operations than this in all.
const EFFORT: i64 = 4_000_000;
const MOST_FOLLOWED_PASSES: i64 = 256;
const MOST_ENTRIES_READ: i128 = 256;

/// A load or a store.
pub(super) struct Touch<'a> {
    pub place: &'a Place,
    /// On a port; otherwise these are offsets.
    pub tokens: Range,
    /// With its range, if it is an integer.
    pub stored: Option<(&'a Expression, Range)>,
}

struct Tracer<'a, 'b> {
    kernel: &'a Kernel,
    variables: Ranges,
    /// All that each variable has been assigned so far, and what is known to hold of it everywhere.
    assigned: Ranges,
    everywhere: Ranges,
    /// What the choices around an expression have found.
    tested: Vec<(&'a Expression, Range)>,
    effort: i64,
    visit: &'b mut dyn FnMut(Touch<'a>),
}

/// Shows each access that the body may make, perhaps several times.
pub(super) fn trace<'a>(kernel: &'a Kernel, visit: &mut dyn FnMut(Touch<'a>)) {
    Tracer::new(kernel, visit).block(&kernel.body);
}

/// The values that each integer variable ever has, of those that nothing but assignments gives any.
pub(crate) fn bound_variables(kernel: &Kernel) -> Ranges {
    /// The search asks this of every candidate.
    const QUICK_EFFORT: i64 = 400_000;
    let mut given = exposed(&kernel.body);
    each_statement(&kernel.body, &mut |statement| {
        if let Statement::For(each) = statement {
            given.insert(each.counter);
        }
    });
    // What the first round finds bounds what long loops carry in the second.
    (0..2).fold(Ranges::default(), |everywhere, _| {
        let mut visit = |_| {};
        let mut tracer = Tracer { everywhere, effort: QUICK_EFFORT, ..Tracer::new(kernel, &mut visit) };
        tracer.block(&kernel.body);
        tracer.assigned.0.retain(|it, _| !given.contains(it) && !kernel.variables[*it].scalar.is_float());
        tracer.assigned
    })
}

impl<'a, 'b> Tracer<'a, 'b> {
    fn new(kernel: &'a Kernel, visit: &'b mut dyn FnMut(Touch<'a>)) -> Self {
        let [variables, assigned, everywhere] = Default::default();
        Self { kernel, variables, assigned, everywhere, tested: Vec::new(), effort: EFFORT, visit }
    }

    fn block(&mut self, block: &'a [Statement]) {
        for statement in block {
            match statement {
                Statement::Assign(variable, value) => {
                    let range = self.of(value);
                    self.variables.0.insert(*variable, range);
                    self.assigned
                        .0
                        .entry(*variable)
                        .and_modify(|all| *all = all.union(range))
                        .or_insert(range);
                }
                Statement::Store(place, value) => {
                    let range = self.of(value);
                    self.touch(place, Some((value, range)));
                }
                Statement::If(condition, then, otherwise) => self.branch(condition, then, otherwise),
                Statement::For(each) => self.repeat(each),
                Statement::While(condition, body) => {
                    self.forget(body);
                    self.of(condition);
                    self.block(body);
                    self.forget(body);
                }
                Statement::Allocate(_, value) | Statement::Blame(value) => _ = self.of(value),
                Statement::Opaque(..) => {}
            }
        }
    }

    fn forget(&mut self, block: &[Statement]) {
        assigned(block).iter().for_each(|variable| _ = self.variables.0.remove(variable));
    }

    fn meet(&mut self, other: &Ranges) {
        let known = &mut self.variables.0;
        known.retain(|variable, range| other.0.get(variable).map(|it| *range = range.union(*it)).is_some());
    }

    fn branch(&mut self, condition: &'a Expression, then: &'a [Statement], otherwise: &'a [Statement]) {
        if let Some(holds) = self.truth(condition) {
            return self.block(if holds { then } else { otherwise });
        }
        let before = self.variables.clone();
        let [first, _] = [(true, then), (false, otherwise)].map(|(holds, block)| {
            self.variables = before.clone();
            self.assume(condition, holds);
            // Statements may change what else was tested.
            for (tested, range) in std::mem::take(&mut self.tested) {
                if let Expression::Variable(_, variable) = tested {
                    self.variables.0.insert(*variable, range);
                }
            }
            self.block(block);
            self.effort -= before.0.len() as i64;
            self.variables.clone()
        });
        self.meet(&first);
    }

    fn carries(&self, each: &Loop) -> bool {
        let is_integer = |&it: &VariableId| !self.kernel.variables[it].scalar.is_float();
        assigned(&each.body).intersection(&exposed(&each.body)).any(is_integer)
    }

    /// Roughly the effort of following the block.
    fn weight(&self, block: &[Statement]) -> i64 {
        let of = |statement: &Statement| match statement {
            Statement::For(each) => {
                let followed = passes(each).filter(|&it| it <= MOST_FOLLOWED_PASSES && self.carries(each));
                self.weight(&each.body).saturating_mul(followed.unwrap_or(1))
            }
            _ => 4 * size(std::slice::from_ref(statement)) as i64,
        };
        block.iter().map(of).fold(1, i64::saturating_add)
    }

    fn repeat(&mut self, each: &'a Loop) {
        let (start, end) = (self.of(&each.start), self.of(&each.end));
        let is_known = start.low == start.high && end.low == end.high;
        let step = i128::from(each.step);
        let count = is_known.then(|| ((end.low - start.low + step - step.signum()) / step).max(0));
        // Where not all can be followed, inner loops come first.
        let is_affordable = |count| count * i128::from(self.weight(&each.body)) < self.effort.into();
        let is_followed =
            |count| count <= MOST_FOLLOWED_PASSES.into() && self.carries(each) && is_affordable(count);
        if let Some(count) = count.filter(|&it| it <= 1 || is_followed(it)) {
            for pass in 0..count {
                self.variables.0.insert(each.counter, Range::exactly(start.low + pass * step));
                self.block(&each.body);
            }
            return;
        }
        let counter = match count {
            Some(count) => start.union(Range::exactly(start.low + (count - 1).max(0) * step)),
            None if step > 0 => Range { low: start.low, high: start.low.max(end.high - 1) },
            None => Range { low: start.high.min(end.low + 1), high: start.high },
        };
        let before = self.variables.clone();
        self.forget(&each.body);
        self.variables.0.insert(each.counter, counter);
        self.block(&each.body);
        self.meet(&before);
        self.effort -= before.0.len() as i64;
    }

    fn truth(&mut self, condition: &'a Expression) -> Option<bool> {
        self.of(condition).decide(Comparison::NotEqual, Range::exactly(0))
    }

    /// Notes what follows from the condition's outcome.
    fn assume(&mut self, condition: &'a Expression, holds: bool) {
        use Comparison::*;
        match condition {
            Expression::Select(first, then, otherwise) => {
                let (second, decided) = if holds { (then, otherwise) } else { (otherwise, then) };
                if sigmac_kernel::build::as_integer(decided).is_some_and(|it| (it != 0) != holds) {
                    self.assume(first, holds);
                    self.assume(second, holds);
                }
            }
            Expression::Compare(comparison, left, right) if !left.scalar().is_float() => {
                let (one, other) = (self.of(left), self.of(right));
                let at_most = |own: Range, limit: i128| Range { high: own.high.min(limit), ..own };
                let at_least = |own: Range, limit: i128| Range { low: own.low.max(limit), ..own };
                let narrowed = match if holds { *comparison } else { opposite(*comparison) } {
                    Less => [at_most(one, other.high - 1), at_least(other, one.low + 1)],
                    LessOrEqual => [at_most(one, other.high), at_least(other, one.low)],
                    Greater => [at_least(one, other.low + 1), at_most(other, one.high - 1)],
                    GreaterOrEqual => [at_least(one, other.low), at_most(other, one.high)],
                    Equal => [at_most(at_least(one, other.low), other.high); 2],
                    NotEqual => return,
                };
                for (mut side, range) in [&**left, right].into_iter().zip(narrowed) {
                    if range.low > range.high {
                        continue;
                    }
                    self.tested.push((side, range));
                    while let Expression::Cast(to, inner) = side
                        && !inner.scalar().is_float()
                        && Range::of_type(inner.scalar()).fits(*to)
                    {
                        side = inner;
                        self.tested.push((side, range));
                    }
                }
            }
            _ => {}
        }
    }

    /// Of a float it says nothing.
    fn of(&mut self, expression: &'a Expression) -> Range {
        self.effort -= 1;
        let scalar = expression.scalar();
        let found = match expression {
            Expression::Variable(..) | Expression::Constant(..) => {
                self.variables.unwrapped(expression).or_else(|| self.everywhere.unwrapped(expression))
            }
            Expression::Load(_, place) => {
                let offsets = self.touch(place, None);
                self.entries(place, scalar, offsets).or_else(|| self.variables.unwrapped(expression))
            }
            Expression::Select(condition, then, otherwise) => {
                let (known, depth) = (self.truth(condition), self.tested.len());
                let sides = [(true, then), (false, otherwise)].into_iter();
                let sides = sides.filter(|(holds, _)| known.is_none_or(|known| known == *holds));
                let ranges = sides.map(|(holds, side)| {
                    // Nested tests would otherwise take exponential time.
                    if known.is_none() && self.effort > 0 {
                        self.assume(condition, holds);
                    }
                    let range = self.of(side);
                    self.tested.truncate(depth);
                    range
                });
                ranges.reduce(Range::union)
            }
            _ => {
                let ranges: Vec<_> =
                    operands(expression).into_iter().map(|operand| self.of(operand)).collect();
                match expression {
                    Expression::Compare(comparison, left, _) if !left.scalar().is_float() => {
                        let known = ranges[0].decide(*comparison, ranges[1]);
                        Some(known.map_or(Range { low: 0, high: 1 }, |holds| Range::exactly(holds.into())))
                    }
                    _ => Range::of_operation(expression, &ranges),
                }
            }
        };
        let whole = Range::of_type(scalar);
        let tested = self.tested.iter().filter(|(tested, _)| *tested == expression).map(|(_, range)| range);
        tested.fold(found.filter(|range| range.fits(scalar)).unwrap_or(whole), |own, other| {
            let both = Range { low: own.low.max(other.low), high: own.high.min(other.high) };
            if both.low <= both.high { both } else { own }
        })
    }

    /// Returns its offsets.
    fn touch(&mut self, place: &'a Place, stored: Option<(&'a Expression, Range)>) -> Range {
        let offsets = self.of(&place.offset);
        let tokens = place.token.as_ref().map_or(offsets, |token| {
            self.of(&token.element);
            self.of(&token.index)
        });
        (self.visit)(Touch { place, tokens, stored });
        offsets
    }

    fn entries(&self, place: &Place, scalar: Scalar, offsets: Range) -> Option<Range> {
        let Storage::Constant(table) = &self.kernel.memories[place.memory].storage else { return None };
        let size = i128::from(scalar.bytes());
        let is_few = offsets.low >= 0 && offsets.high - offsets.low < MOST_ENTRIES_READ * size;
        (is_few && (offsets.low == offsets.high || (is_aligned(place, scalar) && offsets.low % size == 0)))
            .then_some(())?;
        range_of(table.get(offsets.low as usize..table.len().min((offsets.high + size) as usize))?, scalar)
    }
}

fn is_aligned(place: &Place, scalar: Scalar) -> bool {
    sigmac_kernel::linear::Linear::of(&place.offset).is_multiple_of(scalar.bytes() as i64)
}

fn range_of(entries: &[u8], scalar: Scalar) -> Option<Range> {
    let entries = entries.chunks_exact(scalar.bytes() as usize).filter(|_| !scalar.is_float());
    entries.map(|entry| Range::exactly(to_integer(scalar, from_bytes(scalar, entry)))).reduce(Range::union)
}

/// Tells each load from a constant table or a local array what that holds.
pub(crate) fn bound_memories(kernel: &mut Kernel) {
    /// Each goes on by an array.
    const MOST_ROUNDS: usize = 4;
    bound_tables(kernel);
    let mut locals = allocated(&kernel.body);
    each_access(&kernel.body, &mut |place, scalar, _| _ = scalar.is_none() && locals.remove(&place.memory));
    for _ in 0..MOST_ROUNDS {
        let mut changed = false;
        let stored = if locals.is_empty() { BTreeMap::new() } else { stored_in_memories(kernel) };
        each_expression_mut(&mut kernel.body, &mut |node| match node {
            Expression::Load(scalar, place)
                if locals.contains(&place.memory) && place.values.is_none() && is_aligned(place, *scalar) =>
            {
                place.values = stored.get(&place.memory).copied().filter(|it| it.scalar == *scalar);
                changed |= place.values.is_some();
            }
            _ => {}
        });
        if !changed {
            break;
        }
    }
}

fn bound_tables(kernel: &mut Kernel) {
    let memories = kernel.memories.clone();
    promise_entries(kernel, |memory| match &memories[memory].storage {
        Storage::Constant(table) => vec![table],
        _ => Vec::new(),
    });
}

/// Tells the loads from each memory for which `contents` has any that it always holds one of those.
pub fn promise_entries<'a>(kernel: &mut Kernel, contents: impl Fn(MemoryId) -> Vec<&'a [u8]>) {
    let mut known = FxHashMap::default();
    each_expression_mut(&mut kernel.body, &mut |node| {
        if let Expression::Load(scalar, place) = node
            && is_aligned(place, *scalar)
            && let Some(values) = known.entry((place.memory, *scalar)).or_insert_with(|| {
                let ranges = contents(place.memory).into_iter().filter_map(|table| range_of(table, *scalar));
                ranges.reduce(Range::union).map(|range| Values::new(*scalar, range))
            })
        {
            place.values = *values;
        }
    });
}

/// Tells the loads from an input what its tokens hold: they are made of such integers alone.
pub fn promise(kernel: &mut Kernel, declaration: u32, values: Values) {
    let port = kernel.memories.position(|memory| memory.storage == Storage::Port { declaration });
    let Some(port) = port.filter(|port| !written(&kernel.body).contains(port)) else { return };
    each_expression_mut(&mut kernel.body, &mut |node| match node {
        Expression::Load(scalar, place) if place.memory == port && is_aligned(place, values.scalar) => {
            place.values = (*scalar == values.scalar).then_some(values)
        }
        _ => {}
    });
}

/// By declaration: what the outputs hold.
pub fn stored_values(kernel: &Kernel) -> BTreeMap<u32, Values> {
    let on_port = |(memory, values): (MemoryId, Values)| match kernel.memories[memory].storage {
        Storage::Port { declaration } => Some((declaration, values)),
        _ => None,
    };
    stored_in_memories(kernel).into_iter().filter_map(on_port).collect()
}

/// What is stored in each memory that takes one type of integer, zeros included.
fn stored_in_memories(kernel: &Kernel) -> BTreeMap<MemoryId, Values> {
    let mut found = BTreeMap::<MemoryId, Option<(Scalar, Range)>>::new();
    // The widths of stores of zeros, which suit any type that is no wider.
    let mut zeros = BTreeMap::<MemoryId, u64>::new();
    trace(kernel, &mut |Touch { place, stored, .. }| {
        let Some((value, range)) = stored else { return };
        let scalar = value.scalar();
        // Like a zero, a copy within the memory adds no value.
        let is_copy =
            matches!(value, Expression::Load(_, it) if it.memory == place.memory && is_aligned(it, scalar));
        if (is_copy || matches!(value, Expression::Constant(_, 0))) && is_aligned(place, scalar) {
            let least = zeros.entry(place.memory).or_insert(scalar.bytes());
            return *least = scalar.bytes().min(*least);
        }
        let own = (!scalar.is_float() && is_aligned(place, scalar)).then_some((scalar, range));
        let all = found.entry(place.memory).or_insert(Some((scalar, Range::exactly(0))));
        *all = all.zip(own).filter(|(all, own)| all.0 == own.0).map(|(all, own)| (all.0, all.1.union(own.1)));
    });
    let values = |(memory, all): (MemoryId, Option<(Scalar, Range)>)| {
        let (scalar, range) = all.filter(|all| zeros.get(&memory).is_none_or(|&it| it >= all.0.bytes()))?;
        Some((memory, Values::new(scalar, range)?))
    };
    found.into_iter().filter_map(values).collect()
}

/// For each port that the body's one loop touches, which counts from 0, and for each pass: the tokens that it may touch.
/// `None` if that would take long.
pub fn tokens_of_passes(kernel: &Kernel, each: &Loop) -> Option<BTreeMap<MemoryId, Vec<Option<Range>>>> {
    let count = passes(each).filter(|&count| count <= 1 << 14)? as usize;
    let (mut found, mut effort) = (BTreeMap::new(), 4 * EFFORT);
    for pass in 0..count {
        let mut visit = |Touch { place, tokens, .. }: Touch| {
            if place.token.is_some() {
                let all = &mut found.entry(place.memory).or_insert_with(|| vec![None; count])[pass];
                *all = Some(all.map_or(tokens, |all: Range| all.union(tokens)));
            }
        };
        let share = 2 * EFFORT / count as i64;
        let mut tracer = Tracer { effort: share, ..Tracer::new(kernel, &mut visit) };
        tracer.variables.0.insert(each.counter, Range::exactly(pass as i128));
        tracer.block(&each.body);
        effort -= share - tracer.effort;
        (effort > 0).then_some(())?;
    }
    Some(found)
}
