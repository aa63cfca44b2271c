#include "analyzer/analysis/inline.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <utility>

#include "analyzer/analysis/promote.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

bool EndsWith(const Stmts& stmts, Kind jump) {
  if (stmts.empty()) return false;
  const Stmt& last = stmts.back();
  return last.kind == jump ||
         (last.kind == Kind::kIf && EndsWith(last.body, jump) &&
          EndsWith(last.other, jump));
}

// Moves what follows a conditional jump into the arm that does not jump. Where
// both arms can go on, `skip` records whether one jumped.
Stmts Nest(Stmts stmts, Kind jump, const Variable* skip) {
  for (auto at = stmts.begin(); at != stmts.end(); ++at) {
    if (!Jumps(Only(*at), jump)) continue;
    Stmts rest(std::make_move_iterator(at + 1),
               std::make_move_iterator(stmts.end()));
    stmts.erase(at + 1, stmts.end());
    Stmt& last = stmts.back();
    if (last.kind == jump) {
      last = Assign(skip, Integer(Type::kI32, 1));
      break;
    }
    if (EndsWith(last.body, jump)) {
      Append(last.other, std::exchange(rest, {}));
    } else if (EndsWith(last.other, jump)) {
      Append(last.body, std::exchange(rest, {}));
    }
    last.body = Nest(std::move(last.body), jump, skip);
    last.other = Nest(std::move(last.other), jump, skip);
    if (!rest.empty()) {
      stmts.push_back(If(Unary(Operator::kNot, Read(skip)),
                         Nest(std::move(rest), jump, skip)));
    }
    break;
  }
  return stmts;
}

// Before each return, assigns its value to `results`.
void AssignResults(Stmts& stmts, const std::vector<const Variable*>& results) {
  ReplaceStmts(stmts, [&](Stmt stmt) {
    Stmts out;
    if (stmt.kind == Kind::kReturn && stmt.args.size() == results.size()) {
      for (size_t i = 0; i < results.size(); ++i)
        out.push_back(Assign(results[i], stmt.args[i], stmt.location));
    }
    out.push_back(std::move(stmt));
    return out;
  });
}

// An exit stands for all that is sure to lead to it, such as a message.
void ShortenExit(Stmts& stmts) {
  if (stmts.empty() || stmts.back().kind != Kind::kExit) return;
  auto first = stmts.end() - 1;
  const auto jumps = [](const Stmt& stmt) {
    return Jumps(Only(stmt), Kind::kBreak) ||
           Jumps(Only(stmt), Kind::kContinue) ||
           Jumps(Only(stmt), Kind::kReturn);
  };
  while (first != stmts.begin() && !jumps(*(first - 1))) --first;
  stmts.erase(first, stmts.end() - 1);
}

// `made` points to an object that the function constructs, or is null.
bool WritesOutside(const Stmt& stmt, const Variable* made) {
  const Expr* base = stmt.address.get();
  if (base == nullptr) return false;
  while (base->kind == Expr::Kind::kField ||
         base->kind == Expr::Kind::kBinary) {
    base = base->args[0].get();
  }
  if (made != nullptr && base->variable == made) return false;
  return base->kind != Expr::Kind::kAddress ||
         base->variable->storage != Storage::kLocalObject;
}

bool Fits(const Stmt& call, const Function& callee) {
  return std::ranges::equal(call.args, callee.parameters, {}, &Expr::type,
                            &Variable::type) &&
         std::ranges::equal(call.results, callee.result_types, {},
                            &Variable::type);
}

bool IsOpaque(const Stmt& stmt) { return stmt.kind == Kind::kOpaque; }

Inliner::Missing MissingIn(StmtSpan expanded) {
  std::set<std::string> names;
  const Stmt* const other = Find(expanded, [&](const Stmt& stmt) {
    names.insert(stmt.missing.begin(), stmt.missing.end());
    return IsOpaque(stmt) && stmt.missing.empty();
  });
  return other == nullptr ? Inliner::Missing(std::move(names)) : std::nullopt;
}

