//! Puts the parts of a split process in the place of each of its instances. `support/split.h` describes their ports.

use rustc_hash::FxHashMap;
use sigmac_graph::{
    Agent, AgentId, Diagnostic, Direction, End, Instance, InstanceId, Link, LinkId, Name, Port, Reason, Runs,
    Scope, TokenType, TokenTypeId, VariantId,
};
use sigmac_kernel::{Code, Program, Record};

use super::{Block, Role, Split};

/// The `long long`s of an `sc_split` before its table of ports.
const STATE_WORDS: usize = 16;
const BLOCK_WORD: usize = 11;
/// Keeps what a part writes at each iteration off the cache lines of other records.
const STATE_ALIGNMENT: u64 = 64;

/// The name of a C function of the part of the split with that number.
pub fn part_entry(split: &Split, number: usize, role: Role, entry: &str) -> String {
    format!("sc_{}__split{number}_{}_{entry}", split.definition.identifier(), role_name(role))
}

fn role_name(role: Role) -> &'static str {
    ["deal", "copy", "collect"][role as usize]
}

struct Rewirer<'a> {
    program: &'a mut Program,
    split: &'a Split<'a>,
    /// By role.
    agents: [Option<AgentId>; 3],
    /// By the original variant, the role and the copy's number.
    variants: FxHashMap<(VariantId, usize, u32), VariantId>,
    turn: TokenTypeId,
    report: TokenTypeId,
}

/// One of the original instance's ports.
#[derive(Clone)]
struct Original {
    link: LinkId,
    end: End,
    window: u64,
    token_type: TokenTypeId,
}

pub fn rewire(program: &mut Program, split: &mut Split, number: usize) -> Result<(), Diagnostic> {
    let largest = split.instances.iter().map(|&id| program.record_of(id).size).max().unwrap_or(0);
    split.state_offset = largest.next_multiple_of(STATE_ALIGNMENT);
    let mut token_type = |name: &str, bytes, alignment| {
        program.graph.token_types.push(TokenType { name: name.into(), bytes, alignment })
    };
    let (turn, report) = (token_type("turn", 1, 1), token_type("report", 16, 8));
    let mut rewirer =
        Rewirer { program, split, agents: [None; 3], variants: FxHashMap::default(), turn, report };
    for role in [Role::Dealer, Role::Copy, Role::Collector]
        .into_iter()
        .filter(|&role| role != Role::Dealer || split.filters)
    {
        rewirer.agents[role as usize] = Some(rewirer.add_agent(role, number));
    }
    split.instances.iter().try_for_each(|&instance| rewirer.replace(instance))
}

