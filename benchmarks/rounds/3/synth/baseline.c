// Voices are the vector lanes, in banks of 24, and each thread plays and pans a bank for a batch of blocks.
// Powers of two are folded into the envelopes, and the banks are then added in parallel.
#include <math.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

enum { OPERATORS = 4, LANES = 24, BANKS = (VOICES + LANES - 1) / LANES, BATCH = 256 };

typedef struct { uint8_t command, note, velocity, brightness; } Event;

// Outputs are 2^31 times their true values. Levels and targets are 2^-29 times theirs, which scales the parabola too.
typedef struct {
  _Alignas(64) uint32_t phase[OPERATORS][LANES], step[OPERATORS][LANES];
  float level[OPERATORS][LANES], target[OPERATORS][LANES], output[OPERATORS][LANES];
} Bank;

static const uint32_t ratio[OPERATORS] = {7, 3, 2, 1};
static const float rate[OPERATORS] = {0.004f, 0.003f, 0.002f, 0.005f}, silence = 1e-5f;
static uint32_t pitch[64];
static Bank banks[BANKS];
static Event events[BATCH][VOICES];
static _Alignas(64) int32_t mixed[BANKS][BATCH * BLOCK * 2];
static int16_t frames[BATCH * BLOCK * 2];

static void play(int bank, int blocks) {
  Bank b = banks[bank];
  int first = bank * LANES, voices = VOICES - first < LANES ? VOICES - first : LANES;
  _Alignas(64) int16_t sound[BLOCK][32] = {0}, pan[2][32] = {0};
  for (int v = 0; v < voices; v++) pan[1][v] = 37 * (first + v) % 65, pan[0][v] = 64 - pan[1][v];
  int32_t *out = mixed[bank];
  for (int n = 0; n < blocks; n++) {
    for (int v = 0; v < voices; v++) {
      Event e = events[n][first + v];
      if (e.command >= 32) continue;
      for (int k = 0; k < OPERATORS; k++) {
        float loud = k == OPERATORS - 1 ? e.velocity / 256.0f : e.brightness / 512.0f;
        if (e.command < 16) b.step[k][v] = ratio[k] * pitch[e.note % 64];
        b.target[k][v] = (e.command < 16 ? silence + loud : silence) * 0x1p-29f;
      }
    }
    _Alignas(64) int32_t wide[BLOCK][LANES];
    for (int t = 0; t < BLOCK; t++)
#pragma omp simd
      for (int v = 0; v < LANES; v++) {
#pragma GCC unroll 4
        for (int k = OPERATORS - 1; k >= 0; k--) {
          float turns = k ? b.output[k - 1][v] : 0.25f * b.output[0][v];
          uint32_t phase = b.phase[k][v] += b.step[k][v];
          float level = b.level[k][v] += rate[k] * (b.target[k][v] - b.level[k][v]);
          float x = (int32_t)(phase + (uint32_t)(int32_t)turns * 2), y = level * (x * (0x1p31f - fabsf(x)));
          if (k == OPERATORS - 1) wide[t][v] = 32767 * 0x1p-31f * y;
          else b.output[k][v] = y;
        }
      }
    for (int t = 0; t < BLOCK; t++)
#pragma omp simd
      for (int v = 0; v < LANES; v++) sound[t][v] = wide[t][v];
    for (int t = 0; t < BLOCK; t++, out += 2) {
      int left = 0, right = 0;
#pragma GCC unroll 1
      for (int v = 0; v < 32; v++) left += pan[0][v] * sound[t][v], right += pan[1][v] * sound[t][v];
      out[0] = left, out[1] = right;
    }
  }
  banks[bank] = b;
}

int main(void) {
  double step = 55 * 0x1p32 / 44100;
  for (int n = 0; n < 64; n++, step *= 1.0594630943592953) pitch[n] = step;
  for (int n; (n = fread(events, sizeof *events, BATCH, stdin));) {
#pragma omp parallel
    {
#pragma omp for schedule(static)
      for (int bank = 0; bank < BANKS; bank++) play(bank, n);
#pragma omp for simd schedule(static) nowait
      for (int i = 0; i < n * BLOCK * 2; i++) {
        int sum = 0;
        for (int bank = 0; bank < BANKS; bank++) sum += mixed[bank][i];
        sum >>= 8;
        frames[i] = sum < -32768 ? -32768 : sum > 32767 ? 32767 : sum;
      }
    }
    fwrite(frames, BLOCK * 4, n, stdout);
  }
}
