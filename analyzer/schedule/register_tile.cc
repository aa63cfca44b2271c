#include "analyzer/schedule/register_tile.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "analyzer/analysis/cost.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/analysis/strides.h"
#include "analyzer/schedule/point_list.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

constexpr int kLeastLanes = 3;
// Fewer sums than this for each packed element do not pay for the packing.
constexpr int kLeastReuse = 4;
// Sums that live in memory can stop and go on. They do so to keep a panel under
// this size or, without one, to stream only a few long rows at once.
constexpr int kCachedPanelBytes = 128 << 10;
constexpr int kStreamedRows = 16;
// A large tile's panel must leave room in the second-level cache.
constexpr int kLargestWidePanelBytes = 512 << 10;
// With fewer rows, a large tile's spare ones cost more than it gains.
constexpr int kLeastRowsOfLarge = 48;
// One of a model's many matrices of this size seldom stays in a cache.
constexpr int kLeastStreamedBytes = 2 << 20;
constexpr int kMostStreamedWeight = 10;

enum class TileSize : uint8_t {
  kUsual,
  // Four vectors by six rows, for large products.
  kLarge,
  // Half a vector, for rows that come from memory. It serves 8 a tenth faster
  // than 16, and the caches serve them slower.
  kHalf,
};

// A test of whether the one matrix that the tile transposes may well be in no
// cache. Null unless there is just one, and its arithmetic is light.
ExprPtr IsStreamed(const Tiling& tiling, const Region& region) {
  const Stmt& hot =
      std::ranges::find_if(tiling.segments, &Tiling::Segment::is_hot)
          ->stmts.front();
  if (tiling.rows != nullptr || tiling.element_size != sizeof(float) ||
      tiling.loads.size() != 1 || Any(hot.body, IsLoop) ||
      Weight(hot.body) > kMostStreamedWeight)
    return nullptr;
  const auto& [index, kind] = *tiling.loads.begin();
  const Access& access = region.accesses[index];
  const Loop& lanes = region.loops[tiling.lanes->loop];
  const auto slope = access.offset.Slope(lanes.counter);
  if (kind != LaneAccess::kTransposed || access.row >= 0 ||
      SizeOf(access.type) == 1 || region.IsSlice(access) ||
      !region.HasInvariantLimits(hot.loop) ||
      !region.HasInvariantLimits(tiling.lanes->loop) ||
      slope != region.loops[hot.loop].limits.front() * SizeOf(access.type))
    return nullptr;
  const ExprPtr bytes = region.ToExpr(*slope) * tiling.lanes->value;
  const ExprPtr test = AtMost(Index(kLeastStreamedBytes), bytes);
  return IsInteger(test, 0) ? nullptr : test;
}

// As Strip::watched.
VariableSet WatchedPointers(const Tiling& tiling, const Region& region) {
  VariableSet pointers;
  for (const int index : std::views::keys(tiling.loads)) {
    const Access& access = region.accesses[index];
    if (access.row >= 0 || !region.IsParameter(access.base)) return {};
    pointers.insert(region.symbols[access.base].expr->variable);
  }
  return pointers;
}

class TileScheduler {
 public:
  TileScheduler(const Tiling& tiling, TileSize size, ExprPtr streams,
                KernelScheduler& scheduler)
      : tiling_(tiling),
        size_(size),
        streams_(std::move(streams)),
        scheduler_(scheduler),
        region_(scheduler.region()),
        packs_(tiling.rows != nullptr),
        lists_points_(WantsPointList(tiling, region_)) {
    ChooseShape();
  }

  Stmts Run(Stmts otherwise) {
    AddTests();
    Stmts body;
    for (const Tiling::Segment& segment : tiling_.segments) {
      Append(body, segment.is_hot ? ListOf(Hot(segment.stmts.front()))
                                  : Cold(segment.stmts));
    }
    // The lanes' strips stand outside the loops that reuse their panel.
    Stmts nest = ListOf(
        InStrips(scheduler_.TaskLoop(*tiling_.lanes, std::move(body)), lanes_));
    const auto enclose = [&](const Stmt* loop) {
      nest = ListOf(scheduler_.TaskLoop(*loop, std::move(nest)));
    };
    if (lists_points_) {
      nest = ListOf(OverPointList(tiling_, std::move(nest[0]), rows_,
                                  lanes_.outside_of, setup_, scheduler_));
    } else if (packs_) {
      enclose(tiling_.rows);
      nest[0].strip = std::make_shared<Strip>(rows_);
      std::ranges::for_each(std::views::reverse(tiling_.inside), enclose);
    }
    std::ranges::for_each(std::views::reverse(tiling_.outside), enclose);

    ExprPtr test = AllOf(tests_);
    if (packs_) {
      setup_.push_back(If(OpaqueTest(test),
                          {Assign(lanes_.panel, Allocation())},
                          {Assign(lanes_.panel, Zero(Type::kPointer))}));
      test = OpaqueTest(Read(lanes_.panel));
    }
    setup_.push_back(If(test, std::move(nest), std::move(otherwise)));
    return std::move(setup_);
  }

