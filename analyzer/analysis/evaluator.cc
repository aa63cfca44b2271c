#include "analyzer/analysis/evaluator.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "analyzer/ir/library.h"

namespace sluice::analyzer {
namespace {

constexpr int kMaxSteps = 400000;

Value Combine(Polynomial polynomial, bool is_exact, Value a, const Value& b) {
  a.obligations.insert(b.obligations.begin(), b.obligations.end());
  return {std::move(polynomial), is_exact, std::move(a.obligations)};
}

bool Contains(Type outer, Type inner) {
  return MinOf(outer) <= MinOf(inner) && MaxOf(outer) >= MaxOf(inner);
}

bool IsIntegerComparison(const Expr& expr) {
  return expr.kind == Expr::Kind::kBinary && IsComparison(expr.op) &&
         !IsFloat(expr.args[0]->type);
}

// What is at least zero where `excess op 0` is `truth`, for an ordering.
Polynomial Slack(Operator op, bool truth, const Polynomial& excess) {
  const bool is_above = (op >= Operator::kGreater) == truth;
  const bool is_strict =
      (op == Operator::kLess || op == Operator::kGreater) == truth;
  return excess * (is_above ? 1 : -1) + (is_strict ? -1 : 0);
}

// Looks through the conversions of a truth value to bool and back.
ExprPtr TruthIn(const ExprPtr& condition) {
  const bool tests_zero =
      condition->op == Operator::kNotEqual && IsInteger(condition->args[1], 0);
  if (!tests_zero && condition->kind != Expr::Kind::kCast) return condition;
  const ExprPtr inner = TruthIn(condition->args[0]);
  const Operator op = inner->op;
  return IsComparison(op) || op == Operator::kAnd || op == Operator::kOr ||
                 op == Operator::kNot
             ? inner
             : condition;
}

// Writes `a` as whole * b + rest, for a divisor that is one symbol, as the size
// of a group is. The rest keeps all terms if it would hold a difference, which
// may be negative where `a` is not.
std::pair<Polynomial, Polynomial> SplitMultiples(const Region& region,
                                                 const Polynomial& a,
                                                 const Polynomial& b) {
  const std::set<int> symbols = b.Symbols();
  if (symbols.size() != 1 || b != Polynomial::Of(*symbols.begin()) ||
      !region.IsPure(a) ||
      std::ranges::any_of(a.terms(), [](auto& t) { return t.second < 0; }))
    return {{}, a};
  const auto whole = a.Slope(*symbols.begin());
  if (!whole) return {{}, a};
  return {*whole, a.Substitute(*symbols.begin(), {})};
}

}  // namespace

void Oblige(const Region& region, const Polynomial& value, int64_t least,
            int64_t most, Obligations& obligations) {
  const auto constant = value.AsConstant();
  if (constant && least <= *constant && *constant <= most) return;
  const bool only_grows =
      std::ranges::all_of(value.terms(), [&](const auto& t) {
        return t.second > 0 && std::ranges::all_of(t.first, [&](int symbol) {
                 return region.symbols[symbol].kind == Symbol::Kind::kCounter;
               });
      });
  if (only_grows && least <= 0 && most == MaxOf(Type::kI64)) return;
  obligations.insert({value, least, most});
}

Evaluator::Evaluator(Program& program, Region& region, bool signed_wraps,
                     const Writes& written)
    : program_(program),
      region_(region),
      signed_wraps_(signed_wraps),
      written_(written) {}

bool Evaluator::IsOverBudget() const { return steps_ > kMaxSteps; }

bool Evaluator::IsInvariant(const ExprPtr& rewritten) const {
  // Floating-point work sets flags, so it moves only from where it surely runs.
  const bool is_sure = IsSurelyReached() && point.loops.size() <= 1;
  return !Any(rewritten, [&](const Expr& part) {
    if (part.kind == Expr::Kind::kLoad || part.kind == Expr::Kind::kAddress ||
        (IsFloat(part.type) && !is_sure) || MaySetErrno(part)) {
      return true;
    }
    return part.kind == Expr::Kind::kVariable &&
           !region_.IsParameter(region_.SymbolOf(part.variable));
  });
}

Value Evaluator::ValueOf(int symbol) const {
  return {Polynomial::Of(symbol),
          region_.symbols[symbol].expr->type != Type::kU64,
          {}};
}

int Evaluator::BaseOf(const Polynomial& address) const {
  int base = -1;
  for (const int symbol : address.Symbols()) {
    if (region_.symbols[symbol].expr->type != Type::kPointer) continue;
    if (base >= 0 || address.Slope(symbol) != Polynomial::Constant(1))
      return -1;
    base = symbol;
  }
  return base;
}

ExprPtr Evaluator::ToExpr(const Polynomial& value, Type type) const {
  const int base = type == Type::kPointer ? BaseOf(value) : -1;
  if (base >= 0) {
    const Polynomial offset = value - Polynomial::Of(base);
    const ExprPtr& pointer = region_.symbols[base].expr;
    return offset.terms().empty()
               ? pointer
               : Binary(Operator::kAdd, pointer, region_.ToExpr(offset));
  }
  const std::set<int> symbols = value.Symbols();
  if (symbols.size() == 1 && value == Polynomial::Of(*symbols.begin())) {
    return Cast(type, region_.symbols[*symbols.begin()].expr);
  }
  return Cast(type, region_.ToExpr(value));
}

ExprPtr Evaluator::Rewrite(const ExprPtr& expr) {
  if (++steps_ > kMaxSteps) return expr;
  switch (expr->kind) {
    case Expr::Kind::kVariable: {
      const auto known = point.values.find(expr->variable);
      if (known == point.values.end())
        return Setting(expr, expr->variable->expected);
      const std::optional<Value>& value = known->second;
      return value && value->obligations.empty() &&
                     region_.IsPure(value->polynomial)
                 ? ToExpr(value->polynomial, expr->type)
                 : expr;
    }
    case Expr::Kind::kAddress:
      return ToExpr(Evaluate(expr).polynomial, Type::kPointer);
    case Expr::Kind::kLoad:
      return RewriteLoad(*expr);
    case Expr::Kind::kSelect: {
      const ExprPtr& condition = expr->args[0];
      const ExprPtr test = Rewrite(condition);
      const ExprPtr then = RewriteLazily(expr->args[1], condition, true);
      return Select(test, then, RewriteLazily(expr->args[2], condition, false));
    }
    default:
      break;
  }
  std::vector<ExprPtr> args;
  for (const ExprPtr& arg : expr->args) {
    const bool is_lazy = !args.empty() && (expr->op == Operator::kAnd ||
                                           expr->op == Operator::kOr);
    args.push_back(
        is_lazy ? RewriteLazily(arg, expr->args[0], expr->op == Operator::kAnd)
                : Rewrite(arg));
  }
  return args.empty() ? expr : WithArgs(*expr, std::move(args));
}

ExprPtr Evaluator::RewriteLazily(const ExprPtr& expr, const ExprPtr& condition,
                                 bool truth) {
  const size_t conditions = point.conditions.size();
  const bool was_certain = point.is_certain;
  Stmts* const out = std::exchange(point.out, nullptr);
  if (Any(expr, ReadsMemory)) Assume(condition, truth);
  point.is_certain = false;
  ExprPtr rewritten = Rewrite(expr);
  point.conditions.resize(conditions);
  point.is_certain = was_certain;
  point.out = out;
  return rewritten;
}

ExprPtr Evaluator::RewriteLoad(const Expr& load) {
  const auto [index, address] =
      AddAccess(load.args[0], {Polynomial::Constant(SizeOf(load.type))},
                load.type, false, load.location);
  const Access& access = region_.accesses[index];
  // An element of a floating-point array is data, which a task waits for. A
  // field is a setting, which the program's thread copies.
  const bool is_setting = !IsFloat(load.type) ||
                          load.args[0]->kind == Expr::Kind::kField ||
                          load.args[0]->kind == Expr::Kind::kAddress;
  if (is_setting && !IsPinned(access) && access.row < 0 &&
      !written_.contains(KeyOfBase(access.base)) &&
      region_.IsInvariant(access.offset) && access.obligations.empty()) {
    const Expr& place = *load.args[0];
    return Setting(Load(load.type, address, load.location),
                   place.kind == Expr::Kind::kAddress ? place.variable->expected
                                                      : place.expected);
  }
  return Load(load.type, address, load.location, index);
}

std::pair<int, ExprPtr> Evaluator::AddAccess(const ExprPtr& address,
                                             const Value& size, Type type,
                                             bool writes, Location location) {
  const Value value = Evaluate(address);
  const int base = BaseOf(value.polynomial);
  const int rows = base < 0 ? -1 : region_.symbols[base].rows;
  region_.accesses.push_back(
      {.writes = writes,
       .base = rows < 0 ? base : rows,
       .row = rows < 0 ? -1 : base,
       .offset = base < 0 ? value.polynomial
                          : value.polynomial - Polynomial::Of(base),
       .size = size.polynomial,
       .loops = point.loops,
       .conditions = ConditionsFor(value.polynomial),
       .is_certain = point.is_certain,
       .checks = region_.checks.size(),
       .type = type,
       .obligations = Combine({}, true, value, size).obligations,
       .location = location,
       .member = address->kind == Expr::Kind::kField ? address->name : ""});
  return {static_cast<int>(region_.accesses.size()) - 1,
          ToExpr(value.polynomial, Type::kPointer)};
}

Value Evaluator::Exact(const ExprPtr& expr) {
  Value value = Evaluate(expr);
  if (!value.is_exact && expr->type != Type::kPointer) {
    Oblige(region_, value.polynomial, MinOf(expr->type), MaxOf(expr->type),
           value.obligations);
  }
  value.is_exact = true;
  return value;
}

Value Evaluator::Evaluate(const ExprPtr& expr) {
  if (++steps_ > kMaxSteps) return {};
  std::optional<Value> value;
  switch (expr->kind) {
    case Expr::Kind::kInteger:
      value = {Polynomial::Constant(expr->integer),
               expr->integer >= 0 || IsSigned(expr->type)};
      break;
    case Expr::Kind::kVariable:
      if (point.values.contains(expr->variable)) {
        value = point.values.at(expr->variable);
      }
      break;
    case Expr::Kind::kAddress:
      return ValueOf(privates_.contains(expr->variable)
                         ? privates_.at(expr->variable)
                         : Parameter(expr));
    case Expr::Kind::kField:
      return EvaluateField(*expr);
    case Expr::Kind::kCast:
      value = EvaluateCast(*expr);
      break;
    case Expr::Kind::kUnary:
      if (expr->op == Operator::kNegate) {
        return Evaluate(
            Binary(Operator::kSubtract, Integer(expr->type, 0), expr->args[0]));
      }
      break;
    case Expr::Kind::kBinary:
      value = EvaluateBinary(*expr);
      break;
    case Expr::Kind::kSelect:
      return EvaluateSelect(expr);
    default:
      break;
  }
  return value && value->polynomial.IsTractable() ? *value
                                                  : Atom(Rewrite(expr));
}

Value Evaluator::EvaluateField(const Expr& field) {
  Value value = Evaluate(field.args[0]);
  // A member of one fixed struct is a base of its own, so that its neighbours
  // can be parameters while it is written.
  if (region_.IsInvariant(value.polynomial) && value.obligations.empty()) {
    return ValueOf(
        Parameter(WithArgs(field, {ToExpr(value.polynomial, Type::kPointer)})));
  }
  value.polynomial = value.polynomial + field.integer;
  return value;
}

std::optional<Value> Evaluator::EvaluateCast(const Expr& cast) {
  const ExprPtr& operand = cast.args[0];
  if (IsFloat(operand->type) || cast.type == Type::kPointer)
    return std::nullopt;
  const bool widens = SizeOf(cast.type) > SizeOf(operand->type);
  Value value = widens ? Exact(operand) : Evaluate(operand);
  value.is_exact &= operand->type == Type::kPointer
                        ? SizeOf(cast.type) == 8
                        : Contains(cast.type, operand->type);
  return value;
}

std::optional<Value> Evaluator::EvaluateBinary(const Expr& binary) {
  const Operator op = binary.op;
  if (op == Operator::kDivide || op == Operator::kRemainder) {
    return EvaluateDivision(binary);
  }
  const Expr& right = *binary.args[1];
  const bool is_small = right.kind == Expr::Kind::kInteger &&
                        right.integer >= 0 &&
                        right.integer < (int64_t{1} << 30);
  if (op == Operator::kBitAnd && is_small) {
    const ExprPtr rewritten = Rewrite(Share(binary));
    if (IsInvariant(rewritten)) return std::nullopt;
    Value value = Atom(rewritten);
    region_.symbols.back().kind = Symbol::Kind::kEither;
    region_.symbols.back().b = Polynomial::Constant(right.integer);
    return value;
  }
  if (op == Operator::kShiftRight && is_small && right.integer < 30)
    return EvaluateExactShift(binary);
  const bool shifts =
      op == Operator::kShiftLeft && is_small && right.integer < 30;
  if (op != Operator::kAdd && op != Operator::kSubtract &&
      op != Operator::kMultiply && !shifts) {
    return std::nullopt;
  }
  const Value a = Evaluate(binary.args[0]);
  const Value b = shifts ? Value{Polynomial::Constant(1 << right.integer)}
                         : Evaluate(binary.args[1]);
  // Signed overflow is undefined, so a valid program has none. GCC does define
  // it for shifts.
  const bool is_exact = a.is_exact && b.is_exact && IsSigned(binary.type) &&
                        !signed_wraps_ && !shifts;
  return Combine(op == Operator::kAdd        ? a.polynomial + b.polynomial
                 : op == Operator::kSubtract ? a.polynomial - b.polynomial
                                             : a.polynomial * b.polynomial,
                 is_exact, a, b);
}

std::optional<Value> Evaluator::EvaluateDivision(const Expr& binary) {
  const Value a = Exact(binary.args[0]);
  const Value b = Exact(binary.args[1]);
  const bool is_quotient = binary.op == Operator::kDivide;
  if (region_.IsInvariant(a.polynomial) && region_.IsInvariant(b.polynomial)) {
    return std::nullopt;
  }
  if (is_quotient) {
    if (const auto quotient = SignedQuotient(a, b, binary.type))
      return ValueOf(*quotient);
  }
  const bool is_tracked = is_quotient ? region_.IsMemoryInvariant(a.polynomial)
                                      : region_.IsPure(a.polynomial);
  if (!is_tracked || !region_.IsInvariant(b.polynomial) ||
      !region_.IsBounded(a.polynomial)) {
    if (is_quotient) return std::nullopt;
    // All that is known of a hash's remainder is its size.
    Value value = Atom(Rewrite(Share(binary)));
    Symbol& symbol = region_.symbols[*value.polynomial.Symbols().begin()];
    if (symbol.kind != Symbol::Kind::kUnknown) return value;
    symbol.kind = Symbol::Kind::kEither;
    symbol.b = b.polynomial + -1;
    if (IsSigned(binary.type)) symbol.a = symbol.b * -1;
    Oblige(region_, b.polynomial, 1, MaxOf(Type::kI64), value.obligations);
    return Combine(value.polynomial, true, value, b);
  }
  const auto [whole, rest] =
      SplitMultiples(region_, a.polynomial, b.polynomial);
  if (whole.terms().empty()) return Divide(a, b, binary.type, is_quotient);
  Value value = Combine(is_quotient ? whole : Polynomial(), true, a, b);
  Oblige(region_, a.polynomial, 0, MaxOf(Type::kI64), value.obligations);
  Oblige(region_, b.polynomial, 1, MaxOf(Type::kI64), value.obligations);
  if (rest.terms().empty()) return value;
  // Being no more than the dividend, the rest fits its type.
  Oblige(region_, whole, 0, MaxOf(Type::kI64), value.obligations);
  Oblige(region_, rest, 0, MaxOf(Type::kI64), value.obligations);
  const Value part = region_.IsInvariant(rest)
                         ? Atom(Binary(binary.op, region_.ToExpr(rest),
                                       region_.ToExpr(b.polynomial)))
                         : Divide({rest}, b, binary.type, is_quotient);
  return Combine(value.polynomial + part.polynomial, true, value, part);
}

Value Evaluator::Remainder(const Value& a, const Value& b) {
  if (!region_.IsInvariant(a.polynomial))
    return Divide(a, b, Type::kI64, false);
  return Atom(Binary(Operator::kRemainder, region_.ToExpr(a.polynomial),
                     region_.ToExpr(b.polynomial)));
}

Value Evaluator::Divide(const Value& a, const Value& b, Type type,
                        bool is_quotient) {
  const auto [entry, is_new] =
      quotients_.emplace(std::tuple(a.polynomial, b.polynomial, type),
                         static_cast<int>(region_.symbols.size()));
  const int quotient = entry->second;
  if (is_new) {
    Symbol symbol = {.loops = region_.LoopsOf(a.polynomial),
                     .is_pure = region_.IsPure(a.polynomial),
                     .is_memory_invariant = true,
                     .a = a.polynomial,
                     .b = b.polynomial};
    for (const Operator op : {Operator::kDivide, Operator::kRemainder}) {
      const bool divides = op == Operator::kDivide;
      symbol.kind =
          divides ? Symbol::Kind::kQuotient : Symbol::Kind::kRemainder;
      symbol.partner = divides ? quotient + 1 : quotient;
      symbol.expr =
          Binary(op, ToExpr(a.polynomial, type), ToExpr(b.polynomial, type));
      symbol.name = absl::StrCat("(", region_.Describe(a.polynomial),
                                 divides ? ")/(" : ")%(",
                                 region_.Describe(b.polynomial), ")");
      AddSymbol(symbol);
    }
  }
  Value value = Combine(Polynomial::Of(is_quotient ? quotient : quotient + 1),
                        true, a, b);
  Oblige(region_, a.polynomial, 0, MaxOf(Type::kI64), value.obligations);
  Oblige(region_, b.polynomial, 1, MaxOf(Type::kI64), value.obligations);
  return value;
}

Value Evaluator::EvaluateSelect(const ExprPtr& select) {
  const ExprPtr rewritten = Rewrite(select);
  if (IsInvariant(rewritten) || select->type == Type::kPointer ||
      rewritten->kind != Expr::Kind::kSelect) {
    return Atom(rewritten);
  }
  // C++ views take the largest size_t for "all the rest". No exact value is
  // that.
  const Expr& condition = *select->args[0];
  if (condition.op == Operator::kEqual &&
      condition.args[1]->type == Type::kU64 &&
      IsInteger(condition.args[1], -1) &&
      KeyOf(condition.args[0]) == KeyOf(select->args[2])) {
    return Exact(select->args[2]);
  }
  const bool was_certain = std::exchange(point.is_certain, false);
  Stmts* const out = std::exchange(point.out, nullptr);
  const Value a = Exact(select->args[1]);
  const Value b = Exact(select->args[2]);
  point.is_certain = was_certain;
  point.out = out;
  if (auto chosen = Choose(rewritten->args[0], a, b)) return *chosen;

  Symbol::Kind kind = Symbol::Kind::kEither;
  const Expr& test = *select->args[0];
  if (IsIntegerComparison(test) && test.op < Operator::kEqual) {
    const std::vector<std::string> compared = {KeyOf(test.args[0]),
                                               KeyOf(test.args[1])};
    std::vector<std::string> chosen = {KeyOf(select->args[1]),
                                       KeyOf(select->args[2])};
    if (test.op >= Operator::kGreater) std::swap(chosen[0], chosen[1]);
    if (compared == chosen) kind = Symbol::Kind::kMinimum;
    std::swap(chosen[0], chosen[1]);
    if (compared == chosen) kind = Symbol::Kind::kMaximum;
  }
  const Value value = Atom(rewritten);
  Symbol& symbol = region_.symbols.back();
  symbol.kind = kind;
  symbol.a = a.polynomial;
  symbol.b = b.polynomial;
  return Combine(value.polynomial, true, a, b);
}

bool Evaluator::Require(const ExprPtr& condition, bool truth) {
  const Operator op = condition->op;
  if (op == Operator::kNot) return Require(condition->args[0], !truth);
  const ExprPtr inner = TruthIn(condition);
  if (inner != condition) return Require(inner, truth);
  if (op == (truth ? Operator::kAnd : Operator::kOr)) {
    return Require(condition->args[0], truth) &&
           Require(condition->args[1], truth);
  }
  const ExprPtr rewritten = Rewrite(condition);
  if (IsInvariant(rewritten)) {
    ExprPtr fails = Unary(Operator::kNot, rewritten);
    if (!truth) fails = Unary(Operator::kNot, fails);
    for (const ExprPtr& taken : point.path)
      fails = Binary(Operator::kAnd, taken, fails);
    region_.checks.push_back({Polynomial::Of(Parameter(fails)), 0, 0});
    return true;
  }
  if (!IsIntegerComparison(*condition) || op >= Operator::kEqual ||
      condition->args[0]->type == Type::kPointer) {
    return false;
  }
  const Value a = Exact(condition->args[0]);
  const Value b = Exact(condition->args[1]);
  Obligations all = Combine({}, true, a, b).obligations;
  all.insert(
      {Slack(op, truth, a.polynomial - b.polynomial), 0, MaxOf(Type::kI64)});
  if (!std::ranges::all_of(all, [&](const Obligation& obligation) {
        return region_.IsBounded(obligation.value);
      })) {
    return false;
  }
  region_.checks.insert(region_.checks.end(), all.begin(), all.end());
  return true;
}

bool Evaluator::Assume(const ExprPtr& condition, bool truth) {
  point.is_certain = false;
  const Operator op = condition->op;
  if (op == Operator::kNot) return Assume(condition->args[0], !truth);
  const ExprPtr inner = TruthIn(condition);
  if (inner != condition) return Assume(inner, truth);
  if (op == (truth ? Operator::kAnd : Operator::kOr)) {
    const bool is_whole = Assume(condition->args[0], truth);
    return Assume(condition->args[1], truth) && is_whole;
  }
  if (AssumeMultiple(condition, truth)) return true;
  if (!IsIntegerComparison(*condition) ||
      condition->args[0]->type == Type::kPointer) {
    return false;
  }
  Stmts* const out = std::exchange(point.out, nullptr);
  const Value a = Exact(condition->args[0]);
  const Value b = Exact(condition->args[1]);
  point.out = out;
  const Polynomial excess = a.polynomial - b.polynomial;
  if (!a.obligations.empty() || !b.obligations.empty() ||
      !region_.IsPure(excess))
    return false;
  if (op == (truth ? Operator::kEqual : Operator::kNotEqual)) {
    point.conditions.insert(point.conditions.end(), {excess, excess * -1});
  } else if (op < Operator::kEqual) {
    point.conditions.push_back(Slack(op, truth, excess));
  } else {
    return false;
  }
  return true;
}

}  // namespace sluice::analyzer
