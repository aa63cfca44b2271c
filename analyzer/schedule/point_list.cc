#include "analyzer/schedule/point_list.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <string>
#include <utility>

#include "analyzer/analysis/liveness.h"
#include "analyzer/analysis/strides.h"
#include "analyzer/schedule/kernel_scheduler.h"
#include "analyzer/transform/sure_loads.h"

namespace sluice::analyzer {
namespace {

LoopList PointLoops(const Tiling& tiling) {
  LoopList loops = tiling.inside;
  loops.push_back(tiling.rows);
  return loops;
}

void VisitHotLoops(const Tiling& tiling,
                   const std::function<void(const Stmt&)>& visit) {
  for (const Tiling::Segment& segment : tiling.segments) {
    Visit(segment.stmts, [&](const Stmt& stmt) {
      if (segment.is_hot && IsLoop(stmt)) visit(stmt);
    });
  }
}

// Whether the loop's bounds keep a subscript inside an array as `cause` slides
// it along. Most iterations of `cause` then have the same bounds, which is not
// so in a triangle or a band.
bool IsPaddedWindow(const Stmt& loop, const Stmt& cause, const Region& region) {
  const auto slope = [&](const Polynomial& value, const Stmt& along) {
    return value.Slope(region.loops[along.loop].counter).value_or(Polynomial());
  };
  const auto slides = [&](int index) {
    const Access& access = region.accesses[index];
    return std::ranges::any_of(access.conditions, [&](const Polynomial& test) {
      const Polynomial moves = slope(test, cause) * slope(access.offset, loop);
      return !moves.terms().empty() &&
             moves == slope(test, loop) * slope(access.offset, cause);
    });
  };
  const auto fixed = [&](int index) {
    return !region.Moves(region.accesses[index], cause.loop);
  };
  const std::set<int> accesses = AccessesIn(loop.body);
  return !loop.args.empty() && region.HasInvariantLimits(loop.loop) &&
         std::ranges::any_of(accesses, slides) &&
         std::ranges::any_of(accesses, fixed);
}

class PointLister {
 public:
  PointLister(const Tiling& tiling, const Strip& rows, Stmts& setup,
              KernelScheduler& scheduler)
      : tiling_(tiling), rows_(rows), setup_(setup), scheduler_(scheduler) {}

  Stmt Run(Stmt nest, const Variable* outermost) {
    Stmts body = ListOf(std::move(nest));
    Stmts runs;
    ExprPtr count = Index(1);
    for (const Stmt* loop : PointLoops(tiling_)) {
      Axis& axis = axes_.emplace_back(Axis{loop->variable, NewIndex("next"),
                                           scheduler_.Begin(*loop),
                                           scheduler_.End(*loop)});
      counters_.insert(loop->variable);
      if (const auto bounds = BoundsBy(*loop); !bounds.empty()) {
        runs.push_back(
            Runs(axis, runs.empty() ? outermost : NewIndex("run"), bounds));
      }
      count = count * (axis.end - axis.begin);
    }
    changing_ = Assigned(body);
    ReplaceExprs(body, [&](const Expr& part) { return ForRow(Share(part)); });

    const Variable* total = NewIndex("points");
    Stmt points = For(runs.empty() ? outermost : NewIndex("point"), Index(0),
                      Read(total), std::move(body));
    points.head = NextPoints(Read(total));
    body = ListOf(InStrips(std::move(points), rows_));
    (runs.empty() ? setup_ : runs.back().head).push_back(Assign(total, count));
    for (Stmt& run : std::views::reverse(runs)) {
      run.body = std::move(body);
      body = ListOf(std::move(run));
    }
    return std::move(body[0]);
  }

 private:
  struct Axis {
    const Variable* counter;
    // Of the next point to be listed.
    const Variable* next;
    ExprPtr begin;
    ExprPtr end;
  };

  const Variable* NewIndex(const char* name) const {
    return scheduler_.program().AddTemporary(Type::kI64, name);
  }

  std::vector<ExprPtr> BoundsBy(const Stmt& cause) const {
    std::vector<ExprPtr> bounds;
    VisitHotLoops(tiling_, [&](const Stmt& loop) {
      for (const ExprPtr& bound : {BeginOf(loop), EndOf(loop)}) {
        if (Reads(bound, {cause.variable})) bounds.push_back(bound);
      }
    });
    return bounds;
  }

