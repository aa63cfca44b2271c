// The commands of sluice-testpmd, and what they print.
#ifndef SLUICE_TOOLS_NIC_TESTPMD_CONSOLE_H_
#define SLUICE_TOOLS_NIC_TESTPMD_CONSOLE_H_

#include <string>
#include <vector>

#include "tools/nic/curves.h"
#include "tools/nic/testpmd/commands.h"
#include "tools/nic/testpmd/engine.h"

namespace sluice::tools {

class Console {
 public:
  // The engine outlives the console.
  explicit Console(Engine& engine);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;

  const ShellCommands& commands() const { return commands_; }
  // After `quit` or a signal.
  bool done() const { return quit_ || Interrupted(); }

  absl::Status Start(int first_bursts);
  void Stop();
  // Returns early once done.
  void Sleep(double seconds) const;
  // The ports' statistics and, in the sched mode, the latencies.
  void ShowAll();

 private:
  struct Sample {
    nic::Port::Stats stats = {};
    nic::Nanos time = 0;
  };

  void AddCommands();
  absl::Status Adopt(const Settings& settings);
  absl::Status ForPorts(const std::string& which, void (Console::*act)(int));
  Sample SamplePort(int port);
  void ShowPortStats(int port);
  void ShowPortInfo(int port);
  void ClearPortStats(int port);
  void ShowForwarding();
  void ClearForwarding();
  void ShowConfig() const;
  void ShowServices();
  absl::Status ShowLatency();
  LoadPoint Point(double seconds);
  void AwaitAnswers();
  absl::Status AwaitPeer();
  absl::Status Measure(double seconds);
  absl::Status Sweep(const Words& words);
  absl::Status Save(const std::string& path) const;
  void ShowHelp() const;

  Engine& engine_;
  const int ports_;
  Settings settings_;
  ShellCommands commands_;
  bool quit_ = false;
  nic::Nanos counting_since_ = 0;
  std::vector<Sample> shown_;
  std::vector<Sample> at_start_;
  LoadPoints points_;
};

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_NIC_TESTPMD_CONSOLE_H_
