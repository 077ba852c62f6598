// `rand` and `random`, which share a generator, with glibc's sequences.

typedef unsigned __attribute__((may_alias, aligned(1))) random_word;

// An additive feedback generator. The first word of a state holds its kind, and where it stopped.
typedef struct {
  random_word *state;  // `own`, or what `initstate` was given
  int kind, front, rear;
  unsigned own[32];
} random_generator;

enum { KINDS = 5, USUAL_KIND = 3 };
static random_generator rand_state;

static int degree_of(int kind) { return kind ? (4 << kind) - 1 : 0; }

static void resume_at(random_generator *it, random_word *state, int kind, int rear) {
  it->state = state, it->kind = kind, it->rear = rear;
  it->front = kind ? (rear + (kind % 2 ? 3 : 1)) % degree_of(kind) : 0;
}

static int draw(random_generator *it) {
  random_word *words = it->state + 1;
  if (!it->kind) return (int)(words[0] = (words[0] * 1103515245u + 12345u) & 0x7fffffff);
  const unsigned sum = words[it->front] += words[it->rear];
  if (++it->front == degree_of(it->kind)) it->front = 0;
  if (++it->rear == degree_of(it->kind)) it->rear = 0;
  return (int)(sum >> 1);
}

static void sow(random_generator *it, random_word *state, int kind, unsigned seed) {
  long long word = (int)(state[1] = seed ? seed : 1);
  for (int index = 1; index < degree_of(kind); index++) {
    word = 16807 * word % 2147483647;
    if (word < 0) word += 2147483647;
    state[1 + index] = (unsigned)word;
  }
  resume_at(it, state, kind, 0);
  for (int index = 0; index < 10 * degree_of(kind); index++) draw(it);
}

static random_generator *generator(void) {
  if (!rand_state.state) sow(&rand_state, rand_state.own, USUAL_KIND, 1);
  return &rand_state;
}

static char *suspend(random_generator *it) {
  it->state[0] = (unsigned)(KINDS * it->rear + it->kind);
  return (char *)it->state;
}

static void reseed(random_generator *it, unsigned seed) { sow(it, it->state, it->kind, seed); }

int rand(void) { return draw(generator()); }
long random(void) { return draw(generator()); }
void srand(unsigned seed) { reseed(generator(), seed); }
void srandom(unsigned seed) { reseed(generator(), seed); }

char *initstate(unsigned seed, char *state, __SIZE_TYPE__ size) {
  if (size < 8) return 0;
  char *before = suspend(generator());
  sow(&rand_state, (random_word *)state, (size >= 32) + (size >= 64) + (size >= 128) + (size >= 256), seed);
  suspend(&rand_state);
  return before;
}

char *setstate(char *state) {
  char *before = suspend(generator());
  const unsigned mark = *(random_word *)state, kind = mark % KINDS, rear = mark / KINDS;
  if (rear && rear >= (unsigned)degree_of((int)kind)) return 0;
  resume_at(&rand_state, (random_word *)state, (int)kind, (int)rear);
  return before;
}
