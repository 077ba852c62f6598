// What the root's parameters decide: the schedule of the wavefront, the layout of pictures, and the quantisers.
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum { MOST_B_FRAMES = 16 };

// I_PCM deblocks as at QP 0, so up to here none of its edges is filtered. Coarser steps have no need of it.
enum { LAST_PCM_QP = 30 };

// A coder's lanes take a band of rows at a time, and a macroblock at each tick. Each lane runs a tick behind the one
// above, so that its neighbour above and to the right is done. With three lanes and five columns:
//
//   tick    0 1 2 3 4 5 6 7 8
//   lane 0  . 0 1 2 3 4 . . .
//   lane 1  . . 0 1 2 3 4 . .
//   lane 2  . . . 0 1 2 3 4 .
//
// Every picture takes the same number of bands, whose last rows are idle. That is what keeps the graph static.
typedef struct {
  int width, height;  // in samples
  int columns, rows;  // in macroblocks
  int lanes, ticks, bands;
  int reach;  // the rows above and below its own that a macroblock may refer to
} Layout;

static inline int tick_of(int lane, int column) { return column + lane + 1; }

// The rows by which deblocking, and then interpolation too, lag behind coding: each needs the row below.
enum { DEBLOCKED_LAG = 1, REFERENCE_LAG = 2 };

// A line of a picture is 16 samples wide for each tick, margins included. A reference has four such planes on each line,
// for the whole and the half samples. Then comes a line of Cb or, on odd lines, of Cr.
enum { MARGIN = 32, REFERENCE_PLANES = 4 };
static inline int plane_width(const Layout *layout) { return 16 * layout->ticks; }
static inline int line_bytes(const Layout *layout, int planes) { return (16 * planes + 8) * layout->ticks; }

// Coefficients are stored by columns, as the transform leaves them.
typedef struct {
  int qp;
  int step;                // in sixteenths
  int16_t factor[16];      // the inverse of `scale`, with the transform's gain
  int16_t scale[16];       // of a level, as the decoder has it
  int16_t negligible[16];  // the largest coefficient that is never worth a level
} Quantiser;

typedef struct {
  Layout layout;
  Quantiser luma, chroma;
  int keyint, bframes;
} Settings;

Settings make_settings(int width, int height, int lanes, int qp, int keyint, int bframes);
