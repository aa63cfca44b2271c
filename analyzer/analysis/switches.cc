#include "analyzer/analysis/switches.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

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
         Find(child.body, [](const Stmt& stmt) {
           return stmt.kind == Kind::kOpaque || stmt.size != nullptr;
         }) == nullptr;
}

bool FallsThrough(const Stmts& stmts) {
  if (stmts.empty()) return true;
  const Kind last = stmts.back().kind;
  return last != Kind::kBreak && last != Kind::kContinue &&
         last != Kind::kReturn && last != Kind::kExit;
}

}  // namespace

Stmts ExpandSwitch(const Stmt& choice,
                   const std::function<Stmts(StmtSpan)>& expand,
                   const std::function<Stmts(Stmts)>& remove_breaks,
                   Program& program) {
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
  const Variable* chosen = program.AddTemporary(choice.value->type);
  std::vector<Stmt> branches;
  Stmts chain;
  for (auto at = cases.begin(); at != cases.end(); ++at) {
    Stmts run;
    Stmts arm;
    for (auto next = at; next != cases.end() && FallsThrough(arm); ++next) {
      Append(run, next->stmts);
      arm = expand(run);
    }
    arm = remove_breaks(std::move(arm));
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
