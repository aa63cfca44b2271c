#include "analyzer/speculation/host_symbols.h"

#include "analyzer/speculation/markers.h"
#include "analyzer/speculation/obstacles.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/GlobalStatus.h"

namespace sluice::analyzer {
namespace {

constexpr size_t kMostTargets = 16;
// On a variable of which tasks may have a copy of their own.
constexpr llvm::StringLiteral kIsCopied = "sluice-copied";

struct CallTarget {
  llvm::Function* function;
  llvm::Constant* address;
  int slot;
};

std::vector<CallTarget> TakeTargets(llvm::Module& module) {
  std::vector<CallTarget> targets;
  llvm::GlobalVariable* const list = module.getNamedGlobal(kTargets);
  if (list == nullptr) return targets;
  for (const llvm::Value* entry : list->getInitializer()->operand_values()) {
    const auto& parts = *llvm::cast<llvm::Constant>(entry);
    targets.push_back(
        {llvm::cast<llvm::Function>(parts.getAggregateElement(0U)),
         parts.getAggregateElement(1),
         static_cast<int>(
             parts.getAggregateElement(2)->getUniqueInteger().getSExtValue())});
  }
  list->eraseFromParent();
  return targets;
}

void PutTargets(llvm::Module& module, llvm::ArrayRef<CallTarget> targets) {
  if (targets.empty()) return;
  std::vector<llvm::Constant*> entries;
  for (const auto& [function, address, slot] : targets) {
    entries.push_back(llvm::ConstantStruct::getAnon(
        {function, address,
         llvm::ConstantInt::getSigned(
             llvm::Type::getInt32Ty(module.getContext()), slot)}));
  }
  DefineGlobal(module, kTargets, ArrayOf(entries),
               llvm::GlobalValue::AppendingLinkage);
}

// Whether the constant holds no address but those of copied variables.
bool IsSelfContained(const llvm::Constant& constant) {
  if (llvm::isa<llvm::GlobalValue>(constant)) {
    const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&constant);
    return variable != nullptr && variable->hasPrivateLinkage() &&
           variable->isConstant() &&
           llvm::isa<llvm::ConstantData>(variable->getInitializer());
  }
  return !llvm::isa<llvm::BlockAddress>(constant) &&
         llvm::all_of(constant.operand_values(), [](const llvm::Value* part) {
           return IsSelfContained(*llvm::cast<llvm::Constant>(part));
         });
}

// Whether nothing changes it, and its address does not matter.
bool MayCopy(const llvm::GlobalVariable& variable) {
  if (!variable.hasDefinitiveInitializer() || variable.isThreadLocal() ||
      !IsSelfContained(*variable.getInitializer())) {
    return false;
  }
  llvm::Type* const type = variable.getValueType();
  if (variable.isConstant() &&
      (variable.hasGlobalUnnamedAddr() || !type->isAggregateType() ||
       variable.getDataLayout().getTypeAllocSize(type) <= 1)) {
    return true;
  }
  llvm::GlobalStatus status;
  return variable.hasLocalLinkage() &&
         !llvm::GlobalStatus::analyzeGlobal(&variable, status) &&
         status.StoredType == llvm::GlobalStatus::NotStored &&
         !status.IsCompared;
}

// Whether something other than a call or a virtual table uses the constant.
bool IsPointedTo(const llvm::Constant& constant) {
  return llvm::any_of(constant.uses(), [](const llvm::Use& use) {
    const llvm::User* const user = use.getUser();
    if (const auto* call = llvm::dyn_cast<llvm::CallBase>(user))
      return !call->isCallee(&use);
    if (llvm::isa<llvm::GlobalValue>(user))
      return !user->getName().starts_with("_ZT") &&
             !user->getName().starts_with("llvm.");
    return !llvm::isa<llvm::Constant>(user) ||
           IsPointedTo(*llvm::cast<llvm::Constant>(user));
  });
}

void AddVirtualTargets(const llvm::Constant& table,
                       std::vector<CallTarget>& targets) {
  int slot = 0;
  for (llvm::Value* entry :
       const_cast<llvm::Constant&>(table).operand_values()) {
    auto* const function = llvm::dyn_cast<llvm::Function>(entry);
    if (function != nullptr) targets.push_back({function, function, slot});
    if (function != nullptr || slot > 0) ++slot;
  }
}

void NoteVirtualSlot(llvm::CallInst& call) {
  const auto* entry = llvm::dyn_cast<llvm::LoadInst>(call.getCalledOperand());
  if (entry == nullptr) return;
  llvm::APInt offset(64, 0);
  const llvm::Value* const table =
      entry->getPointerOperand()->stripAndAccumulateConstantOffsets(
          call.getDataLayout(), offset, false);
  if (!llvm::isa<llvm::LoadInst>(table) ||
      !table->getName().starts_with("vtable"))
    return;
  call.setMetadata(
      kVirtualSlot,
      llvm::MDNode::get(call.getContext(),
                        llvm::ConstantAsMetadata::get(llvm::ConstantInt::get(
                            call.getContext(), offset.sdiv(sizeof(void*))))));
}

bool IsTableEntry(const llvm::Constant& address) {
  const auto* table = llvm::dyn_cast<llvm::GlobalVariable>(
      address.stripInBoundsConstantOffsets());
  return table != nullptr && table->hasAttribute(kIsTable);
}

llvm::Value* AddressFrom(llvm::Constant& where, llvm::IRBuilder<>& builder) {
  if (!IsTableEntry(where)) return &where;
  llvm::LoadInst* const address =
      builder.CreateLoad(builder.getPtrTy(), &where);
  address->setMetadata(llvm::LLVMContext::MD_invariant_load,
                       llvm::MDNode::get(builder.getContext(), {}));
  return address;
}

class Binder {
 public:
  Binder(llvm::Module& module, const AddressTable& table)
      : module_(module), table_(table) {}

