//! Loads and stores of vectors, and which bytes may be read ahead of a condition.

use sigmac_kernel::linear::Linear;
use sigmac_kernel::value::integer_of;
use sigmac_kernel::walk::{Variables, any_node, expressions, has_load, mentions_any, operands, traps};
use sigmac_kernel::{BinaryOperator, Expression, Kernel, MemoryId, Place, Scalar, Statement, Storage};
use sigmac_vector::{Branch, Instruction, Odds, Operation, Operator, Type, VectorId};

use super::{Changeable, Lanes, Vector, Vectoriser};

#[derive(Clone)]
pub struct Layout {
    pub size: Option<u64>,
    /// Where each lane has its own scalars, side by side: what offsets are multiplied by.
    pub spread: Option<i64>,
}

/// The bytes from `terms + start` up to `terms + end`.
#[derive(Clone)]
pub struct Span {
    memory: MemoryId,
    terms: Vec<(Expression, i64)>,
    start: i64,
    end: i64,
}

/// What is read ahead of its condition may be bytes that nobody has set.
pub fn may_break_promise(kernel: &Kernel, node: &Expression) -> bool {
    matches!(node, Expression::Load(_, at) if at.values.is_some() && !matches!(kernel.memories[at.memory].storage, Storage::Constant(_)))
}

