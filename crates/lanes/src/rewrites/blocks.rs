//! A loop cut into blocks of passes, so that parts of its body can each run through a block in turn.

use itertools::Itertools;
use sigmac_kernel::build::{add, cast, compare, integer, long, new_variable, read, select, subtract};
use sigmac_kernel::range::{Ranges, passes};
use sigmac_kernel::walk::{any_statement, each_statement, substitute};
use sigmac_kernel::{Comparison, Expression, Kernel, Loop, Scalar, Statement, VariableId};

pub const FEWEST_PASSES: i64 = 32;

/// How far loops can go, where a variable that is assigned once bounds them, as a block's length does.
pub struct Limits(Ranges);

impl Limits {
    pub fn of(kernel: &Kernel) -> Self {
        let mut values = Vec::new();
        each_statement(&kernel.body, &mut |statement| match statement {
            Statement::Assign(variable, value) => values.push((*variable, Some(value))),
            Statement::For(each) => values.push((each.counter, None)),
            _ => {}
        });
        let once =
            values.into_iter().into_group_map().into_iter().filter_map(
                |(variable, values)| match values[..] {
                    [Some(value)] if !value.scalar().is_float() => {
                        Some((variable, Ranges::default().of(value)))
                    }
                    _ => None,
                },
            );
        Self(Ranges(once.collect()))
    }

    /// A constant that the loop's end doesn't pass, or else that end.
    pub fn furthest_end(&self, each: &Loop) -> Expression {
        let range = self.0.of(&each.end);
        let end = if each.step > 0 { range.high } else { range.low };
        if end.abs() < 1 << 30 { integer(each.end.scalar(), end as i64) } else { each.end.clone() }
    }
}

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
