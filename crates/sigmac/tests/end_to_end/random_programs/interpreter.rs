//! What a network means: unbounded queues, and any node fires that has its tokens.

use std::collections::{BTreeMap, VecDeque};
use std::mem::replace;

use super::knobs;
use super::network::*;

#[derive(Debug, Default)]
pub struct Outcome {
    pub streams: BTreeMap<String, Vec<u8>>,
    /// What `fini` prints, sorted.
    pub reports: Vec<String>,
    pub has_open_reports: bool,
    pub is_lost: bool,
}

pub fn mix(hash: u32, value: u32) -> u32 {
    let product = (hash ^ value).wrapping_mul(0x9e37_79b1).wrapping_add(1);
    product ^ product >> 15
}

/// The token at a position of a reader's stream.
pub fn input_token(stream: &str, position: usize) -> u32 {
    mix(mix(stream.bytes().fold(0, |hash, letter| mix(hash, letter.into())), position as u32), 1)
}

/// A link's whole history, and how much of it has been consumed.
struct Queue {
    tokens: Vec<u32>,
    /// With the window.
    initial: usize,
    consumed: usize,
}

/// The producer and the consumer of each link.
pub struct Topology<'a> {
    network: &'a Network,
    pub ends: Vec<[usize; 2]>,
}

impl<'a> Topology<'a> {
    pub fn new(network: &'a Network) -> Self {
        let mut ends = vec![[0; 2]; network.links.len()];
        for (index, node) in network.nodes.iter().enumerate() {
            node.ports
                .iter()
                .enumerate()
                .for_each(|(port, &link)| ends[link][usize::from(port < node.inputs)] = index);
        }
        Self { network, ends }
    }

    pub fn moving(&self) -> impl Iterator<Item = (usize, [usize; 2])> {
        self.ends
            .iter()
            .copied()
            .enumerate()
            .filter(|&(link, _)| self.network.links[link].tokens_per_iteration > 0)
    }

    /// With the nodes themselves.
    pub fn downstream_of(&self, is_start: impl Fn(usize) -> bool) -> Vec<bool> {
        let mut reached: Vec<_> = (0..self.network.nodes.len()).map(is_start).collect();
        while self
            .moving()
            .fold(false, |any, (_, [from, to])| any | (reached[from] && !replace(&mut reached[to], true)))
        {
        }
        reached
    }
}

pub struct Execution<'a> {
    network: &'a Network,
    queues: Vec<Queue>,
    states: Vec<VecDeque<u32>>,
    /// By node: its transitions.
    pub fired: Vec<usize>,
}

impl<'a> Execution<'a> {
    pub fn new(network: &'a Network) -> Self {
        let queue = |tokens: Vec<u32>| Queue { initial: tokens.len(), tokens, consumed: 0 };
        let depth = |node| {
            network.agent_of(node).map_or(0, |agent| if agent.state == State::History { HISTORY } else { 1 })
        };
        Self {
            network,
            queues: network.initial_tokens().into_iter().map(queue).collect(),
            states: network.nodes.iter().map(|node| VecDeque::from(vec![0; depth(node)])).collect(),
            fired: vec![0; network.nodes.len()],
        }
    }

    pub fn produced(&self, link: usize) -> usize {
        self.queues[link].tokens.len() - self.queues[link].initial
    }

    pub fn initial(&self, link: usize) -> usize {
        self.queues[link].initial - self.network.links[link].window
    }

    pub fn consumed(&self, link: usize) -> usize {
        self.queues[link].consumed
    }

    /// Makes one transition at a time, for as long as any has its tokens and `may_fire`.
    pub fn run(&mut self, may_fire: impl Fn(&Self, usize, &Firing) -> bool) {
        let network = self.network;
        let cycles: Vec<_> = network.nodes.iter().map(|node| network.cycle(node)).collect();
        let mut progress = true;
        while std::mem::take(&mut progress) {
            for (index, (node, cycle)) in network.nodes.iter().zip(&cycles).enumerate() {
                loop {
                    let firing = &cycle[self.fired[index] % cycle.len()];
                    let starved = |&(port, count): &(usize, usize)| {
                        let (queue, window) =
                            (&self.queues[node.ports[port]], network.links[node.ports[port]].window);
                        port < node.inputs && queue.consumed + window + count > queue.tokens.len()
                    };
                    if firing.moves.iter().any(starved) || !may_fire(self, index, firing) {
                        break;
                    }
                    let knob =
                        |changes: &Vec<_>| knobs::value(changes, node, self.fired[index] / cycle.len());
                    let knob = network.changes.as_ref().map_or(0, knob);
                    fire(network, node, firing, knob, &mut self.queues, &mut self.states[index]);
                    self.fired[index] += 1;
                    progress = true;
                }
            }
        }
    }

