// Makes a function of one iteration of a loop that the front end has marked.
#ifndef SLUICE_ANALYZER_SPECULATION_STEPS_H_
#define SLUICE_ANALYZER_SPECULATION_STEPS_H_

#include <span>

#include "analyzer/ir/program.h"
#include "llvm/IR/Module.h"

namespace sluice::analyzer {

// Adds each loop's step, as sluice_loop in the runtime's ABI describes it, and
// takes the loops' markers out. The module must be as Clang wrote it, but for
// exceptions.
void AddSteps(llvm::Module& module, std::span<const SpeculativeLoop> loops);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPECULATION_STEPS_H_
