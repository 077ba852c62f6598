//! Builds programs from wires that know how many tokens they carry, so that all rates follow and are consistent.

use std::collections::HashMap;

use index_vec::IndexVec;
use num_integer::Integer;
use sigmac_graph::*;
use sigmac_kernel::{Code, Program, Record, Unit, UnitId};

use crate::bodies::{self, Body, Declaration, Form};

/// The tokens of a first wire: a multiple of all the rates that follow.
pub const PLENTY: u64 = (1 << 14) * 6561 * 625 * 49;
/// Bytes and alignment. Those of over 8 bytes have padding, which no kernel writes.
pub const TOKEN_TYPES: [(u64, u64); 8] =
    [(1, 1), (2, 2), (4, 4), (8, 8), (12, 4), (200, 8), (128, 128), (0, 1)];

#[derive(Clone, Copy, Debug)]
pub struct Wire {
    pub link: LinkId,
    pub tokens: u64,
    pub token_type: usize,
}

#[derive(PartialEq, Eq, Hash)]
enum AgentKey {
    System(Role),
    User(Body, Vec<Declaration>),
}

pub struct Builder {
    pub program: Program,
    agents: HashMap<AgentKey, AgentId>,
    variants: HashMap<(AgentId, Vec<u8>, Vec<Runs>), VariantId>,
}

impl Builder {
    pub fn new() -> Self {
        let mut graph = Graph::new("test");
        let token_type = |(bytes, alignment)| TokenType { name: format!("t{bytes}"), bytes, alignment };
        graph.token_types.extend(TOKEN_TYPES.map(token_type));
        let units = IndexVec::from_iter([Unit { name: "test.i".to_owned(), text: Vec::new() }]);
        let program = Program { units, code: IndexVec::new(), ..Program::without_code(graph) };
        Self { program, agents: HashMap::new(), variants: HashMap::new() }
    }

    pub fn wire(&mut self, tokens: u64, token_type: usize) -> Wire {
        let end = End {
            instance: InstanceId::new(0),
            port: 0,
            declaration: 0,
            element: None,
            rates: Runs::default(),
        };
        let link = self.program.graph.links.push(Link {
            from: end.clone(),
            to: end,
            token_type: TokenTypeId::new(token_type),
            initial_tokens: 0,
            initial_bytes: Box::default(),
            window: 0,
            name: None,
            location: None,
        });
        // Rates that grow beyond this no longer balance, and the generator tries again.
        Wire { link, tokens: tokens.min(1 << 52), token_type }
    }

    /// Adds initial tokens, of which the first `given` are not zero.
    pub fn delay(&mut self, wire: Wire, tokens: u64, given: u64) {
        let link = &mut self.program.graph.links[wire.link];
        link.initial_tokens += tokens;
        let bytes = 0..given * TOKEN_TYPES[wire.token_type].0;
        link.initial_bytes = bytes.map(|index| (index * 37 + u64::from(wire.link.raw())) as u8 | 1).collect();
    }

    pub fn window(&mut self, wire: Wire, tokens: u64) {
        self.program.graph.links[wire.link].window = tokens;
    }

    pub fn read(&mut self, token_type: usize) -> Wire {
        let wire = self.wire(PLENTY, token_type);
        self.system(Role::Reader { stream: format!("in{}", wire.link.raw()) }, &[], &[wire], 1);
        wire
    }

    pub fn write(&mut self, wire: Wire) {
        self.system(Role::Writer { stream: format!("out{}", wire.link.raw()) }, &[wire], &[], 1);
    }

    /// Rates are `scale` times the least that balance the wires.
    pub fn system(&mut self, role: Role, inputs: &[Wire], outputs: &[Wire], scale: u64) {
        let unit = unit(inputs.iter().chain(outputs));
        let rate = |wire: &Wire| wire.tokens / unit * scale;
        let branches = match role {
            Role::Split => outputs,
            Role::Join => inputs,
            _ => &[],
        };
        let rates = |wires: &[Wire], direction, are_branches: bool| {
            let each = wires.iter().zip(0..).map(|(wire, index)| match branches.len() as u64 {
                0 => (wire.link, direction, Runs::repeat(1, rate(wire))),
                count if are_branches => (wire.link, direction, Runs::only(index, count, rate(wire))),
                _ => (wire.link, direction, branches.iter().map(rate).collect()),
            });
            each.collect::<Vec<_>>()
        };
        let ports = [
            rates(inputs, Direction::In, role == Role::Join),
            rates(outputs, Direction::Out, role == Role::Split),
        ];
        let name = format!("{role:?}").split(' ').next().unwrap().to_owned();
        let agent = self.agent(AgentKey::System(role.clone()), name, role, None, 2);
        self.instance(agent, Record::default(), ports.into(), 1);
    }

