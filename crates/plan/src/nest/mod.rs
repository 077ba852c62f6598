//! Builds the loop nest that runs several folds, a step at a time, for `sigmac_lanes` to optimise.
//!
//! ```text
//! for step { local arrays; for member { for firing { body } }; for member { for firing { body } }; … }
//! ```

mod axes;
mod fields;
mod layout;
mod live;
mod stage;

use std::ops::Range;
use std::sync::Arc;

use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;
use sigmac_graph::InstanceId;
use sigmac_kernel::build::{add, long, multiply, new_memory, new_variable, place, read, repeat};
use sigmac_kernel::{Expression, Kernel, MemoryId, Place, Scalar, Statement, Storage, UnitId, VariableId};
use sigmac_lanes::Nest;

use crate::fold::{Bundle, FoldId, Folded, Form, Reach, RingId, declarations};
use crate::plan::Follower;
pub(crate) use fields::Sharing;
pub(crate) use layout::{Layout, MOST_CARRIED_BYTES, are_like};

/// What an argument of a nest points to. A nest holds no address, so like nests are compiled once.
#[derive(Clone, Debug)]
pub(crate) enum Pointer {
    /// `bytes` past where the first step's positions start, on plane 0.
    Ring { reach: Reach, bytes: i64 },
    /// Bytes that it only reads.
    Constant(Arc<[u8]>),
    /// Memory of its own, which starts as these bytes.
    Table(Vec<u8>),
    /// The instances' records, side by side.
    Records(Vec<InstanceId>),
}

/// Which of a step's firings a nest makes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Firings {
    All,
    /// One more argument points among the counts of each instance's firings, at that of the nest's first.
    Counted,
}

pub(crate) struct Built {
    pub nest: Nest,
    pub pointers: Vec<Pointer>,
    pub followers: Vec<Follower>,
    /// The user's translation unit that holds a function which the nest calls.
    pub unit: Option<UnitId>,
}

/// Ports that an index chooses among, each other port alone, and where they reach.
fn port_groups(folded: &Folded, id: FoldId) -> Vec<(Range<usize>, Reach)> {
    let fold = &folded.folds[id];
    let mut groups = Vec::new();
    for ports in declarations(folded.program, &folded.network.nodes[fold.members[0]]) {
        if fold.form == Form::Kernel && folded.are_alike(fold.members[0], ports.clone()) {
            groups.extend(
                fold.reaches[ports.clone()].iter().copied().reduce(Reach::union).map(|reach| (ports, reach)),
            );
        } else {
            groups.extend(ports.map(|port| (port..port + 1, fold.reaches[port])));
        }
    }
    groups
}

/// Position `p` of plane `n` is at `origin + n * plane_bytes + p * token_bytes + step * step_bytes` of the memory.
#[derive(Clone, Copy)]
struct Frame {
    memory: MemoryId,
    origin: i64,
    plane_bytes: i64,
    step_bytes: i64,
}

struct Builder<'a> {
    folded: &'a Folded<'a>,
    layout: &'a Layout,
    sharing: &'a Sharing,
    kernel: Kernel,
    pointers: Vec<Pointer>,
    followers: Vec<Follower>,
    unit: Option<UnitId>,
    first: VariableId,
    step: VariableId,
    locals: FxHashMap<RingId, Frame>,
    /// The histories that are read where they are kept.
    carried: FxHashMap<RingId, Frame>,
    /// In the order of `layout.reaches`.
    outside: Vec<Frame>,
    /// The counts of firings, and the instance at whose they start.
    limits: Option<(MemoryId, InstanceId)>,
}

pub(crate) fn build(
    folded: &Folded,
    layout: &Layout,
    sharing: &Sharing,
    plane_bytes: &dyn Fn(RingId) -> i64,
    typical_count: u64,
    firings: Firings,
) -> Built {
    let mut kernel = Kernel::default();
    let [first, count, step] =
        ["first", "count", "step"].map(|name| new_variable(&mut kernel, name, Scalar::I64));
    let (pointers, locals, carried, outside) = Default::default();
    let mut builder = Builder {
        folded,
        layout,
        sharing,
        kernel,
        pointers,
        followers: Vec::new(),
        unit: None,
        first,
        step,
        locals,
        carried,
        outside,
        limits: None,
    };
    builder.point_outside(plane_bytes);
    let members = layout.folds.iter().flat_map(|&fold| &folded.folds[fold].members);
    if let Some(first) =
        members.filter_map(|&node| folded.instance(node)).next().filter(|_| firings == Firings::Counted)
    {
        builder.limits = Some((new_memory(&mut builder.kernel, "limits", Storage::Local), first));
    }
    let mut body = builder.allocate_locals();
    let mut after = Vec::new();
    for (&ring, local) in &layout.locals {
        builder.connect_local(ring, local, &mut body, &mut after);
    }
    for stage in &layout.stages {
        let known = builder.kernel.variables.len();
        body.extend(builder.stage(&layout.folds[stage.clone()]));
        builder.kernel.variables.raw[known..].iter_mut().for_each(|it| it.stage = Some(stage.start as u32));
    }
    body.append(&mut after);
    let independent = !layout.carries() && layout.folds.iter().all(|&fold| folded.folds[fold].stateless);
    let Builder { mut kernel, pointers, followers, unit, limits, .. } = builder;
    if let Some((memory, _)) = limits {
        kernel.memories[memory].storage = Storage::Argument { index: pointers.len() as u32 };
    }
    kernel.body = vec![repeat(step, read(&kernel, count), independent, body)];
    Built { nest: Nest { kernel, first, count, typical_count }, pointers, followers, unit }
}

