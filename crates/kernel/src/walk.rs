//! Visits the parts of kernels, and answers what passes ask about them.

use std::collections::BTreeSet;

use crate::build::as_integer;
use crate::{BinaryOperator, Expression, Loop, MemoryId, Place, Scalar, Statement, VariableId};

/// Defines a function over shared references, and its twin over mutable ones.
macro_rules! children {
    ($place:ident, $operands:ident, $expressions:ident, $blocks:ident $(, $mutable:tt)?) => {
        fn $place(place: &$($mutable)? Place) -> Vec<&$($mutable)? Expression> {
            match &$($mutable)? place.token {
                Some(token) => {
                    vec![&$($mutable)? token.element, &$($mutable)? token.index, &$($mutable)? place.offset]
                }
                None => vec![&$($mutable)? place.offset],
            }
        }

        pub fn $operands(expression: &$($mutable)? Expression) -> Vec<&$($mutable)? Expression> {
            match expression {
                Expression::Constant(..) | Expression::Variable(..) => Vec::new(),
                Expression::Load(_, place) => $place(place),
                Expression::Unary(_, operand) | Expression::Cast(_, operand) => vec![operand],
                Expression::Binary(_, left, right) | Expression::Compare(_, left, right) => vec![left, right],
                Expression::Select(condition, then, otherwise) => vec![condition, then, otherwise],
                Expression::Call(_, _, arguments) => Vec::from_iter(arguments),
            }
        }

        /// The statement's own expressions, without those of its blocks.
        pub fn $expressions(statement: &$($mutable)? Statement) -> Vec<&$($mutable)? Expression> {
            match statement {
                Statement::Assign(_, value)
                | Statement::Allocate(_, value)
                | Statement::If(value, ..)
                | Statement::While(value, _)
                | Statement::Blame(value) => vec![value],
                Statement::Store(place, value) => $place(place).into_iter().chain([value]).collect(),
                Statement::For(each) => vec![&$($mutable)? each.start, &$($mutable)? each.end],
                Statement::Opaque(_, places) => Vec::from_iter(places).into_iter().flat_map($place).collect(),
            }
        }

        pub fn $blocks(statement: &$($mutable)? Statement) -> Vec<&$($mutable)? Vec<Statement>> {
            match statement {
                Statement::If(_, then, otherwise) => vec![then, otherwise],
                Statement::For(each) => vec![&$($mutable)? each.body],
                Statement::While(_, body) => vec![body],
                _ => Vec::new(),
            }
        }
    };
}

children!(place_parts, operands, expressions, blocks);
children!(place_parts_mut, operands_mut, expressions_mut, blocks_mut, mut);

/// Outer statements come before those that they hold.
pub fn each_statement<'a>(block: &'a [Statement], visit: &mut impl FnMut(&'a Statement)) {
    for statement in block {
        visit(statement);
        blocks(statement).into_iter().for_each(|block| each_statement(block, visit));
    }
}

pub fn each_statement_mut(block: &mut [Statement], visit: &mut impl FnMut(&mut Statement)) {
    for statement in block {
        visit(statement);
        blocks_mut(statement).into_iter().for_each(|block| each_statement_mut(block, visit));
    }
}

pub fn any_statement(block: &[Statement], test: &impl Fn(&Statement) -> bool) -> bool {
    block
        .iter()
        .any(|statement| test(statement) || blocks(statement).iter().any(|block| any_statement(block, test)))
}

/// As `operands`, without the list, which the search for a schedule would spend much of its time on.
fn any_operand<'a>(expression: &'a Expression, test: &mut impl FnMut(&'a Expression) -> bool) -> bool {
    match expression {
        Expression::Constant(..) | Expression::Variable(..) => false,
        Expression::Load(_, place) => {
            place.token.as_ref().is_some_and(|token| test(&token.element) || test(&token.index))
                || test(&place.offset)
        }
        Expression::Unary(_, operand) | Expression::Cast(_, operand) => test(operand),
        Expression::Binary(_, left, right) | Expression::Compare(_, left, right) => test(left) || test(right),
        Expression::Select(condition, then, otherwise) => test(condition) || test(then) || test(otherwise),
        Expression::Call(_, _, arguments) => arguments.iter().any(test),
    }
}