// Library code stands where the user called it.
void Relocate(Stmts& stmts, Location location) {
  Edit(stmts, [&](Stmt& stmt) { stmt.location = location; });
  const Replacer relocate = [&](const Expr& expr) -> ExprPtr {
    return expr.kind == Expr::Kind::kLoad
               ? Load(expr.type, Replace(expr.args[0], relocate), location)
               : nullptr;
  };
  ReplaceExprs(stmts, relocate);
}

// A label, and the statements up to the next one.
struct Case {
  // Null for the default.
  ExprPtr constant;
  Stmts stmts;
};

// False if one case declares an object that the next could use.
bool AddCases(const Stmt& child, std::vector<Case>& cases) {
  if (child.body.size() == 1 && child.body[0].role == Stmt::Role::kCase) {
    cases.push_back({child.body[0].value, {}});
    return AddCases(child.body[0].body[0], cases);
  }
  if (cases.empty()) return child.body.empty();
  cases.back().stmts.push_back(child);
  return child.site->form != Site::Form::kDeclaration ||
         !Any(child.body, [](const Stmt& stmt) {
           return stmt.kind == Kind::kOpaque || stmt.size != nullptr;
         });
}

bool FallsThrough(const Stmts& stmts) {
  if (stmts.empty()) return true;
  const Kind last = stmts.back().kind;
  return last != Kind::kBreak && last != Kind::kContinue &&
         last != Kind::kReturn && last != Kind::kExit;
}

}  // namespace

Stmts Inliner::Expand(StmtSpan stmts) {
  Stmts out = Unfold(stmts);
  Tidy(out);
  const Stmt* reader = Find(out, [](const Stmt& stmt) {
    return AnyOperand(
        stmt, [](const Expr& part) { return part.bytes == kUnknownLayout; });
  });
  if (reader != nullptr) {
    out.push_back(Opaque("a lambda whose captures the compiler lays out",
                         reader->location));
  }
  return out;
}

Inliner::Missing Inliner::MissingFrom(StmtSpan stmts) {
  return MissingIn(Unfold(stmts));
}

Inliner::Missing Inliner::MissingFrom(const Function& function) {
  return Summarise(function).missing;
}

void Inliner::Tidy(Stmts& stmts) {
  const bool is_hopeless = std::ranges::any_of(stmts, [](const Stmt& stmt) {
    return IsOpaque(stmt) && stmt.touches_memory;
  });
  if (!is_hopeless && std::ranges::any_of(program_.units, &Unit::is_cxx)) {
    Promote(stmts, program_);
  }
}

Stmts Inliner::Unfold(StmtSpan stmts) {
  Stmts out;
  for (const Stmt& stmt : stmts) {
    if (stmt.kind == Kind::kBlock) {
      Append(out, Unfold(stmt.body));
    } else if (stmt.role == Stmt::Role::kNeverReturns ||
               stmt.role == Stmt::Role::kFailsAssertion) {
      out.push_back(MakeStmt(Kind::kExit, stmt.location));
      // A program's own handler could see what later iterations wrote.
      if (program_.FindFunction(kAssertionHandler) == nullptr)
        out.back().role = stmt.role;
    } else if (stmt.role == Stmt::Role::kSwitch) {
      Append(out, ExpandSwitch(stmt));
    } else if (stmt.role == Stmt::Role::kSwitchBreak) {
      out.push_back(MakeStmt(Kind::kBreak, stmt.location));
    } else if (stmt.kind == Kind::kCall && stmt.value) {
      ExpandIndirectCall(stmt, out);
    } else if (stmt.kind == Kind::kCall) {
      ExpandCall(stmt, out);
    } else if (stmt.kind == Kind::kIf) {
      out.push_back(If(stmt.value, Unfold(stmt.body), Unfold(stmt.other)));
    } else if (stmt.kind == Kind::kLoop) {
      Stmt loop = MakeStmt(Kind::kLoop, stmt.location);
      loop.loop = stmt.loop;
      loop.tests_first = stmt.tests_first;
      loop.value = stmt.value;
      loop.head = Unfold(stmt.head);
      loop.body = RemoveJumps(Unfold(stmt.body), Kind::kContinue);
      loop.other = Unfold(stmt.other);
      const bool runs_once =
          !loop.tests_first && loop.head.empty() && IsInteger(loop.value, 0);
      if (runs_once) {
        Append(out, RemoveJumps(std::move(loop.body), Kind::kBreak));
      } else {
        out.push_back(std::move(loop));
      }
    } else if (IsOpaque(stmt) && stmt.facility == Facility::kNone) {
      out.push_back(Opaque(stmt.name, stmt.location));
      out.back().touches_memory = stmt.touches_memory;
      out.back().results = stmt.results;
    } else {
      out.push_back(stmt);
    }
    if (!out.empty() && out.back().kind == Kind::kExit) break;
  }
  ShortenExit(out);
  return out;
}

