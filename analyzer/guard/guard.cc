#include "analyzer/guard/guard.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "absl/strings/str_join.h"
#include "analyzer/ir/library.h"

namespace sluice::analyzer {
namespace {

using absl::StrCat;

std::string NameOf(const Region& region, int base) {
  return "'" + region.symbols[base].name + "'";
}

// Whether each iteration touches one and the same offset from both bases, and
// no other iteration does, so that the bases may as well be one.
bool IsPointwise(const Region& region, const Footprint& a, const Footprint& b) {
  const Access& first = region.accesses[a.accesses.front()];
  const int counter = region.loops[region.body.back().loop].counter;
  const int64_t step = first.offset.CoefficientOf({counter});
  const auto size = first.size.AsConstant();
  const bool always_moves =
      size && std::abs(step) >= *size &&
      region.IsInvariant(first.offset - Polynomial::Of(counter) * step);
  const auto matches = [&](int index) {
    const Access& other = region.accesses[index];
    return other.offset == first.offset && other.size == first.size &&
           (always_moves || other.conditions == first.conditions);
  };
  return std::ranges::all_of(a.accesses, matches) &&
         std::ranges::all_of(b.accesses, matches);
}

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

Footprints WriteFootprints(const std::set<int>& accesses, RangeWriter& ranges) {
  const Region& region = ranges.region();
  Footprints footprints;
  for (const int index : accesses) {
    const Access& access = region.accesses[index];
    if (access.row < 0) footprints[access.base].accesses.push_back(index);
  }
  for (auto& [base, footprint] : footprints) {
    std::vector<std::string> all;
    std::vector<std::string> written;
    for (const int index : footprint.accesses) {
      const Access& access = region.accesses[index];
      all.push_back(ranges.Bytes(access, access.offset));
      if (access.writes) written.push_back(all.back());
    }
    footprint.all = ranges.Hull(all);
    footprint.written = ranges.Hull(written);
  }
  return footprints;
}

void WriteObligations(RangeWriter& ranges, bool is_before_survey) {
  const Region& region = ranges.region();
  Obligations all = region.result_obligations;
  const auto add = [&](const Obligations& more) {
    all.insert(more.begin(), more.end());
  };
  for (const Stmts* stmts : {&region.body, &region.deferred}) {
    for (const int access : AccessesIn(*stmts))
      add(region.accesses[access].obligations);
  }
  // Even a loop that was dropped as empty may have left a count behind.
  for (const Loop& loop : region.loops) {
    if (loop.is_real) add(loop.obligations);
  }
  ranges.WriteChecks(region.checks.size());
  for (const Obligation& obligation : all) {
    if (!is_before_survey || !region.NeedsSurvey(obligation.value))
      ranges.WriteTest(obligation);
  }
}

void WriteInputTests(const Footprints& footprints, const RangeWriter& ranges,
                     CodeWriter& out) {
  for (const auto& [base, footprint] : footprints) {
    if (footprint.written.empty()) continue;
    for (const std::string& input : ranges.inputs()) {
      out.Line(
          FailIf(StrCat("sl_overlap(", footprint.written, ", ", input, ")"),
                 "what it writes of " + NameOf(ranges.region(), base) +
                     " holds one of its own sizes or pointers"));
    }
  }
}

void WriteFloatStateTests(const Region& region, const Target& target,
                          CodeWriter& out) {
  const auto compares = [](const Expr& part) {
    return IsExtreme(part) ||
           (IsComparison(part.op) && IsFloat(part.args[0]->type));
  };
  const auto rounds = [](const Expr& part) {
    return std::ranges::any_of(
        std::array{"floor", "ceil", "trunc", "rint"},
        [&](const char* name) { return Calls(part, name); });
  };
  if (target.is_fast) return;
  if (AnyExpr(region.body, compares)) {
    out.Line(FailIf("SL_FLUSHES_OPERANDS()",
                    "it compares floats while denormals count as zeros"));
  }
  if (target.has_variants && AnyExpr(region.body, rounds)) {
    out.Line(FailIf("SL_SHOWS_ROUNDING()",
                    "the floating-point modes or flags would show how it "
                    "rounds to integers"));
  }
  if (AnyExpr(region.body, [](const Expr& part) { return IsFloat(part.type); }))
    out.Line(
        FailIf("SL_MAY_TRAP_ALONE()", "floating-point traps are unmasked"));
}

void WriteLocalsTest(const Locals& locals, RangeWriter& ranges,
                     CodeWriter& out) {
  if (locals.sizes.empty()) return;
  std::string bytes = StrCat(locals.fixed_bytes);
  for (const Polynomial& size : locals.sizes) {
    bytes = StrCat("sl_add(&g, ", bytes, ", sl_max(", ranges.Range(size),
                   ".hi, 0))");
  }
  bytes = ranges.Define("long", bytes);
  out.Line(FailIf(bytes + " > (long)SLUICE_MAX_LOCALS",
                  "its local arrays take {0} bytes, of at most {1}",
                  bytes + ", SLUICE_MAX_LOCALS"));
}

void WriteAliasTest(const Footprints& footprints, const RangeWriter& ranges,
                    CodeWriter& out) {
  std::vector<std::string> written;
  std::vector<std::string> read = ranges.inputs();
  for (const auto& [base, footprint] : footprints) {
    if (!footprint.written.empty()) written.push_back(footprint.written);
    if (footprint.all != footprint.written) read.push_back(footprint.all);
  }
  if (ranges.region().HasRows()) {
    written.emplace_back("sl_span_bytes(row_writes)");
    read.emplace_back("sl_span_bytes(row_reads)");
  }
  if (written.empty()) return;
  out.Line(FailIf(
      StrCat("sluice_may_alias() && !g.failed && sluice_aliases_clash((const "
             "sl_range[]){",
             absl::StrJoin(written, ", "), ", ", absl::StrJoin(read, ", "),
             "}, ", written.size(), ", ", written.size() + read.size(), ")"),
      "it reaches what it writes through a second mapping"));
}

void WriteOverlapTests(const Plan& plan, const Footprints& footprints,
                       RangeWriter& ranges, CodeWriter& out) {
  const Region& region = plan.analysis->region;

  for (auto a = footprints.begin(); a != footprints.end(); ++a) {
    for (auto b = std::next(a); b != footprints.end(); ++b) {
      std::set<std::string> tests;
      for (const auto& [x, y] : {std::pair(a, b), std::pair(b, a)}) {
        if (x->second.written.empty()) continue;
        tests.insert(
            StrCat("sl_overlap(", x->second.written, ", ", y->second.all, ")"));
      }
      if (tests.empty()) continue;
      std::string unless;
      if (plan.is_pointwise && IsPointwise(region, a->second, b->second)) {
        unless = StrCat(" && ", ranges.Text(region.symbols[a->first].expr),
                        " != ", ranges.Text(region.symbols[b->first].expr));
      }
      out.Line("if ((", absl::StrJoin(tests, " | "), ")", unless,
               ") sl_fail_overlap(&g, ",
               CString(StrCat(NameOf(region, a->first), " and ",
                              NameOf(region, b->first),
                              " share {0} bytes, and start {1} bytes apart")),
               ", ", a->second.all, ", ", b->second.all, ");");
    }
  }
}

void WriteLayoutTests(const Plan& plan, RangeWriter& ranges, CodeWriter& out) {
  const Region& region = ranges.region();
  for (const auto& [base, layouts] : plan.analysis->dependences.layouts()) {
    // Slices keep iterations apart by design. An array's own rows need a test.
    const auto slice = std::ranges::find(plan.slices, base, &Slice::base);
    const bool is_slice = slice != plan.slices.end();
    if (is_slice && slice->stride_symbol < 0) continue;
    std::vector<std::string> tests;
    std::string values;
    for (const Layout& layout : layouts) {
      if (layout.strides.size() == (is_slice ? 2 : 1)) {
        tests = {};
        break;
      }
      std::vector<std::string> strides;
      std::vector<std::string> subscripts;
      for (size_t d = 0; d < layout.strides.size(); ++d) {
        if (is_slice && layout.strides[d].Has(slice->stride_symbol)) continue;
        std::vector<std::string> all;
        for (const auto& [access, parts] : layout.subscripts) {
          const Access& info = region.accesses[access];
          all.push_back(ranges.RangeWhere(parts[d], info.conditions));
          if (d == 0)
            all.push_back(
                ranges.RangeWhere(parts[d] + info.size + -1, info.conditions));
        }
        strides.push_back(ranges.Value(layout.strides[d]));
        subscripts.push_back(ranges.Hull(all));
      }
      values = StrCat(strides.back(), ", ", subscripts.front(), ".hi - ",
                      subscripts.front(), ".lo + 1");
      tests.push_back(StrCat("!sl_nested(", strides.size(), ", (const long[]){",
                             absl::StrJoin(strides, ", "),
                             "}, (const sl_range[]){",
                             absl::StrJoin(subscripts, ", "), "})"));
    }
    if (!tests.empty())
      out.Line(
          FailIf(absl::StrJoin(tests, " && "),
                 "two subscripts of " + NameOf(region, base) +
                     " may meet: one stride is {0} bytes, and a row spans {1}",
                 values));
  }
}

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
