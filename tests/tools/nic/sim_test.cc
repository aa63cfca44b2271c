#include "tests/tools/nic/nic_sandbox.h"

namespace sluice::tools {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

using SimTest = NicSandbox;

TEST_F(SimTest, ASeedRepeatsAndTheReportSaysThatItIsASimulation) {
  const std::string call =
      "sluice sim nic --workers 16 --load 0.8 --service exp:10us --policy "
      "jbsrq --delay 1us "
      "--requests 20000 --format json --seed ";
  const Json report = Json::parse(Output(call + "1"));
  EXPECT_EQ(report.at("simulation"), true);
  EXPECT_GT(report.at("mean_us"), 11);
  EXPECT_GT(report.at("p99_us"), report.at("mean_us"));
  EXPECT_EQ(Json::parse(Output(call + "1")), report);
  EXPECT_NE(Json::parse(Output(call + "2")).at("mean_us"),
            report.at("mean_us"));
}

TEST_F(SimTest, SweepsAndBurstsComeInEveryForm) {
  const std::string sweep =
      "sluice sim nic --policy all --load 0.2:0.8:0.3 --requests 500 --format ";
  EXPECT_EQ(Json::parse(Output(sweep + "json")).at("points").size(), 18U);
  EXPECT_EQ(std::ranges::count(Output(sweep + "csv"), '\n'), 19);
  const std::string burst =
      "sluice sim nic --load 0.2 --burst 0.8:1ms --format ";
  EXPECT_GT(
      Json::parse(Output(burst + "json")).at("allocator").at("reaction_us"), 0);
  for (const std::string& call : {sweep, burst}) {
    EXPECT_THAT(Output(call + "text"), StartsWith("Simulation: "));
    EXPECT_THAT(Output(call + "svg"), HasSubstr("<title>Simulation: "));
    EXPECT_THAT(Output(call + "html"), HasSubstr("<polyline"));
  }
}

TEST_F(SimTest, AWrongCallNamesItsOption) {
  ExpectRefusal("sluice sim", 2, "name a simulator");
  for (const std::string call :
       {"--workers 0", "--workers 257", "--load 0", "--load nan",
        "--service exp:10", "--service fixed:0", "--service chain:3:1us",
        "--policy best", "--delay -1us", "--requests 0", "--format xml",
        "--burst 0.8", "--burst 0.8:1us", "--seed x"}) {
    ExpectRefusal("sluice sim nic " + call, 2, call.substr(0, call.find(' ')));
  }
}

}  // namespace
}  // namespace sluice::tools
