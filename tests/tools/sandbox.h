// A fixture that uses the built programs as a user would, in a new folder.
#ifndef SLUICE_TESTS_TOOLS_SANDBOX_H_
#define SLUICE_TESTS_TOOLS_SANDBOX_H_

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "tools/system/process.h"

namespace sluice::tools {

class Sandbox : public testing::Test {
 protected:
  void Write(const Path& name, const std::string& content) const {
    create_directories((path() / name).parent_path());
    ASSERT_TRUE(WriteFile(path() / name, content).ok());
  }

  void WriteScript(const Path& name, const std::string& body) const {
    Write(name, "#!/bin/bash\n" + body);
    permissions(path() / name, std::filesystem::perms::owner_all);
  }

  std::string Read(const Path& name) const {
    return ReadFileOrEmpty(path() / name);
  }

  // Runs bash, with Sluice's programs in PATH and a cache of the test's own.
  Outcome Shell(const std::string& script) const {
    const Path build =
        std::filesystem::read_symlink("/proc/self/exe").parent_path() / "..";
    return tools::Run(
               {.words = {"env", "--default-signal", "bash", "-c", script},
                .environment = {"PATH=" + (build / "bin").string() + ":" +
                                    Environment("PATH"),
                                "SLUICE_CACHE_DIR=" +
                                    (path() / "cache").string(),
                                "LC_ALL=C", "MAKEFLAGS="},
                .folder = path()})
        .value();
  }

  // The output of a script that must succeed.
  std::string Output(const std::string& script) const {
    const Outcome outcome = Shell(script);
    EXPECT_TRUE(outcome.ok()) << script << "\n" << outcome.err;
    return outcome.out;
  }

  // A command that runs ./a under stress, and then prints `key` if the
  // statistics count any.
  static std::string RunCounting(const std::string& key) {
    return "SLUICE_STRESS=1 SLUICE_WORKERS=2 SLUICE_STATS=s ./a && if grep -qs "
           "'\"" +
           key + "\": *[1-9]' s; then echo " + key + "; fi; rm -f s";
  }

  const Path& path() const { return folder_.path(); }

 private:
  const TempFolder folder_ = TempFolder::Create().value();
};

// A program with a loop that Sluice rewrites. It prints 2997.
inline constexpr char kLoopProgram[] = R"(#include <stdio.h>
float x[1000];
int main(void) {
  for (int i = 0; i < 1000; i++) x[i] = 3.0f * i;
  printf("%g\n", x[999]);
  return 0;
}
)";

}  // namespace sluice::tools

#endif  // SLUICE_TESTS_TOOLS_SANDBOX_H_
