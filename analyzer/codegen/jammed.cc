#include "analyzer/codegen/jammed.h"

#include <algorithm>

#include "analyzer/analysis/liveness.h"

namespace sluice::analyzer {
namespace {

// Statements that one iteration runs before the next has its turn.
struct Turn {
  const Stmt* hoisted = nullptr;  // The loop around them.
  Stmts stmts;
};

}  // namespace

void WriteJammed(const Stmt& loop, const Jam& jam,
                 const Dependences& dependences, KernelWriter& kernel) {
  // Each turn evaluates these again, so that addresses stay plain to see.
  Stmts definitions;
  std::vector<Turn> turns;
  for (const Stmt& stmt : loop.body) {
    if (dependences.IsDefinition(stmt)) {
      definitions.push_back(stmt);
    } else if (std::ranges::count(jam.hoisted, &stmt) > 0) {
      turns.push_back({&stmt, stmt.body});
    } else if (stmt.kind != Stmt::Kind::kDeclare) {
      if (turns.empty() || turns.back().hoisted != nullptr)
        turns.emplace_back();
      turns.back().stmts.push_back(stmt);
    }
  }
  VariableSet carried;
  for (const Turn& turn : turns) carried.merge(Exposed(turn.stmts));
  const VariableSet assigned = Assigned(loop.body);
  std::erase_if(carried, [&](const Variable* variable) {
    return !assigned.contains(variable) ||
           dependences.region().SymbolOf(variable) >= 0 ||
           std::ranges::count(definitions, variable, &Stmt::variable) > 0;
  });
  const Speller spell = [&](const Expr& part) -> std::optional<std::string> {
    if (part.variable == nullptr || !carried.contains(part.variable))
      return std::nullopt;
    return CName(part.variable) + "_each[turn]";
  };

  CodeWriter& out = kernel.out();
  out.Open("for (long group = ", kernel.Begin(loop), "; group < ",
           kernel.End(loop), "; group += ", jam.width, ")");
  out.Line("const long turns = sl_min(", jam.width, ", ", kernel.End(loop),
           " - group);");
  for (const Variable* variable : carried) {
    out.Line(CType(variable->type), " ", CName(variable), "_each[", jam.width,
             "];");
  }
  for (const Turn& turn : turns) {
    if (turn.hoisted != nullptr) kernel.OpenLoop(*turn.hoisted);
    const bool has_lanes =
        kernel.SuitsLanes(turn.stmts) && Find(turn.stmts, IsLoop) == nullptr;
    out.Open(has_lanes ? "SL_INDEPENDENT" : "SL_COLD",
             " for (long turn = 0; turn < turns; ++turn)");
    out.Line("const long ", CName(loop.variable), " = group + turn;");
    kernel.WritePlain(definitions, nullptr);
    kernel.WritePlain(turn.stmts, spell);
    out.Close();
    if (turn.hoisted != nullptr) out.Close();
  }
  out.Close();
}

}  // namespace sluice::analyzer
