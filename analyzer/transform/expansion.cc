#include "analyzer/transform/expansion.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "analyzer/analysis/cost.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/transform/nest.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

// Less work than this is not worth passing through memory.
constexpr int64_t kLeastTermWeight = 8;
constexpr size_t kMaxSlices = 48;

// Moves variables and arrays of a region into slices.
class Slicer {
 public:
  Slicer(Region& region, std::vector<Slice>& slices, Program& program)
      : region_(region), slices_(slices), program_(program) {}

  void MoveArrays() {
    for (Scratch& scratch : FindScratch(region_, root())) {
      const int base = scratch.base;
      MoveArray(base).scratch = std::move(scratch);
    }
    for (int base = 0; base < std::ssize(region_.symbols); ++base) {
      if (region_.symbols[base].kind != Symbol::Kind::kPrivate) continue;
      const Variable* object = region_.symbols[base].object;
      const auto declares = [&](const Stmt& s) { return s.variable == object; };
      const auto declaration = std::ranges::find_if(root().body, declares);
      if (declaration == root().body.end() ||
          !region_.IsInvariant(declaration->size))
        continue;
      const ExprPtr bytes = declaration->size;
      const Stmts before = region_.body;
      MoveArray(base).bytes = bytes;
      std::erase_if(root().body, declares);
      // Its address is more than a way to its elements.
      if (Mentioned(region_.body).contains(object)) {
        region_.body = before;
        slices_.pop_back();
      }
    }
  }

  // `owner` is the innermost loop whose iterations have the variable to
  // themselves.
  void MoveVariable(const Variable* variable, int owner) {
    std::vector<int> loops = region_.loops[owner].outer;
    loops.push_back(owner);
    Access place = {
        .base = AddSymbol(Symbol::Kind::kSlice, Type::kPointer, variable->name),
        .size = Polynomial::Constant(SizeOf(variable->type)),
        .type = variable->type};
    Polynomial stride = place.size;
    for (const int loop : std::views::reverse(loops)) {
      const Loop& info = region_.loops[loop];
      place.offset = place.offset + Polynomial::Of(info.counter) * stride;
      if (loop != loops.front()) stride = stride * info.limits.front();
    }
    slices_.push_back({place.base, stride});
    MoveVariable(variable, place, region_.body);
  }

 private:
  Stmt& root() { return region_.body.back(); }

  int AddSymbol(Symbol::Kind kind, Type type, const std::string& name) {
    const int index = static_cast<int>(region_.symbols.size());
    const Variable* variable = program_.AddTemporary(type, name);
    region_.symbols.push_back({.kind = kind,
                               .expr = Read(variable),
                               .name = name,
                               .is_pure = true,
                               .is_memory_invariant = true});
    region_.symbol_of_variable[variable] = index;
    if (kind == Symbol::Kind::kSlice) region_.written_bases.insert(index);
    return index;
  }

  int AddAccess(Access access) {
    region_.accesses.push_back(std::move(access));
    return static_cast<int>(region_.accesses.size()) - 1;
  }

  Slice& MoveArray(int from) {
    const std::string name = region_.symbols[from].name;
    const int base = AddSymbol(Symbol::Kind::kSlice, Type::kPointer, name);
    const int stride =
        AddSymbol(Symbol::Kind::kParameter, Type::kI64, "stride");
    const Polynomial start =
        Polynomial::Of(region_.loops[root().loop].counter) *
        Polynomial::Of(stride);
    const ExprPtr pointer = Binary(Operator::kAdd, region_.symbols[base].expr,
                                   region_.ToExpr(start));
    const auto move = [&](int& index, ExprPtr& address) {
      if (index < 0 || region_.accesses[index].base != from) return false;
      Access access = region_.accesses[index];
      access.base = base;
      access.offset = access.offset + start;
      index = AddAccess(std::move(access));
      address = address->kind == Expr::Kind::kBinary
                    ? Binary(Operator::kAdd, pointer, address->args[1])
                    : pointer;
      return true;
    };
    const Replacer loads = [&](const Expr& load) -> ExprPtr {
      if (load.access < 0) return nullptr;
      int index = load.access;
      ExprPtr address = Replace(load.args[0], loads);
      return move(index, address)
                 ? Load(load.type, address, load.location, index)
                 : nullptr;
    };
    ReplaceExprs(region_.body, loads);
    Edit(region_.body, [&](Stmt& stmt) {
      move(stmt.access, stmt.address);
      move(stmt.source_access, stmt.value);
    });
    return slices_.emplace_back(Slice{base, Polynomial::Of(stride), stride});
  }

