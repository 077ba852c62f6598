// Keeps the maps, and the processes that they start, from outliving the compiler.
//
// A process group of their own would cut them off from the terminal's signals.
#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

static pid_t compiler;

static void on_broken_pipe(int number) { (void)number; }

void sc_follow_compiler(long process) {
  compiler = (pid_t)process;
  // Orphans become our children, where they can be found.
  prctl(PR_SET_CHILD_SUBREAPER, 1L, 0L, 0L, 0L);
  // Printing to a compiler that is gone must leave us the time to end them. Unlike SIG_IGN, they don't inherit this.
  signal(SIGPIPE, on_broken_pipe);
}

static int is_our_child(long process) {
  char path[64], text[256];
  snprintf(path, sizeof path, "/proc/%ld/stat", process);
  sc_read_text(path, text, sizeof text);
  const char *name_end = strrchr(text, ')');
  long parent;
  return name_end && sscanf(name_end, ") %*c %ld", &parent) == 1 && parent == getpid();
}

// Ends one generation, and returns whether there was any.
static int end_generation(void) {
  DIR *processes = opendir("/proc");
  int ended = 0;
  for (struct dirent *entry; processes && (entry = readdir(processes));) {
    long process = atol(entry->d_name);
    if (process <= 0 || !is_our_child(process) || kill((pid_t)process, SIGKILL)) continue;
    waitpid((pid_t)process, NULL, 0);
    ended = 1;
  }
  if (processes) closedir(processes);
  return ended;
}

// The map's thread must not start another process for each one that ends.
static void stay(int number) {
  (void)number;
  for (;;) pause();
}

void sc_end_children(void) {
  siginfo_t child;
  if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT)) return;
  if (syscall(SYS_gettid) != sc_map_thread) {
    signal(SIGUSR1, stay);
    syscall(SYS_tgkill, getpid(), sc_map_thread, SIGUSR1);
  }
  while (end_generation()) {}
}

void sc_leave_if_orphaned(void) {
  if (getppid() == compiler) return;
  sc_end_children();
  _exit(1);
}
