#include "analyzer/transform/gather.h"

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <utility>

#include "analyzer/ir/build.h"
#include "analyzer/transform/clamp.h"
#include "analyzer/transform/nest.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

// By the loop that slides a window: the loop, further in, that runs across it.
using Windows = std::map<int, int>;

bool IsPlain(const Region& region, int loop) {
  return region.HasInvariantLimits(loop) &&
         region.loops[loop].limits.size() == 1 &&
         region.loops[loop].step == 1 && !region.loops[loop].breaks;
}

Windows FindWindows(const Region& region, const Access& store) {
  Windows windows;
  std::map<Polynomial, int> by_slope;
  for (const int loop : store.loops | std::views::drop(1)) {
    const Polynomial slope =
        store.offset.Slope(region.loops[loop].counter).value_or(Polynomial());
    if (!store.writes || slope.terms().empty() || !IsPlain(region, loop))
      continue;
    const auto [first, is_new] = by_slope.emplace(slope, loop);
    if (!is_new) windows.emplace(first->second, loop);
  }
  return windows;
}

struct StridedWindow {
  int across = -1;
  Polynomial stride;
};

// By the loop that slides each. A stride is a small number, or a parameter that
// a test of padding shows to be one.
std::map<int, StridedWindow> FindStridedWindows(const Region& region,
                                                const Access& store) {
  constexpr int kLongestConstantStride = 4;
  const auto slope = [&](const Polynomial& value, int loop) {
    return value.Slope(region.loops[loop].counter).value_or(Polynomial());
  };
  std::map<int, StridedWindow> windows;
  std::set<int> taken;
  for (size_t a = 1; a < store.loops.size(); ++a) {
    const int sliding = store.loops[a];
    std::set<Polynomial> strides;
    for (int stride = 2; stride <= kLongestConstantStride; ++stride)
      strides.insert(Polynomial::Constant(stride));
    for (const Polynomial& condition : store.conditions)
      strides.insert(slope(condition, sliding));
    for (const int across : store.loops | std::views::drop(a + 1)) {
      const Polynomial step = slope(store.offset, across);
      for (const Polynomial& stride : strides) {
        if (!step.terms().empty() && stride.terms().size() == 1 &&
            region.IsInvariant(stride) && !taken.contains(sliding) &&
            !taken.contains(across) &&
            step * stride == slope(store.offset, sliding)) {
          windows[sliding] = {across, stride};
          taken.insert({sliding, across});
        }
      }
    }
  }
  return windows;
}

// Whether the loop runs over a filter's taps inside those that slide it, and
// the store is to that tap, as in a weight gradient. Padding then ties its
// bounds to loops that it could otherwise move out of.
bool IsTiedTap(const Region& region, const Access& store, int loop) {
  const auto sums = [&](const Polynomial& condition) {
    return std::ranges::any_of(region.loops[loop].outer, [&](int outer) {
      return outer != store.loops.front() && !region.Moves(store, outer) &&
             region.Varies(condition, outer);
    });
  };
  return store.writes && region.Moves(store, loop) &&
         std::ranges::any_of(
             store.conditions, [&](const Polynomial& condition) {
               return region.Varies(condition, loop) && sums(condition);
             });
}

bool HasTiedTap(const Region& region, const Access& store) {
  return std::ranges::any_of(
      store.loops, [&](int loop) { return IsTiedTap(region, store, loop); });
}

// Rebuilds one perfect nest with new loops.
class Gatherer {
 public:
  Gatherer(const Dependences& dependences, Region& region, Program& program)
      : dependences_(dependences), region_(region), program_(program) {}

  // Adds the loops that must turn out free to `elements`.
  std::optional<Stmt> Run(const Stmt& nest, std::set<int>& elements) {
    LoopList chain = Chain(nest, dependences_);
    Stmts body = BodyOf(chain);
    if (!IsOneStore(chain, body)) return std::nullopt;
    const Access store = region_.accesses[body.back().access];
    const Windows windows = FindWindows(region_, store);
    const bool turns = windows.empty() && HasTiedTap(region_, store);
    if (!turns && !windows.contains(nest.loop)) return std::nullopt;
    const auto is_element = [&](const Stmt* loop) {
      return turns && region_.Moves(store, loop->loop);
    };
    std::ranges::stable_partition(chain, is_element);

    around_ = region_.loops[nest.loop].outer;
    conditions_ = store.conditions;
    for (const Stmt* loop : chain) {
      const Loop old = region_.loops[loop->loop];
      if (values_.contains(old.counter)) continue;
      if (!windows.contains(loop->loop)) {
        values_[old.counter] = AddLoop(old, old.limits[0]);
        if (is_element(loop)) elements.insert(around_.back());
        continue;
      }
      const Loop across = region_.loops[windows.at(loop->loop)];
      elements.insert(static_cast<int>(region_.loops.size()));
      values_[across.counter] = AddWindow(old, across, across.limits[0]);
    }
    return Finish(std::move(body), turns);
  }

