#include "runtime/math/samples.h"

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <type_traits>

namespace sluice::runtime::math {
namespace {

// Where one of the methods, libm's or a routine's, changes its course.
constexpr auto kEdges =
    std::to_array<double>({0,
                           0x1p-1022,
                           0x1p-1002,
                           0x1p-126,
                           0x1p-65,
                           0x1p-60,
                           0x1p-55,
                           0x1p-54,
                           0x1p-29,
                           0x1p-28,
                           0x1p-27,
                           0x1p-26,
                           0.126,
                           0x1.62e43p-3,
                           0.25,
                           0x1.2bec4p-2,
                           0x1.62e43p-2,
                           0x1.a827ap-2,
                           0.5,
                           0x1.0a2b2p-1,
                           0x1.69555p-1,
                           0.84375,
                           0x1.b6p-1,
                           1 - 0x1p-4,
                           1 - 0x1.5b51p-5,
                           1,
                           1,
                           1,
                           0x1.0a2b2p0,
                           1 + 0x1.6ab2p-5,
                           1 + 0x1.09p-4,
                           1.25,
                           0x1.71dcp0,
                           0x1.b2612p0,
                           2,
                           0x1.368fdp1,
                           0x1.6db6ep1,
                           6,
                           22,
                           0x1.3687ap5,
                           40,
                           512,
                           708,
                           746,
                           1076,
                           1e8,
                           0x1p52,
                           std::numeric_limits<double>::infinity()});

// The arguments of the exponential within pow.
template <typename T>
constexpr Domain kExponents = {-20, 20, sizeof(T) == 4 ? 110 : 800,
                               std::numbers::ln2 / (sizeof(T) == 4 ? 64 : 256)};

// Wang Yi's wyrand.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) { state_ = Next(); }

  std::uint64_t Next() {
    state_ += 0xa0761d6478bd642f;
    const auto product = __uint128_t{state_} * (state_ ^ 0xe7037ed1a0b428db);
    return static_cast<std::uint64_t>(product ^ (product >> 64));
  }
  int Below(int end) { return static_cast<int>(Next() % end); }
  double Between(double low, double high) {
    return low + ((high - low) * static_cast<double>(Next() >> 11) * 0x1p-53);
  }
  double OfAnySize(double low, double high) {
    return std::exp2(Between(std::log2(low), std::log2(high)));
  }

 private:
  std::uint64_t state_;
};

struct Centre {
  double value;
  bool is_hard = false;
};

Centre DrawCentre(const Domain& domain, Random& random) {
  const double sign = random.Below(domain.low < 0 ? 2 : 32) == 0 ? -1 : 1;
  const int kind = random.Below(32);
  if (kind < 14) return {random.Between(domain.low, domain.high)};
  if (kind < 22) return {sign * random.OfAnySize(0x1p-8, domain.largest)};
  if (kind < 27) return {sign * random.OfAnySize(0x1p-64, domain.high)};
  if (kind < 28) return {sign * random.OfAnySize(0x1p-1074, 0x1p1023)};
  if (kind < 30) return {sign * kEdges[random.Below(kEdges.size())], true};
  const double most = std::fmin(domain.largest / domain.step, 0x1p28);
  return {sign * std::round(random.OfAnySize(1, most)) * domain.step, true};
}

// Numbers around the centre. Short ones have their last bits cleared.
template <typename T>
void Scatter(Centre centre, bool is_short, Random& random,
             std::array<T, kBlockSize>& numbers) {
  using Word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  constexpr int kDigits = std::numeric_limits<T>::digits;
  const auto first = std::bit_cast<Word>(static_cast<T>(centre.value));
  const int spread = kDigits - random.Below(kDigits / (centre.is_hard ? 1 : 2));
  const Word kept = ~Word{0} << (is_short ? random.Below(kDigits) : 0);
  Random own(random.Next());
  for (T& number : numbers) {
    const auto offset = static_cast<std::int64_t>(own.Next()) >> (63 - spread);
    number = std::bit_cast<T>(static_cast<Word>((first + offset) & kept));
  }
}

}  // namespace

template <typename T>
bool DrawBlock(const Function& function, std::uint64_t number,
               Block<T>& block) {
  Random random(number);
  const bool is_short = random.Below(32) == 0;
  const Centre x = DrawCentre(function.domain, random);
  Scatter(x, is_short, random, block.x);
  if (!function.is_power) return is_short || x.is_hard;

  if (random.Below(x.value < 0 ? 1 : 16) == 0) {
    const int halves = random.Below(8) == 0 ? 1 : 2;
    block.y.fill(static_cast<T>((random.Below(33) - 16) * halves) / 2);
    // Few floats have such an exponent, so the pairs would repeat.
    return is_short || x.is_hard || function.is_float;
  }
  const Centre product = DrawCentre(kExponents<T>, random);
  // The product is then as near to its hard case as the exponent's steps allow.
  if (product.is_hard) block.x.fill(block.x[0]);
  const double base = product.is_hard ? block.x[0] : x.value;
  Scatter({product.value / std::log(std::fabs(base)), product.is_hard},
          is_short, random, block.y);
  return is_short || x.is_hard || product.is_hard;
}

template bool DrawBlock(const Function&, std::uint64_t, Block<float>&);
template bool DrawBlock(const Function&, std::uint64_t, Block<double>&);

}  // namespace sluice::runtime::math
