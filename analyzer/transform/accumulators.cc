#include "analyzer/transform/accumulators.h"

#include <algorithm>
#include <utility>

#include "analyzer/ir/build.h"
#include "analyzer/transform/nest.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

// The most iterations of an inner loop that adds to an accumulator.
constexpr int64_t kMaxInnerTerms = 32;

class Deferrer {
 public:
  Deferrer(Region& region, const Accumulators& accumulators, Sparse& sparse,
           Program& program)
      : region_(region),
        state_{accumulators.variables},
        counter_(region.body.back().variable),
        sparse_(sparse),
        program_(program) {
    for (const int index : AccessesIn(region.body)) {
      const Access& access = region.accesses[index];
      if (!access.is_memory_invariant &&
          accumulators.bases.contains(access.base))
        state_.accesses.insert(index);
    }
  }

  bool Run(Stmts& body) {
    Stmts deferred;
    if (!Walk(body, false, deferred)) return false;
    Append(resets_, std::move(deferred));
    body = std::move(resets_);
    return true;
  }

 private:
  // Whether the access is to an accumulator, at an address that stays put.
  bool IsPlace(int access, const ExprPtr& address) const {
    return state_.accesses.contains(access) && region_.IsInvariant(address);
  }

  Stmt Keep(size_t term, ExprPtr value) const {
    const ExprPtr inner =
        inner_.counter != nullptr ? Read(inner_.counter) : Index(0);
    Stmt call = CallStmt(kKeepTerm, {Read(counter_), inner, std::move(value)});
    call.loop = static_cast<int>(term);
    return call;
  }

  ExprPtr NewTerm(const ExprPtr& value, Stmts& out) {
    out.push_back(Keep(sparse_.terms.size(), value));
    inner_.variable = program_.AddTemporary(value->type, "term");
    sparse_.terms.push_back(inner_);
    return Read(inner_.variable);
  }

  // Null if a term is computed only when an accumulator says so.
  ExprPtr WithTerms(const ExprPtr& expr, bool is_sure, Stmts& out) {
    if (region_.IsInvariant(expr)) return expr;
    if (!state_.IsUsedBy(expr)) {
      return is_sure || expr->kind == Expr::Kind::kVariable ? NewTerm(expr, out)
                                                            : nullptr;
    }
    std::vector<ExprPtr> args;
    for (const ExprPtr& arg : expr->args) {
      args.push_back(
          WithTerms(arg, is_sure && (args.empty() || !IsLazy(*expr)), out));
      if (!args.back()) return nullptr;
    }
    if (expr->kind == Expr::Kind::kLoad)
      return IsPlace(expr->access, expr->args[0]) ? expr : nullptr;
    return args.empty() ? expr : WithArgs(*expr, std::move(args));
  }

  bool Defer(Stmt stmt, bool is_conditional, Stmts& out) {
    const bool is_update =
        (stmt.kind == Kind::kAssign &&
         state_.variables.contains(stmt.variable)) ||
        (stmt.kind == Kind::kStore && IsPlace(stmt.access, stmt.address));
    if (!is_update) return false;
    stmt.value = WithTerms(stmt.value, true, out);
    if (!stmt.value) return false;
    Order(std::move(stmt), is_conditional, out);
    return true;
  }

  bool DeferLoop(const Stmt& loop, bool is_conditional, Stmts& out) {
    Loop& info = region_.loops[loop.loop];
    const int64_t count =
        region_.ConstantCount(loop.loop).value_or(kMaxInnerTerms);
    if (inner_.counter != nullptr || info.breaks || info.step != 1 ||
        !region_.HasInvariantLimits(loop.loop) || count < 1 ||
        count > kMaxInnerTerms) {
      return false;
    }
    info.obligations.insert({info.limits.front(), MinOf(Type::kI32), count});
    Stmt ordered = loop;
    Stmt& kept = out.emplace_back(loop);
    Stmts resets = std::exchange(resets_, {});
    Stmts earlier = std::exchange(sparse_.ordered, {});
    inner_ = {.counter = loop.variable, .count = count};
    if (!Run(kept.body)) return false;
    inner_ = {};
    resets_ = std::move(resets);
    ordered.body = std::exchange(sparse_.ordered, std::move(earlier));
    Order(std::move(ordered), is_conditional, out);
    return true;
  }

  void Order(Stmt stmt, bool is_conditional, Stmts& out) {
    if (is_conditional) {
      resets_.push_back(Keep(sparse_.terms.size(), Zero(Type::kI32)));
      stmt = If(NewTerm(Integer(Type::kI32, 1), out), {stmt});
    }
    sparse_.ordered.push_back(std::move(stmt));
  }

  bool Walk(const Stmts& stmts, bool is_conditional, Stmts& out) {
    return std::ranges::all_of(stmts, [&](const Stmt& stmt) {
      if (!state_.IsUsedBy(stmt)) {
        out.push_back(stmt);
        return true;
      }
      if (stmt.kind == Kind::kFor) return DeferLoop(stmt, is_conditional, out);
      if (stmt.kind != Kind::kIf) return Defer(stmt, is_conditional, out);
      Stmt& branch = out.emplace_back(stmt);
      branch.body = branch.other = {};
      return !state_.IsUsedBy(stmt.value) &&
             Walk(stmt.body, true, branch.body) &&
             Walk(stmt.other, true, branch.other);
    });
  }

  Region& region_;
  SharedState state_;
  const Variable* counter_;
  Sparse& sparse_;
  Program& program_;
  // The shape of the terms at hand.
  Sparse::Term inner_;
  // They clear the terms that say whether a branch was taken.
  Stmts resets_;
};

}  // namespace

std::set<int> StationaryBases(const Region& region) {
  const std::set<int> accesses = AccessesIn(region.body);
  std::set<int> bases;
  for (const int index : accesses) {
    const Access& access = region.accesses[index];
    if (!access.writes || access.base < 0 || region.IsPrivate(access)) continue;
    const bool is_fixed = std::ranges::all_of(accesses, [&](int other) {
      const Access& each = region.accesses[other];
      return each.base != access.base || each.is_memory_invariant ||
             (each.row < 0 && region.IsInvariant(each.offset));
    });
    if (is_fixed) bases.insert(access.base);
  }
  return bases;
}

bool DeferAccumulators(Region& region, const Accumulators& accumulators,
                       Sparse& sparse, Program& program) {
  return Deferrer(region, accumulators, sparse, program)
      .Run(region.body.back().body);
}

}  // namespace sluice::analyzer
