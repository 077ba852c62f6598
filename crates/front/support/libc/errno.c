// An instance takes its `errno` along to whichever thread runs it.
#include <errno.h>

static int errno_state;

// The C library tells the compiler that this address never changes, but an exchange may change the thread.
__attribute__((noinline)) int *sc_libc_errno(void) {
  __asm__ volatile("");
  return &errno;
}

void sc_libc_enter_errno(void) { errno = errno_state; }
void sc_libc_leave_errno(void) { errno_state = errno; }
