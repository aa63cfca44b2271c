#include "analyzer/speculation/write_summaries.h"

#include "analyzer/speculation/library_calls.h"
#include "analyzer/speculation/markers.h"
#include "analyzer/speculation/obstacles.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

namespace sluice::analyzer {
namespace {

Objects Just(unsigned object) {
  Objects objects;
  objects.set(object);
  return objects;
}

bool NamesNumber(const llvm::MDNode* tag) {
  const auto* type = tag == nullptr
                         ? nullptr
                         : llvm::dyn_cast<llvm::MDNode>(tag->getOperand(1));
  const auto* name = type == nullptr
                         ? nullptr
                         : llvm::dyn_cast<llvm::MDString>(type->getOperand(0));
  return name != nullptr && !name->getString().contains("pointer") &&
         name->getString() != "omnipotent char" && type->getNumOperands() == 3;
}

// LLVM may copy a struct's pointer as an integer, and a program byte by byte.
bool MayLoadPointer(const llvm::LoadInst& load) {
  const llvm::Type* const type = load.getType();
  if (type->isPtrOrPtrVectorTy() || type->isAggregateType()) return true;
  return type->isIntOrIntVectorTy() &&
         !NamesNumber(load.getMetadata(llvm::LLVMContext::MD_tbaa));
}

bool MayCopyPointers(const llvm::MemTransferInst& copy) {
  if (const llvm::MDNode* fields =
          copy.getMetadata(llvm::LLVMContext::MD_tbaa_struct)) {
    return llvm::any_of(fields->operands(), [](const llvm::MDOperand& field) {
      const auto* tag = llvm::dyn_cast<llvm::MDNode>(field);
      return tag != nullptr && !NamesNumber(tag);
    });
  }
  return !copy.hasMetadata(kHasNoPointers);
}

// It numbers one more object for each local and each call.
class Summariser {
 public:
  Summariser(const llvm::Function& function, const Summaries& summaries)
      : function_(function),
        summaries_(summaries),
        first_own_(ObjectOf(function.arg_size())) {
    for (const llvm::Argument& argument : function.args()) {
      if (argument.getType()->isPointerTy())
        values_[&argument] = Just(ObjectOf(argument.getArgNo()));
    }
  }

  Summary Run() {
    do {
      has_changed_ = false;
      for (const llvm::Instruction& each : instructions(function_)) Visit(each);
    } while (has_changed_);
    Summary summary = {{written_.begin(), written_.lower_bound(first_own_)},
                       Outside(result_),
                       {}};
    Objects escaped = result_;
    for (const auto& [object, pointers] : stored_) {
      if (object >= first_own_) continue;
      summary.stored[object] = Outside(pointers);
      escaped |= pointers;
    }
    for (const unsigned object : Beyond(escaped) | escaped) {
      if (object >= first_own_)
        summary.stored[kAllocated] |= Outside(stored_[object]);
    }
    return summary;
  }

 private:
  Objects Outside(const Objects& objects) const {
    Objects outside;
    for (const unsigned object : objects)
      outside.set(object < first_own_ ? object : kAllocated);
    return outside;
  }

  Objects Of(const llvm::Value* value) {
    if (llvm::isa<llvm::ConstantData>(value)) return {};
    return llvm::isa<llvm::Constant>(value) ? Just(kElsewhere) : values_[value];
  }

  Objects Own(const llvm::Instruction& maker) {
    return Just(
        own_.try_emplace(&maker, first_own_ + own_.size()).first->second);
  }

  Objects Contents(const Objects& objects) {
    Objects contents;
    for (const unsigned object : objects) {
      contents |= stored_[object];
      if (object < first_own_)
        contents.set(object == kElsewhere ? object : object | 1);
    }
    return contents;
  }

  Objects Beyond(const Objects& objects) {
    Objects reached = Contents(objects);
    while ((reached |= Contents(reached))) {
    }
    return reached;
  }

  void Add(Objects& to, const Objects& more) { has_changed_ |= (to |= more); }
  void Define(const llvm::Value& value, const Objects& objects) {
    Add(values_[&value], objects);
  }
  void Write(const Objects& places, const TypeTags& tags) {
    for (const unsigned place : places)
      written_[place].insert(tags.begin(), tags.end());
  }
  void Store(const Objects& places, const Objects& pointers,
             llvm::MDNode* tag = nullptr) {
    Write(places, {tag});
    for (const unsigned place : places) Add(stored_[place], pointers);
  }

