//! Operations that generic vectors lack, or that GCC does not find in them.

use itertools::Itertools;
use sigmac_kernel::{BinaryOperator, Comparison, Expression, Place, Scalar, Storage};

use super::cost::Unit;
use super::shuffle::builtin_type;
use super::{Emitter, Vector, signed, unsigned, vector_type};
use crate::build::{binary, cast, integer};
use crate::intrinsic::{BITS, SHIFT};
use crate::linear::Linear;

/// Tables are padded to whole pairs of the widest vectors.
pub const TABLE_PADDING: usize = 128;
const MOST_TABLE_VECTORS: usize = 16;

impl Emitter {
    /// Looks up all lanes in a small constant table by shuffling it.
    pub(super) fn look_up(&mut self, place: &Place, scalar: Scalar) -> Option<Vector> {
        let Storage::Constant(table) = &self.kernel.memories[place.memory].storage else { return None };
        let (bytes, width, offset) = (scalar.bytes() as i64, self.width(scalar), Linear::of(&place.offset));
        let [(index, step)] = &offset.terms[..] else { return None };
        // The lanes that matter stay within the table, and shuffles ignore the high bits of the others.
        let range = self.scope.ranges.of_linear(&offset);
        let (low, high) =
            (range.low.max(0) as i64 / 128 * 128, range.high.min(table.len() as i128 - 1) as i64);
        let entries = ((high - low) / bytes + 1).max(1) as usize;
        let is_cheap = self.target.x86 && width as i64 * bytes == 64 && entries <= MOST_TABLE_VECTORS * width;
        if !is_cheap
            || low > high
            || *step != bytes
            || offset.constant % bytes != 0
            || (bytes == 1 && entries > 256)
        {
            return None;
        }
        let own = unsigned(scalar);
        let index = binary(
            BinaryOperator::Add,
            cast(own, index.clone()),
            integer(own, (offset.constant - low) / bytes),
        );
        let indices = self.vector(&index);
        let (base, c_type) = (self.scope.layouts[&place.memory].base.clone(), vector_type(scalar, width));
        let mut found = Vec::new();
        for pair in 0..entries.div_ceil(2 * width) as i64 {
            let [first, second] =
                [0, 64].map(|half| format!("*(const {c_type}_m *)({base} + {})", low + 128 * pair + half));
            self.charge(Unit::Load, 2.0);
            found.push(self.by_part(scalar, Unit::Shuffle, 1.0, |part| {
                format!("__builtin_shuffle({first}, {second}, {})", indices.parts[part])
            }));
        }
        for bit in (0..).map(|round| (2 * width) << round).take_while(|bit| *bit < entries) {
            let mask = self.by_part(signed(scalar), Unit::Logic, 1.0, |part| {
                format!("({})(({} & {bit}) != 0)", vector_type(own, width), indices.parts[part])
            });
            found = found
                .chunks(2)
                .map(|pair| self.blend(mask.clone(), &pair[pair.len() - 1], &pair[0]))
                .collect();
        }
        found.pop()
    }

    /// `a < b ? a : b` and its like, which GCC does not recognise in generic vectors.
    pub(super) fn extreme(
        &mut self,
        condition: &Expression,
        then: &Expression,
        otherwise: &Expression,
    ) -> Option<Vector> {
        use Comparison::*;
        let scalar = then.scalar();
        let Expression::Compare(comparison, left, right) = condition else { return None };
        let straight = (&**left, &**right) == (then, otherwise);
        // x86 gives the second operand for NaNs and for equal zeros, as the strict comparisons do.
        let is_exact = matches!(comparison, Less | Greater)
            || (!scalar.is_float() && !matches!(comparison, Equal | NotEqual));
        let bytes = self.width(scalar) as u64 * scalar.bytes();
        let has_instruction = bytes >= 16
            && (scalar.is_float() || bytes == 64 || (scalar.bytes() < 8 && self.target.vector_bytes >= 32));
        if !(self.target.x86
            && has_instruction
            && is_exact
            && (straight || (&**right, &**left) == (then, otherwise)))
        {
            return None;
        }
        let which = if matches!(comparison, Less | LessOrEqual) == straight { "min" } else { "max" };
        let name = match scalar {
            Scalar::F32 => format!("{which}ps"),
            Scalar::F64 => format!("{which}pd"),
            _ => {
                let size = ["b", "w", "d", "q"][scalar.bytes().ilog2() as usize];
                format!("p{which}{}{size}", if scalar.is_signed() { 's' } else { 'u' })
            }
        };
        let operands = [self.vector(then), self.vector(otherwise)];
        Some(self.builtin(&name, &operands, if scalar.is_float() { Unit::Add } else { Unit::Logic }, 1.0))
    }

