// Threads take satellites, a batch of periods at a time, while one reads the next batch. The carrier is computed without a table
// in 16-bit lanes, and the six sums are 16-bit dot products over strips that stay in L1.
#include <math.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

enum { BATCH = 96, SPACING = SAMPLES / 2046, STRIP = 512, PADDED = (SAMPLES + 31) / 32 * 32 };

typedef struct { int32_t i, q; uint32_t step; int32_t offset; } Report;
typedef struct {
  _Alignas(64) int16_t replica[2 * PADDED + 2 * SPACING];
  uint32_t phase, step, centre;
  int offset;
  float doppler, slip;
} Channel;

static Channel channels[SATELLITES];
static int8_t input[2][BATCH * SAMPLES + 64];
static Report output[2][BATCH][SATELLITES];

static void setup(void) {
  static const int g2_delay[16] = {5, 6, 7, 8, 17, 18, 139, 140, 141, 251, 252, 254, 255, 256, 257, 258};
  int g1[1023], g2[1023], a = 1023, b = 1023;
  for (int i = 0; i < 1023; i++) {
    g1[i] = a >> 9 & 1;
    g2[i] = b >> 9 & 1;
    a = (a << 1 | ((a >> 9 ^ a >> 2) & 1)) & 1023;
    b = (b << 1 | ((b >> 9 ^ b >> 8 ^ b >> 7 ^ b >> 5 ^ b >> 2 ^ b >> 1) & 1)) & 1023;
  }
  for (int s = 0; s < SATELLITES; s++) {
    Channel *c = &channels[s];
    c->step = c->centre = 0x3f000000 + 410009 * s;
    c->offset = 997 * s % SAMPLES;
    for (int i = 0; i < 2 * SAMPLES + 2 * SPACING; i++) {
      int chip = i % SAMPLES * 1023 / SAMPLES;
      c->replica[i] = g1[chip] ^ g2[(chip + 1023 - g2_delay[s % 16]) % 1023] ? -1 : 1;
    }
  }
}

// One of 1, 2, 2, 1, -1, -2, -2, -1 times x, by the top three bits of the phase.
static inline int16_t mix(int16_t x, int16_t phase) {
  int16_t twice = (int16_t)((uint16_t)phase * 2 + 0x4000) >> 15, sign = (phase >> 15) | 1;
  return (int16_t)(x + (x & twice)) * sign;
}

static float energy(int i, int q) { return (float)i * i + (float)q * q; }

static Report track(Channel *c, const int8_t *x) {
  // The phase is a strip's start plus a ramp, in halves. The low half is biased, so that its carry is a signed comparison.
  _Alignas(64) int16_t high[STRIP], low[STRIP], i[STRIP], q[STRIP];
  uint32_t step = c->step;
  for (int n = 0; n < STRIP; n++) high[n] = n * step >> 16, low[n] = n * step ^ 0x8000;
  int ei = 0, eq = 0, pi = 0, pq = 0, li = 0, lq = 0;
  for (int at = 0; at < PADDED; at += STRIP) {
    int count = PADDED - at < STRIP ? PADDED - at : STRIP;
    uint32_t start = c->phase + at * step;
    int16_t top = start >> 16, room = ~start ^ 0x8000;
#pragma omp simd
    for (int n = 0; n < count; n++) {
      int16_t phase = top + high[n] + (low[n] > room);
      i[n] = mix(x[at + n], phase + 0x4000);
      q[n] = mix(x[at + n], phase);
    }
    for (int n = SAMPLES - at; n < count; n++) i[n] = q[n] = 0;
    const int16_t *late = c->replica + c->offset + at, *prompt = late + SPACING, *early = prompt + SPACING;
    for (int n = 0; n < count; n++) {
      ei += i[n] * early[n], eq += q[n] * early[n];
      pi += i[n] * prompt[n], pq += q[n] * prompt[n];
      li += i[n] * late[n], lq += q[n] * late[n];
    }
  }
  float phase_error = (float)pi * pq / (energy(pi, pq) + 1);
  c->doppler += 400 * phase_error;
  if (c->doppler > 4e6f) c->doppler = 4e6f;
  if (c->doppler < -4e6f) c->doppler = -4e6f;
  c->phase += SAMPLES * step;
  c->step = c->centre + (int32_t)(c->doppler + 9000 * phase_error);
  float early = energy(ei, eq), late = energy(li, lq);
  c->slip += 0.25f * (early - late) / (early + late + 1);
  int whole = c->slip;
  c->slip -= whole;
  c->offset = (c->offset + whole + SAMPLES) % SAMPLES;
  return (Report){pi, pq, c->step, c->offset};
}

int main(void) {
  setup();
  size_t n = fread(input[0], SAMPLES, BATCH, stdin), done = 0, next = 0;
  for (int side = 0; n || done; side ^= 1, done = n, n = next) {
#pragma omp parallel
    {
#pragma omp single nowait
      {
        fwrite(output[!side], sizeof output[0][0], done, stdout);
        next = fread(input[!side], SAMPLES, BATCH, stdin);
      }
#pragma omp for schedule(dynamic) nowait
      for (int s = 0; s < SATELLITES; s++) {
        Report reports[BATCH];
        for (size_t p = 0; p < n; p++) reports[p] = track(&channels[s], input[side] + p * SAMPLES);
        for (size_t p = 0; p < n; p++) output[side][p][s] = reports[p];
      }
    }
  }
}
