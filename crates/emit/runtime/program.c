// Builds a program's state from its plan: memory, jobs, and the gates between them.
#include "runtime.h"

static void create_memory(sc_program *program) {
  const sc_plan *plan = program->plan;
  program->memory = sc_allocate_pages(&program->arena, plan->memory_bytes);
  program->workers = sc_allocate(&program->arena, program->options.threads, sizeof(sc_worker));
  const sc_stack *stacks = sc_allocate_worker_stacks(&program->arena, program->options.threads, plan->local_bytes);
  for (int32_t index = 0; index < program->options.threads; index++) {
    sc_worker *worker = &program->workers[index];
    worker->program = program;
    worker->index = index;
    worker->blame = SC_NONE;
    worker->stack = stacks ? &stacks[index] : NULL;
    worker->arena = index ? sc_allocate(&program->arena, 1, sizeof(sc_arena)) : &program->arena;
    worker->memory = sc_allocate_pages(&program->arena, plan->worker_bytes);
  }
  sc_instances_create(program);
  for (const sc_ring *ring = plan->rings; ring < plan->rings + plan->ring_count; ring++)
    if (!ring->per_worker) sc_ring_restore_history(plan, ring, program->memory + ring->offset, false);
}

static bool has_blocking_source(const sc_plan *plan, const sc_task *task) {
  if (!plan->dynamic || task->kind != SC_TRANSITIONS || !task->may_block) return false;
  SC_EACH (actor, task->actors) {
    bool has_inputs = false;
    SC_EACH (port, plan->specs[plan->actors[actor].spec].ports) has_inputs |= !plan->port_specs[port].writes;
    if (!has_inputs) return true;
  }
  return false;
}

// Returns the rings of the program's own copy of a dynamic plan, which may grow.
// With threads, a source that may block gets one, so that it keeps no other agent from running.
static sc_ring *adopt_dynamic_plan(sc_program *program) {
  enum { MOST_SOURCE_THREADS = 64 };
  sc_plan *plan = sc_allocate(&program->arena, 1, sizeof *plan);
  sc_ring *rings = sc_allocate(&program->arena, program->plan->ring_count, sizeof *rings);
  *plan = *program->plan;
  for (int32_t ring = 0; ring < plan->ring_count; ring++) rings[ring] = plan->rings[ring];
  plan->rings = rings;
  program->plan = plan;
  int32_t sources = 0;
  for (int32_t task = 0; task < plan->task_count; task++) sources += has_blocking_source(plan, &plan->tasks[task]);
  program->sources_may_block = sources > 0;
  if (SC_THREADS) program->options.threads += sc_min(sources, MOST_SOURCE_THREADS);
  return rings;
}

static void create_job(sc_program *program, sc_job *job, const sc_task *task) {
  job->task = task;
  job->steps_per_iteration = sc_max(task->steps_per_iteration, 1);
  job->tile = sc_max(task->tile, 1);
  job->batch = sc_max(task->batch, 1);
  job->concurrent = task->kind == SC_PARALLEL && program->options.threads > 1;
  job->settles = task->kind == SC_SERIAL;
  program->needs_main_thread |= task->on_main_thread;
  job->last = task->kind == SC_READ ? program->options.iterations : SC_FOREVER;
  job->may_block = has_blocking_source(program->plan, task);
  atomic_init(&job->home, SC_NONE);
  atomic_init(&job->slice, program->plan->dynamic && task->kind != SC_READ && task->kind != SC_WRITE ? 1 : SC_FOREVER);
}

// Cursors that never move constrain nothing. A task of transitions finds its own through its ports.
static void list_cursors(sc_program *program, sc_job *job, const sc_task *task, int32_t *listed) {
  if (!job->cursors.count) job->cursors.first = *listed;
  SC_EACH (cursor, task->cursors) {
    if (!program->plan->cursors[cursor].stride && task->kind != SC_TRANSITIONS) continue;
    program->job_cursors[(*listed)++] = cursor;
    job->cursors.count++;
  }
}

static void create_jobs(sc_program *program) {
  // With no source to run, admission costs nothing and comes before all else.
  static const sc_task only_admission = {.kind = SC_SOURCE, .name = "admission", .batch = SC_FOREVER};
  const sc_plan *plan = program->plan;
  program->job_count = plan->task_count + 1;
  program->jobs = sc_allocate(&program->arena, program->job_count, sizeof(sc_job));
  program->job_cursors = sc_allocate(&program->arena, plan->cursor_count, sizeof(int32_t));
  program->sources = sc_allocate(&program->arena, plan->task_count, sizeof(sc_task *));
  int32_t listed = 0;
  for (int32_t index = 0; index < plan->task_count; index++) {
    const sc_task *task = &plan->tasks[index];
    if (task->kind == SC_SOURCE) {
      program->sources[program->source_count++] = task;
      program->sources_may_block |= task->may_block;
    } else {
      create_job(program, &program->jobs[index], task);
      list_cursors(program, &program->jobs[index], task, &listed);
    }
  }
  program->admission = &program->jobs[program->source_count ? program->sources[0] - plan->tasks : plan->task_count];
  create_job(program, program->admission, program->source_count ? program->sources[0] : &only_admission);
  for (int32_t index = 0; index < program->source_count; index++)
    list_cursors(program, program->admission, program->sources[index], &listed);
}

