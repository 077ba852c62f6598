//! Seeded programs, nested from the shapes that users write, and options to plan them with.

use fastrand::Rng;
use sigmac_analysis::{Repetitions, check_liveness, deadlock_free_capacities, repetitions};
use sigmac_graph::{Group, Grouping, LinkId, Role};
use sigmac_kernel::Program;
use sigmac_machine::Machine;
use sigmac_plan::{Clusters, Goal, Method, Options, Tuning};

use crate::bodies::{Body, Form};
use crate::builder::{Builder, PLENTY, TOKEN_TYPES, Wire};

pub struct Case {
    pub program: Program,
    pub repetitions: Repetitions,
    pub options: Options,
}

/// Frames that are large enough to be sliced.
pub fn has_frames(seed: u64) -> bool {
    seed % 16 == 15
}

/// A consistent and live program of moderate size.
pub fn case(seed: u64) -> Case {
    let mut random = Rng::with_seed(seed);
    let (frames, habits) = (has_frames(seed), Habits::draw(&mut random));
    loop {
        let mut generator = Generator {
            builder: Builder::new(),
            habits,
            shape: random.fork(),
            detail: random.fork(),
            returns: Vec::new(),
        };
        generator.part(frames);
        match random.u32(..16) {
            0 => generator.part(false),
            1 => generator.loner(),
            _ => {}
        }
        let mut program = generator.builder.program;
        let graph = &mut program.graph;
        let Ok(repetitions) = repetitions(graph) else { continue };
        let tokens = graph.links.iter_enumerated().map(|(id, link)| {
            u128::from(repetitions.tokens(graph, id)) + u128::from(link.initial_tokens + link.window)
        });
        if tokens.sum::<u128>() > if frames { 60_000 } else { 4000 } {
            continue;
        }
        // Cycles with barely enough tokens are the hard ones.
        for _ in 0..30 {
            if check_liveness(graph, &repetitions).is_ok() {
                let options = options(&program, &repetitions, &mut random);
                return Case { program, repetitions, options };
            }
            graph.links[pick(&mut random, &generator.returns)].initial_tokens += 1;
        }
    }
}

/// What a program has much or little of, as faults need several like things to meet. Most are odds of one in that many.
#[derive(Clone, Copy)]
struct Habits {
    opaque: u32,
    actor: u32,
    state: u32,
    window: u32,
    delay: u32,
    cycle: u32,
    scales: &'static [u64],
}

impl Habits {
    fn draw(random: &mut Rng) -> Self {
        Self {
            opaque: pick(random, &[2, 6, 100, 100]),
            actor: pick(random, &[2, 8, 100, 100]),
            state: pick(random, &[2, 5, 100, 100]),
            window: pick(random, &[2, 4, 100]),
            delay: pick(random, &[3, 8, 100]),
            cycle: pick(random, &[3, 8, 100]),
            scales: pick(random, &[&[1][..], &[1, 1, 2], &[1, 1, 1, 2, 2, 3, 4]]),
        }
    }
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn options(program: &Program, repetitions: &Repetitions, random: &mut Rng) -> Options {
    let graph = &program.graph;
    let method = match random.u32(..8) {
        0 => Method::None,
        1..4 => {
            let (mut groups, style) = (vec![Vec::new(); random.usize(1..6)], random.u32(..3));
            for (id, instance) in
                graph.instances.iter_enumerated().filter(|&(id, _)| program.code_of(id).is_some())
            {
                let group = match style {
                    0 => random.usize(..=groups.len()),
                    1 => instance.agent.index() % groups.len(),
                    _ => id.index() * groups.len() / graph.instances.len(),
                };
                groups.get_mut(group).into_iter().for_each(|group| group.push(id));
            }
            let groups = groups.into_iter().filter(|members| !members.is_empty()).map(|members| {
                let stateless = members.iter().all(|&member| graph.agent_of(member).state.is_none());
                Group { members, pieces: if stateless { pick(random, &[1, 2, 7]) } else { 1 } }
            });
            Method::Grouped(Grouping { groups: groups.collect() })
        }
        _ => Method::Auto,
    };
    let mut options = Options::new(pick(random, &[1, 2, 7]), method, Machine::named("plain").unwrap());
    options.tuning = Tuning {
        batch_bytes: pick(random, &[1, 40, 200, 1000, 5000]),
        tile_bytes: pick(random, &[1, 30, 150, 2000]),
        fuse_bytes: pick(random, &[16, 200, 512 << 10, 512 << 10]),
        pieces: pick(random, &[None, None, Some(1), Some(2), Some(5)]),
    };
    options.max_latency = pick(random, &[None, None, None, None, Some(1.0), Some(1e5)]);
    let nanoseconds = pick(random, &[None, None, None, None, Some(10.0), Some(1e9)]);
    options.goal = nanoseconds
        .map(|nanoseconds| Goal { nanoseconds, capacities: deadlock_free_capacities(graph, repetitions) });
    let memory_bytes = pick(random, &[None, Some(2000)]);
    options.clusters = pick(random, &[None, None, None, None, Some(1), Some(3)]).map(|count| Clusters {
        count,
        shares: count,
        memory_bytes,
    });
    options
}

struct Generator {
    builder: Builder,
    /// Rewound for each sibling, so that they come out alike but for what `detail` decides.
    shape: Rng,
    detail: Rng,
    habits: Habits,
    /// The links that close cycles.
    returns: Vec<LinkId>,
}

impl Generator {
    fn one_in(&mut self, count: u32) -> bool {
        self.shape.u32(..count) == 0
    }

