// A service that crashes or hangs must not take the daemon with it, so each
// runs in a child process. This starts one, logs its output and ends it. One
// thread at a time uses it, but any may ask for the end through the service.
#ifndef SLUICE_RUNTIME_DAEMON_SUPERVISOR_CHILD_H_
#define SLUICE_RUNTIME_DAEMON_SUPERVISOR_CHILD_H_

#include <deque>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "runtime/daemon/base/config.h"
#include "runtime/daemon/tenants/tenants.h"

namespace sluice::daemon {

class Child {
 public:
  // Returns once the process is ready for requests. It gives up if
  // `is_cancelled`, which it asks now and then.
  static absl::StatusOr<std::unique_ptr<Child>> Start(
      const Config& config, const std::vector<int>& cpus, const Spec& spec,
      const std::filesystem::path& library,
      const std::function<bool()>& is_cancelled);

  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  // Kills the process, and those that it has started.
  ~Child();

  const std::shared_ptr<Service>& service() const { return service_; }

  // Logs the process's output until it ends, or the service's `end` is called.
  // Returns the fault, if it was one.
  absl::Status Wait();

 private:
  struct EndRequest;
  enum class Event : std::uint8_t { kNone, kReady, kEnded, kAskedToEnd };

  Child() = default;
  absl::Status Spawn(const Config& config, const std::vector<int>& cpus,
                     const std::filesystem::path& library);
  absl::Status AwaitReady(Nanos limit,
                          const std::function<bool()>& is_cancelled);
  Event NextEvent(int milliseconds);
  bool ReadOutput();
  void TakeLine(const std::string& line);
  std::string Ending();

  std::shared_ptr<Service> service_;
  std::shared_ptr<EndRequest> end_request_;
  Fd process_;
  Fd control_;
  Fd output_;
  bool awaits_ready_ = true;
  bool awaits_request_ = true;
  std::string partial_line_;
  std::deque<std::string> last_lines_;
};

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_SUPERVISOR_CHILD_H_