 private:
  void ChooseShape() {
    const auto has = [&](LaneAccess kind) {
      return std::ranges::count(std::views::values(tiling_.loads), kind) > 0;
    };
    const Target& target = scheduler_.target();
    int vectors = 1;
    int rows = 1;
    if (size_ == TileSize::kLarge) {
      vectors = 4;
      rows = 6;
    } else if (packs_) {
      const int registers = target.vector_registers >= 32 ? 16 : 12;
      vectors = 2 * tiling_.accumulators <= registers ? 2 : 1;
      rows = std::max(1, registers / (vectors * tiling_.accumulators));
    } else if (!has(LaneAccess::kTransposed) && tiling_.summed.empty() &&
               tiling_.accumulators <= 2) {
      vectors = 4;
    }
    const int bytes = target.vector_bytes / (size_ == TileSize::kHalf ? 2 : 1);
    lanes_ = scheduler_.NewStrip("lane", vectors, bytes / tiling_.element_size);
    lanes_.outside_of = tiling_.lanes->variable;
    if (size_ == TileSize::kLarge) lanes_.edge = Strip::Edge::kNone;
    if (!packs_ && vectors > 1 && has(LaneAccess::kContiguous))
      lanes_.edge = Strip::Edge::kOverlap;
    if (!packs_) return;
    rows_ = scheduler_.NewStrip("row", rows);
    lanes_.packs = true;
    lanes_.panel = NewVariable("panel", Type::kPointer);
    lanes_.watched = WatchedPointers(tiling_, region_);
    lanes_.outside_of =
        (tiling_.inside.empty() ? tiling_.rows : tiling_.inside[0])->variable;
    if (!lists_points_) return;
    lanes_.outside_of = NewVariable("run");
    rows_.has_half_tile = rows > 2;
  }

  const Variable* NewVariable(const char* name, Type type = Type::kI64) {
    return scheduler_.program().AddTemporary(type, name);
  }

  void Require(const ExprPtr& value, int least) {
    tests_.push_back(AtMost(Index(least), value));
  }

  void AddTests() {
    const bool is_fast = scheduler_.target().is_fast;
    // With inexact arithmetic, a task's size must not choose how it adds.
    const auto size = [&](const Stmt& loop) {
      return is_fast && packs_ ? loop.value : scheduler_.Count(loop);
    };
    Require(size(*tiling_.lanes),
            lanes_.edge == Strip::Edge::kOverlap ? lanes_.width : kLeastLanes);
    if (streams_) {
      // The runtime tries each next kernel only while they get faster.
      const ExprPtr first = scheduler_.IsWanted(1);
      tests_.push_back(size_ == TileSize::kHalf
                           ? AllOf({streams_, first})
                           : Select(streams_, scheduler_.IsWanted(2), first));
    } else if (!is_fast) {
      tests_.push_back(scheduler_.IsWanted(packs_ ? 1 : 2));
    }
    if (size_ == TileSize::kLarge) {
      tests_.push_back(
          Equal(scheduler_.Count(*tiling_.lanes) % lanes_.size, Index(0)));
      ExprPtr rows = scheduler_.Count(*tiling_.rows);
      for (const Stmt* loop : tiling_.inside)
        rows = rows * (lists_points_ ? scheduler_.Count(*loop) : Index(1));
      Require(rows, kLeastRowsOfLarge);
    }
    if (!packs_) return;
    Require(scheduler_.Count(*tiling_.rows), 1);
    ExprPtr reuse = size(*tiling_.rows);
    for (const Stmt* loop : tiling_.inside) {
      Require(scheduler_.Count(*loop), 1);
      reuse = reuse * Min(size(*loop), Index(lists_points_ ? kLeastReuse : 2));
    }
    Require(reuse,
            (kLeastReuse + tiling_.accumulators - 1) / tiling_.accumulators);
  }

