#include "tools/driver/openmp/preprocessed.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"

namespace sluice::tools {
namespace {

bool IsInWord(char c) {
  return absl::ascii_isalnum(c) || c == '_' || c == '$' ||
         static_cast<unsigned char>(c) >= 0x80;
}

size_t TokenLength(std::string_view text) {
  const char first = text[0];
  size_t end = 1;
  if (first == '"' || first == '\'') {
    while (end < text.size() && text[end] != first && text[end] != '\n')
      end += text[end] == '\\' ? 2 : 1;
    return std::min(end + 1, text.size());
  }
  if (!IsInWord(first)) return 1;
  // A quote in a number separates its digits.
  while (end < text.size() &&
         (IsInWord(text[end]) ||
          (absl::ascii_isdigit(first) && text[end] == '\''))) {
    ++end;
  }
  if (end > 3 || text[end - 1] != 'R' || !text.substr(end).starts_with('"'))
    return end;
  const std::string close =
      ")" + std::string(text.substr(end + 1, text.find('(', end) - end - 1)) +
      "\"";
  const size_t found = text.find(close, end);
  return found == std::string_view::npos ? text.size() : found + close.size();
}

bool IsOpenMpPragma(std::string_view line) {
  for (const std::string_view part : {"#", "pragma", "omp"}) {
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    if (!line.starts_with(part)) return false;
    line.remove_prefix(part.size());
  }
  return !line.empty() && !IsInWord(line[0]);
}

}  // namespace

bool Preprocessed::Token::is_word() const {
  return IsInWord(text[0]) && !absl::ascii_isdigit(text[0]);
}

Preprocessed::Preprocessed(std::string_view text) : files_(1) {
  while (!text.empty()) {
    size_t length = 1;
    if (text[0] == '#') {
      const std::string_view line = text.substr(0, text.find('\n'));
      length = line.size();
      if (!ReadMarker(line) && IsOpenMpPragma(line))
        tokens_.push_back({line, file_, line_});
    } else if (!absl::ascii_isspace(text[0])) {
      length = TokenLength(text);
      tokens_.push_back({text.substr(0, length), file_, line_});
    }
    line_ += std::ranges::count(text.substr(0, length), '\n');
    text.remove_prefix(length);
  }
}

// # 12 "name" flags
bool Preprocessed::ReadMarker(std::string_view line) {
  const size_t open = line.find('"');
  const size_t close = line.rfind('"');
  int next = 0;
  if (open == close ||
      !absl::SimpleAtoi(std::string(line.substr(1, open - 1)), &next)) {
    return false;
  }
  line_ = next - 1;
  const std::string_view quoted = line.substr(open, close - open + 1);
  file_ = std::ranges::find(files_, quoted, &File::quoted) - files_.begin();
  if (file_ < std::ssize(files_)) return true;
  File& file = files_.emplace_back(File{quoted, "", ""});
  absl::CUnescape(std::string(quoted.substr(1, quoted.size() - 2)), &file.name);
  std::error_code ignored;
  file.canonical_path = std::filesystem::weakly_canonical(file.name, ignored);
  file.is_system = line.find('3', close) != std::string_view::npos;
  return true;
}

size_t Preprocessed::AfterBrackets(size_t at) const {
  int depth = 0;
  do {
    depth += Is(at, "(") + Is(at, "[") + Is(at, "{");
    depth -= Is(at, ")") + Is(at, "]") + Is(at, "}");
  } while (++at < size() && depth > 0);
  return std::min(at, size());
}

size_t Preprocessed::AfterStatement(size_t at) const {
  while (at < size() && tokens_[at].is_directive()) ++at;
  if (Is(at, "{")) return AfterBrackets(at);
  if (Is(at, "for") || Is(at, "while") || Is(at, "switch"))
    return AfterStatement(AfterBrackets(at + 1));
  if (Is(at, "if")) {
    at = AfterStatement(AfterBrackets(at + (Is(at + 1, "(") ? 1 : 2)));
    return Is(at, "else") ? AfterStatement(at + 1) : at;
  }
  if (Is(at, "do")) return AfterStatement(AfterStatement(at + 1));
  if (Is(at, "try")) {
    at = AfterBrackets(at + 1);
    while (Is(at, "catch")) at = AfterBrackets(AfterBrackets(at + 1));
    return at;
  }
  while (at < size() && !Is(at, ";") && !Is(at, "}")) at = AfterBrackets(at);
  return Is(at, ";") ? at + 1 : at;
}

}  // namespace sluice::tools
