// Select and Merge, whose control tokens say which branch a firing serves.
#include <string.h>

#include "transitions.h"

enum { CONTROL_PORT = 0 };

bool sc_select_fire(sc_worker *worker, sc_member *member) {
  const sc_spec *spec = member->actor->spec;
  sc_move *needs = member->own_needs;
  needs[0] = (sc_move){CONTROL_PORT, 1};
  member->need_count = 1;
  if (!sc_member_firings(member, 1)) return false;

  int branch, branches = spec->ports.count - 2;
  memcpy(&branch, sc_port_open(worker, &member->ports[CONTROL_PORT], 1), sizeof branch);
  bool selects = spec->kind == SC_SELECT;
  if (branch < 0 || branch >= branches) {
    worker->blame = member->actor->actor->instance;
    sc_fail("the control token is %d, but its %s are numbered 0 to %d", branch, selects ? "outputs" : "inputs",
            branches - 1);
  }
  int32_t input = selects ? 1 : 1 + branch, output = selects ? 2 + branch : 1 + branches;
  int64_t tokens = worker->program->plan->port_specs[spec->ports.first + input].tokens_per_cycle;
  if (tokens) {
    needs[0] = (sc_move){input, tokens};
    needs[1] = (sc_move){output, tokens};
    member->need_count = 2;
    if (!sc_member_firings(member, 1)) return false;
    sc_port_state *from = &member->ports[input], *to = &member->ports[output];
    const char *source = sc_port_open(worker, from, tokens);
    memcpy(sc_port_open(worker, to, tokens), source, tokens * to->token_bytes);
    sc_port_close(worker, from, tokens);
    sc_port_close(worker, to, tokens);
    sc_member_moved(member, input, tokens);
    sc_member_moved(member, output, tokens);
  }
  sc_port_close(worker, &member->ports[CONTROL_PORT], 1);
  sc_member_moved(member, CONTROL_PORT, 1);
  return true;
}
