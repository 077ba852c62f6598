use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use sigmac_c::{Cause, Designation, Effects, Linked, Object, Unit, effects};

use crate::support::{named, preprocess, read};

const PRELUDE: &str = "#include <assert.h>\n#include <ctype.h>\n#include <math.h>\n#include <stdarg.h>\n#include <stdint.h>\n\
    #include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n\
    int a[4], b[4]; void unknown(void *); void sc_fail(const char *, ...);\n";

fn names(units: &[Unit], objects: &BTreeMap<Object, Cause>) -> String {
    let name = |object: &Object| match *object {
        Object::Static(name) => units[name.unit].symbols[name.symbol].name.to_string(),
        Object::Designated(_) => "input".to_owned(),
    };
    let mut names: Vec<_> = objects.keys().map(name).collect();
    names.sort();
    names.join(" ")
}

fn analyse(units: &[Unit], entries: &[&str]) -> Vec<Effects> {
    let entries: Vec<_> = entries.iter().map(|entry| named(&units[0], entry)).collect();
    let designations =
        FxHashMap::from_iter([(named(&units[0], "input"), Designation { key: 0, indirection: 1 })]);
    effects(&Linked::new(units), &entries, &designations)
}

/// What `start` writes, and "world" if it touches that.
fn written(helpers: &str, body: &str) -> String {
    let units = [read(&format!("{PRELUDE}{helpers}\nvoid start(int *input) {{ {body} }}"))];
    let start = analyse(&units, &["start"]).remove(0);
    let world = if start.world.is_some() { " world" } else { "" };
    format!("{}{world}", names(&units, &start.writes)).trim().to_owned()
}

#[test]
fn a_function_is_known_by_where_it_is_declared_and_not_by_its_name() {
    assert_eq!(written("", "strlen((char *)a);"), "");
    assert_eq!(written("void shuffle(int *);", "shuffle(a);"), "a world");
    assert_eq!(written("int read(int *, int *);", "read(a, b);"), "a b world");
    assert_eq!(written("__attribute__((weak)) void hook(int *p) {}", "hook(a);"), "a world");
}

#[test]
fn what_is_only_read_is_not_written() {
    let helpers = "int sum(int *p, int n) { return n ? *p + sum(p + 1, n - 1) : 0; }
        void copy(int *to, int *from) { *to = *from; } int *at(int *p, int i) { return p + i; }
        int order(const void *x, const void *y) { return *(const int *)x - *(const int *)y; }
        struct view { int *p, n; }; int peek(struct view v) { return v.p[v.n]; }
        void push(struct view *v, int n) { v->p[v->n] = 1; v->n += n; }";
    for body in [
        "int t[4]; copy(t, a); copy(t + 1, input); t[2] = sum(b, 4) + sum(input, 2);",
        "int t[4]; *at(t, 1) = *at(a, 2) + *at(input, 0);",
        "int t[4]; memcpy(t, input, sizeof t); qsort(t, 4, sizeof *t, order); bsearch(t, a, 4, sizeof *a, order);",
        "int t[4]; int *p = input; t[p - input] = (uintptr_t)a & 3; t[a[0]] = peek((struct view){ b, 1 });",
        "int t[4]; struct view from = { input, 1 }, to = { t, 0 }; push(&to, from.n);",
        "assert(input[0]); if (a[0]) sc_fail(\"%p\", b); if (b[0]) abort(); sqrtf(abs(*input)) + isdigit(a[1]) + strlen((char *)a);",
        "int *t = malloc(16); memset(t, 0, 16); t[0] = a[0]; free(t); volatile int v = 0; v++; sizeof(a[0]++);",
    ] {
        assert_eq!(written(helpers, body), "", "{body}");
    }
}

