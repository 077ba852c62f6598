//! A loop nest whose wiring is known at compile time, as one body and a table with a row for each pass.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rustc_hash::FxHashMap;
use sigmac_kernel::build::{
    add, as_integer, cast, load, long, multiply, new_memory, new_variable, place, read, repeat,
};
use sigmac_kernel::linear::Linear;
use sigmac_kernel::range::{Ranges, passes};
use sigmac_kernel::walk::{Variables, assigned, mentions_any, operands_mut, written};
use sigmac_kernel::{Expression, Kernel, MemoryId, Place, Scalar, Statement, Storage, VariableId};

use crate::dependence::{carried_memories, carried_variables};
use crate::offsets::evaluate;

const MOST_PASSES: usize = 1 << 13;

/// A scalar of a local memory that each pass takes or leaves in a variable.
#[derive(Clone)]
pub struct Wire {
    pub variable: VariableId,
    pub memory: MemoryId,
    pub offsets: Vec<i64>,
}

/// The passes are independent.
#[derive(Clone, Default)]
pub struct Stage {
    pub passes: usize,
    pub inputs: Vec<Wire>,
    /// Variables with a known value in each pass.
    pub columns: Vec<(VariableId, Vec<i64>)>,
    /// Assignments and stores that touch no local memory.
    pub body: Vec<Statement>,
    pub outputs: Vec<Wire>,
}

struct Reader<'a> {
    kernel: &'a mut Kernel,
    /// With their sizes.
    locals: &'a BTreeMap<MemoryId, i64>,
    stored: BTreeSet<MemoryId>,
    counters: Variables,
    /// The counters' values in each pass.
    points: Vec<Vec<(VariableId, i64)>>,
    stage: Stage,
}

impl Stage {
    /// `live` has the variables that are read afterwards.
    pub fn of(
        kernel: &mut Kernel,
        statement: &Statement,
        locals: &BTreeMap<MemoryId, i64>,
        live: &Variables,
    ) -> Option<Self> {
        let (mut body, mut counters, mut points) =
            (std::slice::from_ref(statement), Variables::new(), vec![Vec::new()]);
        while let [Statement::For(each)] = body {
            let (start, passes) = (as_integer(&each.start)?, passes(each)?);
            if points.len().saturating_mul(passes as usize) > MOST_PASSES
                || !carried_variables(each, live).is_empty()
                || !carried_memories(each, &Ranges::default()).is_empty()
            {
                return None;
            }
            let deeper = |(outer, pass): (&Vec<_>, i64)| {
                [&outer[..], &[(each.counter, start.wrapping_add(pass.wrapping_mul(each.step)))]].concat()
            };
            points = points.iter().cartesian_product(0..passes).map(deeper).collect();
            counters.insert(each.counter);
            body = &each.body;
        }
        if points.len() < 2 || !assigned(body).is_disjoint(&counters) {
            return None;
        }
        let stage = Self { passes: points.len(), ..Self::default() };
        let mut reader = Reader { kernel, locals, stored: written(body), counters, points, stage };
        body.iter().try_for_each(|statement| reader.statement(statement.clone()))?;
        Some(reader.stage)
    }

    pub fn into_loop(self, kernel: &mut Kernel) -> Statement {
        let counter = new_variable(kernel, "group", Scalar::I64);
        let mut tables = Tables { counter: read(kernel, counter), known: FxHashMap::default() };
        let mut body = Vec::new();
        for Wire { variable, memory, offsets } in &self.inputs {
            let offset = tables.offset(kernel, offsets);
            body.push(Statement::Assign(
                *variable,
                load(kernel.variables[*variable].scalar, *memory, offset),
            ));
        }
        // Written out in place, offsets stay visible to later analyses.
        let values: FxHashMap<_, _> = self
            .columns
            .iter()
            .map(|(variable, column)| {
                let scalar = kernel.variables[*variable].scalar;
                (
                    *variable,
                    if scalar == Scalar::I64 {
                        tables.offset(kernel, column)
                    } else {
                        tables.value(kernel, scalar, column)
                    },
                )
            })
            .collect();
        body.extend(self.body);
        sigmac_kernel::walk::each_expression_mut(&mut body, &mut |node| {
            if let Expression::Variable(_, variable) = node
                && let Some(value) = values.get(variable)
            {
                *node = value.clone();
            }
        });
        for Wire { variable, memory, offsets } in &self.outputs {
            body.push(Statement::Store(
                place(*memory, tables.offset(kernel, offsets)),
                read(kernel, *variable),
            ));
        }
        repeat(counter, long(self.passes as i64), true, body)
    }
}

