// WavReader<T> and WavWriter<T>: sound as WAV files.
#pragma once
#include "internal/numbers.h"
#include "internal/riff.h"

typedef struct {
  int channels, rate;
  int bits;          // that a sample takes in the file
  long long frames;  // -1 if the header does not tell
} WavFormat;

#define SC_IS_SOUND(T) (SC_IS(T, int16_t) || SC_IS(T, int32_t) || SC_IS_REAL(T))

// The format of a file, for a `map` to shape the graph by.
static inline WavFormat wav_probe(const char *path) {
  sc_media file = sc_open_to_probe(path);
  sc_wav_header header = sc_wav_read_header(file);
  sc_close_input(file);
  long long frames = header.data_bytes == SC_WAV_UNKNOWN ? -1 : (long long)(header.data_bytes / header.channels / header.sample_bytes);
  return (WavFormat){header.channels, header.rate, 8 * header.sample_bytes, frames};
}

// Gives `frames` frames at a time, each a sample of every channel, and completes the last block with silence.
// Full scale is that of the integer T, or 1.0. A rate of 0 accepts any.
agent WavReader<T>(const char *path, int channels, int rate, int frames = 1) {
  interface {
    out<T> output;
    spec { output[samples] };
  }
  _Static_assert(SC_IS_SOUND(T), "WavReader is for int16_t, int32_t, float and double");
  long long samples = (long long)sc_positive(channels, "channels") * sc_positive(frames, "frames");
  sc_media file;
  sc_wav_header header;
  uint64_t bytes_read;
  map { sc_declare_file(path, 0); }
  init { file = sc_open_input(path); }
  fini { sc_close_input(file); }

  void begin() {
    header = sc_wav_read_header(file);
    if (header.channels != channels)
      sc_fail("%s has %d channel%s, and the program is built for %d", file.name, header.channels,
              header.channels == 1 ? "" : "s", channels);
    if (rate && header.rate != rate) sc_fail("%s is at %d Hz, and the program is built for %d Hz", file.name, header.rate, rate);
  }
  // Returns how many it got.
  size_t read_samples(T *sound, size_t count) {
    uint8_t chunk[SC_CHUNK_BYTES];
    const size_t size = header.sample_bytes, wanted = sc_smaller(header.data_bytes - bytes_read, count * size);
    const size_t got = sc_read_some(file, chunk, wanted);
    if (got < wanted && header.data_bytes != SC_WAV_UNKNOWN) sc_fail("%s is cut short", file.name);
    bytes_read += got;
    for (size_t i = 0; i < got / size; i++) {
      const double value = sc_wav_decode(&header, chunk + i * size);
      sound[i] = SC_IS_REAL(T) ? (T)value : (T)sc_wav_quantise(value, sizeof(T));
    }
    return got / size;
  }
  void start() exchange(output sound[samples]) {
    if (!header.channels) begin();
    size_t filled = 0;
    for (size_t count = 0, got = 0; got == count && filled < (size_t)samples; filled += got)
      got = read_samples(sound + filled, count = sc_smaller(samples - filled, SC_CHUNK_BYTES / 8));
    if (filled == (size_t)samples) return;
    // One byte may be the padding of a chunk of odd size.
    if (bytes_read % ((size_t)channels * header.sample_bytes) > (bytes_read % 2 == 0)) sc_fail("%s ends inside a frame", file.name);
    filled -= filled % channels;
    if (!filled) sc_end();
    memset(sound + filled, 0, (samples - filled) * sizeof(T));
  }
}

// Takes frames as WavReader gives them. Samples are floats if T is one and they have 32 or 64 bits, else integers.
agent WavWriter<T>(const char *path, int channels, int rate, int bits = 8 * (int)sizeof(T), int frames = 1) {
  interface {
    in<T> input;
    spec { input[samples] };
  }
  _Static_assert(SC_IS_SOUND(T), "WavWriter is for int16_t, int32_t, float and double");
  long long samples = (long long)sc_positive(channels, "channels") * sc_positive(frames, "frames");
  sc_wav_header header = {SC_IS_REAL(T) && bits >= 32 ? SC_WAV_FLOAT : SC_WAV_PCM, channels, rate, bits / 8, 0, SC_WAV_UNKNOWN};
  sc_media file;
  int64_t header_offset;
  map {
    sc_positive(rate, "rate");
    if (bits != 8 && bits != 16 && bits != 24 && bits != 32 && !(bits == 64 && SC_IS_REAL(T)))
      sc_fail("`bits` must be 8, 16, 24 or 32, or 64 for floats, not %d", bits);
    if (channels > 65535 / (bits / 8)) sc_fail("a WAV file cannot hold %d channels of %d bits", channels, bits);
    sc_declare_file(path, 1);
  }
  fini {
    if (!file.stream) begin();
    sc_wav_complete(file, &header, header_offset);
    sc_close_output(file);
  }

  // Not in `init`, so that a bad input leaves the file as it was.
  void begin() {
    file = sc_open_output(path);
    header_offset = ftello(file.stream);
    sc_wav_write_header(file, &header);
    header.data_bytes = 0;
  }
  void start() exchange(input sound[samples]) {
    if (!file.stream) begin();
    const double scale = SC_IS_REAL(T) ? 1 : 1 / (SC_MOST(T) + 1.0);
    uint8_t chunk[SC_CHUNK_BYTES];
    for (size_t done = 0, count; done < (size_t)samples; done += count) {
      uint8_t *end = chunk;
      count = sc_smaller(samples - done, SC_CHUNK_BYTES / 8);
      for (size_t i = 0; i < count; i++) end = sc_wav_encode(&header, sound[done + i] * scale, end);
      sc_write_all(file, chunk, end - chunk);
    }
    header.data_bytes += samples * header.sample_bytes;
  }
}
