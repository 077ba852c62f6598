//! Views: where in a stream each token of a port lies.

use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dimension {
    pub count: i64,
    pub stride: i64,
}

/// A token's number, written in the mixed radix of `inner` (innermost first), gives its position as the sum of
/// digit × stride. What is left of the number counts in steps of `stride`. Positions rise with numbers,
/// but that a held token has an innermost stride of 0.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub inner: SmallVec<[Dimension; 2]>,
    pub stride: i64,
}

impl Shape {
    pub fn contiguous() -> Self {
        Self { inner: SmallVec::new(), stride: 1 }
    }

    /// The tokens after which the pattern repeats.
    pub fn period(&self) -> i64 {
        self.inner.iter().map(|dimension| dimension.count).product()
    }

    pub fn position(&self, mut token: i64) -> i64 {
        let mut position = 0;
        for dimension in &self.inner {
            position += token.rem_euclid(dimension.count) * dimension.stride;
            token = token.div_euclid(dimension.count);
        }
        position + token * self.stride
    }

    /// The dimensions within a block of `tokens` tokens, and the shape in which such blocks follow each other.
    pub fn blocks_of(&self, tokens: i64) -> Option<(Vec<Dimension>, Shape)> {
        let (mut within, mut left) = (Vec::new(), tokens);
        let mut blocks = Shape { inner: SmallVec::new(), stride: self.stride };
        for &Dimension { count, stride } in &self.inner {
            if left % count == 0 {
                within.push(Dimension { count, stride });
                left /= count;
            } else if count % left == 0 {
                within.push(Dimension { count: left, stride });
                blocks.inner.push(Dimension { count: count / left, stride: stride * left });
                left = 1;
            } else {
                return None;
            }
        }
        within.push(Dimension { count: left, stride: self.stride });
        blocks.stride *= left;
        within.retain(|dimension| dimension.count > 1);
        Some((within, blocks))
    }

    /// The offset and shape of the tokens `first..first + count` of each round of `round` tokens.
    pub fn select(&self, first: i64, count: i64, round: i64) -> Option<(i64, Shape)> {
        let (mut within, rounds) = self.blocks_of(round)?;
        let mut below = round;
        while let Some(outermost) = within.pop() {
            below /= outermost.count;
            if first / below != (first + count - 1) / below {
                if first % below != 0 || count % below != 0 {
                    return None;
                }
                within.push(Dimension { count: count / below, stride: outermost.stride });
                break;
            }
        }
        within.extend(rounds.inner);
        Some((self.position(first), Self::merged(within, rounds.stride)))
    }

    /// The shape in which each token comes `count` times.
    pub(crate) fn held(&self, count: i64) -> Self {
        Self::merged([&[Dimension { count, stride: 0 }], &self.inner[..]].concat(), self.stride)
    }

    /// The shape after each `run` positions are followed by as many of `planes - 1` other streams.
    /// Unless the run is 1, `tokens` of the shape's must lie within each.
    pub(crate) fn interleaved(&self, run: i64, tokens: i64, planes: i64) -> Self {
        if run == 1 {
            let inner = self.inner.iter().map(|it| Dimension { stride: it.stride * planes, ..*it });
            return Self { inner: inner.collect(), stride: self.stride * planes };
        }
        Self::merged(self.blocks_of(tokens).expect("a step is whole periods").0, run * planes)
    }

    /// The one spelling of a shape: no dimension merely continues the one inside it.
    fn merged(dimensions: Vec<Dimension>, mut stride: i64) -> Self {
        let mut inner = SmallVec::<[Dimension; 2]>::new();
        for dimension in dimensions {
            match inner.last_mut() {
                Some(last) if last.count * last.stride == dimension.stride => last.count *= dimension.count,
                _ => inner.push(dimension),
            }
        }
        if let Some(&last) = inner.last().filter(|last| last.count * last.stride == stride) {
            stride = last.stride;
            inner.pop();
        }
        Self { inner, stride }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_is_one_stride() {
        let (offset, column) = Shape::contiguous().select(7, 1, 1920).unwrap();
        assert_eq!((offset, column.period(), column.stride), (7, 1, 1920));
    }

    #[test]
    fn selections_compose_as_round_robins_do() {
        let selections: Vec<_> = (1..=8)
            .flat_map(|round| {
                (0..round).flat_map(move |first| (1..=round - first).map(move |count| (first, count, round)))
            })
            .collect();
        let pick = |(first, count, round): (i64, i64, i64), token: i64| {
            token / count * round + first + token % count
        };
        let mut composed = 0;
        for &outer in &selections {
            let (base, shape) = Shape::contiguous().select(outer.0, outer.1, outer.2).unwrap();
            for &inner in &selections {
                let Some((offset, shape)) = shape.select(inner.0, inner.1, inner.2) else { continue };
                composed += 1;
                for token in 0..70 {
                    assert_eq!(base + offset + shape.position(token), pick(outer, pick(inner, token)));
                }
            }
        }
        assert!(composed > selections.len().pow(2) / 3);
    }
}
