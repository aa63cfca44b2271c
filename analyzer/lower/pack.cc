#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "analyzer/analysis/liveness.h"
#include "analyzer/ir/build.h"
#include "analyzer/lower/passes.h"
#include "analyzer/lower/points.h"
#include "analyzer/lower/prefetch.h"
#include "analyzer/lower/stride.h"
#include "analyzer/lower/transpose.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

// Makes the copies for one strip loop. Each load gets a buffer of its own, with
// a row for each iteration of the loops that it reads along, and in each row an
// element for each position of one strip.
class Packer {
 public:
  // `strips` has all the kernel's strips, by their positions.
  Packer(const Strip& own,
         const std::map<const Variable*, const Strip*>& strips,
         Program& program)
      : scratch_(own.panel),
        panel_(own.watched.empty()
                   ? scratch_
                   : program.AddTemporary(Type::kPointer, "panel")),
        strips_(strips),
        program_(program) {}

  void Run(Stmt& strips) {
    Walk(strips.body);
    if (panel_ != scratch_) CopyUnlessKept();
    strips.body.insert(strips.body.begin(), copies_.begin(), copies_.end());
  }

  // What must take the place of the panel's allocation.
  Stmts Allocation(const Stmt& allocation) {
    sizes_.push_back(Assign(scratch_, WithArgs(*allocation.value, {bytes_})));
    return sizes_;
  }

 private:
  void Walk(Stmts& stmts) {
    for (Stmt& stmt : stmts) {
      EditOperands(stmt, [&](const ExprPtr& operand) {
        return Replace(operand, [&](const Expr& part) -> ExprPtr {
          if (!part.staging.is_packed) return nullptr;
          ExprPtr& packed = packed_[KeyOf(Share(part))];
          if (!packed) packed = AddBuffer(part);
          return packed;
        });
      });
      if (stmt.kind == Kind::kFor) around_.push_back(&stmt);
      Walk(stmt.body);
      Walk(stmt.other);
      if (stmt.kind == Kind::kFor) around_.pop_back();
    }
  }

  // The values that the copies depend on, beside the packed loads' memory.
  // Nothing if they read any other memory.
  std::optional<std::vector<ExprPtr>> Inputs() const {
    VariableSet own = Assigned(copies_);
    for (const Variable* variable : Exposed(copies_)) own.erase(variable);
    own.insert(panel_);
    std::map<std::string, ExprPtr> inputs;
    size_t loads = 0;
    bool is_plain = true;
    VisitExprs(copies_, [&](const Expr& part) {
      if (part.kind == Expr::Kind::kLoad) ++loads;
      const bool is_input =
          part.kind == Expr::Kind::kInput ||
          (part.variable != nullptr && !own.contains(part.variable));
      if (!is_input) return;
      is_plain &= !IsFloat(part.type) && part.lanes == 1;
      inputs[KeyOf(Share(part))] = Cast(Type::kI64, Share(part));
    });
    if (!is_plain || loads != packed_.size()) return std::nullopt;
    const auto values = std::views::values(inputs);
    return std::vector(values.begin(), values.end());
  }

  void CopyUnlessKept() {
    std::optional<std::vector<ExprPtr>> args = Inputs();
    if (!args) {
      copies_.insert(copies_.begin(), Assign(panel_, Read(scratch_)));
      return;
    }
    args->insert(args->begin(), {Read(scratch_), bytes_, bytes_});
    const Variable* found = program_.AddTemporary(Type::kI64, "found");
    const ExprPtr is_full =
        Binary(Operator::kBitAnd, Read(found), Input("SLUICE_IS_FULL"));
    copies_ = {Assign(found, Call("SL_FIND_PANEL", Type::kI64, *args)),
               Assign(panel_, Cast(Type::kPointer, Read(found) - is_full)),
               If(Equal(is_full, Index(0)), std::move(copies_))};
  }

  // The loops around the load that it reads along, as the copy runs them. Their
  // values are their greatest counts.
  Stmts RowLoops(const ExprPtr& load) const {
    Stmts loops;
    for (const Stmt* loop : around_) {
      if (!Reads(load, {loop->variable})) continue;
      const ExprPtr& begin = loop->args[loop->args.size() - 2];
      const ExprPtr& end = loop->args.back();
      loops.push_back(For(loop->variable, begin, end, {}));
      loops.back().value = IsPointLoop(*loop) ? loop->value : end - begin;
    }
    return loops;
  }

