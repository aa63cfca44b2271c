// The file that the profiler maps, so that it outlasts a fatal signal. Only the
// `sluice` that linked the profiler reads it.
#ifndef SLUICE_TOOLS_INSPECT_PROFILE_LOG_FORMAT_H_
#define SLUICE_TOOLS_INSPECT_PROFILE_LOG_FORMAT_H_

#include <array>
#include <cstdint>

namespace sluice::tools {

inline constexpr char kProfileVariable[] = "SLUICE_PROFILE_LOG";

struct ProfileLog {
  // Offsets in the executable, innermost first, and then zeros.
  using Stack = std::array<std::uint32_t, 24>;
  struct Entry {
    Stack stack;
    std::uint64_t count;
    std::uint64_t nanoseconds;
  };
  // A hash table. What finds no room goes to the first entry, which has no
  // stack.
  using Entries = std::array<Entry, 1 << 14>;

  // Of the main thread's CPU time.
  std::uint64_t nanoseconds_in_runtime;
  // The part of that which went to speculative loops.
  std::uint64_t nanoseconds_speculating;
  Entries samples;
  // By the clock.
  Entries drains;
};

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_INSPECT_PROFILE_LOG_FORMAT_H_