  // Fills in all but the analysis.
  std::optional<Stmt> RunInPhases(const Stmt& nest, PhasedNest& phased) {
    const LoopList chain = Chain(nest, dependences_);
    Stmts body = BodyOf(chain);
    if (!IsOneStore(chain, body)) return std::nullopt;
    const Access store = region_.accesses[body.back().access];
    const auto windows = FindStridedWindows(region_, store);
    if (windows.empty()) return std::nullopt;

    conditions_ = store.conditions;
    std::vector<ExprPtr> tests;
    std::vector<Axis> axes;
    for (const Stmt* loop : chain) {
      const Loop old = region_.loops[loop->loop];
      if (values_.contains(old.counter)) continue;
      if (!windows.contains(loop->loop)) {
        KeepLoop(*loop);
        if (region_.Moves(store, loop->loop))
          axes.push_back({store.offset.Slope(old.counter), loop->value});
        continue;
      }
      const auto& [inner, stride] = windows.at(loop->loop);
      const Loop across = region_.loops[inner];
      axes.push_back({store.offset.Slope(across.counter),
                      CountElements(old, across, stride, store)});
      const Variable* phase = program_.AddTemporary(Type::kI64, "phase");
      const Variable* taps = program_.AddTemporary(Type::kI64, "taps");
      const Polynomial first = region_.AddParameter(phase);
      const ExprPtr step = region_.ToExpr(stride);
      values_[across.counter] =
          first + AddWindow(old, across, region_.AddParameter(taps)) * stride;
      const ExprPtr left = region_.ToExpr(across.limits[0] - first);
      phased.phases.push_back(
          {phase,
           Min(step, region_.ToExpr(across.limits[0])),
           {Assign(taps, (left - Index(1)) / step + Index(1))}});
      tests.push_back(Less(Index(0), step));
    }
    for (const Axis& axis : axes) {
      if (!axis.step || !region_.IsInvariant(*axis.step)) return std::nullopt;
    }
    for (const Axis& axis : axes)
      tests.push_back(IsApart(axis, axes, SizeOf(store.type)));
    phased.test = AllOf(tests);
    return Finish(std::move(body), true);
  }

 private:
  // How far apart a subscript's elements are, and how many it has.
  struct Axis {
    std::optional<Polynomial> step;
    ExprPtr count;
  };

  static Stmts BodyOf(const LoopList& chain) {
    Stmts body;
    for (const Stmt* loop : chain) {
      std::ranges::copy_if(
          loop->body, std::back_inserter(body),
          [](const Stmt& stmt) { return stmt.kind != Kind::kFor; });
    }
    return body;
  }

  // Adds a loop over the elements and one over the window, which runs backwards
  // so that the sliding counter still rises. Gives the tap's number.
  Polynomial AddWindow(const Loop& old, const Loop& across,
                       const Polynomial& taps) {
    const Polynomial last = taps + -1;
    const Polynomial element = AddLoop(old, old.limits[0] + last);
    const Polynomial place = AddLoop(across, taps);
    const Polynomial sliding = values_[old.counter] = element - last + place;
    conditions_.insert(conditions_.end(),
                       {sliding, old.limits[0] + -1 - sliding});
    return last - place;
  }

  std::optional<Stmt> Finish(Stmts body, bool may_assume) {
    for (Polynomial& condition : conditions_) {
      condition = Renamed(condition);
      const auto loop = std::ranges::find_if(
          std::views::reverse(loops_),
          [&](const Stmt& l) { return region_.Varies(condition, l.loop); });
      if (loop == loops_.rend()) continue;
      if (!Clamp(*loop, condition, region_, may_assume)) return std::nullopt;
    }
    Rename(body);
    for (Stmt& loop : std::views::reverse(loops_)) {
      loop.body = std::move(body);
      body = {std::move(loop)};
    }
    return std::move(body.front());
  }

