#include "analyzer/speculation/passes.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

namespace sluice::analyzer {
namespace {

// The runtime looks at the machine's stack only every so many calls.
constexpr uint64_t kLargestFrame = 1024;

// An access that takes the address as it is has been found safe.
bool IsOnlyAccessed(const llvm::Value& address) {
  return llvm::all_of(address.uses(), [](const llvm::Use& use) {
    const auto& user = *llvm::cast<llvm::Instruction>(use.getUser());
    if (llvm::isa<llvm::GetElementPtrInst>(user)) return IsOnlyAccessed(user);
    return llvm::isa<llvm::LoadInst, llvm::MemIntrinsic>(user) ||
           user.isLifetimeStartOrEnd() ||
           (llvm::isa<llvm::StoreInst>(user) && use.getOperandNo() == 1);
  });
}

}  // namespace

void MoveLocals(llvm::Function& function, CheckBuilder& builder) {
  const llvm::DataLayout& layout = function.getDataLayout();
  std::vector<std::pair<llvm::AllocaInst*, uint64_t>> fixed;
  std::vector<llvm::Instruction*> varying;
  uint64_t kept_bytes = 0;
  uint64_t frame_bytes = 0;
  llvm::Align alignment;
  for (llvm::Instruction& each : instructions(function)) {
    auto* const local = llvm::dyn_cast<llvm::AllocaInst>(&each);
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&each);
    if ((local != nullptr && !local->isStaticAlloca()) ||
        (call != nullptr &&
         (call->getIntrinsicID() == llvm::Intrinsic::stacksave ||
          call->getIntrinsicID() == llvm::Intrinsic::stackrestore))) {
      varying.push_back(&each);
    } else if (local != nullptr) {
      const uint64_t size = *local->getAllocationSize(layout);
      if (kept_bytes + size <= kLargestFrame && IsOnlyAccessed(*local)) {
        kept_bytes += size;
        continue;
      }
      alignment = std::max(alignment, local->getAlign());
      fixed.emplace_back(local, llvm::alignTo(frame_bytes, local->getAlign()));
      frame_bytes = fixed.back().second + std::max<uint64_t>(size, 1);
    }
  }
  if (fixed.empty() && varying.empty()) return;
  llvm::Value* const task = builder.task();
  const auto top = [&] {
    return builder.Call("sluice_check_locals_top", builder.getPtrTy(), task);
  };
  const auto push = [&](llvm::Value* size, llvm::Align to) {
    return builder.Call("sluice_check_push_locals", builder.getPtrTy(),
                        {task, size, builder.getInt64(to.value())});
  };
  const auto pop = [&](llvm::Value* to) {
    builder.Call("sluice_check_pop_locals", builder.getVoidTy(), {task, to});
  };
  builder.SetInsertPoint(builder.task()->getNextNode());
  llvm::Value* const old_top = top();
  llvm::Value* const frame = push(builder.getInt64(frame_bytes), alignment);
  std::vector<llvm::Value*> places;
  places.reserve(fixed.size());
  for (const auto& [local, offset] : fixed)
    places.push_back(builder.CreatePtrAdd(frame, builder.getInt64(offset)));
  for (const auto& [entry, place] : llvm::zip(fixed, places))
    ReplaceAndErase(*entry.first, place);
  for (llvm::Instruction* each : varying) {
    builder.SetInsertPoint(each);
    if (auto* local = llvm::dyn_cast<llvm::AllocaInst>(each)) {
      llvm::Value* const count = builder.CreateZExtOrTrunc(
          local->getArraySize(), builder.getInt64Ty());
      ReplaceAndErase(*local,
                      push(builder.CreateMul(
                               count, builder.getInt64(layout.getTypeAllocSize(
                                          local->getAllocatedType()))),
                           local->getAlign()));
      continue;
    }
    if (each->getType()->isVoidTy()) {
      pop(each->getOperand(0));
    } else {
      each->replaceAllUsesWith(top());
    }
    each->eraseFromParent();
  }
  for (llvm::Instruction& each :
       llvm::make_early_inc_range(instructions(function))) {
    if (each.isLifetimeStartOrEnd()) {
      each.eraseFromParent();
    } else if (llvm::isa<llvm::ReturnInst>(each)) {
      builder.SetInsertPoint(&each);
      pop(old_top);
    }
  }
}

}  // namespace sluice::analyzer
