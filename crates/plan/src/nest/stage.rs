//! One stage of a nest: the loops over members and firings, around a body whose ports are bound to addresses.

use std::ops::Range;

use index_vec::IndexVec;
use sigmac_graph::InstanceId;
use sigmac_kernel::build::{
    add, as_integer, binary, cast, compare, load, long, multiply, new_memory, place, read, subtract,
};
use sigmac_kernel::intrinsic::begins_transition;
use sigmac_kernel::walk;
use sigmac_kernel::{
    BinaryOperator, Comparison, Expression, Kernel, MemoryId, Place, Scalar, Statement, Storage, Token,
    VariableId,
};

use sigmac_lanes::body::{CYCLE, drop_transitions, limit_transitions};

use super::axes::Axes;
use super::fields::{LARGEST_CONSTANT, Sharing};
use super::live::LiveTable;
use super::{Builder, Pointer, count_to, port_groups, sum};
use crate::fold::{Bundle, Fold, FoldId, Form, Reach, Slice, declarations, promise_inputs, specialise};
use crate::grid;
use crate::network::{Access, Dimension, NodeId, Shape};

/// A loop's counter, trip count and whether its passes are independent.
type Loop = (VariableId, i64, bool);

/// Where one firing's tokens of a port, or of ports that lie alike, are.
struct Tokens<'a> {
    ports: Range<usize>,
    access: &'a Access,
    bundle: &'a Bundle,
    memory: MemoryId,
    /// Bytes to the oldest token: the part that all members share, and each member's for each of the ports.
    shared: Expression,
    own: Vec<i64>,
    /// Otherwise `own` is only of the members that the first step fires.
    is_anchored: bool,
    /// How the tokens, window included, lie from there, in positions.
    dimensions: Vec<Dimension>,
}

struct Stage<'a> {
    fold: &'a Fold,
    instances: Vec<InstanceId>,
    /// Over the members that a step fires, and over all of them.
    fired: Axes,
    all: Axes,
    /// Which pass of the body's loop a step makes.
    pass: Expression,
    /// Which of the fold's steps in one of the nest's it is, and which firing in that.
    repeat: Expression,
    firing: Expression,
    tokens: Vec<Tokens<'a>>,
}

