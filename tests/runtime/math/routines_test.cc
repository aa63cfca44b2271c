// The routines against this machine's libm. Those that it has no verdict for
// need only be close.
#include "runtime/math/routines.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>
#include <cfenv>
#include <cmath>
#include <limits>
#include <tuple>

#include "runtime/base/thread_state.h"
#include "runtime/math/check.h"
#include "runtime/math/samples.h"
#include "runtime/math/verdicts.h"

namespace sluice::runtime::math {
namespace {

using testing::HasSubstr;

Method KnownMethodOf(const Function& function) {
  Method known;
  const auto libm = LibmFunction::At(function.address);
  for (const int bytes : {64, 32, 16}) {
    if (const Routine* routine =
            libm ? libm->FindRoutine(function.name, bytes) : nullptr)
      known.push_back(routine);
  }
  return known;
}

template <typename T>
T Scalar(const Function& function, T x, T y) {
  return reinterpret_cast<T (*)(T, T)>(function.lane)(x, y);
}

template <typename T>
void ExpectClose(const Function& function, const Routine& routine) {
  Block<T> block = {};
  std::array<T, kBlockSize> results = {};
  for (int number = 0; number < 100; ++number) {
    DrawBlock(function, number, block);
    routine.apply(routine.code, function.lane, block.x.data(), block.y.data(),
                  results.data(), sizeof results);
    for (int i = 0; i < kBlockSize; ++i) {
      const T expected = Scalar(function, block.x[i], block.y[i]);
      if (results[i] == expected ||
          (std::isnan(results[i]) && std::isnan(expected)))
        continue;
      ASSERT_LE(std::abs((results[i] / expected) - 1),
                4 * std::numeric_limits<T>::epsilon())
          << routine.function << " " << routine.method << " " << std::hexfloat
          << block.x[i] << " " << block.y[i];
    }
  }
}

TEST(Routines, EveryMethodIsCloseToAnyLibm) {
  for (const Function& function : Functions()) {
    EXPECT_EQ(MethodsOf(function).empty(),
              RoutinesFor(16).empty() && RoutinesFor(32).empty());
    for (const Method& method : MethodsOf(function)) {
      for (const Routine* routine : method) {
        (function.is_float ? ExpectClose<float>
                           : ExpectClose<double>)(function, *routine);
      }
    }
  }
}

class KnownRoutines : public testing::Test {
 protected:
  void SetUp() override {
    for (const Function& function : Functions()) {
      if (!KnownMethodOf(function).empty()) known_.push_back(function);
    }
    if (known_.empty()) GTEST_SKIP() << "no routine is known for this libm";
  }
  const std::vector<Function>& known() const { return known_; }

