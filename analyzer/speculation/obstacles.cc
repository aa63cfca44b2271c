#include "analyzer/speculation/obstacles.h"

#include "analyzer/speculation/markers.h"
#include "llvm/ADT/BreadthFirstIterator.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/Constants.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

namespace sluice::analyzer {
namespace {

bool IsObstacle(const llvm::Instruction& instruction) {
  return CalleeName(instruction).starts_with(kObstacle);
}

// The reason to report for a block that leads only to obstacles. Conditional
// ones branch off before the unconditional one, so the last one found is it.
std::string ReasonPast(const llvm::BasicBlock& from) {
  llvm::StringRef reason = kEndsProgram;
  for (const llvm::BasicBlock* block : llvm::breadth_first(&from)) {
    const auto obstacle = llvm::find_if(*block, IsObstacle);
    if (obstacle == block->end()) continue;
    const llvm::StringRef own = CalleeName(*obstacle).substr(kObstacle.size());
    if (own != kEndsProgram) reason = own;
  }
  return reason.str();
}

void EndAt(llvm::Instruction& instruction, const std::string& reason) {
  Obstruct(instruction, reason);
  llvm::changeToUnreachable(&instruction);
}

// Gives whether it can still return.
bool Cut(llvm::Function& function) {
  llvm::SetVector<llvm::BasicBlock*> useful;
  for (llvm::BasicBlock& block : function) {
    const auto obstacle = llvm::find_if(block, IsObstacle);
    if (obstacle != block.end()) {
      llvm::changeToUnreachable(obstacle->getNextNode());
    } else if (llvm::isa<llvm::ReturnInst>(block.getTerminator())) {
      useful.insert(&block);
    }
  }
  for (size_t i = 0; i < useful.size(); ++i)
    useful.insert(llvm::pred_begin(useful[i]), llvm::pred_end(useful[i]));
  llvm::BasicBlock& entry = function.getEntryBlock();
  const bool returns = useful.contains(&entry);
  std::vector<std::pair<llvm::BasicBlock*, std::string>> ends;
  for (llvm::BasicBlock& block : function) {
    const auto is_useful = [&](auto* other) { return useful.contains(other); };
    if (!is_useful(&block) &&
        (&block == &entry || llvm::any_of(predecessors(&block), is_useful))) {
      ends.emplace_back(&block, ReasonPast(block));
    }
  }
  for (const auto& [block, reason] : ends)
    EndAt(*block->getFirstNonPHI(), reason);
  llvm::EliminateUnreachableBlocks(function);
  return returns;
}

}  // namespace

std::string ReadableName(llvm::StringRef symbol) {
  char* const name = llvm::itaniumDemangle(symbol, /*ParseParams=*/false);
  std::string text = name == nullptr ? symbol.str() : name;
  std::free(name);
  std::string plain;
  // Without the arguments of templates.
  for (int depth = 0; const char c : text) {
    const bool is_operator = plain.ends_with("operator") ||
                             plain.ends_with('<') || plain.ends_with('>');
    if (c == '<' && !is_operator) ++depth;
    if (depth == 0) plain += c;
    if (c == '>' && depth > 0) --depth;
  }
  return plain;
}

void Obstruct(llvm::Instruction& before, const llvm::Twine& reason) {
  llvm::IRBuilder<> builder(&before);
  llvm::FunctionCallee marker = before.getModule()->getOrInsertFunction(
      (kObstacle + reason).str(), builder.getVoidTy());
  for (const auto kind : {llvm::Attribute::NoReturn, llvm::Attribute::Cold,
                          llvm::Attribute::NoUnwind}) {
    llvm::cast<llvm::Function>(marker.getCallee())->addFnAttr(kind);
  }
  builder.CreateCall(marker);
}

void ObstructIf(llvm::Value* condition, llvm::Instruction& before,
                const llvm::Twine& reason) {
  Obstruct(*llvm::SplitBlockAndInsertIfThen(condition, &before,
                                            /*Unreachable=*/true),
           reason);
}

void CutAtObstacles(llvm::Module& module) {
  llvm::SetVector<llvm::Function*> pending;
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) pending.insert(&function);
  }
  llvm::SmallPtrSet<llvm::Function*, 32> dead_ends;
  while (!pending.empty()) {
    llvm::Function& function = *pending.pop_back_val();
    if (Cut(function) || !dead_ends.insert(&function).second) continue;
    const std::string reason = ReasonPast(function.getEntryBlock());
    for (const llvm::Use& use : function.uses()) {
      auto* const call = llvm::dyn_cast<llvm::CallInst>(use.getUser());
      if (call == nullptr || !call->isCallee(&use)) continue;
      Obstruct(*call, reason);
      pending.insert(call->getFunction());
    }
  }
}

std::string ObstacleOf(const llvm::Function& step) {
  const bool goes_on = llvm::any_of(step, [](const llvm::BasicBlock& block) {
    const auto* exit = llvm::dyn_cast<llvm::ReturnInst>(block.getTerminator());
    if (exit == nullptr) return false;
    const auto* result = llvm::dyn_cast<llvm::Constant>(exit->getReturnValue());
    return result == nullptr || result->isNullValue();
  });
  return goes_on ? "" : ReasonPast(step.getEntryBlock());
}

}  // namespace sluice::analyzer
