// An installed tree, after it has been moved.

#include "tests/tools/sandbox.h"

namespace sluice::tools {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

class InstallTest : public Sandbox {
 protected:
  void SetUp() override {
    Output("cmake --install '" SLUICE_BUILD
           "' --prefix first && mv first moved");
  }

  std::string Installed(const std::string& script) const {
    return Output(
        "set -e; PATH=$PWD/moved/bin:/usr/bin:/bin; "
        "examples=$PWD/moved/share/sluice/examples; " +
        script);
  }
};

using PackageTest = Sandbox;

TEST_F(PackageTest, NamesTheDriversOfTheDpdkThatItIsBuiltWith) {
  Write("ask.cmake", "include(\"" SLUICE_SOURCE R"(/cmake/DpdkPackages.cmake")
    sluice_dpdk_packages(librte_eal.so names)
    message(${names}))");
  EXPECT_EQ(Output("touch librte_eal.so.25.0; ln -s librte_eal.so{.25.0,}; "
                   "cmake -P ask.cmake 2>&1"),
            "librte-mempool-ring25, librte-net-memif25\n");
}

TEST_F(InstallTest, VerifiesAnExampleAndNamesNoBuildFolder) {
  EXPECT_THAT(
      Installed("sluice verify --nic offload $examples/factorisation.c -- "
                "5000 2 2>&1"),
      HasSubstr("identical"));
  EXPECT_EQ(Installed("readelf -d moved/{bin,libexec}/* moved/lib/*.so | "
                      "grep -cF '" SLUICE_BUILD "' || true"),
            "0\n");
}

TEST_F(InstallTest, WorksAsALibrary) {
  const std::string diamond =
      "^\\[task 0 on core .\\]\n(\\[task [12] on core .\\]){2}\n"
      "\\[task 3 on core .\\]\n$";
  Installed(
      "cmake -S $examples/library -B out -DCMAKE_PREFIX_PATH=$PWD/moved; "
      "cmake --build out");
  Installed(
      "export PKG_CONFIG_PATH=$PWD/moved/lib/pkgconfig; "
      "cc $examples/library/by_hand.c $(pkg-config --cflags --libs sluice) "
      "-o by_hand; c++ -std=c++20 $examples/library/diamond.cc "
      "$(pkg-config --cflags --libs sluice-scheduler) -o diamond");
  for (const std::string folder : {"out/", "./"}) {
    EXPECT_EQ(Installed("SLUICE_STRESS=1 " + folder + "by_hand"),
              "1023 1023\n");
    EXPECT_THAT(Installed(folder + "diamond"), ContainsRegex(diamond));
  }
}

TEST_F(InstallTest, HasManualsAndCompletion) {
  EXPECT_THAT(Read("moved/share/man/man1/sluice-run.1"),
              HasSubstr("\\-\\-workers"));
  EXPECT_THAT(Read("moved/share/man/man1/sluice-sim-cache.1"),
              HasSubstr("sluice-sim-cache \\- "));
  const auto complete = [&](const std::string& words) {
    return Installed(
        ". moved/share/bash-completion/completions/sluice; COMP_WORDS=(" +
        words +
        "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _sluice; "
        "echo \"${COMPREPLY[*]}\"");
  };
  EXPECT_EQ(complete("sluice ve"), "verify\n");
  EXPECT_EQ(complete("sluice run a.c --wor"), "--workers\n");
  EXPECT_EQ(complete("sluice run --evict lr"), "lru lrc\n");
  EXPECT_EQ(complete("sluice sim cache --cap"), "--capacity\n");
  EXPECT_EQ(complete("sluice run a.c -- --wor"), "\n");
}

}  // namespace
}  // namespace sluice::tools
