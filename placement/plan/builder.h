// Builds a schedule one op at a time, for the list schedulers and the searches.
#ifndef SLUICE_PLACEMENT_PLAN_BUILDER_H_
#define SLUICE_PLACEMENT_PLAN_BUILDER_H_

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "placement/plan/gaps.h"
#include "placement/plan/ledger.h"
#include "placement/plan/problem.h"
#include "placement/plan/schedule.h"

namespace sluice::placement {

enum class Memory { kIgnored, kCounted };

// An op may be probed or placed once all that it depends on are placed.
class Builder {
 public:
  struct Slot {
    int device = -1;
    double start = 0;
    // The bytes of memory that are lacking there.
    double shortage = 0;
  };

  Builder(const Problem& problem, Memory memory);

  // Whether the op can run there, and its group is not elsewhere.
  bool Allows(int op, int device) const {
    const int chosen = group_device_[problem_.group[op]];
    return chosen < 0 ? problem_.Cost(op, device) < kInfinity
                      : chosen == device;
  }

  // When the op's inputs can be on the device.
  double Ready(int op, int device) const;
  // The earliest slot from `earliest` on, perhaps between other ops.
  Slot Probe(int op, int device, double earliest = 0) const;
  void Place(int op, const Slot& slot);

  // Places the op where its end plus `penalty(device)` is least, of the devices
  // that lack the least memory.
  template <typename Penalty>
  void PlaceBest(int op, Penalty penalty) {
    Slot best;
    double best_score = 0;
    for (int device = 0; device < problem_.device_count(); ++device) {
      if (!Allows(op, device)) continue;
      const Slot slot = Probe(op, device);
      const double score =
          slot.start + problem_.Cost(op, device) + penalty(device);
      if (best.device < 0 || std::pair(slot.shortage, score) <
                                 std::pair(best.shortage, best_score)) {
        best = slot;
        best_score = score;
      }
    }
    Place(op, best);
  }

  // Places the op on that device if it is allowed and has room.
  void PlacePreferably(int op, int device);

  double BusyUntil(int device) const { return gaps_[device].busy_until(); }

  // Has transfers and an excess only if memory was counted.
  Schedule Finish() &&;

 private:
  const Problem& problem_;
  Schedule schedule_;
  std::vector<Gaps> gaps_;
  std::vector<int> group_device_;
  std::optional<Ledger> ledger_;
};

// Takes, again and again, the op of highest priority among those that wait for
// no other.
std::vector<int> PriorityOrder(const Problem& problem,
                               std::span<const double> priority);

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_PLAN_BUILDER_H_
