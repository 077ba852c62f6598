// A camera pipeline that works line by line: black level, white balance, Malvar's demosaicing, a colour matrix and gamma.
// In: RGGB rows of `width` uint16, of which ten bits count. Out: rows of `width - 4` RGB byte triples, two rows late. Sizes are even.
#include <math.h>
#include <stdint.h>

typedef struct { int16_t r, g, b; } Linear;
typedef struct { uint8_t r, g, b; } Pixel;

static const int gains[2][2] = {{470, 272}, {272, 410}};
static int clip(int v) { return v < 0 ? 0 : v > 1023 ? 1023 : v; }

agent Balance(int width, int black) {
  interface {
    in<uint16_t> input;
    out<int16_t> output;
    spec { input[2 * width]; output[2 * width] };
  }
  void start() exchange(input raw[2 * width], output y[2 * width]) {
    for (int row = 0; row < 2; row++)
      for (int x = 0; x < width; x++) y[row * width + x] = clip(((raw[row * width + x] & 1023) - black) * gains[row][x & 1] >> 8);
  }
}

agent Demosaic(int width) {
  interface {
    in<int16_t> input window(4 * width);
    out<Linear> output;
    spec { input[2 * width]; output[2 * (width - 4)] };
  }
  Linear interpolate(const int16_t *p, int odd_row, int odd_column) {
    int c = p[0], h1 = p[-1] + p[1], h2 = p[-2] + p[2], v1 = p[-width] + p[width], v2 = p[-2 * width] + p[2 * width];
    int corners = p[-width - 1] + p[-width + 1] + p[width - 1] + p[width + 1];
    if (odd_row == odd_column) {
      int green = clip((4 * c + 2 * (h1 + v1) - h2 - v2 + 4) >> 3);
      int other = clip((12 * c + 4 * corners - 3 * (h2 + v2) + 8) >> 4);
      return odd_row ? (Linear){other, green, c} : (Linear){c, green, other};
    }
    int along = clip((10 * c + 8 * h1 - 2 * (corners + h2) + v2 + 8) >> 4);
    int across = clip((10 * c + 8 * v1 - 2 * (corners + v2) + h2 + 8) >> 4);
    return odd_row ? (Linear){across, c, along} : (Linear){along, c, across};
  }
  void start() exchange(input rows[2 * width], output y[2 * (width - 4)]) {
    for (int row = 0; row < 2; row++)
      for (int x = 0; x < width - 4; x++) y[row * (width - 4) + x] = interpolate(rows + (row + 2) * width + x + 2, row, x & 1);
  }
}

agent Correct() {
  interface {
    in<Linear> input;
    out<Linear> output;
    spec { input; output };
  }
  void start() exchange(input p, output q) {
    q.r = clip((27 * p.r - 9 * p.g - 2 * p.b + 8) >> 4);
    q.g = clip((-4 * p.r + 25 * p.g - 5 * p.b + 8) >> 4);
    q.b = clip((p.r - 10 * p.g + 25 * p.b + 8) >> 4);
  }
}

agent Gamma(double gamma) {
  interface {
    in<Linear> input;
    out<Pixel> output;
    spec { input; output };
  }
  uint8_t curve[1024];
  map { for (int i = 0; i < 1024; i++) curve[i] = 255 * pow(i / 1023.0, 1 / gamma) + 0.5; }
  void start() exchange(input p, output q) { q = (Pixel){curve[p.r], curve[p.g], curve[p.b]}; }
}

subgraph root(int width = 1924, int height = 1082) {
  map {
    chain(new StreamReader<uint16_t>("-", width * height), new Balance(width, 64), new Demosaic(width), new Correct(), new Gamma(2.2),
          new StreamWriter<Pixel>("-", (width - 4) * height));
  }
}
