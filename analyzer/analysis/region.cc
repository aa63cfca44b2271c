#include "analyzer/analysis/region.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace sluice::analyzer {

Comb::Comb(const Access& access)
    : start(access.offset.CoefficientOf({})),
      size(access.size.AsConstant().value_or(0)) {
  for (const auto& [monomial, coefficient] : access.offset.terms()) {
    if (!monomial.empty()) period = std::gcd(period, coefficient);
  }
}

bool Comb::Meets(const Comb& other) const {
  if (size <= 0 || other.size <= 0) return true;
  const int64_t common = std::gcd(period, other.period);
  const int64_t gap = other.start - start;
  if (common == 0) return gap < size && -gap < other.size;
  const int64_t ahead = ((gap % common) + common) % common;
  return ahead < size || ahead + other.size > common;
}

Polynomial Region::AddParameter(const Variable* variable) {
  const int index = static_cast<int>(symbols.size());
  symbol_of_variable[variable] = index;
  symbols.push_back({.kind = Symbol::Kind::kParameter,
                     .expr = Read(variable),
                     .name = variable->name,
                     .is_pure = true,
                     .is_memory_invariant = true});
  return Polynomial::Of(index);
}

bool Region::IsParameter(int symbol) const {
  return symbol >= 0 && symbols[symbol].kind == Symbol::Kind::kParameter;
}

bool Region::IsInvariant(const Polynomial& value) const {
  return std::ranges::all_of(value.Symbols(),
                             [&](int symbol) { return IsParameter(symbol); });
}

bool Region::IsInvariant(const ExprPtr& expr) const {
  return !Any(expr, [&](const Expr& part) {
    return ReadsMemory(part) ||
           (part.variable != nullptr && !IsParameter(SymbolOf(part.variable)));
  });
}

std::set<int> Region::LoopsOf(const Polynomial& value) const {
  std::set<int> all;
  for (const int index : value.Symbols())
    all.insert(symbols[index].loops.begin(), symbols[index].loops.end());
  return all;
}

bool Region::Varies(const Polynomial& value, int loop) const {
  return std::ranges::any_of(value.Symbols(), [&](int symbol) {
    return symbols[symbol].loops.contains(loop);
  });
}

bool Region::Moves(const Access& access, int loop) const {
  return Varies(access.offset, loop) ||
         (access.row >= 0 && symbols[access.row].loops.contains(loop));
}

bool Region::IsPure(const Polynomial& value) const {
  return std::ranges::all_of(
      value.Symbols(), [&](int symbol) { return symbols[symbol].is_pure; });
}

bool Region::IsMemoryInvariant(const Polynomial& value) const {
  return std::ranges::all_of(value.Symbols(), [&](int symbol) {
    return symbols[symbol].is_memory_invariant;
  });
}

bool Region::HasInvariantLimits(int loop) const {
  return !loops[loop].limits.empty() &&
         std::ranges::all_of(loops[loop].limits,
                             [&](const auto& l) { return IsInvariant(l); });
}

int Region::SymbolOf(const Variable* variable) const {
  const auto found = symbol_of_variable.find(variable);
  return found == symbol_of_variable.end() ? -1 : found->second;
}

bool Region::IsBounded(const Polynomial& value) const {
  return std::ranges::all_of(value.Symbols(), [&](int index) {
    const Symbol& symbol = symbols[index];
    switch (symbol.kind) {
      case Symbol::Kind::kParameter:
        return true;
      case Symbol::Kind::kCounter:
        return std::ranges::any_of(loops[*symbol.loops.begin()].limits,
                                   [&](const auto& l) { return IsBounded(l); });
      case Symbol::Kind::kQuotient:
        return IsBounded(symbol.a);
      case Symbol::Kind::kRemainder:
        return IsBounded(symbol.b);
      case Symbol::Kind::kMinimum:
      case Symbol::Kind::kMaximum:
      case Symbol::Kind::kEither:
        return IsBounded(symbol.a) && IsBounded(symbol.b);
      default:
        return CanInspect(symbol) || symbol.is_surveyed ||
               SizeOf(symbol.expr->type) <= 2;
    }
  });
}

bool Region::CanInspect(const Symbol& symbol) const {
  return symbol.is_memory_invariant && !symbol.is_pure &&
         std::ranges::all_of(symbol.loops, [&](int loop) {
           return !loops[loop].breaks &&
                  IsBounded(Polynomial::Of(loops[loop].counter));
         });
}

bool Region::IsBounded(const Access& access) const {
  if (access.base < 0) return false;
  const Symbol& base = symbols[access.base];
  const bool is_known = access.row >= 0 ? CanInspect(symbols[access.row])
                                        : base.kind == Symbol::Kind::kParameter;
  return is_known && (base.bytes > 0 ||
                      (IsBounded(access.offset) && IsBounded(access.size)));
}

