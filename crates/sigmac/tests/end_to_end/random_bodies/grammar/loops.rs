//! Loops of few passes, whose counters and followers lie anywhere in their types.

use super::Writer;
use super::places::Place;
use super::value::Value;
use crate::random_bodies::types::{I64, INT, INTEGERS, Scalar, Type, U32, U64};

/// No nest of loops makes more passes.
const MOST_PASSES: usize = 256;

/// How a loop counts.
#[derive(Default)]
struct Header {
    declarations: String,
    condition: String,
    advances: Vec<String>,
    /// The most that it makes.
    passes: usize,
    /// What only the body may use, since their ranges hold only there.
    objects: Vec<Place>,
    indices: Vec<Value>,
}

impl Header {
    fn new(span: usize) -> Self {
        Self { passes: span, ..Self::default() }
    }

    fn advance(&mut self, name: &str, by: i128) {
        self.advances.push(match by {
            1 => format!("{name}++"),
            -1 => format!("--{name}"),
            0.. => format!("{name} += {by}"),
            _ => format!("{name} -= {}", -by),
        });
    }

    fn add_index(&mut self, text: String, scalar: Scalar, end: usize) {
        self.indices.push(Value { text, scalar, range: (0, end as i128 - 1) });
    }
}

impl Writer {
    pub(super) fn repetition(&mut self, depth: u32) -> String {
        let around: usize = self.scope.indices.last().map_or(1, |index| index.range.1 as usize + 1);
        let span = match self.readable(&|ty| ty.has_length(2..=100)).map(|array| array.ty) {
            Some(Type::Array(_, length)) if !self.one_in(5) => length,
            _ => self.pick(&[2, 3, 5, 20, 40, 70]),
        };
        let span = span.min(MOST_PASSES / around);
        let text = self.traced(|it| {
            let (sum, scalar) = (it.local_name("sum"), it.scalar_type());
            let sum = it.random.bool().then(|| it.object(sum, Type::Scalar(scalar), true));
            let declaration = sum.as_ref().map(|sum| format!("{} = 0;\n", sum.ty.declare(&sum.text)));
            let text = it.counted(span, |it| match &sum {
                Some(sum) if it.one_in(5) => it.statements(1, depth) + &it.update(sum),
                Some(sum) => it.update(sum),
                None => it.statements(1, depth),
            });
            it.scope.objects.extend(sum);
            declaration.unwrap_or_default() + &text
        });
        format!("{{\n{text}}}\n")
    }

    /// A loop of up to `span` passes, in which the last of the scope's indices is below `span`.
    /// Some of its followers stay in scope.
    pub(super) fn counted(&mut self, span: usize, body: impl FnOnce(&mut Self) -> String) -> String {
        let mut survivors = Vec::new();
        let text = self.scoped(|it| {
            let mut header = it.choose(&[
                (12, &|it| Some(it.bounded(span))),
                (2, &|it| Some(it.wrapping(span))),
                (1, &|it| Some(it.countdown(span))),
                (it.taste.pointers, &|it| it.walk(span)),
            ]);
            for _ in 0..it.pick(&[0, 1, 1, 1, 2]) {
                let follower = it.follower(&mut header);
                survivors.extend(follower.filter(|_| it.one_in(3)));
            }
            let Header { declarations, condition, advances, objects, indices, .. } = header;
            it.scope.objects.extend(objects);
            it.scope.indices.extend(indices);
            let (shape, advances) = (it.random.u8(..8), advances.join(", "));
            (it.scope.may_break, it.scope.may_continue) = (true, shape > 1);
            let body = it.traced(body);
            declarations
                + &match shape {
                    0 | 1 => format!("while ({condition}) {{\n{body}{advances};\n}}\n"),
                    2 if !advances.is_empty() => {
                        format!("if ({condition}) do {{\n{body}}} while ({advances}, {condition});\n")
                    }
                    _ => format!("for (; {condition}; {advances}) {{\n{body}}}\n"),
                }
        });
        self.scope.objects.extend(survivors);
        text
    }

    fn counter_type(&mut self) -> Scalar {
        if self.one_in(3) { self.pick(&INTEGERS) } else { self.pick(&[INT, INT, U32, I64, I64, I64, U64]) }
    }

