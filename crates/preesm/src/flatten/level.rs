//! Adds one instance of a graph to the network, and below it those of its subgraphs.

use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;
use sigmac_graph::{Agent, Diagnostic, Direction, Limit, Name, Role, Scope, ScopeId};

use super::balance::{MOST_IN_AN_ITERATION, balance, too_large};
use super::fillers::Filler;
use super::values::Values;
use super::{Actor, Flattener};
use crate::Result;
use crate::files::pi::{Fifo, Kind, Level, Node, Pi, Refinement, side};
use crate::network::{PipeId, Plug, Site};
use crate::routing::Flow;

/// PREESM's, for an actor that the scenario gives none.
const DEFAULT_TIME: u64 = 100;

/// What a graph's instance gets from the actor that stands for it.
pub(super) struct Parent<'a> {
    actor: Option<(&'a Node, &'a Values)>,
    /// The path, with a slash unless it is empty.
    prefix: String,
    depth: usize,
    scope: Option<ScopeId>,
    /// In an iteration, and in one firing of the graph around.
    firings: u64,
    repetitions: u64,
    /// A port of rate 0 has no pipe.
    ports: FxHashMap<(&'a str, Direction), Option<Flow>>,
}

impl Parent<'_> {
    pub fn of_top() -> Self {
        let (prefix, ports) = (String::new(), FxHashMap::default());
        Self { actor: None, prefix, depth: 0, scope: None, firings: 1, repetitions: 1, ports }
    }
}

struct Instance<'a, 'b> {
    pi: &'a Pi,
    parent: &'b Parent<'b>,
    values: Values,
    firings: Vec<u64>,
    /// For each FIFO that is not disabled, the pipes at its producer and at its consumer.
    pipes: Vec<Option<[PipeId; 2]>>,
}

impl Instance<'_, '_> {
    fn site(&self, node: usize) -> Site {
        let (cycles, node) = (self.parent.firings * self.firings[node], &self.pi.nodes[node]);
        Site {
            name: node.name.as_str().into(),
            scope: self.parent.scope,
            cycles,
            location: node.location.clone(),
        }
    }

    fn filler(&self, node: usize, site: &Site, tokens: u64) -> Option<Filler> {
        Filler::of(&self.pi.nodes[node], &self.values, &self.parent.prefix, site, tokens)
    }

    fn flow(&self, node: usize, port: usize) -> Option<Flow> {
        let own = &self.pi.nodes[node].ports[port];
        Some((
            self.pipes[own.fifo]?[usize::from(own.direction == Direction::In)],
            self.values.rates[node][port],
        ))
    }

    fn flows(&self, node: usize, direction: Direction) -> Vec<Flow> {
        let ports =
            self.pi.nodes[node].ports.iter().enumerate().filter(|(_, port)| port.direction == direction);
        ports.filter_map(|(port, _)| self.flow(node, port)).collect()
    }

    /// In one firing of the graph. At an interface, it is the other end that tells.
    fn tokens(&self, fifo: &Fifo) -> u64 {
        let end = if matches!(self.pi.nodes[fifo.from.0].kind, Kind::Input) { fifo.to } else { fifo.from };
        self.firings[end.0] * self.values.rate(end)
    }

    /// For each node, a number that only nodes on a cycle with it share.
    fn components(&self) -> Vec<usize> {
        let ends = self.pi.fifos.iter().map(|fifo| (NodeIndex::new(fifo.from.0), NodeIndex::new(fifo.to.0)));
        let mut numbers = vec![0; self.pi.nodes.len()];
        for (number, nodes) in
            petgraph::algo::kosaraju_scc(&DiGraph::<(), ()>::from_edges(ends)).iter().enumerate()
        {
            nodes.iter().for_each(|node| numbers[node.index()] = number);
        }
        numbers
    }
}

