#include <algorithm>

#include "analyzer/speculation/markers.h"
#include "analyzer/speculation/obstacles.h"
#include "analyzer/speculation/passes.h"
#include "analyzer/speculation/write_summaries.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TypeBasedAliasAnalysis.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace sluice::analyzer {
namespace {

// Of one function, besides that which checks every load.
constexpr size_t kMostCopies = 2;

llvm::MDNode* TypeOf(const llvm::Instruction& instruction) {
  return llvm::isa<llvm::LoadInst>(instruction)
             ? instruction.getMetadata(llvm::LLVMContext::MD_tbaa)
             : nullptr;
}

// Whether the step only loads and stores through the address, so that all of
// its accesses are in sight.
bool StaysInSight(const llvm::Value& address) {
  return llvm::all_of(address.uses(), [](const llvm::Use& use) {
    const llvm::User* const user = use.getUser();
    return llvm::isa<llvm::GetElementPtrInst>(user)
               ? user->getType()->isPointerTy() && StaysInSight(*user)
               : llvm::isa<llvm::LoadInst>(user) ||
                     (llvm::isa<llvm::StoreInst>(user) &&
                      use.getOperandNo() == 1);
  });
}

class Specialiser {
 public:
  explicit Specialiser(llvm::Module& module)
      : module_(module),
        library_(llvm::Triple(module.getTargetTriple())),
        aliases_(functions_) {
    aliases_.addAAResult(by_type_);
  }

  void Run() {
    llvm::SetVector<const llvm::Function*> steps;
    for (const llvm::Function& function : module_) {
      if (function.getName().starts_with(kStep)) steps.insert(&function);
    }
    const Summaries summaries = Summarise(steps);
    std::vector<std::pair<TypeTags, llvm::Function*>> loops;
    for (const llvm::Function* step : steps) {
      TypeTags written;
      for (const auto& [object, tags] : summaries.at(step).written) {
        if (object != ObjectOf(0) || !StaysInSight(*step->getArg(0)))
          written.insert(tags.begin(), tags.end());
      }
      if (!written.contains(nullptr))
        loops.emplace_back(written, const_cast<llvm::Function*>(step));
    }
    // One that writes less is the likelier to be independent.
    std::ranges::stable_sort(
        loops, {}, [](const auto& loop) { return loop.first.size(); });
    for (const auto& [written, step] : loops)
      Mark(*step, Unwritten(TypesReadBy(*step), written));
    KeepOnly(module_, [](const llvm::GlobalValue& value) {
      return value.getName().starts_with(kStep);
    });
  }

 private:
  const TypeTags& TypesReadBy(const llvm::Function& root) {
    const auto [entry, is_new] = types_read_.try_emplace(&root);
    if (!is_new) return entry->second;
    for (const llvm::Function* function : FunctionsReachedFrom(root)) {
      for (const llvm::Instruction& each : instructions(*function)) {
        if (llvm::MDNode* tag = TypeOf(each)) entry->second.insert(tag);
      }
    }
    return entry->second;
  }

  TypeTags Unwritten(TypeTags read, const TypeTags& written) {
    const auto anywhere = [&](llvm::MDNode* tag) {
      llvm::AAMDNodes facts;
      facts.TBAA = tag;
      return llvm::MemoryLocation::getBeforeOrAfter(&*module_.begin(), facts);
    };
    std::erase_if(read, [&](llvm::MDNode* load) {
      return llvm::any_of(written, [&](llvm::MDNode* store) {
        return !aliases_.isNoAlias(anywhere(load), anywhere(store));
      });
    });
    return read;
  }

  void Mark(llvm::Function& function, const TypeTags& unwritten) {
    const llvm::Value* const cells =
        function.getName().starts_with(kStep) ? function.getArg(0) : nullptr;
    // The summaries leave out the writes to these two.
    const auto is_counted = [&](const llvm::Value* address) {
      const llvm::Value* const object = llvm::getUnderlyingObject(address, 0);
      return object == cells || CalleeName(*object) == "sluice_task_draws";
    };
    for (llvm::Instruction& each : instructions(function)) {
      if (unwritten.contains(TypeOf(each)) && !is_counted(each.getOperand(0)))
        each.setMetadata(kIsUnwritten,
                         llvm::MDNode::get(each.getContext(), {}));
      if (llvm::Function* callee = DefinitionCalledBy(each))
        llvm::cast<llvm::CallInst>(each).setCalledFunction(
            CopyFor(*callee, unwritten));
    }
  }

  llvm::Function* CopyFor(llvm::Function& original, const TypeTags& unwritten) {
    TypeTags wanted;
    std::ranges::set_intersection(TypesReadBy(original), unwritten,
                                  std::inserter(wanted, wanted.end()));
    auto& copies = copies_[&original];
    llvm::Function* best = &original;
    size_t best_size = 0;
    for (const auto& [marked, copy] : copies) {
      if (marked.size() <= best_size || !std::ranges::includes(wanted, marked))
        continue;
      best = copy;
      best_size = marked.size();
    }
    if (best_size == wanted.size() || copies.size() == kMostCopies) return best;
    llvm::ValueToValueMapTy values;
    llvm::Function* const copy = llvm::CloneFunction(&original, values);
    copies.emplace_back(wanted, copy);
    Mark(*copy, wanted);
    return copy;
  }

  llvm::Module& module_;
  const llvm::TargetLibraryInfoImpl library_;
  const llvm::TargetLibraryInfo functions_{library_};
  llvm::TypeBasedAAResult by_type_;
  llvm::AAResults aliases_;
  std::map<const llvm::Function*, TypeTags> types_read_;
  std::map<const llvm::Function*,
           std::vector<std::pair<TypeTags, llvm::Function*>>>
      copies_;
};

}  // namespace

void MarkUnwrittenLoads(llvm::Module& module) { Specialiser(module).Run(); }

}  // namespace sluice::analyzer
