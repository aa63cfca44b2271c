#include "absl/strings/str_replace.h"
#include "tests/tools/plan/graph_sandbox.h"

namespace sluice::tools {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr char kGraph[] = R"({"format": "sluice-graph", "version": 1,
 "machine": {"devices": [{"name": "cpu0", "kind": "cpu"},
                         {"name": "gpu0", "kind": "gpu", "memory": 1000}],
             "link": {"bandwidth": 100, "latency": 1}},
 "tensors": [{"name": "x", "bytes": 100}, {"name": "h", "bytes": 200}],
 "ops": [{"name": "fc", "cost": {"cpu": 20, "gpu": 2}, "reads": ["x"], "writes": ["h"],
          "file": "a.c", "function": "f", "line": 7},
         {"name": "loss", "cost": {"cpu": 4}, "reads": ["h"], "writes": []}]}
)";

// Nodes are out of order, and 7 cannot run on an accelerator.
constexpr char kProfile[] =
    R"({"maxSizePerFPGA": 100, "maxFPGAs": 2, "maxCPUs": 1,
 "nodes": [{"id": 7, "supportedOnFpga": 0, "cpuLatency": 3, "fpgaLatency": 0, "isBackwardNode": 0, "size": 0},
           {"id": 5, "supportedOnFpga": true, "cpuLatency": 90, "fpgaLatency": 4, "size": 60},
           {"id": 3, "supportedOnFpga": 1, "cpuLatency": 90, "fpgaLatency": 2, "size": 60}],
 "edges": [{"sourceId": 3, "destId": 5, "cost": 0.5}, {"sourceId": 3, "destId": 7, "cost": 0.5},
           {"sourceId": 5, "destId": 7, "cost": 0.25}]}
)";

class Plan : public GraphSandbox {
 protected:
  void WriteChanged(const std::string& text, const std::string& from,
                    const std::string& to) const {
    ASSERT_THAT(text, HasSubstr(from));
    Write("g", absl::StrReplaceAll(text, {{from, to}}));
  }
};

TEST_F(Plan, PrintsTheScheduleWithItsSitesAndTransfers) {
  Write("g", kGraph);
  Json plan = Ask("plan g");
  EXPECT_EQ(plan["format"], "sluice-plan");
  EXPECT_EQ(plan["version"], 1);
  EXPECT_EQ(plan["makespan"], 9);
  EXPECT_EQ(plan["lower_bound"], 9);
  EXPECT_EQ(plan["critical_path"], Json({"fc", "loss"}));
  EXPECT_EQ(plan["ops"], Json::parse(R"([
      {"name": "fc", "device": "gpu0", "start": 0, "end": 2, "site": {"file": "a.c", "function": "f", "line": 7}},
      {"name": "loss", "device": "cpu0", "start": 5, "end": 9}])"));
  EXPECT_EQ(plan["transfers"], Json::parse(R"([
      {"tensor": "h", "bytes": 200, "from": "gpu0", "to": "cpu0", "start": 2, "end": 5}])"));
  EXPECT_EQ(plan["devices"][1]["peak_bytes"], 300);
  for (const std::string name : {"heft", "cpop", "PEFT", "etf"})
    EXPECT_EQ(Ask("plan g --algorithm " + name)["ops"].size(), 2);
  EXPECT_THAT(Output("sluice plan - < g"),
              HasSubstr("Critical path  9 s: fc -> loss"));
  EXPECT_EQ(Ask("plan g --objective throughput")["time_per_sample"], 7);
}

TEST_F(Plan, TakesAnotherMachineOrMakesOne) {
  Write("g", kGraph);
  Write("m", R"({"devices": [{"name": "only", "kind": "cpu"}]})");
  EXPECT_EQ(Ask("plan g --machine m")["makespan"], 24);
  Write("m", R"({"version": 1, "machine": {"devices": [{"name": "cpu"},
      {"name": "gpu", "link": {"bandwidth": 200}}]}})");
  EXPECT_EQ(Ask("plan g --machine m")["makespan"], 7);
  Write(
      "m",
      R"({"devices": [{"name": "a", "kind": "CPU "}, {"name": "b", "kind": "gup"}]})");
  EXPECT_THAT(Ask("plan g --machine m")["notes"].back().dump(),
              HasSubstr("no op can go to b"));
  WriteChanged(kGraph, "\"machine\"", "\"unused\"");
  EXPECT_EQ(Ask("plan g")["ops"][0]["device"], "gpu");
  EXPECT_THAT(Shell("sluice plan g").err, HasSubstr("no machine is given"));
}

