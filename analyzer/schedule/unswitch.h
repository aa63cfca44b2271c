// A test of a setting, such as `if (input_grad)`, gives the same answer in
// every iteration, yet what it guards can keep a whole nest out of vector
// lanes. This moves such a test out of the nest, so that each answer gets its
// own schedule.
#ifndef SLUICE_ANALYZER_SCHEDULE_UNSWITCH_H_
#define SLUICE_ANALYZER_SCHEDULE_UNSWITCH_H_

#include <optional>

#include "analyzer/schedule/tiler.h"

namespace sluice::analyzer {

// A branch that does what `nest` does, with refined copies of it as its arms.
// Absent unless one of them is much faster than `nest`.
std::optional<Stmt> Unswitch(const Stmt& nest, const Region& region,
                             Tiler& tiler);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SCHEDULE_UNSWITCH_H_
