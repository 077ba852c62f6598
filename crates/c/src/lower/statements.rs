//! Lowers statements. A jump sets a flag, and what it skips runs only while the flag is clear.
//!
//! ```text
//! while (c) { if (d) break; f; }     →     broken = 0; while (!broken && c) { if (d) broken = 1; else f; }
//! ```

use std::collections::BTreeSet;

use sigmac_kernel::{Comparison, Expression, Scalar, Statement, VariableId};

use super::build::{and, any, as_integer, compare, int, not, number};
use super::walk::each_node_mut;
use super::{Lowered, Lowerer, Value};
use crate::{ExpressionId, Node, StatementId, StatementKind, Unit};

/// The jumps out of a statement.
#[derive(Default)]
pub struct Exits {
    flags: BTreeSet<VariableId>,
    always: bool,
}

/// Lanes try every case, so beyond this the C compiler's table of jumps is faster.
const MOST_CASES: usize = 48;

impl Exits {
    fn none_taken(&self) -> Expression {
        not(any(&self.flags.iter().map(|&flag| Expression::Variable(Scalar::I32, flag)).collect::<Vec<_>>()))
    }

    /// What is left outside the statement that a jump leads to the end of.
    fn without(mut self, flag: VariableId) -> Self {
        self.always &= !self.flags.remove(&flag);
        self
    }
}

/// The statements from some labels of a `switch` to the next ones.
#[derive(Default)]
struct Section {
    labels: Vec<Option<(i128, i128)>>,
    statements: Vec<StatementId>,
}

