#include "analyzer/schedule/jam.h"

#include <algorithm>

#include "analyzer/analysis/cost.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/analysis/strides.h"
#include "analyzer/ir/library.h"

namespace sluice::analyzer {
namespace {

// Enough chains to keep a core busy, and few enough rows to stay in its cache.
constexpr int kRows = 8;
// Neighbouring columns share vectors, and long runs of them are prefetched.
constexpr int kColumns = 256;

// Whether each iteration of `loop` goes through the same matrix of narrow
// integers, a row for each iteration of `rows`. Sums of those are too quick for
// a register tile to beat, but not for the caches to feed.
bool SharesNarrowRows(const Stmt& loop, const Stmt& rows,
                      const Region& region) {
  const LoopList inner = OutermostLoops(rows.body);
  return inner.size() == 1 && !Any(inner[0]->body, IsLoop) &&
         std::ranges::any_of(AccessesIn(inner[0]->body), [&](int index) {
           const Access& access = region.accesses[index];
           return SizeOf(access.type) < 4 && !access.writes &&
                  !region.Moves(access, loop.loop) &&
                  region.Moves(access, rows.loop) &&
                  IsContiguous(region, access, inner[0]->loop);
         });
}

}  // namespace

std::optional<Jam> FindJam(const Stmt& loop, Dependences& dependences) {
  const Region& region = dependences.region();
  const auto is_free = [&](const Stmt& each) {
    return IsFree(each, each, region.loops[each.loop].outer, dependences);
  };
  const auto is_obstacle = [&](const Stmt& stmt) {
    return (stmt.kind == Stmt::Kind::kDeclare && stmt.size) ||
           (IsLoop(stmt) && Any(stmt.body, IsLoop) &&
            !SharesNarrowRows(loop, stmt, region));
  };
  const auto is_by_lane = [](const Expr& part) {
    return IsLibraryCall(part) && !HasRoutine(part);
  };
  if (Any(loop.body, is_obstacle)) return std::nullopt;
  const VariableSet changing = Assigned(Only(loop));
  Jam jam = {.width = kColumns};
  for (const Stmt& inner : loop.body) {
    if (inner.kind != Stmt::Kind::kFor || region.loops[inner.loop].breaks ||
        BoundsUse(inner, changing) || AnyExpr(inner.body, is_by_lane)) {
      continue;
    }
    if (Any(inner.body, IsLoop)) {
      jam.hoisted.push_back(&inner);
      jam.width = kRows;
      continue;
    }
    if (!Any(inner.body, [](auto& s) { return s.address != nullptr; }))
      continue;
    const bool is_by_columns = Streams(region, inner.body, loop.loop);
    if (is_free(inner) &&
        (!is_by_columns || Streams(region, inner.body, inner.loop))) {
      continue;
    }
    jam.hoisted.push_back(&inner);
    if (!is_by_columns) jam.width = kRows;
  }
  if (jam.hoisted.empty() || !is_free(loop)) return std::nullopt;
  return jam;
}

Stmt ScheduleJam(const Stmt& loop, const Jam& jam, KernelScheduler& scheduler) {
  // Each block evaluates these again, so that addresses stay plain to see.
  Stmts definitions;
  const auto is_definition = [&](const Stmt& stmt) {
    return scheduler.dependences().IsDefinition(stmt);
  };
  Stmts body;
  const auto block = [&](StmtSpan stmts) {
    Stmts own = definitions;
    Append(own, scheduler.Plain(stmts));
    return Block(!Any(stmts, IsLoop) ? scheduler.IndependentKind(stmts)
                                     : LoopKind::kRolled,
                 std::move(own));
  };
  Stmts run;
  const auto end_run = [&] {
    if (!run.empty()) body.push_back(block(std::exchange(run, {})));
  };
  for (const Stmt& stmt : loop.body) {
    if (is_definition(stmt)) {
      definitions.push_back(stmt);
    } else if (std::ranges::count(jam.hoisted, &stmt) > 0) {
      end_run();
      body.push_back(scheduler.TaskLoop(stmt, ListOf(block(stmt.body))));
    } else if (stmt.kind != Stmt::Kind::kDeclare) {
      run.push_back(stmt);
    }
  }
  end_run();
  return InStrips(scheduler.TaskLoop(loop, std::move(body)),
                  scheduler.NewStrip("turn", jam.width));
}

}  // namespace sluice::analyzer
