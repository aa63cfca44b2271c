// One check can cover all of an inner loop's accesses to an array, if the range
// that they touch is known before the loop starts. This finds those ranges with
// LLVM's scalar evolution, and joins the ones that lie side by side.
#ifndef SLUICE_ANALYZER_SPECULATION_STRIDED_RANGES_H_
#define SLUICE_ANALYZER_SPECULATION_STRIDED_RANGES_H_

#include <vector>

#include "analyzer/speculation/check_calls.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/Dominators.h"

namespace sluice::analyzer {

// Accesses that one check covers.
struct StridedRange {
  CheckKind kind;
  NumberKind number;
  const llvm::SCEV* begin;
  const llvm::SCEV* size;
  std::vector<llvm::Instruction*> accesses;
  // For reads that soon reach what the loop has written: the index of the
  // written range. This one is only what comes before, and both must lie in the
  // same copy.
  int follows = -1;
};

struct StridedRanges {
  // An upper bound on how often its back edge is taken. Null if that is not
  // known.
  const llvm::SCEV* repeats = nullptr;
  // Whether it is the very number, so that only the latch ends the loop, or
  // something that ends the task.
  bool is_exact = false;
  // In the order in which to check them. They hold only if the predicate of the
  // analysis does.
  std::vector<StridedRange> ranges;
};

// Whether it holds no loop, and calls only math. No other loop has ranges.
bool IsLeafLoop(const llvm::Loop& loop);

StridedRanges FindStridedRanges(llvm::Loop& loop,
                                llvm::PredicatedScalarEvolution& evolution,
                                const llvm::DominatorTree& dominators);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPECULATION_STRIDED_RANGES_H_