  // The iterations of an uneven loop that any point of the task runs. The
  // source reads all that a panel holds for them, unless there are gaps
  // between.
  std::vector<ExprPtr> Reach(const Stmt& loop) {
    const Variable* lo = NewVariable("reach_begin");
    const Variable* hi = NewVariable("reach_end");
    const Variable* gaps = NewVariable("has_gaps");
    const ExprPtr begin = scheduler_.Begin(loop);
    const ExprPtr end = scheduler_.End(loop);
    const ExprPtr has_any = Less(Read(lo), Read(hi));
    const ExprPtr is_apart =
        Binary(Operator::kOr, Less(Read(hi), begin), Less(end, Read(lo)));
    Stmt nest = If(
        Less(begin, end),
        {If(has_any,
            {If(is_apart, {Assign(gaps, Index(1))}),
             Assign(lo, Min(Read(lo), begin)), Assign(hi, Max(Read(hi), end))},
            {Assign(lo, begin), Assign(hi, end)})});
    for (const Stmt* cause : std::views::reverse(tiling_.uneven.at(loop.loop)))
      nest = scheduler_.TaskLoop(*cause, ListOf(std::move(nest)));
    for (const Variable* each : {lo, hi, gaps})
      setup_.push_back(Assign(each, Index(0)));
    setup_.push_back(std::move(nest));
    tests_.push_back(AllOf({has_any, Equal(Read(gaps), Index(0))}));
    return {Read(lo), Read(hi)};
  }

  // Whether the load goes forwards in even steps, in the lanes and in its hot
  // loops.
  bool WalksRows(const Expr& load) const {
    const Access& access = region_.accesses[load.access];
    return access.row < 0 && tiling_.uneven.empty() &&
           region_.IsPure(access.offset) &&
           tiling_.loads.at(load.access) != LaneAccess::kContiguous;
  }

  ExprPtr Staged(const Expr& load) const {
    Expr staged = load;
    staged.staging.is_packed = packs_;
    staged.staging.is_transposed =
        tiling_.loads.at(load.access) == LaneAccess::kTransposed;
    staged.staging.is_prefetched = !packs_ && WalksRows(load);
    return Share(std::move(staged));
  }

  // Hardware cannot follow as many streams as an image has channels. So each
  // term fetches what later points will read in its place.
  Stmts Prefetches(const Stmt& loop) const {
    constexpr int kAhead = 128;
    Stmts calls;
    if (Any(loop.body, IsLoop)) return calls;
    VisitExprs(loop.body, [&](const Expr& part) {
      if (part.access < 0 || !calls.empty() || Any(part.args[0], ReadsMemory) ||
          Reads(part.args[0], tiling_.vectors))
        return;
      const Access& access = region_.accesses[part.access];
      const auto slope =
          access.offset.Slope(region_.loops[tiling_.rows->loop].counter);
      const int64_t step = slope ? slope->AsConstant().value_or(0) : 0;
      if (step > 0 && step * rows_.copies <= kAhead) {
        calls.push_back(
            CallStmt("__builtin_prefetch", {part.args[0] + Index(kAhead)}));
      }
    });
    return calls;
  }

  // Also gives the bytes that one iteration packs for each lane.
  Stmt HotLoop(const Stmt& loop, ExprPtr& bytes) {
    Stmts body;
    std::set<std::string> loads;
    bytes = Index(0);
    for (const Stmt& stmt : loop.body) {
      if (stmt.kind == Kind::kFor) {
        ExprPtr each;
        const auto& bounds = body.emplace_back(HotLoop(stmt, each)).args;
        bytes = bytes + each * (bounds.back() - bounds[bounds.size() - 2]);
        continue;
      }
      Stmts own = {stmt};
      ReplaceExprs(own, [&](const Expr& part) -> ExprPtr {
        if (!tiling_.loads.contains(part.access)) return nullptr;
        ExprPtr load = Staged(part);
        if (loads.insert(KeyOf(load)).second)
          bytes = bytes + Index(SizeOf(part.type));
        return load;
      });
      Append(body, std::move(own));
    }
    if (lists_points_) Append(body, Prefetches(loop));
    Stmt hot = scheduler_.TaskLoop(
        loop, std::move(body), packs_ ? LoopKind::kRolled : LoopKind::kSerial);
    if (tiling_.summed.contains(loop.loop)) {
      const VariableSet sums = SharedVariables(loop, scheduler_.dependences());
      hot.loop_kind = LoopKind::kVector;
      hot.results.assign(sums.begin(), sums.end());
    }
    if (!tiling_.uneven.contains(loop.loop)) {
      Require(scheduler_.Count(loop),
              tiling_.paired.contains(loop.loop) ? 2 : 1);
    } else if (packs_) {
      std::ranges::copy(Reach(loop), std::back_inserter(hot.args));
    }
    return hot;
  }

