// Runs the maps on a deep stack, and turns every way in which they can die into a fault.
//
// Usage: skeleton DUMP INSTANCES LINKS NESTING SECONDS BYTES COMPILER SOCKET
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support.h"

enum { STACK_BYTES = 512 << 20, GUARD_BYTES = 1 << 20, SIGNAL_STACK_BYTES = 1 << 18 };

char *sc_stack_low, *sc_stack_high;
struct sc_limits sc_limits;

static void on_signal(int number, siginfo_t *information, void *context) {
  (void)context;
  char *address = information->si_addr;
  if (number == SIGSEGV && address >= sc_stack_low - GUARD_BYTES && address < sc_stack_high)
    sc_fault(SC_STOPPED, SC_NOTHING, NULL, "crashed with a stack overflow: is a recursion endless, or too deep?");
  sc_fault(SC_STOPPED, SC_NOTHING, NULL, "crashed with signal %d (%s)", number, strsignal(number));
}

static void on_early_exit(void) { sc_fault(SC_STOPPED, SC_NOTHING, NULL, "called `exit`"); }

static void *run_maps(void *unused) {
  static char signal_stack[SIGNAL_STACK_BYTES];
  sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
  struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND};
  static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};
  sigset_t handled;
  sigemptyset(&handled);
  for (size_t index = 0; index < sizeof signals / sizeof *signals; index++) {
    sigaction(signals[index], &action, NULL);
    sigaddset(&handled, signals[index]);
  }
  pthread_sigmask(SIG_UNBLOCK, &handled, NULL);
  atexit(on_early_exit);
  sc_map_thread = syscall(SYS_gettid);
  sc_reserve_frames();
  sc_remember_statics();
  sc_make_root();
  fflush(NULL);
  sc_finish(SC_DONE);
  return unused;
}

int main(int count, char **arguments) {
  if (count != 9) return 2;
  fcntl(sc_probe_socket = atoi(arguments[8]), F_SETFD, FD_CLOEXEC);
  sc_follow_compiler(atol(arguments[7]));
  sc_dump_descriptor = open(arguments[1], O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  sc_limits = (struct sc_limits){atoll(arguments[2]), atoll(arguments[3]), atoll(arguments[4]), atoll(arguments[5]),
                                 atoll(arguments[6])};
  setvbuf(stdout, NULL, _IONBF, 0);

  sc_stack_low = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (sc_dump_descriptor < 0 || sc_stack_low == MAP_FAILED) {
    perror("cannot start the maps");
    return 1;
  }
  sc_stack_high = sc_stack_low + STACK_BYTES;
  mprotect(sc_stack_low, GUARD_BYTES, PROT_NONE);
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, sc_stack_low + GUARD_BYTES, STACK_BYTES - GUARD_BYTES);
  if (!pthread_create(&thread, &attributes, run_maps, NULL)) sc_watch();
  return 1;
}

// Run-time code is part of the skeleton too. The compiler refuses a map that is seen to reach an exchange or sc_end.

sc_grants *sc_current_grants(void) {
  static sc_grants none;
  return &none;
}

void sc_exchange_ask(const sc_claim *claims, int count, void **tokens, const char *site) {
  (void)claims, (void)count, (void)tokens;
  sc_fault(SC_STOPPED, SC_NOTHING, NULL, "called the exchange function at %s", site);
}

void sc_exchange_report(void) {}

void sc_end(void) { sc_fault(SC_STOPPED, SC_NOTHING, NULL, "called `sc_end`"); }

void sc_fail(const char *format, ...) {
  char text[2048];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  sc_fault(SC_STOPPED, SC_NOTHING, NULL, "failed: %s", text);
}
