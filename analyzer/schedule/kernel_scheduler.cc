#include "analyzer/schedule/kernel_scheduler.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"
#include "analyzer/analysis/cost.h"
#include "analyzer/analysis/strides.h"
#include "analyzer/ir/library.h"
#include "analyzer/schedule/collapse.h"
#include "analyzer/schedule/device_needs.h"
#include "analyzer/schedule/device_tile.h"
#include "analyzer/schedule/jam.h"
#include "analyzer/schedule/owners.h"
#include "analyzer/schedule/phases.h"
#include "analyzer/schedule/register_tile.h"
#include "analyzer/schedule/specialise.h"
#include "analyzer/schedule/unswitch.h"
#include "analyzer/schedule/waves.h"
#include "analyzer/schedule/winograd.h"
#include "analyzer/transform/inexact.h"
#include "analyzer/transform/windows.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

std::vector<Target> VariantsOf(const Target& target) {
  if (!target.has_variants) return {target};
  return {
      {64, 32, true, target.is_fast}, {32, 16, true, target.is_fast}, target};
}

// Whether the op has no tiles, little arithmetic and no narrow elements, so
// that the widest vectors would only straddle more cache lines.
bool IsLight(const Plan& plan, const Op& op) {
  const auto has_sums = [&](const Stmt& stmt) {
    return !PartialSums(stmt, plan.analysis->dependences).empty();
  };
  const auto is_heavy = [&](const Stmt& stmt) {
    constexpr int kMostLightWeight = 8;
    return (IsLoop(stmt) && Weight(stmt.body) > kMostLightWeight) ||
           SlidesWindow(stmt, plan.analysis->dependences);
  };
  const auto is_narrow = [&](int index) {
    const Access& access = plan.analysis->region.accesses[index];
    return access.size.AsConstant().value_or(4) < 4;
  };
  return op.kind == KernelKind::kSkewed ||
         (op.kind == KernelKind::kPlain &&
          std::ranges::none_of(AccessesIn(Only(op.nest)), is_narrow) &&
          !AnyExpr(Only(op.nest), HasRoutine) &&
          !AnyExpr(Only(op.nest), UsesDivider) &&
          !Any(Only(op.nest), is_heavy) &&
          (!plan.is_inexact ||
           (!CallsLibrary(Only(op.nest)) && !Any(Only(op.nest), has_sums))));
}

// Neighbouring threads should store to neighbouring places.
std::vector<int> ChooseAxes(const Region& region, const Op& op) {
  std::vector<int> axes(op.dimensions.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::sort(axes, {}, [&](int d) {
    return std::pair(!StoresAlong(region, Only(op.nest), op.dimensions[d].loop),
                     -d);
  });
  return axes;
}

// What a sparse loop's own code defines under this name and number.
std::string OwnName(const std::string& name, int number) {
  return absl::StrCat("SL_OWN(", name, number < 0 ? "" : absl::StrCat(number),
                      ")");
}

// In a sparse kernel the counter is a place in a list of iterations. Only the
// first argument of a call wants that place itself.
void FollowList(Stmts& body, const Variable* counter) {
  const ExprPtr entry =
      Input("order", Type::kPointer) + Read(counter) * Index(4);
  const ExprPtr listed = Cast(Type::kI64, Load(Type::kU32, entry, {}));
  Edit(body, [&](Stmt& stmt) {
    EditOperands(stmt, [&](const ExprPtr& operand) {
      return Substitute(operand, counter, listed);
    });
    if (stmt.kind != Kind::kCall) return;
    stmt.name = OwnName(stmt.name, stmt.loop);
    stmt.args[0] = Read(counter);
  });
}

}  // namespace

