#include "tools/bench/servers.h"

#include <sched.h>

#include <stdexcept>
#include <thread>

#include "absl/strings/ascii.h"
#include "tools/system/messages.h"

namespace sluice::tools {

Outcome MustRun(const Words& words) {
  const auto outcome = RunOk({.words = words, .time_limit = 120});
  if (!outcome.ok())
    throw std::runtime_error(std::string(outcome.status().message()));
  return *outcome;
}

void Sleep(double seconds) {
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

std::string Await(Background& server, const std::string& text) {
  for (int i = 0; server.log().find(text) == std::string::npos; ++i) {
    if (server.HasEnded() || i == 3000) throw std::runtime_error(server.log());
    Sleep(0.01);
  }
  return std::string(absl::StripAsciiWhitespace(server.log()));
}

Words EalOptions(const std::string& lcores) {
  return {"--no-pci",    "--no-huge",      "-m",       "128",
          "--no-shconf", "--no-telemetry", "--lcores", lcores};
}

nlohmann::ordered_json RunLoad(const std::string& cpu, const Words& options,
                               const std::string& commands,
                               const Path& folder) {
  const Path points = folder / "points.json";
  remove(points);
  WriteFile(folder / "script",
            commands + "save " + points.string() + "\nquit\n")
      .IgnoreError();
  MustRun(Join({{InstallRoot() / "bin/sluice-testpmd"},
                EalOptions("0@" + cpu),
                options,
                {"--idle", "spin", "--cmdline-file", folder / "script"}}));
  return nlohmann::ordered_json::parse(ReadFileOrEmpty(points)).at("points");
}

int PrintFigures(const std::function<nlohmann::ordered_json(
                     const Words& cpus, const Path& folder)>& measure) {
  const std::vector<int> cpus = AllowedCpus();
  if (cpus.size() < 2)
    return Conclude(absl::UnavailableError("this benchmark needs two CPUs"));
  cpu_set_t two = {};
  CPU_SET(cpus[0], &two);
  CPU_SET(cpus[1], &two);
  sched_setaffinity(0, sizeof two, &two);
  return WithOrderlyInterrupts([&] {
    try {
      const TempFolder folder = TempFolder::Create().value();
      const Words names = {std::to_string(cpus[0]), std::to_string(cpus[1])};
      Print(stdout, measure(names, folder.path()).dump(2) + "\n");
      return 0;
    } catch (const std::exception& error) {
      return Conclude(absl::InternalError(error.what()));
    }
  });
}

}  // namespace sluice::tools
