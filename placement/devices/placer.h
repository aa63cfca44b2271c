// Chooses a device for each call as the window reveals it: by the earliest
// predicted finish, or by a plan once the calls repeat. It tries a device only
// when the gain to be expected exceeds the price of finding out.
//
// It reads no clock, and is not thread-safe.
#ifndef SLUICE_PLACEMENT_DEVICES_PLACER_H_
#define SLUICE_PLACEMENT_DEVICES_PLACER_H_

#include <cstdint>
#include <span>
#include <vector>

#include "placement/devices/cost_book.h"
#include "placement/devices/history.h"

namespace sluice::placement {

class Placer {
 public:
  enum class Readiness : std::uint8_t { kUnable, kClosed, kUnbuilt, kReady };

  struct Call {
    // Of its kernel and shape.
    std::uint64_t key = 0;
    double work = 0;
    std::span<const Touch> touches;
    ByDevice<Readiness> readiness = {};
    // The bytes that would have to move first.
    ByDevice<double> missing = {};
    // Whether the CPU and a device can each write their own rows.
    bool is_divisible = false;
  };

  struct Choice {
    int device = kCpu;
    // For a device: the part of the rows that the CPU runs beside it.
    double cpu_share = 0;
    // Where the call's seconds for each unit of work are wanted, if they are.
    Measured* rate = nullptr;
  };

  explicit Placer(CostBook& book);

  Choice Place(const Call& call, double now);

  // Whether it wants to be told of the two below.
  bool is_watching() const { return watch_for_ > 0; }
  void HostTouched(const Touch& touch);
  void Drained();

  bool has_plan() const { return !plan_.empty(); }

 private:
  struct Result {
    Touch bytes;
    ShapeCosts* shape = nullptr;
  };

  ByDevice<double> Seconds(const Call& call, const ShapeCosts& shape) const;
  double StartUp(const Call& call, int device) const;
  double LikelyRatio(int device);
  int Probe(const Call& call, ShapeCosts& shape, double on_cpu);
  int Earliest(const Call& call, const ShapeCosts& shape,
               const ByDevice<double>& seconds, double now) const;
  double Share(const Call& call, const ByDevice<double>& seconds,
               int device) const;
  int Follow(const Call& call, const ByDevice<double>& seconds);
  void Replan();
  void Consumed(const Touch& touch, bool by_host);

  CostBook& book_;
  ByDevice<Link> links_;
  ByDevice<double> busy_until_ = {};
  ByDevice<double> likely_ratio_ = {};
  std::uint64_t calls_ = 0;
  int watch_for_ = 0;
  std::uint64_t resting_until_ = 0;
  std::array<Result, 8> results_;
  unsigned next_result_ = 0;

  // With a plan, the history is its latest iteration.
  std::vector<PastCall> history_;
  std::size_t enough_history_ = 16;
  std::size_t latest_ = 0;
  std::vector<int> plan_;
  std::uint64_t iterations_ = 0;
  bool is_stale_ = false;
};

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_DEVICES_PLACER_H_
