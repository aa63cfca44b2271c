#include "tools/nic/testpmd/console.h"

#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "nic/base/clock.h"
#include "tools/nic/testpmd/setters.h"
#include "tools/system/files.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

using Ports = nic::PortSet;

constexpr double kMostSeconds = 86400;
constexpr double kPeerWithinSeconds = 10;

void Out(const std::string& text) { Print(stdout, text); }

double SecondsSince(nic::Nanos time) { return (nic::Now() - time) / 1e9; }

absl::Status NotScheduling() {
  return absl::InvalidArgumentError("first use 'set fwd sched' and 'start'");
}

// For a command that cannot fail.
template <typename Act>
auto Plain(Act act) {
  return [act](const Words& /*words*/) {
    act();
    return absl::OkStatus();
  };
}

}  // namespace

Console::Console(Engine& engine)
    : engine_(engine),
      ports_(engine.With([](Ports& ports, Traffic*) { return ports.size(); })),
      shown_(ports_),
      at_start_(ports_) {
  settings_.workers = settings_.cpus = std::max(Engine::WorkerLcores(), 1);
  if (ports_ == 0) settings_.mode = "sched";
  AddCommands();
}

void Console::AddCommands() {
  const auto ports = [this](void (Console::*act)(int)) {
    return [this, act](const Words& words) {
      return ForPorts(words.empty() ? "all" : words[0], act);
    };
  };
  const auto timed = [](const std::function<absl::Status(double)>& act) {
    return [act](const Words& words) {
      const absl::StatusOr<double> seconds =
          ParseNumber(words[0], 0.001, kMostSeconds);
      return seconds.ok() ? act(*seconds) : seconds.status();
    };
  };
  commands_ = {
      {"start", "Start forwarding", [this](const Words&) { return Start(0); }},
      {"start tx_first", "Send a burst on each port, and start",
       [this](const Words&) { return Start(1); }},
      {"start tx_first N", "Send N bursts on each port, and start",
       [this](const Words& words) {
         const absl::StatusOr<int> bursts = ParseWhole(words[0], 1, 1024);
         return bursts.ok() ? Start(*bursts) : bursts.status();
       }},
      {"stop", "Stop, and show the totals", Plain([this] { Stop(); })},
      {"show port stats PORT", "A port's number, or all",
       ports(&Console::ShowPortStats)},
      {"show port info PORT", "Likewise", ports(&Console::ShowPortInfo)},
      {"clear port stats PORT", "Likewise", ports(&Console::ClearPortStats)},
      {"show fwd stats all", "Frames since the start",
       Plain([this] { ShowForwarding(); })},
      {"clear fwd stats all", "Count anew",
       Plain([this] { ClearForwarding(); })},
      {"show config fwd", "The settings", Plain([this] { ShowConfig(); })},
      {"show services", "Their settings, and a built-in card's counters",
       Plain([this] { ShowServices(); })},
      {"show latency", "Of each class, since the last change",
       [this](const Words&) { return ShowLatency(); }},
      {"clear latency", "Count anew",
       [this](const Words&) { return Adopt(settings_); }},
      {"measure SECONDS", "Run for so long, and keep the result",
       timed([this](double seconds) { return Measure(seconds); })},
      {"sweep FIRST LAST STEP SECONDS", "Measure each of these loads",
       [this](const Words& words) { return Sweep(words); }},
      {"save FILE", "Write the kept results as .csv, .json or .svg",
       [this](const Words& words) { return Save(words[0]); }},
      {"clear results", "Forget them", Plain([this] { points_.clear(); })},
      {"sleep SECONDS", "Wait", timed([this](double seconds) {
         Sleep(seconds);
         return absl::OkStatus();
       })},
      {"help", "List the commands", Plain([this] { ShowHelp(); })},
      {"quit", "Stop and exit", Plain([this] { quit_ = true; })}};
  const ShellCommands setters = SetCommands(
      settings_, [this](const Settings& changed) { return Adopt(changed); });
  commands_.insert(commands_.end(), setters.begin(), setters.end());
}

