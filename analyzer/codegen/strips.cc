#include "analyzer/codegen/strips.h"

#include "absl/strings/str_join.h"

namespace sluice::analyzer {

using absl::StrCat;

StripWriter::StripWriter(const Plan& plan, RangeWriter& ranges,
                         CodeWriter& guard)
    : ranges_(ranges), guard_(guard) {
  const Region& region = ranges.region();
  std::string bytes = "0";
  for (const Slice& slice : plan.slices) {
    Place& place = places_[slice.base];
    if (slice.scratch) {
      place.original = ranges.Text(region.symbols[slice.scratch->base].expr);
      place.offsets = WriteClaims(*slice.scratch);
    }
    if (slice.stride_symbol >= 0) {
      const std::string size = slice.scratch
                                   ? StrCat("sl_length(", place.offsets, ")")
                                   : ranges.Text(slice.bytes);
      ranges.Provide(slice.stride_symbol,
                     StrCat("sl_slice_stride(", size, ")"));
    }
    place.stride = ranges.Define(
        "long", StrCat("sl_max(", ranges.Value(slice.stride), ", 0)"));
    bytes = ranges.Define(
        "long", StrCat("sl_add(&g, ", bytes, ", ", place.stride, ")"));
  }
  guard.Line("long strip = arena ? sl_strip_length(total, ", bytes, ") : 0;");
  const std::string lanes =
      plan.relayed_stride ? StrCat("sl_relay(&strip, total, ",
                                   ranges.Value(*plan.relayed_stride), ")")
                          : "1";
  guard.Line("const long lanes = ", lanes, ";");
  std::string next = "(long)arena";
  for (auto& [base, place] : places_) {
    place.start = next;
    next = ranges.Define("long", StrCat("(", next, " + lanes * strip * ",
                                        place.stride, " + 63) & -64"));
  }
}

std::string StripWriter::Cover(const std::vector<Box>& boxes) {
  std::string cover;
  for (const Box& box : boxes) {
    std::vector<std::string> axes;
    for (const Box::Axis& axis : box.axes) {
      const std::string stride = ranges_.Value(axis.stride);
      axes.push_back(StrCat("{", stride, ", sl_count(",
                            ranges_.Value(axis.limit), ", ", axis.step, ")}"));
    }
    const std::string origin = ranges_.Value(box.origin);
    cover = ranges_.Define(
        "sl_range",
        StrCat("sl_cover(&g, ", cover.empty() ? "SL_NOTHING" : cover, ", ",
               origin, ", ", axes.size(), ", (sl_axis[]){",
               absl::StrJoin(axes, ", "), "})"));
  }
  return cover;
}

// Gives the offsets that the last iteration writes.
std::string StripWriter::WriteClaims(const Scratch& scratch) {
  const Region& region = ranges_.region();
  std::set<std::string> tests;
  const auto claim = [&](int access, const Polynomial& offset,
                         const std::string& cover) {
    tests.insert(StrCat("g.failed |= !sl_holds(", cover, ", ",
                        ranges_.Offsets(region.accesses[access], offset),
                        ");"));
  };
  for (const Scratch::Claim& each : scratch.claims)
    claim(each.access, each.offset, Cover(each.boxes));
  std::string whole = Cover(scratch.last_writes);
  for (const int access : scratch.accesses)
    claim(access, region.accesses[access].offset, whole);
  for (const std::string& test : tests) guard_.Line(test);
  return whole;
}

std::string StripWriter::FirstCopy(int base) const {
  const Place& place = places_.at(base);
  const std::string start =
      StrCat(place.start, " + lane * strip * ", place.stride);
  return StrCat("(sl_range){", start, ", ", start, " + ", place.stride,
                " - 1}");
}

void StripWriter::Open(CodeWriter& out) const {
  out.Open("for (long first = 0; first < total; first += strip)");
  out.Line(
      "const long count = sl_min(strip, total - first), lane = first / strip % "
      "lanes;");
  for (const auto& [base, place] : places_) {
    out.Line(
        "char *const ", CName(ranges_.region().symbols[base].expr->variable),
        " = (char *)(", place.start, " + (lane * strip - first) * ",
        place.stride,
        place.offsets.empty() ? "" : StrCat(" - ", place.offsets, ".lo"), ");");
  }
}

void StripWriter::Close(CodeWriter& out) const {
  out.Close();
  for (const auto& [base, place] : places_) {
    if (place.original.empty()) continue;
    out.Line("sl_copy_back((long)", place.original, " + ", place.offsets,
             ".lo, ", place.start, " + (total - 1) % (lanes * strip) * ",
             place.stride, ", sl_length(", place.offsets, "));");
  }
}

}  // namespace sluice::analyzer