  void Visit(const llvm::Instruction& each) {
    if (llvm::isa<llvm::AllocaInst>(each)) {
      Define(each, Own(each));
    } else if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&each)) {
      if (MayLoadPointer(*load))
        Define(each, Contents(Of(load->getPointerOperand())));
    } else if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(&each)) {
      Store(Of(store->getPointerOperand()), Of(store->getValueOperand()),
            store->getMetadata(llvm::LLVMContext::MD_tbaa));
    } else if (const auto* call = llvm::dyn_cast<llvm::CallInst>(&each)) {
      VisitCall(*call);
    } else if (llvm::isa<llvm::ReturnInst>(each) && each.getNumOperands() > 0) {
      Add(result_, Of(each.getOperand(0)));
    } else if (llvm::isa<llvm::IntToPtrInst>(each)) {
      Define(each, Just(kElsewhere));
    } else if (llvm::isa<llvm::GetElementPtrInst>(each)) {
      Define(each, Of(each.getOperand(0)));
    } else if (!llvm::isa<llvm::BinaryOperator, llvm::CmpInst>(each) &&
               !each.getType()->isVoidTy()) {
      for (const llvm::Value* operand : each.operand_values())
        Define(each, Of(operand));
    }
  }

  void VisitCall(const llvm::CallInst& call) {
    const llvm::StringRef name = CalleeName(call);
    if (const auto found = summaries_.find(call.getCalledFunction());
        found != summaries_.end())
      return Apply(found->second, call);
    if (const auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&call)) {
      Store(
          Of(copy->getDest()),
          MayCopyPointers(*copy) ? Contents(Of(copy->getSource())) : Objects(),
          copy->getMetadata(llvm::LLVMContext::MD_tbaa));
    } else if (AsAllocation(call)) {
      Define(call, Own(call));
    } else if (llvm::isa<llvm::MemSetInst>(call) ||
               name == "sluice_borrow_to_write") {
      Store(Of(call.getArgOperand(0)), {},
            call.getMetadata(llvm::LLVMContext::MD_tbaa));
    } else if (IsRelease(call)) {
      // These two have effects, but change no byte while tasks run.
      Write(Of(call.getArgOperand(0)), {});
    } else if (name.starts_with("sluice_task_") &&
               name != "sluice_task_be_alone" &&
               name != "sluice_task_block_size" &&
               name != "sluice_task_expect_merge_sort" &&
               name != "sluice_task_leave") {
      Write(Just(kElsewhere), {});
    }
    // Nothing else reaches the count of draws.
    if (name == "sluice_task_draws") return Define(call, Own(call));
    if (!call.getType()->isPointerTy() || AsAllocation(call)) return;
    Define(call,
           call.arg_empty() ? Just(kElsewhere) : Of(call.getArgOperand(0)));
  }

  void Apply(const Summary& summary, const llvm::CallInst& call) {
    const auto here = [&](const Objects& theirs) {
      Objects objects;
      for (const unsigned object : theirs) {
        if (object < ObjectOf(0)) {
          objects |= object == kElsewhere ? Just(kElsewhere) : Own(call);
        } else {
          const Objects pointed =
              Of(call.getArgOperand((object - ObjectOf(0)) / 2));
          objects |= object % 2 == 0 ? pointed : Beyond(pointed);
        }
      }
      return objects;
    };
    for (const auto& [object, tags] : summary.written)
      Write(here(Just(object)), tags);
    for (const auto& [object, pointers] : summary.stored) {
      const Objects added = here(pointers);
      for (const unsigned place : here(Just(object)))
        Add(stored_[place], added);
    }
    Define(call, here(summary.result));
  }

  const llvm::Function& function_;
  const Summaries& summaries_;
  const unsigned first_own_;
  bool has_changed_ = false;
  std::map<const llvm::Value*, Objects> values_;
  std::map<const llvm::Instruction*, unsigned> own_;
  std::map<unsigned, Objects> stored_;
  std::map<unsigned, TypeTags> written_;
  Objects result_;
};

}  // namespace

Summaries Summarise(llvm::SetVector<const llvm::Function*> pending) {
  for (size_t i = 0; i < pending.size(); ++i) {
    for (const llvm::Instruction& each : instructions(*pending[i])) {
      if (const auto* callee = DefinitionCalledBy(each)) pending.insert(callee);
    }
  }
  Summaries summaries;
  for (const llvm::Function* function : pending) summaries[function];
  while (!pending.empty()) {
    const llvm::Function* const function = pending.pop_back_val();
    Summary summary = Summariser(*function, summaries).Run();
    if (summary == summaries[function]) continue;
    summaries[function] = std::move(summary);
    for (const llvm::User* user : function->users()) {
      const auto* call = llvm::dyn_cast<llvm::CallInst>(user);
      if (call != nullptr && summaries.contains(call->getFunction()))
        pending.insert(call->getFunction());
    }
  }
  return summaries;
}

}  // namespace sluice::analyzer
