// The runtime orders tasks by the bytes that they touch, so each submission
// says which bytes an op's first iteration reaches, and how those move with
// each dimension. This writes those spans.
#ifndef SLUICE_ANALYZER_GUARD_SPANS_H_
#define SLUICE_ANALYZER_GUARD_SPANS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "analyzer/guard/ranges.h"
#include "analyzer/guard/strips.h"
#include "analyzer/schedule/plan.h"

namespace sluice::analyzer {

// The initialiser of a sluice_comb that says nothing.
inline constexpr char kNoComb[] = "{0}";

struct Spans {
  // Initialisers of sluice_spans.
  std::vector<std::string> texts;
  // The pointers of those that have one. If each has, these and the combs are
  // in the spans' order.
  std::vector<const Variable*> bases;
  std::vector<std::string> combs;
  // As sluice_extras::packed_spans.
  uint64_t packed = 0;
};

// `strips` is null if the plan has none.
Spans WriteSpans(const Plan& plan, const Op& op, const StripWriter* strips,
                 bool wants_combs, RangeWriter& ranges);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_GUARD_SPANS_H_
