//! Objects as bytes: `memcpy`, `memmove`, `memset`, and structs laid over them, at any offset.

use super::Writer;
use super::places::Place;
use super::value::Value;
use crate::random_bodies::types::{Class, Type, U8, U16, U32, U64};

impl Writer {
    /// The address of `count` bytes somewhere in the place.
    fn bytes_in(&mut self, place: &Place, count: usize) -> String {
        let room = place.ty.size() - count + 1;
        let offset = if self.one_in(3) { self.varying(room) } else { self.index(room) };
        format!("({}uint8_t *){} + {}", place.qualifier(), place.address(), offset.text)
    }

    fn plain(&mut self, count: usize, is_written: bool) -> Option<Place> {
        self.find(&|object| object.is_writable || !is_written, &|ty| ty.is_plain() && ty.size() >= count)
    }

    /// A byte or a struct, laid over an object of another type.
    pub(super) fn view(&mut self, ty: &Type, is_written: bool) -> Option<Place> {
        let under = self.plain(ty.size(), is_written)?;
        let text = format!("(*({}{} *)({}))", under.qualifier(), ty.name(), self.bytes_in(&under, ty.size()));
        Some(Place { text, ty: ty.clone(), is_addressable: false, range: None, ..under })
    }

    /// A number that is read at any offset.
    pub(super) fn unaligned(&mut self) -> Option<Value> {
        let scalar = self.pick(&[U16, U16, U32, U32, U64]);
        let from = self.plain(scalar.bytes + 1, false)?;
        Some(Value::any(format!("load{}({})", 8 * scalar.bytes, self.bytes_in(&from, scalar.bytes)), scalar))
    }

    pub(super) fn byte_statement(&mut self) -> Option<String> {
        self.choose(&[
            (4, &|it| Some(it.load_bytes())),
            (3, &|it| Some(it.move_bytes())),
            (1, &|it| Some(it.set_bytes())),
            (4, &|it| {
                let ty = if it.one_in(5) { Type::Scalar(U8) } else { it.view_type() };
                Some(it.view(&ty, true).map(|view| {
                    let target = it.part(view, &|ty| !matches!(ty, Type::Array(..)));
                    it.assign(&target)
                }))
            }),
        ])
    }

    /// Fills a whole object, so it may hold floats and padding.
    fn load_bytes(&mut self) -> Option<String> {
        let to = self.writable(&|ty| {
            ty.size() <= 8 && !ty.holds_class(Class::Bool) && !matches!(ty, Type::Bits(..))
        })?;
        let size = to.ty.size();
        let from = self.find(&|object| object.root != to.root, &|ty| ty.is_plain() && ty.size() >= size)?;
        Some(format!("memcpy({}, {}, {size});\n", to.address(), self.bytes_in(&from, size)))
    }

    fn move_bytes(&mut self) -> Option<String> {
        let (to, from) = (self.plain(2, true)?, self.plain(2, false)?);
        let count = self.byte_count(to.ty.size().min(from.ty.size()));
        let function = if to.root == from.root || self.one_in(4) { "memmove" } else { "memcpy" };
        let [to, from] = [to, from].map(|place| self.bytes_in(&place, count.range.1 as usize));
        Some(format!("{function}({to}, {from}, {});\n", count.text))
    }

    fn set_bytes(&mut self) -> Option<String> {
        if self.one_in(3) {
            let to = self.writable(&|ty| !ty.is_number())?;
            return Some(format!("memset({}, 0, {});\n", to.address(), to.ty.size()));
        }
        let to = self.plain(2, true)?;
        let count = self.byte_count(to.ty.size());
        let to = self.bytes_in(&to, count.range.1 as usize);
        Some(format!("memset({to}, {}, {});\n", self.integer(0).text, count.text))
    }

    fn byte_count(&mut self, most: usize) -> Value {
        let count =
            if self.random.bool() { self.pick(&[2, 4, 8]).min(most) } else { self.random.usize(1..=most) };
        if self.one_in(5) { self.varying(count + 1) } else { Value::int(count) }
    }
}
