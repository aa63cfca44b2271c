#include "analyzer/speculation/unit_bitcode.h"

#include "analyzer/speculation/library_calls.h"
#include "analyzer/speculation/markers.h"
#include "analyzer/speculation/obstacles.h"
#include "analyzer/speculation/passes.h"
#include "llvm/ADT/SCCIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/Regex.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"

namespace sluice::analyzer {
namespace {

// A throw is an obstacle, so nothing is ever caught.
void DropExceptions(llvm::Function& function) {
  for (llvm::BasicBlock& block : function) {
    if (auto* call = llvm::dyn_cast<llvm::InvokeInst>(block.getTerminator()))
      llvm::changeToCall(call);
  }
  llvm::EliminateUnreachableBlocks(function);
  function.setPersonalityFn(nullptr);
}

// The copy of an argument that is passed in memory must be checked like any.
void SpellOutCopies(llvm::Function& function) {
  for (llvm::Argument& argument : function.args()) {
    llvm::Type* const type = argument.getParamByValType();
    argument.removeAttr(llvm::Attribute::ByVal);
    argument.removeAttr(llvm::Attribute::NoUndef);
    if (type == nullptr || function.isDeclaration()) continue;
    const llvm::MaybeAlign alignment = argument.getParamAlign();
    argument.removeAttr(llvm::Attribute::Alignment);
    llvm::IRBuilder<> builder(&function.front().front());
    llvm::AllocaInst* const copy = builder.CreateAlloca(type);
    copy->setAlignment(std::max(copy->getAlign(), alignment.valueOrOne()));
    argument.replaceAllUsesWith(copy);
    builder.CreateMemCpy(copy, copy->getAlign(), &argument, std::nullopt,
                         function.getDataLayout().getTypeAllocSize(type));
  }
  for (auto* call : InstructionsOf<llvm::CallInst>(function)) {
    for (unsigned i = 0; i < call->arg_size(); ++i) {
      if (call->isByValArgument(i))
        call->removeParamAttr(i, llvm::Attribute::Alignment);
      call->removeParamAttr(i, llvm::Attribute::ByVal);
      call->removeParamAttr(i, llvm::Attribute::NoUndef);
    }
  }
}

// Counts of references need no atomics in a program that has one thread.
bool LowerCounting(llvm::Instruction& instruction) {
  const llvm::StringRef name = instruction.getFunction()->getName();
  if (!name.contains("St16_Sp_counted_base") &&
      !name.starts_with("_ZN9__gnu_cxx"))
    return false;
  llvm::IRBuilder<> builder(&instruction);
  CallNamed(builder, "sluice_task_be_alone", builder.getVoidTy());
  if (auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction))
    return llvm::lowerAtomicRMWInst(update);
  if (auto* exchange = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&instruction))
    return llvm::lowerAtomicCmpXchgInst(exchange);
  auto* const load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
  if (load != nullptr) load->setAtomic(llvm::AtomicOrdering::NotAtomic);
  return load != nullptr;
}

bool IsOddFloat(const llvm::Value* value) {
  const llvm::Type* const type = value->getType()->getScalarType();
  return type->is16bitFPTy() || type->isFP128Ty();
}

// Null if a task can run it.
const char* ProblemWith(llvm::Instruction& instruction) {
  if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
      load != nullptr &&
      load->getPointerOperand()->getName().starts_with("_ZGV")) {
    load->setAtomic(llvm::AtomicOrdering::NotAtomic);
  }
  if (instruction.isAtomic())
    return LowerCounting(instruction) ? nullptr : "it uses an atomic";
  if (instruction.isVolatile()) return "it uses a volatile";
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  if (llvm::isa<llvm::IndirectBrInst, llvm::VAArgInst>(instruction) ||
      (call != nullptr && call->isInlineAsm())) {
    return "it has assembly, a computed goto or a va_list";
  }
  if ((llvm::isa<llvm::FPMathOperator>(instruction) &&
       instruction.getFastMathFlags().any()) ||
      IsOddFloat(&instruction) ||
      llvm::any_of(instruction.operand_values(), IsOddFloat)) {
    return "compilers may round its arithmetic differently";
  }
  return nullptr;
}

