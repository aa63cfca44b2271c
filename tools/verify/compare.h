// Finds the first difference between two runs of a program.
#ifndef SLUICE_TOOLS_VERIFY_COMPARE_H_
#define SLUICE_TOOLS_VERIFY_COMPARE_H_

#include <string>

#include "tools/verify/observation.h"

namespace sluice::tools {

struct Comparison {
  // Empty if there is none.
  std::string difference;
  // What was left out because two runs of the reference differ in it.
  Words ignored;
};

// Compares output, exit status, files and heap blocks, in that order. A word of
// the heap that is an address in both runs is no difference. `again`, if given,
// is a second run of the reference: words of text and whole blocks in which it
// differs from the first are left out.
Comparison Compare(const Observation& reference, const Observation& sluice,
                   const Observation* again);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_VERIFY_COMPARE_H_
