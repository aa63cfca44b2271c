#include "analyzer/schedule/winograd.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "absl/strings/str_cat.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/transform/inexact.h"

namespace sluice::analyzer {
namespace {

// As in winograd.inc.
constexpr int kBandTiles = 64;
constexpr int kBandFilters = 96;
constexpr int kTaps = 3;
// With less, the transforms cost more than they save.
constexpr int kLeastChannels = 24;
constexpr int kLeastSide = 12;
// The work area is on the kernel's stack.
constexpr int kMostChannels = 512;

class WinogradScheduler {
 public:
  WinogradScheduler(const Tiling& tiling, KernelScheduler& scheduler)
      : tiling_(tiling), scheduler_(scheduler), region_(scheduler.region()) {}

  bool Find() {
    return FindSum() && FindAxes() &&
           std::ranges::all_of(
               std::array{tiling_.lanes, axes_[0].point, axes_[1].point},
               [](const Stmt* loop) { return loop->args.empty(); });
  }

  Stmts Run(Stmts otherwise) {
    for (const Stmt* loop : {channels_, tiling_.lanes})
      tests_.push_back(AtMost(Index(kLeastChannels), loop->value));
    tests_.push_back(AtMost(channels_->value, Index(kMostChannels)));
    const ExprPtr floats =
        Call("SL_WINOGRAD_FLOATS", Type::kI64, {channels_->value});
    work_ = scheduler_.program().AddVariable(
        {.name = "work", .storage = Storage::kLocalObject});
    scheduler_.needs().winograd.insert(scheduler_.target().vector_bytes);

    const Stmt& filters = *tiling_.lanes;
    const Variable* first = NewIndex("first_filter");
    const ExprPtr count =
        Min(scheduler_.End(filters) - Read(first), Index(kBandFilters));
    Stmts nest = Bands(Read(first), count);
    const auto enclose = [&](const Stmt* loop) {
      nest = ListOf(scheduler_.TaskLoop(*loop, std::move(nest)));
    };
    std::ranges::for_each(std::views::reverse(images_), enclose);
    nest.insert(
        nest.begin(),
        CallSupport(
            "filters", count,
            {Substitute(AtFirstTerm(*filter_), filters.variable, Read(first)),
             StepOf(*filter_, filters), StepOf(*filter_, *channels_),
             StepOf(*filter_, *axes_[0].tap),
             StepOf(*filter_, *axes_[1].tap)}));
    nest = ListOf(For(first, scheduler_.Begin(filters), scheduler_.End(filters),
                      std::move(nest)));
    nest[0].step = Index(kBandFilters);
    std::ranges::for_each(std::views::reverse(tiling_.outside), enclose);
    nest.insert(nest.begin(), Declare(work_, floats * Index(sizeof(float))));
    return ListOf(If(AllOf(tests_), std::move(nest), std::move(otherwise)));
  }

 private:
  // A free loop, and the loop over the window that it slides.
  struct Axis {
    const Stmt* point = nullptr;
    const Stmt* tap = nullptr;
  };

  const Variable* NewIndex(const char* name) const {
    return scheduler_.program().AddTemporary(Type::kI64, name);
  }

  Polynomial Slope(const Polynomial& value, const Stmt& loop) const {
    return value.Slope(region_.loops[loop.loop].counter).value_or(Polynomial());
  }
  Polynomial Slope(const Expr& load, const Stmt& loop) const {
    return Slope(region_.accesses[load.access].offset, loop);
  }
  ExprPtr StepOf(const Expr& load, const Stmt& loop) const {
    return region_.ToExpr(Slope(load, loop));
  }

  // Whether each counter moves the load by a fixed step, and nothing else does.
  bool IsAffine(const Expr& load) const {
    if (load.access < 0 || load.type != Type::kF32) return false;
    const Access& access = region_.accesses[load.access];
    return access.row < 0 && access.is_memory_invariant &&
           std::ranges::all_of(
               access.offset.Symbols(),
               [&](int symbol) {
                 const auto slope = access.offset.Slope(symbol);
                 return region_.IsParameter(symbol) ||
                        (region_.symbols[symbol].kind ==
                             Symbol::Kind::kCounter &&
                         slope && region_.IsInvariant(*slope));
               });
  }

