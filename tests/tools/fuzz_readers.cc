// A libFuzzer target for the readers of files and of command lines. Every input
// goes to all of them. None may crash, hang or throw what its caller does not
// catch.
#include <cstdint>
#include <cstdlib>
#include <sstream>
#include <string>

#include "analyzer/frontend/host_view.h"
#include "placement/devices/cost_book.h"
#include "placement/devices/given_plan.h"
#include "runtime/base/options.h"
#include "tools/driver/command_line.h"
#include "tools/driver/program.h"
#include "tools/driver/toolchain.h"
#include "tools/plan/formats.h"

namespace sluice::tools {
namespace {

void ReadGraph(const std::string& text) {
  try {
    const nlohmann::json json = ParseJson(text);
    const Field file(json);
    Input input;
    file.Find("nodes") ? ReadPartitioningFile(file, input)
                       : ReadGraphFile(file, input);
    if (!input.graph.ops.empty()) ToProblem(input.graph).IgnoreError();
  } catch (const BadInput&) {
    return;
  }
}

void ReadCosts(const std::string& text) {
  bool is_newer = false;
  const auto book = placement::ParseCostFile(text, is_newer);
  if (book && !placement::ParseCostFile(CostFileText(*book), is_newer))
    std::abort();
}

void ReadWords(const std::string& text) {
  Words words = SplitWords(text);
  // These would open whatever file the fuzzer has named.
  std::erase_if(words,
                [](const std::string& word) { return word.starts_with('@'); });
  ParseCommandLine(words, false).IgnoreError();
  SplitCommand(text);
  ParseDependencyFile(text);
  TargetFromMacros(text);
  for (const char* variable : {"SLUICE_WORKERS", "SLUICE_DEVICES", "SLUICE_NIC",
                               "SLUICE_MEMORY", "SLUICE_EVICT"}) {
    runtime::Options options;
    static_cast<void>(runtime::ParseOption(variable, text, options));
  }
}

}  // namespace
}  // namespace sluice::tools

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data,
                                      std::size_t size) {
  const std::string text(data, data + size);
  sluice::tools::ReadGraph(text);
  sluice::tools::ReadCosts(text);
  sluice::tools::ReadWords(text);
  sluice::placement::GivenPlan().Parse(text);
  std::istringstream preprocessed(text);
  sluice::analyzer::ReadHostView(preprocessed);
  return 0;
}
