// Lets a task print: its calls to printf and to ostream's inserters become
// requests to the runtime, which makes them in order once the task has
// committed.
#ifndef SLUICE_ANALYZER_SPECULATION_OUTPUT_CALLS_H_
#define SLUICE_ANALYZER_SPECULATION_OUTPUT_CALLS_H_

#include "llvm/IR/Module.h"

namespace sluice::analyzer {

// Whatever could tell that the output is late becomes an obstacle.
void LowerOutputCalls(llvm::Module& module);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPECULATION_OUTPUT_CALLS_H_
