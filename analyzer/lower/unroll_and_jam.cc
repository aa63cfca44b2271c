#include <algorithm>
#include <map>
#include <ranges>
#include <utility>
#include <vector>

#include "analyzer/analysis/cost.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/ir/build.h"
#include "analyzer/lower/passes.h"
#include "analyzer/lower/points.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

// For each variable, the array that holds its value at every point.
using PointArrays = std::map<const Variable*, const Variable*, ById>;

VariableSet Used(StmtSpan stmts) {
  VariableSet used = Mentioned(stmts);
  used.merge(Assigned(stmts));
  return used;
}

// The variables whose values pass from one of the blocks to another, or from
// one iteration of a loop around a block to the next.
VariableSet Crossing(const Stmts& blocks) {
  std::map<const Variable*, int> uses;
  VariableSet read;
  VariableSet written;
  const std::function<void(const Stmts&, int)> count = [&](const Stmts& stmts,
                                                           int times) {
    for (const Stmt& stmt : stmts) {
      if (stmt.kind == Kind::kFor) {
        count(stmt.body, 2);
        continue;
      }
      for (const Variable* variable : Used(stmt.body)) uses[variable] += times;
      read.merge(Exposed(stmt.body));
      Visit(stmt.body, [&](const Stmt& inner) {
        if (inner.kind == Kind::kAssign) written.insert(inner.variable);
      });
    }
  };
  count(blocks, 1);
  std::erase_if(written, [&](const Variable* variable) {
    return uses[variable] < 2 || !read.contains(variable);
  });
  return written;
}

// The variables of `arrays` whose earlier values the statements need or keep.
VariableSet Incoming(StmtSpan stmts, const PointArrays& arrays) {
  const VariableSet exposed = Exposed(stmts);
  const VariableSet replaced = AlwaysAssigned(stmts);
  VariableSet incoming = Used(stmts);
  std::erase_if(incoming, [&](const Variable* variable) {
    return !arrays.contains(variable) ||
           (replaced.contains(variable) && !exposed.contains(variable));
  });
  return incoming;
}

// The statements, between reading their variables from `slot` of the arrays and
// writing them back.
Stmts AtSlot(Stmts stmts, const PointArrays& arrays, const ExprPtr& slot) {
  Stmts out;
  for (const Variable* variable : Incoming(stmts, arrays))
    out.push_back(Assign(variable, Element(arrays.at(variable), slot)));
  const VariableSet assigned = Assigned(stmts);
  Append(out, std::move(stmts));
  for (const auto& [variable, array] : arrays) {
    if (assigned.contains(variable))
      out.push_back(SetElement(array, slot, Read(variable)));
  }
  return out;
}

// Jams a point loop, or two that stand one in the other.
class Jammer {
 public:
  Jammer(Stmt points, Program& program) : program_(program) {
    body_ = ListOf(std::move(points));
    while (body_.size() == 1 && IsPointLoop(body_[0])) {
      Stmt loop = std::move(body_[0]);
      body_ = std::exchange(loop.body, {});
      axes_.push_back(std::move(loop));
    }
  }

  Stmts Run() {
    int slots = 1;
    for (const Stmt& axis : axes_) slots *= SlotsOf(*axis.strip);
    Stmts out;
    for (const Variable* variable : Crossing(body_)) {
      const Variable* array = tile_[variable] =
          program_.AddArray(variable->type, slots, variable->name + "_tile");
      out.push_back(IsOnDevice() ? DeclareZeroed(array) : Declare(array));
    }
    const auto each = [&](Stmt block, bool /*is_rare*/) {
      return block.loop_kind == LoopKind::kLanes ? InRegisters(block.body)
                                                 : InLoops(std::move(block));
    };
    Append(out, JamLoops(std::move(body_), *axes_[0].strip, each, program_));
    return out;
  }

 private:
  using SlotOnAxis = std::function<ExprPtr(size_t axis)>;

  static int SlotsOf(const Strip& strip) {
    return strip.axis < 0 ? strip.copies * strip.width : strip.copies;
  }
  const Strip& lanes() const { return *axes_.back().strip; }
  bool IsOnDevice() const { return lanes().axis >= 0; }
  ExprPtr PositionOn(size_t axis) const { return Read(axes_[axis].variable); }
  ExprPtr LastOn(size_t axis) const { return EndOf(axes_[axis]) - Index(1); }

  ExprPtr TileSlot(const SlotOnAxis& slot_on) const {
    ExprPtr slot = Index(0);
    for (size_t a = 0; a < axes_.size(); ++a)
      slot = slot * Index(SlotsOf(*axes_[a].strip)) + slot_on(a);
    return slot;
  }

