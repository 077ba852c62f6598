// Watches the maps' time and memory, from a thread of its own.
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "support.h"

// Memory that is never touched costs little, but an endless loop may ask for nothing else.
enum { UNTOUCHED_PER_TOUCHED = 64 };
static const double TICK_SECONDS = 0.004, GRACE_SECONDS = 0.02;

const char *_Atomic sc_limit_passed;
_Atomic long sc_map_thread;
_Atomic int sc_is_waiting;

void sc_read_text(const char *path, char *text, size_t size) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  ssize_t count = file < 0 ? 0 : read(file, text, size - 1);
  text[count < 0 ? 0 : count] = 0;
  if (file >= 0) close(file);
}

typedef struct {
  long long mapped, resident;
} memory_use;

static memory_use measure_memory(void) {
  char text[128];
  memory_use pages = {0, 0};
  sc_read_text("/proc/self/statm", text, sizeof text);
  sscanf(text, "%lld %lld", &pages.mapped, &pages.resident);
  return (memory_use){pages.mapped * sysconf(_SC_PAGESIZE), pages.resident * sysconf(_SC_PAGESIZE)};
}

static int is_asleep(void) {
  char path[64], text[128];
  snprintf(path, sizeof path, "/proc/self/task/%ld/stat", sc_map_thread);
  sc_read_text(path, text, sizeof text);
  const char *name_end = strrchr(text, ')');
  return name_end && !strncmp(name_end, ") S", 3);
}

static double seconds_of(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

// Waits a moment, and returns how long the maps have run or slept. Waiting for a busy processor is not their fault.
static double tick(void) {
  static double slept;
  nanosleep(&(struct timespec){.tv_nsec = (long)(1e9 * TICK_SECONDS)}, NULL);
  sc_leave_if_orphaned();
  if (is_asleep() && !sc_is_waiting) slept += TICK_SECONDS;
  return slept + seconds_of(CLOCK_PROCESS_CPUTIME_ID);
}

void sc_watch(void) {
  const long long mapped_at_first = measure_memory().mapped;
  double now = 0;
  while (!sc_limit_passed) {
    now = tick();
    memory_use use = measure_memory();
    if (now > (double)sc_limits.seconds) sc_limit_passed = "map-time";
    if (use.resident > sc_limits.bytes || (use.mapped - mapped_at_first) / UNTOUCHED_PER_TOUCHED > sc_limits.bytes)
      sc_limit_passed = "map-memory";
  }
  // A map that is writing the dump stops by itself, between two events.
  while (tick() < now + GRACE_SECONDS) {}
  sc_fault(SC_LIMIT, SC_NOTHING, NULL, "%s", sc_limit_passed);
}
