// To send only what a rank lacks, rank 0 must know which ranks will hold the
// current value of each byte, once all that has been submitted has run.
#ifndef SLUICE_RUNTIME_CLUSTER_HOLDERS_H_
#define SLUICE_RUNTIME_CLUSTER_HOLDERS_H_

#include <cstdint>
#include <memory_resource>

#include "runtime/base/interval_map.h"

namespace sluice::runtime {

using RankSet = std::uint64_t;

inline constexpr RankSet Only(int rank) { return RankSet{1} << rank; }

// Rank 0's copy is the program's memory. While another rank holds a byte, rank
// 0 also has a shadow copy: the value that was last sent or taken back.
struct Held {
  bool operator==(const Held&) const = default;
  bool by(int rank) const { return (ranks & Only(rank)) != 0; }

  RankSet ranks = Only(0);
  // Code that the analyzer does not understand has run since, so the others'
  // copies count only where the program's memory still equals the shadow copy.
  bool is_unchecked = false;
  // Each holder computed it for itself, and the shadow copy is out of date.
  bool has_stale_shadow = false;
};

using Holders = IntervalMap<Held, std::pmr::polymorphic_allocator<
                                      std::pair<const std::uintptr_t, Held>>>;

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_CLUSTER_HOLDERS_H_
