// The passes of this folder search and edit LLVM IR in the same few ways, for
// which LLVM has no single call.
#ifndef SLUICE_ANALYZER_SPECULATION_LLVM_HELPERS_H_
#define SLUICE_ANALYZER_SPECULATION_LLVM_HELPERS_H_

#include <functional>
#include <vector>

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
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

// Deletes the functions and variables that no root leads to.
void KeepOnly(llvm::Module& module,
              const std::function<bool(const llvm::GlobalValue&)>& is_root);

// The function that a call runs, if its body is in the module. Otherwise null.
llvm::Function* DefinitionCalledBy(const llvm::Instruction& instruction);

// A list, so that the caller may edit the function meanwhile.
template <typename Kind>
std::vector<Kind*> InstructionsOf(llvm::Function& function) {
  std::vector<Kind*> found;
  for (llvm::Instruction& each : instructions(function)) {
    if (auto* match = llvm::dyn_cast<Kind>(&each)) found.push_back(match);
  }
  return found;
}

// Declares the callee, if need be, with the arguments' types.
llvm::CallInst* CallNamed(llvm::IRBuilder<>& builder, const llvm::Twine& name,
                          llvm::Type* result,
                          llvm::ArrayRef<llvm::Value*> arguments = {});

// A floating-point number's bits, as an integer. Any other value as it is.
llvm::Value* AsBits(llvm::IRBuilder<>& builder, llvm::Value* value);

// Erases `old`. Its users take `value`, which may be null if it has none.
void ReplaceAndErase(llvm::Instruction& old, llvm::Value* value);

llvm::GlobalVariable* DefineGlobal(llvm::Module& module, llvm::StringRef name,
                                   llvm::Constant* value,
                                   llvm::GlobalValue::LinkageTypes linkage);
// There must be at least one entry.
llvm::Constant* ArrayOf(llvm::ArrayRef<llvm::Constant*> entries);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPECULATION_LLVM_HELPERS_H_
