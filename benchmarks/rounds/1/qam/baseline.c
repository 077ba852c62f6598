// A polyphase filter that skips the zeros. Each symbol is held for SPS samples, so that vectors run along the output.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { IN = PAYLOAD, BYTES = PAYLOAD + 4, OUT = 2 * SPS * BYTES, BLOCK = 512, HISTORY = (SPAN + 1) / 2, BACK = 2 * SPS * HISTORY };
enum { PERIOD = 8 * SPS, ROW = (OUT + PERIOD - 1) / PERIOD * PERIOD, HELD = (SPS + 7) / 8 * 8 };
_Static_assert(HISTORY <= PAYLOAD, "a pulse must not reach beyond the last frame's payload");
static const uint8_t marker[4] = {0x1a, 0xcf, 0xfc, 0x1d};
static const float levels[4] = {-3, -1, 3, 1};
static uint8_t noise[PAYLOAD];
static _Alignas(64) float pulse[SPAN][PERIOD], cosine[PERIOD], sine[PERIOD];

static void prepare(void) {
  unsigned lfsr = 0x1ff;
  for (int i = 0; i < 8 * PAYLOAD; i++) {
    noise[i / 8] |= (lfsr & 1) << i % 8;
    lfsr = lfsr >> 1 | ((lfsr ^ lfsr >> 5) & 1) << 8;
  }
  for (int n = 0; n < PERIOD; n++) {
    for (int j = 0; j < SPAN; j++) {
      double t = M_PI * (j * SPS + n % SPS - (SPAN * SPS - 1) / 2.0) / SPS;
      pulse[j][n] = (t == 0 ? 1 : sin(t) / t) * (0.5 + 0.5 * cos(2 * t / SPAN));
    }
    cosine[n] = 4000 * cos(2 * M_PI * 3 * (n % (2 * SPS)) / (2 * SPS) + 0.3);
    sine[n] = 4000 * sin(2 * M_PI * 3 * (n % (2 * SPS)) / (2 * SPS) + 0.3);
  }
}

static void frame(const uint8_t *restrict x, int16_t *restrict y, int is_first) {
  uint8_t bytes[HISTORY + BYTES];
  _Alignas(64) float re[BACK + ROW + HELD], im[BACK + ROW + HELD], wave[ROW];
  for (int i = 0; i < HISTORY; i++) bytes[i] = x[i - HISTORY] ^ noise[PAYLOAD - HISTORY + i];
  memcpy(bytes + HISTORY, marker, 4);
  for (int i = 0; i < PAYLOAD; i++) bytes[HISTORY + 4 + i] = x[i] ^ noise[i];
  for (int i = 0; i < HISTORY + BYTES; i++) {
#pragma GCC unroll 2
    for (int half = 0; half < 2; half++) {
      float u = levels[bytes[i] >> (6 - 4 * half) & 3], v = levels[bytes[i] >> (4 - 4 * half) & 3];
#pragma omp simd
      for (int n = 0; n < HELD; n++) re[(2 * i + half) * SPS + n] = u, im[(2 * i + half) * SPS + n] = v;
    }
  }
  for (int n = BACK + OUT; n < BACK + ROW; n++) re[n] = im[n] = 0;
  if (is_first)
    for (int n = 0; n < BACK; n++) re[n] = im[n] = 0;
  // Samples a period apart share their coefficients, which stay in registers. The library's Fir adds the oldest sample first.
  for (int r = 0; r < PERIOD; r += 8)
    for (int n = r; n < ROW; n += PERIOD) {
      const float *u = re + BACK + n, *v = im + BACK + n;
#pragma omp simd
      for (int l = 0; l < 8; l++) {
        float a = pulse[SPAN - 1][r + l] * u[l - (SPAN - 1) * SPS], b = pulse[SPAN - 1][r + l] * v[l - (SPAN - 1) * SPS];
#pragma GCC unroll 16
        for (int j = SPAN - 2; j >= 0; j--) a += pulse[j][r + l] * u[l - j * SPS], b += pulse[j][r + l] * v[l - j * SPS];
        wave[n + l] = a * cosine[r + l] - b * sine[r + l];
      }
    }
  // The wave stays far below full scale. Adding 1.5 * 2^23 rounds it to even.
  for (int n = 0; n < OUT; n++) y[n] = (int)(wave[n] + 0x1.8p23f) - 0xc00000;
}

// One thread writes the last block and reads the next, and then joins the others.
int main(void) {
  static _Alignas(64) uint8_t in[2][(HISTORY + BLOCK * IN + 127) / 64 * 64];
  static _Alignas(64) int16_t out[2][(BLOCK * OUT + 127) / 64 * 64];
  prepare();
  size_t n = fread(in[0] + HISTORY, IN * sizeof **in, BLOCK, stdin), done = 0, next = 0, first = 0;
  for (int b = 0; n || done; b ^= 1, first += n, done = n, n = next) {
#pragma omp parallel
    {
#ifdef _OPENMP
#pragma omp single nowait
#endif
      {
        fwrite(out[!b], OUT * sizeof **out, done, stdout);
        memcpy(in[!b], in[b] + n * IN, HISTORY * sizeof **in);
        next = fread(in[!b] + HISTORY, IN * sizeof **in, BLOCK, stdin);
      }
#pragma omp for schedule(dynamic) nowait
      for (size_t i = 0; i < n; i += 8)
        for (size_t j = i; j < i + 8 && j < n; j++) frame(in[b] + HISTORY + j * IN, out[b] + j * OUT, first + j == 0);
    }
  }
  return ferror(stdin) || fflush(stdout) || ferror(stdout);
}
