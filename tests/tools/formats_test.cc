// A sample of each version of each stored format must open in every release.
#include "tests/tools/sandbox.h"

namespace sluice::tools {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

class StoredFormats : public Sandbox {
 protected:
  void SetUp() override {
    std::filesystem::copy(Path(SLUICE_SOURCE) / "tests/tools/samples", path());
    Write("a.c", kLoopProgram);
  }
};

TEST_F(StoredFormats, GraphOfVersion1) {
  EXPECT_THAT(Output("sluice plan graph-1.json --format json"),
              ContainsRegex("\"makespan\": *7[.,]"));
}

TEST_F(StoredFormats, PlanAndCostsOfVersion1) {
  EXPECT_EQ(Output("sluice run --stress 1 --plan plan-1.json --costs "
                   "costs-1.json --stats stats.json a.c"),
            "2997\n");
  EXPECT_THAT(Read("stats.json"), ContainsRegex("\"opencl\": [1-9]"));
  EXPECT_THAT(Read("costs-1.json"), HasSubstr("123456789"));
  EXPECT_THAT(Read("costs-1.json"), HasSubstr("a card"));
}

}  // namespace
}  // namespace sluice::tools
