// Moves the locals whose addresses a task uses to the runtime's stack for them.
#ifndef SLUICE_ANALYZER_SPECULATION_LOCALS_H_
#define SLUICE_ANALYZER_SPECULATION_LOCALS_H_

#include "analyzer/speculation/check_calls.h"

namespace sluice::analyzer {

// Follows the checks, since a local that one of them names must move.
void MoveLocals(llvm::Function& function, CheckBuilder& builder);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPECULATION_LOCALS_H_
