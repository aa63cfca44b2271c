// Order-preserving vectorisation of nests that accumulate in an inner loop.
//
// A sum's terms must be added in order, so the lanes of a vector hold different
// sums: neighbouring iterations of a free loop, the *lane* loop. A second free
// loop, the *row* loop, can share the lanes' operands, which are then packed
// into a panel once. A tile is some rows by some vectors of lanes.
#ifndef SLUICE_ANALYZER_SCHEDULE_TILING_H_
#define SLUICE_ANALYZER_SCHEDULE_TILING_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "analyzer/ir/program.h"
#include "analyzer/transform/nest.h"

namespace sluice::analyzer {

// The cost of a plain loop that is vectorised, relative to scalar code.
inline constexpr double kStreamingCost = 1.0 / 4;

// How a load's lanes lie in memory.
enum class LaneAccess : uint8_t {
  kContiguous,
  // Each lane is contiguous along the innermost loop instead.
  kTransposed,
  kScattered,
  // Each lane is contiguous along a sum of integers, which runs in vectors of
  // its own.
  kSummed,
};

struct Tiling {
  // A run of the body. A hot one is a nest that runs in vector registers for
  // the whole tile; a cold one runs once for each point of the tile, in order.
  struct Segment {
    bool is_hot = false;
    Stmts stmts;
  };

  const Stmt* lanes = nullptr;
  // Null if nothing is packed.
  const Stmt* rows = nullptr;
  // The nest's other free loops: those that select a panel, and those that
  // reuse it.
  LoopList outside;
  LoopList inside;
  std::vector<Segment> segments;
  // The variables that hot code assigns, or that differ from lane to lane.
  VariableSet vectors;
  // The loads in hot code that differ from lane to lane, by access.
  std::map<int, LaneAccess> loads;
  // The size of the widest type that is held in vectors.
  int element_size = 4;
  // The vectors that stay in registers for each row and vector of lanes.
  int accumulators = 1;
  // The hot loops whose bounds change within the nest, with the free loops that
  // they change in.
  std::map<int, LoopList> uneven;
  // The hot loops that are such sums.
  std::set<int> summed;
  // The hot loops that must run at least twice.
  std::set<int> paired;
  // Whether all it does is add to sums in memory, so that its one hot nest can
  // run in parts.
  bool can_resume = false;
  double cost = 0;
};

// For estimates: whether vectors are unlikely to have the node's operation.
bool RunsByLane(const Expr& expr);

// The size of the widest element that a loop streams through, if all it does is
// reduce integers, which it may in any order. Otherwise 0.
int ReducedSize(const Stmt& loop, const Dependences& dependences);

// The tiling of `nest` with these of its free loops, `band`, as lanes and rows.
std::optional<Tiling> BuildTiling(const Stmt& nest, const LoopList& band,
                                  const Stmt* lanes, const Stmt* rows,
                                  const Dependences& dependences,
                                  Program& program);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SCHEDULE_TILING_H_