// Assembly that is empty, or a comment, only steers a compiler's optimiser.
// Each of its results is the operand that is tied to it.
void DropIfEmpty(llvm::CallInst& call) {
  const auto& code = *llvm::cast<llvm::InlineAsm>(call.getCalledOperand());
  const llvm::StringRef text = llvm::StringRef(code.getAsmString()).trim();
  if (!text.empty() && (!text.starts_with("#") || text.contains('\n'))) return;
  const llvm::InlineAsm::ConstraintInfoVector constraints =
      code.ParseConstraints();
  std::vector<llvm::Value*> operands(constraints.size());
  for (unsigned i = 0, next = 0; i < constraints.size(); ++i) {
    if (constraints[i].hasArg()) operands[i] = call.getArgOperand(next++);
  }
  auto* const several = llvm::dyn_cast<llvm::StructType>(call.getType());
  std::vector<llvm::Value*> results;
  for (const llvm::InlineAsm::ConstraintInfo& each : constraints) {
    if (each.Type != llvm::InlineAsm::isOutput || each.isIndirect) continue;
    llvm::Type* const type = several != nullptr
                                 ? several->getElementType(results.size())
                                 : call.getType();
    if (!each.hasMatchingInput() ||
        operands[each.MatchingInput]->getType() != type)
      return;
    results.push_back(operands[each.MatchingInput]);
  }
  llvm::Value* result = several != nullptr ? llvm::PoisonValue::get(several)
                        : results.empty()  ? nullptr
                                           : results.front();
  for (unsigned i = 0; several != nullptr && i < results.size(); ++i)
    result = llvm::IRBuilder<>(&call).CreateInsertValue(result, results[i], i);
  ReplaceAndErase(call, result);
}

void ObstructInstructions(llvm::Function& function) {
  for (auto* call : InstructionsOf<llvm::CallInst>(function)) {
    if (call->isInlineAsm()) DropIfEmpty(*call);
  }
  for (llvm::Instruction& each :
       llvm::make_early_inc_range(instructions(function))) {
    if (const char* problem = ProblemWith(each))
      Obstruct(llvm::isa<llvm::PHINode>(each)
                   ? *each.getParent()->getFirstNonPHI()
                   : each,
               problem);
  }
}

// LLVM would take a variable that is read before it is set as licence to do
// anything. The host compiler's code merely gets some value.
void ZeroScalars(llvm::Function& function) {
  std::vector<llvm::AllocaInst*> scalars;
  for (llvm::Instruction& each : function.getEntryBlock()) {
    auto* const local = llvm::dyn_cast<llvm::AllocaInst>(&each);
    if (local != nullptr && local->isStaticAlloca() &&
        !local->isArrayAllocation() &&
        !local->getAllocatedType()->isAggregateType()) {
      scalars.push_back(local);
    }
  }
  for (llvm::AllocaInst* local : scalars) {
    for (llvm::User* user : llvm::make_early_inc_range(local->users())) {
      if (llvm::cast<llvm::Instruction>(user)->isLifetimeStartOrEnd())
        llvm::cast<llvm::Instruction>(user)->eraseFromParent();
    }
    llvm::IRBuilder<>(local->getNextNode())
        .CreateStore(llvm::Constant::getNullValue(local->getAllocatedType()),
                     local);
  }
}

void LowerOrderTests(llvm::Module& module) {
  for (llvm::CallInst* call : CallsTo(module, kUnchanged)) {
    llvm::IRBuilder<> builder(call);
    llvm::Value* const before = AsBits(builder, call->getArgOperand(0));
    llvm::Value* const after = AsBits(builder, call->getArgOperand(2));
    ObstructIf(builder.CreateICmpNE(before, after), *call, kOrderMatters);
    ReplaceAndErase(*call, call->getArgOperand(1));
  }
  for (llvm::CallInst* call : CallsTo(module, kRequire)) {
    ObstructIf(llvm::IRBuilder<>(call).CreateIsNull(call->getArgOperand(0)),
               *call, kOrderMatters);
    call->eraseFromParent();
  }
}