  void MoveVariable(const Variable* variable, Access place, Stmts& stmts) {
    const ExprPtr address =
        Binary(Operator::kAdd, region_.symbols[place.base].expr,
               region_.ToExpr(place.offset));
    std::erase_if(stmts, [&](const Stmt& stmt) {
      return stmt.kind == Kind::kDeclare && stmt.variable == variable;
    });
    for (Stmt& stmt : stmts) {
      place.location = stmt.location;
      EditOperands(stmt, [&](const ExprPtr& operand) {
        return Replace(operand, [&](const Expr& part) -> ExprPtr {
          if (part.variable != variable) return nullptr;
          return Load(variable->type, address, stmt.location, AddAccess(place));
        });
      });
      if (stmt.variable == variable) {
        stmt = Store(address, stmt.value, stmt.location);
        stmt.access = AddAccess(place);
        region_.accesses.back().writes = true;
      }
      Access inside = place;
      if (IsLoop(stmt)) inside.loops.push_back(stmt.loop);
      for (Stmts* part : {&stmt.head, &stmt.body, &stmt.other})
        MoveVariable(variable, inside, *part);
    }
  }

  Region& region_;
  std::vector<Slice>& slices_;
  Program& program_;
};

// Parts the *ordered* statements, which share something with other iterations
// of the outermost loop, from the others.
class Separator {
 public:
  Separator(Dependences& dependences, const VariableSet& in_order,
            Program& program)
      : dependences_(dependences),
        region_(dependences.region()),

        program_(program) {
    const Stmt& root = region_.body.back();
    states_.push_back(
        {in_order, SharedAccesses(root, Only(root), dependences)});
    // An inner loop's order counts too, where a nest in it has no part in that,
    // as a distance has none in the search for the least.
    Visit(root.body, [&](const Stmt& loop) {
      if (!IsOpen(loop) || !Any(loop.body, IsLoop)) return;
      const SharedState state = {SharedVariables(loop, dependences),
                                 SharedAccesses(loop, Only(loop), dependences)};
      if (std::ranges::any_of(loop.body, [&](const Stmt& stmt) {
            return IsLoop(stmt) && !state.IsUsedBy(stmt);
          })) {
        states_.push_back(state);
      }
    });
  }

  // Gives the variables that pass between the two kinds, with their owners.
  std::map<const Variable*, int, ById> Run(Stmt& root) {
    root.body = Separate(std::move(root.body), root.loop);
    FindCrossing(root.body);
    std::map<const Variable*, int, ById> owners;
    Visit(Only(root), [&](const Stmt& stmt) {
      if (dependences_.IsDefinition(stmt)) crossing_.erase(stmt.variable);
    });
    Visit(Only(root), [&](const Stmt& loop) {
      if (!IsOpen(loop)) return;
      for (const Variable* variable : crossing_) {
        const bool is_owner = made_.contains(variable)
                                  ? made_.at(variable) == loop.loop
                                  : dependences_.IsPrivate(variable, loop.loop);
        if (is_owner && region_.SymbolOf(variable) < 0 &&
            variable->storage == Storage::kRegister) {
          owners[variable] = loop.loop;
        }
      }
    });
    return owners;
  }

  bool has_cut_branch() const { return has_cut_branch_; }

 private:
  // Whether its iterations can be numbered ahead, as can those around it.
  bool IsOpen(const Stmt& stmt) const {
    const auto is_fixed = [&](int loop) {
      return region_.HasInvariantLimits(loop) && !region_.loops[loop].breaks;
    };
    return stmt.kind == Kind::kFor && is_fixed(stmt.loop) &&
           std::ranges::all_of(region_.loops[stmt.loop].outer, is_fixed);
  }

  bool IsOrdered(const auto& code) const {
    return states_.front().IsUsedBy(code);
  }

  // Such a value costs less to work out again than to pass through memory.
  bool ReadsOnlyCounters(const ExprPtr& value) const {
    return !Any(value, [&](const Expr& part) {
      return IsFloat(part.type) || ReadsMemory(part) ||
             (part.variable != nullptr && region_.SymbolOf(part.variable) < 0);
    });
  }

  ExprPtr Hold(const ExprPtr& value, int loop, Stmts& out) {
    const Variable* term = program_.AddTemporary(value->type, "term");
    made_[term] = loop;
    out.push_back(Assign(term, value));
    return Read(term);
  }

  // Computes the heavy parts that need no order ahead, in `out`.
  ExprPtr WithoutTerms(const ExprPtr& expr, int loop, Stmts& out) {
    if (!IsOrdered(expr)) {
      return Weight(expr) >= kLeastTermWeight ? Hold(expr, loop, out) : expr;
    }
    if (expr->args.empty() || expr->kind == Expr::Kind::kLoad) return expr;

    std::vector<ExprPtr> args = expr->args;
    for (size_t i = 0; i < (IsLazy(*expr) ? 1 : args.size()); ++i)
      args[i] = WithoutTerms(args[i], loop, out);
    return WithArgs(*expr, std::move(args));
  }

