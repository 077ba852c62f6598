// Writes the dump.
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support.h"

enum { FLUSH_BYTES = 1 << 20 };

sc_buffer sc_events;
int sc_dump_descriptor;
static size_t written;

void *sc_need(void *memory) {
  if (!memory) sc_fault(SC_STOPPED, SC_NOTHING, NULL, "ran out of memory");
  return memory;
}

void sc_put(sc_buffer *buffer, const void *bytes, size_t size) {
  if (size > buffer->capacity - buffer->size) {
    buffer->capacity = 2 * buffer->capacity + size;
    buffer->bytes = realloc(buffer->bytes, buffer->capacity);
    if (!buffer->bytes) _exit(1);
  }
  if (size) memcpy(buffer->bytes + buffer->size, bytes, size);
  buffer->size += size;
}

void sc_put32(sc_buffer *buffer, uint32_t value) { sc_put(buffer, &value, sizeof value); }

void sc_put64(sc_buffer *buffer, int64_t value) { sc_put(buffer, &value, sizeof value); }

void sc_put_sized(sc_buffer *buffer, const void *bytes, size_t size) {
  sc_put64(buffer, (int64_t)size);
  sc_put(buffer, bytes, size);
}

static void flush(void) {
  for (size_t done = 0; done < sc_events.size;) {
    ssize_t count = write(sc_dump_descriptor, sc_events.bytes + done, sc_events.size - done);
    if (count <= 0) _exit(1);
    done += (size_t)count;
  }
  written += sc_events.size;
  sc_events.size = 0;
}

void sc_event(enum sc_event event) {
  if (sc_events.size > FLUSH_BYTES) flush();
  if (written > (size_t)sc_limits.bytes) sc_limit_passed = "map-memory";
  if (sc_limit_passed) sc_fault(SC_LIMIT, SC_NOTHING, NULL, "%s", sc_limit_passed);
  sc_put32(&sc_events, event);
}

// Only one thread may end the dump.
static void take_the_last_word(void) {
  static _Atomic int threads;
  static _Thread_local int is_ours;
  if (!is_ours && threads++)
    for (;;) pause();
  is_ours = 1;
}

void sc_finish(enum sc_event event) {
  take_the_last_word();
  sc_put32(&sc_events, event);
  flush();
  _exit(0);
}

void sc_fault(enum sc_fault kind, int site, sc_handle node, const char *format, ...) {
  static char text[4096];
  take_the_last_word();
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  sc_end_children();
  sc_put32(&sc_events, SC_FAULT);
  sc_put32(&sc_events, kind);
  sc_put32(&sc_events, (uint32_t)site);
  sc_put32(&sc_events, sc_number(node ? node : sc_this()));
  sc_put_sized(&sc_events, text, strlen(text));
  sc_finish(SC_DONE);
}

typedef struct {
  uint64_t hash;
  char *bytes;
  size_t size;
  uint32_t number;
} blob;

static blob *blobs;
static size_t blob_count, blob_slots;

static uint64_t hash_of(const char *bytes, size_t size) {
  uint64_t hash = size;
  for (size_t at = 0; at < size; at += 8) {
    uint64_t word = 0;
    memcpy(&word, bytes + at, size - at < 8 ? size - at : 8);
    hash = (hash ^ word) * 0x9e3779b97f4a7c15u;
    hash ^= hash >> 32;
  }
  return hash;
}

static blob *slot_for(const blob *wanted) {
  for (size_t index = wanted->hash;; index++) {
    blob *slot = &blobs[index & (blob_slots - 1)];
    if (!slot->bytes) return slot;
    if (slot->hash == wanted->hash && slot->size == wanted->size && !memcmp(slot->bytes, wanted->bytes, slot->size))
      return slot;
  }
}

static void grow_table(void) {
  blob *old = blobs;
  size_t old_slots = blob_slots;
  blob_slots = old_slots ? 2 * old_slots : 64;
  blobs = sc_need(calloc(blob_slots, sizeof *blobs));
  for (size_t index = 0; index < old_slots; index++)
    if (old[index].bytes) *slot_for(&old[index]) = old[index];
  free(old);
}

uint32_t sc_intern(sc_buffer *buffer, int *is_new) {
  if (2 * blob_count >= blob_slots) grow_table();
  blob wanted = {hash_of(buffer->bytes, buffer->size), buffer->bytes, buffer->size, (uint32_t)blob_count};
  blob *slot = slot_for(&wanted);
  *is_new = !slot->bytes;
  if (*is_new) {
    wanted.bytes = memcpy(sc_need(malloc(wanted.size)), wanted.bytes, wanted.size);
    *slot = wanted;
    blob_count++;
    sc_event(SC_BLOB);
    sc_put_sized(&sc_events, slot->bytes, slot->size);
  }
  buffer->size = 0;
  return slot->number;
}
