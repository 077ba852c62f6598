// Lens and colour correction: undoes barrel distortion and vignetting, then applies a colour matrix and a tone curve.
// In: frames of `width` by `height` linear 8-bit RGB pixels. Out: frames of the same size, for display.
#include <math.h>
#include <stdint.h>

typedef struct { uint8_t c[3]; } Rgb;
typedef struct { int16_t c[3]; } Linear;  // white is 1020
typedef struct { int32_t at; uint8_t fx, fy; uint16_t gain; } Tap;

static int clamp(int v, int low, int high) { return v < low ? low : v > high ? high : v; }

// Makes row y of the corrected frame, by bilinear interpolation at sixteenths of a pixel.
agent Row(int width, int height, int y) {
  interface {
    in<Rgb> input;
    out<Linear> output;
    spec { input[width * height]; output[width] };
  }
  Tap taps[width];
  map {
    double cx = (width - 1) / 2.0, cy = (height - 1) / 2.0;
    for (int x = 0; x < width; x++) {
      double dx = x - cx, dy = y - cy, r2 = (dx * dx + dy * dy) / (cx * cx + cy * cy);
      double scale = 1 + r2 * (0.012 * r2 - 0.07);
      int sx = clamp(16 * (cx + dx * scale) + 0.5, 0, 16 * (width - 1) - 1);
      int sy = clamp(16 * (cy + dy * scale) + 0.5, 0, 16 * (height - 1) - 1);
      taps[x] = (Tap){sy / 16 * width + sx / 16, sx % 16, sy % 16, 1024 * (1 + r2 * (0.3 + 0.1 * r2))};
    }
  }
  void start() exchange(input frame[width * height], output row[width]) {
    for (int x = 0; x < width; x++) {
      Tap t = taps[x];
      const Rgb *p = frame + t.at;
      for (int c = 0; c < 3; c++) {
        int top = p[0].c[c] * (16 - t.fx) + p[1].c[c] * t.fx;
        int bottom = p[width].c[c] * (16 - t.fx) + p[width + 1].c[c] * t.fx;
        row[x].c[c] = (top * (16 - t.fy) + bottom * t.fy) * t.gain >> 16;
      }
    }
  }
}

static const int matrix[3][3] = {{49, -13, -4}, {-7, 45, -6}, {-1, -16, 49}};

agent Colour() {
  interface {
    in<Linear> input;
    out<Linear> output;
    spec { input; output };
  }
  void start() exchange(input x, output y) {
    for (int c = 0; c < 3; c++)
      y.c[c] = clamp((matrix[c][0] * x.c[0] + matrix[c][1] * x.c[1] + matrix[c][2] * x.c[2] + 16) >> 5, 0, 1023);
  }
}

agent Tone() {
  interface {
    in<Linear> input;
    out<Rgb> output;
    spec { input; output };
  }
  uint8_t curve[1024];
  map {
    for (int i = 0; i < 1024; i++) {
      double v = sqrt(i / 1023.0);
      curve[i] = 255 * (0.6 * v + 0.4 * v * v * (3 - 2 * v)) + 0.5;
    }
  }
  void start() exchange(input x, output y) {
    for (int c = 0; c < 3; c++) y.c[c] = curve[x.c[c]];
  }
}

subgraph root(int width = 1030, int height = 582) {
  map {
    agent dup = new Dup<Rgb>(height, width * height), join = new Join<Linear>(height, width);
    for (int y = 0; y < height; y++) chain(dup.output[y], new Row(width, height, y), join.input[y]);
    chain(new StreamReader<Rgb>("-", width * height), dup);
    chain(join, new Colour(), new Tone(), new StreamWriter<Rgb>("-", width * height));
  }
}
