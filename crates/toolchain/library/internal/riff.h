// The headers and sample encodings of WAV files.
#pragma once
#include <fcntl.h>
#include <math.h>

#include "files.h"

enum { SC_WAV_PCM = 1, SC_WAV_FLOAT = 3, SC_WAV_A_LAW = 6, SC_WAV_MU_LAW = 7, SC_WAV_EXTENSIBLE = 0xfffe };

#define SC_WAV_UNKNOWN UINT64_MAX

typedef struct {
  int encoding, channels, rate, sample_bytes;
  _Bool is_big_endian;
  uint64_t data_bytes;
} sc_wav_header;

static inline uint64_t sc_wav_number(const uint8_t *bytes, int size, int is_big_endian) {
  uint64_t number = 0;
  for (int i = 0; i < size; i++) number = number << 8 | bytes[is_big_endian ? i : size - 1 - i];
  return number;
}

// Pipes cannot seek.
static inline void sc_wav_skip(sc_media file, uint64_t size) {
  uint8_t chunk[SC_CHUNK_BYTES];
  for (size_t count; size; size -= count) sc_read_all(file, chunk, count = sc_smaller(size, sizeof chunk));
}

static inline void sc_wav_parse_format(sc_media file, const uint8_t *chunk, uint64_t size, sc_wav_header *header) {
  const int big = header->is_big_endian, tag = (int)sc_wav_number(chunk, 2, big);
  if (size < (tag == SC_WAV_EXTENSIBLE ? 40 : 16)) sc_fail("%s: the `fmt` chunk is too short", file.name);
  // Writers differ in how they turn the subformat's first number round, and its other half is zero either way.
  header->encoding = tag != SC_WAV_EXTENSIBLE ? tag : (int)(sc_wav_number(chunk + 24, 2, big) | sc_wav_number(chunk + 26, 2, big));
  header->channels = (int)sc_wav_number(chunk + 2, 2, big);
  header->rate = (int)(sc_wav_number(chunk + 4, 4, big) & INT32_MAX);
  const int block = (int)sc_wav_number(chunk + 12, 2, big), bits = (int)sc_wav_number(chunk + 14, 2, big);
  const int encoding = header->encoding, bytes = header->sample_bytes = header->channels ? block / header->channels : 0;
  if (encoding != SC_WAV_PCM && encoding != SC_WAV_FLOAT && encoding != SC_WAV_A_LAW && encoding != SC_WAV_MU_LAW)
    sc_fail("%s is compressed (format 0x%04x); convert it to PCM", file.name, encoding);
  if (!bytes || !header->rate || bytes * header->channels != block || bits > 8 * bytes)
    sc_fail("%s: the `fmt` chunk is damaged: %d channels of %d bits in %d bytes, at %d Hz", file.name,
            header->channels, bits, block, header->rate);
  if (encoding == SC_WAV_PCM ? bytes > 8 : encoding == SC_WAV_FLOAT ? bytes != 4 && bytes != 8 : bytes != 1)
    sc_fail("%s has samples of %d bytes, which its encoding does not allow", file.name, bytes);
}

// What writers put for the size of the data when they cannot come back to it. SoX rounds its own down to whole frames.
static inline int sc_wav_is_placeholder(uint64_t size, int frame_bytes) {
  return size == 0xffffffff || size == 0x80000000 || size == 0x7fffffff || (size <= 0x7ffff000 && size + frame_bytes > 0x7ffff000);
}

// Reads up to the first sample.
static inline sc_wav_header sc_wav_read_header(sc_media file) {
  uint8_t head[12], chunk[40];
  size_t count = sc_read_some(file, head, sizeof head);
  if (!count) sc_fail("%s is empty", file.name);
  const int is_long = count == sizeof head && (!memcmp(head, "RF64", 4) || !memcmp(head, "BW64", 4));
  const int big = count == sizeof head && !memcmp(head, "RIFX", 4);
  if (count < sizeof head || !(is_long || big || !memcmp(head, "RIFF", 4)) || memcmp(head + 8, "WAVE", 4))
    sc_fail("%s is not a WAV file", file.name);
  sc_wav_header header = {0, 0, 0, 0, big, 0};
  uint64_t riff_bytes = sc_wav_number(head + 4, 4, big), long_size = 0, offset = 4, size;
  for (;; offset += 8 + size + size % 2) {
    if (sc_read_some(file, head, 8) < 8) sc_fail("%s has no `data` chunk", file.name);
    size = sc_wav_number(head + 4, 4, big);
    if (!memcmp(head, "data", 4)) break;
    memset(chunk, 0, sizeof chunk);
    sc_read_all(file, chunk, count = sc_smaller(size, sizeof chunk));
    sc_wav_skip(file, size - count + size % 2);
    if (!memcmp(head, "fmt ", 4)) sc_wav_parse_format(file, chunk, size, &header);
    if (!memcmp(head, "ds64", 4)) riff_bytes = sc_wav_number(chunk, 8, 0), long_size = sc_wav_number(chunk + 8, 8, 0);
  }
  if (!header.channels) sc_fail("%s has no `fmt` chunk before its data", file.name);
  const int is_told_apart = is_long && size == 0xffffffff;
  header.data_bytes = is_told_apart ? long_size : size;
  // A size of 0 is true only if the file's own size says that something else follows.
  const int is_unset = !header.data_bytes && (riff_bytes <= offset + 8 || riff_bytes >= 0x7fffffff);
  if (is_unset || (!is_told_apart && sc_wav_is_placeholder(size, header.channels * header.sample_bytes)))
    header.data_bytes = SC_WAV_UNKNOWN;
  return header;
}