impl Reader<'_> {
    fn statement(&mut self, mut statement: Statement) -> Option<()> {
        match &mut statement {
            Statement::Assign(_, value) => self.expression(value)?,
            Statement::Store(place, value) => {
                self.expression(value)?;
                if self.locals.contains_key(&place.memory) {
                    let wire = self.wire(place, value.scalar())?;
                    statement = Statement::Assign(wire.variable, value.clone());
                    self.stage.outputs.push(wire);
                } else {
                    self.offset(&mut place.offset)?;
                }
            }
            _ => return None,
        }
        self.stage.body.push(statement);
        Some(())
    }

    fn values(&self, expression: &Expression) -> Option<Vec<i64>> {
        self.points.iter().map(|point| evaluate(self.kernel, expression, point)).collect()
    }

    fn column(&mut self, scalar: Scalar, values: Vec<i64>) -> Expression {
        let variable = new_variable(self.kernel, "", scalar);
        self.stage.columns.push((variable, values));
        Expression::Variable(scalar, variable)
    }

    fn wire(&mut self, place: &Place, scalar: Scalar) -> Option<Wire> {
        let room = 0..=self.locals[&place.memory] - scalar.bytes() as i64;
        let offsets = self
            .values(&place.offset)
            .filter(|offsets| offsets.iter().all(|offset| room.contains(offset)))?;
        Some(Wire { variable: new_variable(self.kernel, "wire", scalar), memory: place.memory, offsets })
    }

    fn offset(&mut self, offset: &mut Expression) -> Option<()> {
        let Linear { constant, terms } = Linear::of(offset);
        let (moving, fixed) = terms.into_iter().partition(|(term, _)| mentions_any(term, &self.counters));
        let values = self.values(&Linear { constant, terms: moving }.to_expression())?;
        let mut fixed = Linear { constant: 0, terms: fixed }.to_expression();
        self.expression(&mut fixed)?;
        *offset = add(fixed, self.column(Scalar::I64, values));
        Some(())
    }

    fn expression(&mut self, expression: &mut Expression) -> Option<()> {
        if let Some(values) =
            mentions_any(expression, &self.counters).then(|| self.values(expression)).flatten()
        {
            *expression = self.column(expression.scalar(), values);
            return Some(());
        }
        match expression {
            Expression::Load(scalar, place) if self.locals.contains_key(&place.memory) => {
                let wire = self.wire(place, *scalar).filter(|wire| !self.stored.contains(&wire.memory))?;
                let is_same = |other: &&Wire| {
                    (other.memory, &other.offsets, self.kernel.variables[other.variable].scalar)
                        == (wire.memory, &wire.offsets, *scalar)
                };
                let known = self.stage.inputs.iter().find(is_same).map(|other| other.variable);
                *expression = Expression::Variable(*scalar, known.unwrap_or(wire.variable));
                self.stage.inputs.extend(known.is_none().then_some(wire));
                Some(())
            }
            Expression::Load(_, place) => self.offset(&mut place.offset),
            _ => operands_mut(expression).into_iter().try_for_each(|operand| self.expression(operand)),
        }
    }
}

/// Turns columns back into expressions of one counter.
struct Tables {
    counter: Expression,
    known: FxHashMap<(Scalar, Vec<i64>), MemoryId>,
}

impl Tables {
    /// Columns that differ by a constant share a table.
    fn offset(&mut self, kernel: &mut Kernel, column: &[i64]) -> Expression {
        let relative = column.iter().map(|value| value.wrapping_sub(column[0])).collect_vec();
        let moving = match relative
            .iter()
            .tuple_windows()
            .map(|(one, next)| next.wrapping_sub(*one))
            .all_equal_value()
        {
            Ok(step) => multiply(self.counter.clone(), long(step)),
            Err(_) => {
                let fits = relative.iter().all(|&value| i32::try_from(value).is_ok());
                cast(Scalar::I64, self.value(kernel, if fits { Scalar::I32 } else { Scalar::I64 }, &relative))
            }
        };
        add(moving, long(column[0]))
    }

    fn value(&mut self, kernel: &mut Kernel, scalar: Scalar, column: &[i64]) -> Expression {
        if column.iter().all_equal() {
            return Expression::Constant(scalar, column[0] as u64);
        }
        let memory = *self.known.entry((scalar, column.to_vec())).or_insert_with(|| {
            let bytes =
                column.iter().flat_map(|value| value.to_le_bytes().into_iter().take(scalar.bytes() as usize));
            new_memory(kernel, "wiring", Storage::Constant(bytes.collect()))
        });
        load(scalar, memory, multiply(self.counter.clone(), long(scalar.bytes() as i64)))
    }
}
