//! Writes choices, clamps, magnitudes and roundings in the forms that become single instructions.
//!
//! ```text
//! if (v > 255) v = 255;  y = abs(x);    =>    v = v > 255 ? 255 : v;  y = x > -x ? x : -x;
//! ```

use sigmac_kernel::build::{add, as_extreme, binary, cast, compare, select};
use sigmac_kernel::intrinsic::{RARELY, reinterpret};
use sigmac_kernel::value::{self, integer_of};
use sigmac_kernel::walk::{blocks_mut, each_expression_mut, has_load, node_count};
use sigmac_kernel::{BinaryOperator, Comparison, Expression, Kernel, Scalar, Statement, UnaryOperator};

use super::Context;
use super::quiet::Signalling;
use super::sums::separate_values;

/// Operands are written several times, so nested idioms must stop somewhere.
const LARGEST_OPERAND: usize = 200;

pub fn rewrite_idioms(kernel: &mut Kernel, _: &Context) -> bool {
    let mut body = std::mem::take(&mut kernel.body);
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

fn make_choices(block: &mut [Statement]) {
    for statement in block {
        blocks_mut(statement).into_iter().for_each(|inner| make_choices(inner));
        let Statement::If(condition, then, otherwise) = &*statement else { continue };
        let [Statement::Assign(variable, value)] = &then[..] else { continue };
        let old = Expression::Variable(value.scalar(), *variable);
        let other = match (condition, &otherwise[..]) {
            (Expression::Compare(_, left, right), [])
                if [(&old, value), (value, &old)].contains(&(left, right)) =>
            {
                old
            }
            (_, [Statement::Assign(same, other)])
                if same == variable && !has_load(value) && !has_load(other) =>
            {
                other.clone()
            }
            _ => continue,
        };
        *statement = Statement::Assign(*variable, select(condition.clone(), value.clone(), other));
    }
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
        // Libraries differ on which of two zeros is the greater, and on signalling NaNs.
        ("fmin" | "fmax", [limit @ Expression::Constant(_, bits)])
            if value::to_float(float, *bits).abs() > 0.0 =>
        {
            let comparison = if name.contains("min") { Comparison::Less } else { Comparison::Greater };
            let extreme =
                select(compare(comparison, operand.clone(), limit.clone()), operand.clone(), limit.clone());
            if !signalling.may_be(operand) {
                return Some(extreme);
            }
            let is_nan = compare(Comparison::NotEqual, operand.clone(), operand.clone());
            select(Expression::Call(Scalar::I32, RARELY.into(), vec![is_nan]), node.clone(), extreme)
        }
        _ => return None,
    })
}