    fn scale(&mut self) -> u64 {
        pick(&mut self.shape, self.habits.scales)
    }

    fn token_type(&mut self) -> usize {
        let count = if self.one_in(3) { TOKEN_TYPES.len() } else { 5 };
        self.shape.usize(..count)
    }

    fn parameter(&mut self) -> u64 {
        if self.shape.bool() { 1 } else { self.detail.u64(..100) }
    }

    fn body(&mut self) -> Body {
        let form = match (self.one_in(self.habits.opaque), self.one_in(self.habits.actor)) {
            (true, false) => Form::Opaque,
            (_, true) => {
                let transitions = self.shape.u64(1..4);
                let per_start = pick(&mut self.shape, &[None, Some(1), Some(2), Some(transitions)]);
                Form::Actor { transitions, per_start }
            }
            _ => Form::Mixer,
        };
        let (stateful, prepared, overwrites) =
            (self.one_in(self.habits.state), self.one_in(8), self.one_in(8));
        let nanoseconds = pick(&mut self.shape, &[2, 10, 10, 10, 5000, 200_000]);
        Body { form, stateful, prepared, overwrites, ends: false, nanoseconds }
    }

    fn part(&mut self, frames: bool) {
        let token_type = if frames { self.shape.usize(3..5) } else { self.token_type() };
        let mut wire = self.source(PLENTY, token_type);
        let (width, height) = pick(&mut self.shape, &[(48, 48), (36, 64), (64, 40)]);
        for _ in 0..self.shape.u32(1..4) + u32::from(frames) {
            let depth = self.shape.u32(..4);
            wire = if frames { self.frame(wire, width, height) } else { self.block(wire, depth) };
        }
        self.end(wire);
    }

    fn source(&mut self, tokens: u64, token_type: usize) -> Wire {
        let (wire, scale) = (self.builder.wire(tokens, token_type), self.scale());
        if self.one_in(3) {
            let body = Body { ends: self.shape.bool(), ..self.body() };
            self.builder.user(body, 1, &[], &[&[wire]], scale);
        } else {
            self.builder.system(
                Role::Reader { stream: format!("in{}", wire.link.raw()) },
                &[],
                &[wire],
                scale,
            );
        }
        wire
    }

    fn end(&mut self, wire: Wire) {
        self.maybe_delay(wire);
        match (self.shape.u32(..6), self.body(), self.scale()) {
            (0, _, scale) => self.builder.system(Role::Sink, &[wire], &[], scale),
            (1, body, scale) => self.builder.user(Body { stateful: true, ..body }, 1, &[&[wire]], &[], scale),
            _ => self.builder.write(wire),
        }
    }

    fn maybe_delay(&mut self, wire: Wire) {
        let tokens = pick(&mut self.shape, &[1, 1, 2, 3, 4, 6, 17, 300]);
        let given = pick(&mut self.shape, &[0, 0, 1, tokens]);
        if self.one_in(self.habits.delay) {
            self.builder.delay(
                wire,
                tokens + u64::from(self.shape.u32(..4) == 0) * self.detail.u64(..3),
                given,
            );
        }
    }

