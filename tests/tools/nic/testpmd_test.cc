#include "tests/tools/nic/nic_sandbox.h"

namespace sluice::tools {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::StartsWith;

class TestpmdTest : public NicSandbox {
 protected:
  static std::string Call(const std::string& devices = "") {
    return R"(sluice-testpmd "${eal[@]}" )" + devices + " -- ";
  }
  std::string Run(const std::string& commands,
                  const std::string& devices = "") const {
    Write("commands", commands + "\nquit\n");
    return Script(Call(devices) + "--cmdline-file commands");
  }
};

TEST_F(TestpmdTest, ASweepIsSavedInEveryForm) {
  Run("\xEF\xBB\xBFset workload bimodal\r\n\r\n  # a comment\r\nsweep 0.1 0.3 "
      "0.2 0.1\r\n"
      "stop\nset workload wavefront:3:1us\nset workers 2\nset window "
      "2\nmeasure 0.1\n"
      "save out.json\nsave out.csv\nsave out.svg");
  const Json points = ReadJson("out.json").at("points");
  ASSERT_EQ(points.size(), 3U);
  EXPECT_NEAR(points[1].at("load").get<double>(), 0.3, 1e-9);
  // No answer can come before its work is done.
  EXPECT_GE(points[1].at("services").at(1).at("p50_us"), 99);
  EXPECT_GE(points[2].at("p50_us"), 9);
  EXPECT_THAT(Read("out.csv"), HasSubstr("\njbsrq,1,0.3,"));
  EXPECT_THAT(Read("out.svg"), StartsWith("<svg"));
}

TEST_F(TestpmdTest, EachForwardingModeMovesFrames) {
  // A ring port returns what is sent on it.
  const std::string text =
      Run("set txpkts 100\nset fwd rxonly\nstart tx_first 2\nsleep "
          "0.3\nstop\nshow port stats all\n"
          "clear port stats all\nshow port stats 0\n"
          "set fwd io\nstart tx_first\nmeasure 0.1\nstop\nset fwd "
          "macswap\nstart tx_first\nmeasure 0.1\n"
          "stop\nsave out.json\nclear port stats 0\nset fwd "
          "txonly\nstart\nsleep 0.2\nstop",
          "--vdev net_ring0");
  EXPECT_THAT(text, ContainsRegex("RX-packets: 64 .*cleared.*RX-packets: 0 .*"
                                  "txonly.*RX-packets: 0 .*TX-packets: [1-9]"));
  const Json points = ReadJson("out.json").at("points");
  EXPECT_EQ(points.size(), 2U);
  for (const Json& point : points) EXPECT_GT(point.at("throughput"), 0);
}

TEST_F(TestpmdTest, OverloadShedsTheLowestPriorityAndElasticServicesGrow) {
  const std::string text =
      Run("set workload mix:1@1us,99@20us\nset workers 3\nset service 1 "
          "elastic 1 3 100us\n"
          "set load 10\nstart\nsleep 0.3\nshow services");
  EXPECT_THAT(
      text,
      ContainsRegex("service 0: [^\n]*admitted [1-9][^\n]*refused 0, shed 0"));
  EXPECT_THAT(text,
              ContainsRegex("service 1: [^\n]*cores 3[^\n]*refused [1-9]"));
}

TEST_F(TestpmdTest, ThePromptEditsAndCompletes) {
  // Tab completes words, Ctrl-A and Ctrl-E go to the line's ends, and Up
  // recalls.
  const std::string text = Script(R"sh(mkfifo input; exec 3<>input
    start prompt bash -c "script -fqec \"sluice-testpmd --no-pci --no-huge -m 64 --no-shconf -- -i\" \
      /dev/null <input"
    await prompt 'sluice-testpmd> '
    printf 'set pol\tf\t\rsh\tconf\tf\t\r\033[A\ret bound 9\001s\0059\rquit\r' >&3
    wait $!; cat prompt.log)sh");
  EXPECT_THAT(text, ContainsRegex("policy=fifo.*policy=fifo"));
  EXPECT_THAT(text, HasSubstr("'99' is not a whole number from 1 to 12"));
}

TEST_F(TestpmdTest, WithoutAPromptItRunsAndPrintsPeriodically) {
  EXPECT_THAT(
      Script(Call("--vdev net_null0") +
             "--forward-mode=rxonly --stats-period 0.05 --duration 0.5"),
      ContainsRegex(
          "NIC statistics for port 0.*Forward statistics for port 0"));
}

TEST_F(TestpmdTest, ABadCommandNamesItsLineAndCause) {
  for (const auto& [commands, words] :
       std::vector<std::pair<std::string, std::string>>{
           {"\nset fwd fast",
            "commands:2: 'set fwd fast' is not a command; use 'set fwd io|"},
           {"set payload 1457", "'1457' is not a whole number"},
           {"set workload chain:1025:1us", "1024"},
           {"set workload mix:20@1us,10@2us,10@3us,10@4us,10@5us,10@6us,10@7us,"
            "10@8us,10@9us",
            "8"},
           {"set load nan", "'nan' is not a number"},
           {"set service 0 cores 4\nstart", "has a core past the last worker"},
           {"set service 1 port 9000\nstart",
            "two services have UDP port 9000"},
           {"set workload fixed:0\nstart", "use 'set rate' or 'set window'"},
           {"set fwd io\nstart", "there is no port"},
           {std::string("\xFF\xFEs\0", 4), "is UTF-16"}}) {
    Write("commands", commands);
    ExpectRefusal(Call() + "--cmdline-file commands", 2, words);
  }
  ExpectRefusal(Call() + "--queues 17", 2, "16");
}

}  // namespace
}  // namespace sluice::tools