  // The most places that a window reaches as it slides, padding apart.
  ExprPtr CountElements(const Loop& old, const Loop& across,
                        const Polynomial& stride, const Access& store) const {
    ExprPtr begin = Index(0);
    ExprPtr end =
        region_.ToExpr((old.limits[0] + -1) * stride + across.limits[0]);
    const Polynomial place =
        Polynomial::Of(old.counter) * stride + Polynomial::Of(across.counter);
    for (const Polynomial& condition : store.conditions) {
      if (region_.IsInvariant(condition - place))
        begin = Max(begin, region_.ToExpr(place - condition));
      if (region_.IsInvariant(condition + place))
        end = Min(end, region_.ToExpr(condition + place + 1));
    }
    return end - begin;
  }

  // A test of whether one step along the axis passes all that the shorter steps
  // can add up to.
  ExprPtr IsApart(const Axis& axis, const std::vector<Axis>& axes,
                  int size) const {
    const ExprPtr step = region_.ToExpr(axis.step.value());
    ExprPtr reach = Index(size);
    for (const Axis& other : axes) {
      if (&other == &axis) continue;
      const ExprPtr own = region_.ToExpr(other.step.value());
      reach =
          reach + Select(AtMost(own, step),
                         own * Max(other.count - Index(1), Index(0)), Index(0));
    }
    return Binary(Operator::kOr, AtMost(axis.count, Index(1)),
                  AllOf({Less(Index(0), step), AtMost(reach, step)}));
  }

  // The region must have no other code.
  void KeepLoop(const Stmt& loop) {
    Stmt& kept = loops_.emplace_back(loop);
    kept.body.clear();
    kept.args.clear();
    region_.loops[loop.loop].outer = around_;
    around_.push_back(loop.loop);
  }

  // Whether the nest only updates one element at a time, from memory that it
  // leaves alone, by subscripts made of plain counters.
  bool IsOneStore(const LoopList& chain, const Stmts& body) const {
    if (body.empty() || body.back().kind != Kind::kStore ||
        !std::all_of(body.begin(), body.end() - 1,
                     [&](const Stmt& stmt) {
                       return dependences_.IsDefinition(stmt);
                     }) ||
        !std::ranges::all_of(
            chain, [&](auto* loop) { return IsPlain(region_, loop->loop); })) {
      return false;
    }
    const Access& store = region_.accesses[body.back().access];
    const auto is_plain = [&](const Polynomial& value) {
      return std::ranges::all_of(value.Symbols(), [&](int index) {
        return region_.symbols[index].kind == Symbol::Kind::kCounter ||
               !Moves(chain, index);
      });
    };
    return std::ranges::all_of(store.conditions, is_plain) &&
           std::ranges::all_of(AccessesIn(body), [&](int index) {
             const Access& access = region_.accesses[index];
             return access.base >= 0 && access.symbol < 0 && access.row < 0 &&
                    is_plain(access.offset) &&
                    (access.base != store.base ||
                     (access.offset == store.offset &&
                      access.type == store.type));
           });
  }

  bool Moves(const LoopList& chain, int symbol) const {
    return std::ranges::any_of(chain, [&](const Stmt* loop) {
      return region_.symbols[symbol].loops.contains(loop->loop);
    });
  }

  Polynomial AddLoop(const Loop& like, const Polynomial& limit) {
    const int index = static_cast<int>(region_.loops.size());
    const int counter = static_cast<int>(region_.symbols.size());
    Symbol symbol = region_.symbols[like.counter];
    symbol.expr = Read(program_.AddTemporary(Type::kI64));
    symbol.loops = {index};
    Stmt& loop = loops_.emplace_back(MakeStmt(Kind::kFor, like.location));
    loop.loop = index;
    loop.variable = symbol.expr->variable;
    loop.value = region_.ToExpr(limit);
    region_.symbol_of_variable[loop.variable] = counter;
    region_.symbols.push_back(std::move(symbol));
    region_.loops.push_back({.counter = counter,
                             .limits = {limit},
                             .outer = around_,
                             .location = like.location,
                             .name = like.name});
    around_.push_back(index);
    return Polynomial::Of(counter);
  }

