//! Nested counters, and the expression that yields one value for each combination of them.

use sigmac_kernel::build::{cast, load, long, multiply, new_memory};
use sigmac_kernel::{Expression, Kernel, Scalar, Storage};

use super::sum;
use crate::grid;

/// Innermost first: each digit and how many values it takes.
#[derive(Clone, Debug, Default)]
pub(super) struct Axes(pub Vec<(Expression, i64)>);

impl Axes {
    /// The combination's number.
    pub fn index(&self) -> Expression {
        let mut below = 1;
        sum(
            0,
            self.0.iter().map(|(digit, count)| {
                (digit.clone(), {
                    let stride = below;
                    below *= count;
                    stride
                })
            }),
        )
    }

    pub fn inside(&self, digit: Expression, count: i64) -> Self {
        Self([(digit, count)].into_iter().chain(self.0.iter().cloned()).collect())
    }

    pub fn outside(&self, digit: Expression, count: i64) -> Self {
        Self(self.0.iter().cloned().chain([(digit, count)]).collect())
    }

    /// `values[index]` as a sum of strides, if there is one.
    pub fn evenly(&self, values: &[i64]) -> Option<Expression> {
        let counts: Vec<_> = self.0.iter().map(|&(_, count)| count).collect();
        Some(sum(
            values[0],
            self.0.iter().map(|(digit, _)| digit.clone()).zip(grid::strides(values, &counts)?),
        ))
    }

    /// The same, or else as a look-up.
    pub fn choose(&self, kernel: &mut Kernel, values: &[i64]) -> Expression {
        if let Some(sum) = self.evenly(values) {
            return sum;
        }
        let scalar =
            if values.iter().all(|&value| i32::try_from(value).is_ok()) { Scalar::I32 } else { Scalar::I64 };
        let bytes =
            values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(scalar.bytes() as usize));
        let table = new_memory(kernel, "offsets", Storage::Constant(bytes.collect()));
        cast(Scalar::I64, load(scalar, table, multiply(self.index(), long(scalar.bytes() as i64))))
    }
}