impl<'a> Builder<'a> {
    pub(super) fn stage(&mut self, ids: &[FoldId]) -> Vec<Statement> {
        let folded = self.folded;
        let fold = &folded.folds[ids[0]];
        let members: Vec<_> = ids.iter().flat_map(|&id| folded.folds[id].members.iter().copied()).collect();
        let repeats = fold.steps / self.layout.steps;
        let (repeat_counter, repeat) = self.counter("repeat");
        let (fired, slices) = match fold.slice {
            Slice::Whole => (members.len(), 1),
            Slice::Members { inner } => (inner as usize, members.len() as i64 / inner),
            Slice::Passes { count } | Slice::Firings { count } => (members.len(), count),
        };
        let pass = if fold.reaches.iter().any(Reach::is_anchored) {
            // A call stays within a block.
            let first =
                binary(BinaryOperator::Remainder, read(&self.kernel, self.first), long(slices / repeats));
            sum(0, [(add(first, read(&self.kernel, self.step)), repeats), (repeat.clone(), 1)])
        } else if repeats % slices == 0 {
            if repeats == slices {
                repeat.clone()
            } else {
                binary(BinaryOperator::Remainder, repeat.clone(), long(slices))
            }
        } else {
            let step = add(read(&self.kernel, self.first), read(&self.kernel, self.step));
            binary(BinaryOperator::Remainder, sum(0, [(step, repeats), (repeat.clone(), 1)]), long(slices))
        };
        let (firing_loops, firings) = self.firing_loops(fold);
        let tokens = self.locate(ids, fired, &repeat, &firings, &pass);
        let boundaries = tokens.iter().flat_map(|it| {
            grid::boundaries(&it.own.iter().copied().step_by(it.ports.len()).take(fired).collect::<Vec<_>>())
        });
        let mut member_loops = Vec::new();
        let mut axes = Axes::default();
        for count in grid::counts(boundaries.collect::<Vec<_>>(), fired as i64) {
            let (counter, digit) = self.counter("member");
            member_loops.push((counter, count, ids.len() == 1));
            axes = axes.outside(digit, count);
        }
        let all = if fired < members.len() { axes.outside(pass.clone(), slices) } else { axes.clone() };
        let instances = members.iter().filter_map(|&member| folded.instance(member)).collect();
        let stage =
            Stage { fold, instances, fired: axes, all, pass, repeat, firing: firings.index(), tokens };
        let (blame, body) = match fold.form {
            Form::Copy => (None, self.copy_body(&stage)),
            Form::Opaque => (Some(self.blame(&stage)), self.opaque_body(&stage)),
            _ => {
                let body = self.kernel_body(&stage, ids, &members);
                let mut traps = false;
                walk::each_expression(&body, &mut |node| traps |= walk::traps(node));
                (traps.then(|| self.blame(&stage)), body)
            }
        };
        let body = self.if_counted(&stage, body);
        // An instance with state makes all its firings in a row, so that the state can stay in registers.
        let repeat_loop = (repeat_counter, repeats, fold.stateless);
        let repeats_outside = fold.stateless && ids.len() == 1 && !stage.has_few_planes(fired, repeats);
        let inner = firing_loops.into_iter().chain((!repeats_outside).then_some(repeat_loop));
        let body = blame.into_iter().chain(wrap(inner, body)).collect();
        wrap(member_loops.into_iter().chain(repeats_outside.then_some(repeat_loop)), body)
    }

    /// An `I64`: the cycles that the instance has made. Unless `modulus` is 0, only its remainder by that is right.
    fn cycle(&self, stage: &Stage, modulus: i64) -> Expression {
        let fold = stage.fold;
        let (repeats, slices) = (fold.steps / self.layout.steps, fold.steps / fold.whole_steps());
        let (first, step) = (read(&self.kernel, self.first), read(&self.kernel, self.step));
        if matches!(fold.slice, Slice::Members { .. } | Slice::Passes { .. }) {
            let slice = sum(0, [(add(first, step), repeats), (stage.repeat.clone(), 1)]);
            let whole = binary(BinaryOperator::Divide, slice, long(slices));
            return sum(0, [(whole, fold.cycles), (stage.firing.clone(), 1)]);
        }
        let each = fold.cycles / slices;
        let remainder = |of| binary(BinaryOperator::Remainder, of, long(modulus));
        let before = match modulus {
            0 => multiply(first, long(repeats * each)),
            _ => remainder(multiply(remainder(first), long(repeats * each % modulus))),
        };
        sum(0, [(before, 1), (step, repeats * each), (stage.repeat.clone(), each), (stage.firing.clone(), 1)])
    }

    /// A copy is of no instance, and is harmless on tokens that nobody has written.
    fn if_counted(&mut self, stage: &Stage, mut body: Vec<Statement>) -> Vec<Statement> {
        let Some((limits, first)) = self.limits.filter(|_| !stage.instances.is_empty()) else {
            drop_transitions(&mut body);
            return body;
        };
        let offsets: Vec<_> =
            stage.instances.iter().map(|it| 8 * (i64::from(it.raw()) - i64::from(first.raw()))).collect();
        let limit = load(Scalar::I64, limits, stage.all.choose(&mut self.kernel, &offsets));
        let transitions = self.folded.program.graph.instances[stage.instances[0]].transitions() as i64;
        let made = sum(0, [(self.cycle(stage, 0), transitions)]);
        if walk::any_statement(&body, &begins_transition) {
            body = limit_transitions(&mut self.kernel, body, subtract(limit.clone(), made.clone()));
        }
        vec![Statement::If(compare(Comparison::Less, made, limit), body, Vec::new())]
    }

