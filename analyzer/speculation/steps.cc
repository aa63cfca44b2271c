#include "analyzer/speculation/markers.h"
#include "analyzer/speculation/obstacles.h"
#include "analyzer/speculation/passes.h"
#include "analyzer/speculation/sums.h"
#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"

namespace sluice::analyzer {
namespace {

using Cell = SpeculativeLoop::Cell;

constexpr const char* kLeavesLoop =
    "it returns, or needs a value that has no name";

// The blocks that `from` leads to without entering one of `ends`.
std::vector<llvm::BasicBlock*> Reached(llvm::BasicBlock* from,
                                       llvm::ArrayRef<llvm::BasicBlock*> ends) {
  llvm::df_iterator_default_set<llvm::BasicBlock*> seen;
  seen.insert(ends.begin(), ends.end());
  std::vector<llvm::BasicBlock*> blocks;
  for (llvm::BasicBlock* block : llvm::depth_first_ext(from, seen))
    blocks.push_back(block);
  return blocks;
}

bool StoresTo(const llvm::User* user, const llvm::Value& variable) {
  const auto* store = llvm::dyn_cast<llvm::StoreInst>(user);
  return store != nullptr && store->getValueOperand() != &variable;
}

// Whether some path reads the variable before it writes it.
bool IsReadFirst(llvm::Function& step, const llvm::Value& variable) {
  llvm::df_iterator_default_set<llvm::BasicBlock*> seen;
  for (std::vector pending = {&step.getEntryBlock()}; !pending.empty();) {
    llvm::BasicBlock* const block = pending.back();
    pending.pop_back();
    if (!seen.insert(block).second) continue;
    const auto first =
        llvm::find_if(*block, [&](const llvm::Instruction& each) {
          return llvm::is_contained(each.operand_values(), &variable);
        });
    if (first == block->end()) {
      llvm::append_range(pending, successors(block));
    } else if (!StoresTo(&*first, variable)) {
      return true;
    }
  }
  return false;
}

// Whether the store moves an integer or a pointer on from its old value.
bool Advances(const llvm::StoreInst& store) {
  const auto* next = llvm::dyn_cast<llvm::Instruction>(store.getValueOperand());
  if (next == nullptr || !llvm::is_contained<std::initializer_list<unsigned>>(
                             {llvm::Instruction::Add, llvm::Instruction::Sub,
                              llvm::Instruction::GetElementPtr},
                             next->getOpcode())) {
    return false;
  }
  const auto* old = llvm::dyn_cast<llvm::LoadInst>(next->getOperand(0));
  return old != nullptr &&
         old->getPointerOperand() == store.getPointerOperand();
}

class StepMaker {
 public:
  StepMaker(llvm::CallInst& top, const SpeculativeLoop& loop)
      : top_(top), loop_(loop), builder_(top.getContext()) {}

  void Make() {
    llvm::Module& module = *top_.getModule();
    llvm::Type* const pointer = builder_.getPtrTy();
    step_ = llvm::Function::Create(
        llvm::FunctionType::get(builder_.getInt32Ty(), {pointer, pointer},
                                false),
        llvm::GlobalValue::WeakODRLinkage, kStep + loop_.symbol, module);
    for (const llvm::Attribute& attribute :
         top_.getFunction()->getAttributes().getFnAttrs()) {
      if (attribute.isStringAttribute() &&
          (!attribute.getKindAsString().starts_with("sluice") ||
           attribute.getKindAsString() == kHasDoubts)) {
        step_->addFnAttr(attribute);
      }
    }
    for (llvm::Argument& cells : step_->args()) {
      cells.addAttr(llvm::Attribute::NoAlias);
      cells.addAttr(llvm::Attribute::getWithDereferenceableBytes(
          builder_.getContext(), loop_.cells.size() * sizeof(int64_t)));
    }
    CopyIteration();
    std::string sizes;
    for (size_t i = 0; i < loop_.cells.size(); ++i)
      sizes += static_cast<char>(Bind(i) ? loop_.cells[i].bytes : 0);
    std::vector<llvm::Metadata*> facts;
    for (const std::string& fact :
         {loop_.file, loop_.function, std::to_string(loop_.location.line),
          sizes}) {
      facts.push_back(llvm::MDString::get(builder_.getContext(), fact));
    }
    step_->setMetadata(kLoopFacts,
                       llvm::MDNode::get(builder_.getContext(), facts));
  }

 private:
  bool IsOwn(const llvm::Value& value, llvm::StringRef marker) const {
    llvm::StringRef name = CalleeName(value);
    return name.consume_front(marker) && name == loop_.symbol;
  }

  llvm::BasicBlock* AddExit(int result) {
    builder_.SetInsertPoint(
        llvm::BasicBlock::Create(builder_.getContext(), "", step_));
    exits_.push_back(builder_.CreateRet(builder_.getInt32(result)));
    return builder_.GetInsertBlock();
  }

