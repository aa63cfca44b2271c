/* Arrays of made-up values that end or start at a page that may not be touched. */
#ifndef FENCED_H_
#define FENCED_H_

#include <string.h>
#include <sys/mman.h>

#include "../idioms/show.h"

#ifndef IS_INEXACT
#define IS_INEXACT 0
#endif

enum { ROOM = 1 << 22, PAGE = 1 << 16 };

static float *fenced(int which, int count, int is_at_end) {
  static char *areas[4];
  if (!areas[which]) {
    areas[which] = (char *)mmap(0, ROOM + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + PAGE;
    if (mprotect(areas[which], ROOM, PROT_READ | PROT_WRITE)) exit(1);
  }
  float *values = floats(count);
  float *data = (float *)areas[which] + (is_at_end ? ROOM / 4 - count : 0);
  memcpy(data, values, count * sizeof *data);
  /* No order of adding these, and no half of one, is rounded. */
  for (int i = 0; IS_INEXACT && i < count; i++) data[i] = (int)(values[i] * 4) % 8;
  free(values);
  return data;
}

#endif
