//! Scalar operations that C has no operator for, written as calls.

use crate::build::cast;
use crate::{Expression, Scalar, Statement};

/// The operand's bits as another type of the same size.
pub const BITS: &str = "sc_bits";
/// The operand, as the condition of a choice or a branch whose first side is hardly ever taken.
pub const RARELY: &str = "sc_rarely";

/// Of two complex numbers, given as four parts: the real part if the fifth operand is 0, else the imaginary one.
pub const PRODUCT: &str = "sc_complex_product";
pub const QUOTIENT: &str = "sc_complex_quotient";
/// These end the program. In a kernel they have an `I32` for a result, and may take `text` among their operands.
pub const STOPS: [&str; 3] = ["sc_fail", "__assert_fail", "abort"];

/// In the body of a cyclo-static agent, a `Statement::Opaque` without places: an exchange begins.
pub const TRANSITION: &str = "sc_transition";

pub fn begins_transition(statement: &Statement) -> bool {
    matches!(statement, Statement::Opaque(name, _) if **name == *TRANSITION)
}

pub fn stops(expression: &Expression) -> bool {
    STOPS.iter().any(|name| is_call(expression, name))
}

/// A call whose name is a string literal of C.
pub fn text(bytes: &[u8]) -> Expression {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b" .,:%".contains(&byte);
    let escape =
        |&byte: &u8| if is_plain(byte) { char::from(byte).to_string() } else { format!("\\{byte:03o}") };
    Expression::Call(
        Scalar::I64,
        format!("\"{}\"", bytes.iter().map(escape).collect::<String>()).into(),
        Vec::new(),
    )
}

pub fn as_text(expression: &Expression) -> Option<&str> {
    if let Expression::Call(_, name, _) = expression { name.starts_with('"').then_some(name) } else { None }
}

pub fn is_call(expression: &Expression, name: &str) -> bool {
    matches!(expression, Expression::Call(_, called, _) if **called == *name)
}

/// The condition, if it is marked as rare.
pub fn rare(condition: &Expression) -> Option<&Expression> {
    match condition {
        Expression::Call(_, name, arguments) if **name == *RARELY => arguments.first(),
        _ => None,
    }
}

pub fn reinterpret(scalar: Scalar, operand: Expression) -> Expression {
    match operand {
        _ if operand.scalar().is_float() == scalar.is_float() => cast(scalar, operand),
        Expression::Constant(_, bits) => Expression::Constant(scalar, crate::value::wrap(scalar, bits)),
        _ => Expression::Call(scalar, BITS.into(), vec![operand]),
    }
}