    fn user(&mut self, body: Body, inputs: &[&[Wire]], outputs: &[&[Wire]]) {
        for wires in inputs {
            let window = pick(&mut self.shape, &[1, 1, 1, 1, 2, 2, 2, 3, 3, 7, 7, 150]);
            let window = if self.one_in(self.habits.window) { window } else { 0 };
            wires.iter().for_each(|&wire| self.builder.window(wire, window));
        }
        let (parameter, scale) = (self.parameter(), self.scale());
        self.builder.user(body, parameter, inputs, outputs, scale);
    }

    fn filter(&mut self, input: Wire, token_type: usize, (taken, given): (u64, u64)) -> Wire {
        let (output, body) = (self.builder.wire(input.tokens / taken * given, token_type), self.body());
        self.user(body, &[&[input]], &[&[output]]);
        output
    }

    /// The result has the input's type.
    fn block(&mut self, input: Wire, depth: u32) -> Wire {
        self.maybe_delay(input);
        let deeper = depth.saturating_sub(1);
        if depth > 0 && self.one_in(self.habits.cycle) {
            return self.feedback(input, deeper);
        }
        match self.shape.u32(..if depth == 0 { 4 } else { 18 }) {
            _ if self.builder.program.graph.links.len() > 1000 => input,
            0 => input,
            1 | 2 => self.filter(input, input.token_type, (1, 1)),
            3 => {
                let rates = (self.shape.u64(1..4), self.shape.u64(1..4));
                self.filter(input, input.token_type, rates)
            }
            4 => {
                let other = self.token_type();
                let converted = self.filter(input, other, (1, 1));
                let output = self.block(converted, deeper);
                self.filter(output, input.token_type, (1, 1))
            }
            5 | 6 => (0..2).fold(input, |wire, _| self.block(wire, deeper)),
            7 => {
                let (length, deeper) = (pick(&mut self.shape, &[2, 3, 4, 13]), deeper.min(1));
                let shape = self.shape.clone();
                (0..length).fold(input, |wire, _| {
                    self.shape = shape.clone();
                    self.block(wire, deeper)
                })
            }
            8 => self.butterflies(input),
            9 => self.product(input),
            10 => self.tangle(input),
            11 => self.idle_cycle(input, deeper),
            _ => self.fan(input, deeper),
        }
    }

    fn fork(&mut self, input: Wire, count: usize, even: bool) -> Vec<Wire> {
        let scale = self.scale();
        let mut rates: Vec<_> = (0..count)
            .map(|_| if even { scale } else { pick(&mut self.shape, &[0, 1, 1, 1, 2, 2, 3, 4]) })
            .collect();
        if rates.iter().all(|&rate| rate == 0) {
            rates[0] = 1;
        }
        match self.shape.u32(..6) {
            0 | 1 => self.builder.dup(input, count, scale),
            2 => {
                let wire = |rate: &u64| self.builder.wire(input.tokens / 2 * rate, input.token_type);
                let (branches, body): (Vec<_>, _) = (rates.iter().map(wire).collect(), self.body());
                let declared: Vec<_> = branches.chunks(if self.shape.bool() { count } else { 1 }).collect();
                self.user(body, &[&[input]], &declared);
                branches
            }
            _ => self.builder.split(input, &rates),
        }
    }

    fn gather(&mut self, branches: &[Wire], output: Option<Wire>) -> Wire {
        let tokens = branches.iter().map(|wire| wire.tokens).sum();
        let output = output.unwrap_or_else(|| self.builder.wire(tokens, branches[0].token_type));
        if output.tokens != tokens || self.one_in(4) {
            let declared: Vec<_> =
                branches.chunks(if self.shape.bool() { branches.len() } else { 1 }).collect();
            let body = self.body();
            self.user(body, &declared, &[&[output]]);
        } else {
            let scale = self.scale();
            self.builder.system(Role::Join, branches, &[output], scale);
        }
        output
    }

