#include "analyzer/codegen/grouped_sums.h"

#include <algorithm>

#include "analyzer/analysis/liveness.h"
#include "analyzer/schedule/clamp.h"
#include "analyzer/schedule/cost.h"
#include "analyzer/schedule/nest.h"

namespace sluice::analyzer {
namespace {

using absl::StrCat;
using Kind = Stmt::Kind;

constexpr int kGroup = 4;

bool OnlyAssigns(StmtSpan stmts) {
  return !CallsLibrary(stmts) && std::ranges::all_of(stmts, [](const Stmt& s) {
    return s.kind == Kind::kAssign || (s.kind == Kind::kDeclare && !s.size);
  });
}

// Whether the start of an iteration needs nothing of the earlier ones.
bool MayRunEarly(StmtSpan start, const Stmt& loop, const Region& region) {
  const VariableSet assigned = Assigned(loop.body);
  const VariableSet carried = Exposed(loop.body);
  std::set<int> written;
  for (const int index : AccessesIn(loop.body)) {
    if (region.accesses[index].writes)
      written.insert(region.accesses[index].base);
  }
  return std::ranges::none_of(Exposed(start),
                              [&](auto* v) { return assigned.contains(v); }) &&
         std::ranges::none_of(Assigned(start),
                              [&](auto* v) { return carried.contains(v); }) &&
         std::ranges::none_of(AccessesIn(start), [&](int index) {
           return written.contains(region.accesses[index].base);
         });
}

}  // namespace

bool WriteGroupedSums(const Stmt& loop, const Dependences& dependences,
                      KernelWriter& kernel) {
  const Region& region = dependences.region();
  const auto sum = std::ranges::find_if(loop.body, IsLoop);
  if (sum == loop.body.end() || !IsIntegerSum(*sum, dependences)) return false;
  const StmtSpan before(loop.body.begin(), sum);
  const StmtSpan start(loop.body.begin(), sum + 1);
  const StmtSpan after(sum + 1, loop.body.end());
  if (region.loops[loop.loop].breaks || !OnlyAssigns(before) ||
      !OnlyAssigns(sum->body) || Find(after, IsLoop) != nullptr ||
      BoundsUse(*sum, Assigned(Only(loop))) ||
      !region.HasInvariantLimits(sum->loop) ||
      !MayRunEarly(start, loop, region)) {
    return false;
  }
  VariableSet own = Assigned(start);
  own.erase(sum->variable);
  const auto name = [](const Variable* variable, int turn) {
    return StrCat(CName(variable), "_turn", turn);
  };
  const auto write_each = [&](StmtSpan stmts) {
    for (int turn = 0; turn < kGroup; ++turn) {
      kernel.WritePlain(
          stmts, [&](const Expr& part) -> std::optional<std::string> {
            if (part.variable == loop.variable)
              return StrCat("(group + ", turn, ")");
            if (part.variable == nullptr || !own.contains(part.variable))
              return std::nullopt;
            return name(part.variable, turn);
          });
    }
  };

  CodeWriter& out = kernel.out();
  const std::string counter = CName(loop.variable);
  out.Open();
  out.Line("long group = ", kernel.Begin(loop), ";");
  out.Open("for (; group + ", kGroup, " <= ", kernel.End(loop),
           "; group += ", kGroup, ")");
  for (const Variable* variable : own) {
    for (int turn = 0; turn < kGroup; ++turn) {
      out.Line(CType(variable->type), " ", name(variable, turn), " = ",
               CName(variable), ";");
    }
  }
  write_each(before);
  const bool has_lanes =
      kernel.SuitsLanes(sum->body) &&
      std::ranges::none_of(SharedVariables(*sum, dependences),
                           [](const Variable* v) { return IsFloat(v->type); });
  kernel.OpenLoop(*sum, nullptr, has_lanes ? "SL_INDEPENDENT " : "");
  write_each(sum->body);
  out.Close();
  for (int turn = 0; turn < kGroup; ++turn) {
    out.Open();
    out.Line("const long ", counter, " = group + ", turn, ";");
    for (const Variable* variable : own)
      out.Line(CName(variable), " = ", name(variable, turn), ";");
    kernel.WritePlain(after, nullptr);
    out.Close();
  }
  out.Close();
  out.Open("for (long ", counter, " = group; ", counter, " < ",
           kernel.End(loop), "; ++", counter, ")");
  kernel.WritePlain(loop.body, nullptr);
  out.Close();
  out.Close();
  return true;
}

}  // namespace sluice::analyzer
