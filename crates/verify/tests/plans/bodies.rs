//! Bodies whose every output depends on every token that they may look at.
//!
//! A record has a parameter, a word of state, and for each declared port how many ports and visible tokens it has.

use sigmac_graph::Direction;
use sigmac_kernel::build::*;
use sigmac_kernel::*;

use crate::builder::TOKEN_TYPES;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// Hashes all its inputs into all its outputs.
    Mixer,
    /// One loop, whose pass `y` makes output `y` from the inputs `y - back` and `y + ahead`, where it has those.
    Stencil {
        back: i64,
        ahead: i64,
    },
    /// Looks its one input token up in a table of that many bytes.
    LookUp {
        entries: usize,
    },
    Opaque,
    Actor {
        transitions: u64,
        per_start: Option<u64>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Body {
    pub form: Form,
    pub stateful: bool,
    /// Whether it has an `init`.
    pub prepared: bool,
    pub overwrites: bool,
    pub ends: bool,
    pub nanoseconds: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Declaration {
    pub direction: Direction,
    pub token_type: usize,
}

impl Body {
    pub const PURE: Self = Self {
        form: Form::Mixer,
        stateful: false,
        prepared: false,
        overwrites: false,
        ends: false,
        nanoseconds: 10,
    };

    pub fn transitions(self) -> u64 {
        if let Form::Actor { transitions, .. } = self.form { transitions } else { 1 }
    }
}

pub fn kernel(body: Body, declarations: &[Declaration]) -> Option<Kernel> {
    let mut writer = Writer { kernel: Kernel::default(), declarations };
    for declaration in 0..declarations.len() as u32 {
        new_memory(&mut writer.kernel, "port", Storage::Port { declaration });
    }
    for index in 0..2 + 2 * declarations.len() as u32 {
        new_memory(&mut writer.kernel, "field", Storage::Field { index });
    }
    writer.kernel.body = match body.form {
        Form::Mixer => writer.mixer(body),
        Form::Stencil { back, ahead } => writer.stencil(back, ahead),
        Form::LookUp { entries } => writer.look_up(entries),
        Form::Opaque | Form::Actor { .. } => return None,
    };
    Some(writer.kernel)
}

struct Writer<'a> {
    kernel: Kernel,
    declarations: &'a [Declaration],
}

impl Writer<'_> {
    fn variable(&mut self, name: &str) -> (VariableId, Expression) {
        let variable = new_variable(&mut self.kernel, name, Scalar::I64);
        (variable, read(&self.kernel, variable))
    }

    fn field_place(&self, index: usize) -> Place {
        place(MemoryId::new(self.declarations.len() + index), long(0))
    }

    fn field(&self, index: usize) -> Expression {
        Expression::Load(Scalar::I64, Box::new(self.field_place(index)))
    }

    /// The type and place of each of a token's members.
    fn members(&self, port: usize, element: &Expression, index: &Expression) -> Vec<(Scalar, Place)> {
        let members: &[_] = match TOKEN_TYPES[self.declarations[port].token_type].0 {
            0 => &[],
            1 => &[(Scalar::U8, 0)],
            2 => &[(Scalar::I16, 0)],
            4 => &[(Scalar::U32, 0)],
            8 => &[(Scalar::I64, 0)],
            _ => &[(Scalar::U16, 0), (Scalar::I32, 8)],
        };
        let token = Some(Token { element: element.clone(), index: index.clone() });
        let place = |offset| Place {
            memory: MemoryId::new(port),
            token: token.clone(),
            offset: long(offset),
            values: None,
        };
        members.iter().map(|&(scalar, offset)| (scalar, place(offset))).collect()
    }

    fn get(&self, port: usize, element: &Expression, index: &Expression) -> Expression {
        let members = self.members(port, element, index).into_iter();
        members
            .map(|(scalar, place)| cast(Scalar::I64, Expression::Load(scalar, Box::new(place))))
            .fold(long(0), add)
    }

    fn set(
        &self,
        port: usize,
        element: &Expression,
        index: &Expression,
        value: &Expression,
    ) -> Vec<Statement> {
        let members = self.members(port, element, index).into_iter();
        members.map(|(scalar, place)| Statement::Store(place, cast(scalar, value.clone()))).collect()
    }

    fn mixer(&mut self, body: Body) -> Vec<Statement> {
        let (hash, hashed) = self.variable("hash");
        let mix = |value| Statement::Assign(hash, add(multiply(hashed.clone(), long(0x9e37_79b1)), value));
        let mut statements = vec![Statement::Assign(hash, add(self.field(0), self.field(1)))];
        for (port, declaration) in self.declarations.iter().enumerate() {
            let ((ports, element), (tokens, index)) = (self.variable("element"), self.variable("index"));
            let reads = declaration.direction == Direction::In;
            let shifted = binary(BinaryOperator::ShiftRight, hashed.clone(), long(23));
            let mut each = vec![mix(if reads { self.get(port, &element, &index) } else { long(1) })];
            if !reads || body.overwrites {
                each.extend(self.set(port, &element, &index, &shifted));
            }
            let each = repeat(tokens, self.field(3 + 2 * port), false, each);
            statements.push(repeat(ports, self.field(2 + 2 * port), false, vec![each]));
        }
        statements.extend(body.stateful.then(|| Statement::Store(self.field_place(1), hashed)));
        statements
    }

    fn stencil(&mut self, back: i64, ahead: i64) -> Vec<Statement> {
        let ((counter, row), (sum, summed)) = (self.variable("row"), self.variable("sum"));
        let (above, below) = (subtract(row.clone(), long(back)), add(row.clone(), long(ahead)));
        let plus = |index: &Expression, factor| {
            vec![Statement::Assign(
                sum,
                add(summed.clone(), multiply(self.get(0, &long(0), index), long(factor))),
            )]
        };
        let mut pass = vec![Statement::Assign(sum, add(self.field(0), row.clone()))];
        pass.extend(plus(&row, 7));
        pass.push(Statement::If(
            compare(Comparison::GreaterOrEqual, above.clone(), long(0)),
            plus(&above, 3),
            Vec::new(),
        ));
        pass.push(Statement::If(
            compare(Comparison::Less, below.clone(), self.field(3)),
            plus(&below, 5),
            Vec::new(),
        ));
        pass.extend(self.set(1, &long(0), &row, &summed));
        vec![repeat(counter, self.field(5), false, pass)]
    }

    fn look_up(&mut self, entries: usize) -> Vec<Statement> {
        let table = Storage::Constant((0..entries).map(|entry| (entry * 7 + 1) as u8).collect());
        let table = new_memory(&mut self.kernel, "table", table);
        self.set(1, &long(0), &long(0), &load(Scalar::U8, table, self.get(0, &long(0), &long(0))))
    }
}
