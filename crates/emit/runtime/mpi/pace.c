// The iterations of a static plan. Rank 0 admits them for all, and the others tell it how many they have finished.
//
// Should no task be able to run anywhere, rank 0 finds out as in Mattern's "Algorithms for Distributed Termination
// Detection": two roll calls in a row find every rank at a standstill, and the same notes sent and received.
#include "transport.h"

enum { ROLL_CALL_NANOSECONDS = 200000000 };

typedef struct {
  int64_t told;      // iterations
  int64_t finished;  // on rank 0
  bool to_call;      // on rank 0, or else to answer
} peer_state;

static peer_state *peers;
static const sc_seat *others_finished;

static struct {
  int64_t called_at;
  int32_t missing;
  bool all_still;
  int64_t sent, received, received_before;
} roll = {.received_before = -1};

static int32_t peer_count(void) { return sc_this_cluster.rank ? 1 : sc_this_cluster.rank_count; }

static void count_finished(sc_worker *worker) {
  int64_t least = SC_FOREVER;
  for (int32_t peer = 1; peer < peer_count(); peer++) least = sc_min(least, peers[peer].finished);
  sc_gate_advance(others_finished->counted, others_finished->counter, least, worker);
}

void sc_pace_open(sc_worker *worker) {
  sc_program *program = worker->program;
  const sc_job *remote = &program->jobs[program->plan->task_count - 1];
  peers = sc_allocate(&program->arena, peer_count(), sizeof *peers);
  others_finished = &remote->pace;
  program->remote_threads = sc_this_cluster.remote_threads;
  count_finished(worker);
  if (!sc_this_cluster.rank) return;
  program->admission->task = remote->task;
  sc_gate_advance(&program->finished, program->admission->pace.counter, SC_FOREVER, worker);
}

static void note_answer(bool is_still, int64_t sent, int64_t received) {
  roll.all_still &= is_still;
  roll.sent += sent;
  roll.received += received;
}

void sc_pace_hear(sc_worker *worker, int32_t peer, const sc_note *note) {
  if (note->kind == SC_ADMITTED) {
    sc_gate_advance(&worker->program->admitted, 0, note->first, worker);
  } else if (note->kind == SC_FINISHED) {
    peers[peer].finished = note->first;
    count_finished(worker);
  } else if (note->kind == SC_ROLL_CALL) {
    peers->to_call = true;
  } else if (note->kind == SC_ROLL_ANSWER) {
    note_answer(note->subject, note->first, note->second);
    roll.missing--;
  }
}

void sc_pace_tell(sc_worker *worker) {
  const sc_program *program = worker->program;
  bool leads = !sc_this_cluster.rank;
  int64_t iterations = sc_gate_value(leads ? &program->admitted : &program->finished);
  sc_note note = {.kind = leads ? SC_ADMITTED : SC_FINISHED, .first = iterations};
  for (int32_t peer = leads; peer < peer_count(); peer++)
    if (peers[peer].told < iterations && sc_post_write(peer, note)) peers[peer].told = iterations;
}

// With its workers asleep and no buffer under way, a rank has nothing left to tell.
static bool is_at_standstill(sc_worker *worker, bool sending) { return !sending && sc_pool_is_stuck(worker->program); }

static void conclude(sc_worker *worker) {
  bool stuck = roll.all_still && roll.sent == roll.received && roll.sent == roll.received_before;
  roll.received_before = roll.all_still ? roll.received : -1;
  if (stuck) sc_fail_stuck(worker->program);
}

void sc_pace_call_roll(sc_worker *worker, bool sending, int64_t now) {
  const sc_traffic *traffic = &sc_post_traffic;
  if (sc_this_cluster.rank) {
    if (!peers->to_call) return;
    sc_note answer = {SC_ROLL_ANSWER, is_at_standstill(worker, sending), traffic->notes_sent, traffic->notes_received,
                      0};
    peers->to_call = !sc_post_write(0, answer);
    return;
  }
  if (!roll.missing && now - roll.called_at > ROLL_CALL_NANOSECONDS) {
    conclude(worker);
    roll.called_at = now;
    roll.sent = roll.received = 0;
    roll.all_still = true;
    note_answer(is_at_standstill(worker, sending), traffic->notes_sent, traffic->notes_received);
    roll.missing = roll.all_still ? peer_count() - 1 : 0;
    for (int32_t peer = 1; peer < peer_count(); peer++) peers[peer].to_call = roll.all_still;
  }
  for (int32_t peer = 1; peer < peer_count(); peer++)
    if (peers[peer].to_call) peers[peer].to_call = !sc_post_write(peer, (sc_note){.kind = SC_ROLL_CALL});
}
