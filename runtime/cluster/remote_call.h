// A sparse loop's bytes cannot be described by strided spans. So its rounds
// reach the ranks as remote calls: one dimension of one of the runtime's own
// kernels, with a function that lists the bytes which each range of it touches.
#ifndef SLUICE_RUNTIME_CLUSTER_REMOTE_CALL_H_
#define SLUICE_RUNTIME_CLUSTER_REMOTE_CALL_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "runtime/call/pattern.h"

namespace sluice::runtime {

struct RemoteCall {
  sluice_op& op;
  std::span<const std::byte> args;
  // The offsets of the argument's pointers.
  std::vector<std::uint32_t> pointers;
  long extent;
  double work;
  std::function<void(long lo, long hi, Intervals& read, Intervals& written)>
      list;

  // If set, the argument starts with this kernel's address.
  sluice_kernel inner = nullptr;
  // Pointers of the program's, with the bytes that each leads to.
  std::vector<std::pair<std::uintptr_t, Interval>> anchors = {};
  // Whether each rank does all of it.
  bool is_everywhere = false;
  // Whether it may store less than an aligned word.
  bool is_narrow = false;
  bool is_inexact = false;
  // Whether it should stay on rank 0 unless spreading it pays.
  bool is_optional = false;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_CLUSTER_REMOTE_CALL_H_
