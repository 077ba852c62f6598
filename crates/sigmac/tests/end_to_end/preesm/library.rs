//! A project as a library.

use super::notation::{edit, project};
use crate::common::Sandbox;

/// Two graphs at once, one after them, and two on threads. Each prints its own count from 1, and stops itself.
const CALLER: &str = r#"
#include <pthread.h>
#include <stdio.h>
#include "top.h"
static void *finish(void *graph) {
  if (top_run(graph, 0, 0, 0, 0) != TOP_ENDED) printf("%s", top_message(graph));
  top_destroy(graph);
  return NULL;
}
int main(void) {
  top_graph *first = top_create(NULL), *second = top_create(NULL);
  finish(second), finish(first), finish(top_create(NULL));
  pthread_t thread;
  pthread_create(&thread, NULL, finish, top_create(NULL));
  finish(top_create(NULL));
  pthread_join(thread, NULL);
}
"#;

fn called(sandbox: &Sandbox) -> String {
    sandbox.write("caller.c", CALLER);
    sandbox.sigmac("build Algo/top.pi --lib -o libtop.a").text();
    String::from_utf8(sandbox.shell_output("cc caller.c libtop.a -pthread -lm -o caller && ./caller"))
        .unwrap()
}

#[test]
fn graphs_of_one_library_share_no_variable() {
    let sandbox = project(
        "count a out>1; give g out>1; bump b in<1 out>1; join j a<1 b<1 out>2; stop_at_five s in<2
         a.out -> j.a; g.out -> b.in; b.out -> j.b; j.out -> s.in d 2 permanent hundreds",
    );
    edit(&sandbox, "Algo/top.pi", r#""unsigned" source="g""#, r#""unsigned *" source="g""#);
    let (found, each) = (called(&sandbox), "100 200 1 1 2 2 3 3 4 4 5 5 ");
    assert!(found.starts_with(&each.repeat(3)), "{found}");
    let sorted = |text: &str| {
        let mut words: Vec<_> = text.split(' ').map(str::to_owned).collect();
        words.sort();
        words
    };
    assert_eq!(sorted(&found), sorted(&each.repeat(5)));
}

#[test]
fn each_graph_draws_the_random_numbers_of_a_program() {
    let sandbox = project(
        "count a out>1; dice d out>1; join j a<1 d<1 out>2; stop_at_five s in<2; a.out -> j.a; d.out -> j.d; j.out -> s.in",
    );
    let (found, each) = (called(&sandbox), "1 83 2 86 3 77 4 15 5 93 ");
    assert!(found.starts_with(&each.repeat(3)), "{found}");
}

#[test]
fn a_library_whose_variables_cannot_be_copied_makes_one_graph() {
    let sandbox =
        project("count a out>1; own_count o in<1 out>1; stop_at_five s in<1; a.out -> o.in; o.out -> s.in");
    let found = called(&sandbox);
    assert_eq!(found.matches("only one graph, because actors write a thread-local").count(), 4, "{found}");
    assert!(found.contains("1 2 3 4 5 "), "{found}");
}