impl Builder<'_> {
    fn argument(&mut self, name: &str, pointer: Pointer) -> MemoryId {
        let index = self.pointers.len() as u32;
        self.pointers.push(pointer);
        new_memory(&mut self.kernel, name, Storage::Argument { index })
    }

    fn counter(&mut self, name: &str) -> (VariableId, Expression) {
        let counter = new_variable(&mut self.kernel, name, Scalar::I64);
        (counter, read(&self.kernel, counter))
    }

    fn ring_name(&self, ring: RingId) -> String {
        let graph = &self.folded.program.graph;
        let end = &graph.links[self.folded.network.streams[self.folded.bundles[ring].streams[0]].link].from;
        graph.agent_of(end.instance).port_names[end.declaration as usize].clone()
    }

    /// Each pointer is to the lowest byte that it reaches, so that pieces of one fold have equal nests.
    fn point_outside(&mut self, plane_bytes: &dyn Fn(RingId) -> i64) {
        let folded = self.folded;
        let mut lowest_planes = FxHashMap::default();
        let members = self.layout.folds.iter().flat_map(|&fold| &folded.folds[fold].members);
        for access in members.flat_map(|&member| &folded.network.nodes[member].ports) {
            let home = folded.homes[access.stream];
            let lowest = lowest_planes.entry(home.ring).or_insert(home.plane);
            *lowest = home.plane.min(*lowest);
        }
        for &reach in self.layout.reaches.values() {
            let token_bytes = folded.bundles[reach.ring].token_bytes;
            let plane_bytes = plane_bytes(reach.ring);
            let plane =
                if self.layout.locals.contains_key(&reach.ring) { 0 } else { lowest_planes[&reach.ring] };
            let bytes = plane * plane_bytes + reach.low * token_bytes;
            let memory =
                self.argument(if reach.writes { "out" } else { "in" }, Pointer::Ring { reach, bytes });
            let step_bytes = if reach.is_anchored() {
                0
            } else {
                folded.stride(reach.ring, self.layout.steps) * token_bytes
            };
            self.outside.push(Frame { memory, origin: -bytes, plane_bytes, step_bytes });
        }
    }

    fn outside_frame(&self, reach: &Reach, steps: i64) -> Frame {
        let key = Layout::outside(self.folded, reach, steps);
        self.outside[self.layout.reaches.get_index_of(&key).expect("the layout has every reach")]
    }

    fn frame(&self, reach: &Reach, steps: i64) -> Frame {
        if self.layout.is_local(self.folded, reach, steps) {
            *self.carried.get(&reach.ring).filter(|_| reach.low < 0).unwrap_or(&self.locals[&reach.ring])
        } else {
            self.outside_frame(reach, steps)
        }
    }

    /// The rings that one port of a chain walks lie in one array, in the order in which the chain meets them.
    fn allocate_locals(&mut self) -> Vec<Statement> {
        let (folded, layout) = (self.folded, self.layout);
        let index = |reach: &Reach| layout.locals.get_index_of(&reach.ring);
        let mut arrays = UnionFind::new(layout.locals.len());
        for pair in layout.stages.iter().flat_map(|stage| layout.folds[stage.clone()].windows(2)) {
            for (first, second) in folded.folds[pair[0]].reaches.iter().zip(&folded.folds[pair[1]].reaches) {
                arrays
                    .union(index(first).expect("chains are local"), index(second).expect("chains are local"));
            }
        }
        let mut sizes = indexmap::IndexMap::new();
        for reach in layout.folds.iter().flat_map(|&fold| &folded.folds[fold].reaches) {
            let Some(index) = index(reach).filter(|_| !self.locals.contains_key(&reach.ring)) else {
                continue;
            };
            let name = self.ring_name(reach.ring);
            let (memory, size) = sizes
                .entry(arrays.find_mut(index))
                .or_insert_with(|| (new_memory(&mut self.kernel, &name, Storage::Local), 0));
            let (bundle, local) = (&folded.bundles[reach.ring], layout.locals[index]);
            let history = if local.is_straddled { local.history } else { 0 };
            let plane_bytes = (history + folded.stride(reach.ring, layout.steps)) * bundle.token_bytes;
            let origin = *size + history * bundle.token_bytes;
            self.locals.insert(reach.ring, Frame { memory: *memory, origin, plane_bytes, step_bytes: 0 });
            *size += plane_bytes * bundle.planes();
        }
        sizes.into_values().map(|(memory, size)| Statement::Allocate(memory, long(size))).collect()
    }

    fn connect_local(
        &mut self,
        ring: RingId,
        local: &layout::Local,
        before: &mut Vec<Statement>,
        after: &mut Vec<Statement>,
    ) {
        let (folded, layout, array) = (self.folded, self.layout, self.locals[&ring]);
        let (bundle, stride) = (&folded.bundles[ring], folded.stride(ring, layout.steps));
        if local.imported || local.exported {
            let outside = self.outside_frame(&layout.whole_step(folded, ring, local.exported), layout.steps);
            match local.exported {
                true => after.extend(self.copy_planes(bundle, stride, array, outside)),
                false => before.extend(self.copy_planes(bundle, stride, outside, array)),
            }
        }
        if local.history > 0 {
            let plane_bytes = local.history * bundle.token_bytes;
            let mut initial = vec![0; (plane_bytes * bundle.planes()) as usize];
            for (offset, bytes) in crate::rings::initial_tokens(folded, ring, local.history) {
                initial[offset as usize..][..bytes.len()].copy_from_slice(bytes);
            }
            let carried = Frame {
                memory: self.argument("carried", Pointer::Table(initial)),
                origin: 0,
                plane_bytes,
                step_bytes: 0,
            };
            let oldest = Frame { origin: array.origin - plane_bytes, ..array };
            let newest = Frame { origin: oldest.origin + stride * bundle.token_bytes, ..array };
            if local.is_straddled {
                before.extend(self.copy_planes(bundle, local.history, carried, oldest));
            } else {
                self.carried.insert(ring, Frame { origin: plane_bytes, ..carried });
            }
            after.extend(self.copy_planes(bundle, local.history, newest, carried));
        }
    }

    fn copy_planes(&mut self, bundle: &Bundle, tokens: i64, from: Frame, to: Frame) -> Vec<Statement> {
        let ((planes, plane), (counter, token)) = (self.counter("plane"), self.counter("token"));
        let step = read(&self.kernel, self.step);
        let at = |frame: Frame| {
            let terms =
                [(&step, frame.step_bytes), (&plane, frame.plane_bytes), (&token, bundle.token_bytes)];
            (frame.memory, sum(frame.origin, terms.map(|(value, factor)| (value.clone(), factor))))
        };
        let copy = self.copy_token(bundle, at(from), at(to));
        let copy = count_to(counter, tokens, true, copy);
        count_to(planes, bundle.planes(), true, copy)
    }

    /// Copies in units of the token's alignment, which most of its fields share. A typedef's need not divide its size.
    fn copy_token(
        &mut self,
        bundle: &Bundle,
        from: (MemoryId, Expression),
        to: (MemoryId, Expression),
    ) -> Vec<Statement> {
        let values = bundle.values.filter(|_| matches!(self.sharing, Sharing::Specialise));
        let unit = match num_integer::gcd(bundle.alignment, bundle.token_bytes) {
            // All loads of a ring say the same of it.
            _ if let Some(values) = values => values.scalar,
            1 => Scalar::U8,
            2 => Scalar::U16,
            4 => Scalar::U32,
            _ => Scalar::U64,
        };
        let (counter, part) = self.counter("part");
        let at = |offset| add(offset, multiply(part.clone(), long(unit.bytes() as i64)));
        let from = Place { values, ..place(from.0, at(from.1)) };
        let copy = Statement::Store(place(to.0, at(to.1)), Expression::Load(unit, Box::new(from)));
        count_to(counter, bundle.token_bytes / unit.bytes() as i64, true, vec![copy])
    }
}

fn sum(constant: i64, terms: impl IntoIterator<Item = (Expression, i64)>) -> Expression {
    let terms = terms.into_iter().filter(|&(_, factor)| factor != 0);
    terms.fold(long(constant), |sum, (value, factor)| add(sum, multiply(value, long(factor))))
}

/// A loop, unless it would make one pass.
fn count_to(counter: VariableId, count: i64, independent: bool, mut body: Vec<Statement>) -> Vec<Statement> {
    if count == 1 {
        sigmac_kernel::walk::substitute(&mut body, counter, &long(0));
        return body;
    }
    vec![repeat(counter, long(count), independent, body)]
}