impl<'a> Flattener<'a> {
    pub(super) fn add_level(&mut self, pi: &'a Pi, parent: &Parent) -> Result<()> {
        check_arguments(pi, parent)?;
        let given = |name: &str| parent.actor.and_then(|(node, values)| values.lookup(node, name));
        let values =
            Values::of(pi, |name| self.settings.parameter(&parent.prefix, name), &given, &mut self.warnings)?;
        let balance = balance(pi, &values)?;
        self.conflict = self.conflict.take().or(balance.conflict);
        for (index, node) in pi.nodes.iter().enumerate() {
            let tokens = u128::from(values.rates[index].iter().copied().fold(1, u64::max));
            let firings = u128::from(parent.firings) * u128::from(balance.firings[index]);
            if firings.saturating_mul(tokens) > MOST_IN_AN_ITERATION {
                return Err(too_large(pi, index));
            }
            self.afford(1 + node.ports.len() as u64 / 2, &node.location)?;
        }
        let pipes = pi.fifos.iter().map(|fifo| {
            (values.rate(fifo.from) > 0 && balance.firings[fifo.to.0] > 0).then(|| {
                let token_type = self.token_type(&fifo.token_type);
                [(); 2].map(|()| self.flat.network.pipe(token_type, &fifo.location))
            })
        });
        let instance = Instance { pi, parent, pipes: pipes.collect(), values, firings: balance.firings };
        check_interfaces(&instance)?;
        let idle = pi.nodes.iter().zip(&instance.firings).filter(|&(node, &firings)| {
            firings == 0 && matches!(node.kind, Kind::Actor(_) | Kind::Subgraph(_))
        });
        self.flat.left_out.extend(idle.map(|(node, _)| format!("{}{}", parent.prefix, node.name)));
        let components = instance.components();
        for (index, fifo) in pi.fifos.iter().enumerate() {
            self.add_fifo(&instance, index, components[fifo.from.0] == components[fifo.to.0])?;
        }
        (0..pi.nodes.len())
            .filter(|&node| instance.firings[node] > 0)
            .try_for_each(|node| self.add_node(&instance, node))
    }

    fn add_fifo(&mut self, instance: &Instance, index: usize, is_on_cycle: bool) -> Result<()> {
        let (pi, parent, fifo) = (instance.pi, instance.parent, &instance.pi.fifos[index]);
        let Some([produced, consumed]) = instance.pipes[index] else {
            fifo.delay.into_iter().for_each(|delay| self.add_idle_delay(instance, delay));
            return Ok(());
        };
        let delay = fifo.delay.filter(|&delay| instance.values.delays[delay] > 0);
        let firings = match delay.map(|delay| &pi.nodes[delay].kind) {
            Some(Kind::Delay(_, Level::None)) => 1,
            Some(Kind::Delay(_, Level::Local)) if parent.actor.is_some() => parent.repetitions,
            _ => 0,
        };
        let size = delay.map_or(0, |delay| instance.values.delays[delay]);
        let Some(delay) = delay.filter(|_| firings > 0) else {
            let filler = delay.and_then(|delay| instance.filler(delay, &instance.site(delay), size));
            self.add_lasting_delay(filler, (produced, size), consumed);
            return Ok(());
        };
        let site = Site { cycles: parent.firings / firings, ..instance.site(delay) };
        let total = instance.tokens(fifo) * firings;
        let step = if is_on_cycle { instance.values.rate(fifo.from) } else { instance.tokens(fifo) };
        self.afford(total / step, &site.location)?;
        let initial = self.initial_tokens(instance, delay, &site, produced);
        self.note_alike(produced, initial.0);
        let [delayed, left] = self.flat.network.restarted_delay(&site, initial, (produced, total), step);
        self.splice(delayed.0, consumed);
        self.final_tokens(instance, delay, &site, left);
        Ok(())
    }

    /// On a disabled FIFO, what is set is what is got.
    fn add_idle_delay(&mut self, instance: &Instance, delay: usize) {
        let site = instance.site(delay);
        if let Some((like, _)) =
            (0..instance.pi.nodes[delay].ports.len()).find_map(|port| instance.flow(delay, port))
        {
            let tokens = self.initial_tokens(instance, delay, &site, like);
            self.final_tokens(instance, delay, &site, tokens);
        }
    }

    fn initial_tokens(&mut self, instance: &Instance, delay: usize, site: &Site, like: PipeId) -> Flow {
        let size = instance.values.delays[delay];
        let setter = instance.flows(delay, Direction::In).pop();
        setter.unwrap_or_else(|| self.fresh_tokens(instance.filler(delay, site, size), site, (like, size)))
    }

    fn final_tokens(&mut self, instance: &Instance, delay: usize, site: &Site, (pipe, size): Flow) {
        match instance.flows(delay, Direction::Out).pop() {
            Some((getter, _)) => self.splice(pipe, getter),
            None => self.flat.network.sink(site, pipe, size),
        }
    }

