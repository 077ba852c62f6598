// Strips of planar samples. A delay's whole part seldom changes, so most runs of a voice are plain vector loads.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST = LEAST + SWEEP + 1, HISTORY = LONGEST * CHANNELS, IN = CHANNELS, OUT = CHANNELS };
enum { RUN = 64, PIECE = 512, STRIP = 16 * PIECE, FRAMES = 64 * STRIP };

static inline float delay(uint32_t phase) {
  int32_t triangle = phase ^ -(phase >> 31);
  return LEAST + SWEEP * (triangle * 0x1p-31f);
}

static inline void voice(const float *restrict x, float *restrict sum, uint32_t phase, uint32_t step) {
  for (int t = 0; t < PIECE; t += RUN, x += RUN, sum += RUN, phase += RUN * step) {
    uint32_t end = phase + (RUN - 1) * step;
    int a = (int)delay(phase), b = (int)delay(end), low = a < b ? a : b, turns = (phase ^ end) >> 31;
    const float *s = x - low;
    uint32_t triangle = phase ^ -(phase >> 31), slope = phase >> 31 ? -step : step;
    if (!turns && a == b) {
      for (int l = 0; l < RUN; l++, triangle += slope)
        sum[l] += s[l] + (LEAST + SWEEP * ((int32_t)triangle * 0x1p-31f) - low) * (s[l - 1] - s[l]);
    } else if (!turns && a + b == 2 * low + 1) {
#pragma omp simd
      for (int l = 0; l < RUN; l++) {
        float d = delay(phase + l * step), p = s[l], q = s[l - 1], r = s[l - 2];
        int whole = (int)d;
        float newer = whole > low ? q : p, older = whole > low ? r : q;
        sum[l] += newer + (d - whole) * (older - newer);
      }
    } else {
      for (int l = 0; l < RUN; l++) {
        float d = delay(phase + l * step);
        int whole = (int)d;
        sum[l] += x[l - whole] + (d - whole) * (x[l - whole - 1] - x[l - whole]);
      }
    }
  }
}

// x starts LONGEST frames before the strip.
static void strip(const int16_t *restrict x, int16_t *restrict y, uint32_t time) {
  _Alignas(64) float rows[CHANNELS][LONGEST + STRIP + 1], sum[PIECE];
  _Alignas(64) int16_t mixed[CHANNELS][PIECE];
  for (int t = 0; t < LONGEST + STRIP; t++)
    for (int c = 0; c < CHANNELS; c++) rows[c][t + 1] = x[t * CHANNELS + c];
  for (int t = 0; t < STRIP; t += PIECE, y += PIECE * CHANNELS) {
    for (int c = 0; c < CHANNELS; c++) {
      const float *dry = rows[c] + 1 + LONGEST + t;
      memset(sum, 0, sizeof sum);
      for (uint32_t v = 0; v < VOICES; v++) {
        uint32_t step = 31000 + 9100 * v;
        voice(dry, sum, 0x40000000u * c + 0x55555555u * v + (time + t) * step, step);
      }
      for (int l = 0; l < PIECE; l++) {
        // Clipping the magnitude's bits keeps the loop free of branches.
        union { float f; int32_t i; } u = {(0.7f * dry[l] + 0.9f / VOICES * sum[l]) / 32768};
        int32_t size = u.i & INT32_MAX;
        u.i = (u.i & INT32_MIN) | (size < 0x3f800000 ? size : 0x3f800000);
        u.f = 32767 * u.f * (1.5f - 0.5f * u.f * u.f) + 0x1.8p23f;  // rounds to even, into the low bits
        mixed[c][l] = (int16_t)u.i;
      }
    }
    for (int l = 0; l < PIECE; l++)
      for (int c = 0; c < CHANNELS; c++) y[l * CHANNELS + c] = mixed[c][l];
  }
}

// One thread writes the last block and reads the next, and then joins the others.
int main(void) {
  static _Alignas(64) int16_t in[2][(HISTORY + FRAMES * IN + 127) / 64 * 64];
  static _Alignas(64) int16_t out[2][(FRAMES * OUT + 127) / 64 * 64];
  size_t n = fread(in[0] + HISTORY, IN * sizeof **in, FRAMES, stdin), done = 0, next = 0, first = 0;
  for (int b = 0; n || done; b ^= 1, first += n, done = n, n = next) {
#pragma omp parallel
    {
#ifdef _OPENMP
#pragma omp single nowait
#endif
      {
        fwrite(out[!b], OUT * sizeof **out, done, stdout);
        memcpy(in[!b], in[b] + n * IN, HISTORY * sizeof **in);
        next = fread(in[!b] + HISTORY, IN * sizeof **in, FRAMES, stdin);
      }
#pragma omp for schedule(dynamic) nowait
      for (size_t i = 0; i < n; i += STRIP) strip(in[b] + i * IN, out[b] + i * OUT, first + i);
    }
  }
  return ferror(stdin) || fflush(stdout) || ferror(stdout);
}
