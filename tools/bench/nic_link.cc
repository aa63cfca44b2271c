// sluice-nic over memif, beside dpdk-testpmd's plain forwarding, and the
// simulator beside queueing theory. The card, or dpdk-testpmd, has one CPU.
// sluice-testpmd, as both client and host, has another.
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <thread>

#include "nic/base/clock.h"
#include "nic/sim/theory.h"
#include "tools/bench/servers.h"
#include "tools/system/process.h"

namespace sluice::tools {
namespace {

using Json = nlohmann::ordered_json;

// The time that a spinning thread loses in gaps of over 50 us. Near 1%, the
// machine's own stalls decide any p99.
double StalledPercent() {
  constexpr nic::Nanos kFor = 1'000'000'000;
  nic::Nanos lost = 0;
  for (nic::Nanos last = nic::Now(), end = last + kFor; last < end;) {
    const nic::Nanos now = nic::Now();
    if (now - last > 50'000) lost += now - last;
    last = now;
  }
  return 100 * static_cast<double>(lost) / kFor;
}

// A cache line's round trip between two CPUs. A virtual machine's can move
// further apart at any time, and memif's rate follows.
double CoreToCoreNanoseconds(const Words& cpus) {
  constexpr int kTrips = 100'000;
  alignas(64) std::atomic<int> turn = 0;
  const auto play = [&](int side) {
    cpu_set_t own;
    CPU_ZERO(&own);
    CPU_SET(std::stoi(cpus[side]), &own);
    sched_setaffinity(0, sizeof own, &own);
    for (int next = side; next < 2 * kTrips; next += 2) {
      while (turn.load(std::memory_order_relaxed) != next) {
      }
      turn.store(next + 1, std::memory_order_relaxed);
    }
  };
  const nic::Nanos start = nic::Now();
  {
    const std::jthread first(play, 0);
    const std::jthread second(play, 1);
  }
  return static_cast<double>(nic::Now() - start) / kTrips;
}

class LinkBench {
 public:
  LinkBench(Path folder, std::vector<std::string> cpus)
      : folder_(std::move(folder)), cpus_(std::move(cpus)) {}

  Json Figures() const {
    const Json plain = Measure(Testpmd(), Plain(),
                               "set fwd io\nstart tx_first 16\n"
                               "measure 0.2\nmeasure 1\nstop\n"
                               "set fwd sched\nset workload fixed:0\n"
                               "set window 1\nmeasure 0.5\n");
    std::string bursts;
    for (int round = 0; round < kRounds; ++round) {
      for (const std::string policy : {"jbsrq", "fifo", "jbsq"})
        bursts += "set policy " + policy + "\nmeasure 0.1\n";
    }
    const double apart = CoreToCoreNanoseconds(cpus_);
    // As many frames are under way as in the plain loop.
    const Json rates = Measure(Card(), Hosted(),
                               "set fwd sched\nset workload fixed:0\n"
                               "set workers 16\nset window 1024\n"
                               "measure 0.2\nmeasure 1\nstop\n"
                               "set workers 1\nset window 1\nmeasure 0.5\n"
                               "set workload bimodal\nset load 0.7\nmeasure 2\n"
                               "set policy fifo\nmeasure 2\n"
                               "set policy jbsq\nmeasure 2\n" +
                                   bursts);
    const auto tail = [&](int point, const char* key = "p99_us") -> double {
      return rates.at(point).at("services").at(0).at(key);
    };
    // Most runs of a tenth of a second meet none of the machine's stalls.
    const auto usual_tail = [&](int policy) {
      std::vector<double> tails(kRounds);
      for (int round = 0; round < kRounds; ++round)
        tails[round] = tail(6 + (3 * round) + policy);
      std::ranges::sort(tails);
      return tails[kRounds / 2];
    };
    return {{"request_ns", 1e9 / rates.at(1).at("throughput").get<double>()},
            {"testpmd_ns", 1e9 / plain.at(1).at("throughput").get<double>()},
            {"round_trip_us", rates.at(2).at("p50_us")},
            {"testpmd_round_trip_us", plain.at(2).at("p50_us")},
            {"short_p99_us", tail(3)},
            {"fifo_p99_us", std::min(tail(4), tail(5))},
            {"usual_p99_us", usual_tail(0)},
            {"usual_fifo_p99_us", std::min(usual_tail(1), usual_tail(2))},
            {"short_p50_us", tail(3, "p50_us")},
            {"fifo_p50_us", std::min(tail(4, "p50_us"), tail(5, "p50_us"))},
            {"stalled_percent", StalledPercent()},
            {"core_to_core_ns", apart},
            {"mmc_percent", Error("central", 16)},
            {"jbsrq_mmc_percent", Error("jbsrq", 16)},
            {"mm1_percent", Error("rss", 1)}};
  }

 private:
  static constexpr int kRounds = 15;

  struct Peer {
    Words words;
    // What it prints once a client may come. An earlier one can abort
    // dpdk-testpmd 22.11, or have its frames discarded.
    std::string ready;
  };

  std::string Memif(const std::string& role) const {
    return "net_memif0,socket-abstract=no,role=" + role + ",socket=" + socket();
  }
  std::string socket() const { return folder_ / "socket"; }

  // Both of dpdk-testpmd's lcores share a CPU, but its first only sleeps.
  Peer Testpmd() const {
    return {Join({{"stdbuf", "-oL", "dpdk-testpmd"},
                  EalOptions("0@" + cpus_[0] + ",1@" + cpus_[0]),
                  {"--vdev", Memif("server"), "--", "--forward-mode=io",
                   "--burst=64", "--disable-link-check",
                   "--total-num-mbufs=8192", "--stats-period=100"}}),
            "Port statistics"};
  }
  Peer Card() const {
    return {Join({{InstallRoot() / "bin/sluice-nic"},
                  EalOptions("0@" + cpus_[0]),
                  {"--", "--listen", socket(), "--once", "--idle", "spin"}}),
            ""};
  }
  Words Plain() const {
    return {"--vdev", Memif("client"), "--", "--host-port",
            "none",   "--burst",       "64"};
  }
  Words Hosted() const { return {"--", "--connect", socket()}; }

  // Returns the points that the script measures.
  Json Measure(const Peer& peer, const Words& options,
               const std::string& script) const {
    std::filesystem::remove(socket());
    Background served({.words = peer.words}, folder_ / "peer.log");
    Await(served, peer.ready);
    return RunLoad(cpus_[1], options, script, folder_);
  }

  // How far the simulated mean is from that of M/M/`servers`.
  double Error(const std::string& policy, int servers) const {
    const Json report = Json::parse(
        MustRun({InstallRoot() / "bin/sluice", "sim", "nic", "--workers", "16",
                 "--load", "0.8", "--service", "exp:10us", "--policy", policy,
                 "--format", "json"})
            .out);
    return 100 * std::abs(report.at("mean_us").get<double>() /
                              (10 * nic::sim::MeanOfMmc(servers, 0.8)) -
                          1);
  }

  const Path folder_;
  const std::vector<std::string> cpus_;
};

}  // namespace
}  // namespace sluice::tools

int main() {
  namespace tools = sluice::tools;
  return tools::PrintFigures(
      [](const tools::Words& cpus, const tools::Path& folder) {
        return tools::LinkBench(folder, cpus).Figures();
      });
}
