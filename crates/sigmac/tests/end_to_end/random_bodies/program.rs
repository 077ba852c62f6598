//! A seed's program: a pipeline from a reader to a writer, and its input.

use fastrand::Rng;

use super::grammar::{Agent, Port, Writer};
use super::types::{Class, Scalar, Type};

/// Enough for whole vectors of firings, and a remainder.
const ITERATIONS: usize = 75;

pub struct Program {
    pub seed: u64,
    pub definitions: String,
    pub stages: Vec<Stage>,
    /// The tokens that an iteration reads and writes.
    pub taken: usize,
    pub given: usize,
    pub input: Vec<u8>,
}

pub struct Stage {
    pub agent: Agent,
    pub shape: Shape,
}

#[derive(Clone, Copy)]
pub enum Shape {
    /// So many instances in a row.
    Chain(usize),
    /// So many siblings, between a Split or a Dup and a Join.
    Split(usize),
    Dup(usize),
}

impl Program {
    pub fn new(seed: u64) -> Self {
        let mut writer = Writer::new(seed);
        let (mut stages, mut block, mut tokens) = (Vec::new(), 1, 1);
        let (token, count) = (writer.token_type(), writer.pick(&[2, 3, 4, 4, 4, 8, 9]));
        let mut input = port(&mut writer, token, None);
        for _ in 0..writer.pick(&[1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 3]) {
            let shape = match writer.random.u8(..20) {
                0..5 => Shape::Split(count),
                5 => Shape::Dup(count.min(4)),
                6 => Shape::Chain(count.min(4)),
                _ => Shape::Chain(1),
            };
            let mut output = input.clone();
            if !matches!(shape, Shape::Chain(2..)) && !writer.one_in(4) {
                let token = writer.token_type();
                output = port(&mut writer, token, Some(input.rate));
            }
            if input.token.tiles() && writer.one_in(6) {
                input.window = writer.pick(&[1, 2, 3, 7]);
            }
            let (taken, given) = match shape {
                Shape::Chain(_) => (input.rate, output.rate),
                Shape::Split(count) => (input.rate * count, output.rate * count),
                Shape::Dup(count) => (input.rate, output.rate * count),
            };
            let factor = (1..).find(|factor| tokens * factor % taken == 0).unwrap();
            (block, tokens) = (block * factor, tokens * factor / taken * given);
            let next = port(&mut writer, output.token.clone(), Some(output.rate));
            stages.push(Stage { agent: writer.agent(std::mem::replace(&mut input, next), output), shape });
        }
        let input = random_tokens(&mut writer.random, &stages[0].agent.input.token, block * ITERATIONS);
        Self { seed, definitions: writer.definitions, stages, taken: block, given: tokens, input }
    }

    pub fn input_token(&self) -> &Type {
        &self.stages[0].agent.input.token
    }

    pub fn output_token(&self) -> &Type {
        &self.stages.last().unwrap().agent.output.token
    }

    /// Without what C leaves open: padding, and the sign and payload of a NaN.
    pub fn specified(&self, output: &[u8]) -> Vec<u8> {
        let (mut result, leaves) = (vec![0; output.len()], self.output_token().leaves());
        let size = self.output_token().size();
        for (to, from) in result.chunks_exact_mut(size).zip(output.chunks_exact(size)) {
            for &(at, scalar) in &leaves {
                let bytes = &from[at..at + scalar.bytes];
                let is_nan = scalar.is_float()
                    && (bytes.try_into().is_ok_and(|bytes| f32::from_ne_bytes(bytes).is_nan())
                        || bytes.try_into().is_ok_and(|bytes| f64::from_ne_bytes(bytes).is_nan()));
                to[at..at + scalar.bytes].copy_from_slice(if is_nan {
                    &[0xff; 8][..scalar.bytes]
                } else {
                    bytes
                });
            }
        }
        result
    }
}

/// It mostly has its neighbour's rate, so that agents fuse.
fn port(writer: &mut Writer, token: Type, neighbour: Option<usize>) -> Port {
    let rate = match neighbour {
        _ if !token.tiles() => 1,
        Some(rate) if !writer.one_in(8) => rate,
        _ if token.is_number() => writer.pick(&[1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 3, 4, 8, 24, 32, 32, 40, 64]),
        _ => writer.pick(&[1, 1, 1, 1, 1, 1, 1, 1, 2, 24]),
    };
    Port { token, rate, window: 0 }
}

fn random_tokens(random: &mut Rng, token: &Type, count: usize) -> Vec<u8> {
    let (mut bytes, leaves) = (vec![0xa5; count * token.size()], token.leaves());
    for token in bytes.chunks_mut(token.size()) {
        for &(at, scalar) in &leaves {
            token[at..at + scalar.bytes]
                .copy_from_slice(&random_bits(random, scalar).to_le_bytes()[..scalar.bytes]);
        }
    }
    bytes
}

fn random_bits(random: &mut Rng, scalar: Scalar) -> u64 {
    if scalar.class == Class::Float {
        let special = [0.0, 0.0, -0.0, -0.0, 1.0, -1.0, 2147483648.0, 1e-40, 1e30, f64::INFINITY, f64::NAN];
        let number = match random.u8(..5) {
            0 => special[random.usize(..special.len())],
            1 => f64::from(random.i8(..)) / 2.0,
            _ => (random.f64() - 0.5) * f64::from(1 << random.u8(..24)),
        };
        return if scalar.bytes == 4 { (number as f32).to_bits().into() } else { number.to_bits() };
    }
    let (low, high) = scalar.limits();
    let number = match random.u8(..8) {
        0 => low + random.i128(0..3),
        1 => high - random.i128(0..3),
        2 | 3 => random.i128(-4..12),
        _ => random.i128(low..=high),
    };
    number.clamp(low, high) as u64
}