static sc_seat take_seat(sc_gate *awaited, sc_gate *counted, int64_t slack) {
  return (sc_seat){awaited, counted, awaited->waiter_count++, counted ? counted->counter_count++ : 0, slack};
}

static void occupy_seat(const sc_seat *seat, int32_t job, int64_t start) {
  seat->awaited->waiters[seat->waiter] = (sc_waiter){job, SC_NONE};
  if (seat->counted) sc_gate_start(seat->counted, seat->counter, start);
}

// A ring has two gates: how far it is filled, and from where it is free.
static void take_seats(sc_program *program, sc_job *job, sc_gate *ring_gates) {
  const sc_plan *plan = program->plan;
  // Readers work ahead of admission, and nobody waits for one that has input to spare.
  if (plan->dynamic) {
    job->pace = take_seat(&program->admitted, NULL, 0);
  } else if (job->task->kind == SC_READ) {
    job->pace = take_seat(&program->finished, NULL, program->iterations_ahead);
  } else if (job == program->admission) {
    job->pace = take_seat(&program->finished, &program->finished, program->iterations_ahead);
  } else {
    job->pace = take_seat(&program->admitted, &program->finished, 0);
  }
  SC_EACH (index, job->cursors) {
    const sc_cursor *cursor = &plan->cursors[program->job_cursors[index]];
    sc_gate *filled = &ring_gates[2 * (int64_t)cursor->ring], *freed = filled + 1;
    int64_t lap = plan->rings[cursor->ring].capacity + plan->rings[cursor->ring].unstored;
    program->seats[program->job_cursors[index]] =
        cursor->writes ? take_seat(freed, filled, lap) : take_seat(filled, freed, 0);
  }
}

static void create_gates(sc_program *program) {
  const sc_plan *plan = program->plan;
  int64_t gate_count = 2 * (int64_t)plan->ring_count;
  sc_gate *ring_gates = sc_allocate(&program->arena, gate_count, sizeof(sc_gate));
  program->seats = sc_allocate(&program->arena, plan->cursor_count, sizeof(sc_seat));
  for (sc_job *job = program->jobs; job < program->jobs + program->job_count; job++)
    if (job->task) take_seats(program, job, ring_gates);

  program->admitted.counter_count = 1;
  sc_gate_create(&program->admitted, &program->arena);
  sc_gate_start(&program->admitted, 0, plan->dynamic ? SC_FOREVER : 0);
  sc_gate_create(&program->finished, &program->arena);
  for (sc_gate *gate = ring_gates; gate < ring_gates + gate_count; gate++)
    if (gate->counter_count || gate->waiter_count) sc_gate_create(gate, &program->arena);

  for (int32_t number = 0; number < program->job_count; number++) {
    const sc_job *job = &program->jobs[number];
    if (!job->task) continue;
    occupy_seat(&job->pace, number, 0);
    SC_EACH (index, job->cursors) {
      const sc_cursor *cursor = &plan->cursors[program->job_cursors[index]];
      occupy_seat(&program->seats[program->job_cursors[index]], number, cursor->writes ? 0 : cursor->low);
    }
  }
  sc_transitions_create(program);
  sc_gate_settle(&program->finished);
  for (sc_gate *gate = ring_gates; gate < ring_gates + gate_count; gate++) sc_gate_settle(gate);
}

sc_options sc_default_options(const sc_plan *plan) {
  return (sc_options){.iterations = SC_FOREVER,
                      .most_link_bytes = 1 << 30,
                      .threads = SC_THREADS ? sc_min(sc_max(plan->threads, 1), SC_MOST_THREADS) : 1};
}

void sc_program_create(sc_program *program) {
  if (!SC_THREADS) program->options.threads = 1;
  program->iterations = program->options.iterations;
  program->iterations_ahead = sc_min(sc_max(program->plan->iterations_ahead, 1), (int64_t)1 << 40);
  sc_ring *growing_rings = program->plan->dynamic ? adopt_dynamic_plan(program) : NULL;
  create_memory(program);
  create_jobs(program);
  sc_actors_create(program);
  sc_sweeps_create(program);
  create_gates(program);
  sc_pool_create(program);
  sc_workers_create(program);
  sc_streams_create(program);
  if (program->plan->dynamic) sc_supervisor_create(program, growing_rings);
}

void sc_program_destroy(sc_program *program) {
  sc_pool_destroy(program);
  sc_actors_destroy(program);
  for (int32_t index = 1; program->workers && index < program->options.threads; index++)
    if (program->workers[index].arena) sc_arena_free(program->workers[index].arena);
  sc_arena arena = program->arena;  // the program may lie within it
  sc_arena_free(&arena);
}
