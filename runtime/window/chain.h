// Fuses producers with their consumers, when each would otherwise stream more
// memory than the cache holds. The spans alone show that it is legal, so the
// ops may come from different functions, or from the steps of a time loop.
//
// A chain's stages are calls that move through memory at the same pace along
// their first dimension, whose iterations are called rows here. Each stage
// trails the earlier ones by as many rows as it reaches ahead, and all advance
// a few rows at a time. That is a skewed tiling. To share it among cores, the
// rows are cut into ranges. A *trapezoid* is what the stages can do in one
// range without the others' results, and a *seam* is what that leaves at a cut.
#ifndef SLUICE_RUNTIME_WINDOW_CHAIN_H_
#define SLUICE_RUNTIME_WINDOW_CHAIN_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "placement/cpu/split.h"
#include "runtime/call/footprint.h"
#include "runtime/include/abi.h"

namespace sluice::runtime {

class Chain {
 public:
  static constexpr int kMaxStages = 16;
  static constexpr int kMaxRanges = 128;

  struct Call {
    sluice_kernel kernel;
    std::span<const std::byte> args;
    placement::Space space;
    std::span<const Access> accesses;
    // Whether a later call is known to read its result, and the chain's too.
    bool is_operand = false;
  };

  // The bytes that the call passes through once, row by row.
  static std::uint64_t StreamedBytes(const Call& call);

  // Requires that the tasks of the previous Cut have finished.
  void Clear();

  // Adds a stage, unless it shares no rows with the others, depends on them in
  // another way, or would make one step touch more than `cache_bytes`.
  bool Append(const Call& call, std::uint64_t cache_bytes);

  int size() const { return size_; }
  Call stage(int index) const;
  bool Conflicts(const Interval& bytes, bool writes) const;

  // What the trapezoids' op, and the seams', touches.
  placement::Point extent() const { return {rows_, 1, 1}; }
  std::span<const Access> accesses() const {
    return std::span(accesses_).first(access_count_);
  }

  // Makes at most `ranges` ranges, which advance `rows` at a time, or by what
  // suits the cache if that is 0. Returns how many. One fewer are seams.
  int Cut(int ranges, std::int64_t rows);
  placement::Box TrapezoidBox(int index) const;
  placement::Box SeamBox(int index) const;

  // Kernels for those boxes. Their argument is a pointer to the chain.
  static void RunTrapezoid(const void* args, const long* lo, const long* hi);
  static void RunSeam(const void* args, const long* lo, const long* hi);

 private:
  static constexpr std::size_t kMaxArgs = 512;

  struct Stage {
    sluice_kernel kernel;
    placement::Space space;
    // How many rows past its own, and before them, it needs of the first stage.
    std::int64_t ahead;
    std::int64_t back;
    std::size_t access_count;
    std::array<Access, kMaxAccesses> accesses;
    std::size_t args_size;
    alignas(16) std::array<std::byte, kMaxArgs> args;
  };

  bool Trail(Stage& next) const;
  void Run(int index, std::int64_t first, std::int64_t last);
  void FinishTask();

  int size_ = 0;
  std::int64_t rows_ = 0;
  std::int64_t ahead_ = 0;
  std::int64_t back_ = 0;
  std::uint64_t row_bytes_ = 0;
  std::int64_t advance_ = 1;
  int ranges_ = 0;
  std::array<std::int64_t, kMaxRanges + 1> cuts_;
  std::size_t access_count_ = 0;
  std::array<Access, kMaxAccesses> accesses_;
  std::array<Stage, kMaxStages> stages_;

  alignas(128) std::atomic<int> unfinished_ = 0;
  // The errno that comes last in serial order: its stage, its row, its value.
  std::atomic<std::uint64_t> error_ = 0;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_WINDOW_CHAIN_H_
