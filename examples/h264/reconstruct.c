// The transform stage: quantises the chosen mode's residual with the trellis, and reconstructs it as the decoder will.
#include "intra.h"
#include "residual.h"
#include "stages.h"
#include "syntax.h"

static void code_intra_blocks(const Coding *coding, const Border *border, const Mode *mode, Samples *samples, Residual *residual) {
  for (int turn = 0; turn < 16; turn++) {
    int block = block_in_turn(turn);
    uint8_t *prediction = (uint8_t *)samples + block_offset(block);
    Rim rim;
    find_rim(border, samples, block, &rim);
    predict_block(&rim, mode->block_modes[block], prediction);
    code_block(coding, prediction, block, residual);
    add_block(coding->settings, residual, block, samples);
  }
  residual->luma_pattern = luma_pattern_of(residual);
}

static void code_intra(const Coding *coding, const Neighbour above[3], const Mode *mode, Samples *samples, Residual *residual) {
  Border borders[3];
  find_borders(above, coding->left, borders);
  if (mode->kind == INTRA_4X4) {
    code_intra_blocks(coding, borders, mode, samples, residual);
  } else {
    predict_luma_plane(borders, mode->luma_mode, samples);
    code_intra_luma(coding, samples, residual);
  }
  predict_chroma_planes(borders + 1, mode->chroma_mode, samples);
  code_chroma(coding, samples, true, residual);
}

static void code_residual(const Coding *coding, const Neighbour above[3], Mode *mode, Samples *samples, Residual *residual) {
  if (mode->kind == SKIP) {
    clear_residual(residual);
  } else if (mode->kind >= INTRA_16X16) {
    code_intra(coding, above, mode, samples, residual);
  } else {
    code_inter_luma(coding, samples, residual);
    code_chroma(coding, samples, false, residual);
    if (mode->may_skip && !residual->luma_pattern && !residual->chroma_pattern) mode->kind = SKIP;
  }
}

// Luma, then all of Cb, then all of Cr.
static void list_samples(const Samples *samples, uint8_t *pcm) {
  memcpy(pcm, samples->at, 16 * 16);
  for (int line = 0; line < 16; line++) memcpy(pcm + 16 * 16 + 8 * line, &samples->at[CHROMA_LINE + line % 8][line / 8 * 8], 8);
}

void reconstruct(const Settings *settings, const Macroblock *macroblock, const Decision *decision,
                 const Neighbour above[3], Neighbour *latest, Coded *coded, Tile *tile) {
  int type = macroblock->place.picture.type;
  Coding coding = {settings, &macroblock->samples, latest, &above[1], bit_cost(settings, type), true};
  Mode *mode = &coded->mode;
  Residual *residual = &coded->residual;
  *mode = decision->mode;
  tile->samples = decision->prediction;
  tile->is_pcm = mode->kind == PCM;
  if (tile->is_pcm) {
    list_samples(&tile->samples, coded->pcm);
  } else {
    // These levels are not quite those of the decision. Should they break the limit, it is too late for I_PCM, as the
    // neighbours' modes are predicted from this one. So bits get dearer until the levels fit.
    for (;; coding.bit_cost *= 2, tile->samples = decision->prediction) {
      code_residual(&coding, above, mode, &tile->samples, residual);
      if (mode->kind == SKIP || macroblock_bits(type, mode, residual) <= MOST_MACROBLOCK_BITS) break;
    }
    add_residual(settings, mode->kind, residual, &tile->samples);
  }
  describe_neighbour(mode, residual, &tile->samples, latest);
  tile->motion = mode->motion;
  tile->coded_blocks = 0;
  for (int block = 0; block < 16; block++) tile->coded_blocks |= (latest->totals[block] != 0) << block;
}