  // The host's symbol, or the table entry with its address. Null if it has
  // none.
  llvm::Constant* Find(const llvm::GlobalValue& value) {
    const auto [known, is_new] = found_.try_emplace(&value);
    if (!is_new || value.isThreadLocal() ||
        !llvm::isa<llvm::GlobalObject>(value))
      return known->second;
    // The host need not have kept a copy of an inline function.
    const bool may_be_absent =
        value.hasLocalLinkage() ||
        (llvm::isa<llvm::Function>(value) && value.isDiscardableIfUnused());
    if (const auto index = may_be_absent ? table_.offer(value.getName().str())
                                         : std::nullopt) {
      auto* const table =
          llvm::cast<llvm::GlobalVariable>(HostSymbol(module_, table_.symbol));
      table->addAttribute(kIsTable);
      known->second = llvm::ConstantExpr::getInBoundsGetElementPtr(
          value.getType(), table,
          llvm::ConstantInt::get(llvm::Type::getInt64Ty(module_.getContext()),
                                 *index));
    } else if (!value.hasLocalLinkage()) {
      known->second = HostSymbol(module_, value.getName());
    }
    return known->second;
  }

  void Bind(llvm::GlobalValue& value) {
    llvm::convertUsersOfConstantsToInstructions(&value);
    std::vector<llvm::Use*> uses;
    for (llvm::Use& use : value.uses()) {
      const auto* call = llvm::dyn_cast<llvm::CallInst>(use.getUser());
      const bool is_called = call != nullptr && call->isCallee(&use) &&
                             llvm::isa<llvm::Function>(value);
      if (llvm::isa<llvm::Instruction>(use.getUser()) && !is_called)
        uses.push_back(&use);
    }
    for (llvm::Use* use : uses) {
      if (use->get() == &value) BindUse(value, *use);
    }
  }

