// People, editors and code scanners each need a report in another form. These
// functions print the same Report in each, always as valid UTF-8.
#ifndef SLUICE_ANALYZER_REPORT_FORMATS_H_
#define SLUICE_ANALYZER_REPORT_FORMATS_H_

#include <string>
#include <vector>

#include "analyzer/report/report.h"

namespace sluice::analyzer {

std::string AsText(const Report& report, bool in_color);
std::string AsDot(const Report& report);
std::string AsJson(const Report& report);
std::string AsSarif(const Report& report, const std::string& tool_version);
std::string AsHtml(const Report& report);

// What a format says about a place that explains a loop's verdict.
struct Remark {
  Span at;
  std::string text;
};
std::vector<Remark> RemarksOn(const Report::LoopRow& loop);

// What Sluice does with the loop, in words. Empty if the verdict says it all.
std::string FateOf(const Report::LoopRow& loop);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_REPORT_FORMATS_H_
