/* A library in one header, which gives its definitions when asked to. */
#include <stddef.h>
#ifndef LIBRARY_H
#define LIBRARY_H
void halve(float* x, size_t n);
#endif

#ifdef LIBRARY_DEFINITIONS
void halve(float* x, size_t n) {
  for (size_t i = 0; i < n; i++) x[i] /= 2;  // expect: parallel, tasks
}
#endif

/* One text for two functions. */
static void NAME(TYPE* x, size_t n) {
  for (size_t i = 0; i < n; i++) x[i] += i % 7;
}
#undef NAME
#undef TYPE
