//! Gathers integer sums into one expression, and multiplies once by each coefficient. Wrapping sums may be reordered.
//!
//! ```text
//! s = 5 * a; s = s + 3 * b; s = s - 5 * c; y = s;    =>    y = 5 * (a - c) + 3 * b;
//! ```

use itertools::Itertools;
use rustc_hash::FxHashMap;
use sigmac_kernel::build::{add, as_integer, integer, multiply, subtract};
use sigmac_kernel::walk::{
    any_node, assigned, blocks, blocks_mut, each_expression, each_statement, each_statement_mut,
    expressions_mut, may_trap, mentions, node_count, operands, operands_mut,
};
use sigmac_kernel::{BinaryOperator, Expression, Kernel, Statement, UnaryOperator, VariableId};

use super::Context;

const LARGEST_SUM: usize = 2000;
const DEEPEST_SUM: usize = 80;

pub fn factor_sums(kernel: &mut Kernel, _: &Context) -> bool {
    let mut body = std::mem::take(&mut kernel.body);
    separate_values(kernel, &mut body);
    let mut uses: FxHashMap<VariableId, (usize, usize)> = FxHashMap::default();
    each_statement(&body, &mut |statement| match statement {
        Statement::Assign(variable, _) => uses.entry(*variable).or_default().0 += 1,
        Statement::For(each) => uses.entry(each.counter).or_default().0 += 2,
        _ => {}
    });
    each_expression(&body, &mut |node| {
        if let Expression::Variable(_, variable) = node {
            uses.entry(*variable).or_default().1 += 1;
        }
    });
    gather(&mut body, &|variable| uses[&variable] == (1, 1));
    each_statement_mut(&mut body, &mut |statement| {
        if let Statement::Assign(_, value) | Statement::Store(_, value) = statement {
            regroup(value);
        }
    });
    kernel.body = body;
    true
}

/// Gives a variable of its own to each value that a later assignment in the same block replaces.
pub fn separate_values(kernel: &mut Kernel, block: &mut [Statement]) {
    let mut open: FxHashMap<VariableId, usize> = FxHashMap::default();
    for at in 0..block.len() {
        let Statement::Assign(variable, _) = block[at] else {
            if !blocks(&block[at]).is_empty() {
                assigned(&block[at..=at]).iter().for_each(|variable| _ = open.remove(variable));
                blocks_mut(&mut block[at]).into_iter().for_each(|inner| separate_values(kernel, inner));
            }
            continue;
        };
        if let Some(earlier) = open.insert(variable, at) {
            let own = kernel.variables.push(kernel.variables[variable].clone());
            sigmac_kernel::walk::substitute(
                &mut block[earlier + 1..=at],
                variable,
                &sigmac_kernel::build::read(kernel, own),
            );
            if let Statement::Assign(target, _) = &mut block[earlier] {
                *target = own;
            }
        }
    }
}

/// Moves integers that are used once into the assignment or store that uses them.
fn gather(block: &mut Vec<Statement>, is_single: &impl Fn(VariableId) -> bool) {
    let mut movable: Vec<(VariableId, usize)> = Vec::new();
    let mut done: Vec<Option<Statement>> = Vec::new();
    for mut statement in std::mem::take(block) {
        if let Statement::Assign(_, value) | Statement::Store(_, value) = &mut statement {
            inline(value, &mut |variable| {
                let (_, at) = movable.remove(movable.iter().position(|(known, _)| *known == variable)?);
                done[at].take().and_then(|mut moved| expressions_mut(&mut moved).pop().cloned())
            });
        }
        let value_at =
            |at: usize| if let Some(Statement::Assign(_, value)) = &done[at] { Some(value) } else { None };
        match &statement {
            Statement::Assign(variable, value) => {
                movable.retain(|&(_, at)| value_at(at).is_some_and(|waiting| !mentions(waiting, *variable)));
                if is_single(*variable)
                    && !value.scalar().is_float()
                    && !may_trap(value)
                    && !mentions(value, *variable)
                    && node_count(value) < LARGEST_SUM
                    && depth(value) < DEEPEST_SUM
                {
                    movable.push((*variable, done.len()));
                }
            }
            Statement::Store(place, _) => {
                let reads = |node: &Expression| matches!(node, Expression::Load(_, read) if read.memory == place.memory);
                movable.retain(|&(_, at)| value_at(at).is_some_and(|waiting| !any_node(waiting, &reads)));
            }
            _ => movable.clear(),
        }
        blocks_mut(&mut statement).into_iter().for_each(|inner| gather(inner, is_single));
        done.push(Some(statement));
    }
    block.extend(done.into_iter().flatten());
}

