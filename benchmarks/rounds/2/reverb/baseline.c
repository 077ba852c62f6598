// All the delay lines of a channel slide along one buffer, so its loops are vectorised over time at constant offsets.
// Threads take chunks of time in turn, and follow each other through the channels as a wavefront.
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

#if SHORTEST < 32
#error "the shortest line must be longer than a vector"
#endif
#define DELAY(i) (SHORTEST + 94 * (i) + 4 * (i) * (i))
// Where line i is read. The diffusers come first and run a strip ahead, and each line has room for the longest channel's delay.
#define PLACE(i) (1600 + (i) * (SHORTEST + 23 * CHANNELS + 32) + 47 * (i) * ((i) - 1) + 2 * (i) * ((i) - 1) * (2 * (i) - 1) / 3)
enum { MEMORY = PLACE(LINES), SLIDE = 32768, STRIP = 512, CHUNK = 2 * SLIDE };

static struct Room {
  _Alignas(64) float memory[MEMORY + SLIDE];
  _Alignas(64) atomic_long turn;
} rooms[CHANNELS];

static inline float all_pass(float *line, int delay, float x) {
  float old = line[0], v = x + 0.625f * old;
  line[delay] = v;
  return old - 0.625f * v;
}

static void reverberate(float *m, long spread, int16_t *restrict samples, int n) {
  _Alignas(64) float diffused[STRIP];
#pragma GCC ivdep
  for (long t = 0; t < n; t++)
    diffused[t] = all_pass(m + t + 768, 277, all_pass(m + t + 336, 379, all_pass(m + t + 192, 107, all_pass(m + t, 142, samples[t]))));
#pragma GCC ivdep
  for (long t = 0; t < n; t++) {
    float old[LINES], sum = 0, wet = 0;
#pragma GCC unroll 64
    for (int i = 0; i < LINES; i++) {
      old[i] = (0.75f - i / 256.0f) * m[t + PLACE(i)] + 0.1875f * m[t + PLACE(i) - 1];
      sum = i ? sum + old[i] : old[i];
      wet = !i ? old[i] : i % 2 ? wet - old[i] : wet + old[i];
    }
    float common = diffused[t] - 2.0f / LINES * sum;
#pragma GCC unroll 64
    for (int i = 0; i < LINES; i++) m[t + spread + PLACE(i) + DELAY(i)] = old[i] + common;
    diffused[t] = wet;
  }
  for (int t = 0; t < n; t++) {
    int y = 0.5f * samples[t] + 0.0625f * diffused[t] + 0x1.8p23f - 0x1.8p23f;
    y = y < -32768 ? -32768 : y;
    samples[t] = y > 32767 ? 32767 : y;
  }
}

static void await(atomic_long *turn, long ticket) {
  while (*turn != ticket) thrd_yield();
}

int main(void) {
  static atomic_long written;
  long next = 0;
#pragma omp parallel
  for (;;) {
    _Alignas(64) int16_t frames[CHUNK][CHANNELS], planes[CHANNELS][CHUNK];
    long n, ticket;
#pragma omp critical
    {
      n = fread(frames, sizeof *frames, CHUNK, stdin);
      ticket = next++;
    }
    if (!n) break;
    for (int t = 0; t < n; t++)
      for (int c = 0; c < CHANNELS; c++) planes[c][t] = frames[t][c];
    for (int c = 0; c < CHANNELS; c++) {
      float *m = rooms[c].memory;
      await(&rooms[c].turn, ticket);
      for (int t = 0; t < n; t += STRIP) {
        reverberate(m + t % SLIDE, 23 * c, planes[c] + t, n - t < STRIP ? n - t : STRIP);
        if ((t + STRIP) % SLIDE == 0) memmove(m, m + SLIDE, MEMORY * sizeof *m);
      }
      rooms[c].turn++;
    }
    for (int t = 0; t < n; t++)
      for (int c = 0; c < CHANNELS; c++) frames[t][c] = planes[c][t];
    await(&written, ticket);
    fwrite(frames, sizeof *frames, n, stdout);
    written++;
  }
}