    /// A value from `low` to `high`, from which `span` more may pass a limit of some type.
    fn origin(&mut self, scalar: Scalar, span: usize, (low, high): (i128, i128)) -> Value {
        if self.one_in(4)
            && let Some(input) =
                self.input().filter(|it| !it.scalar.is_float() && low <= it.range.0 && it.range.1 <= high)
        {
            return input.cast(scalar);
        }
        let spread = if self.one_in(3) { 0 } else { (high - low).min(7) };
        let least = (self.landmark(scalar) - self.random.i128(0..=span as i128)).clamp(low, high - spread);
        let origin = Value::literal(scalar, least);
        if spread == 0 { origin } else { origin.wrapping("+", &self.varying(spread as usize + 1).cast(INT)) }
    }

    fn declare(&mut self, header: &mut Header, stem: &str, scalar: Scalar, value: &Value) -> Value {
        let text = self.local_name(stem);
        header.declarations += &format!("{} {text} = {};\n", scalar.name, value.text);
        Value { text, ..value.cast(scalar) }
    }

    /// The counter goes up or down towards a bound, and stays within its type.
    fn bounded(&mut self, span: usize) -> Header {
        let (scalar, step, rises) =
            (self.counter_type(), self.pick(&[1, 1, 1, 1, 1, 2, 3, 4]), !self.one_in(5));
        let ((least, most), overshoot) = (scalar.limits(), step as i128 - 1);
        let room = (if rises { least } else { least + overshoot }, most - span as i128 - overshoot);
        let mut header = Header::new(span.div_ceil(step));
        let origin = (room.0 > 0 || self.random.bool()).then(|| {
            let origin = self.origin(scalar, span, room);
            self.declare(&mut header, "origin", scalar, &origin)
        });
        let at = |offset: Value| match &origin {
            Some(origin) if offset.range == (0, 0) => origin.clone(),
            Some(origin) => origin.wrapping("+", &offset),
            None => offset,
        };
        let low = at(if self.one_in(4) { self.varying(span.min(4)).cast(INT) } else { Value::int(0) });
        let shortfall = self.one_in(3).then(|| self.varying(span + 1).cast(INT));
        let high = at(shortfall.as_ref().map_or(Value::int(span), |by| Value::int(span).wrapping("-", by)));
        let range = (low.range.0, high.range.1);
        let (mut start, mut end) = if rises { (low, high) } else { (high, low) };

        // Either end may be a sentinel, with which the loop makes no pass.
        let (behind, beyond) = if rises { (least, most) } else { (most, least) };
        let mut comparison = if rises { "<" } else { ">" };
        match self.random.u8(..12) {
            0..3 => start = self.condition(0).select(&Value::literal(scalar, beyond), &start.cast(scalar)),
            3 => end = self.condition(0).select(&Value::literal(scalar, behind), &end.cast(scalar)),
            4 | 5 if step == 1 && shortfall.is_none() => comparison = "!=",
            6 | 7 if shortfall.is_none() => {
                end = end.cast(scalar).wrapping(if rises { "-" } else { "+" }, &Value::int(1));
                comparison = if rises { "<=" } else { ">=" };
            }
            _ => {}
        }
        let counter = self.declare(&mut header, "i", scalar, &start);
        let values =
            (counter.range.0.min(range.0 - overshoot).max(least), counter.range.1.max(range.1 + overshoot));
        let is_exact = |other: &Scalar| {
            other.holds(end.range) && [values, end.range].iter().all(|&it| other.common(scalar).holds(it))
        };
        let bound_type = Some(self.counter_type()).filter(is_exact).unwrap_or(scalar);
        // An exact bound must not move.
        let end = match comparison == "!=" || self.random.bool() {
            true => self.declare(&mut header, "end", bound_type, &end),
            false => end.cast(bound_type),
        };

        let inside = if rises { (range.0, range.1 - 1) } else { (range.0 + 1, range.1) };
        let counter = Value { range: inside, ..counter };
        let name = &counter.text;
        let text = match (&origin, rises) {
            (None, true) => name.clone(),
            (None, false) => format!("({name} - 1)"),
            (Some(origin), true) => format!("({name} - {})", origin.text),
            (Some(origin), false) => format!("({name} - {} - 1)", origin.text),
        };
        header.add_index(text, scalar.promoted(), span);
        header.objects.push(self.known(&counter));
        header.advance(name, if rises { step as i128 } else { -(step as i128) });
        Header { condition: format!("{name} {comparison} {}", end.text), ..header }
    }

