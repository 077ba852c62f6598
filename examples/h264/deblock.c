// The deblocking filter (clause 8.7). It works down eight columns at a time, so vertical edges are transposed first.
#include "stages.h"

// Tables 8-16 and 8-17, from index 16 on: alpha, beta, and the clipping for strengths 1 to 3. Below that, nothing changes.
enum { FIRST_FILTERED_QP = 16 };
typedef struct {
  uint8_t alpha, beta, clips[3];
} Limits;
static const Limits LIMITS[] = {
  {4, 2, {0, 0, 0}},       {4, 2, {0, 0, 1}},       {5, 2, {0, 0, 1}},       {6, 3, {0, 0, 1}},
  {7, 3, {0, 0, 1}},       {8, 3, {0, 1, 1}},       {9, 3, {0, 1, 1}},       {10, 4, {1, 1, 1}},
  {12, 4, {1, 1, 1}},      {13, 4, {1, 1, 1}},      {15, 6, {1, 1, 1}},      {17, 6, {1, 1, 2}},
  {20, 7, {1, 1, 2}},      {22, 7, {1, 1, 2}},      {25, 8, {1, 1, 2}},      {28, 8, {1, 2, 3}},
  {32, 9, {1, 2, 3}},      {36, 9, {2, 2, 3}},      {40, 10, {2, 2, 4}},     {45, 10, {2, 3, 4}},
  {50, 11, {2, 3, 4}},     {56, 11, {3, 3, 5}},     {63, 12, {3, 4, 6}},     {71, 12, {3, 4, 6}},
  {80, 13, {4, 5, 7}},     {90, 13, {4, 5, 8}},     {101, 14, {4, 6, 9}},    {113, 14, {5, 7, 10}},
  {127, 15, {6, 8, 11}},   {144, 15, {6, 8, 13}},   {162, 16, {7, 10, 14}},  {182, 16, {8, 11, 16}},
  {203, 17, {9, 12, 18}},  {226, 17, {10, 13, 20}}, {255, 18, {11, 15, 23}}, {255, 18, {13, 17, 25}},
};

enum { STRONGEST = 4 };

// Eight columns on one side of an edge, from the edge outwards.
typedef struct {
  uint8_t *nearest;
  int step;
} Side;

INLINE Words line_of(Side side, int distance) { return load_widened(side.nearest + distance * side.step, 8); }
INLINE void set_line(Side side, int distance, Words value) { store_saturated(side.nearest + distance * side.step, value, 8); }

// The strongest filter, for one side: `q0` and `q1` are the other's lines as they were.
INLINE void smooth_side(Side side, Words q0, Words q1, Words active, Words deep, bool luma) {
  Words p0 = line_of(side, 0), p1 = line_of(side, 1), shallow = choose(active, (2 * p1 + p0 + q1 + 2) >> 2, p0);
  if (!luma) {
    set_line(side, 0, shallow);
    return;
  }
  Words p2 = line_of(side, 2), inner = p1 + p0 + q0;
  set_line(side, 0, choose(deep, (p2 + 2 * inner + q1 + 4) >> 3, shallow));
  set_line(side, 1, choose(deep, (p2 + inner + 2) >> 2, p1));
  set_line(side, 2, choose(deep, (2 * line_of(side, 3) + 3 * p2 + inner + 4) >> 3, p2));
}

// Each strength covers four columns of luma, or two of chroma.
INLINE void filter_columns(Side p, Side q, const uint8_t *strengths, const Limits *limits, bool luma) {
  Words p0 = line_of(p, 0), p1 = line_of(p, 1), q0 = line_of(q, 0), q1 = line_of(q, 1), beta = spread(limits->beta);
  Words gap = magnitude(p0 - q0), p_flat = {0}, q_flat = {0};
  Words active = (gap < spread(limits->alpha)) & (magnitude(p1 - p0) < beta) & (magnitude(q1 - q0) < beta);
  if (luma) p_flat = magnitude(line_of(p, 2) - p0) < beta, q_flat = magnitude(line_of(q, 2) - q0) < beta;
  if (strengths[0] == STRONGEST) {
    Words deep = active & (gap < spread(limits->alpha / 4 + 2));
    smooth_side(p, q0, q1, active, deep & p_flat, luma);
    smooth_side(q, p0, p1, active, deep & q_flat, luma);
    return;
  }
  Words strength = load_widened(strengths, 4), clip = {0};
  strength = zip_words(strength, strength, 2, false);
  if (luma) strength = zip_words(strength, strength, 4, false);
  for (int i = 0; i < 3; i++) clip |= (strength == spread(i + 1)) & spread(limits->clips[i]);
  active &= strength > 0;
  Words delta = active & limit((4 * (q0 - p0) + p1 - q1 + 4) >> 3, luma ? clip - p_flat - q_flat : clip + 1);
  if (luma) {
    Words middle = (p0 + q0 + 1) >> 1;
    set_line(p, 1, p1 + (active & p_flat & limit((line_of(p, 2) + middle - 2 * p1) >> 1, clip)));
    set_line(q, 1, q1 + (active & q_flat & limit((line_of(q, 2) + middle - 2 * q1) >> 1, clip)));
  }
  set_line(p, 0, p0 + delta);
  set_line(q, 0, q0 - delta);
}

