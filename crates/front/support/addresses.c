// Tells an address from other data, where the type does not: in a union or an integer.
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support.h"

extern const char __executable_start[];

// The kernel answers without a fault. The sanitizers would object to the C library's `write`.
static int is_readable(uintptr_t address) {
  static int probe[2] = {-1, -1};
  if (probe[0] < 0 && pipe(probe)) sc_fault(SC_STOPPED, SC_NOTHING, NULL, "ran out of file descriptors");
  char byte;
  return syscall(SYS_write, probe[1], address, 1) == 1 && read(probe[0], &byte, 1) == 1;
}

int sc_is_address(const char *word) {
  const uintptr_t address = (uintptr_t)word, page = (uintptr_t)sysconf(_SC_PAGESIZE);
  // The executable's header may be at a round number, and holds no variable.
  if (address < page || address - (uintptr_t)__executable_start < 64) return 0;
  if (address >= (uintptr_t)sc_stack_low && address < (uintptr_t)sc_stack_high) {
    // Most of the stack was never used.
    unsigned char is_resident = 0;
    return !mincore((void *)(address - address % page), 1, &is_resident) && is_resident & 1;
  }
  return is_readable(address) || (address % page == 0 && is_readable(address - 1));
}
