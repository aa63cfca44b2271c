
#include "analyzer/speculation/check_calls.h"
#include "analyzer/speculation/library_calls.h"
#include "analyzer/speculation/markers.h"
#include "analyzer/speculation/obstacles.h"
#include "analyzer/speculation/passes.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SCCIterator.h"
#include "llvm/Analysis/CallGraph.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/AttributeMask.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/Local.h"

namespace sluice::analyzer {
namespace {

constexpr int64_t kWidestFields = 128;

// Memory that no other task can change.
bool IsSafeToRead(const llvm::Value* address) {
  const llvm::Value* const object = llvm::getUnderlyingObject(address, 0);
  if (const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(object))
    return variable->hasInitializer() || variable->hasAttribute(kIsTable);
  if (const auto* argument = llvm::dyn_cast<llvm::Argument>(object))
    return argument->getArgNo() == 1 &&
           argument->getParent()->getName().starts_with(kStep);
  const auto* call = llvm::dyn_cast<llvm::CallInst>(object);
  return llvm::isa<llvm::AllocaInst>(object) ||
         (call != nullptr && AsAllocation(*call));
}

bool IsWithinLocal(const llvm::Value* address, const llvm::Value* size,
                   const llvm::DataLayout& layout) {
  int64_t offset = 0;
  const auto* local = llvm::dyn_cast<llvm::AllocaInst>(
      llvm::GetPointerBaseWithConstantOffset(address, offset, layout));
  const auto* bytes = llvm::dyn_cast<llvm::ConstantInt>(size);
  const auto room =
      local == nullptr ? std::nullopt : local->getAllocationSize(layout);
  return room && bytes != nullptr && offset >= 0 &&
         bytes->getZExtValue() <= *room &&
         offset + bytes->getZExtValue() <= *room;
}

llvm::ConstantInt* BytesOf(const llvm::Instruction& access) {
  return llvm::ConstantInt::get(
      llvm::Type::getInt64Ty(access.getContext()),
      access.getDataLayout().getTypeStoreSize(
          llvm::getLoadStoreType(const_cast<llvm::Instruction*>(&access))));
}

// What LLVM has worked out no longer holds once accesses call the runtime.
void ForgetEffects(llvm::Function& function) {
  llvm::AttributeMask effects;
  for (const auto kind :
       {llvm::Attribute::Memory, llvm::Attribute::WillReturn,
        llvm::Attribute::NoSync, llvm::Attribute::NoFree,
        llvm::Attribute::MustProgress, llvm::Attribute::Speculatable,
        llvm::Attribute::ReadOnly, llvm::Attribute::WriteOnly,
        llvm::Attribute::ReadNone, llvm::Attribute::NoCapture,
        llvm::Attribute::NoAlias, llvm::Attribute::Writable,
        llvm::Attribute::DeadOnUnwind, llvm::Attribute::Dereferenceable}) {
    effects.addAttribute(kind);
  }
  const auto forget = [&](auto& holder) {
    llvm::AttributeList attributes = holder.getAttributes();
    for (const unsigned index : holder.getAttributes().indexes())
      attributes = attributes.removeAttributesAtIndex(function.getContext(),
                                                      index, effects);
    holder.setAttributes(attributes);
  };
  forget(function);
  for (auto* call : InstructionsOf<llvm::CallInst>(function)) {
    call->setTailCall(false);
    if (!call->getCalledFunction()->isDeclaration()) forget(*call);
  }
}

class AccessChecker {
 public:
  AccessChecker(llvm::Function& function, uint32_t& accesses)
      : function_(function),
        layout_(function.getDataLayout()),
        builder_(function, accesses) {}

