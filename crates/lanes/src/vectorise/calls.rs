//! Functions and constant tables that whole vectors can take.

use itertools::Itertools;
use sigmac_kernel::build::{add, binary, cast, compare, integer};
use sigmac_kernel::intrinsic::{BITS, reinterpret};
use sigmac_kernel::linear::Linear;
use sigmac_kernel::value::from_bytes;
use sigmac_kernel::{BinaryOperator, Comparison, Expression, Place, Scalar, Storage};
use sigmac_vector::{Operation, Operator, Rounding, Type};

use super::{Vector, Vectoriser};
use crate::lockstep::SHIFT;

const NIBBLE_VALUES: usize = 16;

impl Vectoriser<'_> {
    /// Looks up all lanes in a small constant table by shuffling it, a piece at a time.
    pub(super) fn look_up(&mut self, place: &Place, scalar: Scalar) -> Option<Vector> {
        let Storage::Constant(table) = self.kernel.memories[place.memory].storage.clone() else {
            return None;
        };
        let (bytes, width, offset) = (scalar.bytes() as i64, self.width(scalar), Linear::of(&place.offset));
        let (of, own) = (Type::new(scalar, width), scalar.unsigned());
        let piece = self.machine.target.look_up_entries(of)?;
        let [(index, step)] = &offset.terms[..] else { return None };
        // The lanes that matter stay within the table.
        let range = self.scope.ranges.of_linear(&offset);
        let (low, high) =
            (range.low.max(0) as i64, range.high.min(table.len() as i128 - i128::from(bytes)) as i64);
        if low > high || *step != bytes || offset.constant % bytes != 0 {
            return None;
        }
        let entries = table[low as usize..(high + bytes) as usize].chunks_exact(bytes as usize);
        let entries =
            entries.map(|entry| Expression::Constant(of.scalar, from_bytes(of.scalar, entry))).collect_vec();
        // A piece takes about as long as two lanes by themselves.
        if entries.len().div_ceil(piece) > (width / 2).min(256 / piece) {
            return None;
        }

        let index =
            self.vector(&add(cast(own, index.clone()), integer(own, (offset.constant - low) / bytes)));
        let index = self.name(index);
        let bits = |mask: usize| binary(BinaryOperator::And, index.clone(), integer(own, mask as i64));
        let within = self.vector(&bits(piece - 1));
        let mut found = Vec::new();
        for entries in entries.chunks(piece) {
            let entry = |at: usize| entries[(at % piece).min(entries.len() - 1)].clone();
            let tables = (0..piece).step_by(width).map(|first| (first..first + width).map(entry).collect());
            let tables = tables.map(|values| self.define(of, Operation::Lanes(values))).collect_vec();
            let look_up =
                |&part| self.apply(Operator::LookUp(piece), of.scalar, &[&[part], &tables[..]].concat());
            found.push(Vector { scalar, width, parts: within.parts.iter().map(look_up).collect() });
        }
        for bit in (0..).map(|round| piece << round).take_while(|bit| *bit < entries.len()) {
            let is_clear = self.mask(&compare(Comparison::Equal, bits(bit), integer(own, 0)));
            let choose = |pair: &[Vector]| match pair {
                [low, high] => self.blend(is_clear.clone(), low, high),
                _ => pair[0].clone(),
            };
            found = found.chunks(2).map(choose).collect();
        }
        found.pop()
    }

    /// Counts the bits of each byte, by a table or in pairs and then in nibbles, and adds those up, in the narrowest lanes that hold the operand.
    fn count_ones(&mut self, operand: &Expression) -> Vector {
        use BinaryOperator::*;
        let narrowest = self.narrowest(operand).clone();
        let operand = if self.scope.ranges.of(&narrowest).low >= 0 { &narrowest } else { operand };
        let own = operand.scalar().unsigned();
        let constant = |bits: u64| integer(own, bits as i64);
        let masked = |value: Expression, bits| binary(And, value, constant(bits));
        let shifted = |value: &Expression, count| binary(ShiftRight, value.clone(), constant(count));
        let settle = |this: &mut Self, value: Expression| {
            let vector = this.vector(&value);
            this.name(vector)
        };
        let bits = settle(self, cast(own, operand.clone()));
        let of = Type::new(Scalar::U8, self.width(own) * own.bytes() as usize);
        let mut sums = if self.machine.target.look_up_entries(of) == Some(NIBBLE_VALUES) {
            let counts =
                (0..of.lanes).map(|at| integer(Scalar::U8, (at % NIBBLE_VALUES).count_ones().into()));
            let counts = self.define(of, Operation::Lanes(counts.collect()));
            let [low, high] = [bits.clone(), shifted(&bits, 4)].map(|half| {
                let Vector { width, parts, .. } = self.vector(&masked(half, u64::MAX / 17));
                let count = |part| {
                    let nibbles = self.view(part, Scalar::U8);
                    let found = self.apply(Operator::LookUp(NIBBLE_VALUES), Scalar::U8, &[nibbles, counts]);
                    self.view(found, own)
                };
                let parts = parts.into_iter().map(count).collect();
                self.name(Vector { scalar: own, width, parts })
            });
            settle(self, add(low, high))
        } else {
            let pairs = settle(self, binary(Subtract, bits.clone(), masked(shifted(&bits, 1), u64::MAX / 3)));
            let nibbles =
                settle(self, add(masked(shifted(&pairs, 2), u64::MAX / 5), masked(pairs, u64::MAX / 5)));
            settle(self, masked(add(shifted(&nibbles, 4), nibbles), u64::MAX / 17))
        };
        if own.bytes() == 4 {
            return self.vector(&shifted(&binary(Multiply, sums, constant(u64::MAX / 255)), 24));
        }
        for round in 0..own.bytes().ilog2() {
            sums = settle(self, add(shifted(&sums, 8 << round), sums));
        }
        self.vector(&masked(sums, 127))
    }

    pub(super) fn call(&mut self, scalar: Scalar, name: &str, arguments: &[Expression]) -> Option<Vector> {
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
                    first.parts[0] = self.shuffle(first.parts[0], first.parts[0], vec![0; width]);
                }
                let before = [&first.parts[0]].into_iter().chain(&shifted.parts);
                let parts = before
                    .zip(&shifted.parts)
                    .map(|(before, own)| self.shuffle(*before, *own, width - 1..2 * width - 1));
                Vector { scalar, width, parts: parts.collect() }
            }
            ("__builtin_fabsf" | "__builtin_fabs", [operand]) => {
                let magnitude =
                    Expression::Constant(scalar.unsigned(), u64::MAX >> (65 - 8 * scalar.bytes()));
                let cleared = self.binary(
                    BinaryOperator::And,
                    &reinterpret(scalar.unsigned(), operand.clone()),
                    &magnitude,
                );
                self.reinterpret(cleared, scalar)
            }
            ("__builtin_bswap16" | "__builtin_bswap32" | "__builtin_bswap64", [operand]) => {
                let (operand, bytes) = (self.vector(operand), scalar.bytes() as usize);
                let swap = |&part| {
                    let part = self.view(part, Scalar::U8);
                    let swapped =
                        self.shuffle(part, part, (0..operand.width * bytes).map(|at| at ^ (bytes - 1)));
                    self.view(swapped, scalar)
                };
                Vector { scalar, width: operand.width, parts: operand.parts.iter().map(swap).collect() }
            }
            ("__builtin_popcount" | "__builtin_popcountl" | "__builtin_popcountll", [operand]) => {
                let count = self.count_ones(operand);
                self.convert(count, scalar)
            }
            (_, [operand]) if scalar.is_float() => {
                let name = name.strip_prefix("__builtin_")?;
                let name = if scalar == Scalar::F32 { name.strip_suffix('f')? } else { name };
                let rounding = || Rounding::FUNCTIONS.into_iter().find(|(known, _)| *known == name);
                let operator =
                    if name == "sqrt" { Operator::SquareRoot } else { Operator::Round(rounding()?.1) };
                self.machine.target.row(operator, scalar, self.width(scalar))?;
                let operand = self.vector(operand);
                self.map(operator, &[&operand])
            }
            _ => return None,
        })
    }
}
