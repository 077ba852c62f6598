//! Binds a body's parameters and instance variables: constants where all members agree, else a table for each field.

use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use sigmac_graph::{AgentId, InstanceId, VariantId};
use sigmac_kernel::build::{cast, long, new_memory, place};
use sigmac_kernel::linear::Linear;
use sigmac_kernel::{Expression, Kernel, MemoryId, Place, Program, Scalar, Storage};
use sigmac_kernel::{value, walk};
use sigmac_lanes::body::is_walked_in_lanes;

use super::axes::Axes;
use super::{Builder, Pointer, sum};
use crate::fold::field_bytes;

/// Larger data is patched in at start-up, which costs the C compiler nothing.
pub(super) const LARGEST_CONSTANT: usize = 1 << 16;

/// Whether nests hold their members' data, which is fastest, or only what all instances of the agent agree on,
/// so that many nests are equal.
pub(crate) enum Sharing {
    Specialise,
    ShareCode(IndexVec<AgentId, Vec<VariantId>>),
}

impl Sharing {
    pub fn share_code(program: &Program) -> Self {
        let mut variants = index_vec::index_vec![Vec::new(); program.graph.agents.len()];
        for instance in program.graph.instances.iter().unique_by(|instance| instance.variant) {
            variants[instance.agent].push(instance.variant);
        }
        Self::ShareCode(variants)
    }

    /// Whether a value that the members agree on may be a constant. One of a few, such as a size, still makes few nests.
    pub(super) fn allows(&self, program: &Program, agent: AgentId, field: u32, bytes: &[u8]) -> bool {
        const FEW_VARIANTS: usize = 4;
        let values = |variants: &[VariantId]| {
            variants
                .iter()
                .map(|&it| field_bytes(&program.records[it], field))
                .unique()
                .take(FEW_VARIANTS + 1)
                .count()
        };
        bytes.len() <= LARGEST_CONSTANT
            && match self {
                Self::Specialise => true,
                Self::ShareCode(variants) => values(&variants[agent]) <= FEW_VARIANTS,
            }
    }
}

/// Offset `o` of member `m`'s field is at `origin + o * scale + m * stride` of the memory.
#[derive(Clone, Copy)]
pub(super) struct Field {
    memory: MemoryId,
    origin: i64,
    scale: i64,
    stride: i64,
}

impl Field {
    pub fn place(&self, offset: Expression, member: Expression) -> Place {
        place(self.memory, sum(self.origin, [(offset, self.scale), (member, self.stride)]))
    }
}

impl Builder<'_> {
    /// Computes from the members' counters each integer that rises evenly with them, such as a row's number.
    pub(super) fn close_fields(&self, body: &mut Kernel, instances: &[InstanceId], members: &Axes) {
        /// Any two values rise evenly.
        const FEWEST_MEMBERS: usize = 3;
        let program = self.folded.program;
        let code = program.code_of(instances[0]).expect("only users' agents have fields");
        if instances.len() < FEWEST_MEMBERS || !matches!(self.sharing, Sharing::Specialise) {
            return;
        }
        let mut known = FxHashMap::default();
        walk::each_expression_mut(&mut body.body, &mut |node| {
            let &mut Expression::Load(scalar, ref place) = node else { return };
            let Storage::Field { index } = body.memories[place.memory].storage else { return };
            let value = |&instance: &InstanceId| {
                let record = program.record_of(instance);
                let range = &record.fields[index as usize];
                (range.end - range.start == scalar.bytes()).then_some(())?;
                let value = value::from_bytes(scalar, &field_bytes(record, index));
                i32::try_from(value::to_integer(scalar, value)).ok().map(i64::from)
            };
            let closed = || members.evenly(&instances.iter().map(value).collect::<Option<Vec<_>>>()?);
            if !scalar.is_float()
                && !code.written_fields[index as usize]
                && let Some(closed) = known.entry((index, scalar)).or_insert_with(closed)
            {
                *node = cast(scalar, closed.clone());
            }
        });
    }

    /// `records` remembers the one pointer to the members' records.
    pub(super) fn bind_field(
        &mut self,
        body: &Kernel,
        memory: MemoryId,
        index: u32,
        instances: &[InstanceId],
        records: &mut Option<MemoryId>,
    ) -> Field {
        let program = self.folded.program;
        let code = program.code_of(instances[0]).expect("only users' agents have fields");
        let record = program.record_of(instances[0]);
        let range = &record.fields[index as usize];
        let written = walk::written(&body.body).contains(&memory);
        if code.written_fields[index as usize]
            && (code.relocate.is_some() || code.init.is_some() || code.fini.is_some())
        {
            let memory = *records
                .get_or_insert_with(|| self.argument("records", Pointer::Records(instances.to_vec())));
            return Field {
                memory,
                origin: range.start as i64,
                scale: 1,
                stride: crate::memory::record_stride(record),
            };
        }
        let values: Vec<_> =
            instances.iter().map(|&instance| field_bytes(program.record_of(instance), index)).collect();
        let size = values[0].len();
        let mut units = Vec::new();
        walk::each_access(&body.body, &mut |place, scalar, _| {
            let whole = |bytes: &u64| Linear::of(&place.offset).is_multiple_of(*bytes as i64);
            units.extend((place.memory == memory).then(|| scalar.map(Scalar::bytes).filter(whole)));
        });
        let (bytes, scale, stride) = match units.into_iter().all_equal_value() {
            _ if !written && values.iter().all_equal() => (values[0].clone(), 1, 0),
            // If every access is to one whole element, neighbouring members' elements can be neighbours.
            Ok(Some(unit)) if (size as u64).is_multiple_of(unit) && !is_walked_in_lanes(body, memory) => {
                let unit = unit as usize;
                let elements = (0..size)
                    .step_by(unit)
                    .flat_map(|at| values.iter().flat_map(move |value| &value[at..at + unit]));
                (elements.copied().collect(), instances.len(), unit)
            }
            _ => (values.concat(), 1, size),
        };
        let name = &body.memories[memory].name;
        let memory = if !written
            && bytes.len() <= LARGEST_CONSTANT
            && matches!(self.sharing, Sharing::Specialise)
        {
            new_memory(&mut self.kernel, name, Storage::Constant(bytes.into()))
        } else {
            self.argument(name, if written { Pointer::Table(bytes) } else { Pointer::Constant(bytes.into()) })
        };
        Field { memory, origin: 0, scale: scale as i64, stride: stride as i64 }
    }

    /// The `constants` and the `record` that an opaque body takes.
    pub(super) fn bind_records(&mut self, instances: &[InstanceId], member: Expression) -> [Place; 2] {
        let program = self.folded.program;
        let record = program.record_of(instances[0]);
        let equal = instances.iter().map(|&instance| program.graph.instances[instance].variant).all_equal();
        let shared = equal && crate::memory::may_share_record(program, instances[0]);
        let holders = if shared { &instances[..1] } else { instances };
        let memory = self.argument("records", Pointer::Records(holders.to_vec()));
        let own =
            place(memory, sum(0, [(member, if shared { 0 } else { crate::memory::record_stride(record) })]));
        let small = record.size as usize <= LARGEST_CONSTANT / 16 && record.alignment <= 64;
        if !(equal && small && matches!(self.sharing, Sharing::Specialise)) {
            return [own.clone(), own];
        }
        let mut image = record.bytes.clone();
        image.resize(record.size.max(1) as usize, 0);
        [place(new_memory(&mut self.kernel, "constants", Storage::Constant(image.into())), long(0)), own]
    }
}
