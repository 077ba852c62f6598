// Chooses the levels of one block, by their error and their bits.
#pragma once
#include "distortion.h"
#include "transform.h"

// The main profile has no code for a larger one.
enum { LARGEST_LEVEL = 2063 };

typedef struct {
  const Quantiser *quantiser;
  int bit_cost;
  bool trellis;  // else it rounds, with a dead zone
  bool intra;
} Policy;

// A bit for each coefficient, from `first` on, that may deserve a level.
INLINE unsigned notable(const Quantiser *quantiser, const Coefficients *block, int first) {
  Words low = magnitude((Words)load(block->at, 16)), high = magnitude((Words)load(block->at + 8, 16));
  return truths(low > (Words)load(quantiser->negligible, 16), high > (Words)load(quantiser->negligible + 8, 16)) >> first << first;
}

// These two need the levels' context. They return the cost of the bits, less the error that the levels remove.
// With a `first` of 1, the DC coefficient is left out.
Cost quantise_block(const Policy *policy, const Coefficients *block, int first, Levels *levels);
// Of 16 blocks of luma or 4 of chroma, in the order of coding.
Cost quantise_dc(const Policy *policy, const Coefficients *blocks, int count, Levels *levels);

void scale_block(const Quantiser *quantiser, const Levels *levels, int first, Coefficients *block);
void scale_dc(const Quantiser *quantiser, const Levels *levels, int count, Coefficients *blocks);
