// Prints a hash of memory, and fills arrays with values whose sums depend on
// their order.
#ifndef SHOW_H_
#define SHOW_H_

#include <stdio.h>
#include <stdlib.h>

static void show(const char *name, const void *data, size_t size) {
  const unsigned char *bytes = data;
  unsigned long long hash = 14695981039346656037ull;
  for (size_t i = 0; i < size; i++) hash = (hash ^ bytes[i]) * 1099511628211ull;
  printf("%s %016llx\n", name, hash);
}

static float *floats(int count) {
  static unsigned state = 1;
  float *data = malloc((count + 1) * sizeof *data);
  if (!data) exit(1);
  for (int i = 0; i < count; i++) {
    state = state * 1664525u + 1013904223u;
    data[i] = ((int)(state >> 9) - 4194304) / 4194304.0f * (i % 7 ? 1 : 37);
  }
  return data;
}

#endif