void ScheduleKernels(const Plan& plan, Op& op, const Target& target,
                     Program& program) {
  KernelScheduler scheduler(plan, op, program);
  Target own = target;
  own.is_fast &= plan.is_inexact;
  for (const Target& variant : VariantsOf(own))
    op.kernels.push_back(scheduler.ForCpu(variant));
  if (op.HasKey()) return;
  AddPhasedKernels(plan, op, program);
  AddSpecialisedKernels(plan, op, program);
  if (IsLight(plan, op)) {
    if (target.has_variants) op.kernels.erase(op.kernels.begin());
    for (Kernel& kernel : op.kernels)
      kernel.loop_bytes = std::min(kernel.loop_bytes, 32);
  }
  // A fault can be caught only on this machine's CPUs.
  if (plan.sparse || plan.analysis->region.failure != nullptr) return;
  if (const auto needs = FindDeviceNeeds(plan, op, own.HasFma()))
    op.device = scheduler.ForDevice(*needs);
}

ExprPtr OpaqueTest(const ExprPtr& test) {
  return Call("SL_OPAQUE", Type::kI32, {test});
}

void PutFirst(Kernel better, const ExprPtr& test, Kernel& kernel) {
  if (test) {
    better.body = ListOf(
        If(OpaqueTest(test), std::move(better.body), std::move(kernel.body)));
    better.needs.Add(kernel.needs);
  }
  kernel = std::move(better);
}

KernelScheduler::KernelScheduler(const Plan& plan, Op& op, Program& program)
    : plan_(plan),
      op_(op),
      program_(program),
      tiler_(dependences(), plan.is_inexact, program) {
  // Under --fast the copies would choose other partial sums.
  if (!plan.is_inexact && !plan.is_literal && !plan.sparse && !op.wavefront)
    unswitched_ = Unswitch(op.nest, region(), tiler_);
  if (plan.sparse || op.wavefront) return;
  const LoopList chain = Chain(op.nest, dependences());
  const auto is_free = [&](const Stmt* loop) {
    return IsFree(*loop, op.nest, {}, dependences());
  };
  for (size_t i = 1; i < chain.size(); ++i) {
    if (Continues(*chain[i - 1], *chain[i], region()) &&
        is_free(chain[i - 1]) && is_free(chain[i]))
      collapsed_.emplace_back(chain[i - 1], chain[i]);
  }
}

Kernel KernelScheduler::ForCpu(const Target& target) {
  target_ = target;
  if (op_.wavefront) return Finish(ScheduleWaves(*op_.wavefront, *this));
  Freedom freedom = plan_.sparse ? Freedom::kTiles : Freedom::kPackedTiles;
  if (plan_.is_literal || target.IsFallback()) freedom = Freedom::kNone;
  if (plan_.sparse && plan_.sparse->is_in_order())
    return Finish(ScheduleInOrder(freedom));
  if (op_.HasKey())
    return Finish(ScheduleOwners(Schedule(op_.nest.body, freedom), *this));
  const bool unswitches = unswitched_ && freedom == Freedom::kPackedTiles;
  return Finish(Schedule(Only(unswitches ? *unswitched_ : op_.nest), freedom));
}

Op::OnDevice KernelScheduler::ForDevice(const DeviceNeeds& needs) {
  target_ = kDeviceTarget;
  // A device never reorders a sum, so an inexact plan's tiling may not suit it.
  const std::optional<Tiling> tiling =
      plan_.is_inexact
          ? Tiler(dependences(), false, program_).Choose(op_.nest, {}, true)
          : TilingOf(op_.nest, true);
  const bool is_tiled = tiling && SuitsDevice(*tiling, op_);
  axes_ = is_tiled ? TileAxes(*tiling, op_) : ChooseAxes(region(), op_);
  Stmts body = Plain(Only(op_.nest));
  if (is_tiled) body = ScheduleDeviceTile(*tiling, std::move(body), *this);
  return {Finish(std::move(body)), needs, axes_, is_tiled};
}

