/* The data and the callers that all functions from traps_grammar.txt share, in C or C++. */
#ifdef __cplusplus
#include <cmath>
#endif
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A call has at most ROWS rows, of at most COLUMNS groups of 4 numbers. */
enum { ROWS = 48, COLUMNS = 70, LENGTH = ROWS * COLUMNS * 4, CALLS = 4 };
typedef struct { float p; double q; int k; } Settings;

static float fa[LENGTH], fb[LENGTH], fo[LENGTH];
static double da[LENGTH], db[LENGTH], dout[LENGTH];
/* Room for ROWS * COLUMNS objects of up to 128 bytes. */
static double objects[LENGTH * 4];
static unsigned state;
static int call;

static int plain_below(int limit) {
  state = state * 22695477u + 1;
  return (int)((state >> 8) % (unsigned)limit);
}
/* Through this pointer, the loops here are no ops. */
static int (*volatile below)(int) = plain_below;

static void prepare(void) {
  for (int i = 0; i < LENGTH; i++) {
    fa[i] = (float)(below(200001) - 100000) / 33331;
    fb[i] = (float)(below(200001) + 1) / 7001;
    da[i] = (double)(below(200001) - 100000) / 33331;
    db[i] = (double)(below(200001) + 1) / 7001;
    fo[i] = 0;
    dout[i] = 0;
  }
}

/* A NaN's sign and payload are outside the promise. */
static unsigned long hash_results(void) {
  unsigned long hash = 0;
  for (volatile int i = 0; i < LENGTH; i++) {
    union { double real; unsigned long bits; } single = {fo[i]}, wide = {dout[i]};
    hash = ((hash << 23 | hash >> 41) ^ (fo[i] == fo[i] ? single.bits : 1)) * 0x9e3779b97f4a7c15UL;
    hash = ((hash << 23 | hash >> 41) ^ (dout[i] == dout[i] ? wide.bits : 1)) * 0x9e3779b97f4a7c15UL;
  }
  return hash;
}

static void (*volatile current)(int, int);
static volatile int rows, columns;
static void *start(void *unused) {
  current(rows, columns);
  return unused;
}

/* Calls `work` on a thread with that many KiB of stack. */
static void on_thread(void (*work)(int, int), int kilobytes, int n, int m) {
  pthread_attr_t attributes;
  pthread_t thread;
  current = work;
  rows = n;
  columns = m;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, (size_t)kilobytes << 10);
  if (pthread_create(&thread, &attributes, start, 0)) abort();
  pthread_join(thread, 0);
}

static void check(int seed, void (*volatile work)(int, int)) {
  static const int heights[] = {1, 2, 7, 16, 33, ROWS}, widths[] = {0, 1, 3, 8, 17, 32, 64, COLUMNS};
  for (call = 0; call < CALLS; call++) {
    state = (unsigned)(seed * CALLS + call);
    const int n = call == 0 ? ROWS : heights[below(6)], m = call == 0 ? 64 : widths[below(8)];
    prepare();
    work(n, m);
    printf("seed %d call %d n=%d m=%d: %016lx\n", seed, call, n, m, hash_results());
    fflush(stdout);
  }
}
