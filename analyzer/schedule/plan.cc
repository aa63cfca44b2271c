#include "analyzer/schedule/plan.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <utility>

#include "absl/strings/str_cat.h"
#include "analyzer/analysis/cost.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/analysis/reductions.h"
#include "analyzer/analysis/strides.h"
#include "analyzer/ir/library.h"
#include "analyzer/schedule/kernel_scheduler.h"
#include "analyzer/schedule/owners.h"
#include "analyzer/schedule/register_tile.h"
#include "analyzer/schedule/staging.h"
#include "analyzer/schedule/tiler.h"
#include "analyzer/transform/clamp.h"
#include "analyzer/transform/gather.h"
#include "analyzer/transform/inexact.h"
#include "analyzer/transform/taps.h"

namespace sluice::analyzer {
namespace {

// A nest of no more iterations than this is not worth even a test of its size.
constexpr double kMostIterationsInPlace = 32;
constexpr double kTypicalCores = 4;
// Planning compares all pairs of a nest's parts.
constexpr size_t kMaxLoops = 128;
constexpr int kMaxSparseLoops = 24;
// An expanded loop must cost at most this share of the loop as it stands.
constexpr double kLeastGain = 0.7;
// A loop of no more iterations is left whole, since kernels gain by its count.
constexpr int64_t kMostUnstripped = 16;
// No signal waits long for this much work.
constexpr int64_t kPromptWork = 1 << 28;
constexpr int64_t kRowGrain = 8;

absl::Status Declined(const std::string& why) {
  return absl::FailedPreconditionError(why);
}

double Iterations(const Region& region, StmtSpan stmts) {
  double total = 0;
  for (const Stmt* loop : OutermostLoops(stmts)) {
    total += (region.ConstantCount(loop->loop) ? TypicalCount(region, *loop)
                                               : kMostIterationsInPlace + 1) *
             std::max(1.0, Iterations(region, loop->body));
  }
  return total;
}

// The values that the statements ahead of the loop give their variables. Absent
// if they do anything else, or a value is not known on entry.
std::optional<std::map<const Variable*, ExprPtr>> Settings(
    const Region& region) {
  std::map<const Variable*, ExprPtr> values;
  for (const Stmt& stmt : StmtSpan(region.body).first(region.body.size() - 1)) {
    if (stmt.kind != Stmt::Kind::kAssign) return std::nullopt;
    bool is_known = true;
    values[stmt.variable] =
        Replace(stmt.value, [&](const Expr& part) -> ExprPtr {
          if (values.contains(part.variable)) return values.at(part.variable);
          is_known &=
              part.access < 0 && part.function == nullptr &&
              (part.variable == nullptr || region.SymbolOf(part.variable) >= 0);
          return nullptr;
        });
    if (!is_known) return std::nullopt;
  }
  return values;
}

bool IsCounted(const Region& region) {
  const Stmts& body = region.body;
  return !body.empty() && body.back().kind == Stmt::Kind::kFor &&
         !region.loops[body.back().loop].breaks &&
         region.HasInvariantLimits(body.back().loop) && Settings(region);
}

absl::Status CheckCanOutline(const Region& region) {
  for (const int index : region.GuardedAccesses()) {
    const Access& access = region.accesses[index];
    // Kernels may read a limit sooner than the source does.
    const bool is_unseen =
        access.symbol >= 0 && !region.CanInspect(region.symbols[access.symbol]);
    if (!region.IsBounded(access) || is_unseen ||
        region.PathOf(access).size() > kMaxRowDepth) {
      return Declined(absl::StrCat("what line ", access.location.line,
                                   " touches cannot be bounded beforehand"));
    }
  }
  if (Iterations(region, region.body) <= kMostIterationsInPlace) {
    return Declined("it is too short");
  }
  return absl::OkStatus();
}

absl::StatusOr<Locals> FindLocals(const Region& region) {
  Locals locals;
  bool is_bounded = true;
  Visit(region.body, [&](const Stmt& stmt) {
    if (stmt.kind != Stmt::Kind::kDeclare || !stmt.size) return;
    if (stmt.size->kind == Expr::Kind::kInteger) {
      locals.fixed_bytes += stmt.size->integer;
      return;
    }
    // The object's earlier symbols were made while trying out a loop's body.
    const auto symbols = std::views::reverse(region.symbols);
    const Polynomial& size =
        std::ranges::find_if(symbols, [&](const Symbol& symbol) {
          return symbol.kind == Symbol::Kind::kPrivate &&
                 symbol.object == stmt.variable;
        })->a;
    is_bounded &= region.IsBounded(size);
    locals.sizes.push_back(size);
  });
  if (!is_bounded)
    return Declined("the length of a local array cannot be bounded beforehand");
  if (locals.fixed_bytes > kMaxLocalBytes) {
    return Declined(absl::StrCat("its local arrays take more than ",
                                 kMaxLocalBytes >> 20, " MiB"));
  }
  return locals;
}

// Whether the order of the region's math calls decides what is left in errno.
bool MixesErrors(const Region& region) {
  unsigned errors = 0;
  VisitExprs(region.body, [&](const Expr& call) {
    if (call.function == nullptr) return;
    const Expr& last = *call.args.back();
    // Any number has a whole power.
    const bool is_whole_power =
        call.function->name.starts_with("pow") &&
        (last.kind == Expr::Kind::kInteger ||
         (last.kind == Expr::Kind::kReal && last.real == std::rint(last.real)));
    errors |= is_whole_power ? kRangeError : call.function->errors;
  });
  return errors == (kDomainError | kRangeError);
}

bool OrdersErrno(const Region& region, const Program& program) {
  return program.reads_errno && MixesErrors(region);
}

// Fills in the plan's state and reductions.
void FindState(const Region& region, Plan& plan) {
  const StmtSpan root = Only(region.body.back());
  VariableSet carried = Exposed(root);
  carried.insert(region.computed_results.begin(),
                 region.computed_results.end());
  const VariableSet exposed = Exposed(root);
  const auto settings = Settings(region).value();
  const VariableSet always = AlwaysAssigned(root[0].body);
  for (const Variable* variable : carried) {
    if (region.SymbolOf(variable) >= 0) continue;
    const Type type = variable->type;
    ExprPtr first = Read(variable);
    if (!exposed.contains(variable) && always.contains(variable))
      first = Zero(type);
    plan.state[variable] =
        settings.contains(variable) ? settings.at(variable) : first;
    if (const auto op = FindReduction(root, variable))
      plan.reductions[variable] = *op;
  }
}

// Cuts the loop of a plan's region into ops.
class Planner {
 public:
  Planner(Plan& plan, Program& program)
      : plan_(plan),
        dependences_(plan.analysis->dependences),
        region_(plan.analysis->region),
        program_(program),
        tiler_(dependences_, plan.is_inexact, program) {}

