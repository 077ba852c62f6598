// Threads take batches of lines. Gates are the vector lanes, so nothing is transposed, and a strip of them stays in L1
// through the wall filter and the autocorrelator.
#include <math.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

enum { IN_BYTES = GATES * PULSES * 2, OUT_BYTES = GATES * 2, GROUP = 1, BATCH = 24 };
enum { PADDED = (GATES + 15) / 16 * 16, STRIP = 112, MARGIN = (SPAN + 7) / 8 * 8 };

static float weight[PULSES][PULSES];

static void setup(void) {
  double n = PULSES, mean = (n * n - 1) / 12;
  double norm1 = n * mean, norm2 = n * (n * n - 1) * (n * n - 4) / 180;
  for (int p = 0; p < PULSES; p++)
    for (int k = 0; k < PULSES; k++) {
      double s = p - (n - 1) / 2, t = k - (n - 1) / 2;
      weight[p][k] = (p == k) - 1 / n - s * t / norm1 - (s * s - mean) * (t * t - mean) / norm2;
    }
}

static void process(const int16_t *restrict in, uint16_t *restrict out) {
  _Alignas(64) float lag[3][PADDED + 2 * MARGIN], x[PULSES][2][STRIP], y[PULSES][2][STRIP];
  float *re = lag[0] + MARGIN, *im = lag[1] + MARGIN, *power = lag[2] + MARGIN;
  for (int at = 0; at < PADDED; at += STRIP) {
    int n = PADDED - at < STRIP ? PADDED - at : STRIP;
    for (int p = 0; p < PULSES; p++)
#pragma omp simd
      for (int g = 0; g < n; g++) {
        int pair = in[p * GATES + at + g];
        x[p][0][g] = (int32_t)((uint32_t)pair << 24) >> 24;
        x[p][1][g] = pair >> 8;
      }
    for (int p = 0; p < PULSES; p++)
#pragma omp simd
      for (int g = 0; g < n; g++) {
        float i = weight[p][0] * x[0][0][g], q = weight[p][0] * x[0][1][g];
#pragma GCC unroll 32
        for (int k = 1; k < PULSES; k++) {
          i += weight[p][k] * x[k][0][g];
          q += weight[p][k] * x[k][1][g];
        }
        y[p][0][g] = i;
        y[p][1][g] = q;
      }
#pragma omp simd
    for (int g = 0; g < n; g++) {
      float i0 = y[0][0][g], q0 = y[0][1][g], a = 0, b = 0, c = i0 * i0 + q0 * q0;
#pragma GCC unroll 32
      for (int p = 1; p < PULSES; p++) {
        float i = y[p][0][g], q = y[p][1][g];
        a += i * i0 + q * q0;
        b += q * i0 - i * q0;
        c += i * i + q * q;
        i0 = i, q0 = q;
      }
      re[at + g] = a, im[at + g] = b, power[at + g] = c;
    }
  }
  for (int c = 0; c < 3; c++)
    for (int j = 0; j < MARGIN; j++) {
      lag[c][j] = lag[c][MARGIN];
      lag[c][MARGIN + GATES + j] = lag[c][MARGIN + GATES - 1];
    }
  uint16_t flow[PADDED];
#pragma omp simd
  for (int g = 0; g < PADDED; g++) {
    float a = re[g - SPAN / 2], b = im[g - SPAN / 2], c = power[g - SPAN / 2];
#pragma GCC unroll 16
    for (int j = 1 - SPAN / 2; j < SPAN - SPAN / 2; j++) a += re[g + j], b += im[g + j], c += power[g + j];
    float ratio = (fabsf(a) - fabsf(b)) / (fabsf(a) + fabsf(b) + 0.001f);
    int angle = 40.4f * (0.7854f + ratio * (0.1963f * ratio * ratio - 0.9817f));
    int turbulence = 255 * (1 - (a * a + b * b) / (c * c + 1));
    int down = -(b < 0);
    angle ^= -(a < 0) & 127;
    flow[g] = ((((angle ^ down) - down) & 255) | (unsigned)turbulence << 8) & -(c >= 9000.0f * SPAN * (PULSES - 3));
  }
  memcpy(out, flow, OUT_BYTES);
}

// Each thread reads a batch, works on it, and writes it when its turn comes.
int main(void) {
  setup();
  size_t issued = 0;
  atomic_size_t turn = 0;
#pragma omp parallel
  {
    void *in = calloc((size_t)BATCH * IN_BYTES + 256, 1), *out = malloc((size_t)BATCH * OUT_BYTES);
    for (;;) {
      size_t n, ticket;
#pragma omp critical
      {
        n = fread(in, IN_BYTES, BATCH, stdin);
        ticket = issued++;
      }
      if (!n) break;
      for (size_t i = 0; i < n; i += GROUP) process((void *)((char *)in + i * IN_BYTES), (void *)((char *)out + i * OUT_BYTES));
      while (turn != ticket) thrd_yield();
      fwrite(out, OUT_BYTES, n, stdout);
      turn++;
    }
  }
}
