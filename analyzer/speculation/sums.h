// If every iteration adds to one variable, each would conflict with the one
// before. But such a task need not know the old value: it can log its term,
// which is added at its commit, in the serial order. This finds those stores.
#ifndef SLUICE_ANALYZER_SPECULATION_SUMS_H_
#define SLUICE_ANALYZER_SPECULATION_SUMS_H_

#include <cstdint>
#include <optional>

#include "llvm/IR/Instructions.h"

namespace sluice::analyzer {

// As in the runtime's task_abi.h.
enum class NumberKind : uint32_t {
  kOther,
  kInt32,
  kInt64,
  kFloat,
  kDouble,
  kWidenedFloat,
};

// A pointer counts as an integer.
NumberKind NumberKindOf(const llvm::Type& type);

struct StoredSum {
  llvm::LoadInst* load;
  llvm::StoreInst* store;
  llvm::Value* term;
  bool subtracts;
  NumberKind kind;
};

// Absent if anything else uses the old value or the new one.
std::optional<StoredSum> AsSum(llvm::StoreInst& store);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPECULATION_SUMS_H_
