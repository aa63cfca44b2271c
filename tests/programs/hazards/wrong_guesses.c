// A task that runs ahead reads values that an earlier iteration is about to
// change. On those it faults, divides by zero, loops for ever, runs past an
// array, recurses without end or asks for all memory. None of that may show.
#include <stdio.h>
#include <stdlib.h>

enum { N = 300 };

static double values[N + 1], results[N];
static double *pointers[N + 1], *ends[N + 1], row[9];
static long indices[N + 1], divisors[N + 1], limits[N + 1], depths[N + 1];
static size_t sizes[N + 1];
static double (*functions[N + 1])(double);
static unsigned slots[N + 1];

static double halve(double x) { return x / 2; }
static double triple(double x) { return x * 3; }

static double descend(long depth, double x) {
  return depth == 0 ? x : descend(depth - 1, x * 0.75 + 1) - descend(0, x) / 3;
}

static void show(const char *name) {
  double sum = 0;
  for (int i = 0; i < N; i++) sum = sum * 0.5 + results[i];
  printf("%s %a\n", name, sum);
}

int main(void) {
  for (int i = 0; i <= N; i++) {
    values[i] = 1.0 / (i + 3);
    indices[i] = (i + 1L) << 32;
    limits[i] = depths[i] = -1;
    sizes[i] = (size_t)1 << 46;
    ends[i] = (double *)((size_t)row + (i == 0 ? 8 : 19));
    slots[i] = 9 + i * 5;
  }
  pointers[0] = values;
  indices[0] = 0, divisors[0] = 1, limits[0] = 2, depths[0] = 3, sizes[0] = 4;
  functions[0] = halve;
  slots[0] = 0;

  for (int i = 0; i < N; i++) {  // expect: speculative, tasks
    results[i] = descend(2, *pointers[i]);
    pointers[i + 1] = &values[rand() % N];
  }
  show("null pointer");
  for (int i = 0; i < N; i++) {  // expect: speculative, tasks
    const double step = descend(2, values[i]);
    for (double *at = row, *end = ends[i]; at != end; ++at) *at = step;
    for (double *at = row, *end = ends[i]; at != end && step != *at - 1; ++at)
      results[i] += *at;
    ends[i + 1] = row + 1 + rand() % 8;
  }
  show("end between elements");
  for (int i = 0; i < N; i++) {  // expect: speculative, tasks
    values[indices[i]] += 1;
    results[i] = descend(2, values[indices[i]]);
    indices[i + 1] = rand() % N;
  }
  show("wild index");
  for (int i = 0; i < N; i++) {  // expect: speculative, tasks
    results[i] = descend(2, 1000003 / divisors[i]);
    divisors[i + 1] = 1 + rand() % 9;
  }
  show("division");
  for (int i = 0; i < N; i++) {  // expect: speculative, tasks
    double x = 0;
    for (long k = 0; k != limits[i]; k += 2) x = x * 0.5 + 1;
    results[i] = x;
    limits[i + 1] = 2 * (rand() % 20);
  }
  show("endless loop");
  for (int i = 0; i < N; i++) {  // expect: speculative, tasks
    results[i] = descend(depths[i], values[i]);
    depths[i + 1] = rand() % 30;
  }
  show("endless recursion");
  for (int i = 0; i < N; i++) {  // expect: speculative, tasks
    double *block = calloc(sizes[i], sizeof *block);
    block[sizes[i] - 1] = values[i];
    results[i] = descend(2, block[sizes[i] - 1] + block[0]);
    free(block);
    sizes[i + 1] = 1 + rand() % 50;
  }
  show("huge block");
  for (int i = 0; i < N; i++) {  // expect: speculative, tasks
    results[i] = functions[i](values[i]);
    functions[i + 1] = rand() % 2 ? halve : triple;
  }
  show("null function");
  for (int i = 0; i < N; i++) {  // expect: speculative, tasks
    double local[4] = {1, 2, 3, 4};
    local[slots[i]] = values[i];
    results[i] = descend(2, local[0] + local[1] * local[2] - local[3]);
    slots[i + 1] = rand() % 4;
  }
  show("local overflow");

  double *block = malloc(sizeof *block);
  *block = 1;
  for (int i = 0; i < N; i++) {  // expect: speculative, tasks
    double *next = malloc((1 + i % 5) * sizeof *next);
    results[i] = *next = descend(2, *block * 0.9 + values[i]);
    free(block);
    block = next;
  }
  show("freed block");
  return 0;
}
