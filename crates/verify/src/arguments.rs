//! A nest's arguments without the graph around it. Their bytes are made up when they are first read, as values of the
//! type that is read.

use std::collections::BTreeMap;
use std::ops::Range;

use fastrand::Rng;
use sigmac_kernel::{Scalar, Storage, Values};

use crate::arithmetic::Value;
use crate::evaluate::{Address, Host};

/// From an argument's pointer, either way.
const FURTHEST: i64 = 1 << 27;
const UNREAD: u8 = 0x5a;

/// The real data of an argument, each piece at its offset and in order. A nest may count on its tables and records.
pub(crate) type Known<'a> = Vec<(i64, &'a [u8])>;

#[derive(Clone, Copy)]
pub(crate) enum Magnitude {
    Any,
    /// From 0 to 3.
    Small,
}

#[derive(Clone, Default)]
struct Argument {
    /// The offset of the first of these bytes.
    base: i64,
    bytes: Vec<u8>,
    /// What each was when it was first read, unless it was written before that.
    initial: Vec<u8>,
    is_set: Vec<bool>,
    /// From the lowest byte that is touched to the highest.
    reach: Range<i64>,
}

#[derive(Clone)]
pub(crate) struct Arguments<'a> {
    known: &'a [Known<'a>],
    magnitude: Magnitude,
    random: Rng,
    all: BTreeMap<u32, Argument>,
    /// Whether their reaches may grow no more.
    is_closed: bool,
    /// A hash of the calls of opaque bodies.
    pub calls: u64,
}

impl Argument {
    fn cover(&mut self, wanted: &Range<i64>, known: &[(i64, &[u8])]) {
        let (length, end) = (self.bytes.len() as i64, self.base + self.bytes.len() as i64);
        if wanted.start >= self.base && wanted.end <= end {
            return;
        }
        let base = if wanted.start < self.base { wanted.start - length } else { self.base };
        let new_end = if wanted.end > end { wanted.end + length } else { end };
        let (size, old) = ((new_end - base) as usize, (self.base - base) as usize..(end - base) as usize);
        let (mut bytes, mut is_set) = (vec![UNREAD; size], vec![false; size]);
        for &(start, piece) in known.iter().take_while(|(start, _)| *start < new_end) {
            for at in start.max(base)..(start + piece.len() as i64).min(new_end) {
                (bytes[(at - base) as usize], is_set[(at - base) as usize]) =
                    (piece[(at - start) as usize], true);
            }
        }
        let mut initial = bytes.clone();
        bytes[old.clone()].copy_from_slice(&self.bytes);
        initial[old.clone()].copy_from_slice(&self.initial);
        is_set[old].copy_from_slice(&self.is_set);
        *self = Self { base, bytes, initial, is_set, reach: self.reach.clone() };
    }
}

impl<'a> Arguments<'a> {
    pub fn new(known: &'a [Known<'a>], magnitude: Magnitude, seed: u64) -> Self {
        Self {
            known,
            magnitude,
            random: Rng::with_seed(seed),
            all: BTreeMap::new(),
            is_closed: false,
            calls: 0,
        }
    }

    pub fn bytes(&self) -> u64 {
        self.all.values().map(|argument| argument.bytes.len() as u64).sum()
    }

    /// As they were before the run, with what that made up.
    pub fn rewound(&self) -> Self {
        let mut start = Self { calls: 0, ..self.clone() };
        start.all.values_mut().for_each(|argument| argument.bytes.clone_from(&argument.initial));
        start
    }

    /// Nothing may be touched beyond what has been.
    pub fn closed(self) -> Self {
        Self { is_closed: true, ..self }
    }

    /// The arguments and offsets at which `other`, which began as these rewound, has other bytes.
    pub fn differences(&self, other: &Self) -> impl Iterator<Item = (u32, i64)> {
        self.all.iter().flat_map(|(&index, own)| {
            let byte = |of: &Argument, at: i64| of.bytes[(at - of.base) as usize];
            let other = &other.all[&index];
            own.reach.clone().filter(move |&at| byte(own, at) != byte(other, at)).map(move |at| (index, at))
        })
    }

    /// Small and extreme integers come often, since clamps and comparisons turn on them.
    fn invent(&mut self, scalar: Scalar) -> Value {
        let (random, is_wide) = (&mut self.random, scalar.bytes() >= 4);
        let number = match (self.magnitude, random.u8(..8)) {
            (Magnitude::Small, _) => random.i64(0..4),
            _ if scalar.is_float() => {
                return Value { scalar: Scalar::F64, bits: (4.0 * random.f64() - 2.0).to_bits() }
                    .cast(scalar);
            }
            // Floats are copied as unsigned integers, and NaNs would drown all differences.
            (_, ..7) if is_wide && !scalar.is_signed() => {
                random.i64(..) & !0x7f00_0000_7f00_0000 | 0x3f00_0000_3f00_0000
            }
            (_, 0 | 1) => random.i64(-3..4),
            (_, 2) => (1i64 << (8 * scalar.bytes() - 1)).wrapping_sub(random.i64(0..2)),
            (_, 3 | 4) => random.i64(-70_000..70_000),
            _ => random.i64(..),
        };
        Value::wrapped(Scalar::I64, number as u64).cast(scalar)
    }

    fn touch(&mut self, address: Address, length: usize) -> Option<(&mut Argument, Range<usize>)> {
        let Storage::Argument { index } = *address.storage else { return None };
        let wanted = (-FURTHEST..FURTHEST)
            .contains(&address.offset)
            .then(|| address.offset..address.offset + length as i64)?;
        let argument = match self.is_closed {
            true => self.all.get_mut(&index)?,
            false => self.all.entry(index).or_insert_with(|| Argument {
                base: wanted.start,
                reach: wanted.clone(),
                ..Argument::default()
            }),
        };
        let reach = argument.reach.start.min(wanted.start)..argument.reach.end.max(wanted.end);
        if self.is_closed && reach != argument.reach {
            return None;
        }
        argument.reach = reach;
        argument.cover(&wanted, self.known.get(index as usize).map_or(&[], Vec::as_slice));
        let start = (wanted.start - argument.base) as usize;
        Some((argument, start..start + length))
    }
}

impl Host for Arguments<'_> {
    fn bytes(&mut self, address: Address, length: usize, writes: bool) -> Option<&mut [u8]> {
        let (argument, range) = self.touch(address, length)?;
        if writes {
            argument.is_set[range.clone()].fill(true);
        }
        Some(&mut argument.bytes[range])
    }

    fn prepare_load(&mut self, address: Address, scalar: Scalar, promised: Option<Values>) {
        if self.is_closed {
            return;
        }
        let value = match promised {
            None => self.invent(scalar),
            Some(Values { low, high, .. }) => {
                let number = [low, high, self.random.i64(low..=high)][self.random.usize(..8).min(2)];
                Value::wrapped(scalar, number as u64)
            }
        };
        let Some((argument, range)) = self.touch(address, scalar.bytes() as usize) else { return };
        for (at, byte) in range.zip(value.bits.to_le_bytes()) {
            if !std::mem::replace(&mut argument.is_set[at], true) {
                (argument.bytes[at], argument.initial[at]) = (byte, byte);
            }
        }
    }
}