TEST_F(Plan, KeepsToMemoryAndGroups) {
  WriteChanged(kGraph, "1000", "299");
  EXPECT_EQ(Ask("plan g")["makespan"], 24);
  WriteChanged(kGraph, "\"reads\"", R"("colocate": 1, "reads")");
  EXPECT_EQ(Ask("plan g")["makespan"], 24);
  EXPECT_EQ(Ask("plan g --objective throughput")["time_per_sample"], 24);
}

TEST_F(Plan, ReadsProfiledGraphs) {
  Write("g", kProfile);
  for (const std::string algorithm : {"search", "contiguous"}) {
    Json plan = Ask("plan g --objective throughput --algorithm " + algorithm);
    EXPECT_EQ(plan["time_per_sample"], 0.5 + 4 + 0.25);
    EXPECT_EQ(plan["ops"][0]["name"], "3");
    EXPECT_THAT(plan["ops"][0]["device"], testing::AnyOf("acc0", "acc1"));
    EXPECT_EQ(plan["ops"][2], Json({{"name", "7"}, {"device", "cpu0"}}));
  }
  // Between accelerators a value goes by way of the host.
  EXPECT_EQ(Ask("plan g")["makespan"], 2 + 2 * 0.5 + 4 + 0.25 + 3);
}

TEST_F(Plan, ReadsAFileAsPeopleSaveIt) {
  Write("g", kGraph);
  const Json clean = Ask("plan g");
  Write("g", "\xEF\xBB\xBF// mine\r\n" +
                 absl::StrReplaceAll(
                     kGraph,
                     {{"\n", "\r\n"}, {"\"name\"", R"("note": [1], "name")"}}));
  EXPECT_EQ(Ask("plan g"), clean);
}

TEST_F(Plan, NamesWhatIsWrong) {
  const std::vector<std::array<const char*, 4>> cases = {
      {kGraph, R"(["x"])", R"(["y"])", "op 'fc' reads the unknown tensor 'y'"},
      {kGraph, "20,", "-20,", "op 'fc': cost.cpu is negative"},
      {kGraph, "20,", "NaN,", "ops[0].cost.cpu, of 'fc'"},
      {kGraph, "20,", "1e999,", "ops[0].cost.cpu, of 'fc'"},
      {kGraph, "20,", "null,", "op 'fc': cost.cpu must be a number"},
      {kGraph, "200}", "\"big\"}", "tensor 'h': bytes must be a number"},
      {kGraph, "[]}]}", "[", "not valid JSON in ops[1].writes"},
      {kGraph, R"({"cpu": 4})", R"({"tpu": 4})",
       "op 'loss' can run on no device"},
      {kGraph, R"("cost": {"cpu": 4},)", "", "op 'loss' has no 'cost'"},
      {kGraph, R"("cpu"})", R"("cpu", "memory": 199})",
       "op 'loss' does not fit"},
      {kGraph, "\"loss\"", "\"fc\"", "two named 'fc'"},
      {kGraph, "\"bandwidth\": 100", "\"bandwidth\": 0",
       "machine.link.bandwidth"},
      {kGraph, "\"version\": 1", "\"version\": 2", "version 2"},
      {kGraph, "sluice-graph", "sluice-plan", "not a graph"},
      {kProfile, R"(3, "destId": 7)", R"(7, "destId": 3)",
       "cycle: node 7 -> node 3 -> node 5 -> node 7"},
      {kProfile, R"("destId": 5)", R"("destId": 4)", "unknown node 4"},
      {kProfile, "0.25", "-1", "the edge from 5 to 7: cost is negative"},
      {kProfile, R"("maxCPUs": 1)", R"("maxCPUs": 0)",
       "op '7' can run on no device"}};
  for (const auto& [text, from, to, message] : cases) {
    WriteChanged(text, from, to);
    ExpectError("plan g", 1, message);
  }
  Write("g", "");
  ExpectError("plan g", 1, "empty");
}

TEST_F(Plan, SaysWhenTheOpsFitOnlyOneAtATime) {
  Write("g", R"({"machine": {"devices": [{"name": "gpu", "memory": 150}]},
      "tensors": [{"name": "v", "bytes": 100}, {"name": "w", "bytes": 100}],
      "ops": [{"name": "a", "cost": {"gpu": 1}, "reads": ["v"]}, {"name": "b", "cost": {"gpu": 1}, "reads": ["w"]}]})");
  ExpectError("plan g --budget 0.1", 1, "gpu needs 200 B at op '");
  ExpectError("plan g --algorithm heft", 1, "does not fit");
  ExpectError("plan g --objective throughput", 1, "does not fit");
  ExpectError("plan g --objective throughput --algorithm contiguous", 1,
              "'memory'");
}