bool Region::NeedsSurvey(const Polynomial& value) const {
  return std::ranges::any_of(SymbolsUnder(value), [&](int index) {
    return symbols[index].is_surveyed;
  });
}

bool Region::IsPrivate(const Access& access) const {
  return access.base >= 0 &&
         symbols[access.base].kind == Symbol::Kind::kPrivate;
}

bool Region::IsSlice(const Access& access) const {
  return access.base >= 0 && symbols[access.base].kind == Symbol::Kind::kSlice;
}

bool Region::IsWritten(int base) const { return written_bases.contains(base); }

std::vector<Polynomial> Region::PathOf(const Access& access) const {
  if (access.row < 0) return {};
  const Access& source = accesses[symbols[access.row].source];
  std::vector<Polynomial> path = PathOf(source);
  path.push_back(source.offset);
  return path;
}

std::set<int> Region::SymbolsUnder(const Polynomial& value) const {
  std::set<int> found;
  std::vector<Polynomial> pending = {value};
  while (!pending.empty()) {
    const std::set<int> next = pending.back().Symbols();
    pending.pop_back();
    for (const int index : next) {
      if (!found.insert(index).second) continue;
      const Symbol& symbol = symbols[index];
      pending.insert(pending.end(), {symbol.a, symbol.b});
      if (symbol.kind == Symbol::Kind::kCounter) {
        std::ranges::copy(loops[*symbol.loops.begin()].limits,
                          std::back_inserter(pending));
      } else if (symbol.kind == Symbol::Kind::kLoaded &&
                 symbol.is_memory_invariant) {
        const Access& source = accesses[symbol.source];
        pending.push_back(source.offset);
        if (source.row >= 0) pending.push_back(Polynomial::Of(source.row));
      }
    }
  }
  return found;
}

std::set<Polynomial> Region::GuardedValues() const {
  std::set<Polynomial> values;
  const auto add = [&](const auto& obligations) {
    for (const Obligation& obligation : obligations)
      values.insert(obligation.value);
  };
  add(checks);
  add(result_obligations);
  for (const int index : AccessesIn(body)) {
    const Access& access = accesses[index];
    add(access.obligations);
    if (!IsPrivate(access)) values.insert({access.offset, access.size});
  }
  for (const Loop& loop : loops) {
    if (!loop.is_real) continue;
    add(loop.obligations);
    values.insert(loop.limits.begin(), loop.limits.end());
  }
  return values;
}

std::set<int> Region::GuardedAccesses() const {
  std::set<int> guarded = AccessesIn(body);
  guarded.merge(AccessesIn(deferred));
  std::erase_if(guarded, [&](int index) {
    return IsPrivate(accesses[index]) || IsSlice(accesses[index]);
  });
  for (const Polynomial& value : GuardedValues()) {
    for (const int index : SymbolsUnder(value)) {
      const Symbol& symbol = symbols[index];
      if (symbol.kind == Symbol::Kind::kLoaded && CanInspect(symbol))
        guarded.insert(symbol.source);
    }
  }
  return guarded;
}

Obligations Region::AccessObligations() const {
  Obligations all;
  for (const int index : AccessesIn(body)) {
    all.merge(Obligations(accesses[index].obligations));
    for (const int loop : accesses[index].loops)
      all.merge(Obligations(loops[loop].obligations));
  }
  return all;
}

void Region::Assume(const Polynomial& parameter, int64_t value) {
  const Obligation equality = {parameter, value, value};
  if (assumptions.insert(equality).second) checks.push_back(equality);
}

bool Region::HasLocalVector() const {
  return HasAssertions() &&
         std::ranges::any_of(symbols, [](const Symbol& symbol) {
           return symbol.kind == Symbol::Kind::kPrivate && symbol.bytes == 0;
         });
}

bool Region::HasRows() const {
  return std::ranges::any_of(
      GuardedAccesses(), [&](int index) { return accesses[index].row >= 0; });
}

bool Region::MayWritePointers() const {
  const auto writes = [&](const Stmt& stmt) {
    if (stmt.access >= 0 && IsPrivate(accesses[stmt.access])) return false;
    return stmt.kind == Stmt::Kind::kCopy ||
           (stmt.kind == Stmt::Kind::kStore &&
            stmt.value->type == Type::kPointer);
  };
  return Any(body, writes) || Any(deferred, writes);
}

