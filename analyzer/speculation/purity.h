// C and C++ let the compiler choose the order of most operands, and GCC and
// Clang choose differently. The choice cannot matter for a call that changes
// nothing but its result and the blocks that it allocates. This finds such
// functions.
#ifndef SLUICE_ANALYZER_SPECULATION_PURITY_H_
#define SLUICE_ANALYZER_SPECULATION_PURITY_H_

#include "llvm/IR/Module.h"

namespace sluice::analyzer {

// Replaces each kArePure marker by its answer. All calls must be direct, and
// plain locals in registers.
void AnswerPurity(llvm::Module& module);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPECULATION_PURITY_H_
