// Runs the dispatcher. Its own thread takes datagrams and the services'
// results, and sleeps when there are none. In the embedded mode, any thread
// that brings a request or a change also takes a turn. Thread-safe.
#ifndef SLUICE_RUNTIME_DAEMON_TRANSPORT_ENGINE_H_
#define SLUICE_RUNTIME_DAEMON_TRANSPORT_ENGINE_H_

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <type_traits>
#include <vector>

#include "runtime/daemon/base/config.h"
#include "runtime/daemon/dispatch/dispatcher.h"
#include "runtime/daemon/transport/udp_sockets.h"

namespace sluice::daemon {

class Ports;

class Engine {
 public:
  static absl::StatusOr<std::unique_ptr<Engine>> Start(const Config& config);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  // Those that tenants get.
  const std::vector<int>& cpus() const { return cpus_; }

  // Each call gets its answer in the end, on any thread. Its model's name lasts
  // as long.
  using Request = std::pair<std::string_view, Call*>;
  void Submit(std::span<const Request> requests);
  // Calls `body` with the dispatcher and the time, and acts on its changes.
  void With(const std::function<void(Dispatcher&, Nanos)>& body);
  // Gives what `question` returns for the dispatcher.
  template <typename Question>
  auto Ask(Question question) {
    std::invoke_result_t<Question, const Dispatcher&> answer{};
    With([&](const Dispatcher& dispatcher, Nanos) {
      answer = std::invoke(question, dispatcher);
    });
    return answer;
  }
  Snapshot TakeSnapshot();
  // The engine must hear of each service before it is published.
  absl::Status Watch(const Service& service);

  // Gives the port to the model, unless it has it, and returns its number.
  // `port` may be Spec::kAnyUdpPort.
  absl::StatusOr<int> OpenUdpPort(const std::string& model, int port);
  // Closes the model's ports, but for `kept`.
  void CloseUdpPorts(const std::string& model, int kept = 0);

 private:
  // How long the thread may sleep. 0 is to poll again.
  struct Pause {
    Nanos time;
    bool yields = false;
  };

  Engine(const Config& config, std::unique_ptr<Ports> ports);

  std::unique_lock<std::mutex> Lock();
  bool Settle(Nanos now, std::vector<Call*>& unanswered);
  void SettleAndUnlock(std::unique_lock<std::mutex>& lock, Nanos now);
  void Wake();

  void Run();
  void SetUpThread() const;
  void KeepOffPrograms(bool keeps_off) const;
  bool TakeRequests(std::vector<int>& readable, Nanos now);
  Pause ChoosePause(Nanos now);
  void Wait(const Pause& pause, Nanos now, std::vector<int>& readable);

  const bool is_dedicated_;
  const bool always_spins_;
  const int own_cpu_;  // Or -1.
  const std::vector<int> cpus_;
  const Fd epoll_;
  const Fd wake_;
  std::atomic<int> waiting_ = 0;  // For the mutex.
  std::atomic<bool> stopping_ = false;
  Nanos looked_at_ = 0;  // The thread's own: when it last asked the kernel.

  std::mutex inbox_mutex_;
  std::vector<Request> inbox_;
  std::atomic<bool> has_mail_ = false;
  std::atomic<bool> is_asleep_ = false;

  std::mutex mutex_;                    // Guards the rest.
  const std::unique_ptr<Ports> ports_;  // Or null.
  const std::unique_ptr<RequestMode> mode_;
  Dispatcher dispatcher_;
  UdpSockets sockets_;
  std::map<int, std::string> udp_models_;
  std::vector<Request> mail_;
  std::vector<Call*> finished_;
  Nanos worked_at_ = 0;
  bool misses_ticks_ = false;

  std::thread thread_;
};

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_TRANSPORT_ENGINE_H_
