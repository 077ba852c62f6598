//! Instances and the links between them. Subgraphs are flattened, and remembered as scopes.

use std::sync::Arc;

use index_vec::{IndexVec, define_index_type};

use crate::{Location, Runs};

define_index_type! { pub struct AgentId = u32; }
define_index_type! { pub struct ScopeId = u32; }
define_index_type! { pub struct InstanceId = u32; }
define_index_type! { pub struct LinkId = u32; }
define_index_type! { pub struct TokenTypeId = u32; }
define_index_type! {
    /// Instances of one agent with equal parameters and initial state have the same variant.
    pub struct VariantId = u32;
}

#[derive(Clone, Debug)]
pub struct Graph {
    pub name: String,
    pub agents: IndexVec<AgentId, Agent>,
    pub token_types: IndexVec<TokenTypeId, TokenType>,
    pub scopes: IndexVec<ScopeId, Scope>,
    /// In the order of their creation.
    pub instances: IndexVec<InstanceId, Instance>,
    pub links: IndexVec<LinkId, Link>,
    pub goals: Vec<Goal>,
    /// Those with `spec dynamic`. Their instances stand here with one transition that moves a token on every port.
    pub dynamic_agents: Vec<AgentId>,
    /// Those that only pass the tokens of their one input on to their one output, as a tap does.
    pub relays: Vec<AgentId>,
    /// The unit of [`Instance::times`].
    pub ticks_per_nanosecond: u64,
}

/// A type of agent.
#[derive(Clone, Debug)]
pub struct Agent {
    pub name: String,
    pub role: Role,
    /// The names of the ports as declared: an array of ports has one.
    pub port_names: Vec<String>,
    /// Why a cycle may depend on earlier ones or act on the world. `None` proves that it can't.
    pub state: Option<Reason>,
    pub location: Option<Location>,
}

/// The name of an entity without its types: `Convert` for `Convert<int, float>`.
pub fn family(name: &str) -> &str {
    name.split_once('<').map_or(name, |(family, _)| family)
}

/// Completes a sentence that starts with the agent's name: "keeps state in `previous`".
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reason {
    pub text: String,
    pub location: Option<Location>,
}

/// System agents list their inputs first. Split and Join have a transition per branch, the others one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    User,
    Split,
    Join,
    Dup,
    Sink,
    /// The control port comes first. The rates are the worst case, in which every branch is taken every time.
    Select,
    Merge,
    Reader {
        stream: String,
    },
    Writer {
        stream: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TokenType {
    pub name: String,
    pub bytes: u64,
    pub alignment: u64,
}

/// A step of a path: `cf`, or `cf[3]` where siblings share the name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    pub stem: Arc<str>,
    pub index: Option<u32>,
}

/// A subgraph's instance, or an agent's whose `map` made children. The root has no scope.
#[derive(Clone, Debug)]
pub struct Scope {
    pub name: Name,
    pub entity: Arc<str>,
    /// Always an earlier scope.
    pub parent: Option<ScopeId>,
}

#[derive(Clone, Debug)]
pub struct Instance {
    pub name: Name,
    pub scope: Option<ScopeId>,
    pub agent: AgentId,
    pub variant: VariantId,
    /// In declaration order, with arrays of ports flattened.
    pub ports: Vec<Port>,
    /// The time of each transition of a cycle, in ticks; so also their number, which is at least 1.
    pub times: Runs,
    /// Whether firings may overlap each other in the analysis of throughput.
    pub overlaps_itself: bool,
    /// The cluster that `pin` asked for.
    pub pin: Option<u32>,
    pub location: Option<Location>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Port {
    pub link: LinkId,
    pub direction: Direction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    In,
    Out,
}

#[derive(Clone, Debug)]
pub struct Link {
    pub from: End,
    pub to: End,
    pub token_type: TokenTypeId,
    /// Tokens on the link before anything runs, the window's zeros not counted.
    pub initial_tokens: u64,
    /// The bytes of the initial tokens, oldest first; those past its end are zero.
    pub initial_bytes: Box<[u8]>,
    /// Consumed tokens that stay visible to the consumer.
    pub window: u64,
    /// The name that an imported file gave the link.
    pub name: Option<Arc<str>>,
    pub location: Option<Location>,
}

#[derive(Clone, Debug)]
pub struct End {
    pub instance: InstanceId,
    /// An index into [`Instance::ports`].
    pub port: u32,
    /// An index into [`Agent::port_names`].
    pub declaration: u32,
    /// The port's index in its array.
    pub element: Option<u32>,
    /// The tokens that each of the instance's transitions moves.
    pub rates: Runs,
}

/// `instance` must complete `hertz` cycles a second; without an instance, the graph that many iterations.
#[derive(Clone, Debug)]
pub struct Goal {
    pub instance: Option<InstanceId>,
    pub hertz: f64,
    pub location: Option<Location>,
}

impl std::fmt::Display for Name {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.index {
            Some(index) => write!(out, "{}[{index}]", self.stem),
            None => write!(out, "{}", self.stem),
        }
    }
}

