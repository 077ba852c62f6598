//! A generated program, as plain data that shares nothing with the compiler.

use std::ops::Range;

/// A token is made from a hash, and the hash 0 makes one of zero bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Byte,
    Short,
    Word,
    Long,
    Float,
    Triple,
    Pair,
    Aligned,
}

#[derive(Clone, Debug, Default)]
pub struct Network {
    pub agents: Vec<Agent>,
    pub nodes: Vec<Node>,
    pub links: Vec<Link>,
    /// The parent of each scope. Scope 0 is the root.
    pub scopes: Vec<usize>,
    /// If every entity has live parameters.
    pub changes: Option<Vec<super::knobs::Change>>,
}

#[derive(Clone, Debug)]
pub struct Link {
    pub token: Token,
    pub tokens_per_iteration: usize,
    pub window: usize,
    /// These follow the default values of the producer's port.
    pub preloads: Vec<u32>,
    pub preloaded_by_consumer: bool,
    pub closes_cycle: bool,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    pub scope: usize,
    /// Links, inputs first.
    pub ports: Vec<usize>,
    pub inputs: usize,
    pub cycles: usize,
}

#[derive(Clone, Debug)]
pub enum Kind {
    /// `steps` multiplies all of the agent's rates. A source that ends does so after `limit` transitions.
    User {
        agent: usize,
        seed: u32,
        steps: usize,
        limit: usize,
    },
    Split(Vec<usize>),
    Join(Vec<usize>),
    Dup(usize),
    Sink(usize),
    Reader(String, usize),
    Writer(String, usize),
}

/// Each transition is a loop of `steps` passes. A pass hashes its share of each input, with the window and `radius`
/// neighbours on both sides, and fills its share of each output.
#[derive(Clone, Debug, PartialEq)]
pub struct Agent {
    pub ports: Vec<Port>,
    pub transitions: Vec<Transition>,
    /// `None` if `steps` is a parameter.
    pub steps: Option<usize>,
    pub start: Start,
    pub state: State,
    pub mixer: Mixer,
    pub weights: Weights,
    pub radius: usize,
    pub border: Border,
    /// Whether a pass goes on from the hash of the one before.
    pub carries: bool,
    pub backwards: bool,
    pub overwrites: bool,
    /// Whether `fini` prints the state.
    pub reports: bool,
    pub ends: bool,
    /// It has `spec dynamic`, though it keeps to its transitions.
    pub is_dynamic: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Port {
    pub is_input: bool,
    pub token: Token,
    /// The length of an array of ports.
    pub width: Option<usize>,
    pub window: usize,
    pub defaults: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Transition {
    pub repeat: usize,
    /// The array of ports of which each repetition uses one element.
    pub indexed: Option<usize>,
    /// For each declared port, in one pass.
    pub rates: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    IsTheExchange,
    OneCycle,
    TwoCycles,
    OneTransition,
    Forever,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    None,
    Variable,
    Static,
    FileScope,
    /// The hash of [`HISTORY`] transitions ago.
    History,
    /// A local variable of a `start` that never returns.
    Stack,
}

pub const HISTORY: usize = 3;

/// How the hash function is written: the last two are beyond what the compiler can rewrite.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mixer {
    Inline,
    Jumping,
    Indirect,
}

/// Where the numbers come from that are added to the tokens of a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weights {
    None,
    Constant,
    FromMap,
    FromInit,
}

pub const WEIGHTS: [u32; 4] = [3, 141, 59, 2653];

/// What a pass does whose neighbours lie beyond the tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Border {
    SkipToken,
    Clamp,
    SkipPass,
}

/// One transition of a node.
pub struct Firing {
    /// The index in [`Agent::transitions`].
    pub transition: usize,
    /// Indices into [`Node::ports`], with their tokens.
    pub moves: Vec<(usize, usize)>,
}