    /// Each slice of wires is a port, or an array of them.
    pub fn user(&mut self, body: Body, parameter: u64, inputs: &[&[Wire]], outputs: &[&[Wire]], scale: u64) {
        let unit = unit(inputs.iter().chain(outputs).copied().flatten());
        let declared =
            inputs.iter().map(|it| (it, Direction::In)).chain(outputs.iter().map(|it| (it, Direction::Out)));
        let (mut declarations, mut ports, mut fields) = (Vec::new(), Vec::new(), vec![parameter, 0]);
        for (wires, direction) in declared {
            let rate = |wire: &Wire| wire.tokens / unit * scale;
            let visible = wires.iter().map(|wire| match direction {
                Direction::In => rate(wire) + self.program.graph.links[wire.link].window,
                Direction::Out => rate(wire),
            });
            fields.extend([wires.len() as u64, visible.min().unwrap()]);
            declarations.push(Declaration { direction, token_type: wires[0].token_type });
            let phases = body.transitions();
            let share = |total: u64, phase: u64| total * phase * phase / (phases * phases);
            let spread = |wire: &Wire| {
                let shares = (0..phases).map(|phase| share(rate(wire), phase + 1) - share(rate(wire), phase));
                if direction == Direction::In { shares.rev().collect() } else { shares.collect() }
            };
            ports.push(wires.iter().map(|wire| (wire.link, direction, spread(wire))).collect());
        }
        let code = Code {
            unit: UnitId::new(0),
            relocate: None,
            init: body.prepared.then(|| "init".to_owned()),
            fini: None,
            start: Some("start".to_owned()),
            fire: (!matches!(body.form, Form::Actor { .. })).then(|| "fire".to_owned()),
            kernel: bodies::kernel(body, &declarations),
            no_kernel: None,
            written_fields: (0..fields.len())
                .map(|field| field == 1 && (body.stateful || body.prepared))
                .collect(),
            overwrites: declarations
                .iter()
                .map(|it| body.overwrites && it.direction == Direction::In)
                .collect(),
            may_end: body.ends,
            may_block: false,
            update: None,
            changes_ahead: false,
            setup_uses_world: false,
            on_main_thread: false,
            shared: Vec::new(),
        };
        let record = Record {
            bindings: Vec::new(),
            varying: Vec::new(),
            size: 8 * fields.len() as u64,
            alignment: 8,
            bytes: fields.iter().flat_map(|field| field.to_le_bytes()).collect(),
            fields: (0..fields.len() as u64).map(|field| 8 * field..8 * field + 8).collect(),
            transitions_per_start: if let Form::Actor { per_start, .. } = body.form {
                per_start
            } else {
                Some(1)
            },
            operations: 10.0,
        };
        let (name, count) = (format!("User{}", self.agents.len()), declarations.len());
        let agent = self.agent(AgentKey::User(body, declarations), name, Role::User, Some(code), count);
        self.program.graph.agents[agent].state =
            (body.stateful || body.ends).then(|| Reason { text: "keeps state".to_owned(), location: None });
        self.instance(agent, record, ports, body.nanoseconds);
    }

    /// A user's agent that takes `taken` tokens and gives `given`.
    pub fn filter(&mut self, body: Body, parameter: u64, input: Wire, taken: u64, given: u64) -> Wire {
        let output = self.wire(input.tokens / taken * given, input.token_type);
        self.user(body, parameter, &[&[input]], &[&[output]], taken.gcd(&given));
        output
    }

    pub fn split(&mut self, input: Wire, rates: &[u64]) -> Vec<Wire> {
        let round: u64 = rates.iter().sum();
        let branches: Vec<_> =
            rates.iter().map(|rate| self.wire(input.tokens / round * rate, input.token_type)).collect();
        self.system(Role::Split, &[input], &branches, rates.iter().fold(0, |unit, rate| unit.gcd(rate)));
        branches
    }

    pub fn dup(&mut self, input: Wire, count: usize, scale: u64) -> Vec<Wire> {
        let branches: Vec<_> = (0..count).map(|_| self.wire(input.tokens, input.token_type)).collect();
        self.system(Role::Dup, &[input], &branches, scale);
        branches
    }

    pub fn join(&mut self, branches: &[Wire], scale: u64) -> Wire {
        let output = self.wire(branches.iter().map(|wire| wire.tokens).sum(), branches[0].token_type);
        self.system(Role::Join, branches, &[output], scale);
        output
    }

    fn agent(
        &mut self,
        key: AgentKey,
        name: String,
        role: Role,
        code: Option<Code>,
        ports: usize,
    ) -> AgentId {
        *self.agents.entry(key).or_insert_with(|| {
            self.program.code.push(code);
            let port_names = (0..ports).map(|port| format!("port{port}")).collect();
            self.program.graph.agents.push(Agent { name, role, port_names, state: None, location: None })
        })
    }

    fn instance(
        &mut self,
        agent: AgentId,
        record: Record,
        declared: Vec<Vec<(LinkId, Direction, Runs)>>,
        time: u64,
    ) {
        let rates: Vec<_> = declared.iter().flatten().map(|(.., rates)| rates.clone()).collect();
        let times = Runs::repeat(rates.first().map_or(1, Runs::transitions), time);
        let variant = self.variants.entry((agent, record.bytes.clone(), rates));
        let variant = *variant.or_insert_with(|| self.program.records.push(record));
        let graph = &mut self.program.graph;
        let (instance, mut ports) = (graph.instances.next_idx(), Vec::new());
        for (array, declaration) in declared.into_iter().zip(0..) {
            for ((link, direction, rates), element) in array.into_iter().zip(0..) {
                let end =
                    End { instance, port: ports.len() as u32, declaration, element: Some(element), rates };
                match direction {
                    Direction::In => graph.links[link].to = end,
                    Direction::Out => graph.links[link].from = end,
                }
                ports.push(Port { link, direction });
            }
        }
        let name = Name { stem: graph.agents[agent].name.to_lowercase().into(), index: Some(instance.raw()) };
        let (scope, overlaps_itself, pin, location) = (None, false, None, None);
        graph.instances.push(Instance {
            name,
            scope,
            agent,
            variant,
            ports,
            times,
            overlaps_itself,
            pin,
            location,
        });
    }
}

fn unit<'a>(wires: impl Iterator<Item = &'a Wire>) -> u64 {
    wires.fold(0, |unit, wire| unit.gcd(&wire.tokens)).max(1)
}
