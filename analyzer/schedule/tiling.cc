#include "analyzer/schedule/tiling.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "analyzer/analysis/cost.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/analysis/reductions.h"
#include "analyzer/analysis/strides.h"
#include "analyzer/ir/library.h"
#include "analyzer/schedule/point_list.h"
#include "analyzer/transform/invariants.h"
#include "analyzer/transform/operands.h"
#include "analyzer/transform/sure_loads.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

// Costs relative to scalar code, the same for every target.
constexpr double kPackedCost = 1.0 / 20;
constexpr double kContiguousCost = 1.0 / 7;
constexpr double kTransposedCost = 1.0 / 4;
constexpr double kSummedCost = 1.0 / 24;

// Of scalar stores that follow one another in memory.
constexpr double kNearCost = 1.0 / 2;
constexpr double kLanesPerTile = 16;
constexpr double kRowsPerTile = 8;
// Shorter rows fill too little of a transpose.
constexpr double kLeastTransposedFloats = 4;
constexpr double kLeastTransposedIntegers = 16;
constexpr double kLeastSummed = 8;
constexpr int kMaxAccumulators = 16;
constexpr size_t kMaxOperands = 12;
constexpr size_t kMaxOperandsOfRows = 2;

bool Holds(const LoopList& loops, const Stmt* loop) {
  return std::ranges::find(loops, loop) != loops.end();
}

// Builds the tiling for one choice of lanes and rows.
class TilingBuilder {
 public:
  TilingBuilder(const Stmt& nest, LoopList band, const Stmt* lanes,
                const Stmt* rows, const Dependences& dependences,
                Program& program)
      : nest_(nest),
        band_(std::move(band)),
        dependences_(dependences),
        region_(dependences.region()),
        program_(program),
        inside_(Assigned(Only(nest))) {
    tiling_.lanes = lanes;
    tiling_.rows = rows;
  }

  std::optional<Tiling> Build() {
    Stmts body = WithoutBand(Only(nest_));
    FindVarying(body);
    sure_ = SureLoads(body);
    std::erase_if(
        body, [&](const Stmt& s) { return definitions_.contains(s.variable); });
    for (const Stmt& stmt : body) Add(stmt);
    if (std::ranges::none_of(tiling_.segments, &Tiling::Segment::is_hot) ||
        !KeepsVariablesInOrder()) {
      return std::nullopt;
    }
    for (const Stmt* loop : band_) {
      if (loop == tiling_.lanes || loop == tiling_.rows) continue;
      const bool reuses = tiling_.rows != nullptr && !LoadsVaryIn(*loop);
      (reuses ? tiling_.inside : tiling_.outside).push_back(loop);
    }
    // A panel holds what all its rows need.
    for (const auto& [loop, causes] : tiling_.uneven) {
      if (tiling_.rows != nullptr && std::ranges::any_of(causes, [&](auto* c) {
            return Holds(tiling_.outside, c);
          })) {
        return std::nullopt;
      }
    }
    if (needs_point_list_ && !WantsPointList(tiling_, region_))
      return std::nullopt;
    tiling_.can_resume = body.size() == 1 && tiling_.segments.size() == 3 &&
                         !tiling_.uneven.contains(body[0].loop) &&
                         SharedVariables(body[0], dependences_).empty();
    Price();
    return std::move(tiling_);
  }

 private:
  Stmts WithoutBand(StmtSpan stmts) const {
    Stmts out;
    for (const Stmt& stmt : stmts) {
      if (Holds(band_, &stmt)) {
        Append(out, WithoutBand(stmt.body));
      } else {
        out.push_back(stmt);
        if (stmt.kind == Kind::kFor) out.back().body = WithoutBand(stmt.body);
      }
    }
    return out;
  }

  // A variable that is not a plain definition may depend on anything.
  void FindVarying(const Stmts& body) {
    tiling_.vectors = {tiling_.lanes->variable};
    Visit(body, [&](const Stmt& stmt) {
      if (stmt.variable == nullptr || stmt.kind == Kind::kFor) return;
      if (dependences_.IsDefinition(stmt) &&
          !Any(stmt.value,
               [](const Expr& e) { return e.function != nullptr; })) {
        definitions_[stmt.variable] = Inlined(stmt.value);
      } else {
        tiling_.vectors.insert(stmt.variable);
      }
    });
  }

  ExprPtr Inlined(const ExprPtr& expr) const {
    return Replace(expr, [&](const Expr& part) -> ExprPtr {
      const auto found = definitions_.find(part.variable);
      return found == definitions_.end() ? nullptr : found->second;
    });
  }

