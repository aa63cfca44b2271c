// The part of Evaluator that names what branches and loops leave in variables.
#include <algorithm>
#include <array>

#include "analyzer/analysis/evaluator.h"

namespace sluice::analyzer {
namespace {

constexpr size_t kMaxCandidates = 6;

void AddVariables(const ExprPtr& expr, VariableSet& variables) {
  Visit(expr, [&](const Expr& part) {
    if (part.kind == Expr::Kind::kVariable) variables.insert(part.variable);
  });
}

}  // namespace

VariableSet SubscriptVariables(StmtSpan stmts) {
  VariableSet found;
  VisitExprs(stmts, [&](const Expr& expr) {
    if (expr.kind == Expr::Kind::kLoad) AddVariables(expr.args[0], found);
  });
  size_t known = 0;
  do {
    known = found.size();
    Visit(stmts, [&](const Stmt& stmt) {
      if (stmt.address) AddVariables(stmt.address, found);
      if (stmt.kind == Stmt::Kind::kAssign && found.contains(stmt.variable))
        AddVariables(stmt.value, found);
    });
  } while (found.size() != known);
  std::erase_if(found, [](const Variable* variable) {
    return IsFloat(variable->type) || variable->type == Type::kPointer;
  });
  return found;
}

std::optional<Value> Evaluator::Choose(const ExprPtr& test, const Value& a,
                                       const Value& b) {
  if (!IsInvariant(test)) return std::nullopt;
  const auto is_pointer = [&](int symbol) {
    return region_.symbols[symbol].expr->type == Type::kPointer;
  };
  // By the product of symbols that vary: its factor in each arm.
  std::map<Monomial, std::array<Polynomial, 2>> strides;
  for (const int arm : {0, 1}) {
    const Polynomial& value = (arm == 0 ? a : b).polynomial;
    if (!region_.IsPure(value) ||
        std::ranges::any_of(value.Symbols(), is_pointer))
      return std::nullopt;
    for (const auto& [varying, stride] :
         value.Collect([&](int s) { return region_.IsParameter(s); }))
      strides[varying][arm] = stride;
  }
  Value chosen = {{}, a.is_exact && b.is_exact, a.obligations};
  chosen.obligations.insert(b.obligations.begin(), b.obligations.end());
  for (const auto& [varying, arms] : strides) {
    const Polynomial stride =
        arms[0] == arms[1]
            ? arms[0]
            : Polynomial::Of(Parameter(Select(test, region_.ToExpr(arms[0]),
                                              region_.ToExpr(arms[1]))));
    chosen.polynomial =
        chosen.polynomial + stride * Polynomial::Term(varying, 1);
  }
  return chosen;
}

void Evaluator::Merge(const Variable* variable,
                      const std::vector<std::optional<Value>>& candidates) {
  std::set<Polynomial> values;
  const bool is_known = std::ranges::all_of(candidates, [&](auto value) {
    if (!value) return false;
    if (!value->is_exact) {
      Oblige(region_, value->polynomial, MinOf(variable->type),
             MaxOf(variable->type), value->obligations);
    }
    values.insert(value->polynomial);
    return value->obligations.empty();
  });
  const bool is_either = is_known && values.size() <= kMaxCandidates;
  Value merged;
  if (!is_either) values = {{}};
  merged.polynomial = *values.begin();
  for (const Polynomial& value : values) {
    const Polynomial so_far = merged.polynomial;
    merged = Atom(Read(variable));
    if (!is_either) break;
    merged.is_exact = true;
    Symbol& symbol = region_.symbols.back();
    symbol.kind = Symbol::Kind::kEither;
    symbol.a = so_far;
    symbol.b = value;
  }
  point.values[variable] = merged;
}

}  // namespace sluice::analyzer
