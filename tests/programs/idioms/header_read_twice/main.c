#include <stdio.h>

#define NAME bump_floats
#define TYPE float
#include "library.h"
#define LIBRARY_DEFINITIONS
#define NAME bump_shorts
#define TYPE short
#include "library.h"
#define MAP(name, factor)
#include "maps.h"
#undef MAP
#define MAP(name, factor) static void name(float* x) { for (int i = 0; i < 9999; i++) x[i] *= factor; }
#include "maps.h"

int main(void) {
  static float x[9999];
  static short y[9999];
  bump_floats(x, 9999);
  bump_shorts(y, 9999);
  halve(x, 9999);
  twice(x);
  printf("%a %d\n", x[9998], y[9997]);
}