ExprPtr Region::ToExpr(const Polynomial& value) const {
  ExprPtr sum;
  for (const auto& [monomial, coefficient] : value.terms()) {
    ExprPtr term;
    for (const int symbol : monomial) {
      const ExprPtr factor = Cast(Type::kI64, symbols[symbol].expr);
      term = term ? Binary(Operator::kMultiply, term, factor) : factor;
    }
    const ExprPtr scale = Integer(Type::kI64, coefficient);
    if (!term) {
      term = scale;
    } else if (coefficient != 1) {
      term = Binary(Operator::kMultiply, term, scale);
    }
    sum = sum ? Binary(Operator::kAdd, sum, term) : term;
  }
  return sum ? sum : Integer(Type::kI64, 0);
}

std::optional<int64_t> Region::ConstantCount(int loop) const {
  const Loop& info = loops[loop];
  if (info.limits.size() != 1) return std::nullopt;
  const auto limit = info.limits.front().AsConstant();
  if (!limit) return std::nullopt;
  return (*limit + info.step - 1) / info.step;
}

static std::string SumText(const Polynomial& value,
                           const std::function<std::string(int)>& name_of) {
  std::string text;
  for (const auto& [monomial, coefficient] : value.terms()) {
    std::vector<std::string> factors;
    if (std::abs(coefficient) != 1 || monomial.empty()) {
      factors.push_back(absl::StrCat(std::abs(coefficient)));
    }
    for (const int symbol : monomial) factors.push_back(name_of(symbol));
    const char* plus = text.empty() ? "" : " + ";
    const char* minus = text.empty() ? "-" : " - ";
    absl::StrAppend(&text, coefficient < 0 ? minus : plus,
                    absl::StrJoin(factors, "*"));
  }
  return text.empty() ? "0" : text;
}

std::string Region::Describe(const Polynomial& value) const {
  return SumText(value, [&](int symbol) { return symbols[symbol].name; });
}

std::string Region::Spell(const Polynomial& value) const {
  return SumText(value, [&](int index) {
    if (symbols[index].kind != Symbol::Kind::kLoaded)
      return symbols[index].name;
    const Access& load = accesses[symbols[index].source];
    const int64_t stride = load.member.empty()
                               ? SizeOf(load.type)
                               : std::max<int64_t>(Comb(load).period, 1);
    return absl::StrCat(
        load.row >= 0 ? Spell(Polynomial::Of(load.row)) : NameOf(load), "[",
        Spell(load.offset / stride), "]", load.member.empty() ? "" : ".",
        load.member);
  });
}

std::string Region::Describe(const ExprPtr& expr) const {
  switch (expr->kind) {
    case Expr::Kind::kInteger:
      return absl::StrCat(expr->integer);
    case Expr::Kind::kVariable:
    case Expr::Kind::kAddress: {
      const int symbol = SymbolOf(expr->variable);
      return symbol >= 0 ? symbols[symbol].name : expr->variable->name;
    }
    case Expr::Kind::kCast:
      return Describe(expr->args[0]);
    case Expr::Kind::kField: {
      const std::string whole = Describe(expr->args[0]);
      const int symbol = SymbolOf(expr->args[0]->variable);
      const Expr* source =
          symbol < 0 ? nullptr : symbols[symbol].definition.get();
      const bool is_reference = source != nullptr &&
                                source->variable != nullptr &&
                                !source->variable->lvalue.empty();
      const bool is_object =
          symbol < 0 || symbols[symbol].object != nullptr || is_reference ||
          (source != nullptr && source->kind == Expr::Kind::kField);
      return absl::StrCat(whole, is_object ? "." : "->", expr->name);
    }
    case Expr::Kind::kLoad: {
      // An address that is a sum starts with its base.
      const ExprPtr& address = expr->args[0];
      return address->kind == Expr::Kind::kBinary
                 ? Describe(address->args[0]) + "[...]"
                 : Describe(address);
    }
    default:
      return expr->type == Type::kPointer && expr->kind == Expr::Kind::kBinary
                 ? Describe(expr->args[0]) + "[...]"
                 : "(...)";
  }
}

std::string Region::NameOf(const Access& access) const {
  const bool is_named = access.base >= 0 && !symbols[access.base].name.empty();
  return is_named ? symbols[access.base].name : "a computed address";
}

std::set<int> AccessesIn(StmtSpan stmts) {
  std::set<int> accesses;
  Visit(stmts, [&](const Stmt& stmt) {
    accesses.insert({stmt.access, stmt.source_access});
  });
  VisitExprs(stmts, [&](const Expr& expr) { accesses.insert(expr.access); });
  accesses.erase(-1);
  return accesses;
}

std::set<int> AccessesIn(const ExprPtr& expr) {
  std::set<int> accesses;
  Visit(expr, [&](const Expr& part) { accesses.insert(part.access); });
  accesses.erase(-1);
  return accesses;
}

}  // namespace sluice::analyzer
