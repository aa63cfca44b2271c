#include "analyzer/speculation/llvm_helpers.h"

#include "llvm/IR/Constants.h"

namespace sluice::analyzer {
namespace {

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

llvm::Function* DefinitionCalledBy(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  llvm::Function* const callee =
      call == nullptr ? nullptr : call->getCalledFunction();
  return callee != nullptr && !callee->isDeclaration() ? callee : nullptr;
}

llvm::CallInst* CallNamed(llvm::IRBuilder<>& builder, const llvm::Twine& name,
                          llvm::Type* result,
                          llvm::ArrayRef<llvm::Value*> arguments) {
  std::vector<llvm::Type*> types;
  for (const llvm::Value* argument : arguments)
    types.push_back(argument->getType());
  return builder.CreateCall(
      builder.GetInsertBlock()->getModule()->getOrInsertFunction(
          name.str(), llvm::FunctionType::get(result, types, false)),
      arguments);
}

llvm::Value* AsBits(llvm::IRBuilder<>& builder, llvm::Value* value) {
  const llvm::Type* const type = value->getType();
  if (!type->isFloatingPointTy()) return value;
  return builder.CreateBitCast(value,
                               builder.getIntNTy(type->getScalarSizeInBits()));
}

void ReplaceAndErase(llvm::Instruction& old, llvm::Value* value) {
  if (value != nullptr) old.replaceAllUsesWith(value);
  old.eraseFromParent();
}

llvm::GlobalVariable* DefineGlobal(llvm::Module& module, llvm::StringRef name,
                                   llvm::Constant* value,
                                   llvm::GlobalValue::LinkageTypes linkage) {
  auto* const variable = llvm::cast<llvm::GlobalVariable>(
      module.getOrInsertGlobal(name, value->getType()));
  variable->setInitializer(value);
  variable->setLinkage(linkage);
  return variable;
}

llvm::Constant* ArrayOf(llvm::ArrayRef<llvm::Constant*> entries) {
  return llvm::ConstantArray::get(
      llvm::ArrayType::get(entries.front()->getType(), entries.size()),
      entries);
}

}  // namespace sluice::analyzer