impl Rewirer<'_> {
    fn runs_the_agent(&self, role: Role) -> bool {
        role != Role::Collector || !self.split.tells
    }

    /// Its ports are declared as the original's, then as their counterparts among the parts, then `turn` and `report`.
    fn add_agent(&mut self, role: Role, number: usize) -> AgentId {
        let first = self.split.instances[0];
        let (agent, code) =
            (self.program.graph.agent_of(first), self.program.code_of(first).expect("user agents have code"));
        let counterparts = agent.port_names.iter().map(|name| format!("{name}_of_copies"));
        let port_names: Vec<_> = agent
            .port_names
            .iter()
            .cloned()
            .chain(counterparts)
            .chain(["turn".into(), "report".into()])
            .collect();
        let runs = self.runs_the_agent(role);
        let reason =
            Reason { text: "is part of a split process".into(), location: Some(self.split.location.clone()) };
        let entry = |name| part_entry(self.split, number, role, name);
        let mut overwrites: Vec<_> = code.overwrites.iter().map(|&it| it && runs).collect();
        overwrites.resize(port_names.len(), false);
        let code = Code {
            unit: code.unit,
            relocate: code.relocate.clone().filter(|_| runs),
            init: code.init.clone().filter(|_| runs),
            fini: runs.then(|| entry("fini")),
            start: Some(entry("start")),
            fire: None,
            kernel: None,
            no_kernel: Some(reason.clone()),
            written_fields: vec![true],
            overwrites,
            may_end: code.may_end && runs,
            may_block: false,
            update: None,
            changes_ahead: false,
            setup_uses_world: false,
            on_main_thread: false,
            shared: code.shared.clone(),
        };
        // Timings of the agent hold for its copies, as far as they have its one transition.
        let keeps_name = role == Role::Copy && self.program.graph.instances[first].transitions() == 1;
        let name =
            if keeps_name { agent.name.clone() } else { format!("{}_{}", agent.name, role_name(role)) };
        let agent = Agent { name, port_names, state: Some(reason), ..agent.clone() };
        self.program.code.push(Some(code));
        let id = self.program.graph.agents.push(agent);
        self.program.graph.dynamic_agents.push(id);
        id
    }

    fn variant(
        &mut self,
        original: &Instance,
        ports: &[(Direction, Original)],
        role: Role,
        number: u32,
    ) -> VariantId {
        if let Some(&known) = self.variants.get(&(original.variant, role as usize, number)) {
            return known;
        }
        let (split, runs) = (self.split, self.runs_the_agent(role));
        let count = |direction, before: usize| {
            ports[..before].iter().filter(|port| port.0 == direction).count() as u64
        };
        let [inputs, outputs] =
            [Direction::In, Direction::Out].map(|direction| count(direction, ports.len()));
        let mut words = vec![
            role as u64,
            number.into(),
            split.ways.into(),
            inputs,
            outputs,
            split.filters.into(),
            split.tells.into(),
        ];
        words.resize(STATE_WORDS, 0);
        words[BLOCK_WORD] = if let Block::Fixed(block) = split.block { block } else { 0 };
        let mut indices = [0, 0];
        for (direction, port) in ports.iter().filter(|port| runs || port.0 == Direction::Out) {
            let (is_input, token_type) =
                (*direction == Direction::In, &self.program.graph.token_types[port.token_type]);
            words.extend([
                is_input.into(),
                indices[usize::from(is_input)],
                token_type.bytes,
                token_type.alignment,
                port.window,
            ]);
            indices[usize::from(is_input)] += 1;
        }
        let record = &self.program.records[original.variant];
        let mut bytes = if runs { record.bytes.clone() } else { Vec::new() };
        bytes.resize(split.state_offset as usize, 0);
        bytes.extend(words.into_iter().flat_map(u64::to_ne_bytes));
        let alignment = record.alignment.max(STATE_ALIGNMENT);
        let size = (bytes.len() as u64).next_multiple_of(alignment);
        let operations = record.operations * self.share_of_work(role);
        let fields = std::iter::once(0..size).collect();
        let id = self.program.records.push(Record {
            bindings: Vec::new(),
            varying: Vec::new(),
            size,
            alignment,
            bytes,
            fields,
            transitions_per_start: None,
            operations,
        });
        self.variants.insert((original.variant, role as usize, number), id);
        id
    }

    fn share_of_work(&self, role: Role) -> f64 {
        if role == Role::Copy { 1.0 / f64::from(self.split.ways) } else { self.split.steering_share }
    }

    fn replace(&mut self, id: InstanceId) -> Result<(), Diagnostic> {
        let (split, graph) = (self.split, &mut self.program.graph);
        let original = graph.instances[id].clone();
        let describe = |&port: &Port| {
            let Link { window, token_type, .. } = graph.links[port.link];
            let window = if port.direction == Direction::In { window } else { 0 };
            (port.direction, Original { link: port.link, end: graph.end(port).clone(), window, token_type })
        };
        let ports: Vec<_> = original.ports.iter().map(describe).collect();
        let side = |direction| ports.iter().filter(move |port| port.0 == direction).map(|port| &port.1);
        let declared = graph.agent_of(id).port_names.len() as u32;
        let entity = graph.agent_of(id).name.as_str().into();
        let scope =
            Some(graph.scopes.push(Scope { name: original.name.clone(), entity, parent: original.scope }));

        // The first copy takes the instance's number, and so its goals.
        let mut add = |role: Role, number: u32| {
            let instance = Instance {
                name: Name { stem: role_name(role).into(), index: (role == Role::Copy).then_some(number) },
                scope,
                agent: self.agents[role as usize]?,
                variant: self.variant(&original, &ports, role, number),
                ports: Vec::new(),
                times: Runs::repeat(1, (original.times.total() as f64 * self.share_of_work(role)) as u64),
                ..original.clone()
            };
            let instances = &mut self.program.graph.instances;
            if (role, number) != (Role::Copy, 0) {
                return Some(instances.push(instance));
            }
            instances[id] = instance;
            Some(id)
        };
        let dealer = add(Role::Dealer, 0);
        let copies: Vec<_> = (0..split.ways).filter_map(|number| add(Role::Copy, number)).collect();
        let collector = add(Role::Collector, 0).expect("every split has a collector");
        if let Some(&ending) = self.program.endings.get(&id) {
            let parts = copies.iter().copied().chain(dealer).chain([collector]);
            self.program.endings.extend(parts.map(|part| (part, ending)));
        }

        // Each instance's ports must be added in their order, so links are made first and attached later.
        let readers = dealer.map_or(copies.clone(), |dealer| vec![dealer]);
        let mut collector_inputs = Vec::new();
        for port in side(Direction::In) {
            let mut links =
                self.duplicate(&original, scope, port, readers.len() + usize::from(!split.tells))?;
            collector_inputs.extend(links.split_off(readers.len()).into_iter().map(|link| (link, port)));
            readers.iter().zip(links).for_each(|(&reader, link)| {
                self.attach(link, Direction::In, reader, port.end.declaration, port.end.element)
            });
        }
        for (from, direction) in [(dealer, Direction::In), (Some(collector), Direction::Out)] {
            let Some(node) = from else { continue };
            for (number, &copy) in (0..).zip(&copies) {
                for port in side(direction) {
                    let link = self.link(port.token_type, 0);
                    let element = Some(port.end.element.unwrap_or(0) * split.ways + number);
                    self.attach(link, direction, copy, port.end.declaration, port.end.element);
                    self.attach(link, opposite(direction), node, declared + port.end.declaration, element);
                }
            }
        }
        side(Direction::Out).for_each(|port| {
            self.attach(port.link, Direction::Out, collector, port.end.declaration, port.end.element)
        });
        let signals = [
            (dealer, Direction::In, self.turn, 0),
            (split.tells.then_some(collector), Direction::Out, self.report, 1),
        ];
        for (node, direction, token_type, index) in signals {
            for (number, &copy, node) in
                (0..).zip(&copies).filter_map(|(number, copy)| Some((number, copy, node?)))
            {
                let link = self.link(token_type, 0);
                self.attach(link, direction, copy, 2 * declared + index, None);
                self.attach(link, opposite(direction), node, 2 * declared + index, Some(number));
            }
        }
        collector_inputs.into_iter().for_each(|(link, port)| {
            self.attach(link, Direction::In, collector, port.end.declaration, port.end.element)
        });
        Ok(())
    }

    /// A link whose ends are still to be attached.
    fn link(&mut self, token_type: TokenTypeId, window: u64) -> LinkId {
        let end = End {
            instance: InstanceId::new(0),
            port: 0,
            declaration: 0,
            element: None,
            rates: Runs::default(),
        };
        let location = Some(self.split.location.clone());
        let link = Link {
            from: end.clone(),
            to: end,
            token_type,
            initial_tokens: 0,
            initial_bytes: Box::default(),
            window,
            name: None,
            location,
        };
        self.program.graph.links.push(link)
    }

    /// Makes the link the instance's next port.
    fn attach(
        &mut self,
        link: LinkId,
        direction: Direction,
        instance: InstanceId,
        declaration: u32,
        element: Option<u32>,
    ) {
        let graph = &mut self.program.graph;
        let ports = &mut graph.instances[instance].ports;
        let end = End { instance, port: ports.len() as u32, declaration, element, rates: Runs::repeat(1, 1) };
        ports.push(Port { link, direction });
        *if direction == Direction::In { &mut graph.links[link].to } else { &mut graph.links[link].from } =
            end;
    }

    /// Links that each carry the input's tokens, through a `Dup` if they are several.
    fn duplicate(
        &mut self,
        original: &Instance,
        scope: Option<sigmac_graph::ScopeId>,
        input: &Original,
        count: usize,
    ) -> Result<Vec<LinkId>, Diagnostic> {
        if count == 1 {
            return Ok(vec![input.link]);
        }
        let graph = &mut self.program.graph;
        let (source, name) = (
            &graph.links[input.link].from,
            &graph.agents[original.agent].port_names[input.end.declaration as usize],
        );
        if source.rates.largest() == 0 {
            let error = Diagnostic::error(format!(
                "cannot split `{}` this way: nothing writes to its port `{name}`",
                original.name
            ));
            return Err(error.at(original.location.clone(), "").help("use `input=filter,output=told`"));
        }
        let name = Name { stem: format!("{name}_for_all").into(), index: input.end.element };
        let agent =
            graph.agents.position(|agent| agent.role == sigmac_graph::Role::Dup).unwrap_or_else(|| {
                self.program.code.push(None);
                let port_names = vec!["input".into(), "output".into()];
                graph.agents.push(Agent {
                    name: "Dup".into(),
                    role: sigmac_graph::Role::Dup,
                    port_names,
                    state: None,
                    location: None,
                })
            });
        let variant = self.program.records.push(Record { alignment: 1, ..Record::default() });
        let instance = Instance {
            name,
            scope,
            agent,
            variant,
            ports: Vec::new(),
            times: Runs::repeat(1, 0),
            ..original.clone()
        };
        let dup = graph.instances.push(instance);
        graph.links[input.link].window = 0;
        self.attach(input.link, Direction::In, dup, 0, None);
        let branch = |element| {
            let link = self.link(input.token_type, input.window);
            self.attach(link, Direction::Out, dup, 1, Some(element));
            link
        };
        Ok((0..count as u32).map(branch).collect())
    }
}

fn opposite(direction: Direction) -> Direction {
    if direction == Direction::In { Direction::Out } else { Direction::In }
}
