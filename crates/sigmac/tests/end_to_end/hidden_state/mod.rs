//! The C library's hidden state. Each instance must see what a process of its own would.

use crate::common::{Sandbox, compare};

const PROGRAM: &str = r#"#include <stdlib.h>
#include <time.h>
void prepare(int seed);
unsigned step(int number);
agent Draw(int seed) {
  interface { out<unsigned> output; spec { output }; }
  int next;
  map { srand(77); rand(); }
  init { prepare(seed); }
  void put(unsigned value) exchange(output y) { y = value; }
  void start() { do put(step(next++)); while (seed == 2); }
}
// The only user of a buffer may have it, and nobody's rounding mode reaches this.
agent Third() {
  interface { out<unsigned> output; spec { output }; }
  volatile float one = 1;
  void start() exchange(output y) { y = (unsigned)(one / 3 * 0x1p25f) + gmtime(&(time_t){0})->tm_mday; }
}
subgraph root() { map {
  agent join = new Join<unsigned>(4, 1);
  for (int i = 0; i < 3; i++) chain(new Draw(i), join.input[i]);
  chain(new Third(), join.input[3]);
  chain(join, new StreamWriter<unsigned>("-", 4));
} }"#;

const ALONE: &str = "#include <stdio.h>\n#include \"draws.c\"
int main(int count, char **words) { prepare(atoi(words[count - 1])); unsigned all[1000];
  for (int i = 0; i < 1000; i++) all[i] = step(i);
  fwrite(all, sizeof all, 1, stdout); }";

#[test]
#[cfg(target_env = "gnu")]
fn each_instance_draws_what_a_process_would() {
    let sandbox = Sandbox::new();
    sandbox.write("main.sc", PROGRAM);
    sandbox.write("draws.c", include_str!("draws.c"));
    sandbox.write("alone.c", ALONE);
    sandbox.shell_output("cc alone.c -lm -o alone");
    let alone = [0, 1, 2].map(|seed| sandbox.shell_output(&format!("./alone {seed}")));
    let third = ((1.0f32 / 3.0 * 33_554_432.0) as u32 + 1).to_ne_bytes();
    let row = |at: usize| alone.iter().flat_map(move |it| &it[4 * at..4 * at + 4]).copied().chain(third);
    let expected: Vec<_> = (0..1000).flat_map(row).collect();
    for flags in ["--cores 1", "--cores 4 --reduce none --cflags '-Wall -Wextra -Werror'"] {
        let ran = sandbox.sigmac(&format!("run main.sc draws.c {flags} -- --iterations 1000"));
        assert_eq!(compare(&ran.stdout, &expected), Ok(()), "{flags}: {}", ran.stderr);
    }
}
