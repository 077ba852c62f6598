//! Runs bodies both as compiled C and as interpreted kernels, on the same random data.

use std::fs;
use std::process::Command;

use sigmac_c::{Binding, Cause, Linked, Name, Unit, lower};
use sigmac_kernel::{Expression, Kernel, Place, Scalar, Statement, Storage};
use sigmac_lanes::{Memories, Tokens, interpret};

use crate::support::{named, read};

const TOKENS: usize = 64;
const STATE_BYTES: usize = 16 * 4;
const ROUNDS: usize = 12;
const HEADERS: &str = "#include <float.h>\n#include <math.h>\n#include <stdbool.h>\n#include <stddef.h>\n\
    #include <stdint.h>\n#include <stdlib.h>\n#include <string.h>\n";

/// Bodies see 64 tokens in `x` and in `y`, a parameter `n` from 0 to 8, and 16 `int`s of state in `s`.
pub struct Bodies<'a> {
    pub prelude: &'a str,
    pub input: &'a str,
    pub output: &'a str,
}

impl Bodies<'_> {
    fn source(&self, bodies: &[&str]) -> String {
        let Self { prelude, input, output } = self;
        let function =
            |(index, body)| format!("void body{index}(In *x, Out *y, int n, int *s) {{\n{body}\n}}\n");
        let functions: String = bodies.iter().enumerate().map(function).collect();
        format!(
            "{HEADERS}{prelude}\ntypedef {input} In; typedef {output} Out; In one_in; Out one_out;\n{functions}"
        )
    }

    pub fn lower(&self, body: &str) -> Result<Kernel, Cause> {
        lower_body(&read(&self.source(&[body])), 0)
    }

    pub fn agree(&self, bodies: &[&str]) -> Vec<Kernel> {
        let source = self.source(bodies);
        let unit = read(&source);
        let size = |name| unit.types[unit.symbols[named(&unit, name).symbol].ty].size.unwrap() as usize;
        let mut random = fastrand::Rng::with_seed(7);
        let starts: Vec<_> = (0..ROUNDS)
            .map(|round| self.machine(&mut random, round, size("one_in"), size("one_out")))
            .collect();
        let output = run_compiled(&source, bodies.len(), &starts);
        let mut expected = output.chunks(output.len() / ROUNDS / bodies.len());
        let check = |(index, body)| {
            let kernel = lower_body(&unit, index).unwrap_or_else(|cause| panic!("{cause}: {body}"));
            check_block(&kernel, &kernel.body);
            for (round, start) in starts.iter().enumerate() {
                let mut machine = start.clone();
                interpret(&kernel, &mut machine).unwrap_or_else(|error| panic!("{error}: {body}"));
                let (ours, theirs) = (image(&machine), expected.next().unwrap());
                let difference = ours.iter().zip(theirs).position(|(a, b)| a != b);
                assert_eq!(difference, None, "round {round} of {body}");
            }
            kernel
        };
        bodies.iter().enumerate().map(check).collect()
    }

    fn machine(&self, random: &mut fastrand::Rng, round: usize, input: usize, output: usize) -> Memories {
        let mut bytes = |ty: &str, count: usize| -> Vec<u8> {
            let mut piece = || match () {
                _ if ty.contains("float") => (random.f32() * 200.0 - 100.0).to_le_bytes().to_vec(),
                _ if ty.contains("double") => (random.f64() * 200.0 - 100.0).to_le_bytes().to_vec(),
                _ if round.is_multiple_of(3) => random.i32(-3..4).to_le_bytes().to_vec(),
                _ => vec![random.u8(..)],
            };
            std::iter::repeat_with(&mut piece).flatten().take(count).collect()
        };
        let mut port =
            |ty, token_bytes| Tokens { token_bytes, elements: vec![bytes(ty, TOKENS * token_bytes)] };
        let ports = vec![port(self.input, input), port(self.output, output)];
        let fields = vec![(round as i32 % 9).to_le_bytes().to_vec(), bytes("int", STATE_BYTES)];
        Memories { ports, fields, ..Memories::default() }
    }
}

fn lower_body(unit: &Unit, index: usize) -> Result<Kernel, Cause> {
    let function = named(unit, &format!("body{index}"));
    let parameters = &unit.symbols[function.symbol].function.as_ref().unwrap().parameters;
    let bindings = [
        Binding::Tokens { declaration: 0, element: 0 },
        Binding::Tokens { declaration: 1, element: 0 },
        Binding::Field { index: 0 },
        Binding::FieldPointer { index: 1 },
    ];
    let bind = |name: Name| {
        parameters.iter().position(|&symbol| symbol == name.symbol).map(|at| bindings[at].clone())
    };
    lower(&Linked::new([unit]), function, &bind)
}

