// Whatever a task cannot do becomes an obstacle: a call that ends the task,
// after which the iteration runs as written. So code that only leads to one
// need not be compiled at all, which is most of a program.
#ifndef SLUICE_ANALYZER_SPECULATION_OBSTACLES_H_
#define SLUICE_ANALYZER_SPECULATION_OBSTACLES_H_

#include <string>

#include "analyzer/speculation/llvm_helpers.h"

namespace sluice::analyzer {

// As the source has it, for a reason.
std::string ReadableName(llvm::StringRef symbol);

// Each puts an obstacle before the instruction, and deletes nothing. The second
// splits the block.
void Obstruct(llvm::Instruction& before, const llvm::Twine& reason);
void ObstructIf(llvm::Value* condition, llvm::Instruction& before,
                const llvm::Twine& reason);

// Deletes all code from which no return can be reached without an obstacle, and
// calls to functions that are nothing else.
void CutAtObstacles(llvm::Module& module);

// Why a step can finish no iteration. Empty if it can.
std::string ObstacleOf(const llvm::Function& step);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPECULATION_OBSTACLES_H_
