#include "bitstream.h"

#include <stdlib.h>

enum { NAL_SLICE = 1, NAL_IDR = 5, NAL_SEQUENCE = 7, NAL_PICTURE = 8, NAL_IS_REFERENCE = 3 << 5 };
enum { MAIN_PROFILE = 77, COUNTER_BITS = 8, MOST_HEADER_BYTES = 64 };

// Ends the unit, and writes it with a 3 wherever its bytes would look like a start code (clause 7.4.1).
static void write_unit(BitWriter *writer, int header, FILE *file) {
  put(writer, 1, 1);
  const uint8_t *bytes = writer->bytes;
  size_t size = (writer->count + 7) / 8, written = 0;
  fwrite((uint8_t[]){0, 0, 0, 1, header}, 1, 5, file);
  for (size_t at = 2; at < size; at++) {
    if (bytes[at] > 3 || bytes[at - 1] || bytes[at - 2] || at < written + 2) continue;
    fwrite(bytes + written, 1, at - written, file);
    fputc(3, file);
    written = at;
  }
  fwrite(bytes + written, 1, size - written, file);
  writer->count = 0;
}

// By the picture's size alone (table A-1), as the frame rate is not known.
static int level_of(const Layout *layout) {
  static const struct { int level, macroblocks; } levels[] = {{30, 1620}, {31, 3600}, {40, 8192}, {50, 22080}, {51, 36864}};
  int side = max(layout->columns, layout->rows), needed = max(layout->columns * layout->rows, (side * side + 7) / 8);
  for (size_t i = 0; i < sizeof levels / sizeof *levels; i++)
    if (needed <= levels[i].macroblocks) return levels[i].level;
  return 60;
}

// Clause E.1.1. It only tells the decoder how many frames to hold back.
static void put_usability(BitWriter *writer, int references) {
  put(writer, 0, 8);                     // no aspect ratio, overscan, signal type, chroma location, timing, HRD or structure
  put(writer, 1, 1);                     // bitstream_restriction_flag
  put(writer, 1, 1);                     // motion_vectors_over_pic_boundaries_flag
  put_unsigned(writer, 0);               // max_bytes_per_pic_denom
  put_unsigned(writer, 0);               // max_bits_per_mb_denom
  put_unsigned(writer, 12);              // log2_max_mv_length_horizontal
  put_unsigned(writer, 9);               // log2_max_mv_length_vertical
  put_unsigned(writer, references - 1);  // max_num_reorder_frames
  put_unsigned(writer, references);      // max_dec_frame_buffering
}

// Clause 7.3.2.1.1.
static void put_sequence_parameters(BitWriter *writer, const Settings *settings) {
  const Layout *layout = &settings->layout;
  int references = settings->bframes ? 2 : 1;
  int crop[4] = {0, 16 * layout->columns - layout->width, 0, 16 * layout->rows - layout->height};
  put(writer, MAIN_PROFILE, 8);
  put(writer, 0, 8);  // constraint flags
  put(writer, level_of(layout), 8);
  put_unsigned(writer, 0);                 // seq_parameter_set_id
  put_unsigned(writer, COUNTER_BITS - 4);  // log2_max_frame_num_minus4
  put_unsigned(writer, 0);                 // pic_order_cnt_type
  put_unsigned(writer, COUNTER_BITS - 4);  // log2_max_pic_order_cnt_lsb_minus4
  put_unsigned(writer, references);
  put(writer, 0, 1);  // gaps_in_frame_num_value_allowed_flag
  put_unsigned(writer, layout->columns - 1);
  put_unsigned(writer, layout->rows - 1);
  put(writer, 1, 1);  // frame_mbs_only_flag
  put(writer, 1, 1);  // direct_8x8_inference_flag
  put(writer, crop[1] || crop[3], 1);
  for (int side = 0; side < 4 && (crop[1] || crop[3]); side++) put_unsigned(writer, crop[side] / 2);
  put(writer, 1, 1);  // vui_parameters_present_flag
  put_usability(writer, references);
}

