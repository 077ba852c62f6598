// From blocks of samples to rows of pixels.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format.h"

// Puts blocks in their places, and sends each row of the image what it needs of each component.
agent Unblock() {
  interface {
    in<Frame> frames;
    in<uint8_t> input;
    out<Row> rows;
    out<uint8_t> output;
    spec dynamic;
  }
  Frame frame;
  // The last two rows of units, as a blend reaches one line into the next.
  uint8_t *planes[MOST_COMPONENTS];

  uint8_t *line(int c, int y) { return planes[c] + (size_t)(y % (16 * frame.down[c])) * 8 * frame.across[c] * frame.units_across; }

  void take_frame() exchange(frames f) { frame = f; }
  void take_unit(int x, int y) exchange(input samples[64 * frame.blocks_per_unit]) {
    const uint8_t *block = samples;
    for (int c = 0; c < frame.components; c++) {
      int across = frame.across[c], down = frame.down[c], pitch = 8 * across * frame.units_across;
      uint8_t *corner = line(c, 8 * down * y) + 8 * across * x;
      for (int v = 0; v < down; v++)
        for (int h = 0; h < across; h++, block += 64)
          for (int i = 0; i < 8; i++) memcpy(corner + (8 * v + i) * pitch + 8 * h, block + 8 * i, 8);
    }
  }
  void send_header(Row row) exchange(rows r) { r = row; }
  void send_line(const uint8_t *from, int count) exchange(output to[count]) { memcpy(to, from, count); }

  void send_row(int y) {
    Row row = { .width = frame.width, .components = frame.components };
    for (int c = 0; c < frame.components; c++) {
      int stretch = frame.most_across / frame.across[c], tall = frame.most_down / frame.down[c];
      int samples = divide_up(frame.width, stretch);
      // The standard leaves open when to interpolate, so this follows libjpeg.
      int smooth = stretch == 1 || (stretch == 2 && tall <= 2 && samples > 2);
      row.lines[c] = (Line){ samples, stretch, smooth, smooth && tall == 2 };
    }
    send_header(row);
    for (int c = 0; c < frame.components; c++) {
      int tall = frame.most_down / frame.down[c], near = y / tall, far = near + (y % 2 ? 1 : -1);
      if (far < 0 || far == divide_up(frame.height, tall)) far = near;
      send_line(line(c, near), row.lines[c].samples);
      if (row.lines[c].blends) send_line(line(c, far), row.lines[c].samples);
    }
  }

  void start() {
    take_frame();
    for (int c = 0; c < frame.components; c++) {
      planes[c] = realloc(planes[c], (size_t)128 * frame.down[c] * frame.across[c] * frame.units_across);
      if (!planes[c]) sc_fail("out of memory");
    }
    for (int y = 0, sent = 0; y < frame.units_down; y++) {
      for (int x = 0; x < frame.units_across; x++) take_unit(x, y);
      int ready = y + 1 < frame.units_down ? 8 * frame.most_down * (y + 1) - 1 : frame.height;
      while (sent < ready) send_row(sent++);
    }
  }

  fini {
    for (int c = 0; c < MOST_COMPONENTS; c++) free(planes[c]);
  }
}

// Where a sample stands for two pixels, each takes three quarters of it and one of its nearer neighbour, across and down.
static void stretch_line(Line line, const uint8_t *restrict near, uint8_t *restrict out, int width) {
  const uint8_t *far = line.blends ? near + line.samples : near;
  int last = line.samples - 1;
  if (line.stretch == 1) {
    for (int x = 0; x < width; x++) out[x] = (3 * near[x] + far[x] + 2) >> 2;
  } else if (line.smooth) {
    out[0] = (3 * near[0] + far[0] + 2) >> 2;
    for (int x = 0; x < last; x++) {
      uint16_t left = 3 * near[x] + far[x], right = 3 * near[x + 1] + far[x + 1];
      out[2 * x + 1] = (uint16_t)(3 * left + right + 7) >> 4;
      out[2 * x + 2] = (uint16_t)(left + 3 * right + 8) >> 4;
    }
    if (width % 2 == 0) out[width - 1] = (3 * near[last] + far[last] + 2) >> 2;
  } else {
    for (int x = 0; x < width; x++) out[x] = near[x / line.stretch];
  }
}

// Each row stands alone, so this process can be split.
agent Upsample() {
  interface {
    in<Row> rows;
    in<uint8_t> input;
    out<uint8_t> planes[MOST_COMPONENTS];
    spec dynamic;
  }
  Row take_row() exchange(rows r) { return r; }
  void stretch(int c, Line line, int width) exchange(input x[line.samples * (1 + line.blends)], planes[c] y[width]) {
    stretch_line(line, x, y, width);
  }
  void colourless(int c, int width) exchange(planes[c] y[width]) { memset(y, 128, width); }
  void start() {
    Row row = take_row();
    for (int c = 0; c < MOST_COMPONENTS; c++) {
      if (c < row.components) stretch(c, row.lines[c], row.width);
      else colourless(c, row.width);
    }
  }
}

static uint8_t to_byte(int value) { return value < 0 ? 0 : value > 255 ? 255 : value; }

// The matrix of JFIF, in units of 1 / 65536.
agent Colour() {
  interface {
    in<uint8_t> planes[MOST_COMPONENTS];
    out<Pixel> output;
    spec { planes[][1]; output };
  }
  void start() exchange(planes[] x[1], output pixel) {
    int luma = x[0][0], blue = x[1][0] - 128, red = x[2][0] - 128;
    pixel.red = to_byte(luma + ((91881 * red + 32768) >> 16));
    pixel.green = to_byte(luma + ((32768 - 22554 * blue - 46802 * red) >> 16));
    pixel.blue = to_byte(luma + ((116130 * blue + 32768) >> 16));
  }
}

// Writes each image as a binary PPM.
agent Raster() {
  interface {
    in<Frame> frames;
    in<Pixel> input;
    out<uint8_t> output;
    spec dynamic;
  }
  Frame take_frame() exchange(frames f) { return f; }
  void send_text(const char *text, int length) exchange(output to[length]) { memcpy(to, text, length); }
  void pass_row(int width) exchange(input from[width], output to[sizeof(Pixel) * width]) { memcpy(to, from, sizeof(Pixel) * width); }
  void start() {
    Frame frame = take_frame();
    char header[32];
    send_text(header, snprintf(header, sizeof header, "P6\n%d %d\n255\n", frame.width, frame.height));
    for (int y = 0; y < frame.height; y++) pass_row(frame.width);
  }
}
