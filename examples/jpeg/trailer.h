// Finds the next image in what follows one: a motion photo's video, a camera's notes, a web camera's boundaries.
// Such data has a start marker by chance every 64 KiB, so one counts only if it leads to a segment that is no accident.
#pragma once
#include <stdbool.h>

#include "format.h"

// The marker and the length of a segment with one table of 8-bit steps.
#define HEAD_OF_QUANTISERS 0xFFDB0043u

// Offsets start above zero, which stands for none.
typedef struct {
  uint64_t latest;  // the last eight bytes
  int64_t next;
  int64_t starts[2];  // where a segment would start: after the last start marker, and after `opaque`
  int64_t opaque;     // the last segment on the way whose contents may be anything
  int64_t stray;      // the last quantisation table that no start marker leads to
  // What was found: a segment, of whose `length` bytes the first `known` are the last of `latest`.
  int marker, length, known;
} Trailer;

typedef enum { NO_IMAGE, IMAGE, IMAGE_WITHOUT_START } Finding;

static inline bool is_table_or_frame(int marker, int length) {
  if (marker == QUANTISATION_TABLES) return length >= 65 && length <= 4 * 129 && length % 64 <= 4;
  if (marker == HUFFMAN_TABLES) return length >= 17 && length <= 8 * (17 + 256);
  if (marker == RESTART_INTERVAL) return length == 2;
  return marker >= BASELINE && marker <= LAST_FRAME_KIND && length >= 9 && length <= 18 && length % 3 == 0;
}

// The parser needs two of these segments, and Exif's may hold a thumbnail that would pass for the image.
static inline bool is_signature(uint32_t word) {
  static const uint8_t names[][5] = { "JFIF", "Exif", "Adob", "Phot" };
  for (int i = 0; i < 4; i++)
    if (word == (uint32_t)(names[i][0] << 24 | names[i][1] << 16 | names[i][2] << 8 | names[i][3])) return true;
  return false;
}

static inline Finding search_trailer(Trailer *trailer, int byte) {
  uint32_t word = trailer->latest = trailer->latest << 8 | byte;
  int64_t next = ++trailer->next;
  bool is_head = false;
  for (int i = 0; i < 2; i++) {
    // Any number of 0xFF may come before a marker.
    if (trailer->starts[i] == next - 2 && (uint16_t)word == 0xFFFF) trailer->starts[i]++;
    is_head |= trailer->starts[i] == next - 4 && word >> 24 == 0xFF;
  }
  if ((uint16_t)word == (0xFF00 | START_OF_IMAGE)) trailer->starts[0] = next;
  if (is_head) {
    int marker = trailer->marker = word >> 16 & 0xFF, length = trailer->length = (int)(word & 0xFFFF) - 2;
    if (is_table_or_frame(marker, length)) return IMAGE;
    if (length >= 0 && (marker == COMMENT || (marker >= JFIF && marker <= LAST_APPLICATION)))
      trailer->opaque = next - 4, trailer->starts[1] = next + length;
  } else if (word == HEAD_OF_QUANTISERS) {
    trailer->stray = next - 4;
  }
  if (trailer->opaque && trailer->opaque == next - 8 && trailer->length >= 4 && is_signature(word)) {
    trailer->known = 4;
    return IMAGE;
  }
  return trailer->stray && trailer->stray == next - 70 && byte == 0xFF ? IMAGE_WITHOUT_START : NO_IMAGE;
}
