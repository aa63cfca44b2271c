/* The data and helpers that all generated sparse loops share. */
#include <math.h>
#include <stdio.h>
#include <string.h>

/* Indices start below 64. A loop may count in one through an alias, but only
 * when it is short, so that they stay below ROWS. A rank is at most 40. */
enum { MOST = 1100, ROWS = 2048, EPOCHS = 4, CALLS = 24 };

typedef struct { int user, item; float value; } Rating;
typedef struct {
  int n, *u, *v, *order, *start, *columns, *counts;
  Rating *ratings;
  float *values, *bias, *scratch, **rows;
  unsigned seed;
  double loss;
} Data;

static struct {
  int u[ROWS], v[ROWS], order[MOST], start[MOST + 1], columns[4 * MOST], counts[ROWS];
  Rating ratings[MOST];
  float p[(ROWS + 2) * 40], q[(ROWS + 2) * 40], r[ROWS * 40];
  float values[MOST + 40], bias[ROWS], scratch[40];
} memory;
static float *rows[ROWS];
static unsigned global_seed, state;

static inline int draw(unsigned *seed) {
  *seed = *seed * 1664525u + 1013904223u;
  return (int)(*seed >> 26);
}

static inline float clip(float x) { return x > 0.25f ? 0.25f : x > -0.25f ? x : -0.25f; }

static inline float dot(const float *x, const float *y, int n) {
  float sum = 0;
  for (int i = 0; i < n; i++) sum += x[i] * y[i];
  return sum;
}

/* Through this pointer, the loops here are no ops. */
static int plain_below(int limit) {
  state = state * 22695477u + 1;
  return (int)((state >> 8) % (unsigned)limit);
}
static int (*volatile below)(int) = plain_below;

static void fill(float *values, int count) {
  for (int i = 0; i < count; i++) values[i] = (float)(below(2001) - 1000) / 997;
}

/* Even, skewed, with few values, one hot row, or sorted. */
static int index_of(int kind, int k) {
  const int any = below(64);
  return kind == 0 ? any : kind == 1 ? any * any / 64 : kind == 2 ? any % 3 : kind == 3 ? 7 : k / 18 % 64;
}

static void fill_indices(int n) {
  const int first = below(5), second = below(5);
  for (int k = 0; k < MOST; k++) {
    memory.u[k] = memory.ratings[k].user = index_of(first, k);
    memory.v[k] = memory.ratings[k].item = index_of(second, k);
    memory.order[k] = k < n ? below(n) : 0;
    memory.start[k + 1] = memory.start[k] + below(5);
    for (int z = 0; z < 4; z++) memory.columns[4 * k + z] = index_of(second, k);
  }
}

static unsigned long hash_memory(void) {
  unsigned long hash = 0, word;
  for (volatile size_t i = 0; i + 8 <= sizeof memory; i += 8) {
    memcpy(&word, (const char *)&memory + i, 8);
    hash = ((hash << 23 | hash >> 41) ^ word) * 0x9e3779b97f4a7c15UL;
  }
  return hash;
}

/* Odd calls have pointers that alias. */
static void check(int seed, void (*work)(Data *, float *, float *, int, int)) {
  static const int counts[] = {0, 1, 2, 9, 17, 17, 150, MOST}, ranks[] = {0, 1, 3, 8, 16, 17, 33, 40};
  for (int call = 0; call < CALLS; call++) {
    state = global_seed = (unsigned)(seed * CALLS + call);
    memset(&memory, 0, sizeof memory);
    const int n = counts[below(8)], rank = ranks[below(8)], flaw = call % 2 ? below(7) : -1;
    fill_indices(n);
    fill(memory.p, 66 * 40);
    fill(memory.q, 66 * 40);
    fill(memory.r, 66 * 40);
    fill(memory.values, MOST + 40);
    fill(memory.bias, 80);
    for (int k = 0; k < MOST; k++) fill(&memory.ratings[k].value, 1);
    for (int i = 0; i < ROWS; i++) rows[i] = memory.r + (flaw == 0 && below(9) == 0 ? i / 2 : i) * 40;
    Data data = {n, memory.u, memory.v, memory.order, memory.start, memory.columns, memory.counts,
                 memory.ratings, memory.values, memory.bias, memory.scratch, rows, 5, 0};
    float *const q = flaw == 1 ? memory.p : flaw == 2 ? memory.p + rank / 2 : memory.q;
    if (flaw == 3 && n <= 17) data.counts = memory.u;
    if (flaw == 4) data.v = memory.u;
    if (flaw == 5) data.scratch = memory.p + 7 * rank;
    if (flaw == 6) data.bias = below(2) ? memory.p : memory.q + 3;
    for (int epoch = 0; epoch < EPOCHS; epoch++) {
      work(&data, memory.p, q, n, rank);
      const int change = n > 0 ? below(6) : -1;
      if (change == 0) fill_indices(n);
      if (change == 1) memory.v[n - 1] = memory.ratings[n - 1].item = memory.columns[n - 1] = below(64);
    }
    printf("seed %d call %d n=%d rank=%d flaw=%d: %016lx %a %u %u\n", seed, call, n, rank, flaw,
           hash_memory(), data.loss, data.seed, global_seed);
    fflush(stdout);
  }
}