bool HasCycle(const llvm::Function& function) {
  for (auto part = llvm::scc_begin(&function); !part.isAtEnd(); ++part) {
    if (part.hasCycle()) return true;
  }
  return false;
}

// Whether an iteration may hold a loop, recursion, or code that is not in
// sight.
bool MayBeHeavy(const llvm::Function& step) {
  llvm::SetVector<const llvm::Function*> reached;
  reached.insert(&step);
  for (size_t i = 0; i < reached.size(); ++i) {
    const llvm::Function& function = *reached[i];
    // The library's loops mostly copy, and may well run for no element.
    if (HasCycle(function) && (!function.hasFnAttribute(kFromSystemHeader) ||
                               !function.getName().contains("destroy"))) {
      return true;
    }
    for (const llvm::Instruction& each : instructions(function)) {
      const auto* call = llvm::dyn_cast<llvm::CallInst>(&each);
      if (call == nullptr) continue;
      const auto* callee =
          llvm::dyn_cast<llvm::Function>(call->getCalledOperand());
      if (callee == nullptr || callee == &function) return true;
      if (!callee->isDeclaration()) {
        reached.insert(callee);
      } else if (callee->getName().starts_with(kLibraryFunction) ||
                 callee->getName().starts_with("lgamma") ||
                 callee->getName() == "qsort" ||
                 (!callee->hasFnAttribute(kFromSystemHeader) &&
                  !callee->isIntrinsic() &&
                  !callee->getName().starts_with("sluice"))) {
        return true;
      }
    }
  }
  return false;
}

// How deeply the loops in a function and its callees are nested.
class Heights {
 public:
  int Of(llvm::Function& function) {
    if (function.isDeclaration()) {
      return function.hasFnAttribute(kFromSystemHeader) ||
                     function.isIntrinsic() ||
                     function.getName().starts_with("sluice")
                 ? 0
                 : kUnknown;
    }
    const auto [entry, is_new] = known_.try_emplace(&function, kUnknown);
    if (!is_new) return entry->second;
    const llvm::LoopInfo loops{llvm::DominatorTree(function)};
    int height = 0;
    for (llvm::Instruction& each : instructions(function)) {
      const auto* call = llvm::dyn_cast<llvm::CallInst>(&each);
      llvm::Function* const callee =
          call == nullptr ? nullptr : call->getCalledFunction();
      const int own = static_cast<int>(loops.getLoopDepth(each.getParent()));
      height = std::max(height, call == nullptr     ? own
                                : callee == nullptr ? kUnknown
                                                    : own + Of(*callee));
    }
    return entry->second = std::min(height, kUnknown);
  }

 private:
  static constexpr int kUnknown = 100;

  std::map<const llvm::Function*, int> known_;
};

// What another unit may call, or run.
bool IsExported(const llvm::GlobalValue& value) {
  return value.getName() == kTargets ||
         (llvm::isa<llvm::Function>(value) && !value.isDeclaration() &&
          !value.isDiscardableIfUnused() && value.getName() != "main");
}

// Before inlining, which would give the copies another function. Clang copies a
// struct by a memcpy of constant size.
void MarkCopiesOfNumbers(llvm::Function& function) {
  for (auto* copy : InstructionsOf<llvm::MemTransferInst>(function)) {
    if (llvm::isa<llvm::MemMoveInst>(copy) ||
        !llvm::isa<llvm::Constant>(copy->getLength()))
      copy->setMetadata(kHasNoPointers,
                        llvm::MDNode::get(function.getContext(), {}));
  }
}