impl Instance {
    pub fn transitions(&self) -> u64 {
        self.times.transitions()
    }

    pub fn inputs(&self) -> impl Iterator<Item = LinkId> + '_ {
        self.ports.iter().filter(|port| port.direction == Direction::In).map(|port| port.link)
    }

    pub fn outputs(&self) -> impl Iterator<Item = LinkId> + '_ {
        self.ports.iter().filter(|port| port.direction == Direction::Out).map(|port| port.link)
    }
}

impl Graph {
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            agents: IndexVec::new(),
            token_types: IndexVec::new(),
            scopes: IndexVec::new(),
            instances: IndexVec::new(),
            links: IndexVec::new(),
            goals: Vec::new(),
            dynamic_agents: Vec::new(),
            relays: Vec::new(),
            ticks_per_nanosecond: 1,
        }
    }

    pub fn agent_of(&self, instance: InstanceId) -> &Agent {
        &self.agents[self.instances[instance].agent]
    }

    pub fn role(&self, instance: InstanceId) -> &Role {
        &self.agent_of(instance).role
    }

    /// The end of the port's link that is at the port.
    pub fn end(&self, port: Port) -> &End {
        match port.direction {
            Direction::In => &self.links[port.link].to,
            Direction::Out => &self.links[port.link].from,
        }
    }

    pub fn token_bytes(&self, link: LinkId) -> u64 {
        self.token_types[self.links[link].token_type].bytes
    }

    /// For example `rows.cf[3]`.
    pub fn path(&self, instance: InstanceId) -> String {
        let instance = &self.instances[instance];
        format!("{}{}", self.prefix(instance.scope, usize::MAX), instance.name)
    }

    /// The path without the outermost scopes of a very deep one, so that the names of all instances stay linear in size.
    pub fn short_path(&self, instance: InstanceId) -> String {
        let instance = &self.instances[instance];
        format!("{}{}", self.short_prefix(instance.scope), instance.name)
    }

    /// What [`Self::short_path`] has before the name of an instance in the scope.
    pub fn short_prefix(&self, scope: Option<ScopeId>) -> String {
        self.prefix(scope, 32)
    }

    fn prefix(&self, scope: Option<ScopeId>, most_steps: usize) -> String {
        let mut scopes = std::iter::successors(scope, |&scope| self.scopes[scope].parent);
        let mut steps: Vec<_> =
            scopes.by_ref().take(most_steps).map(|scope| format!("{}.", self.scopes[scope].name)).collect();
        steps.extend(scopes.next().map(|_| "…".to_owned()));
        steps.reverse();
        steps.concat()
    }

    /// For example `output[3]`.
    pub fn port_name(&self, end: &End) -> String {
        let name = &self.agent_of(end.instance).port_names[end.declaration as usize];
        end.element.map_or_else(|| name.clone(), |element| format!("{name}[{element}]"))
    }

    /// For example `rows.split.output[3]`.
    pub fn port_path(&self, end: &End) -> String {
        format!("{}.{}", self.path(end.instance), self.port_name(end))
    }
}
