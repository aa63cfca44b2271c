// The scheduler's identifiers and limits.
#ifndef SLUICE_NIC_CORE_TYPES_H_
#define SLUICE_NIC_CORE_TYPES_H_

#include <array>
#include <bit>
#include <cstdint>

namespace sluice::nic {

using TaskId = std::uint32_t;
using CoreId = int;
using ServiceId = int;
using Nanos = std::int64_t;

inline constexpr int kMaxServices = 64;
inline constexpr int kPriorities = 8;  // 0 is the highest.
inline constexpr int kMaxCores = 256;
inline constexpr CoreId kNoCore = -1;
inline constexpr TaskId kNoTask = UINT32_MAX;

struct Edge {
  TaskId from;
  TaskId to;
};

// Calls `visit` with the place of each bit that is set, from the lowest.
template <typename Visit>
void ForEachBit(std::uint64_t bits, Visit visit) {
  for (; bits != 0; bits &= bits - 1) visit(std::countr_zero(bits));
}

class CoreSet {
 public:
  static constexpr int kWords = kMaxCores / 64;

  // Cores 0 to count - 1.
  static CoreSet First(int count) {
    CoreSet cores;
    for (CoreId core = 0; core < count; ++core) cores.Insert(core);
    return cores;
  }

  // The default would call memcmp.
  bool operator==(const CoreSet& other) const {
    return ((words_[0] ^ other.words_[0]) | (words_[1] ^ other.words_[1]) |
            (words_[2] ^ other.words_[2]) | (words_[3] ^ other.words_[3])) == 0;
  }

  void Insert(CoreId core) { words_[Word(core)] |= Bit(core); }
  void Erase(CoreId core) { words_[Word(core)] &= ~Bit(core); }
  bool Contains(CoreId core) const {
    return (words_[Word(core)] & Bit(core)) != 0;
  }
  bool empty() const {
    static_assert(kWords == 4);
    return (words_[0] | words_[1] | words_[2] | words_[3]) == 0;
  }

  int size() const {
    int count = 0;
    for (const std::uint64_t word : words_) count += std::popcount(word);
    return count;
  }
  bool ContainsAll(const CoreSet& other) const {
    for (int w = 0; w < kWords; ++w) {
      if ((other.words_[w] & ~words_[w]) != 0) return false;
    }
    return true;
  }

  // A bit for each core from 64 * index.
  std::uint64_t word(int index) const { return words_[index]; }

  // Or kNoCore.
  CoreId lowest() const {
    for (int w = 0; w < kWords; ++w) {
      if (words_[w] != 0) return w * 64 + std::countr_zero(words_[w]);
    }
    return kNoCore;
  }

  // `visit` may erase the core that it is given.
  template <typename Visit>
  void ForEach(Visit visit) const {
    for (int w = 0; w < kWords; ++w) {
      ForEachBit(words_[w], [&](int bit) { visit(w * 64 + bit); });
    }
  }

 private:
  static unsigned Word(unsigned core) { return core / 64; }
  static std::uint64_t Bit(unsigned core) {
    return std::uint64_t{1} << (core % 64);
  }

  std::array<std::uint64_t, kWords> words_ = {};
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_CORE_TYPES_H_
