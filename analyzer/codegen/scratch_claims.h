// Writes the part of a guard that shows a buffer to be scratch.
#ifndef SLUICE_ANALYZER_CODEGEN_SCRATCH_CLAIMS_H_
#define SLUICE_ANALYZER_CODEGEN_SCRATCH_CLAIMS_H_

#include <string>

#include "analyzer/analysis/scratch.h"
#include "analyzer/codegen/ranges.h"

namespace sluice::analyzer {

// Gives the sl_range of the offsets that the last iteration writes.
std::string WriteClaims(const Scratch& scratch, RangeWriter& ranges,
                        CodeWriter& guard);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_CODEGEN_SCRATCH_CLAIMS_H_
