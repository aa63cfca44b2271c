// Overlays do not act in every way as the file systems under them do, and some
// places take none. The supervisor looks at each call on a path before the
// kernel does. It lets the call go on, does it in the kernel's place, or stops
// the run: a call that failed only in the view would pass for a difference.
//
// Where there is no view at all, it stops the run at the first call that would
// change a file. That guards against accidents, not against a hostile program.
#ifndef SLUICE_TOOLS_INSPECT_VERIFY_SUPERVISOR_H_
#define SLUICE_TOOLS_INSPECT_VERIFY_SUPERVISOR_H_

#include <sys/stat.h>

#include <chrono>
#include <optional>
#include <set>
#include <string>

#include "tools/inspect/verify/path_calls.h"
#include "tools/inspect/verify/private_view.h"

namespace sluice::tools {

// Why a run cannot go on.
struct Obstacle {
  // What the program does, and what stands in the way.
  std::string reason;
  // If there are any, a view that starts with these too would serve.
  EarlyCopies copies{};
};

class Supervisor {
 public:
  // `no_view` says why the view was not entered, if it was not.
  Supervisor(const PrivateView& view, std::string no_view)
      : view_(view), no_view_(std::move(no_view)) {}

  // Answers one call. If it returns an obstacle, the caller is left waiting.
  std::optional<Obstacle> Serve(int listener);

  // How long it has kept the program waiting.
  double seconds() const { return delay_.count(); }

  // What device drivers wrote, such as their caches of compiled kernels.
  const std::set<Path>& driver_files() const { return driver_files_; }

  // Whether the program has listed a folder to which it had added a name. An
  // overlay lists such names in another order than the real file system will.
  bool listed_new_names() const { return listed_new_names_; }

 private:
  void NoteNames(const PathCall& call);
  std::optional<Obstacle> Check(const PathCall& call) const;
  std::optional<Obstacle> CheckChange(const Path& path,
                                      PathCall::Effect effect) const;
  std::optional<Obstacle> CheckOwnership(const Path& path,
                                         PathCall::Effect effect) const;
  bool IsInRealFileSystem(const PathCall& rename) const;
  std::optional<struct stat> RealStatus(const Path& path) const;
  bool MayReallyWrite(const Path& path) const;

  const PrivateView& view_;
  const std::string no_view_;
  std::set<Path> driver_files_;
  std::set<Path> grown_folders_;
  bool listed_new_names_ = false;
  std::chrono::duration<double> delay_{};
};

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_INSPECT_VERIFY_SUPERVISOR_H_