    fn add_node(&mut self, instance: &Instance<'a, '_>, index: usize) -> Result<()> {
        let (node, site) = (&instance.pi.nodes[index], instance.site(index));
        let (mut inputs, mut outputs) =
            (instance.flows(index, Direction::In), instance.flows(index, Direction::Out));
        let outer = |direction| instance.parent.ports[&(node.name.as_str(), direction)];
        let inside = |(pipe, _): Flow| (pipe, instance.tokens(&instance.pi.fifos[node.ports[0].fifo]));
        match &node.kind {
            Kind::Parameter(_) | Kind::Argument(_) | Kind::Delay(..) => return Ok(()),
            Kind::Actor(refinement) => return self.add_actor(instance, index, refinement),
            Kind::Subgraph(_) => return self.add_subgraph(instance, index),
            Kind::Init(_) | Kind::End => return self.add_half(instance, index),
            Kind::Input => {
                (inputs, outputs) =
                    (Vec::from_iter(outer(Direction::In)), outputs.into_iter().map(inside).collect())
            }
            Kind::Output => {
                (inputs, outputs) =
                    (inputs.into_iter().map(inside).collect(), Vec::from_iter(outer(Direction::Out)))
            }
            Kind::Broadcast | Kind::Fork | Kind::Join | Kind::RoundBuffer => {}
        }
        let rates: Vec<_> = outputs.iter().map(|output| output.1).collect();
        let (taken, given) = (inputs.iter().map(|input| input.1).sum::<u64>(), rates.iter().sum::<u64>());
        let is_fine = match node.kind {
            Kind::Input | Kind::Broadcast => taken > 0 || given == 0,
            Kind::Join => taken == given,
            _ => taken >= given,
        };
        if !is_fine {
            let message = format!("`{}` takes {taken} tokens, and can't give {given}", node.name);
            return Err(Diagnostic::error(message).at(site.location, ""));
        } else if given == 0 {
            inputs.into_iter().for_each(|(pipe, rate)| self.flat.network.sink(&site, pipe, rate));
            return Ok(());
        }
        if matches!(node.kind, Kind::Fork) && given < taken {
            let message =
                format!("`{}` takes {taken} tokens and gives {given}, so it drops the rest", node.name);
            self.warnings.push(Diagnostic::warning(message).at(site.location.clone(), ""));
        }
        self.afford(given / taken, &site.location)?;
        inputs[1..].iter().for_each(|input| self.note_alike(inputs[0].0, input.0));
        let network = &mut self.flat.network;
        let input = network.join(&site, &inputs);
        let results = match node.kind {
            Kind::Input | Kind::Broadcast => network.broadcast(&site, input, &rates),
            Kind::Output | Kind::RoundBuffer => vec![network.last(&site, input, given)],
            _ => network.slices(&site, input, 0, &rates),
        };
        results.into_iter().zip(outputs).for_each(|(result, output)| self.splice(result.0, output.0));
        Ok(())
    }

    /// What an `end` takes in one iteration, its `init` gives in the next. Alone, they give zeros and drop tokens.
    fn add_half(&mut self, instance: &Instance, index: usize) -> Result<()> {
        let (nodes, site) = (&instance.pi.nodes, instance.site(index));
        let Some((pipe, rate)) = instance.flow(index, 0) else { return Ok(()) };
        let pairs = |init: usize, end: usize| matches!((&nodes[init].kind, &nodes[end].kind), (Kind::Init(Some(name)), Kind::End) if *name == nodes[end].name);
        let others: Vec<_> =
            (0..nodes.len()).filter(|&other| pairs(index, other) || pairs(other, index)).collect();
        let tokens = |node: usize| instance.firings[node] * instance.values.rates[node][0];
        match (&nodes[index].kind, &others[..]) {
            (Kind::End, []) => self.flat.network.sink(&site, pipe, rate),
            (_, []) => {
                let (fresh, _) = self.fresh_tokens(instance.filler(index, &site, rate), &site, (pipe, rate));
                self.splice(fresh, pipe);
            }
            (Kind::End, &[init]) if tokens(init) == tokens(index) => {
                let filler = instance.filler(init, &instance.site(init), tokens(index));
                self.add_lasting_delay(
                    filler,
                    (pipe, tokens(index)),
                    instance.flows(init, Direction::Out)[0].0,
                );
            }
            (Kind::Init(_), &[end]) if tokens(end) == tokens(index) => {}
            _ => {
                let message =
                    format!("`{}` needs one other half, which moves as many tokens", nodes[index].name);
                return Err(Diagnostic::error(message).at(site.location, ""));
            }
        }
        Ok(())
    }