// Of the four stretches of each of a tile's four edges in one direction; a load may read two more.
typedef struct {
  uint8_t at[4][4], spare[2];
} Strengths;

static bool is_intra(const Tile *tile) { return !tile->motion.lists[0]; }

INLINE bool move_apart(Move a, Move b) {
  bool apart = a.lists != b.lists;
  for (int list = 0; list < 2; list++)
    apart |= (__builtin_abs(a.vectors[list].x - b.vectors[list].x) >= 4) | (__builtin_abs(a.vectors[list].y - b.vectors[list].y) >= 4);
  return apart;
}

// Returns a bit for each edge that has any strength.
INLINE unsigned find_strengths(const Tile *tile, const Tile *before, bool vertical, Strengths *strengths) {
  int across = vertical ? 1 : 4, along = vertical ? 4 : 1;
  unsigned edges = 0;
  for (int edge = !before->motion.present || before->is_pcm; edge < 4; edge++) {
    const Tile *other = edge ? tile : before;
    if (is_intra(tile) || is_intra(other)) {
      memset(strengths->at[edge], edge ? 3 : STRONGEST, 4);
      edges |= 1 << edge;
      continue;
    }
    unsigned coded = tile->coded_blocks >> edge * across | other->coded_blocks >> (edge + 3) % 4 * across;
    for (int half = 0; half < 2; half++) {
      int quadrant = vertical ? 2 * half + edge / 2 : edge + half;
      bool moved = edge % 2 == 0 && move_apart(move_of(&tile->motion, quadrant), move_of(&other->motion, quadrant ^ (vertical ? 1 : 2)));
      for (int i = 2 * half; i < 2 * half + 2; i++) {
        strengths->at[edge][i] = coded >> i * along & 1 ? 2 : moved;
        edges |= (strengths->at[edge][i] != 0) << edge;
      }
    }
  }
  return edges;
}

// Each round moves the top bit of a sample's index to the bottom.
INLINE void shuffle_lines(uint8_t (*at)[16], int count, int rounds) {
  Bytes lines[16], next[16];
  for (int i = 0; i < count; i++) lines[i] = load(at[i], 16);
#pragma GCC unroll 4
  for (int round = 0; round < rounds; round++) {
    for (int i = 0; i < count; i++) next[i] = zip(lines[i / 2], lines[(count + i) / 2], 1, i % 2);
    for (int i = 0; i < count; i++) lines[i] = next[i];
  }
  for (int i = 0; i < count; i++) store(at[i], lines[i], 16);
}

// Transposed chroma has lines of 8 samples: Cb's and then Cr's.
static void transpose(Samples *samples, bool back) {
  shuffle_lines(samples->at, 16, 4);
  if (back) shuffle_lines(samples->at + CHROMA_LINE, 8, 4);
  else shuffle_lines(samples->at + CHROMA_LINE, 8, 3);
}

static void filter_edges(const Settings *settings, Samples *samples, Samples *before, const Strengths *strengths,
                         unsigned edges, bool transposed) {
  const Limits *luma = &LIMITS[settings->luma.qp - FIRST_FILTERED_QP], *chroma = &LIMITS[settings->chroma.qp - FIRST_FILTERED_QP];
  int chroma_step = transposed ? 8 : 16, plane_step = transposed ? 64 : 8;
  for (; edges; edges &= edges - 1) {
    int edge = __builtin_ctz(edges);
    uint8_t *own = (uint8_t *)samples, *other = (uint8_t *)(edge ? samples : before);
    for (int half = 0; half < 2; half++) {
      const uint8_t *pair = (const uint8_t *)strengths + 4 * edge + 2 * half;
      if (!pair[0] && !pair[1]) continue;
      Side p = {other + (4 * edge + 15) % 16 * 16 + 8 * half, -16}, q = {own + 4 * edge * 16 + 8 * half, 16};
      filter_columns(p, q, pair, luma, true);
    }
    for (int plane = 0; plane < 2 && edge % 2 == 0; plane++) {
      int first = 16 * CHROMA_LINE + plane * plane_step;
      Side p = {other + first + (2 * edge + 7) % 8 * chroma_step, -chroma_step}, q = {own + first + 2 * edge * chroma_step, chroma_step};
      filter_columns(p, q, strengths->at[edge], chroma, false);
    }
  }
}

void deblock(const Settings *settings, Tile *tile, Tile *left, Tile *above) {
  _Static_assert((LAST_PCM_QP + 1) / 2 < FIRST_FILTERED_QP, "an edge of I_PCM must need no filter");
  if (settings->luma.qp < FIRST_FILTERED_QP || tile->is_pcm) return;
  Strengths strengths = {0};
  unsigned edges = find_strengths(tile, left, true, &strengths);
  if (edges) {
    transpose(&tile->samples, false);
    if (edges & 1) transpose(&left->samples, false);
    filter_edges(settings, &tile->samples, &left->samples, &strengths, edges, true);
    transpose(&tile->samples, true);
    if (edges & 1) transpose(&left->samples, true);
  }
  edges = find_strengths(tile, above, false, &strengths);
  filter_edges(settings, &tile->samples, &above->samples, &strengths, edges, false);
}
