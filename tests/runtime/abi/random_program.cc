#include "tests/runtime/abi/random_program.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <random>
#include <vector>

#include "runtime/include/abi.h"

namespace sluice::runtime {
namespace {

using Word = std::uint64_t;
using Point = std::array<long, SLUICE_MAX_DIMS>;

constexpr long kWord = sizeof(Word);
constexpr long kRow = 2048;
constexpr long kRows = 6;
constexpr int kMaxOperands = 30;

// In words. Each iteration touches `depth` of them, `inner` apart.
struct Operand {
  long start;
  Point step;
  long inner;
};

// Operand 0 is updated from the others.
struct Mix {
  Word* memory;
  long depth;
  int error;
  int count;
  std::array<Operand, kMaxOperands> operands;
};

void MixKernel(const void* args, const long* lo, const long* hi) {
  const auto* mix = static_cast<const Mix*>(args);
  for (long i = lo[0]; i < hi[0]; ++i) {
    for (long j = lo[1]; j < hi[1]; ++j) {
      for (long k = lo[2]; k < hi[2]; ++k) {
        for (long n = 0; n < mix->depth; ++n) {
          const auto at = [&](const Operand& x) -> Word& {
            return mix->memory[x.start + i * x.step[0] + j * x.step[1] +
                               k * x.step[2] + n * x.inner];
          };
          Word sum = 1;
          for (int x = 0; x < mix->count; ++x) {
            sum = sum * 31 + at(mix->operands[x]);
          }
          at(mix->operands[0]) = sum;
        }
      }
    }
  }
  if (mix->error != 0 && lo[0] + lo[1] + lo[2] == 0) errno = mix->error;
}

sluice_op& OpWith(int dims) {
  static std::array<sluice_op, 4> ops = {{
      {SLUICE_ABI_VERSION, 0, __FILE__, "Mix", MixKernel, 0, {}, nullptr},
      {SLUICE_ABI_VERSION, 1, __FILE__, "Mix", MixKernel, 1, {4}, nullptr},
      {SLUICE_ABI_VERSION, 2, __FILE__, "Mix", MixKernel, 2, {8, 1}, nullptr},
      {SLUICE_ABI_VERSION, 3, __FILE__, "Mix", MixKernel, 3, {}, nullptr},
  }};
  return ops[dims];
}

class RandomProgram {
 public:
  explicit RandomProgram(unsigned seed) : random_(seed) {}

  bool Run(int steps) {
    errno = 0;
    for (int step = 1; step <= steps; ++step) {
      SubmitOp(Below(8) == 0 ? step : 0);
      if (Below(16) == 0) errno = error_ = -step;
      if (Below(6) == 0) TouchMemory();
      if (Below(90) == 0) Drain();
    }
    Drain();
    return same_;
  }

 private:
  long Below(long limit) { return static_cast<long>(random_() % limit); }

  // Lays the dimensions and the inner loop out in a random order, with gaps.
  // Only a read may come back to a word.
  Operand MakeOperand(long row, const Point& extent, long depth, bool read) {
    std::array<int, 4> order = {0, 1, 2, 3};
    if (Below(2) == 0) std::ranges::shuffle(order, random_);
    Operand operand = {};
    long size = 1;
    for (int place = 3; place >= 0; --place) {
      const int d = order[place];
      if (d == 3) {
        operand.inner = size;
        size *= depth;
      } else if (!read || Below(4) != 0) {
        const bool falling = Below(4) == 0;
        operand.step[d] = falling ? -size : size;
        if (falling) operand.start += size * (extent[d] - 1);
        size *= extent[d];
      }
      if (place == 3 && Below(4) == 0) size *= 2;
    }
    operand.start += row * kRow + (Below(2) == 0 ? 0 : Below(kRow - size + 1));
    return operand;
  }

  void SubmitOp(int error) {
    const auto dims = static_cast<int>(Below(4));
    // Shapes recur, so that one op's writes often cover another's exactly.
    constexpr std::array<long, 4> kLongest = {1, 256, 16, 6};
    Point extent = {1, 1, 1};
    for (int d = 0; d < dims; ++d) {
      extent[d] = Below(2) == 0 ? kLongest[dims] : 1 + Below(kLongest[dims]);
    }
    Mix mix = {.memory = actual_.data(),
               .depth = 1 + Below(4),
               .error = error,
               .count = static_cast<int>(Below(12) == 0 ? 24 + Below(7)
                                                        : 1 + Below(3)),
               .operands = {}};
    const long written = Below(kRows);
    std::array<sluice_span, kMaxOperands> spans = {};
    for (int i = 0; i < mix.count; ++i) {
      const long row = (written + (i == 0 ? 0 : 1 + Below(kRows - 1))) % kRows;
      const Operand& x = mix.operands[i] =
          MakeOperand(row, extent, mix.depth, i != 0);
      const std::uintptr_t begin = Address(&actual_[x.start]);
      spans[i] = {begin,
                  begin + ((mix.depth - 1) * x.inner + 1) * kWord,
                  {x.step[0] * kWord, x.step[1] * kWord, x.step[2] * kWord},
                  i == 0 ? 1 : 0};
    }
    std::shuffle(spans.begin(), spans.begin() + mix.count, random_);
    // An estimate may be far out. A high one makes placement split the call.
    const double work = Below(3) == 0 ? 100.0 : 1e4 * (1L << Below(40));
    const sluice_call call = {
        &mix,
        offsetof(Mix, operands) + mix.count * sizeof(Operand),
        {extent[0], extent[1], extent[2]},
        work,
        spans.data(),
        mix.count};
    sluice_submit(&OpWith(dims), &call);

    mix.memory = expected_.data();
    mix.error = 0;
    MixKernel(&mix, Point().data(), extent.data());
    if (error != 0) error_ = error;
  }

  void TouchMemory() {
    const long first = Below(kRows * kRow - 64);
    const long last = first + 1 + Below(64);
    const bool writes = Below(2) == 0;
    sluice_wait(Address(&actual_[first]), Address(&actual_[last]), writes);
    for (long at = first; at < last; ++at) {
      same_ &= actual_[at] == expected_[at];
      if (writes) actual_[at] = expected_[at] = random_();
    }
  }

  void Drain() {
    sluice_drain();
    same_ &= errno == error_ && sluice_pending() == 0 && actual_ == expected_;
  }

  std::mt19937 random_;
  std::vector<Word> actual_ = std::vector<Word>(kRows * kRow, 1);
  std::vector<Word> expected_ = actual_;
  int error_ = 0;
  bool same_ = true;
};

}  // namespace

bool MatchesSerial(unsigned seed, int steps) {
  return RandomProgram(seed).Run(steps);
}

}  // namespace sluice::runtime
