//! Gives each symbol an object: the caller's binding, a constant table, variables, or local memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use sigmac_kernel::{Expression, Memory, MemoryId, Scalar, Statement, Storage};

use super::address::Pointer;
use super::build::{float, long, number};
use super::copies::{Leaf, MOST_VARIABLES};
use super::objects::{NULL, Object, Slot};
use super::sequencing::are_private;
use super::{Binding, Lesson, Lowered, Lowerer, Value};
use crate::{ExpressionId, ExpressionKind, Initial, Length, Name, Span, SymbolId, TypeId, TypeKind, Unit};

/// The largest table that is built from its initialiser.
const LARGEST_CONSTANT: u64 = 64 << 20;

impl Lowerer<'_> {
    pub(super) fn name(&self, symbol: SymbolId) -> Name {
        Name { unit: self.frame.function.unit, symbol }
    }

    pub(super) fn symbol_place(&mut self, id: SymbolId) -> Lowered<Pointer> {
        let name = self.linked.resolve(self.name(id));
        if let Some(known) = self.symbols.get(&name) {
            return Ok(known.clone());
        }
        let (unit, symbol) = (self.linked.units[name.unit], self.linked.symbol(name));
        self.check_familiar(self.name(id))?;
        if symbol.is_defined {
            self.check_familiar(name)?;
        }
        let place = match self.binding(id).filter(|binding| !matches!(binding, Binding::Exchange(_))) {
            Some(binding) => self.bound(id, binding, false)?,
            None if matches!(unit.types[symbol.ty].kind, TypeKind::Function { .. }) => {
                self.new_object(Object::Function(name))
            }
            None if let Some(bytes) = constant_bytes(unit, name.symbol) => self.constant(&symbol.name, bytes),
            None => {
                return self.refuse(format!(
                    "uses `{}`, which is neither a local, a field nor a table of numbers",
                    symbol.name
                ));
            }
        };
        self.symbols.insert(name, place.clone());
        Ok(place)
    }

    pub(super) fn binding(&self, id: SymbolId) -> Option<Binding> {
        (self.bind)(self.linked.resolve(self.name(id))).or_else(|| (self.bind)(self.name(id)))
    }

    fn bound(&mut self, id: SymbolId, binding: Binding, is_declaration: bool) -> Lowered<Pointer> {
        let (types, symbol) = (self.types(), &self.unit().symbols[id]);
        let element_of = |ty: TypeId| match types[ty].kind {
            TypeKind::Pointer(element) | TypeKind::Array(element, _) => Some(element),
            _ => None,
        };
        let start = match binding {
            Binding::Constant(bytes) => return Ok(self.constant(&symbol.name, bytes)),
            Binding::Exchange(_) => return self.refuse(format!("declares `{}` again", symbol.name)),
            Binding::Field { index } | Binding::FieldPointer { index } => {
                let memory = self.shared_memory(&symbol.name, Storage::Field { index });
                self.new_object(Object::Memory(memory))
            }
            Binding::Token { declaration, element } => {
                let memory = self.shared_memory(&symbol.name, Storage::Port { declaration });
                let first = self.first_token(declaration);
                self.new_object(Object::Port { memory, element, first, token_bytes: None })
            }
            Binding::Tokens { declaration, element } => {
                self.port(&symbol.name, declaration, element, element_of(symbol.ty))?
            }
            Binding::PortArray { declaration } => {
                let tokens = self.port(
                    &symbol.name,
                    declaration,
                    0,
                    element_of(symbol.ty).and_then(|port| types.pointee(port)),
                )?;
                let pointer = element_of(symbol.ty).and_then(|port| types[port].size);
                self.new_object(Object::Ports(tokens.object, pointer.unwrap_or(1) as i64))
            }
        };
        let is_the_object = matches!(binding, Binding::Field { .. } | Binding::Token { .. });
        if is_the_object || types.pointee(symbol.ty).is_none() {
            return Ok(start);
        }
        if !self.changeable.contains(&self.name(id)) {
            return Ok(self.new_object(Object::Settled(Value::Pointer(start))));
        }
        if !is_declaration {
            return self.refuse(format!("changes `{}` outside the function that declares it", symbol.name));
        }
        self.hold(id, Value::Pointer(start))
    }

    fn port(
        &mut self,
        name: &str,
        declaration: u32,
        element: u64,
        token: Option<TypeId>,
    ) -> Lowered<Pointer> {
        let bytes = token.map(|token| self.size_of(token)).transpose()?.filter(|it| it.known() != Some(0));
        let Some(bytes) = bytes else {
            return self.refuse(format!("uses `{name}`, whose tokens have no size"));
        };
        let (memory, first) =
            (self.shared_memory(name, Storage::Port { declaration }), self.first_token(declaration));
        self.token_bytes.extend(bytes.known().map(|bytes| (memory, bytes)));
        Ok(self.new_object(Object::Port { memory, element, first, token_bytes: Some(bytes) }))
    }

    fn shared_memory(&mut self, name: &str, storage: Storage) -> MemoryId {
        let known = self.kernel.memories.position(|memory| memory.storage == storage);
        known.unwrap_or_else(|| self.kernel.memories.push(Memory { name: name.to_owned(), storage }))
    }

    pub(super) fn constant(&mut self, name: &str, bytes: Arc<[u8]>) -> Pointer {
        let memory = self.shared_memory(name, Storage::Constant(bytes));
        self.new_object(Object::Memory(memory))
    }

    /// If they point into two constant tables, makes them point into one that holds both, so that either can be chosen.
    pub(super) fn join_tables(&mut self, one: Pointer, other: Pointer) -> (Pointer, Pointer) {
        let table = |pointer: &Pointer| match self.objects[pointer.object] {
            Object::Memory(memory)
                if let Memory { name, storage: Storage::Constant(bytes) } = &self.kernel.memories[memory] =>
            {
                Some((name, bytes))
            }
            _ => None,
        };
        let (Some(first), Some(second)) = (table(&one).filter(|_| one.object != other.object), table(&other))
        else {
            return (one, other);
        };
        let (name, mut bytes) = (format!("{}_or_{}", first.0, second.0), first.1.to_vec());
        let start = bytes.len().next_multiple_of(size_of::<u64>());
        bytes.resize(start, 0);
        bytes.extend_from_slice(second.1);
        let both = self.constant(&name, bytes.into());
        (both.plus(one.offset), both.plus(other.offset).at(start as u64))
    }

    /// Of the variable-length arrays in a type, those that this function has not yet come to.
    pub(super) fn evaluate_lengths(&mut self, ty: TypeId) -> Lowered<()> {
        for length in self.types().variable_lengths(ty) {
            if !self.frame.evaluated.contains_key(&(self.frame.function.unit, length))
                && self.frame_span().contains(self.node(length).span)
            {
                let value = self.value(length)?;
                let value = self.settle_value("length", value);
                self.frame.evaluated.insert((self.frame.function.unit, length), value);
            }
        }
        Ok(())
    }

    /// Runs a declaration. `argument` is what a call passes for a parameter.
    pub(super) fn declare(&mut self, id: SymbolId, argument: Option<Value>) -> Lowered<()> {
        let (name, symbol) = (self.name(id), &self.unit().symbols[id]);
        let is_in_initialiser = |length: ExpressionId| {
            let mut entries = symbol.initialiser.iter().flatten();
            entries.any(|entry| self.node(entry.value).span.contains(self.node(length).span))
        };
        if self.types().variable_lengths(symbol.ty).any(is_in_initialiser) {
            return self.refuse("takes the length of an array from an initialiser's type");
        }
        let (before, first_new) = (self.kernel.body.len(), self.kernel.variables.next_idx());
        self.evaluate_lengths(symbol.ty)?;
        // The arguments have not been read yet.
        if argument.is_some() && !are_private(&self.kernel.body[before..], first_new) {
            return self.refuse("has a parameter whose length has effects");
        }
        self.check_familiar(name)?;
        if symbol.cleanup.is_some() {
            return self.refuse("uses the `cleanup` attribute");
        }
        if symbol.storage != crate::Storage::Automatic
            || matches!(self.types()[symbol.ty].kind, TypeKind::Function { .. })
        {
            return Ok(());
        }
        self.symbols.remove(&name);
        let is_scalar = self.types().scalar(symbol.ty).is_some() || self.types().pointee(symbol.ty).is_some();
        let place = match (argument, symbol.initialiser.as_deref()) {
            _ if let Some(binding) = self.binding(id) => self.bound(id, binding, true)?,
            (Some(value), _) => self.hold(id, value)?,
            _ if symbol.has_overrides => {
                return self.refuse("has an initialiser in which one part may override another");
            }
            (None, Some([entry])) if is_scalar => {
                let value = self.value(entry.value)?;
                self.hold(id, value)?
            }
            _ if let Some(bytes) = constant_bytes(self.unit(), id) => self.constant(&symbol.name, bytes),
            (None, entries) => {
                let place = self.allocate(&symbol.name, symbol.ty, symbol.span)?;
                self.symbols.insert(name, place.clone());
                self.initialise(&place, symbol.ty, entries)?;
                place
            }
        };
        self.symbols.insert(name, place);
        Ok(())
    }

    /// An object for a symbol that starts with that value.
    fn hold(&mut self, id: SymbolId, value: Value) -> Lowered<Pointer> {
        let symbol = &self.unit().symbols[id];
        let matches_type = match &value {
            Value::Number(number) => self.types().scalar(symbol.ty) == Some(number.scalar()),
            Value::Pointer(_) => self.types().pointee(symbol.ty).is_some(),
            Value::Complex([part, _]) => self.part_type(symbol.ty) == Some(part.scalar()),
            Value::Aggregate(_) => {
                matches!(self.types()[symbol.ty].kind, TypeKind::Struct(_) | TypeKind::Union(_))
            }
            Value::Void => false,
        };
        if !matches_type {
            return self.refuse(format!("gives `{}` a value of another type", symbol.name));
        }
        if !matches!(value, Value::Aggregate(_)) && !self.changeable.contains(&self.name(id)) {
            let value = self.settle_value(&symbol.name, value);
            return Ok(self.new_object(Object::Settled(value)));
        }
        let place = self.allocate(&symbol.name, symbol.ty, symbol.span)?;
        self.store(&place, symbol.ty, value)?;
        Ok(place)
    }

    /// Even without an initialiser, since a value left from an earlier pass of a loop would tie the passes together.
    pub(super) fn clear_variables(&mut self, place: &Pointer) {
        if let Object::Variables(_, slots) = &self.objects[place.object] {
            let zero = |slot: &Slot| match *slot {
                Slot::Number(scalar, variable) => Statement::Assign(variable, number(scalar, 0)),
                Slot::Pointer { count, .. } => Statement::Assign(count, long(0)),
            };
            self.kernel.body.extend(slots.values().map(zero));
        }
    }

    fn initialise(&mut self, place: &Pointer, ty: TypeId, entries: Option<&[Initial]>) -> Lowered<()> {
        let types = self.types();
        self.clear_variables(place);
        let ends = |end: u64, entry: &Initial| {
            let ty = self.node(entry.value).ty;
            let bytes = types.scalar(ty).map(Scalar::bytes).or(self.part_type(ty).and(types[ty].size))?;
            (entry.offset == end).then_some(end + bytes)
        };
        let has_zeros = match entries {
            Some(entries) => entries.iter().try_fold(0, ends).is_none_or(|end| Some(end) != types[ty].size),
            // A copy may take it to an output.
            None => types.has_padding(ty),
        };
        if has_zeros && !self.is_taken_apart(place) {
            self.fill(place, Some(ty), &number(Scalar::U8, 0))?;
        }
        let (has_initialiser, entries) = (entries.is_some(), entries.unwrap_or_default());
        // C compilers go by the order of the members, and evaluate the value for a range once.
        let is_in_order = entries.is_sorted_by(|one, next| one.offset < next.offset)
            && entries.iter().map(|entry| entry.value).all_unique();
        for entry in entries {
            let node = self.node(entry.value);
            if entry.is_bit_field {
                return self.refuse("uses a bit-field");
            } else if let Some(characters) = characters(self.unit(), entry) {
                for (offset, &byte) in (entry.offset..types[ty].size.unwrap_or(0)).zip(characters) {
                    self.store_number(&place.at(offset), number(Scalar::U8, byte.into()))?;
                }
            } else {
                let (before, first_new) = (self.kernel.body.len(), self.kernel.variables.next_idx());
                let value = self.value(entry.value)?;
                if !is_in_order && !are_private(&self.kernel.body[before..], first_new) {
                    return self
                        .refuse("has an initialiser whose effects come in an order that C leaves open");
                }
                self.store(&place.at(entry.offset), node.ty, value)?;
            }
        }
        if let (true, Object::Variables(_, slots)) = (has_initialiser, &mut self.objects[place.object]) {
            for slot in slots.values_mut() {
                if let Slot::Pointer { target, .. } = slot {
                    target.get_or_insert((NULL, false));
                }
            }
        }
        Ok(())
    }

    /// A new local object without a value.
    pub(super) fn allocate(&mut self, name: &str, ty: TypeId, span: Span) -> Lowered<Pointer> {
        let origin = (self.frame.function.unit, span);
        let name = if name.is_empty() { "literal" } else { name };
        let mut leaves = Vec::new();
        if !self.take_apart(name.to_owned(), Some(ty), 0, &mut leaves)?
            || self.lessons.contains(&Lesson::NeedsMemory(origin))
        {
            let bytes = self.size_of(ty)?.count(1);
            let memory = self.kernel.memories.push(Memory { name: name.to_owned(), storage: Storage::Local });
            self.emit(Statement::Allocate(memory, bytes));
            return Ok(self.new_object(Object::Memory(memory)));
        }
        let mut slots = BTreeMap::new();
        for (name, offset, leaf) in leaves {
            let slot = match leaf {
                Leaf::Number(scalar) => Slot::Number(scalar, self.variable(&name, scalar)),
                Leaf::Pointer(pointee) => {
                    let size =
                        self.types()[pointee].size.or(self.types()[self.types().innermost(pointee)].size);
                    let unit = size
                        .filter(|_| !self.lessons.contains(&Lesson::CountsBytes(origin)))
                        .unwrap_or(1)
                        .max(1);
                    let element = self.variable(&format!("{name}_port"), Scalar::I64);
                    Slot::Pointer {
                        target: None,
                        element,
                        count: self.variable(&name, Scalar::I64),
                        unit: unit as i64,
                    }
                }
            };
            slots.insert(offset as i64, slot);
        }
        Ok(self.new_object(Object::Variables(origin, slots)))
    }

    /// Lists an object's numbers and pointers, unless they are too many.
    fn take_apart(
        &self,
        name: String,
        ty: Option<TypeId>,
        offset: u64,
        leaves: &mut Vec<(String, u64, Leaf)>,
    ) -> Lowered<bool> {
        let parts: Vec<_> = match ty.map(|ty| (ty, &self.types()[ty].kind)) {
            Some((_, &TypeKind::Array(element, length))) => match (length, self.types()[element].size) {
                (Length::Fixed(count), Some(stride)) if count <= MOST_VARIABLES as u64 => {
                    (0..count).map(|index| (index.to_string(), index * stride, Some(element))).collect()
                }
                _ => return Ok(false),
            },
            Some((_, &TypeKind::Complex(part))) => {
                let parts = [("real", 0), ("imaginary", part.bytes())];
                leaves.extend(
                    parts.map(|(suffix, at)| (format!("{name}_{suffix}"), offset + at, Leaf::Number(part))),
                );
                return Ok(leaves.len() <= MOST_VARIABLES);
            }
            Some((ty, TypeKind::Struct(_) | TypeKind::Union(_))) => self
                .struct_parts(ty)?
                .into_iter()
                .map(|part| (part.name.to_owned(), part.offset, part.ty))
                .collect(),
            leaf => {
                let leaf = match leaf {
                    Some((_, &TypeKind::Pointer(pointee))) => Leaf::Pointer(pointee),
                    Some((ty, _)) => Leaf::Number(self.scalar(ty)?),
                    None => Leaf::Number(Scalar::U8),
                };
                leaves.push((name, offset, leaf));
                return Ok(leaves.len() <= MOST_VARIABLES);
            }
        };
        for (suffix, within, ty) in parts {
            if !self.take_apart(format!("{name}_{suffix}"), ty, offset + within, leaves)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// The bytes of a string that initialises an array, without the terminator, for which there may be no room.
fn characters<'a>(unit: &'a Unit, entry: &Initial) -> Option<&'a [u8]> {
    let node = &unit.expressions[entry.value];
    let ExpressionKind::String(bytes) = &node.kind else { return None };
    let terminator = unit.types[unit.types.innermost(node.ty)].size? as usize;
    bytes.get(..(bytes.len() - terminator).min(unit.types[node.ty].size? as usize))
}

