#include "runtime/math/routines.h"

#include <cerrno>
#include <cstring>

#include "runtime/math/exponentials.h"
#include "runtime/math/logarithms.h"
#include "runtime/math/powers.h"
#include "runtime/math/rounded.h"
#include "runtime/math/sines.h"
#include "runtime/math/sun.h"
#include "runtime/math/sun_erf.h"

namespace sluice::runtime::math {
namespace {

template <typename V>
using LaneFunction = Lane<V> (*)(Lane<V>, Lane<V>);
template <typename V>
using VectorFunction = V (*)(V, V, LaneFunction<V>);

template <typename V>
[[gnu::noinline]] V Redo(V x, V y, V value, unsigned lanes,
                         LaneFunction<V> lane) {
  for (; lanes != 0; lanes &= lanes - 1) {
    const int i = __builtin_ctz(lanes);
    value[i] = lane(x[i], y[i]);
  }
  return value;
}

template <typename V>
[[gnu::noinline]] V RedoWithUnderflow(V x, V value, unsigned lanes,
                                      LaneFunction<V> lane) {
  volatile Lane<V> tiny = std::numeric_limits<Lane<V>>::min();
  tiny = tiny * tiny;
  errno = ERANGE;
  return lanes == 0 ? value : Redo(x, x, value, lanes, lane);
}

// GCC sets a register to all ones with an instruction that waits for its old
// value, and so for the end of the previous call. Zeroing it first is free.
void ForgetRegisters() {
#if SLUICE_VECTOR_BYTES == 64
  asm volatile(
      ".irp n, 2, 3, 4, 5, 6, 7, 8, 9\n"
      "vpxor %%xmm\\n, %%xmm\\n, %%xmm\\n\n"
      ".endr"
      :
      :
      : "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9");
#endif
}

template <typename V, auto kMethod>
[[gnu::flatten]] V Run(V x, V y, LaneFunction<V> lane) {
  ForgetRegisters();
  Result<V> result;
  if constexpr (std::is_invocable_v<decltype(kMethod), V>) {
    result = kMethod(x);
  } else {
    result = kMethod(x, y);
  }
  if (LaneBits(result.redo) == 0) [[likely]]
    return result.value;
  const V value = result.vanishes ? V{} : result.value;
  const unsigned lanes = LaneBits(result.redo & ~result.vanishes);
  if (LaneBits(result.vanishes &
               IsSmaller(x, std::numeric_limits<Lane<V>>::infinity())) != 0)
    return RedoWithUnderflow(x, value, lanes, lane);
  return lanes == 0 ? value : Redo(x, y, value, lanes, lane);
}

template <typename V>
void Apply(sluice_function code, sluice_function lane, const void* x,
           const void* y, void* results, std::size_t bytes) {
  const auto load = [](const void* array, std::size_t offset) {
    V vector;
    std::memcpy(&vector, static_cast<const char*>(array) + offset, sizeof(V));
    return vector;
  };
  for (std::size_t at = 0; at < bytes; at += sizeof(V)) {
    const V value = reinterpret_cast<VectorFunction<V>>(code)(
        load(x, at), load(y, at), reinterpret_cast<LaneFunction<V>>(lane));
    std::memcpy(static_cast<char*>(results) + at, &value, sizeof(V));
  }
}

using enum Products;
using enum Wave;

// A cast keeps a function from being constexpr, but not an initialiser from
// being folded. No code may run for it, since the CPU may lack these vectors.
#define SLUICE_ROUTINE(function, method, V, ...) \
  {function, method, SLUICE_VECTOR_BYTES,        \
   reinterpret_cast<sluice_function>(&Run<V, __VA_ARGS__>), &Apply<V>}
#define SLUICE_SUN(function, V, name)                           \
  SLUICE_ROUTINE(function, "sun-1", V, Sun##name<kRounded, V>), \
      SLUICE_ROUTINE(function, "sun-fused-1", V, Sun##name<kFused, V>)

const Routine kRoutines[] = {
    SLUICE_ROUTINE("expf", "arm-1", Floats, FloatExp),
    SLUICE_ROUTINE("exp2f", "arm-1", Floats, FloatExp2),
    SLUICE_ROUTINE("expm1f", "rounded-1", Floats, RoundedExpm1),
    SLUICE_SUN("expm1f", Floats, Expm1),
    SLUICE_ROUTINE("logf", "arm-1", Floats, FloatLog),
    SLUICE_ROUTINE("log2f", "arm-1", Floats, FloatLog2),
    SLUICE_ROUTINE("log1pf", "rounded-1", Floats, RoundedLog1p),
    SLUICE_SUN("log1pf", Floats, Log1p),
    SLUICE_ROUTINE("powf", "arm-1", Floats, FloatPow),
    SLUICE_ROUTINE("tanhf", "rounded-1", Floats, RoundedTanh),
    SLUICE_SUN("tanhf", Floats, Tanh),
    SLUICE_ROUTINE("erff", "rounded-1", Floats, RoundedErf),
    SLUICE_SUN("erff", Floats, Erf),
    SLUICE_ROUTINE("sinf", "arm-1", Floats, FloatWave<kSin>),
    SLUICE_ROUTINE("cosf", "arm-1", Floats, FloatWave<kCos>),
    SLUICE_ROUTINE("paired_sinf", "arm-1", Floats, FloatWave<kSin>),
    SLUICE_ROUTINE("paired_cosf", "arm-1", Floats, FloatWave<kCos>),
    SLUICE_ROUTINE("exp", "arm-1", Doubles, Exp),
    SLUICE_ROUTINE("exp2", "arm-1", Doubles, Exp2<kFused>),
    SLUICE_ROUTINE("exp2", "arm-unfused-1", Doubles, Exp2<kRounded>),
    SLUICE_SUN("expm1", Doubles, Expm1),
    SLUICE_ROUTINE("log", "arm-1", Doubles, Log),
    SLUICE_ROUTINE("log2", "arm-1", Doubles, Log2),
    SLUICE_SUN("log1p", Doubles, Log1p),
    SLUICE_ROUTINE("pow", "arm-1", Doubles, Pow),
    SLUICE_SUN("tanh", Doubles, Tanh),
    SLUICE_SUN("erf", Doubles, Erf),
    SLUICE_ROUTINE("sin", "ibm-1", Doubles, DoubleWave<kSin>),
    SLUICE_ROUTINE("cos", "ibm-1", Doubles, DoubleWave<kCos>),
    SLUICE_ROUTINE("paired_sin", "ibm-1", Doubles, DoubleWave<kPairedSin>),
    SLUICE_ROUTINE("paired_cos", "ibm-1", Doubles, DoubleWave<kCos>)};

}  // namespace

template <>
std::span<const Routine> CompiledRoutines<SLUICE_VECTOR_BYTES>() {
  return kRoutines;
}

}  // namespace sluice::runtime::math
