// The part of the ABI through which kernels get their routines.
#include <algorithm>
#include <atomic>
#include <cfenv>
#include <string_view>

#include "runtime/base/thread_state.h"
#include "runtime/math/routines.h"
#include "runtime/math/verdicts.h"

namespace sluice::runtime::math {
namespace {

const Routine* Choose(const sluice_math& math) {
  if (math.is_inexact == 0) {
    const auto function = LibmFunction::At(math.function);
    return function ? function->FindRoutine(math.name, math.vector_bytes)
                    : nullptr;
  }
  const std::span<const Routine> all = RoutinesFor(math.vector_bytes);
  const auto first =
      std::ranges::find(all, std::string_view(math.name), &Routine::function);
  return first == all.end() ? nullptr : &*first;
}

}  // namespace
}  // namespace sluice::runtime::math

sluice_function sluice_find_routine(sluice_math* math) {
  namespace runtime = sluice::runtime;
  using runtime::math::Routine;
  const std::atomic_ref<const void*> state(math->state);
  const auto* routine =
      static_cast<const Routine*>(state.load(std::memory_order_relaxed));
  if (routine == nullptr) {
    routine = runtime::math::Choose(*math);
    state.store(routine, std::memory_order_relaxed);
  }
  if (routine == nullptr) {
    std::atomic_ref(math->has_none).store(1, std::memory_order_relaxed);
    return nullptr;
  }
  // Once the inexact flag is set, it cannot show where a routine raises it.
  // Until then the lanes call libm, which soon sets it.
  const unsigned needed = math->is_inexact == 0 ? FE_INEXACT : 0;
  return runtime::FloatState::IsDefaultWith(needed) ? routine->code : nullptr;
}
