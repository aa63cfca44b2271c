#include <utility>

#include "analyzer/ir/build.h"
#include "analyzer/lower/passes.h"

namespace sluice::analyzer {
namespace {

// Makes `loop` the point loop, and gives the strip loop, without a body.
Stmt SplitLoop(Stmt& loop, Program& program) {
  const Strip& strip = *loop.strip;
  const ExprPtr count = Read(strip.count);
  const ExprPtr left = EndOf(loop) - Read(strip.start);
  const bool is_whole = strip.edge == Strip::Edge::kNone;
  Stmt strips = For(strip.start, BeginOf(loop), EndOf(loop), {});
  strips.strip = loop.strip;
  strips.step = strip.size;
  strips.head = {
      Assign(strip.count, is_whole ? strip.size : Min(strip.size, left))};
  Append(strips.head, std::exchange(loop.head, {}));
  if (strip.edge == Strip::Edge::kOverlap) {
    const ExprPtr width = Index(strip.width);
    strips.head.push_back(
        If(AllOf({Less(count, left), Less(left - count, width)}),
           {Assign(strip.count, left - width)}));
    strips.step = count;
  }
  Substitute(loop.body, loop.variable,
             Read(strip.start) + Read(strip.position));
  loop.variable = strip.position;
  loop.args = {Index(0), is_whole ? strip.size : count};
  loop.value = strip.size;
  if (strip.axis < 0) return strips;

  // Each thread of a group has every `width`th point.
  const Variable* thread = program.AddTemporary(Type::kI64, "thread");
  strips.loop_kind = LoopKind::kGroups;
  strips.body = {
      For(thread, Index(0), Index(strip.width), {}, LoopKind::kThreads)};
  strips.axis = strips.body[0].axis = strip.axis;
  loop.args[0] = Read(thread);
  loop.step = Index(strip.width);
  return strips;
}

// Adds to `rising` the strip loops that must stand outside the statements,
// innermost first.
void StripMine(Stmts& stmts, Stmts& rising, Program& program) {
  for (Stmt& stmt : stmts) {
    Stmts around;
    StripMine(stmt.body, around, program);
    StripMine(stmt.other, around, program);
    const Variable* counter =
        stmt.kind == Stmt::Kind::kFor ? stmt.variable : nullptr;
    if (stmt.strip) around.insert(around.begin(), SplitLoop(stmt, program));
    for (Stmt& strips : around) {
      const Variable* outside_of = strips.strip->outside_of;
      if (outside_of != nullptr && outside_of != counter) {
        rising.push_back(std::move(strips));
        continue;
      }
      (strips.body.empty() ? strips : strips.body[0])
          .body.push_back(std::move(stmt));
      stmt = std::move(strips);
    }
  }
}

}  // namespace

void StripMine(Kernel& kernel, Program& program) {
  Stmts rising;
  StripMine(kernel.body, rising, program);
}

}  // namespace sluice::analyzer