impl Token {
    /// The number that a consumer hashes.
    pub fn observe(self, hash: u32) -> u32 {
        match self {
            Self::Byte => hash & 0xff,
            Self::Short => hash as i16 as u32,
            Self::Word => hash,
            Self::Float => hash & 0xffff,
            Self::Triple => hash & 0xff_ffff,
            Self::Long | Self::Pair | Self::Aligned => hash.wrapping_mul(3),
        }
    }

    pub fn append_bytes(self, hash: u32, bytes: &mut Vec<u8>) {
        let (once, twice) = (hash.to_ne_bytes(), hash.wrapping_mul(2));
        match self {
            Self::Byte => bytes.push(hash as u8),
            Self::Short => bytes.extend((hash as u16).to_ne_bytes()),
            Self::Word => bytes.extend(once),
            Self::Long => bytes.extend((u64::from(twice) << 32 | u64::from(hash)).to_ne_bytes()),
            Self::Float => bytes.extend(((hash & 0xffff) as f32 / 4.0).to_ne_bytes()),
            Self::Triple => bytes.extend(&hash.to_le_bytes()[..3]),
            Self::Pair => bytes.extend([once, twice.to_ne_bytes()].concat()),
            Self::Aligned => bytes.extend([&once[..], &[0; 24], &twice.to_ne_bytes()].concat()),
        }
    }
}

impl Agent {
    /// Each declared port with its indices in [`Node::ports`].
    pub fn flattened(&self) -> impl Iterator<Item = (&Port, Range<usize>)> {
        self.ports.iter().scan(0, |next, port| {
            let first = std::mem::replace(next, *next + port.width.unwrap_or(1));
            Some((port, first..*next))
        })
    }
}

impl Network {
    pub fn agent_of(&self, node: &Node) -> Option<&Agent> {
        if let Kind::User { agent, .. } = node.kind { Some(&self.agents[agent]) } else { None }
    }

    pub fn cycle(&self, node: &Node) -> Vec<Firing> {
        let firing = |moves| Firing { transition: 0, moves };
        match &node.kind {
            Kind::Split(rates) => {
                rates.iter().zip(1..).map(|(&k, port)| firing(vec![(0, k), (port, k)])).collect()
            }
            Kind::Join(rates) => {
                rates.iter().zip(0..).map(|(&k, port)| firing(vec![(port, k), (rates.len(), k)])).collect()
            }
            Kind::Reader(_, k) | Kind::Writer(_, k) if *k > 0 => {
                (0..*k).map(|_| firing(vec![(0, 1)])).collect()
            }
            Kind::Dup(k) | Kind::Sink(k) | Kind::Reader(_, k) | Kind::Writer(_, k) => {
                vec![firing((0..node.ports.len()).map(|port| (port, *k)).collect())]
            }
            &Kind::User { agent, steps, .. } => {
                let mut cycle = Vec::new();
                for (transition, spec) in self.agents[agent].transitions.iter().enumerate() {
                    for repetition in 0..spec.repeat {
                        let mut moves = Vec::new();
                        for (declared, (_, ports)) in self.agents[agent].flattened().enumerate() {
                            let one = ports.start + repetition;
                            let ports = if spec.indexed == Some(declared) { one..one + 1 } else { ports };
                            moves.extend(ports.map(|port| (port, spec.rates[declared] * steps)));
                        }
                        moves.retain(|&(_, tokens)| tokens > 0);
                        cycle.push(Firing { transition, moves });
                    }
                }
                cycle
            }
        }
    }

    /// The tokens on each link before anything runs, the window's zeros first.
    pub fn initial_tokens(&self) -> Vec<Vec<u32>> {
        let mut tokens: Vec<_> = self.links.iter().map(|link| vec![0; link.window]).collect();
        for node in &self.nodes {
            for (port, indices) in self.agent_of(node).into_iter().flat_map(Agent::flattened) {
                indices.for_each(|index| tokens[node.ports[index]].extend(&port.defaults));
            }
        }
        tokens.iter_mut().zip(&self.links).for_each(|(tokens, link)| tokens.extend(&link.preloads));
        tokens
    }
}
