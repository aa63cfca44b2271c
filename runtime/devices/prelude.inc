/* Stands ahead of each device kernel, and defines its words for OpenCL or for CUDA. */
#ifdef __OPENCL_VERSION__
#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#define SL_ENTRY __kernel
#define SL_GLOBAL __global
#define SL_LOCAL __local
#define SL_BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define SL_THREAD(axis) ((int)get_local_id(axis))
#define SL_THREADS(axis) ((long)get_local_size(axis))
#define SL_GROUP(axis) ((long)get_group_id(axis))
#define SL_GROUPS(axis) ((long)get_num_groups(axis))
#define SL_TYPE(x) __typeof__(x)
#define SL_F32(name) name
#define SL_ABS(x) abs(x)
#define sl_to_f32(bits) as_float((int)(bits))
#define sl_to_f64(bits) as_double((long)(bits))
#define sl_min(a, b) min((long)(a), (long)(b))
#define sl_max(a, b) max((long)(a), (long)(b))
#else
#define SL_ENTRY extern "C" __global__
#define SL_GLOBAL
#define SL_LOCAL __shared__
#define SL_BARRIER() __syncthreads()
#define SL_PICK(vector, axis) (axis == 0 ? vector.x : axis == 1 ? vector.y : vector.z)
#define SL_THREAD(axis) ((int)SL_PICK(threadIdx, axis))
#define SL_THREADS(axis) ((long)SL_PICK(blockDim, axis))
#define SL_GROUP(axis) ((long)SL_PICK(blockIdx, axis))
#define SL_GROUPS(axis) ((long)SL_PICK(gridDim, axis))
#define SL_TYPE(x) auto
#define SL_F32(name) name##f
#define SL_ABS(x) sl_max(x, -(long)(x))
#define sl_to_f32(bits) __int_as_float((int)(bits))
#define sl_to_f64(bits) __longlong_as_double(bits)
static __device__ inline long sl_min(long a, long b) { return a < b ? a : b; }
static __device__ inline long sl_max(long a, long b) { return a > b ? a : b; }
#endif

#define SL_ROLLED
#define SL_UNROLLED _Pragma("unroll")
#define SL_ALIGNED

#define SL_KERNEL(...)                                                                       \
  SL_ENTRY void sluice_kernel(SL_GLOBAL int *status, long lo0, long hi0, long lo1, long hi1, \
                              long lo2, long hi2, __VA_ARGS__)
/* A pointer comes as a buffer and an offset, which may lie outside the buffer. */
#define SL_POINTER(name) \
  SL_GLOBAL char *const name = name##_bits == -9223372036854775807L ? 0 : name##_buffer + name##_bits

#define SL_SQRT(function, x) (sl_domain |= (x) < 0, function(x))
#define __builtin_inff() sl_to_f32(0x7f800000)
#define __builtin_inf() sl_to_f64(0x7ffL << 52)
#define __builtin_nanf(tag) sl_to_f32(0x7fc00000)
#define __builtin_nan(tag) sl_to_f64(0xfffL << 51)
#define sl_abs(x) ((int)SL_ABS(x))
#define sl_labs(x) ((long)SL_ABS(x))

#define __builtin_memset(to, value, size)                            \
  do {                                                               \
    SL_TYPE((to) + 0) sl_to = (to);                                  \
    const char sl_value = (value);                                   \
    for (long sl_i = (size); sl_i-- > 0;) sl_to[sl_i] = sl_value;    \
  } while (0)
#define __builtin_memmove(to, from, size)                            \
  do {                                                               \
    SL_TYPE((to) + 0) sl_to = (to);                                  \
    SL_TYPE((from) + 0) sl_from = (from);                            \
    const long sl_size = (size);                                     \
    const int sl_rises = (unsigned long)sl_to < (unsigned long)sl_from; \
    for (long sl_i = 0; sl_i < sl_size; ++sl_i) {                    \
      const long sl_at = sl_rises ? sl_i : sl_size - 1 - sl_i;       \
      sl_to[sl_at] = sl_from[sl_at];                                 \
    }                                                                \
  } while (0)