/// The contents of a `const` object whose initialiser is all numbers.
fn constant_bytes(unit: &Unit, id: SymbolId) -> Option<Arc<[u8]>> {
    let symbol = &unit.symbols[id];
    let ty = &unit.types[symbol.ty];
    if !ty.is_const || symbol.is_weak || symbol.has_overrides || unit.doubt_about(id).is_some() {
        return None;
    }
    let entries = symbol.initialiser.as_ref()?;
    let mut bytes = vec![0; ty.size.filter(|&size| size <= LARGEST_CONSTANT)? as usize];
    for entry in entries {
        let (node, rest) = (&unit.expressions[entry.value], bytes.get_mut(entry.offset as usize..)?);
        let value = match (&node.kind, unit.types.scalar(node.ty)) {
            (&ExpressionKind::Integer(value), Some(scalar)) => Some(number(scalar, value)),
            (&ExpressionKind::Float(value), Some(scalar)) => Some(float(scalar, value)),
            _ => None,
        };
        match value {
            _ if entry.is_bit_field => return None,
            Some(Expression::Constant(scalar, bits)) => {
                let length = scalar.bytes() as usize;
                rest.get_mut(..length)?.copy_from_slice(&bits.to_le_bytes()[..length]);
            }
            _ => rest.iter_mut().zip(characters(unit, entry)?).for_each(|(to, from)| *to = *from),
        }
    }
    Some(bytes.into())
}
