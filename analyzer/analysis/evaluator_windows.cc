// The part of Evaluator that follows a place in a sliding window through a
// division by a stride, as in a transposed convolution:
//
//   t = y + pad - k;
//   if (t % stride == 0 && t >= 0) sum += in[t / stride] * w[k];
//
// Such a place is negative near an edge, so a guard must not ask it not to be.
#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

#include "absl/strings/str_cat.h"
#include "analyzer/analysis/evaluator.h"

namespace sluice::analyzer {
namespace {

// Whether it adds or subtracts two counters, one of which may be dilated and
// then subtracted, and may be negative.
bool IsPlaceInWindow(const Region& region, const Polynomial& value) {
  int counters = 0;
  int plain = 0;
  for (const int index : value.Symbols()) {
    if (region.IsParameter(index)) continue;
    const auto slope = value.Slope(index);
    if (region.symbols[index].kind != Symbol::Kind::kCounter || !slope ||
        slope->terms().size() != 1 || !region.IsInvariant(*slope))
      return false;
    const bool is_plain = std::abs(slope->AsConstant().value_or(0)) == 1;
    if (!is_plain && slope->terms().begin()->second > 0) return false;
    plain += is_plain;
    ++counters;
  }
  Obligations sign;
  Oblige(region, value, 0, MaxOf(Type::kI64), sign);
  return counters == 2 && plain > 0 && !sign.empty();
}

}  // namespace

// The whole nest takes the obligation on `b`, so that the quotient can be part
// of a condition.
std::optional<int> Evaluator::SignedQuotient(const Value& a, const Value& b,
                                             Type type) {
  if (!IsSigned(type) || point.loops.empty() || !a.obligations.empty() ||
      !b.obligations.empty() || !region_.IsInvariant(b.polynomial) ||
      b.polynomial.AsConstant().value_or(1) < 1 ||
      !IsPlaceInWindow(region_, a.polynomial) ||
      !region_.IsBounded(a.polynomial))
    return std::nullopt;
  Oblige(region_, b.polynomial, 1, MaxOf(Type::kI64),
         region_.loops[point.loops.front()].obligations);
  const auto [entry, is_new] = signed_quotients_.emplace(
      std::tuple(a.polynomial, b.polynomial, type), 0);
  if (!is_new) return entry->second;
  return entry->second = AddSymbol(
             {.kind = Symbol::Kind::kQuotient,
              .expr = Binary(Operator::kDivide, ToExpr(a.polynomial, type),
                             ToExpr(b.polynomial, type)),
              .name = absl::StrCat("(", region_.Describe(a.polynomial), ")/(",
                                   region_.Describe(b.polynomial), ")"),
              .loops = region_.LoopsOf(a.polynomial),
              .is_pure = true,
              .a = a.polynomial,
              .b = b.polynomial});
}

// A shift rounds down and a division towards zero. They agree on a multiple.
std::optional<Value> Evaluator::EvaluateExactShift(const Expr& shift) {
  if (signed_quotients_.empty()) return std::nullopt;
  const Value a = Exact(shift.args[0]);
  const auto found = signed_quotients_.find(
      {a.polynomial, Polynomial::Constant(int64_t{1} << shift.args[1]->integer),
       shift.type});
  if (found == signed_quotients_.end() || !a.obligations.empty())
    return std::nullopt;
  const Polynomial residue =
      region_.symbols[found->second].Residue(found->second);
  if (std::ranges::count(point.conditions, residue) == 0 ||
      std::ranges::count(point.conditions, residue * -1) == 0)
    return std::nullopt;
  return ValueOf(found->second);
}

// The signed quotient whose residue is zero exactly where `remainder` is.
std::optional<int> Evaluator::QuotientBehind(const ExprPtr& remainder) {
  if (remainder->op == Operator::kBitAnd) {
    const Expr& mask = *remainder->args[1];
    if (mask.kind != Expr::Kind::kInteger || mask.integer < 1 ||
        mask.integer >= 1 << 30 ||
        !std::has_single_bit(static_cast<uint64_t>(mask.integer) + 1))
      return std::nullopt;
    return SignedQuotient(Exact(remainder->args[0]),
                          {Polynomial::Constant(mask.integer + 1)},
                          remainder->type);
  }
  if (remainder->op != Operator::kRemainder &&
      remainder->kind != Expr::Kind::kVariable)
    return std::nullopt;
  Value value = Exact(remainder);
  const std::set<int> symbols = value.polynomial.Symbols();
  if (symbols.empty() || value.polynomial != Polynomial::Of(*symbols.begin()))
    return std::nullopt;
  const Symbol symbol = region_.symbols[*symbols.begin()];
  if (symbol.kind != Symbol::Kind::kRemainder) return std::nullopt;
  value.obligations.erase({symbol.a, 0, MaxOf(Type::kI64)});
  value.obligations.erase({symbol.b, 1, MaxOf(Type::kI64)});
  // For a signed type, those are never what keeps an operand from wrapping.
  return SignedQuotient({symbol.a, true, value.obligations}, {symbol.b},
                        symbol.expr->type);
}

// False unless the branch is one where such a remainder is zero.
bool Evaluator::AssumeMultiple(const ExprPtr& condition, bool truth) {
  const bool compares = (condition->op == Operator::kEqual ||
                         condition->op == Operator::kNotEqual) &&
                        IsInteger(condition->args[1], 0);
  const ExprPtr& remainder = compares ? condition->args[0] : condition;
  if (truth != (compares && condition->op == Operator::kEqual) ||
      !IsSigned(remainder->type))
    return false;
  Stmts* const out = std::exchange(point.out, nullptr);
  const std::optional<int> quotient = QuotientBehind(remainder);
  point.out = out;
  if (!quotient) return false;
  const Polynomial residue = region_.symbols[*quotient].Residue(*quotient);
  point.conditions.insert(point.conditions.end(), {residue, residue * -1});
  return true;
}

// The point's conditions, and the bounds that those on a dividend put on a
// signed quotient in `offset`.
std::vector<Polynomial> Evaluator::ConditionsFor(const Polynomial& offset) {
  std::vector<Polynomial> all = point.conditions;
  for (const auto& [key, quotient] : signed_quotients_) {
    if (!offset.Has(quotient)) continue;
    const auto& [a, b, type] = key;
    for (const Polynomial& condition : point.conditions) {
      for (const int64_t sign : {1, -1}) {
        const Polynomial bound = a - condition * sign;
        if (!region_.IsInvariant(bound)) continue;
        const Polynomial divided =
            bound.terms().empty()
                ? bound
                : Atom(Binary(Operator::kDivide, region_.ToExpr(bound),
                              region_.ToExpr(b)))
                      .polynomial;
        all.push_back((Polynomial::Of(quotient) - divided) * sign);
      }
    }
  }
  return all;
}

}  // namespace sluice::analyzer
