// For the library's `_probe` functions: asks the compiler for the start of a file, as its `probes.rs` describes.
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "support.h"

int sc_probe_socket;

static struct {
  const char *path;
  int64_t offset, next, count;
  unsigned char *bytes;
} probed;

static void receive_answer(void *bytes, int64_t size) {
  for (int64_t done = 0, moved; done < size; done += moved > 0 ? moved : 0)
    if ((moved = recv(sc_probe_socket, (char *)bytes + done, size - done, 0)) <= 0 && (!moved || errno != EINTR))
      sc_fail("cannot probe %s: the compiler does not answer", probed.path);
}

static void ask_compiler(int64_t offset) {
  sc_buffer question = {0};
  sc_put64(&question, offset);
  sc_put64(&question, strlen(probed.path));
  sc_put(&question, probed.path, strlen(probed.path));
  send(sc_probe_socket, question.bytes, question.size, MSG_NOSIGNAL);
  free(question.bytes);
  sc_is_waiting = 1;
  receive_answer(&probed.count, sizeof probed.count);
  sc_is_waiting = 0;
  probed.bytes = sc_need(realloc(probed.bytes, llabs(probed.count) + 1));
  receive_answer(probed.bytes, llabs(probed.count));
  if (probed.count < 0) sc_fail("%.*s", (int)-probed.count, probed.bytes);
}

void sc_probe_open(const char *path, int64_t *bytes) {
  probed.path = path;
  if (bytes) {
    ask_compiler(-1);
    memcpy(bytes, probed.bytes, sizeof *bytes);
  }
  probed.offset = probed.next = probed.count = 0;
}

int sc_probe_byte(void) {
  if (probed.next == probed.count) {
    ask_compiler(probed.offset += probed.count);
    probed.next = 0;
  }
  return probed.count ? probed.bytes[probed.next++] : -1;
}
