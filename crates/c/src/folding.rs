//! Where a C compiler's own arithmetic on constants can give other bits than the processor's and the library's.

use sigmac_kernel::BinaryOperator;

use crate::{ExpressionId, ExpressionKind, SymbolId, TypeKind, Unit};

impl Unit {
    /// Whether the function's results may depend on which of its operands the C compiler knows.
    /// GCC rounds a product of complex constants once, and the processor at each step.
    pub fn folds_inexactly(&self, function: SymbolId) -> bool {
        let symbol = &self.symbols[function];
        let Some(function) = &symbol.function else { return false };
        let locals = self.declarators.partition_point(|it| it.name.start < function.span.start);
        let mut locals = self.declarators[locals..].iter().take_while(|it| it.name.start < function.span.end);
        let mut found = symbol.unfamiliar.is_some()
            || self.doubt_in(function.span).is_some()
            || locals.any(|local| self.symbols[local.symbol].unfamiliar.is_some());
        self.visit(function.body, |id| {
            let (ExpressionKind::Binary(operator, ..) | ExpressionKind::Update { operator, .. }) =
                self.expressions[id].kind
            else {
                return;
            };
            let is_complex = |id: ExpressionId| {
                let ty = self.expressions[id].ty;
                matches!(self.types[ty].kind, TypeKind::Exotic | TypeKind::Complex(_))
                    && self.types.spelling(ty).contains("_Complex")
            };
            found |= matches!(operator, BinaryOperator::Multiply | BinaryOperator::Divide) && is_complex(id);
        });
        found
    }
}
