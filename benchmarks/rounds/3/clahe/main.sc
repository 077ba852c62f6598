// Local tone mapping by contrast-limited adaptive histogram equalisation: a curve for each tile, blended between tiles' centres.
// In: 8-bit grey frames of `across` by `down` tiles, each `tile_width` by `tile_height`. Out: frames of the same size.
#include <stdint.h>

typedef struct { uint8_t level[256]; } Curve;
typedef struct { int first, second, weight; } Between;

agent Equalise(int area) {
  interface {
    in<uint8_t> input;
    out<Curve> output;
    spec { input[area]; output };
  }
  void start() exchange(input x[area], output curve) {
    int count[256] = {0}, limit = area / 200 + 1, excess = 0, sum = 0;
    for (int i = 0; i < area; i++) count[x[i]]++;
    for (int v = 0; v < 256; v++)
      if (count[v] > limit) {
        excess += count[v] - limit;
        count[v] = limit;
      }
    for (int v = 0; v < 256; v++) {
      sum += count[v];
      curve.level[v] = (sum + excess * (v + 1) / 256) * 255 / area;
    }
  }
}

// The tiles whose centres lie on either side of a pixel, and the second one's weight out of 256.
static Between locate(int pixel, int size, int tiles) {
  int at = (256 * pixel + 128) / size - 128;
  if (at < 0) at = 0;
  if (at >= 256 * (tiles - 1)) return (Between){tiles - 1, tiles - 1, 0};
  return (Between){at / 256, at / 256 + 1, at % 256};
}

agent Blend(int across, int down, int width, int height) {
  interface {
    in<uint8_t> input;
    in<Curve> curves;
    out<uint8_t> output;
    spec { input[width * height]; curves[across * down]; output[width * height] };
  }
  Between columns[width], rows[height];
  map {
    for (int x = 0; x < width; x++) columns[x] = locate(x, width / across, across);
    for (int y = 0; y < height; y++) rows[y] = locate(y, height / down, down);
  }
  void start() exchange(input frame[width * height], curves tile[across * down], output result[width * height]) {
    for (int y = 0; y < height; y++) {
      Between r = rows[y];
      const Curve *above = tile + r.first * across, *below = tile + r.second * across;
      for (int x = 0; x < width; x++) {
        Between c = columns[x];
        int v = frame[y * width + x];
        int top = above[c.first].level[v] * (256 - c.weight) + above[c.second].level[v] * c.weight;
        int bottom = below[c.first].level[v] * (256 - c.weight) + below[c.second].level[v] * c.weight;
        result[y * width + x] = (top * (256 - r.weight) + bottom * r.weight + 32768) >> 16;
      }
    }
  }
}

subgraph root(int across = 9, int down = 7, int tile_width = 142, int tile_height = 103) {
  map {
    int width = across * tile_width, height = down * tile_height;
    agent dup = new Dup<uint8_t>(2, width), bands = new Split<uint8_t>(down, width * tile_height);
    agent join = new Join<Curve>(across * down, 1), blend = new Blend(across, down, width, height);
    chain(new StreamReader<uint8_t>("-", width * height), dup);
    chain(dup.output[0], bands);
    for (int j = 0; j < down; j++) {
      agent tiles = new Split<uint8_t>(across, tile_width);
      chain(bands.output[j], tiles);
      for (int i = 0; i < across; i++) chain(tiles.output[i], new Equalise(tile_width * tile_height), join.input[j * across + i]);
    }
    connect(join.output, blend.curves);
    chain(dup.output[1], blend, new StreamWriter<uint8_t>("-", width * height));
  }
}
