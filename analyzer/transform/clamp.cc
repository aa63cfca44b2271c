#include "analyzer/transform/clamp.h"

#include <algorithm>
#include <utility>

#include "analyzer/analysis/liveness.h"
#include "analyzer/analysis/simplify.h"
#include "analyzer/ir/build.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

ExprPtr Extreme(Operator op, const ExprPtr& a, const ExprPtr& b) {
  return Select(Binary(op, a, b), a, b);
}

class Clamper {
 public:
  explicit Clamper(Region& region) : region_(region) {}

  bool Run() {
    Walk(region_.body.back().body);
    return is_changed_;
  }

 private:
  // Whether the variable matters only within one iteration of the loop.
  bool IsLocal(const Variable* variable, const Stmt& loop) const {
    const auto reads = [&](StmtSpan stmts) {
      int count = 0;
      VisitExprs(stmts,
                 [&](const Expr& e) { count += e.variable == variable; });
      return count;
    };
    return !region_.computed_results.contains(variable) &&
           !Exposed(loop.body).contains(variable) &&
           reads(loop.body) == reads(region_.body);
  }

  // Whether an iteration does nothing unless the test that ends it holds.
  bool IsAllTested(const Stmt& loop) const {
    const Stmt& last = loop.body.back();
    return !ConditionsOf(last, region_).empty() &&
           std::all_of(loop.body.begin(), loop.body.end() - 1,
                       [&](const Stmt& stmt) {
                         return (stmt.kind == Kind::kAssign ||
                                 stmt.kind == Kind::kDeclare) &&
                                IsLocal(stmt.variable, loop);
                       });
  }

  // Gives the conditions that are left for the loops around this one.
  std::vector<Polynomial> Absorb(Stmt& loop) {
    std::vector<Polynomial> outside;
    while (!loop.body.empty() && IsAllTested(loop)) {
      Stmt& branch = loop.body.back();
      std::vector<Polynomial> inside;
      for (const Polynomial& condition : ConditionsOf(branch, region_)) {
        if (!region_.Varies(condition, loop.loop) &&
            !region_.IsInvariant(condition)) {
          outside.push_back(condition);
        } else if (Clamp(loop, condition, region_)) {
          is_changed_ = true;
        } else {
          inside.push_back(condition);
        }
      }
      Stmts arm = std::move(branch.other.empty() ? branch.body : branch.other);
      loop.body.pop_back();
      Append(loop.body, Tested(std::move(arm), inside, region_));
      if (!inside.empty()) break;
    }
    return outside;
  }

  void Walk(Stmts& stmts) {
    for (Stmt& stmt : stmts) {
      Walk(stmt.body);
      Walk(stmt.other);
      if (stmt.kind != Kind::kFor || region_.loops[stmt.loop].breaks) continue;
      const std::vector<Polynomial> outside = Absorb(stmt);
      if (!outside.empty()) stmt = Tested({stmt}, outside, region_).front();
    }
  }

  Region& region_;
  bool is_changed_ = false;
};

}  // namespace

std::vector<Polynomial> ConditionsOf(const Stmt& stmt, const Region& region) {
  if (stmt.kind != Kind::kIf || stmt.loop < 0 ||
      stmt.body.empty() == stmt.other.empty())
    return {};
  const Test& test = region.tests[stmt.loop];
  return stmt.other.empty() ? test.when_true : test.when_false;
}

Stmts Tested(Stmts stmts, const std::vector<Polynomial>& conditions,
             Region& region) {
  if (conditions.empty()) return stmts;
  std::vector<ExprPtr> tests;
  tests.reserve(conditions.size());
  for (const Polynomial& condition : conditions)
    tests.push_back(
        Binary(Operator::kGreaterEqual, region.ToExpr(condition), Index(0)));
  Stmt branch = If(AllOf(tests), std::move(stmts));
  branch.loop = static_cast<int>(region.tests.size());
  region.tests.push_back({conditions, {}});
  return {branch};
}

std::optional<Region> ClampLoops(const Region& region) {
  if (region.tests.empty()) return std::nullopt;
  Region clamped = region;
  if (!Clamper(clamped).Run()) return std::nullopt;
  DropDeadCode(clamped.body, clamped.computed_results);
  return clamped;
}

bool Clamp(Stmt& loop, const Polynomial& value, Region& region,
           bool may_assume) {
  Loop& info = region.loops[loop.loop];
  const Polynomial factor = value.Slope(info.counter).value_or(Polynomial());
  const Polynomial rest = value - Polynomial::Of(info.counter) * factor;
  if (factor.terms().size() != 1 || region.Varies(rest, loop.loop) ||
      !region.IsBounded(rest))
    return false;
  const int64_t slope = factor.terms().begin()->second;
  const Polynomial step = factor * (slope > 0 ? 1 : -1);
  if (!step.AsConstant()) {
    if (!may_assume || !region.IsInvariant(step)) return false;
    info.obligations.insert({step, 1, MaxOf(Type::kI32)});
  }
  // The bounds must not overflow, which only 64-bit values could make them.
  if (std::ranges::any_of(rest.Symbols(), [&](int index) {
        const Symbol& symbol = region.symbols[index];
        return symbol.kind != Symbol::Kind::kCounter &&
               SizeOf(symbol.expr->type) == 8;
      })) {
    info.obligations.insert(
        {rest, MinOf(Type::kI64) / 2, MaxOf(Type::kI64) / 2});
  }
  // Division rounds a negative bound up, but never above zero.
  const ExprPtr bound =
      region.ToExpr(slope > 0 ? step - rest + -1 : rest + step) /
      region.ToExpr(step);
  if (loop.args.empty()) info.clamps.clear();
  info.clamps.push_back(value);
  loop.args = {
      slope > 0 ? Extreme(Operator::kGreater, BeginOf(loop), bound)
                : BeginOf(loop),
      slope > 0 ? EndOf(loop) : Extreme(Operator::kLess, EndOf(loop), bound)};
  return true;
}

}  // namespace sluice::analyzer