 private:
  std::vector<Function> known_;
};

TEST_F(KnownRoutines, PassTheQuickCheck) {
  for (const Function& function : known()) {
    const Finding finding =
        Check(function, KnownMethodOf(function), kQuickCheck, 2);
    EXPECT_EQ(finding.difference, "") << function.name;
    EXPECT_GE(finding.compared, kQuickCheck.samples) << function.name;
  }
}

// The bits of the result, errno and the flags.
template <typename T>
auto Observe(const auto& compute) {
  const SavedState saved;
  std::feclearexcept(FE_ALL_EXCEPT);
  std::feraiseexcept(FE_INEXACT);
  errno = 0;
  const T result = compute();
  return std::tuple(std::bit_cast<std::array<char, sizeof(T)>>(result), errno,
                    std::fetestexcept(FE_ALL_EXCEPT));
}

// One lane at a time, so that no other's flags can hide its own.
template <typename T>
void ExpectSpecialValues(const Function& function, const Routine& routine) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values = {Limits::denorm_min(), Limits::min(),
                           Limits::max(),        Limits::infinity(),
                           Limits::quiet_NaN(),  Limits::signaling_NaN()};
  for (const double size :
       {0.,   1e-300, 1e-160, 1e-30, 1e-20, 1e-10, 0.5,  1.,    2.,
        3.,   6.,     22.,    40.,   87.5,  88.5,  89.,  103.5, 104.,
        127., 128.,   140.,   149.,  149.5, 150.,  512., 709.5, 710.,
        745., 746.,   1023.,  1024., 1074., 1075., 1e7,  1e9,   1e30})
    values.push_back(static_cast<T>(size));
  for (std::size_t i = 0, count = values.size(); i < count; ++i)
    values.push_back(-values[i]);
  const std::size_t lanes = routine.vector_bytes / sizeof(T);
  std::size_t lane = 0;
  for (const T x : values) {
    for (const T y : function.is_power ? values : std::vector<T>{1}) {
      std::vector<T> xs(lanes, 1);
      std::vector<T> ys(lanes, 1);
      lane = (lane + 1) % lanes;
      xs[lane] = x;
      ys[lane] = y;
      const auto own = [&] {
        routine.apply(routine.code, function.lane, xs.data(), ys.data(),
                      xs.data(), routine.vector_bytes);
        return xs[lane];
      };
      ASSERT_EQ(Observe<T>(own),
                Observe<T>([&] { return Scalar(function, x, y); }))
          << routine.function << " " << x << " " << y;
    }
  }
}

TEST_F(KnownRoutines, GiveLibmsErrnoAndFlagsForSpecialValues) {
  for (const Function& function : known()) {
    for (const Routine* routine : KnownMethodOf(function)) {
      (function.is_float ? ExpectSpecialValues<float>
                         : ExpectSpecialValues<double>)(function, *routine);
    }
  }
}

enum class Fault { kLastBit, kErrno, kFlag };

// The first known function, with a fault for one argument in 65,536.
const Function* sound = nullptr;
template <typename T, Fault kFault>
T Faulty(T x, T y) {
  const T result = Scalar(*sound, x, y);
  if (std::bit_cast<std::array<std::uint16_t, sizeof(T) / 2>>(x)[0] != 12345)
    return result;
  if (kFault == Fault::kErrno) errno = EDOM;
  if (kFault == Fault::kFlag) std::feraiseexcept(FE_DIVBYZERO);
  return kFault == Fault::kLastBit ? std::nextafter(result, T{-9}) : result;
}

template <Fault kFault>
std::string DifferenceWith(const Function& function) {
  sound = &function;
  Function faulty = function;
  faulty.lane =
      function.is_float
          ? reinterpret_cast<sluice_function>(&Faulty<float, kFault>)
          : reinterpret_cast<sluice_function>(&Faulty<double, kFault>);
  return Check(faulty, KnownMethodOf(function), kQuickCheck, 2).difference;
}

TEST_F(KnownRoutines, FailTheCheckAgainstALibmWithARareFault) {
  for (const Function& function : {known().front(), known().back()}) {
    EXPECT_THAT(DifferenceWith<Fault::kLastBit>(function), HasSubstr("result"));
    EXPECT_THAT(DifferenceWith<Fault::kErrno>(function), HasSubstr("errno"));
    EXPECT_THAT(DifferenceWith<Fault::kFlag>(function), HasSubstr("flags"));
  }
}

TEST_F(KnownRoutines, AreGivenOutOnlyInTheStateThatTheyNeed) {
  const Function& function = known().front();
  const Routine& routine = *KnownMethodOf(function).front();
  sluice_math math = {function.name.c_str(),
                      routine.vector_bytes,
                      0,
                      function.address,
                      function.lane,
                      nullptr,
                      0};
  const auto is_found_after = [&](const auto& change) {
    const SavedState saved;
    FloatState state = FloatState::Default();
    state.Raise(FE_INEXACT);
    state.Install();
    change();
    return sluice_find_routine(&math) != nullptr;
  };
  EXPECT_TRUE(is_found_after([] {}));
  EXPECT_FALSE(is_found_after([] { std::feclearexcept(FE_INEXACT); }));
  EXPECT_FALSE(is_found_after([] { std::fesetround(FE_DOWNWARD); }));
#ifdef __x86_64__
  EXPECT_FALSE(is_found_after([] { feenableexcept(FE_OVERFLOW); }));
  // Results that are flushed to zero, and arguments.
  for (const unsigned mode : {0x8000, 0x40}) {
    EXPECT_FALSE(is_found_after(
        [&] { __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | mode); }));
  }
#endif
  EXPECT_TRUE(is_found_after([] {}));
}

}  // namespace
}  // namespace sluice::runtime::math
