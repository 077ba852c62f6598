//! Finds strided accesses that together cover a run of neighbouring scalars in each lane: a tile, with a row for each
//! lane. A tile can be transposed by shuffles, where its scalars would have to be gathered one by one.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use sigmac_kernel::linear::Linear;
use sigmac_kernel::range::{Range, Ranges, passes};
use sigmac_kernel::walk::{
    Variables, any_node, assigned, blocks, each_access, expressions, operands, written,
};
use sigmac_kernel::{Expression, Kernel, Loop, MemoryId, Place, Scalar, Statement};

use super::Lanes;
use crate::offsets::enumerate;

/// Rows that are at most this many scalars apart are read as one run of vectors.
pub const DENSE_COLUMNS: i64 = 16;

pub struct Tile {
    pub memory: MemoryId,
    /// The offset of the first column, as a function of the lanes' counter.
    pub origin: Linear,
    /// In bytes, from row to row.
    pub stride: i64,
    pub scalar: Scalar,
    pub columns: i64,
    /// Whether what the memory holds beforehand may be read.
    pub is_read: bool,
    /// Every column is, if any.
    pub is_written: bool,
    /// What every load is converted to at once.
    pub converted: Option<Scalar>,
    pub places: Vec<Place>,
    /// Where rows overlap: the columns of a row that any place reads.
    pub phases: BTreeSet<i64>,
}

impl Tile {
    /// The columns before the next row starts.
    pub fn period(&self) -> i64 {
        self.stride / self.scalar.bytes() as i64
    }
}

type Terms = Vec<(Expression, i64)>;

struct Use<'a> {
    place: &'a Place,
    scalar: Scalar,
    converted: Option<Scalar>,
    writes: bool,
    /// Whether it is made at each of its offsets whenever the block runs.
    is_sure: bool,
    statement: usize,
    /// The terms that stay the same throughout the block.
    fixed: Terms,
    /// The values of the rest, in ascending order.
    offsets: Vec<i64>,
}

impl Use<'_> {
    fn end(&self) -> i64 {
        self.offsets[self.offsets.len() - 1].saturating_add(self.scalar.bytes() as i64)
    }
}

struct Finder<'a> {
    kernel: &'a Kernel,
    lanes: &'a Lanes,
    changing: Variables,
    stored: BTreeSet<MemoryId>,
    loops: Vec<&'a Loop>,
    statement: usize,
    uses: Vec<Use<'a>>,
    ranges: Ranges,
    /// The bytes that each access may touch in any pass, with its terms if it is among the uses.
    extents: Vec<(MemoryId, Range, Option<Terms>)>,
}

pub fn find(kernel: &Kernel, lanes: &Lanes, ranges: &Ranges, block: &[Statement]) -> Vec<Tile> {
    let (changing, stored, mut ranges) = (assigned(block), written(block), ranges.clone());
    ranges.0.retain(|variable, _| !changing.contains(variable));
    let mut finder = Finder {
        kernel,
        lanes,
        changing,
        stored,
        loops: Vec::new(),
        statement: 0,
        uses: Vec::new(),
        ranges,
        extents: Vec::new(),
    };
    for (at, statement) in block.iter().enumerate() {
        finder.statement = at;
        finder.visit(statement, true);
    }
    let mut families: Vec<Vec<Use>> = Vec::new();
    for found in finder.uses {
        let is_kin = |family: &&mut Vec<Use>| {
            family[0].place.memory == found.place.memory && family[0].fixed == found.fixed
        };
        match families.iter_mut().find(is_kin) {
            Some(family) => family.push(found),
            None => families.push(vec![found]),
        }
    }
    let mut tiles = Vec::new();
    for mut family in families {
        let memory = family[0].place.memory;
        let is_stored = finder.stored.contains(&memory);
        // A copy is only right if no other access can reach the same bytes behind its back.
        let extents = finder.extents.iter().filter(|(own, ..)| is_stored && *own == memory);
        let (own, others): (Vec<_>, Vec<_>) =
            extents.partition(|(.., fixed)| fixed.as_ref() == Some(&family[0].fixed));
        let own = own.into_iter().map(|(_, extent, _)| *extent).reduce(Range::union);
        if own.is_some_and(|own| {
            others.iter().any(|(_, other, _)| other.low <= own.high && own.low <= other.high)
        }) {
            continue;
        }
        family.sort_by_key(|found| found.offsets[0]);
        let sure = family.iter().filter(|found| found.is_sure);
        let (Some(low), Some(high)) =
            (sure.clone().map(|found| found.offsets[0]).min(), sure.map(Use::end).max())
        else {
            continue;
        };
        let origin = Linear { constant: 0, terms: family[0].fixed.clone() };
        let stride = origin
            .separate(lanes.counter)
            .map_or(0, |(coefficient, _)| coefficient.saturating_mul(lanes.step));
        let gap = if is_stored { 0 } else { stride.min(32) - 1 };
        let mut rest = &family[..];
        while let Some(first) = rest.first() {
            let (mut end, mut count) = (first.end(), 1);
            while let Some(next) = rest.get(count).filter(|next| next.offsets[0] <= end.saturating_add(gap)) {
                (end, count) = (end.max(next.end()), count + 1);
            }
            if first.offsets[0] >= low && end <= high {
                tiles.extend(tile(&rest[..count], origin.shifted(first.offsets[0]), stride, end));
            }
            rest = &rest[count..];
        }
    }
    // A tile knows its accesses by their places. But copies of one loop share its counter, and reach other bytes with it.
    let mut everywhere: FxHashMap<&Place, usize> = FxHashMap::default();
    each_access(block, &mut |place, _, _| *everywhere.entry(place).or_default() += 1);
    tiles.retain(|tile| tile.places.iter().counts().iter().all(|(place, &own)| everywhere[place] == own));
    tiles
}

