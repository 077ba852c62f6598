//! The constants of the cost model. Each is a property of a processor or of the runtime, never of a program.
//!
//! `benchmarks/generated.py` measures how well they predict.

/// What an instruction keeps busy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    /// Arithmetic on general registers.
    Integer,
    /// Sums of integer vectors, and bitwise operations.
    Logic,
    /// Sums, comparisons and conversions of floats.
    Add,
    Multiply,
    /// Also shifts of vectors.
    Shuffle,
    /// Counted in cycles.
    Divide,
    Load,
    Store,
}

pub(crate) const UNITS: usize = 8;

/// Times are in cycles.
#[derive(Debug)]
pub struct Core {
    /// Near the most of its kind, so that a goal which is refused really can't be met.
    pub gigahertz: f64,
    /// Instructions in a cycle: in all, on vectors and floats, and for each `Unit`.
    pub(crate) issue: f64,
    pub(crate) vector_issue: f64,
    pub(crate) units: [f64; UNITS],
    /// A loop of more instructions than the first number is decoded again in each pass, the second in a cycle.
    pub(crate) decoding: (f64, f64),
    /// How many instructions may wait for their operands while later ones run.
    pub(crate) window: f64,
    pub(crate) general_registers: usize,
    /// From the first cache, or from a store of the same bytes.
    pub(crate) load_latency: f64,
    pub(crate) float_latency: f64,
    pub(crate) division_latency: f64,
    /// After a mispredicted branch, or a load that has to wait for stores to reach the cache.
    pub(crate) flush: f64,
    /// Of `sinf` or `expf`.
    pub(crate) library_call: f64,
    /// Smallest first.
    pub caches: &'static [Cache],
    pub overheads: Overheads,
}

#[derive(Debug)]
pub struct Cache {
    pub bytes: f64,
    /// Addresses that lie a multiple of this apart compete for the same few lines.
    pub(crate) way_bytes: i64,
    /// How fast what it lacks arrives from the next level.
    pub refill_bytes_per_cycle: f64,
}

/// What the runtime and the system take around the nests, in cycles.
#[derive(Debug)]
pub struct Overheads {
    /// For the scheduler to start and end a run.
    pub run: f64,
    /// To call one sweep on a tile.
    pub sweep: f64,
    /// For a firing from tables, an exchange that an agent's `start` asks for, and a token that either gathers.
    pub firing: f64,
    pub exchange: f64,
    pub gather: f64,
    pub system_call: f64,
    /// For a byte that the system copies from or to a file.
    pub stream_byte: f64,
    /// For a byte that another core wrote.
    pub shared_byte: f64,
    /// For an operation of a body that stays C text.
    pub operation: f64,
}

const KIB: f64 = 1024.0;

const HOSTED: Overheads = Overheads {
    run: 800.0,
    sweep: 24.0,
    firing: 36.0,
    exchange: 140.0,
    gather: 3.0,
    system_call: 1500.0,
    stream_byte: 0.24,
    shared_byte: 0.045,
    operation: 0.8,
};

/// An x86 or Arm core of a server or a laptop.
pub(crate) const WIDE: Core = Core {
    gigahertz: 3.2,
    issue: 6.0,
    vector_issue: 4.0,
    units: [4.0, 4.0, 2.0, 2.0, 2.0, 1.0, 2.0, 1.0],
    decoding: (3000.0, 2.5),
    window: 96.0,
    general_registers: 14,
    load_latency: 5.0,
    float_latency: 3.0,
    division_latency: 11.0,
    flush: 16.0,
    library_call: 22.0,
    caches: &[
        Cache { bytes: 32.0 * KIB, way_bytes: 4 << 10, refill_bytes_per_cycle: 32.0 },
        Cache { bytes: 512.0 * KIB, way_bytes: 64 << 10, refill_bytes_per_cycle: 24.0 },
        Cache { bytes: 16384.0 * KIB, way_bytes: 1 << 20, refill_bytes_per_cycle: 8.0 },
    ],
    overheads: HOSTED,
};

/// A small application processor, such as a Cortex-A7 or A53.
pub(crate) const NARROW: Core = Core {
    gigahertz: 2.0,
    issue: 2.0,
    vector_issue: 1.0,
    units: [2.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0],
    decoding: (0.0, 2.0),
    window: 8.0,
    general_registers: 12,
    load_latency: 3.0,
    float_latency: 4.0,
    division_latency: 12.0,
    flush: 8.0,
    library_call: 60.0,
    caches: &[
        Cache { bytes: 32.0 * KIB, way_bytes: 8 << 10, refill_bytes_per_cycle: 8.0 },
        Cache { bytes: 512.0 * KIB, way_bytes: 32 << 10, refill_bytes_per_cycle: 2.0 },
    ],
    overheads: Overheads { operation: 1.5, ..HOSTED },
};

/// A Cortex-M, which makes one instruction at a time from memory without a cache.
pub(crate) const MICROCONTROLLER: Core = Core {
    gigahertz: 1.0,
    issue: 1.0,
    vector_issue: 1.0,
    units: [1.0; UNITS],
    decoding: (0.0, 1.0),
    window: 1.0,
    general_registers: 12,
    load_latency: 2.0,
    float_latency: 1.0,
    division_latency: 12.0,
    flush: 2.0,
    library_call: 100.0,
    caches: &[],
    overheads: Overheads { operation: 1.5, ..HOSTED },
};
