//! Lowers the calls of exchange functions, where a body makes several: each takes the tokens after those of the last.
//!
//! ```text
//! for (i = 0; i < n; i++) take();    →    taken = 0; for i in 0..n { transition; … x[token taken] …; taken = taken + 1; }
//! ```

use sigmac_kernel::intrinsic::TRANSITION;
use sigmac_kernel::{Expression, Scalar, Statement};

use super::build::{add, cast, long};
use super::{Lowered, Lowerer};
use crate::{ExpressionKind, StatementId, StatementKind};

/// The tokens that an exchange takes on a port, or on each port of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Claim {
    pub declaration: u32,
    /// Otherwise it takes one.
    pub is_counted: bool,
}

impl Lowerer<'_> {
    /// An `I64`: the tokens that earlier exchanges have taken.
    pub(super) fn first_token(&mut self, declaration: u32) -> Expression {
        match self.taken.get(&declaration) {
            Some(&taken) => self.settle("first", Expression::Variable(Scalar::I64, taken)),
            None => long(0),
        }
    }

    /// Returns what ends the exchange. The body starts with a statement `(void)count;` for each counted claim.
    pub(super) fn begin_exchange(&mut self, claims: &[Claim], body: StatementId) -> Lowered<Vec<Statement>> {
        let unit = self.unit();
        let StatementKind::Block(statements) = &unit.statements[body].kind else {
            unreachable!("a body is a block")
        };
        let (mut statements, mut end) = (statements.iter(), Vec::new());
        for claim in claims {
            let count = match claim.is_counted.then(|| statements.next()).flatten() {
                None => long(1),
                Some(&statement) => {
                    let count = match unit.statements[statement].kind {
                        StatementKind::Expression(id)
                            if let ExpressionKind::Convert(count) = self.node(id).kind =>
                        {
                            count
                        }
                        _ => return self.refuse("exchanges a number of tokens that sigmac can't follow"),
                    };
                    let (effects, count) = self.nested(|lowerer| lowerer.number(count))?;
                    if !effects.is_empty() {
                        return self.refuse("counts an exchange's tokens with more than arithmetic");
                    }
                    self.settle("tokens", cast(Scalar::I64, count))
                }
            };
            let taken = match self.taken.get(&claim.declaration) {
                Some(&taken) => taken,
                None => self.variable("taken", Scalar::I64),
            };
            self.taken.insert(claim.declaration, taken);
            end.push(Statement::Assign(taken, add(Expression::Variable(Scalar::I64, taken), count)));
        }
        self.kernel.body.push(Statement::Opaque(TRANSITION.into(), Vec::new()));
        Ok(end)
    }
}
