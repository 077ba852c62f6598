#include "quantise.h"

#include "cavlc.h"

// The zigzag scan over coefficients that are stored by columns, and its inverse.
static const uint8_t SCAN[16] = {0, 4, 1, 2, 5, 8, 12, 9, 6, 3, 7, 10, 13, 14, 11, 15};
static const uint8_t TURN[16] = {0, 2, 3, 9, 1, 4, 8, 10, 5, 7, 11, 14, 6, 12, 13, 15};

// Coefficients are measured in 256ths of a step.
enum { STEP = 256, INTRA_ROUNDING = 90, INTER_ROUNDING = 56 };

// How much of a coefficient's squared error a level removes.
INLINE Cost gain(const Policy *policy, int value, int level) {
  int step = policy->quantiser->step;
  return (Cost)level * (2 * value - STEP * level) * (step * step) >> 8;
}

// A way through the block: its levels, what they gain, and what they cost with that taken off.
typedef struct {
  Levels levels;
  Cost gain, cost;
} Path;

INLINE void price(const Policy *policy, Path *path, int count) {
  int bits = levels_bits(&path->levels, count);
  path->levels.bit_pairs = (bits + 1) / 2;
  path->cost = (Cost)policy->bit_cost * bits - path->gain;
}

INLINE Path lowered(const Policy *policy, Path path, const int *values, int turn, int count) {
  int level = path.levels.at[turn], lower = level - (level > 0 ? 1 : -1);
  path.levels.at[turn] = lower;
  path.levels.nonzero &= ~(!lower << turn);
  path.gain += gain(policy, values[turn], lower) - gain(policy, values[turn], level);
  price(policy, &path, count);
  return path;
}

// Viterbi's algorithm, from the highest frequency down, with two states: the latest level was kept, or lowered by one.
// A level's bits depend on all the others, so each survivor is priced as a whole, with the rest still at their nearest.
static Path run_trellis(const Policy *policy, Path nearest, const int *values, int count) {
  Path kept = nearest, other;
  bool has_other = false;
  for (unsigned left = nearest.levels.nonzero; left;) {
    int turn = highest_bit(left), size = __builtin_abs(nearest.levels.at[turn]);
    left ^= 1u << turn;
    if (size > 1 && __builtin_abs(values[turn]) >= STEP * size) continue;
    Path low = lowered(policy, kept, values, turn, count);
    if (has_other) {
      Path twice = lowered(policy, other, values, turn, count);
      if (twice.cost < low.cost) low = twice;
      if (other.cost < kept.cost) kept = other;
    }
    other = low;
    has_other = true;
  }
  return has_other && other.cost < kept.cost ? other : kept;
}

// `values` are in the order of the scan, and set where `candidates` has a bit.
static Cost choose_levels(const Policy *policy, const int *values, unsigned candidates, int count, Levels *levels) {
  int rounding = policy->trellis ? STEP / 2 : policy->intra ? INTRA_ROUNDING : INTER_ROUNDING;
  int empty_bits = empty_block_bits(levels->context);
  Cost empty = (Cost)policy->bit_cost * empty_bits;
  Path path = {.levels.context = levels->context};
  levels->nonzero = 0;
  levels->bit_pairs = (empty_bits + 1) / 2;
  for (; candidates; candidates &= candidates - 1) {
    int turn = __builtin_ctz(candidates), size = min((__builtin_abs(values[turn]) + rounding) / STEP, LARGEST_LEVEL);
    path.levels.at[turn] = values[turn] < 0 ? -size : size;
    path.levels.nonzero |= (size > 0) << turn;
    path.gain += gain(policy, values[turn], path.levels.at[turn]);
  }
  if (!path.levels.nonzero) return empty;
  price(policy, &path, count);
  if (policy->trellis) path = run_trellis(policy, path, values, count);
  if (path.cost >= empty) return empty;
  *levels = path.levels;
  return path.cost;
}

INLINE int in_steps(const Quantiser *quantiser, int coefficient, int position, int extra_shift) {
  return (int64_t)coefficient * quantiser->factor[position] >> (7 + quantiser->qp / 6 + extra_shift);
}

Cost quantise_block(const Policy *policy, const Coefficients *block, int first, Levels *levels) {
  int values[16];
  unsigned candidates = 0;
  for (unsigned left = notable(policy->quantiser, block, first); left; left &= left - 1) {
    int position = __builtin_ctz(left), turn = TURN[position] - first;
    values[turn] = in_steps(policy->quantiser, block->at[position], position, 0);
    candidates |= 1u << turn;
  }
  return choose_levels(policy, values, candidates, 16 - first, levels);
}

// Where a DC level lies among its blocks, which are in lines. Luma has the zigzag scan, and chroma none.
static int dc_position(int turn, int count) { return count == 4 ? turn : SCAN[turn] % 4 * 4 + SCAN[turn] / 4; }
// The turn of the block at such a position. Swapping quadrants and lines is its own inverse.
static int dc_block(int position, int count) { return count == 4 ? position : block_in_turn(position); }

Cost quantise_dc(const Policy *policy, const Coefficients *blocks, int count, Levels *levels) {
  int sums[16], values[16];
  unsigned candidates = 0;
  for (int i = 0; i < count; i++) sums[i] = blocks[dc_block(i, count)].at[0];
  if (count == 4) hadamard_2x2(sums);
  else hadamard_4x4(sums);
  for (int turn = 0; turn < count; turn++) {
    values[turn] = in_steps(policy->quantiser, sums[dc_position(turn, count)], 0, count == 4 ? 1 : 2);
    candidates |= (__builtin_abs(values[turn]) > STEP / 2) << turn;
  }
  return choose_levels(policy, values, candidates, count, levels);
}

void scale_block(const Quantiser *quantiser, const Levels *levels, int first, Coefficients *block) {
  *block = (Coefficients){0};
  for (unsigned left = levels->nonzero; left; left &= left - 1) {
    int turn = __builtin_ctz(left), position = SCAN[turn + first];
    block->at[position] = levels->at[turn] * quantiser->scale[position];
  }
}

void scale_dc(const Quantiser *quantiser, const Levels *levels, int count, Coefficients *blocks) {
  int sums[16];
  for (int turn = 0; turn < count; turn++) sums[dc_position(turn, count)] = levels->nonzero >> turn & 1 ? levels->at[turn] : 0;
  if (count == 4) hadamard_2x2(sums);
  else hadamard_4x4(sums);
  for (int i = 0; i < count; i++) {
    int scaled = sums[i] * quantiser->scale[0];
    blocks[dc_block(i, count)].at[0] = count == 4 ? scaled >> 1 : (scaled + 2) >> 2;
  }
}
