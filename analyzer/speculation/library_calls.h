// A library's code has no checks, so a task may not call it. This replaces the
// calls that it knows, such as math, allocation and string functions, by forms
// that are safe in a task. Every other call becomes an obstacle.
#ifndef SLUICE_ANALYZER_SPECULATION_LIBRARY_CALLS_H_
#define SLUICE_ANALYZER_SPECULATION_LIBRARY_CALLS_H_

#include <memory>
#include <string>

#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

namespace sluice::analyzer {

// One of the runtime's files of bitcode. Throws if it cannot be read.
std::unique_ptr<llvm::Module> LoadSupport(const std::string& folder,
                                          const char* name,
                                          llvm::LLVMContext& context);
// Adds those of its functions that `module` calls.
void LinkSupport(llvm::Module& module, std::unique_ptr<llvm::Module> support);

// For one unit: settles math and output, and obstructs what the system's
// headers declare and nothing stands in for.
void LowerLibraryCalls(llvm::Module& module, const std::string& support);

// For the linked units: adds the stand-ins for what they do not define.
void AddStandIns(llvm::Module& module, const std::string& support);
// Lets the runtime count the draws from each engine of <random>.
void MarkDraws(llvm::Module& module);
// Obstructs all calls to undefined functions that the later passes do not know.
void ObstructUnknownCalls(llvm::Module& module);

// A call to malloc, operator new or one of their kin.
struct Allocation {
  llvm::Value* size;
  // Null for the usual one.
  llvm::Value* alignment;
};
std::optional<Allocation> AsAllocation(const llvm::CallInst& call);
// Likewise for free, whose first argument is the block.
bool IsRelease(const llvm::CallInst& call);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPECULATION_LIBRARY_CALLS_H_