absl::Status Console::Adopt(const Settings& settings) {
  if (engine_.running() && (settings.mode != settings_.mode ||
                            settings.workers != settings_.workers ||
                            settings.burst != settings_.burst ||
                            settings.frame_size != settings_.frame_size)) {
    return absl::InvalidArgumentError("Please stop forwarding first");
  }
  SLUICE_TRY(engine_.With([&](Ports&, Traffic* traffic) {
    return traffic == nullptr ? absl::OkStatus() : traffic->Configure(settings);
  }));
  if (settings.mode != settings_.mode)
    Out("Set " + settings.mode + " packet forwarding mode\n");
  settings_ = settings;
  counting_since_ = nic::Now();
  return absl::OkStatus();
}

absl::Status Console::Start(int first_bursts) {
  if (engine_.running())
    return absl::InvalidArgumentError("Packet forwarding already started");
  ClearForwarding();
  SLUICE_TRY(engine_.Start(settings_, first_bursts));
  counting_since_ = nic::Now();
  ShowConfig();
  return absl::OkStatus();
}

void Console::Stop() {
  if (!engine_.running()) return Out("Packet forwarding not started\n");
  if (settings_.mode == "sched") {
    const double seconds = SecondsSince(counting_since_);
    AwaitAnswers();
    if (const LoadPoint point = Point(seconds);
        point.all.count + point.dropped > 0)
      Out(ToTable({point}));
    ShowServices();
  }
  engine_.Stop();
  ShowForwarding();
  Out("Done.\n");
}

void Console::Sleep(double seconds) const {
  for (const nic::Nanos start = nic::Now(); !quit_ && !Interrupted();) {
    const double left = seconds - SecondsSince(start);
    if (left <= 0) return;
    // A signal ends it early. Waking often would take the poller's CPU.
    const auto nanos = static_cast<nic::Nanos>(std::min(left, 1.0) * 1e9);
    const timespec time = {nanos / 1'000'000'000, nanos % 1'000'000'000};
    nanosleep(&time, nullptr);
  }
}

void Console::ShowAll() {
  for (int port = 0; port < ports_; ++port) ShowPortStats(port);
  ShowLatency().IgnoreError();
}

absl::Status Console::ForPorts(const std::string& which,
                               void (Console::*act)(int)) {
  if (ports_ == 0) Out("There are no ports.\n");
  if (which == "all" || ports_ == 0) {
    for (int port = 0; port < ports_; ++port) (this->*act)(port);
    return absl::OkStatus();
  }
  const absl::StatusOr<int> port = ParseWhole(which, 0, ports_ - 1);
  if (port.ok()) (this->*act)(*port);
  return port.status();
}

Console::Sample Console::SamplePort(int port) {
  return engine_.With([&](Ports& ports, Traffic*) {
    return Sample{ports[port].stats(), nic::Now()};
  });
}

void Console::ShowPortStats(int port) {
  const Sample now = SamplePort(port);
  const Sample before = std::exchange(shown_[port], now);
  const auto rate = [&](std::uint64_t nic::Port::Stats::* field, int scale) {
    return before.time == 0
               ? 0
               : 1e9 * scale * (now.stats.*field - before.stats.*field) /
                     (now.time - before.time);
  };
  using Stats = nic::Port::Stats;
  const Stats& stats = now.stats;
  const std::string rule(24, '#');
  Out(absl::StrFormat(
      "\n  %s NIC statistics for port %-2d %s\n"
      "  RX-packets: %-10d RX-missed: %-10d RX-bytes:  %d\n"
      "  RX-errors: %d\n  RX-nombuf:  %d\n"
      "  TX-packets: %-10d TX-errors: %-10d TX-bytes:  %d\n\n"
      "  Throughput (since last show)\n"
      "  Rx-pps: %12.0f          Rx-bps: %12.0f\n"
      "  Tx-pps: %12.0f          Tx-bps: %12.0f\n  %s\n",
      rule, port, rule, stats.rx_packets, stats.rx_missed, stats.rx_bytes,
      stats.rx_errors, stats.rx_no_buffer, stats.tx_packets, stats.tx_errors,
      stats.tx_bytes, rate(&Stats::rx_packets, 1), rate(&Stats::rx_bytes, 8),
      rate(&Stats::tx_packets, 1), rate(&Stats::tx_bytes, 8),
      std::string(76, '#')));
}

void Console::ShowPortInfo(int port) {
  Out(engine_.With([&](Ports& ports, Traffic*) {
    const nic::Port& own = ports[port];
    return absl::StrFormat(
        "Port %d\n  MAC address: %s\n  Device name: %s\n  Driver name: %s\n"
        "  Link status: %s\n  Queues: %d\n",
        port,
        absl::StrJoin(own.mac(), ":",
                      [](std::string* out, int byte) {
                        absl::StrAppendFormat(out, "%02X", byte);
                      }),
        own.name(), own.driver(), own.IsUp() ? "up" : "down", own.queues());
  }));
}

