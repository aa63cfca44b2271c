// The thread that polls sluice-testpmd's ports, in whichever mode is set. It
// runs on the main lcore's CPU, where the prompt only waits; the other lcores
// run the workers. The main thread calls the rest.
#ifndef SLUICE_TOOLS_NIC_TESTPMD_ENGINE_H_
#define SLUICE_TOOLS_NIC_TESTPMD_ENGINE_H_

#include <atomic>
#include <memory>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "nic/dpdk/port_set.h"
#include "tools/nic/program.h"
#include "tools/nic/testpmd/settings.h"
#include "tools/nic/testpmd/traffic.h"

namespace sluice::tools {

class Engine {
 public:
  static constexpr int kBuiltIn = -1;
  static constexpr int kNoHost = -2;

  // `host_port` leads to sluice-nic, or is one of the above. The ports and the
  // options outlive the engine.
  Engine(nic::PortSet& ports, const DpdkOptions& options, int host_port);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  // The lcores that can run workers.
  static int WorkerLcores();

  // In io and macswap, each port first sends `first_bursts` once it is up.
  absl::Status Start(const Settings& settings, int first_bursts);
  void Stop();
  bool running() const { return running_; }

  // Calls `body` with the ports, and the traffic or null, between polls.
  template <typename Body>
  auto With(Body body) {
    return lock_.With([&] { return body(ports_, traffic_.get()); });
  }

 private:
  enum class Mode { kStopped, kIo, kMacSwap, kRxOnly, kTxOnly, kSched };
  struct WorkerStart {
    Engine* engine;
    int first;
  };

  static int WorkerMain(void* start);
  void Run();
  bool Poll(nic::Nanos now);
  bool Forward(std::size_t port);
  bool SendBurst(nic::Port& port) const;

  nic::PortSet& ports_;
  const DpdkOptions& options_;
  const int host_port_;
  bool running_ = false;
  std::vector<WorkerStart> starts_;
  std::atomic<bool> workers_stop_ = false;

  PollLock lock_;  // Guards the rest.
  bool ending_ = false;
  Mode mode_ = Mode::kStopped;
  int burst_ = 0;
  std::vector<std::byte> payload_;
  std::vector<int> first_bursts_;
  std::unique_ptr<Traffic> traffic_;
  std::jthread thread_;
};

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_NIC_TESTPMD_ENGINE_H_
