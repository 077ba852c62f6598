//! Moves lanes between vectors, and converts them between types, in steps that are one instruction each.

use itertools::Itertools;
use sigmac_kernel::Scalar;
use sigmac_kernel::value::integer_of;
use sigmac_vector::{Operation, Operator, Type, VectorId};

use super::{Vector, Vectoriser};

impl Vectoriser<'_> {
    /// The lanes in each part of a vector of this type.
    pub(super) fn width(&self, scalar: Scalar) -> usize {
        self.lanes().count.min((self.machine.vector_bytes / scalar.bytes()).max(1) as usize)
    }

    /// Picks lanes of two parts of the same type, numbered through both.
    pub(super) fn shuffle(
        &mut self,
        first: VectorId,
        second: VectorId,
        picks: impl IntoIterator<Item = usize>,
    ) -> VectorId {
        let (picks, of) = (picks.into_iter().collect_vec(), self.vectors[first]);
        if let Some(source) = self.undone([first, second], &picks) {
            return source;
        }
        let result =
            self.define(Type { lanes: picks.len(), ..of }, Operation::Shuffle(first, second, picks.clone()));
        self.shuffles.insert(result, ([first, second], picks));
        result
    }

    /// The vector that the shuffle gives back, where it only undoes those that made its sources.
    fn undone(&self, sources: [VectorId; 2], picks: &[usize]) -> Option<VectorId> {
        let locate = |sources: [VectorId; 2], pick: usize| {
            let lanes = self.vectors[sources[0]].lanes;
            (sources[pick / lanes], pick % lanes)
        };
        let origins = picks.iter().enumerate().map(|(lane, &pick)| {
            let (source, at) = locate(sources, pick);
            let (earlier, picks) = self.shuffles.get(&source)?;
            let (origin, at) = locate(*earlier, picks[at]);
            (at == lane).then_some(origin)
        });
        let origin = origins.into_iter().all_equal_value().ok()??;
        (self.vectors[origin].lanes == picks.len()).then_some(origin)
    }

    /// The same lanes in parts of another width.
    pub(super) fn regroup(&mut self, mut vector: Vector, width: usize) -> Vector {
        // Whole 64-bit lanes make compilers see a plain insertion or extraction.
        let (scalar, bytes) = (vector.scalar, vector.scalar.bytes() as usize);
        let (unit, per_unit) =
            if vector.width.min(width) * bytes >= 16 { (Scalar::U64, 8 / bytes) } else { (scalar, 1) };
        while vector.width != width {
            let next = if vector.width < width { 2 * vector.width } else { width };
            let (old, new) = (vector.width / per_unit, next / per_unit);
            let units = vector.parts.iter().map(|&part| self.view(part, unit)).collect_vec();
            let parts = if old < new {
                units.chunks(2).map(|pair| self.shuffle(pair[0], pair[1], 0..new)).collect_vec()
            } else {
                let pieces = units.into_iter().cartesian_product((0..old).step_by(new));
                pieces.map(|(part, at)| self.shuffle(part, part, at..at + new)).collect_vec()
            };
            vector = Vector {
                scalar,
                width: next,
                parts: parts.into_iter().map(|it| self.view(it, scalar)).collect(),
            };
        }
        vector
    }

    /// The part's bits as lanes of another type.
    pub(super) fn view(&mut self, part: VectorId, scalar: Scalar) -> VectorId {
        let of = Type::new(scalar, (self.vectors[part].bytes() / scalar.bytes()) as usize);
        if of == self.vectors[part] { part } else { self.define(of, Operation::Reinterpret(part)) }
    }

    pub(super) fn reinterpret(&mut self, vector: Vector, scalar: Scalar) -> Vector {
        Vector {
            scalar,
            width: vector.width,
            parts: vector.parts.iter().map(|&it| self.view(it, scalar)).collect(),
        }
    }

    /// As C converts. The vector may have fewer lanes than the loop, and the result has its parts as wide as can be.
    pub(super) fn convert(&mut self, vector: Vector, to: Scalar) -> Vector {
        let from = vector.scalar;
        let lanes = vector.width * vector.parts.len();
        let width = self.width(to).min(lanes);
        let converted = match (from.is_float(), to.is_float()) {
            _ if from == to => vector,
            (false, false) if to.bytes() == from.bytes() => Vector { scalar: to, ..vector },
            (false, false) if to.bytes() < from.bytes() => self.truncate(vector, to),
            (false, false)
                if to.bytes() > 2 * from.bytes()
                    && self.machine.target.row(Operator::Convert(to), from, width).is_none() =>
            {
                self.convert_through(vector, integer_of(2 * from.bytes(), from.is_signed()), to)
            }
            (false, true) if from.bytes() < 4 => self.convert_through(vector, Scalar::I32, to),
            (true, false) if to.bytes() < 4 => self.convert_through(vector, Scalar::I32, to),
            _ => {
                let width = width.min(vector.width.max(self.width(from).min(lanes)));
                let parts = self.regroup(vector, width).parts;
                let parts = parts.into_iter().map(|part| self.apply(Operator::Convert(to), from, &[part]));
                Vector { scalar: to, width, parts: parts.collect() }
            }
        };
        self.regroup(converted, width)
    }

    fn convert_through(&mut self, vector: Vector, between: Scalar, to: Scalar) -> Vector {
        let halfway = self.convert(vector, between);
        self.convert(halfway, to)
    }

    /// Keeps the low bytes of each lane, which come first.
    fn truncate(&mut self, mut vector: Vector, to: Scalar) -> Vector {
        while vector.scalar.bytes() > to.bytes() {
            let pairs = vector.parts.len() > 1;
            let scalar = if pairs { integer_of(vector.scalar.bytes() / 2, false) } else { to.unsigned() };
            let ratio = (vector.scalar.bytes() / scalar.bytes()) as usize;
            let width = if pairs { 2 * vector.width } else { vector.width };
            let halve = |pair: &[VectorId]| {
                let [low, high] = [pair[0], pair[pair.len() - 1]].map(|part| self.view(part, scalar));
                self.shuffle(low, high, (0..width).map(|lane| lane * ratio))
            };
            vector = Vector { scalar, width, parts: vector.parts.chunks(2).map(halve).collect() };
        }
        Vector { scalar: to, ..vector }
    }
}