  // A loop over the runs of the axis in which the bounds stay the same. The
  // axis becomes one run.
  Stmt Runs(Axis& axis, const Variable* first,
            const std::vector<ExprPtr>& bounds) {
    const Variable* length = NewIndex("length");
    const Variable* other = NewIndex("other");
    Stmt loop = For(first, axis.begin, axis.end, {}, LoopKind::kRolled);
    std::vector<ExprPtr> same;
    for (const ExprPtr& bound : bounds) {
      const Variable* value = NewIndex("bound");
      loop.head.push_back(
          Assign(value, Substitute(bound, axis.counter, Read(first))));
      same.push_back(
          Equal(Read(value), Substitute(bound, axis.counter, Read(other))));
      by_key_[KeyOf(bound)] = Read(value);
    }
    Append(loop.head,
           {Assign(length, Index(1)),
            For(other, Read(first) + Index(1), axis.end,
                {If(AllOf(same), {Assign(length, Read(length) + Index(1))},
                    {MakeStmt(Stmt::Kind::kBreak)})},
                LoopKind::kRolled)});
    loop.step = Read(length);
    axis.begin = Read(first);
    axis.end = Read(first) + Read(length);
    return loop;
  }

  // The value, which follows from the counters, for the current row.
  ExprPtr Listed(const ExprPtr& value) {
    ExprPtr& element = by_key_[KeyOf(value)];
    if (element) return element;
    const Variable* array =
        scheduler_.program().AddArray(Type::kI64, rows_.copies, "places");
    setup_.push_back(Declare(array));
    lists_.emplace_back(array, value);
    return element = Element(array, Read(rows_.position));
  }

  // Parts the terms of an address that only say which point it is.
  void SplitAddress(const ExprPtr& sum, ExprPtr& place, ExprPtr& rest) {
    if (sum->op == Operator::kAdd) {
      SplitAddress(sum->args[0], place, rest);
      return SplitAddress(sum->args[1], place, rest);
    }
    const bool is_place = sum->type == Type::kI64 && Reads(sum, counters_) &&
                          !Reads(sum, changing_) &&
                          !Any(sum, [](const Expr& part) {
                            return ReadsMemory(part) || IsFloat(part.type) ||
                                   part.op == Operator::kDivide ||
                                   part.op == Operator::kRemainder;
                          });
    ExprPtr& side = is_place ? place : rest;
    const ExprPtr term = is_place ? sum : Rewritten(sum);
    side = side ? side + term : term;
  }

  ExprPtr Rewritten(const ExprPtr& expr) {
    return Replace(expr, [&](const Expr& part) { return ForRow(Share(part)); });
  }

  // Null if only parts of it change.
  ExprPtr ForRow(const ExprPtr& expr) {
    if (!Reads(expr, counters_)) return expr;
    if (by_key_.contains(KeyOf(expr))) return by_key_.at(KeyOf(expr));
    if (expr->kind == Expr::Kind::kVariable) return Listed(expr);
    if (expr->type != Type::kPointer || expr->op != Operator::kAdd)
      return nullptr;
    ExprPtr place;
    ExprPtr rest;
    SplitAddress(expr->args[1], place, rest);
    ExprPtr address = Rewritten(expr->args[0]);
    if (place) address = address + Listed(place);
    return rest ? address + rest : address;
  }

  // Lists a strip's points. Spare rows repeat the last one.
  Stmts NextPoints(const ExprPtr& total) const {
    const Variable* row = NewIndex("row");
    Stmts start;
    Stmts step;
    Stmts each;
    for (const auto& [array, value] : lists_)
      each.push_back(SetElement(array, Read(row), value));
    for (const Axis& axis : axes_) {
      Substitute(each, axis.counter, Read(axis.next));
      start.push_back(Assign(axis.next, axis.begin));
      step.push_back(start.back());
      step = {Assign(axis.next, Read(axis.next) + Index(1)),
              If(Equal(Read(axis.next), axis.end), std::move(step))};
    }
    each.push_back(If(Less(Read(rows_.start) + Read(row) + Index(1), total),
                      std::move(step)));
    return {If(Equal(Read(rows_.start), Index(0)), std::move(start)),
            For(row, Index(0), rows_.size, std::move(each), LoopKind::kRolled)};
  }

