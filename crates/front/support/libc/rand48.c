// The `drand48` family. As in glibc, the generator starts at 0.

// The functions that are given their state only read these, and so keep none.
static struct {
  _Bool is_set;
  unsigned long long factor, addend;
} drand48_parameters;
static unsigned short drand48_state[3], seed48_result[3];

static unsigned long long join48(const unsigned short *parts) {
  return parts[0] | (unsigned long long)parts[1] << 16 | (unsigned long long)parts[2] << 32;
}

static void split48(unsigned short *parts, unsigned long long value) {
  for (int index = 0; index < 3; index++) parts[index] = (unsigned short)(value >> 16 * index);
}

static unsigned long long step48(unsigned short *state) {
  const _Bool is_set = drand48_parameters.is_set;
  const unsigned long long factor = is_set ? drand48_parameters.factor : 0x5deece66d;
  const unsigned long long next = (join48(state) * factor + (is_set ? drand48_parameters.addend : 11)) & 0xffffffffffff;
  split48(state, next);
  return next;
}

double erand48(unsigned short state[3]) { return (double)step48(state) * 0x1p-48; }
long nrand48(unsigned short state[3]) { return (long)(step48(state) >> 17); }
long jrand48(unsigned short state[3]) { return (int)(step48(state) >> 16); }
double drand48(void) { return (double)step48(drand48_state) * 0x1p-48; }
long lrand48(void) { return (long)(step48(drand48_state) >> 17); }
long mrand48(void) { return (int)(step48(drand48_state) >> 16); }

void srand48(long seed) {
  split48(drand48_state, (unsigned long long)seed << 16 | 0x330e);
  drand48_parameters.is_set = 0;
}

unsigned short *seed48(unsigned short seed[3]) {
  split48(seed48_result, join48(drand48_state));
  split48(drand48_state, join48(seed));
  drand48_parameters.is_set = 0;
  return seed48_result;
}

void lcong48(unsigned short parameters[7]) {
  split48(drand48_state, join48(parameters));
  drand48_parameters.is_set = 1;
  drand48_parameters.factor = join48(parameters + 3);
  drand48_parameters.addend = parameters[6];
}
