#include "analyzer/codegen/staged.h"

#include <algorithm>

#include "analyzer/analysis/liveness.h"
#include "analyzer/schedule/cost.h"

namespace sluice::analyzer {
namespace {

constexpr int kBlock = 128;

// Finds a division that every iteration makes, of values that none changes.
ExprPtr FindDivision(const Stmt& loop, const Region& region) {
  const VariableSet assigned = Assigned(loop.body);
  std::set<int> written;
  for (const int index : AccessesIn(loop.body)) {
    if (region.accesses[index].writes)
      written.insert(region.accesses[index].base);
  }
  const auto is_tied = [&](const Expr& part) {
    return part.function != nullptr ||
           (part.variable != nullptr && assigned.contains(part.variable)) ||
           (part.kind == Expr::Kind::kLoad &&
            (part.access < 0 ||
             written.contains(region.accesses[part.access].base)));
  };
  const auto counts = [&](const Expr& part) {
    return part.variable == loop.variable;
  };
  std::vector<ExprPtr> sure;
  for (const Stmt& stmt : loop.body) {
    if (stmt.kind == Stmt::Kind::kDeclare) return nullptr;
    if (stmt.kind == Stmt::Kind::kAssign || stmt.kind == Stmt::Kind::kStore)
      sure.push_back(stmt.value);
  }
  while (!sure.empty()) {
    ExprPtr expr = sure.back();
    sure.pop_back();
    if (expr->op == Operator::kDivide && IsFloat(expr->type) &&
        Any(expr, counts) && !Any(expr, is_tied)) {
      return expr;
    }
    if (!IsLazy(*expr))
      sure.insert(sure.end(), expr->args.begin(), expr->args.end());
  }
  return nullptr;
}

}  // namespace

bool WriteStaged(const Stmt& loop, const Speller& spell, KernelWriter& kernel) {
  const Region& region = kernel.region();
  if (region.loops[loop.loop].breaks) return false;
  const ExprPtr division = FindDivision(loop, region);
  if (!division) return false;
  CodeWriter& out = kernel.out();
  const std::string counter = CName(loop.variable);
  const std::string end = kernel.End(loop, spell);
  const std::string staged = "staged[" + counter + " - stage]";
  const auto open_block = [&](const char* hint) {
    out.Open(hint, "for (long ", counter, " = stage; ", counter,
             " < stage_end; ++", counter, ")");
  };
  out.Open("for (long stage = ", kernel.Begin(loop, spell), "; stage < ", end,
           "; stage += ", kBlock, ")");
  out.Line("const long stage_end = sl_min(stage + ", kBlock, ", ", end, ");");
  out.Line(CType(division->type), " staged[", kBlock, "];");
  open_block(kernel.SuitsLanes(loop.body) ? "SL_INDEPENDENT " : "");
  out.Line(staged, " = ", kernel.Text(division, spell), ";");
  out.Close();
  open_block("");
  kernel.WritePlain(loop.body,
                    [&](const Expr& part) -> std::optional<std::string> {
                      return &part == division.get() ? staged : spell(part);
                    });
  out.Close();
  out.Close();
  return true;
}

}  // namespace sluice::analyzer
