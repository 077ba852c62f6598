// Stands in for the runtime's pool.c, to run any number of workers on one core. The scheduler and the tasks are the real
// ones. Each worker has a clock of its own, which runs only while it does, and the one that is furthest behind goes next.
// So runs overlap, wait and finish as on so many cores that share no caches' bandwidth and wake at once.
//
// Link with --wrap=sc_run_begin,--wrap=sc_run_end. The input must be a regular file. The figures go to standard error.
#define _GNU_SOURCE
#include "pool.h"

#include <stdlib.h>
#include <ucontext.h>

#include "instances.h"
#include "queue.h"
#include "workers.h"

typedef struct {
  ucontext_t context;
  int64_t time;
  bool is_asleep, has_ended;
} core;

static core *cores;
static int32_t *sleepers, sleeping;
static ucontext_t home;
static int64_t lap_began, runs, in_runs, between_runs;

// Charges the worker for the time since the last call.
static int64_t lap(const sc_worker *worker) {
  int64_t now = sc_nanoseconds(), elapsed = now - lap_began;
  lap_began = now;
  cores[worker->index].time += elapsed;
  return elapsed;
}

static void give_way(const sc_worker *worker) {
  swapcontext(&cores[worker->index].context, &home);
  lap_began = sc_nanoseconds();
}

void __real_sc_run_begin(sc_worker *worker, const sc_job *job, int64_t steps);
void __real_sc_run_end(sc_worker *worker, sc_job *job, int64_t first, int64_t end, bool may_overlap);

void __wrap_sc_run_begin(sc_worker *worker, const sc_job *job, int64_t steps) {
  __real_sc_run_begin(worker, job, steps);
  between_runs += lap(worker);
}

void __wrap_sc_run_end(sc_worker *worker, sc_job *job, int64_t first, int64_t end, bool may_overlap) {
  in_runs += lap(worker);
  runs++;
  give_way(worker);
  __real_sc_run_end(worker, job, first, end, may_overlap);
}

static bool has_work(const sc_worker *worker) {
  return sc_queue_find(worker, SC_FULL_RUN) || sc_queue_find(worker, SC_SHORT_RUN) ||
         sc_bitset_any(&worker->program->short_transfers);
}

void sc_pool_share(sc_worker *worker, int64_t busy_until) {
  (void)busy_until;
  if (!sleeping || !has_work(worker)) return;
  core *woken = &cores[sleepers[--sleeping]];
  woken->is_asleep = false;
  woken->time = sc_max(woken->time, cores[worker->index].time);
}

void sc_pool_sleep(sc_worker *worker) {
  if (sleeping + 1 == worker->program->options.threads) {
    sc_unblock(worker);
    return;
  }
  sc_queues_leave(worker);
  sleepers[sleeping++] = worker->index;
  cores[worker->index].is_asleep = true;
  between_runs += lap(worker);
  give_way(worker);
  atomic_store(&worker->attentive, true);
}

static void work(void) {
  sc_worker *worker = sc_this_worker;
  lap_began = sc_nanoseconds();
  sc_work(worker);
  between_runs += lap(worker);
  cores[worker->index].has_ended = true;
}

static core *furthest_behind(int32_t count) {
  core *found = NULL;
  for (core *each = cores; each < cores + count; each++)
    if (!each->is_asleep && !each->has_ended && (!found || each->time < found->time)) found = each;
  return found;
}

static void make_core(core *self) {
  enum { STACK_BYTES = 64 << 20 };
  getcontext(&self->context);
  self->context.uc_stack = (stack_t){.ss_sp = malloc(STACK_BYTES), .ss_size = STACK_BYTES};
  self->context.uc_link = &home;
  makecontext(&self->context, work, 0);
}

void sc_pool_run(sc_program *program) {
  int32_t count = program->options.threads;
  cores = calloc(count, sizeof *cores);
  sleepers = calloc(count, sizeof *sleepers);
  for (int32_t index = 0; index < count; index++) make_core(&cores[index]);
  for (core *next; (next = furthest_behind(count));) {
    sc_this_worker = &program->workers[next - cores];
    swapcontext(&home, &next->context);
  }
  sc_this_worker = program->workers;
  int64_t end = 0;
  for (int32_t index = 0; index < count; index++) end = sc_max(end, cores[index].time);
  fprintf(stderr, "{\"runs\": %lld, \"elapsed_ns\": %lld, \"in_runs_ns\": %lld, \"between_runs_ns\": %lld}\n",
          (long long)runs, (long long)end, (long long)in_runs, (long long)between_runs);
}

void sc_pool_create(sc_program *program) { (void)program; }
void sc_pool_destroy(sc_program *program) { (void)program; }
void sc_pool_finish(sc_program *program) { atomic_store(&program->done, true); }
void sc_pool_hand_over(sc_program *program, const sc_job *job) { sc_job_enqueue(program->workers, job); }
void sc_pool_back_off(int32_t tries) { (void)tries; }
int32_t sc_pool_processors(void) { return INT32_MAX; }
bool sc_pool_is_alone(const sc_program *program) { return (void)program, false; }
bool sc_pool_spin(sc_worker *worker) { return (void)worker, false; }
