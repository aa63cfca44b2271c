// An inspector must not read an index that the loop would not have read. Each
// such index here is on a page that cannot be read, or leads to one.
#include <sys/mman.h>
#include <unistd.h>

#include "show.h"

enum { COUNT = 2000, ROWS = 50, RANK = 24 };

// The next int cannot be read.
static int* at_edge(int count) {
  const size_t page = sysconf(_SC_PAGESIZE),
               size = (count * sizeof(int) / page + 1) * page;
  char* memory = mmap(0, size + page, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED || mprotect(memory + size, page, PROT_NONE)) exit(1);
  return (int*)(memory + size) - count;
}

static void to_the_end(float* p, const int* order, const int* row, int n,
                       int rank) {
  for (int k = 0; k < n; k++)  // expect: sparse, tasks
    for (int f = 0; f < rank; f++) p[row[order[k]] * rank + f] += k * 0.37f;
}

static void when_flagged(float* p, const int* valid, const int* order,
                         const int* row, int n) {
  for (int k = 0; k < n; k++) {
    if (!valid[k]) continue;
    for (int f = 0; f < RANK; f++) p[row[order[k]] * RANK + f] += k * 0.37f;
  }
}

static void when_the_model_says(float* p, const int* row, const int* later,
                                int n) {
  for (int k = 0; k < n; k++) {
    for (int f = 0; f < RANK; f++) p[row[k] * RANK + f] /= 3;
    if (p[row[k] * RANK] > 1e30f) p[later[k] * RANK] = 0;
  }
}

static void when_rows_are_empty(float* p, const int* row, int n, int rank) {
  for (int k = 0; k < n; k++)
    for (int f = 0; f < rank; f++) p[row[k] * rank + f] += 1;
}

// Each iteration mends the next one's index, through an alias.
static void mended(float* p, const int* order, int* alias, const int* row,
                   int n) {
  for (int k = 0; k < n; k++) {
    for (int f = 0; f < RANK; f++) p[row[order[k]] * RANK + f] += k * 0.11f;
    alias[k + 1] = k;
  }
}

int main(void) {
  int *row = at_edge(COUNT), *order = at_edge(COUNT + 1) + 1,
      *valid = at_edge(COUNT);
  float* p = floats(ROWS * RANK);
  for (int k = 0; k < COUNT; k++)
    row[k] = k * k % ROWS, order[k] = k * 7 % COUNT;
  to_the_end(p, order, row, COUNT, RANK);
  to_the_end(0, 0, 0, 0, RANK);
  for (int k = 0; k < COUNT; k++) {
    valid[k] = k % 5 != 4;
    if (!valid[k]) order[k] = COUNT + k % 100;
  }
  when_flagged(p, valid, order, row, COUNT);
  when_the_model_says(p, row, row + COUNT, COUNT);
  when_rows_are_empty(p, row + COUNT, COUNT, 0);
  mended(p, order, order, row, COUNT - 1);
  show("p", p, ROWS * RANK * sizeof *p);
  return 0;
}