impl Lowerer<'_> {
    pub(super) fn statement(&mut self, id: StatementId) -> Lowered<Exits> {
        let statement = &self.unit().statements[id];
        self.span = statement.span;
        match statement.kind {
            StatementKind::Expression(expression) => self.effects(expression)?,
            StatementKind::Declare(ref symbols) => {
                symbols.iter().try_for_each(|&symbol| self.declare(symbol, None))?
            }
            StatementKind::Block(ref list) => return self.sequence(list),
            StatementKind::Label(body) => return self.statement(body),
            StatementKind::If(condition, then, otherwise) => {
                return self.branch(condition, &[then], otherwise.as_slice());
            }
            StatementKind::Loop { first, condition, step, body, tests_first } => {
                first.map(|first| self.statement(first)).transpose()?;
                return self.repetition(condition, step, body, tests_first);
            }
            StatementKind::Switch(subject, body) => return self.switch(subject, body),
            StatementKind::Break => return self.jump(self.frame.broken),
            StatementKind::Continue => return self.jump(self.frame.continued),
            StatementKind::Return(value) => {
                let value = value.map(|value| self.value(value)).transpose()?;
                if let (Some(value), Some((place, ty))) = (value, self.frame.result.clone()) {
                    self.store(&place, ty, value)?;
                }
                return self.jump(self.frame.returned);
            }
            StatementKind::Case(..) => return self.refuse("has a `case` inside another statement"),
            StatementKind::Goto(_) => return self.refuse("uses `goto`"),
            StatementKind::Assembly(_) => return self.refuse("holds assembly code"),
        }
        Ok(Exits::default())
    }

    /// Evaluates an expression and drops its value.
    fn effects(&mut self, id: ExpressionId) -> Lowered<()> {
        self.value(id).map(drop)
    }

    fn jump(&mut self, flag: Option<VariableId>) -> Lowered<Exits> {
        let Some(flag) = flag else { return self.refuse("jumps out of an expression") };
        self.emit(Statement::Assign(flag, int(1)));
        Ok(Exits { flags: [flag].into(), always: true })
    }

    pub(super) fn sequence(&mut self, list: &[StatementId]) -> Lowered<Exits> {
        let unit = self.unit();
        for (index, &id) in list.iter().enumerate() {
            let rest = &list[index + 1..];
            if let StatementKind::If(condition, then, otherwise) = unit.statements[id].kind
                && ends_in_jump(unit, then)
            {
                return self.branch(condition, &[then], &[otherwise.as_slice(), rest].concat());
            }
            let exits = self.statement(id)?;
            if !exits.flags.is_empty() {
                return self.unless_left(exits, |lowerer| lowerer.sequence(rest));
            }
        }
        Ok(Exits::default())
    }

    /// Emits what comes after a statement that may have been left by a jump.
    fn unless_left(
        &mut self,
        mut exits: Exits,
        work: impl FnOnce(&mut Self) -> Lowered<Exits>,
    ) -> Lowered<Exits> {
        if !exits.always {
            let later = self.when(exits.none_taken(), work)?;
            exits.flags.extend(later.flags);
            exits.always = later.always;
        }
        Ok(exits)
    }

    /// Returns the exits of `work`, as if it ran.
    fn when(
        &mut self,
        condition: Expression,
        work: impl FnOnce(&mut Self) -> Lowered<Exits>,
    ) -> Lowered<Exits> {
        match as_integer(&condition) {
            Some(0) => Ok(Exits::default()),
            Some(_) => work(self),
            None => {
                let (block, exits) = self.nested(work)?;
                self.emit(Statement::If(condition, block, Vec::new()));
                Ok(exits)
            }
        }
    }

    fn branch(
        &mut self,
        condition: ExpressionId,
        then: &[StatementId],
        otherwise: &[StatementId],
    ) -> Lowered<Exits> {
        let condition = self.condition(condition)?;
        if let Some(known) = as_integer(&condition) {
            return self.sequence(if known != 0 { then } else { otherwise });
        }
        let (then, one) = self.nested(|lowerer| lowerer.sequence(then))?;
        let (otherwise, other) = self.nested(|lowerer| lowerer.sequence(otherwise))?;
        self.emit(Statement::If(condition, then, otherwise));
        Ok(Exits { flags: &one.flags | &other.flags, always: one.always && other.always })
    }

    fn repetition(
        &mut self,
        condition: Option<ExpressionId>,
        step: Option<ExpressionId>,
        body: StatementId,
        tests_first: bool,
    ) -> Lowered<Exits> {
        let broken = self.define("broken", int(0));
        let test =
            |lowerer: &mut Self| condition.map_or(Ok(int(1)), |condition| lowerer.condition(condition));
        let before = if tests_first { Some(self.nested(test)?) } else { None };
        let (mut pass, (mut exits, after)) = self.nested(|lowerer| {
            let continued = lowerer.define("continued", int(0));
            let outer = (lowerer.frame.broken.replace(broken), lowerer.frame.continued.replace(continued));
            let exits = lowerer.statement(body)?.without(continued);
            (lowerer.frame.broken, lowerer.frame.continued) = outer;
            let after = if tests_first { None } else { Some(lowerer.nested(test)?) };
            lowerer.when(exits.none_taken(), |lowerer| {
                step.map_or(Ok(()), |step| lowerer.effects(step)).map(|()| Exits::default())
            })?;
            Ok((exits, after))
        })?;
        exits.always = false;
        let stop_unless =
            |holds| Statement::If(not(holds), vec![Statement::Assign(broken, int(1))], Vec::new());
        match (before, after) {
            (Some((effects, holds)), _)
                if exits.flags.is_empty()
                    && let Some(holds) = asked_before(&effects, &holds) =>
            {
                self.emit_loop(holds, [&effects[..], &pass].concat());
                self.kernel.body.extend(effects);
            }
            (Some((effects, holds)), _) if effects.is_empty() => {
                self.emit(Statement::While(and(exits.none_taken(), holds), pass))
            }
            (_, Some((effects, holds))) if effects.is_empty() && as_integer(&holds) == Some(0) => {
                self.kernel.body.extend(pass)
            }
            (before, after) => {
                if let Some((mut effects, holds)) = after {
                    effects.push(stop_unless(holds));
                    if exits.flags.is_empty() {
                        pass.extend(effects);
                    } else {
                        pass.push(Statement::If(exits.none_taken(), effects, Vec::new()));
                    }
                }
                if let Some((mut effects, holds)) = before {
                    effects.push(Statement::If(holds, pass, vec![Statement::Assign(broken, int(1))]));
                    pass = effects;
                }
                exits.flags.insert(broken);
                self.emit(Statement::While(exits.none_taken(), pass));
            }
        }
        Ok(exits.without(broken))
    }

    fn switch(&mut self, subject: ExpressionId, body: StatementId) -> Lowered<Exits> {
        let unit = self.unit();
        let Some(sections) = sections(unit, body) else {
            return self.refuse("has a `case` inside another statement");
        };
        if sections.len() - 1 > MOST_CASES {
            return self.refuse(format!("has a `switch` of more than {MOST_CASES} cases"));
        }
        let subject = self.number(subject)?;
        let subject = self.settle("subject", subject);
        let test = |comparison, value| compare(comparison, subject.clone(), number(subject.scalar(), value));
        let matches = |&(low, high): &(i128, i128)| match low == high {
            true => test(Comparison::Equal, low),
            false => and(test(Comparison::GreaterOrEqual, low), test(Comparison::LessOrEqual, high)),
        };
        let cases: Vec<_> =
            sections.iter().flat_map(|section| &section.labels).flatten().map(matches).collect();

        let broken = self.define("broken", int(0));
        let outer = self.frame.broken.replace(broken);
        // The labels from which control may fall into a section, and the jumps that it may have taken on the way.
        let (mut entered, mut falling, mut all) = (Vec::new(), Exits::default(), Exits::default());
        for section in &sections {
            entered.extend(
                section.labels.iter().map(|label| label.as_ref().map_or_else(|| not(any(&cases)), matches)),
            );
            if entered.len() > 1 {
                entered = vec![self.settle("entered", any(&entered))];
            }
            let runs = and(any(&entered), falling.none_taken());
            let exits = self.when(runs, |lowerer| lowerer.sequence(&section.statements))?;
            all.flags.extend(&exits.flags);
            falling.flags.extend(exits.flags);
            if exits.always {
                (entered, falling) = (Vec::new(), Exits::default());
            }
        }
        self.frame.broken = outer;
        Ok(all.without(broken))
    }

    pub(super) fn statement_expression(&mut self, body: StatementId) -> Lowered<Value> {
        let unit = self.unit();
        let list = statements_in(unit, &body);
        let (list, value) = match list.split_last() {
            Some((&last, before)) if let StatementKind::Expression(value) = unit.statements[last].kind => {
                (before, Some(value))
            }
            _ => (list, None),
        };
        if !self.sequence(list)?.flags.is_empty() {
            return self.refuse("jumps out of an expression");
        }
        value.map_or(Ok(Value::Void), |value| self.result(value))
    }
}

