// Planning and tiling both interchange and cut loops. These say which loops of
// a region's nest can move, and where a loop can be cut.
//
// `outer` is always the loops around the nest, which stand still while it runs.
#ifndef SLUICE_ANALYZER_TRANSFORM_NEST_H_
#define SLUICE_ANALYZER_TRANSFORM_NEST_H_

#include <vector>

#include "analyzer/analysis/dependence.h"

namespace sluice::analyzer {

using LoopList = std::vector<const Stmt*>;

std::vector<int> With(std::vector<int> outer, int loop);

// `nest` and the counted loops inside it that have nothing but definitions
// beside them, outermost first.
LoopList Chain(const Stmt& nest, const Dependences& dependences);

// Variables and accesses through which a loop's iterations depend on each
// other.
struct SharedState {
  bool IsUsedBy(const ExprPtr& expr) const;
  // Nested statements count too.
  bool IsUsedBy(const Stmt& stmt) const;

  VariableSet variables;
  std::set<int> accesses;
};

// The variables that the loop's iterations assign and share.
VariableSet SharedVariables(const Stmt& loop, const Dependences& dependences);

// The accesses of `body`, which is the loop's or stands for it, through which
// its iterations may conflict.
std::set<int> SharedAccesses(const Stmt& loop, StmtSpan body,
                             Dependences& dependences);

// For a loop of the chain of `nest`: whether its limits stay the same
// throughout the nest, and no memory is shared between its iterations, whatever
// the other loops do. If it shares no variable either, it is *free*: it can be
// moved outermost and its iterations run in any order.
bool IsFreeInMemory(const Stmt& loop, const Stmt& nest,
                    const std::vector<int>& outer, Dependences& dependences);
bool IsFree(const Stmt& loop, const Stmt& nest, const std::vector<int>& outer,
            Dependences& dependences);

// Cuts a counted loop, and those in it, into as many loops as keep every
// dependence in order. Each gets the definitions that it needs.
Stmts Distribute(const Stmt& loop, const std::vector<int>& outer,
                 Dependences& dependences);

// Undoes the cut between two neighbouring pieces of one loop.
void Fuse(Stmt& into, Stmt next, const Dependences& dependences);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_TRANSFORM_NEST_H_
