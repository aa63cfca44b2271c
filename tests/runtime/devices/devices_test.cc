// Whole programs on OpenCL, and on an emulation of CUDA.
#include <nlohmann/json.hpp>

#include "runtime/devices/device.h"
#include "tests/tools/sandbox.h"

namespace sluice::tools {
namespace {

using Json = nlohmann::json;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr char kFakeCuda[] =
    "LD_LIBRARY_PATH='" SLUICE_FAKE_CUDA "' FAKE_CUDA_FOLDER=$PWD ";

class DevicesTest : public Sandbox {
 protected:
  DevicesTest() {
    Write("a.c", ReadFileOrEmpty(SLUICE_LAYERS));
    expected_ = Output("cc -O2 -ffp-contract=off a.c -lm && ./a.out");
  }

  Outcome Try(const std::string& options,
              const std::string& settings = "") const {
    return Shell(settings +
                 "sluice run --stats stats.json --costs costs.json " + options +
                 " a.c");
  }

  // Gives what it wrote to standard error.
  std::string ExpectExact(const std::string& options,
                          const std::string& settings = "") const {
    const Outcome outcome = Try(options, settings);
    EXPECT_TRUE(outcome.ok()) << outcome.err;
    EXPECT_EQ(outcome.out, expected_) << options;
    return outcome.err;
  }

  Json Stats() const { return Json::parse(Read("stats.json")); }
  int TasksOn(const char* kind) const {
    return Stats()["tasks_by_device"].value(kind, 0);
  }
  const std::string& expected() const { return expected_; }

