// Files for the library's readers and writers. Each function fails with a message rather than return an error.
#pragma once
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { SC_CHUNK_BYTES = 4096 };

typedef struct {
  FILE *stream;
  const char *name;  // for messages
} sc_media;

// Not from <stdlib.h>, whose many names a program may use for its own.
char *getenv(const char *name);

// For maps. The built program refuses to start if the file is also one that it otherwise writes or reads.
void sc_declare_file(const char *path, int writes);

static inline sc_media sc_open_input(const char *path) {
  if (!strcmp(path, "-")) return (sc_media){stdin, "standard input"};
  FILE *stream = fopen(path, "rb");
  if (!stream) sc_fail("cannot open %s: %s", path, strerror(errno));
  return (sc_media){stream, path};
}

static inline sc_media sc_open_to_probe(const char *path) {
  if (!strcmp(path, "-")) sc_fail("a `map` cannot look at standard input: give a file, or the sizes themselves");
  struct stat found;
  if (!stat(path, &found) && S_ISFIFO(found.st_mode)) sc_fail("%s is a pipe, and can be read only once", path);
  return sc_open_input(path);
}

static inline sc_media sc_open_output(const char *path) {
  if (!strcmp(path, "-")) return (sc_media){stdout, "standard output"};
  // The trial runs of `sigmac tune` must not replace real results.
  FILE *stream = fopen(getenv("SIGMAC_DISCARD_FILES") ? "/dev/null" : path, "wb");
  if (!stream) sc_fail("cannot create %s: %s", path, strerror(errno));
  return (sc_media){stream, path};
}

static inline void sc_check_read(sc_media file) {
  if (!ferror(file.stream)) return;
  // That is how a program that was told to stop wakes a source.
  if (errno == EINTR) sc_end();
  sc_fail("cannot read %s: %s", file.name, strerror(errno));
}

static inline int sc_read_byte(sc_media file) {
  int byte = getc(file.stream);
  if (byte == EOF) sc_check_read(file);
  return byte;
}

static inline size_t sc_read_some(sc_media file, void *bytes, size_t size) {
  size_t count = fread(bytes, 1, size, file.stream);
  if (count < size) sc_check_read(file);
  return count;
}

static inline void sc_read_all(sc_media file, void *bytes, size_t size) {
  if (sc_read_some(file, bytes, size) < size) sc_fail("%s is cut short", file.name);
}

// A reader that has gone is no failure: SIGPIPE has asked the program to stop.
static inline void sc_check_written(sc_media file, int is_done) {
  if (!is_done && errno != EPIPE) sc_fail("cannot write %s: %s", file.name, strerror(errno));
}

static inline void sc_write_all(sc_media file, const void *bytes, size_t size) {
  sc_check_written(file, fwrite(bytes, 1, size, file.stream) == size);
}

static inline void sc_close_input(sc_media file) {
  if (file.stream && file.stream != stdin) fclose(file.stream);
}

static inline void sc_close_output(sc_media file) {
  sc_check_written(file, (file.stream == stdout ? fflush(stdout) : fclose(file.stream)) == 0);
}

static inline size_t sc_smaller(uint64_t a, size_t b) { return a < b ? (size_t)a : b; }
