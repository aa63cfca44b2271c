// The dependence tests only say that two iterations may conflict. A user who
// must fix the loop also wants to know how far apart they are. This computes
// that dependence distance.
#ifndef SLUICE_ANALYZER_REPORT_DISTANCE_H_
#define SLUICE_ANALYZER_REPORT_DISTANCE_H_

#include <optional>

#include "analyzer/analysis/verdict.h"

namespace sluice::analyzer {

// The fewest iterations of the region's outermost loop from one end of the
// dependence to the other, in its parameters. Absent if that varies.
std::optional<Polynomial> DistanceOf(const CarriedDependence& dependence,
                                     const Dependences& dependences);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_REPORT_DISTANCE_H_
