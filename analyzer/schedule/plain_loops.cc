// The schedules of loops that get no tile.
#include <algorithm>
#include <ranges>

#include "analyzer/analysis/cost.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/analysis/reductions.h"
#include "analyzer/analysis/strides.h"
#include "analyzer/schedule/histograms.h"
#include "analyzer/schedule/kernel_scheduler.h"
#include "analyzer/schedule/staging.h"
#include "analyzer/transform/inexact.h"
#include "analyzer/transform/invariants.h"
#include "analyzer/transform/windows.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

// An inner loop of at most this many iterations is unrolled, so that the loop
// around it can run in lanes. From half as many it fills lanes itself.
constexpr int64_t kMostUnrolled = 16;
// Of one statement. The host compiler's time grows faster than these.
constexpr int64_t kMostCopies = 128;
constexpr int kStagedIterations = 128;
constexpr int kTablesAtOnce = 4;
constexpr int kRowsForTables = 1024;

// Whether the access is to the copy of a scalar that expansion has made.
bool IsExpandedScalar(const Plan& plan, const Access& access) {
  const auto slice = std::ranges::find(plan.slices, access.base, &Slice::base);
  return slice != plan.slices.end() && slice->stride_symbol < 0;
}

// Finds a division that every iteration makes, of values that none changes.
ExprPtr FindDivision(const Stmt& loop, const Region& region) {
  const VariableSet assigned = Assigned(loop.body);
  std::set<int> written;
  for (const int index : AccessesIn(loop.body)) {
    if (region.accesses[index].writes)
      written.insert(region.accesses[index].base);
  }
  const auto is_tied = [&](const Expr& part) {
    return part.function != nullptr ||
           (part.kind == Expr::Kind::kLoad &&
            (part.access < 0 ||
             written.contains(region.accesses[part.access].base)));
  };
  std::vector<ExprPtr> sure;
  for (const Stmt& stmt : loop.body) {
    if (stmt.kind == Kind::kDeclare) return nullptr;
    if (stmt.kind == Kind::kAssign || stmt.kind == Kind::kStore)
      sure.push_back(stmt.value);
  }
  while (!sure.empty()) {
    ExprPtr expr = sure.back();
    sure.pop_back();
    if (expr->op == Operator::kDivide && IsFloat(expr->type) &&
        Reads(expr, {loop.variable}) && !Reads(expr, assigned) &&
        !Any(expr, is_tied)) {
      return expr;
    }
    if (!IsLazy(*expr))
      sure.insert(sure.end(), expr->args.begin(), expr->args.end());
  }
  return nullptr;
}

}  // namespace

Stmts KernelScheduler::ScheduleInnermost(const Stmt& loop, Freedom freedom) {
  const Loop& info = region().loops[loop.loop];
  if (info.breaks) return ListOf(TaskLoop(loop, loop.body));
  // A place is read ahead of the loop, so it must be sure to be memory.
  std::set<int> places;
  const bool moves_blocks =
      Any(loop.body, [](const Stmt& s) { return s.size != nullptr; });
  Visit(loop.body, [&](const Stmt& store) {
    if (store.kind != Kind::kStore || moves_blocks) return;
    const bool is_sure = std::ranges::any_of(
        loop.body, [&](const Stmt& direct) { return &direct == &store; });
    if ((is_sure || IsExpandedScalar(plan_, region().accesses[store.access])) &&
        IsFixedPlace(store, Only(loop), region()))
      places.insert(store.access);
  });
  Stmt own = loop;
  HeldPlaces held = HoldPlaces(
      own.body,
      [&](const Stmt& store) { return places.contains(store.access); },
      region(), program_);
  const VariableSet holders = Assigned(held.loads);
  Stmts out = std::move(held.loads);
  Append(out, HoistInvariantLoads(own, region(), program_));

  const bool is_free = freedom != Freedom::kNone;
  const VariableSet sums = target_.is_fast && is_free
                               ? PartialSums(loop, dependences())
                               : VariableSet();
  std::optional<Stmt> chosen;
  if (!sums.empty()) chosen = WithPartialSums(own, sums);
  if (!chosen && is_free && !tiler_.IsIndependent(loop, info.outer))
    chosen = TryStagedDivision(own);
  if (!chosen) chosen = TryVector(loop, own.body, holders);
  if (!chosen && !plan_.sparse && !op_.wavefront && !plan_.orders_errno) {
    const bool is_rare =
        is_fallback_ || (target_.has_variants && target_.vector_bytes == 16);
    chosen = ScheduleStaged(loop, own.body, holders, is_rare, *this);
  }
  if (!chosen) chosen = TaskLoop(loop, std::move(own.body));
  if (out.empty()) return ListOf(*std::move(chosen));
  out.push_back(*std::move(chosen));
  Append(out, std::move(held.stores));
  return ListOf(If(Less(Begin(loop), End(loop)), std::move(out)));
}

