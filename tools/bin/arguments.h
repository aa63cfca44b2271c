// What the mains share in reading a command line. Only this folder sees CLI11.
#ifndef SLUICE_TOOLS_BIN_ARGUMENTS_H_
#define SLUICE_TOOLS_BIN_ARGUMENTS_H_

#include <CLI/CLI.hpp>
#include <optional>
#include <string>

#include "tools/system/messages.h"
#include "tools/system/process.h"

namespace sluice::tools {

// Absent if the program should go on. Otherwise it is done: it has printed its
// help or version, or the call is wrong. `command` is as the user would type
// it.
inline std::optional<absl::Status> Parse(CLI::App& app, const Words& words,
                                         const std::string& command) {
  try {
    app.parse(Words(words.rbegin(), words.rend()));
    return std::nullopt;
  } catch (const CLI::Success& request) {
    app.exit(request);
    return absl::OkStatus();
  } catch (const CLI::ParseError& error) {
    return absl::InvalidArgumentError(error.what() +
                                      ("; see '" + command + " --help'"));
  }
}

// `value` is what the help calls the option's value, such as FILE.
template <typename Variable>
CLI::Option* AddOption(CLI::App& app, const char* flag, const char* value,
                       Variable& variable, const char* help) {
  return app.add_option(flag, variable, help)->type_name(value);
}

inline CLI::Option* AddFormat(CLI::App& app, std::string& format,
                              const Words& choices) {
  return app.add_option("--format", format, "The report's form")
      ->check(CLI::IsMember(choices));
}

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_BIN_ARGUMENTS_H_