#[test]
fn writes_are_followed_through_pointers() {
    for (helpers, body, expected) in [
        ("", "static int count; count++; input[1] += b[0];", "count input"),
        ("", "int *p = b[0] ? a : input; *p = 1;", "a input"),
        ("int *kept = a + 1; int **twice = &kept;", "**twice = 1;", "a"),
        ("void down(int *p, int n) { if (n) down(p + 1, n - 1); else *p = 0; }", "down(a, 2);", "a"),
        ("void set(int *p) { *p = 1; } void (*const table[])(int *) = { set };", "table[0](b);", "b"),
        ("struct s { int *p; }; struct s make(void) { return (struct s){ a }; }", "*make().p = 1;", "a"),
        (
            "struct s { int *p[1]; }; struct s make(void) { return (struct s){ { a } }; }",
            "*make().p[0] = 1;",
            "a",
        ),
        ("", "int *p = a, *q; memcpy(&q, &p, sizeof p); *q = 1;", "a"),
        ("", "int *p = a, *q; for (int i = 0; i < 8; i++) ((char *)&q)[i] = ((char *)&p)[i]; *q = 1;", "a"),
        ("", "union { int *p; char *c; } u = { b }; *u.c = 1;", "b"),
        ("", "union { struct { long n; } i; struct { int *p; } o; } u; u.i.n = (long)a; *u.o.p = 1;", "a"),
        ("", "struct { long n; int *p; } s; s.n = (long)a; memcpy(&s.p, &s.n, 8); *s.p = 1;", "a"),
        ("", "struct { long n; int *p; } s; s.n = (long)a; for (;;) { *s.p = 1; s.p = a; }", "a"),
        ("", "*(int *)((uintptr_t)a ^ 4) = 1;", "a world"),
        (
            "void set(int n, ...) { va_list l; va_start(l, n); *va_arg(l, int *) = 1; va_end(l); }",
            "set(1, a);",
            "a",
        ),
        (
            "int spoil(const void *x, const void *y) { return b[0]++; }",
            "qsort(input, 4, 4, spoil);",
            "b input",
        ),
        ("", "*strchr((char *)a, 1) = 0; frexp(1, b);", "a b"),
        ("", "char *end; strtol((char *)a, &end, 10); *end = 0;", "a"),
        ("", "int **p = malloc(8); *p = a; p = realloc(p, 16); **p = 1;", "a"),
        ("void done(int **p) { **p = 1; }", "__attribute__((cleanup(done))) int *p = a;", "a"),
        ("", "int v[a[0]++]; (void)(int (*)[b[0]++])v;", "a b"),
        ("", "*({ int *p = a; p; }) = 1; *(input ?: b) = 1;", "a b input"),
        ("", "int *p; void aim(void) { p = a; } aim(); *p = 1;", "a"),
        ("", "__builtin_add_overflow(1, 2, a); __atomic_fetch_add(b, 1, 0);", "a b"),
        ("", "int *p = b, *q = b; for (;;) { *q = 1; q = p; p = a; }", "a b"),
        ("int *doubtful[] = { [missing] = a };", "*doubtful[0] = 1;", "a"),
    ] {
        assert_eq!(written(helpers, body), expected, "{body}");
    }
}

#[test]
fn unknown_code_touches_the_world_and_all_that_it_is_given() {
    for (helpers, body, expected) in [
        ("", "printf(\"%s %d\", (char *)a, *input); rand();", "world"),
        ("", "fgets((char *)a, 4, stdin);", "a world"),
        ("const int fixed[2] = { 1 };", "int *both[] = { a, (int *)fixed }; unknown(both);", "a world"),
        ("void later(void) { b[0] = 1; }", "atexit(later);", "b world"),
        ("", "__asm__(\"\" : \"=m\"(a[0]) : \"r\"(input));", "a input world"),
        ("volatile int flag;", "flag;", "world"),
        ("extern int elsewhere;", "int copy = elsewhere;", "world"),
        ("", "a[missing] = 1;", "a world"),
    ] {
        assert_eq!(written(helpers, body), expected, "{body}");
    }
}

#[test]
fn entries_share_pointers_but_not_effects() {
    let units = [
        read(&format!(
            "{PRELUDE} void fill(int *); void count(void);
            void entity(void) {{
              int *heap, *fixed = a, seed = rand(), table[4];
              void init(void) {{ heap = calloc(4, 4); fill(table); }}
              void start(int *input) {{ int t[4]; fill(t); t[1] = table[seed]; heap[0]++; *fixed = 1; count(); }}
            }}"
        )),
        read("static int a; void fill(int *p) { *p = 1; } int total; void count(void) { total += a; }"),
    ];
    let [init, start] = &analyse(&units, &["init", "start"])[..] else { panic!() };
    assert_eq!(names(&units, &init.writes), "heap table");
    assert_eq!(names(&units, &start.writes), "a heap total");
    assert_eq!(names(&units, &start.reads), "a fixed heap seed table total");
    assert_eq!((start.functions.len(), &start.world), (3, &None));
}

#[test]
fn a_cause_has_its_place() {
    let text = preprocess(&format!(
        "{PRELUDE} void bump(int *p) {{ p[1] += 2; }} void start(int *input) {{ bump(a); puts(\"\"); }}"
    ));
    let start = analyse(&[sigmac_c::parse(&text).unwrap()], &["start"]).remove(0);
    let told = |cause: &Cause| format!("{}: {cause}", String::from_utf8_lossy(&text[cause.span.range()]));
    assert_eq!(start.writes.values().map(told).collect::<Vec<_>>(), ["p[1] += 2: writes `a`"]);
    assert_eq!(told(&start.world.unwrap()), "puts(\"\"): calls `puts`");
}

#[cfg(target_arch = "x86_64")]
#[test]
fn intrinsics_write_only_where_they_store() {
    let body = "_mm_storeu_si128((void *)b, _mm_shuffle_epi32(_mm_add_epi32(_mm_loadu_si128((void *)a), _mm_loadu_si128((void *)input)), 1));";
    assert_eq!(written("#include <immintrin.h>", body), "b");
}

#[test]
fn long_chains_are_followed() {
    let chain: String =
        (1..1000).map(|i| format!("int *f{i}(int *p) {{ return f{}(p); }}\n", i - 1)).collect();
    let body = format!("*f999(a) = {}1;", "b[0] + ".repeat(4000));
    assert_eq!(written(&format!("int *f0(int *p) {{ return p; }} {chain}"), &body), "a");
}
