// A loop can be divided only if its trip count is known on entry. This derives
// the count from the loop's condition.
#ifndef SLUICE_ANALYZER_ANALYSIS_LOOP_BOUNDS_H_
#define SLUICE_ANALYZER_ANALYSIS_LOOP_BOUNDS_H_

#include <vector>

#include "analyzer/analysis/evaluator.h"

namespace sluice::analyzer {

// Appends the operands of a chain of `&&`.
void Conjuncts(const ExprPtr& condition, std::vector<ExprPtr>& out);

// Gives loop number `index` the limit that one comparison sets, if it sets one.
bool AddLimit(const Expr& test, int index, Evaluator& evaluator,
              Region& region);

ExprPtr CountExpr(const Loop& loop, const Region& region);

// A limit of min(a, b) is the two limits a and b, which bound more tightly.
void SplitMinima(Loop& loop, const Region& region);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_ANALYSIS_LOOP_BOUNDS_H_
