#include "analyzer/transform/gather.h"

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <utility>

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

// The parameters by which the store's windows slide, as in y * stride + i.
std::set<int> FindStrides(const Region& region, const Access& store) {
  std::set<int> strides;
  for (const int symbol : store.offset.Symbols()) {
    Access unit = store;
    unit.offset = store.offset.Substitute(symbol, Polynomial::Constant(1));
    const auto is_step = [&](const Polynomial& condition) {
      return !region.IsInvariant(
          condition.Slope(symbol).value_or(Polynomial()));
    };
    if (region.IsParameter(symbol) &&
        std::ranges::any_of(store.conditions, is_step) &&
        !FindWindows(region, unit).empty())
      strides.insert(symbol);
  }
  return strides;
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
  Gatherer(const Dependences& dependences, bool may_assume_stride,
           Region& region, Program& program)
      : dependences_(dependences),
        may_assume_stride_(may_assume_stride),
        region_(region),
        program_(program) {}

  bool assumes_stride() const { return !assumed_.empty(); }

  // Adds the loops that must turn out free to `elements`.
  std::optional<Stmt> Run(const Stmt& nest, std::set<int>& elements) {
    LoopList chain = Chain(nest, dependences_);
    Stmts body;
    for (const Stmt* loop : chain) {
      std::ranges::copy_if(
          loop->body, std::back_inserter(body),
          [](const Stmt& stmt) { return stmt.kind != Kind::kFor; });
    }
    if (!IsOneStore(chain, body)) return std::nullopt;
    Access store = region_.accesses[body.back().access];
    if (may_assume_stride_ && FindWindows(region_, store).empty()) {
      for (const int stride : FindStrides(region_, store)) {
        values_[stride] = Polynomial::Constant(1);
        assumed_.insert({Polynomial::Of(stride), 1, 1});
      }
      store.offset = Renamed(store.offset);
    }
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
      // The window runs backwards, so that the sliding counter still rises.
      const Loop across = region_.loops[windows.at(loop->loop)];
      const Polynomial last = across.limits[0] + -1;
      const Polynomial element = AddLoop(old, old.limits[0] + last);
      elements.insert(around_.back());
      const Polynomial place = AddLoop(across, across.limits[0]);
      values_[across.counter] = last - place;
      const Polynomial sliding = values_[old.counter] = element - last + place;
      conditions_.insert(conditions_.end(),
                         {sliding, old.limits[0] + -1 - sliding});
    }
    for (Polynomial& condition : conditions_) {
      condition = Renamed(condition);
      const auto loop = std::ranges::find_if(
          std::views::reverse(loops_),
          [&](const Stmt& l) { return region_.Varies(condition, l.loop); });
      if (loop != loops_.rend() && !Clamp(*loop, condition, region_, turns))
        return std::nullopt;
    }
    region_.loops[loops_.front().loop].obligations.insert(assumed_.begin(),
                                                          assumed_.end());
    Rename(body);
    for (Stmt& loop : std::views::reverse(loops_)) {
      loop.body = std::move(body);
      body = {std::move(loop)};
    }
    return std::move(body.front());
  }

 private:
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
      if (value == values_.end()) return nullptr;
      return Cast(part.type, region_.ToExpr(value->second));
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
  const bool may_assume_stride_;
  Region& region_;
  Program& program_;
  Obligations assumed_;
  // The old counters, in terms of the new.
  std::map<int, Polynomial> values_;
  std::vector<Polynomial> conditions_;
  std::vector<int> around_;
  Stmts loops_;
};

}  // namespace

Gathered GatherWindows(Dependences& dependences, bool may_assume_stride,
                       Program& program) {
  const Region& source = dependences.region();
  if (std::ranges::all_of(AccessesIn(source.body), [&](int index) {
        const Access& access = source.accesses[index];
        return FindWindows(source, access).empty() &&
               FindStrides(source, access).empty() &&
               !HasTiedTap(source, access);
      })) {
    return {};
  }
  bool assumes_stride = false;
  Region region = source;
  std::set<int> elements;
  const std::function<void(Stmts&)> gather = [&](Stmts& stmts) {
    for (Stmt& stmt : stmts) {
      if (stmt.kind != Kind::kFor) continue;
      Region tried = region;
      std::set<int> more = elements;
      Gatherer gatherer(dependences, may_assume_stride, tried, program);
      if (auto nest = gatherer.Run(stmt, more)) {
        assumes_stride |= gatherer.assumes_stride();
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
  if (elements.empty()) return {};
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
  if (!is_right) return {};
  return {std::move(analysis), assumes_stride};
}

}  // namespace sluice::analyzer
