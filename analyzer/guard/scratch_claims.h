// Whether an iteration overwrites all that it then reads of a buffer may depend
// on sizes. This writes the part of a guard that tests it.
#ifndef SLUICE_ANALYZER_GUARD_SCRATCH_CLAIMS_H_
#define SLUICE_ANALYZER_GUARD_SCRATCH_CLAIMS_H_

#include <string>

#include "analyzer/analysis/scratch.h"
#include "analyzer/guard/ranges.h"

namespace sluice::analyzer {

// Gives the sl_range of the offsets that the last iteration writes.
std::string WriteClaims(const Scratch& scratch, RangeWriter& ranges,
                        CodeWriter& guard);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_GUARD_SCRATCH_CLAIMS_H_
