// Dumps what the maps leave in instance variables and statics.
//
// An object is dumped as its pointers that are not null, each an offset, a kind and a value, then -1, then its bytes
// with the pointers zeroed and the trailing zeros dropped.
#include <stdlib.h>
#include <string.h>

#include "support.h"

// As `Pointer` in `dump.rs`, with REPEATED_STRING for a `Repeated` that has its text.
enum { INITIAL_POINTER, STRING, ADDRESS, REPEATED, REPEATED_STRING, WITHIN, HELD };
enum { IS_STRING = 1, MAY_BE_DATA = 2 };

// Each unit adds its statics to this section. The first entry only makes sure that the section exists.
static sc_static first_static __attribute__((used, section("sc_statics"), aligned(8))) = {.id = SC_NOTHING};
extern sc_static __start_sc_statics[], __stop_sc_statics[];

static sc_buffer state, image;
static char *described_fields;

// What is known of each entry of the section.
static struct history {
  char *initial, *read;  // `read` is its value when an initialiser first took a pointer from it
  int varies;            // whether it has had another since
} *histories;

typedef struct {
  const char *address;
  long long size;
  sc_pointers pointers;
} named_object;

// Of the field that is being described.
static sc_buffer named_objects, read_statics;

typedef struct {
  sc_pointers pointers;
  long long size, element, run, index;
  long long offset;
  int flags;
} slots;

static int next_slot(slots *walk) {
  if (!walk->pointers || walk->element + walk->pointers[0] > walk->size) return 0;
  const long long *run = walk->pointers + 2 + 3 * walk->run;
  walk->offset = walk->element + run[0] + walk->index * (long long)sizeof(void *);
  walk->flags = (int)run[2];
  if (++walk->index < run[1]) return 1;
  walk->index = 0;
  if (++walk->run == walk->pointers[1]) walk->run = 0, walk->element += walk->pointers[0];
  return 1;
}

static char *pointer_at(const char *object, long long offset) {
  char *pointer;
  memcpy(&pointer, object + offset, sizeof pointer);
  return pointer;
}

static size_t without_trailing_zeros(const char *bytes, size_t size) {
  static const char zeros[256];
  while (size >= sizeof zeros && !memcmp(bytes + size - sizeof zeros, zeros, sizeof zeros)) size -= sizeof zeros;
  while (size && !bytes[size - 1]) size--;
  return size;
}

// Run-time code sees only the last value of a static, so one that decides a pointer is watched from here on.
static void watch_static(const void *address) {
  for (sc_static *each = __start_sc_statics; each < __stop_sc_statics; each++) {
    struct history *history = &histories[each - __start_sc_statics];
    if (each->address != address) continue;
    if (!history->read) history->read = memcpy(sc_need(malloc((size_t)each->size + 1)), address, (size_t)each->size);
    history->varies |= memcmp(history->read, address, (size_t)each->size) != 0;
  }
}

static int put_named(int kind, const named_object *object, long long offset) {
  sc_put32(&state, (uint32_t)kind);
  sc_put32(&state, (uint32_t)(object - (named_object *)named_objects.bytes));
  sc_put64(&state, offset);
  return 1;
}

// One past the end of one object may be the start of another, so the ends come second.
static int put_within(const char *pointer) {
  for (int is_end = 0; is_end < 2; is_end++)
    for (size_t at = 0; at < named_objects.size; at += sizeof(named_object)) {
      const named_object *object = (named_object *)(named_objects.bytes + at);
      const uintptr_t offset = (uintptr_t)pointer - (uintptr_t)object->address;
      if (offset < (uintptr_t)(object->size + is_end)) return put_named(WITHIN, object, (long long)offset);
    }
  return 0;
}

static int put_held(const char *pointer) {
  for (size_t at = 0; at < named_objects.size; at += sizeof(named_object)) {
    const named_object *object = (named_object *)(named_objects.bytes + at);
    for (slots walk = {.pointers = object->pointers, .size = object->size}; next_slot(&walk);) {
      if (pointer_at(object->address, walk.offset) != pointer) continue;
      watch_static(object->address);
      return put_named(HELD, object, walk.offset);
    }
  }
  return 0;
}

static void put_string(int kind, const char *text) {
  sc_put32(&state, (uint32_t)kind);
  sc_put_sized(&state, text, strlen(text));
}

// Each of these dumps the kind and value of a pointer, and returns whether the program can have it.
typedef int pointer_writer(const char *object, const slots *slot, const char *initial);

static int put_changed_pointer(const char *pointer, const slots *slot) {
  if (slot->flags & IS_STRING) put_string(STRING, pointer);
  else sc_put32(&state, ADDRESS);
  return slot->flags & IS_STRING;
}

static int put_static_pointer(const char *object, const slots *slot, const char *initial) {
  const char *pointer = pointer_at(object, slot->offset);
  if (pointer != pointer_at(initial, slot->offset)) return put_changed_pointer(pointer, slot);
  sc_put32(&state, INITIAL_POINTER);
  sc_put64(&state, (int64_t)(intptr_t)pointer);
  return 1;
}

