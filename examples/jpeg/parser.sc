// Reads segments and Huffman codes, as ITU-T T.81 defines them for sequential 8-bit images.
// For each image it sends the frame, then each block's coefficients and quantisation steps, in the order of the units.
#include <stdlib.h>
#include <string.h>

#include "format.h"
#include "huffman.h"
#include "typical_codes.h"

typedef int16_t Coefficients[64];

typedef struct {
  int name, table;
  int first_block;  // of a unit
  bool scanned;
  // During a scan:
  const Code *direct, *alternating;
  int prediction;
} Component;

agent Parser() {
  interface {
    in<Piece> pieces;
    in<uint8_t> input;
    out<Frame> frames[2];
    out<int16_t> coefficients;
    out<uint16_t> steps;
    spec dynamic;
  }
  int images;
  bool in_image;
  // Tables outlast an image, as an abbreviated stream expects.
  Code codes[2][4];
  bool codes_are_inherited, codes_are_new;  // untried ones from an earlier image; from this one
  uint16_t tables[4][64];
  bool table_defined[4];
  // Of the image under way:
  Frame frame;
  Component components[MOST_COMPONENTS];
  uint16_t unit_steps[MOST_BLOCKS][64];
  int restart_interval;
  bool is_jfif, is_rgb;
  Coefficients *held;  // all blocks, where components come in scans of their own
  Piece piece;  // the next, if `looked_ahead`
  bool looked_ahead;
  // A segment or coded data, of which `next` to `end` is unread.
  uint8_t buffer[LONGEST_SEGMENT];
  const uint8_t *next, *end;

  void take_piece() exchange(pieces p) { piece = p; }
  void take_bytes(uint8_t *to, int length) exchange(input from[length]) { end = (uint8_t *)memcpy(to, from, length) + length; }
  void send_frame() exchange(frames[] to[1]) { to[0][0] = to[1][0] = frame; }
  void send_unit(Coefficients *blocks, int count) exchange(coefficients c[64 * count], steps s[64 * count]) {
    memcpy(c, blocks, count * sizeof *blocks);
    memcpy(s, unit_steps, count * sizeof *unit_steps);
  }

  void refuse(const char *why) { sc_fail("image %d: %s", images, why); }

  int segment_byte() {
    if (next == end) refuse("corrupt: a segment is shorter than its contents");
    return *next++;
  }

  int segment_word() {
    int high = segment_byte();
    return high << 8 | segment_byte();
  }

  int peek_marker() {
    if (!looked_ahead) take_piece();
    looked_ahead = true;
    return piece.marker;
  }

  // Leaves the marker's segment in the buffer.
  int next_marker() {
    if (peek_marker() == CODED_DATA) refuse("corrupt: data where a marker should be");
    looked_ahead = false;
    take_bytes(buffer, piece.length);
    next = buffer;
    return piece.marker;
  }

  void read_quantisation_tables() {
    while (next < end) {
      int kind = segment_byte(), number = kind & 15;
      if (number > 3 || kind >> 4 > 1) refuse("corrupt quantisation table");
      for (int i = 0; i < 64; i++) tables[number][zigzag[i]] = kind >> 4 ? segment_word() : segment_byte();
      table_defined[number] = true;
    }
  }

  void read_huffman_tables() {
    while (next < end) {
      int kind = segment_byte(), total = 0;
      uint8_t counts[LONGEST_CODE];
      for (int i = 0; i < LONGEST_CODE; i++) total += counts[i] = segment_byte();
      if (kind >> 4 > 1 || (kind & 15) > 3 || total > 256) refuse("corrupt Huffman table");
      Code *code = &codes[kind >> 4][kind & 15];
      for (int i = 0; i < total; i++) code->symbols[i] = segment_byte();
      if (!define_code(code, counts)) refuse("corrupt Huffman table");
    }
  }

  void define_typical_codes() {
    const uint8_t *unread = next, *unread_end = end;
    next = typical_codes, end = typical_codes + sizeof typical_codes;
    read_huffman_tables();
    next = unread, end = unread_end;
  }

  init { define_typical_codes(); }

  void read_frame() {
    if (frame.components) refuse("corrupt: a second frame header");
    if (segment_byte() != 8) refuse("only 8-bit samples are supported");
    frame.height = segment_word();
    frame.width = segment_word();
    frame.components = segment_byte();
    if (!frame.width || !frame.height) refuse("corrupt or unsupported: the frame header gives no size");
    if (frame.components != 1 && frame.components != 3) refuse("only grey and YCbCr images are supported");
    for (int c = 0; c < frame.components; c++) {
      int name = segment_byte(), sampling = segment_byte(), table = segment_byte();
      int across = sampling >> 4, down = sampling & 15;
      if (across < 1 || across > 4 || down < 1 || down > 4 || table > 3) refuse("corrupt frame header");
      if (frame.components == 1) across = down = 1;
      components[c] = (Component){ .name = name, .table = table, .first_block = frame.blocks_per_unit };
      frame.across[c] = across, frame.down[c] = down;
      frame.blocks_per_unit += across * down;
      if (across > frame.most_across) frame.most_across = across;
      if (down > frame.most_down) frame.most_down = down;
    }
    for (int c = 0; c < frame.components; c++)
      if (frame.blocks_per_unit > MOST_BLOCKS || frame.most_across % frame.across[c] || frame.most_down % frame.down[c])
        refuse("unsupported sampling factors");
    frame.units_across = divide_up(frame.width, 8 * frame.most_across);
    frame.units_down = divide_up(frame.height, 8 * frame.most_down);
  }

  // Of application segments, only these two say something about the colours.
  void read_colour_hint(int kind) {
    uint8_t head[12] = { 0 };
    for (int i = 0; i < 12 && next < end; i++) head[i] = segment_byte();
    if (kind == JFIF && !memcmp(head, "JFIF", 5)) is_jfif = true;
    if (kind == ADOBE && !memcmp(head, "Adobe", 5)) is_rgb = head[11] == 0;
  }

  // Moves the unread coded data to the front, and makes it `wanted` bytes or more, or else adds zeros.
  void top_up(Bits *in, int wanted) {
    int unread = end - in->next;
    if (unread >= 0) {
      in->next = memmove(buffer, in->next, unread);
      end = buffer + unread;
    }
    while (end - in->next < wanted && peek_marker() == CODED_DATA) {
      looked_ahead = false;
      take_bytes(buffer + (end - buffer), piece.length);
    }
    memset(buffer + (end - buffer), 0, 2 * LONGEST_BLOCK);
  }

  Bits start_bits() {
    end = buffer;
    return (Bits){ .next = buffer };
  }

  int bits_left(const Bits *in) { return 8 * (end - in->next) + in->count; }

  void read_block(Bits *in, Component *component, int16_t *block) {
    if (end - in->next < LONGEST_BLOCK) top_up(in, LONGEST_BLOCK);
    const char *fault = decode_block(in, component->direct, component->alternating, block);
    if (bits_left(in) < 0) refuse("corrupt or truncated: the coded data ends before the image does");
    if (fault) refuse(fault);
    block[0] = component->prediction = (int16_t)(component->prediction + block[0]);
  }

  void end_bits(const Bits *in) {
    if (bits_left(in) > 7) refuse("corrupt: more coded data than the image has blocks");
  }

  // Whether the codes make sense of a scan's first `units`, or of as many as the buffer holds. Nothing is used up.
  bool codes_fit(Bits *from, Component *scanned[], int count, int units) {
    enum { WANTED = LONGEST_SEGMENT - LONGEST_CODED_PIECE - 2 * LONGEST_BLOCK };
    top_up(from, WANTED);
    bool is_whole = peek_marker() != CODED_DATA;
    Bits in = *from;
    Coefficients unused;
    for (int turn = 0; turn < units * count; turn++) {
      const Component *component = scanned[turn % count];
      int c = component - components;
      for (int blocks = count > 1 ? frame.across[c] * frame.down[c] : 1; blocks; blocks--) {
        if (!is_whole && end - in.next < LONGEST_BLOCK) return true;
        if (decode_block(&in, component->direct, component->alternating, unused) || bits_left(&in) < 0) return false;
      }
    }
    return bits_left(&in) <= 7;
  }

  // Returns how many components the scan has.
  int read_scan_header(Component *scanned[]) {
    int count = segment_byte();
    if (count < 1 || count > frame.components) refuse("corrupt scan header, or no frame header before it");
    bool named_rgb = components[0].name == 'R' && components[1].name == 'G' && components[2].name == 'B';
    if (frame.components == 3 && !is_jfif && (is_rgb || named_rgb)) refuse("only grey and YCbCr images are supported");
    for (int i = 0, c = 0; i < count; i++, c++) {
      int name = segment_byte(), numbers = segment_byte();
      while (c < frame.components && components[c].name != name) c++;
      if (c == frame.components || components[c].scanned || numbers & 0xCC) refuse("corrupt scan header");
      Component *component = scanned[i] = &components[c];
      component->direct = &codes[0][numbers >> 4], component->alternating = &codes[1][numbers & 15];
      component->scanned = true;
      if (!component->direct->defined || !component->alternating->defined || !table_defined[component->table])
        refuse("corrupt: a scan needs a table that is not defined");
      for (int block = 0; block < frame.across[c] * frame.down[c]; block++)
        memcpy(unit_steps[component->first_block + block], tables[component->table], sizeof *tables);
    }
    return count;
  }

  void read_scan() {
    Component *scanned[MOST_COMPONENTS];
    int count = read_scan_header(scanned), first = scanned[0] - components;
    if (count == frame.components) {
      send_frame();
    } else if (!held) {
      held = calloc((size_t)frame.units_across * frame.units_down * frame.blocks_per_unit, sizeof *held);
      if (!held) refuse("out of memory");
    }
    // A scan of one component goes block by block, and leaves out those that only fill the last units.
    int across = count > 1 ? 1 : frame.across[first], down = count > 1 ? 1 : frame.down[first];
    int columns = divide_up(frame.width * across, 8 * frame.most_across);
    int rows = divide_up(frame.height * down, 8 * frame.most_down);
    Coefficients own[MOST_BLOCKS];
    Bits in = start_bits();
    // An image without codes means those of the image before, or else the typical ones. Only its data tells which.
    if (codes_are_inherited && !codes_are_new) {
      int units = restart_interval && restart_interval < rows * columns ? restart_interval : rows * columns;
      if (!codes_fit(&in, scanned, count, units)) define_typical_codes();
      codes_are_inherited = false;
    }
    for (int index = 0; index < rows * columns; index++) {
      if (restart_interval && index && index % restart_interval == 0) {
        end_bits(&in);
        if (next_marker() != FIRST_RESTART + (index / restart_interval - 1) % 8) refuse("corrupt: a wrong restart marker");
        in = start_bits();
        for (int i = 0; i < count; i++) scanned[i]->prediction = 0;
      }
      Coefficients *unit = own;
      if (held) {
        int x = index % columns, y = index / columns;
        unit = held + ((size_t)(y / down) * frame.units_across + x / across) * frame.blocks_per_unit;
        unit += y % down * across + x % across;
      }
      for (int i = 0; i < count; i++) {
        int c = scanned[i] - components, blocks = count > 1 ? frame.across[c] * frame.down[c] : 1;
        for (int block = 0; block < blocks; block++) read_block(&in, scanned[i], unit[scanned[i]->first_block + block]);
      }
      if (!held) send_unit(own, frame.blocks_per_unit);
    }
    end_bits(&in);
  }

  void end_image() {
    for (int c = 0; c < (frame.components ? frame.components : 1); c++)
      if (!frame.components || !components[c].scanned) refuse("corrupt or truncated: it ends before all its scans");
    in_image = false;
    if (!held) return;
    send_frame();
    for (size_t unit = 0; unit < (size_t)frame.units_across * frame.units_down; unit++)
      send_unit(held + unit * frame.blocks_per_unit, frame.blocks_per_unit);
    free(held);
    held = NULL;
  }

  void start() {
    next_marker();
    images++, in_image = true;
    frame = (Frame){ 0 };
    codes_are_inherited |= codes_are_new;
    restart_interval = is_jfif = is_rgb = codes_are_new = 0;
    for (int kind; (kind = next_marker()) != END_OF_IMAGE;) {
      if (kind == START_OF_IMAGE || kind < BASELINE) refuse("corrupt or truncated: a marker out of place");
      if (kind >= FIRST_RESTART && kind <= LAST_RESTART) continue;
      if (kind == BASELINE || kind == EXTENDED) read_frame();
      else if (kind == PROGRESSIVE) refuse("progressive JPEG is not supported, only baseline");
      else if (kind == HUFFMAN_TABLES) read_huffman_tables(), codes_are_new = true;
      else if (kind <= LAST_FRAME_KIND) refuse("lossless, hierarchical and arithmetic JPEG are not supported, only baseline");
      else if (kind == QUANTISATION_TABLES) read_quantisation_tables();
      else if (kind == RESTART_INTERVAL) restart_interval = segment_word();
      else if (kind == START_OF_SCAN) read_scan();
      else read_colour_hint(kind);
    }
    end_image();
  }

  fini {
    free(held);
    if (in_image) refuse("truncated: the input ends in the middle of it");
    if (!images) sc_fail("the input is not a JPEG file");
  }
}