// Tests the pointer against each function that it may point to.
void Inliner::ExpandIndirectCall(const Stmt& call, Stmts& out) {
  const Variable* pointer = program_.AddTemporary(Type::kPointer);
  Stmts chain = {MakeStmt(Kind::kExit, call.location)};
  int targets = 0;
  for (const auto& [name, address] : program_.pointed_to) {
    const Function* callee = program_.FindFunction(name);
    if (callee == nullptr || !Fits(call, *callee)) continue;
    Stmt direct = call;
    direct.name = name;
    direct.value = nullptr;
    Stmts body;
    ExpandCall(direct, body);
    if (!body.empty() && body.back().kind == Kind::kOpaque) continue;
    if (++targets > kMaxCallTargets) break;
    chain = {If(Binary(Operator::kEqual, Read(pointer), AddressOf(address)),
                std::move(body), std::move(chain))};
  }
  if (targets == 0 || targets > kMaxCallTargets) {
    out.push_back(Opaque("a call through a pointer", call.location));
    out.back().results = call.results;
    return;
  }
  out.push_back(Assign(pointer, call.value));
  Append(out, std::move(chain));
}

Stmts Inliner::RemoveJumps(Stmts stmts, Kind jump) {
  if (!Jumps(stmts, jump)) return stmts;
  const Variable* skip = program_.AddTemporary(Type::kI32);
  Stmts out = {Assign(skip, Integer(Type::kI32, 0))};
  Append(out, Nest(std::move(stmts), jump, skip));
  return out;
}

const Inliner::Summary& Inliner::Summarise(const Function& function) {
  const auto [entry, is_new] = summaries_.try_emplace(&function);
  if (!is_new) return entry->second;
  entry->second.obstacle = "calls itself";

  Summary summary;
  Stmts body = Unfold(function.prologue);
  Append(body, Unfold(Only(function.body)));
  const bool returns_from_loop = Any(body, [](const Stmt& stmt) {
    return IsLoop(stmt) && Jumps(stmt.body, Kind::kReturn);
  });
  if (!returns_from_loop) {
    std::vector<const Variable*> results;
    Stmt end = MakeStmt(Kind::kReturn);
    for (const Type type : function.result_types) {
      results.push_back(program_.AddTemporary(type));
      body.insert(body.begin(), Declare(results.back()));
      end.args.push_back(Read(results.back()));
    }
    AssignResults(body, results);
    body = RemoveJumps(std::move(body), Kind::kReturn);
    body.push_back(std::move(end));
    PromotePuns(body, program_);
    Tidy(body);
  }
  const Variable* made =
      function.constructs ? function.parameters.front() : nullptr;
  Visit(body, [&](const Stmt& stmt) {
    ++summary.size;
    summary.reads_memory |= stmt.kind == Kind::kCopy;
    summary.writes_memory |= WritesOutside(stmt, made);
  });
  summary.reads_memory |= AnyExpr(body, ReadsMemory);
  const Stmt* opaque = Find(body, [&](const Stmt& stmt) {
    return IsOpaque(stmt) && (stmt.touches_memory || !is_for_waits_);
  });
  if (function.is_transparent && function.is_structured &&
      summary.size <= kMaxInlinedStatements && !returns_from_loop) {
    summary.missing = MissingIn(body);
  }
  if (opaque != nullptr) {
    // The innermost cause is the one that the user can act on.
    const size_t call = opaque->name.rfind("a call to '");
    const bool is_nested = call != std::string::npos &&
                           opaque->name.find(", which ") != std::string::npos;
    summary.obstacle = is_nested ? "leads to " + opaque->name.substr(call)
                                 : "has " + opaque->name;
  } else if (!function.is_transparent || !function.is_structured) {
    summary.obstacle = "has a signature or attribute that is not understood";
  } else if (summary.size > kMaxInlinedStatements) {
    summary.obstacle = "is too large to analyse";
  } else if (returns_from_loop) {
    summary.obstacle = "returns from inside a loop";
  } else {
    summary.body = std::move(body);
  }
  return entry->second = std::move(summary);
}

