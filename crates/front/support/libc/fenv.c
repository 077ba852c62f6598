// An instance takes its rounding mode and its exception flags along, and leaves the thread's as it found them.
#include <fenv.h>

static struct {
  _Bool is_set;
  fenv_t own, threads;
} floating_point_environment;

void sc_libc_enter_fenv(void) {
  fegetenv(&floating_point_environment.threads);
  if (floating_point_environment.is_set) fesetenv(&floating_point_environment.own);
  else feclearexcept(FE_ALL_EXCEPT);
}

void sc_libc_leave_fenv(void) {
  fegetenv(&floating_point_environment.own);
  floating_point_environment.is_set = 1;
  fesetenv(&floating_point_environment.threads);
}
