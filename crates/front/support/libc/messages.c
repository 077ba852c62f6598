// The C library's texts are constant, but for those that spell out an unknown number, which share a buffer.

#define QUOTED(text) #text
#define LINKED_AS(prefix, name) __asm__(QUOTED(prefix) #name)
#define OF_THE_LIBRARY(name) LINKED_AS(__USER_LABEL_PREFIX__, name)
char *library_strerror(int) OF_THE_LIBRARY(strerror), *library_strsignal(int) OF_THE_LIBRARY(strsignal);

enum { MESSAGE_BYTES = 64 };
static char strerror_result[MESSAGE_BYTES], strsignal_result[MESSAGE_BYTES];

static char *keep_message(char *text, char *buffer) {
  const __SIZE_TYPE__ length = __builtin_strlen(text);
  if (!length || length >= MESSAGE_BYTES || text[length - 1] < '0' || text[length - 1] > '9') return text;
  return __builtin_memcpy(buffer, text, length + 1);
}

char *strerror(int number) { return keep_message(library_strerror(number), strerror_result); }
char *strsignal(int number) { return keep_message(library_strsignal(number), strsignal_result); }
