#include "analyzer/analysis/cost.h"

#include <algorithm>
#include <ranges>

#include "analyzer/ir/build.h"
#include "analyzer/ir/library.h"

namespace sluice::analyzer {
namespace {

constexpr int64_t kTypicalCount = 64;
constexpr int64_t kTypicalWindow = 8;
constexpr int64_t kDivisionWeight = 4;
constexpr int kCheapCall = 8;
// A routine is typically this many times as fast as libm.
constexpr double kRoutineGain = 5;
constexpr int64_t kBlockMoveWeight = 16;

// Whether the loop's counter is added to another in a subscript, as in x[i +
// k]. One of the two is then a window, which is short.
bool Slides(const Region& region, const Stmt& loop) {
  return std::ranges::any_of(AccessesIn(loop.body), [&](int index) {
    const Access& access = region.accesses[index];
    const int counter = region.loops[loop.loop].counter;
    if (!access.offset.Has(counter)) return false;
    const auto slope = access.offset.Slope(counter);
    return std::ranges::any_of(access.loops, [&](int other) {
      return other != loop.loop && region.HasInvariantLimits(other) &&
             region.HasInvariantLimits(loop.loop) &&
             access.offset.Slope(region.loops[other].counter) == slope;
    });
  });
}

}  // namespace

int64_t Weight(const ExprPtr& expr) {
  if (expr->kind == Expr::Kind::kLoad) return 1;
  int64_t weight = 0;
  if (expr->function != nullptr) {
    weight = expr->function->cost;
  } else if (expr->op == Operator::kDivide ||
             expr->op == Operator::kRemainder) {
    weight = kDivisionWeight;
  } else if (expr->op != Operator::kNone) {
    weight = 1;
  }
  for (const ExprPtr& arg : expr->args) weight += Weight(arg);
  return weight;
}

int64_t Weight(StmtSpan stmts) {
  int64_t weight = 0;
  for (const Stmt& stmt : stmts) {
    if (IsLoop(stmt)) {
      weight += 2;
      continue;
    }
    if (stmt.value && !stmt.size) weight += Weight(stmt.value);
    if (stmt.address) weight += stmt.size ? kBlockMoveWeight : 1;
    weight += std::max(Weight(stmt.body), Weight(stmt.other));
  }
  return weight;
}

bool IsLibraryCall(const Expr& expr) {
  return expr.function != nullptr && expr.function->cost > kCheapCall;
}

bool CallsLibrary(StmtSpan stmts) { return AnyExpr(stmts, IsLibraryCall); }

bool UsesDivider(const Expr& expr) {
  return IsFloat(expr.type) &&
         (expr.op == Operator::kDivide || Calls(expr, "sqrt"));
}

double CostInLanes(const Expr& call) {
  const double cost = call.function->cost;
  return HasRoutine(call) ? cost / kRoutineGain : cost + 2;
}

std::vector<const Stmt*> OutermostLoops(StmtSpan stmts) {
  std::vector<const Stmt*> loops;
  for (const Stmt& stmt : stmts) {
    if (IsLoop(stmt)) {
      loops.push_back(&stmt);
      continue;
    }
    for (const Stmts* part : {&stmt.body, &stmt.other}) {
      std::ranges::copy(OutermostLoops(*part), std::back_inserter(loops));
    }
  }
  return loops;
}

std::vector<const Stmt*> HeaviestChain(const Region& region) {
  std::vector<const Stmt*> chain;
  for (StmtSpan stmts = region.body;; stmts = chain.back()->body) {
    const std::vector<const Stmt*> loops = OutermostLoops(stmts);
    if (loops.empty()) return chain;
    chain.push_back(*std::ranges::max_element(loops, {}, [&](const Stmt* loop) {
      return TypicalWork(region, Only(*loop));
    }));
  }
}

double TypicalCount(const Region& region, const Stmt& loop) {
  const auto count = region.ConstantCount(loop.loop);
  if (count) return static_cast<double>(std::max<int64_t>(*count, 1));
  return Slides(region, loop) ? kTypicalWindow : kTypicalCount;
}

double TypicalWork(const Region& region, StmtSpan stmts) {
  auto work = static_cast<double>(Weight(stmts));
  for (const Stmt* loop : OutermostLoops(stmts)) {
    work += TypicalCount(region, *loop) * TypicalWork(region, loop->body);
  }
  return work;
}

ExprPtr CountEstimate(const Region& region, const Stmt& loop) {
  const Loop& info = region.loops[loop.loop];
  for (Polynomial limit : info.limits) {
    // The limit times `scale`, with each outer counter at half its own.
    int64_t scale = 1;
    for (const int outer : std::views::reverse(info.outer)) {
      const Loop& around = region.loops[outer];
      const auto slope = limit.Slope(around.counter);
      if (!limit.Has(around.counter) || !slope || around.limits.empty())
        continue;
      limit = limit.Substitute(around.counter, {}) * (2 * around.step) +
              *slope * around.limits.front();
      scale *= 2 * around.step;
    }
    if (!region.IsInvariant(limit) || !limit.IsTractable()) continue;
    scale *= info.step;
    return region.ToExpr(limit + (scale - 1)) / Index(scale);
  }
  const bool is_read = !info.limits.empty() &&
                       region.IsMemoryInvariant(info.limits.front()) &&
                       !region.IsPure(info.limits.front());
  return Index(is_read ? kTypicalCount : kTypicalCount / 4);
}

ExprPtr WorkExpr(const Region& region, StmtSpan stmts) {
  const ExprPtr zero = Index(0);
  ExprPtr work = Index(std::max<int64_t>(Weight(stmts), 1));
  for (const Stmt* loop : OutermostLoops(stmts)) {
    const ExprPtr count = CountEstimate(region, *loop);
    work = Binary(
        Operator::kAdd, work,
        Select(Binary(Operator::kGreater, count, zero),
               Binary(Operator::kMultiply, count, WorkExpr(region, loop->body)),
               zero));
  }
  return work;
}

}  // namespace sluice::analyzer
