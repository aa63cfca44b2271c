#include "analyzer/transform/terms.h"

#include <algorithm>
#include <string>
#include <utility>

#include "analyzer/analysis/liveness.h"
#include "analyzer/transform/nest.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

constexpr size_t kMostPassed = 8;

class TermSplitter {
 public:
  TermSplitter(const Stmt& loop, const Stmts& body, SharedState state,
               const Dependences& dependences, Program& program)
      : body_(body),
        dependences_(dependences),
        program_(program),
        state_(std::move(state)),
        own_(Assigned(body)),
        changing_(own_) {
    changing_.insert(loop.variable);
  }

  std::optional<Terms> Run() {
    while (Spread(body_, false)) {
    }
    Split(body_, terms_.ahead, terms_.ordered);
    if (!can_split_ || terms_.ahead.empty() || terms_.ordered.empty() ||
        terms_.passed.size() > kMostPassed)
      return std::nullopt;
    for (const Variable* variable : terms_.passed) {
      terms_.ahead.insert(terms_.ahead.begin(),
                          Assign(variable, Zero(variable->type)));
    }
    if (!FindSums(terms_.ordered)) terms_.sums.clear();
    return std::move(terms_);
  }

 private:
  // What an ordered statement writes is state too. Gives whether any is new.
  bool Spread(const Stmts& stmts, bool is_ordered) {
    const Region& region = dependences_.region();
    bool grows = false;
    for (const Stmt& stmt : stmts) {
      if (stmt.kind == Kind::kIf) {
        const bool arms = is_ordered || state_.IsUsedBy(stmt.value);
        grows |= Spread(stmt.body, arms);
        grows |= Spread(stmt.other, arms);
      }
      if (!is_ordered && !state_.IsUsedBy(stmt)) continue;
      if (stmt.kind == Kind::kAssign)
        grows |= state_.variables.insert(stmt.variable).second;
      if (stmt.kind != Kind::kStore) continue;
      for (const int index : AccessesIn(body_)) {
        if (region.accesses[index].base == region.accesses[stmt.access].base &&
            !region.accesses[index].is_memory_invariant)
          grows |= state_.accesses.insert(index).second;
      }
    }
    return grows;
  }

  // Whether it is cheaper to work out again than to pass on.
  bool IsIndex(const ExprPtr& expr) const {
    return !Reads(expr, own_) && !Any(expr, [](const Expr& part) {
      return IsFloat(part.type) || ReadsMemory(part);
    });
  }

  void Split(const Stmts& stmts, Stmts& ahead, Stmts& ordered) {
    for (const Stmt& stmt : stmts) {
      if (stmt.kind == Kind::kDeclare) continue;
      if (!state_.IsUsedBy(stmt)) {
        can_split_ &= !has_late_load_ || !Any(Only(stmt), [](const Stmt& part) {
          return part.kind == Kind::kStore;
        });
        ahead.push_back(stmt);
        if (dependences_.IsDefinition(stmt) && IsIndex(stmt.value)) {
          ordered.push_back(stmt);
          own_.erase(stmt.variable);
        }
        continue;
      }
      passed_.clear();
      if (stmt.kind != Kind::kIf || state_.IsUsedBy(stmt.value)) {
        ordered.push_back(WithoutTerms(AsAddition(stmt), true, ahead));
        continue;
      }
      const ExprPtr holds =
          IsIndex(stmt.value)
              ? stmt.value
              : Pass(Unary(Operator::kNot, Unary(Operator::kNot, stmt.value)),
                     ahead);
      Stmt early = If(holds, {});
      Stmt late = early;
      Split(stmt.body, early.body, late.body);
      Split(stmt.other, early.other, late.other);
      ahead.push_back(std::move(early));
      ordered.push_back(std::move(late));
    }
  }

  Stmt AsAddition(Stmt stmt) const {
    const ExprPtr& value = stmt.value;
    if (stmt.kind == Kind::kAssign && IsFloat(value->type) &&
        value->op == Operator::kSubtract && !state_.IsUsedBy(value->args[1]) &&
        Reads(value->args[1], changing_)) {
      stmt.value = Binary(Operator::kAdd, value->args[0],
                          Unary(Operator::kNegate, value->args[1]));
    }
    return stmt;
  }

