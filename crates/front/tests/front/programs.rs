use sigmac_front::Options;
use sigmac_kernel::{Code, Program, Record, Storage};

use crate::{find, load, load_with};

/// Loads an agent `A` as the instance `a`.
fn agent(text: &str, arguments: &str) -> Program {
    load(&format!("{text}\nsubgraph root() {{ map {{ agent a = new A({arguments}); wire(a); }} }}"))
}

fn code(program: &Program) -> &Code {
    program.code_of(find(program, "a")).unwrap()
}

fn record(program: &Program) -> &Record {
    program.record_of(find(program, "a"))
}

fn state(program: &Program) -> Option<&str> {
    program.graph.agent_of(find(program, "a")).state.as_ref().map(|reason| &*reason.text)
}

#[test]
fn equal_instances_share_a_variant_whatever_their_padding_and_addresses() {
    let program = load(
        "#include <string.h>
         typedef struct { char c; double d; } Padded;
         agent A(Padded p, const char *text, int for_map) { FILTER void start() exchange(input x, output y) { y = p.c + *text; } }
         subgraph root() {
           map {
             for (int i = 0; i < 4; i++) {
               Padded p;
               memset(&p, i, sizeof p);
               p.c = 1 + (i == 2), p.d = 2;
               agent a = new A(p, strdup(i == 3 ? \"other\" : \"same\"), i);
               wire(a);
             }
           }
         }",
    );
    let [a, b, c, d] =
        [0, 1, 2, 3].map(|index| program.graph.instances[find(&program, &format!("a[{index}]"))].variant);
    assert!(a == b && a != c && a != d && c != d);
}

#[test]
fn a_record_holds_only_the_written_statics_that_the_agent_reaches() {
    let program = load(
        "static int mine = 7, others[1000], table[1000];
         agent A() { FILTER void start() exchange(input x, output y) { y = mine++ + table[x]; } }
         agent B() { FILTER void start() exchange(input x, output y) { y = others[x]++ + mine; } }
         subgraph root() { map { table[1] = 1; mine++; agent a = new A(), b = new B(); wire(a); wire(b); } }",
    );
    assert_eq!((record(&program).size, &*record(&program).bytes), (4, &[8][..]));
    assert_eq!(program.record_of(find(&program, "b")).fields.len(), 2);
    assert_eq!(state(&program), Some("keeps state in `mine`"));
}

#[test]
fn a_kernel_sees_fields_and_what_the_maps_left_in_tables() {
    let program = agent(
        "static unsigned char table[4] = {1};
         agent A(int n) {
           FILTER
           int taps[n];
           map { table[2] = 5; }
           init { taps[0] = 1; }
           void start() exchange(input x, output y) { y = table[x & 3] * taps[0]; }
         }",
        "3",
    );
    let memories = &code(&program).kernel.as_ref().unwrap().memories;
    let has = |storage| memories.iter().any(|memory| memory.storage == storage);
    assert!(has(Storage::Constant([1, 0, 5, 0].into())) && has(Storage::Field { index: 1 }));
    assert_eq!(record(&program).fields[1].clone().count(), 12);
    assert_eq!((state(&program), &code(&program).written_fields[..2]), (None, &[false, true][..]));
}

#[test]
fn effects_are_told_apart() {
    let with = |before: &str, body: &str| {
        agent(
            &format!(
                "#include <stdlib.h>\n{before} agent A() {{ FILTER void start() exchange(input x, output y) {{ {body} }} }}"
            ),
            "",
        )
    };
    let overwriting = with("", "y = x++;");
    assert_eq!((state(&overwriting), &*code(&overwriting).overwrites), (None, &[true, false][..]));
    assert_eq!(state(&with("stateless", "y = rand();")), Some("keeps state in `rand_state`"));
    assert_eq!(state(&with("", "unsigned short s[3] = {x}; y = nrand48(s);")), None);
    let (calling, promised) = (with("", "y = !getenv(\"A\");"), with("stateless", "y = !getenv(\"A\");"));
    assert!(state(&calling).unwrap().contains("getenv") && code(&calling).may_block);
    assert_eq!((state(&promised), &*code(&promised).overwrites), (None, &[false, false][..]));
}

#[test]
fn a_promise_that_is_visibly_broken_is_not_believed() {
    let text =
        "stateless agent A() { FILTER int sum; void start() exchange(input x, output y) { y = sum += x; } }
        subgraph root() { map { agent a = new A(); wire(a); } }";
    let (program, remarks) = load_with(text, &Options::default()).unwrap();
    assert_eq!(state(&program), Some("keeps state in `sum`"));
    assert!(remarks.warnings[0].message.contains("stateless"));
}

#[test]
fn fire_needs_sizes_that_are_proved() {
    let with = |members: &str, size: &str| {
        let text = format!(
            "#include <math.h>\nagent A(double n) {{ interface {{ PORTS spec {{ input[2]; output }}; }} {members}
             void start() exchange(input x[{size}], output y) {{ y = x[0]; }} }}"
        );
        code(&agent(&text, "4")).fire.is_some()
    };
    assert!(with("", "(int)sqrt(n)"));
    assert!(with("int k; map { k = 2; }", "k"));
    assert!(!with("int k; init { k = 2; }", "k"));
}

