// The agent `Where` tells whether it has worked in these buffers: it should, unless they overlap.
#include <stdint.h>
#include <stdio.h>

#include "graph.h"

enum { COUNT = 1 << 16 };

static uint64_t memory[2 * COUNT];

static int count_in_place(uint64_t *from, uint64_t *to) {
  graph_graph *graph = graph_create(NULL);
  graph_input input = {"-", from, sizeof memory / 2, true};
  graph_output output = {"-", to, sizeof memory / 2};
  int count = 0;
  if (graph_run(graph, &input, 1, &output, 1) != GRAPH_ENDED) return -1;
  for (int index = 0; index < COUNT; index++) count += to[index] == (uintptr_t)from - (uintptr_t)to;
  graph_destroy(graph);
  return count;
}

int main(void) {
  printf("%d ", count_in_place(memory, memory + COUNT));
  printf("%d", count_in_place(memory, memory));
}
