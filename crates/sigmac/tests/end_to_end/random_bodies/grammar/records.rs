//! Defines structs and unions, and chooses the types of objects and tokens.

use std::rc::Rc;

use super::Writer;
use crate::random_bodies::types::{CHAR, I8, I16, INT, Member, Record, Type, U8, U16, U32};

const LARGEST_MEMBER: usize = 12;

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Object,
    /// Its typedef may be aligned beyond its size.
    Token,
    View,
}

impl Writer {
    pub fn token_type(&mut self) -> Type {
        if self.random.u32(..16) < self.taste.records {
            self.new_struct(Purpose::Token)
        } else {
            self.element_type()
        }
    }

    /// Not an array.
    pub(super) fn element_type(&mut self) -> Type {
        self.choose(&[
            (5, &|it| Some(Type::Scalar(it.scalar_type()))),
            (self.taste.records + 3 * u32::from(self.taste.has_overlays), &|it| Some(it.record_type())),
        ])
    }

    pub(super) fn object_type(&mut self) -> Type {
        self.choose(&[
            (4, &|it| Some(it.element_type())),
            (2, &|it| {
                let element = it.element_type();
                let lengths: &[usize] = if element.is_number() { &[2, 3, 4, 8, 17, 32] } else { &[2, 3] };
                Some(element.array(it.pick(lengths)))
            }),
            (self.taste.bytes, &|it| Some(it.characters(24))),
            (self.taste.initialisers, &|it| {
                let row =
                    if it.one_in(3) { Type::Scalar(it.scalar_type()).array(3) } else { it.characters(8) };
                Some(row.array(it.random.usize(2..4)))
            }),
        ])
    }

    fn characters(&mut self, most: usize) -> Type {
        Type::Scalar(self.pick(&[CHAR, U8, U8])).array(self.random.usize(most / 4..=most).max(1))
    }

    pub(super) fn record_type(&mut self) -> Type {
        if self.records.len() > self.random.usize(..3) {
            return self.pick(&self.records.clone());
        }
        let is_union = self.taste.has_overlays && self.random.bool();
        let ty = if is_union { self.new_union() } else { self.new_struct(Purpose::Object) };
        self.records.push(ty.clone());
        ty
    }

    /// A struct that may be laid over any bytes.
    pub(super) fn view_type(&mut self) -> Type {
        let known = self.records.iter().find(|ty| matches!(ty, Type::Record(record) if record.is_view));
        known.cloned().unwrap_or_else(|| {
            let ty = self.new_struct(Purpose::View);
            self.records.push(ty.clone());
            ty
        })
    }

    fn member_type(&mut self, purpose: Purpose) -> Type {
        let is_view = purpose == Purpose::View;
        let scalar = |it: &mut Self| {
            Type::Scalar(if is_view { it.pick(&[U8, I8, I16, U32]) } else { it.scalar_type() })
        };
        self.choose(&[
            (6, &|it| Some(scalar(it))),
            (2, &|it| Some(it.characters(if is_view { 4 } else { 7 }))),
            (u32::from(!is_view), &|it| Some(scalar(it).array(it.random.usize(1..4)))),
            (2 * u32::from(!is_view), &|it| {
                let inner = it.record_type();
                let inner = if it.one_in(4) { inner.array(2) } else { inner };
                (inner.size() <= LARGEST_MEMBER).then_some(inner)
            }),
        ])
    }

    fn new_struct(&mut self, purpose: Purpose) -> Type {
        let is_view = purpose == Purpose::View;
        let is_packed = is_view || self.one_in(3);
        let (mut members, mut text, mut size, mut alignment) = (Vec::new(), String::new(), 0usize, 1);
        for _ in 0..self.random.usize(if is_view { 2..3 } else { 1..4 }) {
            let unit = self.pick(&[U8, U16, I16, U32, INT]);
            let (types, attribute, own_alignment);
            if self.taste.has_overlays && !is_view && size.is_multiple_of(unit.bytes) && self.random.bool() {
                let width = self.random.usize(1..8 * unit.bytes);
                types = vec![Type::Bits(unit, width), Type::Bits(unit, 8 * unit.bytes - width)];
                (attribute, own_alignment) = (String::new(), if is_packed { 1 } else { unit.bytes });
            } else {
                types = vec![self.member_type(purpose)];
                let (natural, raised) =
                    (types[0].alignment(), types[0].alignment().max(self.pick(&[2, 4, 8, 16])));
                (attribute, own_alignment) = match self.random.u8(..12) {
                    _ if is_packed => (String::new(), 1),
                    0 => (" __attribute__((packed))".into(), 1),
                    1 => (format!(" __attribute__((aligned({raised})))"), raised),
                    _ => (String::new(), natural),
                };
            }
            let offset = size.next_multiple_of(own_alignment);
            (size, alignment) = (offset + types[0].size(), alignment.max(own_alignment));
            for ty in types {
                let name = format!("m{}", members.len());
                text += &format!("{}{attribute}; ", ty.declare(&name));
                members.push(Member { name, is_packed: own_alignment < ty.alignment(), ty, offset });
            }
        }
        let mut attributes = Vec::from_iter(is_packed.then(|| "packed".to_owned()));
        attributes.extend(is_view.then(|| "may_alias".to_owned()));
        if !is_view && self.one_in(8) {
            alignment <<= self.random.usize(1..3);
            attributes.push(format!("aligned({alignment})"));
        }
        let (size, name) = (size.next_multiple_of(alignment), self.global_name("Struct"));
        let mut declarator = name.clone();
        if purpose == Purpose::Token {
            alignment <<= self.random.usize(1..3);
            declarator += &format!(" __attribute__((aligned({alignment})))");
        }
        if !attributes.is_empty() {
            text = format!("__attribute__(({})) {{ {text}", attributes.join(", "));
        } else {
            text = format!("{{ {text}");
        }
        let record = Record { name, is_union: false, is_view, members, size, alignment };
        self.define(format!("struct {text}}} {declarator}"), record)
    }

    fn new_union(&mut self) -> Type {
        let size = self.pick(&[4, 8]);
        let members = Vec::from_iter((0..self.random.usize(2..4)).map(|index| {
            let scalar = Some(self.integer_type()).filter(|scalar| scalar.bytes <= size).unwrap_or(U8);
            let ty = Type::Scalar(scalar);
            let ty = if scalar.bytes < size { ty.array(size / scalar.bytes) } else { ty };
            Member { name: format!("m{index}"), ty, offset: 0, is_packed: false }
        }));
        let text: String = members.iter().map(|member| member.ty.declare(&member.name) + "; ").collect();
        let alignment = members.iter().map(|member| member.ty.alignment()).max().unwrap();
        let name = self.global_name("Union");
        let text = format!("union {{ {text}}} {name}");
        self.define(text, Record { name, is_union: true, is_view: false, members, size, alignment })
    }

    fn define(&mut self, text: String, record: Record) -> Type {
        let Record { name, size, alignment, .. } = &record;
        self.definitions += &format!("typedef {text};\nHAS_LAYOUT({name}, {size}, {alignment});\n");
        Type::Record(Rc::new(record))
    }
}