 private:
  void BindUse(llvm::GlobalValue& value, llvm::Use& use) {
    auto* place = llvm::cast<llvm::Instruction>(use.getUser());
    auto* const merge = llvm::dyn_cast<llvm::PHINode>(place);
    if (merge != nullptr) place = merge->getIncomingBlock(use)->getTerminator();
    const std::string reason =
        "it uses '" + ReadableName(value.getName()) + "'";
    llvm::IRBuilder<> builder(place);
    const llvm::GlobalValue* const guarded = GuardedBy(value);
    llvm::Constant* const where = Find(guarded != nullptr ? *guarded : value);
    llvm::Value* address = llvm::PoisonValue::get(value.getType());
    if (where == nullptr) {
      Obstruct(*place, reason);
    } else {
      address = AddressFrom(*where, builder);
      if (address != where || value.isWeakForLinker() ||
          value.hasAvailableExternallyLinkage())
        ObstructIf(builder.CreateIsNull(address), *place, reason);
    }
    // The text offers a static variable only once it has been initialised.
    if (guarded != nullptr) address = SetGuard();
    if (merge != nullptr) {
      merge->setIncomingValueForBlock(place->getParent(), address);
    } else {
      use = address;
    }
  }

  const llvm::GlobalVariable* GuardedBy(const llvm::GlobalValue& value) const {
    llvm::StringRef name = value.getName();
    return value.hasLocalLinkage() && name.consume_front("_ZGV")
               ? module_.getNamedGlobal(("_Z" + name).str())
               : nullptr;
  }

  llvm::Constant* SetGuard() {
    auto* const one =
        llvm::ConstantInt::get(llvm::Type::getInt64Ty(module_.getContext()), 1);
    llvm::GlobalVariable* const guard = DefineGlobal(
        module_, "sluice.guard", one, llvm::GlobalValue::PrivateLinkage);
    guard->setConstant(true);
    return guard;
  }

  llvm::Module& module_;
  const AddressTable& table_;
  llvm::DenseMap<const llvm::GlobalValue*, llvm::Constant*> found_;
};

void Expand(llvm::CallInst& call, llvm::ArrayRef<CallTarget> all) {
  const llvm::MDNode* const slot = call.getMetadata(kVirtualSlot);
  llvm::SetVector<std::pair<llvm::Function*, llvm::Constant*>> targets;
  for (const CallTarget& target : all) {
    if (target.function->getFunctionType() == call.getFunctionType() &&
        (slot == nullptr ||
         llvm::mdconst::extract<llvm::ConstantInt>(slot->getOperand(0))
                 ->getSExtValue() == target.slot)) {
      targets.insert({target.function, target.address});
    }
  }
  // Of many, those that are also pointed to are the likelier.
  if (targets.size() > kMostTargets && slot == nullptr) {
    targets.remove_if([&](const auto& each) {
      return llvm::none_of(all, [&](const CallTarget& target) {
        return target.function == each.first && target.slot < 0;
      });
    });
  }
  if (targets.size() > kMostTargets) targets.clear();
  llvm::BasicBlock* const after =
      call.getParent()->splitBasicBlock(call.getNextNode());
  llvm::IRBuilder<> builder(after, after->begin());
  llvm::PHINode* const result = call.getType()->isVoidTy()
                                    ? nullptr
                                    : builder.CreatePHI(call.getType(), 0);
  for (const auto& [function, where] : targets) {
    builder.SetInsertPoint(&call);
    llvm::Value* const address = AddressFrom(*where, builder);
    llvm::Instruction* const end = llvm::SplitBlockAndInsertIfThen(
        builder.CreateICmpEQ(call.getCalledOperand(), address), &call, false);
    builder.SetInsertPoint(end);
    auto* const direct =
        llvm::cast<llvm::CallInst>(builder.Insert(call.clone()));
    direct->setCalledFunction(function);
    end->setSuccessor(0, after);
    if (result != nullptr) result->addIncoming(direct, end->getParent());
  }
  if (result != nullptr) {
    call.replaceAllUsesWith(result);
    result->addIncoming(&call, call.getParent());
  }
  Obstruct(call, "it calls an unknown function through a pointer");
}

}  // namespace

