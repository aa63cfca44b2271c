#include "analyzer/schedule/plan.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/ir/library.h"
#include "analyzer/schedule/cost.h"
#include "analyzer/schedule/tiling.h"

namespace sluice::analyzer {
namespace {

// A nest of no more iterations than this is not worth even a test of its size.
constexpr double kMostIterationsInPlace = 32;
constexpr int64_t kLaneGrain = 32;
constexpr int64_t kRowGrain = 8;
constexpr const char* kPacked = "packed register tiles";

absl::Status Declined(const std::string& why) {
  return absl::FailedPreconditionError(why);
}

double Iterations(const Region& region, StmtSpan stmts) {
  double total = 0;
  for (const Stmt* loop : OutermostLoops(stmts)) {
    total += (region.ConstantCount(loop->loop) ? TypicalCount(region, *loop)
                                               : kMostIterationsInPlace + 1) *
             std::max(1.0, Iterations(region, loop->body));
  }
  return total;
}

absl::Status CheckCanOutline(const Region& region) {
  if (region.body.size() != 1 || region.body[0].kind != Stmt::Kind::kFor ||
      region.loops[region.body[0].loop].breaks ||
      !region.HasInvariantLimits(region.body[0].loop)) {
    return Declined("it is not one counted loop");
  }
  VariableSet carried = Exposed(region.body);
  carried.insert(region.computed_results.begin(),
                 region.computed_results.end());
  for (const Variable* variable : carried) {
    if (region.SymbolOf(variable) < 0) {
      return Declined("'" + variable->name + "' outlives an iteration");
    }
  }
  for (const int index : region.GuardedAccesses()) {
    const Access& access = region.accesses[index];
    // Kernels may read a limit sooner than the source does.
    const bool is_unseen =
        access.symbol >= 0 && !region.CanInspect(region.symbols[access.symbol]);
    if (!region.IsBounded(access) || is_unseen ||
        region.PathOf(access).size() > kMaxRowDepth) {
      return Declined(absl::StrCat("what line ", access.location.line,
                                   " touches cannot be bounded beforehand"));
    }
  }
  if (Iterations(region, region.body) <= kMostIterationsInPlace) {
    return Declined("it is too short");
  }
  return absl::OkStatus();
}

// Whether it matters which of the region's math calls sets errno last.
bool OrdersErrno(const Region& region, const Program& program) {
  unsigned errors = 0;
  VisitExprs(region.body, [&](const Expr& expr) {
    if (expr.function != nullptr) errors |= expr.function->errors;
  });
  return program.reads_errno && errors == (kDomainError | kRangeError);
}

LoopList FreeLoops(const Stmt& nest, Dependences& dependences) {
  LoopList free = Chain(nest, dependences);
  std::erase_if(free, [&](const Stmt* loop) {
    return !IsFree(*loop, nest, {}, dependences) ||
           !dependences.region().HasInvariantLimits(loop->loop);
  });
  return free;
}

Op MakeOp(Stmt nest, Tiler& tiler, Dependences& dependences) {
  Op op = {std::move(nest), {}, "plain loops"};
  LoopList order = FreeLoops(op.nest, dependences);
  Visit(Only(op.nest), [&](const Stmt& loop) {
    if (loop.kind != Stmt::Kind::kFor || op.kernel == kPacked) return;
    const std::vector<int>& outer = dependences.region().loops[loop.loop].outer;
    if (const auto inner = tiler.Choose(loop, outer, true)) {
      op.kernel = inner->rows != nullptr ? kPacked : "lanes across outputs";
    }
  });
  const auto tiling = tiler.Choose(op.nest, {}, true);
  if (tiling && tiling->rows != nullptr) {
    // Tasks that differ in their lanes share no packing.
    order = tiling->outside;
    order.push_back(tiling->lanes);
    order.insert(order.end(), tiling->inside.begin(), tiling->inside.end());
    order.push_back(tiling->rows);
  }
  for (const Stmt* loop : order) {
    if (op.dimensions.size() == kMaxSplitDimensions) break;
    if (!dependences.region().HasInvariantLimits(loop->loop)) continue;
    int64_t grain = Find(loop->body, IsLoop) == nullptr ? kLaneGrain : 1;
    if (tiling && loop == tiling->lanes) {
      grain = tiling->rows != nullptr ? kLaneGrain : kLaneGrain / 2;
    }
    if (tiling && loop == tiling->rows) grain = kRowGrain;
    op.dimensions.push_back({loop->loop, loop->value, grain});
  }
  return op;
}

// The loop in as few pieces as leave its free loops free.
Stmts Pieces(const Stmt& loop, Tiler& tiler, Dependences& dependences) {
  Stmts pieces;
  for (Stmt& piece : tiler.Refine(loop, {})) {
    if (!FreeLoops(piece, dependences).empty()) {
      pieces.push_back(std::move(piece));
      continue;
    }
    const size_t first = pieces.size();
    for (Stmt& part : Distribute(piece, {}, dependences)) {
      if (pieces.size() > first) {
        Stmt fused = pieces.back();
        Fuse(fused, part, dependences);
        if (!FreeLoops(fused, dependences).empty() ||
            (FreeLoops(pieces.back(), dependences).empty() &&
             FreeLoops(part, dependences).empty())) {
          pieces.back() = std::move(fused);
          continue;
        }
      }
      pieces.push_back(std::move(part));
    }
  }
  return pieces;
}

}  // namespace

absl::StatusOr<Plan> MakePlan(std::unique_ptr<LoopAnalysis> analysis,
                              Program& program) {
  const Region& region = analysis->region;
  Dependences& dependences = analysis->dependences;
  if (absl::Status status = CheckCanOutline(region); !status.ok())
    return status;
  const Stmt& root = region.body.front();
  Tiler tiler(dependences, program);
  Plan plan;
  plan.count = root.value;
  plan.orders_errno = OrdersErrno(region, program);
  plan.is_literal = plan.orders_errno || Find(root.body, IsLoop) == nullptr;
  if (plan.is_literal) {
    if (!tiler.IsIndependent(root, {}))
      return Declined("no loop in it is free");
    const int64_t grain = Find(root.body, IsLoop) == nullptr ? kLaneGrain : 1;
    plan.ops.push_back({root, {{root.loop, root.value, grain}}, "plain loops"});
  } else {
    double split_work = 0;
    double serial_work = 0;
    for (Stmt& piece : Pieces(root, tiler, dependences)) {
      const Op& op =
          plan.ops.emplace_back(MakeOp(std::move(piece), tiler, dependences));
      (op.dimensions.empty() ? serial_work : split_work) +=
          TypicalWork(region, Only(op.nest));
    }
    // The loops inside may do better as ops of their own.
    if (serial_work * 4 > split_work) return Declined("no loop in it is free");
  }
  const LoopList free = FreeLoops(root, dependences);
  plan.is_speculative = region.HasRows();
  plan.is_pointwise = free.size() == Chain(root, dependences).size() &&
                      Find(free.back()->body, IsLoop) == nullptr;
  plan.analysis = std::move(analysis);
  return plan;
}

}  // namespace sluice::analyzer
