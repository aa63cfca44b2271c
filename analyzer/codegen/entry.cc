#include "analyzer/codegen/entry.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <tuple>

#include "absl/strings/str_join.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/codegen/rows.h"
#include "analyzer/schedule/cost.h"

namespace sluice::analyzer {
namespace {

using absl::StrCat;

// What one base's accesses reach.
struct Footprint {
  std::vector<int> accesses;
  std::string all;
  // Empty if nothing is written.
  std::string written;
};

std::map<int, Footprint> WriteFootprints(const Region& region,
                                         RangeWriter& ranges) {
  std::map<int, Footprint> footprints;
  for (const int index : region.GuardedAccesses()) {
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

void WriteObligations(const Region& region, RangeWriter& ranges) {
  Obligations all = region.result_obligations;
  const auto add = [&](const Obligations& more) {
    all.insert(more.begin(), more.end());
  };
  for (const int access : AccessesIn(region.body))
    add(region.accesses[access].obligations);
  // Even a loop that was dropped as empty may have left a count behind.
  for (const Loop& loop : region.loops) {
    if (loop.is_real) add(loop.obligations);
  }
  ranges.WriteChecks(region.checks.size());
  for (const Obligation& obligation : all) ranges.WriteTest(obligation);
}

// Call last, once everything that reads memory has been written.
void WriteInputTests(const std::map<int, Footprint>& footprints,
                     const RangeWriter& ranges, CodeWriter& out) {
  for (const auto& [base, footprint] : footprints) {
    if (footprint.written.empty()) continue;
    for (const std::string& input : ranges.inputs()) {
      out.Line("g.failed |= sl_overlap(", footprint.written, ", ", input, ");");
    }
  }
}

// Whether each iteration touches one and the same offset from both bases, and
// no other iteration does, so that the bases may as well be one.
bool IsPointwise(const Region& region, const Footprint& a, const Footprint& b) {
  const Access& first = region.accesses[a.accesses.front()];
  const int counter = region.loops[region.body.front().loop].counter;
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

void WriteOverlapTests(const Plan& plan,
                       const std::map<int, Footprint>& footprints,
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
      out.Line("g.failed |= (", absl::StrJoin(tests, " | "), ")", unless, ";");
    }
  }
}

void WriteLayoutTests(const Dependences& dependences, RangeWriter& ranges,
                      CodeWriter& out) {
  const Region& region = dependences.region();
  for (const auto& [base, layouts] : dependences.layouts()) {
    std::vector<std::string> tests;
    for (const Layout& layout : layouts) {
      if (layout.strides.size() == 1) continue;
      std::vector<std::string> strides;
      std::vector<std::string> subscripts;
      for (size_t d = 0; d < layout.strides.size(); ++d) {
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
      tests.push_back(StrCat("!sl_nested(", strides.size(), ", (const long[]){",
                             absl::StrJoin(strides, ", "),
                             "}, (const sl_range[]){",
                             absl::StrJoin(subscripts, ", "), "})"));
    }
    if (!tests.empty())
      out.Line("g.failed |= ", absl::StrJoin(tests, " && "), ";");
  }
}

// Gives the initialisers of the op's spans.
std::vector<std::string> WriteSpans(const Region& region, const Op& op,
                                    RangeWriter& ranges) {
  std::map<std::tuple<int, std::vector<Polynomial>, bool>,
           std::vector<std::string>>
      groups;
  std::set<std::string> rows;
  for (const int index : AccessesIn(Only(op.nest))) {
    const Access& access = region.accesses[index];
    if (access.row >= 0)
      rows.insert(access.writes ? "row_writes" : "row_reads");
    if (region.IsPrivate(access) || access.row >= 0) continue;
    Polynomial rest = access.offset;
    std::vector<Polynomial> steps(kMaxSplitDimensions);
    for (size_t d = 0; d < op.dimensions.size(); ++d) {
      const int counter = region.loops[op.dimensions[d].loop].counter;
      const auto slope = rest.Slope(counter);
      if (!slope || !region.IsInvariant(*slope) || !region.IsBounded(rest) ||
          !region.IsBounded(access.size)) {
        continue;
      }
      steps[d] = *slope;
      rest = rest.Substitute(counter, {});
    }
    groups[{access.base, steps, access.writes}].push_back(
        ranges.Bytes(access, rest));
  }
  std::vector<std::string> spans(rows.begin(), rows.end());
  for (const auto& [key, parts] : groups) {
    const auto& [base, steps, writes] = key;
    const auto written = groups.find({base, steps, true});
    if (!writes && written != groups.end() &&
        std::ranges::all_of(parts, [&](const std::string& part) {
          return std::ranges::count(written->second, part) > 0;
        })) {
      continue;
    }
    const std::string bytes = ranges.Hull(parts);
    std::vector<std::string> moves;
    moves.reserve(steps.size());
    for (const Polynomial& step : steps) moves.push_back(ranges.Value(step));
    spans.push_back(StrCat("sl_span(", bytes, ", ", absl::StrJoin(moves, ", "),
                           ", ", writes ? 1 : 0, ")"));
  }
  return spans;
}

std::string Prototype(const char* result, const std::string& name,
                      const VariableSet& captures, const char* last) {
  std::vector<std::string> parameters;
  for (const Variable* variable : captures) {
    parameters.push_back(StrCat(CType(variable->type), " ", CName(variable)));
  }
  if (last != nullptr) parameters.emplace_back(last);
  return StrCat(result, " ", name, "(",
                parameters.empty() ? "void" : absl::StrJoin(parameters, ", "),
                ")");
}

void WriteKernels(const Plan& plan, const std::string& name,
                  const OpOrigin& origin, const Target& target,
                  Program& program, CodeWriter& out) {
  out.Open("struct ", name, "_args");
  for (const Variable* parameter : Exposed(plan.analysis->region.body)) {
    out.Line(CType(parameter->type), " ", CName(parameter), ";");
  }
  out.Close(";\n");
  for (size_t i = 0; i < plan.ops.size(); ++i) {
    const Op& op = plan.ops[i];
    const std::string kernel = StrCat(name, "_kernel", i);
    KernelWriter(plan, op, target, program, out).Write(kernel, name + "_args");
    std::string grains;
    for (const Op::Dimension& d : op.dimensions)
      absl::StrAppend(&grains, d.grain, ", ");
    out.Line("\nstatic sluice_op ", name, "_op", i, " = {SLUICE_ABI_VERSION, ",
             origin.line, ", ", CString(origin.file), ", ",
             CString(origin.function), ", ", kernel, ", ", op.dimensions.size(),
             ", {", grains, "}};\n");
  }
}

}  // namespace

Entry WriteOpEntry(const Plan& plan, const std::string& name,
                   const OpOrigin& origin, const Target& target,
                   const GlobalNamer& globals, Program& program) {
  const Region& region = plan.analysis->region;
  CodeWriter out;
  WriteKernels(plan, name, origin, target, program, out);

  CodeWriter body = out.Nested();
  body.Line("sl_guard g = {0};");
  RangeWriter ranges(region, globals,
                     StrCat("return sluice_decline(&", name, "_op0, 0), 0;"),
                     body);
  const bool has_rows = region.HasRows();
  // Pending ops may write any table, or use the arena.
  if (has_rows) body.Line("sluice_settle();");
  const auto decline_if = [&](const std::string& test, int guard_failed) {
    body.Line("if (", test, ") return sluice_decline(&", name, "_op0, ",
              guard_failed, "), 0;");
  };
  decline_if(ranges.Text(plan.count) + " < 1", 0);
  std::vector<std::string> works;
  for (const Op& op : plan.ops) {
    const std::string work = ranges.Text(WorkExpr(region, Only(op.nest)));
    works.push_back(StrCat("work", works.size()));
    body.Line("const long ", works.back(), " = sl_work(", work, ");");
  }
  decline_if(StrCat("!sluice_worthwhile(", absl::StrJoin(works, " + "), ")"),
             0);

  const auto footprints = WriteFootprints(region, ranges);
  WriteObligations(region, ranges);
  WriteOverlapTests(plan, footprints, ranges, body);
  WriteLayoutTests(plan.analysis->dependences, ranges, body);
  if (has_rows) {
    body.Line(
        "char *const arena __attribute__((cleanup(sl_release_arena))) = "
        "sluice_claim_arena();");
    WriteRowList(region.GuardedAccesses(), ranges, body);
  }
  std::vector<std::string> args;
  for (const Variable* parameter : Exposed(region.body)) {
    args.push_back(ranges.Text(Read(parameter)));
  }
  // Kernels count in wrapping arithmetic, which is right only without overflow.
  Visit(region.body, [&](const Stmt& loop) {
    if (loop.kind != Stmt::Kind::kFor) return;
    const Loop& info = region.loops[loop.loop];
    for (const Polynomial& limit : info.limits) {
      if (region.IsBounded(limit) || !region.IsPure(limit))
        ranges.Range(limit + info.step);
    }
  });
  CodeWriter submit = out.Nested();
  for (size_t i = 0; i < plan.ops.size(); ++i) {
    const Op& op = plan.ops[i];
    const std::vector<std::string> spans = WriteSpans(region, op, ranges);
    std::string runs = "1";
    std::string extents;
    for (const Op::Dimension& dimension : op.dimensions) {
      const std::string extent = ranges.Text(dimension.extent);
      absl::StrAppend(&runs, " && ", extent, " > 0");
      absl::StrAppend(&extents, extent, ", ");
    }
    submit.Open("if (", runs, ")");
    submit.Line("const sluice_span spans[] = {", absl::StrJoin(spans, ", "),
                "};");
    submit.Line("sluice_submit(&", name, "_op", i,
                ", &(sluice_call){&args, sizeof args, {", extents, "}, ",
                works[i], ", spans, ", spans.size(), "});");
    submit.Close();
  }
  size_t next = 0;
  for (const auto& [variable, value] : region.results) {
    submit.Line("results[", next++, "] = (long)", ranges.Text(value), ";");
  }
  WriteInputTests(footprints, ranges, body);
  if (has_rows) {
    std::vector<std::string> read = ranges.inputs();
    std::vector<std::string> written;
    for (const auto& [base, footprint] : footprints) {
      read.push_back(footprint.all);
      if (!footprint.written.empty()) written.push_back(footprint.written);
    }
    WriteRowTest(read, written, body);
  }
  decline_if("g.failed", 1);
  body.Line("const struct ", name, "_args args = {", absl::StrJoin(args, ", "),
            "};");

  Entry entry = {name,
                 Prototype("int", name, ranges.captures(), "long *results"), "",
                 ranges.captures()};
  out.Open("SL_ENTRY ", entry.prototype);
  out.Add(body);
  out.Add(submit);
  out.Line("sluice_count(", absl::StrJoin(works, " + "), ");");
  out.Line("return 1;");
  out.Close("\n");
  entry.code = out.text();
  return entry;
}

std::optional<Entry> WriteWaitEntry(const Region& region,
                                    const std::string& name,
                                    const GlobalNamer& globals) {
  for (const int index : region.GuardedAccesses()) {
    const Access& access = region.accesses[index];
    if (access.row >= 0 || !region.IsBounded(access)) return std::nullopt;
  }
  CodeWriter out;
  CodeWriter body = out.Nested();
  body.Line("sl_guard g = {0};");
  RangeWriter ranges(region, globals, "return sluice_drain();", body);
  for (const Symbol& symbol : region.symbols) {
    if (symbol.definition && symbol.definition->kind == Expr::Kind::kLoad) {
      ranges.Text(symbol.expr);
    }
  }
  const auto footprints = WriteFootprints(region, ranges);
  if (footprints.empty() && ranges.inputs().empty() && region.checks.empty())
    return Entry{};
  WriteObligations(region, ranges);
  WriteInputTests(footprints, ranges, body);
  body.Line("if (g.failed) return sluice_drain();");
  for (const auto& [base, footprint] : footprints) {
    if (footprint.all != footprint.written)
      body.Line("sl_wait(", footprint.all, ", 0);");
    if (!footprint.written.empty())
      body.Line("sl_wait(", footprint.written, ", 1);");
  }
  Entry entry = {name, Prototype("void", name, ranges.captures(), nullptr), "",
                 ranges.captures()};
  out.Open("SL_ENTRY ", entry.prototype);
  out.Add(body);
  out.Close("\n");
  entry.code = out.text();
  return entry;
}

}  // namespace sluice::analyzer
