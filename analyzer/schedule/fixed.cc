#include "analyzer/schedule/fixed.h"

#include <algorithm>
#include <ranges>

#include "analyzer/analysis/liveness.h"
#include "analyzer/schedule/cost.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

void FindFixedLoads(const Region& region, const ExprPtr& expr,
                    const VariableSet& changing, Loads& loads) {
  if (expr->access >= 0 && !Any(expr, [&](const Expr& part) {
        return (part.variable != nullptr && changing.contains(part.variable)) ||
               (part.access >= 0 && !region.accesses[part.access].is_steady);
      })) {
    loads.emplace(KeyOf(expr), expr);
    return;
  }
  for (const ExprPtr& arg : expr->args) {
    FindFixedLoads(region, arg, changing, loads);
    if (IsLazy(*expr)) break;
  }
}

bool IsVariable(const Plan& plan, const Access& access) {
  const auto slice = std::ranges::find(plan.slices, access.base, &Slice::base);
  return slice != plan.slices.end() && slice->stride_symbol < 0;
}

}  // namespace

Loads FixedLoads(const Region& region, StmtSpan stmts,
                 const VariableSet& changing) {
  Loads loads;
  for (const Stmt& stmt : stmts) {
    for (const ExprPtr& operand :
         stmt.kind == Kind::kFor ? std::vector{stmt.value} : Operands(stmt)) {
      FindFixedLoads(region, operand, changing, loads);
    }
  }
  return loads;
}

std::vector<const Stmt*> FixedPlaces(const Plan& plan, const Stmt& loop) {
  const Region& region = plan.analysis->region;
  const VariableSet changing = Assigned(Only(loop));
  const std::set<int> accesses = AccessesIn(loop.body);
  std::map<int, const Stmt*> stores;
  Visit(loop.body, [&](const Stmt& stmt) {
    if (stmt.kind != Kind::kStore || region.loops[loop.loop].breaks) return;
    const Access& target = region.accesses[stmt.access];
    const bool is_sure = std::ranges::any_of(
        loop.body, [&](const Stmt& direct) { return &direct == &stmt; });
    const bool is_fixed = !Any(stmt.address, [&](const Expr& part) {
      return (part.access >= 0 && !region.accesses[part.access].is_steady) ||
             (part.variable != nullptr && changing.contains(part.variable));
    });
    if (is_fixed && (is_sure || IsVariable(plan, target)) &&
        std::ranges::all_of(accesses, [&](int index) {
          const Access& other = region.accesses[index];
          return other.base != target.base || other.is_steady ||
                 (other.row == target.row && other.offset == target.offset &&
                  other.type == target.type);
        })) {
      stores.emplace(target.base, &stmt);
    }
  });
  if (Find(loop.body, [](const Stmt& stmt) { return stmt.size != nullptr; }))
    return {};
  const auto values = std::views::values(stores);
  return {values.begin(), values.end()};
}

}  // namespace sluice::analyzer