    pub fn outcome(&self, is_lost: bool) -> Outcome {
        let (network, mut outcome) = (self.network, Outcome { is_lost, ..Outcome::default() });
        for (node, state) in network.nodes.iter().zip(&self.states) {
            match &node.kind {
                Kind::Writer(stream, _) => {
                    let (queue, bytes) =
                        (&self.queues[node.ports[0]], outcome.streams.entry(stream.clone()).or_default());
                    let token = network.links[node.ports[0]].token;
                    queue.tokens[..queue.consumed].iter().for_each(|&hash| token.append_bytes(hash, bytes));
                }
                Kind::User { agent, seed, .. } if network.agents[*agent].reports => {
                    outcome.reports.push(format!("state {seed} {}", state[0]));
                }
                _ => {}
            }
        }
        outcome.reports.sort();
        outcome
    }
}

fn fire(
    network: &Network,
    node: &Node,
    firing: &Firing,
    knob: u32,
    queues: &mut [Queue],
    state: &mut VecDeque<u32>,
) {
    let mut operands = Vec::new();
    for &(port, count) in &firing.moves {
        let (link, queue) = (&network.links[node.ports[port]], &mut queues[node.ports[port]]);
        let tokens = if port < node.inputs {
            queue.consumed += count;
            queue.tokens[queue.consumed - count..queue.consumed + link.window].to_vec()
        } else {
            vec![0; count]
        };
        operands.push(Operand { link, is_input: port < node.inputs, count, tokens });
    }
    match &node.kind {
        &Kind::User { agent, seed, steps, .. } => {
            let agent = &network.agents[agent];
            let before = state.pop_front().unwrap();
            let after = exchange(
                agent,
                seed,
                steps,
                mix(seed ^ knob ^ before, firing.transition as u32),
                &mut operands,
            );
            state.push_back(if agent.state == State::None { 0 } else { after });
        }
        Kind::Reader(stream, _) => {
            let first = queues[node.ports[0]].tokens.len()
                - operands[0].link.window
                - operands[0].link.preloads.len();
            operands[0]
                .tokens
                .iter_mut()
                .zip(first..)
                .for_each(|(token, at)| *token = input_token(stream, at));
        }
        _ => (1..operands.len()).for_each(|output| operands[output].tokens = operands[0].tokens.clone()),
    }
    for (operand, &(port, _)) in operands.iter().zip(&firing.moves).filter(|(operand, _)| !operand.is_input) {
        queues[node.ports[port]].tokens.extend(&operand.tokens);
    }
}

struct Operand<'a> {
    link: &'a Link,
    is_input: bool,
    count: usize,
    /// With the window.
    tokens: Vec<u32>,
}

/// Fills the outputs, and returns the last pass's hash.
fn exchange(agent: &Agent, seed: u32, steps: usize, base: u32, operands: &mut [Operand]) -> u32 {
    let (inputs, outputs) = operands.split_at_mut(operands.iter().filter(|operand| operand.is_input).count());
    for input in inputs.iter_mut().filter(|_| agent.overwrites) {
        input.tokens.iter_mut().for_each(|token| *token = mix(seed, input.link.token.observe(*token)));
    }
    let weight = |tap: usize| match agent.weights {
        Weights::None => 0,
        Weights::Constant => WEIGHTS[tap % 4],
        Weights::FromMap | Weights::FromInit => WEIGHTS[tap % 4].wrapping_mul(seed),
    };
    let mut hash = base;
    for pass in 0..steps {
        let pass = if agent.backwards { steps - 1 - pass } else { pass };
        hash = mix(if agent.carries { hash } else { base }, pass as u32);
        let skipped =
            agent.border == Border::SkipPass && (pass < agent.radius || pass + agent.radius >= steps);
        for input in inputs.iter().filter(|_| !skipped) {
            let share = input.count / steps;
            for tap in 0..share + input.link.window + 2 * agent.radius {
                let at = (pass * share + tap) as isize - agent.radius as isize;
                let clamped = at.clamp(0, input.tokens.len() as isize - 1);
                if at == clamped || agent.border == Border::Clamp {
                    hash = mix(
                        hash,
                        input.link.token.observe(input.tokens[clamped as usize]).wrapping_add(weight(tap)),
                    );
                }
            }
        }
        for output in outputs.iter_mut() {
            let share = output.count / steps;
            for token in &mut output.tokens[pass * share..][..share] {
                hash = mix(hash, 5);
                *token = hash;
            }
        }
    }
    hash
}
