// A dataflow graph as a library. Written by sigmac.
// @STREAMS@
#ifndef SC_GRAPH_GRAPH_H
#define SC_GRAPH_GRAPH_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// Graphs share nothing, and each may be used by one thread at a time. A graph computes only within these calls.
typedef struct sc_graph_graph sc_graph_graph;

// Zero is the default of each.
typedef struct {
  int threads;           // during a call, the caller's included; by default the build's --cores
  bool pad;              // complete the last of the input with zero bytes
  long long drain;       // do so, and then feed this many iterations of zeros
  long long iterations;  // end after this many
  // For the back end `single`: all the memory of this graph. By default it is the library's own, which serves one
  // graph at a time.
  void *arena;
  size_t arena_bytes;
  bool truncate;  // drop the input that leaves a firing incomplete, which is otherwise a failure
} sc_graph_options;

// The size of the library's own arena.
#define SC_GRAPH_ARENA_BYTES @ARENA@

// A run moves `bytes` past what it has read or written, and takes that from `size`.
typedef struct {
  const char *stream;
  const void *bytes;
  size_t size;
  bool last;  // the stream ends with these bytes
} sc_graph_input;

typedef struct {
  const char *stream;
  void *bytes;
  size_t size;
} sc_graph_output;

typedef enum {
  SC_GRAPH_WAITING,  // for more input, or for more room
  SC_GRAPH_ENDED,    // all output is written, and every `fini` has run
  SC_GRAPH_FAILED    // also at the end, if input is lost
} sc_graph_status;

// Runs every `init`. `options` may be NULL. If it fails, the first run says so, also of the NULL that it may return.
sc_graph_graph *sc_graph_create(const sc_graph_options *options);

// Computes all that the input and the room allow. A stream that is left out has neither. An output's room may be
// written beyond the bytes that it uses.
sc_graph_status sc_graph_run(sc_graph_graph *graph, sc_graph_input *inputs, size_t input_count,
                             sc_graph_output *outputs, size_t output_count);

// Changes a live parameter, from the earliest position that no agent has passed. Any thread may call this, also during
// a run. False if there is no such parameter, `count` is not its length, or a value doesn't fit its type.
bool sc_graph_set(sc_graph_graph *graph, const char *name, const double *values, size_t count);

// Why the graph failed; else "". It lasts as long as the graph.
const char *sc_graph_message(const sc_graph_graph *graph);

// At any point. Runs each `fini` that is still due. Only then is the graph's `arena` the caller's again.
void sc_graph_destroy(sc_graph_graph *graph);

#ifdef __cplusplus
}
#endif

#endif