 private:
  std::string expected_;
};

TEST_F(DevicesTest, OpenClIsExactAndKeepsItsCopies) {
  ASSERT_THAT(expected(), HasSubstr("errno 33"));
  EXPECT_EQ(ExpectExact("--devices opencl --trace trace.json"), "");
  EXPECT_EQ(TasksOn("opencl"), 8);
  // The four arrays go over once, and the host's three stores after them.
  EXPECT_EQ(Stats()["transfers"]["bytes_to_devices"],
            (4 * 35 * (70 + 67)) + (6 * 70 * 67) + (3 * 4));
  EXPECT_THAT(Read("trace.json"), HasSubstr(R"("cat":"transfer")"));
  EXPECT_THAT(
      Output("sluice verify --devices opencl --costs costs.json a.c 2>&1"),
      Not(HasSubstr("DIFFERENT")));
}

TEST_F(DevicesTest, TwoDevicesAndTheCpuShareAProgram) {
  EXPECT_EQ(ExpectExact("--devices cuda", kFakeCuda), "");
  EXPECT_EQ(TasksOn("cuda"), 8);
  int both = 0;
  for (int seed = 1; seed <= 6; ++seed) {
    ExpectExact("--devices cpu,opencl,cuda --workers 3 --stress " +
                    std::to_string(seed),
                kFakeCuda);
    both += TasksOn("cuda") > 0 && TasksOn("opencl") > 0 && TasksOn("cpu") > 0
                ? 1
                : 0;
  }
  EXPECT_GT(both, 0);
}

TEST_F(DevicesTest, NvrtcCompilesTheKernelsWithoutFusing) {
  std::string log;
  if (runtime::CompileForCuda("", 80, false, log).empty()) GTEST_SKIP() << log;
  ExpectExact("--devices cuda", kFakeCuda);
  int tiled = 0;
  for (const auto& entry : std::filesystem::directory_iterator(path())) {
    if (entry.path().extension() != ".cu") continue;
    const std::string whole = ReadFileOrEmpty(entry.path());
    const std::string ptx = runtime::CompileForCuda(
        whole.substr(runtime::WholeSource("").size()).c_str(), 80, false, log);
    EXPECT_THAT(ptx, HasSubstr(".entry sluice_kernel")) << log;
    EXPECT_THAT(ptx, Not(testing::ContainsRegex(
                         "fma\\.|\\.ftz|\\.approx|(add|mul)\\.f(32|64)")));
    tiled += ptx.find("bar.sync") != std::string::npos ? 1 : 0;
  }
  EXPECT_EQ(tiled, 1);
}

TEST_F(DevicesTest, AFailingDeviceHandsOpsBack) {
  const std::string fake = kFakeCuda;
  EXPECT_THAT(
      ExpectExact("--devices cuda", fake + "FAKE_CUDA_FAILS=build "),
      HasSubstr("a.c:12 stays on the CPU, since 'cuda' cannot build it"));
  EXPECT_EQ(TasksOn("cuda"), 0);
  ExpectExact("--devices cuda", fake + "FAKE_CUDA_FAILS=allocate ");
  EXPECT_EQ(TasksOn("cuda"), 0);
  // The four arrays do not fit at once, so the ops go in pieces.
  ExpectExact("--devices cuda", fake + "FAKE_CUDA_MEMORY=40000 ");
  EXPECT_GT(TasksOn("cuda"), 8);
  EXPECT_LE(Stats()["cache"]["peak_device_bytes"], 40000);

  const Outcome lost = Try("--devices cuda", fake + "FAKE_CUDA_FAILS=launch ");
  EXPECT_EQ(lost.Ending(), Shell("exit 1").Ending());
  EXPECT_THAT(lost.err, HasSubstr("Fake GPU failed to run a kernel"));
  EXPECT_EQ(lost.out, "");
}

TEST_F(DevicesTest, ADriverIsNoReaderOfErrno) {
  Write("reader.c", "#include <errno.h>\nint last(void) { return errno; }");
  Write("b.c", R"(#include <math.h>
float x[999][64], w[9][64], loss[999];
int main(void) {
  for (int i = 0; i < 999; i++) {
    float total = 0;
    for (int c = 0; c < 9; c++) {
      float sum = 0;
      for (int j = 0; j < 64; j++) sum += x[i][j] * w[c][j];
      total += expf(sum);
    }
    loss[i] = logf(total);
  }
})");
  Output("sluice-cc -O2 b.c -lm");
  for (const std::string name : {"libnvidia-ml.so", "libown.so"}) {
    Output("cc -shared -fPIC reader.c -o " + name);
    Output("SLUICE_STRESS=1 SLUICE_STATS=stats.json LD_PRELOAD=./" + name +
           " ./a.out");
    EXPECT_EQ(Stats()["guards_failed"] > 0, name == "libown.so") << name;
  }
}

TEST_F(DevicesTest, AnAbsentDeviceSaysHowToGetIt) {
  const Outcome absent =
      Try("--devices cpu,opencl", "mkdir none; OCL_ICD_VENDORS=$PWD/none ");
  EXPECT_EQ(absent.Ending(), Shell("exit 1").Ending());
  EXPECT_THAT(absent.err, HasSubstr("pocl-opencl-icd"));
  EXPECT_THAT(Try("--devices gpu").err, HasSubstr("'gpu' is not a device"));
}

TEST_F(DevicesTest, ACorruptCostFileIsSetAsideAndANewerOneIsKept) {
  Write("costs.json", R"({"format": "sluice-costs", "version": 1, "dev)");
  EXPECT_THAT(ExpectExact("--devices cpu,opencl"),
              HasSubstr("costs.json.corrupt"));
  EXPECT_THAT(Read("costs.json.corrupt"), testing::EndsWith("dev"));
  EXPECT_FALSE(Json::parse(Read("costs.json"))["shapes"].empty());
  EXPECT_EQ(ExpectExact("--devices cpu,opencl"), "");

  const std::string newer = R"({"format": "sluice-costs", "version": 2})";
  Write("costs.json", newer);
  ExpectExact("--devices cpu,opencl");
  EXPECT_EQ(Read("costs.json"), newer);
}

TEST_F(DevicesTest, ARunFollowsThePlanOfARecording) {
  ExpectExact("--devices opencl --record run.json");
  Output("sluice doctor --machine machine.json");
  Json plan = Json::parse(
      Output("sluice plan run.json --machine machine.json --format json"));
  int products = 0;
  for (Json& op : plan["ops"]) {
    const bool goes = op["site"]["function"] == "Layer" && ++products != 2;
    op["device"] = goes ? "opencl" : "cpu";
  }
  Write("plan.json", "\xEF\xBB\xBF" + plan.dump(1));
  ExpectExact("--plan plan.json");
  EXPECT_EQ(TasksOn("opencl"), 3);

  plan["ops"][0]["device"] = "tpu0";
  Write("plan.json", plan.dump());
  EXPECT_THAT(Try("--plan plan.json").err,
              HasSubstr("\"tpu0\" is not one that runs ops"));
  EXPECT_THAT(Try("--plan run.json").err,
              HasSubstr("it is not what 'sluice plan"));
}

TEST_F(DevicesTest, TheDoctorListsAndMeasuresDevices) {
  EXPECT_THAT(Output("sluice doctor"), testing::ContainsRegex("opencl +yes"));
  EXPECT_THAT(Output("mkdir none; OCL_ICD_VENDORS=$PWD/none sluice doctor"),
              testing::ContainsRegex("opencl +no .*pocl-opencl-icd"));
  Output("sluice doctor --machine machine.json");
  const Json machine = Json::parse(Read("machine.json"));
  EXPECT_GE(machine["devices"][0]["cores"], 1);
  EXPECT_GT(machine["devices"][1]["flops"], 0);
  EXPECT_GT(machine["link"]["bandwidth"], 0);
}

}  // namespace
}  // namespace sluice::tools