// A string compares pointers only to find an overlap.
void NoteAddressOrder(llvm::Module& module) {
  static const llvm::Regex orders("^_ZNKSt(4less|7greater|4hash)IP");
  static const llvm::Regex of_text("^_ZNKSt4lessIPK(c|w|Ds|Di|Du)E");
  if (llvm::any_of(module, [](const llvm::Function& function) {
        return function.getName().starts_with("_ZNKSt") &&
               orders.match(function.getName()) &&
               !of_text.match(function.getName());
      })) {
    NoteForLink(module, kOrdersAddresses);
  }
}

void Prepare(llvm::Function& function) {
  if (function.hasFnAttribute(kCopiesNumbers)) MarkCopiesOfNumbers(function);
  if (!function.isDeclaration()) {
    DropExceptions(function);
    ObstructInstructions(function);
  }
  SpellOutCopies(function);
}

void Finish(llvm::Function& function) {
  function.setComdat(nullptr);
  if (function.isDeclaration()) return;
  ZeroScalars(function);
  if (function.hasFnAttribute(kRefusal)) {
    Obstruct(function.front().front(),
             function.getFnAttribute(kRefusal).getValueAsString());
  }
  if (function.hasWeakAnyLinkage())
    Obstruct(function.front().front(), "it calls a weak function");
  if (function.hasAvailableExternallyLinkage())
    function.setLinkage(llvm::GlobalValue::LinkOnceODRLinkage);
  // The link keeps one copy, and other units may not have this one's doubts.
  if (function.hasFnAttribute(kHasDoubts) && function.hasLinkOnceLinkage())
    function.setLinkage(llvm::GlobalValue::WeakODRLinkage);
  function.setSection("");
}

}  // namespace

void NoteForLink(llvm::Module& module, llvm::StringRef fact) {
  llvm::IRBuilder<> builder(module.getContext());
  llvm::Function* const note = llvm::Function::Create(
      llvm::FunctionType::get(builder.getVoidTy(), false),
      llvm::GlobalValue::WeakODRLinkage, fact, module);
  builder.SetInsertPoint(
      llvm::BasicBlock::Create(module.getContext(), "", note));
  builder.CreateRetVoid();
}

std::string MakeUnitBitcode(llvm::Module& module, const AddressTable& table,
                            const std::string& support,
                            std::vector<SpeculativeLoop>& loops) {
  FindUnchangingVariables(module);
  NoteAddressOrder(module);
  for (llvm::Function& function : module) Prepare(function);
  for (llvm::CallInst* call : CallsTo(module, "__cxa_atexit"))
    call->setArgOperand(
        0, llvm::Constant::getNullValue(call->getArgOperand(0)->getType()));
  AddSteps(module, loops);
  FindCallTargets(module);
  LowerOrderTests(module);
  for (llvm::Function& function : module) Finish(function);
  LowerLibraryCalls(module, support);
  CutAtObstacles(module);
  Heights heights;
  for (SpeculativeLoop& loop : loops) {
    llvm::Function* const step =
        module.getFunction((kStep + loop.symbol).str());
    loop.obstacle = step == nullptr ? "nothing calls it" : ObstacleOf(*step);
    if (loop.obstacle.empty() && !MayBeHeavy(*step))
      loop.obstacle = "its iterations are too light";
    if (loop.obstacle.empty()) loop.height = heights.Of(*step);
    if (step != nullptr && !loop.obstacle.empty()) step->eraseFromParent();
  }
  KeepOnly(module, IsExported);
  BindToHost(module, table);
  CutAtObstacles(module);
  KeepOnly(module, IsExported);
  if (llvm::all_of(module, [](const llvm::Function& each) {
        return each.isDeclaration();
      }))
    return "";
  module.setSourceFileName("");
  module.setModuleInlineAsm("");
  for (llvm::NamedMDNode& node :
       llvm::make_early_inc_range(module.named_metadata()))
    module.eraseNamedMetadata(&node);
  std::string bitcode;
  llvm::raw_string_ostream stream(bitcode);
  llvm::WriteBitcodeToFile(module, stream);
  return bitcode;
}

}  // namespace sluice::analyzer
