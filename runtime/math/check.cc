#include "runtime/math/check.h"

#include <atomic>
#include <bit>
#include <cfenv>
#include <cstring>
#include <limits>
#include <mutex>
#include <sstream>
#include <thread>
#include <utility>

#include "runtime/base/thread_state.h"
#include "runtime/math/samples.h"

namespace sluice::runtime::math {
namespace {

constexpr std::uint64_t kBlocksOfFloats = (1UL << 32) / kBlockSize;
// A thread takes this many at a time.
constexpr std::uint64_t kBatch = 64;

template <typename T>
auto Word(T number) {
  return std::bit_cast<
      std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>(number);
}

// It stands in for libm, and so marks the lanes that need no comparing. No
// method computes a NaN, least of all a signalling one.
template <typename T>
T Mark(T /*x*/, T /*y*/) {
  return std::numeric_limits<T>::signaling_NaN();
}

// errno and the flags, from the state in which routines run.
std::pair<int, unsigned> EffectsOf(const auto& run) {
  FloatState state = FloatState::Default();
  state.Raise(FE_INEXACT);
  state.Install();
  errno = 0;
  run();
  return {errno, FloatState::CurrentFlags() & FE_ALL_EXCEPT};
}

template <typename T>
void CompareBlock(const Function& function, const Method& method,
                  const Block<T>& block, Finding& finding) {
  using Results = std::array<T, kBlockSize>;
  using Words = std::array<decltype(Word(T{})), kBlockSize>;
  const auto differ = [&](const char* what, int i) {
    std::ostringstream text;
    text << what << std::hexfloat << block.x[i];
    if (function.is_power) text << ", " << block.y[i];
    finding.difference = text.str();
  };
  const auto run = [&](const Routine& routine, Results& results) {
    return EffectsOf([&] {
      routine.apply(routine.code, reinterpret_cast<sluice_function>(&Mark<T>),
                    block.x.data(), block.y.data(), results.data(),
                    sizeof results);
    });
  };
  alignas(64) Results own;
  const auto effects = run(*method[0], own);
  for (const Routine* other : std::span(method).subspan(1)) {
    alignas(64) Results others;
    if (run(*other, others) != effects ||
        std::bit_cast<Words>(own) != std::bit_cast<Words>(others))
      return differ("the sizes of vector differ near ", 0);
  }

  int i = 0;
  int compared = 0;
  const auto lane = reinterpret_cast<T (*)(T, T)>(function.lane);
  const auto expected = EffectsOf([&] {
    for (; i < kBlockSize; ++i) {
      if (Word(own[i]) == Word(Mark<T>(0, 0))) continue;
      if (Word(own[i]) != Word(lane(block.x[i], block.y[i]))) break;
      ++compared;
    }
  });
  finding.tried += kBlockSize;
  finding.compared += compared;
  if (i < kBlockSize) return differ("the result differs at ", i);
  if (effects != expected) differ("errno or the flags differ near ", 0);
}

// Shares one check's blocks among threads.
template <typename T>
class Checker {
 public:
  Checker(const Function& function, const Method& method, Effort effort)
      : function_(function), method_(method), effort_(effort) {}

  Finding Run(int count) {
    std::vector<std::jthread> threads(count);
    for (std::jthread& thread : threads)
      thread = std::jthread([this] { Work(); });
    threads.clear();
    return total_;
  }

 private:
  bool IsExhaustive() const {
    return function_.is_float && !function_.is_power;
  }

  // Gives whether its results count as samples.
  bool Fill(std::uint64_t number, Block<T>& block) const {
    if (!IsExhaustive()) return !DrawBlock(function_, number, block);
    for (std::uint32_t i = 0; i < kBlockSize; ++i) {
      const auto bits =
          static_cast<std::uint32_t>(number * effort_.stride * kBlockSize) + i;
      std::memcpy(&block.x[i], &bits, sizeof bits);
    }
    return true;
  }

  void Work() {
    Block<T> block = {};
    for (bool goes_on = true; goes_on;) {
      const std::uint64_t first = next_.fetch_add(kBatch);
      Finding part;
      std::uint64_t samples = 0;
      for (std::uint64_t n = first; n < first + kBatch; ++n) {
        const std::uint64_t before = part.compared;
        const bool counts = Fill(n, block);
        CompareBlock(function_, method_, block, part);
        if (counts) samples += part.compared - before;
      }
      const std::lock_guard lock(mutex_);
      samples_ += samples;
      total_.tried += part.tried;
      total_.compared += part.compared;
      if (total_.difference.empty()) total_.difference = part.difference;
      goes_on = total_.difference.empty() &&
                (IsExhaustive() ? next_ * effort_.stride < kBlocksOfFloats
                                : samples_ < effort_.samples);
    }
  }

  const Function& function_;
  const Method& method_;
  const Effort effort_;
  std::atomic<std::uint64_t> next_ = 0;
  std::mutex mutex_;
  std::uint64_t samples_ = 0;
  Finding total_;
};

}  // namespace

std::vector<Method> MethodsOf(const Function& function) {
  std::vector<Method> methods;
  for (const int bytes : {64, 32, 16}) {
    std::size_t place = 0;
    for (const Routine& routine : RoutinesFor(bytes)) {
      if (routine.function != function.name) continue;
      if (place == methods.size()) methods.emplace_back();
      methods[place++].push_back(&routine);
    }
  }
  return methods;
}

Finding Check(const Function& function, const Method& method, Effort effort,
              int threads) {
  return function.is_float
             ? Checker<float>(function, method, effort).Run(threads)
             : Checker<double>(function, method, effort).Run(threads);
}

}  // namespace sluice::runtime::math