  bool IsVector(const ExprPtr& expr) const {
    return Reads(expr, tiling_.vectors);
  }

  bool LoadsVaryIn(const Stmt& loop) const {
    return std::ranges::any_of(addresses_, [&](const ExprPtr& address) {
      return Any(address, [&](auto& e) { return e.variable == loop.variable; });
    });
  }

  void AddCold(Stmts stmts) {
    if (stmts.empty()) return;
    if (tiling_.segments.empty() || tiling_.segments.back().is_hot) {
      tiling_.segments.emplace_back();
    }
    Append(tiling_.segments.back().stmts, std::move(stmts));
  }

  void Add(Stmt stmt) {
    Stmts stmts = {std::move(stmt)};

    // Definitions are pure and cheap, so each use evaluates its own.
    Edit(stmts, [&](Stmt& part) {
      EditOperands(part, [&](const ExprPtr& e) { return Inlined(e); });
      std::erase_if(part.body, [&](const Stmt& inner) {
        return definitions_.contains(inner.variable);
      });
    });
    const bool is_hot =
        stmts[0].kind == Kind::kFor &&
        (AddHot(stmts, false) ||
         (tiling_.rows == nullptr && AddHot(stmts, /*unrolls=*/true)));
    if (!is_hot) AddCold(std::move(stmts));
  }

  bool AddHot(Stmts hot, bool unrolls) {
    const Tiling before = tiling_;
    const size_t addresses = addresses_.size();
    const bool needed_point_list = needs_point_list_;
    HeldPlaces held;
    if (Promote(hot, held) && (!unrolls || UnrollShortLoops(hot[0], region_)) &&
        Hoist(hot) && HoldOperands(hot, held.loads) &&
        CanRunInVectors(hot, nullptr, {}) && Accumulates(hot) &&
        2 * ScalarWork(hot) < TypicalWork(region_, hot)) {
      AddCold(std::move(held.loads));
      tiling_.segments.push_back({true, std::move(hot)});
      AddCold(std::move(held.stores));
      return true;
    }
    tiling_ = before;
    addresses_.resize(addresses);
    needs_point_list_ = needed_point_list;
    return false;
  }

  bool Hoist(Stmts& hot) {
    const bool is_even = tiling_.lanes->args.empty() && !IsUneven(hot);
    Hoisting hoisting = {sure_, is_even ? tiling_.lanes->variable : nullptr,
                         [&](const ExprPtr& load) { return IsVector(load); }};
    const bool can = HoistSureLoads(hot[0], hoisting, program_);
    tiling_.paired.merge(hoisting.paired);
    tiling_.vectors.merge(hoisting.vectors);
    return can;
  }

  bool IsUneven(const Stmts& hot) const {
    return Any(
        hot, [&](const Stmt& s) { return IsLoop(s) && BoundsUse(s, inside_); });
  }

  // Keeps each place that the loop stores to in a register instead.
  bool Promote(Stmts& hot, HeldPlaces& held) {
    held = HoldRareStores(hot, IsUneven(hot) ? std::set<int>() : SureLoads(hot),
                          region_, program_);
    tiling_.vectors.merge(Assigned(held.loads));
    std::optional<ExprPtr> runs;
    if (!StoresRun(hot, nullptr, runs) || Any(hot, [&](const Stmt& stmt) {
          return stmt.address && (stmt.kind != Kind::kStore ||
                                  !IsFixedPlace(stmt, hot, region_));
        })) {
      return false;
    }
    HeldPlaces sums =
        HoldPlaces(hot, [](const Stmt&) { return true; }, region_, program_);
    tiling_.vectors.merge(Assigned(sums.loads));
    if (runs && *runs) {
      sums.loads = {If(*runs, std::move(sums.loads))};
      sums.stores = {If(*runs, std::move(sums.stores))};
    }
    Append(held.loads, std::move(sums.loads));
    Append(held.stores, std::move(sums.stores));
    return true;
  }

  // Whether all stores happen under one test that the tile's counters decide.
  // That is left in `runs`, as null if they are sure to happen.
  bool StoresRun(StmtSpan stmts, const ExprPtr& test,
                 std::optional<ExprPtr>& runs) const {
    return std::ranges::all_of(stmts, [&](const Stmt& stmt) {
      if (!Any(Only(stmt),
               [](const Stmt& s) { return s.kind == Kind::kStore; }))
        return true;
      if (stmt.kind == Kind::kStore) {
        const bool is_same = !runs || *runs == test;
        runs = test;
        return is_same;
      }
      if (stmt.kind != Kind::kFor) return false;
      if (!BoundsUse(stmt, inside_)) return StoresRun(stmt.body, test, runs);
      const ExprPtr own = Binary(Operator::kLess, BeginOf(stmt), EndOf(stmt));
      return !BoundsUse(stmt, NotInBand()) &&
             StoresRun(stmt.body,
                       test ? Binary(Operator::kAnd, test, own) : own, runs);
    });
  }

