#include "tools/nic/program.h"

#include <rte_ethdev.h>
#include <rte_telemetry.h>

#include <csignal>
#include <map>
#include <random>
#include <thread>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "nic/dpdk/eal.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

using Words = std::vector<std::string>;

std::atomic<bool> interrupted = false;

// DPDK's callbacks carry no context, and its threads outlive main.
struct Commands {
  std::mutex mutex;
  std::map<std::string, Telemetry::Read> readers;
};

Commands& TheCommands() {
  static Commands& commands = *new Commands;
  return commands;
}

int Answer(const char* command, const char* parameter, rte_tel_data* data) {
  const std::lock_guard lock(TheCommands().mutex);
  const auto reader = TheCommands().readers.find(command);
  int number = -1;
  if (reader == TheCommands().readers.end() ||
      (parameter != nullptr && !absl::SimpleAtoi(parameter, &number))) {
    return -EINVAL;
  }
  const nic::Counters counters = reader->second(number);
  if (counters.empty()) return -EINVAL;
  rte_tel_data_start_dict(data);
  for (const auto& [name, value] : counters) {
#if RTE_VER_YEAR >= 23
    rte_tel_data_add_dict_uint(data, name.c_str(), value);
#else
    rte_tel_data_add_dict_u64(data, name.c_str(), value);
#endif
  }
  return 0;
}

}  // namespace

void Note(const std::string& line) {
  Print(stderr, absl::StrCat(program_invocation_short_name, ": ", line, "\n"));
}

int Finish(const absl::Status& status) {
  if (status.ok()) return 0;
  Note(std::string(status.message()));
  return absl::IsInvalidArgument(status) ? 2 : 1;
}

absl::Status StartDpdk(const Words& eal_options) {
  struct sigaction action = {};
  action.sa_handler = [](int /*signal*/) { interrupted = true; };
  sigset_t stops;
  sigemptyset(&stops);
  for (const int signal : {SIGINT, SIGTERM}) {
    sigaction(signal, &action, nullptr);
    sigaddset(&stops, signal);
  }
  std::signal(SIGPIPE, SIG_IGN);
  // The EAL's threads inherit the mask, so a signal ends this thread's read.
  pthread_sigmask(SIG_BLOCK, &stops, nullptr);
  absl::Status status = nic::StartEal(eal_options);
  pthread_sigmask(SIG_UNBLOCK, &stops, nullptr);
  return status;
}

bool Interrupted() { return interrupted.load(std::memory_order_relaxed); }

absl::Status CheckPort(const std::string& option, int port) {
  const int count = rte_eth_dev_count_avail();
  if (port < count) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      option, ": there is no port ", port, ", since the EAL found ", count,
      "; add one with --vdev or -a, before --"));
}

void NoteLinks(const nic::PortSet& ports, std::uint64_t changed) {
  nic::ForEachBit(changed, [&](int port) {
    Note(absl::StrCat("port ", port, " (", ports[port].name(), ") is ",
                      ports.is_up(port) ? "up" : "down"));
  });
}

std::uint64_t RandomSecret() {
  std::random_device device;
  return std::uint64_t{device()} << 32 | device();
}

void Idler::Rest(nic::Nanos idle) {
  constexpr nic::Nanos kSpinsFor = 5'000;
  constexpr nic::Nanos kYieldsFor = 1'000'000;
  constexpr nic::Nanos kLongestNap = 1'000'000;
  if (idle < kSpinsFor) return;
  if (idle < kYieldsFor) return std::this_thread::yield();
  std::this_thread::sleep_for(
      std::chrono::nanoseconds(std::min(idle / 32, kLongestNap)));
}

void PollLock::StandAside(std::unique_lock<std::mutex>& lock) const {
  lock.unlock();
  while (waiting_ != 0) std::this_thread::yield();
  lock.lock();
}

Telemetry::Telemetry(std::string command, const char* help, Read read)
    : command_(std::move(command)) {
  const std::lock_guard lock(TheCommands().mutex);
  TheCommands().readers[command_] = std::move(read);
  rte_telemetry_register_cmd(command_.c_str(), Answer, help);
}

Telemetry::~Telemetry() {
  const std::lock_guard lock(TheCommands().mutex);
  TheCommands().readers.erase(command_);
}

CardTelemetry::CardTelemetry(
    const std::function<nic::Counters(const Read&)>& visit)
    : card_(
          "/sluice/card", "The card's counters. Takes no parameters",
          [visit](int /*number*/) {
            return visit([](const nic::Card& card) { return card.counters(); });
          }),
      service_("/sluice/service",
               "A service's counters. Parameters: int service",
               [visit](int id) {
                 return visit(
                     [id](const nic::Card& card) { return card.counters(id); });
               }) {}

std::string Describe(const nic::Counters& counters) {
  std::string text;
  for (const auto& [name, value] : counters) {
    if (value == 0 && name.starts_with("dropped_")) continue;
    absl::StrAppend(&text, text.empty() ? "" : ", ", name, " ", value);
  }
  return text;
}

std::string Describe(const nic::Card& card) {
  std::string text = "card: " + Describe(card.counters()) + "\n";
  for (nic::ServiceId service = 0; service < nic::kMaxServices; ++service) {
    if (const nic::Counters own = card.counters(service); !own.empty())
      absl::StrAppend(&text, "  service ", service, ": ", Describe(own), "\n");
  }
  return text;
}

}  // namespace sluice::tools
