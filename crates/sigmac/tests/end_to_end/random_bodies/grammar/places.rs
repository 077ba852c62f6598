//! Objects, their parts, and pointers to them.

use super::Writer;
use super::value::Value;
use crate::random_bodies::types::{Class, I64, INT, Type, U64};

pub type Wanted<'a> = &'a dyn Fn(&Type) -> bool;

/// An lvalue. One of array type may be a pointer to the elements.
#[derive(Clone)]
pub struct Place {
    pub text: String,
    pub ty: Type,
    /// Places with different roots don't overlap.
    pub root: usize,
    pub is_writable: bool,
    /// Whether a pointer of its type may point to it: it is aligned, and is not laid over another type.
    pub is_addressable: bool,
    /// Whether it is, or is part of, what the function was given to work on.
    pub is_input: bool,
    /// Of an integer that is not writable, where more is known than its type tells.
    pub range: Option<(i128, i128)>,
}

impl Place {
    pub fn value(&self) -> Value {
        let text = self.text.clone();
        match self.ty {
            Type::Scalar(scalar) => Value { text, scalar, range: self.range.unwrap_or(scalar.limits()) },
            Type::Bits(scalar, width) => {
                let low = if scalar.class == Class::Signed { -1 << (width - 1) } else { 0 };
                Value { text, scalar: INT, range: (low, low + (1 << width) - 1) }
            }
            _ => unreachable!("only numbers have values"),
        }
    }

    pub fn element(&self, index: &str) -> Self {
        let Type::Array(element, _) = &self.ty else { unreachable!("only arrays have elements") };
        Self { text: format!("{}[{index}]", self.text), ty: (**element).clone(), ..self.clone() }
    }

    pub fn members(&self) -> Vec<Self> {
        let Type::Record(record) = &self.ty else { return Vec::new() };
        let members = record.members.iter().map(|member| Self {
            text: format!("{}.{}", self.text, member.name),
            ty: member.ty.clone(),
            is_addressable: self.is_addressable && !member.is_packed && !record.is_union,
            ..self.clone()
        });
        members.collect()
    }

    /// Of an array, that of its first element.
    pub fn address(&self) -> String {
        if matches!(self.ty, Type::Array(..)) { self.text.clone() } else { format!("&{}", self.text) }
    }

    pub fn qualifier(&self) -> &'static str {
        if self.is_writable { "" } else { "const " }
    }

    /// The declaration of a pointer that can take its address, and the place as seen through that.
    pub fn through(&self, pointer: &str) -> (String, Self) {
        let (target, text) = match &self.ty {
            Type::Array(element, _) => (&**element, pointer.to_owned()),
            ty => (ty, format!("(*{pointer})")),
        };
        let declarator =
            if matches!(target, Type::Array(..)) { format!("(*{pointer})") } else { format!("*{pointer}") };
        (format!("{}{}", self.qualifier(), target.declare(&declarator)), Self { text, ..self.clone() })
    }
}

impl Writer {
    /// A new object, which is not yet in scope.
    pub(super) fn object(&mut self, text: String, ty: Type, is_writable: bool) -> Place {
        self.names += 1;
        Place { text, ty, root: self.names, is_writable, is_addressable: true, is_input: false, range: None }
    }

    pub(super) fn enter(&mut self, place: Place) {
        self.recent = place.root;
        self.scope.objects.push(place);
    }

    /// An integer variable that statements may only read.
    pub(super) fn known(&mut self, value: &Value) -> Place {
        let place = self.object(value.text.clone(), Type::Scalar(value.scalar), false);
        Place { range: Some(value.range), is_addressable: false, ..place }
    }

    pub(super) fn readable(&mut self, wanted: Wanted) -> Option<Place> {
        self.find(&|_| true, wanted)
    }

    pub(super) fn writable(&mut self, wanted: Wanted) -> Option<Place> {
        self.find(&|object| object.is_writable, wanted)
    }

    pub(super) fn input(&mut self) -> Option<Value> {
        let recent = self.recent;
        let found = self.find(&|object| object.is_input, &Type::is_number);
        self.recent = recent;
        Some(found?.value())
    }

    pub(super) fn addressable(&mut self, wanted: Wanted) -> Option<Place> {
        let wanted = |ty: &Type| !matches!(ty, Type::Bits(..)) && wanted(ty);
        self.find(&|object| object.is_addressable, &wanted).filter(|place| place.is_addressable)
    }

