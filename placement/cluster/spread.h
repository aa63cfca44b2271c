// Chooses how a sequence of calls is spread over the ranks of a cluster, by
// following each tensor through it. The runtime asks what would have been best
// for the calls that it has seen, and `sluice plan` asks the same of a
// recording.
#ifndef SLUICE_PLACEMENT_CLUSTER_SPREAD_H_
#define SLUICE_PLACEMENT_CLUSTER_SPREAD_H_

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "placement/cpu/split.h"
#include "placement/plan/problem.h"

namespace sluice::placement {

inline constexpr int kMaxRanks = 64;

// A layout below kMaxDims gives each rank a stretch of that dimension.
using Layout = int;
// Every rank computes all of it. That moves a product's factors in its place.
inline constexpr Layout kEverywhere = kMaxDims;
inline constexpr Layout kOnRoot = kMaxDims + 1;

// Calls of one op with one shape. They all get the same layout.
struct CallKind {
  bool Allows(Layout layout) const { return (allowed >> layout & 1U) != 0; }

  // Of one call on one rank.
  double seconds = 0;
  Point extent = {1, 1, 1};
  unsigned allowed = 1U << kOnRoot;
  Layout layout = kOnRoot;
};

struct SpreadCall {
  // In place of a kind: the program's own code, which the analyzer understands
  // or does not. After the second, rank 0 has everything.
  static constexpr int kHostCode = -1;
  static constexpr int kDrain = -2;

  struct Touch {
    std::uint64_t begin;
    std::uint64_t end;
    bool writes = false;
    // Whether it is known to stay the same across a drain.
    bool is_constant = false;
    // A split of each dimension deals out every run of this many bytes among
    // the ranks: a matrix's size for its rows, and a row's for its columns. It
    // is 0 where each rank needs all.
    std::array<double, kMaxDims> period = {};
  };

  int kind = kHostCode;
  std::vector<Touch> touches;
};

// "home" for rank 0 alone, "everywhere", or whether a split gives each rank
// "rows" or "columns" of the largest tensor that the call writes.
const char* NameOf(Layout layout, std::span<const SpreadCall::Touch> touches);

struct Network {
  int ranks = 1;
  Link link;
};

struct SpreadCost {
  double seconds() const { return computing + moving; }

  double computing = 0;
  double moving = 0;
  double bytes = 0;
};

// Sets each kind's layout, and gives the cost with all data on rank 0 at first.
// It stops searching after about `steps` visits to a tensor.
SpreadCost ChooseLayouts(std::span<const SpreadCall> calls,
                         std::span<CallKind> kinds, const Network& network,
                         double steps);

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_CLUSTER_SPREAD_H_