// `body` does what the loop's does, with `held` in place of some memory.
// Integers may be reduced, since the order of their terms cannot show.
std::optional<Stmt> KernelScheduler::TryVector(const Stmt& source,
                                               const Stmts& body,
                                               const VariableSet& held) {
  const Loop& info = region().loops[source.loop];
  if (info.breaks || IndependentKind(body) != LoopKind::kVector)
    return std::nullopt;
  VariableSet shared = SharedVariables(source, dependences());
  shared.insert(held.begin(), held.end());
  const auto reduces = [&](const Variable* variable) {
    return !IsFloat(variable->type) && FindReduction(body, variable);
  };
  const auto writes = [&](int index) {
    return region().accesses[index].writes;
  };
  const bool only_reads = !BoundsUse(source, Assigned(Only(source))) &&
                          std::ranges::none_of(AccessesIn(body), writes);
  if (!std::ranges::all_of(shared, reduces) ||
      !(only_reads ||
        IsFreeInMemory(source, source, info.outer, dependences()))) {
    return std::nullopt;
  }
  Stmt loop = TaskLoop(source, body, LoopKind::kVector);
  loop.results.assign(shared.begin(), shared.end());
  return loop;
}

// The loops inside run whole, so a task must have all of them.
Stmts KernelScheduler::WithSliding(const Stmt& loop, Stmts plain) {
  const auto depends_on_task = [&](const Stmt& inner) {
    return IsLoop(inner) && (op_.DimensionOf(inner.loop) >= 0 ||
                             CollapsedOuter(inner) != nullptr);
  };
  if (Any(loop.body, depends_on_task) || !SlidesWindow(loop, dependences()))
    return plain;
  std::vector<ExprPtr> tests = {IsWindowMostlyFull(loop)};
  Stmt own = loop;
  if (const ExprPtr test = HoldWindowSums(own, region(), program_))
    tests.push_back(test);
  std::optional<Stmt> vector = TryVector(loop, WithTestedWindow(own), {});
  if (!vector) return plain;
  return ListOf(If(AllOf(tests), ListOf(*std::move(vector)), std::move(plain)));
}

bool KernelScheduler::HoldsOnlyShortLoops(const Stmt& loop) const {
  const VariableSet changing = Assigned(Only(loop));
  return !Any(loop.body, [&](const Stmt& inner) {
    if (inner.kind != Kind::kFor) return IsLoop(inner);
    const int64_t count =
        region().ConstantCount(inner.loop).value_or(kMostUnrolled + 1);
    int64_t copies = count;
    for (const int outer :
         region().loops[inner.loop].outer | std::views::reverse) {
      if (outer == loop.loop || copies > kMostCopies) break;
      copies *= region().ConstantCount(outer).value_or(1);
    }
    return count > kMostUnrolled || copies > kMostCopies ||
           !inner.args.empty() || region().loops[inner.loop].breaks ||
           BoundsUse(inner, changing) || op_.DimensionOf(inner.loop) >= 0 ||
           CollapsedOuter(inner) != nullptr ||
           (2 * count >= kMostUnrolled &&
            Streams(region(), inner.body, inner.loop) &&
            SharedVariables(inner, dependences()).empty());
  });
}

