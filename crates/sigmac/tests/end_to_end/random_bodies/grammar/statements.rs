//! Declarations, assignments and branches.

use super::Writer;
use super::places::Place;
use super::value::Value;
use crate::random_bodies::types::{Class, DOUBLE, FLOAT, Type, U32};

impl Writer {
    pub(super) fn statements(&mut self, count: usize, depth: u32) -> String {
        (0..count).map(|_| self.statement(depth)).collect()
    }

    /// What `write` gives, and then a trace in the output of the objects that it declared.
    pub(super) fn traced(&mut self, write: impl FnOnce(&mut Self) -> String) -> String {
        self.scoped(|it| {
            let known = it.scope.objects.len();
            let text = write(it);
            let declared = it.scope.objects[known..].to_vec();
            text + &it.trace(&declared)
        })
    }

    fn block(&mut self, depth: u32) -> String {
        let count = self.pick(&[1, 1, 1, 2]);
        format!("{{\n{}}}\n", self.traced(|it| it.statements(count, depth)))
    }

    fn statement(&mut self, depth: u32) -> String {
        let (nests, taste) = (u32::from(depth > 0), &self.taste);
        self.choose(&[
            (4, &|it| {
                let target = it.writable(&Type::is_number)?;
                Some(it.assign(&target))
            }),
            (taste.records, &|it| {
                let target = it.writable(&|ty| matches!(ty, Type::Record(_)))?;
                Some(it.assign(&target))
            }),
            (1 + taste.initialisers, &|it| Some(it.declaration())),
            (2 * taste.bytes, &|it| it.byte_statement()),
            (taste.pointers, &|it| it.pointer()),
            (taste.calls / 2, &|it| Some(it.call(None)? + ";\n")),
            (nests * (1 + taste.loops), &|it| Some(it.repetition(depth - 1))),
            (nests * taste.branches, &|it| Some(it.branch(depth - 1))),
            (taste.branches.div_ceil(2), &|it| {
                let jump = match it.random.u8(..4) {
                    0 | 1 if it.scope.may_continue => "continue;\n".into(),
                    0..3 if it.scope.may_break => "break;\n".into(),
                    _ => it.return_statement(),
                };
                Some(format!("if ({}) {jump}", it.condition(1).text))
            }),
        ])
    }

    fn branch(&mut self, depth: u32) -> String {
        match self.random.u8(..4) {
            0 => self.switch(depth),
            1 => format!("if ({}) {}else {}", self.condition(1).text, self.block(depth), self.block(depth)),
            _ => format!("if ({}) {}", self.condition(1).text, self.block(depth)),
        }
    }

    fn switch(&mut self, depth: u32) -> String {
        let chosen = self.varying(8).wrapping("-", &Value::int(1));
        let mut labels = ["case 0", "case -1: case 2", "case 3 ... 5", "case 6", "default"];
        self.random.shuffle(&mut labels);
        let cases: String = self.scoped(|it| {
            it.scope.may_break = true;
            let count = it.random.usize(1..4);
            let case =
                |label| format!("{label}: {}{}", it.block(depth), it.pick(&["break;\n", "break;\n", ""]));
            labels[..count].iter().map(case).collect()
        });
        format!("switch ({}) {{\n{cases}}}\n", chosen.text)
    }

    fn declaration(&mut self) -> String {
        let (ty, name) = (self.object_type(), self.local_name("v"));
        let (storage, is_constant) = match self.random.u8(..8) {
            0 if !ty.is_number() => ("static const ", true),
            1 => ("const ", self.random.bool() && !ty.is_number()),
            _ => ("", false),
        };
        let value = match ty {
            Type::Array(..) => self.initialiser(&ty, is_constant),
            Type::Record(_) if is_constant || self.random.bool() => self.initialiser(&ty, is_constant),
            _ => self.value_of(&ty, None),
        };
        let text = format!("{storage}{} = {value};\n", ty.declare(&name));
        let place = self.object(name, ty, storage.is_empty());
        self.enter(place);
        text
    }

