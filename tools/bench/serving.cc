// The daemon's figures, as JSON. Each word of the command line names a part,
// and none names them all. Everything runs on two CPUs, the clients too. Run it
// from the repository's root.

#include <chrono>
#include <future>
#include <map>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "tools/bench/servers.h"
#include "tools/bench/table.h"
#include "tools/bench/udp_load.h"

namespace sluice::tools {
namespace {

using absl::StrCat;
using Json = nlohmann::ordered_json;
using Result = UdpLoad::Result;

constexpr char kModel[] = "tools/bench/programs/classifier.c";
constexpr char kTrainer[] = "examples/transformer.c";
constexpr int kImageBytes = 784;
constexpr double kLoad = 0.3;
constexpr int kRounds = 5;
constexpr nic::Nanos kSlo = 5'000'000;
// An overloading client that woke for each request would take most of a CPU.
constexpr nic::Nanos kSendEvery = 1'000'000;

UdpLoad::IsDone After(double seconds) {
  return [=](const Result& result) { return result.seconds > seconds; };
}

// So that the client's settings stay with its thread.
Result OpenLoop(UdpLoad& client, double rate, nic::Nanos pause,
                const UdpLoad::IsDone& is_done) {
  return std::async(std::launch::async,
                    [&] { return client.Open(rate, pause, is_done); })
      .get();
}

// The best of several tries, since a stall of the machine would lower the load.
double Peak(UdpLoad& client) {
  double peak = 0;
  for (int i = 0; i < 4; ++i) {
    const Result result = client.Closed(8, After(0.25));
    peak = std::max(peak, result.latency.count() / result.seconds);
  }
  return peak;
}

// Rounds of serving, each of which may be beside one run of training.
struct Rounds {
  // A request that was not answered counts as taking a second.
  void Add(const Result& result) {
    latency.Add(result.latency);
    for (auto i = result.latency.count(); i < result.sent; ++i, ++unanswered)
      latency.Add(1'000'000'000);
    seconds += result.seconds;
    client_seconds += result.client_seconds;
  }

  Json Summarise() const {
    Json json = {{"p50_us", latency.Percentile(50) / 1e3},
                 {"p99_us", latency.Percentile(99) / 1e3},
                 {"unanswered", unanswered},
                 {"client_cores", client_seconds / seconds}};
    // Of the capacity that the requests leave.
    if (!speeds.empty())
      json["lost_percent"] = 100 - 100 * Median(speeds) / (1 - kLoad);
    return json;
  }

  nic::Histogram latency;
  std::uint64_t unanswered = 0;
  double seconds = 0;
  double client_seconds = 0;
  Samples speeds;  // The training's, over its speed alone.
};

// Each of `trainers` runs beside the load, in turn with `alone` and with the
// load alone, so that a change in the machine's speed hits them all.
Json Compare(UdpLoad& client, const Words& alone,
             const std::map<std::string, Words>& trainers, bool is_exact) {
  const double rate = kLoad * Peak(client);
  std::map<std::string, Rounds> rounds;
  Samples seconds;
  for (int round = 0; round < kRounds; ++round) {
    rounds["alone"].Add(OpenLoop(client, rate, 0, After(0.5)));
    const Outcome expected = MustRun(alone);
    seconds.push_back(expected.seconds);
    for (const auto& [name, trainer] : trainers) {
      auto training = std::async(std::launch::async, MustRun, trainer);
      rounds[name].Add(OpenLoop(client, rate, 0, [&](const Result&) {
        return training.wait_for(std::chrono::seconds(0)) ==
               std::future_status::ready;
      }));
      const Outcome outcome = training.get();
      if (is_exact && outcome.out != expected.out)
        throw std::runtime_error("the training is not exact");
      rounds[name].speeds.push_back(expected.seconds / outcome.seconds);
    }
  }
  Json json = {{"rate", rate}, {"training_seconds", Median(seconds)}};
  for (const auto& [name, each] : rounds) json[name] = each.Summarise();
  return json;
}

// Of all CPUs. A virtual machine's host steals the time that it gives to
// others.
struct Ticks {
  static Ticks Read() {
    std::istringstream line(ReadFileOrEmpty("/proc/stat").substr(3));
    Ticks ticks;
    for (int field = 0; field < 8 && line >> ticks.stolen; ++field)
      ticks.all += ticks.stolen;
    return ticks;
  }