  Polynomial Renamed(Polynomial value) const {
    for (const auto& [counter, replacement] : values_)
      value = value.Substitute(counter, replacement);
    return value;
  }

  int Renamed(int index) {
    Access access = region_.accesses[index];
    access.offset = Renamed(access.offset);
    access.loops = around_;
    access.conditions = conditions_;
    access.is_certain = false;
    region_.accesses.push_back(std::move(access));
    return static_cast<int>(region_.accesses.size()) - 1;
  }

  void Rename(Stmts& body) {
    const Replacer rename = [&](const Expr& part) -> ExprPtr {
      if (part.access >= 0)
        return Load(part.type, Replace(part.args[0], rename), part.location,
                    Renamed(part.access));
      const auto value = values_.find(region_.SymbolOf(part.variable));
      return value == values_.end() ? nullptr : region_.ToExpr(value->second);
    };
    ReplaceExprs(body, rename);
    Stmt& store = body.back();
    store.access = Renamed(store.access);
    // The element's address must not seem to move with the window.
    const Access& target = region_.accesses[store.access];
    store.address = Binary(Operator::kAdd, region_.symbols[target.base].expr,
                           region_.ToExpr(target.offset));
  }

  const Dependences& dependences_;
  Region& region_;
  Program& program_;
  // The old counters, in terms of the new.
  std::map<int, Polynomial> values_;
  std::vector<Polynomial> conditions_;
  std::vector<int> around_;
  Stmts loops_;
};

}  // namespace

ExprPtr PhasedNest::Thinned::CountBelow(const ExprPtr& end) const {
  return Select(Less(first, end), (end - first - Index(1)) / stride + Index(1),
                Index(0));
}

std::unique_ptr<LoopAnalysis> GatherWindows(Dependences& dependences,
                                            Program& program) {
  const Region& source = dependences.region();
  if (std::ranges::all_of(AccessesIn(source.body), [&](int index) {
        const Access& access = source.accesses[index];
        return FindWindows(source, access).empty() &&
               !HasTiedTap(source, access);
      })) {
    return nullptr;
  }
  Region region = source;
  std::set<int> elements;
  const std::function<void(Stmts&)> gather = [&](Stmts& stmts) {
    for (Stmt& stmt : stmts) {
      if (stmt.kind != Kind::kFor) continue;
      Region tried = region;
      std::set<int> more = elements;
      if (auto nest = Gatherer(dependences, tried, program).Run(stmt, more)) {
        stmt = *std::move(nest);
        region = std::move(tried);
        elements = std::move(more);
      } else {
        gather(stmt.body);
      }
    }
  };
  Stmts pieces = Distribute(source.body.back(), {}, dependences);
  for (Stmt& piece : pieces) gather(piece.body);
  if (elements.empty()) return nullptr;
  for (Stmt& piece : pieces | std::views::drop(1))
    Fuse(pieces[0], std::move(piece), dependences);
  region.body.back() = std::move(pieces[0]);

  // The new order is right only if different elements are different memory.
  auto analysis = std::make_unique<LoopAnalysis>(std::move(region));
  bool is_right = true;
  Visit(analysis->region.body, [&](const Stmt& loop) {
    if (loop.kind != Kind::kFor || !elements.contains(loop.loop)) return;
    const std::set<int> accesses = AccessesIn(Only(loop));
    is_right &=
        analysis->dependences.Conflicts(accesses, accesses, loop.loop, {})
            .empty();
  });
  return is_right ? std::move(analysis) : nullptr;
}

std::optional<PhasedNest> GatherPhases(const Stmt& nest,
                                       const Dependences& dependences,
                                       Program& program) {
  const Region& source = dependences.region();
  if (std::ranges::none_of(AccessesIn(Only(nest)), [&](int index) {
        const Access& access = source.accesses[index];
        return access.writes && !FindStridedWindows(source, access).empty();
      })) {
    return std::nullopt;
  }
  Region region = source;
  PhasedNest phased;
  auto gathered =
      Gatherer(dependences, region, program).RunInPhases(nest, phased);
  if (!gathered) return std::nullopt;
  region.body = ListOf(*std::move(gathered));
  phased.analysis = std::make_unique<LoopAnalysis>(std::move(region));
  return phased;
}

}  // namespace sluice::analyzer
