// Writes the part of a guard that follows tables of pointers to their rows.
#ifndef SLUICE_ANALYZER_CODEGEN_ROWS_H_
#define SLUICE_ANALYZER_CODEGEN_ROWS_H_

#include <set>
#include <string>
#include <vector>

#include "analyzer/codegen/ranges.h"

namespace sluice::analyzer {

// Lists the rows that `accesses` reach, in the thread's arena.
void WriteRowList(const std::set<int>& accesses, RangeWriter& ranges,
                  CodeWriter& out);

// Fails the guard if a written row overlaps another row or any of the other
// sl_ranges, or a row that is read overlaps one of `written`. It leaves the
// sluice_spans `row_reads` and `row_writes`.
void WriteRowTest(const std::vector<std::string>& read,
                  const std::vector<std::string>& written, CodeWriter& out);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_CODEGEN_ROWS_H_
