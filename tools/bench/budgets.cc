// A decoder whose weights are twice its budget of host or device memory.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <stop_token>
#include <thread>

#include "tools/bench/bench.h"
#include "tools/bench/race.h"
#include "tools/system/files.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

constexpr std::size_t kWeights = 256 << 20;
constexpr double kMostMegabytes = (0.5 * kWeights * 1.1 / 1e6) + 32;

// The most of the file that was in the page cache while the command ran.
absl::StatusOr<double> PeakCached(const Path& path, const Words& command) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  void* view = mmap(nullptr, kWeights, PROT_READ, MAP_SHARED, file.get(), 0);
  if (view == MAP_FAILED) return absl::ErrnoToStatus(errno, path.string());
  fsync(file.get());
  posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);
  const long page = sysconf(_SC_PAGESIZE);
  long most = 0;
  absl::Status status;
  {
    const std::jthread watcher([&](const std::stop_token& stop) {
      std::vector<unsigned char> pages(kWeights / page);
      while (!stop.stop_requested() &&
             mincore(view, kWeights, pages.data()) == 0) {
        most = std::max(most, std::ranges::count(pages, 1));
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
      }
    });
    status = RunOk({command}).status();
  }
  munmap(view, kWeights);
  SLUICE_TRY(status);
  return static_cast<double>(most * page) / 1e6;
}

absl::Status AgainstLru(const Bench& bench, const std::string& tier,
                        const Words& settings, const std::string& expected,
                        Race& race) {
  for (const std::string policy : {"auto", "lru"}) {
    race.AddVariant(
        policy, "exact",
        Join({settings,
              {"SLUICE_EVICT=" + policy,
               "SLUICE_STATS=" + (bench.scratch / policy).string()}}));
  }
  // The first run on a device also builds its kernels.
  SLUICE_TRY(race.Go(1, {"auto"}).status());
  SLUICE_ASSIGN(const auto runs, race.Go(bench.repeats, {"auto", "lru"}));
  std::map<std::string, nlohmann::json> cache;
  for (const auto& [policy, each] : runs) {
    if (each.output != expected)
      return absl::DataLossError("the decoder is not exact under " + policy);
    cache[policy] =
        nlohmann::json::parse(ReadFileOrEmpty(bench.scratch / policy))["cache"];
  }
  const auto megabytes = [&](const char* policy, const char* key) {
    return Samples{cache.at(policy).at(key).get<double>() / 1e6};
  };
  const Samples lru = megabytes("lru", "bytes_loaded");
  bench.table.Add({tier + ", loaded", "MB", "lru", lru,
                   megabytes("auto", "bytes_loaded"), "0.65 of it",
                   lru[0] * 0.65});
  bench.table.AddGain(
      {tier, "s", "lru", runs.at("lru").seconds, runs.at("auto").seconds}, 1.4);
  const Samples held = megabytes("auto", "peak_device_bytes");
  bench.table.AddAlone(tier + ", resident", "MB",
                       held[0] > 0 ? held : runs.at("auto").megabytes,
                       "budget + 10% + 32 MB", kMostMegabytes);
  return absl::OkStatus();
}

}  // namespace

absl::Status MeasureBudgets(const Bench& bench) {
  if (!bench.chosen("budget/host") && !bench.chosen("budget/device") &&
      !bench.chosen("budget/fits")) {
    return absl::OkStatus();
  }
  // The usual folder for temporary files may be in memory.
  SLUICE_ASSIGN(const auto disk, TempFolder::Create("/var/tmp"));
  const Path weights = disk.path() / "weights.bin";
  Race race({"examples/decoder.c"}, bench.scratch, {weights});
  SLUICE_TRY(race.AddSerial());
  SLUICE_TRY(race.AddSluice("exact"));
  SLUICE_ASSIGN(const auto first, race.Go(1));
  const std::string& expected = first.at("serial").output;

  if (bench.chosen("budget/fits")) {
    race.AddVariant("fits", "exact", {"SLUICE_MEMORY=1G"});
    SLUICE_ASSIGN(const auto runs,
                  race.Go(7 * bench.repeats, {"exact", "fits"}));
    const Samples& none = runs.at("exact").seconds;
    bench.table.Add({"a budget that fits", "s", "none", none,
                     runs.at("fits").seconds, "within 5%",
                     Median(none) * 1.05});
  }
  if (bench.chosen("budget/host")) {
    SLUICE_TRY(
        AgainstLru(bench, "half RAM", {"SLUICE_MEMORY=128M"}, expected, race));
    SLUICE_ASSIGN(const auto cached, PeakCached(weights, race.Command("auto")));
    bench.table.AddAlone("half RAM, by mincore", "MB", {cached},
                         "budget + 10% + 32 MB", kMostMegabytes);
  }
  if (!bench.chosen("budget/device")) return absl::OkStatus();
  return AgainstLru(bench, "half OpenCL",
                    {"SLUICE_DEVICES=opencl", "SLUICE_DEVICE_MEMORY=128M",
                     "SLUICE_COSTS=" + (bench.scratch / "costs").string()},
                    expected, race);
}

}  // namespace sluice::tools
