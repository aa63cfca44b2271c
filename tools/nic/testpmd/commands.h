// A table of commands, each a pattern of words, and how a line finds its
// command.
#ifndef SLUICE_TOOLS_NIC_TESTPMD_COMMANDS_H_
#define SLUICE_TOOLS_NIC_TESTPMD_COMMANDS_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/system/process.h"

namespace sluice::tools {

struct ShellCommand {
  // Its words are literals, choices as in io|macswap, or placeholders in
  // capitals, which match any word.
  std::string pattern;
  std::string help;
  // Gets the words that stood for the choices and placeholders.
  std::function<absl::Status(const Words&)> run;
};

using ShellCommands = std::vector<ShellCommand>;

bool IsPlaceholder(const std::string& word);

// Splits a line at blanks. A # starts a comment.
Words SplitLine(const std::string& line);

// An empty line succeeds. A line that matches nothing gets the nearest
// patterns.
absl::Status Execute(const ShellCommands& commands, const Words& words);

// Runs a file's lines, up to the first that fails or until `stop` says so.
absl::Status ExecuteFile(const ShellCommands& commands, const std::string& path,
                         const std::function<bool()>& stop);

// Prompts with line editing, history and completion, until the input ends or
// `stop` says so.
void Interact(const ShellCommands& commands, const std::function<bool()>& stop);

// The errors name the word, and what was wanted.
absl::StatusOr<double> ParseNumber(const std::string& word, double least,
                                   double most);
absl::StatusOr<int> ParseWhole(const std::string& word, int least, int most);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_NIC_TESTPMD_COMMANDS_H_
