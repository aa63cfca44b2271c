// For the benchmarks that start a server and drive it from a second CPU. A step
// that fails throws.
#ifndef SLUICE_TOOLS_BENCH_SERVERS_H_
#define SLUICE_TOOLS_BENCH_SERVERS_H_

#include <functional>
#include <nlohmann/json.hpp>
#include <string>

#include "tools/system/background.h"

namespace sluice::tools {

Outcome MustRun(const Words& words);

void Sleep(double seconds);

// Returns what the server has printed, once that holds `text`.
std::string Await(Background& server, const std::string& text);

// Options with which DPDK needs no privileges.
Words EalOptions(const std::string& lcores);

// Runs sluice-testpmd's commands on that CPU, with files in `folder`. `options`
// end the EAL's and start its own. Returns the points that the commands
// measure.
nlohmann::ordered_json RunLoad(const std::string& cpu, const Words& options,
                               const std::string& commands, const Path& folder);

// Confines this process to two CPUs, passes their numbers and a folder for
// files to `measure`, and prints the result. Returns the exit status.
int PrintFigures(const std::function<nlohmann::ordered_json(
                     const Words& cpus, const Path& folder)>& measure);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_BENCH_SERVERS_H_
