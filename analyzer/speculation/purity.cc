#include "analyzer/speculation/markers.h"
#include "analyzer/speculation/obstacles.h"
#include "analyzer/speculation/passes.h"
#include "analyzer/speculation/write_summaries.h"
#include "llvm/IR/Constants.h"

namespace sluice::analyzer {
namespace {

// Null where the function has gone.
std::vector<const llvm::Function*> CalleesOf(const llvm::CallInst& question) {
  std::vector<const llvm::Function*> callees;
  const llvm::MDNode* const list = question.getMetadata(kCallees);
  if (list == nullptr) return {nullptr};
  for (const llvm::MDOperand& entry : list->operands())
    callees.push_back(
        llvm::mdconst::dyn_extract_or_null<llvm::Function>(entry));
  return callees;
}

bool IsPure(const llvm::Function* function, const Summaries& summaries) {
  // One that has gone is never called.
  if (function == nullptr) return true;
  if (function->isDeclaration())
    return !function->getName().starts_with("sluice_task_");
  auto written = summaries.at(function).written;
  // A new object holds only what its maker has put there.
  for (const llvm::Argument& argument : function->args()) {
    if (argument.hasStructRetAttr() ||
        (argument.getArgNo() == 0 && function->hasFnAttribute(kConstructs))) {
      written.erase(ObjectOf(argument.getArgNo()));
      written.erase(ObjectOf(argument.getArgNo()) + 1);
    }
  }
  return written.empty();
}

}  // namespace

void AnswerPurity(llvm::Module& module) {
  const std::vector<llvm::CallInst*> questions = CallsTo(module, kArePure);
  llvm::SetVector<const llvm::Function*> asked;
  for (const llvm::CallInst* question : questions) {
    for (const llvm::Function* callee : CalleesOf(*question)) {
      if (callee != nullptr && !callee->isDeclaration()) asked.insert(callee);
    }
  }
  const Summaries summaries = Summarise(std::move(asked));
  for (llvm::CallInst* question : questions) {
    const bool are_pure =
        llvm::all_of(CalleesOf(*question), [&](const llvm::Function* callee) {
          return IsPure(callee, summaries);
        });
    ReplaceAndErase(*question,
                    llvm::ConstantInt::get(question->getType(), are_pure));
  }
}

}  // namespace sluice::analyzer