    fn fan(&mut self, input: Wire, depth: u32) -> Wire {
        let alike = self.shape.bool();
        let count =
            if alike { pick(&mut self.shape, &[1, 2, 2, 3, 4, 4, 6, 8, 16]) } else { self.shape.usize(1..5) };
        let (branches, shape) = (self.fork(input, count, alike), self.shape.clone());
        let mut outputs = Vec::new();
        for branch in branches {
            if alike {
                self.shape = shape.clone();
            }
            let output = if branch.tokens > 0 { self.block(branch, depth) } else { branch };
            self.maybe_delay(output);
            if !alike && outputs.iter().any(|wire: &Wire| wire.tokens > 0) && self.one_in(4) {
                self.end(output);
            } else {
                outputs.push(output);
            }
        }
        if self.one_in(8) {
            outputs.push(self.source(input.tokens, input.token_type));
        }
        if self.one_in(4) {
            self.shape.shuffle(&mut outputs);
        }
        self.gather(&outputs, None)
    }

    fn feedback(&mut self, input: Wire, depth: u32) -> Wire {
        let back = if self.one_in(4) {
            let [output, back] = [(); 2].map(|()| self.builder.wire(input.tokens, input.token_type));
            let body = self.body();
            self.user(body, &[&[input], &[back]], &[&[output], &[back]]);
            (output, back)
        } else {
            let merged = self.builder.wire(input.tokens * self.shape.u64(1..3), input.token_type);
            let (forward, even) = (self.block(merged, depth), self.shape.bool());
            let branches = self.fork(forward, 2, even);
            let back =
                if branches[1].tokens > 0 { self.block(branches[1], depth.min(1)) } else { branches[1] };
            self.gather(&[input, back], Some(merged));
            (branches[0], back)
        };
        let (output, back) = back;
        self.close(back);
        output
    }

    /// A link back that never moves a token.
    fn idle_cycle(&mut self, input: Wire, depth: u32) -> Wire {
        let idle = self.builder.wire(0, input.token_type);
        self.maybe_delay(idle);
        let merged = self.gather(&[input, idle], None);
        let forward = self.block(merged, depth);
        let (output, body) = (self.builder.wire(forward.tokens, input.token_type), self.body());
        match self.shape.bool() {
            true => self.user(body, &[&[forward]], &[&[idle], &[output]]),
            false => self.builder.system(Role::Split, &[forward], &[idle, output], 1),
        }
        output
    }

    /// A part without a source: an instance that has no ports, or a cycle that turns its initial tokens round.
    fn loner(&mut self) {
        let (token_type, body, even) = (self.token_type(), self.body(), self.shape.bool());
        if self.one_in(4) {
            return self.user(Body { form: Form::Opaque, ..body }, &[], &[]);
        }
        let back = self.builder.wire(PLENTY, token_type);
        let forward = self.block(back, 1);
        let branches = if even { self.builder.dup(forward, 2, 1) } else { self.fork(forward, 2, true) };
        self.gather(&branches[..1], Some(back));
        self.close(back);
        self.end(branches[1]);
    }

    fn close(&mut self, back: Wire) {
        let tokens = pick(&mut self.shape, &[1, 1, 1, 1, 2, 2, 3, 4, 5, 8, 12, 30, 100, 400]);
        self.builder.delay(back, tokens, pick(&mut self.shape, &[0, 1, tokens]));
        self.returns.push(back.link);
    }

    /// Layers of like agents, each on two of the wires. Some of the last layer's may lead back to the first.
    fn butterflies(&mut self, input: Wire) -> Wire {
        let (count, scale) = (pick(&mut self.shape, &[2, 4, 6, 8]), self.scale());
        let mut wires = self.builder.split(input, &vec![scale; count]);
        let looped = if self.one_in(self.habits.cycle) { count } else { 0 };
        let backs: Vec<_> =
            (0..looped).map(|_| self.builder.wire(wires[0].tokens, input.token_type)).collect();
        wires.extend(&backs);
        let (layers, arrays, shape) = (self.shape.u32(1..5), self.shape.usize(1..3), self.shape.clone());
        for layer in 1..=layers {
            let (first, second) = wires.split_at(wires.len() / 2);
            let mut pairs: Vec<_> =
                first.iter().zip(second).map(|(&first, &second)| [first, second]).collect();
            if self.one_in(3) {
                self.detail.shuffle(pairs.as_flattened_mut());
            }
            wires.clear();
            for (rank, pair) in pairs.iter().enumerate() {
                self.shape = shape.clone();
                let back = backs.get(rank).copied().filter(|_| layer == layers);
                let mut wire = || self.builder.wire(pair[0].tokens, input.token_type);
                let (outputs, body) = ([wire(), back.unwrap_or_else(wire)], self.body());
                let [taken, given] = [pair, &outputs].map(|wires| wires.chunks(arrays).collect::<Vec<_>>());
                self.user(body, &taken, &given);
                wires.extend(&outputs[..if back.is_some() { 1 } else { 2 }]);
                back.into_iter().for_each(|back| self.close(back));
            }
        }
        self.gather(&wires, None)
    }

