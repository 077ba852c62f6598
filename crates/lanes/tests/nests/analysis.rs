//! Simplification, independence and footprints.

use sigmac_kernel::Comparison::*;
use sigmac_kernel::Scalar::*;
use sigmac_kernel::{Kernel, Loop, Statement};

use super::writer::{Array, Name, Writer};
use sigmac_kernel::linear::Linear;
use sigmac_lanes::{Footprint, Memories, footprints, interpret, is_independent, simplify};
use sigmac_machine::Machine;

fn simplified(write: impl FnOnce(&mut Writer, Array)) -> Kernel {
    let mut kernel = Writer::nest(1, |w| {
        let data = w.argument(I32, 0, 0);
        write(w, data);
    })
    .nest
    .kernel;
    simplify(&mut kernel);
    kernel
}

fn first_loop(kernel: &Kernel) -> &Loop {
    kernel
        .body
        .iter()
        .find_map(|statement| if let Statement::For(each) = statement { Some(each) } else { None })
        .unwrap()
}

#[test]
fn constants_tables_and_decided_tests_fold() {
    let long_way = simplified(|w, data| {
        let (table, n) = (w.table(I32, [3, 17]), w.variable(I32, 4));
        w.variable(I32, data.at(0));
        w.when((n * 2).is(Greater, 7), |w| w.store(data, n + 1, table.at(n - 3)));
    });
    assert_eq!(long_way.body, simplified(|w, data| w.store(data, 5, 17)).body);
}

#[test]
fn sums_are_seen_through_casts_but_not_through_wrapping() {
    Writer::nest(1, |w| {
        let x = w.variable(I32, 0);
        let sum = Linear::of(&((x - 5).to(I64) * 4 + x).0);
        assert_eq!(sum.separate(x.1), Some((5, Linear::constant(-20))));
        assert_eq!(Linear::of(&sum.to_expression()), sum);
        assert_eq!(Linear::of(&(x + 1).to(U8).to(I64).0).separate(x.1), None);
        assert_eq!(Linear::of(&(x.get().to(U32) - 1).to(I64).0).separate(x.1), None);
    });
}

#[test]
fn independence_is_proved_exactly_where_it_holds() {
    let holds = |body: fn(&mut Writer, Array, Name)| {
        let kernel = simplified(|w, data| w.repeat("i", 100, |w, i| body(w, data, i)));
        is_independent(&kernel, first_loop(&kernel))
    };
    assert!(holds(|w, data, i| w.store(data, i, data.at(i) + 1)));
    assert!(holds(|w, data, i| w.store(data, i, data.at(i + 100))));
    assert!(!holds(|w, data, i| w.store(data, i, data.at(i + 99))));
    assert!(holds(|w, data, i| w.store(data, i * 2, data.at(i * 2 + 3))));
    assert!(!holds(|w, data, i| w.store(data, 0, i)));
    assert!(!holds(|w, data, i| w.store(data, data.at(i + 100) & 63, i)));
    assert!(holds(|w, data, i| w.repeat("j", 20, |w, j| w.store(data, i * 20 + j, i))));
    assert!(!holds(|w, data, i| w.repeat("j", 21, |w, j| w.store(data, i * 20 + j, i))));
    assert!(holds(|w, data, i| w.repeat("j", 20, |w, j| w.store(
        data,
        j * 100 + i,
        data.at(j * 100 + i + 100)
    ))));
    assert!(!holds(|w, data, i| w.repeat("j", 20, |w, j| w.store(data, j * 99 + i, i))));

    let last_value = simplified(|w, data| {
        let last = w.variable(I32, 0);
        w.repeat("i", 100, |w, i| w.set(last, data.at(i)));
        w.store(data, 0, last);
    });
    assert!(!is_independent(&last_value, first_loop(&last_value)));
}

#[test]
fn footprints_take_in_inner_loops() {
    let kernel = simplified(|w, data| {
        w.repeat("y", 100, |w, y| w.repeat("t", 11, |w, t| w.store(data, y * 2, data.at(y - 5 + t))))
    });
    let found: Vec<_> = footprints(first_loop(&kernel)).into_values().collect();
    assert_eq!(
        found,
        [
            Some(Footprint { coefficient: 4, low: -20, high: 23 }),
            Some(Footprint { coefficient: 8, low: 0, high: 3 })
        ]
    );
}

#[test]
fn the_interpreter_checks_bounds_and_divisions() {
    let run = |kernel: Kernel| {
        let arguments = vec![sigmac_lanes::Buffer { bytes: vec![0; 8], origin: 4 }];
        interpret(&kernel, &mut Memories { arguments, ..Memories::default() })
    };
    assert_eq!(run(simplified(|w, data| w.store(data, -1, data.at(0)))), Ok(()));
    assert!(run(simplified(|w, data| w.store(data, 1, 0))).unwrap_err().contains("out of bounds"));
    assert!(
        run(simplified(|w, data| w.store(data, 0, data.at(0) / data.at(-1))))
            .unwrap_err()
            .contains("division")
    );
}

#[test]
fn targets_follow_the_macros() {
    let bytes = |macros: &str| Machine::from_macros(macros).vector_bytes;
    assert_eq!(
        bytes("#define __GNUC__ 12\n#define __SSE2__ 1\n#define __AVX2__ 1\n#define __AVX512F__ 1\n"),
        32
    );
    assert_eq!(bytes("#define __GNUC__ 11\n#define __SSE2__ 1\n"), 0);
    assert_eq!(
        bytes("#define __GNUC__ 4\n#define __clang__ 1\n#define __aarch64__ 1\n#define __ARM_NEON 1\n"),
        16
    );
}
