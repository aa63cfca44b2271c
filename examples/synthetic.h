/* What the sparse examples share: made-up data, and their arguments. */
#ifndef SLUICE_EXAMPLES_SYNTHETIC_H_
#define SLUICE_EXAMPLES_SYNTHETIC_H_

#include <stdio.h>
#include <stdlib.h>

static unsigned long long state = 1;

static inline double uniform(void) {
  state = state * 6364136223846793005ULL + 1442695040888963407ULL;
  return (double)(state >> 11) / 9007199254740992.0;
}

/* Below `count`, and more often small than large. */
static inline int skewed(int count) {
  const double u = uniform();
  return (int)(u * u * count);
}

static inline void* checked(void* memory) {
  if (memory) return memory;
  fputs("out of memory\n", stderr);
  exit(1);
}

static inline float* random_floats(long count, double least, double most) {
  float* values = checked(calloc(count + 1, sizeof *values));
  for (long i = 0; i < count; i++)
    values[i] = (float)(least + uniform() * (most - least));
  return values;
}

static inline int argument(int argc, char** argv, int index, int otherwise) {
  if (index >= argc) return otherwise;
  char* end;
  const long value = strtol(argv[index], &end, 10);
  if (*end == '\0' && value >= 1 && value <= 100000000) return (int)value;
  fprintf(stderr, "'%s' is not a number from 1 to 100000000\n", argv[index]);
  exit(2);
}

#endif /* SLUICE_EXAMPLES_SYNTHETIC_H_ */
