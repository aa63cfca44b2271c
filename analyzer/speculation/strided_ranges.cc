#include "analyzer/speculation/strided_ranges.h"

#include "analyzer/speculation/markers.h"
#include "analyzer/speculation/obstacles.h"
#include "analyzer/speculation/passes.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/IntrinsicInst.h"

namespace sluice::analyzer {
namespace {

constexpr int64_t kFurthestNeighbour = 512;
// The runtime keeps this many ranges open.
constexpr size_t kMostOpenRanges = 16;

// In each iteration the accesses touch the bytes [begin, end) past an address
// that starts at `start` and moves by `stride`.
struct Stream {
  enum class Use : uint8_t { kRead, kSum, kWrite };

  Use use;
  bool is_certain;
  NumberKind number;
  const llvm::SCEV* start;
  const llvm::SCEV* stride;
  int64_t begin;
  int64_t end;
  std::vector<llvm::Instruction*> accesses;
};
using Use = Stream::Use;

bool EndsTask(const llvm::BasicBlock* block) {
  for (int steps = 0; steps < 4 && block->getSingleSuccessor() != nullptr;
       ++steps)
    block = block->getSingleSuccessor();
  return llvm::isa<llvm::UnreachableInst>(block->getTerminator());
}

// Whether it may touch memory in a way that no range describes.
bool IsOpaqueCall(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  const auto* known = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  return call != nullptr &&
         (known == nullptr || llvm::isa<llvm::MemIntrinsic>(known)) &&
         !(CalleeName(*call).starts_with(kLibraryFunction) &&
           call->onlyAccessesInaccessibleMemory());
}

class RangeFinder {
 public:
  RangeFinder(llvm::Loop& loop, llvm::PredicatedScalarEvolution& evolution,
              const llvm::DominatorTree& dominators)
      : loop_(loop),
        predicated_(evolution),
        evolution_(*evolution.getSE()),
        dominators_(dominators),
        long_(llvm::Type::getInt64Ty(loop.getHeader()->getContext())) {}

  StridedRanges Find() {
    if (!Count()) return {};
    FindStreams();
    while (JoinTwo()) {
    }
    llvm::erase_if(streams_,
                   [&](const Stream& stream) { return !IsWorthCheck(stream); });
    for (const CheckKind kind :
         {CheckKind::kRead, CheckKind::kMayRead, CheckKind::kWillAdd,
          CheckKind::kWillWrite, CheckKind::kWillAddToEach}) {
      for (const Stream& stream : streams_) {
        if (KindOf(stream) == kind) AddRange(stream);
      }
    }
    for (size_t i = 0; i < found_.ranges.size(); ++i) NarrowToUnwritten(i);
    return found_;
  }

 private:
  bool Count() {
    llvm::SmallVector<llvm::Loop::Edge> exits;
    loop_.getExitEdges(exits);
    const size_t all = exits.size();
    llvm::erase_if(exits, [](const llvm::Loop::Edge& exit) {
      return EndsTask(exit.second);
    });
    found_.is_exact =
        exits.size() == 1 && exits.front().first == loop_.getLoopLatch();
    const llvm::SCEV* count =
        !found_.is_exact ? evolution_.getSymbolicMaxBackedgeTakenCount(&loop_)
        : all == 1       ? predicated_.getBackedgeTakenCount()
                   : evolution_.getExitCount(&loop_, loop_.getLoopLatch());
    if (llvm::isa<llvm::SCEVCouldNotCompute>(count) ||
        count->getType()->getScalarSizeInBits() > 64) {
      return false;
    }
    found_.repeats = evolution_.getNoopOrZeroExtend(count, long_);
    return true;
  }

