// Subscripts such as b*T*C + t*C + i are not affine, but they are polynomials.
// These have integer coefficients, over numbered symbols.
#ifndef SLUICE_ANALYZER_ANALYSIS_POLYNOMIAL_H_
#define SLUICE_ANALYZER_ANALYSIS_POLYNOMIAL_H_

#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

namespace sluice::analyzer {

// A product of symbols, sorted. The empty one is 1.
using Monomial = std::vector<int>;

class Polynomial {
 public:
  Polynomial() = default;
  static Polynomial Constant(int64_t value) { return Term({}, value); }
  static Polynomial Of(int symbol) { return Term({symbol}, 1); }
  static Polynomial Term(Monomial monomial, int64_t coefficient);

  // No coefficient is zero.
  const std::map<Monomial, int64_t>& terms() const { return terms_; }
  int64_t CoefficientOf(const Monomial& monomial) const;
  std::optional<int64_t> AsConstant() const;
  std::set<int> Symbols() const;
  bool Has(int symbol) const;

  // The `a` in a * symbol + b. Absent if the symbol has a higher power.
  std::optional<Polynomial> Slope(int symbol) const;
  Polynomial Substitute(int symbol, const Polynomial& value) const;
  // The greatest common divisor of the coefficients.
  int64_t Content() const;
  // By each product of the symbols that are not fixed: its factor, which holds
  // the others.
  std::map<Monomial, Polynomial> Collect(
      const std::function<bool(int)>& is_fixed) const;

  // Coefficients saturate rather than wrap, and a polynomial that has come near
  // that, or has grown long, is not tractable. Only tractable ones are exact.
  bool IsTractable() const;

  friend Polynomial operator+(Polynomial a, const Polynomial& b);
  friend Polynomial operator*(const Polynomial& a, const Polynomial& b);
  // Rounds each coefficient towards zero.
  friend Polynomial operator/(const Polynomial& a, int64_t b);
  friend Polynomial operator+(const Polynomial& a, int64_t b) {
    return a + Constant(b);
  }
  friend Polynomial operator*(const Polynomial& a, int64_t b) {
    return a * Constant(b);
  }
  friend Polynomial operator-(const Polynomial& a, const Polynomial& b) {
    return a + b * -1;
  }
  friend auto operator<=>(const Polynomial&, const Polynomial&) = default;

 private:
  void Add(const Monomial& monomial, int64_t coefficient);

  std::map<Monomial, int64_t> terms_;
  bool saturated_ = false;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_ANALYSIS_POLYNOMIAL_H_
