#include "analyzer/guard/strips.h"

#include "analyzer/guard/guard.h"

namespace sluice::analyzer {

using absl::StrCat;

namespace {

void WriteCores(const Plan& plan, RangeWriter& ranges, CodeWriter& guard) {
  const std::string cores =
      plan.relayed_stride ? StrCat("sl_relay(&strip, total, ",
                                   ranges.Value(*plan.relayed_stride), ")")
                          : "1";
  guard.Line("const long cores = ", cores, ";");
}

}  // namespace

StripWriter::StripWriter(const Plan& plan, const std::string& longest,
                         RangeWriter& ranges, CodeWriter& guard)
    : ranges_(ranges) {
  if (plan.slices.empty()) {
    guard.Line("long strip = ", longest, ";");
    WriteCores(plan, ranges, guard);
    return;
  }
  const Region& region = ranges.region();
  std::string bytes = "0";
  for (const Slice& slice : plan.slices) {
    Place& place = places_[slice.base];
    if (slice.scratch) {
      place.original = ranges.Text(region.symbols[slice.scratch->base].expr);
      place.offsets = WriteClaims(*slice.scratch, ranges, guard);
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
  guard.Line("long strip = arena ? sl_min(sl_strip_length(total, ", bytes,
             "), ", longest, ") : 0;");
  WriteCores(plan, ranges, guard);
  std::string next = "(long)arena";
  for (auto& [base, place] : places_) {
    place.start = next;
    next = ranges.Define("long", StrCat("(", next, " + cores * strip * ",
                                        place.stride, " + 63) & -64"));
  }
}

std::string StripWriter::FirstCopy(int base) const {
  const Place& place = places_.at(base);
  const std::string start =
      StrCat(place.start, " + core * strip * ", place.stride);
  return StrCat("(sl_range){", start, ", ", start, " + ", place.stride,
                " - 1}");
}

void StripWriter::Open(CodeWriter& out) const {
  out.Open("for (long first = 0; first < total; first += strip)");
  out.Line(
      "const long count = sl_min(strip, total - first), core = first / strip % "
      "cores;");
  for (const auto& [base, place] : places_) {
    out.Line(
        "char *const ", CName(ranges_.region().symbols[base].expr->variable),
        " = (char *)(", place.start, " + (core * strip - first) * ",
        place.stride,
        place.offsets.empty() ? "" : StrCat(" - ", place.offsets, ".lo"), ");");
  }
}

void StripWriter::CopyBack(CodeWriter& out) const {
  for (const auto& [base, place] : places_) {
    if (place.original.empty()) continue;
    out.Line("sl_copy_back((long)", place.original, " + ", place.offsets,
             ".lo, ", place.start, " + (core * strip + count - 1) * ",
             place.stride, ", sl_length(", place.offsets, "));");
  }
}

}  // namespace sluice::analyzer
