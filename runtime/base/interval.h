// Dependences, copies and budgets are all about parts of the program's memory.
// This is the one way to name such a part: a half-open range of addresses.
#ifndef SLUICE_RUNTIME_BASE_INTERVAL_H_
#define SLUICE_RUNTIME_BASE_INTERVAL_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace sluice::runtime {

// The bytes [begin, end).
struct Interval {
  std::uintptr_t begin;
  std::uintptr_t end;

  bool Overlaps(const Interval& other) const {
    return begin < other.end && other.begin < end;
  }
  bool Contains(const Interval& other) const {
    return begin <= other.begin && other.end <= end;
  }
  bool operator==(const Interval&) const = default;
};

inline Interval Hull(const Interval& a, const Interval& b) {
  return {.begin = std::min(a.begin, b.begin), .end = std::max(a.end, b.end)};
}

inline std::size_t SizeOf(const Interval& bytes) {
  return bytes.end - bytes.begin;
}
inline void* StartOf(const Interval& bytes) {
  return reinterpret_cast<void*>(bytes.begin);
}

inline Interval BytesAt(const void* first, std::size_t size) {
  const auto begin = reinterpret_cast<std::uintptr_t>(first);
  return {begin, begin + size};
}

inline constexpr Interval kAllMemory = {.begin = 0, .end = UINTPTR_MAX};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_BASE_INTERVAL_H_
