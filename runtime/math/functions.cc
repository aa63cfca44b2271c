#include "runtime/math/functions.h"

#include <cmath>
#include <numbers>
#include <type_traits>
#include <vector>

namespace sluice::runtime::math {
namespace {

template <typename T, auto kFunction, int kHalf>
T OneLane(T x, T y) {
  if constexpr (std::is_invocable_v<decltype(kFunction), T>) {
    return kFunction(x);
  } else if constexpr (std::is_invocable_v<decltype(kFunction), T, T>) {
    return kFunction(x, y);
  } else {
    T halves[2];
    kFunction(x, &halves[0], &halves[1]);
    return halves[kHalf];
  }
}

template <typename T>
using OfOne = T (*)(T);
template <typename T>
using OfTwo = T (*)(T, T);
template <typename T>
using Paired = void (*)(T, T*, T*);

template <template <typename> typename Form, Form<float> kOfFloats,
          Form<double> kOfDoubles, int kHalf = 0>
void AddBoth(std::vector<Function>& all, const std::string& name,
             const Domain& domain) {
  const auto erased = [](auto function) {
    return reinterpret_cast<sluice_function>(function);
  };
  const bool is_power = std::is_same_v<Form<float>, OfTwo<float>>;
  all.push_back({name + "f", erased(kOfFloats),
                 erased(&OneLane<float, kOfFloats, kHalf>), true, is_power,
                 domain});
  all.push_back({name, erased(kOfDoubles),
                 erased(&OneLane<double, kOfDoubles, kHalf>), false, is_power,
                 domain});
}

}  // namespace

std::span<const Function> Functions() {
  static const std::vector<Function> functions = [] {
    constexpr double kLn2 = std::numbers::ln2;
    constexpr Domain kLogarithm = {0, 4, 0x1p1023, 0x1p-9};
    constexpr Domain kWave = {-8, 8, 2e8, std::numbers::pi / 4};
    std::vector<Function> all;
    AddBoth<OfOne, ::expf, ::exp>(all, "exp", {-20, 20, 800, kLn2 / 256});
    AddBoth<OfOne, ::exp2f, ::exp2>(all, "exp2", {-20, 20, 1100, 0x1p-8});
    AddBoth<OfOne, ::expm1f, ::expm1>(all, "expm1", {-5, 5, 800, kLn2 / 2});
    AddBoth<OfOne, ::logf, ::log>(all, "log", kLogarithm);
    AddBoth<OfOne, ::log2f, ::log2>(all, "log2", kLogarithm);
    AddBoth<OfOne, ::log1pf, ::log1p>(all, "log1p", {-1, 4, 0x1p60, 1});
    AddBoth<OfTwo, ::powf, ::pow>(all, "pow", {0, 4, 0x1p120, 0x1p-9});
    AddBoth<OfOne, ::tanhf, ::tanh>(all, "tanh", {-4, 4, 30, kLn2 / 4});
    AddBoth<OfOne, ::erff, ::erf>(all, "erf", {-4, 4, 8, 0x1p-5});
    AddBoth<OfOne, ::sinf, ::sin>(all, "sin", kWave);
    AddBoth<OfOne, ::cosf, ::cos>(all, "cos", kWave);
    AddBoth<Paired, ::sincosf, ::sincos, 0>(all, "paired_sin", kWave);
    AddBoth<Paired, ::sincosf, ::sincos, 1>(all, "paired_cos", kWave);
    return all;
  }();
  return functions;
}

}  // namespace sluice::runtime::math
