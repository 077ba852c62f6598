static char *strtok_state;

char *strtok(char *text, const char *separators) {
  if (!text) text = strtok_state;
  if (!text) sc_fail("`strtok` has no string to go on with: each instance must start its own, at run time");
  text += __builtin_strspn(text, separators);
  char *end = text + __builtin_strcspn(text, separators);
  strtok_state = end + (*end != 0);
  if (end == text) return 0;
  if (*end) *end = 0;
  return text;
}