    /// The counter may wrap on its way to an exact bound.
    fn wrapping(&mut self, span: usize) -> Header {
        let scalar = self.counter_type();
        let scalar = if scalar.wraps() { scalar } else { scalar.unsigned() };
        let (mut header, origin) = (Header::new(span), self.origin(scalar, span, scalar.limits()));
        let origin = self.declare(&mut header, "origin", scalar, &origin);
        let counter = Value::any(self.declare(&mut header, "i", scalar, &origin).text, scalar);
        let index = counter.wrapping("-", &origin).cast(scalar.unsigned());
        let condition = match self.random.bool() {
            true => {
                format!("{} != {}", counter.text, origin.wrapping("+", &Value::int(span)).cast(scalar).text)
            }
            false => format!("{} < {span}", index.text),
        };
        header.add_index(index.text, index.scalar, span);
        header.objects.push(self.known(&counter));
        header.advance(&counter.text, 1);
        Header { condition, ..header }
    }

    fn countdown(&mut self, span: usize) -> Header {
        let count = if self.random.bool() { self.varying(span + 1) } else { Value::int(span) };
        let (mut header, scalar) = (Header::new(span), self.counter_type());
        let counter = self.declare(&mut header, "i", scalar, &count);
        let condition = format!("{}--{}", counter.text, self.pick(&["", " > 0"]));
        header.add_index(counter.text, scalar, span);
        Header { condition, ..header }
    }

    /// The counter is a pointer.
    fn walk(&mut self, span: usize) -> Option<Header> {
        let mut header = Header::new(span);
        let (pointer, first) = self.cursor(&mut header)?;
        let condition = format!("{pointer} {} {first} + {span}", self.pick(&["<", "!="]));
        header.add_index(format!("((long long)({pointer} - {first}))"), I64, span);
        Some(Header { condition, ..header })
    }

    /// Declares a pointer that moves to the next element in each pass, and one that stays at the first.
    fn cursor(&mut self, header: &mut Header) -> Option<(String, String)> {
        let array = self.addressable(&|ty| ty.has_length(header.passes..=usize::MAX))?;
        let (pointer, first) = (self.local_name("q"), self.local_name("first"));
        header.declarations += &format!("{} = {};\n", array.through(&first).0, array.address());
        header.declarations += &format!("{} = {first};\n", array.through(&pointer).0);
        header.objects.push(Place { text: format!("(*{pointer})"), ..array.element("0") });
        header.advance(&pointer, 1);
        Some((pointer, first))
    }

    /// Adds a variable that moves by a constant in each pass. If it is a number, gives it as it is after the loop.
    fn follower(&mut self, header: &mut Header) -> Option<Place> {
        let passes = header.passes;
        if self.random.u32(..8) < self.taste.pointers {
            self.cursor(header);
            return None;
        }
        let is_index = !self.one_in(3);
        let scalar = if is_index && self.random.bool() { INT } else { self.counter_type() };
        let stride = if is_index { 1 } else { self.pick(&[1, 1, 2, 3, 12, -1, -4]) };
        let (moved, (least, most)) = (stride * passes as i128, scalar.limits());
        let start = match is_index {
            true => Value::int(0),
            false if scalar.wraps() => self.origin(scalar, passes, (least, most)),
            false => self.origin(scalar, passes, (least - moved.min(0), most - moved.max(0))),
        };
        let follower = self.declare(header, "k", scalar, &start);
        let after = |moved: i128| {
            let range = (start.range.0 + moved.min(0), start.range.1 + moved.max(0));
            Value { range: if scalar.holds(range) { range } else { (least, most) }, ..follower.clone() }
        };
        header.advance(&follower.text, stride);
        if is_index {
            header.add_index(follower.text.clone(), scalar, passes);
        } else {
            header.objects.push(self.known(&after(moved - stride)));
        }
        Some(self.known(&after(moved)))
    }
}
