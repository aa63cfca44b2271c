// A nest can run in many ways, and the best depends on the machine and on sizes
// that are known only at the call. This picks a way for each loop of an op, and
// fallbacks behind tests of those sizes. The result is the op's own code, with
// the choices marked on it as ir/kernel.h describes.
#ifndef SLUICE_ANALYZER_SCHEDULE_KERNEL_SCHEDULER_H_
#define SLUICE_ANALYZER_SCHEDULE_KERNEL_SCHEDULER_H_

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "analyzer/ir/build.h"
#include "analyzer/schedule/plan.h"
#include "analyzer/schedule/tiler.h"

namespace sluice::analyzer {

// Fills in the op's kernels. It follows all other planning.
void ScheduleKernels(const Plan& plan, Op& op, const Target& target,
                     Program& program);

// GCC spills registers in code that it takes for cold, as it would a tile
// behind many tests. One test that it cannot see into leaves both arms hot.
ExprPtr OpaqueTest(const ExprPtr& test);

// Has `kernel` run `better` instead where `test` holds, or always if it is
// null.
void PutFirst(Kernel better, const ExprPtr& test, Kernel& kernel);

// Schedules one op, for one target after another.
class KernelScheduler {
 public:
  // Which kinds of kernel a loop may get.
  enum class Freedom : uint8_t { kNone, kTiles, kPackedTiles };

  KernelScheduler(const Plan& plan, Op& op, Program& program);

  Kernel ForCpu(const Target& target);
  Op::OnDevice ForDevice(const DeviceNeeds& needs);

  // The rest serves the schedules of single nests.

  // The statements in their own order, apart from vector lanes.
  Stmts Plain(StmtSpan stmts) { return Schedule(stmts, Freedom::kNone); }
  // The iterations of the loop that a task runs.
  ExprPtr Begin(const Stmt& loop) const;
  ExprPtr End(const Stmt& loop) const;
  ExprPtr Count(const Stmt& loop) const { return End(loop) - Begin(loop); }
  // A loop over those, with another body.
  Stmt TaskLoop(const Stmt& loop, Stmts body,
                LoopKind kind = LoopKind::kSerial) const;
  // A strip of `copies` times `width` points, with variables named after it.
  Strip NewStrip(const std::string& name, int copies, int width = 1);
  // A test of `skip`, for code that is left out from this level on.
  ExprPtr IsWanted(int level);
  // The kind for a loop of these statements, if its iterations are independent.
  LoopKind IndependentKind(StmtSpan stmts) const;

  const Plan& plan() const { return plan_; }
  const Op& op() const { return op_; }
  const Target& target() const { return target_; }
  const Region& region() const { return plan_.analysis->region; }
  Dependences& dependences() const { return plan_.analysis->dependences; }
  Program& program() const { return program_; }
  SupportNeeds& needs() { return needs_; }

 private:
  Stmts Schedule(StmtSpan stmts, Freedom freedom);
  Stmts ScheduleFor(const Stmt& loop, Freedom freedom);
  Stmts ScheduleInOrder(Freedom freedom);
  const std::optional<Tiling>& TilingOf(const Stmt& loop, bool may_pack);
  Kernel Finish(Stmts body);
  // The loop that this one runs on from, or that runs on from it, or null.
  const Stmt* CollapsedOuter(const Stmt& loop) const;
  const Stmt* CollapsedInner(const Stmt& loop) const;
  ExprPtr EndInTask(const Stmt& loop) const;
  ExprPtr IsWhole(const Stmt& loop) const;
  ExprPtr EndOfRun(const Stmt& loop) const;

  // In plain_loops.cc.
  Stmts ScheduleInnermost(const Stmt& loop, Freedom freedom);
  std::optional<Stmt> TryVector(const Stmt& source, const Stmts& body,
                                const VariableSet& held);
  Stmts WithSliding(const Stmt& loop, Stmts plain);
  bool HoldsOnlyShortLoops(const Stmt& loop) const;
  Stmts Unrolled(Stmts stmts) const;
  Stmt WithPartialSums(const Stmt& loop, const VariableSet& sums) const;
  std::optional<Stmt> TryTableByTable(const Stmt& loop);
  std::optional<Stmt> TryStagedDivision(const Stmt& loop);

  const Plan& plan_;
  Op& op_;
  Program& program_;
  Tiler tiler_;
  // What a CPU runs in place of the nest, if it has a setting worth testing
  // first.
  std::optional<Stmt> unswitched_;
  // They are the same for every target.
  std::map<std::pair<const Stmt*, bool>, std::optional<Tiling>> tilings_;
  // Free loops of the nest, each with the one inside that runs on from it. If a
  // task has all of the inner one, a CPU runs the two as one.
  std::vector<std::pair<const Stmt*, const Stmt*>> collapsed_;
  Target target_;
  SupportNeeds needs_;
  // Whether the code at hand is for the sizes that better code leaves.
  bool is_fallback_ = false;
  // On a device, the op's dimension for each axis of the grid.
  std::vector<int> axes_;
};

inline Stmt InStrips(Stmt loop, Strip strip) {
  loop.strip = std::make_shared<Strip>(std::move(strip));
  return loop;
}

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SCHEDULE_KERNEL_SCHEDULER_H_