  const Strip& AcrossWhich(const ExprPtr& load, const Stmts& loops) const {
    const Strip* across = nullptr;
    Visit(load, [&](const Expr& part) {
      if (strips_.contains(part.variable) &&
          std::ranges::count(loops, part.variable, &Stmt::variable) == 0)
        across = strips_.at(part.variable);
    });
    if (across == nullptr)
      throw std::logic_error("a packed load is the same for a whole strip");
    return *across;
  }

  ExprPtr AddBuffer(Expr source) {
    source.staging.is_packed = false;
    const ExprPtr load = Share(std::move(source));
    Stmts loops = RowLoops(load);
    const Strip& across = AcrossWhich(load, loops);
    ExprPtr row = Index(0);
    for (const Stmt& loop : loops)
      row = row * loop.value + (Read(loop.variable) - BeginOf(loop));
    return panel_ != nullptr ? CopyToPanel(load, loops, row, across)
                             : CopyToShared(load, loops.at(0), row, across);
  }

  // Transposes need long rows. Where an outer loop only goes on from the end of
  // the innermost, as over a filter's channels, the innermost does its part.
  static void JoinRuns(const Expr& load, Stmts& loops) {
    VariableSet counters;
    for (const Stmt& loop : loops) counters.insert(loop.variable);
    const ExprPtr size = Index(SizeOf(load.type));
    ExprPtr length = EndOf(loops.back()) - BeginOf(loops.back());
    ExprPtr joins;
    for (Stmt& loop : loops | std::views::reverse | std::views::drop(1)) {
      const ExprPtr slope = SlopeOf(load.args[0], loop.variable);
      if (!slope || Reads(slope, counters)) break;
      const ExprPtr count = EndOf(loop) - BeginOf(loop);
      const ExprPtr follows =
          AllOf({Less(Index(0), count), Equal(slope, length * size)});
      joins = joins ? AllOf({joins, follows}) : follows;
      loop.args[1] = Select(joins, BeginOf(loop) + Index(1), EndOf(loop));
      length = Select(joins, length * count, length);
    }
    loops.back().args[1] = BeginOf(loops.back()) + length;
  }

  ExprPtr CopyToPanel(const ExprPtr& load, Stmts& loops, const ExprPtr& row,
                      const Strip& across) {
    const ExprPtr size = Index(SizeOf(load->type));
    const ExprPtr address = Read(panel_) + bytes_ +
                            (row * across.size + Read(across.position)) * size;
    // Sizes stop just past the limit, so that their products cannot overflow.
    const ExprPtr too_many = Index(kMaxScratchBytes + 1);
    ExprPtr bytes = across.size * size;
    Stmt copy = Store(address, load, {});
    if (load->staging.is_transposed) JoinRuns(*load, loops);
    for (Stmt& loop : std::views::reverse(loops)) {
      bytes = Min(bytes * Min(loop.value, too_many), too_many);
      loop.body = ListOf(std::move(copy));
      copy = std::move(loop);
    }
    sizes_.push_back(
        Assign(program_.AddTemporary(Type::kI64, "bytes"), bytes_ + bytes));
    bytes_ = Read(sizes_.back().variable);

    const Variable* first = program_.AddTemporary(Type::kI64, "vector");
    const Variable* lane = program_.AddTemporary(Type::kI64, "l");
    const ExprPtr width = Index(across.width);
    Stmt& vectors = copies_.emplace_back(
        For(first, Index(0), Read(across.count),
            {For(lane, Index(0), width,
                 {Assign(across.position, Read(first) + Read(lane)), copy},
                 LoopKind::kLanes)},
            LoopKind::kRolled));
    vectors.step = width;
    return VectorLoad(load->type, address, 1);
  }

  ExprPtr CopyToShared(const ExprPtr& load, Stmt rows, const ExprPtr& row,
                       const Strip& across) {
    // A spare element in each row keeps a column's elements in different banks.
    const ExprPtr length = across.size + Index(1);
    const Variable* buffer = program_.AddArray(
        load->type, static_cast<int>((rows.value * length)->integer), "shared",
        Variable::Role::kShared);
    const ExprPtr index = row * length + Read(across.position);
    Stmt inner = For(across.position, Index(0), across.size, {});
    inner.value = across.size;
    // Neighbouring threads take neighbouring iterations of the inner loop.
    if (StrideOf(load->args[0], rows.variable, {rows.variable}) ==
        SizeOf(load->type))
      std::swap(rows, inner);
    inner.body = {SetElement(buffer, index, load)};
    rows.body = {inner};
    rows.loop_kind = LoopKind::kCooperative;
    Append(copies_, {Declare(buffer), rows});
    return Element(buffer, index);
  }

