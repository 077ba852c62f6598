//! Copies and fills whole objects, a number at a time. Padding is copied too, so that no output byte is left to chance.

use sigmac_kernel::{Expression, Loop, Scalar, Statement};

use super::address::{Bytes, Pointer};
use super::build::{add, as_integer, cast, from_bits, long, multiply, number, unsigned};
use super::objects::Object;
use super::{Lowered, Lowerer};
use crate::{Length, TypeId, TypeKind};

/// The most elements that are copied or filled in memory without a loop.
const MOST_UNROLLED: i128 = 4;

/// The largest object that is taken apart into variables.
pub const MOST_VARIABLES: usize = 64;

#[derive(Clone, Copy)]
pub enum Leaf {
    Number(Scalar),
    Pointer(TypeId),
}

/// A member or the padding of a struct.
pub struct Part<'a> {
    pub name: &'a str,
    pub offset: u64,
    /// `None` for a byte of padding.
    pub ty: Option<TypeId>,
}

type Action<'b, L> = &'b mut dyn FnMut(&mut L, &Bytes, Leaf) -> Lowered<()>;

impl<'a> Lowerer<'a> {
    pub(super) fn size_of(&mut self, ty: TypeId) -> Lowered<Bytes> {
        match (self.types()[ty].size, &self.types()[ty].kind) {
            (Some(size), _) => Ok(Bytes::exactly(size as i64)),
            (_, TypeKind::Void) => Ok(Bytes::exactly(1)),
            (_, &TypeKind::Array(element, _)) => Ok(self.size_of(element)?.times(self.length_of(ty)?)),
            _ => self.refuse_type(ty),
        }
    }

    /// An `I64`.
    fn length_of(&mut self, array: TypeId) -> Lowered<Expression> {
        match self.types()[array].kind {
            TypeKind::Array(_, Length::Fixed(count)) => Ok(long(count as i64)),
            TypeKind::Array(_, Length::Variable(length)) => {
                let (effects, count) = self.nested(|lowerer| lowerer.number(length))?;
                if !effects.is_empty() {
                    return self.refuse("uses a type whose length has effects");
                }
                Ok(cast(Scalar::I64, count))
            }
            _ => self.refuse_type(array),
        }
    }

