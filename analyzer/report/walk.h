// The analysis sees one loop at a time, but a dataflow graph needs the order of
// all that a function does. This interprets the function and its callees
// abstractly, and lists each loop, copy and call with the buffers that it
// touches.
#ifndef SLUICE_ANALYZER_REPORT_WALK_H_
#define SLUICE_ANALYZER_REPORT_WALK_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "analyzer/report/loop_table.h"

namespace sluice::analyzer {

// The limits where loops are unrolled.
inline constexpr int kMaxUnrolledStatements = 5'000'000;
inline constexpr size_t kMaxExecutions = 100'000;

// Something that touches memory, with what is known of where.
struct Event {
  struct Touch {
    Report::Extent extent;
    // If not, only the extent's length means anything.
    bool is_placed = false;
  };

  Report::Step step;
  const Function* function = nullptr;
  double work = 0;
  std::vector<Touch> touches;
};

struct WalkResult {
  std::vector<Event> events;
  bool is_over_budget = false;
  // The names without which some op has no size.
  std::set<std::string> missing;
  std::set<std::string> used_bindings;
};

// With `unrolls`, loops around ops run their course and calls are opened up.
// Otherwise each loop is passed once, and a call is one event.
WalkResult WalkFunction(const Function& function, LoopTable& table,
                        const std::map<std::string, int64_t>& bindings,
                        bool unrolls);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_REPORT_WALK_H_
