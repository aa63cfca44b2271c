// Describes the ranges of memory that an innermost loop walks through.
#ifndef SLUICE_ANALYZER_SPECULATION_WALKS_H_
#define SLUICE_ANALYZER_SPECULATION_WALKS_H_

#include <vector>

#include "analyzer/speculation/check_calls.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/Dominators.h"

namespace sluice::analyzer {

// Accesses that one check covers.
struct Walk {
  CheckKind kind;
  NumberKind number;
  const llvm::SCEV* begin;
  const llvm::SCEV* size;
  std::vector<llvm::Instruction*> accesses;
  // For reads that soon reach what the loop has written: the index of that
  // walk. The range is only what comes before, and both must lie in the same
  // copy.
  int follows = -1;
};

struct LoopWalks {
  // At least how often it goes back. Null if that is not known.
  const llvm::SCEV* repeats = nullptr;
  // In the order in which to check them. They hold only if the predicate of the
  // analysis does.
  std::vector<Walk> walks;
};

// Whether it holds no loop, and calls only math. No other loop has walks.
bool IsTight(const llvm::Loop& loop);

LoopWalks FindWalks(llvm::Loop& loop,
                    llvm::PredicatedScalarEvolution& evolution,
                    const llvm::DominatorTree& dominators);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPECULATION_WALKS_H_
