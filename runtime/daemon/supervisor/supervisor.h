// Keeps a process running for each service: it loads, replaces and unloads
// them, restarts those that fail, and brings them back from the state folder.
// Thread-safe.
#ifndef SLUICE_RUNTIME_DAEMON_SUPERVISOR_SUPERVISOR_H_
#define SLUICE_RUNTIME_DAEMON_SUPERVISOR_SUPERVISOR_H_

#include <atomic>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "runtime/daemon/supervisor/child.h"
#include "runtime/daemon/supervisor/state_folder.h"
#include "runtime/daemon/transport/engine.h"

namespace sluice::daemon {

class Supervisor {
 public:
  // Starts the saved services, without waiting for them. The configuration and
  // the engine outlive the supervisor.
  Supervisor(const Config& config, StateFolder state, Engine& engine);
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor() { Stop(); }

  // Returns once the service takes requests. On failure, any service of that
  // name carries on.
  absl::Status Load(Spec spec, std::string_view library,
                    const std::function<bool()>& is_cancelled);
  absl::Status Unload(const std::string& name);
  // Fails the requests that are left, and waits for every process to end.
  void Stop();

 private:
  // The thread that looks after one load of a service.
  struct Keeper {
    SavedService saved;
    std::atomic<bool> is_dismissed = false;
    std::atomic<bool> has_ended = false;
    std::thread thread;
  };

  absl::Status LoadLibrary(SavedService saved,
                           const std::function<bool()>& is_cancelled);
  absl::StatusOr<std::unique_ptr<Child>> StartChild(
      SavedService& saved, const std::function<bool()>& is_cancelled);
  absl::Status AwaitRoom(std::unique_lock<std::mutex>& lock,
                         const std::function<bool()>& is_cancelled);
  std::vector<SavedService> SavedWithout(const std::string& name) const;
  void Dismiss(const std::string& name);
  void AddKeeper(SavedService saved, std::unique_ptr<Child> child);
  void Keep(Keeper& keeper, std::unique_ptr<Child> child);
  std::unique_ptr<Child> Restart(Keeper& keeper, bool has_failed);

  const Config& config_;
  Engine& engine_;
  std::atomic<bool> is_stopping_ = false;

  // Loads and unloads take turns. It is taken before the other.
  std::mutex change_mutex_;
  StateFolder state_;

  // Guards the keepers, and makes a look at is_dismissed and a Publish one
  // step.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Keeper> keepers_;
};

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_SUPERVISOR_SUPERVISOR_H_
