// The wrappers inside other people's build systems.
#include "tests/tools/sandbox.h"

namespace sluice::tools {
namespace {

class BuildTest : public Sandbox {
 protected:
  BuildTest() { Write("a.c", kLoopProgram); }

  bool HasOp(const std::string& object) const {
    return Shell("nm " + object + " | grep -q sluice_").ok();
  }
};

TEST_F(BuildTest, CMakeFindsOpenMpAndPrecompilesAHeader) {
  Write("all.h", "#pragma once\nstruct shape { int rows; };\n");
  Write("a.c", std::string("#include \"all.h\"\n") + kLoopProgram);
  Write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.16)
project(p C)
find_package(OpenMP REQUIRED)
add_executable(a a.c)
target_link_libraries(a OpenMP::OpenMP_C)
target_precompile_headers(a PRIVATE all.h))");
  EXPECT_THAT(Output("CC=sluice-cc CFLAGS='-O2 -march=native -Wall -Werror' "
                     "cmake -G Ninja -B b >log && ninja -C b 2>&1"),
              testing::Not(testing::HasSubstr("warning")));
  EXPECT_EQ(Output("b/a"), "2997\n");
  EXPECT_TRUE(HasOp("b/CMakeFiles/a.dir/a.c.o"));
  EXPECT_THAT(Output("ninja -C b"), testing::HasSubstr("no work"));
}

TEST_F(BuildTest, CMakeBuildsAnArchiveWithLto) {
  Write("empty.c", "int unused;");
  Write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.16)
project(p C)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
add_library(all_of_it a.c)
add_executable(a empty.c)
target_link_libraries(a all_of_it))");
  EXPECT_EQ(Output("CC=sluice-cc CFLAGS='-O2 -mno-avx' cmake -G Ninja -B b "
                   ">log && ninja -C b >log && b/a"),
            "2997\n");
  EXPECT_TRUE(HasOp("b/a"));
}

TEST_F(BuildTest, CompilesEachKernelOnce) {
  const auto layer = [](const std::string& name, const std::string& factor) {
    return "void " + name + "(float *" + name +
           "_out, int n) { for (int i = 0; "
           "i < n; i++) " +
           name + "_out[i] *= " + factor + "; }\n";
  };
  WriteScript("counting", R"([[ " $* " != *kernels.c* ]] || echo >>compiles
exec gcc "$@")");
  const auto compiles = [&](const std::string& source) {
    Write("b.c", source);
    return Output(
        "rm -f compiles; SLUICE_CC=$PWD/counting sluice-cc -O2 -mno-avx -c b.c "
        "&& wc -l <compiles");
  };
  // The guards are one more compile.
  EXPECT_EQ(compiles(layer("a", "2") + layer("b", "2")), "2\n");
  EXPECT_EQ(compiles(layer("c", "3") + layer("a", "2")), "2\n");
  EXPECT_EQ(compiles(layer("c", "3")), "1\n");
  Output("truncate -s 99 cache/*/*.object");
  EXPECT_EQ(compiles(layer("c", "3")), "2\n");
}

TEST_F(BuildTest, AutoconfFindsOpenMp) {
  Write("configure.ac",
        "AC_INIT([p],[1])\nAC_PROG_CC\nAC_OPENMP\nAC_CONFIG_FILES([flags])\nAC_"
        "OUTPUT\n");
  Write("flags.in", "@OPENMP_CFLAGS@\n");
  EXPECT_EQ(Output("autoconf && ./configure CC=sluice-cc >log && cat flags"),
            "-fopenmp\n");
}

TEST_F(BuildTest, MesonFindsOpenMp) {
  Write("meson.build",
        "project('p', 'c')\nexecutable('a', 'a.c', c_args: '-march=native', "
        "dependencies: dependency('openmp'))\n");
  EXPECT_EQ(Output("CC=sluice-cc meson setup b >log && ninja -C b >log && b/a"),
            "2997\n");
  EXPECT_TRUE(HasOp("b/a"));
}

TEST_F(BuildTest, WritesTheCompilersDependencyFile) {
  for (const std::string way :
       {"$CC -Wp,-DN=1,-MD,a.d,-MT,b.o",
        "$CC -Xpreprocessor -MMD -Xpreprocessor a.d",
        "$CC --write-user-dependencies", "DEPENDENCIES_OUTPUT='a.d a.o' $CC",
        "SUNPRO_DEPENDENCIES='a.d a.o' $CC"}) {
    const std::string build =
        "; rm -f a.d; " + way + " -O2 -mno-avx -c a.c && cat a.d";
    const std::string expected = Output("CC=gcc" + build);
    EXPECT_EQ(Output("export SLUICE_CC=gcc CC=sluice-cc" + build), expected)
        << way;
    EXPECT_TRUE(HasOp("a.o")) << way;
  }
}

TEST_F(BuildTest, TakesTheFlagsForModules) {
  Write("map", "");
  EXPECT_EQ(Output("SLUICE_CXX=g++ sluice-c++ -std=c++20 -fmodules-ts "
                   "-fmodule-mapper=map "
                   "-mno-avx -c a.c 2>&1"),
            "");
  EXPECT_TRUE(HasOp("a.o"));
}

TEST_F(BuildTest, GivesOneObjectInAnyMappedFolder) {
  Output(
      "for d in one other; do mkdir $d; cp a.c $d; (cd $d; sluice-cc -O2 "
      "-mno-avx -g "
      "-I$PWD -ffile-prefix-map=$PWD=. -c $PWD/a.c); done");
  EXPECT_TRUE(HasOp("one/a.o"));
  EXPECT_TRUE(Read("one/a.o") == Read("other/a.o"));
  EXPECT_EQ(Read("one/a.o").find(path().string()), std::string::npos);
}

TEST_F(BuildTest, LinksWhateverHidesTheInputsOrChangesTheKind) {
  Write("inputs", "a.o");
  Output("sluice-cc -O2 -mno-avx -c a.c && ar rc liba.a a.o");
  for (const std::string link :
       {"-Wl,@inputs", "-Xlinker a.o",
        "-Wl,--whole-archive,liba.a,--no-whole-archive", "a.o --static-pie",
        "a.o -no-pie -static-libgcc -Wl,-Bstatic",
        "-no-pie -nostdlib -Wl,-r a.o -o part.o && sluice-cc part.o"}) {
    EXPECT_EQ(Output("rm -f a.out && sluice-cc " + link + " && ./a.out"),
              "2997\n")
        << link;
  }
}

TEST_F(BuildTest, RunSeesAChangeThatOnlyTheAssemblerOrLinkerReads) {
  Write("embedded.c", R"(#include <stdio.h>
__asm__(".section .rodata\nweights: .incbin \"weights\"\n.byte 0\n.text");
extern const char weights[];
int main(void) { printf("%s", weights); })");
  Write("linked.c", R"(#include <stdio.h>
extern const char number[];
int main(void) { printf("%ld", (long)number); })");
  for (const std::string value : {"1", "2"}) {
    Write("weights", value);
    Write("options", "--defsym=number=" + value);
    EXPECT_EQ(Output("sluice run embedded.c"), value);
    EXPECT_EQ(Output("sluice run linked.c -no-pie -Wl,@options"), value);
  }
}

}  // namespace
}  // namespace sluice::tools