  // The allocation, and the place where a strip's panel is.
  const Variable* const scratch_;
  const Variable* const panel_;
  const std::map<const Variable*, const Strip*>& strips_;
  Program& program_;
  std::vector<const Stmt*> around_;
  // By key, what each load has become.
  std::map<std::string, ExprPtr> packed_;
  Stmts copies_;
  // The size of the panel so far, and the statements that compute it.
  ExprPtr bytes_ = Index(0);
  Stmts sizes_;
};

// Puts each position's value in its place, so that addresses show their
// strides.
void InlinePositions(Stmts& stmts) {
  for (size_t i = stmts.size(); i-- > 0;) {
    InlinePositions(stmts[i].body);
    InlinePositions(stmts[i].other);
    if (stmts[i].kind != Kind::kAssign ||
        stmts[i].variable->role != Variable::Role::kPosition)
      continue;
    const auto setting = stmts.begin() + static_cast<std::ptrdiff_t>(i);
    Stmts rest(std::make_move_iterator(setting + 1),
               std::make_move_iterator(stmts.end()));
    Substitute(rest, setting->variable, setting->value);
    stmts.resize(i);
    Append(stmts, std::move(rest));
  }
}

// A window of one tap, as in a 1x1 convolution, would start its loops again for
// every term. So if all inner loops of a tile's nest run once, the innermost
// takes the outermost's iterations.
void SkipSingleLoops(Stmt& nest, Stmts& ahead, Program& program) {
  std::vector<Stmt*> inner;
  for (Stmt* loop = &nest;
       loop->body.size() == 1 && loop->body[0].loop_kind == LoopKind::kRolled;)
    inner.push_back(loop = loop->body.data());
  const VariableSet changing = Assigned(Only(nest));
  const auto count = [](const Stmt& loop) {
    return EndOf(loop) - BeginOf(loop);
  };
  std::vector<ExprPtr> tests = {Less(Index(0), count(nest))};
  for (const Stmt* loop : inner) {
    if (BoundsUse(*loop, changing) || (loop->value && loop->value->integer > 1))
      return;
    tests.push_back(Equal(count(*loop), Index(1)));
  }
  if (inner.empty()) return;
  const Variable* skips = program.AddTemporary(Type::kI64, "skips");
  ahead.push_back(Assign(skips, Cast(Type::kI64, AllOf(tests))));
  Stmt& last = *inner.back();
  const ExprPtr taken = (Read(last.variable) - BeginOf(last)) * Read(skips);
  ReplaceExprs(last.body, [&](const Expr& part) -> ExprPtr {
    if (part.variable == nest.variable) return Share(part) + taken;
    return part.variable == last.variable ? Share(part) - taken : nullptr;
  });
  const ExprPtr others = (count(nest) - Index(1)) * Read(skips);
  last.args = {BeginOf(last), EndOf(last) + others};
  last.value = nullptr;
  nest.args = {BeginOf(nest), EndOf(nest) - others};
}

}  // namespace

void Pack(Kernel& kernel, Program& program) {
  std::map<const Variable*, const Strip*> strips;
  Visit(kernel.body, [&](const Stmt& stmt) {
    if (stmt.strip) strips[stmt.strip->position] = stmt.strip.get();
  });
  std::map<const Variable*, Packer> by_panel;
  Edit(kernel.body, [&](Stmt& stmt) {
    if (!stmt.strip || !stmt.strip->packs || IsPointLoop(stmt)) return;
    Packer packer(*stmt.strip, strips, program);
    packer.Run(stmt);
    by_panel.emplace(stmt.strip->panel, std::move(packer));
  });
  InlinePositions(kernel.body);
  ReplaceStmts(kernel.body, [&](Stmt stmt) {
    if (stmt.value && stmt.value->kind == Expr::Kind::kAllocate)
      return by_panel.at(stmt.variable).Allocation(stmt);
    Stmts out;
    if (stmt.loop_kind == LoopKind::kLanes) {
      for (Stmt& nest : stmt.body) {
        if (nest.loop_kind == LoopKind::kRolled)
          SkipSingleLoops(nest, out, program);
      }
      PrefetchGroups(stmt, program);
      TransposeRows(stmt, kernel, program);
    }
    out.push_back(std::move(stmt));
    return out;
  });
}

}  // namespace sluice::analyzer
