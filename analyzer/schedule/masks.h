// Turns the branches of a nest into masks, for lanes that take different arms.
//
// Every lane computes every arm. One that the source would keep out of an arm
// computes it on zeros, and divides by one, so it raises no flag.
#ifndef SLUICE_ANALYZER_SCHEDULE_MASKS_H_
#define SLUICE_ANALYZER_SCHEDULE_MASKS_H_

#include <set>

#include "analyzer/ir/program.h"

namespace sluice::analyzer {

// The accesses of the loads that the statements make whatever their tests say.
std::set<int> SureLoads(StmtSpan stmts);

struct Masking {
  // Loads are made ahead of all tests, so they must be ones that the source is
  // sure to make.
  std::set<int> sure;
  // The counter that runs in lanes, or null. A loop that skips only the
  // iteration equal to it is sure of its loads too, if both loops run twice.
  const Variable* lanes = nullptr;
  // The loops that must do so.
  std::set<int> paired;
};

// Leaves `loop`, which stores nothing, with only assignments and loops. Returns
// false, with the loop spoilt, if it cannot or if there is no branch. An
// assignment with a mask in its `args` may be skipped if no lane has that.
bool MaskBranches(Stmt& loop, Masking& masking, Program& program);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SCHEDULE_MASKS_H_
