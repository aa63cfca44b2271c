// Many programs clear a sum after they have used it, ready for the next
// iteration, and not before. It then seems to carry a value between iterations.
// This finds such variables, and sets them where each iteration starts too.
#ifndef SLUICE_ANALYZER_ANALYSIS_RESETS_H_
#define SLUICE_ANALYZER_ANALYSIS_RESETS_H_

#include <vector>

#include "analyzer/ir/stmt.h"

namespace sluice::analyzer {

// A constant that a variable must hold ahead of some statements.
struct StartingValue {
  const Variable* variable = nullptr;
  ExprPtr value;
  // Whether it then holds the same after them.
  bool is_restored = false;
};

// `stmts` are expanded. They do what they did if the variables start as given.
std::vector<StartingValue> RepeatResets(Stmts& stmts);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_ANALYSIS_RESETS_H_
