// Whole programs on several MPI ranks. The harness in tests/programs/ also runs
// every hazard and idiom on them.
#include <csignal>
#include <nlohmann/json.hpp>
#include <set>

#include "tests/tools/sandbox.h"

namespace sluice::tools {
namespace {

using Json = nlohmann::json;
using ::testing::HasSubstr;

constexpr char kSharing[] = "tests/runtime/cluster/sharing.c";
constexpr char kLaunch[] =
    " '" SLUICE_SOURCE "/tests/runtime/cluster/launch.sh' ";
constexpr int kNoNamespaces = 77;

class ClusterTest : public Sandbox {
 protected:
  void Build(const std::string& source, const std::string& flags = "") const {
    const std::string words =
        " -O2 '" SLUICE_SOURCE "/" + source + "' -lm " + flags;
    Output("cc -ffp-contract=off -o serial" + words + " & sluice-cc -o a" +
           words + " && wait $!");
  }

  // `job` is the link, the number of ranks, and the command.
  Outcome Launch(const std::string& settings, const std::string& job) const {
    return Shell("SLUICE_DEVICES=mpi SLUICE_STATS=$PWD/stats.json " + settings +
                 " timeout 200" + kLaunch + job);
  }

  // Gives the statistics of a job that must print this.
  Json Expect(const std::string& output, const std::string& settings,
              const std::string& job) const {
    const Outcome outcome = Launch(settings, job);
    EXPECT_TRUE(outcome.ok()) << settings << " " << job << outcome.err;
    EXPECT_EQ(outcome.out, output) << settings << " " << job;
    Json stats = Json::parse(Read("stats.json"));
    for (std::size_t rank = 1; rank < stats["cluster"]["ranks"].size();
         ++rank) {
      EXPECT_GT(stats["tasks_by_device"]["mpi" + std::to_string(rank)], 0)
          << settings << " " << job;
    }
    return stats;
  }

  void ExpectEnd(const Outcome& outcome, const std::string& words) const {
    EXPECT_FALSE(outcome.ok());
    EXPECT_NE(outcome.exit_code, 124) << "it hung";
    EXPECT_THAT(outcome.err, HasSubstr(words));
  }

  bool HasNamespaces() const {
    return Shell(kLaunch + std::string("tcp 1 true")).exit_code !=
           kNoNamespaces;
  }

