//! Which bodies get their outputs cleared. Each is also run on dirty outputs, where it must give what it gives on zeros.

use sigmac_kernel::Kernel;
use sigmac_lanes::body::{Output, clear_unwritten};
use sigmac_lanes::{Memories, Tokens, interpret, simplify};

use crate::compare::Bodies;

const PRELUDE: &str =
    "typedef struct { char c; short h; } Padded; static const int order[8] = { 3, 1, 7, 0, 2, 6, 5, 4 };";

fn run(kernel: &Kernel, n: i32, byte: u8) -> Vec<Vec<u8>> {
    let port = |bytes| Tokens { token_bytes: 4, elements: vec![bytes] };
    let ports =
        vec![port((0..=255u8).map(|it| it.wrapping_mul(n as u8) / 3).collect()), port(vec![byte; 256])];
    let mut machine =
        Memories { ports, fields: vec![n.to_le_bytes().to_vec(), vec![1; 64]], ..Memories::default() };
    interpret(kernel, &mut machine).unwrap();
    machine.ports.swap_remove(1).elements
}

fn is_cleared(output: &str, body: &str) -> bool {
    let mut plain = Bodies { prelude: PRELUDE, input: "int", output }.lower(body).unwrap();
    simplify(&mut plain);
    let mut cleared = plain.clone();
    clear_unwritten(&mut cleared, &Output { declaration: 1, token_bytes: 4, tokens: vec![64] });
    for n in 0..9 {
        assert_eq!(run(&cleared, n, 0xa5), run(&plain, n, 0), "{body}");
    }
    cleared.body != plain.body
}

#[test]
fn outputs_that_are_surely_written_are_not_cleared() {
    for body in [
        "for (int i = 0; i < 64; i++) y[i] = x[i];",
        "for (unsigned i = 64; i--;) y[i] = x[i];",
        "memcpy(y, x, 128); memset(y + 32, 1, 128);",
        "for (int i = 0; i < 8; i++) for (int j = 0; j < 8; j++) y[8 * j + i] = x[8 * i + j];",
        "for (int i = 0; i < 32; i++) y[2 * i] = x[i]; for (int i = 0; i < 32; i++) y[63 - 2 * i] = n;",
        "int *p = y; for (int i = 0; i < 16; i++) for (int j = 0; j < 4; j++) *p++ = j;",
        "for (int b = 0; b < 64; b += 16) for (int i = b; i < b + 16; i++) if (x[i] & 1) y[i] = 1; else y[i] = 2;",
        "for (int i = 0; i < 8; i++) for (int j = 0; j < 8; j++) { int to = 8 * order[i] + order[j]; y[to] = x[j]; }",
        "for (int i = 0; i < 64; i++) { y[i] = 0; for (int k = 0; k < n; k++) y[i] += x[k]; }",
        "for (int t = 511; t >= 0; t--) if (t % 8 == 0) y[t / 8] = x[t / 8];",
        "y[0] = n; for (int i = 1; i < 64; i++) y[i] = y[i - 1] + x[i];",
        "for (int i = 0; i < 8; i++) for (int j = i; j < 8; j++) y[8 * i + j] = y[8 * j + i] = x[j];",
        "memset(y, 0, 256); for (int i = 0; i < 64; i++) y[x[i] % 64u]++;",
        "for (int r = 0; r < 8; r++) { memset(y + 8 * r, 0, 32); for (int c = 0; c < 8; c++) y[8 * r + c] += x[c]; }",
        "for (int r = 1; r < 7; r++) for (int c = 1; c < 7; c++) y[8 * r + c] = x[r];
         for (int i = 0; i < 8; i++) y[i] = y[56 + i] = y[8 * i] = y[8 * i + 7] = 9;",
    ] {
        assert!(!is_cleared("int", body), "{body}");
    }
}

#[test]
fn outputs_that_may_be_left_or_read_first_are_cleared() {
    for body in [
        "",
        "for (int i = 0; i < 63; i++) y[i] = x[i];",
        "for (int i = 0; i < 8 * n; i++) y[i] = x[i];",
        "for (int i = 0; i < 64; i += 2) y[i] = 1;",
        "for (int i = 0; i < 64; i++) if (x[i] & 1) y[i] = 1;",
        "for (int i = 0; i < 64; i++) { if (i == 9 * n) break; y[i] = 1; }",
        "for (int i = 0; i < 64; i++) y[i] += x[i];",
        "for (int i = 0; i < 64; i++) y[i] = y[(i + 1) & 63] + 1;",
        "for (int i = 0; i < 64; i++) y[x[i] & 63] = 1;",
        "for (int i = 0; i < 64; i++) *(short *)(y + i) = 1;",
        "int k = 0; for (int i = 0; i < 64; i++) { y[k] = 1; if (x[i] & 1) k = i; }",
        "for (int i = 0; i < 8; i++) for (int j = 0; j < 8; j++) y[8 * order[i] + order[j & 6]] = 1;",
        "for (int t = 511; t > 0; t--) if (t % 8 == 0) y[t / 8] = 1;",
        "if (n) memset(y, 1, 256); else memset(y, 1, 252);",
    ] {
        assert!(is_cleared("int", body), "{body}");
    }
    assert!(is_cleared("Padded", "for (int i = 0; i < 64; i++) y[i].c = y[i].h = x[i];"));
}
