#include "analyzer/analysis/polynomial.h"

#include <algorithm>
#include <iterator>
#include <numeric>

namespace sluice::analyzer {
namespace {

constexpr int64_t kMaxCoefficient = int64_t{1} << 48;
constexpr size_t kMaxTerms = 48;
constexpr size_t kMaxDegree = 10;

}  // namespace

Polynomial Polynomial::Term(Monomial monomial, int64_t coefficient) {
  std::ranges::sort(monomial);
  Polynomial result;
  result.Add(monomial, coefficient);
  return result;
}

void Polynomial::Add(const Monomial& monomial, int64_t coefficient) {
  int64_t& sum = terms_[monomial];
  if (__builtin_add_overflow(sum, coefficient, &sum) || sum > kMaxCoefficient ||
      sum < -kMaxCoefficient) {
    sum = kMaxCoefficient;
    saturated_ = true;
  }
  if (sum == 0) terms_.erase(monomial);
}

int64_t Polynomial::CoefficientOf(const Monomial& monomial) const {
  const auto found = terms_.find(monomial);
  return found == terms_.end() ? 0 : found->second;
}

std::optional<int64_t> Polynomial::AsConstant() const {
  if (saturated_ || terms_.size() != terms_.count({})) return std::nullopt;
  return CoefficientOf({});
}

std::set<int> Polynomial::Symbols() const {
  std::set<int> symbols;
  for (const auto& [monomial, coefficient] : terms_) {
    symbols.insert(monomial.begin(), monomial.end());
  }
  return symbols;
}

bool Polynomial::Has(int symbol) const { return Symbols().contains(symbol); }

std::optional<Polynomial> Polynomial::Slope(int symbol) const {
  Polynomial slope;
  for (const auto& [monomial, coefficient] : terms_) {
    Monomial rest = monomial;
    const size_t power = std::erase(rest, symbol);
    if (power > 1) return std::nullopt;
    if (power == 1) slope.Add(rest, coefficient);
  }
  return slope;
}

Polynomial Polynomial::Substitute(int symbol, const Polynomial& value) const {
  Polynomial result;
  result.saturated_ = saturated_;
  for (const auto& [monomial, coefficient] : terms_) {
    Monomial rest = monomial;
    size_t power = std::erase(rest, symbol);
    Polynomial term = Term(rest, coefficient);
    for (; power > 0; --power) term = term * value;
    result = result + term;
  }
  return result;
}

int64_t Polynomial::Content() const {
  int64_t content = 0;
  for (const auto& [monomial, coefficient] : terms_)
    content = std::gcd(content, coefficient);
  return content;
}

std::map<Monomial, Polynomial> Polynomial::Collect(
    const std::function<bool(int)>& is_fixed) const {
  std::map<Monomial, Polynomial> factors;
  for (const auto& [monomial, coefficient] : terms_) {
    Monomial fixed;
    Monomial varying;
    for (const int symbol : monomial)
      (is_fixed(symbol) ? fixed : varying).push_back(symbol);
    factors[varying].Add(fixed, coefficient);
  }
  return factors;
}

bool Polynomial::IsTractable() const {
  return !saturated_ && terms_.size() <= kMaxTerms &&
         std::ranges::all_of(terms_, [](const auto& term) {
           return term.first.size() <= kMaxDegree;
         });
}

Polynomial operator+(Polynomial a, const Polynomial& b) {
  a.saturated_ |= b.saturated_;
  for (const auto& [monomial, coefficient] : b.terms_) {
    a.Add(monomial, coefficient);
  }
  return a;
}

Polynomial operator/(const Polynomial& a, int64_t b) {
  Polynomial quotient;
  for (const auto& [monomial, coefficient] : a.terms_)
    quotient.Add(monomial, coefficient / b);
  return quotient;
}

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
  Polynomial product;
  product.saturated_ = a.saturated_ || b.saturated_;
  for (const auto& [left, x] : a.terms_) {
    for (const auto& [right, y] : b.terms_) {
      Monomial monomial;
      std::ranges::merge(left, right, std::back_inserter(monomial));
      int64_t coefficient = 0;
      product.saturated_ |= __builtin_mul_overflow(x, y, &coefficient);
      product.Add(monomial, coefficient);
    }
  }
  return product;
}

}  // namespace sluice::analyzer
