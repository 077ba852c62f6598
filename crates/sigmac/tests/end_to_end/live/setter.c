// Prints the first byte of two runs with a change between them. Then another thread turns the knob up during a run.
#include <pthread.h>
#include <stdio.h>

#include "knobs.h"

static unsigned char zeros[1 << 18], bytes[sizeof zeros];

static void run(knobs_graph *graph, size_t size) {
  knobs_run(graph, &(knobs_input){"-", zeros, size, false}, 1, &(knobs_output){"-", bytes, size}, 1);
}

static void *turn_up(void *graph) {
  for (double offset = 5; offset <= 200; offset++) knobs_set(graph, "offset", &offset, 1);
  return NULL;
}

int main(void) {
  knobs_graph *graph = knobs_create(NULL);
  const double pair[] = {1, 2}, half = 0.5;
  printf("%d%d%d ", knobs_set(graph, "pair", pair, 1), knobs_set(graph, "offset", &half, 1), knobs_set(graph, "x", pair, 1));
  knobs_set(graph, "pair", pair, 2);
  run(graph, 8);
  printf("%d ", bytes[0]);
  knobs_set(graph, "offset", &pair[1], 1);
  run(graph, 8);
  printf("%d ", bytes[0]);
  pthread_t thread;
  pthread_create(&thread, NULL, turn_up, graph);
  run(graph, sizeof bytes);
  pthread_join(thread, NULL);
  for (size_t at = 1; at < sizeof bytes; at++)
    if (bytes[at] < bytes[at - 1]) return 1;
  run(graph, 8);
  printf("%d\n", bytes[0]);
  knobs_destroy(graph);
}
