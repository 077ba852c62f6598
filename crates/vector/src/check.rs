//! Checks that the vector form is well formed: its types agree, and each name is defined once, before its uses.

use rustc_hash::FxHashSet;
use sigmac_kernel::walk::any_node;
use sigmac_kernel::{Expression, MemoryId, Scalar, VariableId};

use crate::{Function, Instruction, Operation, Type, VectorId};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Name {
    Variable(VariableId),
    Vector(VectorId),
    Local(MemoryId),
}

struct Checker<'a> {
    function: &'a Function,
    in_scope: FxHashSet<Name>,
}

/// The error completes a sentence that starts with "the vector form".
pub fn check(function: &Function) -> Result<(), String> {
    let in_scope = [function.first, function.count].map(Name::Variable).into_iter().collect();
    Checker { function, in_scope }.block(&function.body, false)
}

impl Checker<'_> {
    fn block(&mut self, block: &[Instruction], is_loop: bool) -> Result<(), String> {
        let mut own = Vec::new();
        for instruction in block {
            let fault = |what: &str| Err(format!("{what}, in `{}`", self.function.line(instruction)));
            if let Err(finding) = self.check_scalars(instruction) {
                return fault(&finding);
            }
            if !self.finds_its_names(instruction) {
                return fault("uses a name that is not defined");
            }
            if !self.is_well_typed(instruction, is_loop) {
                return fault("has types that disagree");
            }
            let defined = match instruction {
                Instruction::Define(vector, _) => Some(Name::Vector(*vector)),
                Instruction::Allocate { memory, .. } => Some(Name::Local(*memory)),
                _ => instruction.defined_variable().map(Name::Variable),
            };
            if defined.is_some_and(|name| !self.in_scope.insert(name)) {
                return fault("defines a name twice");
            }
            own.extend(defined);
            for inner in instruction.blocks() {
                self.block(inner, matches!(instruction, Instruction::Loop(_)))?;
            }
        }
        own.iter().for_each(|name| _ = self.in_scope.remove(name));
        Ok(())
    }

    fn check_scalars(&self, instruction: &Instruction) -> Result<(), String> {
        let (symbols, is_allocated) =
            (self.function.symbols(), &|memory| self.in_scope.contains(&Name::Local(memory)));
        instruction.scalars().into_iter().try_for_each(|value| symbols.check(value, is_allocated))?;
        instruction.places().into_iter().try_for_each(|place| match instruction {
            Instruction::Store(..) | Instruction::StoreVector(..) => symbols.check_store(place, is_allocated),
            _ => symbols.check_place(place, is_allocated),
        })
    }

    fn finds_its_names(&self, instruction: &Instruction) -> bool {
        let changed = match instruction {
            Instruction::Assign(variable, _) => Some(Name::Variable(*variable)),
            Instruction::Move(vector, _) => Some(Name::Vector(*vector)),
            Instruction::Loop(each) => each.counting.as_ref().map(|it| Name::Variable(it.counter)),
            _ => None,
        };
        let is_unknown = |node: &Expression| matches!(node, Expression::Variable(_, variable) if !self.in_scope.contains(&Name::Variable(*variable)));
        let mut names = instruction.vectors().into_iter().map(|vector| Name::Vector(*vector)).chain(changed);
        names.all(|name| self.in_scope.contains(&name))
            && !instruction.scalars().into_iter().any(|value| any_node(value, &is_unknown))
    }

    fn is_well_typed(&self, instruction: &Instruction, is_loop: bool) -> bool {
        let scalar = |it: &VariableId| self.function.variables[*it].scalar;
        let of = |it: &VectorId| self.function.vectors[*it];
        match instruction {
            Instruction::Let(variable, value) | Instruction::Assign(variable, value) => {
                scalar(variable) == value.scalar()
            }
            Instruction::Extract(variable, vector, lane) => {
                Type::new(scalar(variable), of(vector).lanes) == of(vector) && *lane < of(vector).lanes
            }
            Instruction::Any(variable, vector) => scalar(variable) == Scalar::I32 && of(vector).bytes() <= 16,
            Instruction::Define(vector, operation) => self.yields(operation, of(vector)),
            Instruction::Move(to, from) => of(to) == of(from),
            Instruction::If(branch) => !branch.condition.scalar().is_float(),
            Instruction::BreakUnless(condition) => is_loop && !condition.scalar().is_float(),
            Instruction::Loop(each) => each.counting.as_ref().is_none_or(|it| {
                matches!(it.end.scalar(), Scalar::I64 | Scalar::U64)
                    && it.end.scalar() == scalar(&it.counter)
                    && it.step != 0
            }),
            _ => true,
        }
    }

    fn yields(&self, operation: &Operation, result: Type) -> bool {
        let of = |vector: &VectorId| self.function.vectors[*vector];
        let fits = |value: &Expression| Type::new(value.scalar(), result.lanes) == result;
        result.lanes.is_power_of_two()
            && match operation {
                Operation::Copy(vector) => of(vector) == result,
                Operation::Reinterpret(vector) => of(vector).bytes() == result.bytes(),
                Operation::Splat(value) => fits(value),
                Operation::Lanes(values) => values.len() == result.lanes && values.iter().all(fits),
                Operation::Load(_) => true,
                Operation::Shuffle(first, second, picks) => {
                    of(first) == of(second)
                        && Type::new(of(first).scalar, picks.len()) == result
                        && picks.iter().all(|&pick| pick < 2 * of(first).lanes)
                }
                Operation::Apply(operator, scalar, operands) => operands.first().is_some_and(|first| {
                    operands.iter().map(of).eq(operator.operand_types(*scalar, of(first).lanes))
                        && operator.result_type(*scalar, of(first).lanes) == result
                }),
            }
    }
}
