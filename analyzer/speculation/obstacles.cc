#include "analyzer/speculation/obstacles.h"

#include "analyzer/speculation/markers.h"
#include "llvm/ADT/BreadthFirstIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

namespace sluice::analyzer {
namespace {

constexpr const char* kEnds = "it throws, or ends the program";

bool IsObstacle(const llvm::Instruction& instruction) {
  return CalleeName(instruction).starts_with(kObstacle);
}

// Obstacles that are only tested for branch off on the way to the one that
// always stands, so that is the furthest.
std::string ReasonPast(const llvm::BasicBlock& from) {
  llvm::StringRef reason = kEnds;
  for (const llvm::BasicBlock* block : llvm::breadth_first(&from)) {
    const auto obstacle = llvm::find_if(*block, IsObstacle);
    if (obstacle == block->end()) continue;
    const llvm::StringRef own = CalleeName(*obstacle).substr(kObstacle.size());
    if (own != kEnds) reason = own;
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

void AddGlobalsIn(const llvm::User& user,
                  llvm::SetVector<const llvm::Constant*>& found) {
  for (const llvm::Value* operand : user.operands()) {
    const auto* constant = llvm::dyn_cast_or_null<llvm::Constant>(operand);
    if (constant != nullptr && !llvm::isa<llvm::ConstantData>(constant))
      found.insert(constant);
  }
}

}  // namespace

llvm::StringRef CalleeName(const llvm::Value& value) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&value);
  return call != nullptr && llvm::isa<llvm::Function>(call->getCalledOperand())
             ? call->getCalledOperand()->getName()
             : "";
}

std::vector<llvm::CallInst*> CallsTo(llvm::Module& module,
                                     llvm::StringRef prefix) {
  std::vector<llvm::CallInst*> calls;
  for (llvm::Function& function : module) {
    if (!function.getName().starts_with(prefix)) continue;
    for (const llvm::Use& use : function.uses()) {
      auto* const call = llvm::dyn_cast<llvm::CallInst>(use.getUser());
      if (call != nullptr && call->isCallee(&use)) calls.push_back(call);
    }
  }
  return calls;
}

llvm::SetVector<const llvm::Function*> FunctionsReachedFrom(
    const llvm::Function& root) {
  llvm::SetVector<const llvm::Function*> reached;
  reached.insert(&root);
  for (size_t i = 0; i < reached.size(); ++i) {
    for (const llvm::Instruction& each : instructions(*reached[i])) {
      if (!CalleeName(each).empty())
        reached.insert(llvm::cast<llvm::Function>(
            llvm::cast<llvm::CallBase>(each).getCalledOperand()));
    }
  }
  return reached;
}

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

void KeepOnly(llvm::Module& module,
              const std::function<bool(const llvm::GlobalValue&)>& is_root) {
  llvm::SetVector<const llvm::Constant*> kept;
  for (const llvm::GlobalValue& value : module.global_values()) {
    if (is_root(value)) kept.insert(&value);
  }
  for (size_t i = 0; i < kept.size(); ++i) {
    const llvm::Constant& constant = *kept[i];
    AddGlobalsIn(constant, kept);
    if (const auto* function = llvm::dyn_cast<llvm::Function>(&constant)) {
      for (const llvm::Instruction& instruction : instructions(*function))
        AddGlobalsIn(instruction, kept);
    }
  }
  std::vector<llvm::GlobalValue*> dead;
  for (llvm::GlobalValue& value : module.global_values()) {
    if (!kept.contains(&value)) dead.push_back(&value);
  }
  for (llvm::GlobalValue* value : dead) {
    if (auto* function = llvm::dyn_cast<llvm::Function>(value)) {
      function->dropAllReferences();
    } else {
      value->dropAllReferences();
    }
  }
  for (llvm::GlobalValue* value : dead) {
    value->removeDeadConstantUsers();
    value->eraseFromParent();
  }
}

}  // namespace sluice::analyzer