  // One nest of three loops must only add products of the two operands.
  bool FindSum() {
    for (const Tiling::Segment& segment : tiling_.segments) {
      const auto is_large = [](const Stmt& s) { return IsLoop(s) || s.size; };
      if (segment.is_hot ? !hot_.empty() : Any(segment.stmts, is_large))
        return false;
      for (const Stmts* body = &segment.stmts;
           segment.is_hot && body->size() == 1 && IsLoop(body->front());
           body = &body->front().body)
        hot_.push_back(&body->front());
    }
    if (hot_.size() != 3 || hot_.back()->body.size() != 1) return false;
    const Stmt& add = hot_.back()->body[0];
    if (add.kind != Stmt::Kind::kAssign || !IsFused(*add.value) ||
        add.value->args[2]->variable != add.variable)
      return false;
    sum_ = add.variable;
    for (const int side : {0, 1}) {
      const Expr* load = add.value->args[side].get();
      (tiling_.loads.contains(load->access) ? filter_ : image_) = load;
    }
    return filter_ != nullptr && image_ != nullptr && IsAffine(*filter_) &&
           IsAffine(*image_);
  }

  // Columns must be neighbours in memory.
  bool FindAxes() {
    images_ = tiling_.inside;
    images_.push_back(tiling_.rows);
    for (const Stmt* tap : hot_) {
      const auto uneven = tiling_.uneven.find(tap->loop);
      const auto point = std::ranges::find_if(images_, [&](const Stmt* loop) {
        return uneven != tiling_.uneven.end()
                   ? uneven->second == LoopList{loop}
                   : Slope(*image_, *loop) == Slope(*image_, *tap);
      });
      if (point == images_.end()) {
        if (std::exchange(channels_, tap) != nullptr) return false;
        continue;
      }
      Axis& axis =
          axes_[Slope(*image_, *tap).AsConstant() == sizeof(float) ? 1 : 0];
      if (axis.tap != nullptr || !AddTests(**point, *tap)) return false;
      axis = {*point, tap};
      images_.erase(point);
    }
    return channels_ != nullptr && channels_->args.empty() &&
           region_.IsInvariant(channels_->value);
  }

  // The stride must be 1, and the padding must only hide rows or columns.
  bool AddTests(const Stmt& point, const Stmt& tap) {
    if (!region_.IsInvariant(tap.value) || !region_.IsInvariant(point.value) ||
        region_.ConstantCount(tap.loop).value_or(kTaps) != kTaps)
      return false;
    for (const Polynomial& test : region_.accesses[image_->access].conditions) {
      if (!region_.Varies(test, tap.loop)) continue;
      const int64_t sign = Slope(test, tap).AsConstant().value_or(0);
      if ((sign != 1 && sign != -1) || !region_.IsInvariant(Slope(test, point)))
        return false;
      tests_.push_back(Equal(region_.ToExpr(Slope(test, point)), Index(sign)));
    }
    // The source then reads every tap.
    const ExprPtr middle = point.value / Index(2);
    tests_.insert(
        tests_.end(),
        {Equal(StepOf(*image_, point), StepOf(*image_, tap)),
         Equal(tap.value, Index(kTaps)), AtMost(Index(kLeastSide), point.value),
         Equal(Substitute(BeginOf(tap), point.variable, middle), Index(0)),
         Equal(Substitute(EndOf(tap), point.variable, middle), Index(kTaps))});
    return true;
  }

  ExprPtr AtFirstTerm(const Expr& load) const {
    ExprPtr address = load.args[0];
    for (const Stmt* loop : hot_)
      address = Substitute(address, loop->variable, Index(0));
    return address;
  }

  Stmt CallSupport(const char* name, const ExprPtr& filters,
                   std::vector<ExprPtr> args) const {
    args.insert(args.begin(), {AddressOf(work_), channels_->value, filters});
    return CallStmt(absl::StrCat("sl_winograd_", name, "_",
                                 scheduler_.target().vector_bytes),
                    std::move(args));
  }

