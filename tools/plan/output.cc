#include "tools/plan/output.h"

#include "absl/strings/str_replace.h"
#include "tools/plan/pages.h"
#include "tools/system/json.h"

namespace sluice::tools {

std::string JsonText(const Report& report) {
  std::string text;
  for (const auto& [key, value] : report.items()) {
    text += text.empty() ? "{" : ",\n ";
    text += Dump(Report(key)) + ": ";
    if (!value.is_array() || value.empty() || !value[0].is_object()) {
      text += Dump(value);
      continue;
    }
    for (const Report& element : value) {
      text += &element == &value[0] ? "[\n  " : ",\n  ";
      text += Dump(element);
    }
    text += "]";
  }
  return text + "}\n";
}

std::string PageText(const char* page, const char* script,
                     const Report& report) {
  // Nothing in the data can then end its element, or look like markup.
  const std::string data = absl::StrReplaceAll(
      Dump(report), {{"<", "\\u003c"}, {">", "\\u003e"}, {"&", "\\u0026"}});
  return absl::StrReplaceAll(
      page, {{"/* style */", kPageStyle},
             {"/* data */", data},
             {"/* script */", std::string(kPageScript) + script}});
}

}  // namespace sluice::tools