/// Operands come before the operation.
pub fn each_node<'a>(expression: &'a Expression, visit: &mut impl FnMut(&'a Expression)) {
    any_operand(expression, &mut |operand| {
        each_node(operand, visit);
        false
    });
    visit(expression);
}

pub fn each_node_mut(expression: &mut Expression, visit: &mut impl FnMut(&mut Expression)) {
    operands_mut(expression).into_iter().for_each(|operand| each_node_mut(operand, visit));
    visit(expression);
}

pub fn any_node(expression: &Expression, test: &impl Fn(&Expression) -> bool) -> bool {
    test(expression) || any_operand(expression, &mut |operand| any_node(operand, test))
}

pub fn each_expression<'a>(block: &'a [Statement], visit: &mut impl FnMut(&'a Expression)) {
    each_statement(block, &mut |statement| {
        expressions(statement).into_iter().for_each(|expression| each_node(expression, visit));
    });
}

pub fn each_expression_mut(block: &mut [Statement], visit: &mut impl FnMut(&mut Expression)) {
    each_statement_mut(block, &mut |statement| {
        expressions_mut(statement).into_iter().for_each(|expression| each_node_mut(expression, visit));
    });
}

pub type Variables = BTreeSet<VariableId>;

/// Every place that is loaded, stored to or handed to opaque code.
pub fn each_place_mut(block: &mut [Statement], visit: &mut impl FnMut(&mut Place)) {
    each_expression_mut(block, &mut |expression| {
        if let Expression::Load(_, place) = expression {
            visit(place);
        }
    });
    each_statement_mut(block, &mut |statement| match statement {
        Statement::Store(place, _) => visit(place),
        Statement::Opaque(_, places) => places.iter_mut().for_each(&mut *visit),
        _ => {}
    });
}

pub fn substitute(block: &mut [Statement], variable: VariableId, value: &Expression) {
    each_expression_mut(block, &mut |expression| {
        if matches!(expression, Expression::Variable(_, read) if *read == variable) {
            *expression = value.clone();
        }
    });
}

pub fn mentions(expression: &Expression, variable: VariableId) -> bool {
    any_node(expression, &|node| matches!(node, Expression::Variable(_, read) if *read == variable))
}

pub fn mentions_any(expression: &Expression, variables: &Variables) -> bool {
    any_node(expression, &|node| matches!(node, Expression::Variable(_, read) if variables.contains(read)))
}

pub fn add_reads(expression: &Expression, variables: &mut Variables) {
    each_node(expression, &mut |node| {
        if let Expression::Variable(_, read) = node {
            variables.insert(*read);
        }
    });
}

pub fn has_load(expression: &Expression) -> bool {
    any_node(expression, &|node| matches!(node, Expression::Load(..)))
}

/// Whether the operation itself, its operands apart, can stop the program: an integer division that can fail, or a call.
pub fn traps(node: &Expression) -> bool {
    matches!(node, Expression::Binary(BinaryOperator::Divide | BinaryOperator::Remainder, _, divisor)
        if !divisor.scalar().is_float() && matches!(as_integer(divisor), None | Some(0 | -1)))
        || crate::intrinsic::stops(node)
}

pub fn may_trap(expression: &Expression) -> bool {
    any_node(expression, &traps)
}

pub fn node_count(expression: &Expression) -> usize {
    1 + operands(expression).into_iter().map(node_count).sum::<usize>()
}

/// The variables that the block assigns, its loops' counters among them.
pub fn assigned(block: &[Statement]) -> Variables {
    let mut variables = Variables::new();
    each_statement(block, &mut |statement| match statement {
        Statement::Assign(variable, _) => variables.extend([*variable]),
        Statement::For(each) => variables.extend([each.counter]),
        _ => {}
    });
    variables
}

/// The variables whose values may come from an expression that passes the test.
pub fn derived(block: &[Statement], test: &impl Fn(&Expression) -> bool) -> Variables {
    let mut found = Variables::new();
    loop {
        let known = found.len();
        each_statement(block, &mut |statement| match statement {
            Statement::Assign(variable, value) if any_node(value, test) || mentions_any(value, &found) => {
                found.extend([*variable])
            }
            _ => {}
        });
        if found.len() == known {
            return found;
        }
    }
}

