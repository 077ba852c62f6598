//! Recognises counted loops in their lowered form, where `for`, `while` and pointer loops all look alike.
//!
//! ```text
//! i = 0; while (i < n) { y[p] = x[i]; p = p + 2; i = i + 1; }
//!     →     first = p; for i in 0..n { p = first + 2 * i; y[p] = x[i]; p = p + 2; }
//! ```
//!
//! As C allows, it assumes that signed counters don't overflow and that loops end.

use rustc_hash::FxHashMap;
use sigmac_kernel::{BinaryOperator, Comparison, Expression, Loop, Scalar, Statement, VariableId};

use super::Lowerer;
use super::build::{add, as_integer, cast, compare, limits, multiply, number, select, subtract, widens};
use super::sequencing::Footprint;
use super::walk::{assigned, each_expression_mut};
use crate::constant::wrap;

/// The variable that a loop tests, and the values that it takes.
struct Count {
    variable: VariableId,
    start: Expression,
    end: Expression,
    step: i64,
}

impl Lowerer<'_> {
    pub(super) fn emit_loop(&mut self, condition: Expression, mut body: Vec<Statement>) {
        let strides = strides(&body);
        let Some(Count { variable, start, end, step }) = self.count(&condition, &body, &strides) else {
            return self.emit(Statement::While(condition, body));
        };
        let (name, own) =
            (self.kernel.variables[variable].name.clone(), self.kernel.variables[variable].scalar);
        let (scalar, counter) = (start.scalar(), self.variable(&name, start.scalar()));
        let position = Expression::Variable(scalar, counter);
        replace_until_assigned(&mut body, variable, own, &position);
        let mut before = vec![Statement::Assign(variable, cast(own, position.clone()))];
        let mut after = Vec::new();

        let trips = as_integer(&start)
            .zip(as_integer(&end))
            .map(|(start, end)| num_integer::Integer::div_ceil(&(end - start), &step.into()).max(0));
        let follows = |&(other, stride): &(VariableId, i64)| {
            let own = self.kernel.variables[other].scalar;
            // An `int` that is cut from a wider counter would wrap where the follower doesn't.
            let is_exact = if own == Scalar::I32 { widens(scalar, own) } else { own.bytes() >= 4 };
            other != variable && stride % step == 0 && is_exact
        };
        let mut followers: Vec<_> = strides.into_iter().filter(follows).collect();
        followers.sort_unstable();
        let start = if followers.is_empty() { start } else { self.settle("start", start) };
        for (follower, stride) in followers {
            let scalar = self.kernel.variables[follower].scalar;
            let first = self.settle("first", Expression::Variable(scalar, follower));
            let moved = subtract(cast(scalar, position.clone()), start.clone());
            let now = add(first.clone(), multiply(moved, number(scalar, (stride / step).into())));
            before.push(Statement::Assign(follower, now));
            // Said outright, so that a loop around this one sees a stride too.
            let distance =
                trips.map(|trips| trips * i128::from(stride)).filter(|&it| wrap(Scalar::I32, it) == it);
            after.extend(distance.map(|it| Statement::Assign(follower, add(first, number(scalar, it)))));
        }
        before.extend(body);
        self.emit(Statement::For(Loop { counter, start, end, step, independent: false, body: before }));
        self.kernel.body.extend(after);
    }

    fn count(
        &self,
        condition: &Expression,
        body: &[Statement],
        strides: &FxHashMap<VariableId, i64>,
    ) -> Option<Count> {
        let Expression::Compare(comparison, left, right) = condition else { return None };
        let footprint = Footprint::of(body);
        [(*comparison, left, right), (mirrored(*comparison), right, left)].into_iter().find_map(
            |(comparison, tested, bound)| {
                let (tested, lead) = match &**tested {
                    Expression::Binary(BinaryOperator::Add, tested, lead) => {
                        (&**tested, as_integer(lead).filter(|&lead| lead > 0)?)
                    }
                    tested => (tested, 0),
                };
                let (own, variable) = match tested {
                    Expression::Cast(_, inner) if let Expression::Variable(own, variable) = **inner => {
                        (own, variable)
                    }
                    &Expression::Variable(own, variable) => (own, variable),
                    _ => return None,
                };
                let step = *strides
                    .get(&variable)
                    .filter(|_| !bound.scalar().is_float() && !footprint.changes(bound))?;
                let start = self.latest_value(variable);
                let stays_positive = step > 0 && as_integer(&start).is_some_and(|start| start >= 0);
                if !(widens(own, bound.scalar())
                    || stays_positive
                        && own.is_signed()
                        && own.bytes() >= 4
                        && own.bytes() <= bound.scalar().bytes())
                {
                    return None;
                }
                // Only overflow, which C rules out, keeps a counter from wrapping on its way to an exact bound.
                if comparison == Comparison::NotEqual
                    && own != bound.scalar()
                    && !(own.is_signed() && own.bytes() >= 4)
                {
                    return None;
                }
                let start = cast(bound.scalar(), start);
                let end = end_of(comparison, &start, bound, step, lead)?;
                let fits = |value: i128| wrap(own, value) == value;
                let stays_in_type = as_integer(&end)
                    .is_some_and(|end| fits(end) && fits(end + i128::from(step - step.signum())));
                // A counter that wraps by a power of two meets only values that it has passed, so the loop never ends.
                let cannot_wrap = own.is_signed() && own.bytes() >= 4
                    || step.unsigned_abs().is_power_of_two()
                    || own == Scalar::U64 && as_integer(&start) == Some(0) && (1..256).contains(&step);
                let scalar = if stays_in_type && own.bytes() >= 4 { own } else { bound.scalar() };
                (stays_in_type || cannot_wrap).then(|| Count {
                    variable,
                    start: cast(scalar, start),
                    end: cast(scalar, end),
                    step,
                })
            },
        )
    }

    /// What the variable was just assigned, so that the loop need not read it.
    fn latest_value(&self, variable: VariableId) -> Expression {
        let block = &self.kernel.body;
        let recent = block.iter().enumerate().rev().take(16).find_map(|(index, statement)| match statement {
            Statement::Assign(target, value) if *target == variable => Some((index, value)),
            _ => None,
        });
        match recent {
            Some((index, value))
                if !Footprint::of(&block[index..]).changes(value)
                    && !assigned(&block[index + 1..]).contains(&variable) =>
            {
                value.clone()
            }
            _ => Expression::Variable(self.kernel.variables[variable].scalar, variable),
        }
    }
}

