// A sandbox whose scripts have the functions of helpers.sh.
#ifndef SLUICE_TESTS_TOOLS_NIC_NIC_SANDBOX_H_
#define SLUICE_TESTS_TOOLS_NIC_NIC_SANDBOX_H_

#include <nlohmann/json.hpp>
#include <string>

#include "tests/tools/sandbox.h"

namespace sluice::tools {

class NicSandbox : public Sandbox {
 protected:
  using Json = nlohmann::json;

  static std::string WithHelpers(const std::string& script) {
    return "source '" SLUICE_TESTS_FOLDER "/tools/nic/helpers.sh'\n" + script;
  }
  std::string Script(const std::string& script) const {
    return Output(WithHelpers(script));
  }
  Json ReadJson(const Path& name) const { return Json::parse(Read(name)); }

  // The command must end with this status, and say this on standard error.
  void ExpectRefusal(const std::string& command, int status,
                     const std::string& words) const {
    const Outcome outcome = Shell(WithHelpers(command));
    EXPECT_EQ(outcome.exit_code, status) << command;
    EXPECT_THAT(outcome.err, testing::HasSubstr(words)) << command;
  }
};

}  // namespace sluice::tools

#endif  // SLUICE_TESTS_TOOLS_NIC_NIC_SANDBOX_H_
