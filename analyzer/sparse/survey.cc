#include "analyzer/sparse/survey.h"

#include <map>

#include "analyzer/analysis/liveness.h"
#include "analyzer/guard/guard.h"

namespace sluice::analyzer {
namespace {

using absl::StrCat;
using Kind = Stmt::Kind;

void WriteSurveyLoop(const Precomputation& precomputed, RangeWriter& ranges,
                     CodeWriter& guard) {
  const Region& region = ranges.region();
  WriteObligations(ranges, /*is_before_survey=*/true);
  std::map<const Variable*, std::string> seen;
  std::map<int, std::string> names;
  for (int index = 0; index < std::ssize(region.symbols); ++index) {
    if (!region.symbols[index].is_surveyed) continue;
    names[index] = seen[region.symbols[index].expr->variable] =
        StrCat("surveyed", index);
    guard.Line("sl_range ", names[index], " = SL_NOTHING;");
  }
  const Speller spell = [&](const Expr& part) -> std::optional<std::string> {
    if (part.access >= 0) {
      const std::string address = CExpr(part.args[0], spell);
      return precomputed.sure_loads.contains(part.access)
                 ? StrCat("(*(", CType(part.type), " const *)", address, ")")
                 : StrCat("SL_PROBE(", CType(part.type), ", ", address, ")");
    }
    if (part.variable == nullptr) return SpellSafeDivision(part, spell);
    if (region.SymbolOf(part.variable) < 0) return std::nullopt;
    return ranges.Text(Read(part.variable));
  };
  CodeWriter lines = guard.Nested();
  const SliceWriter writer = {
      .out = lines,
      .text = [&](const ExprPtr& expr) { return CExpr(expr, spell); },
      .after =
          [&](const Stmt& stmt) {
            if (!seen.contains(stmt.variable)) return;
            const std::string value = CName(stmt.variable);
            lines.Line(seen[stmt.variable], " = sl_hull(", seen[stmt.variable],
                       ", (sl_range){", value, ", ", value, "});");
          },
      .goes_on = "!g.failed"};
  lines.Open("do");
  lines.Line("long probes = total / 32 + 64;");
  writer.Declare(region, precomputed.survey);
  const VariableSet used = Mentioned(precomputed.survey);
  for (const auto& [variable, address] : precomputed.generators) {
    if (used.contains(variable))
      lines.Line(CName(variable), " = seeds.", CName(variable), ";");
  }
  const std::string counter = CName(region.body.back().variable);
  lines.Open("for (long ", counter, " = 0; ", counter,
             " < total && !g.failed; ++", counter, ")");
  writer.Write(precomputed.survey);
  lines.Close();
  lines.Close(" while (0);");
  guard.Add(lines);
  for (const auto& [index, name] : names) {
    guard.Line("if (", name, ".lo > ", name, ".hi) ", name,
               " = (sl_range){0, 0};");
    ranges.ProvideRange(index, name);
  }
}

}  // namespace

void SliceWriter::Declare(const Region& region, const Stmts& slice) const {
  VariableSet variables = Assigned(slice);
  variables.merge(Mentioned(slice));
  for (const Variable* variable : variables) {
    if (region.SymbolOf(variable) < 0)
      out.Line(CType(variable->type), " ", CName(variable), " = 0;");
  }
}

void SliceWriter::Write(const Stmts& slice) const {
  for (const Stmt& stmt : slice) {
    if (stmt.kind == Kind::kAssign) {
      out.Line(CName(stmt.variable), " = ", text(stmt.value), ";");
      after(stmt);
    } else if (stmt.kind == Kind::kCall) {
      after(stmt);
    } else if (stmt.kind == Kind::kBreak) {
      out.Line("break;");
    } else if (stmt.kind == Kind::kIf) {
      out.Open("if (", text(stmt.value), ")");
      Write(stmt.body);
      if (!stmt.other.empty()) out.Else();
      Write(stmt.other);
      out.Close();
    } else if (stmt.kind == Kind::kFor) {
      const std::string counter = CName(stmt.variable);
      out.Open("for (long ", counter, " = ", text(BeginOf(stmt)), "; ", goes_on,
               " && ", counter, " < ", text(EndOf(stmt)), "; ++", counter, ")");
      Write(stmt.body);
      out.Close();
    } else {
      out.Open("while (", goes_on, ")");
      if (!stmt.tests_first) Write(stmt.body);
      Write(stmt.head);
      out.Line("if (!", text(stmt.value), ") break;");
      if (stmt.tests_first) Write(stmt.body);
      out.Close();
    }
  }
}

void WriteSurvey(const Plan& plan, const std::string& name, RangeWriter& ranges,
                 CodeWriter& guard) {
  const Precomputation& precomputed = plan.sparse->precomputed;
  guard.Line("sluice_settle();");
  guard.Line("struct ", name, "_seeds seeds = {};");
  for (const auto& [variable, address] : precomputed.generators) {
    const std::string seed = "seeds." + CName(variable);
    const std::string from =
        ranges.Text(address ? address : plan.state.at(variable));
    if (address) {
      guard.Line("sl_read(&g, &", seed, ", ", from, ", sizeof ", seed, ", 0);");
    } else {
      guard.Line(seed, " = ", from, ";");
    }
  }
  if (!precomputed.survey.empty()) WriteSurveyLoop(precomputed, ranges, guard);
}

void WriteLastSeeds(const Plan& plan, RangeWriter& ranges, CodeWriter& out) {
  for (const auto& [variable, address] : plan.sparse->precomputed.generators) {
    const std::string name = CName(variable);
    const std::string place =
        address
            ? StrCat("*(", CType(variable->type), " *)", ranges.Text(address))
            : StrCat(name, "_cell.value.", TypeTag(variable->type));
    // The source may never have stored to it.
    out.Line("if (", place, " != seeds.", name, ") ", place, " = seeds.", name,
             ";");
  }
}

}  // namespace sluice::analyzer
