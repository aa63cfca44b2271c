#include "analyzer/speculation/passes.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"

namespace sluice::analyzer {
namespace {

// The integers that are computed from it.
llvm::SetVector<llvm::Instruction*> ResultsOf(llvm::Instruction& product) {
  llvm::SetVector<llvm::Instruction*> results;
  const auto add_users = [&](llvm::Instruction& value) {
    for (llvm::User* user : value.users()) {
      if (user->getType()->isIntegerTy() &&
          llvm::isa<llvm::BinaryOperator, llvm::PHINode, llvm::SelectInst,
                    llvm::CastInst>(user)) {
        results.insert(llvm::cast<llvm::Instruction>(user));
      }
    }
  };
  add_users(product);
  for (size_t done = 0; done < results.size();) add_users(*results[done++]);
  return results;
}

// Sizes are mostly smaller, or even.
bool IsHashFactor(const llvm::Value* value) {
  const auto* factor = llvm::dyn_cast<llvm::ConstantInt>(value);
  return factor != nullptr && factor->getValue()[0] &&
         factor->getValue().abs().ugt(1 << 12);
}

}  // namespace

void LetHashesWrap(llvm::Function& function) {
  for (llvm::Instruction& each : instructions(function)) {
    if (each.getOpcode() != llvm::Instruction::Mul || !each.hasNoSignedWrap())
      continue;
    llvm::SetVector<llvm::Instruction*> results = ResultsOf(each);
    const bool is_repeated = !results.insert(&each);
    if (!is_repeated && llvm::none_of(each.operand_values(), IsHashFactor))
      continue;
    for (llvm::Instruction* result : results)
      result->dropPoisonGeneratingFlags();
  }
}

}  // namespace sluice::analyzer
