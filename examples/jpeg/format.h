// What the decoder's agents tell each other.
#pragma once
#include <stdint.h>

enum { MOST_COMPONENTS = 3, MOST_BLOCKS = 10 };  // in an image, and in a minimum coded unit

enum {
  CODED_DATA = 0,  // stands for no marker
  BASELINE = 0xC0, EXTENDED = 0xC1, PROGRESSIVE = 0xC2, HUFFMAN_TABLES = 0xC4, LAST_FRAME_KIND = 0xCF,
  FIRST_RESTART = 0xD0, LAST_RESTART = 0xD7, START_OF_IMAGE = 0xD8, END_OF_IMAGE = 0xD9, START_OF_SCAN = 0xDA,
  QUANTISATION_TABLES = 0xDB, RESTART_INTERVAL = 0xDD, JFIF = 0xE0, ADOBE = 0xEE, LAST_APPLICATION = 0xEF, COMMENT = 0xFE,
};

enum { LONGEST_SEGMENT = 65533, LONGEST_CODED_PIECE = 4096 };

// `length` bytes go with it.
typedef struct {
  int marker, length;
} Piece;

// An image is coded in units of `across[c]` by `down[c]` blocks of each component c, in raster order.
typedef struct {
  int width, height, components;
  int across[MOST_COMPONENTS], down[MOST_COMPONENTS];
  int most_across, most_down;
  int units_across, units_down, blocks_per_unit;
} Frame;

// One component's part in a row of the image: `samples` samples, each of which stands for `stretch` pixels.
// Unless it is `smooth`, they are just repeated. If `blends`, they are followed by as many of the next nearest row.
typedef struct {
  int samples, stretch, smooth, blends;
} Line;

typedef struct {
  int width, components;
  Line lines[MOST_COMPONENTS];
} Row;

typedef struct {
  uint8_t red, green, blue;
} Pixel;

static inline int divide_up(int value, int divisor) { return (value + divisor - 1) / divisor; }
