//! Plans that were right, broken on purpose: each fault is found. What can't be checked is listed.

use sigmac_analysis::repetitions;
use sigmac_graph::Role;
use sigmac_kernel::walk;
use sigmac_kernel::{Expression, Program, Scalar, Statement};
use sigmac_machine::Machine;
use sigmac_plan::*;
use sigmac_verify::{Report, verify_within};

use crate::bodies::{Body, Form};
use crate::builder::Builder;

const WORK_LIMIT: u64 = 200_000_000;
const STATEFUL: Body = Body { stateful: true, ..Body::PURE };
const OPAQUE: Body = Body { form: Form::Opaque, ..Body::PURE };

struct Planned {
    program: Program,
    plan: Plan,
}

impl Planned {
    fn new(builder: Builder, method: Method) -> Self {
        let mut options = Options::new(2, method, Machine::named("plain").unwrap());
        options.tuning = Tuning { batch_bytes: 256, tile_bytes: 64, ..Tuning::default() };
        let program = builder.program;
        let plan = plan(&program, &repetitions(&program.graph).unwrap(), &options).unwrap();
        Self { program, plan }
    }

    fn verify(&self, limit: u64) -> Result<Report, String> {
        let repetitions = repetitions(&self.program.graph).unwrap();
        verify_within(&self.program, &repetitions, &self.plan, limit).map_err(|error| error.message)
    }

    #[track_caller]
    fn assert_caught(mut self, finding: &str, fault: impl FnOnce(&mut Plan)) {
        assert_eq!(self.verify(WORK_LIMIT).unwrap().skipped, [""; 0]);
        fault(&mut self.plan);
        // The fault is the planner's, so the vector code shares it.
        for it in &mut self.plan.nests {
            it.compiled = sigmac_lanes::compile(&it.nest, &self.plan.machine);
        }
        let message = self.verify(WORK_LIMIT).expect_err("the fault is found");
        assert!(message.contains(finding), "{message}");
    }
}

/// Filters in a row, each with a window.
fn chain(bodies: &[(Body, u64)], method: Method) -> Planned {
    let mut builder = Builder::new();
    let mut wire = builder.read(2);
    builder.delay(wire, 2, 2);
    for &(body, window) in bodies {
        builder.window(wire, window);
        wire = builder.filter(body, 1, wire, 1, 1);
    }
    builder.write(wire);
    Planned::new(builder, method)
}

fn windows() -> Planned {
    chain(&[(Body::PURE, 2), (Body::PURE, 3)], Method::Auto)
}

fn pipeline() -> Planned {
    chain(&[(STATEFUL, 0), (Body::PURE, 3)], Method::None)
}

fn siblings(body: Body) -> Planned {
    let mut builder = Builder::new();
    let input = builder.read(2);
    let branches = builder.split(input, &[2; 4]).into_iter().zip(0..);
    let outputs: Vec<_> = branches.map(|(branch, rank)| builder.filter(body, rank, branch, 2, 2)).collect();
    let output = builder.join(&outputs, 2);
    builder.write(output);
    Planned::new(builder, Method::Auto)
}

/// A filter, rows, then a stencil down each column.
fn frames(first: Body) -> Planned {
    let side = 64;
    let mut builder = Builder::new();
    let body = Body { form: Form::Stencil { back: 1, ahead: 2 }, ..Body::PURE };
    let input = builder.read(3);
    let mut wire = builder.filter(first, 1, input, 1, 1);
    for rate in [side, 1] {
        let lines = builder.split(wire, &vec![rate; side as usize]);
        let lines: Vec<_> = lines.into_iter().map(|line| builder.filter(body, 1, line, side, side)).collect();
        wire = builder.join(&lines, rate);
    }
    builder.write(wire);
    Planned::new(builder, Method::Auto)
}

