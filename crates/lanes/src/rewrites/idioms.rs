//! Writes choices, clamps, magnitudes and roundings in the forms that become single instructions.
//!
//! ```text
//! if (v > 255) v = 255;  y = abs(x);    =>    v = v > 255 ? 255 : v;  y = x > -x ? x : -x;
//! ```

use sigmac_kernel::build::{add, as_extreme, binary, cast, compare, integer, select};
use sigmac_kernel::intrinsic::{RARELY, reinterpret};
use sigmac_kernel::value::{self, integer_of};
use sigmac_kernel::walk::{
    any_node, assigned, blocks_mut, each_expression_mut, has_load, mentions_any, node_count, variables,
    written,
};
use sigmac_kernel::{BinaryOperator, Comparison, Expression, Kernel, Scalar, Statement, UnaryOperator};

use super::Context;
use super::quiet::Signalling;
use super::sums::separate_values;

/// Operands are written several times, so nested idioms must stop somewhere.
const LARGEST_OPERAND: usize = 200;

pub fn rewrite_idioms(kernel: &mut Kernel, _: &Context) -> bool {
    let mut body = std::mem::take(&mut kernel.body);
    part_extremes(&mut body);
    make_choices(&mut body);
    // A clamp in two statements can then be seen as one.
    separate_values(kernel, &mut body);
    let signalling = Signalling::of(&body);
    each_expression_mut(&mut body, &mut |node| {
        if let Some(better) = call(node, &signalling).or_else(|| clamp(node)) {
            *node = better;
        }
    });
    kernel.body = body;
    true
}

/// Takes the update of an extreme out of the branch that notes where it was found.
fn part_extremes(block: &mut Vec<Statement>) {
    for mut statement in std::mem::take(block) {
        blocks_mut(&mut statement).into_iter().for_each(part_extremes);
        if let Statement::If(condition, then, otherwise) = &mut statement
            && otherwise.is_empty()
            && then.len() > 1
            && let Some(at) = then.iter().position(|it| is_extreme(condition, it))
        {
            let (update, rest) = (&then[at..=at], [&then[..at], &then[at + 1..]].concat());
            let stored = written(&rest);
            let is_stale =
                |node: &Expression| matches!(node, Expression::Load(_, it) if stored.contains(&it.memory));
            if assigned(update).is_disjoint(&variables(&rest))
                && !mentions_any(condition, &assigned(&rest))
                && !any_node(condition, &is_stale)
            {
                let sides = [rest, update.to_vec()];
                block.extend(sides.map(|side| Statement::If(condition.clone(), side, Vec::new())));
                continue;
            }
        }
        block.push(statement);
    }
}

/// Whether the statement gives one side of the comparison the value of the other.
fn is_extreme(condition: &Expression, statement: &Statement) -> bool {
    let (Expression::Compare(_, left, right), Statement::Assign(variable, value)) = (condition, statement)
    else {
        return false;
    };
    let old = Expression::Variable(value.scalar(), *variable);
    [[&old, value], [value, &old]].map(|it| it.map(bare)).contains(&[bare(left), bare(right)])
}

fn make_choices(block: &mut [Statement]) {
    for statement in block {
        blocks_mut(statement).into_iter().for_each(|inner| make_choices(inner));
        let Statement::If(condition, then, otherwise) = &*statement else { continue };
        let [Statement::Assign(variable, value)] = &then[..] else { continue };
        let other = match &otherwise[..] {
            [] if is_extreme(condition, &then[0]) => Expression::Variable(value.scalar(), *variable),
            [Statement::Assign(same, other)] if same == variable && !has_load(value) && !has_load(other) => {
                other.clone()
            }
            _ => continue,
        };
        *statement = Statement::Assign(*variable, select(condition.clone(), value.clone(), other));
    }
}

/// Without the conversions around it.
fn bare(value: &Expression) -> &Expression {
    if let Expression::Cast(_, operand) = value { bare(operand) } else { value }
}

/// `v < a ? a : v > b ? b : v` and `v < a ? a : v < b ? v : b` as a maximum of a minimum.
fn clamp(node: &Expression) -> Option<Expression> {
    let (outer, tested, limit, rest) = bound(node)?;
    let (inner, left, right) = as_extreme(rest)?;
    let other_limit = match (left, right) {
        (Expression::Constant(_, bits), same) | (same, Expression::Constant(_, bits)) if same == tested => {
            *bits
        }
        _ => return None,
    };
    let scalar = tested.scalar();
    let is_clamp = inner == outer && value::compare(outer, scalar, limit, other_limit);
    (is_clamp && node_count(tested) <= LARGEST_OPERAND).then(|| {
        let limit = Expression::Constant(scalar, limit);
        select(compare(outer, rest.clone(), limit.clone()), limit, rest.clone())
    })
}

