// Runs libgraph.a on its standard input, from a thread with a small stack.
#include <pthread.h>
#include <stdio.h>

#include "graph.h"

static void *call(void *status) {
  static char given[64], made[64];
  graph_input input = {"-", given, fread(given, 1, sizeof given, stdin), true};
  graph_output output = {"-", made, sizeof made};
  graph_graph *graph = graph_create(NULL);
  *(int *)status = graph_run(graph, &input, 1, &output, 1) != GRAPH_ENDED;
  fwrite(made, 1, sizeof made - output.size, stdout);
  fputs(graph_message(graph), stderr);
  graph_destroy(graph);
  return NULL;
}

int main(void) {
  int status = 2;
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 1 << 18);
  if (!pthread_create(&thread, &attributes, call, &status)) pthread_join(thread, NULL);
  return status;
}