impl Vectoriser<'_> {
    /// Notes the loads that the expression always makes, unless their addresses depend on `changing`.
    pub(super) fn note_readable(&mut self, expression: &Expression, changing: &Variables) {
        match expression {
            Expression::Select(condition, ..) => return self.note_readable(condition, changing),
            Expression::Load(scalar, place) => self.note_place(place, *scalar, changing),
            _ => {}
        }
        operands(expression).into_iter().for_each(|operand| self.note_readable(operand, changing));
    }

    pub(super) fn note_accesses(&mut self, statement: &Statement, changing: &Variables) {
        expressions(statement).into_iter().for_each(|expression| self.note_readable(expression, changing));
        if let Statement::Store(place, value) = statement {
            self.note_place(place, value.scalar(), changing);
        }
    }

    fn note_place(&mut self, place: &Place, scalar: Scalar, changing: &Variables) {
        // Under a mask, only some lanes make the access.
        if self.scope.mask.is_some() || mentions_any(&place.offset, changing) || has_load(&place.offset) {
            return;
        }
        let Linear { constant, terms } = Linear::of(&place.offset);
        let (mut start, mut end) = (constant, constant.saturating_add(scalar.bytes() as i64));
        // A memory is one object, so all between two of its bytes is readable too.
        if let Some(known) =
            self.scope.readable.iter().rfind(|span| span.memory == place.memory && span.terms == terms)
        {
            if known.start <= start && end <= known.end {
                return;
            }
            (start, end) = (start.min(known.start), end.max(known.end));
        }
        self.scope.readable.push(Span { memory: place.memory, terms, start, end });
    }

    fn is_readable(&self, place: &Place, scalar: Scalar) -> bool {
        let (offset, bytes) = (Linear::of(&place.offset), scalar.bytes() as i64);
        let range = self.scope.ranges.of_linear(&offset);
        let size = self.scope.layouts.get(&place.memory).and_then(|layout| layout.size);
        let is_unproved = any_node(&place.offset, &|node| may_break_promise(&self.kernel, node))
            || mentions_any(&place.offset, &self.unproved);
        let size = size.filter(|_| !is_unproved);
        size.is_some_and(|size| range.low >= 0 && range.high <= i128::from(size) - i128::from(bytes))
            || self.scope.readable.iter().any(|span| {
                span.memory == place.memory
                    && span.terms == offset.terms
                    && (span.start..=span.end - bytes).contains(&offset.constant)
            })
    }

    /// Whether lanes that would not evaluate the expression may do so all the same.
    pub(super) fn is_safe(&self, expression: &Expression) -> bool {
        !any_node(expression, &|node| match node {
            Expression::Load(scalar, place) => !self.is_readable(place, *scalar),
            _ => traps(node),
        })
    }

    /// The bytes from one lane's place to the next one's, if that is a constant.
    pub(super) fn stride(&self, place: &Place, scalar: Scalar) -> Option<i64> {
        let lanes = self.lanes();
        let (coefficient, rest) = Linear::of(&place.offset).separate(lanes.counter)?;
        if rest.terms.iter().any(|(term, _)| lanes.varies(term)) {
            return None;
        }
        match self.scope.layouts[&place.memory].spread {
            Some(_) => (coefficient == 0).then_some(scalar.bytes() as i64),
            None => coefficient.checked_mul(lanes.step),
        }
    }

    pub(super) fn load_at(&mut self, at: Place, of: Type) -> VectorId {
        let stamp = self.version(Changeable::Memory(at.memory)) + self.stamp_of_loads(&at.offset);
        self.code.reads.insert(at.memory);
        self.define_stamped(of, Operation::Load(at), stamp)
    }

    pub(super) fn load(&mut self, place: &Place, scalar: Scalar, width: usize) -> Vector {
        let (bytes, &Lanes { count, active, .. }) = (scalar.bytes() as i64, self.lanes());
        let is_spread = self.scope.layouts[&place.memory].spread.is_some();
        let stride = self.stride(place, scalar);
        let may_read_all = self.scope.mask.is_none() || is_spread || self.is_readable(place, scalar);
        let reversed = stride == Some(-bytes) && active == count;
        if !may_read_all || !(stride == Some(bytes) || reversed) {
            let whole = Expression::Load(scalar, Box::new(place.clone()));
            let found = self
                .periodic(place, scalar, width)
                .or_else(|| self.look_up(place, scalar))
                .or_else(|| self.load_column(place, scalar));
            return found.unwrap_or_else(|| self.lane_by_lane(&whole));
        }
        let active = if is_spread { count } else { active };
        let part = |first: usize| {
            if !reversed {
                return self.load_start(place, scalar, first, active.saturating_sub(first).min(width), width);
            }
            let part = self.load_start(place, scalar, first + width - 1, width, width);
            self.shuffle(part, part, (0..width).rev())
        };
        Vector { scalar, width, parts: (0..count).step_by(width).map(part).collect() }
    }

    /// An integer that is one field of records no wider than `most` bytes, such as a sample's real part: each record
    /// is loaded as one lane, and the field is shifted into place.
    pub(super) fn load_field(&mut self, place: &Place, scalar: Scalar, most: u64) -> Option<Vector> {
        let (bytes, stride) = (scalar.bytes() as i64, self.stride(place, scalar)?);
        if scalar.is_float() || stride <= bytes || stride as u64 > most || stride.count_ones() != 1 {
            return None;
        }
        let record = integer_of(stride as u64, scalar.is_signed());
        let start = |before: i64| Place {
            offset: Linear::of(&place.offset).shifted(-before).to_expression(),
            ..place.clone()
        };
        // At the top it needs only one shift.
        let before = (0..=stride - bytes)
            .rev()
            .step_by(bytes as usize)
            .find(|&before| self.is_readable(&start(before), record))?;
        let mut field = self.load(&start(before), record, self.width(record));
        for (operator, bytes) in [
            (BinaryOperator::ShiftLeft, stride - bytes - before),
            (BinaryOperator::ShiftRight, stride - bytes),
        ] {
            if bytes > 0 {
                field = self.map(Operator::ByConstant(operator, 8 * bytes), &[&field]);
            }
        }
        Some(field)
    }

    /// A part with only `present` lanes from `first` on loaded, in pieces of halving sizes, and zeros after them.
    fn load_start(
        &mut self,
        place: &Place,
        scalar: Scalar,
        first: usize,
        present: usize,
        width: usize,
    ) -> VectorId {
        let (of, zero) = (Type::new(scalar, width), Expression::Constant(scalar, 0));
        match present {
            0 => self.define(of, Operation::Splat(zero)),
            _ if present == width => {
                let address = self.address(place, scalar, first);
                self.load_at(address, of)
            }
            1 => {
                let mut values = vec![zero; width];
                values[0] = self.scalar(&Expression::Load(scalar, Box::new(place.clone())), first);
                let stamp = self.stamp_of_loads(&values[0]);
                self.define_stamped(of, Operation::Lanes(values), stamp)
            }
            _ => {
                let half = width / 2;
                let low = self.load_start(place, scalar, first, present.min(half), half);
                let high = self.load_start(place, scalar, first + half, present.saturating_sub(half), half);
                self.regroup(Vector { scalar, width: half, parts: vec![low, high] }, width).parts[0]
            }
        }
    }

    pub(super) fn store(&mut self, place: &Place, value: &Expression) {
        let is_spread = self.scope.layouts[&place.memory].spread.is_some();
        if is_spread || self.varies(value) || self.varies(&place.offset) {
            self.store_vector(place, value, is_spread);
        } else {
            let store = Instruction::Store(self.address(place, value.scalar(), 0), self.scalar(value, 0));
            self.push(store);
        }
        self.code.writes.insert(place.memory);
        self.overwrite(place.memory);
    }

    fn store_vector(&mut self, place: &Place, value: &Expression, is_spread: bool) {
        let mut vector = self.vector(value);
        let (scalar, width, &Lanes { count, active, .. }) = (vector.scalar, vector.width, self.lanes());
        let (bytes, stride) = (scalar.bytes() as i64, self.stride(place, scalar));
        let mut mask = self.scope.mask.clone();
        if let Some(mask) = mask.take_if(|_| is_spread && stride.is_some()) {
            let old = self.load(place, scalar, width);
            vector = self.blend(mask, &vector, &old);
        }
        let reversed = stride == Some(-bytes) && active == count;
        if mask.is_some() || !(stride == Some(bytes) || reversed) {
            return self.scatter(place.clone(), &vector, mask);
        }
        let (mut first, active) = (0, if is_spread { count } else { active });
        while first < active {
            let (piece, part) = (width.min(1 << (active - first).ilog2()), vector.parts[first / width]);
            let address = self.address(place, scalar, if reversed { first + width - 1 } else { first });
            let store = match piece {
                1 => Instruction::Store(address, self.element(&vector, first)),
                _ if reversed => {
                    Instruction::StoreVector(address, self.shuffle(part, part, (0..width).rev()))
                }
                _ if piece == width => Instruction::StoreVector(address, part),
                _ => Instruction::StoreVector(
                    address,
                    self.shuffle(part, part, first % width..first % width + piece),
                ),
            };
            self.push(store);
            first += piece;
        }
    }

    fn scatter(&mut self, mut place: Place, vector: &Vector, mask: Option<Vector>) {
        self.pin_terms(&mut place.offset);
        for lane in 0..self.lanes().active {
            let mut store =
                Instruction::Store(self.address(&place, vector.scalar, lane), self.element(vector, lane));
            if let Some(mask) = &mask {
                let (condition, then) = (self.element(mask, lane), vec![store]);
                store =
                    Instruction::If(Branch { condition, then, otherwise: Vec::new(), odds: Odds::Unknown });
            }
            self.push(store);
        }
    }
}
