// Puts a check before each access of a task's code, so that it reaches the
// program's memory only as the runtime allows.
#ifndef SLUICE_ANALYZER_SPECULATION_ACCESSES_H_
#define SLUICE_ANALYZER_SPECULATION_ACCESSES_H_

#include <cstdint>

#include "llvm/IR/Module.h"

namespace sluice::analyzer {

// Whether a load or a store is safe as it stands, whatever values the task has.
bool NeedsNoCheck(const llvm::Instruction& access);

// Loops must be in LLVM's simple and closed forms. Gives the number of accesses
// that the runtime must keep a cache for.
uint32_t AddChecks(llvm::Module& module);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPECULATION_ACCESSES_H_
