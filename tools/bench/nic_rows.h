// The scheduler's rows of the table.
#ifndef SLUICE_TOOLS_BENCH_NIC_ROWS_H_
#define SLUICE_TOOLS_BENCH_NIC_ROWS_H_

#include <map>
#include <string>

#include "tools/bench/table.h"

namespace sluice::tools {

// The figures are those that nic_core and nic_link print, by JSON pointer.
inline void AddNicRows(std::map<std::string, Samples> figures, Table& table) {
  const auto of = [&](const char* key) { return figures.at(key); };
  const auto median = [&](const char* key) { return Median(of(key)); };
  table.Add({"decision, 16 workers",
             "ns",
             "",
             {},
             of("/decision_16"),
             "20M a second",
             50});
  table.Add({"decision, 64 workers",
             "ns",
             "",
             {},
             of("/decision_64"),
             "10M a second",
             100});
  table.Add({"decision, 256 workers", "ns", "", {}, of("/decision_256")});
  table.Add(
      {"fast path's allocations", "", "", {}, of("/allocations"), "none", 0});
  for (const std::string key :
       {"singly_1", "singly_4", "singly_16", "bursts_4", "bursts_16"}) {
    const Samples& rival = figures.at("/" + key + "_event_sw");
    table.Add({"rings, " + key, "ns", "event_sw", rival,
               figures.at("/" + key + "_sluice"), "1x", Median(rival)});
    table.Add({"dedicated home, " + key, "ns", "event_sw", rival,
               figures.at("/" + key + "_home")});
  }
  table.Add({"memif request",
             "ns",
             "",
             {},
             of("/request_ns"),
             "3M a second",
             1000.0 / 3});
  table.Add({"memif request", "ns", "testpmd", of("/testpmd_ns"),
             of("/request_ns"), "0.5x", 2 * median("/testpmd_ns")});
  table.Add({"memif round trip", "us", "testpmd", of("/testpmd_round_trip_us"),
             of("/round_trip_us"), "2 us", 2});
  table.Add({"memif short p99", "us", "FIFO", of("/fifo_p99_us"),
             of("/short_p99_us"), "5x", median("/fifo_p99_us") / 5});
  table.Add({"memif short p99, 0.1 s", "us", "FIFO", of("/usual_fifo_p99_us"),
             of("/usual_p99_us"), "5x", median("/usual_fifo_p99_us") / 5});
  table.Add({"memif short p50", "us", "FIFO", of("/fifo_p50_us"),
             of("/short_p50_us")});
  table.Add({"this machine's stalls", "%", "", {}, of("/stalled_percent")});
  table.Add({"a line, core to core", "ns", "", {}, of("/core_to_core_ns")});
  for (const auto& [name, key] :
       {std::pair("simulated central, M/M/c", "/mmc_percent"),
        {"simulated JBSRQ, M/M/c", "/jbsrq_mmc_percent"},
        {"simulated RSS, M/M/1", "/mm1_percent"}}) {
    table.Add({name, "%", "", {}, of(key), "3% off", 3});
  }
}

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_BENCH_NIC_ROWS_H_
