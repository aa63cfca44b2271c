// `sluice doctor`: what this machine offers, and how to get the rest.

#include "tools/inspect/doctor/doctor.h"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "tools/system/messages.h"
#include "tools/system/process.h"

namespace sluice::tools {
namespace {

int Main(Words words) {
  CLI::App app("Says what this machine offers, and how to get the rest.",
               "sluice doctor");
  std::string format = "text";
  std::string machine;
  app.add_option("--format", format, "The report's form")
      ->check(CLI::IsMember({"text", "json"}));
  app.add_option(
         "--machine", machine,
         "Measure the devices, and write a file for 'sluice plan --machine'")
      ->type_name("FILE");
  try {
    std::ranges::reverse(words);
    app.parse(std::move(words));
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return Conclude(absl::InvalidArgumentError(
        error.what() + std::string("; see 'sluice doctor --help'")));
  }
  return DoctorCommand(format == "json", machine);
}

}  // namespace
}  // namespace sluice::tools

int main(int argc, char** argv) {
  return sluice::tools::Main({argv + 1, argv + argc});
}
