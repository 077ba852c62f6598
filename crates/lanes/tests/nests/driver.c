// Runs the nests that come before it on the cases in `records`, and writes what each leaves in its buffers to `results`.
#include <stdio.h>
#include <stdlib.h>

enum { GUARD = 1 << 16, MOST_BUFFERS = 32 };

#ifdef __linux__
#include <sys/mman.h>

// Each buffer lies against a page that must not be touched.
static char *reserve(long room) {
  char *mapping = mmap(0, room + 2 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mprotect(mapping + GUARD, room, PROT_READ | PROT_WRITE)) exit(2);
  return mapping + GUARD;
}

static void release(char *start, long room) { munmap(start - GUARD, room + 2 * GUARD); }
#else
static char *reserve(long room) { return malloc(room); }
static void release(char *start, long room) { (void)room, free(start); }

// QEMU offers the program the memory of its vector table for a heap.
void *_sbrk(long bytes) {
  static char heap[1 << 25], *top = heap;
  return top + bytes > heap + sizeof heap ? (void *)-1 : (top += bytes) - bytes;
}

// A Cortex-M starts with its floats and vectors switched off.
static void reset(void) {
  extern void _start(void);
  *(volatile unsigned *)0xE000ED88 |= 0xF << 20;
  __asm__ volatile("dsb; isb");
  _start();
}

static void fault(void) { _Exit(3); }

__attribute__((section(".vectors"), used)) static void (*const vectors[])(void) = {(void (*)(void))0x20010000, reset,
                                                                                   fault, fault};
#endif

static long number(FILE *file) {
  sc_i64 value;
  return fread(&value, sizeof value, 1, file) == 1 ? value : -1;
}

int main(void) {
  FILE *records = fopen("records", "rb"), *results = fopen("results", "wb");
  for (long nest; (nest = number(records)) >= 0; fflush(results)) {
    long first = number(records), count = number(records), at_end = number(records), buffers = number(records);
    long sizes[MOST_BUFFERS], rooms[MOST_BUFFERS];
    sc_count blame = 0;
    char *operands[MOST_BUFFERS] = {0}, *starts[MOST_BUFFERS];
    for (int i = 0; i < buffers; i++) {
      sizes[i] = number(records);
      starts[i] = reserve(rooms[i] = (sizes[i] / GUARD + 1) * GUARD);
      operands[i] = starts[i] + (at_end ? rooms[i] - sizes[i] : 0);
      if (fread(operands[i], 1, sizes[i], records) != (size_t)sizes[i]) return 2;
    }
    // The last buffer is the scratch space.
    nests[nest](operands, first, count, operands[buffers - 1], &blame);
    for (int i = 0; i < buffers; i++) {
      if (i < buffers - 1) fwrite(operands[i], 1, sizes[i], results);
      release(starts[i], rooms[i]);
    }
  }
  return 0;
}
