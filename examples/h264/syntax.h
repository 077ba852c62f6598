// The macroblock layer (clause 7.3.5).
#pragma once
#include "tokens.h"

// The bits of all that comes before the levels.
int header_bits(int picture_type, const Mode *mode, const Residual *residual);

// Those of all of a macroblock that is not skipped, with at most one too many for each block.
int macroblock_bits(int picture_type, const Mode *mode, const Residual *residual);
