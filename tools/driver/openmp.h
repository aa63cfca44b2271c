// Decides what becomes of the program's own OpenMP directives.
//
// A parallel loop or region is set aside, so that it runs in order, unless its
// result may depend on the team that runs it. One that does stays in force, as
// does any directive that a team elsewhere may reach.
#ifndef SLUICE_TOOLS_DRIVER_OPENMP_H_
#define SLUICE_TOOLS_DRIVER_OPENMP_H_

#include <string>
#include <string_view>
#include <vector>

#include "tools/driver/analyzer_client.h"

namespace sluice::tools {

struct OpenMpPlan {
  // An outermost directive that is set aside, with those inside it.
  struct Construct {
    // As in "train.c:12". Empty unless it would have started threads.
    std::string place;
    SourceLines directives;
    // The first line of each loop that one of them governs.
    SourceLines loops;

    bool IsReplacedBy(const SourceLines& ops) const;
  };

  // The directives that stay in force.
  SourceLines kept;
  std::vector<Construct> set_aside;
};

// Both take a compiler's -E output.
OpenMpPlan PlanOpenMp(std::string_view text);

// The text with no directives but those on the lines `kept`. If `is_exact`, a
// loop among them whose iterations add to shared results keeps its threads, and
// they take turns in the order of the iterations.
std::string ApplyOpenMp(std::string_view text, const SourceLines& kept,
                        bool is_exact);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_DRIVER_OPENMP_H_
