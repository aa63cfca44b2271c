#include <algorithm>
#include <utility>
#include <vector>

#include "analyzer/ir/build.h"
#include "analyzer/lower/passes.h"

namespace sluice::analyzer {
namespace {

ExprPtr OnAxis(const char* name, int axis) {
  return Call(name, Type::kI64, {Integer(Type::kI32, axis)});
}

class GridMapper {
 public:
  explicit GridMapper(Program& program) : program_(program) {}

  void Run(Stmts& body) {
    Map(body);
    // OpenCL takes shared arrays only in a kernel's outermost scope.
    body.insert(body.begin(), shared_.begin(), shared_.end());
  }

 private:
  void Map(Stmts& stmts) {
    const Stmt barrier = CallStmt("SL_BARRIER", {});
    size_t after_copies = 0;
    for (Stmt& stmt : std::exchange(stmts, {})) {
      if (stmt.kind == Stmt::Kind::kDeclare &&
          stmt.variable->role == Variable::Role::kShared) {
        shared_.push_back(std::move(stmt));
      } else if (stmt.loop_kind == LoopKind::kCooperative) {
        stmts.push_back(Deal(std::move(stmt)));
        after_copies = stmts.size();
      } else if (stmt.loop_kind == LoopKind::kThreads) {
        threads_.resize(std::max<size_t>(threads_.size(), stmt.axis + 1));
        threads_[stmt.axis] = EndOf(stmt);
        Map(stmt.body);
        stmts.push_back(Assign(stmt.variable, OnAxis("SL_THREAD", stmt.axis)));
        Append(stmts, std::move(stmt.body));
      } else {
        if (stmt.axis >= 0) Spread(stmt);
        Map(stmt.body);
        Map(stmt.other);
        stmts.push_back(std::move(stmt));
      }
    }
    if (after_copies == 0) return;
    // No thread may read a buffer early, or fill it again while others read.
    stmts.insert(stmts.begin() + static_cast<std::ptrdiff_t>(after_copies),
                 barrier);
    stmts.push_back(barrier);
  }

  // Strides through the iterations, so that a grid of any size covers them.
  static void Spread(Stmt& loop) {
    const bool is_by_thread = loop.loop_kind == LoopKind::kGrid;
    const ExprPtr of_group =
        is_by_thread ? OnAxis("SL_THREADS", loop.axis) : loop.step;
    loop.args[0] = loop.args[0] + OnAxis("SL_GROUP", loop.axis) * of_group +
                   (is_by_thread ? OnAxis("SL_THREAD", loop.axis) : Index(0));
    loop.step = OnAxis("SL_GROUPS", loop.axis) * of_group;
    loop.loop_kind = LoopKind::kSerial;
    loop.axis = -1;
  }

  // Deals the iterations of two loops, whose values are constants, to the
  // group's threads in turn.
  Stmt Deal(Stmt outer) {
    Stmt& inner = outer.body.front();
    ExprPtr thread = Index(0);
    ExprPtr threads = Index(1);
    for (int axis = 0; axis < std::ssize(threads_); ++axis) {
      thread = thread + OnAxis("SL_THREAD", axis) * threads;
      threads = threads * threads_[axis];
    }
    const Variable* turn = program_.AddTemporary(Type::kI64, "turn");
    // A signed division by a power of two is more than a shift.
    const ExprPtr slot = Cast(Type::kU32, thread + Read(turn) * threads);
    const ExprPtr length = Cast(Type::kU32, inner.value);
    const ExprPtr is_real = AllOf({Less(Read(outer.variable), EndOf(outer)),
                                   Less(Read(inner.variable), EndOf(inner))});
    return For(turn, Index(0),
               (outer.value * inner.value + threads - Index(1)) / threads,
               {Assign(outer.variable, Cast(Type::kI64, slot / length)),
                Assign(inner.variable, Cast(Type::kI64, slot % length)),
                If(is_real, std::move(inner.body))},
               LoopKind::kUnrolled);
  }

  Program& program_;
  // A group's extent along each axis.
  std::vector<ExprPtr> threads_;
  Stmts shared_;
};

}  // namespace

void MapToGrid(Kernel& kernel, Program& program) {
  if (kernel.target.is_device) GridMapper(program).Run(kernel.body);
}

}  // namespace sluice::analyzer
