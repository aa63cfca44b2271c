#include "analyzer/speculation/obstacles.h"
#include "analyzer/speculation/passes.h"
#include "analyzer/speculation/strided_ranges.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

namespace sluice::analyzer {
namespace {

// A counted loop spends one unit of fuel for this many bits' worth of
// iterations.
constexpr unsigned kFuelShift = 4;
// Neither a range's size nor its stride overflows below this.
constexpr uint64_t kMostRepeats = uint64_t{1} << 31;

// A loop's strided ranges, with their values computed in front of it.
struct CountedLoop {
  struct Range {
    StridedRange strided;
    llvm::Value* begin;
    llvm::Value* size;
  };

  llvm::BasicBlock* before;
  llvm::BasicBlock* header;
  std::vector<llvm::BasicBlock*> blocks;
  llvm::SmallVector<llvm::BasicBlock*> exits;
  llvm::Value* repeats;
  // What ends its latch, and whether nothing else ends the loop.
  llvm::Instruction* back;
  bool is_exact;
  // Null if the ranges always hold.
  llvm::Value* is_irregular = nullptr;
  std::vector<Range> ranges;
};

std::optional<CountedLoop> CountLoop(llvm::Loop& loop,
                                     llvm::ScalarEvolution& evolution,
                                     const llvm::DominatorTree& dominators) {
  llvm::PredicatedScalarEvolution predicated(evolution, loop);
  const StridedRanges found = FindStridedRanges(loop, predicated, dominators);
  if (found.repeats == nullptr) return std::nullopt;
  llvm::Instruction* const place = loop.getLoopPreheader()->getTerminator();
  llvm::SCEVExpander expander(evolution, place->getDataLayout(), "range");
  const auto is_safe = [&](const llvm::SCEV* value) {
    return expander.isSafeToExpandAt(value, place);
  };
  if (!is_safe(found.repeats) ||
      !llvm::all_of(found.ranges, [&](const StridedRange& strided) {
        return is_safe(strided.begin) && is_safe(strided.size);
      })) {
    return std::nullopt;
  }
  const auto expand = [&](const llvm::SCEV* value) {
    return expander.expandCodeFor(value, value->getType(), place);
  };
  CountedLoop counted = {
      place->getParent(),     loop.getHeader(),
      loop.getBlocksVector(), {},
      expand(found.repeats),  loop.getLoopLatch()->getTerminator(),
      found.is_exact};
  loop.getUniqueExitBlocks(counted.exits);
  if (!predicated.getPredicate().isAlwaysTrue())
    counted.is_irregular =
        expander.expandCodeForPredicate(&predicated.getPredicate(), place);
  for (const StridedRange& strided : found.ranges)
    counted.ranges.push_back(
        {strided, expand(strided.begin), expand(strided.size)});
  return counted;
}

class RangeChecker {
 public:
  RangeChecker(const CountedLoop& loop, CheckBuilder& builder)
      : loop_(loop), builder_(builder), end_(loop.before->getTerminator()) {}

  void Run(CheckedAccesses& checked) {
    const auto count = [&](CheckKind kind) {
      return llvm::count_if(loop_.ranges, [&](const auto& each) {
        return each.strided.kind == kind;
      });
    };
    const bool may_decline =
        loop_.is_irregular != nullptr ||
        count(CheckKind::kMayRead) + count(CheckKind::kWillAdd) > 0 ||
        count(CheckKind::kWillAddToEach) > 1 ||
        llvm::any_of(loop_.ranges, [](const auto& each) {
          return each.strided.follows >= 0;
        });
    const bool opens = count(CheckKind::kWillWrite) +
                           count(CheckKind::kWillAdd) +
                           count(CheckKind::kWillAddToEach) >
                       0;
    if (!loop_.ranges.empty() || may_decline) AddFallback(may_decline, opens);
    builder_.SetInsertPoint(end_);
    if (loop_.is_irregular != nullptr) FallBackIf(loop_.is_irregular);
    const auto* fixed = llvm::dyn_cast<llvm::ConstantInt>(loop_.repeats);
    if (fixed == nullptr || fixed->getZExtValue() >> kFuelShift != 0)
      builder_.SpendFuel(builder_.CreateLShr(loop_.repeats, kFuelShift));
    if (!loop_.ranges.empty())
      FallBackIf(builder_.CreateICmpUGE(loop_.repeats,
                                        builder_.getInt64(kMostRepeats)));
    const std::vector<llvm::Value*> shifts = CheckRanges();
    for (const auto& [range, shift] : llvm::zip(loop_.ranges, shifts)) {
      for (llvm::Instruction* access : range.strided.accesses) {
        llvm::Use& address =
            access->getOperandUse(llvm::isa<llvm::StoreInst>(access) ? 1 : 0);
        builder_.SetInsertPoint(access);
        address = builder_.CreatePtrAdd(address, shift);
        checked.insert(access);
      }
    }
    for (llvm::BasicBlock* exit : loop_.exits) {
      builder_.SetInsertPoint(exit->getFirstNonPHI());
      if (opens && !llvm::isa<llvm::UnreachableInst>(exit->getTerminator()))
        Close(true);
    }
    if (fixed == nullptr) KeepToCount();
  }

