// Depth from two cameras: a 5 by 5 census transform, Hamming costs over nine columns, the best disparity, and filling of holes.
// In: a left and then a right grey image of `width` by `height` bytes. Out: an image of disparities, which are below `range`.
#include <stdint.h>

enum { RADIUS = 4, HOLE = 255 };

// A bit for each neighbour that is darker than the centre. The border stays zero.
agent Census(int width, int height) {
  interface {
    in<uint8_t> input;
    out<uint32_t> output;
    spec { input[width * height]; output[width * height] };
  }
  void start() exchange(input image[width * height], output code[width * height]) {
    for (int y = 2; y < height - 2; y++)
      for (int x = 2; x < width - 2; x++) {
        uint32_t bits = 0;
        for (int dy = -2; dy <= 2; dy++)
          for (int dx = -2; dx <= 2; dx++)
            if (dy || dx) bits = bits << 1 | (image[(y + dy) * width + x + dx] < image[y * width + x]);
        code[y * width + x] = bits;
      }
  }
}

// A pixel is a hole unless some disparity costs less than `limit`.
agent Match(int width, int range, int limit) {
  interface {
    in<uint32_t> left, right;
    out<uint8_t> output;
    spec { left[width]; right[width]; output[width] };
  }
  void start() exchange(left l[width], right r[width], output disparity[width]) {
    uint8_t cost[width], best[width];
    for (int x = 0; x < width; x++) best[x] = limit, disparity[x] = HOLE;
    for (int d = 0; d < range; d++) {
      for (int x = d; x < width; x++) cost[x] = __builtin_popcount(l[x] ^ r[x - d]);
      for (int x = d + RADIUS; x < width - RADIUS; x++) {
        int sum = 0;
        for (int k = -RADIUS; k <= RADIUS; k++) sum += cost[x + k];
        if (sum < best[x]) best[x] = sum, disparity[x] = d;
      }
    }
  }
}

// A hole takes the disparity on its left.
agent Fill(int width) {
  interface {
    in<uint8_t> input;
    out<uint8_t> output;
    spec { input[width]; output[width] };
  }
  void start() exchange(input x[width], output y[width]) {
    uint8_t last = 0;
    for (int i = 0; i < width; i++) {
      if (x[i] != HOLE) last = x[i];
      y[i] = last;
    }
  }
}

subgraph root(int width = 742, int height = 375, int range = 45) {
  map {
    agent eyes = new Split<uint8_t>(2, width * height), join = new Join<uint8_t>(height, width), rows[2];
    chain(new StreamReader<uint8_t>("-", 2 * width * height), eyes);
    for (int eye = 0; eye < 2; eye++) {
      rows[eye] = new Split<uint32_t>(height, width);
      chain(eyes.output[eye], new Census(width, height), rows[eye]);
    }
    for (int y = 0; y < height; y++) {
      agent match = new Match(width, range, 84);
      connect(rows[0].output[y], match.left);
      connect(rows[1].output[y], match.right);
      chain(match, new Fill(width), join.input[y]);
    }
    chain(join, new StreamWriter<uint8_t>("-", width * height));
  }
}