/// The end that a counter stays short of, while `counter + lead` compares so with the bound.
fn end_of(
    comparison: Comparison,
    start: &Expression,
    bound: &Expression,
    step: i64,
    lead: i128,
) -> Option<Expression> {
    use Comparison::*;
    let scalar = bound.scalar();
    let beyond = match (comparison, step.signum()) {
        (Less, 1) | (Greater, -1) => 0,
        (LessOrEqual, 1) | (GreaterOrEqual, -1) => step.signum().into(),
        // An unsigned counter may wrap on its way to the bound, but not up from zero or down to it.
        (NotEqual, _) if step == 1 && (scalar.is_signed() || as_integer(start) == Some(0)) => 0,
        (NotEqual, _) if step == -1 && (scalar.is_signed() || as_integer(bound) == Some(0)) => 0,
        _ => return None,
    };
    if as_integer(bound).is_some_and(|bound| wrap(scalar, bound + beyond) != bound + beyond) {
        return None;
    }
    let end = add(bound.clone(), number(scalar, beyond - lead));
    if lead == 0 {
        return Some(end);
    }
    let cannot_wrap = scalar.is_signed()
        || scalar == Scalar::U64 && as_integer(start) == Some(0) && lead.max(step.into()) < 256;
    let runs = compare(comparison, add(start.clone(), number(scalar, lead)), bound.clone());
    (step > 0 && cannot_wrap).then(|| select(runs, end, start.clone()))
}

fn mirrored(comparison: Comparison) -> Comparison {
    match comparison {
        Comparison::Less => Comparison::Greater,
        Comparison::LessOrEqual => Comparison::GreaterOrEqual,
        Comparison::Greater => Comparison::Less,
        Comparison::GreaterOrEqual => Comparison::LessOrEqual,
        Comparison::Equal | Comparison::NotEqual => comparison,
    }
}

/// The integer variables that each pass of a body moves by a constant.
fn strides(body: &[Statement]) -> FxHashMap<VariableId, i64> {
    // For each variable assigned so far: whose value on entry it now has, plus how much.
    let mut values: FxHashMap<VariableId, Option<(VariableId, i64)>> = FxHashMap::default();
    for statement in body {
        match statement {
            Statement::Assign(variable, value) => {
                let value = displaced(value).and_then(|(source, by)| {
                    let (origin, earlier) = values.get(&source).copied().unwrap_or(Some((source, 0)))?;
                    Some((origin, earlier.checked_add(by)?))
                });
                values.insert(*variable, value);
            }
            _ => values.extend(
                assigned(std::slice::from_ref(statement)).into_iter().map(|variable| (variable, None)),
            ),
        }
    }
    let stride = |(variable, value)| match value {
        Some((origin, by)) if origin == variable && by != 0 => Some((variable, by)),
        _ => None,
    };
    values.into_iter().filter_map(stride).collect()
}

/// As an integer variable of the same type plus a small constant.
fn displaced(value: &Expression) -> Option<(VariableId, i64)> {
    let own = value.scalar();
    let (operator, variable, amount) = match value {
        _ if own.is_float() => return None,
        Expression::Variable(_, variable) => return Some((*variable, 0)),
        Expression::Binary(operator, left, right) => (operator, &**left, right),
        // A narrow variable is promoted to be added to. In `i += 1L` an `int` may wrap, which it can't in `i += 1`.
        Expression::Cast(_, sum)
            if let Expression::Binary(operator, left, right) = &**sum
                && let Expression::Cast(_, narrow) = &**left
                && widens(own, sum.scalar())
                && own != Scalar::I32 =>
        {
            (operator, &**narrow, right)
        }
        _ => return None,
    };
    let amount = as_integer(amount).filter(|amount| amount.abs() <= limits(own).1.min(1 << 24) / 2)? as i64;
    match (operator, variable) {
        (BinaryOperator::Add, &Expression::Variable(scalar, variable)) if scalar == own => {
            Some((variable, amount))
        }
        (BinaryOperator::Subtract, &Expression::Variable(scalar, variable)) if scalar == own => {
            Some((variable, -amount))
        }
        _ => None,
    }
}

/// Reads the counter in place of the variable, for as long as they are sure to be equal.
fn replace_until_assigned(body: &mut [Statement], variable: VariableId, own: Scalar, counter: &Expression) {
    for statement in body {
        let block = std::slice::from_mut(statement);
        let changes = assigned(block).contains(&variable);
        if !changes || matches!(block[0], Statement::Assign(..)) {
            each_expression_mut(block, &mut |node| match node {
                Expression::Variable(_, read) if *read == variable => *node = cast(own, counter.clone()),
                // The counter has a value of the variable's type, so there and back is no conversion.
                Expression::Cast(to, inner) if matches!(&**inner, Expression::Cast(via, inner) if **inner == *counter && *via == own) =>
                {
                    *node = cast(*to, counter.clone());
                }
                _ => {}
            });
        }
        if changes {
            return;
        }
    }
}