  double all = 0;
  double stolen = 0;
};

class Daemon {
 public:
  Daemon(const Path& programs, const Words& options, const Words& launcher = {})
      : sluice_(programs / "sluice"),
        process_({Join({launcher,
                        {programs / "sluiced", "--socket", socket(), "--listen",
                         "0", "--metrics", "0"},
                        options})},
                 folder_.path() / "log") {
    Await(process_, "\"ready\"");
  }

  std::string socket() const { return folder_.path() / "socket"; }
  Json Status() const {
    return Json::parse(
        MustRun({sluice_, "status", "--format", "json", "--socket", socket()})
            .out);
  }
  // Returns the service's UDP port.
  int Load(const std::string& function, const Words& options = {}) const {
    MustRun(Join({{sluice_, "load", kModel, "--function", function, "--init",
                   "make_weights", "--priority", "high", "--udp-port", "any",
                   "--socket", socket()},
                  options}));
    const Json status = Status();
    for (const Json& service : status.at("services")) {
      if (service.at("name") == function) return service.at("udp_port");
    }
    return 0;
  }

  // These are of the daemon and its services together.
  double IdlePercent() const {
    const std::vector<int> pids = Pids();
    const auto seconds = [&] {
      double sum = 0;
      for (const int pid : pids) {
        clockid_t clock = 0;
        timespec time = {};
        if (clock_getcpuclockid(pid, &clock) == 0) clock_gettime(clock, &time);
        sum += time.tv_sec + time.tv_nsec / 1e9;
      }
      return sum;
    };
    Sleep(1.5);
    const double before = seconds();
    Sleep(3);
    return (seconds() - before) / 3 * 100;
  }
  double Megabytes() const {
    double sum = 0;
    for (const int pid : Pids()) {
      const std::string text =
          ReadFileOrEmpty(StrCat("/proc/", pid, "/status"));
      sum += std::stod(text.substr(text.find("VmRSS:") + 6)) * 1024 / 1e6;
    }
    return sum;
  }

 private:
  std::vector<int> Pids() const {
    const Json status = Status();
    std::vector<int> pids = {process_.pid()};
    for (const Json& service : status.at("services"))
      pids.push_back(service.at("pid"));
    return pids;
  }

  const Path sluice_;
  const TempFolder folder_ = TempFolder::Create().value();
  Background process_;
};

class ServingBench {
 public:
  ServingBench(Words cpus, Path folder)
      : cpus_(std::move(cpus)), folder_(std::move(folder)) {}

  Json Sharing() const { return Share({}); }
  // Linux may schedule each session as a group, and then ranks no thread of one
  // above a thread of another.
  Json SharingApart() const { return Share({"setsid"}); }

  Json Linux() const {
    const Words flags = {"-Ofast", "-march=native", "-fopenmp", "-lm", "-o"};
    MustRun(Join({{"cc", kModel}, flags, {File("server")}}));
    MustRun(Join({{"cc", kTrainer}, flags, {File("trainer")}}));
    Background server({{File("server")}}, File("server.log"));
    UdpLoad client(std::stoi(Await(server, "\n")), kImageBytes);
    const Words trainer = {File("trainer"), "20"};
    return Compare(
        client, trainer,
        {{"shared", trainer}, {"nice", Join({{"nice", "-n", "19"}, trainer})}},
        /*is_exact=*/false);
  }

  // The peak is the best goodput at any load, in each round.
  Json Overload() const {
    const Daemon daemon(programs_, {});
    UdpLoad client(daemon.Load("classify", {"--slo", StrCat(kSlo, "ns")}),
                   kImageBytes);
    const double capacity = Peak(client);
    const auto goodput = [&](double load) {
      const Result result =
          OpenLoop(client, load * capacity, kSendEvery, After(0.4));
      return result.latency.CountUpTo(kSlo) / result.seconds;
    };
    Samples peaks;
    Samples goodputs;
    Samples losses;
    for (int round = 0; round < kRounds; ++round) {
      peaks.push_back(std::max({goodput(0.9), goodput(1), goodput(1.2)}));
      goodputs.push_back(goodput(3));
      losses.push_back(100 * (1 - goodputs.back() / peaks.back()));
    }
    return {{"capacity", capacity},
            {"peak", Median(peaks)},
            {"goodput", Median(goodputs)},
            {"loss_percent", Median(losses)}};
  }

