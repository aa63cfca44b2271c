// What sluice-nic and sluice-testpmd share: a DPDK program's options, signals,
// idling and telemetry.
#ifndef SLUICE_TOOLS_NIC_PROGRAM_H_
#define SLUICE_TOOLS_NIC_PROGRAM_H_

#include <atomic>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "nic/card/card.h"
#include "nic/dpdk/port_set.h"

namespace sluice::tools {

// The options that both programs take.
struct DpdkOptions {
  std::vector<std::string> eal;
  std::uint32_t card_ip = 0xc6120002;  // 198.18.0.2, where testpmd sends.
  int queues = 1;
  std::string idle = "nap";
  double stats_period = 0;
  double duration = 0;
};

// Prints the status's message after the program's name, and returns the exit
// status.
int Finish(const absl::Status& status);
void Note(const std::string& line);

// Starts the EAL, and has SIGINT and SIGTERM set Interrupted().
absl::Status StartDpdk(const std::vector<std::string>& eal_options);
bool Interrupted();
// Fails unless the EAL has a port of this number. `option` named it.
absl::Status CheckPort(const std::string& option, int port);
// Says which ports have gone up or down.
void NoteLinks(const nic::PortSet& ports, std::uint64_t changed);

std::uint64_t RandomSecret();

// Lets a poller give up its CPU while nothing happens.
class Idler {
 public:
  explicit Idler(const DpdkOptions& options) : spins_(options.idle == "spin") {}
  void Pause(bool worked, nic::Nanos now) {
    if (worked) worked_at_ = now;
    if (!worked && !spins_) Rest(now - worked_at_);
  }

 private:
  static void Rest(nic::Nanos idle);

  const bool spins_;
  nic::Nanos worked_at_ = 0;
};

// Guards what a poller uses. The poller holds it throughout, and lets others
// have it between polls, for the price of one load.
class PollLock {
 public:
  template <typename Body>
  auto With(Body body) {
    ++waiting_;
    const std::lock_guard lock(mutex_);
    --waiting_;
    return body();
  }

  // Calls `poll` until it returns false.
  template <typename Poll>
  void Run(Poll poll) {
    std::unique_lock lock(mutex_);
    while (poll()) {
      if (waiting_.load(std::memory_order_relaxed) != 0) StandAside(lock);
    }
  }

 private:
  void StandAside(std::unique_lock<std::mutex>& lock) const;

  std::mutex mutex_;
  std::atomic<int> waiting_ = 0;
};

// A command of DPDK's telemetry, for as long as this object lives. `read` runs
// on another thread, and gets the command's number, or -1 if it has none.
class Telemetry {
 public:
  using Read = std::function<nic::Counters(int number)>;

  Telemetry(std::string command, const char* help, Read read);
  Telemetry(const Telemetry&) = delete;
  Telemetry& operator=(const Telemetry&) = delete;
  ~Telemetry();

 private:
  const std::string command_;
};

// /sluice/card and /sluice/service. `visit` calls its argument with the card,
// or returns nothing if there is none.
class CardTelemetry {
 public:
  using Read = std::function<nic::Counters(const nic::Card&)>;

  explicit CardTelemetry(
      const std::function<nic::Counters(const Read&)>& visit);

 private:
  Telemetry card_;
  Telemetry service_;
};

// "name value" pairs, on one line. Zero counts of drops are left out.
std::string Describe(const nic::Counters& counters);
// A line for the card, and one for each of its services.
std::string Describe(const nic::Card& card);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_NIC_PROGRAM_H_
