#include "analyzer/guard/scratch_claims.h"

#include "absl/strings/str_join.h"

namespace sluice::analyzer {
namespace {

using absl::StrCat;

std::string Cover(const std::vector<Box>& boxes, RangeWriter& ranges) {
  std::string cover;
  for (const Box& box : boxes) {
    std::vector<std::string> axes;
    for (const Box::Axis& axis : box.axes) {
      const std::string stride = ranges.Value(axis.stride);
      axes.push_back(StrCat("{", stride, ", sl_count(",
                            ranges.Value(axis.limit), ", ", axis.step, ")}"));
    }
    const std::string origin = ranges.Value(box.origin);
    cover = ranges.Define(
        "sl_range",
        StrCat("sl_cover(&g, ", cover.empty() ? "SL_NOTHING" : cover, ", ",
               origin, ", ", axes.size(), ", (sl_axis[]){",
               absl::StrJoin(axes, ", "), "})"));
  }
  return cover;
}

}  // namespace

std::string WriteClaims(const Scratch& scratch, RangeWriter& ranges,
                        CodeWriter& guard) {
  const Region& region = ranges.region();
  std::set<std::string> tests;
  const auto claim = [&](int access, const Polynomial& offset,
                         const std::string& cover) {
    tests.insert(
        FailIf(StrCat("!sl_holds(", cover, ", ",
                      ranges.Offsets(region.accesses[access], offset), ")"),
               "an iteration may read scratch space that it has not written"));
  };
  for (const Scratch::Claim& each : scratch.claims)
    claim(each.access, each.offset, Cover(each.boxes, ranges));
  std::string whole = Cover(scratch.last_writes, ranges);
  for (const int access : scratch.accesses)
    claim(access, region.accesses[access].offset, whole);
  for (const std::string& test : tests) guard.Line(test);
  return whole;
}

}  // namespace sluice::analyzer
