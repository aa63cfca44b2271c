// The ABI describes a call in three C structures. A request holds them together
// on the call's way through the runtime, with what has been decided about it.
#ifndef SLUICE_RUNTIME_CALL_REQUEST_H_
#define SLUICE_RUNTIME_CALL_REQUEST_H_

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>

#include "placement/cpu/split.h"
#include "runtime/call/footprint.h"
#include "runtime/include/abi.h"

namespace sluice::runtime {

// Less work than this is not worth a call.
inline constexpr unsigned kLeastWork = 4096;

// Compares bit patterns, which raises no floating-point flag.
inline bool IsBelow(double work, double limit) {
  return std::bit_cast<std::uint64_t>(work) <
         std::bit_cast<std::uint64_t>(limit);
}

// Less work than this cannot outgrow a cache.
inline constexpr double kLeastFusedWork = 1 << 18;

template <typename T>
std::span<const std::byte> ArgsOf(const T& value) {
  return std::as_bytes(std::span(&value, 1));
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
  std::span<const std::byte> args() const {
    return {static_cast<const std::byte*>(call.args), call.args_size};
  }
  std::uint64_t ValueOf(const sluice_parameter& parameter) const {
    std::uint64_t value = 0;
    std::memcpy(&value, &args()[parameter.offset], parameter.size);
    return value;
  }
  // `room` has kMaxAccesses.
  std::span<Access> ReadAccesses(std::span<Access> room) const {
    return runtime::ReadAccesses(call, space.extent, room);
  }
  bool is_tiny() const { return IsBelow(call.work, kLeastWork); }
  // Whether it names the core that it must run on, whole.
  bool is_pinned() const { return extras.lane > 0; }

  sluice_op& op;
  const sluice_call& call;
  const sluice_extras& extras;
  placement::Space space;
  // The submitter sets these two. The second says that the cost model need not
  // be asked how to split the call.
  int variant = 0;
  bool stays_whole = false;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_CALL_REQUEST_H_