    /// Where steps are slices of the firings, they stand for the outermost loop.
    fn firing_loops(&mut self, fold: &Fold) -> (Vec<Loop>, Axes) {
        let (mut loops, mut axes, mut counts) =
            (Vec::new(), Axes::default(), self.folded.firing_counts(fold));
        counts.pop_if(|_| matches!(fold.slice, Slice::Firings { .. }));
        for count in counts {
            let (counter, digit) = self.counter("firing");
            loops.push((counter, count, fold.stateless));
            axes = axes.outside(digit, count);
        }
        (loops, axes)
    }

    fn locate(
        &self,
        ids: &[FoldId],
        fired: usize,
        repeat: &Expression,
        firings: &Axes,
        pass: &Expression,
    ) -> Vec<Tokens<'a>> {
        let folded = self.folded;
        let fold = &folded.folds[ids[0]];
        let groups: Vec<_> = ids.iter().map(|&id| port_groups(folded, id)).collect();
        let locate_group = |(group, (ports, reach)): (usize, &(Range<usize>, Reach))| {
            let (access, bundle) = (folded.access(fold.members[0], ports.start), &folded.bundles[reach.ring]);
            let shape = &folded.network.shapes[access.shape];
            let (dimensions, blocks) = folded.network.firing_shape(access);
            let frame = self.frame(reach, fold.steps);
            let mut own = Vec::new();
            for (&id, groups) in ids.iter().zip(&groups) {
                let frame = self.frame(&groups[group].1, fold.steps);
                for &member in
                    folded.folds[id].members.iter().take(if reach.is_anchored() { usize::MAX } else { fired })
                {
                    own.extend(folded.network.nodes[member].ports[ports.clone()].iter().map(|access| {
                        let position = access.offset + shape.position(-access.window);
                        frame.origin
                            + folded.homes[access.stream].plane * frame.plane_bytes
                            + position * bundle.token_bytes
                    }));
                }
            }
            let (advance, firings) = match fold.slice {
                _ if !reach.is_anchored() => (folded.stride(reach.ring, fold.steps), firings.clone()),
                Slice::Firings { count } => (0, firings.outside(pass.clone(), count)),
                _ => (0, firings.clone()),
            };
            let terms = [
                (read(&self.kernel, self.step), frame.step_bytes),
                (repeat.clone(), advance * bundle.token_bytes),
                (position(&blocks, &firings), bundle.token_bytes),
            ];
            Tokens {
                ports: ports.clone(),
                access,
                bundle,
                memory: frame.memory,
                shared: sum(0, terms),
                own,
                is_anchored: reach.is_anchored(),
                dimensions,
            }
        };
        groups[0].iter().enumerate().map(locate_group).collect()
    }

    /// Bytes to the oldest token of a firing on one of the ports.
    fn start(&mut self, stage: &Stage, tokens: &Tokens, element: Expression) -> Expression {
        let members = if tokens.is_anchored { &stage.all } else { &stage.fired };
        let own = members.inside(element, tokens.ports.len() as i64).choose(&mut self.kernel, &tokens.own);
        add(tokens.shared.clone(), own)
    }

    fn blame(&mut self, stage: &Stage) -> Statement {
        let first = i64::from(stage.instances[0].raw());
        let base = self.argument("first_instance", Pointer::Table(first.to_le_bytes().to_vec()));
        let numbers: Vec<_> =
            stage.instances.iter().map(|instance| i64::from(instance.raw()) - first).collect();
        Statement::Blame(add(load(Scalar::I64, base, long(0)), stage.all.choose(&mut self.kernel, &numbers)))
    }

    fn copy_body(&mut self, stage: &Stage) -> Vec<Statement> {
        let [from, to] =
            [0, 1].map(|port| (stage.tokens[port].memory, self.start(stage, &stage.tokens[port], long(0))));
        self.copy_token(stage.tokens[0].bundle, from, to)
    }

    /// A local array for `groups`, a row of `row` tokens for each port, filled before the body or emptied after it.
    fn stage_in_array(
        &mut self,
        stage: &Stage,
        groups: &[Tokens],
        row: i64,
        around: &mut [Vec<Statement>; 2],
    ) -> MemoryId {
        let array = new_memory(&mut self.kernel, "tokens", Storage::Local);
        let (first, bytes) = (groups[0].ports.start, groups[0].bundle.token_bytes);
        around[0].push(Statement::Allocate(
            array,
            long(groups.iter().map(|it| it.ports.len() as i64).sum::<i64>() * row * bytes),
        ));
        for tokens in groups {
            let (counter, element) = self.counter("port");
            let mut loops = Vec::new();
            let (mut axes, mut position) = (Axes::default(), Vec::new());
            for dimension in &tokens.dimensions {
                let (counter, digit) = self.counter("token");
                loops.push((counter, dimension.count, true));
                position.push((digit.clone(), dimension.stride * bytes));
                axes = axes.outside(digit, dimension.count);
            }
            loops.push((counter, tokens.ports.len() as i64, true));
            let there = (tokens.memory, add(self.start(stage, tokens, element.clone()), sum(0, position)));
            let here = (
                array,
                sum(
                    (tokens.ports.start - first) as i64 * row * bytes,
                    [(element, row * bytes), (axes.index(), bytes)],
                ),
            );
            let copy = if tokens.access.writes {
                self.copy_token(tokens.bundle, here, there)
            } else {
                self.copy_token(tokens.bundle, there, here)
            };
            around[usize::from(tokens.access.writes)].extend(wrap(loops, copy));
        }
        array
    }

    fn opaque_body(&mut self, stage: &Stage) -> Vec<Statement> {
        let graph = &self.folded.program.graph;
        let code =
            self.folded.program.code_of(stage.instances[0]).expect("opaque folds are of users' agents");
        self.unit = Some(code.unit);
        let mut live = self.open_live_table(stage.fold, &stage.instances);
        let mut places = self.bind_records(&stage.instances, stage.all.index(), live.as_mut()).to_vec();
        let mut around = [self.find_version(stage, live), Vec::new()];
        for (tokens, &port) in stage.tokens.iter().zip(&graph.instances[stage.instances[0]].ports) {
            let overwritten = !tokens.access.writes && code.overwrites[graph.end(port).declaration as usize];
            places.push(if !overwritten && tokens.dimensions.iter().all(|dimension| dimension.stride == 1) {
                place(tokens.memory, self.start(stage, tokens, long(0)))
            } else {
                place(
                    self.stage_in_array(stage, std::slice::from_ref(tokens), tokens.count(), &mut around),
                    long(0),
                )
            });
        }
        around[0]
            .push(Statement::Opaque(code.fire.as_deref().expect("opaque folds have a body").into(), places));
        around.concat()
    }

    fn kernel_body(&mut self, stage: &Stage, ids: &[FoldId], members: &[NodeId]) -> Vec<Statement> {
        let (folded, program) = (self.folded, self.folded.program);
        let agent = program.graph.instances[stage.instances[0]].agent;
        let shared =
            || specialise(folded, members, |field, bytes| self.sharing.allows(program, agent, field, bytes));
        let fully = || specialise(folded, members, |_, _| true).expect("the fold has a kernel");
        let mut body = stage.fold.body.as_deref().cloned().or_else(shared).unwrap_or_else(fully);
        if let (&[id], Sharing::Specialise) = (ids, self.sharing) {
            promise_inputs(folded, id, &mut body);
        }
        self.adopt_variables(&mut body);
        self.close_fields(&mut body, &stage.instances, &stage.all);
        walk::each_expression_mut(&mut body.body, &mut |node| match node {
            Expression::Call(_, name, modulus) if **name == *CYCLE => {
                *node = self.cycle(stage, as_integer(&modulus[0]).expect("a modulus is a constant"));
            }
            _ => {}
        });
        let pass =
            matches!(stage.fold.slice, Slice::Passes { .. }).then(|| take_one_pass(&mut body, &stage.pass));

        let written = walk::written(&body.body);
        let declared = declarations(program, &folded.network.nodes[members[0]]);
        let (mut around, mut records) = ([Vec::new(), Vec::new()], None);
        let mut used = vec![false; body.memories.len()];
        walk::each_access(&body.body, &mut |place, _, _| used[place.memory.index()] = true);
        let mut bindings = IndexVec::<MemoryId, _>::new();
        let mut live = self.open_live_table(stage.fold, &stage.instances);
        for (id, memory) in body.memories.iter_enumerated() {
            bindings.push(match memory.storage {
                Storage::Field { index } if used[id.index()] => Binding::Field(self.bind_field(
                    &body,
                    id,
                    index,
                    &stage.instances,
                    &mut records,
                    live.as_mut(),
                )),
                Storage::Port { declaration }
                    if used[id.index()] && !declared[declaration as usize].is_empty() =>
                {
                    let ports = &declared[declaration as usize];
                    let first = stage.tokens.partition_point(|tokens| tokens.ports.start < ports.start);
                    let groups = &stage.tokens
                        [first..stage.tokens.partition_point(|tokens| tokens.ports.start < ports.end)];
                    let row = groups.iter().map(Tokens::count).max().expect("there are ports");
                    match groups {
                        [tokens]
                            if tokens.dimensions.len() <= 1
                                && (tokens.access.writes || !written.contains(&id)) =>
                        {
                            Binding::InPlace(tokens)
                        }
                        _ => Binding::Array(
                            self.stage_in_array(stage, groups, row, &mut around),
                            row,
                            groups[0].bundle.token_bytes,
                        ),
                    }
                }
                Storage::Local => Binding::Memory(self.kernel.memories.push(memory.clone())),
                Storage::Constant(ref bytes) if used[id.index()] && bytes.len() > LARGEST_CONSTANT => {
                    Binding::Memory(self.argument(&memory.name, Pointer::Constant(bytes.clone())))
                }
                Storage::Constant(_) if used[id.index()] => {
                    Binding::Memory(self.kernel.memories.push(memory.clone()))
                }
                _ => {
                    Binding::Memory(new_memory(&mut self.kernel, "unused", Storage::Constant([0; 8].into())))
                }
            });
        }
        walk::each_statement_mut(&mut body.body, &mut |statement| {
            if let Statement::Allocate(memory, _) = statement
                && let Binding::Memory(adopted) = bindings[*memory]
            {
                *memory = adopted;
            }
        });
        walk::each_place_mut(&mut body.body, &mut |old| {
            *old = Place { values: old.values, ..self.rebind(stage, &bindings[old.memory], old, pass) }
        });
        around[0].extend(self.find_version(stage, live));
        around[0].append(&mut body.body);
        around.concat()
    }

    fn find_version(&mut self, stage: &Stage, live: Option<LiveTable>) -> Vec<Statement> {
        live.map_or(Vec::new(), |table| self.close_live_table(table, self.cycle(stage, 0)))
    }

    fn adopt_variables(&mut self, body: &mut Kernel) {
        let shift = self.kernel.variables.len();
        self.kernel.variables.extend(body.variables.iter().cloned());
        walk::each_expression_mut(&mut body.body, &mut |expression| {
            if let Expression::Variable(_, variable) = expression {
                *variable += shift;
            }
        });
        walk::each_statement_mut(&mut body.body, &mut |statement| match statement {
            Statement::Assign(variable, _)
            | Statement::For(sigmac_kernel::Loop { counter: variable, .. }) => *variable += shift,
            _ => {}
        });
    }

    /// `pass` is the counter of a loop of which each step makes one pass.
    fn rebind(&mut self, stage: &Stage, binding: &Binding, old: &Place, pass: Option<VariableId>) -> Place {
        let offset = old.offset.clone();
        match (binding, old.token.clone()) {
            (Binding::Field(field), _) => field.place(offset, stage.all.index()),
            (&Binding::Memory(memory), _) => place(memory, offset),
            (&Binding::Array(array, row, bytes), Some(Token { element, index })) => {
                place(array, add(offset, sum(0, [(element, row * bytes), (index, bytes)])))
            }
            (Binding::InPlace(tokens), Some(Token { element, index })) => {
                let (spacing, bytes) =
                    (tokens.dimensions.first().map_or(0, |it| it.stride), tokens.bundle.token_bytes);
                // The pointer has moved on with the passes.
                let moved = pass.filter(|_| !tokens.is_anchored).map(|counter| {
                    (read(&self.kernel, counter), -tokens.bundle.tokens / stage.fold.steps * bytes)
                });
                let token = sum(0, [(index, spacing * bytes)].into_iter().chain(moved));
                place(tokens.memory, add(add(self.start(stage, tokens, element), token), offset))
            }
            (_, None) => unreachable!("places on ports have a token"),
        }
    }
}