    /// A part of any object that is `allowed`.
    pub(super) fn find(&mut self, allowed: &dyn Fn(&Place) -> bool, wanted: Wanted) -> Option<Place> {
        let passes = self.scope.indices.last().map(|index| index.range.1 as usize + 1);
        let mut candidates = Vec::new();
        for object in self.scope.objects.iter().filter(|object| allowed(object) && object.ty.holds(wanted)) {
            let suits_loop = passes.is_some_and(|passes| object.ty.has_length(passes..=usize::MAX));
            let weight = 1 + 2 * usize::from(object.is_input) + 3 * usize::from(suits_loop);
            candidates
                .extend(std::iter::repeat_n(object, weight + 3 * usize::from(object.root == self.recent)));
        }
        let object = self.random.choice(candidates)?.clone();
        self.recent = object.root;
        Some(self.part(object, wanted))
    }

    /// The place must hold what is wanted.
    pub(super) fn part(&mut self, place: Place, wanted: Wanted) -> Place {
        if wanted(&place.ty) && !self.one_in(5) {
            return place;
        }
        let mut parts = match &place.ty {
            Type::Array(element, length) if element.holds(wanted) => {
                vec![place.element(&self.index(*length).text)]
            }
            _ => place.members(),
        };
        parts.retain(|part| part.ty.holds(wanted));
        match self.random.choice(parts) {
            Some(part) => self.part(part, wanted),
            None => place,
        }
    }

    pub(super) fn index(&mut self, length: usize) -> Value {
        let counts = !self.scope.indices.is_empty();
        self.choose(&[
            (3, &|it| Some(Value::int(it.random.usize(..length)))),
            (u32::from(!self.is_in_index), &|it| Some(it.varying(length))),
            (if counts && length > 1 { 20 } else { 0 }, &|it| Some(it.counted_index(length))),
        ])
    }

    fn counted_index(&mut self, length: usize) -> Value {
        let indices = self.scope.indices.clone();
        let (inner, any) = (indices.last().unwrap().clone(), self.pick(&indices));
        let room = (length - 1).saturating_sub(inner.range.1 as usize);
        let index = match self.random.u8(..10) {
            0 => Value::int(length - 1).wrapping("-", &inner),
            1 | 2 if room > 0 => inner.wrapping("+", &Value::int(self.random.usize(1..=room))),
            3 if room as i128 >= any.range.1 => inner.wrapping("+", &any),
            4 if room as i128 >= inner.range.1 => Value::int(2).wrapping("*", &inner),
            5 => any,
            _ => inner,
        };
        self.below(index, length)
    }

    /// Declares a pointer to an object, to a part of one, or to one of two.
    pub(super) fn pointer(&mut self) -> Option<String> {
        let mut target = if self.random.bool() {
            self.addressable(&|ty| matches!(ty, Type::Array(..)))?
        } else {
            self.addressable(&|ty| !matches!(ty, Type::Array(..)))?
        };
        let mut address = target.address();
        if let Type::Array(element, length) = target.ty.clone() {
            let skipped = self.index(length.div_ceil(2));
            address = format!("&{}", target.element(&skipped.text).text);
            target.ty = Type::Array(element, length - skipped.range.1 as usize);
        } else if self.one_in(3)
            && let Some(other) = self.find(&|object| object.root == target.root, &|ty| *ty == target.ty)
            && other.is_addressable
        {
            address = format!("{} ? {address} : {}", self.condition(0).text, other.address());
            target.is_writable &= other.is_writable;
        }
        let (declaration, place) = target.through(&self.local_name("q"));
        self.enter(place);
        Some(format!("{declaration} = {address};\n"))
    }

    /// Compares or subtracts two addresses in one object.
    pub(super) fn pointer_relation(&mut self) -> Option<Value> {
        let one = self.addressable(&|_| true)?;
        let other = self.find(&|object| object.root == one.root, &|ty| matches!(ty, Type::Scalar(_)))?;
        let operator = self.pick(&["==", "!=", "<", ">=", "-"]);
        let is_typed = one.ty == other.ty && other.is_addressable && operator != "-";
        let cast = if is_typed { "" } else { "(const char *)" };
        let text = format!("({cast}{} {operator} {cast}{})", one.address(), other.address());
        Some(if operator == "-" { Value::any(text, INT).cast(I64) } else { Value::truth(text) })
    }

    pub(super) fn layout_query(&mut self) -> Option<Value> {
        let record = self.readable(&|ty| matches!(ty, Type::Record(_)))?;
        let member = self.pick(&record.members());
        let text = match self.random.u8(..4) {
            _ if matches!(member.ty, Type::Bits(..)) => return None,
            0 => format!("sizeof({})", member.text),
            1 => format!("_Alignof({})", record.ty.name()),
            2 => format!("__alignof__({})", member.text),
            _ => format!("offsetof({}, {})", record.ty.name(), member.text.rsplit('.').next()?),
        };
        Some(Value { text: format!("((uint64_t){text})"), scalar: U64, range: (0, 1 << 16) })
    }
}
