// The analysis assumes what it cannot prove, such as that two arrays do not
// overlap. This writes the run-time tests of a region's assumptions.
#ifndef SLUICE_ANALYZER_GUARD_GUARD_H_
#define SLUICE_ANALYZER_GUARD_GUARD_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "analyzer/guard/ranges.h"
#include "analyzer/schedule/plan.h"

namespace sluice::analyzer {

// What one base's accesses reach, as sl_ranges.
struct Footprint {
  std::vector<int> accesses;
  std::string all;
  // Empty if nothing is written.
  std::string written;
};
using Footprints = std::map<int, Footprint>;

// Leaves out those of `accesses` that go through rows.
Footprints WriteFootprints(const std::set<int>& accesses, RangeWriter& ranges);

void WriteObligations(RangeWriter& ranges, bool is_before_survey = false);

// That no two bases overlap where either writes.
void WriteOverlapTests(const Plan& plan, const Footprints& footprints,
                       RangeWriter& ranges, CodeWriter& out);

// That different subscripts mean different bytes.
void WriteLayoutTests(const Plan& plan, RangeWriter& ranges, CodeWriter& out);

// That each iteration overwrites all that it then reads of a scratch buffer.
// Gives the sl_range of the offsets that the last iteration writes.
std::string WriteClaims(const Scratch& scratch, RangeWriter& ranges,
                        CodeWriter& guard);
// That the floating-point modes and flags hide any difference between the
// kernels' instructions and the host compiler's.
void WriteFloatStateTests(const Region& region, const Target& target,
                          CodeWriter& out);
// That the kernels' stack holds the loop's local arrays.
void WriteLocalsTest(const Locals& locals, RangeWriter& ranges,
                     CodeWriter& out);

// That nothing written is reached through a second mapping of its pages too.
// It follows all other tests, the rows' included.
void WriteAliasTest(const Footprints& footprints, const RangeWriter& ranges,
                    CodeWriter& out);

// That no parameter is overwritten. Call it once all have been read.
void WriteInputTests(const Footprints& footprints, const RangeWriter& ranges,
                     CodeWriter& out);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_GUARD_GUARD_H_
