#pragma once
#include <stdio.h>

#include "size.h"

static inline void add(float *to, const float *from) {
  for (int i = 0; i < N; i++) to[i] += from[i];
}

static inline void where(void) { printf("%s:%d\n", __FILE__, __LINE__); }
