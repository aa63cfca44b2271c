// One call of an op, on its way into the runtime.
#ifndef SLUICE_RUNTIME_CALL_REQUEST_H_
#define SLUICE_RUNTIME_CALL_REQUEST_H_

#include <algorithm>
#include <bit>
#include <cstdint>

#include "placement/cpu/split.h"
#include "runtime/include/abi.h"

namespace sluice::runtime {

// Less work than this is not worth a call.
inline constexpr unsigned kLeastWork = 4096;

// Compares bit patterns, which raises no floating-point flag.
inline bool IsBelow(double work, double limit) {
  return std::bit_cast<std::uint64_t>(work) <
         std::bit_cast<std::uint64_t>(limit);
}

struct Request {
  sluice_kernel kernel() const {
    const sluice_kernel other =
        variant == 0 ? nullptr : extras.variants[variant - 1];
    return other != nullptr ? other : op.kernel;
  }
  int variants() const {
    return 1 + static_cast<int>(std::ranges::find(extras.variants, nullptr) -
                                std::begin(extras.variants));
  }

  sluice_op& op;
  const sluice_call& call;
  const sluice_extras& extras;
  placement::Space space;
  int variant = 0;  // The submitter chooses it.
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_CALL_REQUEST_H_
