// A nest often has several legal tilings, or has one only once it is reshaped.
// This reshapes loops, and chooses among their tilings.
#ifndef SLUICE_ANALYZER_SCHEDULE_TILER_H_
#define SLUICE_ANALYZER_SCHEDULE_TILER_H_

#include <optional>
#include <vector>

#include "analyzer/schedule/tiling.h"

namespace sluice::analyzer {

class Tiler {
 public:
  // With `may_reorder`, a sum's terms may be spread over lanes instead.
  Tiler(Dependences& dependences, bool may_reorder, Program& program)
      : dependences_(dependences),
        may_reorder_(may_reorder),
        program_(program) {}

  // The best tiling that starts at `nest`, if it beats any that starts further
  // in. It points into `nest`. Every hot loop that is not uneven
  // must run at least once.
  std::optional<Tiling> Choose(const Stmt& nest, const std::vector<int>& outer,
                               bool may_pack);

  // Cuts `loop`, and the loops in it, where that frees a nest for tiling,
  // and turns nests that walk memory by columns.
  Stmts Refine(const Stmt& loop, const std::vector<int>& outer);

  // The nest's time in scalar operations, with its best tilings.
  double Cost(const Stmt& nest, const std::vector<int>& outer);

  // Whether the loop can be vectorised as it stands.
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
  const bool may_reorder_;
  Program& program_;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SCHEDULE_TILER_H_
