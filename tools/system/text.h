// Prints reports for a terminal.
#ifndef SLUICE_TOOLS_SYSTEM_TEXT_H_
#define SLUICE_TOOLS_SYSTEM_TEXT_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "tools/system/process.h"

namespace sluice::tools {

// With a mark in place of each control character, so that a name from a file
// cannot steer a terminal or forge a line.
std::string Printable(std::string_view text);

// Pads each column. The first `left_columns` are flush left, and the rest
// right.
std::string TableText(const std::vector<Words>& rows, std::size_t left_columns);

// Says the notes, and prints the text on standard output.
absl::Status Deliver(const Words& notes, const std::string& text);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_SYSTEM_TEXT_H_