  // Keeps in registers what differs at each point of the tile and stays the
  // same while it sums, as a mean does in a variance, or a body's place among
  // the others. Neither a panel nor one vector load could give that.
  bool HoldOperands(Stmts& hot, Stmts& loads) {
    if (IsUneven(hot)) return true;
    const auto is_wanted = [&](const ExprPtr& load) {
      const auto uses = [&](const Stmt* loop) {
        return Any(load, [&](auto& e) { return e.variable == loop->variable; });
      };
      if (tiling_.rows != nullptr)
        return uses(tiling_.lanes) && uses(tiling_.rows);
      return IsVector(load) && IsFloat(load->type) &&
             !Follows(*load, *tiling_.lanes);
    };
    Stmts held = HoldLoads(hot, is_wanted, program_);
    Append(held, HoldCounter(hot, tiling_.lanes->variable, program_));
    for (const Stmt& load : held) {
      tiling_.vectors.insert(load.variable);
      operands_.insert(load.variable);
    }
    Append(loads, held);
    return held.size() <=
           (tiling_.rows != nullptr ? kMaxOperandsOfRows : kMaxOperands);
  }

  // Whether the loop's iterations load neighbouring elements.
  bool Follows(const Expr& load, const Stmt& loop) const {
    const Access& access = region_.accesses[load.access];
    return access.base >= 0 &&
           !region_.symbols[access.base].loops.contains(loop.loop) &&
           IsContiguous(region_, access, loop.loop);
  }

  VariableSet NotInBand() const {
    VariableSet others = inside_;
    for (const Stmt* loop : band_) others.erase(loop->variable);
    return others;
  }

  bool Accumulates(const Stmts& hot) {
    const VariableSet exposed = Exposed(hot);
    VariableSet kept = exposed;
    Visit(hot, [&](const Stmt& stmt) {
      if (stmt.kind != Kind::kIf) return;
      for (const Variable* variable : Assigned(Only(stmt))) {
        if (!dependences_.IsPrivate(variable, hot[0].loop))
          kept.insert(variable);
      }
    });
    const auto sums = std::ranges::count_if(
        Assigned(hot), [&](const Variable* v) { return kept.contains(v); });
    const auto operands = std::ranges::count_if(
        exposed, [&](const Variable* v) { return operands_.contains(v); });
    tiling_.accumulators =
        std::max(tiling_.accumulators, static_cast<int>(sums + operands));
    return sums > 0 && sums <= kMaxAccumulators;
  }

  // `causes` are the free loops that the bounds around the statements change
  // in.
  bool CanRunInVectors(StmtSpan stmts, const Stmt* around,
                       const LoopList& causes) {
    return std::ranges::all_of(stmts, [&](const Stmt& stmt) {
      if (stmt.kind == Kind::kFor) {
        LoopList all = causes;
        if (around != nullptr && IsSummed(stmt)) return AddSummed(stmt);
        return AddBounds(stmt, all) && CanRunInVectors(stmt.body, &stmt, all);
      }
      if (stmt.kind == Kind::kIf) {
        return !Any(Only(stmt), IsLoop) &&
               CanRunInVectors(stmt.value, *around) &&
               CanRunInVectors(stmt.body, around, causes) &&
               CanRunInVectors(stmt.other, around, causes);
      }
      if (stmt.kind == Kind::kDeclare) return !stmt.size;
      return stmt.kind == Kind::kAssign &&
             (!tiling_.vectors.contains(stmt.variable) ||
              HoldsInVectors(stmt.variable->type)) &&
             CanRunInVectors(stmt.value, *around);
    });
  }

  // Whether each lane only adds up narrow integers from rows of its own, as for
  // a group of quantised weights.
  bool IsSummed(const Stmt& loop) const {
    const int size = ReducedSize(loop, dependences_);
    if (tiling_.rows != nullptr || size == 0 || size > 2 ||
        TypicalCount(region_, loop) < kLeastSummed || BoundsUse(loop, inside_))
      return false;
    const VariableSet sums = SharedVariables(loop, dependences_);
    const auto is_known = [&](const Variable* variable) {
      if (sums.contains(variable)) {
        return SizeOf(variable->type) == 4 &&
               FindReduction(loop.body, variable) == Operator::kAdd;
      }
      return variable == tiling_.lanes->variable ||
             !tiling_.vectors.contains(variable);
    };
    return std::ranges::all_of(Exposed(loop.body), is_known) &&
           std::ranges::all_of(
               loop.body,
               [](const Stmt& s) { return s.kind == Kind::kAssign; }) &&
           !AnyExpr(loop.body, [](const Expr& part) {
             return IsFloat(part.type) || RunsByLane(part);
           });
  }

