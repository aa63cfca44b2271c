// Loops over the rows and columns of a plane often walk it as one run of
// memory. Run as one loop, they fill vectors and tiles however short a row is.
#ifndef SLUICE_ANALYZER_SCHEDULE_COLLAPSE_H_
#define SLUICE_ANALYZER_SCHEDULE_COLLAPSE_H_

#include "analyzer/analysis/region.h"

namespace sluice::analyzer {

// `inner` is the loop that ends the body of `outer`. Gives whether running it
// past its end would do just what the next iteration of `outer` does.
bool Continues(const Stmt& outer, const Stmt& inner, const Region& region);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SCHEDULE_COLLAPSE_H_
