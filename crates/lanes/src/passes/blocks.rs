//! A loop cut into blocks of passes, so that parts of its body can each run through a block in turn.

use sigmac_kernel::{Comparison, Expression, Kernel, Loop, Scalar, Statement, VariableId};

use crate::build::{add, cast, compare, long, new_variable, read, select, subtract};
use crate::range::{Ranges, passes};
use crate::walk::{any_statement, substitute};

pub const FEWEST_PASSES: i64 = 32;

pub struct Blocks<'a> {
    each: &'a Loop,
    /// The first pass of a block, the loop's end, the block's length, and the counter within it.
    variables: [VariableId; 4],
    pub pass: Expression,
    pub length: Expression,
}

impl<'a> Blocks<'a> {
    /// Instances that may fail or act on the world keep their order.
    pub fn fits(each: &Loop) -> bool {
        each.step == 1
            && each.start.scalar().is_signed()
            && Ranges::default().of(&each.start).is_moderate()
            && passes(each).is_none_or(|passes| passes >= FEWEST_PASSES)
            && !any_statement(&each.body, &|statement| {
                matches!(statement, Statement::Opaque(..) | Statement::Blame(_))
            })
    }

    pub fn new(kernel: &mut Kernel, each: &'a Loop) -> Self {
        let name = kernel.variables[each.counter].name.clone();
        let variables = ["block", "end", "length", &name].map(|name| new_variable(kernel, name, Scalar::I64));
        Self { each, variables, pass: read(kernel, variables[3]), length: read(kernel, variables[2]) }
    }

    /// A loop over one block, around statements that use the old counter.
    pub fn part(&self, mut body: Vec<Statement>, independent: bool) -> Loop {
        let [block, .., counter] = self.variables;
        let old = add(Expression::Variable(Scalar::I64, block), self.pass.clone());
        substitute(&mut body, self.each.counter, &cast(self.each.start.scalar(), old));
        Loop { counter, start: long(0), end: self.length.clone(), step: 1, independent, body }
    }

    /// What replaces the loop.
    pub fn around(&self, most: i64, mut body: Vec<Statement>) -> Vec<Statement> {
        let [block, end, length, _] = self.variables;
        let [first, bound] = [block, end].map(|variable| Expression::Variable(Scalar::I64, variable));
        let left = subtract(bound.clone(), first);
        body.insert(
            0,
            Statement::Assign(
                length,
                select(compare(Comparison::Less, left.clone(), long(most)), left, long(most)),
            ),
        );
        let start = cast(Scalar::I64, self.each.start.clone());
        vec![
            Statement::Assign(end, cast(Scalar::I64, self.each.end.clone())),
            Statement::For(Loop { counter: block, start, end: bound, step: most, independent: false, body }),
        ]
    }
}
