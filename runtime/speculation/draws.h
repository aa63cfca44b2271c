// Each call of rand depends on the one before, which would serialise tasks. So
// results are drawn ahead from a copy of the generator, and a task reads them
// by number. It counts its calls in a word that is predicted like any counter.
// The C library's generator then moves on by the committed count.
#ifndef SLUICE_RUNTIME_SPECULATION_DRAWS_H_
#define SLUICE_RUNTIME_SPECULATION_DRAWS_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <optional>

#include "runtime/base/reserved.h"
#include "runtime/speculation/spin.h"

namespace sluice::runtime {

// No other thread of the program may call rand meanwhile.
class Draws {
 public:
  static constexpr std::size_t kMost = 1 << 26;

  // Whether the program's rand is the C library's, or the runtime's stand-in.
  static bool IsStandard();

  // Thread-safe. Absent past kMost.
  std::optional<int> At(std::uint64_t number);
  // Calls rand `count` times, and numbers the next call 0.
  void Consume(std::uint64_t count);

 private:
  void CopyGenerator();

  ReservedList<int> results_{kMost};
  std::atomic<std::size_t> count_ = 0;
  SpinLock lock_;
  random_data generator_ = {};
  // The largest that initstate takes.
  std::array<std::int32_t, 64> state_ = {};
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SPECULATION_DRAWS_H_
