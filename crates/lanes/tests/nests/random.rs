//! Random nests: strides, windows, tables, locals, state, branches and loops of all kinds.

use fastrand::Rng;
use itertools::Itertools;
use sigmac_kernel::Comparison::{self, *};
use sigmac_kernel::Scalar::{self, *};
use sigmac_kernel::build::integer;
use sigmac_kernel::{Expression, Statement, UnaryOperator};

use super::writer::{Array, Case, Name, Operand, Term, Writer};

const SCALARS: [Scalar; 14] = [I8, U8, U8, I16, I16, U16, I32, I32, U32, I64, U64, F32, F32, F64];
const COMPARISONS: [Comparison; 6] = [Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual];

/// The `length` scalars from `start` on.
#[derive(Clone)]
struct Window {
    array: Array,
    start: Term,
    length: i64,
    is_writable: bool,
}

#[derive(Clone)]
struct Generator {
    random: Rng,
    /// Wide and mixed types seldom vectorise well, so each nest has a few.
    scalars: Vec<Scalar>,
    windows: Vec<Window>,
    /// With the number of values that each takes, from 0 up.
    counters: Vec<(Name, i64)>,
    variables: Vec<Name>,
}

/// As C converts, but never out of range.
fn converted(term: Term, to: Scalar) -> Term {
    if term.0.scalar().is_float() && !to.is_float() { term.limit(0, 100).to(to) } else { term.to(to) }
}

