// OpenMP's loops, whose sums must have the bits of the build without OpenMP.
#include <stdio.h>
#ifdef _OPENMP
#include <omp.h>
#else
#define omp_get_thread_num() 0
#endif

enum { N = 100000 };
static float x[N], scratch[64][16], orphan_total = 0.1f;

static float through_scratch(float value) {
  float *own = scratch[omp_get_thread_num()];
  own[0] = value;
  return own[0];
}

static void orphan(void) {
#pragma omp for reduction(+ : orphan_total) nowait
  for (int i = 0; i < N; i++) orphan_total += x[i];
}
static void add(float value);
int main(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++) x[i] = 1.f / (1 + i % 977);  // op
  float total = 0.3f, parts = 0, lanes = 0, teamed = 0.7f;
#pragma omp parallel for reduction(+ : total)
  for (int i = 0; i < N; i++) {
    if (x[i] < 0) puts("negative");
    total += x[i];
  }
#pragma omp parallel
  {
    float own = 0;
    int k = 0;
    while (k < 4) own += k++;
#pragma omp for
    for (int i = 0; i < N; i++) own += x[i] * x[i];
#pragma omp critical
    parts += own;
  }
#pragma omp simd reduction(+ : lanes)
  for (int i = 0; i < N; i++) lanes += x[i];
#pragma omp parallel for simd collapse(2) schedule(dynamic) reduction(+ : teamed)
  for (int i = 0; i < 100; i++) {
    for (int j = 0; j < 1000; j++) {
      if (j == 3) continue;
      teamed += through_scratch(x[i * 1000 + j]);
    }
  }
#pragma omp parallel
  orphan();
  float whole = 0.2f, running = 0;
  int ones = 0;
#pragma omp parallel reduction(+ : whole, ones)
  {
    ones += omp_get_thread_num() == 0;
    float *own = scratch[omp_get_thread_num()];
#pragma omp for nowait
    for (int i = 0; i < N; i++) whole += own[0] = x[i];
  }
#pragma omp parallel for
  for (int i = 0; i < N; i++) add(through_scratch(x[i]));
#pragma omp simd reduction(inscan, + : running)
  for (int i = 0; i < 99; i++) {
    running += x[i];
#pragma omp scan inclusive(running)
    scratch[i % 64][1] = running;
  }
  printf("%a %d %a\n", whole, ones, scratch[34][1]);
  printf("%a %a %a %a %a %d\n", total, parts, lanes, teamed, orphan_total, __LINE__);
}

static void add(float value) {
#pragma omp atomic
  orphan_total += value;
}
