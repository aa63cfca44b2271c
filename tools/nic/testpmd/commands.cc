#include "tools/nic/testpmd/commands.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "tools/system/files.h"

namespace sluice::tools {
namespace {

std::string Quote(const std::string& text) {
  return "'" + absl::Utf8SafeCHexEscape(text.substr(0, 80)) + "'";
}

bool Matches(const std::string& pattern, const std::string& word) {
  const Words choices = absl::StrSplit(pattern, '|');
  return IsPlaceholder(pattern) || std::ranges::count(choices, word) > 0;
}

}  // namespace

bool IsPlaceholder(const std::string& word) {
  return absl::ascii_isupper(word[0]);
}

Words SplitLine(const std::string& line) {
  return absl::StrSplit(line.substr(0, line.find('#')),
                        absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty());
}

absl::Status Execute(const ShellCommands& commands, const Words& words) {
  if (words.empty()) return absl::OkStatus();
  Words nearest;
  std::size_t most_matched = 1;
  for (const ShellCommand& command : commands) {
    const Words pattern = SplitLine(command.pattern);
    Words arguments;
    std::size_t i = 0;
    for (; i < pattern.size() && i < words.size() &&
           Matches(pattern[i], words[i]);
         ++i) {
      if (pattern[i] != words[i] || IsPlaceholder(pattern[i]))
        arguments.push_back(words[i]);
    }
    if (i == pattern.size() && i == words.size()) return command.run(arguments);
    if (i > most_matched) nearest.clear();
    most_matched = std::max(most_matched, i);
    if (i == most_matched) nearest.push_back(command.pattern);
  }
  return absl::InvalidArgumentError(
      absl::StrCat(Quote(absl::StrJoin(words, " ")), " is not a command; ",
                   nearest.empty() || nearest.size() > 3
                       ? "'help' lists them"
                       : "use '" + absl::StrJoin(nearest, "' or '") + "'"));
}

absl::Status ExecuteFile(const ShellCommands& commands, const std::string& path,
                         const std::function<bool()>& stop) {
  absl::StatusOr<std::string> text = ReadFile(path);
  if (!text.ok()) return absl::InvalidArgumentError(text.status().message());
  if (IsUtf16(*text))
    return absl::InvalidArgumentError(path + " is UTF-16; save it as UTF-8");
  if (text->starts_with(kByteOrderMark)) text->erase(0, kByteOrderMark.size());
  const char ending = text->find('\n') == std::string::npos ? '\r' : '\n';
  int number = 0;
  for (const std::string& line : Words(absl::StrSplit(*text, ending))) {
    if (stop()) break;
    ++number;
    const absl::Status status = Execute(commands, SplitLine(line));
    if (status.ok()) continue;
    return {status.code(),
            absl::StrCat(path, ":", number, ": ", status.message())};
  }
  return absl::OkStatus();
}

absl::StatusOr<double> ParseNumber(const std::string& word, double least,
                                   double most) {
  double number = 0;
  if (absl::SimpleAtod(word, &number) && number >= least && number <= most)
    return number;
  return absl::InvalidArgumentError(
      absl::StrCat(Quote(word), " is not a number from ", least, " to ", most));
}

absl::StatusOr<int> ParseWhole(const std::string& word, int least, int most) {
  int number = 0;
  if (absl::SimpleAtoi(word, &number) && number >= least && number <= most)
    return number;
  return absl::InvalidArgumentError(absl::StrCat(
      Quote(word), " is not a whole number from ", least, " to ", most));
}

}  // namespace sluice::tools