llvm::Constant* HostSymbol(llvm::Module& module, const llvm::Twine& name) {
  // An array of no known size may be read anywhere, and may alias nothing else.
  auto* const symbol =
      llvm::cast<llvm::GlobalVariable>(module.getOrInsertGlobal(
          (kHostSymbol + name).str(),
          llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()), 0)));
  symbol->setLinkage(llvm::GlobalValue::ExternalWeakLinkage);
  return symbol;
}

void FindUnchangingVariables(llvm::Module& module) {
  for (llvm::GlobalVariable& variable : module.globals()) {
    if (MayCopy(variable)) variable.addAttribute(kIsCopied);
  }
}

void FindCallTargets(llvm::Module& module) {
  std::vector<CallTarget> targets;
  for (llvm::GlobalVariable& variable : module.globals()) {
    if (!variable.getName().starts_with("_ZTV") || !variable.hasInitializer())
      continue;
    for (const llvm::Value* table : variable.getInitializer()->operand_values())
      AddVirtualTargets(*llvm::cast<llvm::Constant>(table), targets);
  }
  for (llvm::Function& function : module) {
    if (IsPointedTo(function)) targets.push_back({&function, &function, -1});
    for (auto* call : InstructionsOf<llvm::CallInst>(function))
      NoteVirtualSlot(*call);
  }
  PutTargets(module, targets);
}

void BindToHost(llvm::Module& module, const AddressTable& table) {
  Binder binder(module, table);
  std::vector<CallTarget> targets = TakeTargets(module);
  std::erase_if(targets, [&](CallTarget& target) {
    const llvm::Function& function = *target.function;
    const bool is_useless =
        function.isDeclaration()
            ? function.getName().starts_with("__cxa_")
            : CalleeName(function.front().front()).starts_with(kObstacle);
    return is_useless || (target.address = binder.Find(function)) == nullptr;
  });
  std::vector<llvm::GlobalValue*> values;
  for (llvm::GlobalValue& value : module.global_values())
    values.push_back(&value);
  for (llvm::GlobalValue* value : values) {
    auto* const variable = llvm::dyn_cast<llvm::GlobalVariable>(value);
    if (variable != nullptr && variable->hasAttribute(kIsCopied)) {
      variable->setConstant(true);
      variable->setLinkage(llvm::GlobalValue::PrivateLinkage);
      variable->setComdat(nullptr);
      variable->setSection("");
    } else if (!value->getName().starts_with(kHostSymbol)) {
      binder.Bind(*value);
    }
  }
  PutTargets(module, targets);
}

void ExpandIndirectCalls(llvm::Module& module) {
  const std::vector<CallTarget> targets = TakeTargets(module);
  for (llvm::Function& function : module) {
    for (auto* call : InstructionsOf<llvm::CallInst>(function)) {
      if (!CalleeName(*call).empty()) continue;
      // An absent symbol is null too.
      ObstructIf(llvm::IRBuilder<>(call).CreateIsNull(call->getCalledOperand()),
                 *call, "it faults");
      Expand(*call, targets);
    }
  }
}

void RestoreNames(llvm::Module& module) {
  for (llvm::GlobalValue& value : module.global_values()) {
    if (value.hasLocalLinkage()) value.setName(value.getName() + ".task");
  }
  for (llvm::GlobalValue& value :
       llvm::make_early_inc_range(module.global_values())) {
    llvm::StringRef name = value.getName();
    if (!name.consume_front(kHostSymbol) &&
        !name.consume_front(kLibraryFunction))
      continue;
    const std::string own = name.str();
    value.setLinkage(llvm::GlobalValue::ExternalWeakLinkage);
    if (llvm::GlobalValue* const other = module.getNamedValue(own)) {
      value.replaceAllUsesWith(other);
    } else {
      value.setName(own);
    }
    if (auto* function =
            llvm::dyn_cast<llvm::Function>(module.getNamedValue(own)))
      function->addFnAttr(llvm::Attribute::NoBuiltin);
  }
}

}  // namespace sluice::analyzer
