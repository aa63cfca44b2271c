// Finds what each pointer in a register may point into, whatever the order of
// statements and whichever call led there. A pointer that comes from memory or
// from an integer may point anywhere.
#include "analyzer/analysis/shared_state.h"

#include <map>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

// Objects, and the served function's parameters for their arrays. Null is
// anywhere.
using Pointees = std::set<const Variable*>;

class Search {
 public:
  explicit Search(const Program& program) : program_(program) {}

  WrittenState Run(const Function& served) {
    for (int i = 0; i < std::ssize(served.parameters); ++i) {
      places_[served.parameters[i]] = i;
      targets_[served.parameters[i]] = {served.parameters[i]};
    }
    Reach(served);
    while (state_.shared.empty() && std::exchange(changed_, false)) {
      for (const Function* function : std::vector(reached_)) {
        const auto look = [&](const Stmt& stmt) { Look(stmt, *function); };
        Visit(function->prologue, look);
        Visit(Only(function->body), look);
      }
    }
    return state_;
  }

 private:
  void Reach(const Function& function) {
    if (!results_.try_emplace(&function).second) return;
    reached_.push_back(&function);
    changed_ = true;
    if (!function.is_transparent || !function.is_structured)
      Share(function.location, "'" + function.name + "' is not understood");
  }

  void Share(const Location& at, const std::string& cause) {
    if (!state_.shared.empty()) return;
    state_.shared = at.file < 0 ? cause
                                : absl::StrCat(program_.files[at.file].name,
                                               ":", at.line, ": ", cause);
  }

  void Add(Pointees& to, const Pointees& from) {
    for (const Variable* target : from) changed_ |= to.insert(target).second;
  }

  Pointees TargetsOf(const ExprPtr& expr) {
    if (expr->type != Type::kPointer) return {nullptr};
    switch (expr->kind) {
      case Expr::Kind::kInteger:
        return expr->integer == 0 ? Pointees() : Pointees{nullptr};
      case Expr::Kind::kAddress:
        return {expr->variable};
      case Expr::Kind::kVariable:
        return targets_[expr->variable];
      case Expr::Kind::kField:
      case Expr::Kind::kCast:
        return TargetsOf(expr->args[0]);
      case Expr::Kind::kBinary:
        return expr->op == Operator::kAdd || expr->op == Operator::kSubtract
                   ? TargetsOf(expr->args[0])
                   : Pointees{nullptr};
      case Expr::Kind::kSelect: {
        Pointees either = TargetsOf(expr->args[1]);
        either.merge(TargetsOf(expr->args[2]));
        return either;
      }
      default:
        return {nullptr};
    }
  }

  void Write(const Stmt& stmt) {
    std::set<std::string> globals;
    for (const Variable* target : TargetsOf(stmt.address)) {
      if (target == nullptr) {
        Share(stmt.location, "it writes through a pointer that it may share");
      } else if (target->storage == Storage::kGlobalObject) {
        globals.insert(target->name);
      } else if (places_.contains(target)) {
        state_.parameters.insert(places_[target]);
      }
    }
    if (!globals.empty())
      Share(stmt.location, "it writes '" + *globals.begin() + "'");
  }

  void Call(const Stmt& call) {
    if (call.role == Stmt::Role::kFailsAssertion) return;
    const Function* callee = program_.FindFunction(call.name);
    if (callee == nullptr || callee->parameters.size() != call.args.size()) {
      return Share(call.location,
                   call.name.empty()
                       ? "a call through a pointer"
                       : "a call to '" + Program::SourceName(call.name) + "'");
    }
    Reach(*callee);
    for (size_t i = 0; i < call.args.size(); ++i)
      Add(targets_[callee->parameters[i]], TargetsOf(call.args[i]));
    for (const Variable* result : call.results)
      Add(targets_[result], results_[callee]);
  }

  void Look(const Stmt& stmt, const Function& function) {
    switch (stmt.kind) {
      case Kind::kAssign:
        return Add(targets_[stmt.variable], TargetsOf(stmt.value));
      case Kind::kStore:
      case Kind::kCopy:
      case Kind::kFill:
        return Write(stmt);
      case Kind::kCall:
        return Call(stmt);
      case Kind::kReturn:
        for (const ExprPtr& value : stmt.args) {
          if (value->type == Type::kPointer)
            Add(results_[&function], TargetsOf(value));
        }
        return;
      case Kind::kOpaque:
        // A switch hides nothing, and the rest that have roles end the process.
        if (stmt.role == Stmt::Role::kNone) Share(stmt.location, stmt.name);
        return;
      default:
        return;
    }
  }

  const Program& program_;
  std::map<const Variable*, int> places_;
  std::map<const Variable*, Pointees> targets_;
  std::map<const Function*, Pointees> results_;
  std::vector<const Function*> reached_;
  bool changed_ = false;
  WrittenState state_;
};

}  // namespace

WrittenState FindWrittenState(const Function& function,
                              const Program& program) {
  return Search(program).Run(function);
}

}  // namespace sluice::analyzer