TEST_F(Plan, RefusesAWrongCall) {
  Write("g", kGraph);
  ExpectError("plan", 2, "GRAPH");
  ExpectError("plan absent.json", 2, "absent.json");
  ExpectError("plan g --algorithm best", 2, "--algorithm");
  ExpectError("plan g --algorithm heft --objective throughput", 2, "goes with");
  ExpectError("plan g --budget nan", 2, "--budget");
  ExpectError("plan g --bind n=1", 2, "ONNX");
  ExpectError("plan g --iteration", 1, "repeats");
  EXPECT_THAT(Output("sluice plan --help"), HasSubstr("--machine"));
}

TEST_F(Plan, NamesStayText) {
  WriteChanged(kGraph, "loss", R"(</script><b>\u001b[2J\n/* script */)");
  const std::string page = Output("sluice plan g --format html");
  EXPECT_THAT(page, Not(HasSubstr("<b>")));
  EXPECT_THAT(page, HasSubstr(R"(\u003cb\u003e\u001b[2J\n/* script */)"));
  EXPECT_THAT(page, HasSubstr(R"("levels":[[0.0,300.0],[5.0,100.0]])"));
  EXPECT_THAT(Output("sluice plan g"), Not(HasSubstr("\x1b")));
}

TEST_F(Plan, PredictsFromARecordingsCoresAndSerialTime) {
  Json ops = Json::array();
  double clock = 1;
  // A set-up op, then three iterations of two ops, each after a second's pause.
  for (const auto& [line, seconds] :
       {std::pair(1, 9), {2, 20}, {3, 2}, {2, 4}, {3, 2}, {2, 6}, {3, 2}}) {
    const double start = clock + 1;
    clock = start + seconds / 2.0 + 0.25;
    ops.push_back({{"name", ops.size()},
                   {"file", "a.c"},
                   {"function", "f"},
                   {"line", line},
                   {"cost", {{"cpu", seconds}}},
                   {"cores", 2},
                   {"start", start},
                   {"end", clock}});
  }
  Write("g", Json{{"ops", ops}}.dump());
  Json plan = Ask("plan g --iteration");
  EXPECT_EQ(plan["ops"][0]["name"], "5");
  EXPECT_EQ(plan["makespan"], 4);
  EXPECT_EQ(plan["predicted_time"], 6);
  EXPECT_EQ(plan["recorded_time"], 6.5);
  Write("m", R"({"devices": [{"name": "cpu"}]})");
  EXPECT_EQ(Ask("plan g --iteration --machine m")["makespan"], 8);
}

TEST_F(Plan, AnOpThatOvertakesAnotherIsNotSerialTime) {
  Write("g", R"({"ops": [
      {"name": "a", "cost": {"cpu": 1}, "cores": 1, "start": 1, "end": 2},
      {"name": "b", "cost": {"cpu": 1}, "cores": 1, "start": 6, "end": 7},
      {"name": "c", "cost": {"cpu": 3}, "cores": 1, "start": 2, "end": 5}]})");
  EXPECT_EQ(Ask("plan g")["serial_time"], 1);
}

TEST_F(Plan, ReadsWhatRunAndAnalyzeWrite) {
  Write("a.c", R"(float x[100000], y[100000];
int main(void) {
  for (int step = 0; step < 4; step++) {
    for (int i = 0; i < 100000; i++) x[i] = y[99999 - i] + step;
    for (int i = 0; i < 100000; i++) y[i] = x[99999 - i] * 2;
  }
  return y[0] < 0;
})");
  Output(
      "sluice run --record run.json a.c && sluice analyze --format graph a.c > "
      "a.json");
  Json plan = Ask("plan run.json --iteration");
  ASSERT_EQ(plan["ops"].size(), 2);
  EXPECT_EQ(plan["ops"][1]["site"]["line"], 5);
  EXPECT_GT(plan["makespan"], 0);
  EXPECT_GT(plan["recorded_time"], 0);
  EXPECT_EQ(Ask("plan a.json")["critical_path"].size(), 8);
}

}  // namespace
}  // namespace sluice::tools
