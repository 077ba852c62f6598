#include "syntax.h"

#include "cavlc.h"
#include "intra.h"
#include "stages.h"

// Table 9-4, inverted: for inter and then intra, by the chroma and the luma pattern.
static const uint8_t PATTERN_CODES[2][3][16] = {
  {{0, 2, 3, 7, 4, 8, 17, 13, 5, 18, 9, 14, 10, 15, 16, 11},
   {1, 32, 33, 36, 34, 37, 44, 40, 35, 45, 38, 41, 39, 42, 43, 19},
   {6, 24, 25, 20, 26, 21, 46, 28, 27, 47, 22, 29, 23, 30, 31, 12}},
  {{3, 29, 30, 17, 31, 18, 37, 8, 32, 38, 19, 9, 20, 10, 11, 2},
   {16, 33, 34, 21, 35, 22, 39, 4, 36, 40, 23, 5, 24, 6, 7, 1},
   {41, 42, 43, 25, 44, 26, 46, 12, 45, 47, 27, 13, 28, 14, 15, 0}},
};

// Table 7-14, by the lists of the two parts, for 16x8. That of 8x16 is the next.
static const uint8_t B_HALVES_TYPES[3][3] = {{4, 8, 12}, {10, 6, 14}, {16, 18, 20}};
enum { B_8X8_TYPE = 22 };

// Each kind of picture numbers its intra types from here on.
static const uint8_t FIRST_INTRA_TYPES[] = {[I_PICTURE] = 0, [P_PICTURE] = 5, [B_PICTURE] = 23};
enum { PCM_TYPE = 25 };

INLINE void put_intra_modes(BitWriter *writer, int picture_type, const Mode *mode, const Residual *residual) {
  static const uint8_t chroma_codes[] = {[DC] = 0, [HORIZONTAL] = 1, [VERTICAL] = 2, [PLANE] = 3};
  int type = 1 + mode->luma_mode + 4 * residual->chroma_pattern + (residual->luma_pattern ? 12 : 0);
  put_unsigned(writer, FIRST_INTRA_TYPES[picture_type] + (mode->kind == INTRA_16X16 ? type : 0));
  for (int turn = 0; turn < 16 && mode->kind == INTRA_4X4; turn++) {
    int chosen = mode->block_modes[block_in_turn(turn)], predicted = mode->predicted_modes[block_in_turn(turn)];
    if (chosen == predicted) put(writer, 1, 1);
    else put(writer, chosen - (chosen > predicted), 4);
  }
  put_unsigned(writer, chroma_codes[mode->chroma_mode]);
}

INLINE void put_motion(BitWriter *writer, int picture_type, const Mode *mode) {
  int shape = mode->shape, lists[4] = {0};
  for (int index = 0; index < part_count(shape); index++)
    if (!(mode->direct_quadrants >> index & 1)) lists[index] = mode->motion.lists[first_quadrant(part_of(shape, index))];
  if (picture_type == P_PICTURE) put_unsigned(writer, shape);
  else if (shape == SHAPE_16X16) put_unsigned(writer, lists[0]);
  else if (shape == SHAPE_8X8) put_unsigned(writer, B_8X8_TYPE);
  else put_unsigned(writer, B_HALVES_TYPES[lists[0] - 1][lists[1] - 1] + (shape == SHAPE_8X16));
  for (int index = 0; index < 4 && shape == SHAPE_8X8; index++) put_unsigned(writer, picture_type == B_PICTURE ? lists[index] : 0);
  for (int list = 0; list < 2; list++) {
    for (int index = 0; index < part_count(shape); index++) {
      if (!uses(lists[index], list)) continue;
      put_signed(writer, mode->differences[list][index].x);
      put_signed(writer, mode->differences[list][index].y);
    }
  }
}

INLINE void put_header(BitWriter *writer, int picture_type, const Mode *mode, const Residual *residual) {
  if (mode->kind == DIRECT) put_unsigned(writer, 0);
  else if (mode->kind == INTER) put_motion(writer, picture_type, mode);
  else put_intra_modes(writer, picture_type, mode, residual);
  if (mode->kind != INTRA_16X16)
    put_unsigned(writer, PATTERN_CODES[mode->kind == INTRA_4X4][residual->chroma_pattern][residual->luma_pattern]);
  if (mode->kind == INTRA_16X16 || residual->luma_pattern || residual->chroma_pattern) put_signed(writer, 0);  // mb_qp_delta
}

int header_bits(int picture_type, const Mode *mode, const Residual *residual) {
  BitWriter counter = {0};
  put_header(&counter, picture_type, mode, residual);
  return counter.count;
}

static void write_residual(BitWriter *writer, const Residual *residual, bool has_luma_dc) {
  if (has_luma_dc) write_levels(writer, &residual->luma_dc, 16);
  for (int turn = 0; turn < 16; turn++)
    if (residual->luma_pattern >> turn / 4 & 1) write_levels(writer, &residual->blocks[block_in_turn(turn)], 16 - has_luma_dc);
  for (int plane = 0; plane < 2 && residual->chroma_pattern; plane++) write_levels(writer, &residual->chroma_dc[plane], 4);
  for (int turn = 0; turn < 8 && residual->chroma_pattern == 2; turn++)
    write_levels(writer, &residual->blocks[CHROMA_BLOCK + block_in_turn(turn)], 15);
}

int macroblock_bits(int picture_type, const Mode *mode, const Residual *residual) {
  int pairs = mode->kind == INTRA_16X16 ? residual->luma_dc.bit_pairs : 0;
  for (int quadrant = 0; quadrant < 4; quadrant++)
    for (int index = 0; index < 4 && residual->luma_pattern >> quadrant & 1; index++)
      pairs += residual->blocks[block_in_turn(4 * quadrant + index)].bit_pairs;
  for (int plane = 0; plane < 2 && residual->chroma_pattern; plane++) pairs += residual->chroma_dc[plane].bit_pairs;
  for (int block = CHROMA_BLOCK; block < BLOCKS && residual->chroma_pattern == 2; block++) pairs += residual->blocks[block].bit_pairs;
  return header_bits(picture_type, mode, residual) + 2 * pairs;
}

void write_macroblock(const Coded *coded, Bits *bits) {
  bits->pcm_type = coded->mode.kind == PCM ? FIRST_INTRA_TYPES[coded->place.picture.type] + PCM_TYPE : 0;
  if (bits->pcm_type) {
    memcpy(bits->bytes, coded->pcm, sizeof coded->pcm);
    bits->count = PCM_BITS;
    return;
  }
  BitWriter writer = {.bytes = bits->bytes};
  if (coded->mode.kind != SKIP) {
    put_header(&writer, coded->place.picture.type, &coded->mode, &coded->residual);
    write_residual(&writer, &coded->residual, coded->mode.kind == INTRA_16X16);
  }
  bits->count = writer.count;
}
