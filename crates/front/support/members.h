// What generated member functions need. It is pasted into preprocessed text, so it has no directives.

// Only maps use it, but declarations that name it stay in the program.
typedef struct {
  struct sc_node *node;
  unsigned index;  // with arrays flattened
  int inside;      // whether the entity named its own port
} sc_port_value;

static inline int sc_port_element(long long element, long long count, const char *name) {
  if (element < 0 || element >= count) sc_fail("the port `%s[%lld]` is out of range: the array has %lld", name, element, count);
  return (int)element;
}

// Sets those of a record's pointers that come from one source. The table has a slot, a source and a number for each
// pointer, and ends with -1. The number is a place in the source's object: where the pointer leads or, if `is_copied`,
// where it can be copied from. Source 0 is the record.
static inline void sc_relocate(char *record, const long long *table, long long source, const volatile void *object,
                               int is_copied) {
  for (; table[0] >= 0; table += 3) {
    if (table[1] != source) continue;
    const char *place = (const char *)object + table[2], *pointer = place;
    if (is_copied) __builtin_memcpy(&pointer, place, sizeof pointer);
    __builtin_memcpy(record + table[0], &pointer, sizeof pointer);
  }
}