  bool AddSummed(const Stmt& loop) {
    tiling_.summed.insert(loop.loop);
    VisitExprs(loop.body, [&](const Expr& part) {
      if (part.access >= 0 && IsVector(Share(part)))
        tiling_.loads[part.access] = LaneAccess::kSummed;
    });
    return true;
  }

  bool AddBounds(const Stmt& loop, LoopList& causes) {
    if (!BoundsUse(loop, inside_)) return true;
    if (BoundsUse(loop, tiling_.vectors)) return false;
    LoopList& own = tiling_.uneven[loop.loop] = {};
    if (tiling_.rows == nullptr) return true;
    for (const Stmt* free : band_) {
      if (!BoundsUse(loop, {free->variable})) continue;
      // Otherwise the source might not read the panel's corners.
      if (Holds(causes, free)) return false;
      causes.push_back(free);
      own.push_back(free);
    }
    needs_point_list_ |= Holds(own, tiling_.rows) && Any(loop.body, IsLoop);
    return !BoundsUse(loop, NotInBand());
  }

  // The part of the statements' work that is done one lane at a time.
  double ScalarWork(StmtSpan stmts) const {
    double work = 0;
    for (const Stmt& stmt : stmts) {
      work += (IsLoop(stmt) ? TypicalCount(region_, stmt) : 1) *
              std::max(ScalarWork(stmt.body), ScalarWork(stmt.other));
      if (IsLoop(stmt) || !stmt.value) continue;
      Visit(stmt.value, [&](const Expr& part) {
        if (!RunsByLane(part) || !IsVector(Share(part))) return;
        work += part.function != nullptr ? CostInLanes(part) : 6;
      });
    }
    return work;
  }

  bool HoldsInVectors(Type type) {
    tiling_.element_size = std::max(tiling_.element_size, SizeOf(type));
    return type != Type::kPointer;
  }

  bool CanRunInVectors(const ExprPtr& expr, const Stmt& around) {
    if (!IsVector(expr)) return true;
    if (!HoldsInVectors(expr->type)) return false;
    if (expr->kind == Expr::Kind::kLoad) return AddLoad(*expr, around);
    if (expr->kind == Expr::Kind::kVariable) {
      return expr->variable != tiling_.lanes->variable;
    }
    return std::ranges::all_of(expr->args, [&](const ExprPtr& arg) {
      return CanRunInVectors(arg, around);
    });
  }

  bool AddLoad(const Expr& load, const Stmt& around) {
    const ExprPtr& address = load.args[0];
    const Access& access = region_.accesses[load.access];
    if (Any(address, [&](const Expr& part) {
          return part.variable != nullptr &&
                 part.variable != tiling_.lanes->variable &&
                 tiling_.vectors.contains(part.variable);
        })) {
      return false;
    }
    const bool is_innermost = !Any(around.body, IsLoop);
    const bool can_transpose =
        (IsFloat(load.type) || SizeOf(load.type) <= 4) &&
        (TypicalCount(region_, around) >= (IsFloat(load.type)
                                               ? kLeastTransposedFloats
                                               : kLeastTransposedIntegers) ||
         (tiling_.rows != nullptr && IsFloat(load.type)));
    LaneAccess kind = LaneAccess::kScattered;
    if (Follows(load, *tiling_.lanes)) {
      kind = LaneAccess::kContiguous;
    } else if (Follows(load, around) && can_transpose && is_innermost) {
      kind = LaneAccess::kTransposed;
    }
    tiling_.loads[load.access] = kind;
    addresses_.push_back(address);
    // A whole inner loop pays for loading one lane at a time.
    if (tiling_.rows == nullptr)
      return kind != LaneAccess::kScattered || !is_innermost;
    // A panel is filled before anything else in the tile runs.
    return !LoadsVaryIn(*tiling_.rows) &&
           std::ranges::none_of(AccessesIn(Only(nest_)), [&](int other) {
             return !access.is_memory_invariant &&
                    region_.accesses[other].writes &&
                    region_.accesses[other].base == access.base;
           });
  }