    fn builtin(&mut self, name: &str, operands: &[Vector], unit: Unit, times: f64) -> Vector {
        let Vector { scalar, width, .. } = operands[0];
        let (taken, own) = (builtin_type(scalar, width), vector_type(scalar, width));
        let (suffix, more) = match (width as u64 * scalar.bytes(), scalar.is_float()) {
            (64, true) => ("512_mask", format!(", ({taken}){{0}}, -1, 4")),
            (64, false) => ("512_mask", format!(", ({taken}){{0}}, -1")),
            (32, _) => ("256", String::new()),
            (_, true) => ("", String::new()),
            (_, false) => ("128", String::new()),
        };
        self.by_part(scalar, unit, times, |part| {
            let operands =
                operands.iter().map(|operand| format!("({taken}){}", operand.parts[part])).join(", ");
            format!("({own})__builtin_ia32_{name}{suffix}({operands}{more})")
        })
    }

    pub(super) fn call(&mut self, scalar: Scalar, name: &str, arguments: &[Expression]) -> Option<Vector> {
        let is_whole = self.width(scalar) as u64 * scalar.bytes() >= 16;
        Some(match (name, arguments) {
            (BITS, [operand]) => {
                let operand = self.vector(operand);
                self.reinterpret(operand, scalar)
            }
            (SHIFT, [shifted, first]) => {
                let varies = self.varies(first);
                let (shifted, mut first) = (self.vector(shifted), self.vector(first));
                let width = shifted.width;
                if varies {
                    // It is taken from the last lane, which may be idle.
                    first.parts[0] = self.shuffle(scalar, &first.parts[0], &first.parts[0], vec![0; width]);
                }
                let before = [&first.parts[0]].into_iter().chain(&shifted.parts);
                let parts = before
                    .zip(&shifted.parts)
                    .map(|(before, own)| self.shuffle(scalar, before, own, width - 1..2 * width - 1));
                Vector { scalar, width, parts: parts.collect() }
            }
            ("__builtin_fabsf" | "__builtin_fabs", [operand]) => {
                let bits = crate::intrinsic::reinterpret(unsigned(scalar), operand.clone());
                let magnitude = Expression::Constant(unsigned(scalar), u64::MAX >> (65 - 8 * scalar.bytes()));
                let cleared = self.binary(BinaryOperator::And, &bits, &magnitude);
                self.reinterpret(cleared, scalar)
            }
            ("__builtin_sqrtf" | "__builtin_sqrt", [operand]) if self.target.x86 && is_whole => {
                let operand = self.vector(operand);
                self.builtin(
                    if scalar == Scalar::F32 { "sqrtps" } else { "sqrtpd" },
                    &[operand],
                    Unit::Divide,
                    9.0,
                )
            }
            ("__builtin_bswap16" | "__builtin_bswap32" | "__builtin_bswap64", [operand]) => {
                let (operand, bytes) = (self.vector(operand), scalar.bytes() as usize);
                let swap = |part: &String| {
                    let part = self.view(part, Scalar::U8, operand.width * bytes);
                    let swapped = self.shuffle(
                        Scalar::U8,
                        &part,
                        &part,
                        (0..operand.width * bytes).map(|at| at ^ (bytes - 1)),
                    );
                    self.view(&swapped, scalar, operand.width)
                };
                Vector { scalar, width: operand.width, parts: operand.parts.iter().map(swap).collect() }
            }
            (_, [operand])
                if scalar.is_float() && self.target.x86 && self.target.vector_bytes >= 32 && is_whole =>
            {
                let name = name.strip_prefix("__builtin_")?;
                let name = if scalar == Scalar::F32 { name.strip_suffix('f')? } else { name };
                let ways = [("floor", 9), ("ceil", 10), ("trunc", 11), ("rint", 4), ("nearbyint", 12)];
                let (_, way) = ways.into_iter().find(|(known, _)| *known == name)?;
                let (operand, kind) = (self.vector(operand), if scalar == Scalar::F32 { "ps" } else { "pd" });
                self.by_part(scalar, Unit::Add, 1.0, |part| {
                    match (operand.width as u64 * scalar.bytes(), &operand.parts[part]) {
                        (64, part) => {
                            format!("__builtin_ia32_rndscale{kind}_mask({part}, {way}, {part}, -1, 4)")
                        }
                        (32, part) => format!("__builtin_ia32_round{kind}256({part}, {way})"),
                        (_, part) => format!("__builtin_ia32_round{kind}({part}, {way})"),
                    }
                })
            }
            _ => return None,
        })
    }
}
