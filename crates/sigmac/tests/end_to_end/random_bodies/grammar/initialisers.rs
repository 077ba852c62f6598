//! Initialisers, whose designators, ranges and strings may override each other.

use super::Writer;
use crate::random_bodies::types::{BOOL, Type};

#[derive(Clone, Copy, PartialEq)]
enum Values {
    Any,
    /// In a part of an initialiser whose other parts have any.
    ConstantHere,
    Constant,
}

impl Writer {
    pub(super) fn initialiser(&mut self, ty: &Type, is_constant: bool) -> String {
        self.entry(ty, if is_constant { Values::Constant } else { Values::Any })
    }

    fn entry(&mut self, ty: &Type, values: Values) -> String {
        match ty {
            &Type::Scalar(scalar) | &Type::Bits(scalar, _) if values != Values::Any || self.one_in(3) => {
                self.constant(scalar).text
            }
            Type::Scalar(_) | Type::Bits(..) => {
                let depth = self.random.u32(..2);
                self.number_for(ty, depth)
            }
            Type::Array(element, length)
                if matches!(**element, Type::Scalar(scalar) if scalar.bytes == 1 && scalar != BOOL)
                    && !self.one_in(3) =>
            {
                let pieces = ["a", "b", "k", "Z", "7", " ", "\\000", "\\377", "\\n"];
                let text: String = (0..self.random.usize(..=*length)).map(|_| self.pick(&pieces)).collect();
                format!("\"{text}\"")
            }
            _ => self.list(ty, values),
        }
    }

    fn list(&mut self, ty: &Type, values: Values) -> String {
        let is_union = matches!(ty, Type::Record(record) if record.is_union);
        let count = parts(ty);
        let wanted = if is_union { 1 } else { self.random.usize(1..=count.min(3) + 1) };
        let (mut entries, mut next) = (Vec::new(), 0);
        for _ in 0..wanted {
            if next < count && self.random.bool() {
                entries.push(self.entry(&part(ty, next).1, values));
                next += 1;
                continue;
            }
            let position = self.random.usize(..count);
            let ((mut designator, mut inner), mut values) = (part(ty, position), values);
            next = position + 1;
            if matches!(ty, Type::Array(..)) && self.one_in(3) {
                next = self.random.usize(next..=count);
                designator = format!("[{position} ... {}]", next - 1);
                // Clang takes no calls in a range's value.
                if values == Values::Any {
                    values = Values::ConstantHere;
                }
            }
            // Compilers differ on what is left of a union when another member is named.
            while !inner.is_number() && !matches!(&inner, Type::Record(it) if it.is_union) && self.one_in(4) {
                // Clang 14 may crash if a string's element is overridden, unless all is constant.
                let is_row = matches!(&inner, Type::Array(element, _) if element.is_number());
                if is_row && values != Values::Constant && entries.iter().any(|entry| entry.contains('"')) {
                    break;
                }
                let (deeper, ty) = part(&inner, self.random.usize(..parts(&inner)));
                (designator, inner, next) = (designator + &deeper, ty, count);
            }
            entries.push(format!("{designator} = {}", self.entry(&inner, values)));
        }
        // A struct's value comes last, as compilers differ on what is left of one that is partly overridden.
        let (designator, inner) = part(ty, self.random.usize(..count));
        if values == Values::Any
            && matches!(inner, Type::Record(_))
            && let Some(source) = self.readable(&|ty| *ty == inner)
        {
            entries.push(format!("{designator} = {}", source.text));
        }
        format!("{{ {} }}", entries.join(", "))
    }
}

fn parts(ty: &Type) -> usize {
    match ty {
        Type::Array(_, length) => *length,
        Type::Record(record) => record.members.len(),
        _ => 0,
    }
}

/// Its designator and type.
fn part(ty: &Type, position: usize) -> (String, Type) {
    match ty {
        Type::Array(element, _) => (format!("[{position}]"), (**element).clone()),
        Type::Record(record) => {
            let member = &record.members[position];
            (format!(".{}", member.name), member.ty.clone())
        }
        _ => unreachable!("a number has no parts"),
    }
}
