// A keeper is a process between `verify` and the program. It enters the private
// view, which a process cannot leave. It adopts the children that outlive the
// program, so that their files are compared too. And it sees to it that an
// interruption reaches the program once, as it would in a plain run.
#ifndef SLUICE_TOOLS_INSPECT_VERIFY_KEEPER_H_
#define SLUICE_TOOLS_INSPECT_VERIFY_KEEPER_H_

#include <optional>
#include <vector>

#include "tools/inspect/verify/file_changes.h"
#include "tools/inspect/verify/inherited_files.h"
#include "tools/inspect/verify/input_replay.h"
#include "tools/inspect/verify/supervisor.h"

namespace sluice::tools {

// How long the program's children are waited for, once it has ended.
inline constexpr int kChildPatienceSeconds = 5;

// What a private run needs.
struct Privacy {
  // As for PrivateView.
  Path folder;
  Path shared;
  EarlyCopies copies;
  std::vector<InheritedFile> files;
  // If given, the view shows these files as they were.
  const Snapshot* snapshot = nullptr;
};

struct KeptRun {
  Outcome outcome;
  // Whether children were still running when patience ran out. Those of a
  // private run have been killed, and those of a real one go on.
  bool left_children = false;
  // As for Supervisor.
  bool listed_new_names = false;
  // If a private run was stopped, why.
  std::optional<Obstacle> obstacle{};
};

// Runs the command privately, or on the real files if `privacy` is null. An
// interruption kills a private run. A real one may take its time to end,
// and its output is kept.
absl::StatusOr<KeptRun> RunWithKeeper(Command command, InputReplay& input,
                                      const Privacy* privacy);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_INSPECT_VERIFY_KEEPER_H_