 private:
  // The count is right only for values that the program can have. On others, as
  // with an end that is no whole number of elements from the start, the loop's
  // own test would let it run on past its ranges, and spend no fuel.
  void KeepToCount() {
    builder_.SetInsertPoint(loop_.header, loop_.header->begin());
    llvm::PHINode* const done = builder_.CreatePHI(builder_.getInt64Ty(), 2);
    builder_.SetInsertPoint(loop_.back);
    llvm::Value* const next = builder_.CreateAdd(done, builder_.getInt64(1));
    for (llvm::BasicBlock* from : llvm::predecessors(loop_.header)) {
      done->addIncoming(
          from == loop_.back->getParent() ? next : builder_.getInt64(0), from);
    }
    auto* const branch = llvm::dyn_cast<llvm::BranchInst>(loop_.back);
    if (loop_.is_exact && branch != nullptr) {
      branch->setCondition(branch->getSuccessor(0) == loop_.header
                               ? builder_.CreateICmpNE(done, loop_.repeats)
                               : builder_.CreateICmpEQ(done, loop_.repeats));
      return;
    }
    llvm::Instruction& first = *loop_.header->getFirstNonPHI();
    builder_.SetInsertPoint(&first);
    ObstructIf(builder_.CreateICmpUGT(done, loop_.repeats), first,
               "an inner loop runs past its end");
  }

  void Close(bool has_run) {
    builder_
        .Call("sluice_check_close", builder_.getVoidTy(),
              {builder_.task(), builder_.getInt1(has_run)})
        ->addParamAttr(1, llvm::Attribute::ZExt);
  }

  void AddFallback(bool copies_loop, bool opens) {
    llvm::Function* const function = loop_.before->getParent();
    fallback_ = llvm::BasicBlock::Create(builder_.getContext(), "", function);
    builder_.SetInsertPoint(fallback_);
    if (!copies_loop) {
      Obstruct(*builder_.CreateUnreachable(),
               "an iteration touches too much memory");
      return;
    }
    if (opens) Close(false);
    llvm::ValueToValueMapTy copies;
    copies[loop_.before] = fallback_;
    llvm::SmallVector<llvm::BasicBlock*> blocks;
    for (llvm::BasicBlock* block : loop_.blocks) {
      blocks.push_back(llvm::CloneBasicBlock(block, copies, ".each", function));
      copies[block] = blocks.back();
    }
    llvm::remapInstructionsInBlocks(blocks, copies);
    auto* const header = llvm::cast<llvm::BasicBlock>(copies[loop_.header]);
    builder_.CreateBr(header);
    for (llvm::BasicBlock* exit : loop_.exits) {
      for (llvm::PHINode& merge : exit->phis()) {
        for (unsigned i = 0, count = merge.getNumIncomingValues(); i < count;
             ++i) {
          llvm::Value* const block = copies.lookup(merge.getIncomingBlock(i));
          llvm::Value* const value = copies.lookup(merge.getIncomingValue(i));
          merge.addIncoming(
              value != nullptr ? value : merge.getIncomingValue(i),
              llvm::cast<llvm::BasicBlock>(block));
        }
      }
    }
    builder_.SetInsertPoint(header->getFirstNonPHI());
    builder_.SpendFuel(builder_.getInt64(1));
  }

  void FallBackIf(llvm::Value* condition) {
    llvm::BasicBlock* const before = end_->getParent();
    llvm::BasicBlock* const after = before->splitBasicBlock(end_);
    llvm::ReplaceInstWithInst(
        before->getTerminator(),
        llvm::BranchInst::Create(fallback_, after, condition));
    before->getTerminator()->setMetadata(
        llvm::LLVMContext::MD_prof,
        llvm::MDBuilder(builder_.getContext()).createUnlikelyBranchWeights());
    builder_.SetInsertPoint(end_);
  }

