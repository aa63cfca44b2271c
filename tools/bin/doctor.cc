// `sluice doctor`: what this machine offers, and how to get the rest.

#include "tools/bin/arguments.h"
#include "tools/inspect/commands.h"

int main(int argc, char** argv) {
  namespace tools = sluice::tools;
  CLI::App app("Says what this machine offers, and how to get the rest.",
               "sluice doctor");
  std::string format = "text";
  std::string machine;
  tools::AddFormat(app, format, {"text", "json"});
  tools::AddOption(
      app, "--machine", "FILE", machine,
      "Measure the devices, and write a file for 'sluice plan --machine'");
  const auto done = tools::Parse(app, {argv + 1, argv + argc}, app.get_name());
  return tools::Conclude(
      done ? *done : tools::DoctorCommand(format == "json", machine));
}