  void CopyIteration() {
    llvm::Function& whole = *top_.getFunction();
    // Only the first test comes from outside, so both ways lead to this block.
    llvm::BasicBlock* const head = llvm::SplitBlock(top_.getParent(), &top_);
    llvm::BasicBlock* const first = llvm::SplitBlock(head, top_.getNextNode());
    std::vector<llvm::Instruction*> marks;
    for (llvm::Instruction& each : instructions(whole)) {
      if (IsOwn(each, kLoopExit)) marks.push_back(&each);
    }
    auto* const entry =
        llvm::BasicBlock::Create(builder_.getContext(), "", step_);
    llvm::ValueToValueMapTy copies;
    std::vector<llvm::BasicBlock*> ends = {head};
    copies[head] = AddExit(0);
    for (llvm::Instruction* mark : marks) {
      ends.push_back(llvm::SplitBlock(mark->getParent(), mark));
      copies[ends.back()] = AddExit(1);
    }
    llvm::SmallVector<llvm::BasicBlock*> blocks;
    for (llvm::BasicBlock* block : Reached(first, ends)) {
      blocks.push_back(llvm::CloneBasicBlock(block, copies, "", step_));
      copies[block] = blocks.back();
    }
    builder_.SetInsertPoint(entry);
    builder_.SetInsertPoint(builder_.CreateBr(blocks.front()));
    CopyLocals(whole, head, copies);
    llvm::remapInstructionsInBlocks(blocks, copies);
    for (size_t i = 0; i < loop_.cells.size(); ++i)
      variables_.push_back(builder_.CreateAlloca(builder_.getInt64Ty()));
    Detach(blocks);
  }

  // A local that code before the loop touches has a value that the step lacks.
  void CopyLocals(llvm::Function& whole, llvm::BasicBlock* head,
                  llvm::ValueToValueMapTy& copies) {
    llvm::SmallPtrSet<const llvm::Value*, 32> outer;
    for (llvm::BasicBlock* block : Reached(&whole.getEntryBlock(), head)) {
      for (llvm::Instruction& each : *block)
        outer.insert(each.value_op_begin(), each.value_op_end());
    }
    for (llvm::Instruction& each : instructions(whole)) {
      if (IsOwn(each, kOuterVariable)) outer.insert(each.getOperand(1));
    }
    for (llvm::Instruction& each : whole.getEntryBlock()) {
      const auto* local = llvm::dyn_cast<llvm::AllocaInst>(&each);
      // Clang writes that one before each of its jumps out of a scope.
      if (local != nullptr && local->isStaticAlloca() &&
          (!outer.contains(local) || local->getName() == "cleanup.dest.slot")) {
        copies[local] = builder_.Insert(local->clone());
      }
    }
  }

  bool IsForeign(const llvm::Value* value) const {
    if (const auto* argument = llvm::dyn_cast<llvm::Argument>(value))
      return argument->getParent() != step_;
    const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
    return instruction != nullptr && instruction->getFunction() != step_;
  }

  // Leaves no reference to the function that the blocks came from.
  void Detach(llvm::ArrayRef<llvm::BasicBlock*> blocks) {
    for (llvm::BasicBlock* block : blocks) {
      for (llvm::PHINode& merge : block->phis()) {
        merge.removeIncomingValueIf(
            [&](unsigned i) {
              return merge.getIncomingBlock(i)->getParent() != step_;
            },
            /*DeletePHIIfEmpty=*/false);
      }
      for (llvm::Instruction& each : llvm::make_early_inc_range(*block)) {
        if (IsOwn(each, kOuterVariable)) {
          const auto* cell = llvm::cast<llvm::ConstantInt>(each.getOperand(0));
          ReplaceAndErase(each, variables_[cell->getZExtValue()]);
        } else if (CalleeName(each).starts_with(kOuterVariable)) {
          ReplaceAndErase(each, each.getOperand(1));
        } else if (each.isLifetimeStartOrEnd() &&
                   IsForeign(each.getOperand(1))) {
          each.eraseFromParent();
        }
      }
    }
    for (llvm::BasicBlock* block : blocks) {
      for (llvm::Instruction& each :
           llvm::make_early_inc_range(reverse(*block))) {
        if (llvm::isInstructionTriviallyDead(&each)) each.eraseFromParent();
      }
      for (llvm::Instruction& each : *block) {
        bool is_foreign = llvm::isa<llvm::ReturnInst>(each);
        for (llvm::Use& operand : each.operands()) {
          if (!IsForeign(operand)) continue;
          operand = llvm::PoisonValue::get(operand->getType());
          is_foreign = true;
        }
        if (is_foreign) Obstruct(*block->getFirstNonPHI(), kLeavesLoop);
      }
      if (llvm::isa<llvm::ReturnInst>(block->getTerminator()))
        llvm::changeToUnreachable(block->getTerminator());
    }
  }

  llvm::Value* CellAt(size_t index, bool is_fixed) {
    return builder_.CreateConstInBoundsGEP1_64(
        builder_.getInt64Ty(), step_->getArg(is_fixed ? 1 : 0), index);
  }