void Console::ClearPortStats(int port) {
  engine_.With([&](Ports& ports, Traffic*) { ports[port].ClearStats(); });
  shown_[port] = at_start_[port] = {.time = nic::Now()};
  Out(absl::StrFormat("\n  NIC statistics for port %d cleared\n", port));
}

void Console::ShowForwarding() {
  for (int port = 0; port < ports_; ++port) {
    const nic::Port::Stats now = SamplePort(port).stats;
    const nic::Port::Stats& before = at_start_[port].stats;
    Out(absl::StrFormat(
        "\n  ---------------------- Forward statistics for port %-2d "
        "----------------------\n  RX-packets: %-14d RX-dropped: %d\n"
        "  TX-packets: %-14d TX-dropped: %d\n",
        port, now.rx_packets - before.rx_packets,
        now.rx_missed - before.rx_missed, now.tx_packets - before.tx_packets,
        now.tx_dropped - before.tx_dropped));
  }
}

void Console::ClearForwarding() {
  for (int port = 0; port < ports_; ++port) at_start_[port] = SamplePort(port);
}

void Console::ShowConfig() const {
  const Settings& set = settings_;
  Out(absl::StrFormat("%s packet forwarding - ports=%d", set.mode, ports_));
  if (set.mode != "sched")
    return Out(absl::StrFormat(" - burst=%d\n", set.burst));
  Out(absl::StrFormat(
      " - workers=%d - cpus=%d - policy=%s - bound=%s - quantum=%gus\n"
      "  workload=%s - %s\n",
      set.workers, std::min(set.workers, set.cpus), set.policy,
      set.Bound() == 0 ? "auto" : std::to_string(set.Bound()),
      set.Quantum() / 1e3, set.workload_name,
      set.window > 0 ? absl::StrFormat("window=%d", set.window)
                     : absl::StrFormat("load=%.3g - rate=%.0f/s", set.Load(),
                                       set.Rate())));
}

void Console::ShowServices() {
  const std::vector<nic::HostService> services = settings_.Services();
  Out(engine_.With([&](Ports&, Traffic* traffic) {
    const nic::RequestHost* host =
        traffic == nullptr ? nullptr : traffic->host();
    std::string text;
    for (int id = 0; id < std::ssize(services); ++id) {
      const nic::ServiceConfig& config = services[id].config;
      std::vector<int> cores;
      (host != nullptr ? host->cores(id) : config.cores).ForEach([&](int core) {
        cores.push_back(core);
      });
      absl::StrAppendFormat(
          &text, "service %d: %s, priority %d, deadline %gus, %sworkers %s\n",
          id,
          services[id].udp_port == 0
              ? "task graphs"
              : absl::StrFormat("UDP port %d", services[id].udp_port),
          config.priority, config.deadline / 1e3,
          config.epoch != 0 ? "elastic, " : "",
          cores.empty() ? "none" : absl::StrJoin(cores, ","));
    }
    if (host != nullptr) {
      absl::StrAppendFormat(&text, "host: served %d, hints %d%s\n",
                            host->served(), host->hints(),
                            host->connected() ? "" : ", waiting for the card");
    }
    if (traffic != nullptr && traffic->card() != nullptr)
      text += Describe(*traffic->card());
    return text;
  }));
}

absl::Status Console::ShowLatency() {
  if (!engine_.running() || settings_.mode != "sched") return NotScheduling();
  LoadPoint point = Point(SecondsSince(counting_since_));
  point.dropped = 0;  // Those without an answer may be on their way.
  Out(ToTable({point}));
  return absl::OkStatus();
}

LoadPoint Console::Point(double seconds) {
  const Traffic::Counts counts =
      engine_.With([](Ports&, Traffic* traffic) { return traffic->counts(); });
  LoadPoint point = {
      .policy = settings_.policy,
      .workers = settings_.workers,
      .load = settings_.Load(),
      .throughput = counts.answered / seconds,
      .dropped = counts.sent - std::min(counts.answered, counts.sent),
      .bound = settings_.Bound()};
  point.SetLatencies(settings_.workload, counts.latencies);
  return point;
}

