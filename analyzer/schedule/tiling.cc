#include "analyzer/schedule/tiling.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "analyzer/analysis/liveness.h"
#include "analyzer/schedule/cost.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

// Costs relative to scalar code, the same for every target.
constexpr double kPackedCost = 1.0 / 20;
constexpr double kContiguousCost = 1.0 / 7;
constexpr double kTransposedCost = 1.0 / 4;
constexpr double kStreamingCost = 1.0 / 4;
constexpr double kLanesPerTile = 16;
constexpr int kMaxAccumulators = 16;

bool Holds(const LoopList& loops, const Stmt* loop) {
  return std::ranges::find(loops, loop) != loops.end();
}

// Whether the access moves by exactly its own size with each iteration.
bool IsContiguous(const Region& region, const Access& access, int loop) {
  const Polynomial counter = Polynomial::Of(region.loops[loop].counter);
  Access start = access;
  start.offset = access.offset - counter * access.size;
  return !region.Moves(start, loop);
}

// Whether every access in the statements is fixed or contiguous along `loop`.
bool Streams(const Region& region, StmtSpan stmts, int loop) {
  return std::ranges::all_of(AccessesIn(stmts), [&](int index) {
    const Access& access = region.accesses[index];
    return !region.Moves(access, loop) || IsContiguous(region, access, loop);
  });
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
    for (Stmt& stmt : body) Add(std::move(stmt));
    if (std::ranges::none_of(tiling_.segments, &Tiling::Segment::is_hot) ||
        !KeepsVariablesInOrder()) {
      return std::nullopt;
    }
    for (const Stmt* loop : band_) {
      if (loop == tiling_.lanes || loop == tiling_.rows) continue;
      const bool reuses = tiling_.rows != nullptr && !LoadsVaryIn(*loop);
      (reuses ? tiling_.inside : tiling_.outside).push_back(loop);
    }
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
    return Any(expr, [&](const Expr& part) {
      return part.variable != nullptr &&
             tiling_.vectors.contains(part.variable);
    });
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
    if (definitions_.contains(stmts[0].variable)) return;
    // Definitions are pure and cheap, so each use evaluates its own.
    Edit(stmts, [&](Stmt& part) {
      EditOperands(part, [&](const ExprPtr& e) { return Inlined(e); });
      std::erase_if(part.body, [&](const Stmt& inner) {
        return definitions_.contains(inner.variable);
      });
    });
    if (stmts[0].kind == Kind::kFor) {
      const Tiling before = tiling_;
      const size_t addresses = addresses_.size();
      Stmts hot = stmts;
      Stmts loads;
      Stmts stores;
      if (Promote(hot, loads, stores) && CanRunInVectors(hot, nullptr) &&
          Accumulates(hot)) {
        AddCold(std::move(loads));
        tiling_.segments.push_back({true, std::move(hot)});
        AddCold(std::move(stores));
        return;
      }
      tiling_ = before;
      addresses_.resize(addresses);
    }
    AddCold(std::move(stmts));
  }

  // Keeps each place that the loop stores to in a register instead.
  bool Promote(Stmts& hot, Stmts& loads, Stmts& stores) {
    const VariableSet assigned = Assigned(hot);
    const std::set<int> accesses = AccessesIn(hot);
    std::map<int, const Variable*> registers;
    bool can = true;
    Edit(hot, [&](Stmt& stmt) {
      if (stmt.kind != Kind::kStore) return;
      const Access& target = region_.accesses[stmt.access];
      can &= std::ranges::all_of(accesses, [&](int index) {
        const Access& other = region_.accesses[index];
        return other.base != target.base || other.is_steady ||
               (other.row == target.row && other.offset == target.offset &&
                other.type == target.type);
      });
      can &= !Any(stmt.address, [&](const Expr& part) {
        return part.variable != nullptr && assigned.contains(part.variable);
      });
      const Variable*& sum = registers[target.base];
      if (sum == nullptr) {
        sum = program_.AddTemporary(target.type, "sum");
        tiling_.vectors.insert(sum);
        tiling_.promotes = true;
        loads.push_back(
            Assign(sum, Load(target.type, stmt.address, {}, stmt.access)));
        stores.push_back(stmt);
        stores.back().value = Read(sum);
      }
      stmt = Assign(sum, stmt.value);
    });
    ReplaceExprs(hot, [&](const Expr& expr) -> ExprPtr {
      if (expr.access < 0 || region_.accesses[expr.access].is_steady)
        return nullptr;
      const auto found = registers.find(region_.accesses[expr.access].base);
      return found == registers.end() ? nullptr : Read(found->second);
    });
    return can;
  }

  bool Accumulates(const Stmts& hot) {
    const VariableSet exposed = Exposed(hot);
    const auto sums = std::ranges::count_if(
        Assigned(hot), [&](const Variable* v) { return exposed.contains(v); });
    tiling_.accumulators =
        std::max(tiling_.accumulators, static_cast<int>(sums));
    return sums > 0 && sums <= kMaxAccumulators;
  }

  bool CanRunInVectors(StmtSpan stmts, const Stmt* around) {
    return std::ranges::all_of(stmts, [&](const Stmt& stmt) {
      if (stmt.kind == Kind::kFor) {
        return !Any(stmt.value, [&](const Expr& part) {
          return part.variable != nullptr && inside_.contains(part.variable);
        }) && CanRunInVectors(stmt.body, &stmt);
      }
      return stmt.kind == Kind::kAssign &&
             HoldsInVectors(stmt.variable->type) &&
             CanRunInVectors(stmt.value, *around);
    });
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
    const Operator op = expr->op;
    const bool is_supported =
        expr->kind == Expr::Kind::kCast || op == Operator::kAdd ||
        op == Operator::kSubtract || op == Operator::kMultiply ||
        op == Operator::kNegate ||
        (op == Operator::kDivide && IsFloat(expr->type)) ||
        (op >= Operator::kBitAnd && op <= Operator::kBitXor);
    return is_supported &&
           std::ranges::all_of(expr->args, [&](const ExprPtr& arg) {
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
    const auto is_fixed_in = [&](int loop) {
      return access.base >= 0 &&
             !region_.symbols[access.base].loops.contains(loop);
    };
    LaneAccess kind = LaneAccess::kScattered;
    if (is_fixed_in(tiling_.lanes->loop) &&
        IsContiguous(region_, access, tiling_.lanes->loop)) {
      kind = LaneAccess::kContiguous;
    } else if (is_fixed_in(around.loop) &&
               IsContiguous(region_, access, around.loop) &&
               IsFloat(load.type) && Find(around.body, IsLoop) == nullptr) {
      kind = LaneAccess::kTransposed;
    }
    tiling_.loads[load.access] = kind;
    addresses_.push_back(address);
    if (tiling_.rows == nullptr) return kind != LaneAccess::kScattered;
    // A panel is filled before anything else in the tile runs.
    return !LoadsVaryIn(*tiling_.rows) &&
           std::ranges::none_of(AccessesIn(Only(nest_)), [&](int other) {
             return !access.is_steady && region_.accesses[other].writes &&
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
    if (tiling_.rows != nullptr) {
      factor = kPackedCost + factor / TypicalCount(region_, *tiling_.rows);
    }
    const double lanes = TypicalCount(region_, *tiling_.lanes);
    factor *= std::ceil(lanes / kLanesPerTile) * kLanesPerTile / lanes;
    for (const Tiling::Segment& segment : tiling_.segments) {
      if (segment.is_hot) {
        tiling_.cost += factor * TypicalWork(region_, segment.stmts);
        continue;
      }
      for (const Stmt& stmt : segment.stmts) {
        const bool streams = Streams(region_, Only(stmt), tiling_.lanes->loop);
        // A cold loop that carries nothing is vectorised where it stands.
        const bool is_light = stmt.kind == Kind::kFor
                                  ? SharedVariables(stmt, dependences_).empty()
                                  : streams;
        tiling_.cost +=
            (is_light ? kStreamingCost : 1) * TypicalWork(region_, Only(stmt));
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
  Tiling tiling_;
};

}  // namespace

bool Tiler::IsIndependent(const Stmt& loop, const std::vector<int>& outer) {
  return IsFree(loop, loop, outer, dependences_);
}

std::optional<Tiling> Tiler::Best(const Stmt& nest,
                                  const std::vector<int>& outer,
                                  bool may_pack) {
  if (Find(nest.body, IsLoop) == nullptr) return std::nullopt;
  LoopList band;
  for (const Stmt* loop : Chain(nest, dependences_)) {
    if (IsFree(*loop, nest, outer, dependences_)) band.push_back(loop);
  }
  // Cold code visits the lanes of a single loop in order, so that loop may
  // share variables.
  if (band.empty() && IsFreeInMemory(nest, nest, outer, dependences_)) {
    band.push_back(&nest);
  }
  LoopList row_choices = {nullptr};
  if (may_pack) row_choices.insert(row_choices.end(), band.begin(), band.end());
  std::optional<Tiling> best;
  for (const Stmt* lanes : band) {
    for (const Stmt* rows : row_choices) {
      if (rows == lanes) continue;
      auto tiling =
          TilingBuilder(nest, band, lanes, rows, dependences_, program_)
              .Build();
      if (tiling && (rows == nullptr || !tiling->loads.empty()) &&
          (!best || tiling->cost <= best->cost)) {
        best = std::move(tiling);
      }
    }
  }
  return best;
}

double Tiler::UntiledCost(const Stmt& loop, const std::vector<int>& outer,
                          bool may_pack) {
  const Region& region = dependences_.region();
  auto cost = static_cast<double>(Weight(loop.body));
  const LoopList inner = OutermostLoops(loop.body);
  const std::vector<int> around = With(outer, loop.loop);
  for (const Stmt* child : inner) {
    const double untiled = UntiledCost(*child, around, may_pack);
    const auto tiling = child->kind == Kind::kFor
                            ? Best(*child, around, may_pack)
                            : std::nullopt;
    cost += tiling ? std::min(untiled, tiling->cost) : untiled;
  }
  const bool streams = inner.empty() && loop.kind == Kind::kFor &&
                       IsIndependent(loop, outer) &&
                       Streams(region, loop.body, loop.loop);
  return TypicalCount(region, loop) * cost * (streams ? kStreamingCost : 1);
}

std::optional<Tiling> Tiler::Choose(const Stmt& nest,
                                    const std::vector<int>& outer,
                                    bool may_pack) {
  auto best = Best(nest, outer, may_pack);
  if (!best) return std::nullopt;
  // Typical counts hide what a panel gains from one more loop of reuse or of
  // accumulation, since real inner loops are often short.
  const bool gains_reach =
      best->rows != nullptr && !Holds(best->outside, &nest);
  const double margin = gains_reach ? 1.05 : 0.9;
  if (best->cost >= margin * UntiledCost(nest, outer, may_pack)) best.reset();
  return best;
}

double Tiler::Cost(const Stmt& nest, const std::vector<int>& outer) {
  const auto tiling = Choose(nest, outer, true);
  return tiling ? tiling->cost : UntiledCost(nest, outer, true);
}

std::optional<Stmt> Tiler::Interchange(const Stmt& nest,
                                       const std::vector<int>& outer) {
  const Region& region = dependences_.region();
  const LoopList chain = Chain(nest, dependences_);
  const Stmt& innermost = *chain.back();
  if (chain.size() < 2 || Find(innermost.body, IsLoop) != nullptr ||
      Streams(region, innermost.body, innermost.loop) ||
      !Streams(region, Only(nest), nest.loop) ||
      !std::ranges::all_of(chain, [&](const Stmt* loop) {
        return IsFree(*loop, nest, outer, dependences_);
      })) {
    return std::nullopt;
  }
  Stmt moved = nest;
  moved.body.clear();
  for (const Stmt* loop : chain) {
    moved.body.insert(moved.body.end(), loop->body.begin(),
                      loop->body.end() - (loop == &innermost ? 0 : 1));
  }
  for (const Stmt* loop : chain | std::views::drop(1) | std::views::reverse) {
    Stmt around = *loop;
    around.body = {std::move(moved)};
    moved = std::move(around);
  }
  return moved;
}

Stmts Tiler::Refine(const Stmt& loop, const std::vector<int>& outer) {
  Stmts pieces;
  std::vector<bool> is_tiled;
  for (Stmt& piece : Distribute(loop, outer, dependences_)) {
    const bool tiles = Choose(piece, outer, true).has_value();
    if (!tiles && !pieces.empty() && !is_tiled.back()) {
      Fuse(pieces.back(), std::move(piece), dependences_);
    } else {
      pieces.push_back(std::move(piece));
      is_tiled.push_back(tiles);
    }
  }
  if (pieces.size() == 1 && !is_tiled[0]) pieces = {loop};
  for (size_t i = 0; i < pieces.size(); ++i) {
    if (is_tiled[i]) continue;
    if (std::optional<Stmt> turned = Interchange(pieces[i], outer)) {
      pieces[i] = *std::move(turned);
      continue;
    }
    Stmts body;
    for (const Stmt& stmt : pieces[i].body) {
      Append(body, stmt.kind == Kind::kFor
                       ? Refine(stmt, With(outer, loop.loop))
                       : Stmts{stmt});
    }
    pieces[i].body = std::move(body);
  }
  return pieces;
}

}  // namespace sluice::analyzer
