//! Copies types, with their layout.

use rucc_types::{ArrayLen, FloatKind, Qualifiers, RecordKind, TypeKind as Kind};
use sigmac_kernel::Scalar;

use super::Reader;
use crate::{Field, Length, Type, TypeId, TypeKind};

impl Reader<'_> {
    pub(super) fn ty(&mut self, written: rucc_types::TypeId) -> TypeId {
        if let Some(&known) = self.known_types.get(&written) {
            return known;
        }
        let (types, canonical) = (self.types, self.types.canonical(written));
        let qualifiers = types.object_quals(canonical);
        let enumerators = match types.kind(canonical) {
            Kind::Enum(id) => &types.enum_info(id).enumerators[..],
            _ => &[],
        };
        let enumerators = enumerators.iter().map(|it| (self.name(Some(it.name)), it.value)).collect();
        // Entered before its parts, which may point back at it.
        let id = self.unit.types.0.push(Type {
            kind: TypeKind::Exotic,
            size: rucc_types::layout(types, written, self.target).ok().map(|layout| layout.size),
            alignment: rucc_types::align(types, written, self.target).unwrap_or(1),
            is_const: qualifiers.has(Qualifiers::CONST),
            is_volatile: qualifiers.has(Qualifiers::VOLATILE) || rucc_types::is_atomic(types, canonical),
            enumerators,
            spelling: self.spelling(canonical).into(),
        });
        self.known_types.insert(written, id);
        // A canonical pointer has lost the alignment that a typedef gives what it points to.
        let is_pointer = matches!(types.kind(written), Kind::Pointer(_));
        self.unit.types.0[id].kind = self.type_kind(if is_pointer { written } else { canonical });
        id
    }

    fn type_kind(&mut self, ty: rucc_types::TypeId) -> TypeKind {
        let types = self.types;
        match types.kind(ty) {
            Kind::Void => TypeKind::Void,
            Kind::Bool => TypeKind::Bool,
            Kind::Int(_) | Kind::Enum(_) if types.hardbool_of(ty).is_none() => {
                let info = rucc_types::integer_info(types, ty, self.target);
                TypeKind::Number(match info.map(|info| (info.signed, info.width)) {
                    Some((true, 8)) => Scalar::I8,
                    Some((false, 8)) => Scalar::U8,
                    Some((true, 16)) => Scalar::I16,
                    Some((false, 16)) => Scalar::U16,
                    Some((true, 32)) => Scalar::I32,
                    Some((false, 32)) => Scalar::U32,
                    Some((true, 64)) => Scalar::I64,
                    Some((false, 64)) => Scalar::U64,
                    _ => return TypeKind::Exotic,
                })
            }
            Kind::Float(FloatKind::Float | FloatKind::Float32) => TypeKind::Number(Scalar::F32),
            Kind::Float(FloatKind::Double | FloatKind::Float64 | FloatKind::Float32x) => {
                TypeKind::Number(Scalar::F64)
            }
            Kind::Complex(part) => match self.type_kind(types.canonical(part)) {
                TypeKind::Number(part) if part.is_float() => TypeKind::Complex(part),
                _ => TypeKind::Exotic,
            },
            Kind::Pointer(pointee) => TypeKind::Pointer(self.ty(pointee)),
            Kind::Atomic(inner) => self.type_kind(types.canonical(inner)),
            Kind::Array { elem, len } => {
                let length = match len {
                    ArrayLen::Fixed(count) => Length::Fixed(count),
                    ArrayLen::Variable(id) => Length::Variable(self.expression(self.tree.vla_size(id))),
                    ArrayLen::Unknown | ArrayLen::Star => Length::Unknown,
                };
                TypeKind::Array(self.ty(elem), length)
            }
            Kind::Function(id) => {
                let signature = types.signature(id);
                TypeKind::Function { result: self.ty(signature.ret), is_prototyped: signature.prototyped }
            }
            Kind::Record(id) => {
                let record = types.record_info(id);
                let field = |field: &rucc_types::Field| Field {
                    name: self.name(field.name),
                    ty: self.ty(field.ty),
                    offset: field.offset,
                    bits: field.bits,
                };
                let fields = record.fields.iter().map(field).collect();
                match record.kind {
                    _ if record.reverse => TypeKind::Exotic,
                    RecordKind::Struct => TypeKind::Struct(fields),
                    RecordKind::Union => TypeKind::Union(fields),
                }
            }
            _ => TypeKind::Exotic,
        }
    }

    fn spelling(&self, ty: rucc_types::TypeId) -> String {
        let types = self.types;
        let tagged = |keyword: &str, tag: Option<rucc_base::Symbol>| {
            let names_it =
                |alias: &&rucc_types::Alias| types.kind(types.canonical(alias.of)) == types.kind(ty);
            match (tag, tag.is_none().then(|| types.aliases().iter().find(names_it)).flatten()) {
                (Some(tag), _) => format!("{keyword} {}", self.names.resolve(tag)),
                (None, Some(alias)) => self.names.resolve(alias.name).to_owned(),
                (None, None) => keyword.to_owned(),
            }
        };
        match types.kind(ty) {
            Kind::Record(id) => match types.record_info(id) {
                record if record.kind == RecordKind::Union => tagged("union", record.tag),
                record => tagged("struct", record.tag),
            },
            Kind::Enum(id) => tagged("enum", types.enum_info(id).tag),
            Kind::Array { elem, len } => {
                let inner = self.spelling(types.canonical(elem));
                let (base, lengths) = inner.split_at(inner.find('[').unwrap_or(inner.len()));
                let length = if let ArrayLen::Fixed(count) = len { count.to_string() } else { String::new() };
                format!("{base}[{length}]{lengths}")
            }
            Kind::Pointer(pointee) => {
                let pointee = types.canonical(pointee);
                let is_const = types.quals(pointee).has(Qualifiers::CONST);
                format!("{}{} *", if is_const { "const " } else { "" }, self.spelling(pointee))
            }
            _ => {
                let spelt = rucc_types::spell(types, self.names, ty);
                spelt.trim_start_matches("const ").trim_start_matches("volatile ").to_owned()
            }
        }
    }
}