/// The parts of `tested < limit ? limit : rest`, or of the same with `>`.
fn bound(node: &Expression) -> Option<(Comparison, &Expression, u64, &Expression)> {
    let Expression::Select(condition, then, rest) = node else { return None };
    match (&**condition, &**then) {
        (
            Expression::Compare(comparison @ (Comparison::Less | Comparison::Greater), tested, limit),
            Expression::Constant(_, bits),
        ) if limit == then => Some((*comparison, tested, *bits, rest)),
        _ => None,
    }
}

fn call(node: &Expression, signalling: &Signalling) -> Option<Expression> {
    let Expression::Call(scalar, name, arguments) = node else { return None };
    let operand = arguments.first().filter(|operand| node_count(operand) <= LARGEST_OPERAND)?;
    let float = operand.scalar();
    let library = |name: &str, operand| {
        let suffix = if float == Scalar::F32 { "f" } else { "" };
        Expression::Call(float, format!("__builtin_{name}{suffix}").into(), vec![operand])
    };
    let name = name.strip_prefix("__builtin_")?;
    Some(match (if float == Scalar::F32 { name.strip_suffix('f')? } else { name }, &arguments[1..]) {
        ("abs" | "labs" | "llabs", []) => {
            let negated = Expression::Unary(UnaryOperator::Negate, Box::new(operand.clone()));
            select(compare(Comparison::Greater, operand.clone(), negated.clone()), operand.clone(), negated)
        }
        ("lrint" | "llrint", []) => cast(*scalar, library("rint", operand.clone())),
        ("round" | "lround" | "llround", []) => {
            // Adding the number just below a half, away from zero, is exact for every operand.
            let bits = integer_of(float.bytes(), false);
            let sign = binary(
                BinaryOperator::And,
                reinterpret(bits, operand.clone()),
                Expression::Constant(bits, 1 << (8 * bits.bytes() - 1)),
            );
            let half = binary(
                BinaryOperator::Or,
                sign,
                Expression::Constant(bits, value::from_float(float, 0.5) - 1),
            );
            cast(*scalar, library("trunc", add(operand.clone(), reinterpret(float, half))))
        }
        // Libraries differ on which of two zeros is the greater, and on signalling NaNs, so those are left to them.
        ("fmin" | "fmax", [other]) if node_count(other) <= LARGEST_OPERAND => {
            let comparison = if name.contains("min") { Comparison::Less } else { Comparison::Greater };
            let (one, other) =
                if let Expression::Constant(..) = operand { (other, operand) } else { (operand, other) };
            let extreme = select(compare(comparison, one.clone(), other.clone()), one.clone(), other.clone());
            let bits = |of: &Expression| reinterpret(float.unsigned(), of.clone());
            let is_nan = compare(Comparison::NotEqual, one.clone(), one.clone());
            let either = |left, right| select(left, integer(Scalar::I32, 1), right);
            let mut doubts = Vec::from_iter(signalling.may_be(one).then_some(is_nan));
            match *other {
                Expression::Constant(_, limit) if value::to_float(float, limit).abs() > 0.0 => {}
                Expression::Constant(_, limit) if value::to_float(float, limit) == 0.0 => {
                    let opposite =
                        Expression::Constant(float.unsigned(), limit ^ 1 << (8 * float.bytes() - 1));
                    doubts.push(compare(Comparison::Equal, bits(one), opposite));
                }
                _ => {
                    let sign = Expression::Constant(float.unsigned(), 1 << (8 * float.bytes() - 1));
                    let differ =
                        compare(Comparison::Equal, binary(BinaryOperator::Xor, bits(one), bits(other)), sign);
                    let are_zeros = select(
                        differ,
                        compare(Comparison::Equal, one.clone(), other.clone()),
                        integer(Scalar::I32, 0),
                    );
                    doubts.extend([compare(Comparison::NotEqual, other.clone(), other.clone()), are_zeros]);
                }
            }
            let Some(doubt) = doubts.into_iter().reduce(either) else { return Some(extreme) };
            select(Expression::Call(Scalar::I32, RARELY.into(), vec![doubt]), node.clone(), extreme)
        }
        _ => return None,
    })
}