fn echo(delay: u64) -> Planned {
    let mut builder = Builder::new();
    let input = builder.read(2);
    let [output, back] = [(); 2].map(|()| builder.wire(input.tokens, 2));
    builder.delay(back, delay, delay);
    builder.user(Body::PURE, 1, &[&[input], &[back]], &[&[output], &[back]], 1);
    builder.write(output);
    Planned::new(builder, Method::Auto)
}

fn sweeps(plan: &mut Plan) -> impl Iterator<Item = &mut Sweep> {
    plan.tasks.iter_mut().flat_map(|task| &mut task.sweeps)
}

fn cursor(plan: &mut Plan, ring: usize, writes: bool) -> &mut Cursor {
    let mut cursors = plan.tasks.iter_mut().flat_map(|task| &mut task.cursors);
    cursors.find(|cursor| cursor.ring == ring && cursor.writes == writes).unwrap()
}

fn users(plan: &mut Plan) -> impl Iterator<Item = &mut Node> {
    plan.network.nodes.iter_mut().filter(|node| node.ports.len() == 2)
}

fn statements(plan: &mut Plan, mut change: impl FnMut(&mut Statement)) {
    for nest in &mut plan.nests {
        walk::each_statement_mut(&mut nest.nest.kernel.body, &mut change);
    }
}

#[test]
fn wrong_views() {
    siblings(Body::PURE).assert_caught("the view of `user", |plan| {
        let mut users = users(plan);
        std::mem::swap(&mut users.next().unwrap().ports[0], &mut users.next().unwrap().ports[0]);
    });
    pipeline().assert_caught("the view of `user", |plan| users(plan).last().unwrap().ports[0].offset -= 1);
    pipeline().assert_caught("other rates", |plan| users(plan).last().unwrap().ports[0].window -= 1);
}

#[test]
fn lost_and_repeated_firings() {
    pipeline().assert_caught("is run by 0 stages", |plan| _ = plan.tasks.remove(1));
    pipeline().assert_caught("is run by 2 stages", |plan| plan.tasks.push(plan.tasks[1].clone()));
    pipeline().assert_caught("don't add up", |plan| plan.tasks[1].sweeps[0].stages[0].cycles += 1);
    siblings(OPAQUE).assert_caught("leaves out a firing", |plan| {
        statements(plan, |statement| {
            if let Statement::For(sigmac_kernel::Loop { end: Expression::Constant(_, end @ 4), .. }) =
                statement
            {
                *end = 3;
            }
        });
    });
}

#[test]
fn state_out_of_order() {
    pipeline().assert_caught("keeps state", |plan| plan.tasks[1].kind = Kind::Parallel);
    echo(1).assert_caught("is wrong", |plan| plan.tasks[1].kind = Kind::Parallel);
    siblings(STATEFUL).assert_caught("is wrong", |plan| {
        statements(plan, |statement| {
            if let Statement::For(each) = statement {
                each.independent = true;
            }
        });
    });
}

#[test]
fn wrong_cursors() {
    for writes in [false, true] {
        pipeline().assert_caught("is wrong", |plan| cursor(plan, 1, writes).stride = 0);
        pipeline().assert_caught("is wrong", |plan| cursor(plan, 1, writes).high -= 1);
    }
    windows().assert_caught("is wrong", |plan| cursor(plan, 0, false).low += 1);
    pipeline().assert_caught("is stuck", |plan| cursor(plan, 0, false).high += 3);
    frames(STATEFUL).assert_caught("is wrong", |plan| {
        plan.tasks.iter_mut().flat_map(|task| &mut task.cursors).for_each(|cursor| cursor.granule = 1);
    });
}

#[test]
fn small_rings() {
    pipeline().assert_caught("is stuck", |plan| plan.rings[1].capacity = plan.rings[1].history);
    windows().assert_caught("is wrong", |plan| {
        let ring = plan.rings.iter_mut().find(|ring| ring.per_worker).unwrap();
        ring.capacity = ring.history;
    });
}

