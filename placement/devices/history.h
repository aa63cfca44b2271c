// The latest calls of one thread, in which a repeating sequence is found and
// turned into a plan.
#ifndef SLUICE_PLACEMENT_DEVICES_HISTORY_H_
#define SLUICE_PLACEMENT_DEVICES_HISTORY_H_

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "placement/devices/cost_book.h"

namespace sluice::placement {

// The bytes [begin, end).
struct Touch {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
  bool writes = false;

  double bytes() const { return static_cast<double>(end - begin); }
  double Shared(const Touch& other) const {
    const std::uintptr_t from = std::max(begin, other.begin);
    return static_cast<double>(std::max(std::min(end, other.end), from) - from);
  }
};

// A few ranges. One more widens the nearest.
class Touches {
 public:
  void Add(const Touch& touch);
  const Touch* begin() const { return list_.data(); }
  const Touch* end() const { return list_.data() + size_; }

 private:
  std::array<Touch, 8> list_;
  std::size_t size_ = 0;
};

struct PastCall {
  std::uint64_t key = 0;
  // kInfinity where it cannot run, or has not been measured.
  ByDevice<double> seconds = {};
  Touches own;
  // What the host did before the next call.
  Touches host;
  bool drained = false;
};

// The shortest period of the last three quarters of the calls, if it has come
// round twice, and otherwise 0.
std::size_t FindPeriod(std::span<const PastCall> calls);

// A device for each call of a sequence that repeats. All are the CPU unless
// that is clearly slower.
std::vector<int> PlanRepetition(std::span<const PastCall> calls,
                                const ByDevice<Link>& links);

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_DEVICES_HISTORY_H_