fn depth(expression: &Expression) -> usize {
    1 + operands(expression).into_iter().map(depth).max().unwrap_or(0)
}

/// Leaves addresses alone, and the sides of a choice, where a load would become conditional.
fn inline(expression: &mut Expression, take: &mut impl FnMut(VariableId) -> Option<Expression>) {
    match expression {
        Expression::Variable(_, variable) => {
            take(*variable).into_iter().for_each(|value| *expression = value)
        }
        Expression::Load(..) | Expression::Select(..) => {}
        _ => operands_mut(expression).into_iter().for_each(|operand| inline(operand, take)),
    }
}

/// The terms of a wrapping sum, with their coefficients.
pub fn flatten(expression: &Expression, factor: i64, terms: &mut Vec<(Expression, i64)>) {
    use BinaryOperator::*;
    match expression {
        Expression::Binary(operator @ (Add | Subtract), left, right) => {
            flatten(left, factor, terms);
            flatten(right, if *operator == Add { factor } else { factor.wrapping_neg() }, terms);
        }
        Expression::Binary(Multiply, left, right)
            if as_integer(right).is_some() && !matches!(**left, Expression::Binary(Add | Subtract, ..)) =>
        {
            flatten(left, factor.wrapping_mul(as_integer(right).unwrap_or(1)), terms);
        }
        Expression::Unary(UnaryOperator::Negate, operand) => flatten(operand, factor.wrapping_neg(), terms),
        _ => terms.push((expression.clone(), factor)),
    }
}

fn regroup(expression: &mut Expression) {
    let scalar = expression.scalar();
    let mut terms = Vec::new();
    if !scalar.is_float()
        && matches!(expression, Expression::Binary(BinaryOperator::Add | BinaryOperator::Subtract, ..))
    {
        flatten(expression, 1, &mut terms);
    }
    let magnitudes = terms.iter().map(|(_, factor)| factor.unsigned_abs()).collect_vec();
    if magnitudes.iter().filter(|&&magnitude| magnitude > 1).all_unique() {
        if !matches!(expression, Expression::Load(..)) {
            operands_mut(expression).into_iter().for_each(regroup);
        }
        return;
    }
    terms.iter_mut().for_each(|(term, _)| regroup(term));
    let products = magnitudes.into_iter().unique().map(|magnitude| {
        let alike = terms.iter().filter(|(_, factor)| factor.unsigned_abs() == magnitude);
        let alike = alike.map(|(term, factor)| (term.clone(), *factor < 0)).collect_vec();
        // Pairing from the outside in lets symmetric filters over the same data share their pairs.
        let pairs = (0..alike.len().div_ceil(2)).map(|at| {
            let mirror = alike.len() - 1 - at;
            if mirror == at { alike[at].clone() } else { join(alike[at].clone(), alike[mirror].clone()) }
        });
        let (sum, negated) = pairs.reduce(join).expect("each magnitude has a term");
        (if magnitude == 1 { sum } else { multiply(sum, integer(scalar, magnitude as i64)) }, negated)
    });
    if let Some((sum, negated)) = products.reduce(join) {
        *expression = if negated { Expression::Unary(UnaryOperator::Negate, Box::new(sum)) } else { sum };
    }
}

/// Adds two values, each with whether it is to be negated.
fn join(
    (left, left_negated): (Expression, bool),
    (right, right_negated): (Expression, bool),
) -> (Expression, bool) {
    match (left_negated, right_negated) {
        (false, true) => (subtract(left, right), false),
        (true, false) => (subtract(right, left), false),
        _ => (add(left, right), left_negated),
    }
}