  // Gives how far each range is moved for the task.
  std::vector<llvm::Value*> CheckRanges() {
    std::vector<llvm::Value*> shifts;
    for (const auto& [strided, begin, size] : loop_.ranges) {
      if (strided.follows >= 0 && size == builder_.getInt64(0)) {
        shifts.push_back(nullptr);
        continue;
      }
      llvm::Value* const place =
          builder_.Check(strided.kind, strided.number, begin, size);
      if (strided.kind != CheckKind::kRead)
        FallBackIf(builder_.CreateIsNull(place));
      shifts.push_back(
          builder_.CreatePtrDiff(builder_.getInt8Ty(), place, begin));
    }
    for (const auto& [range, shift] : llvm::zip(loop_.ranges, shifts)) {
      if (range.strided.follows < 0) continue;
      if (shift != nullptr)
        FallBackIf(builder_.CreateICmpNE(shift, shifts[range.strided.follows]));
      shift = shifts[range.strided.follows];
    }
    return shifts;
  }

  const CountedLoop& loop_;
  CheckBuilder& builder_;
  // The jump to the loop.
  llvm::Instruction* const end_;
  llvm::BasicBlock* fallback_ = nullptr;
};

// In a leaf loop a call would cost too much, so it counts in a register and
// spends fuel every 65,536 iterations.
void SpendFuelIn(llvm::BasicBlock& header, bool is_leaf,
                 CheckBuilder& builder) {
  builder.SetInsertPoint(header.getFirstNonPHI());
  if (!is_leaf) return builder.SpendFuel(builder.getInt64(1));
  llvm::IRBuilder<> entry(&header.getParent()->front().front());
  llvm::Value* const place = entry.CreateAlloca(entry.getInt16Ty());
  entry.CreateStore(entry.getInt16(0), place);
  llvm::Value* const count = builder.CreateAdd(
      builder.CreateLoad(builder.getInt16Ty(), place), builder.getInt16(1));
  builder.CreateStore(count, place);
  builder.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(
      builder.CreateIsNull(count), builder.GetInsertPoint(), false,
      llvm::MDBuilder(builder.getContext()).createUnlikelyBranchWeights()));
  builder.SpendFuel(builder.getInt64((1 << 16) >> kFuelShift));
}

// All analysis comes before any change to the function's shape. `leaves`
// takes the headers of the leaf loops.
std::vector<CountedLoop> CountLoops(
    llvm::Function& function,
    llvm::SmallPtrSetImpl<const llvm::BasicBlock*>& leaves) {
  llvm::DominatorTree dominators(function);
  llvm::LoopInfo loops(dominators);
  const llvm::TargetLibraryInfoImpl library(
      llvm::Triple(function.getParent()->getTargetTriple()));
  llvm::TargetLibraryInfo functions(library);
  llvm::AssumptionCache assumptions(function);
  llvm::ScalarEvolution evolution(function, functions, assumptions, dominators,
                                  loops);
  std::vector<CountedLoop> counted;
  for (llvm::Loop* loop : loops.getLoopsInPreorder()) {
    if (IsLeafLoop(*loop)) leaves.insert(loop->getHeader());
    if (auto found = CountLoop(*loop, evolution, dominators))
      counted.push_back(*std::move(found));
  }
  for (llvm::Loop* loop : loops)
    llvm::formLCSSARecursively(*loop, dominators, &loops, nullptr);
  return counted;
}

}  // namespace

CheckedAccesses CheckLoopRanges(llvm::Function& function,
                                CheckBuilder& builder) {
  llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>>
      back_edges;
  llvm::FindFunctionBackedges(function, back_edges);
  if (back_edges.empty()) return {};
  llvm::SmallPtrSet<const llvm::BasicBlock*, 16> leaves;
  const std::vector<CountedLoop> counted = CountLoops(function, leaves);
  llvm::SmallPtrSet<const llvm::BasicBlock*, 16> fuelled;
  for (const CountedLoop& loop : counted) fuelled.insert(loop.header);
  for (const auto& [from, header] : back_edges) {
    if (!fuelled.insert(header).second) continue;
    SpendFuelIn(const_cast<llvm::BasicBlock&>(*header), leaves.contains(header),
                builder);
  }
  CheckedAccesses checked;
  for (const CountedLoop& loop : counted)
    RangeChecker(loop, builder).Run(checked);
  return checked;
}

}  // namespace sluice::analyzer
