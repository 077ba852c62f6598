//! Initialisers, whose designators, ranges and strings may override each other.

use super::Writer;
use crate::random_bodies::types::{BOOL, Type};

impl Writer {
    pub(super) fn initialiser(&mut self, ty: &Type, is_constant: bool) -> String {
        match ty {
            &Type::Scalar(scalar) | &Type::Bits(scalar, _) if is_constant || self.one_in(3) => {
                self.constant(scalar).text
            }
            &Type::Scalar(scalar) | &Type::Bits(scalar, _) => {
                let depth = self.random.u32(..2);
                let value = self.expression(depth);
                self.convertible(value, scalar).text
            }
            Type::Array(element, length)
                if matches!(**element, Type::Scalar(scalar) if scalar.bytes == 1 && scalar != BOOL)
                    && !self.one_in(3) =>
            {
                let pieces = ["a", "b", "k", "Z", "7", " ", "\\000", "\\377", "\\n"];
                let text: String = (0..self.random.usize(..=*length)).map(|_| self.pick(&pieces)).collect();
                format!("\"{text}\"")
            }
            _ => self.list(ty, is_constant),
        }
    }

    fn list(&mut self, ty: &Type, is_constant: bool) -> String {
        let is_union = matches!(ty, Type::Record(record) if record.is_union);
        let count = parts(ty);
        let wanted = if is_union { 1 } else { self.random.usize(1..=count.min(3) + 1) };
        let (mut entries, mut next) = (Vec::new(), 0);
        for _ in 0..wanted {
            if next < count && self.random.bool() {
                entries.push(self.initialiser(&part(ty, next).1, is_constant));
                next += 1;
                continue;
            }
            let position = self.random.usize(..count);
            let ((mut designator, mut inner), mut is_constant) = (part(ty, position), is_constant);
            next = position + 1;
            if matches!(ty, Type::Array(..)) && self.one_in(3) {
                next = self.random.usize(next..=count);
                // Clang takes no calls in a range's value.
                (designator, is_constant) = (format!("[{position} ... {}]", next - 1), true);
            }
            // Compilers differ on what is left of a union when another member is named.
            while !inner.is_number() && !matches!(&inner, Type::Record(it) if it.is_union) && self.one_in(4) {
                let (deeper, ty) = part(&inner, self.random.usize(..parts(&inner)));
                (designator, inner, next) = (designator + &deeper, ty, count);
            }
            entries.push(format!("{designator} = {}", self.initialiser(&inner, is_constant)));
        }
        // A struct's value comes last, as compilers differ on what is left of one that is partly overridden.
        let (designator, inner) = part(ty, self.random.usize(..count));
        if !is_constant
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
