// What generated bodies may call, both in ΣC and in plain C.
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define HAS_LAYOUT(T, size, alignment) _Static_assert(sizeof(T) == size && _Alignof(T) == alignment, #T)

static inline float limitedf(float v, float low, float high) { return v > low ? v < high ? v : high : low; }
static inline double limited(double v, double low, double high) { return v > low ? v < high ? v : high : low; }

// C fixes neither the sign nor the payload of a NaN.
static inline float orderedf(float v) { return v == v ? v : 9; }
static inline double ordered(double v) { return v == v ? v : 9; }

static inline unsigned halves(uint64_t v) { return v ^ v >> 32; }
static inline unsigned folded(unsigned v) { return v * 2654435761u >> 24; }

static inline unsigned bitsf(float v) {
  unsigned all;
  v = orderedf(v);
  memcpy(&all, &v, sizeof all);
  return all;
}

static inline unsigned bits(double v) {
  uint64_t all;
  v = ordered(v);
  memcpy(&all, &v, sizeof all);
  return halves(all);
}

#define LOADER(bits) \
  static inline uint##bits##_t load##bits(const uint8_t *bytes) { uint##bits##_t v; memcpy(&v, bytes, sizeof v); return v; }
LOADER(16) LOADER(32) LOADER(64)

static inline void scramble(void *object, size_t size, int id) {
  for (size_t i = 0; i < size; i++) ((uint8_t *)object)[i] = folded(id * 1000 + i + 1);
}