impl Generator {
    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.random.usize(..items.len())].clone()
    }

    fn scalar(&mut self) -> Scalar {
        self.pick(&self.scalars.clone())
    }

    fn nested(&mut self) -> Self {
        Self { random: self.random.fork(), ..self.clone() }
    }

    fn index(&mut self, writer: &mut Writer, window: &Window) -> Term {
        let (mut index, mut room) = (window.start.clone(), window.length - 1);
        if self.random.u8(..16) == 0 {
            return index + self.term(writer, U32, 1) % window.length;
        }
        for (counter, values) in self.counters.clone().into_iter().rev().filter(|(_, values)| *values > 1) {
            let factor = self.pick(&[0, 1, 1, 1, 1, 1, -1, 2, 3, 8, (window.length / values).max(1)]);
            if self.random.u8(..12) == 0 {
                let entries = (0..values).map(|_| self.random.i64(0..=room)).collect_vec();
                return index + writer.table(I16, entries).at(counter);
            } else if factor.abs() * (values - 1) <= room {
                room -= factor.abs() * (values - 1);
                index = index + if factor < 0 { counter * -1 + (values - 1) } else { counter * factor };
            }
        }
        let any = self.random.i64(0..=room);
        index + self.pick(&[0, room, any])
    }

    fn leaf(&mut self, writer: &mut Writer, scalar: Scalar) -> Term {
        let leaf = match self.random.u8(..10) {
            0 => Term(self.pick(&[0, 1, 2, 3, 7, -1, -5, 100, 255]).typed(scalar)),
            1 if !self.counters.is_empty() => self.pick(&self.counters.clone()).0.get(),
            1..5 if !self.variables.is_empty() => self.pick(&self.variables.clone()).get(),
            _ => {
                let window = self.pick(&self.windows.clone());
                window.array.at(self.index(writer, &window))
            }
        };
        converted(leaf, scalar)
    }

    fn condition(&mut self, writer: &mut Writer, depth: u32) -> Term {
        let (scalar, comparison) = (self.scalar(), self.pick(&COMPARISONS));
        match self.random.u8(..6) {
            0 if depth > 0 => self.condition(writer, depth - 1).choose(self.condition(writer, depth - 1), 0),
            1 | 2 if !self.counters.is_empty() => {
                let (counter, values) = self.pick(&self.counters.clone());
                counter.get().is(comparison, self.pick(&[0, 1, 3, values - 2]))
            }
            _ => self.term(writer, scalar, depth).is(comparison, self.term(writer, scalar, 0)),
        }
    }

    fn term(&mut self, writer: &mut Writer, scalar: Scalar, depth: u32) -> Term {
        if depth == 0 {
            return self.leaf(writer, scalar);
        }
        let other = self.pick(&[0, depth - 1]);
        let (left, right) = (self.term(writer, scalar, depth - 1), self.term(writer, scalar, other));
        let call = |name: &str, operand: Term| {
            let suffix = if scalar == F32 { "f" } else { "" };
            Term(Expression::Call(scalar, format!("__builtin_{name}{suffix}").into(), vec![operand.0]))
        };
        match (self.random.u8(..20), scalar.is_float()) {
            (0, _) => self.condition(writer, depth - 1).choose(left, right),
            (1, _) => left.clone().is(self.pick(&COMPARISONS), right.clone()).choose(left, right),
            (2, _) => Term(Expression::Unary(UnaryOperator::Negate, Box::new(left.0))),
            (3..6, _) => {
                let from = if scalar.bytes() < 4 { I32 } else { self.scalar() };
                converted(self.term(writer, from, depth), scalar)
            }
            (6, _) => self.condition(writer, depth - 1).to(scalar),
            (7, true) => left / (right.clone() * right + 1),
            (8, true) => call("sqrt", call("fabs", left)),
            (13, true) => {
                call(self.pick(&["floor", "ceil", "trunc", "rint", "round"]), (left * 4).limit(-9, 9))
            }
            // Recurrences must stay finite, since NaNs differ.
            (9..13, true) => left * right.limit(-1, 1),
            (_, true) => (if self.random.bool() { left + right } else { left - right }) * 0.4,
            (7, false) => left / self.pick(&[2, 3, 9, 64]) + right % self.pick(&[2, 7, 16]),
            (8, false) => {
                let divisor = right & 15;
                divisor.clone().is(NotEqual, 0).choose(left / divisor, 1)
            }
            (9, false) => left << self.random.i64(0..8),
            (10, false) => left >> self.random.i64(0..8),
            (11, false) => {
                if self.random.bool() {
                    left >> right
                } else {
                    left << right
                }
            }
            (12, false) => left * right,
            (13, false) => {
                (left.clone() ^ right.clone())
                    | Term(Expression::Unary(UnaryOperator::Complement, Box::new((left & right).0)))
            }
            (14 | 15, false) => left * 5 + self.leaf(writer, scalar) * 3 - right * 5,
            (16, false) => left - right,
            (18, false) => {
                let length = self.pick(&[4, 64, 100, 256]);
                let entries = (0..length + 3).map(|_| self.random.i64(..)).collect_vec();
                writer.table(scalar, entries).at(left.to(U8).to(I32) % length + 3)
            }
            (19, false) if scalar == U32 => {
                Term(Expression::Call(U32, "__builtin_bswap32".into(), vec![left.0]))
            }
            (19, false) => left.limit(3, 100),
            (17, false) if scalar == I32 => {
                Term(Expression::Call(I32, "__builtin_abs".into(), vec![(left >> 1).0]))
            }
            (_, false) => left + right,
        }
    }

    fn value(&mut self, writer: &mut Writer, scalar: Scalar) -> Term {
        let depth = self.random.u32(0..3);
        self.term(writer, scalar, depth)
    }

    fn counted(
        &mut self,
        writer: &mut Writer,
        values: i64,
        write: impl FnOnce(&mut Self, &mut Writer, Name),
    ) {
        let (mut inner, scalar) = (self.nested(), self.pick(&[I32, I32, I64, U32, U64]));
        let step = self.pick(&[1, 1, 1, 1, 1, if scalar.is_signed() { -1 } else { 1 }]);
        let bounds = if step > 0 { [0, values] } else { [values - 1, -1] };
        writer.counted("i", bounds.map(|bound| integer(scalar, bound)), step, false, |writer, counter| {
            inner.counters.push((counter, values));
            write(&mut inner, writer, counter);
        });
    }

    /// Writes all of a window, some scalars at a time.
    fn fill(&mut self, writer: &mut Writer, window: &Window, depth: u32) {
        let run = (1..=4).filter(|run| window.length % run == 0).collect_vec();
        let run = self.pick(&run);
        self.counted(writer, window.length / run, |this, writer, counter| {
            this.block(writer, depth);
            for at in 0..run {
                let value = this.value(writer, window.array.0);
                writer.store(window.array, window.start.clone() + counter * run + at, value);
            }
        });
    }

    fn block(&mut self, writer: &mut Writer, depth: u32) {
        for _ in 0..self.random.u32(0..=depth + 1) {
            self.statement(writer, depth);
        }
    }

    fn statement(&mut self, writer: &mut Writer, depth: u32) {
        let scalar = self.scalar();
        let writable = self.windows.iter().filter(|window| window.is_writable).cloned().collect_vec();
        match self.random.u8(..if depth > 0 { 14 } else { 6 }) {
            0 | 1 if !self.variables.is_empty() => {
                let name = self.variables
                    [self.variables.len() - 1 - self.random.usize(..self.variables.len().min(3))];
                let value = self.value(writer, name.0);
                writer.set(name, value);
            }
            2 if !writable.is_empty() => {
                let window = self.pick(&writable);
                let (index, value) = (self.index(writer, &window), self.value(writer, window.array.0));
                writer.store(window.array, index, value);
            }
            0..6 => {
                let value = self.value(writer, scalar);
                self.variables.push(writer.variable(scalar, value));
            }
            6..9 => {
                let condition = self.condition(writer, 1);
                let [then, otherwise] =
                    [0, 1].map(|_| writer.block(|writer| self.nested().block(writer, depth - 1)));
                writer.push(Statement::If(condition.0, then, otherwise));
            }
            9 | 10 => {
                let (sum, values) = (writer.variable(scalar, 3), self.pick(&[2, 3, 5, 18, 37]));
                let (walker, way) =
                    (writer.variable(I32, 1), self.random.u8(..if scalar.is_float() { 3 } else { 5 }));
                self.counted(writer, values, |this, writer, _| {
                    this.variables.push(writer.variable(I32, walker));
                    writer.set(walker, walker + 3);
                    this.block(writer, depth - 1);
                    let term = this.value(writer, scalar);
                    match way {
                        0 => writer.when(term.clone().is(this.pick(&COMPARISONS), sum), |writer| {
                            writer.set(sum, term)
                        }),
                        3 => writer.set(sum, sum ^ term),
                        4 => {
                            let test = this.condition(writer, 0);
                            writer.when(test, |writer| writer.set(sum, sum - term));
                        }
                        _ => writer.set(sum, sum + term),
                    }
                });
                self.variables.extend([walker, sum]);
            }
            11 => {
                let left = self.term(writer, U8, 0) & 7;
                let left = writer.variable(I32, left);
                if self.random.bool() {
                    let body = writer.block(|writer| {
                        self.nested().block(writer, depth - 1);
                        writer.set(left, left - 2);
                    });
                    writer.push(Statement::While(left.get().is(Greater, 0).0, body));
                } else {
                    let mut inner = self.nested();
                    writer.counted("k", [integer(I32, 0), left.get().0], 1, false, |writer, counter| {
                        inner.counters.push((counter, 7));
                        inner.block(writer, depth - 1);
                    });
                }
            }
            12 if !self.counters.is_empty() => {
                // Out of bounds but for its guard.
                let ((counter, _), window) =
                    (self.pick(&self.counters.clone()), self.pick(&self.windows.clone()));
                let index = counter.get().to(I32) - 2;
                let inside =
                    index.clone().is(GreaterOrEqual, 0).choose(index.clone().is(Less, window.length), 0);
                let value = inside.choose(window.array.at(window.start + index), 1);
                self.variables.push(writer.variable(window.array.0, value));
            }
            _ => self.local(writer, depth - 1),
        }
    }

    fn local(&mut self, writer: &mut Writer, depth: u32) {
        let (scalar, length) = (self.scalar(), self.pick(&[1, 2, 6, 20, 40]));
        let window = Window {
            array: writer.local(scalar, length),
            start: Term(integer(I64, 0)),
            length,
            is_writable: true,
        };
        self.fill(writer, &window, depth);
        self.windows.push(window);
    }

    /// Stages of instances that each take and make a few values, wired as butterflies or at random.
    fn network(&mut self, writer: &mut Writer) {
        let (scalar, length) = (self.scalar(), self.pick(&[16, 64]));
        let mut last = None;
        for _ in 0..self.random.u8(2..6) {
            let (array, width, span) =
                (writer.local(scalar, length), self.pick(&[1, 2, 2, 4]), 1 << self.random.u8(..3));
            let mut order = (0..length)
                .map(|at| at / (span * width) * span * width + at / width % span + at % width * span)
                .collect_vec();
            if self.random.u8(..6) == 0 {
                self.random.shuffle(&mut order);
            }
            let (wiring, mut inner) = (writer.table(I32, order), self.nested());
            writer.instances("instance", length / width, |writer, instance| {
                inner.counters.push((instance, length / width));
                let at = |port: i64| wiring.at(instance * width + port);
                let inputs = (0..width)
                    .map(|port| {
                        last.map_or_else(|| inner.leaf(writer, scalar), |last: Array| last.at(at(port)))
                    })
                    .collect_vec();
                for port in 0..width {
                    let value = inputs[port as usize].clone()
                        - inputs[(port as usize + 1) % inputs.len()].clone() * 2;
                    let value = value + inner.leaf(writer, scalar);
                    writer.store(array, at(port), value);
                }
            });
            last = Some(array);
        }
        self.windows = Vec::from_iter(last.map(|array| Window {
            array,
            start: Term(integer(I64, 0)),
            length,
            is_writable: false,
        }));
    }

    /// Stateful instances, each feeding the next or all side by side.
    fn instances(&mut self, writer: &mut Writer) {
        let (scalar, count, is_chain) =
            (self.scalar(), self.pick(&[3, 4, 7, 12, 16, 21]), self.random.bool());
        let (state, width) = (self.scalar(), self.pick(&[1, 1, 2]));
        let (state, gains) = (writer.argument(state, 0, 2 * count), writer.argument(scalar, 0, count));
        let link = writer.local(scalar, (count + 1) * width);
        let fed = self.value(writer, scalar);
        let fed = writer.variable(scalar, fed);
        (0..width).for_each(|at| writer.store(link, at, fed + at));
        let mut inner =
            Self { windows: Vec::new(), counters: Vec::new(), variables: Vec::new(), ..self.nested() };
        writer.counted(
            "instance",
            [0, count].map(|bound| integer(I64, bound)),
            1,
            !is_chain,
            |writer, instance| {
                let one = |array, start, is_writable| Window { array, start, length: 1, is_writable };
                inner.windows = vec![
                    one(gains, instance.get(), false),
                    one(state, instance.get(), false),
                    one(state, instance + count, false),
                ];
                for at in 0..width {
                    let input = if is_chain { link.at(instance * width + at) } else { fed.get() };
                    inner.variables.push(writer.variable(scalar, input));
                }
                for (array, index) in [(state, instance.get()), (state, instance + count)]
                    .into_iter()
                    .chain((0..width).map(|at| (link, (instance + 1) * width + at)))
                {
                    let value = inner.value(writer, array.0) + converted(inner.variables[0].get(), array.0);
                    writer.store(array, index, if array.0.is_float() { value * 0.4 } else { value });
                }
            },
        );
        if is_chain {
            self.variables.push(writer.variable(scalar, link.at(count * width)));
        } else {
            self.windows.push(Window {
                array: link,
                start: Term(integer(I64, 0)),
                length: (count + 1) * width,
                is_writable: false,
            });
        }
    }
}