void Inliner::ExpandCall(const Stmt& call, Stmts& out) {
  const auto refuse = [&](const std::string& why) {
    out.push_back(Opaque("a call to '" + Program::SourceName(call.name) + "'" +
                             (why.empty() ? "" : ", which " + why),
                         call.location));
    out.back().results = call.results;
  };
  const Function* callee = program_.FindFunction(call.name);
  if (callee == nullptr) {
    refuse("");
    if (call.name == "__errno_location") out.back().name = "a use of errno";
    if (Program::IsSymbol(call.name)) out.back().missing = {call.name};
    return;
  }
  const Summary& summary = Summarise(*callee);
  const bool is_library = callee->location.file < 0;
  if (summary.obstacle) {
    refuse(is_library ? "" : *summary.obstacle);
    if (const Missing& names = summary.missing)
      out.back().missing.assign(names->begin(), names->end());
    return;
  }
  if (!Fits(call, *callee)) return refuse("takes arguments of other types");
  if (call.unsequenced && !call.only_feeds_loads && summary.writes_memory) {
    return refuse("writes memory at a point that the compiler chooses");
  }
  if (call.beside_write && summary.reads_memory) {
    return refuse("reads memory at a point that the compiler chooses");
  }

  std::map<const Variable*, const Variable*> copies;
  const auto copy = [&](const Variable* variable) {
    if (variable->storage == Storage::kGlobalObject) return variable;
    const Variable*& made = copies[variable];
    if (made == nullptr) {
      Variable* added = program_.AddVariable(*variable);
      if (added->role == Variable::Role::kPlain)
        added->role = Variable::Role::kTransient;
      made = added;
    }
    return made;
  };
  for (size_t i = 0; i < call.args.size(); ++i) {
    out.push_back(Assign(copy(callee->parameters[i]), call.args[i]));
  }
  Stmts body = summary.body;
  Rename(body, copy);
  if (is_library) Relocate(body, call.location);
  Append(out, std::move(body));
  if (out.back().kind != Kind::kReturn) return;
  const std::vector<ExprPtr> values = std::move(out.back().args);
  out.pop_back();
  for (size_t i = 0; i < call.results.size(); ++i) {
    out.push_back(Assign(call.results[i], values[i]));
  }
}

Stmts Inliner::ExpandSwitch(const Stmt& choice) {
  const Stmt& body = choice.body.front();
  std::vector<Case> cases;
  int labels = 0;
  Visit(body.body, [&](const Stmt& stmt) {
    labels += stmt.kind == Kind::kOpaque && !stmt.body.empty() &&
              stmt.role != Stmt::Role::kSwitch;
  });
  if (body.site->form != Site::Form::kCompound ||
      !std::ranges::all_of(
          body.body,
          [&](const Stmt& child) { return AddCases(child, cases); }) ||
      labels != std::ssize(cases)) {
    return {Opaque(choice.name, choice.location)};
  }
  const Variable* chosen = program_.AddTemporary(choice.value->type);
  std::vector<Stmt> branches;
  Stmts chain;
  for (auto at = cases.begin(); at != cases.end(); ++at) {
    Stmts run;
    Stmts arm;
    for (auto next = at; next != cases.end() && FallsThrough(arm); ++next) {
      Append(run, next->stmts);
      arm = Unfold(run);
    }
    arm = RemoveJumps(std::move(arm), Kind::kBreak);
    if (at->constant) {
      branches.push_back(If(Binary(Operator::kEqual, Read(chosen),
                                   Cast(chosen->type, at->constant)),
                            std::move(arm)));
    } else {
      chain = std::move(arm);
    }
  }
  for (Stmt& branch : std::views::reverse(branches)) {
    branch.other = std::move(chain);
    chain = {std::move(branch)};
  }
  chain.insert(chain.begin(), Assign(chosen, choice.value));
  return chain;
}

}  // namespace sluice::analyzer
