/* Made-up data for the benchmark programs, and a hash of their results. */
#ifndef DATA_H_
#define DATA_H_

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* From -1 to 1. */
static inline float uniform(void) {
  static unsigned state = 12345;
  state = state * 1664525u + 1013904223u;
  return (int)(state >> 8) / 8388608.0f - 1;
}

static inline void* zeros(size_t count, size_t size) {
  void* memory = calloc(count, size);
  if (memory == NULL) exit(1);
  return memory;
}

static inline float* random_floats(size_t count, float range) {
  float* data = (float*)zeros(count, sizeof(float));
  for (size_t i = 0; i < count; i++) data[i] = uniform() * range;
  return data;
}

static inline void print_hash(const char* name, const void* data, size_t size) {
  unsigned long hash = 0;
  for (size_t i = 0; i + 4 <= size; i += 4) {
    unsigned word;
    memcpy(&word, (const char*)data + i, 4);
    hash = (hash << 7 | hash >> 57) + word;
  }
  printf("%s %016lx\n", name, hash);
}

#endif