  void FindStreams() {
    llvm::SmallPtrSet<const llvm::Instruction*, 8> summed;
    for (llvm::BasicBlock* block : loop_.blocks()) {
      for (llvm::Instruction& each : reverse(*block)) {
        if (!llvm::isa<llvm::LoadInst, llvm::StoreInst>(each) ||
            NeedsNoCheck(each) || summed.contains(&each)) {
          continue;
        }
        auto* const store = llvm::dyn_cast<llvm::StoreInst>(&each);
        const auto sum = store == nullptr ? std::nullopt : AsSum(*store);
        if (sum && !NeedsNoCheck(*sum->load)) {
          summed.insert(sum->load);
          AddStream(Use::kSum, sum->kind, {store, sum->load});
        } else {
          AddStream(store != nullptr ? Use::kWrite : Use::kRead,
                    NumberKind::kOther, {&each});
        }
      }
    }
  }

  void AddStream(Use use, NumberKind number,
                 std::vector<llvm::Instruction*> accesses) {
    llvm::Instruction* const access = accesses.front();
    llvm::Value* const address = llvm::getLoadStorePointerOperand(access);
    const bool is_certain =
        found_.is_exact &&
        dominators_.dominates(access->getParent(), loop_.getLoopLatch());
    if (!is_certain && use != Use::kRead) return;
    const llvm::SCEV* start = predicated_.getSCEV(address);
    const llvm::SCEV* stride = evolution_.getZero(long_);
    if (!evolution_.isLoopInvariant(start, &loop_)) {
      const llvm::SCEVAddRecExpr* const moving =
          predicated_.getAsAddRec(address);
      if (moving == nullptr || moving->getLoop() != &loop_ ||
          !moving->isAffine())
        return;
      start = moving->getStart();
      stride = moving->getStepRecurrence(evolution_);
    }
    const auto size =
        static_cast<int64_t>(access->getDataLayout().getTypeStoreSize(
            llvm::getLoadStoreType(access)));
    streams_.push_back(
        {use, is_certain, number, start, stride, 0, size, std::move(accesses)});
  }

  // How far `b` starts past `a`, if they move together.
  std::optional<int64_t> Distance(const Stream& a, const Stream& b) const {
    const auto* distance = llvm::dyn_cast<llvm::SCEVConstant>(
        evolution_.getMinusSCEV(b.start, a.start));
    if (a.stride != b.stride || distance == nullptr ||
        distance->getAPInt().abs().ugt(kFurthestNeighbour)) {
      return std::nullopt;
    }
    return distance->getAPInt().getSExtValue();
  }

  // Joins two streams whose bytes touch. Sums join only to fill their stride.
  bool JoinTwo() {
    for (auto a = streams_.begin(); a != streams_.end(); ++a) {
      for (auto b = a + 1; b != streams_.end(); ++b) {
        const auto distance = Distance(*a, *b);
        if (a->use != b->use || a->is_certain != b->is_certain ||
            a->number != b->number || !distance ||
            b->begin + *distance > a->end || b->end + *distance < a->begin) {
          continue;
        }
        const int64_t begin = std::min(a->begin, b->begin + *distance);
        const int64_t end = std::max(a->end, b->end + *distance);
        if (a->use == Use::kSum &&
            (end - begin != a->end - a->begin + b->end - b->begin ||
             end - begin > std::abs(StrideOf(*a).value_or(0)))) {
          continue;
        }
        a->begin = begin;
        a->end = end;
        llvm::append_range(a->accesses, b->accesses);
        streams_.erase(b);
        return true;
      }
    }
    return false;
  }

  static std::optional<int64_t> StrideOf(const Stream& stream) {
    const auto* stride = llvm::dyn_cast<llvm::SCEVConstant>(stream.stride);
    return stride == nullptr ? std::nullopt
                             : std::optional(stride->getAPInt().getSExtValue());
  }

  // Whether the loop is sure to touch every byte of its range.
  static bool IsDense(const Stream& stream) {
    const auto stride = StrideOf(stream);
    return stream.is_certain && stride &&
           std::abs(*stride) <= stream.end - stream.begin;
  }

  bool IsWorthCheck(const Stream& stream) {
    if (stream.use == Use::kRead)
      return stream.is_certain || !stream.stride->isZero();
    if (stream.use == Use::kSum && !stream.stride->isZero() &&
        (stream.number == NumberKind::kWidenedFloat ||
         std::abs(StrideOf(stream).value_or(0)) != stream.end - stream.begin)) {
      return false;
    }
    return IsDense(stream) && ++open_ranges_ <= kMostOpenRanges;
  }