  // Whether the statements only give all of a tile's lanes the same values, so
  // that they may as well set the spare ones too.
  bool Fills(const Stmts& stmts) const {
    const auto assigns = [](const Stmt& s) { return s.kind == Kind::kAssign; };
    return lanes().width > 1 && std::ranges::all_of(stmts, assigns) &&
           !Mentioned(stmts).contains(lanes().position) &&
           Incoming(stmts, tile_).empty();
  }

  Stmts InLoops(Stmt block) {
    // Little work for a whole tile is a few vector instructions and no loop.
    constexpr int kMostCopiedWeight = 6;
    const bool is_copied = block.loop_kind == LoopKind::kVector &&
                           lanes().width > 1 &&
                           Weight(block.body) <= kMostCopiedWeight;
    const bool fills =
        block.loop_kind == LoopKind::kVector && Fills(block.body);
    for (const Variable* variable : Assigned(block.body)) {
      if (fills)
        filled_.insert(variable);
      else
        filled_.erase(variable);
    }
    Stmts nest = AtSlot(std::move(block.body), tile_, TileSlot([&](size_t a) {
                          return axes_[a].step ? PositionOn(a) / axes_[a].step
                                               : PositionOn(a);
                        }));
    Stmts loops(axes_.rbegin(), axes_.rend());
    if (loops.back().variable == block.variable)
      std::swap(loops.front(), loops.back());
    for (Stmt& loop : loops) {
      const bool is_innermost = &loop == loops.data();
      loop.body = std::move(nest);
      loop.loop_kind = is_innermost ? block.loop_kind : LoopKind::kRolled;
      if (loop.loop_kind == LoopKind::kUnrolled) {
        loop.loop_kind = LoopKind::kRolled;
        loop = WithWholeStrip(std::move(loop), LoopKind::kUnrolled);
      }
      if (is_innermost && fills) loop.args[1] = loop.value;
      if (is_innermost && is_copied)
        loop = WithWholeStrip(std::move(loop), LoopKind::kVector);
      nest = ListOf(std::move(loop));
    }
    return nest;
  }

  Stmts InRegisters(const Stmts& nest) {
    const Strip& rows = *axes_[0].strip;
    rows_ = rows.copies;
    Stmts whole = WithRows(nest);
    if (!rows.has_half_tile) return whole;
    rows_ = rows.copies / 2;
    return ListOf(If(Less(Index(rows_), EndOf(axes_[0])), std::move(whole),
                     WithRows(nest)));
  }

  Stmts WithRows(const Stmts& nest) {
    if (IsOnDevice() || lanes().copies != 2) return Tile(nest, lanes().copies);
    Stmts whole = Tile(nest, 2);
    return ListOf(If(Less(Index(lanes().width), EndOf(axes_.back())),
                     std::move(whole), Tile(nest, 1)));
  }

  // Fills the spare lanes of these variables' arrays with the last real one.
  Stmt Pad(const VariableSet& variables, int vectors) const {
    const size_t last = axes_.size() - 1;
    const ExprPtr to = TileSlot([&](size_t a) { return PositionOn(a); });
    const ExprPtr from = TileSlot(
        [&](size_t a) { return a == last ? LastOn(a) : PositionOn(a); });
    Stmts copies;
    for (const Variable* variable : variables) {
      const Variable* array = tile_.at(variable);
      copies.push_back(SetElement(array, to, Element(array, from)));
    }
    if (last > 0) {
      copies = ListOf(For(axes_[0].variable, Index(0), EndOf(axes_[0]),
                          std::move(copies), LoopKind::kRolled));
    }
    return For(lanes().position, EndOf(axes_[last]),
               Index(int64_t{vectors} * lanes().width), std::move(copies),
               LoopKind::kRolled);
  }

  // Runs the statements once for each copy of the tile's first `vectors`.
  Stmts EachCopy(Stmts stmts, int vectors) const {
    for (size_t a = axes_.size(); a-- > 0;) {
      const Strip& strip = *axes_[a].strip;
      const ExprPtr width = Index(strip.width);
      ExprPtr first = copies_[a] * width;
      if (strip.edge == Strip::Edge::kOverlap)
        first = Min(first, EndOf(axes_[a]) - width);
      const ExprPtr own = IsOnDevice()            ? BeginOf(axes_[a])
                          : a + 1 == axes_.size() ? Read(lane_)
                                                  : Index(0);
      stmts.insert(stmts.begin(), Assign(strip.position, first + own));
      if (strip.copies == 1) continue;
      stmts = ListOf(For(copies_[a]->variable, Index(0),
                         Index(a + 1 == axes_.size() ? vectors : rows_),
                         std::move(stmts), LoopKind::kUnrolled));
    }
    return stmts;
  }

  ExprPtr Repeated(size_t axis) const {
    return axes_[axis].strip->edge == Strip::Edge::kRepeat
               ? Min(PositionOn(axis), LastOn(axis))
               : PositionOn(axis);
  }

