//! Finds the streams in whose own memory nests can work, in place of a ring. `loans.h` says how they do.

use index_vec::{IndexVec, index_vec};
use num_integer::Integer;
use rustc_hash::FxHashSet;
use sigmac_plan::{Kind, NodeId, Operand, Plan, RingId, Task};

/// How the tasks use a ring.
#[derive(Clone, Default)]
struct Uses {
    /// The strides of the nests that read it, and of those that write it.
    nests: [Vec<i64>; 2],
    /// Streams, and nodes that the runtime fires from its tables.
    others: usize,
}

pub(crate) struct Loans<'a> {
    plan: &'a Plan,
    uses: IndexVec<RingId, Uses>,
}

impl<'a> Loans<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let mut uses = index_vec![Uses::default(); plan.rings.len()];
        for task in &plan.tasks {
            let accesses = |node: NodeId| {
                let ports = plan.network.nodes[node].ports.iter();
                ports.map(|access| (plan.homes[access.stream].ring, access.writes))
            };
            if !matches!(task.kind, Kind::Serial | Kind::Parallel) {
                task.nodes().flat_map(accesses).for_each(|(ring, _)| uses[ring].others += 1);
                continue;
            }
            for sweep in &task.sweeps {
                let nodes = sweep.stages.iter().flat_map(|stage| stage.nodes.iter().copied());
                let touched: FxHashSet<_> = nodes.flat_map(accesses).collect();
                if sweep.nest.is_none() {
                    touched.iter().for_each(|&(ring, _)| uses[ring].others += 1);
                }
                for operand in &sweep.operands {
                    let Operand::Ring { ring, stride, .. } = *operand else { continue };
                    for writes in [false, true].into_iter().filter(|&it| touched.contains(&(ring, it))) {
                        uses[ring].nests[usize::from(writes)].push(stride);
                    }
                }
            }
        }
        Self { plan, uses }
    }

    /// The task's `loan_granule` and `loan_alignment`, if it is such a stream's.
    pub fn terms(&self, task: &Task) -> Option<(i64, i64)> {
        let ([cursor], Kind::Read(_) | Kind::Write(_)) = (&task.cursors[..], &task.kind) else { return None };
        let (ring, uses, network) =
            (&self.plan.rings[cursor.ring], &self.uses[cursor.ring], &self.plan.network);
        let [alike, opposite] =
            [cursor.writes, !cursor.writes].map(|writes| &uses.nests[usize::from(writes)]);
        let is_array = ring.planes == 1 && ring.repeat.is_none() && !network.dynamic && !network.spread;
        if !is_array || uses.others > 1 || !alike.is_empty() || opposite.is_empty() || opposite.contains(&0) {
            return None;
        }
        // Beyond that, most of a buffer would lie outside its loan.
        let granule =
            opposite.iter().try_fold(1, |all: i64, stride| (all / all.gcd(stride)).checked_mul(*stride));
        Some((granule.filter(|&granule| granule <= ring.capacity.max(1 << 24))?, ring.alignment.max(1)))
    }
}