fn image(machine: &Memories) -> Vec<u8> {
    [&machine.ports[0].elements[0][..], &machine.ports[1].elements[0], &machine.fields[1]].concat()
}

fn run_compiled(source: &str, count: usize, starts: &[Memories]) -> Vec<u8> {
    let table: String = (0..count).map(|index| format!("body{index},")).collect();
    let main = format!(
        "#include <stdio.h>
        int main(void) {{
          static void (*const bodies[])(In *, Out *, int, int *) = {{ {table} }};
          static In x[{TOKENS}]; static Out y[{TOKENS}]; static int s[16];
          for (int body = 0; body < {count}; body++, rewind(stdin))
            for (int round = 0; fread(x, sizeof x, 1, stdin) && fread(y, sizeof y, 1, stdin) && fread(s, sizeof s, 1, stdin); round++) {{
              bodies[body](x, y, round % 9, s);
              fwrite(x, sizeof x, 1, stdout), fwrite(y, sizeof y, 1, stdout), fwrite(s, sizeof s, 1, stdout);
            }}
        }}"
    );
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    fs::write(path("main.c"), format!("{source}{main}")).unwrap();
    fs::write(path("input"), starts.iter().flat_map(image).collect::<Vec<_>>()).unwrap();
    let flags = "-std=gnu11 -w -fwrapv -ffp-contract=off main.c -o main -lm".split(' ');
    assert!(Command::new("cc").args(flags).current_dir(&folder).status().unwrap().success());
    let output = Command::new(path("main")).stdin(fs::File::open(path("input")).unwrap()).output().unwrap();
    assert!(output.status.success());
    output.stdout
}

/// What the documentation of the kernel's types promises.
pub fn check_block(kernel: &Kernel, block: &[Statement]) {
    let scalar = |expression| check_expression(kernel, expression);
    for statement in block {
        match statement {
            Statement::Assign(variable, value) => {
                assert_eq!(kernel.variables[*variable].scalar, scalar(value))
            }
            Statement::Store(place, value) => {
                check_place(kernel, place);
                scalar(value);
            }
            Statement::Allocate(_, bytes) => assert_eq!(scalar(bytes), Scalar::I64),
            Statement::If(condition, then, otherwise) => {
                assert!(!scalar(condition).is_float());
                check_block(kernel, then);
                check_block(kernel, otherwise);
            }
            Statement::For(each) => {
                assert_eq!(
                    [scalar(&each.start), scalar(&each.end)],
                    [kernel.variables[each.counter].scalar; 2]
                );
                check_block(kernel, &each.body);
            }
            Statement::While(condition, body) => {
                assert!(!scalar(condition).is_float());
                check_block(kernel, body);
            }
            Statement::Blame(_) | Statement::Opaque(..) => panic!("these belong in nests"),
        }
    }
}

fn check_place(kernel: &Kernel, place: &Place) {
    assert_eq!(place.token.is_some(), matches!(kernel.memories[place.memory].storage, Storage::Port { .. }));
    for part in place.token.iter().flat_map(|token| [&token.element, &token.index]).chain([&place.offset]) {
        assert_eq!(check_expression(kernel, part), Scalar::I64);
    }
}

fn check_expression(kernel: &Kernel, expression: &Expression) -> Scalar {
    let scalar = |expression| check_expression(kernel, expression);
    match expression {
        Expression::Constant(..) => {}
        Expression::Variable(own, variable) => assert_eq!(*own, kernel.variables[*variable].scalar),
        Expression::Load(_, place) => check_place(kernel, place),
        Expression::Unary(_, operand) | Expression::Cast(_, operand) => _ = scalar(operand),
        Expression::Binary(_, left, right) | Expression::Compare(_, left, right) => {
            assert_eq!(scalar(left), scalar(right))
        }
        Expression::Select(condition, then, otherwise) => {
            assert!(!scalar(condition).is_float());
            assert_eq!(scalar(then), scalar(otherwise));
        }
        Expression::Call(_, _, arguments) => arguments.iter().for_each(|argument| _ = scalar(argument)),
    }
    expression.scalar()
}
