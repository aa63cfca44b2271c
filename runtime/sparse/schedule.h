// Iterations of a sparse loop conflict only if they share a cell, such as a
// row. A schedule orders them so that the others can run at once.
//
// It is a sequence of *rounds*. A round has `parts` lists that share no cell,
// so cores can run them side by side. A list is a sequence of *levels*, whose
// iterations share no cell, so vector lanes can.
#ifndef SLUICE_RUNTIME_SPARSE_SCHEDULE_H_
#define SLUICE_RUNTIME_SPARSE_SCHEDULE_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace sluice::runtime {

// For each iteration its cells, and then SLUICE_END_OF_CELLS.
using Cells = std::span<const unsigned>;

struct Schedule {
  // Kernels read this far past a place in the order, to prefetch.
  static constexpr std::size_t kPadding = 128;

  std::size_t size() const { return level_starts.back(); }
  std::size_t levels() const { return level_starts.size() - 1; }
  std::size_t rounds() const { return (list_starts.size() - 1) / parts; }
  // The place at which a list starts, counting lists through all rounds.
  std::size_t StartOf(std::size_t list) const {
    return level_starts[list_starts[list]];
  }
  std::size_t SizeOfRound(std::size_t round) const {
    return StartOf((round + 1) * parts) - StartOf(round * parts);
  }

  unsigned parts = 1;
  // The iteration at each place.
  std::vector<unsigned> order;
  // The place of each iteration. Empty if the order itself counts as serial.
  std::vector<unsigned> places;
  // Places, and indexes into those. Each has one more entry for the end.
  std::vector<unsigned> level_starts;
  std::vector<unsigned> list_starts;
};

// Makes schedules in which two iterations that share a cell keep their order.
// It throws std::bad_alloc.
class ExactScheduler {
 public:
  static constexpr unsigned kMaxParts = 64;

  // Cells are below `cells`, if that is at most a few million. Larger numbers
  // share entries.
  void Reserve(std::uint64_t cells);

  // Each iteration goes to the part that its cell number `owner` belongs to.
  // The first is iteration `first`.
  void Make(Cells cells, unsigned first, unsigned count, unsigned parts,
            unsigned owner, Schedule& schedule);

 private:
  // For each cell, of the latest iteration that had it: round, level and part.
  std::vector<std::uint64_t> latest_;
  std::uint64_t next_round_ = 1;
  std::vector<std::uint64_t> turns_;
};

struct Blocking {
  unsigned count;
  std::uint64_t cell_count;
  std::uint64_t seed;
  // If not, each list is one level, whose iterations must run in order.
  bool has_levels;
  // If so, it makes as many rounds as parts, for the merges between them.
  bool is_stale;
};

// Partitions the iterations by their first two cells, in balanced blocks, and
// gives each round one diagonal of them. With one cell there is one round.
// False if blocks of one round would share a cell. It throws std::bad_alloc.
bool MakeRelaxed(Cells cells, const Blocking& blocking, Schedule& schedule);

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SPARSE_SCHEDULE_H_
