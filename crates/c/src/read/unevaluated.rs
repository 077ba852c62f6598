//! Finds effects that the typed tree has dropped although C has them happen, all because of variable-length arrays:
//!
//! ```c
//! sizeof rows[i++];    typeof(rows[i++]) *p;    void f(int n, int a[n++]) { … }
//! ```

use rucc_ast::UnaryOp;
use rucc_sema::{ExprId, ExprKind};
use rucc_types::{ArrayLen, TypeId, TypeKind, Types};

use super::scopes::Nest;
use super::{Reader, span};
use crate::{Reason, Span};

impl Reader<'_> {
    pub(super) fn doubt_dropped_effects(&mut self) {
        let tree = self.tree;
        let all = (0..tree.counts().exprs).map(ExprId::from_usize);
        let dropped = all.filter(|id| !self.known_expressions.contains_key(id));
        let operands = dropped.clone().filter(|&id| is_variably_modified(self.types, tree[id].ty));
        let heads = self.unit.symbols.iter().filter_map(|symbol| {
            let function = symbol.function.as_ref()?;
            Some(Span { end: self.unit.statements[function.body].span.start, ..function.span })
        });
        let evaluated =
            Nest::new(operands.map(|id| span(tree.expr_span(id))).chain(heads).map(|it| (it, ())).collect());
        let has_effect = |id: &ExprId| match tree[*id].kind {
            ExprKind::Unary { op, .. } => {
                matches!(op, UnaryOp::PreInc | UnaryOp::PreDec | UnaryOp::PostInc | UnaryOp::PostDec)
            }
            kind => matches!(kind, ExprKind::Assign { .. } | ExprKind::Call { .. } | ExprKind::StmtExpr(_)),
        };
        let lost = dropped.filter(has_effect).map(|id| span(tree.expr_span(id)));
        let lost: Vec<_> = lost.filter(|effect| evaluated.around(effect.start).is_some()).collect();
        let text = "an effect inside the type of a variable-length array";
        self.unit.doubts.extend(lost.into_iter().map(|span| Reason { span, text: text.into() }));
        self.unit.doubts.sort_by_key(|doubt| doubt.span);
    }
}

fn is_variably_modified(types: &Types, ty: TypeId) -> bool {
    match types.kind(types.canonical(ty)) {
        TypeKind::Array { len: ArrayLen::Variable(_), .. } => true,
        TypeKind::Array { elem: inner, .. } | TypeKind::Pointer(inner) => is_variably_modified(types, inner),
        _ => false,
    }
}
