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
#include <vector>

#include "analyzer/ir/program.h"
#include "analyzer/schedule/nest.h"

namespace sluice::analyzer {

// How a load's lanes lie in memory.
enum class LaneAccess : uint8_t {
  kContiguous,
  // Each lane is contiguous along the innermost loop instead.
  kTransposed,
  kScattered,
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
  // Whether sums that the source keeps in memory were moved to registers.
  bool promotes = false;
  double cost = 0;
};

class Tiler {
 public:
  Tiler(Dependences& dependences, Program& program)
      : dependences_(dependences), program_(program) {}

  // The best tiling that starts at `nest`, if it beats any that starts further
  // in. It points into `nest`. Every hot loop must run at least once.
  std::optional<Tiling> Choose(const Stmt& nest, const std::vector<int>& outer,
                               bool may_pack);

  // Cuts `loop`, and the loops in it, where that frees a nest for tiling,
  // and turns nests that walk memory by columns.
  Stmts Refine(const Stmt& loop, const std::vector<int>& outer);

  // The nest's time in scalar operations, with its best tilings.
  double Cost(const Stmt& nest, const std::vector<int>& outer);

  // Whether the compiler may vectorise the loop as it stands.
  bool IsIndependent(const Stmt& loop, const std::vector<int>& outer);

 private:
  std::optional<Tiling> Best(const Stmt& nest, const std::vector<int>& outer,
                             bool may_pack);
  // Moves the outermost of a nest of free loops innermost, if only it streams.
  std::optional<Stmt> Interchange(const Stmt& nest,
                                  const std::vector<int>& outer);
  double UntiledCost(const Stmt& loop, const std::vector<int>& outer,
                     bool may_pack);

  Dependences& dependences_;
  Program& program_;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SCHEDULE_TILING_H_
