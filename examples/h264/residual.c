#include "residual.h"

#include "cavlc.h"
#include "intra.h"

// About what it adds to the code of the pattern to have levels in one more quadrant, or in chroma.
enum { PATTERN_BITS = 2 };

// The mean number of levels in the blocks to the left and above (clause 9.2.1).
INLINE int context_of(const Coding *coding, const Residual *residual, int block) {
  int size = block < CHROMA_BLOCK ? 4 : 2, sum = 0, count = 0;
  if (block % size) sum += __builtin_popcount(residual->blocks[block - 1].nonzero), count++;
  else if (coding->left->motion.present) sum += coding->left->totals[block + size - 1], count++;
  if (block / 4 % size) sum += __builtin_popcount(residual->blocks[block - 4].nonzero), count++;
  else if (coding->above->motion.present) sum += coding->above->totals[block + 4 * (size - 1)], count++;
  return count == 2 ? (sum + 1) / 2 : sum;
}

static Policy policy_of(const Coding *coding, const Quantiser *quantiser, bool intra) {
  return (Policy){quantiser, coding->bit_cost, coding->trellis, intra};
}

// A group is the four blocks of a luma quadrant (0 to 3) or of a chroma plane (4 and 5).
INLINE int block_of(int group, int index) { return (group / 4) * CHROMA_BLOCK + block_in_turn(group % 4 * 4 + index); }

INLINE void transform_group(const Coding *coding, const Samples *prediction, int group, Coefficients blocks[4]) {
  const uint8_t *source = (const uint8_t *)coding->source, *predicted = (const uint8_t *)prediction;
  int offset = block_offset(block_of(group, 0));
  transform_difference(source + offset, predicted + offset, 8, blocks);
  transform_difference(source + offset + 64, predicted + offset + 64, 8, blocks + 2);
}

static void clear_groups(Residual *residual, int first, int end) {
  for (int group = first; group < end; group++)
    for (int index = 0; index < 4; index++) residual->blocks[block_of(group, index)].nonzero = 0;
}

// Groups that share a flag in the pattern are dropped together, unless their levels are worth all their bits. That is
// the end of most lone coefficients. `blocks` are in the order of coding. Returns 0 if they are dropped.
INLINE Cost code_groups(const Coding *coding, const Policy *policy, const Coefficients *blocks, int first_group, int groups,
                        int first_coefficient, Residual *residual) {
  unsigned any = 0;
  for (int turn = 0; turn < 4 * groups; turn++) any |= notable(policy->quantiser, &blocks[turn], first_coefficient);
  Cost cost = PATTERN_BITS * policy->bit_cost;
  for (int turn = 0; any && turn < 4 * groups; turn++) {
    int block = block_of(first_group + turn / 4, turn % 4);
    residual->blocks[block].context = context_of(coding, residual, block);
    cost += quantise_block(policy, &blocks[turn], first_coefficient, &residual->blocks[block]);
  }
  if (any && cost < 0) return cost - PATTERN_BITS * policy->bit_cost;
  clear_groups(residual, first_group, first_group + groups);
  return 0;
}

Cost code_inter_luma(const Coding *coding, const Samples *prediction, Residual *residual) {
  Policy policy = policy_of(coding, &coding->settings->luma, false);
  Cost cost = 0;
  residual->luma_pattern = 0;
  for (int quadrant = 0; quadrant < 4; quadrant++) {
    Coefficients blocks[4];
    transform_group(coding, prediction, quadrant, blocks);
    Cost own = code_groups(coding, &policy, blocks, quadrant, 1, 0, residual);
    residual->luma_pattern |= (own != 0) << quadrant;
    cost += own;
  }
  return cost;
}

Cost code_intra_luma(const Coding *coding, const Samples *prediction, Residual *residual) {
  Policy policy = policy_of(coding, &coding->settings->luma, true);
  Coefficients blocks[16];
  for (int quadrant = 0; quadrant < 4; quadrant++)
    transform_group(coding, prediction, quadrant, blocks + 4 * quadrant);
  Cost cost = code_groups(coding, &policy, blocks, 0, 4, 1, residual);
  residual->luma_pattern = cost ? 15 : 0;
  residual->luma_dc.context = context_of(coding, residual, 0);
  return cost + quantise_dc(&policy, blocks, 16, &residual->luma_dc);
}

