#include "analyzer/speculation/sums.h"

namespace sluice::analyzer {
namespace {

// The operand of a conversion of that kind which nothing else uses, or null.
template <typename Conversion>
llvm::Value* Converted(llvm::Value* value) {
  auto* const conversion = llvm::dyn_cast<Conversion>(value);
  return conversion != nullptr && conversion->hasOneUse()
             ? conversion->getOperand(0)
             : nullptr;
}

bool IsWrittenBetween(const llvm::LoadInst& load,
                      const llvm::StoreInst& store) {
  for (const llvm::Instruction* each = load.getNextNode(); each != &store;
       each = each->getNextNode()) {
    const auto* call = llvm::dyn_cast<llvm::CallInst>(each);
    if (each->mayWriteToMemory() &&
        (call == nullptr || !call->onlyAccessesInaccessibleMemory())) {
      return true;
    }
  }
  return false;
}

}  // namespace

NumberKind NumberKindOf(const llvm::Type& type) {
  if (type.isIntegerTy(32)) return NumberKind::kInt32;
  if (type.isIntegerTy(64) || type.isPointerTy()) return NumberKind::kInt64;
  if (type.isFloatTy()) return NumberKind::kFloat;
  return type.isDoubleTy() ? NumberKind::kDouble : NumberKind::kOther;
}

std::optional<StoredSum> AsSum(llvm::StoreInst& store) {
  llvm::Value* const stored = store.getValueOperand();
  llvm::Value* const wide = Converted<llvm::FPTruncInst>(stored);
  auto* const sum =
      llvm::dyn_cast<llvm::BinaryOperator>(wide != nullptr ? wide : stored);
  NumberKind kind = NumberKindOf(*stored->getType());
  if (sum == nullptr || !sum->hasOneUse() || kind == NumberKind::kOther)
    return std::nullopt;
  if (wide != nullptr) {
    if (kind != NumberKind::kFloat || !wide->getType()->isDoubleTy())
      return std::nullopt;
    kind = NumberKind::kWidenedFloat;
  }
  const unsigned opcode = sum->getOpcode();
  const bool subtracts =
      opcode == llvm::Instruction::Sub || opcode == llvm::Instruction::FSub;
  if (!subtracts && opcode != llvm::Instruction::Add &&
      opcode != llvm::Instruction::FAdd)
    return std::nullopt;
  for (unsigned side = 0; side < (subtracts ? 1 : 2); ++side) {
    llvm::Value* const old = sum->getOperand(side);
    auto* const load = llvm::dyn_cast_or_null<llvm::LoadInst>(
        wide != nullptr ? Converted<llvm::FPExtInst>(old) : old);
    if (load != nullptr && load->hasOneUse() &&
        load->getType() == stored->getType() &&
        load->getPointerOperand() == store.getPointerOperand() &&
        load->getParent() == store.getParent() &&
        !IsWrittenBetween(*load, store)) {
      return StoredSum{load, &store, sum->getOperand(1 - side), subtracts,
                       kind};
    }
  }
  return std::nullopt;
}

}  // namespace sluice::analyzer
