//! The body of a cyclo-static agent is a whole cycle, with a mark before each exchange. Only at the end of the input
//! may it have to stop at one.

use sigmac_kernel::build::{add, compare, long, new_variable, read, select};
use sigmac_kernel::intrinsic::begins_transition;
use sigmac_kernel::walk::{any_statement, blocks_mut};
use sigmac_kernel::{Comparison, Expression, Kernel, Scalar, Statement, VariableId};

pub fn drop_transitions(block: &mut Vec<Statement>) {
    block.retain(|statement| !begins_transition(statement));
    block.iter_mut().flat_map(blocks_mut).for_each(drop_transitions);
}

/// The block, with so many (`I64`) transitions, up to the start of the next. Its variables are the kernel's.
pub fn limit_transitions(kernel: &mut Kernel, block: Vec<Statement>, count: Expression) -> Vec<Statement> {
    let left = new_variable(kernel, "transitions", Scalar::I64);
    let is_due = compare(Comparison::GreaterOrEqual, read(kernel, left), long(0));
    [Statement::Assign(left, count)].into_iter().chain(guard(block, left, &is_due)).collect()
}

fn guard(block: Vec<Statement>, left: VariableId, is_due: &Expression) -> Vec<Statement> {
    let (mut guarded, mut run) = (Vec::new(), Vec::new());
    let close = |run: &mut Vec<Statement>| Statement::If(is_due.clone(), std::mem::take(run), Vec::new());
    for mut statement in block {
        if let Statement::Allocate(..) = statement {
            // Its size is a constant, and it must outlast the test.
            guarded.push(statement);
        } else if begins_transition(&statement) {
            run.push(Statement::Assign(left, add(Expression::Variable(Scalar::I64, left), long(-1))));
            guarded.push(close(&mut run));
        } else if any_statement(std::slice::from_ref(&statement), &begins_transition) {
            if let Statement::While(condition, _) = &mut statement {
                *condition =
                    select(is_due.clone(), condition.clone(), Expression::Constant(condition.scalar(), 0));
            }
            blocks_mut(&mut statement)
                .into_iter()
                .for_each(|inner| *inner = guard(std::mem::take(inner), left, is_due));
            run.push(statement);
            guarded.push(close(&mut run));
        } else {
            run.push(statement);
        }
    }
    guarded.push(close(&mut run));
    guarded
}