Cost code_chroma(const Coding *coding, const Samples *prediction, bool intra, Residual *residual) {
  Policy policy = policy_of(coding, &coding->settings->chroma, intra);
  policy.bit_cost /= CHROMA_WEIGHT;
  Coefficients blocks[8];
  Cost dc = 0;
  for (int plane = 0; plane < 2; plane++) {
    transform_group(coding, prediction, 4 + plane, blocks + 4 * plane);
    residual->chroma_dc[plane].context = CHROMA_DC_CONTEXT;
    dc += quantise_dc(&policy, blocks + 4 * plane, 4, &residual->chroma_dc[plane]);
  }
  Cost ac = code_groups(coding, &policy, blocks, 4, 2, 1, residual);
  residual->chroma_pattern = ac ? 2 : dc + PATTERN_BITS * policy.bit_cost < 0;
  return residual->chroma_pattern ? CHROMA_WEIGHT * (dc + ac) : 0;
}

Cost code_block(const Coding *coding, const uint8_t *prediction, int block, Residual *residual) {
  Policy policy = policy_of(coding, &coding->settings->luma, true);
  Coefficients coefficients;
  transform_difference((const uint8_t *)coding->source + block_offset(block), prediction, 4, &coefficients);
  residual->blocks[block].context = context_of(coding, residual, block);
  return quantise_block(&policy, &coefficients, 0, &residual->blocks[block]);
}

void add_block(const Settings *settings, const Residual *residual, int block, Samples *samples) {
  Coefficients coefficients;
  if (!residual->blocks[block].nonzero) return;
  scale_block(&settings->luma, &residual->blocks[block], 0, &coefficients);
  add_inverse_transform(&coefficients, 4, (uint8_t *)samples + block_offset(block));
}

void clear_residual(Residual *residual) {
  clear_groups(residual, 0, 6);
  residual->luma_pattern = residual->chroma_pattern = 0;
}

static bool has_largest(const Levels *levels) {
  for (unsigned left = levels->nonzero; left; left &= left - 1)
    if (__builtin_abs(levels->at[__builtin_ctz(left)]) == LARGEST_LEVEL) return true;
  return false;
}

// Only the sums of several blocks grow so large.
bool is_clipped(int kind, const Residual *residual) {
  return (kind == INTRA_16X16 && has_largest(&residual->luma_dc)) ||
         (residual->chroma_pattern && (has_largest(&residual->chroma_dc[0]) || has_largest(&residual->chroma_dc[1])));
}

int luma_pattern_of(const Residual *residual) {
  int pattern = 0;
  for (int turn = 0; turn < 16; turn++) pattern |= (residual->blocks[block_in_turn(turn)].nonzero != 0) << turn / 4;
  return pattern;
}

// `dc` is NULL unless the groups' DC levels are coded apart.
INLINE void add_groups(const Quantiser *quantiser, const Residual *residual, int first_group, int groups, const Levels *dc,
                       Samples *samples) {
  Coefficients blocks[16];
  for (int turn = 0; turn < 4 * groups; turn++)
    scale_block(quantiser, &residual->blocks[block_of(first_group + turn / 4, turn % 4)], dc != NULL, &blocks[turn]);
  if (dc) scale_dc(quantiser, dc, 4 * groups, blocks);
  for (int turn = 0; turn < 4 * groups; turn += 2)
    add_inverse_transform(&blocks[turn], 8, (uint8_t *)samples + block_offset(block_of(first_group + turn / 4, turn % 4)));
}

void add_residual(const Settings *settings, int kind, const Residual *residual, Samples *samples) {
  if (kind == INTRA_16X16) add_groups(&settings->luma, residual, 0, 4, &residual->luma_dc, samples);
  for (int quadrant = 0; quadrant < 4 && kind < INTRA_16X16; quadrant++)
    if (residual->luma_pattern >> quadrant & 1) add_groups(&settings->luma, residual, quadrant, 1, NULL, samples);
  for (int plane = 0; plane < 2 && residual->chroma_pattern; plane++)
    add_groups(&settings->chroma, residual, 4 + plane, 1, &residual->chroma_dc[plane], samples);
}

void describe_neighbour(const Mode *mode, const Residual *residual, const Samples *samples, Neighbour *neighbour) {
  neighbour->motion = mode->motion;
  if (mode->kind == INTRA_4X4) memcpy(neighbour->block_modes, mode->block_modes, 16);
  else memset(neighbour->block_modes, DC, 16);
  if (mode->kind == PCM) memset(neighbour->totals, 16, BLOCKS);
  else for (int block = 0; block < BLOCKS; block++) neighbour->totals[block] = __builtin_popcount(residual->blocks[block].nonzero);
  memcpy(neighbour->bottom[0], samples->at[15], 16);
  memcpy(neighbour->bottom[1], samples->at[CHROMA_LINE + 7], 16);
  for (int i = 0; i < 16; i++) {
    neighbour->right[0][i] = samples->at[i][15];
    neighbour->right[1][i] = samples->at[CHROMA_LINE + i % 8][i < 8 ? 7 : 15];
  }
}