  // Gives the ops' cost, or nothing if too much of it would be serial.
  std::optional<double> Run() {
    const Stmt& root = region_.body.back();
    const bool is_innermost = !Any(root.body, IsLoop);
    const LoopList free = FreeLoops(root);
    const bool is_free = !free.empty() && free.front() == &root;
    plan_.is_literal = plan_.orders_errno || (is_innermost && is_free);
    if (plan_.is_literal) {
      if (!is_free) return std::nullopt;
      plan_.ops.push_back(
          {root, {{root.loop, root.value, is_innermost ? kLaneGrain : 1}}});
    } else {
      for (Stmt& piece : Pieces(root))
        plan_.ops.push_back(MakeOp(std::move(piece)));
    }
    plan_.is_pointwise = plan_.slices.empty() && region_.failure == nullptr &&
                         free.size() == Chain(root, dependences_).size() &&
                         !Any(free.back()->body, IsLoop);
    double split_work = 0;
    double serial_work = 0;
    double cost = 0;
    for (const Op& op : plan_.ops) {
      const bool has_lanes =
          op.dimensions.empty() &&
          (plan_.is_inexact ? !PartialSums(op.nest, dependences_).empty()
                            : IsLongSum(op.nest, dependences_, program_));
      (op.dimensions.empty() && !has_lanes ? serial_work : split_work) +=
          TypicalWork(region_, Only(op.nest));
      cost += tiler_.Cost(op.nest, {}) *
              (op.dimensions.empty() ? kTypicalCores : 1);
    }
    // The loops inside may do better as ops of their own.
    if (serial_work * 4 > split_work) return std::nullopt;
    return cost;
  }