// Full scale is 1. The two laws are those of ITU-T G.711.
static inline double sc_wav_decode(const sc_wav_header *header, const uint8_t *bytes) {
  const int size = header->sample_bytes;
  const uint64_t raw = sc_wav_number(bytes, size, header->is_big_endian);
  if (header->encoding == SC_WAV_PCM) return size == 1 ? ((int)raw - 128) / 128.0 : (int64_t)(raw << (64 - 8 * size)) * 0x1p-63;
  if (header->encoding == SC_WAV_FLOAT) {
    const uint32_t low = (uint32_t)raw;
    float narrow;
    double wide;
    memcpy(&narrow, &low, sizeof narrow);
    memcpy(&wide, &raw, sizeof wide);
    return size == 4 ? narrow : wide;
  }
  const int is_a_law = header->encoding == SC_WAV_A_LAW, code = (int)raw ^ (is_a_law ? 0x55 : 0x7f);
  const int segment = code >> 4 & 7, step = 2 * (code & 15) + 1;
  const int level = !is_a_law ? ((step + 32) << (segment + 2)) - 132 : segment ? (step + 32) << (segment + 2) : step << 3;
  return (code & 128 ? level : -level) / 32768.0;
}

// The nearest integer of that many bytes, with full scale at its end.
static inline int32_t sc_wav_quantise(double value, int bytes) {
  const double full = (double)(1LL << (8 * bytes - 1)), scaled = rint(value * full);
  return (int32_t)(scaled >= full ? full - 1 : scaled > -full ? scaled : scaled <= -full ? -full : 0);
}

static inline uint8_t *sc_wav_put(uint8_t *end, uint64_t number, int size) {
  for (int i = 0; i < size; i++) *end++ = (uint8_t)(number >> 8 * i);
  return end;
}

static inline uint8_t *sc_wav_put_text(uint8_t *end, const char *text, size_t size) {
  return (uint8_t *)memcpy(end, text, size) + size;
}

static inline uint8_t *sc_wav_encode(const sc_wav_header *header, double value, uint8_t *end) {
  const int size = header->sample_bytes;
  if (header->encoding == SC_WAV_PCM) return sc_wav_put(end, sc_wav_quantise(value, size) + (size == 1 ? 128 : 0), size);
  const float narrow = (float)value;
  uint32_t low;
  uint64_t raw;
  memcpy(&low, &narrow, sizeof low);
  memcpy(&raw, &value, sizeof raw);
  return sc_wav_put(end, size == 4 ? low : raw, size);
}

static inline void sc_wav_write_header(sc_media file, const sc_wav_header *header) {
  const int is_pcm = header->encoding == SC_WAV_PCM, bits = 8 * header->sample_bytes;
  const int is_extensible = header->channels > 2 || (is_pcm && bits > 16), block = header->channels * header->sample_bytes;
  const int format_bytes = is_extensible ? 40 : is_pcm ? 16 : 18, is_known = header->data_bytes != SC_WAV_UNKNOWN;
  const uint64_t size = header->data_bytes;
  uint8_t bytes[80], *end = sc_wav_put_text(bytes, "RIFF", 4);
  end = sc_wav_put(end, is_known ? 20 + format_bytes + (is_pcm ? 0 : 12) + size + size % 2 : size, 4);
  end = sc_wav_put(sc_wav_put_text(end, "WAVEfmt ", 8), format_bytes, 4);
  end = sc_wav_put(sc_wav_put(end, is_extensible ? SC_WAV_EXTENSIBLE : header->encoding, 2), header->channels, 2);
  end = sc_wav_put(sc_wav_put(end, header->rate, 4), (uint64_t)header->rate * block, 4);
  end = sc_wav_put(sc_wav_put(end, block, 2), bits, 2);
  if (format_bytes > 16) end = sc_wav_put(end, format_bytes - 18, 2);
  if (is_extensible) {
    const int speakers = header->channels == 1 ? 4 : header->channels == 2 ? 3 : 0;
    end = sc_wav_put(sc_wav_put(sc_wav_put(end, bits, 2), speakers, 4), header->encoding, 4);
    end = sc_wav_put_text(end, "\x00\x00\x10\x00\x80\x00\x00\xaa\x00\x38\x9b\x71", 12);
  }
  if (!is_pcm) end = sc_wav_put(sc_wav_put(sc_wav_put_text(end, "fact", 4), 4, 4), is_known ? size / block : 0, 4);
  end = sc_wav_put(sc_wav_put_text(end, "data", 4), size, 4);
  sc_write_all(file, bytes, end - bytes);
}

// Puts the true sizes into the header at `start`, if the file lets us and they fit.
static inline void sc_wav_complete(sc_media file, const sc_wav_header *header, int64_t start) {
  if (start < 0 || fcntl(fileno(file.stream), F_GETFL) & O_APPEND || header->data_bytes > UINT32_MAX - 80) return;
  if (header->data_bytes % 2) sc_write_all(file, "", 1);
  sc_check_written(file, fseeko(file.stream, start, SEEK_SET) == 0);
  sc_wav_write_header(file, header);
  sc_check_written(file, fseeko(file.stream, 0, SEEK_END) == 0);
}
