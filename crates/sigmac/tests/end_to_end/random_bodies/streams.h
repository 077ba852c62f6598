// Runs a pipeline in plain C: each agent takes the whole of its input at once.
#include <stdio.h>

typedef struct {
  uint8_t *bytes;
  size_t size;
} Stream;

static Stream zeros(size_t size) { return (Stream){ calloc(size, 1), size }; }

static Stream load(const char *path, size_t size) {
  Stream stream = zeros(size);
  FILE *file = fopen(path, "rb");
  if (!file || fread(stream.bytes, 1, size, file) != size || fclose(file)) abort();
  return stream;
}

static void save(const char *path, Stream stream) {
  FILE *file = fopen(path, "wb");
  if (!file || fwrite(stream.bytes, 1, stream.size, file) != stream.size || fclose(file)) abort();
}

// With a window's zeros before it.
static Stream delayed(Stream stream, size_t window) {
  Stream result = zeros(window + stream.size);
  memcpy(result.bytes + window, stream.bytes, stream.size);
  return result;
}

static Stream split(Stream stream, int branch, int branches, size_t chunk) {
  Stream result = zeros(stream.size / branches);
  for (size_t at = 0; at < result.size; at += chunk)
    memcpy(result.bytes + at, stream.bytes + at * branches + branch * chunk, chunk);
  return result;
}

static Stream join(const Stream *streams, int branches, size_t chunk) {
  Stream result = zeros(streams[0].size * branches);
  for (size_t turn = 0; turn < result.size / chunk; turn++)
    memcpy(result.bytes + turn * chunk, streams[turn % branches].bytes + turn / branches * chunk, chunk);
  return result;
}