  ExprPtr Pass(const ExprPtr& value, Stmts& ahead) {
    can_split_ &= value->type != Type::kPointer;
    const Variable* term = program_.AddTemporary(value->type, "term");
    terms_.passed.insert(term);
    ahead.push_back(Assign(term, value));
    return passed_[KeyOf(value)] = Read(term);
  }

  // What a test of the state may skip cannot run ahead.
  Stmt WithoutTerms(Stmt stmt, bool is_sure, Stmts& ahead) {
    EditOperands(stmt, [&](const ExprPtr& operand) {
      return WithoutTerms(operand, is_sure, ahead);
    });
    for (Stmts* arm : {&stmt.body, &stmt.other}) {
      for (Stmt& inner : *arm)
        inner = WithoutTerms(std::move(inner), false, ahead);
    }
    return stmt;
  }

  ExprPtr WithoutTerms(const ExprPtr& expr, bool is_sure, Stmts& ahead) {
    if (!state_.IsUsedBy(expr)) {
      if (IsIndex(expr) || (!Reads(expr, changing_) && !Any(expr, ReadsMemory)))
        return expr;
      if (passed_.contains(KeyOf(expr))) return passed_.at(KeyOf(expr));
      if (expr->args.empty() || (is_sure && expr->type != Type::kPointer))
        return Pass(expr, ahead);
    }
    has_late_load_ |=
        ReadsMemory(*expr) && !state_.accesses.contains(expr->access);
    std::vector<ExprPtr> args;
    for (const ExprPtr& arg : expr->args) {
      args.push_back(WithoutTerms(arg, is_sure, ahead));
      is_sure &= !IsLazy(*expr);
    }
    return args.empty() ? expr : WithArgs(*expr, std::move(args));
  }

  bool FindSums(const Stmts& stmts) {
    return std::ranges::all_of(stmts, [&](const Stmt& stmt) {
      if (stmt.kind == Kind::kIf) {
        return !state_.IsUsedBy(stmt.value) && FindSums(stmt.body) &&
               FindSums(stmt.other);
      }
      if (stmt.kind != Kind::kAssign) return false;
      if (!state_.variables.contains(stmt.variable)) return true;
      if (!IsFloat(stmt.value->type) || stmt.value->op != Operator::kAdd)
        return false;
      const auto& sides = stmt.value->args;
      const int own = sides[0]->variable == stmt.variable ? 0 : 1;
      const Variable* term = sides[1 - own]->variable;
      return sides[own]->variable == stmt.variable && term != nullptr &&
             terms_.passed.contains(term) &&
             terms_.sums.emplace(stmt.variable, term).second;
    });
  }

  const Stmts& body_;
  const Dependences& dependences_;
  Program& program_;
  SharedState state_;
  // What the body assigns, apart from what both parts work out.
  VariableSet own_;
  VariableSet changing_;
  // By key, the terms of the current statement.
  std::map<std::string, ExprPtr> passed_;
  // Whether an ordered statement reads memory that a later one might change.
  bool has_late_load_ = false;
  bool can_split_ = true;
  Terms terms_;
};

}  // namespace

std::optional<Terms> SplitTerms(const Stmt& loop, const Stmts& body,
                                const VariableSet& held,
                                Dependences& dependences, Program& program) {
  const auto is_other = [](const Stmt& stmt) {
    return stmt.size ||
           (stmt.kind != Kind::kAssign && stmt.kind != Kind::kStore &&
            stmt.kind != Kind::kIf && stmt.kind != Kind::kDeclare);
  };
  if (Any(body, is_other) || BoundsUse(loop, Assigned(Only(loop))))
    return std::nullopt;
  SharedState state = {SharedVariables(loop, dependences),
                       SharedAccesses(loop, body, dependences)};
  state.variables.insert(held.begin(), held.end());
  return TermSplitter(loop, body, std::move(state), dependences, program).Run();
}

}  // namespace sluice::analyzer