Kernel KernelScheduler::Finish(Stmts body) {
  ReplaceStmts(body, [](Stmt stmt) {
    const bool is_idle =
        stmt.kind == Kind::kDeclare && !stmt.size && stmt.variable->length == 0;
    return is_idle ? Stmts() : ListOf(std::move(stmt));
  });
  if (plan_.sparse) FollowList(body, op_.nest.variable);
  if (plan_.is_inexact && !target_.HasFma()) {
    RewriteExprs(body, [](const Expr& part) {
      if (!IsFused(part)) return ExprPtr();
      return Binary(Operator::kAdd,
                    Binary(Operator::kMultiply, part.args[0], part.args[1]),
                    part.args[2]);
    });
  }
  return {target_, std::move(body), target_.vector_bytes, plan_.orders_errno,
          std::exchange(needs_, {})};
}

// Each iteration starts the generators where the inspector found them.
Stmts KernelScheduler::ScheduleInOrder(Freedom freedom) {
  Stmts body;
  for (const Generator& each : plan_.sparse->precomputed.generators) {
    const std::string seed = OwnName(kSeed, static_cast<int>(body.size()));
    body.push_back(Assign(each.variable, Call(seed, each.variable->type,
                                              {Read(op_.nest.variable)})));
  }
  Append(body, Schedule(op_.nest.body, freedom));
  return ListOf(TaskLoop(op_.nest, std::move(body)));
}

Stmts KernelScheduler::Schedule(StmtSpan stmts, Freedom freedom) {
  Stmts out;
  for (const Stmt& stmt : stmts) {
    if (stmt.kind == Kind::kFor) {
      Append(out, ScheduleFor(stmt, freedom));
      continue;
    }
    Stmt& copy = out.emplace_back(stmt);
    copy.head = Schedule(stmt.head, freedom);
    copy.body = Schedule(stmt.body, freedom);
    copy.other = Schedule(stmt.other, freedom);
  }
  return out;
}

const std::optional<Tiling>& KernelScheduler::TilingOf(const Stmt& loop,
                                                       bool may_pack) {
  const auto [entry, is_new] = tilings_.try_emplace({&loop, may_pack});
  if (is_new)
    entry->second =
        tiler_.Choose(loop, region().loops[loop.loop].outer, may_pack);
  return entry->second;
}

Stmts KernelScheduler::ScheduleFor(const Stmt& loop, Freedom freedom) {
  if (!Any(loop.body, IsLoop)) return ScheduleInnermost(loop, freedom);
  const auto in_order = [&] {
    std::optional<Stmt> vector;
    if (HoldsOnlyShortLoops(loop))
      vector = TryVector(loop, Unrolled(loop.body), {});
    if (vector) return ListOf(*std::move(vector));
    Stmts plain = ListOf(TaskLoop(loop, Schedule(loop.body, freedom)));
    return freedom == Freedom::kNone ? plain
                                     : WithSliding(loop, std::move(plain));
  };
  if (freedom == Freedom::kNone) return in_order();
  const bool is_first_choice = freedom == Freedom::kPackedTiles;
  if (const std::optional<Tiling>& tiling = TilingOf(loop, is_first_choice)) {
    const bool packs = tiling->rows != nullptr;
    op_.kind =
        std::max(op_.kind, packs ? KernelKind::kPacked : KernelKind::kLanes);
    // Sizes that do not suit the tiles get the next best code. It may reorder
    // sums only if the task's size has no part in the choice.
    const bool has_more = packs && (!target_.is_fast || tiling->uneven.empty());
    const bool was_fallback = std::exchange(is_fallback_, true);
    Stmts otherwise =
        ScheduleFor(loop, has_more ? Freedom::kTiles : Freedom::kNone);
    is_fallback_ = was_fallback;
    Stmts tiles = ScheduleRegisterTiles(*tiling, is_first_choice,
                                        std::move(otherwise), *this);
    // Collapsed loops would move the corners of its tiles with the task.
    if (!target_.is_fast || !target_.HasFma() || !collapsed_.empty())
      return tiles;
    return ScheduleWinograd(*tiling, std::move(tiles), *this);
  }
  if (std::optional<Stmt> turned = TryTableByTable(loop))
    return ListOf(*std::move(turned));
  const std::optional<Jam> jam = FindJam(loop, dependences());
  if (!jam) return in_order();
  Stmts jammed = ListOf(ScheduleJam(loop, *jam, *this));
  if (target_.is_fast) return jammed;
  return ListOf(If(IsWanted(2), std::move(jammed), in_order()));
}