static int put_field_pointer(const char *object, const slots *slot, const char *initial) {
  const char *pointer = pointer_at(object, slot->offset), *first = sc_remembered(object);
  const int repeats = initial && pointer == pointer_at(initial, slot->offset);
  const int is_unchanged = first && pointer == pointer_at(first, slot->offset);
  if (is_unchanged && (!repeats || read_statics.size) && put_within(pointer)) return 1;
  if (!repeats) return (is_unchanged && !(slot->flags & IS_STRING) && put_held(pointer)) || put_changed_pointer(pointer, slot);
  if (is_unchanged && read_statics.size && put_held(pointer)) return 1;
  for (size_t at = 0; at < read_statics.size; at += sizeof(void *)) watch_static(*(void **)(read_statics.bytes + at));
  if (read_statics.size && slot->flags & IS_STRING) put_string(REPEATED_STRING, pointer);
  else sc_put32(&state, REPEATED);
  return 1;
}

static void put_object(const char *object, long long size, int kept, sc_pointers pointers, const char *initial,
                       pointer_writer *put_pointer) {
  image.size = 0;
  if (kept) sc_put(&image, object, without_trailing_zeros(object, (size_t)size));
  for (slots walk = {.pointers = pointers, .size = size}; next_slot(&walk);) {
    const char *pointer = pointer_at(object, walk.offset);
    if (!pointer || (walk.flags & MAY_BE_DATA && (!kept || !sc_is_address(pointer)))) continue;
    for (size_t at = (size_t)walk.offset; at < image.size && at < walk.offset + sizeof pointer; at++) image.bytes[at] = 0;
    if (!kept && walk.flags & IS_STRING) continue;
    const size_t before = state.size;
    sc_put64(&state, walk.offset);
    if (put_pointer(object, &walk, initial) && !kept) state.size = before;
  }
  sc_put64(&state, SC_NOTHING);
  sc_put_sized(&state, image.bytes, without_trailing_zeros(image.bytes, image.size));
}

void sc_names(const volatile void *object, long long size, sc_pointers pointers) {
  sc_put(&named_objects, &(named_object){(const char *)object, size, pointers}, sizeof(named_object));
}

void sc_reads(const volatile void *variable) { sc_put(&read_statics, &variable, sizeof variable); }

void sc_field(const volatile void *address, long long size, long long alignment, int kept, sc_pointers pointers,
              const volatile void *initial) {
  uintptr_t offset = (uintptr_t)address - (uintptr_t)described_fields;
  // Only a field of variable size is given an alignment; it lies outside the struct.
  sc_put64(&state, alignment ? 0 : (int64_t)offset);
  sc_put64(&state, alignment && !kept ? 0 : size);
  sc_put64(&state, alignment);
  put_object((const char *)address, size, kept, pointers, (const char *)initial, put_field_pointer);
  named_objects.size = read_statics.size = 0;
}

uint32_t sc_describe(const sc_entity *entity, void *fields, int *is_new) {
  described_fields = fields;
  sc_put32(&state, (uint32_t)entity->id);
  sc_put64(&state, entity->size);
  sc_put64(&state, entity->alignment);
  entity->describe(fields);
  return sc_intern(&state, is_new);
}

void sc_remember_statics(void) {
  histories = sc_need(calloc((size_t)(__stop_sc_statics - __start_sc_statics), sizeof *histories));
  for (sc_static *each = __start_sc_statics; each < __stop_sc_statics; each++) {
    char *copy = sc_need(calloc((size_t)each->size + 1, 1));
    if (each->size) memcpy(copy, each->address, without_trailing_zeros(each->address, (size_t)each->size));
    histories[each - __start_sc_statics].initial = copy;
  }
}

// Moves to the heap the statics' strings that lie on the stack of the map that is ending.
void sc_rescue_strings(const char *frame_end) {
  for (sc_static *each = __start_sc_statics; each < __stop_sc_statics; each++)
    for (slots walk = {.pointers = each->pointers, .size = each->size}; next_slot(&walk);) {
      char *pointer = pointer_at(each->address, walk.offset);
      if (!(walk.flags & IS_STRING) || pointer < sc_stack_low || pointer >= frame_end) continue;
      size_t size = strlen(pointer) + 1;
      pointer = memcpy(sc_need(malloc(size)), pointer, size);
      memcpy((char *)each->address + walk.offset, &pointer, sizeof pointer);
    }
}

void sc_dump_statics(void) {
  for (sc_static *each = __start_sc_statics; each < __stop_sc_statics; each++) {
    if (each->id == SC_NOTHING) continue;
    const struct history *history = &histories[each - __start_sc_statics];
    if (history->read) watch_static(each->address);
    put_object(each->address, each->size, 1, each->pointers, history->initial, put_static_pointer);
    sc_event(SC_STATIC);
    sc_put32(&sc_events, (uint32_t)each->id);
    sc_put64(&sc_events, (int64_t)(intptr_t)each->address);
    sc_put64(&sc_events, each->size);
    sc_put64(&sc_events, each->alignment);
    sc_put32(&sc_events, memcmp(each->address, history->initial, (size_t)each->size) != 0);
    sc_put32(&sc_events, (uint32_t)history->varies);
    sc_put(&sc_events, state.bytes, state.size);
    state.size = 0;
  }
}