pub fn written(block: &[Statement]) -> BTreeSet<MemoryId> {
    let mut memories = BTreeSet::new();
    each_statement(block, &mut |statement| match statement {
        Statement::Store(place, _) => memories.extend([place.memory]),
        Statement::Opaque(_, places) => memories.extend(places.iter().map(|place| place.memory)),
        _ => {}
    });
    memories
}

pub fn allocated(block: &[Statement]) -> BTreeSet<MemoryId> {
    let mut memories = BTreeSet::new();
    each_statement(block, &mut |statement| {
        if let Statement::Allocate(memory, _) = statement {
            memories.insert(*memory);
        }
    });
    memories
}

/// Calls `visit` with each place of the statement itself, its type, and whether it is written.
/// Opaque code has no type: it may touch any byte of the memory.
pub fn own_accesses<'a>(statement: &'a Statement, visit: &mut impl FnMut(&'a Place, Option<Scalar>, bool)) {
    for expression in expressions(statement) {
        each_node(expression, &mut |node| {
            if let Expression::Load(scalar, place) = node {
                visit(place, Some(*scalar), false);
            }
        });
    }
    match statement {
        Statement::Store(place, value) => visit(place, Some(value.scalar()), true),
        Statement::Opaque(_, places) => places.iter().for_each(|place| visit(place, None, true)),
        _ => {}
    }
}

pub fn each_access<'a>(block: &'a [Statement], visit: &mut impl FnMut(&'a Place, Option<Scalar>, bool)) {
    each_statement(block, &mut |statement| own_accesses(statement, visit));
}

/// Also gives the loops around each access, from the outside in.
pub fn each_access_within<'a>(
    block: &'a [Statement],
    loops: &mut Vec<&'a Loop>,
    visit: &mut impl FnMut(&'a Place, Option<Scalar>, bool, &[&'a Loop]),
) {
    for statement in block {
        own_accesses(statement, &mut |place, scalar, writes| visit(place, scalar, writes, loops));
        let depth = loops.len();
        if let Statement::For(each) = statement {
            loops.push(each);
        }
        blocks(statement).into_iter().for_each(|inner| each_access_within(inner, loops, visit));
        loops.truncate(depth);
    }
}

/// Roughly the block's instructions: its statements and operations, without those that make addresses.
pub fn size(block: &[Statement]) -> usize {
    fn operations(expression: &Expression) -> usize {
        match expression {
            Expression::Constant(..) | Expression::Variable(..) => 0,
            Expression::Load(..) => 1,
            _ => 1 + operands(expression).into_iter().map(operations).sum::<usize>(),
        }
    }
    let mut size = 0;
    each_statement(block, &mut |statement| {
        size += 1 + expressions(statement).pop().map_or(0, operations);
    });
    size
}

pub fn has_loop(block: &[Statement]) -> bool {
    any_statement(block, &|statement| matches!(statement, Statement::For(_) | Statement::While(..)))
}

/// Renames variables wherever they are read or assigned.
pub fn rename(block: &mut [Statement], new_name: &impl Fn(VariableId) -> VariableId) {
    each_expression_mut(block, &mut |expression| {
        if let Expression::Variable(_, variable) = expression {
            *variable = new_name(*variable);
        }
    });
    each_statement_mut(block, &mut |statement| match statement {
        Statement::Assign(variable, _) => *variable = new_name(*variable),
        Statement::For(each) => each.counter = new_name(each.counter),
        _ => {}
    });
}

pub fn memories(block: &[Statement]) -> BTreeSet<MemoryId> {
    let mut found = BTreeSet::new();
    each_access(block, &mut |place, _, _| found.extend([place.memory]));
    found
}

/// Those that the block reads or assigns.
pub fn variables(block: &[Statement]) -> Variables {
    let mut found = assigned(block);
    each_statement(block, &mut |statement| {
        expressions(statement).into_iter().for_each(|value| add_reads(value, &mut found))
    });
    found
}
