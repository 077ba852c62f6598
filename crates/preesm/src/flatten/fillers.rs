//! The actors that call a delay's init function.
//!
//! For a delay that starts afresh, it is the setter. A lasting delay starts as zeros, which the actor after it replaces:
//!
//! ```text
//! producer ──●●── filler ── consumer
//! ```

use num_integer::Integer;
use rustc_hash::FxHashMap;
use sigmac_graph::{Agent, Direction, Role};

use super::values::Values;
use super::{Actor, Flattener};
use crate::files::pi::{Node, Refinement};
use crate::network::{PipeId, Plug, Site};
use crate::routing::Flow;

pub(super) struct Filler {
    site: Site,
    path: String,
    refinement: Box<Refinement>,
    parameters: Vec<(String, f64)>,
    tokens: u64,
}

impl Filler {
    /// If the node has an init function. `prefix` is the path of its graph.
    pub fn of(node: &Node, values: &Values, prefix: &str, site: &Site, tokens: u64) -> Option<Self> {
        let (refinement, mut parameters) = (node.filler.clone()?, values.named_by(node));
        // PREESM's first prototype was `void init(int size, T *fifo)`. The node's own names go before it.
        if let [(size, true), _] | [_, (size, true)] = &refinement.fire.arguments[..] {
            parameters.push((size.clone(), tokens as f64));
        }
        Some(Self {
            site: site.clone(),
            path: format!("{prefix}{}", node.name),
            refinement,
            parameters,
            tokens,
        })
    }
}

/// It lies between the pipe with the delay's tokens and the next one.
pub(super) type Lasting = (Filler, PipeId);

impl Flattener<'_> {
    /// The tokens of a delay that starts afresh, of the type of `like`.
    pub(super) fn fresh_tokens(&mut self, filler: Option<Filler>, site: &Site, (like, tokens): Flow) -> Flow {
        let token_type = self.flat.network.pipes[like].token_type;
        let Some(filler) = filler else { return self.flat.network.zeros(site, token_type, tokens) };
        let pipe = self.flat.network.pipe(token_type, &site.location);
        self.add_filler(filler, vec![Plug { pipe, direction: Direction::Out, rate: tokens }], None);
        (pipe, tokens)
    }

    /// Joins two pipes by a delay that lasts the whole run.
    pub(super) fn add_lasting_delay(
        &mut self,
        filler: Option<Filler>,
        (produced, tokens): Flow,
        consumed: PipeId,
    ) {
        self.flat.network.pipes[produced].initial_tokens += tokens;
        self.splice(produced, consumed);
        self.lasting.extend(filler.filter(|_| tokens > 0).map(|filler| (filler, produced)));
    }

    /// Once all consumers are known. A filler can fire whenever its consumer could, so no cycle needs more tokens.
    pub(super) fn add_lasting_fillers(&mut self) {
        let network = &self.flat.network;
        let mut consumers = FxHashMap::default();
        for part in network.parts.iter().filter(|_| !self.lasting.is_empty()) {
            let deals = network.graph.agents[part.agent].role == Role::Split;
            for plug in part.plugs.iter().filter(|plug| plug.direction == Direction::In) {
                let step =
                    part.plugs.iter().take_while(|_| deals).fold(plug.rate, |step, it| step.gcd(&it.rate));
                consumers.insert(plug.pipe, (step, plug.rate * part.site.cycles));
            }
        }
        let pace = |&(_, held): &Lasting| {
            let later = || std::iter::successors(network.pipes[held].next, |&pipe| network.pipes[pipe].next);
            let &(step, total) =
                later().find_map(|pipe| consumers.get(&pipe)).expect("every pipe leads to a port");
            let rate = later().fold(step, |rate, pipe| rate.gcd(&network.pipes[pipe].initial_tokens));
            (rate, total / rate)
        };
        let paces: Vec<_> = self.lasting.iter().map(pace).collect();
        for ((mut filler, held), (rate, cycles)) in std::mem::take(&mut self.lasting).into_iter().zip(paces) {
            let next = self.flat.network.pipes[held].next.take().expect("it was spliced");
            let plugs = [(next, Direction::Out), (held, Direction::In)];
            let replaced = Some(filler.tokens);
            filler.site.cycles = cycles;
            self.add_filler(
                filler,
                plugs.map(|(pipe, direction)| Plug { pipe, direction, rate }).into(),
                replaced,
            );
        }
    }

    fn add_filler(&mut self, filler: Filler, plugs: Vec<Plug>, replaced_tokens: Option<u64>) {
        let (Filler { site, path, refinement, parameters, .. }, network) = (filler, &mut self.flat.network);
        let buffer = refinement.fire.arguments.iter().find(|(_, is_parameter)| !is_parameter).map(|it| &it.0);
        let port_names =
            buffer.cloned().into_iter().chain(replaced_tokens.map(|_| "delayed".to_owned())).collect();
        let (name, location) = (site.name.to_string(), Some(site.location.clone()));
        let agent =
            network.graph.agents.push(Agent { name, role: Role::User, port_names, state: None, location });
        self.flat.actors.push(Actor {
            read_only: vec![false; plugs.len()],
            instance: network.add(&site, agent, 0, plugs),
            path,
            refinement: Some(refinement),
            parameters,
            disabled_ports: Vec::new(),
            is_tied_to_main_core: false,
            replaced_tokens,
        });
    }
}
