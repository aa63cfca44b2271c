// Printing to these streams writes the program's memory, or runs its code, so
// it cannot be put off.
#define _GNU_SOURCE
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 200 };
static long written, seen[N];

static ssize_t count(void *cookie, const char *text, size_t size) {
  (void)cookie, (void)text;
  written += size;
  return size;
}

static void show(const char *name) {
  long sum = 0;
  for (int i = 0; i < N; i++) sum = sum % 1000003 * 31 + seen[i];
  printf("%s %ld\n", name, sum);
}

int main(void) {
  for (int i = 0; i < N; i++) seen[i] = log(1.0 + rand());  // expect: speculative, tasks
  show("start");

  FILE *counter = fopencookie(NULL, "w", (cookie_io_functions_t){.write = count});
  setvbuf(counter, NULL, _IONBF, 0);
  for (int i = 0; i < N; i++) {
    fprintf(counter, "%g\n", exp(i));
    seen[i] = written;
  }
  show("cookie");

  char *text;
  size_t size;
  FILE *memory = open_memstream(&text, &size);
  for (int i = 0; i < N; i++) {
    fprintf(memory, "%g,", exp(i));
    fflush(memory);
    seen[i] = size + text[size - 2];
  }
  show("memory");

  FILE *file = tmpfile();
  for (int i = 0; i < N; i++) {
    fputs(sin(i) > 0 ? "a" : "bcd", file);
    if (i % 20 == 19) seen[i] = ftell(file);
  }
  show("position");

  for (int i = 0; i < N; i++) seen[i] = fprintf(file, "%g", exp(i));
  show("count");
  return 0;
}
