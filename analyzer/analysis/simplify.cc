#include "analyzer/analysis/simplify.h"

#include <algorithm>
#include <map>
#include <utility>

#include "analyzer/analysis/liveness.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

// Renames variables so that each stands for one web: definitions that reach a
// common use. The tree is walked twice, first to join and then to rename, and
// numbers its definitions in the same order both times.
class WebSplitter {
 public:
  WebSplitter(Region& region, Program& program)
      : region_(region), program_(program) {}

  void Run() {
    Pass();
    for (const Variable* result : region_.computed_results) Use(result);
    // The webs that cross the region's border keep their variables.
    for (const Variable* result : region_.computed_results) {
      Join(Reaching(state_, result), Entry(result));
    }
    for (const auto& [variable, node] : entries_) {
      if (nodes_[node].is_used || region_.computed_results.contains(variable)) {
        names_[Root(node)] = variable;
        taken_.insert(variable);
      }
    }
    renaming_ = true;
    Pass();
  }

 private:
  using State = std::map<const Variable*, int, ById>;
  struct Node {
    int parent = 0;
    // For a merge of control flow: the definitions that meet there.
    std::vector<int> inputs;
    bool is_used = false;
  };

  void Pass() {
    next_ = 0;
    state_.clear();
    entries_.clear();
    Walk(region_.body);
  }

  int NewNode() {
    if (next_ == static_cast<int>(nodes_.size())) nodes_.push_back({next_});
    return next_++;
  }
  int Root(int node) {
    while (nodes_[node].parent != node) node = nodes_[node].parent;
    return node;
  }
  void Join(int a, int b) { nodes_[Root(a)].parent = Root(b); }

  int Entry(const Variable* variable) {
    const auto [entry, is_new] = entries_.emplace(variable, 0);
    if (is_new) entry->second = NewNode();
    return entry->second;
  }
  int Reaching(const State& state, const Variable* variable) {
    return state.contains(variable) ? state.at(variable) : Entry(variable);
  }
  void AddInput(int merge, int input) {
    if (renaming_) return;
    nodes_[merge].inputs.push_back(input);
    if (nodes_[merge].is_used) Feed(input, merge);
  }
  void Feed(int input, int merge) {
    Join(input, merge);
    MarkUsed(input);
  }
  void MarkUsed(int node) {
    if (std::exchange(nodes_[node].is_used, true)) return;
    for (const int input : nodes_[node].inputs) Feed(input, node);
  }

  const Variable* Name(const Variable* variable, int node) {
    if (!renaming_) return variable;
    const Variable*& name = names_[Root(node)];
    if (name == nullptr) {
      name = taken_.insert(variable).second ? variable
                                            : program_.AddVariable(*variable);
    }
    return name;
  }
  const Variable* Use(const Variable* variable) {
    const int node = Reaching(state_, variable);
    MarkUsed(node);
    return Name(variable, node);
  }

  void UseOperands(Stmt& stmt) {
    EditOperands(stmt, [&](const ExprPtr& operand) {
      return Replace(operand, [&](const Expr& part) -> ExprPtr {
        if (part.kind != Expr::Kind::kVariable) return nullptr;
        return Read(Use(part.variable));
      });
    });
  }

  void Merge(const State& other, const VariableSet& variables) {
    for (const Variable* variable : variables) {
      const int merge = NewNode();
      AddInput(merge, Reaching(state_, variable));
      AddInput(merge, Reaching(other, variable));
      state_[variable] = merge;
    }
  }

  // Without the variables that stand for symbols.
  VariableSet AssignedBy(const Stmt& stmt) const {
    VariableSet assigned = Assigned(Only(stmt));
    std::erase_if(assigned, [&](auto* v) { return region_.SymbolOf(v) >= 0; });
    return assigned;
  }

  void WalkLoop(Stmt& stmt) {
    const VariableSet assigned = AssignedBy(stmt);
    if (stmt.kind == Kind::kFor) UseOperands(stmt);
    Merge(State(state_), assigned);
    const State top = state_;
    State exit = top;
    std::vector<State> outer_breaks = std::exchange(breaks_, {});
    if (!stmt.tests_first) Walk(stmt.body);
    if (stmt.kind == Kind::kLoop) {
      Walk(stmt.head);
      UseOperands(stmt);
      exit = state_;
    }
    if (stmt.tests_first) Walk(stmt.body);
    for (const Variable* variable : assigned) {
      AddInput(top.at(variable), state_.at(variable));
    }
    state_ = exit;
    for (const State& broken : breaks_) Merge(broken, assigned);
    breaks_ = std::move(outer_breaks);
  }

  void Walk(Stmts& stmts) {
    for (Stmt& stmt : stmts) {
      if (IsLoop(stmt)) {
        WalkLoop(stmt);
        continue;
      }
      UseOperands(stmt);
      if (stmt.kind == Kind::kIf) {
        const VariableSet assigned = AssignedBy(stmt);
        State other = state_;
        Walk(stmt.body);
        std::swap(other, state_);
        Walk(stmt.other);
        Merge(other, assigned);
      } else if (stmt.kind == Kind::kBreak) {
        breaks_.push_back(state_);
      } else if (stmt.variable != nullptr &&
                 stmt.variable->storage == Storage::kRegister) {
        const int node = state_[stmt.variable] = NewNode();
        stmt.variable = Name(stmt.variable, node);
      }
    }
  }

