//! Helper functions, each written for the call that needs it.

use super::places::Place;
use super::{Scope, Writer};
use crate::random_bodies::types::Type;

impl Writer {
    /// Only a function without a result writes through its pointers, so that expressions have no effects.
    pub(super) fn call(&mut self, result: Option<&Type>) -> Option<String> {
        self.functions_left = self.functions_left.checked_sub(1)?;
        let (mut parameters, mut arguments, mut objects) = (Vec::new(), Vec::new(), Vec::new());
        // The first is often what the caller is about to write.
        let recent = self.recent;
        for position in 0..self.random.usize(1..4) {
            let name = self.local_name("a");
            let allowed = |object: &Place| object.is_addressable && (position > 0 || object.root == recent);
            let target =
                self.find(&allowed, &|ty| !matches!(ty, Type::Bits(..))).filter(|it| it.is_addressable);
            match target {
                Some(mut target) if !self.one_in(if position == 0 { 5 } else { 2 }) => {
                    target.is_writable &= result.is_none();
                    let (parameter, place) = target.through(&name);
                    parameters.push(parameter);
                    arguments.push(target.address());
                    objects.push(Place { is_input: true, ..place });
                }
                _ => {
                    let ty = match result {
                        Some(ty) if self.random.bool() => ty.clone(),
                        _ => self.element_type(),
                    };
                    parameters.push(ty.declare(&name));
                    arguments.push(self.value_of(&ty, None));
                    objects.push(Place { is_input: true, ..self.object(name, ty, true) });
                }
            }
        }
        let body = self.scoped(|it| {
            it.scope = Scope { objects, result: result.cloned(), ..Scope::default() };
            let (count, depth) = (usize::from(result.is_none() || it.one_in(3)), u32::from(it.one_in(3)));
            it.statements(count, depth) + &result.map_or(String::new(), |_| it.return_statement())
        });
        let name = self.global_name("function");
        let head = format!("{name}({})", parameters.join(", "));
        let head = result.map_or(format!("void {head}"), |ty| ty.declare(&head));
        self.definitions += &format!("static {head} {{\n{body}}}\n");
        Some(format!("{name}({})", arguments.join(", ")))
    }

    pub(super) fn return_statement(&mut self) -> String {
        match self.scope.result.clone() {
            Some(ty) => format!("return {};\n", self.value_of(&ty, None)),
            None => "return;\n".into(),
        }
    }
}