  void CheckExample(const std::string& arguments) const {
    const std::string serial = Output("./serial " + arguments);
    const std::string stress = "SLUICE_DEVICES=cpu,mpi SLUICE_STRESS=1";
    Expect(serial, "", "memory 2 ./a " + arguments);
    EXPECT_GT(Expect(serial, stress,
                     "memory 4 ./a " + arguments)["tasks_by_device"]["cpu"],
              0);
    if (!HasNamespaces()) GTEST_SKIP() << "no network namespaces, for TCP";
    Expect(serial, stress, "tcp 2 ./a " + arguments);
    EXPECT_GT(
        Expect(serial, "",
               "tcp 4 ./a " + arguments)["cluster"]["bytes_between_others"],
        0);
  }
};

TEST_F(ClusterTest, TheTransformerIsExact) {
  Build("examples/transformer.c");
  EXPECT_GT(Expect(Output("./serial 2"), "SLUICE_DEVICE_MEMORY=512K",
                   "memory 3 ./a 2")["cache"]["evictions"],
            0);
  CheckExample("2");
}

TEST_F(ClusterTest, ThePerceptronIsExact) {
  Build("examples/fashion_mlp.c", "-lz");
  CheckExample("/usr/share/datasets/fashion-mnist 1 300");
}

TEST_F(ClusterTest, WhatTheProgramSeesIsExact) {
  Build(kSharing, "-frounding-math");
  for (const std::string what : {"thread", "errno", "again"}) {
    const std::string serial = Output("./serial " + what);
    Expect(serial, "", "memory 3 ./a " + what);
    Expect(serial, "SLUICE_DEVICES=cpu,mpi SLUICE_STRESS=2 SLUICE_WORKERS=2",
           "memory 3 ./a " + what);
  }

  // Eleven products send little more than one, but for their results.
  const auto sent = [&](const std::string& what) -> double {
    return Expect(Output("./serial " + what), "",
                  "memory 2 ./a " + what)["transfers"]["bytes_to_devices"];
  };
  EXPECT_LT(sent("again"), 1.1 * sent(""));

  const Outcome tight =
      Launch("SLUICE_DEVICE_MEMORY=64K", "memory 3 ./a again");
  EXPECT_EQ(tight.out, Output("./serial again"));
  EXPECT_THAT(tight.err, HasSubstr("needs --device-memory"));
}

TEST_F(ClusterTest, ThinFactorsTravelInPlaceOfTheirProduct) {
  Build(kSharing);
  Output("SLUICE_WORKERS=1 SLUICE_RECORD=run.json ./a train > expected");
  // On a fast machine, the measured times would not pay for moving the weights.
  Json record = Json::parse(Read("run.json"));
  double now = 0;
  for (Json& op : record.at("ops")) {
    const bool is_by_samples = op["spread"]["extent"][0] == 8;
    op["start"] = now;
    op["end"] = now += is_by_samples ? 0.1 : 0.002;
  }
  Write("run.json", record.dump());
  const Json plan = Json::parse(Output(
      "sluice plan run.json --iteration --network 1Gb/s,50us --format json"));
  ASSERT_EQ(plan["predictions"].size(), 3);
  const Json& four = plan["predictions"][0];
  EXPECT_EQ(four["ranks"], 4);
  EXPECT_EQ(four["ops"][0]["layout"], "rows");
  EXPECT_EQ(four["ops"][1]["layout"], "everywhere");
  // The weights are 4 MiB.
  EXPECT_LT(four["bytes_sent"], 1 << 19);
  EXPECT_GT(four["speedup"], 1);
  EXPECT_THAT(Output("sluice plan run.json --ranks 2"),
              HasSubstr("A prediction, not a measurement"));
  for (const char* words :
       {"--ranks 65", "--ranks 0", "--network fast", "--network 1Gb/s,soon",
        "--ranks 2 --format html"}) {
    EXPECT_EQ(Shell(std::string("sluice plan run.json ") + words).exit_code, 2);
  }
  Expect(Read("expected"), "SLUICE_DEVICES=cpu,mpi", "memory 2 ./a train");
}

TEST_F(ClusterTest, SparseBlocksRotateAndGiveTheBitsOfOneRank) {
  Build("examples/factorisation.c");
  const std::string relaxed = Output("SLUICE_RELAX=1 ./a 200000 3");
  Expect(relaxed, "SLUICE_RELAX=1 SLUICE_DEVICES=cpu,mpi SLUICE_STRESS=3",
         "memory 2 ./a 200000 3");
  EXPECT_GT(Expect(relaxed, "SLUICE_RELAX=1",
                   "memory 4 ./a 200000 3")["cluster"]["bytes_between_others"],
            0);
}

TEST_F(ClusterTest, EarlyPushesDependOnlyOnTheBandwidth) {
  Build("examples/lda.c");
  const std::string stale = "SLUICE_RELAX=1 SLUICE_STALENESS=3";
  std::set<std::string> outputs;
  for (const std::string rate : {"", "10Mb/s", "1GB/s"}) {
    const std::string settings = (stale + " SLUICE_BANDWIDTH=").append(rate);
    const std::string output = Output(settings + " ./a 40000 3");
    Expect(output, settings, "memory 3 ./a 40000 3");
    outputs.insert(output);
  }
  EXPECT_EQ(outputs.size(), 3);
  EXPECT_THAT(Shell("SLUICE_BANDWIDTH=1G ./a").err, HasSubstr("--staleness"));
  EXPECT_THAT(Shell(stale + " SLUICE_BANDWIDTH=0 ./a").err,
              HasSubstr("is not a rate"));
}

TEST_F(ClusterTest, TheJobEndsWithRankZeroOrWithALostRank) {
  Build(kSharing);
  EXPECT_EQ(Launch("", "memory 3 ./a exit").exit_code, 3);
  EXPECT_EQ(Launch("", "memory 3 ./a signal").exit_code, 128 + SIGSEGV);
  const std::string once = Output("./serial");
  Expect(once, "", "memory 2 ./a leave");
  Expect(once + once, "", "memory 2 ./a child ./a");

  // A rank signals itself once the program has printed.
  WriteScript("victim", R"(
    if ((OMPI_COMM_WORLD_RANK == $2)); then
      (until [[ -s out ]]; do sleep 0.05; done; kill "-$1" $$) &
    fi
    exec ./a stay >>out)");
  for (const auto& [victim, words] : {std::pair("KILL 2", "rank 2"),
                                      {"STOP 2", "sluice: rank 2 is lost"},
                                      {"STOP 0", "sluice: rank 0 is lost"}}) {
    Write("out", "");
    ExpectEnd(Launch("SLUICE_RANK_TIMEOUT=3",
                     std::string("memory 3 ./victim ") + victim),
              words);
  }
}

// Meanwhile rank 0's only thread works for MPI, as if the program had ended.
TEST_F(ClusterTest, ASlowStartOrEndOfMpiKeepsTheOutputAndTheStatus) {
  Build(kSharing);
  Write("slow.c", R"(#include <unistd.h>
    int PMPI_Comm_rank(void*, int*), PMPI_Finalize(void);
    int MPI_Comm_rank(void* world, int* rank) {
      const int error = PMPI_Comm_rank(world, rank);
      if (*rank == 1) sleep(1);
      return error;
    }
    int MPI_Finalize(void) { return sleep(1), PMPI_Finalize(); })");
  Output("cc -shared -fPIC -Wl,-z,lazy slow.c -o slow.so");
  const Outcome outcome = Launch(
      "SLUICE_WORKERS=1", "memory 2 env LD_PRELOAD=$PWD/slow.so ./a exit");
  EXPECT_EQ(outcome.exit_code, 3) << outcome.err;
  EXPECT_EQ(outcome.out, Shell("./serial exit").out);
}

TEST_F(ClusterTest, RanksThatCouldDifferAreRefusedByName) {
  Write("a.c", kLoopProgram);
  Write("expf.c", "float expf(float x) { return 1 + x; }");
  Output(
      "sluice-cc -O2 a.c -o a && sed -i s/3.0f/4.0f/ a.c && "
      "sluice-cc -O2 a.c -o b && cc -shared -fPIC expf.c -o expf.so");
  const Outcome binary = Launch("", "memory 2 ./a : -n 1 ./b");
  ExpectEnd(binary, "rank 2 (");
  ExpectEnd(binary, "runs another binary");
  EXPECT_EQ(binary.out, "");
  const Outcome math =
      Launch("", "memory 1 ./a : -n 1 env LD_PRELOAD=./expf.so ./a");
  ExpectEnd(math, "rank 1 (");
  ExpectEnd(math, "expf differs");

  EXPECT_EQ(Launch("", "memory 1 ./a").out, "2997\n");
  ExpectEnd(Launch("", "memory 65 ./a"), "the limit is 64");
  ExpectEnd(Shell("SLUICE_DEVICES=cpu,mpi ./a"), "mpirun -n 4");
  for (const std::string launcher : {"PMI_RANK=1", "PMI_RANK=0 PMI_SIZE=2"}) {
    const Outcome alone = Shell(launcher + " SLUICE_DEVICES=cpu,mpi ./a");
    ExpectEnd(alone, "MPI finds no other rank");
    EXPECT_EQ(alone.out, "");
  }
  EXPECT_EQ(Shell("SLUICE_DEVICES=cuda,mpi ./a").exit_code, 2);
  EXPECT_EQ(Shell("SLUICE_RANK_TIMEOUT=86401 ./a").exit_code, 2);
  EXPECT_EQ(Output("LD_DEBUG=libs ./a 2>&1 | grep -c mpi || true"), "0\n");
  EXPECT_THAT(Output("sluice doctor"),
              testing::ContainsRegex("dpdk +yes +DPDK.*memif.*\nmpi +yes"));
}

TEST_F(ClusterTest, VerifyComparesOnRankZero) {
  Write("a.c", kLoopProgram);
  const Outcome outcome = Launch("", "memory 2 sluice verify --stress 1 a.c");
  EXPECT_TRUE(outcome.ok()) << outcome.err;
  EXPECT_EQ(outcome.out, "2997\n");
  EXPECT_THAT(outcome.err, HasSubstr("sluice: identical"));
}

TEST_F(ClusterTest, AProgramThatCallsMpiIsLeftToIt) {
  Write("a.c", R"(#include <mpi.h>
#include <stdio.h>
float x[100000];
int main(int argc, char** argv) {
  int rank;
  float sum;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const float scale = rank + 1;
  for (int i = 0; i < 100000; i++) x[i] = scale * i;
  MPI_Reduce(&x[1000], &sum, 1, MPI_FLOAT, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0) printf("%g\n", sum);
  return MPI_Finalize();
})");
  Output("OMPI_CC=sluice-cc mpicc -O2 a.c -o a");
  const Outcome outcome = Launch(
      "SLUICE_STRESS=1",
      "memory 2 bash -c 'SLUICE_STATS=$OMPI_COMM_WORLD_RANK.json exec ./a'");
  EXPECT_EQ(outcome.out, "3000\n");
  EXPECT_THAT(outcome.err, HasSubstr("calls MPI itself"));
  for (const char* name : {"0.json", "1.json"})
    EXPECT_GT(Json::parse(Read(name))["tasks_by_device"]["cpu"], 0);
}

}  // namespace
}  // namespace sluice::tools
