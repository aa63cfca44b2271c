/* What no program can pass on this machine, on all of its cores.
 *
 *   limits          GFLOP/s of floats, with no multiply and add fused
 *   limits BYTES    GB/s of reading a buffer again and again
 *
 * It prints the figure of the median call on standard error. Build it with
 * OpenMP, for the machine itself, and without contraction. */
#include <omp.h>

#include "data.h"
#include "timing.h"

#if defined(__AVX512F__)
enum { BYTES = 64 };
#elif defined(__AVX__)
enum { BYTES = 32 };
#else
enum { BYTES = 16 };
#endif
enum { LANES = BYTES / 4, CHAINS = 12, STEPS = 1000000, STREAMS = 4 };
typedef float Floats __attribute__((vector_size(BYTES), aligned(4)));
typedef int Words __attribute__((vector_size(BYTES), aligned(4)));

static volatile Floats unknown[2];
static volatile float sink;

static double arithmetic(void) {
#pragma omp parallel
  {
    Floats sums[CHAINS], terms[CHAINS / 2], scales[2];
    for (int i = 0; i < CHAINS; i++) terms[i / 2] = sums[i] = unknown[0];
    for (int step = 0; step < STEPS; step++) {
      for (int i = 0; i < 2; i++) scales[i] = unknown[i];
#pragma GCC unroll 16
      for (int i = 0; i < CHAINS; i++) sums[i] += terms[i / 2] * scales[i % 2];
    }
#pragma GCC unroll 16
    for (int i = 1; i < CHAINS; i++) sums[0] += sums[i];
    unknown[1] = sums[0];
  }
  return 2e-9 * LANES * CHAINS * STEPS * omp_get_max_threads();
}

static double read_all(const Words* words, size_t count) {
  size_t part = count / STREAMS / omp_get_max_threads();
#pragma omp parallel
  {
    const Words* own = words + part * STREAMS * omp_get_thread_num();
    Words all = {0};
    for (size_t i = 0; i < part; i++) {
      for (int s = 0; s < STREAMS; s++) all ^= own[s * part + i];
    }
    for (int i = 0; i < LANES; i++) sink = all[i];
  }
  return 1e-9 * BYTES * part * STREAMS * omp_get_max_threads();
}

int main(int argc, char** argv) {
  size_t count = argc > 1 ? strtoul(argv[1], NULL, 10) / BYTES : 0;
  Words* words = aligned_alloc(BYTES, (count + 1) * BYTES);
  if (words == NULL) return 1;
  memset(words, 1, count * BYTES);
  double amount = 0;
  for (double end = now() + 0.2; now() < end;) {
    start_call();
    amount = count > 0 ? read_all(words, count) : arithmetic();
    end_call();
  }
  fprintf(stderr, "%f\n", amount / median_call());
}
