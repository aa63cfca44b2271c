/* What all functions from calls_grammar.txt share, in C or C++. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>

#include "traps_support.inc"

static float *copied(const float *from, int size) {
  return (float *)memcpy(malloc(size * sizeof *from), from, size * sizeof *from);
}

/* A file of that many numbers, to be read. */
static FILE *numbers(int size) {
  FILE *const file = tmpfile();
  fwrite(fa + 9, sizeof *fa, size, file);
  rewind(file);
  return file;
}

static FILE *opened(int size) {
  FILE *const file = tmpfile();
  if (size % 3 == 0) setvbuf(file, 0, _IONBF, 0);
  return file;
}

/* Prints a hash of what was written. */
static void closed(FILE *file) {
  unsigned hash = 0;
  rewind(file);
  for (int c; (c = getc(file)) != EOF;) hash = hash * 31 + c;
  printf("%x\n", hash);
  fclose(file);
}

static ssize_t spy_on(void *number, const char *text, size_t size) {
  (void)text;
  printf("%a\n", *(float *)number);
  return size;
}

/* Each write to this file prints the number. */
static FILE *spying(float *number) {
  const cookie_io_functions_t functions = {0, spy_on, 0, 0};
  FILE *const file = fopencookie(number, "w", functions);
  setvbuf(file, 0, _IONBF, 0);
  return file;
}

#ifdef __cplusplus
#include <iostream>
#include <vector>

/* While it lives, each character for std::cout prints the number. */
struct Redirection : std::streambuf {
  explicit Redirection(const float *number) : number(number), before(std::cout.rdbuf(this)) {}
  ~Redirection() { std::cout.rdbuf(before); }
  int overflow(int c) override { return printf("%a\n", *number), c; }

  const float *number;
  std::streambuf *before;
};
#endif