 private:
  // A wavefront's tiles can each reduce integers, in any order.
  bool TryWavefront(Op& op) {
    const auto reduces = [&](const Variable* variable) {
      return plan_.reductions.contains(variable) && !IsFloat(variable->type);
    };
    if (!plan_.slices.empty() ||
        !std::ranges::all_of(StateOf(op, plan_), reduces)) {
      return false;
    }
    op.wavefront = FindWavefront(op.nest, StateOf(op, plan_), dependences_);
    if (!op.wavefront) return false;
    op.kind = KernelKind::kSkewed;
    op.dimensions = {{op.nest.loop, op.nest.value}};
    return true;
  }

  // Tasks can each reduce their own terms. Floats must be told apart by task.
  bool CanSplit(const Stmt& loop, const Stmt& nest) {
    const VariableSet used = Mentioned(Only(nest));
    const VariableSet assigned = Assigned(Only(nest));
    const auto reduces = [&](const Variable* variable) {
      return plan_.reductions.contains(variable) &&
             (!IsFloat(variable->type) ||
              (&loop == &nest && loop.loop == region_.body.back().loop));
    };
    return std::ranges::all_of(SharedVariables(loop, dependences_), reduces) &&
           std::ranges::all_of(plan_.state,
                               [&](const auto& state) {
                                 return reduces(state.first) ||
                                        !(used.contains(state.first) ||
                                          assigned.contains(state.first));
                               }) &&
           region_.HasInvariantLimits(loop.loop) &&
           IsFreeInMemory(loop, nest, {}, dependences_);
  }

  LoopList FreeLoops(const Stmt& nest) {
    LoopList free = Chain(nest, dependences_);
    std::erase_if(free,
                  [&](const Stmt* loop) { return !CanSplit(*loop, nest); });
    return free;
  }

  // The key by which tasks should divide the nest, or -1.
  int OwnersKey(const Stmt& nest) {
    if (!StateOf({nest}, plan_).empty()) return -1;
    const int key = FindKey(nest, dependences_);
    return key >= 0 && !tiler_.Choose(nest, {}, true) ? key : -1;
  }

  Op MakeOp(Stmt nest) {
    Op op = {std::move(nest)};
    const LoopList free = FreeLoops(op.nest);
    if (free.empty() && TryWavefront(op)) return op;
    LoopList order = free;
    const auto tiling = tiler_.Choose(op.nest, {}, true);
    if (tiling && tiling->rows != nullptr) {
      // Tasks that differ in their lanes share no packing.
      order = tiling->outside;
      order.push_back(tiling->lanes);
      order.insert(order.end(), tiling->inside.begin(), tiling->inside.end());
      order.push_back(tiling->rows);
    }
    for (const Stmt* loop : order) {
      if (op.dimensions.size() == kMaxSplitDimensions) break;
      if (std::ranges::count(free, loop) == 0) continue;
      int64_t grain = Any(loop->body, IsLoop) ||
                              (loop != &op.nest && Scatters(region_, *loop))
                          ? 1
                          : kLaneGrain;
      if (tiling && loop == tiling->lanes) grain = LaneGrain(*tiling, region_);
      if (tiling && loop == tiling->rows) grain = kRowGrain;
      op.dimensions.push_back({loop->loop, loop->value, grain});
    }
    if (const int key = OwnersKey(op.nest); key >= 0) SplitByKey(op, key);
    return op;
  }

