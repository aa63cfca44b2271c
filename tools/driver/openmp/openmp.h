// Decides what becomes of the program's own OpenMP directives.
//
// A parallel loop or region is set aside, so that it runs in order, unless its
// result may depend on the team that runs it. One that does stays in force, as
// does any directive that a team elsewhere may reach. One that needs only its
// private copies of variables stays, with one thread.
#ifndef SLUICE_TOOLS_DRIVER_OPENMP_OPENMP_H_
#define SLUICE_TOOLS_DRIVER_OPENMP_OPENMP_H_

#include <string>
#include <string_view>
#include <vector>

#include "tools/driver/openmp/edits.h"

namespace sluice::tools {

struct OpenMpPlan {
  // An outermost directive that is set aside, with those inside it.
  struct Construct {
    // As in "train.c:12". Empty unless it would have started threads.
    std::string place;
    SourceLines directives{};
    // The first line of each loop that one of them governs.
    SourceLines loops{};

    bool IsReplacedBy(const SourceLines& ops) const;
  };

  OpenMpEdits edits;
  std::vector<Construct> set_aside;
};

// Takes a compiler's -E output.
OpenMpPlan PlanOpenMp(std::string_view text);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_DRIVER_OPENMP_OPENMP_H_
