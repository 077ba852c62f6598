// What travels on the links. Each type has room for the worst case, and all zeros means "nothing here": that is what
// an idle tick sends, and what windows and initial tokens hold before the first picture.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "settings.h"

static inline int min(int a, int b) { return a < b ? a : b; }
static inline int max(int a, int b) { return a > b ? a : b; }
static inline int clamp(int value, int least, int most) { return min(max(value, least), most); }

enum { ABSENT, I_PICTURE, P_PICTURE, B_PICTURE };

typedef struct {
  uint8_t type;
  uint8_t frame_num, order, idr_id;  // as in the slice header, where they wrap too
  uint8_t distance, span;            // in frames, from the past reference to this picture and to the next anchor
} Picture;

typedef struct {
  Picture picture;
  uint16_t column, row;
} Place;

// 16 lines of luma, then 8 of Cb beside Cr. That makes 24 blocks of 4 by 4, which are numbered along the lines.
enum { CHROMA_LINE = 16, CHROMA_BLOCK = 16, BLOCKS = 24 };
typedef struct {
  _Alignas(16) uint8_t at[24][16];
} Samples;

static inline int block_offset(int block) { return block / 4 * 64 + block % 4 * 4; }
// The luma block that is coded in this turn: quadrant by quadrant.
static inline int block_in_turn(int turn) { return (turn & 9) | (turn & 2) << 1 | (turn & 4) >> 1; }

// The samples around one plane of a macroblock.
typedef struct {
  bool has_left, has_above, has_above_right;
  uint8_t corner, above[20], left[16];
} Border;

typedef struct {
  Samples samples;
  Place place;
  Border border;
} Macroblock;

// In quarter samples.
typedef struct {
  int16_t x, y;
} Vector;

// Each quadrant refers to the past (list 0), the future (list 1), both, or neither if it is intra. Unused vectors are zero.
enum { PAST = 1, FUTURE = 2, BOTH = 3 };
typedef struct {
  Vector vectors[2][4];
  uint8_t lists[4];
  bool present;
} Motion;

enum { SHAPE_16X16, SHAPE_16X8, SHAPE_8X16, SHAPE_8X8 };

typedef struct {
  Motion motion;
  uint8_t shape;
  int errors[4];  // the SATD of each part
} Candidate;

// What the motion search found.
typedef struct {
  int count, least_cost;
  Candidate candidates[6];
} Proposal;

// What the intra search found.
typedef struct {
  bool try_16x16, try_4x4;
  uint16_t modes[16];  // for each block, a bit for each mode that is worth trying
} Shortlist;

enum { SKIP, DIRECT, INTER, INTRA_16X16, INTRA_4X4, PCM };

// All of a macroblock's syntax but its residual.
typedef struct {
  uint8_t kind, shape;
  uint8_t direct_quadrants;  // a bit each
  bool may_skip;             // if there turns out to be no residual
  Motion motion;
  Vector differences[2][4];  // from the predicted vectors, by list and part
  uint8_t luma_mode, chroma_mode, block_modes[16], predicted_modes[16];
} Mode;

typedef struct {
  Mode mode;
  Samples prediction;  // unless it is intra
} Decision;

// In the order of the scan. Only those that have a bit in `nonzero` are set.
typedef struct {
  int16_t at[16];
  uint16_t nonzero;
  int8_t context;     // the standard's nC
  uint8_t bit_pairs;  // half the length of their code, rounded up
} Levels;

typedef struct {
  Levels blocks[BLOCKS], luma_dc, chroma_dc[2];
  uint8_t luma_pattern, chroma_pattern;
} Residual;

typedef struct {
  Place place;
  Mode mode;
  union {
    Residual residual;
    uint8_t pcm[sizeof(Samples)];  // in the order of the stream
  };
} Coded;

// What the macroblocks below and to the right need of one.
typedef struct {
  Motion motion;
  uint8_t block_modes[16], totals[BLOCKS];
  uint8_t bottom[2][16], right[2][16];  // luma, then Cb and Cr
} Neighbour;

// A reconstructed macroblock, with what the deblocking filter asks of it.
typedef struct {
  Samples samples;
  Motion motion;
  uint16_t coded_blocks;
  bool is_pcm;
} Tile;

// The samples of I_PCM, and the most that the standard's levels allow a macroblock (clause A.3.1).
enum { PCM_BITS = 8 * sizeof(Samples), MOST_MACROBLOCK_BITS = PCM_BITS + 128 };
// With those that a BitWriter wants to spare.
enum { MOST_MACROBLOCK_BYTES = MOST_MACROBLOCK_BITS / 8 + 8 };
typedef struct {
  Place place;
  uint16_t count;    // 0 if it is skipped
  uint8_t pcm_type;  // the mb_type of I_PCM, or 0. The bytes then come after that, from the slice's next whole byte on
  uint8_t bytes[MOST_MACROBLOCK_BYTES];
} Bits;

// Rows of pictures travel as plain lines, cut into a token for each tick.
typedef struct {
  uint8_t bytes[16 * (16 + 8)];
} PictureChunk;

typedef struct {
  uint8_t bytes[16 * (16 * REFERENCE_PLANES + 8)];
} ReferenceChunk;
