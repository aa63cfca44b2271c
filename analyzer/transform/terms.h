// One ordered sum keeps a whole loop out of vector lanes, although most of its
// work may be in the terms, as it is in a softmax. This parts an innermost
// loop's body into what needs no order, which can run ahead for many
// iterations, and what does.
#ifndef SLUICE_ANALYZER_TRANSFORM_TERMS_H_
#define SLUICE_ANALYZER_TRANSFORM_TERMS_H_

#include <map>
#include <optional>

#include "analyzer/analysis/dependence.h"
#include "analyzer/ir/program.h"

namespace sluice::analyzer {

struct Terms {
  // Its iterations are independent, and set all of `passed`.
  Stmts ahead;
  Stmts ordered;
  VariableSet passed;
  // If `ordered` only adds one term to each of some floats: their terms, which
  // are zero in an iteration that adds none.
  std::map<const Variable*, const Variable*, ById> sums;
};

// `body` does what the loop's does, with `held` in place of some memory. Absent
// unless it has both parts.
std::optional<Terms> SplitTerms(const Stmt& loop, const Stmts& body,
                                const VariableSet& held,
                                Dependences& dependences, Program& program);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_TRANSFORM_TERMS_H_