  // The loop, cut where that gives a piece tiles, as it stands or in phases.
  Stmts Refined(const Stmt& loop) {
    const auto has_phases = [&](const Stmt& nest) {
      return TestsTaps(nest, dependences_);
    };
    if (std::ranges::none_of(region_.symbols, &Symbol::IsSignedQuotient) ||
        has_phases(loop))
      return tiler_.Refine(loop, {});
    const Stmts parts = Distribute(loop, {}, dependences_);
    if (std::ranges::none_of(parts, has_phases)) return tiler_.Refine(loop, {});
    Stmts pieces;
    for (const Stmt& part : parts) Append(pieces, tiler_.Refine(part, {}));
    return pieces;
  }

  // The loop in as few pieces as leave its free loops free.
  Stmts Pieces(const Stmt& loop) {
    Stmts pieces;
    for (Stmt& piece : Refined(loop)) {
      if (!FreeLoops(piece).empty() || OwnersKey(piece) >= 0) {
        pieces.push_back(std::move(piece));
        continue;
      }
      const size_t first = pieces.size();
      for (Stmt& part : Distribute(piece, {}, dependences_)) {
        if (pieces.size() > first) {
          Stmt fused = pieces.back();
          Fuse(fused, part, dependences_);
          if (!FreeLoops(fused).empty() ||
              (FreeLoops(pieces.back()).empty() && FreeLoops(part).empty())) {
            pieces.back() = std::move(fused);
            continue;
          }
        }
        pieces.push_back(std::move(part));
      }
    }
    return pieces;
  }