pub fn nest(seed: u64) -> Case {
    let mut random = Rng::with_seed(seed);
    let scalars = (0..random.usize(1..4)).map(|_| SCALARS[random.usize(..SCALARS.len())]).collect();
    let mut generator =
        Generator { random, scalars, windows: Vec::new(), counters: Vec::new(), variables: Vec::new() };
    let (kind, typical) = (generator.random.u8(..8), generator.pick(&[1, 16, 64, 1024, 1024]));
    Writer::nest(if kind < 3 { 1024 } else { typical }, |writer| {
        writer.steps(kind >= 3, |writer, step| {
            let this = &mut generator;
            for _ in 0..this.random.u8(1..3) {
                let (scalar, stride, extra) =
                    (this.scalar(), this.pick(&[1, 1, 2, 3, 4, 8, 17, 40]), this.pick(&[0, 0, 1, 6, 21, 40]));
                let array = writer.argument(scalar, stride, extra);
                this.windows.push(Window {
                    array,
                    start: step * stride,
                    length: stride + extra,
                    is_writable: false,
                });
            }
            this.variables.push(writer.variable(I32, (writer.first + step) % 5));
            match kind {
                0 | 1 => this.instances(writer),
                3 => this.network(writer),
                2 => {
                    let (scalar, length) = (this.scalar(), this.pick(&[1, 3]));
                    let array = writer.argument(scalar, 0, length);
                    let is_writable = this.random.bool();
                    for at in (0..length).rev().filter(|_| !is_writable) {
                        let value = if at > 0 { array.at(at - 1) } else { this.value(writer, scalar) };
                        this.variables.push(writer.variable(scalar, array.at(at)));
                        writer.store(array, at, value);
                    }
                    this.windows.push(Window { array, start: Term(integer(I64, 0)), length, is_writable });
                }
                _ => {}
            }
            for _ in 0..this.random.u8(1..3) {
                this.block(writer, 2);
                let (scalar, length, hole) =
                    (this.scalar(), this.pick(&[1, 1, 2, 3, 4, 6, 16, 37, 70]), this.pick(&[0, 0, 0, 1]));
                let array = writer.argument(scalar, length + hole, -hole);
                let window = Window { array, start: step * (length + hole), length, is_writable: true };
                this.fill(writer, &window, 1);
                this.windows.extend(this.random.bool().then_some(window));
            }
        });
    })
}
