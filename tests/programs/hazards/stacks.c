/* Each part fits its stack in the serial build, with little to spare. */
#define _GNU_SOURCE
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { MIB = 1 << 20, N = 96, USED = 4096, DEPTH = 20000 };

static float a[N][N], b[N][N], c[N][N], x[USED], score[40];
static volatile int three_mib = 3 * MIB / 4, forty_mib = 10 * MIB;
/* glibc takes this out of every thread's stack, the workers' too. */
static __thread volatile char thread_local_bytes[2048];

/* Only the ends of the array are touched, so that the test stays cheap. */
#define FEATURE(name, length, op)                                       \
  __attribute__((noinline)) static float name(int s, int n) {           \
    float t[length];                                                    \
    int sum = 0;                                                        \
    for (int i = 0; i < USED; i++) t[i] = t[n - 1 - i] = x[i] op s;     \
    for (int i = 0; i < USED; i++) sum += t[i] > t[n - USED + i];       \
    return sum;                                                         \
  }
FEATURE(edges, 3 * MIB / 4, *)
FEATURE(blur, 3 * MIB / 4, +)
FEATURE(sharp, 3 * MIB / 4, -)
FEATURE(varying, n, +)
FEATURE(large, 3 * MIB, -)
FEATURE(huge, 10 * MIB, *)

/* The source has one of these arrays at a time, and a kernel all. */
static void* helpers(void* unused) {
  const int n = three_mib;
  for (int s = 0; s < 40; s++) {  // expect: parallel, tasks
    const float first = edges(s, n), second = blur(s, n), third = sharp(s, n);
    const float fourth = varying(s, n);
    score[s] = first + second + third + fourth;
  }
  return NULL;
}

static void* large_arrays(void* unused) {
  const int n = forty_mib;
  for (int s = 0; s < 40; s++)  // expect: parallel, tasks
    score[s] += large(s, 3 * MIB);
  for (int s = 0; s < 40; s++) score[s] += huge(s, 10 * MIB);
  for (int s = 0; s < 40; s++) score[s] += varying(s, n);
  return NULL;
}

static void product(void) {
  for (int i = 0; i < N; i++) {  // expect: parallel, tasks
    for (int j = 0; j < N; j++) {
      for (int k = 0; k < N; k++) c[i][j] += a[i][k] * b[k][j];
    }
  }
  for (int i = 0; i < N; i++) {
    for (int j = 0; j < N; j++) a[i][j] = c[j][i] / 64;
  }
  score[0] += a[N - 1][1];
}

static void* small_thread(void* unused) {
  volatile char taken[4096];
  taken[0] = thread_local_bytes[0];
  product();
  return (void*)(long)taken[0];
}

static void scale(int n) {
  for (int i = 0; i < n; i++) x[i] = x[i] / 2 + 1;  // expect: parallel, tasks
}

/* An optimiser makes a loop of this, so it needs no stack. */
static void epochs(int left, int n) {
  if (left == 0) return;
  scale(left == 1 ? USED : n);
  epochs(left - 1, n);
}

__attribute__((noinline)) static float descend(int depth, int n) {
  if (depth == 0) return 0;
  for (int i = 0; i < n; i++) x[i] += 1;
  return descend(depth - 1, n) / 2 + x[0];
}

static void* recursion(void* unused) {
  const int n = three_mib % 5;
#ifdef __OPTIMIZE__
  epochs(5 * DEPTH, n);
#else
  epochs(2, n);
#endif
  score[1] += descend(DEPTH, n);
  return NULL;
}

static void show(const char* name) {
  float sum = 0;
  for (int s = 0; s < 40; s++) sum += score[s];
  printf("%s %a\n", name, sum);
}

static void run_thread(const char* name, void* (*body)(void*), size_t bytes) {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, bytes);
  if (pthread_create(&thread, &attributes, body, NULL) != 0) exit(1);
  pthread_join(thread, NULL);
  show(name);
}

static void run_coroutine(size_t bytes) {
  enum { GUARD = 1 << 16 };
  static ucontext_t caller, coroutine;
  char* pages = mmap(0, GUARD + bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages, GUARD, PROT_NONE);
  getcontext(&coroutine);
  coroutine.uc_stack = (stack_t){pages + GUARD, 0, bytes};
  coroutine.uc_link = &caller;
  makecontext(&coroutine, product, 0);
  swapcontext(&caller, &coroutine);
  show("coroutine");
}

int main(void) {
  unsigned state = 1;
  for (int i = 0; i < N * N; i++) {
    state = state * 1664525u + 1013904223u;
    a[i / N][i % N] = b[i % N][i / N] = x[i % USED] = (state >> 24) / 256.0f;
  }
  /* The first op of all, and so the runtime's set-up, comes on this stack. */
  run_coroutine(2048);
  run_thread("small", small_thread, PTHREAD_STACK_MIN);
  run_thread("helpers", helpers, 4 * MIB);
  run_thread("large", large_arrays, 41 * MIB);
  run_thread("recursion", recursion, 56 * DEPTH);
  return 0;
}
