// Decides which iterations run. One job does so for the whole program: it admits an iteration once every reader has
// filled it and every source, in order, has produced it. So the program can always stop at what has been admitted.
#include "runtime.h"

static bool reads_tokens(const sc_stream *stream) { return !stream->file->writes && stream->ring; }

// How far the readers allow. At the end of the input, this settles the number of iterations.
static int64_t review_input(sc_worker *worker, int64_t admitted) {
  sc_program *program = worker->program;
  sc_stream *streams_end = program->streams + program->stream_count;
  int64_t filled = SC_FOREVER;
  bool starved = false, undecided = false, left_over = false;
  for (sc_stream *stream = program->streams; stream < streams_end; stream++) {
    if (!reads_tokens(stream)) continue;
    bool ended = atomic_load(&stream->ended);  // first, so that the count is final if it has
    int64_t bytes = atomic_load(&stream->bytes), iterations = bytes / stream->step_bytes;
    filled = sc_min(filled, iterations);
    starved |= iterations == admitted && ended;
    undecided |= iterations == admitted && !ended;
    left_over |= bytes > admitted * stream->step_bytes;
  }
  if (!starved || (program->options.pad && undecided)) return filled;
  program->padded = program->options.pad && left_over;
  program->iterations = admitted + program->padded;
  for (sc_stream *stream = program->streams; program->padded && stream < streams_end; stream++)
    if (reads_tokens(stream) && atomic_load(&stream->bytes) / stream->step_bytes == admitted)
      sc_stream_pad(worker, stream, admitted + 1);
  return program->iterations;
}

// Plans size batches for fast agents. So that slow ones do not delay their output or a stop for long, the window of
// unfinished iterations starts small and is kept to what takes about this long.
enum { WINDOW_NANOSECONDS = 250000000, WINDOW_GROWTH = 8 };

static void adjust_window(sc_program *program, int64_t *window) {
  int64_t finished = sc_gate_value(&program->finished), measured = finished - program->measured_from;
  if (program->measured_at && measured < *window) return;
  int64_t now = sc_nanoseconds(), affordable = 0;
  if (program->measured_at) {
    int64_t elapsed = sc_max(now - program->measured_at, 1);
    affordable = sc_min(sc_saturating_product(measured, WINDOW_NANOSECONDS) / elapsed, WINDOW_GROWTH * *window);
  }
  *window = sc_min(sc_max(affordable, 2 * ((int64_t)program->options.threads + program->remote_threads) + 2),
                   program->iterations_ahead);
  program->measured_from = finished;
  program->measured_at = now;
}

bool sc_admission_review(sc_worker *worker) {
  sc_program *program = worker->program;
  sc_job *job = program->admission;
  int64_t admitted = atomic_load_explicit(&job->next, memory_order_relaxed);
  if (atomic_load(&program->stop_requested)) program->iterations = admitted;
  if (!program->plan->goes_on) {
    adjust_window(program, &job->pace.slack);
  } else if (admitted < program->iterations) {
    if (sc_gate_wait(&program->finished, job->pace.waiter, admitted)) return false;
    if (program->between_iterations) program->between_iterations(program);
    if (!program->plan->goes_on(admitted)) program->iterations = admitted;
  }
  int64_t filled = admitted < program->iterations && !program->padded ? review_input(worker, admitted) : SC_FOREVER;
  job->last = sc_min(filled, program->iterations);
  if (admitted == program->iterations && !sc_gate_wait(&program->finished, job->pace.waiter, admitted))
    sc_pool_finish(program);
  return admitted < job->last;
}

static sc_range source_actors(const sc_program *program, const sc_task *source) {
  return program->plan->sweeps[source->sweeps.first].actors;
}

// Returns the iteration reached. A source that ends right after an iteration's last transition has produced it.
static int64_t run_sources(sc_worker *worker, int64_t first, int64_t end) {
  sc_program *program = worker->program;
  for (int32_t index = 0; index < program->source_count && first < end; index++) {
    sc_sweeps_run(worker, program->admission, program->sources[index], first, end);
    SC_EACH (number, source_actors(program, program->sources[index])) {
      const sc_actor_state *actor = &program->actors[number];
      if (!actor->ended) continue;
      end = sc_min(end, actor->made / (actor->actor->cycles * actor->transitions_per_cycle));
      program->iterations = end;
    }
  }
  return end;
}

static int64_t run_blocking_sources(sc_worker *worker, int64_t first, int64_t end) {
  sc_program *program = worker->program;
  sc_flush_printed(true);
  if (program->options.threads == 1) end = first + 1;
  while (first < sc_min(end, program->iterations) && !atomic_load(&program->stop_requested)) {
    sc_blocking_enter(worker);
    int64_t reached = run_sources(worker, first, first + 1);
    if (sc_blocking_leave(worker)) break;  // what an interrupted source made is not part of the full result
    first = reached;
    sc_job_publish(worker, program->admission, first);
    sc_pool_share(worker);
  }
  return first;
}

int64_t sc_admission_run(sc_worker *worker, int64_t first, int64_t end) {
  sc_program *program = worker->program;
  if (program->sources_may_block) return run_blocking_sources(worker, first, end);
  if (program->source_count <= 1) return run_sources(worker, first, end);
  while (first < sc_min(end, program->iterations)) first = run_sources(worker, first, first + 1);
  return first;
}

// A source that may block was suspended at its last transition, and has yet to run on from there.
void sc_sources_run_on(sc_worker *worker) {
  sc_program *program = worker->program;
  for (int32_t index = 0; index < program->source_count; index++) {
    SC_EACH (number, source_actors(program, program->sources[index])) {
      sc_actor_state *actor = &program->actors[number];
      if (!actor->may_block || !actor->fiber) continue;
      sc_blocking_enter(worker);
      sc_actor_run(worker, actor, worker->ports, &(sc_phase){0}, 0);
      sc_blocking_leave(worker);
    }
  }
}

void sc_fail_stuck(const sc_program *program) {
  sc_fatal("no task can run in iteration %lld; this is a bug in sigmac", (long long)sc_gate_value(&program->finished));
}
