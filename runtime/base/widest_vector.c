/* The checks of the math routines need this without the rest of the ABI. */
#include "runtime/include/abi.h"

int sluice_widest_vector(void) {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
    return 16;
  return __builtin_cpu_supports("avx512vl") &&
                 __builtin_cpu_supports("avx512bw") &&
                 __builtin_cpu_supports("avx512dq")
             ? 64
             : 32;
#else
  return 16;
#endif
}