  // The daemon and its service have one CPU, and sluice-testpmd the other.
  Json Memif() const {
    const std::string port =
        "net_memif0,socket-abstract=no,socket=" + File("memif") + ",role=";
    const Daemon daemon(programs_,
                        {"--cpus", cpus_[0], "--vdev", port + "server"});
    daemon.Load("nothing");
    const Json points = RunLoad(
        cpus_[1], {"--vdev", port + "client", "--", "--host-port", "none"},
        "set fwd sched\nset workload fixed:0\nset window 1\nmeasure "
        "0.5\nmeasure 1\nset window 256\nmeasure 1\n",
        folder_);
    return {{"p50_us", points.at(1).at("p50_us")},
            {"p99_us", points.at(1).at("p99_us")},
            {"rate", points.at(2).at("throughput")},
            {"idle_percent", daemon.IdlePercent()}};
  }

  // The rival is the better of one thread and two. All take turns.
  Json Grpc() const {
    const Daemon daemon(programs_, {});
    daemon.Load("echo");
    Background one({{rates_, "serve", "1"}}, File("one.log"));
    Background two({{rates_, "serve", "2"}}, File("two.log"));
    const Words addresses = {daemon.Status().at("grpc"), Await(one, "\n"),
                             Await(two, "\n")};
    std::array<double, 3> rates = {};
    for (int round = 0; round < 4; ++round) {
      for (std::size_t i = 0; i < rates.size(); ++i)
        rates[i] += std::stod(MustRun({rates_, addresses[i], "0.5"}).out) / 4;
    }
    return {{"sluice_us", 1e6 / rates[0]},
            {"echo_us", 1e6 / std::max(rates[1], rates[2])}};
  }

  Json Footprint() const {
    const Daemon daemon(programs_, {});
    UdpLoad client(daemon.Load("echo"), 64);
    const auto serve = [&](std::uint64_t requests) {
      client.Closed(128, [=](const Result& result) {
        return result.latency.count() >= requests;
      });
      MustRun({rates_, daemon.Status().at("grpc"), StrCat(requests / 2e6)});
      return daemon.Megabytes();
    };
    return {{"before_mb", serve(1'000'000)},
            {"after_mb", serve(10'000'000)},
            {"idle_percent", daemon.IdlePercent()}};
  }

 private:
  std::string File(const char* name) const { return folder_ / name; }

  Json Share(const Words& launcher) const {
    const Daemon daemon(programs_, {}, launcher);
    UdpLoad client(daemon.Load("classify"), kImageBytes);
    const Words run = {programs_ / "sluice", "run", kTrainer};
    const Words steps = {"--", "60"};
    MustRun(Join({run, {"--", "1"}}));
    const Words attached =
        Join({run,
              {"--attach", "--priority", "batch", "--socket", daemon.socket()},
              steps});
    Json json = Compare(client, Join({run, steps}), {{"shared", attached}},
                        /*is_exact=*/true);
    json["handover"] = daemon.Status().at("handover");
    return json;
  }

  const Words cpus_;
  const Path folder_;
  const Path programs_ = InstallRoot() / "bin";
  const Path rates_ = InstallRoot() / "bench/grpc_rates";
};

Json Measure(const ServingBench& bench, const Words& chosen) {
  Json figures;
  for (const auto& [name, part] : {std::pair("sharing", &ServingBench::Sharing),
                                   {"apart", &ServingBench::SharingApart},
                                   {"linux", &ServingBench::Linux},
                                   {"overload", &ServingBench::Overload},
                                   {"memif", &ServingBench::Memif},
                                   {"grpc", &ServingBench::Grpc},
                                   {"footprint", &ServingBench::Footprint}}) {
    if (!chosen.empty() && std::ranges::count(chosen, name) == 0) continue;
    const Ticks before = Ticks::Read();
    figures[name] = (bench.*part)();
    const Ticks after = Ticks::Read();
    figures[name]["stolen_percent"] =
        100 * (after.stolen - before.stolen) / (after.all - before.all);
  }
  return figures;
}

}  // namespace
}  // namespace sluice::tools

int main(int argc, char** argv) {
  namespace tools = sluice::tools;
  return tools::PrintFigures(
      [&](const tools::Words& cpus, const tools::Path& folder) {
        return tools::Measure({cpus, folder}, {argv + 1, argv + argc});
      });
}