#[test]
fn transitions_per_start_are_counted_where_the_data_does_not_matter() {
    let count = |body: &str| {
        let text = format!(
            "agent A(int n) {{ interface {{ PORTS spec {{ (n){{input}}; {{output}} }}; }}
             int get() exchange(input x) {{ return x; }}
             void put(int value) exchange(output y) {{ y = value; }}
             int sum(int count) {{ int total = 0; while (count--) total += get(); return total; }}
             void start() {{ {body} }} }}"
        );
        let program = agent(&text, "3");
        (record(&program).transitions_per_start, state(&program).is_none())
    };
    assert_eq!(count("put(sum(n));"), (Some(4), true));
    assert_eq!(count("int s = sum(n); if (s > 0) put(s); else put(-s);"), (Some(4), true));
    assert_eq!(count("int s = get() + sum(n - 1); if (s < 0) sc_fail(\"no\"); put(s);"), (Some(4), true));
    assert_eq!(count("int i = 0; do put(sum(n)); while (++i < 2);"), (Some(8), false));
    assert_eq!(count("for (;;) put(sum(n));"), (None, false));
    assert_eq!(count("put(sum(get()));"), (None, false));
    assert_eq!(count("int k = 1; for (int i = 0; i < 2; i++) k++; put(sum(k));"), (None, false));
    assert_eq!(count("int k = 1, *p = &k; *p = 3; put(sum(k));"), (None, false));
    assert_eq!(count("if (sum(n)) return; put(0);"), (None, false));
}

#[test]
fn times_follow_the_work() {
    let ticks = |n| {
        let text = "agent A(int n) { FILTER void start() exchange(input x, output y) { for (int i = 0; i < n; i++) y = x * i; } }";
        let program = agent(text, n);
        program.graph.instances[find(&program, "a")].times.total()
    };
    assert!(ticks("1000") > 50 * ticks("10"));
}

#[test]
fn a_callback_keeps_its_instance_in_the_map_of_a_child() {
    let program = load(
        "agent A(int (*choose)(void)) { FILTER char k = choose(); void start() exchange(input x, output y) { y = k; } }
         subgraph root(int n = 7) { int get(void) { return n; } map { agent a = new A(get); wire(a); } }",
    );
    assert_eq!(record(&program).bytes[record(&program).fields[1].start as usize], 7);
}

#[test]
fn a_program_may_define_what_the_c_library_has() {
    let text = "#include <stdlib.h>\nlong random(void) { return 4; }
        agent A() { FILTER void start() exchange(input x, output y) { y = random(); } fini { rand(); } }";
    assert_eq!(state(&agent(text, "")), None);
}
