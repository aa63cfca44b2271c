// Runs `sluice verify` on small programs whose two builds can be made to
// differ.
#ifndef SLUICE_TESTS_TOOLS_INSPECT_VERIFY_FIXTURE_H_
#define SLUICE_TESTS_TOOLS_INSPECT_VERIFY_FIXTURE_H_

#include <string>

#include "tests/tools/sandbox.h"

namespace sluice::tools {

class VerifyTest : public Sandbox {
 protected:
  // Settings under which only the serial build has SERIAL set, which stands in
  // for a wrong result.
  std::string Marking() const {
    WriteScript("marking", R"([[ $* == */serial/* ]] && serial=1
exec "$1" -DSERIAL=${serial:-0} "${@:2}")");
    return "export SLUICE_CC=\"$PWD/marking cc\" "
           "SLUICE_CXX=\"$PWD/marking c++\" SLUICE_ANALYZER=/bin/false; ";
  }

  // The body starts on line 1 of v.c.
  void WriteProgram(const std::string& body) const {
    Write("all.h",
          "#include <dirent.h>\n#include <pthread.h>\n"
          "#include <fcntl.h>\n#include <math.h>\n#include <signal.h>\n"
          "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n"
          "#include <sys/mman.h>\n#include <sys/stat.h>\n"
          "#include <sys/time.h>\n#include <time.h>\n#include <unistd.h>\n");
    Write("v.c", "int main(int argc, char** argv) {" + body + "}\n");
  }

  Outcome Verify(const std::string& body, const std::string& before = "",
                 const std::string& after = "") const {
    WriteProgram(body);
    return Shell(Marking() + before + " sluice verify -include all.h v.c " +
                 after);
  }

  void ExpectDifferent(const std::string& body, const std::string& words) {
    const Outcome outcome = Verify(body);
    EXPECT_EQ(outcome.exit_code, 1) << body;
    EXPECT_THAT(outcome.err, testing::HasSubstr(words));
  }

  // Some part of what it does varies from run to run.
  void ExpectOtherwiseIdentical(const std::string& body) {
    const Outcome outcome = Verify(body);
    EXPECT_TRUE(outcome.ok()) << outcome.err;
    EXPECT_THAT(outcome.err, testing::HasSubstr("otherwise identical"));
  }

  Outcome ExpectIdentical(const std::string& body,
                          const std::string& before = "",
                          const std::string& after = "") {
    Outcome outcome = Verify(body, before, after);
    EXPECT_TRUE(outcome.ok()) << outcome.err;
    EXPECT_THAT(outcome.err, testing::HasSubstr("sluice: identical"));
    EXPECT_THAT(outcome.err, testing::HasSubstr("speed-up"));
    return outcome;
  }
};

}  // namespace sluice::tools

#endif  // SLUICE_TESTS_TOOLS_INSPECT_VERIFY_FIXTURE_H_
