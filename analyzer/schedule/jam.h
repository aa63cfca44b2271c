// Unroll-and-jam, for a free loop around recurrences such as filters and scans:
// several of its iterations step through the inner loops side by side.
#ifndef SLUICE_ANALYZER_SCHEDULE_JAM_H_
#define SLUICE_ANALYZER_SCHEDULE_JAM_H_

#include <optional>

#include "analyzer/schedule/nest.h"

namespace sluice::analyzer {

struct Jam {
  // How many iterations run side by side.
  int width = 0;
  // The loops of the body that move outside them.
  LoopList hoisted;
};

std::optional<Jam> FindJam(const Stmt& loop, Dependences& dependences);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SCHEDULE_JAM_H_