ExprPtr KernelScheduler::Begin(const Stmt& loop) const {
  const bool is_in_strips =
      plan_.has_strips && loop.loop == region().body.back().loop;
  const int d = op_.DimensionOf(loop.loop);
  if (d < 0) return is_in_strips ? Input("first") : BeginOf(loop);
  const ExprPtr task = Input(absl::StrCat("lo", d));
  return loop.args.empty() ? task : Max(task, BeginOf(loop));
}

const Stmt* KernelScheduler::CollapsedOuter(const Stmt& loop) const {
  for (const auto& [outer, inner] : collapsed_) {
    if (inner->loop == loop.loop && !target_.is_device) return outer;
  }
  return nullptr;
}

const Stmt* KernelScheduler::CollapsedInner(const Stmt& loop) const {
  for (const auto& [outer, inner] : collapsed_) {
    if (outer->loop == loop.loop && !target_.is_device) return inner;
  }
  return nullptr;
}

ExprPtr KernelScheduler::IsWhole(const Stmt& loop) const {
  return Equal(EndInTask(loop) - Begin(loop), loop.value);
}

ExprPtr KernelScheduler::EndOfRun(const Stmt& loop) const {
  const Stmt* outer = CollapsedOuter(loop);
  if (outer == nullptr) return EndInTask(loop);
  const ExprPtr rows = Max(EndOfRun(*outer) - Begin(*outer), Index(0));
  return Select(IsWhole(loop), rows * loop.value, EndInTask(loop));
}

ExprPtr KernelScheduler::End(const Stmt& loop) const {
  const Stmt* inner = CollapsedInner(loop);
  ExprPtr end = EndOfRun(loop);
  if (inner == nullptr) return end;
  return Select(IsWhole(*inner), Min(end, Begin(loop) + Index(1)), end);
}

ExprPtr KernelScheduler::EndInTask(const Stmt& loop) const {
  const bool is_in_strips =
      plan_.has_strips && loop.loop == region().body.back().loop;
  const int d = op_.DimensionOf(loop.loop);
  if (d < 0) return is_in_strips ? Input("end") : EndOf(loop);
  const ExprPtr task = Input(absl::StrCat("hi", d));
  return loop.args.empty() ? task : Min(task, EndOf(loop));
}

Stmt KernelScheduler::TaskLoop(const Stmt& loop, Stmts body,
                               LoopKind kind) const {
  Stmt out = For(loop.variable, Begin(loop), End(loop), std::move(body), kind);
  if (loop.value->kind == Expr::Kind::kInteger &&
      CollapsedOuter(loop) == nullptr)
    out.value = loop.value;
  const auto axis = std::ranges::find(axes_, op_.DimensionOf(loop.loop));
  if (axis != axes_.end()) {
    out.loop_kind = LoopKind::kGrid;
    out.axis = static_cast<int>(axis - axes_.begin());
  }
  return out;
}

Strip KernelScheduler::NewStrip(const std::string& name, int copies,
                                int width) {
  return {.start = program_.AddTemporary(Type::kI64, "first_" + name),
          .count = program_.AddTemporary(Type::kI64, name + "s"),
          .position = program_.AddVariable({.name = name,
                                            .type = Type::kI64,
                                            .role = Variable::Role::kPosition}),
          .size = Index(int64_t{copies} * width),
          .copies = copies,
          .width = width};
}

ExprPtr KernelScheduler::IsWanted(int level) {
  op_.levels.insert(level);
  return Less(Input("skip"), Index(level));
}

LoopKind KernelScheduler::IndependentKind(StmtSpan stmts) const {
  // Each lane would need a copy of a local array.
  const auto is_array = [](const Stmt& stmt) {
    return stmt.kind == Kind::kDeclare && stmt.size;
  };
  return target_.is_device || Any(stmts, is_array) ? LoopKind::kSerial
                                                   : LoopKind::kVector;
}

}  // namespace sluice::analyzer