// Stops the load, and waits for as long as answers come.
void Console::AwaitAnswers() {
  const auto outstanding = [](Ports&, Traffic* traffic) {
    traffic->StopLoad();
    return traffic->outstanding();
  };
  std::uint64_t left = engine_.With(outstanding);
  for (nic::Nanos heard = nic::Now(); left > 0 && SecondsSince(heard) < 0.5;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    if (std::exchange(left, engine_.With(outstanding)) != left)
      heard = nic::Now();
    if (Interrupted() && SecondsSince(heard) > 0.05) return;
  }
}

absl::Status Console::AwaitPeer() {
  const auto problem = [](Ports& ports, Traffic* traffic) -> std::string {
    for (std::size_t port = 0; port < ports.size(); ++port) {
      if (!ports.is_up(port))
        return "the link of " + ports[port].name() + " is down";
    }
    return traffic == nullptr || traffic->ready()
               ? ""
               : "no card answers on the host link";
  };
  for (const nic::Nanos start = nic::Now(); !done(); Sleep(0.01)) {
    const std::string found = engine_.With(problem);
    if (found.empty()) break;
    if (SecondsSince(start) > kPeerWithinSeconds)
      return absl::UnavailableError(found + "; start its peer first");
  }
  return absl::OkStatus();
}

absl::Status Console::Measure(double seconds) {
  if (!engine_.running()) SLUICE_TRY(Start(0));
  SLUICE_TRY(AwaitPeer());
  if (settings_.mode != "sched") {
    const auto frames = [&] {
      std::uint64_t count = 0;
      for (int port = 0; port < ports_; ++port) {
        const nic::Port::Stats stats = SamplePort(port).stats;
        count +=
            settings_.mode == "txonly" ? stats.tx_packets : stats.rx_packets;
      }
      return count;
    };
    const nic::Nanos start = nic::Now();
    const std::uint64_t before = frames();
    Sleep(seconds);
    points_.push_back(
        {.policy = settings_.mode,
         .throughput = (frames() - before) / SecondsSince(start)});
    Out(absl::StrFormat("%.0f frames a second\n", points_.back().throughput));
    return absl::OkStatus();
  }
  AwaitAnswers();
  SLUICE_TRY(Adopt(settings_));
  Sleep(seconds);
  AwaitAnswers();
  // Answers that come late lengthen the run, so overload shows as such.
  points_.push_back(Point(engine_.With([](Ports&, Traffic* traffic) {
    return std::max<nic::Nanos>(traffic->busy_for(), 1) / 1e9;
  })));
  Out(ToTable({points_.back()}));
  return Adopt(settings_);
}

absl::Status Console::Sweep(const Words& words) {
  if (settings_.mode != "sched") return NotScheduling();
  std::vector<double> numbers;
  for (const std::string& word : words) {
    SLUICE_ASSIGN(
        numbers.emplace_back(),
        ParseNumber(word, 0.001, numbers.size() < 3 ? 10 : kMostSeconds));
  }
  SLUICE_ASSIGN(const auto loads,
                LoadsBetween(numbers[0], numbers[1], numbers[2]));
  const Settings before = settings_;
  for (const double load : loads) {
    if (done()) break;
    Settings step = before;
    step.rate = step.window = 0;
    step.load = load;
    SLUICE_TRY(Adopt(step));
    SLUICE_TRY(Measure(numbers[3]));
  }
  return Adopt(before);
}

absl::Status Console::Save(const std::string& path) const {
  if (points_.empty())
    return absl::InvalidArgumentError(
        "nothing to save; first use 'measure' or 'sweep'");
  if (path.ends_with(".csv")) return WriteFile(path, ToCsv(points_));
  if (path.ends_with(".svg")) {
    return WriteFile(
        path,
        ToSvg(TailChart("Measured: " + settings_.workload_name, points_)));
  }
  if (!path.ends_with(".json"))
    return absl::InvalidArgumentError(
        "the file's name must end in .csv, .json or .svg");
  nlohmann::ordered_json json = {{"version", 1}, {"simulation", false}};
  for (const LoadPoint& point : points_)
    json["points"].push_back(ToJson(point));
  return WriteFile(path, json.dump(2) + "\n");
}

void Console::ShowHelp() const {
  for (const ShellCommand& command : commands_)
    Out(absl::StrFormat("  %-41s %s\n", command.pattern, command.help));
}

}  // namespace sluice::tools