  Stmt Hot(const Stmt& loop) {
    ExprPtr bytes;
    Stmt hot = HotLoop(loop, bytes);
    if (tiling_.can_resume && (packs_ || lanes_.copies > 1)) {
      const ExprPtr count = scheduler_.Count(loop);
      const auto divided_up = [](const ExprPtr& a, const ExprPtr& b) {
        return (Max(a, Index(1)) - Index(1)) / b + Index(1);
      };
      const ExprPtr most =
          Max(Index(kCachedPanelBytes) / Max(bytes * lanes_.size, Index(1)),
              Index(1));
      const ExprPtr is_wide =
          Less(Index(2) * lanes_.size, scheduler_.Count(*tiling_.lanes));
      const Variable* depth = NewVariable("depth");
      setup_.push_back(
          Assign(depth, packs_ ? divided_up(count, divided_up(count, most))
                               : Select(is_wide, Index(kStreamedRows), count)));
      Strip strip = scheduler_.NewStrip("term", 1);
      strip.size = Read(depth);
      strip.outside_of = lanes_.outside_of;
      hot = InStrips(std::move(hot), strip);
    } else if (size_ == TileSize::kLarge) {
      const auto& bounds = hot.args;
      const ExprPtr count = bounds.back() - bounds[bounds.size() - 2];
      tests_.push_back(
          AtMost(bytes * count * lanes_.size, Index(kLargestWidePanelBytes)));
    }
    return Block(LoopKind::kLanes, ListOf(std::move(hot)));
  }

  Stmts Cold(const Stmts& stmts) {
    const VariableSet shared =
        SharedVariables(*tiling_.lanes, scheduler_.dependences());
    const bool is_flat =
        !Any(stmts, IsLoop) &&
        std::ranges::none_of(Assigned(stmts), [&](const Variable* variable) {
          return shared.contains(variable);
        });
    if (lists_points_ && is_flat &&
        scheduler_.IndependentKind(stmts) == LoopKind::kVector)
      return InLanesAndMoves(stmts, tiling_, rows_, scheduler_);
    Stmt block =
        Block(is_flat ? scheduler_.IndependentKind(stmts) : LoopKind::kRolled,
              scheduler_.Plain(stmts));
    if (packs_ && !Streams(region_, stmts, tiling_.lanes->loop) &&
        StoresAlong(region_, stmts, tiling_.rows->loop))
      block.variable = rows_.position;
    return ListOf(std::move(block));
  }

  const Tiling& tiling_;
  const TileSize size_;
  // As IsStreamed gives it, if there is a half tile.
  const ExprPtr streams_;
  KernelScheduler& scheduler_;
  const Region& region_;
  const bool packs_;
  const bool lists_points_;
  Strip lanes_;
  Strip rows_;
  // What the tests need.
  Stmts setup_;
  std::vector<ExprPtr> tests_;
};

}  // namespace

int64_t LaneGrain(const Tiling& tiling, const Region& region) {
  if (tiling.rows == nullptr) return kLaneGrain / 2;
  // A convolution has points enough to divide, and a large tile is faster.
  return WantsPointList(tiling, region) ? 2 * kLaneGrain : kLaneGrain;
}

Stmts ScheduleRegisterTiles(const Tiling& tiling, bool is_first_choice,
                            Stmts otherwise, KernelScheduler& scheduler) {
  const Target& target = scheduler.target();
  const bool has_sizes = is_first_choice && target.vector_bytes == 64;
  // Strips that pass slices are never timed against other kernels.
  const ExprPtr streams =
      has_sizes && !target.is_fast && scheduler.plan().slices.empty()
          ? IsStreamed(tiling, scheduler.region())
          : nullptr;
  const auto put_first = [&](TileSize size) {
    otherwise = TileScheduler(tiling, size, streams, scheduler)
                    .Run(std::move(otherwise));
  };
  put_first(TileSize::kUsual);
  if (!has_sizes) return otherwise;
  if (streams) put_first(TileSize::kHalf);
  if (tiling.rows != nullptr && tiling.accumulators == 1 &&
      (tiling.uneven.empty() || WantsPointList(tiling, scheduler.region())))
    put_first(TileSize::kLarge);
  return otherwise;
}

}  // namespace sluice::analyzer
