// Hashes and generators often let a signed product overflow. That is undefined,
// but the host compiler's code nearly always wraps, so a task's does too. Other
// arithmetic keeps LLVM's licence, which it needs to follow an index.
#ifndef SLUICE_ANALYZER_SPECULATION_HASHES_H_
#define SLUICE_ANALYZER_SPECULATION_HASHES_H_

#include "llvm/IR/Function.h"

namespace sluice::analyzer {

// Its locals must be in registers.
void LetHashesWrap(llvm::Function& function);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPECULATION_HASHES_H_
