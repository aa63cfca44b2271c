#include "tests/tools/plan/graph_sandbox.h"

namespace sluice::tools {
namespace {

using testing::HasSubstr;

class SimCache : public GraphSandbox {
 protected:
  // 64 layers, each with 64 KiB of weights.
  void SetUp() override {
    Json graph;
    for (int i = 0; i < 64; ++i) {
      graph["tensors"].push_back({{"name", i}, {"bytes", 65536}});
      graph["ops"].push_back(
          {{"name", i}, {"cost", {{"cpu", 1}}}, {"reads", {i}}});
    }
    Write("g", graph.dump());
  }
};

TEST_F(SimCache, ComparesThePoliciesWithTheBound) {
  Json report = Ask("sim cache g --capacity 50% --iterations 5");
  EXPECT_EQ(report["version"], 1);
  EXPECT_EQ(report["peak_bytes"], 4 << 20);
  Json& run = report["capacities"][0];
  EXPECT_EQ(run["capacity"], 2 << 20);
  EXPECT_EQ(run["lower_bound"], (4 + 4 * 2) << 20);
  EXPECT_EQ(run["policies"][0]["name"], "lru");
  EXPECT_EQ(run["policies"][0]["bytes_moved"], 5 * 4 << 20);
  EXPECT_EQ(run["policies"][4]["name"], "auto");
  EXPECT_EQ(run["policies"][4]["bytes_moved"], run["lower_bound"]);
  EXPECT_EQ(run["policies"][4]["hit_ratio"], 0.4);
  EXPECT_EQ(run["policies"][4]["all_inputs_hit_ratio"], 0.4);
  EXPECT_EQ(Ask("sim cache --capacity '2 MiB' g"), report);
  EXPECT_EQ(
      Ask("sim cache g --capacity 1m,200%")["capacities"][1]["lower_bound"],
      4 << 20);
  EXPECT_THAT(Output("sluice sim cache g"), HasSubstr("lower bound  12.58 MB"));
  EXPECT_THAT(Output("sluice sim cache g --format html"),
              HasSubstr("\"capacity\":4194304"));
}

TEST_F(SimCache, NamesWhatIsWrong) {
  ExpectError("sim cache g --capacity lots", 2, "'lots'");
  ExpectError("sim cache g --capacity 0%", 2, "'0%'");
  ExpectError("sim cache g --block 0", 2, "--block");
  ExpectError("sim cache g --iterations 0", 2, "--iterations");
  ExpectError("sim cache g --capacity 1k --block 2k", 1, "one task needs 2048");
  ExpectError("sim cache g --block 1 --iterations 100", 1, "larger --block");
  Write("g", R"({"ops": [{"name": "a", "cost": {"cpu": 1}}]})");
  ExpectError("sim cache g", 1, "touch no 'bytes'");
}

}  // namespace
}  // namespace sluice::tools
