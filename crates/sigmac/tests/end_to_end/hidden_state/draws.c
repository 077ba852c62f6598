// One step of work with all the hidden state that an instance has for itself.
#include <errno.h>
#include <fenv.h>
#include <stdlib.h>
#include <string.h>

static char text[] = ",one,, three;seven77,", buffers[2][256];
static const char *message;
static int (*const through_a_pointer)(void) = rand;

void prepare(int seed) {
  if (seed > 0) srand((unsigned)-seed), srand48(seed), fesetround(seed % 2 ? FE_UPWARD : FE_DOWNWARD);
  message = strerror(5000 + seed);
  errno = seed;
}

unsigned step(int number) {
  static unsigned short own[7] = {1, 2, 3, 4, 5, 6, 7};
  static char *first;
  volatile float third = 1.0f;
  third /= 3;
  unsigned sum = (unsigned)errno + (unsigned)(third * 0x1p25f) + (unsigned)message[strlen(message) - 1];
  if (number % 7 == 0) errno = number;
  const char *word = strtok(number ? NULL : text, ",; ");
  sum += word ? (unsigned)strlen(word) : 100;
  if (number == 100) first = initstate(9, buffers[0], 8);
  if (number > 100 && number < 600 && number % 100 == 0) initstate((unsigned)number, buffers[1], (size_t)8 << number / 100);
  if (number == 650) setstate(buffers[0]);
  if (number == 700) setstate(buffers[1]), srandom(0);
  if (number == 800) setstate(first);
  if (number == 300) lcong48(own);
  if (number == 500) sum += seed48(own)[2];
  long drawn[7];
  drawn[0] = rand(), drawn[1] = through_a_pointer(), drawn[2] = random(), drawn[3] = lrand48(), drawn[4] = mrand48();
  drawn[5] = nrand48(own), drawn[6] = jrand48(own);
  for (int index = 0; index < 7; index++) sum = sum * 31 + (unsigned)drawn[index];
  sum += (unsigned)(long long)(drand48() * 0x1p48);
  return sum + (unsigned)(long long)(erand48(own) * 0x1p48);
}
