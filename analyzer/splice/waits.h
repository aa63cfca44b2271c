// Draining before every statement would leave ops nothing to overlap with.
// These are the functions that a program's own code calls instead, so that it
// waits only for the ops that touch what the statement does.
#ifndef SLUICE_ANALYZER_SPLICE_WAITS_H_
#define SLUICE_ANALYZER_SPLICE_WAITS_H_

#include <optional>
#include <string>

#include "analyzer/splice/entry.h"

namespace sluice::analyzer {

// `void name(captures...)` returns once the region may run. Absent if what it
// touches cannot be bounded. Its name is empty if the region touches nothing.
std::optional<Entry> WriteWaitEntry(const Region& region,
                                    const std::string& name,
                                    const GlobalNamer& globals);

// As sluice_release, for a std::vector of numbers that is about to be
// destroyed.
Entry WriteVectorRelease(const std::string& name);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPLICE_WAITS_H_