  // Makes a branch of each run of one kind, if some unordered run is heavy.
  void SeparateBranch(Stmt branch, int loop, Stmts& out) {
    const Stmts then = Separate(branch.body, loop);
    const Stmts otherwise = Separate(branch.other, loop);
    double work = 0;
    for (const Stmts* arm : {&then, &otherwise}) {
      for (const Stmt& stmt : *arm)
        work += IsOrdered(stmt) ? 0 : TypicalWork(region_, Only(stmt));
    }
    if (work < kLeastTermWeight) {
      branch.value = WithoutTerms(branch.value, loop, out);
      return out.push_back(std::move(branch));
    }
    has_cut_branch_ = true;
    ExprPtr fails = Unary(Operator::kNot, branch.value);
    if (!ReadsOnlyCounters(fails)) fails = Hold(fails, loop, out);
    for (const Stmts* arm : {&then, &otherwise}) {
      for (size_t i = 0; i < arm->size(); ++i) {
        if (i == 0 || IsOrdered((*arm)[i]) != IsOrdered((*arm)[i - 1]))
          out.push_back(
              If(arm == &then ? Unary(Operator::kNot, fails) : fails, {}));
        out.back().body.push_back((*arm)[i]);
      }
    }
  }

  Stmts Separate(Stmts stmts, int loop) {
    Stmts out;
    for (Stmt& stmt : stmts) {
      if (IsOrdered(stmt) && stmt.kind == Kind::kIf) {
        SeparateBranch(std::move(stmt), loop, out);
        continue;
      }
      if (IsOpen(stmt)) {
        stmt.body = Separate(std::move(stmt.body), stmt.loop);
      } else if (IsOrdered(stmt) &&
                 (stmt.kind == Kind::kAssign || stmt.kind == Kind::kStore)) {
        stmt.value = WithoutTerms(stmt.value, loop, out);
      }
      out.push_back(std::move(stmt));
    }
    return out;
  }

  void FindCrossing(StmtSpan stmts) {
    for (const Stmt& stmt : stmts) {
      if (stmt.kind == Kind::kDeclare || dependences_.IsDefinition(stmt))
        continue;
      if (IsOpen(stmt)) {
        // A nest that writes memory may be tiled once it stands alone.
        const bool is_apart =
            std::ranges::any_of(OutermostLoops(stmt.body), [](auto* inner) {
              return Any(inner->body,
                         [](const Stmt& s) { return s.address != nullptr; });
            });
        run_ += is_apart ? 1 : 0;
        FindCrossing(stmt.body);
        run_ += is_apart ? 1 : 0;
        continue;
      }
      std::vector<bool> bound;
      bound.reserve(states_.size());
      for (const SharedState& state : states_)
        bound.push_back(state.IsUsedBy(stmt));
      if (std::exchange(bound_, bound) != bound) ++run_;
      VariableSet used = Mentioned(Only(stmt));
      used.merge(Assigned(Only(stmt)));
      for (const Variable* variable : used) {
        if (first_run_.emplace(variable, run_).first->second != run_)
          crossing_.insert(variable);
      }
    }
  }

  Dependences& dependences_;
  const Region& region_;

  Program& program_;
  // By loop, the outermost first.
  std::vector<SharedState> states_;
  // New variables, and the loops that they stand in.
  std::map<const Variable*, int> made_;
  // A run is neighbouring statements that use the same loops' shared state.
  int run_ = 0;
  std::vector<bool> bound_;
  std::map<const Variable*, int> first_run_;
  VariableSet crossing_;
  bool has_cut_branch_ = false;
};

// Moves each declaration of a scalar to just before the first statement that
// needs it, so that it ties no others together.
void SinkDeclarations(Stmts& stmts) {
  for (size_t i = stmts.size(); i-- > 0;) {
    if (stmts[i].kind == Kind::kFor) SinkDeclarations(stmts[i].body);
    if (stmts[i].kind != Kind::kDeclare || stmts[i].size) continue;
    for (size_t at = i; at + 1 < stmts.size(); ++at) {
      const StmtSpan next = Only(stmts[at + 1]);
      if (Mentioned(next).contains(stmts[at].variable) ||
          Assigned(next).contains(stmts[at].variable)) {
        break;
      }
      std::swap(stmts[at], stmts[at + 1]);
    }
  }
}

}  // namespace

std::optional<Expansion> Expand(const Region& region,
                                const VariableSet& in_order, Program& program) {
  Expansion expansion;
  Region arrays = region;
  Slicer(arrays, expansion.slices, program).MoveArrays();

  Region expanded = arrays;
  Dependences dependences(arrays);
  Separator separator(dependences, in_order, program);
  const auto owners = separator.Run(expanded.body.back());
  if (expansion.slices.size() + owners.size() > kMaxSlices) return std::nullopt;
  Slicer slicer(expanded, expansion.slices, program);
  for (const auto& [variable, owner] : owners)
    slicer.MoveVariable(variable, owner);
  if (expansion.slices.empty() && !separator.has_cut_branch())
    return std::nullopt;
  SinkDeclarations(expanded.body);
  expansion.analysis = std::make_unique<LoopAnalysis>(std::move(expanded));
  return expansion;
}

}  // namespace sluice::analyzer