  // Tiles start at even rows and columns, wherever the task does.
  Stmts Bands(const ExprPtr& first_filter, const ExprPtr& filters) const {
    const std::array corner = {NewIndex("band_row"), NewIndex("band_column")};
    const std::array tiles = {NewIndex("height"), NewIndex("width")};
    const auto start = [&](const Stmt& loop) {
      return Binary(Operator::kBitAnd, scheduler_.Begin(loop), Index(-2));
    };
    const auto tiles_from = [&](const ExprPtr& from, const Stmt& loop) {
      return (scheduler_.End(loop) - from + Index(1)) / Index(2);
    };
    const Stmt& rows = *axes_[0].point;
    const Stmt& columns = *axes_[1].point;
    const ExprPtr pitch = Read(tiles[1]) + Index(1);

    std::vector<ExprPtr> args = {
        AtFirstTerm(*image_), StepOf(*image_, *channels_),
        StepOf(*image_, rows),
        Min(Read(tiles[0]), tiles_from(Read(corner[0]), rows)), Read(tiles[1])};
    for (size_t a = 0; a < axes_.size(); ++a) {
      const auto& [point, tap] = axes_[a];
      args[0] = Substitute(args[0], point->variable, Read(corner[a]));
      // Another task's inputs may not be ready.
      const ExprPtr first = scheduler_.Begin(*point);
      const ExprPtr last = scheduler_.End(*point) - Index(1);
      for (const auto& [at, bound] :
           {std::pair(first, BeginOf(*tap)), {last, EndOf(*tap)}}) {
        args.push_back(at + Substitute(bound, point->variable, at) -
                       Read(corner[a]));
      }
    }

    const ExprPtr y = Read(rows.variable) - Read(corner[0]);
    const ExprPtr half =
        (Read(tiling_.lanes->variable) - first_filter) * Index(2) +
        y % Index(2);
    const ExprPtr place =
        (half * Index(kBandTiles) + y / Index(2) * pitch) * Index(2) +
        (Read(columns.variable) - Read(corner[1]));
    const ExprPtr made =
        Load(Type::kF32, AddressOf(work_) + place * Index(sizeof(float)), {});
    Stmts nest;
    for (const Tiling::Segment& segment : tiling_.segments) {
      Append(nest, segment.is_hot
                       ? ListOf(Assign(
                             sum_, Binary(Operator::kAdd, Read(sum_), made)))
                       : segment.stmts);
    }
    for (const size_t a : {1, 0}) {
      const Stmt& point = *axes_[a].point;
      nest = ListOf(
          For(point.variable, Max(Read(corner[a]), scheduler_.Begin(point)),
              Min(Read(corner[a]) + Read(tiles[a]) * Index(2),
                  scheduler_.End(point)),
              std::move(nest), a == 1 ? LoopKind::kVector : LoopKind::kRolled));
    }
    nest = {CallSupport("band", filters, std::move(args)),
            For(tiling_.lanes->variable, first_filter, first_filter + filters,
                std::move(nest), LoopKind::kRolled)};
    for (const size_t a : {1, 0}) {
      const Stmt& point = *axes_[a].point;
      nest = ListOf(For(corner[a], start(point), scheduler_.End(point),
                        std::move(nest), LoopKind::kRolled));
      nest[0].step = Read(tiles[a]) * Index(2);
    }
    const ExprPtr across = Max(tiles_from(start(columns), columns), Index(1));
    const ExprPtr bands =
        (across - Index(1)) / Index(kBandTiles - 1) + Index(1);
    nest.insert(nest.begin(),
                {Assign(tiles[1], (across - Index(1)) / bands + Index(1)),
                 Assign(tiles[0], Index(kBandTiles) / pitch)});
    return nest;
  }

  const Tiling& tiling_;
  KernelScheduler& scheduler_;
  const Region& region_;
  LoopList hot_;
  const Variable* sum_ = nullptr;
  const Expr* filter_ = nullptr;
  const Expr* image_ = nullptr;
  const Stmt* channels_ = nullptr;
  // Rows, and then columns.
  std::array<Axis, 2> axes_;
  // The other loops that share the filters.
  LoopList images_;
  std::vector<ExprPtr> tests_;
  const Variable* work_ = nullptr;
};

}  // namespace

Stmts ScheduleWinograd(const Tiling& tiling, Stmts otherwise,
                       KernelScheduler& scheduler) {
  WinogradScheduler winograd(tiling, scheduler);
  if (tiling.rows == nullptr || !winograd.Find()) return otherwise;
  return winograd.Run(std::move(otherwise));
}

}  // namespace sluice::analyzer
