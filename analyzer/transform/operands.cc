#include "analyzer/transform/operands.h"

#include <map>
#include <string>

#include "analyzer/analysis/liveness.h"
#include "analyzer/ir/build.h"
#include "analyzer/transform/sure_loads.h"

namespace sluice::analyzer {

Stmts HoldLoads(Stmts& nest,
                const std::function<bool(const ExprPtr&)>& is_wanted,
                Program& program) {
  const VariableSet assigned = Assigned(nest);
  Stmts loads;
  std::map<std::string, ExprPtr> held;
  Visit(nest, [&](const Stmt& loop) {
    if (loop.kind != Stmt::Kind::kFor) return;
    VisitExprs(loop.body, [&](const Expr& part) {
      if (part.access < 0 || part.type == Type::kPointer ||
          !IsAlwaysRead(part, loop))
        return;
      const ExprPtr load = Share(part);
      if (Reads(load, assigned) || !is_wanted(load) ||
          held.contains(KeyOf(load)))
        return;
      const Variable* operand = program.AddTemporary(part.type, "operand");
      held[KeyOf(load)] = Read(operand);
      loads.push_back(Assign(operand, load));
    });
  });
  ReplaceExprs(nest, [&](const Expr& part) -> ExprPtr {
    if (part.access < 0) return nullptr;
    const auto found = held.find(KeyOf(Share(part)));
    return found == held.end() ? nullptr : found->second;
  });
  return loads;
}

Stmts HoldCounter(Stmts& nest, const Variable* counter, Program& program) {
  Stmts settings;
  std::map<Type, ExprPtr> held;
  ReplaceExprs(nest, [&](const Expr& part) -> ExprPtr {
    ExprPtr whole = Share(part);
    if (part.kind == Expr::Kind::kLoad) return whole;
    const bool is_converted =
        part.kind == Expr::Kind::kCast && !IsFloat(part.type);
    if ((is_converted ? *part.args[0] : part).variable != counter)
      return nullptr;
    ExprPtr& value = held[part.type];
    if (!value) {
      settings.push_back(
          Assign(program.AddTemporary(part.type, "place"), whole));
      value = Read(settings.back().variable);
    }
    return value;
  });
  return settings;
}

bool UnrollShortLoops(Stmt& loop, const Region& region) {
  constexpr int64_t kMostIterations = 3;
  bool unrolls = false;
  Stmts out;
  for (Stmt& stmt : loop.body) {
    const bool is_for = stmt.kind == Stmt::Kind::kFor;
    const int64_t count = is_for && stmt.value->kind == Expr::Kind::kInteger &&
                                  stmt.args.empty() &&
                                  !region.loops[stmt.loop].breaks
                              ? stmt.value->integer
                              : 0;
    if (count < 1 || count > kMostIterations || Any(stmt.body, IsLoop)) {
      unrolls |= is_for && UnrollShortLoops(stmt, region);
      out.push_back(std::move(stmt));
      continue;
    }
    for (int64_t i = 0; i < count; ++i) {
      Stmts copy = stmt.body;
      Substitute(copy, stmt.variable, Index(i));
      Append(out, std::move(copy));
    }
    unrolls = true;
  }
  loop.body = std::move(out);
  return unrolls;
}

}  // namespace sluice::analyzer
