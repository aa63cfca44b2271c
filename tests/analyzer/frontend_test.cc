#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <sstream>

#include "analyzer/frontend/flags.h"
#include "analyzer/frontend/host_view.h"

namespace sluice::analyzer {
namespace {

using testing::ElementsAre;

TEST(Flags, KeepWhatBearsOnMeaning) {
  EXPECT_THAT(*FlagsForClang({"-O2", "-fipa-pta", "-I", "inc", "-Wall",
                              "-Wp,-DX=1", "-funsigned-char"}),
              ElementsAre("-O2", "-I", "inc", "-DX=1", "-funsigned-char"));
}

TEST(Flags, RefuseWhatKernelsWouldNotFollow) {
  for (const char* flag :
       {"-m32", "-mfpmath=387", "-fsingle-precision-constant"}) {
    EXPECT_FALSE(FlagsForClang({flag}).ok()) << flag;
  }
}

TEST(HostView, FindsTheUsersLiveLines) {
  std::istringstream text(R"(# 0 "<built-in>"
#define __GNUC__ 12
# 1 "no such.c"
# 1 "/no/system.h" 1 3 4
int in_system;
# 2 "no such.c" 2

int x =
# 3 "no such.c" 3 4
  0
# 7 "no such.c"
#pragma omp parallel
;
)");
  const HostView view = ReadHostView(text);
  EXPECT_EQ(view.predefined.at("__GNUC__"), "12");
  ASSERT_EQ(view.files.size(), 1);
  EXPECT_THAT(view.files.at("no such.c").live_lines, ElementsAre(3, 8));
}

}  // namespace
}  // namespace sluice::analyzer