  // Shared variables and private objects cannot be passed from segment to
  // segment.
  bool KeepsVariablesInOrder() const {
    const VariableSet shared = SharedVariables(*tiling_.lanes, dependences_);
    VariableSet seen;
    for (const Tiling::Segment& segment : tiling_.segments) {
      VariableSet used = Mentioned(segment.stmts);
      used.merge(Assigned(segment.stmts));
      for (const Variable* variable : used) {
        const bool is_confined = shared.contains(variable) ||
                                 (variable->storage != Storage::kRegister &&
                                  inside_.contains(variable));
        if (is_confined && (segment.is_hot || !seen.insert(variable).second)) {
          return false;
        }
      }
    }
    return true;
  }

  void Price() {
    const bool transposes = std::ranges::any_of(tiling_.loads, [](auto& load) {
      return load.second != LaneAccess::kContiguous;
    });
    double factor = transposes ? kTransposedCost : kContiguousCost;
    if (!tiling_.summed.empty()) factor = kSummedCost;
    if (tiling_.rows != nullptr) {
      double reuse = TypicalCount(region_, *tiling_.rows);
      for (const Stmt* loop : tiling_.inside)
        reuse *= TypicalCount(region_, *loop);
      factor = kPackedCost + factor / reuse;
      const double rows = TypicalCount(region_, *tiling_.rows);
      factor *= std::ceil(rows / kRowsPerTile) * kRowsPerTile / rows;
    }
    const double lanes = TypicalCount(region_, *tiling_.lanes);
    factor *= std::ceil(lanes / kLanesPerTile) * kLanesPerTile / lanes;
    for (const Tiling::Segment& segment : tiling_.segments) {
      if (segment.is_hot) {
        tiling_.cost += factor * TypicalWork(region_, segment.stmts) +
                        ScalarWork(segment.stmts);
        continue;
      }
      for (const Stmt& stmt : segment.stmts) {
        const bool streams = Streams(region_, Only(stmt), tiling_.lanes->loop);
        // A cold loop that carries nothing is vectorised where it stands.
        const bool is_light = stmt.kind == Kind::kFor
                                  ? SharedVariables(stmt, dependences_).empty()
                                  : streams;
        const bool is_near =
            tiling_.rows != nullptr &&
            StoresAlong(region_, Only(stmt), tiling_.rows->loop);
        tiling_.cost += (is_light  ? kStreamingCost
                         : is_near ? kNearCost
                                   : 1) *
                        TypicalWork(region_, Only(stmt));
      }
    }
    for (const Stmt* loop : band_) tiling_.cost *= TypicalCount(region_, *loop);
  }

  const Stmt& nest_;
  const LoopList band_;
  const Dependences& dependences_;
  const Region& region_;
  Program& program_;
  const VariableSet inside_;
  std::map<const Variable*, ExprPtr> definitions_;
  // Those of the loads that differ from lane to lane.
  std::vector<ExprPtr> addresses_;
  VariableSet operands_;
  std::set<int> sure_;
  // Otherwise rows may differ only in the bounds of an innermost loop.
  bool needs_point_list_ = false;
  Tiling tiling_;
};

}  // namespace

bool RunsByLane(const Expr& expr) {
  const bool divides =
      (expr.op == Operator::kDivide || expr.op == Operator::kRemainder) &&
      !IsFloat(expr.type) && expr.args[1]->kind != Expr::Kind::kInteger;
  return divides || IsLibraryCall(expr);
}

int ReducedSize(const Stmt& loop, const Dependences& dependences) {
  const Region& region = dependences.region();
  if (loop.kind != Kind::kFor || Any(loop.body, IsLoop) ||
      !Streams(region, loop.body, loop.loop)) {
    return 0;
  }
  int widest = 0;
  for (const int index : AccessesIn(loop.body)) {
    const Access& access = region.accesses[index];
    if (access.writes) return 0;
    if (region.Moves(access, loop.loop))
      widest = std::max(widest, SizeOf(access.type));
  }
  const VariableSet sums = SharedVariables(loop, dependences);
  const bool reduces = std::ranges::all_of(sums, [&](const Variable* sum) {
    return !IsFloat(sum->type) && FindReduction(loop.body, sum);
  });
  return reduces && !sums.empty() ? widest : 0;
}

std::optional<Tiling> BuildTiling(const Stmt& nest, const LoopList& band,
                                  const Stmt* lanes, const Stmt* rows,
                                  const Dependences& dependences,
                                  Program& program) {
  return TilingBuilder(nest, band, lanes, rows, dependences, program).Build();
}

}  // namespace sluice::analyzer
