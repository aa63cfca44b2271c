#include "analyzer/splice/waits.h"

#include <set>

#include "analyzer/guard/guard.h"

namespace sluice::analyzer {
namespace {

std::string FacilityTest(Facility facility, const std::string& object) {
  switch (facility) {
    case Facility::kHeap:
      return "sluice_may_overlap(SLUICE_USES_HEAP, 0)";
    case Facility::kNew:
      return "sl_may_overlap_new()";
    case Facility::kStdout:
      return "sluice_may_overlap(SLUICE_USES_STDOUT, 0)";
    case Facility::kFile:
      return "sluice_may_overlap(SLUICE_USES_FILE, " + object + ")";
    case Facility::kStream:
      return "sluice_may_overlap(SLUICE_USES_STREAM, " + object + ")";
    default:
      return "sluice_may_overlap(SLUICE_USES_NOTHING, 0)";
  }
}

// The C conditions under which the region's library calls may run beside ops.
// Absent if one uses a file that is not known beforehand.
std::optional<std::set<std::string>> FacilityTests(const Region& region,
                                                   RangeWriter& ranges) {
  std::set<std::string> tests;
  const Stmt* const unknown = Find(region.body, [&](const Stmt& call) {
    if (call.facility == Facility::kNone) return false;
    if (call.value && !region.IsInvariant(call.value)) return true;
    tests.insert(FacilityTest(call.facility,
                              call.value ? ranges.Text(call.value) : "0"));
    return false;
  });
  return unknown == nullptr ? std::optional(tests) : std::nullopt;
}

}  // namespace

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
  const auto tests = FacilityTests(region, ranges);
  if (!tests) return std::nullopt;
  const auto footprints = WriteFootprints(region.GuardedAccesses(), ranges);
  if (footprints.empty() && ranges.inputs().empty() && region.checks.empty() &&
      tests->empty())
    return Entry{};
  WriteObligations(ranges);
  WriteInputTests(footprints, ranges, body);
  if (!ranges.inputs().empty()) WriteAliasTest(footprints, ranges, body);
  body.Line("if (g.failed) return sluice_drain();");
  for (const std::string& test : *tests)
    body.Line("if (!", test, ") return sluice_drain();");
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

Entry WriteVectorRelease(const std::string& name) {
  Entry entry = {name, "void " + name + "(const sluice_local *sluice_vector)"};
  entry.code = "SL_ENTRY " + entry.prototype +
               " { sl_release_vector(sluice_vector); }\n";
  return entry;
}

}  // namespace sluice::analyzer