enum Binding<'a> {
    Memory(MemoryId),
    Field(super::fields::Field),
    InPlace(&'a Tokens<'a>),
    /// With the tokens in a port's row, and their bytes.
    Array(MemoryId, i64, i64),
}

impl Stage<'_> {
    /// Whether the members are too few for lanes and share no tokens, like the colours of a frame. Each then takes a whole
    /// row in turn, so that its loop can be fused with the stage before.
    fn has_few_planes(&self, fired: usize, repeats: i64) -> bool {
        const SHORTEST_ROW: i64 = 256;
        let lie_apart =
            |it: &Tokens| (it.own[it.ports.len()] - it.own[0]).abs() >= repeats * it.bundle.token_bytes;
        (2..4).contains(&fired) && repeats >= SHORTEST_ROW && self.tokens.iter().all(lie_apart)
    }
}

impl Tokens<'_> {
    fn count(&self) -> i64 {
        self.access.window + self.access.tokens
    }
}

/// The position of the token whose number the axes count.
fn position(shape: &Shape, axes: &Axes) -> Expression {
    let mut turns = vec![1];
    axes.0.iter().for_each(|(_, count)| turns.push(turns[turns.len() - 1] * count));
    let mut below = 1;
    let mut digits = Vec::new();
    let mut even = true;
    for dimension in &shape.inner {
        let rest = binary(BinaryOperator::Divide, axes.index(), long(below));
        digits.push((binary(BinaryOperator::Remainder, rest, long(dimension.count)), dimension.stride));
        below *= dimension.count;
        even &= turns.contains(&below);
    }
    if even {
        return sum(
            0,
            axes.0.iter().zip(turns).map(|((digit, _), turn)| (digit.clone(), shape.position(turn))),
        );
    }
    digits.push((binary(BinaryOperator::Divide, axes.index(), long(below)), shape.stride));
    sum(0, digits)
}

/// Replaces the body's last loop by that pass of it, and returns the loop's counter.
fn take_one_pass(body: &mut Kernel, pass: &Expression) -> VariableId {
    let Some(Statement::For(each)) = body.body.pop() else {
        unreachable!("only such bodies are sliced by passes")
    };
    body.body.push(Statement::Assign(each.counter, cast(each.end.scalar(), pass.clone())));
    body.body.extend(each.body);
    each.counter
}

/// Innermost loop first.
fn wrap(loops: impl IntoIterator<Item = Loop>, body: Vec<Statement>) -> Vec<Statement> {
    loops
        .into_iter()
        .fold(body, |body, (counter, count, independent)| count_to(counter, count, independent, body))
}