fn tile(uses: &[Use], origin: Linear, stride: i64, end: i64) -> Option<Tile> {
    let (start, bytes) = (origin.constant, uses[0].scalar.bytes() as i64);
    let is_regular = |found: &Use| {
        found.scalar.bytes() as i64 == bytes
            && found.offsets.iter().all(|offset| offset.wrapping_sub(start) % bytes == 0)
    };
    if stride <= 0 || stride % bytes != 0 || !uses.iter().all(is_regular) {
        return None;
    }
    let (columns, period) = (end.checked_sub(start)? / bytes, stride / bytes);
    let distinct = |keep: &dyn Fn(&Use) -> bool| {
        let kept = uses.iter().filter(|found| keep(found));
        kept.flat_map(|found| &found.offsets).sorted_unstable().dedup().count() as i64
    };
    let is_written = uses.iter().any(|found| found.writes);
    let first_load = uses.iter().filter(|found| !found.writes).map(|found| found.statement).min();
    let is_filled_before = |statement| {
        distinct(&|found| found.writes && found.is_sure && found.statement < statement) == columns
    };
    let converted = uses
        .iter()
        .map(|found| (found.scalar, found.converted))
        .all_equal_value()
        .ok()
        .and_then(|(_, to)| to);
    let converted = converted.filter(|to| to.is_float() && columns > 2 * period);
    let phases: BTreeSet<_> =
        uses.iter().flat_map(|found| &found.offsets).map(|at| (at - start) / bytes % period).collect();
    let is_worthwhile = if is_written {
        (2..=period).contains(&columns) && is_filled_before(usize::MAX)
    } else if period == 1 {
        converted.is_some() && columns >= 8 && 2 * distinct(&|_| true) >= columns
    } else {
        let read = if columns > period && period <= DENSE_COLUMNS {
            columns * phases.len() as i64 / period
        } else {
            columns
        };
        (columns > 1 || period <= DENSE_COLUMNS / 2) && 4 * distinct(&|_| true) >= read
    };
    is_worthwhile.then(|| Tile {
        memory: uses[0].place.memory,
        origin,
        stride,
        scalar: uses
            .iter()
            .map(|found| found.scalar)
            .find(|scalar| scalar.is_float())
            .unwrap_or(uses[0].scalar),
        columns,
        is_read: first_load.is_some_and(|statement| !is_filled_before(statement)),
        is_written,
        converted,
        phases,
        places: uses.iter().map(|found| found.place.clone()).collect(),
    })
}

impl<'a> Finder<'a> {
    fn visit(&mut self, statement: &'a Statement, is_sure: bool) {
        expressions(statement)
            .into_iter()
            .for_each(|expression| self.visit_expression(expression, None, is_sure));
        match statement {
            Statement::Store(place, value) => self.add(place, value.scalar(), None, true, is_sure),
            Statement::For(each) => {
                self.loops.push(each);
                self.ranges.enter(each);
                let runs = passes(each).is_some_and(|passes| passes > 0);
                each.body.iter().for_each(|inner| self.visit(inner, is_sure && runs));
                self.loops.pop();
                self.ranges.0.remove(&each.counter);
            }
            _ => blocks(statement).into_iter().flatten().for_each(|inner| self.visit(inner, false)),
        }
    }

    fn visit_expression(&mut self, expression: &'a Expression, converted: Option<Scalar>, is_sure: bool) {
        if let Expression::Load(scalar, place) = expression {
            self.add(place, *scalar, converted, false, is_sure);
        }
        let to = matches!(expression, Expression::Cast(..)).then(|| expression.scalar());
        for (at, operand) in operands(expression).into_iter().enumerate() {
            self.visit_expression(
                operand,
                to,
                is_sure && !(at > 0 && matches!(expression, Expression::Select(..))),
            );
        }
    }

    fn add(
        &mut self,
        place: &'a Place,
        scalar: Scalar,
        converted: Option<Scalar>,
        writes: bool,
        is_sure: bool,
    ) {
        if self.lanes.memories.contains(&place.memory) {
            return;
        }
        let changes = |node: &Expression| match node {
            Expression::Variable(_, variable) => self.changing.contains(variable),
            Expression::Load(_, place) => self.stored.contains(&place.memory),
            _ => false,
        };
        let offset = Linear::of(&place.offset);
        let (moving, fixed): (Vec<_>, Vec<_>) =
            offset.terms.iter().cloned().partition(|(term, _)| any_node(term, &changes));
        let is_strided = offset.separate(self.lanes.counter).is_some_and(|(coefficient, rest)| {
            let stride = coefficient.saturating_mul(self.lanes.step);
            (stride > scalar.bytes() as i64 || (stride > 0 && converted.is_some_and(Scalar::is_float)))
                && !rest.terms.iter().any(|(term, _)| self.lanes.varies(term))
        });
        let moving = Linear { constant: offset.constant, terms: moving };
        let extent =
            self.ranges.of_linear(&offset).plus(Range { low: 0, high: i128::from(scalar.bytes()) - 1 });
        let offsets = is_strided.then(|| enumerate(self.kernel, &moving, &self.loops)).flatten();
        self.extents.push((place.memory, extent, offsets.is_some().then(|| fixed.clone())));
        let statement = self.statement;
        self.uses.extend(offsets.map(|offsets| Use {
            place,
            scalar,
            converted,
            writes,
            is_sure,
            statement,
            fixed,
            offsets,
        }));
    }
}
