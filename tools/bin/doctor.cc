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
  tools::Words functions;
  const CLI::Option* const checks =
      tools::AddOption(app, "--check-math", "NAME", functions,
                       "Compare the vector forms of these math functions, or "
                       "of all unknown ones, with this libm")
          ->expected(0, CLI::detail::expected_max_vector_size)
          ->excludes("--format", "--machine");
  const auto done = tools::Parse(app, {argv + 1, argv + argc}, app.get_name());
  if (done) return tools::Conclude(*done);
  std::erase(functions, "");
  return tools::Conclude(*checks
                             ? tools::CheckMathCommand(functions)
                             : tools::DoctorCommand(format == "json", machine));
}
