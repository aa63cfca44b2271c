// A check on every access would cost an inner loop more than a second core
// gains. So where a loop walks through memory at a fixed stride, one check
// before it covers the whole walk, and the loop itself stays fit to vectorise.
// If the runtime may decline such a check, a second copy of the loop checks
// each access.
#ifndef SLUICE_ANALYZER_SPECULATION_LOOP_RANGES_H_
#define SLUICE_ANALYZER_SPECULATION_LOOP_RANGES_H_

#include "analyzer/speculation/check_calls.h"
#include "llvm/ADT/SmallPtrSet.h"

namespace sluice::analyzer {

using CheckedAccesses = llvm::SmallPtrSet<const llvm::Instruction*, 32>;

// Also has every loop spend fuel. Gives the loads and stores that it has
// covered.
CheckedAccesses CheckLoopRanges(llvm::Function& function,
                                CheckBuilder& builder);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPECULATION_LOOP_RANGES_H_