// Clause 7.3.2.2.
static void put_picture_parameters(BitWriter *writer, const Settings *settings) {
  put_unsigned(writer, 0);  // pic_parameter_set_id
  put_unsigned(writer, 0);  // seq_parameter_set_id
  put(writer, 0, 2);        // CAVLC, and no fields
  put_unsigned(writer, 0);  // one slice group
  put_unsigned(writer, 0);  // one picture in list 0
  put_unsigned(writer, 0);  // and in list 1
  put(writer, 0, 3);        // no weighted prediction
  put_signed(writer, settings->luma.qp - 26);
  put_signed(writer, 0);  // pic_init_qs_minus26
  put_signed(writer, 0);  // chroma_qp_index_offset
  put(writer, 0, 3);      // default deblocking, unconstrained intra prediction, no redundant pictures
}

// Clause 7.3.3.
static void put_slice_header(BitWriter *writer, Picture picture) {
  static const uint8_t slice_types[] = {[P_PICTURE] = 5, [B_PICTURE] = 6, [I_PICTURE] = 7};
  put_unsigned(writer, 0);  // first_mb_in_slice
  put_unsigned(writer, slice_types[picture.type]);
  put_unsigned(writer, 0);  // pic_parameter_set_id
  put(writer, picture.frame_num, COUNTER_BITS);
  if (picture.type == I_PICTURE) put_unsigned(writer, picture.idr_id);
  put(writer, picture.order, COUNTER_BITS);
  if (picture.type == B_PICTURE) put(writer, 1, 1);  // direct_spatial_mv_pred_flag
  // The lists keep their default lengths and orders, and references leave by the sliding window.
  put(writer, 0, picture.type == I_PICTURE ? 2 : 3);
  put_signed(writer, 0);  // slice_qp_delta
}

static bool make_room(Slice *slice) {
  size_t needed = slice->writer.count / 8 + MOST_HEADER_BYTES + MOST_MACROBLOCK_BYTES;
  if (needed <= slice->capacity) return true;
  uint8_t *larger = realloc(slice->writer.bytes, 2 * needed);
  if (!larger) return false;
  slice->writer.bytes = larger;
  slice->capacity = 2 * needed;
  return true;
}

static bool end_slice(const Settings *settings, int picture_type, Slice *slice, FILE *file) {
  static const uint8_t headers[] = {
    [I_PICTURE] = NAL_IS_REFERENCE | NAL_IDR, [P_PICTURE] = NAL_IS_REFERENCE | NAL_SLICE, [B_PICTURE] = NAL_SLICE};
  if (picture_type == I_PICTURE) {
    uint8_t bytes[MOST_HEADER_BYTES];
    BitWriter writer = {.bytes = bytes};
    put_sequence_parameters(&writer, settings);
    write_unit(&writer, NAL_IS_REFERENCE | NAL_SEQUENCE, file);
    put_picture_parameters(&writer, settings);
    write_unit(&writer, NAL_IS_REFERENCE | NAL_PICTURE, file);
  }
  if (slice->skipped) put_unsigned(&slice->writer, slice->skipped);
  slice->skipped = 0;
  write_unit(&slice->writer, headers[picture_type], file);
  return fflush(file) == 0 && !ferror(file);
}

bool append_macroblock(const Settings *settings, const Bits *bits, Slice *slice, FILE *file) {
  Place place = bits->place;
  if (!make_room(slice)) return false;
  BitWriter writer = slice->writer;
  if (place.column == 0 && place.row == 0) put_slice_header(&writer, place.picture);
  if (bits->count && place.picture.type != I_PICTURE) put_unsigned(&writer, slice->skipped);
  slice->skipped = bits->count ? 0 : slice->skipped + 1;
  if (bits->pcm_type) {
    put_unsigned(&writer, bits->pcm_type);
    put(&writer, 0, -writer.count & 7);  // pcm_alignment_zero_bit
  }
  for (int at = 0; at < bits->count; at += 32) {
    const uint8_t *next = bits->bytes + at / 8;
    uint32_t word = (uint32_t)next[0] << 24 | next[1] << 16 | next[2] << 8 | next[3];
    int length = min(bits->count - at, 32);
    put(&writer, word >> (32 - length), length);
  }
  slice->writer = writer;
  bool is_last = place.column == settings->layout.columns - 1 && place.row == settings->layout.rows - 1;
  return !is_last || end_slice(settings, place.picture.type, slice, file);
}