    /// A cell for each row and column.
    fn product(&mut self, input: Wire) -> Wire {
        let (sides, size, length) =
            (self.builder.dup(input, 2, 1), self.shape.usize(2..5), self.shape.u64(1..4));
        let [rows, columns] = [(sides[0], length), (sides[1], 1)].map(|(side, rate)| {
            let lines = self.builder.split(side, &vec![rate; size]);
            lines.into_iter().map(|line| self.builder.dup(line, size, length)).collect::<Vec<_>>()
        });
        let shape = self.shape.clone();
        let cells = (0..size * size).map(|cell| {
            self.shape = shape.clone();
            let (row, column) = (rows[cell / size][cell % size], columns[cell % size][cell / size]);
            let (output, body) = (self.builder.wire(row.tokens / length, input.token_type), self.body());
            self.user(body, &[&[row], &[column]], &[&[output]]);
            output
        });
        let cells: Vec<_> = cells.collect();
        self.gather(&cells, None)
    }

    /// Forks, filters and gatherings that don't nest, and cycles that cross.
    fn tangle(&mut self, input: Wire) -> Wire {
        let count = if self.one_in(self.habits.cycle) { self.shape.usize(1..4) } else { 0 };
        let backs: Vec<_> = (0..count).map(|_| self.builder.wire(input.tokens, input.token_type)).collect();
        let mut wires = [&[input], &backs[..]].concat();
        for _ in 0..self.shape.u32(3..10) {
            self.shape.shuffle(&mut wires);
            let (wire, count) = (wires.pop().unwrap(), self.shape.usize(2..4));
            match self.shape.u32(..3) {
                0 => wires.push(self.block(wire, 0)),
                1 if !wires.is_empty() => {
                    let other = wires.pop().unwrap();
                    wires.push(self.gather(&[wire, other], None));
                }
                _ => wires.extend(self.fork(wire, count, true)),
            }
        }
        for back in backs {
            self.shape.shuffle(&mut wires);
            let wire = wires.pop().unwrap();
            let branches = self.fork(wire, 2, true);
            self.gather(&branches[..1], Some(back));
            self.close(back);
            wires.push(branches[1]);
        }
        self.gather(&wires, None)
    }

    /// An agent for each row, column or token of a frame.
    fn frame(&mut self, input: Wire, width: u64, height: u64) -> Wire {
        let (count, length, rate) = match self.shape.u32(..7) {
            0 => return self.block(input, 1),
            1 | 2 => (height, width, width),
            _ => (width, height, 1),
        };
        let stencil = Form::Stencil { back: self.shape.i64(0..4), ahead: self.shape.i64(0..4) };
        let body = if self.one_in(8) { self.body() } else { Body { form: stencil, ..Body::PURE } };
        let window = if self.one_in(6) { self.shape.u64(1..4) } else { 0 };
        let stages = pick(&mut self.shape, &[1, 1, 2, 3]);
        let sides = if self.one_in(5) { self.builder.dup(input, 2, 1) } else { vec![input] };
        self.maybe_delay(sides[0]);
        let (lines, shape) = (self.builder.split(sides[0], &vec![rate; count as usize]), self.shape.clone());
        let outputs = lines.into_iter().map(|line| {
            self.shape = shape.clone();
            self.builder.window(line, window);
            let parameter = self.parameter();
            (0..stages).fold(line, |line, stage| {
                if stage > 0 && self.one_in(3) {
                    self.maybe_delay(line);
                    self.builder.window(line, window);
                }
                self.builder.filter(body, parameter, line, length, length)
            })
        });
        let outputs: Vec<_> = outputs.collect();
        let rate = if self.one_in(6) { length } else { rate };
        let output = self.builder.join(&outputs, rate);
        sides.get(1).map_or(output, |&side| {
            let both = self.builder.wire(side.tokens, side.token_type);
            self.gather(&[output, side], Some(both))
        })
    }
}
