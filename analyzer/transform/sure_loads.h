// A register tile loads its operands for all lanes ahead of any test, which is
// safe only for loads that the source is sure to make. This moves those out of
// a nest's branches.
#ifndef SLUICE_ANALYZER_TRANSFORM_SURE_LOADS_H_
#define SLUICE_ANALYZER_TRANSFORM_SURE_LOADS_H_

#include <functional>
#include <set>

#include "analyzer/ir/program.h"

namespace sluice::analyzer {

// The accesses of the loads that the statements make whatever their tests say.
std::set<int> SureLoads(StmtSpan stmts);

// Whether each iteration of `loop` makes the load, whatever its tests say.
bool IsAlwaysRead(const Expr& load, const Stmt& loop);

struct Hoisting {
  // From SureLoads, for the code around the nest.
  std::set<int> sure;
  // The counter that runs in lanes, or null. A loop that skips only the
  // iteration equal to it is sure of its loads too, if both loops run twice.
  const Variable* lanes = nullptr;
  // Gives whether a load differs from lane to lane.
  std::function<bool(const ExprPtr&)> varies;

  // The loops that must run twice, and the new variables for loads that vary.
  std::set<int> paired;
  VariableSet vectors;
};

// Each iteration of `loop`, which stores nothing, starts with the sure loads of
// its branches. False if a load that varies stays behind a test.
bool HoistSureLoads(Stmt& loop, Hoisting& hoisting, Program& program);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_TRANSFORM_SURE_LOADS_H_
