// Runs libgraph.a from standard input to standard output, in pieces of random sizes below the first argument. Each piece
// ends at a page that may not be touched, an input can't be written, and neither buffer outlives its call.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "graph.h"

enum { GUARD = 1 << 16 };

static size_t room;

static char *fresh_end(void) {
  char *end = (char *)mmap(NULL, room + GUARD, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + room;
  mprotect(end, GUARD, PROT_NONE);
  return end;
}

// Mostly aligned.
static size_t some_size(size_t most) { return rand() % most & (rand() % 4 ? ~(size_t)15 : ~(size_t)0); }

int main(int argc, char **argv) {
  size_t most = atol(argv[argc - 1]), held = 0;
  room = (most / GUARD + 1) * GUARD;
  char *pending = malloc(most);
  graph_graph *graph = graph_create(&(graph_options){.threads = 3});
  graph_status status = GRAPH_WAITING;
  while (status == GRAPH_WAITING) {
    size_t wanted = some_size(most), size = some_size(most);
    if (held < wanted) held += fread(pending + held, 1, wanted - held, stdin);
    size_t given = held < wanted ? held : wanted;
    char *input_end = fresh_end(), *output_end = fresh_end();
    graph_input input = {"-", memcpy(input_end - given, pending, given), given, feof(stdin) && given == held};
    graph_output output = {"-", memset(output_end - size, 0x55, size), size};
    mprotect(input_end - room, room, PROT_READ);
    status = graph_run(graph, &input, 1, &output, 1);
    fwrite(output_end - size, 1, size - output.size, stdout);
    held -= given - input.size;
    memmove(pending, pending + given - input.size, held);
    munmap(input_end - room, room + GUARD);
    munmap(output_end - room, room + GUARD);
  }
  fputs(graph_message(graph), stderr);
  return status != GRAPH_ENDED;
}
