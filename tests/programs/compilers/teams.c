// OpenMP code that needs its team, and must give what its own OpenMP build does.
#include <omp.h>
#include <stdio.h>

enum { N = 100000 };
static float x[N];
static int calls;
#pragma omp threadprivate(calls)

static int who(void) { return omp_get_thread_num(); }

static double quarter(int t) {
  double sum = 0;
  for (int i = t * N / 4; i < (t + 1) * N / 4; i++) sum += x[i];
  return sum;
}

#define EACH_THREAD _Pragma("omp parallel num_threads(4)")

int main(void) {
  for (int i = 0; i < N; i++) x[i] = i % 7;  // op
  omp_set_num_threads(4);
  const int threads = omp_get_max_threads();
  double part[4] = {0}, by_loop[4] = {0};
  int count = 0, counted = 0, all_calls = 0;
  for (int round = 0; round < 3; round++) {
#pragma omp parallel num_threads(threads)
    {
      const int t = omp_get_thread_num();
      for (int i = t * N / threads; i < (t + 1) * N / threads; i++) part[t] += x[i];
#pragma omp barrier
    }
  }
#pragma omp parallel for schedule(static)
  for (int t = 0; t < threads; t++) by_loop[who()] = quarter(who()) + t;
  EACH_THREAD {
#pragma omp atomic
    count++;
  }
#pragma omp parallel reduction(+ : counted)
  {
    counted += 1;
#pragma omp for
    for (int i = 0; i < N; i++) x[i] += 1;
  }
#pragma omp parallel for schedule(static)
  for (int i = 0; i < 40; i++) calls += i;
#pragma omp parallel reduction(max : all_calls)
  all_calls = calls;
  for (int t = 0; t < threads; t++) printf("%g %g\n", part[t], by_loop[t]);
  printf("%d %d %d %d %g\n", count, counted, calls, all_calls, x[N - 1]);
}
