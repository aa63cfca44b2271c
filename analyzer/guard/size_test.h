// A call of the guard would cost a small loop more than its work. This writes
// the comparison that stands before the loop in the program's own code instead.
#ifndef SLUICE_ANALYZER_GUARD_SIZE_TEST_H_
#define SLUICE_ANALYZER_GUARD_SIZE_TEST_H_

#include <string>

#include "analyzer/guard/ranges.h"

namespace sluice::analyzer {

// A C condition in terms of the source's variables. It holds whenever ops are
// pending, and whenever the region may be big enough to submit.
std::string SizeTest(const Region& region, bool is_inexact,
                     const GlobalNamer& globals);

// A variable's value, or a local object's address, as the source can spell it.
std::string SourceText(const Variable* variable);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_GUARD_SIZE_TEST_H_
