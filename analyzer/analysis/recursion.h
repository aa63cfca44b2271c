// Anything added to a recursive function's frame is multiplied by a depth that
// only the run decides, and may overflow the stack. This finds the functions
// that may have many frames at once.
#ifndef SLUICE_ANALYZER_ANALYSIS_RECURSION_H_
#define SLUICE_ANALYZER_ANALYSIS_RECURSION_H_

#include <set>

#include "analyzer/ir/program.h"

namespace sluice::analyzer {

struct Recursion {
  // Those that may call themselves, through others or through pointers too.
  std::set<const Function*> members;
  // All that those may call, and that a compiler might inline into them.
  std::set<const Function*> callees;
};

Recursion FindRecursion(const Program& program);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_ANALYSIS_RECURSION_H_