  const Tiling& tiling_;
  const Strip& rows_;
  Stmts& setup_;
  KernelScheduler& scheduler_;
  std::vector<Axis> axes_;
  VariableSet counters_;
  // What the code for one point assigns.
  VariableSet changing_;
  // What stands for each bound and each listed value.
  std::map<std::string, ExprPtr> by_key_;
  std::vector<std::pair<const Variable*, ExprPtr>> lists_;
};

// Whether it only copies values between variables and memory.
bool IsMove(const Stmt& stmt, const Variable* lanes) {
  if (stmt.kind == Stmt::Kind::kIf) {
    const auto is_move = [&](const Stmt& s) { return IsMove(s, lanes); };
    return !Any(stmt.value,
                [&](const Expr& part) {
                  return IsFloat(part.type) || ReadsMemory(part) ||
                         part.variable == lanes;
                }) &&
           stmt.other.empty() && std::ranges::all_of(stmt.body, is_move);
  }
  return stmt.value && !stmt.size &&
         (stmt.value->args.empty() || ReadsMemory(*stmt.value));
}

}  // namespace

bool WantsPointList(const Tiling& tiling, const Region& region) {
  if (tiling.rows == nullptr) return false;
  bool is_window = false;
  bool can = true;
  VisitHotLoops(tiling, [&](const Stmt& loop) {
    is_window |= !tiling.inside.empty() && Any(loop.body, IsLoop);
    if (const auto found = tiling.uneven.find(loop.loop);
        found != tiling.uneven.end()) {
      is_window = true;
      can &= found->second.size() == 1 &&
             IsPaddedWindow(loop, *found->second[0], region);
    }
    // Neighbouring points would no longer share a row's pointer.
    for (const int index : AccessesIn(loop.body)) {
      const int row = region.accesses[index].row;
      can &= row < 0 || tiling.loads.contains(index) ||
             std::ranges::none_of(
                 PointLoops(tiling),
                 [&](const Stmt* point) {
                   return region.symbols[row].loops.contains(point->loop);
                 });
    }
  });
  return is_window && can;
}

Stmt OverPointList(const Tiling& tiling, Stmt nest, const Strip& rows,
                   const Variable* outermost, Stmts& setup,
                   KernelScheduler& scheduler) {
  return PointLister(tiling, rows, setup, scheduler)
      .Run(std::move(nest), outermost);
}

Stmts InLanesAndMoves(const Stmts& stmts, const Tiling& tiling,
                      const Strip& rows, KernelScheduler& scheduler) {
  const auto streams = [&](const Stmt& stmt) {
    return Streams(scheduler.region(), Only(stmt), tiling.lanes->loop);
  };
  Stmts blocks;
  const auto add = [&](Stmt stmt) {
    const bool moves = !streams(stmt) && IsMove(stmt, tiling.lanes->variable);
    const LoopKind kind = moves ? LoopKind::kUnrolled : LoopKind::kVector;
    if (blocks.empty() || blocks.back().loop_kind != kind) {
      blocks.push_back(Block(kind, {}));
      if (moves) blocks.back().variable = rows.position;
    }
    blocks.back().body.push_back(std::move(stmt));
  };
  const auto hold = [&](const ExprPtr& value) {
    const Variable* held =
        scheduler.program().AddTemporary(value->type, "held");
    add(Assign(held, value));
    return Read(held);
  };
  for (Stmt stmt : stmts) {
    if (stmt.value && !stmt.size && !IsMove(stmt, tiling.lanes->variable)) {
      const Stmt own = Block(LoopKind::kSerial, {If(stmt.value, {})});
      std::map<std::string, ExprPtr> loaded;
      stmt.value = Replace(stmt.value, [&](const Expr& part) -> ExprPtr {
        if (!ReadsMemory(part)) return nullptr;
        ExprPtr load = Share(part);
        if (streams(If(load, {})) || !IsAlwaysRead(part, own)) return load;
        ExprPtr& value = loaded[KeyOf(load)];
        return value = value ? value : hold(load);
      });
      if (stmt.kind == Stmt::Kind::kStore && !streams(stmt))
        stmt.value = hold(stmt.value);
    }
    add(std::move(stmt));
  }
  return blocks;
}

}  // namespace sluice::analyzer
