#include "analyzer/lower/points.h"

#include <utility>

#include "analyzer/ir/build.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

Stmts JamRagged(Stmt loop, const Strip& strip, const EachPoint& each,
                Program& program) {
  const auto length = static_cast<int>(strip.size->integer);
  const Variable* begins = program.AddArray(Type::kI64, length, "begins");
  const Variable* ends = program.AddArray(Type::kI64, length, "ends");
  const ExprPtr point = Read(strip.position);
  const ExprPtr begin = Element(begins, point);
  const ExprPtr end = Element(ends, point);
  Stmts out = {Declare(begins), Declare(ends)};
  Stmts survey = {SetElement(begins, point, BeginOf(loop)),
                  SetElement(ends, point, EndOf(loop))};
  const auto extreme = [&](const char* name, const ExprPtr& of, bool is_least) {
    const Variable* variable = program.AddTemporary(Type::kI64, name);
    out.push_back(Assign(
        variable, Index(is_least ? MaxOf(Type::kI64) : MinOf(Type::kI64))));
    survey.push_back(
        Assign(variable, (is_least ? Min : Max)(Read(variable), of)));
    return Read(variable);
  };
  loop.args[0] = extreme("any_begin", begin, true);
  loop.args[1] = extreme("any_end", end, false);
  const ExprPtr all_begin = extreme("all_begin", begin, false);
  const ExprPtr all_end = extreme("all_end", end, true);
  Append(out, each(Block(LoopKind::kSerial, std::move(survey)), true));

  const auto is_within = [&](const ExprPtr& from, const ExprPtr& to) {
    return AllOf(
        {AtMost(from, Read(loop.variable)), Less(Read(loop.variable), to)});
  };
  Stmt block = std::move(loop.body.front());
  Stmt tested = Block(block.loop_kind, {If(is_within(begin, end), block.body)});
  Stmts edge = each(std::move(tested), true);
  loop.body = ListOf(If(is_within(all_begin, all_end),
                        each(std::move(block), false), std::move(edge)));
  out.push_back(std::move(loop));
  return out;
}

}  // namespace

Stmts InBlocks(Stmts stmts) {
  Stmts out;
  bool is_open = false;
  for (Stmt& stmt : stmts) {
    const bool is_jammed =
        stmt.kind == Kind::kFor && stmt.loop_kind != LoopKind::kVector;
    const bool is_loose = !is_jammed && stmt.kind != Kind::kBlock;
    if (is_jammed) stmt.body = InBlocks(std::move(stmt.body));
    if (is_loose && !is_open) out.push_back(Block(LoopKind::kSerial, {}));
    (is_loose ? out.back().body : out).push_back(std::move(stmt));
    is_open = is_loose;
  }
  return out;
}

Stmts JamLoops(Stmts stmts, const Strip& strip, const EachPoint& each,
               Program& program) {
  Stmts out;
  for (Stmt& stmt : stmts) {
    if (stmt.kind == Kind::kBlock) {
      Append(out, each(std::move(stmt), false));
    } else if (BoundsUse(stmt, {strip.position})) {
      Append(out, JamRagged(std::move(stmt), strip, each, program));
    } else {
      stmt.body = JamLoops(std::move(stmt.body), strip, each, program);
      out.push_back(std::move(stmt));
    }
  }
  return out;
}

Stmt WithWholeStrip(Stmt points, LoopKind whole) {
  if (EndOf(points) == points.value) return points;
  Stmt copy = points;
  copy.args[1] = points.value;
  copy.loop_kind = whole;
  const ExprPtr is_whole = Equal(EndOf(points), points.value);
  return If(is_whole, ListOf(std::move(copy)), ListOf(std::move(points)));
}

}  // namespace sluice::analyzer
