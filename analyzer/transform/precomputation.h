// Indices that a loop computes as it goes would hide its footprint until it has
// run. This finds what can be computed ahead of it: the values that come from
// data that it does not change first, and from random-number generators whose
// sequences depend on nothing else.
#ifndef SLUICE_ANALYZER_TRANSFORM_PRECOMPUTATION_H_
#define SLUICE_ANALYZER_TRANSFORM_PRECOMPUTATION_H_

#include <set>
#include <vector>

#include "analyzer/analysis/dependence.h"
#include "analyzer/ir/program.h"

namespace sluice::analyzer {

// An integer that one iteration leaves for the next.
struct Generator {
  const Variable* variable = nullptr;
  // Where it lives between runs of the loop, if that is in memory.
  ExprPtr address;
};

struct Precomputation {
  bool Knows(const ExprPtr& expr) const;

  // The loads that give the same ahead of the loop.
  std::set<int> loads;
  // Those that the loop assigns, and whose values cannot be precomputed.
  VariableSet unknown;
  std::vector<Generator> generators;

  // The code that finds the ranges of the symbols that are marked as surveyed,
  // and those of its loads that the source is sure to make even if the guard is
  // going to fail.
  Stmts survey;
  std::set<int> sure_loads;
};

// `region` starts as a copy of the one that `dependences` is of. Generators in
// memory become variables of it, and symbols are marked for the survey.
Precomputation Precompute(Dependences& dependences, Region& region,
                          Program& program);

// The statements that the values of `wanted` need, with the branches, loops and
// breaks around them. Adds the variables that they assign to `wanted`.
std::set<const Stmt*> SliceFor(const Region& region, VariableSet& wanted);

// Those that outlive an iteration of the region's loop.
VariableSet CarriedVariables(const Region& region);

// Whether anything but an assignment to one of `carried` reads the variable.
bool IsReadByOthers(const Region& region, const Variable* variable,
                    const VariableSet& carried);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_TRANSFORM_PRECOMPUTATION_H_