  Region& region_;
  Program& program_;
  std::vector<Node> nodes_;
  int next_ = 0;
  State state_;
  State entries_;
  std::vector<State> breaks_;
  bool renaming_ = false;
  std::map<int, const Variable*> names_;
  VariableSet taken_;
};

// Replaces one private object by a register for each element, if it can.
bool Scalarize(Region& region, int base, Program& program) {
  const Variable* object = region.symbols[base].object;
  const auto is_ours = [&](int access) {
    return access >= 0 && region.accesses[access].base == base;
  };
  const auto offset_of = [&](int access) {
    return region.accesses[access].offset.AsConstant().value_or(-1);
  };
  const auto clears_all = [&](const Stmt& stmt) {
    return stmt.kind == Kind::kFill && is_ours(stmt.access) &&
           offset_of(stmt.access) == 0 &&
           region.accesses[stmt.access].size.AsConstant() == object->bytes &&
           IsInteger(stmt.value, 0);
  };
  std::set<int> scalar_accesses;
  VisitExprs(region.body,
             [&](const Expr& e) { scalar_accesses.insert(e.access); });
  Visit(region.body, [&](const Stmt& stmt) {
    if (stmt.kind == Kind::kStore) scalar_accesses.insert(stmt.access);
  });
  std::map<int64_t, const Variable*> elements;
  for (const int access : scalar_accesses) {
    if (!is_ours(access)) continue;
    const Type type = region.accesses[access].type;
    const int64_t offset = offset_of(access);
    if (offset < 0 || offset % SizeOf(type) != 0 ||
        (!elements.empty() && elements.begin()->second->type != type)) {
      return false;
    }
    if (!elements.contains(offset)) {
      elements[offset] = program.AddTemporary(type, object->name);
    }
  }

  Stmts body = region.body;
  ReplaceExprs(body, [&](const Expr& expr) -> ExprPtr {
    return is_ours(expr.access) ? Read(elements[offset_of(expr.access)])
                                : nullptr;
  });
  ReplaceStmts(body, [&](Stmt stmt) -> Stmts {
    if (stmt.kind == Kind::kStore && is_ours(stmt.access))
      return {Assign(elements[offset_of(stmt.access)], stmt.value)};
    if (stmt.variable != object && !clears_all(stmt))
      return ListOf(std::move(stmt));
    Stmts zeros;
    for (const auto& [offset, element] : elements)
      zeros.push_back(Assign(element, Zero(element->type)));
    return zeros;
  });
  if (Mentioned(body).contains(object)) return false;
  region.body = std::move(body);
  return true;
}

// Adds what the statements need to `needed`, and says whether they do anything.
bool MarkNeeded(StmtSpan stmts, VariableSet& needed) {
  bool any = false;
  for (const Stmt& stmt : stmts) {
    bool matters = MarkNeeded(stmt.head, needed);
    matters |= MarkNeeded(stmt.body, needed);
    matters |= MarkNeeded(stmt.other, needed);
    if (stmt.kind == Kind::kAssign || stmt.kind == Kind::kDeclare) {
      matters = needed.contains(stmt.variable);
    } else if (stmt.kind != Kind::kIf && stmt.kind != Kind::kFor) {
      matters = true;
    }
    if (!matters) continue;
    any = true;
    for (const ExprPtr& operand : Operands(stmt))
      needed.merge(Mentioned(operand));
  }
  return any;
}

void Sweep(Stmts& stmts, const VariableSet& needed) {
  for (Stmt& stmt : stmts) {
    for (Stmts* part : {&stmt.head, &stmt.body, &stmt.other})
      Sweep(*part, needed);
  }
  std::erase_if(stmts, [&](const Stmt& stmt) {
    if (stmt.kind == Kind::kIf || stmt.kind == Kind::kFor) {
      return stmt.body.empty() && stmt.other.empty();
    }
    return stmt.variable != nullptr && !needed.contains(stmt.variable);
  });
}

}  // namespace

void DropDeadCode(Stmts& stmts, VariableSet needed) {
  size_t known = 0;
  do {
    known = needed.size();
    MarkNeeded(stmts, needed);
  } while (needed.size() != known);
  Sweep(stmts, needed);
}

void Simplify(Region& region, Program& program) {
  const auto tidy = [&] {
    WebSplitter(region, program).Run();
    DropDeadCode(region.body, region.computed_results);
  };
  tidy();
  bool changed = false;
  for (int base = 0; base < static_cast<int>(region.symbols.size()); ++base) {
    changed |= region.symbols[base].kind == Symbol::Kind::kPrivate &&
               region.IsWritten(base) && Scalarize(region, base, program);
  }
  if (changed) tidy();
}

}  // namespace sluice::analyzer
