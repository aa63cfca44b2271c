#include "analyzer/transform/copies.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace sluice::analyzer {
namespace {

// Whether the loop uses the base's pointer for nothing but its accesses, so
// that another may stand in for it.
bool CanRedirect(const Region& region, int base) {
  if (!region.IsParameter(base)) return false;
  const Variable* pointer = region.symbols[base].expr->variable;
  int balance = 0;
  const auto count = [&](int access) {
    if (access >= 0 && region.accesses[access].base == base) --balance;
  };
  Visit(region.body, [&](const Stmt& stmt) {
    count(stmt.access);
    count(stmt.source_access);
  });
  VisitExprs(region.body, [&](const Expr& expr) {
    count(expr.access);
    if (expr.variable == pointer) ++balance;
  });
  return balance == 0 &&
         std::ranges::none_of(AccessesIn(region.body), [&](int index) {
           const Access& access = region.accesses[index];
           return access.base == base && access.is_memory_invariant;
         });
}

const Expr& WithoutCasts(const ExprPtr& expr) {
  const bool keeps_kind = expr->kind == Expr::Kind::kCast &&
                          IsFloat(expr->type) == IsFloat(expr->args[0]->type);
  return keeps_kind ? WithoutCasts(expr->args[0]) : *expr;
}

// Whether `value` is an old value plus or minus a step.
bool AddsStep(const ExprPtr& value, const Precomputation& precomputed,
              Copied& copied, const std::function<bool(const Expr&)>& is_old) {
  const Expr& sum = WithoutCasts(value);
  if (sum.op != Operator::kAdd && sum.op != Operator::kSubtract) return false;
  const bool is_left = is_old(WithoutCasts(sum.args[0]));
  if (!is_left &&
      (sum.op != Operator::kAdd || !is_old(WithoutCasts(sum.args[1])))) {
    return false;
  }
  copied.type = value->type;
  copied.is_averaged |=
      IsFloat(value->type) && !precomputed.Knows(sum.args[is_left ? 1 : 0]);
  return value->type != Type::kPointer;
}

}  // namespace

std::vector<Copied> CopyScratch(const Region& region) {
  std::vector<Copied> copies;
  for (Scratch& scratch : FindScratch(region, region.body.back())) {
    const bool is_read = std::ranges::any_of(
        scratch.accesses, [&](int i) { return !region.accesses[i].writes; });
    if (!is_read || !CanRedirect(region, scratch.base)) continue;
    copies.push_back({.name = region.symbols[scratch.base].name,
                      .base = scratch.base,
                      .scratch = std::move(scratch)});
  }
  return copies;
}

std::optional<Copied> CopyStale(const Region& region,
                                const Precomputation& precomputed, int base) {
  if (!CanRedirect(region, base)) return std::nullopt;
  Copied copied = {.name = region.symbols[base].name, .base = base};
  const auto is_other = [&](const Stmt& stmt) {
    if (stmt.access < 0 || region.accesses[stmt.access].base != base)
      return false;
    return stmt.size ||
           !AddsStep(stmt.value, precomputed, copied, [&](const Expr& old) {
             return old.access >= 0 &&
                    region.accesses[old.access].base == base &&
                    region.accesses[old.access].offset ==
                        region.accesses[stmt.access].offset;
           });
  };
  if (Any(region.body, is_other)) return std::nullopt;
  const int size = SizeOf(copied.type);
  for (const int index : AccessesIn(region.body)) {
    const Access& access = region.accesses[index];
    const Comb comb(access);
    if (access.base == base &&
        (access.type != copied.type || comb.size != size ||
         comb.period % size != 0 || comb.start % size != 0)) {
      return std::nullopt;
    }
  }
  return copied;
}

std::optional<Copied> CopyStale(const Region& region,
                                const Precomputation& precomputed,
                                const Variable* variable) {
  Copied copied = {.name = variable->name, .variable = variable};
  const auto is_other = [&](const Stmt& stmt) {
    return stmt.variable == variable &&
           (stmt.kind != Stmt::Kind::kAssign ||
            !AddsStep(stmt.value, precomputed, copied, [&](const Expr& old) {
              return old.variable == variable;
            }));
  };
  if (Any(region.body.back().body, is_other)) return std::nullopt;
  copied.type = variable->type;
  return copied;
}

}  // namespace sluice::analyzer
