//! Static assertions that the target can use what was laid out here.
//!
//! A field keeps its place, and may be smaller. So may a lone integer or pointer, whose low bytes come first, and
//! anything that starts as zero, unless a pointer starts out within it. All other data, and tokens, must have the same layout.

use sigmac_c::{Length, Name, TypeId, TypeKind, Types};

use super::Cross;
use crate::dump::Object;
use crate::generate::Members;
use crate::memory::{AgentLayout, Memory, Source};
use crate::writer::{Writer, c_string};

/// A part of an object that has no parts. The first element stands for an array.
#[derive(PartialEq)]
pub(super) struct Leaf {
    /// As in `.samples[0].left`.
    path: String,
    offset: u64,
    size: Option<u64>,
    pub is_long_double: bool,
}

pub(super) fn leaves(types: &Types, ty: TypeId) -> Vec<Leaf> {
    let (mut leaves, mut pending) = (Vec::new(), vec![(String::new(), 0, ty, true)]);
    while let Some((path, offset, ty, is_named)) = pending.pop() {
        match &types[ty].kind {
            TypeKind::Struct(fields) | TypeKind::Union(fields) => {
                pending.extend(fields.iter().filter(|field| field.bits.is_none()).map(|field| {
                    let path =
                        if field.name.is_empty() { path.clone() } else { format!("{path}.{}", field.name) };
                    (path, offset + field.offset, field.ty, !field.name.is_empty())
                }));
            }
            &TypeKind::Array(element, Length::Fixed(1..) | Length::Unknown) => {
                pending.push((format!("{path}[0]"), offset, element, true))
            }
            _ => {}
        }
        let is_long_double =
            types.spelling(ty).contains("long double") && matches!(types[ty].kind, TypeKind::Exotic);
        leaves.extend(is_named.then_some(Leaf { path, offset, size: types[ty].size, is_long_double }));
    }
    leaves
}

#[derive(Clone, Copy, PartialEq)]
enum Demand {
    /// It starts as zero.
    Room,
    Value,
    Layout,
}

impl Demand {
    fn of(object: &Object) -> Self {
        if object.is_zero() { Self::Room } else { Self::Value }
    }
}

/// `object` is C for the target, and `ty` is its type here.
fn assertion(types: &Types, ty: TypeId, object: &str, demand: Demand, what: &str) -> String {
    let is_lone = types.scalar(ty).is_some_and(|it| !it.is_float()) || types.pointee(ty).is_some();
    let may_shrink = demand == Demand::Room || (demand == Demand::Value && is_lone);
    let (mut element, mut inner) = (format!("({object})"), ty);
    while let TypeKind::Array(next, _) = types[inner].kind {
        (element, inner) = (element + "[0]", next);
    }
    let relation = if may_shrink { "<=" } else { "==" };
    let mut conditions =
        Vec::from_iter(types[ty].size.map(|size| format!("sizeof({object}) {relation} {size}")));
    for leaf in leaves(types, inner).iter().filter(|leaf| !may_shrink || leaf.path.is_empty()) {
        conditions.extend(leaf.size.map(|size| format!("sizeof({element}{}) {relation} {size}", leaf.path)));
        if let Some(member) = leaf.path.strip_prefix('.') {
            conditions
                .push(format!("__builtin_offsetof(__typeof__({element}), {member}) == {}", leaf.offset));
        }
        if leaf.is_long_double && !may_shrink {
            // Two formats have 16 bytes: x86's, and the more precise one of all others.
            conditions.push(format!("(1 + 0x1p-70L > 1) == {}", u8::from(!cfg!(target_arch = "x86_64"))));
        }
    }
    let message = format!(
        "{what} is laid out differently on the target than on the machine that ran the maps; \
         use types of fixed width such as int32_t, without long, pointers or enums{}",
        if demand == Demand::Layout { "" } else { ", or give it its value in `init`" }
    );
    format!(
        " _Static_assert(1{}, {}); ",
        conditions.iter().flat_map(|it| [" && ", it]).collect::<String>(),
        c_string(message)
    )
}

impl Cross<'_> {
    /// To follow the static's definition.
    pub fn static_assertion(&self, memory: &Memory, name: Name) -> Option<String> {
        let value = memory.shared_and_changed(name).or_else(|| memory.private(name))?;
        let demand = if memory.entered.contains(&name) { Demand::Layout } else { Demand::of(value) };
        // The C library's stand-ins are laid out for the target.
        let twin = *self.twins.get(&name).filter(|twin| self.here.sources.libc != Some(twin.unit))?;
        let module = &self.here.sources.modules[twin.unit];
        let variable = module.tokens.text(self.here.statics[&twin].name);
        Some(assertion(
            &module.unit.types,
            module.type_of(twin.symbol),
            variable,
            demand,
            &format!("`{variable}`"),
        ))
    }

    pub fn write_agent_assertions(&self, writer: &mut Writer, members: &Members, layout: &AgentLayout) {
        let (entity, twin) = (members.definition.entity, self.here.sources.definition(members.definition.id));
        let types = &twin.module.unit.types;
        writer.at(entity.name).put(format!(
            " static inline __attribute__((unused)) void {}(void *sc_record) {{ {}",
            members.own_name("layout"),
            members.enter("sc_record")
        ));
        for (index, field) in entity.fields.iter().enumerate() {
            let Some(ty) = twin.field_type(index) else { continue };
            let demand = if layout.starts_as_zero[index] { Demand::Room } else { Demand::Value };
            let what = format!("`{}`", twin.field_name(index));
            writer.at(field.name()).put(assertion(types, ty, &members.field(index), demand, &what));
        }
        for source in &layout.sources {
            // Such a pointer is known by its offset in bytes.
            if let Source::Named { field, index, .. } = *source
                && let Some(&own) = self.here.agents[twin.id].pointing[field].named.get(index)
                && let Some(ty) = twin.module.used_at(own).map(|symbol| twin.module.type_of(symbol))
                && !matches!(types[ty].kind, TypeKind::Function { .. })
            {
                let at = members.usage.pointing[field].named[index];
                let object = writer.edits.render(writer.tokens, at..at + 1);
                let what = format!("`{}`", twin.tokens().text(own));
                writer.at(at).put(assertion(types, ty, &object, Demand::Layout, &what));
            }
        }
        for (port, own) in entity.ports.iter().zip(&twin.entity.ports) {
            let Some(ty) = twin.module.token_type(own.name) else { continue };
            let token =
                format!("*(__typeof__({}) *)0", writer.edits.render(writer.tokens, port.token_type.clone()));
            let what = format!("a token of `{}`", twin.tokens().text(own.name));
            writer.at(port.name).put(assertion(types, ty, &token, Demand::Layout, &what));
        }
        writer.put("} ");
    }
}
