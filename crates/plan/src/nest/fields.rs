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
use super::live::LiveTable;
use super::{Builder, Pointer, sum};
use crate::plan::Piece;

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
                .map(|&it| program.records[it].field_bytes(field))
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
#[derive(Clone)]
pub(super) struct Field {
    memory: MemoryId,
    /// What is added to that, in a row of versions.
    version: Option<Expression>,
    origin: i64,
    scale: i64,
    stride: i64,
}

impl Field {
    pub fn place(&self, offset: Expression, member: Expression) -> Place {
        let version = self.version.clone().map(|version| (version, 1));
        place(
            self.memory,
            sum(self.origin, [(offset, self.scale), (member, self.stride)].into_iter().chain(version)),
        )
    }
}

impl Builder<'_> {
    /// Computes from the members' counters each integer that rises evenly with them, such as a row's number.
    pub(super) fn close_fields(&self, body: &mut Kernel, instances: &[InstanceId], members: &Axes) {
        /// Any two values rise evenly.
        const FEWEST_MEMBERS: usize = 3;
        let program = self.folded.program;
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
                let value = value::from_bytes(scalar, &record.field_bytes(index));
                i32::try_from(value::to_integer(scalar, value)).ok().map(i64::from)
            };
            let closed = || members.evenly(&instances.iter().map(value).collect::<Option<Vec<_>>>()?);
            if !scalar.is_float()
                && program.is_constant(instances[0], index)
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
        live: Option<&mut LiveTable>,
    ) -> Field {
        let program = self.folded.program;
        let code = program.code_of(instances[0]).expect("only users' agents have fields");
        let record = program.record_of(instances[0]);
        let range = &record.fields[index as usize];
        let written = walk::written(&body.body).contains(&memory);
        let live = live.filter(|_| record.varies(index));
        if live.is_none()
            && code.written_fields[index as usize]
            && (code.relocate.is_some() || code.init.is_some() || code.fini.is_some())
        {
            let memory = *records
                .get_or_insert_with(|| self.argument("records", Pointer::Records(instances.to_vec())));
            return Field {
                memory,
                version: None,
                origin: range.start as i64,
                scale: 1,
                stride: crate::memory::record_stride(record),
            };
        }
        let values: Vec<_> =
            instances.iter().map(|&instance| program.record_of(instance).field_bytes(index)).collect();
        let size = values[0].len();
        let mut units = Vec::new();
        walk::each_access(&body.body, &mut |place, scalar, _| {
            let whole = |bytes: &u64| Linear::of(&place.offset).is_multiple_of(*bytes as i64);
            units.extend((place.memory == memory).then(|| scalar.map(Scalar::bytes).filter(whole)));
        });
        let (bytes, scale, stride) = match units.into_iter().all_equal_value() {
            _ if live.as_ref().map_or(!written && values.iter().all_equal(), |it| it.is_uniform()) => {
                (values[0].clone(), 1, 0)
            }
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
        let (scale, stride) = (scale as i64, stride as i64);
        if let Some(table) = live {
            let (offset, size) = (range.start as i64, size as i64);
            let piece = Piece {
                offset,
                bytes: size,
                unit: if scale > 1 { stride } else { size },
                origin: 0,
                scale,
                stride,
            };
            let origin = table.add(piece, &bytes);
            return Field {
                memory: table.memory,
                version: self.version_offset(table),
                origin,
                scale,
                stride,
            };
        }
        let name = &body.memories[memory].name;
        let memory = if !written
            && bytes.len() <= LARGEST_CONSTANT
            && matches!(self.sharing, Sharing::Specialise)
        {
            new_memory(&mut self.kernel, name, Storage::Constant(bytes.into()))
        } else {
            self.argument(name, if written { Pointer::Table(bytes) } else { Pointer::Constant(bytes.into()) })
        };
        Field { memory, version: None, origin: 0, scale, stride }
    }

    /// The `constants` and the `record` that an opaque body takes.
    pub(super) fn bind_records(
        &mut self,
        instances: &[InstanceId],
        member: Expression,
        live: Option<&mut LiveTable>,
    ) -> [Place; 2] {
        let program = self.folded.program;
        let record = program.record_of(instances[0]);
        // Such a body keeps no state, so a version has its whole record.
        if let Some(table) = live {
            let (bytes, count) =
                (crate::memory::record_stride(record), if table.is_uniform() { 1 } else { instances.len() });
            let images = instances[..count].iter().map(|&it| program.record_of(it).bytes.iter().copied());
            let images = images.flat_map(|image| image.pad_using(bytes as usize, |_| 0)).collect_vec();
            let stride = if table.is_uniform() { 0 } else { bytes };
            let origin =
                table.add(Piece { offset: 0, bytes, unit: bytes, origin: 0, scale: 1, stride }, &images);
            let field =
                Field { memory: table.memory, version: self.version_offset(table), origin, scale: 1, stride };
            return [(); 2].map(|()| field.place(long(0), member.clone()));
        }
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
