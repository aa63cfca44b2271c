#include "tools/system/text.h"

#include <algorithm>

#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

std::size_t Width(const std::string& text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string printable;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const bool is_high_control =
        byte == 0xC2 && i + 1 < text.size() && (text[i + 1] & 0xE0) == 0x80;
    if (is_high_control) ++i;
    if (is_high_control || byte < 0x20 || byte == 0x7F) {
      printable += "\uFFFD";
    } else {
      printable += text[i];
    }
  }
  return printable;
}

std::string TableText(const std::vector<Words>& rows,
                      std::size_t left_columns) {
  std::vector<std::size_t> widths;
  for (const Words& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], Width(Printable(row[i])));
  }
  std::string text;
  for (const Words& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = Printable(row[i]);
      const std::string padding(widths[i] - Width(cell), ' ');
      line += i < left_columns ? cell + padding : padding + cell;
      line += "  ";
    }
    text += line.erase(line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

absl::Status Deliver(const Words& notes, const std::string& text) {
  for (const std::string& note : notes) Say(Printable(note));
  Print(stdout, text);
  if (std::ferror(stdout) == 0) return absl::OkStatus();
  return absl::DataLossError("cannot write the report to standard output");
}

}  // namespace sluice::tools
