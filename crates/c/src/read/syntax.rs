//! The syntax tree, with ways to go through those of its tables that don't tell their lengths.

use std::ops::Deref;

use rucc_ast::{Ast, DeclId, DeclSpecs, DeclSpecsId, Init, InitId};

pub struct Syntax {
    tree: Ast,
    specifiers: usize,
    initialisers: usize,
}

impl Syntax {
    pub fn new(mut tree: Ast) -> Self {
        // An addition tells where it went.
        let empty = tree.add_init_item_list(&[]);
        let initialisers = tree.add_init(Init::List(empty)).index();
        let specifiers = tree.add_specs(DeclSpecs::empty(rucc_diag::Span::DUMMY)).index();
        Self { tree, specifiers, initialisers }
    }

    pub fn declarations(&self) -> impl Iterator<Item = DeclId> {
        (0..self.tree.counts().decls).map(DeclId::from_usize)
    }

    pub fn specifiers(&self) -> impl Iterator<Item = &DeclSpecs> {
        (0..self.specifiers).map(|index| &self.tree[DeclSpecsId::from_usize(index)])
    }

    pub fn initialisers(&self) -> impl Iterator<Item = Init> {
        (0..self.initialisers).map(|index| self.tree[InitId::from_usize(index)])
    }
}

impl Deref for Syntax {
    type Target = Ast;

    fn deref(&self) -> &Ast {
        &self.tree
    }
}
