// Cuts the input into pieces: markers with their segments, and coded data without its stuffed zeros.
#include <string.h>

#include "format.h"
#include "trailer.h"

agent Scanner() {
  interface {
    in<uint8_t> input;
    out<Piece> pieces;
    out<uint8_t> output;
    spec dynamic;
  }
  int images;
  uint8_t buffer[LONGEST_SEGMENT];

  int get() exchange(input byte) { return byte; }
  void send(int marker, int length) exchange(pieces piece, output bytes[length]) {
    piece = (Piece){ marker, length };
    memcpy(bytes, buffer, length);
  }
  void pass_segment(int marker, int length) exchange(input from[length], pieces piece, output to[length]) {
    piece = (Piece){ marker, length };
    memcpy(to, from, length);
  }

  // Sends what lies before the next marker, and returns that.
  int pass_coded_data() {
    for (;;) {
      int length = 0, marker = 0;
      while (length < LONGEST_CODED_PIECE) {
        int byte = get();
        if (byte == 0xFF) {
          while ((marker = get()) == 0xFF) {}
          if (marker) break;
        }
        buffer[length++] = byte;
      }
      if (length) send(CODED_DATA, length);
      if (marker) return marker;
    }
  }

  // Skips up to the next image, and sends its start and its first segment that matters.
  void skip_trailer(int before, int byte) {
    Trailer trailer = { .latest = before, .next = 8 };
    for (Finding found; (found = search_trailer(&trailer, byte)) != IMAGE; byte = get())
      if (found == IMAGE_WITHOUT_START) sc_fail("image %d: corrupt: it has tables but no start", images + 1);
    send(START_OF_IMAGE, 0);
    for (int i = 0; i < trailer.length; i++) buffer[i] = i < trailer.known ? trailer.latest >> 8 * (trailer.known - 1 - i) : (unsigned)get();
    send(trailer.marker, trailer.length);
  }

  void start() {
    int before = get(), byte = get(), marker = START_OF_IMAGE;
    // Cameras pad their files.
    while (images && (before == 0 || before == 0xFF) && (byte == 0 || byte == 0xFF)) before = byte, byte = get();
    bool starts = before == 0xFF && byte == START_OF_IMAGE;
    if (!starts && !images) sc_fail("the input is not a JPEG file");
    if (!starts) skip_trailer(before, byte), marker = pass_coded_data();
    images++;
    for (; marker != END_OF_IMAGE; marker = pass_coded_data()) {
      if (marker < BASELINE || (marker >= FIRST_RESTART && marker <= START_OF_IMAGE)) {
        send(marker, 0);
      } else {
        int high = get(), length = (high << 8 | get()) - 2;
        if (length < 0) sc_fail("image %d: corrupt: a segment without a length", images);
        pass_segment(marker, length);
      }
    }
    send(END_OF_IMAGE, 0);
  }
}