  void Run(bool is_recursive) {
    if (is_recursive) builder_.SpendFuel(builder_.getInt64(1));
    for (auto* load : InstructionsOf<llvm::LoadInst>(function_))
      load->setVolatile(false);
    for (auto* store : InstructionsOf<llvm::StoreInst>(function_))
      store->setVolatile(false);
    done_ = CheckLoopRanges(function_, builder_);
    const auto calls = InstructionsOf<llvm::CallInst>(function_);
    for (llvm::Instruction& each : instructions(function_)) {
      if (llvm::isa<llvm::LoadInst, llvm::StoreInst>(each) &&
          NeedsNoCheck(each))
        done_.insert(&each);
    }
    for (llvm::BasicBlock& block : function_) {
      CheckStores(block);
      CheckLoads(block);
    }
    for (llvm::CallInst* call : calls) CheckCopy(*call);
    for (llvm::CallInst* call : calls) LowerCall(*call);
    MoveLocals(function_, builder_);
  }

 private:
  void CheckStores(llvm::BasicBlock& block) {
    std::vector<llvm::StoreInst*> stores;
    for (llvm::Instruction& each : block) {
      auto* const store = llvm::dyn_cast<llvm::StoreInst>(&each);
      if (store != nullptr && !done_.contains(store)) stores.push_back(store);
    }
    for (llvm::StoreInst* store : stores) {
      builder_.SetInsertPoint(store);
      if (const auto sum = AsSum(*store); sum && !done_.contains(sum->load)) {
        CheckSum(*sum);
        continue;
      }
      store->setOperand(
          1, builder_.Check(CheckKind::kWrite, NumberKind::kOther,
                            store->getPointerOperand(), BytesOf(*store)));
    }
  }

  void CheckSum(const StoredSum& sum) {
    llvm::Value* term = sum.term;
    llvm::Type* const type = term->getType();
    // A NaN passes through a subtraction with its sign.
    if (sum.subtracts)
      term = type->isFloatingPointTy()
                 ? builder_.CreateSelect(builder_.CreateFCmpUNO(term, term),
                                         term, builder_.CreateFNeg(term))
                 : builder_.CreateNeg(term);
    term = AsBits(builder_, term);
    builder_.Call("sluice_check_add", builder_.getVoidTy(),
                  {builder_.task(), builder_.NewAccess(),
                   builder_.getInt32(static_cast<uint32_t>(sum.kind)),
                   sum.store->getPointerOperand(),
                   builder_.CreateZExt(term, builder_.getInt64Ty())});
    llvm::Value* const stored = sum.store->getValueOperand();
    sum.store->eraseFromParent();
    llvm::RecursivelyDeleteTriviallyDeadInstructions(stored);
  }

  struct Field {
    int64_t offset;
    llvm::LoadInst* load;
  };

  // Adjacent fields share a check, unless something between may write them.
  void CheckLoads(llvm::BasicBlock& block) {
    llvm::MapVector<llvm::Value*, std::vector<Field>> by_base;
    const auto flush = [&] {
      for (auto& [base, fields] : by_base) CheckFields(fields);
      by_base.clear();
    };
    std::vector<llvm::Instruction*> all;
    for (llvm::Instruction& each : block) all.push_back(&each);
    for (llvm::Instruction* each : all) {
      auto* const load = llvm::dyn_cast<llvm::LoadInst>(each);
      if (each->mayWriteToMemory()) flush();
      if (load == nullptr || done_.contains(load)) continue;
      int64_t offset = 0;
      llvm::Value* const base = llvm::GetPointerBaseWithConstantOffset(
          load->getPointerOperand(), offset, layout_);
      by_base[base].push_back({offset, load});
    }
    flush();
  }

  void CheckFields(std::vector<Field>& fields) {
    llvm::stable_sort(fields, [](const Field& a, const Field& b) {
      return a.offset < b.offset;
    });
    for (llvm::ArrayRef<Field> rest = fields; !rest.empty();) {
      const int64_t begin = rest.front().offset;
      int64_t end = begin;
      const llvm::ArrayRef<Field> run =
          rest.take_while([&](const Field& field) {
            if (field.offset > end || field.offset - begin > kWidestFields)
              return false;
            end = std::max(end,
                           field.offset + BytesOf(*field.load)->getSExtValue());
            return true;
          });
      rest = rest.drop_front(run.size());
      const Field& first =
          *llvm::min_element(run, [](const Field& a, const Field& b) {
            return a.load->comesBefore(b.load);
          });
      builder_.SetInsertPoint(first.load);
      llvm::Value* const place = builder_.Check(
          CheckKind::kRead,
          run.size() == 1 ? NumberKindOf(*first.load->getType())
                          : NumberKind::kOther,
          builder_.CreatePtrAdd(first.load->getPointerOperand(),
                                builder_.getInt64(begin - first.offset)),
          builder_.getInt64(end - begin));
      for (const auto& [offset, load] : run) {
        load->setOperand(
            0, builder_.CreatePtrAdd(place, builder_.getInt64(offset - begin)));
      }
    }
  }