    /// An expression that can be assigned to a number or a record, and to `target` if there is one.
    pub(super) fn value_of(&mut self, ty: &Type, target: Option<&Place>) -> String {
        let record = match ty {
            Type::Scalar(_) | Type::Bits(..) => {
                let depth = self.random.u32(1..3);
                return self.number_for(ty, depth);
            }
            Type::Record(record) => record,
            Type::Array(..) => unreachable!("arrays are not assigned"),
        };
        let source = |it: &mut Self| {
            let is_view = record.is_view && !it.one_in(4);
            let source = if is_view { it.view(ty, false) } else { it.readable(&|other| other == ty) }?;
            // An assignment's two sides overlap exactly or not at all.
            let may_overlap = record.is_view && target.is_some_and(|target| target.root == source.root);
            (!may_overlap).then_some(source.text)
        };
        self.choose(&[
            (6, &source),
            (1, &|it| {
                let (one, other) = (source(it)?, source(it)?);
                Some(format!("({} ? {one} : {other})", it.condition(0).text))
            }),
            (1, &|it| Some(format!("(({}){})", record.name, it.initialiser(ty, false)))),
            // GCC stores a result in whole units of its alignment, also beyond its end.
            (if target.is_some() && ty.tiles() { 3 + self.taste.calls } else { 0 }, &|it| {
                it.recent = target?.root;
                it.call(Some(ty))
            }),
        ])
    }

    pub(super) fn assign(&mut self, target: &Place) -> String {
        if target.ty.is_number() && self.random.bool() {
            return self.update(target);
        }
        format!("{} = {};\n", target.text, self.value_of(&target.ty, Some(target)))
    }

    /// A compound assignment, an increment, or a step towards a minimum or maximum.
    pub(super) fn update(&mut self, target: &Place) -> String {
        let old = target.value();
        if self.one_in(8) {
            let (new, comparison) = (self.expression(1), self.pick(&["<", ">", ">="]));
            let new = self.convertible(new, old.scalar).cast(old.scalar).text;
            return format!("if ({new} {comparison} {0}) {0} = {new};\n", old.text);
        }
        let (operator, depth) =
            (if self.one_in(3) { "+" } else { self.operator(old.scalar) }, self.random.u32(..3));
        let operand = if old.scalar.is_float() { self.expression(depth) } else { self.integer(depth) };
        let operand = self.right_operand(&old, operator, operand);
        let unsigned = operand.cast(old.scalar.common(operand.scalar).unsigned());
        match [operand, unsigned].iter().find(|operand| old.apply(operator, operand).is_some()) {
            _ if old.scalar.wraps() && self.one_in(10) => {
                format!("{}{};\n", old.text, self.pick(&["++", "--"]))
            }
            Some(operand) => format!("{} {operator}= {};\n", old.text, operand.text),
            None => format!("{} ^= {};\n", old.text, self.integer(1).text),
        }
    }

    /// Makes the output depend on these objects.
    pub(super) fn trace(&mut self, places: &[Place]) -> String {
        let Some(output) = self.scope.output.clone().filter(|_| !places.is_empty()) else {
            return String::new();
        };
        let mut terms = Vec::new();
        places.iter().for_each(|place| self.add_terms(place, &mut terms));
        let sum = terms.into_iter().reduce(|sum, term| format!("({sum}) * 3 + {term}")).unwrap();
        let target = self.part(output, &Type::is_number).value();
        match target.scalar {
            scalar if scalar.class == Class::Float => format!("{} += (int)({sum}) % 1021;\n", target.text),
            scalar if scalar.class == Class::Bool => format!("{} ^= folded({sum}) & 1;\n", target.text),
            _ if target.range.1 < i32::MAX.into() => format!("{} ^= folded({sum});\n", target.text),
            _ => format!("{} ^= {sum};\n", target.text),
        }
    }

    /// An `unsigned` for each number in it. Of an array's elements, each firing takes another.
    fn add_terms(&mut self, place: &Place, terms: &mut Vec<String>) {
        match place.ty {
            Type::Array(_, length) => {
                let element = place.element(&self.varying(length).text);
                self.add_terms(&element, terms);
            }
            Type::Record(_) => place.members().iter().for_each(|member| self.add_terms(member, terms)),
            Type::Scalar(FLOAT) => terms.push(format!("bitsf({})", place.text)),
            Type::Scalar(DOUBLE) => terms.push(format!("bits({})", place.text)),
            Type::Scalar(scalar) if scalar.bytes == 8 => terms.push(format!("halves({})", place.text)),
            _ => terms.push(place.value().cast(U32).text),
        }
    }
}
