// Contiguous pipelines: each device has one stage, and no data flows back to an
// earlier stage. In training that holds for each of the two passes.
#ifndef SLUICE_PLACEMENT_PLAN_STAGES_H_
#define SLUICE_PLACEMENT_PLAN_STAGES_H_

#include <optional>
#include <vector>

#include "placement/plan/budget.h"
#include "placement/plan/loads.h"
#include "placement/plan/problem.h"

namespace sluice::placement {

// Which units may not be in a later stage than which.
class Precedence {
 public:
  explicit Precedence(const Units& units);

  // All units in blocks, which no cut may divide, each block after those that
  // precede it. Variant 0 keeps closest to program order.
  Lists<int> Linearise(int variant) const;

  const Lists<int>& earlier() const { return earlier_; }
  const Lists<int>& later() const { return later_; }

 private:
  Lists<int> earlier_;
  Lists<int> later_;
  // The strongly connected components, and the edges between them.
  Lists<int> blocks_;
  Lists<int> earlier_blocks_;
  Lists<int> later_blocks_;
};

struct Stages {
  std::vector<int> device_of_unit;
  // The devices that are used, first stage first.
  std::vector<int> order;
};

// The best way to cut a list of blocks into stages, by dynamic programming, if
// one fits. Of a long list it tries only the cheapest cut in each stretch, and
// on a machine of many unlike devices it takes them in the machine's order.
std::optional<Stages> CutIntoStages(const Units& units,
                                    const Lists<int>& blocks, Budget& budget);

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_PLAN_STAGES_H_
