// A fixture for the subcommands that read a graph.
#ifndef SLUICE_TESTS_TOOLS_PLAN_GRAPH_SANDBOX_H_
#define SLUICE_TESTS_TOOLS_PLAN_GRAPH_SANDBOX_H_

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string>

#include "tests/tools/sandbox.h"

namespace sluice::tools {

class GraphSandbox : public Sandbox {
 protected:
  using Json = nlohmann::json;

  // Not const, so that a missing key is null rather than undefined.
  Json Ask(const std::string& words) const {
    return Json::parse(Output("sluice " + words + " --format json"));
  }

  void ExpectError(const std::string& words, int status,
                   const std::string& message) const {
    const Outcome outcome = Shell("sluice " + words);
    EXPECT_EQ(outcome.exit_code, status) << outcome.err;
    EXPECT_THAT(outcome.err, testing::HasSubstr(message));
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
    EXPECT_EQ(outcome.out, "");
  }
};

}  // namespace sluice::tools

#endif  // SLUICE_TESTS_TOOLS_PLAN_GRAPH_SANDBOX_H_
