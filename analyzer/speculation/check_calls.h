// The passes that instrument a task all call the runtime's checks, whose
// bitcode is inlined later. This builder writes those calls, so that their
// names and arguments stand in one place.
#ifndef SLUICE_ANALYZER_SPECULATION_CHECK_CALLS_H_
#define SLUICE_ANALYZER_SPECULATION_CHECK_CALLS_H_

#include <cstdint>

#include "analyzer/speculation/llvm_helpers.h"
#include "analyzer/speculation/sums.h"

namespace sluice::analyzer {

// As the runtime's AccessKind.
enum class CheckKind : uint32_t {
  kRead,
  kWrite,
  kMayRead,
  kWillWrite,
  kWillAdd,
  kWillAddToEach,
};

// For one function. Each checked access gets a number, by which the runtime
// caches its last answer.
class CheckBuilder : public llvm::IRBuilder<> {
 public:
  // `accesses` counts those of the whole program.
  CheckBuilder(llvm::Function& function, uint32_t& accesses)
      : IRBuilder(&*function.front().getFirstNonPHIOrDbgOrAlloca()),

        accesses_(accesses),
        task_(Call("sluice_check_task", getPtrTy(), {})) {}

  llvm::CallInst* Call(llvm::StringRef name, llvm::Type* result,
                       llvm::ArrayRef<llvm::Value*> arguments) {
    return CallNamed(*this, name, result, arguments);
  }

  llvm::Value* NewAccess() { return getInt32(accesses_++); }
  llvm::Instruction* task() const { return task_; }

  // Gives where the bytes are for the task.
  llvm::Value* Check(CheckKind kind, NumberKind number, llvm::Value* address,
                     llvm::Value* size) {
    const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(size);
    const bool is_fixed =
        constant != nullptr && !constant->isZero() &&
        (kind == CheckKind::kRead || kind == CheckKind::kWrite);
    return Call(is_fixed ? "sluice_check_access" : "sluice_check_range",
                getPtrTy(),
                {task_, NewAccess(), getInt32(static_cast<uint32_t>(kind)),
                 getInt32(static_cast<uint32_t>(number)), address,
                 CreateZExtOrTrunc(size, getInt64Ty())});
  }

  // A task may loop for ever on stale values, so it has a budget of steps.
  void SpendFuel(llvm::Value* amount) {
    Call("sluice_check_fuel", getVoidTy(), {task_, amount});
  }

 private:
  uint32_t& accesses_;
  llvm::Instruction* const task_;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPECULATION_CHECK_CALLS_H_