  void CheckCopy(llvm::CallInst& call) {
    auto* const fill = llvm::dyn_cast<llvm::MemIntrinsic>(&call);
    if (fill == nullptr) return;
    builder_.SetInsertPoint(fill);
    llvm::Value* const size = fill->getLength();
    auto* const copy = llvm::dyn_cast<llvm::MemTransferInst>(fill);
    if (copy != nullptr && !IsSafeToRead(copy->getRawSource())) {
      copy->setSource(builder_.Check(CheckKind::kRead, NumberKind::kOther,
                                     copy->getRawSource(), size));
    }
    if (!IsWithinLocal(fill->getRawDest(), size, layout_))
      fill->setDest(builder_.Check(CheckKind::kWrite, NumberKind::kOther,
                                   fill->getRawDest(), size));
  }

  void LowerCall(llvm::CallInst& call) {
    builder_.SetInsertPoint(&call);
    llvm::StringRef name = CalleeName(call);
    llvm::Value* result = nullptr;
    if (const auto allocation = AsAllocation(call)) {
      llvm::CallInst* const block = builder_.Call(
          "sluice_task_allocate", builder_.getPtrTy(),
          {builder_.NewAccess(), allocation->size,
           allocation->alignment != nullptr ? allocation->alignment
                                            : builder_.getInt64(16)});
      block->addRetAttr(llvm::Attribute::NoAlias);
      result = block;
    } else if (IsRelease(call)) {
      builder_.Call("sluice_task_free", builder_.getVoidTy(),
                    call.getArgOperand(0));
    } else if (name == kDraw) {
      builder_.Call("sluice_check_draw", builder_.getVoidTy(),
                    {builder_.task(), builder_.NewAccess(),
                     call.getArgOperand(0), call.getArgOperand(1)});
    } else if (name.starts_with("sluice_borrow")) {
      result = builder_.Check(
          name == "sluice_borrow" ? CheckKind::kRead : CheckKind::kWrite,
          NumberKind::kOther, call.getArgOperand(0), call.getArgOperand(1));
    } else if (name.consume_front(kObstacle)) {
      llvm::CallInst* const leave =
          builder_.Call("sluice_task_leave", builder_.getVoidTy(),
                        builder_.CreateGlobalString(name));
      leave->setAttributes(call.getCalledFunction()->getAttributes());
    } else {
      return;
    }
    ReplaceAndErase(call, result);
  }

  llvm::Function& function_;
  const llvm::DataLayout& layout_;
  CheckBuilder builder_;
  CheckedAccesses done_;
};

}  // namespace

bool NeedsNoCheck(const llvm::Instruction& access) {
  const llvm::Value* const address = llvm::getLoadStorePointerOperand(&access);
  return llvm::isa<llvm::LoadInst>(access)
             ? access.hasMetadata(kIsUnwritten) || IsSafeToRead(address)
             : IsWithinLocal(address, BytesOf(access), access.getDataLayout());
}

uint32_t AddChecks(llvm::Module& module) {
  llvm::SmallPtrSet<const llvm::Function*, 16> recursive;
  const llvm::CallGraph graph(module);
  for (auto part = llvm::scc_begin(&graph); !part.isAtEnd(); ++part) {
    for (const llvm::CallGraphNode* node : *part) {
      if (part.hasCycle()) recursive.insert(node->getFunction());
    }
  }
  uint32_t accesses = 0;
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    ForgetEffects(function);
    AccessChecker(function, accesses).Run(recursive.contains(&function));
  }
  return accesses;
}

}  // namespace sluice::analyzer
