// A matrix kept as a table of pointers has rows that may lie anywhere. This
// writes the part of a guard that follows such tables to their rows.
#ifndef SLUICE_ANALYZER_GUARD_ROWS_H_
#define SLUICE_ANALYZER_GUARD_ROWS_H_

#include <set>

#include "analyzer/guard/guard.h"

namespace sluice::analyzer {

// Lists the rows that `accesses` reach, in the thread's arena.
// `revisits` says that indices name the same rows many times.
void WriteRowList(const std::set<int>& accesses, bool revisits,
                  RangeWriter& ranges, CodeWriter& out);

// Fails the guard if a row overlaps another, a footprint or a parameter, and
// either is written. It leaves the sluice_spans `row_reads` and `row_writes`.
void WriteRowTest(const Footprints& footprints, const RangeWriter& ranges,
                  CodeWriter& out);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_GUARD_ROWS_H_
