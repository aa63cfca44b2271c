// The daemon's rows of the table.
#ifndef SLUICE_TOOLS_BENCH_SERVING_ROWS_H_
#define SLUICE_TOOLS_BENCH_SERVING_ROWS_H_

#include <map>
#include <string>

#include "tools/bench/table.h"

namespace sluice::tools {

// The figures are those that serving prints, by JSON pointer.
inline void AddServingRows(const std::map<std::string, Samples>& figures,
                           Table& table) {
  const auto of = [&](const std::string& key) { return figures.at(key); };
  const auto add = [&](const std::string& name, const char* unit,
                       const std::string& key, const char* target = "",
                       double limit = 0) {
    table.Add({name, unit, "", {}, of(key), target, limit});
  };
  for (const std::string part : {"sharing", "apart"}) {
    const std::string key = "/" + part;
    const Samples alone = of(key + "/alone/p99_us");
    table.Add({part + ", p99", "us", "alone", alone, of(key + "/shared/p99_us"),
               "within 1.5x", 1.5 * Median(alone)});
    add(part + ", training lost", "%", key + "/shared/lost_percent", "15%", 15);
    add(part + ", handover", "us", key + "/handover/p50_us", "20 us", 20);
    add(part + ", time stolen", "%", key + "/stolen_percent");
  }
  for (const auto& [name, key] :
       {std::pair("Linux", "/linux/shared"), {"nice 19", "/linux/nice"}}) {
    table.Add({"sharing, p99", "us", name, of(key + std::string("/p99_us")),
               of("/sharing/shared/p99_us")});
    table.Add({"sharing, training lost", "%", name,
               of(key + std::string("/lost_percent")),
               of("/sharing/shared/lost_percent")});
  }
  table.Add({"inference alone, p99", "us", "Linux", of("/linux/alone/p99_us"),
             of("/sharing/alone/p99_us")});
  add("served over memif", "us", "/memif/p50_us", "5 us", 5);
  table.Add({"gRPC call", "us", "echo", of("/grpc/echo_us"),
             of("/grpc/sluice_us"), "0.8x", Median(of("/grpc/echo_us")) / 0.8});
  add("idle daemon", "%", "/footprint/idle_percent", "1%", 1);
  add("idle daemon, memif", "%", "/memif/idle_percent", "1%", 1);
  table.Add({"after 10M requests", "MB", "before", of("/footprint/before_mb"),
             of("/footprint/after_mb"), "1 MB more",
             Median(of("/footprint/before_mb")) + 1});
  add("goodput lost at 3x", "%", "/overload/loss_percent", "10%", 10);
}

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_BENCH_SERVING_ROWS_H_