#[test]
fn short_halos_and_long_tiles() {
    windows().assert_caught("is wrong", |plan| sweeps(plan).find(|sweep| sweep.lag > 0).unwrap().lag -= 1);
    frames(Body::PURE)
        .assert_caught("is wrong", |plan| sweeps(plan).find(|sweep| sweep.lead > 0).unwrap().lead -= 1);
    echo(20).assert_caught("the nest of", |plan| (plan.tasks[1].tile, plan.tasks[1].batch) = (64, 64));
}

#[test]
fn missing_mirrors() {
    windows().assert_caught("is wrong", |plan| plan.rings.iter_mut().for_each(|ring| ring.before = 0));
    windows().assert_caught("is wrong", |plan| {
        for operand in sweeps(plan).flat_map(|sweep| &mut sweep.operands) {
            if let Operand::Ring { mirrors, .. } = operand {
                *mirrors = false;
            }
        }
    });
}

#[test]
fn lost_initial_tokens() {
    pipeline().assert_caught("token 0 of `user", |plan| plan.rings[0].initial.clear());
    pipeline().assert_caught("token -3 of `user", |plan| plan.rings[1].history -= 1);
}

#[test]
fn overlapping_memory() {
    pipeline().assert_caught("overlaps ring", |plan| plan.rings[1].offset = plan.rings[0].offset + 8);
    siblings(Body { stateful: true, ..OPAQUE }).assert_caught("overlaps the record", |plan| {
        let first = *plan.memory.records.iter().flatten().next().unwrap();
        plan.memory.records.iter_mut().flatten().for_each(|record| *record = first);
    });
    chain(&[(Body::PURE, 2); 3], Method::Auto).assert_caught("is wrong", |plan| {
        let first = plan.rings.iter().find(|ring| ring.per_worker).unwrap().offset;
        plan.rings.iter_mut().filter(|ring| ring.per_worker).for_each(|ring| ring.offset = first);
    });
}

#[test]
fn wrong_addresses_in_nests() {
    for body in [Body::PURE, OPAQUE] {
        siblings(body).assert_caught("the plan differs", |plan| {
            let Operand::Ring { bytes, .. } = &mut plan.tasks[1].sweeps[0].operands[0] else { panic!() };
            *bytes += 4;
        });
        siblings(body).assert_caught("is wrong", |plan| {
            walk::each_expression_mut(&mut plan.nests[0].nest.kernel.body, &mut |expression| {
                if *expression == Expression::Constant(Scalar::I64, 32) {
                    *expression = Expression::Constant(Scalar::I64, 0);
                }
            });
        });
    }
}

#[test]
fn a_body_that_noise_does_not_suit_gets_tamer_data_or_is_skipped() {
    let skipped = |entries| {
        let mut builder = Builder::new();
        let input = builder.read(0);
        let output = builder.filter(Body { form: Form::LookUp { entries }, ..Body::PURE }, 1, input, 1, 1);
        builder.system(Role::Sink, &[output], &[], 1);
        Planned::new(builder, Method::Auto).verify(WORK_LIMIT).unwrap().skipped.join("\n")
    };
    assert_eq!(skipped(4), "");
    assert!(skipped(2).contains("reaches a byte of `table` that it may not"));
}

#[test]
fn with_less_work_the_cheaper_checks_remain() {
    let mut planned = frames(Body::PURE);
    let report = planned.verify(3_000_000).unwrap();
    assert!(report.skipped[0].contains("inside loop nests"), "{report:?}");
    assert!(report.checked.iter().any(|check| check.starts_with("the tokens of")), "{report:?}");
    let report = planned.verify(100_000).unwrap();
    assert!(report.skipped.iter().any(|check| check.starts_with("running the tasks")), "{report:?}");
    users(&mut planned.plan).last().unwrap().ports[0].offset -= 1;
    assert!(planned.verify(100_000).unwrap_err().contains("the view of"));
}
