// What `sluice plan` and `sluice sim cache` share in printing a report.
#ifndef SLUICE_TOOLS_PLAN_OUTPUT_H_
#define SLUICE_TOOLS_PLAN_OUTPUT_H_

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "tools/system/process.h"

namespace sluice::tools {

using Report = nlohmann::ordered_json;

// With a mark in place of each control character, so that a name from a file
// cannot steer a terminal or forge a line.
std::string Printable(std::string_view text);

// Pads each column. The first `left_columns` are flush left, and the rest
// right.
std::string TableText(const std::vector<Words>& rows, std::size_t left_columns);

// Each key on a line, and each element of a list of objects.
std::string JsonText(const Report& report);

// A page that loads nothing else. Its script finds the report in #data.
std::string PageText(const char* page, const char* script,
                     const Report& report);

// Says the notes, and prints the text on standard output.
absl::Status Deliver(const Words& notes, const std::string& text);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_PLAN_OUTPUT_H_
