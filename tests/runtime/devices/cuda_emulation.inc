// Lets the host's C++ compiler build a CUDA kernel. The threads of a group are
// coroutines, which take turns at each barrier.
#include <math.h>
#include <string.h>
#include <ucontext.h>

#include <functional>
#include <utility>
#include <vector>

#define __global__
#define __device__
#define __shared__ static

struct Index {
  unsigned x, y, z;
};
static Index threadIdx, blockIdx, blockDim, gridDim;

static float __int_as_float(int bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}
static double __longlong_as_double(long bits) {
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

struct Thread {
  ucontext_t context;
  bool is_done;
  char stack[32 << 10];
};
static ucontext_t scheduler;
static Thread threads[256];
static Thread* current;
static std::function<void()> body;

static void __syncthreads() { swapcontext(&current->context, &scheduler); }

static void RunGroup() {
  const unsigned count = blockDim.x * blockDim.y * blockDim.z;
  // Only tiled kernels have barriers.
  const bool has_barriers = count == 256;
  for (unsigned round = 0, left = count; left > 0; ++round) {
    // Backwards, since nothing may rely on the order.
    for (unsigned t = count; t-- > 0;) {
      threadIdx = {t % blockDim.x, t / blockDim.x % blockDim.y, t / blockDim.x / blockDim.y};
      if (!has_barriers) {
        body();
        --left;
        continue;
      }
      current = &threads[t];
      if (round == 0) {
        getcontext(&current->context);
        current->context.uc_stack = {current->stack, 0, sizeof current->stack};
        current->context.uc_link = &scheduler;
        current->is_done = false;
        makecontext(&current->context, [] { body(), current->is_done = true; }, 0);
      }
      if (current->is_done) continue;
      swapcontext(&scheduler, &current->context);
      left -= current->is_done;
    }
  }
}

template <typename... Arguments>
static void Emulate(void (*kernel)(Arguments...), const unsigned* sizes, void** arguments) {
  body = [=] {
    [=]<size_t... i>(std::index_sequence<i...>) {
      kernel(*static_cast<Arguments*>(arguments[i])...);
    }(std::index_sequence_for<Arguments...>());
  };
  gridDim = {sizes[0], sizes[1], sizes[2]};
  blockDim = {sizes[3], sizes[4], sizes[5]};
  for (blockIdx.z = 0; blockIdx.z < gridDim.z; ++blockIdx.z)
    for (blockIdx.y = 0; blockIdx.y < gridDim.y; ++blockIdx.y)
      for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x) RunGroup();
}

#include KERNEL

extern "C" void emulate(const unsigned* sizes, void** arguments) {
  Emulate(sluice_kernel, sizes, arguments);
}