  static CheckKind KindOf(const Stream& stream) {
    if (stream.use == Use::kRead)
      return IsDense(stream) ? CheckKind::kRead : CheckKind::kMayRead;
    if (stream.use == Use::kWrite) return CheckKind::kWillWrite;
    return stream.stride->isZero() ? CheckKind::kWillAdd
                                   : CheckKind::kWillAddToEach;
  }

  const llvm::SCEV* Constant(int64_t value) const {
    return evolution_.getConstant(long_, value, /*isSigned=*/true);
  }

  void AddRange(const Stream& stream) {
    const llvm::SCEV* const moved =
        evolution_.getMulExpr(stream.stride, found_.repeats);
    const auto stride = StrideOf(stream);
    const llvm::SCEV* const back =
        !stride       ? evolution_.getSMinExpr(moved, Constant(0))
        : *stride < 0 ? moved
                      : Constant(0);
    const llvm::SCEV* const span = evolution_.getMinusSCEV(
        moved, evolution_.getMulExpr(back, Constant(2)));
    found_.ranges.push_back(
        {KindOf(stream), stream.number,
         evolution_.getAddExpr(stream.start, Constant(stream.begin), back),
         evolution_.getAddExpr(span, Constant(stream.end - stream.begin)),
         stream.accesses});
    sources_.push_back(&stream);
  }

  // Bytes that the loop writes before it reads them must not count as read, or
  // every task would depend on the scratch values of the one before.
  void NarrowToUnwritten(size_t index) {
    const Stream& reads = *sources_[index];
    if (KindOf(reads) != CheckKind::kRead) return;
    for (const auto [other, writes] : llvm::enumerate(sources_)) {
      const auto distance =
          writes->use == Use::kWrite ? Distance(reads, *writes) : std::nullopt;
      if (!distance) continue;
      const int64_t stride = *StrideOf(reads);
      const int64_t begin = writes->begin + *distance;
      const int64_t end = writes->end + *distance;
      const bool is_written_first =
          begin <= reads.begin && reads.end <= end &&
          llvm::all_of(llvm::enumerate(reads.accesses), [&](const auto& load) {
            return llvm::all_of(
                writes->accesses, [&](const llvm::Instruction* store) {
                  return dominators_.dominates(store, load.value());
                });
          });
      StridedRange& strided = found_.ranges[index];
      if (is_written_first) {
        strided.size = Constant(0);
      } else if (stride > 0 && reads.end <= begin) {
        strided.size =
            evolution_.getUMinExpr(strided.size, Constant(begin - reads.begin));
      } else {
        continue;
      }
      strided.follows = static_cast<int>(other);
      return;
    }
  }

  llvm::Loop& loop_;
  llvm::PredicatedScalarEvolution& predicated_;
  llvm::ScalarEvolution& evolution_;
  const llvm::DominatorTree& dominators_;
  llvm::Type* const long_;
  // Whether it runs exactly as often as counted, unless the task ends.
  size_t open_ranges_ = 0;
  std::vector<Stream> streams_;
  // One for each range.
  std::vector<const Stream*> sources_;
  StridedRanges found_;
};

}  // namespace

bool IsLeafLoop(const llvm::Loop& loop) {
  return loop.isInnermost() &&
         llvm::none_of(loop.blocks(), [](const llvm::BasicBlock* block) {
           return llvm::any_of(*block, IsOpaqueCall);
         });
}

StridedRanges FindStridedRanges(llvm::Loop& loop,
                                llvm::PredicatedScalarEvolution& evolution,
                                const llvm::DominatorTree& dominators) {
  if (!IsLeafLoop(loop) || !loop.isLoopSimplifyForm() ||
      !loop.isLCSSAForm(dominators))
    return {};
  return RangeFinder(loop, evolution, dominators).Find();
}

}  // namespace sluice::analyzer
