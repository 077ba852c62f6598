//! Where the nodes of a program for several clusters may run. Only nodes that agree on it share a fold or a task.

use sigmac_graph::{InstanceId, Role};
use sigmac_kernel::Program;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Site {
    #[default]
    Anywhere,
    /// As `pin` asks.
    Cluster(u32),
    /// The one cluster that has the streams, and the state of the C library.
    Host,
    /// A task that only mirrors a ring. Each cluster that needs the mirrors gets a copy of it.
    BesideReaders,
}

impl Site {
    /// The one that suits them all, if there is one.
    pub(crate) fn common(sites: impl IntoIterator<Item = Self>) -> Option<Self> {
        let mut fixed = sites.into_iter().filter(|&site| site != Self::Anywhere);
        let first = fixed.next().unwrap_or_default();
        fixed.all(|site| site == first).then_some(first)
    }

    /// Distinct for each.
    pub(crate) fn key(self) -> i64 {
        match self {
            Self::Cluster(cluster) => cluster.into(),
            Self::Anywhere => -1,
            Self::Host => -2,
            Self::BesideReaders => -3,
        }
    }
}

pub(crate) fn site_of(program: &Program, instance: InstanceId, dynamic: bool) -> Site {
    let graph = &program.graph;
    let needs_host = match program.code_of(instance) {
        Some(_) if program.is_live(instance) => true,
        Some(code) => code.may_block || code.setup_uses_world || (code.may_end && !dynamic),
        None => matches!(graph.role(instance), Role::Reader { .. } | Role::Writer { .. }),
    };
    // Ranks would have to agree on the position of each change.
    graph.instances[instance]
        .pin
        .filter(|_| !program.is_live(instance))
        .map_or(if needs_host { Site::Host } else { Site::Anywhere }, Site::Cluster)
}
