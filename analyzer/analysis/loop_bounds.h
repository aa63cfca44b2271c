// A loop can be divided only if its trip count is known on entry. This derives
// the count from the loop's condition.
#ifndef SLUICE_ANALYZER_ANALYSIS_LOOP_BOUNDS_H_
#define SLUICE_ANALYZER_ANALYSIS_LOOP_BOUNDS_H_

#include <optional>
#include <vector>

#include "analyzer/analysis/evaluator.h"

namespace sluice::analyzer {

// Takes the steps out of a test such as `i-- > 0`. They then start the body,
// and follow the loop for the test that ends it. Gives nothing unless the test
// only assigns to integers and pointers in registers.
std::optional<Stmts> WithPlainTest(const Stmt& loop, Program& program);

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
