#include "analyzer/schedule/unswitch.h"

#include <utility>

namespace sluice::analyzer {
namespace {

// Each arm takes as long to compile as the nest.
constexpr double kMostCostOfArm = 0.5;

// Whether the test gives one answer throughout the region, and can be made
// where the source might not make it.
bool IsSetting(const ExprPtr& test, const Region& region) {
  return !Any(test, [&](const Expr& part) {
    const int symbol = region.SymbolOf(part.variable);
    return IsFloat(part.type) || part.kind == Expr::Kind::kLoad ||
           part.function != nullptr || part.op == Operator::kDivide ||
           part.op == Operator::kRemainder ||
           (part.variable != nullptr &&
            (symbol < 0 ||
             region.symbols[symbol].kind != Symbol::Kind::kParameter));
  });
}

// The first branch on a setting in an innermost loop, or null.
const Stmt* FindSwitch(const Stmt& nest, const Region& region) {
  const Stmt* found = nullptr;
  Find(Only(nest), [&](const Stmt& loop) {
    if (loop.kind != Stmt::Kind::kFor || Any(loop.body, IsLoop)) return false;
    found = Find(loop.body, [&](const Stmt& stmt) {
      return stmt.kind == Stmt::Kind::kIf && IsSetting(stmt.value, region);
    });
    return found != nullptr;
  });
  return found;
}

// Replaces each branch on `test` by one of its arms.
void TakeArm(Stmts& stmts, const std::string& test, bool truth) {
  Stmts out;
  for (Stmt& stmt : stmts) {
    TakeArm(stmt.body, test, truth);
    TakeArm(stmt.other, test, truth);
    if (stmt.kind == Stmt::Kind::kIf && KeyOf(stmt.value) == test) {
      Append(out, std::move(truth ? stmt.body : stmt.other));
    } else if (stmt.kind != Stmt::Kind::kFor || !stmt.body.empty()) {
      out.push_back(std::move(stmt));
    }
  }
  stmts = std::move(out);
}

}  // namespace

std::optional<Stmt> Unswitch(const Stmt& nest, const Region& region,
                             Tiler& tiler) {
  const Stmt* const branch = FindSwitch(nest, region);
  if (branch == nullptr) return std::nullopt;
  const double most = kMostCostOfArm * tiler.Cost(nest, {});
  Stmt out = If(branch->value, {});
  bool gains = false;
  for (const bool truth : {true, false}) {
    Stmts copy = {nest};
    TakeArm(copy, KeyOf(branch->value), truth);
    if (copy.empty()) continue;
    Stmts& arm = truth ? out.body : out.other;
    arm = tiler.Refine(copy.front(), {});
    double cost = 0;
    for (const Stmt& piece : arm) cost += tiler.Cost(piece, {});
    gains |= cost < most;
  }
  return gains ? std::optional(std::move(out)) : std::nullopt;
}

}  // namespace sluice::analyzer