  // Ties a variable to its cell. Gives whether it may count the iterations.
  bool Bind(size_t index) {
    const Cell& cell = loop_.cells[index];
    llvm::AllocaInst& variable = *variables_[index];
    llvm::Instruction* const start = step_->getEntryBlock().getTerminator();
    builder_.SetInsertPoint(start);
    if (cell.is_address) {
      llvm::LoadInst* const address =
          builder_.CreateLoad(builder_.getPtrTy(), CellAt(index, true));
      if (cell.bytes > 0) {
        address->setMetadata(
            llvm::LLVMContext::MD_dereferenceable,
            llvm::MDNode::get(
                builder_.getContext(),
                llvm::ConstantAsMetadata::get(builder_.getInt64(cell.bytes))));
      }
      variable.replaceAllUsesWith(address);
      return false;
    }
    std::vector<llvm::StoreInst*> stores;
    bool is_simple = true;
    for (llvm::User* user : variable.users()) {
      if (StoresTo(user, variable)) {
        stores.push_back(llvm::cast<llvm::StoreInst>(user));
      } else {
        is_simple &= llvm::isa<llvm::LoadInst>(user);
      }
    }
    if (!cell.is_modified) {
      Move(cell, CellAt(index, true), &variable);
      return false;
    }
    if (is_simple && !IsReadFirst(*step_, variable)) {
      WriteBackIfSet(index, stores);
      return false;
    }
    const bool is_sum =
        is_simple && variable.getNumUses() == 2 * stores.size() &&
        llvm::all_of(stores,
                     [](auto* store) { return AsSum(*store).has_value(); });
    const bool counts =
        !is_sum &&
        (is_simple ? llvm::all_of(stores, [](auto* s) { return Advances(*s); })
                   : cell.is_stepped);
    if (counts) {
      Move(cell, CellAt(index, false), &variable);
      for (llvm::Instruction* exit : exits_) {
        builder_.SetInsertPoint(exit);
        Move(cell, &variable, CellAt(index, false));
      }
      return cell.bytes >= 4;
    }
    // LLVM would join two additions, and the first sum would then be needed.
    for (llvm::StoreInst* store : stores) store->setVolatile(is_sum);
    for (llvm::User* user : variable.users()) {
      if (auto* load = llvm::dyn_cast<llvm::LoadInst>(user))
        load->setVolatile(is_sum);
    }
    variable.replaceAllUsesWith(CellAt(index, false));
    return false;
  }

  void Move(const Cell& cell, llvm::Value* from, llvm::Value* to) {
    llvm::Type* const type = cell.is_pointer
                                 ? static_cast<llvm::Type*>(builder_.getPtrTy())
                                 : builder_.getIntNTy(cell.bytes * 8);
    builder_.CreateStore(builder_.CreateLoad(type, from), to);
  }

  // For a variable that an iteration sets before it reads it.
  void WriteBackIfSet(size_t index, llvm::ArrayRef<llvm::StoreInst*> stores) {
    llvm::IRBuilder<> entry(&step_->getEntryBlock().front());
    llvm::Value* const is_set = entry.CreateAlloca(builder_.getInt1Ty());
    builder_.CreateStore(builder_.getFalse(), is_set);
    for (llvm::StoreInst* store : stores) {
      builder_.SetInsertPoint(store);
      builder_.CreateStore(builder_.getTrue(), is_set);
    }
    for (llvm::Instruction* exit : exits_) {
      builder_.SetInsertPoint(exit);
      builder_.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(
          builder_.CreateLoad(builder_.getInt1Ty(), is_set), exit, false));
      Move(loop_.cells[index], variables_[index], CellAt(index, false));
    }
  }

  llvm::CallInst& top_;
  const SpeculativeLoop& loop_;
  llvm::IRBuilder<> builder_;
  llvm::Function* step_ = nullptr;
  std::vector<llvm::Instruction*> exits_;
  // One for each cell.
  std::vector<llvm::AllocaInst*> variables_;
};

}  // namespace

void AddSteps(llvm::Module& module, std::span<const SpeculativeLoop> loops) {
  for (const SpeculativeLoop& loop : loops) {
    llvm::Function* const top =
        module.getFunction((kLoopTop + loop.symbol).str());
    if (top == nullptr) continue;
    // A constructor's variants have the same loop, and so do outer loops'
    // steps.
    for (llvm::User* user : top->users()) {
      auto& call = *llvm::cast<llvm::CallInst>(user);
      if (call.getFunction()->getName().starts_with(kStep)) continue;
      StepMaker(call, loop).Make();
      break;
    }
  }
  for (llvm::CallInst* call : CallsTo(module, kOuterVariable)) {
    ReplaceAndErase(*call, call->getArgOperand(1));
  }
  for (const llvm::StringRef marker : {kLoopTop, kLoopExit}) {
    for (llvm::CallInst* call : CallsTo(module, marker))
      call->eraseFromParent();
  }
}

}  // namespace sluice::analyzer