    fn add_actor(
        &mut self,
        instance: &Instance,
        index: usize,
        refinement: &Option<Box<Refinement>>,
    ) -> Result<()> {
        let (node, values) = (&instance.pi.nodes[index], &instance.values);
        let path = format!("{}{}", instance.parent.prefix, node.name);
        let time = match self.settings.time(&path) {
            Some(time) => {
                values.count(node, time, &|| format!("the time of `{path}`"), &mut self.warnings)?
            }
            None => DEFAULT_TIME,
        };
        let (mut plugs, mut port_names, mut read_only, mut disabled_ports) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (number, port) in node.ports.iter().enumerate() {
            let Some((pipe, rate)) = instance.flow(index, number) else {
                disabled_ports.push(port.name.clone());
                continue;
            };
            plugs.push(Plug { pipe, direction: port.direction, rate });
            port_names.push(port.name.clone());
            read_only.push(port.is_read_only);
        }
        let (network, location) = (&mut self.flat.network, Some(node.location.clone()));
        let agent = Agent { name: node.name.clone(), role: Role::User, port_names, state: None, location };
        let agent = network.graph.agents.push(agent);
        self.flat.actors.push(Actor {
            instance: network.add(&instance.site(index), agent, time, plugs),
            is_tied_to_main_core: self.settings.is_tied_to_main_core(&path),
            path,
            refinement: refinement.clone(),
            parameters: values.named_by(node),
            replaced_tokens: None,
            read_only,
            disabled_ports,
        });
        Ok(())
    }

    fn add_subgraph(&mut self, instance: &Instance, index: usize) -> Result<()> {
        let (node, site, outer) = (&instance.pi.nodes[index], instance.site(index), instance.parent);
        if outer.depth as u64 == self.limits[Limit::Nesting] {
            return Err(self.limits.exceeded(Limit::Nesting).at(site.location, ""));
        }
        let pi = &self.project.graphs[instance.pi.subgraphs[&index]];
        let scope = Scope {
            name: Name { stem: site.name, index: None },
            entity: pi.name.as_str().into(),
            parent: outer.scope,
        };
        let ports = node.ports.iter().enumerate();
        let parent = Parent {
            actor: Some((node, &instance.values)),
            prefix: format!("{}{}/", outer.prefix, node.name),
            depth: outer.depth + 1,
            scope: Some(self.flat.network.graph.scopes.push(scope)),
            firings: site.cycles,
            repetitions: instance.firings[index],
            ports: ports
                .map(|(number, port)| ((port.name.as_str(), port.direction), instance.flow(index, number)))
                .collect(),
        };
        self.add_level(pi, &parent)
    }
}

/// Alone, a value that the subgraph doesn't take is harmless, and so is a default. Together they show a renamed port.
fn check_arguments(pi: &Pi, parent: &Parent) -> Result<()> {
    let Some((actor, _)) = parent.actor else { return Ok(()) };
    let arguments = || pi.nodes.iter().filter(|node| matches!(node.kind, Kind::Argument(_)));
    let unset = arguments().find(|node| actor.names.iter().all(|(name, _)| *name != node.name));
    let is_in_rates = |name: &str| {
        let mut words = actor
            .ports
            .iter()
            .flat_map(|port| port.rate.text.split(|it: char| !it.is_alphanumeric() && it != '_'));
        words.any(|word| word == name)
    };
    let stray =
        actor.names.iter().find(|(name, _)| arguments().all(|node| node.name != *name) && !is_in_rates(name));
    let Some((unset, (stray, _))) = unset.zip(stray) else { return Ok(()) };
    let path = parent.prefix.trim_end_matches('/');
    Err(Diagnostic::error(format!("`{path}` is given `{stray}`, which is no parameter of its subgraph"))
        .at(actor.location.clone(), "")
        .at(unset.location.clone(), format!("and nothing gives `{}`", unset.name)))
}

fn check_interfaces(instance: &Instance) -> Result<()> {
    let (parent, pi) = (instance.parent, instance.pi);
    let Some((actor, _)) = parent.actor else { return Ok(()) };
    let (path, mut unmatched) = (parent.prefix.trim_end_matches('/'), parent.ports.clone());
    for (index, node) in pi.nodes.iter().enumerate() {
        let direction = match node.kind {
            Kind::Input => Direction::In,
            Kind::Output => Direction::Out,
            _ => continue,
        };
        let (name, inner) = (node.name.as_str(), instance.values.rates[index][0]);
        let message = match unmatched.remove(&(name, direction)).map(|flow| flow.map_or(0, |flow| flow.1)) {
            Some(outer) if outer == inner => continue,
            Some(outer) => format!(
                "the {} `{name}` of `{path}` has the rate {inner} inside, and {outer} outside",
                side(direction)
            ),
            None => format!("`{path}` has no {} `{name}`, which its subgraph has", side(direction)),
        };
        return Err(Diagnostic::error(message)
            .at(node.location.clone(), "inside")
            .at(actor.location.clone(), "outside"));
    }
    match actor.ports.iter().find(|port| unmatched.contains_key(&(port.name.as_str(), port.direction))) {
        Some(port) => {
            let message = format!("the subgraph of `{path}` has no {} `{}`", side(port.direction), port.name);
            Err(Diagnostic::error(message).at(port.rate.location.clone(), ""))
        }
        None => Ok(()),
    }
}