  // One for the tile's first row serves them all.
  Stmts TakePrefetches(Stmts& stmts) const {
    const auto rest = std::ranges::stable_partition(
        stmts, [](const Stmt& stmt) { return stmt.kind != Kind::kCall; });
    Stmts calls(rest.begin(), rest.end());
    stmts.erase(rest.begin(), rest.end());
    Substitute(calls, axes_[0].variable, Index(0));
    return calls;
  }

  Stmts Tile(const Stmts& nest, int vectors) {
    lane_ = program_.AddTemporary(Type::kI64, "l");
    copies_.clear();
    ExprPtr copy = Index(0);
    int count = 1;
    for (const Stmt& axis : axes_) {
      const int copies = axis.strip->copies;
      copies_.push_back(copies == 1
                            ? Index(0)
                            : Read(program_.AddTemporary(Type::kI64, "copy")));
      copy = copy * Index(copies) + copies_.back();
      count *= copies;
    }
    // Spare lanes of the tile's arrays are padded, and spare rows are not.
    const ExprPtr from = TileSlot([&](size_t a) {
      if (IsOnDevice()) return copies_[a];
      return a + 1 == axes_.size() ? PositionOn(a) : Repeated(a);
    });
    const ExprPtr to = TileSlot(
        [&](size_t a) { return IsOnDevice() ? copies_[a] : PositionOn(a); });

    Stmts blocks = InBlocks(nest);
    VariableSet held = Crossing(blocks);
    for (const Variable* variable : Used(nest)) {
      if (tile_.contains(variable)) held.insert(variable);
    }
    const VariableSet incoming = Incoming(nest, tile_);
    const VariableSet assigned = Assigned(nest);
    PointArrays registers;
    Stmts tile;
    Stmts loads;
    Stmts stores;
    for (const Variable* variable : held) {
      const Variable* array = registers[variable] = program_.AddArray(
          variable->type, count, variable->name, Variable::Role::kRegisters);
      tile.push_back(Declare(array));
      loads.push_back(SetElement(array, copy,
                                 incoming.contains(variable)
                                     ? Element(tile_.at(variable), from)
                                     : Zero(variable->type)));
      if (tile_.contains(variable) && assigned.contains(variable))
        stores.push_back(
            SetElement(tile_.at(variable), to, Element(array, copy)));
    }
    const auto each = [&](Stmt block, bool /*is_rare*/) {
      // Arrays have room for spare points, and the program's memory has not.
      ReplaceExprs(block.body, [&](const Expr& part) -> ExprPtr {
        if (part.kind == Expr::Kind::kElement) return Share(part);
        for (size_t a = 0; a < axes_.size(); ++a) {
          if (part.variable == axes_[a].variable) return Repeated(a);
        }
        return nullptr;
      });
      Stmts copies = TakePrefetches(block.body);
      Append(copies,
             EachCopy(AtSlot(std::move(block.body), registers, copy), vectors));
      return copies;
    };
    Append(tile, EachCopy(std::move(loads), vectors));
    Append(tile, JamLoops(std::move(blocks), *axes_[0].strip, each, program_));
    Append(tile, EachCopy(std::move(stores), vectors));
    if (IsOnDevice()) return tile;
    Stmts out;
    VariableSet unfilled = incoming;
    std::erase_if(unfilled, [&](auto* v) { return filled_.contains(v); });
    if (lanes().edge == Strip::Edge::kRepeat && !unfilled.empty())
      out.push_back(Pad(unfilled, vectors));
    out.push_back(For(lane_, Index(0), Index(lanes().width), std::move(tile),
                      LoopKind::kLanes));
    return out;
  }

  Program& program_;
  // The point loops without their bodies: rows, if any, and then lanes.
  Stmts axes_;
  Stmts body_;
  PointArrays tile_;
  // Those whose spare lanes hold what a real one does.
  VariableSet filled_;
  // In the current register tile: its rows, the lane of a vector, and each
  // axis's copy.
  int rows_ = 1;
  const Variable* lane_ = nullptr;
  std::vector<ExprPtr> copies_;
};

void UnrollAndJam(Stmts& stmts, Program& program) {
  const auto is_block = [](const Stmt& s) { return s.kind == Kind::kBlock; };
  for (Stmt& stmt : std::exchange(stmts, {})) {
    if (IsPointLoop(stmt) && Any(stmt.body, is_block)) {
      Append(stmts, Jammer(std::move(stmt), program).Run());
      continue;
    }
    UnrollAndJam(stmt.body, program);
    UnrollAndJam(stmt.other, program);
    stmts.push_back(std::move(stmt));
  }
}

}  // namespace

void UnrollAndJam(Kernel& kernel, Program& program) {
  UnrollAndJam(kernel.body, program);
}

}  // namespace sluice::analyzer
