#include "analyzer/report/bounds.h"

#include <algorithm>

namespace sluice::analyzer {

std::optional<Polynomial> Divide(const Polynomial& value, int64_t divisor) {
  if (value.Content() % divisor != 0) return std::nullopt;
  return value / divisor;
}

std::optional<Bounds> Bounder::Of(const Polynomial& value) {
  const auto least = Extreme(value, false);
  const auto most = Extreme(value, true);
  if (!least || !most) return std::nullopt;
  return Bounds{*least, *most};
}

std::optional<Bounds> Bounder::OfBytes(const Access& access,
                                       const Polynomial& offset) {
  const auto first = Extreme(offset, false);
  const auto last = Extreme(offset + access.size + -1, true);
  if (!first || !last) return std::nullopt;
  return Bounds{*first, *last};
}

bool Bounder::Assume(const Polynomial& value) {
  return std::ranges::all_of(value.Symbols(), [&](int symbol) {
    const Symbol::Kind kind = region_.symbols[symbol].kind;
    if (kind == Symbol::Kind::kParameter) assumed_.insert(symbol);
    return kind == Symbol::Kind::kParameter || kind == Symbol::Kind::kCounter ||
           region_.symbols[symbol].partner >= 0;
  });
}

Polynomial Bounder::Known(Polynomial value) const {
  for (const int symbol : value.Symbols()) {
    if (!values_.contains(symbol)) continue;
    value = value.Substitute(symbol, Polynomial::Constant(values_.at(symbol)));
  }
  return value;
}

// Symbols go innermost first, which keeps i + j below n where j < n - i.
std::optional<Polynomial> Bounder::Extreme(Polynomial value, bool most) {
  while (value.IsTractable()) {
    value = Known(value);
    std::set<int> varying = value.Symbols();
    std::erase_if(varying, [&](int s) { return region_.IsParameter(s); });
    if (varying.empty()) {
      return value.IsTractable() ? std::optional(value) : std::nullopt;
    }
    const int symbol = *varying.rbegin();
    const auto slope = value.Slope(symbol);
    if (!slope || !Assume(*slope)) break;
    value = value.Substitute(symbol, {});
    for (const int64_t sign : {1, -1}) {
      Polynomial factor;
      for (const auto& [monomial, coefficient] : slope->terms()) {
        if (coefficient * sign < 0) continue;
        factor = factor + Polynomial::Term(monomial, coefficient * sign);
      }
      if (factor.terms().empty()) continue;
      const auto part = Scaled(factor, symbol, most == (sign > 0));
      if (!part) return std::nullopt;
      value = value + *part * sign;
    }
  }
  return std::nullopt;
}

std::optional<Polynomial> Bounder::Scaled(const Polynomial& factor, int index,
                                          bool most) {
  const Symbol& symbol = region_.symbols[index];
  switch (symbol.kind) {
    case Symbol::Kind::kCounter:
      return most ? ScaledCount(factor, region_.loops[*symbol.loops.begin()])
                  : Polynomial();
    case Symbol::Kind::kRemainder:
      return most ? factor * (symbol.b + -1) : Polynomial();
    case Symbol::Kind::kQuotient: {
      if (!most && !symbol.IsSignedQuotient()) return Polynomial();
      const auto dividend = Extreme(symbol.a, most);
      const int64_t divisor = Known(symbol.b).AsConstant().value_or(0);
      if (!dividend || !dividend->AsConstant() || divisor < 1) break;
      return factor * (*dividend->AsConstant() / divisor);
    }
    case Symbol::Kind::kMinimum:
    case Symbol::Kind::kMaximum:
    case Symbol::Kind::kEither: {
      const auto a = Extreme(symbol.a, most);
      const auto b = Extreme(symbol.b, most);
      if (!a || !b) break;
      const bool takes_larger = symbol.kind == Symbol::Kind::kEither
                                    ? most
                                    : symbol.kind == Symbol::Kind::kMaximum;
      if (const auto excess = (*a - *b).AsConstant()) {
        return factor * ((*excess > 0) == takes_larger ? *a : *b);
      }
      // A minimum is at most either side.
      if (takes_larger == most) break;
      return factor * (region_.IsInvariant(symbol.a) ? *a : *b);
    }
    default:
      break;
  }
  return std::nullopt;
}

std::optional<Polynomial> Bounder::ScaledCount(const Polynomial& factor,
                                               const Loop& loop) {
  for (const Polynomial& limit : loop.limits) {
    if (!region_.IsBounded(limit)) continue;
    const Polynomial last = Known(limit) + -1;
    if (const auto known = last.AsConstant())
      return factor * (*known / loop.step);
    return Divide(factor, loop.step).value_or(factor) * last;
  }
  return std::nullopt;
}

}  // namespace sluice::analyzer
