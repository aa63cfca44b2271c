// A plan as docs/planning.md describes its JSON, and as text.
#ifndef SLUICE_TOOLS_PLAN_PLAN_REPORT_H_
#define SLUICE_TOOLS_PLAN_PLAN_REPORT_H_

#include <string>

#include "placement/plan/latency.h"
#include "placement/plan/throughput.h"
#include "tools/plan/graph_input.h"
#include "tools/plan/output.h"

namespace sluice::tools {

// What every report is about.
struct Subject {
  const Input& input;
  const placement::Problem& problem;
  std::string algorithm;
  // A page also needs memory over time, and a pipeline's timeline.
  bool is_for_page = false;
};

Report DescribePlan(const Subject& subject, const placement::LatencyPlan& plan);
Report DescribePlan(const Subject& subject,
                    const placement::ThroughputPlan& plan);

std::string PlanText(const Report& plan);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_PLAN_PLAN_REPORT_H_