    pub(super) fn struct_parts(&self, ty: TypeId) -> Lowered<Vec<Part<'a>>> {
        let types = self.types();
        let (fields, size) = match (&types[ty].kind, types[ty].size) {
            (TypeKind::Struct(fields), Some(size)) => (&fields[..], size),
            // Its largest member stands for all.
            (TypeKind::Union(fields), Some(size))
                if !types.holds_pointer(ty) && fields.iter().all(|it| it.bits.is_none()) =>
            {
                let largest = fields.iter().rev().max_by_key(|field| types[field.ty].size);
                (largest.map_or(&[][..], std::slice::from_ref), size)
            }
            _ => return self.refuse_type(ty),
        };
        let padding = |offset| Part { name: "padding", offset, ty: None };
        let (mut parts, mut end) = (Vec::new(), 0);
        for field in fields {
            if field.bits.is_some() {
                return self.refuse(format!("uses `{}`, which has bit-fields", types.spelling(ty)));
            }
            let Some(bytes) = types[field.ty].size else { continue };
            parts.extend((end..field.offset).map(padding));
            parts.push(Part { name: &field.name, offset: field.offset, ty: Some(field.ty) });
            end = field.offset + bytes;
        }
        parts.extend((end..size).map(padding));
        Ok(parts)
    }

    /// The pointers are settled, and the objects are the same or don't overlap.
    pub(super) fn copy(&mut self, to: &Pointer, from: &Pointer, ty: TypeId) -> Lowered<()> {
        let unroll = self.is_taken_apart(to) || self.is_taken_apart(from);
        self.each_leaf(Some(ty), &Bytes::default(), unroll, &mut |lowerer, offset, leaf| {
            let (to, from) = (to.plus(offset.clone()), from.plus(offset.clone()));
            match leaf {
                Leaf::Number(scalar) => {
                    let value = lowerer.load_number(&from, scalar)?;
                    lowerer.store_number(&to, value)
                }
                Leaf::Pointer(_) => {
                    let value = lowerer.load_pointer(&from)?;
                    lowerer.store_pointer(&to, value)
                }
            }
        })
    }

    /// Sets each byte to a settled `U8`. Without a type it sets one byte.
    pub(super) fn fill(&mut self, to: &Pointer, ty: Option<TypeId>, byte: &Expression) -> Lowered<()> {
        const ONES: u64 = u64::MAX / 255;
        self.each_leaf(ty, &Bytes::default(), self.is_taken_apart(to), &mut |lowerer, offset, leaf| {
            let Leaf::Number(scalar) = leaf else { return lowerer.refuse("fills a pointer with bytes") };
            let value = match as_integer(byte) {
                Some(byte) => from_bits(scalar, byte as u64 * ONES),
                None => {
                    let wide = unsigned(scalar.bytes().max(4));
                    let bits = multiply(cast(wide, byte.clone()), number(wide, ONES.into()));
                    cast(if scalar.is_float() { wide } else { scalar }, bits)
                }
            };
            lowerer.store_number(&to.plus(offset.clone()), value)
        })
    }

    pub(super) fn is_taken_apart(&self, pointer: &Pointer) -> bool {
        matches!(self.objects[pointer.object], Object::Variables(..))
    }

    /// The size of a large struct of many members: one loop over its bytes is less code, and faster, than one for each.
    fn bulk(&self, ty: TypeId) -> Lowered<Option<u64>> {
        let is_mixed = self.struct_parts(ty)?.len() > 2 && !self.types().holds_pointer(ty);
        Ok(self.types()[ty].size.filter(|&bytes| is_mixed && bytes > MOST_VARIABLES as u64))
    }

    fn each_leaf(
        &mut self,
        ty: Option<TypeId>,
        offset: &Bytes,
        unroll: bool,
        action: Action<Self>,
    ) -> Lowered<()> {
        let Some(ty) = ty else { return action(self, offset, Leaf::Number(Scalar::U8)) };
        match self.types()[ty].kind {
            _ if self.types()[ty].is_volatile => self.refuse("copies a volatile or atomic object"),
            TypeKind::Pointer(pointee) => action(self, offset, Leaf::Pointer(pointee)),
            TypeKind::Array(element, Length::Fixed(_) | Length::Variable(_)) => {
                let (stride, count) = (self.size_of(element)?, self.length_of(ty)?);
                self.repeat(count, 1, unroll, &mut |lowerer, index| {
                    lowerer.each_leaf(
                        Some(element),
                        &offset.clone().plus(stride.clone().times(index)),
                        unroll,
                        action,
                    )
                })
            }
            TypeKind::Complex(part) => [0, part.bytes() as i64].into_iter().try_for_each(|at| {
                action(self, &offset.clone().plus(Bytes::exactly(at)), Leaf::Number(part))
            }),
            TypeKind::Struct(_) | TypeKind::Union(_) if !unroll && let Some(bytes) = self.bulk(ty)? => self
                .repeat(long(bytes as i64), 1, false, &mut |lowerer, index| {
                    lowerer.each_leaf(
                        None,
                        &offset.clone().plus(Bytes::exactly(1).times(index)),
                        false,
                        action,
                    )
                }),
            TypeKind::Struct(_) | TypeKind::Union(_) => {
                self.struct_parts(ty)?.into_iter().try_for_each(|part| {
                    self.each_leaf(
                        part.ty,
                        &offset.clone().plus(Bytes::exactly(part.offset as i64)),
                        unroll,
                        action,
                    )
                })
            }
            _ => {
                let scalar = self.scalar(ty)?;
                action(self, offset, Leaf::Number(scalar))
            }
        }
    }

    /// Emits `body` for each `I64` index below `count`, upwards or, with a step of -1, downwards.
    pub(super) fn repeat(
        &mut self,
        count: Expression,
        step: i64,
        unroll: bool,
        body: &mut dyn FnMut(&mut Self, Expression) -> Lowered<()>,
    ) -> Lowered<()> {
        let most = if unroll { 8 * MOST_VARIABLES as i128 } else { MOST_UNROLLED };
        if let Some(count) = as_integer(&count).filter(|&count| count <= most) {
            let index = |pass: i128| long(if step > 0 { pass } else { count - 1 - pass } as i64);
            return (0..count).try_for_each(|pass| body(self, index(pass)));
        }
        let counter = self.variable("index", Scalar::I64);
        self.settled.insert(counter);
        let (body, ()) = self.nested(|lowerer| body(lowerer, Expression::Variable(Scalar::I64, counter)))?;
        let (start, end) = if step > 0 { (long(0), count) } else { (add(count, long(-1)), long(-1)) };
        self.emit(Statement::For(Loop { counter, start, end, step, independent: false, body }));
        Ok(())
    }
}
