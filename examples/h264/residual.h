// Codes the difference between a macroblock and its prediction, and adds it back as the decoder will.
#pragma once
#include "quantise.h"

typedef struct {
  const Settings *settings;
  const Samples *source;
  const Neighbour *left, *above;
  int bit_cost;
  bool trellis;
} Coding;

// Each returns the cost of its levels' bits, less the error that they remove.
Cost code_inter_luma(const Coding *coding, const Samples *prediction, Residual *residual);
Cost code_intra_luma(const Coding *coding, const Samples *prediction, Residual *residual);
Cost code_chroma(const Coding *coding, const Samples *prediction, bool intra, Residual *residual);
// For Intra 4x4, whose blocks are coded and added in turn.
Cost code_block(const Coding *coding, const uint8_t *prediction, int block, Residual *residual);
void add_block(const Settings *settings, const Residual *residual, int block, Samples *samples);

void clear_residual(Residual *residual);
// Whether a level is smaller than it should be, for want of a code.
bool is_clipped(int kind, const Residual *residual);
int luma_pattern_of(const Residual *residual);
// Adds all but the blocks of Intra 4x4.
void add_residual(const Settings *settings, int kind, const Residual *residual, Samples *samples);
// I_PCM has no residual to read.
void describe_neighbour(const Mode *mode, const Residual *residual, const Samples *samples, Neighbour *neighbour);
