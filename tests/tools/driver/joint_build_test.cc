// Ops whose helpers are in other objects. The link must compile the very
// sources that gave those objects, and take each function where the linker
// does.
#include "tests/tools/sandbox.h"

namespace sluice::tools {
namespace {

class JointBuildTest : public Sandbox {
 protected:
  JointBuildTest() {
    Write("main.c", R"(#include <stdio.h>
float at(const float *, int);
float x[1000], y[1000];
int main(void) {
  x[999] = 1;
  for (int i = 0; i < 1000; i++) y[i] = at(x, i);
  printf("%g\n", y[999]);
})");
    Write("lib/factor.h", "#define FACTOR 3");
    Write("lib/at.c", R"(#include <factor.h>
float at(const float *x, int i) { return x[i] * FACTOR + OFFSET; })");
    Write("other.c", "float at(const float *x, int i) { return 7; }");
  }

  void Compile(const std::string& flags = "") const {
    Output("sluice-cc -O2 -mno-avx -c main.c other.c " + flags +
           " && cd lib && sluice-cc -O2 -mno-avx -I. -DOFFSET=1 -c at.c " +
           flags);
  }

  // Gives the program's output, and whether its loop was an op.
  std::string Link(const std::string& words) const {
    return Output("sluice-cc main.o " + words + " -o a 2>&1 && " +
                  RunCounting("calls"));
  }
};

TEST_F(JointBuildTest, SeesAcrossObjectsAndArchives) {
  Compile();
  const std::string before = Read("main.o");
  EXPECT_EQ(Link("lib/at.o"), "4\ncalls\n");
  EXPECT_TRUE(Read("main.o") == before);
  Output("ar rc lib/libat.a lib/at.o && ar rc libother.a other.o");
  EXPECT_EQ(Link("-Llib -L. -lat -lother"), "4\ncalls\n");
  EXPECT_EQ(Link("-Llib -L. -lother -lat"), "7\ncalls\n");
  EXPECT_EQ(Link("other.o lib/libat.a"), "7\ncalls\n");
}

TEST_F(JointBuildTest, KeepsTheObjectOfASourceThatHasChangedOrGone) {
  Compile();
  Write("lib/factor.h", "#define FACTOR 5");
  EXPECT_EQ(Link("lib/at.o"), "4\n");
  Output("rm lib/at.c");
  EXPECT_EQ(Link("lib/at.o"), "4\n");
}

TEST_F(JointBuildTest, InlinesNoFunctionThatTheLinkerPassedOver) {
  Write("weak.c",
        "__attribute__((weak)) float at(const float *x, int i) { return 5; }");
  Write("wrap.c", "float __wrap_at(const float *x, int i) { return 6; }");
  Compile();
  Output(
      "ar rc lib/libat.a lib/at.o && cc -c other.c -o plain.o && cc -shared "
      "-fPIC other.c -o libother.so && sluice-cc -O2 -mno-avx -c weak.c "
      "wrap.c");
  EXPECT_EQ(Link("plain.o lib/libat.a"), "7\n");
  EXPECT_EQ(Link("./libother.so lib/libat.a"), "7\n");
  EXPECT_EQ(Link("weak.o plain.o"), "7\n");
  EXPECT_EQ(Link("lib/at.o wrap.o -Wl,--wrap=at"), "6\n");
  Output("objcopy --weaken lib/at.o");
  EXPECT_EQ(Link("lib/at.o plain.o"), "7\n");
}

TEST_F(JointBuildTest, InlinesNoFunctionThatIsWeakOnlyToGcc) {
  Output("cc -c other.c -o plain.o && sluice-cc -O2 -mno-avx -c main.c");
  for (const std::string late :
       {"float at(const float *, int) __attribute__((weak));",
        R"(__asm__(".weak at");)"}) {
    Write("weak.c", "float at(const float *x, int i) { return 5; }" + late);
    Output("SLUICE_CC=gcc sluice-cc -O2 -mno-avx -c weak.c");
    EXPECT_EQ(Link("weak.o plain.o"), "7\n") << late;
  }
}

TEST_F(JointBuildTest, LetsAProgramReplaceALibrarysFunction) {
  const std::string flags = " -O2 -mno-avx -fPIC -fno-semantic-interposition ";
  Compile(flags);
  const std::string link = "sluice-cc -shared -o all.so" + flags;
  for (const std::string inputs :
       {"main.o lib/at.o", "main.c lib/at.c -Ilib -DOFFSET=1"}) {
    EXPECT_EQ(Output(link + inputs +
                     " && cc other.c ./all.so && SLUICE_STRESS=1 ./a.out"),
              "7\n");
  }
}

TEST_F(JointBuildTest, KeepsScratchFilesOutOfTheLinkersList) {
  Compile();
  EXPECT_EQ(Link("lib/at.o -Wl,--dependency-file=list"), "4\ncalls\n");
  EXPECT_THAT(Read("list"), testing::HasSubstr("lib/at.o"));
  EXPECT_THAT(Read("list"), testing::Not(testing::HasSubstr("joint")));
}

TEST_F(JointBuildTest, LeavesRewritingToTheLinkUnderLto) {
  Compile("-flto");
  EXPECT_EQ(Link("-O2 -flto lib/at.o"), "4\ncalls\n");
  Output("rm -r main.c cache");
  EXPECT_THAT(Link("-O2 -flto lib/at.o"),
              testing::ContainsRegex("main.c is compiled unchanged.*\n4\n$"));
}

TEST_F(JointBuildTest, WarnsOfEachSourceThatItCannotRewriteUnderLto) {
  Compile("-flto");
  Output(
      "ar rcT thin.a lib/at.o && cp other.o at.o && "
      "ar qc twice.a lib/at.o at.o");
  for (const std::string archive : {"thin.a", "twice.a"}) {
    EXPECT_THAT(Link("-O2 -flto " + archive),
                testing::ContainsRegex("at.c is compiled unchanged.*\n4\n$"));
  }
}

TEST_F(JointBuildTest, IgnoresARecordThatIsNewerOrDamaged) {
  for (const std::string edit :
       {"s/sluice-source 1/sluice-source 9/", R"(s/"offers"/"offers/)",
        R"(s/"-DOFFSET=1"/"-DOFFSET=1","-wrapper","touch,ran"/)"}) {
    Compile();
    Output("sed -i '" + edit + "' lib/at.o");
    EXPECT_EQ(Link("lib/at.o"), "4\n") << edit;
  }
}

}  // namespace
}  // namespace sluice::tools