Stmts KernelScheduler::Unrolled(Stmts stmts) const {
  Edit(stmts, [&](Stmt& stmt) {
    if (stmt.kind == Kind::kFor)
      stmt = TaskLoop(stmt, std::move(stmt.body), LoopKind::kUnrolled);
  });
  return stmts;
}

// Hardware stops prefetching at the end of each page. Where the loop's rows
// follow one another, the kernel goes on into the next.
Stmt KernelScheduler::WithPartialSums(const Stmt& loop,
                                      const VariableSet& sums) const {
  const Loop& info = region().loops[loop.loop];
  Stmt out = TaskLoop(loop, loop.body, IndependentKind(loop.body));
  out.results.assign(sums.begin(), sums.end());
  if (info.outer.empty() || info.step != 1) return out;
  const int outer = region().loops[info.outer.back()].counter;
  ReplaceExprs(out.body, [&](const Expr& part) -> ExprPtr {
    if (part.access < 0) return nullptr;
    Expr load = part;
    load.staging.is_prefetched =
        region().accesses[part.access].offset.Slope(outer) ==
        info.limits.front() * SizeOf(part.type);
    return Share(std::move(load));
  });
  return out;
}

// Where tasks divide the features of a histogram, the tables of two of them may
// share a cache line. So a strip of rows goes through a few tables at a time,
// and two tasks are seldom at that line together.
std::optional<Stmt> KernelScheduler::TryTableByTable(const Stmt& loop) {
  const LoopList chain = Chain(loop, dependences());
  const Stmt& inner = *chain.back();
  if (chain.size() != 2 || Any(inner.body, IsLoop) || plan_.sparse ||
      op_.DimensionOf(inner.loop) < 0 || op_.DimensionOf(loop.loop) >= 0 ||
      region().loops[loop.loop].breaks || region().loops[inner.loop].breaks ||
      !Scatters(region(), inner) ||
      !SharedVariables(loop, dependences()).empty())
    return std::nullopt;
  Strip tables = NewStrip("table", kTablesAtOnce);
  tables.outside_of = loop.variable;
  Stmt own = inner;
  Stmts row(loop.body.begin(), loop.body.end() - 1);
  Append(row, HoistInvariantLoads(own, region(), program_));
  HoldRepeatedLoads(own, region(), program_);
  row.push_back(InStrips(
      TaskLoop(inner, ListOf(Block(LoopKind::kUnrolled, std::move(own.body)))),
      tables));
  const Variable* first = program_.AddTemporary(Type::kI64, "first_row");
  Stmt each_row =
      For(loop.variable, Read(first),
          Min(Read(first) + Index(kRowsForTables), End(loop)), std::move(row));
  Stmt strips = For(first, Begin(loop), End(loop), ListOf(std::move(each_row)));
  strips.step = Index(kRowsForTables);
  // The guard serves only the nests of the plan's own ops.
  if (std::ranges::none_of(plan_.ops,
                           [&](const Op& op) { return &op.nest == &loop; }))
    return strips;
  op_.bins = FindBins(inner, region());
  if (!op_.bins) return strips;
  return WithMergedBins(loop, *op_.bins, ListOf(std::move(strips)), *this);
}

// Takes a division out of a recurrence, such as a running total that is stored,
// so that a strip of them can run in lanes ahead of it.
std::optional<Stmt> KernelScheduler::TryStagedDivision(const Stmt& loop) {
  const ExprPtr division = FindDivision(loop, region());
  if (!division) return std::nullopt;
  const Variable* staged = program_.AddTemporary(division->type, "staged");
  Stmts rest = loop.body;
  ReplaceExprs(rest, [&](const Expr& part) {
    return &part == division.get() ? Read(staged) : nullptr;
  });
  return InStrips(
      TaskLoop(loop, {Block(LoopKind::kVector, {Assign(staged, division)}),
                      Block(LoopKind::kSerial, std::move(rest))}),
      NewStrip("step", kStagedIterations));
}

}  // namespace sluice::analyzer