  Plan& plan_;
  Dependences& dependences_;
  const Region& region_;
  Program& program_;
  Tiler tiler_;
};

// Whether the loop goes, in order, through layers that a table leads to, and
// each iteration is a product into a buffer of its own. As separate ops those
// need no drain, and can run where the table's pointers mean nothing.
bool IsOverLayers(const Plan& plan) {
  constexpr size_t kProductDepth = 3;
  const Region& region = plan.analysis->region;
  const int root = region.body.back().loop;
  bool writes_rows = false;
  size_t depth = 0;
  for (const int index : region.GuardedAccesses()) {
    const Access& access = region.accesses[index];
    if (access.row < 0) continue;
    const Polynomial row = Polynomial::Of(access.row);
    if (std::ranges::any_of(access.loops, [&](int loop) {
          return loop != root && region.Varies(row, loop);
        })) {
      return false;
    }
    writes_rows |= access.writes;
    depth = std::max<size_t>(depth, access.loops.size());
  }
  return writes_rows && depth > kProductDepth && !SplitsRoot(plan);
}

// Its arithmetic is always the source's, so the runtime is free to decline it.
std::optional<Plan> PlanSparse(const Region& source, Program& program) {
  if (!WritesByIndex(source) || source.failure != nullptr ||
      OrdersErrno(source, program) ||
      std::ranges::count_if(source.loops, &Loop::is_real) > kMaxSparseLoops) {
    return std::nullopt;
  }
  Plan plan = {.count = source.body.back().value, .is_speculative = true};
  Sparse& sparse = plan.sparse.emplace();
  Region region = source;
  Dependences dependences(source);
  sparse.precomputed = Precompute(dependences, region, program);
  if (!CheckCanOutline(region).ok()) return std::nullopt;
  FindState(region, plan);
  plan.reductions.clear();
  for (const auto& [variable, address] : sparse.precomputed.generators) {
    if (address) plan.state[variable] = Zero(variable->type);
  }
  plan.analysis = FindSparse(region, sparse, program);
  if (!plan.analysis) return std::nullopt;
  const Stmt& root = plan.analysis->region.body.back();
  plan.ops.push_back({root, {{root.loop, root.value}}, KernelKind::kLists});
  return plan;
}

// False if the guard is sure to find too little room for the copies.
bool MayFitStrip(const std::vector<Slice>& slices) {
  constexpr int64_t kMostBytesPerIteration = 2 << 20;
  int64_t bytes = 0;
  for (const Slice& slice : slices) {
    if (slice.bytes && slice.bytes->kind == Expr::Kind::kInteger)
      bytes += slice.bytes->integer;
  }
  return bytes <= kMostBytesPerIteration;
}

absl::StatusOr<Plan> PlanOps(std::unique_ptr<LoopAnalysis> analysis,
                             bool is_inexact, Program& program) {
  if (!IsCounted(analysis->region))
    return Declined("it is not one counted loop");
  if (absl::Status status = CheckCanOutline(analysis->region); !status.ok()) {
    auto sparse = PlanSparse(analysis->region, program);
    return sparse ? absl::StatusOr<Plan>(*std::move(sparse)) : status;
  }
  if (analysis->region.loops.size() > kMaxLoops)
    return Declined(absl::StrCat("it holds more than ", kMaxLoops, " loops"));
  const Region source = analysis->region;
  if (is_inexact) {
    Region loose = analysis->region;
    Loosen(loose.body);
    analysis = std::make_unique<LoopAnalysis>(std::move(loose));
  }
  if (auto clamped = ClampLoops(analysis->region))
    analysis = std::make_unique<LoopAnalysis>(*std::move(clamped));
  if (!OrdersErrno(analysis->region, program)) {
    if (auto gathered = GatherWindows(analysis->dependences, program))
      analysis = std::move(gathered);
  }
  const Region& region = analysis->region;
  const auto start = [&](std::unique_ptr<LoopAnalysis> of) {
    Plan plan = {.analysis = std::move(of),
                 .count = region.body.back().value,
                 .is_inexact = is_inexact,
                 .orders_errno = !is_inexact && OrdersErrno(region, program),
                 .is_speculative = region.HasRows()};
    FindState(region, plan);
    return plan;
  };
  Plan plan = start(std::move(analysis));
  const std::optional<double> cost = Planner(plan, program).Run();
  if (cost && IsOverLayers(plan))
    return Declined("each of its iterations is an op of its own");
  // Split by columns, its guard would list a row for every iteration.
  if (cost && region.HasRows() && !SplitsRoot(plan) && !SplitsKeys(plan)) {
    if (auto sparse = PlanSparse(source, program)) return *std::move(sparse);
  }

  VariableSet in_order;
  for (const auto& [variable, first] : plan.state) {
    if (!plan.reductions.contains(variable)) in_order.insert(variable);
  }
  std::optional<Expansion> expansion;
  if (!plan.is_literal) expansion = Expand(region, in_order, program);
  if (expansion && MayFitStrip(expansion->slices)) {
    Plan expanded = start(std::move(expansion->analysis));
    expanded.slices = std::move(expansion->slices);
    expanded.is_speculative = true;
    const std::optional<double> other = Planner(expanded, program).Run();
    if (other && (!cost || *other < kLeastGain * *cost)) return expanded;
  }
  if (cost) return plan;
  if (auto sparse = PlanSparse(source, program)) return *std::move(sparse);
  return Declined(in_order.empty()
                      ? "no loop in it is free"
                      : "most of its work must follow '" +
                            (*in_order.begin())->name + "' in order");
}

std::optional<Polynomial> RelayedStride(const Plan& plan) {
  const Region& region = plan.analysis->region;
  const int root = region.body.back().loop;
  std::set<int> streamed;
  std::optional<Polynomial> stride;
  for (const Op& op : plan.ops) {
    if (op.kind == KernelKind::kPacked) return std::nullopt;
    const bool is_ordered = op.DimensionOf(root) < 0;
    // One long sum leaves the other cores idle, unless they make its terms.
    const bool is_sum = op.dimensions.empty();
    if (is_ordered && !is_sum && plan.slices.empty()) return std::nullopt;
    for (const int index : AccessesIn(Only(op.nest))) {
      const Access& access = region.accesses[index];
      const auto slope = access.offset.Slope(region.loops[root].counter);
      if ((access.loops.size() < 2 && !plan.slices.empty()) ||
          region.IsSlice(access) || access.row >= 0 || !slope ||
          slope->terms().empty() || !region.IsInvariant(*slope)) {
        continue;
      }
      if (!is_ordered) streamed.insert(access.base);
      if (is_ordered && streamed.contains(access.base)) stride = slope;
    }
  }
  return stride;
}

// Whether the ops may run long, and can stop after any iteration of the loop.
bool WantsStrips(const Plan& plan) {
  const Region& region = plan.analysis->region;
  const int root = region.body.back().loop;
  const ExprPtr work = WorkExpr(region, Only(region.body.back()));
  const auto can_stop = [&](const Op& op) {
    return !op.wavefront && !Any(Only(op.nest), [&](const Stmt& stmt) {
      return stmt.kind == Stmt::Kind::kFor && stmt.loop == root &&
             !stmt.args.empty();
    });
  };
  return !plan.sparse && std::ranges::all_of(plan.ops, can_stop) &&
         region.ConstantCount(root).value_or(INT64_MAX) > kMostUnstripped &&
         (work->kind != Expr::Kind::kInteger || work->integer > kPromptWork);
}

}  // namespace

const char* NameOf(KernelKind kind) {
  constexpr std::array kNames = {"plain loops", "lanes across outputs",
                                 "packed register tiles", "skewed tiles",
                                 "inspected lists"};
  return kNames.at(static_cast<size_t>(kind));
}

VariableSet StateOf(const Op& op, const Plan& plan) {
  VariableSet used = Mentioned(Only(op.nest));
  used.merge(Assigned(Only(op.nest)));
  std::erase_if(used,
                [&](const Variable* v) { return !plan.state.contains(v); });
  return used;
}

bool HasWaves(const Plan& plan) {
  return std::ranges::count(plan.ops, KernelKind::kSkewed, &Op::kind) > 0;
}

bool SplitsRoot(const Plan& plan) {
  const int root = plan.analysis->region.body.back().loop;
  return std::ranges::any_of(
      plan.ops, [&](const Op& op) { return op.DimensionOf(root) >= 0; });
}

bool SplitsKeys(const Plan& plan) {
  return std::ranges::any_of(plan.ops, &Op::HasKey);
}

absl::StatusOr<Plan> MakePlan(std::unique_ptr<LoopAnalysis> analysis,
                              const Target& target, Program& program) {
  const bool is_inexact = target.is_fast;
  absl::StatusOr<Locals> locals = FindLocals(analysis->region);
  if (!locals.ok()) return locals.status();
  const bool drops_errors = analysis->drops_errors && !is_inexact;
  if (drops_errors && program.reads_errno)
    return Declined("a call whose result is never used may set errno");
  auto plan = PlanOps(std::move(analysis), is_inexact, program);
  if (!plan.ok()) return plan;
  plan->locals = *std::move(locals);
  plan->has_strips = !plan->slices.empty() || WantsStrips(*plan);
  const bool mixes_errors = !is_inexact && MixesErrors(plan->analysis->region);
  // The order costs such a plan nothing.
  plan->orders_errno |= mixes_errors && plan->is_literal;
  plan->changes_errno = drops_errors || (mixes_errors && !plan->orders_errno);
  plan->is_speculative |= plan->changes_errno;
  for (Op& op : plan->ops) ScheduleKernels(*plan, op, target, program);
  if (plan->has_strips) plan->relayed_stride = RelayedStride(*plan);
  return plan;
}

}  // namespace sluice::analyzer
