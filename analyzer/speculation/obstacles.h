// Whatever a task cannot do becomes an obstacle: a call that ends the task,
// after which the iteration runs as written. So code that only leads to one
// need not be compiled at all, which is most of a program.
#ifndef SLUICE_ANALYZER_SPECULATION_OBSTACLES_H_
#define SLUICE_ANALYZER_SPECULATION_OBSTACLES_H_

#include <functional>
#include <string>
#include <vector>

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

namespace sluice::analyzer {

// The name of the function that a call names. Empty for anything else.
llvm::StringRef CalleeName(const llvm::Value& value);

// The calls to functions whose names start so.
std::vector<llvm::CallInst*> CallsTo(llvm::Module& module,
                                     llvm::StringRef prefix);

// Itself, and all that its direct calls lead to, declarations too.
llvm::SetVector<const llvm::Function*> FunctionsReachedFrom(
    const llvm::Function& root);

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

// Deletes the functions and variables that no root leads to.
void KeepOnly(llvm::Module& module,
              const std::function<bool(const llvm::GlobalValue&)>& is_root);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPECULATION_OBSTACLES_H_