/// A condition that can be tested ahead of its effects, as `n--` can: `n != 0`.
fn asked_before(effects: &[Statement], holds: &Expression) -> Option<Expression> {
    const MOST_EFFECTS: usize = 3;
    let mut holds = (effects.len() <= MOST_EFFECTS).then(|| holds.clone())?;
    for effect in effects.iter().rev() {
        let Statement::Assign(variable, value) = effect else { return None };
        each_node_mut(&mut holds, &mut |node| {
            if matches!(node, Expression::Variable(_, read) if read == variable) {
                *node = value.clone();
            }
        });
    }
    Some(holds)
}

fn statements_in<'a>(unit: &'a Unit, statement: &'a StatementId) -> &'a [StatementId] {
    match &unit.statements[*statement].kind {
        StatementKind::Block(list) => list,
        _ => std::slice::from_ref(statement),
    }
}

fn ends_in_jump(unit: &Unit, id: StatementId) -> bool {
    match &unit.statements[id].kind {
        StatementKind::Break | StatementKind::Continue | StatementKind::Return(_) => true,
        StatementKind::Block(list) => list.last().is_some_and(|&last| ends_in_jump(unit, last)),
        _ => false,
    }
}

/// `None` where a label is not directly in the body.
fn sections(unit: &Unit, body: StatementId) -> Option<Vec<Section>> {
    let mut sections = vec![Section::default()];
    for mut id in statements_in(unit, &body).iter().copied() {
        let mut labels = Vec::new();
        while let StatementKind::Case(label, inner) = unit.statements[id].kind {
            labels.push(label);
            id = inner;
        }
        if !labels.is_empty() {
            sections.push(Section { labels, statements: Vec::new() });
        }
        sections.last_mut()?.statements.push(id);
        let mut pending = vec![Node::Statement(id)];
        while let Some(node) = pending.pop() {
            match node {
                Node::Statement(inner) if matches!(unit.statements[inner].kind, StatementKind::Case(..)) => {
                    return None;
                }
                Node::Statement(inner)
                    if !matches!(unit.statements[inner].kind, StatementKind::Switch(..)) =>
                {
                    pending.extend(unit.children(node));
                }
                _ => {}
            }
        }
    }
    Some(sections)
}
