#include "analyzer/analysis/polynomial.h"

#include <gtest/gtest.h>

#include <random>

namespace sluice::analyzer {
namespace {

constexpr int kSymbols = 3;

Polynomial RandomPolynomial(std::mt19937& random) {
  Polynomial sum;
  for (int term = 0; term < 4; ++term) {
    Monomial monomial(random() % 3);
    for (int& symbol : monomial) symbol = static_cast<int>(random() % kSymbols);
    sum = sum + Polynomial::Term(monomial, static_cast<int>(random() % 19) - 9);
  }
  return sum;
}

int64_t ValueAt(Polynomial value, const std::vector<int>& point) {
  for (int symbol = 0; symbol < kSymbols; ++symbol) {
    value = value.Substitute(symbol, Polynomial::Constant(point[symbol]));
  }
  return value.AsConstant().value();
}

TEST(Polynomial, ArithmeticAgreesWithItsValues) {
  std::mt19937 random(1);
  for (int i = 0; i < 200; ++i) {
    const Polynomial a = RandomPolynomial(random);
    const Polynomial b = RandomPolynomial(random);
    const std::vector<int> point = {i % 7 - 3, i % 11, -5};
    EXPECT_EQ(ValueAt(a * b, point), ValueAt(a, point) * ValueAt(b, point));
    EXPECT_EQ(ValueAt(a - b, point), ValueAt(a, point) - ValueAt(b, point));
  }
}

TEST(Polynomial, ASquareHasNoSlope) {
  const Polynomial x = Polynomial::Of(0);
  const Polynomial y = Polynomial::Of(1);
  EXPECT_EQ((x * y * 3 + x + 7).Slope(0), y * 3 + 1);
  EXPECT_EQ((x * x).Slope(0), std::nullopt);
}

TEST(Polynomial, OverflowIsNeverForgotten) {
  const Polynomial large = Polynomial::Constant(int64_t{1} << 40);
  const Polynomial square = large * large;
  EXPECT_TRUE(large.IsTractable());
  EXPECT_FALSE((square + square * -1).IsTractable());
}

}  // namespace
}  // namespace sluice::analyzer
