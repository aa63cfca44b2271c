// What `sluice plan` and `sluice sim cache` share in printing a report.
#ifndef SLUICE_TOOLS_PLAN_OUTPUT_H_
#define SLUICE_TOOLS_PLAN_OUTPUT_H_

#include <nlohmann/json.hpp>
#include <string>

#include "tools/system/process.h"
#include "tools/system/text.h"

namespace sluice::tools {

using Report = nlohmann::ordered_json;

// Each key on a line, and each element of a list of objects.
std::string JsonText(const Report& report);

// A page that loads nothing else. Its script finds the report in #data.
std::string PageText(const char* page, const char* script,
                     const Report& report);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_PLAN_OUTPUT_H_
