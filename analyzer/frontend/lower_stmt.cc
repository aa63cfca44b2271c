// Statements. Each becomes a block that remembers its place in the source text,
// so that an op can later be spliced in there.
#include <memory>
#include <utility>

#include "analyzer/frontend/cxx_unit.h"
#include "analyzer/frontend/lowering.h"
#include "clang/Basic/SourceManager.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;
using llvm::dyn_cast;

constexpr const char* kDirective = "an OpenMP directive that stays in force";

// The statement that holds the last token of `stmt`.
const clang::Stmt& LastPart(const clang::Stmt& stmt) {
  const clang::Stmt* part = &stmt;
  while (llvm::isa<clang::IfStmt, clang::ForStmt, clang::WhileStmt,
                   clang::SwitchStmt, clang::SwitchCase, clang::LabelStmt,
                   clang::AttributedStmt, clang::CXXForRangeStmt,
                   clang::CXXTryStmt, clang::CXXCatchStmt>(part)) {
    const clang::Stmt* last = nullptr;
    for (const clang::Stmt* child : part->children()) last = child;
    part = last;
  }
  return *part;
}

bool CopiesTrivially(const clang::Expr& value) {
  const auto* copy = dyn_cast<clang::CXXConstructExpr>(&Unwrapped(value));
  return copy != nullptr && copy->getConstructor()->isTrivial();
}

}  // namespace

std::optional<TextRange> Lowering::TextOf(const clang::Stmt& source) const {
  const clang::Stmt& last = LastPart(source);
  const bool is_closed =
      llvm::isa<clang::CompoundStmt, clang::NullStmt, clang::DeclStmt>(last);
  // An empty block takes the place of the arm that `if constexpr` discards.
  const auto* block = dyn_cast<clang::CompoundStmt>(&last);
  if (block != nullptr && block->body_empty() &&
      *context_.getSourceManager().getCharacterData(block->getLBracLoc()) !=
          '{') {
    if (auto text = sources_.Text(source.getSourceRange(), true)) return text;
  }
  return sources_.Text(source.getSourceRange(), !is_closed);
}

Stmt Lowering::LowerStatement(const clang::Stmt& source) {
  if (const auto* attributed = dyn_cast<clang::AttributedStmt>(&source)) {
    if (IsSourceLoop(*attributed->getSubStmt()) ||
        llvm::isa<clang::CompoundStmt, clang::NullStmt>(
            attributed->getSubStmt())) {
      return LowerStatement(*attributed->getSubStmt());
    }
  }
  auto site = std::make_shared<Site>();
  if (function_.location.file >= 0) site->text = TextOf(source);
  Stmt block = MakeStmt(Kind::kBlock, Locate(source));
  ++depth_;
  block.body = Collect([&] {
    if (FollowsDirective(source)) return Emit(OpaqueStmt(source, kDirective));
    const bool holds_directive = HoldsDirective(source);
    LowerInto(source, *site);
    if (holds_directive && site->form == Site::Form::kLoop)
      out_->back().other.push_back(Opaque(kDirective, Locate(source)));
  });
  --depth_;
  if (cxx_ != nullptr && site->text) site->chain = cxx_->ChainOf(source);
  block.site = std::move(site);
  const auto* expr = dyn_cast<clang::Expr>(&source);
  return expr != nullptr && block.site->text && IsAlgorithm(Unwrapped(*expr))
             ? AsLoop(std::move(block))
             : block;
}

bool Lowering::HoldsDirective(const clang::Stmt& source) const {
  return !directives_.empty() && *directives_.begin() <= LinesOf(source).second;
}

// One that a macro gives may govern any statement on its line.
bool Lowering::FollowsDirective(const clang::Stmt& source) {
  if (directives_.empty()) return false;
  const auto [first, last] = LinesOf(source);
  if (*directives_.begin() > first) return false;
  directives_.erase(directives_.begin(), directives_.lower_bound(last));
  return true;
}

Stmt Lowering::AsLoop(Stmt block) {
  Stmt outer = MakeStmt(Kind::kBlock, block.location);
  outer.site = std::make_shared<Site>(
      Site{.form = Site::Form::kLoop, .text = block.site->text});
  Stmt& loop = outer.body.emplace_back(MakeStmt(Kind::kLoop, block.location));
  loop.loop = static_cast<int>(program_.loops.size());
  program_.loops.push_back({block.location, function_.name});
  loop.tests_first = false;
  loop.value = Integer(Type::kI32, 0);
  loop.body.push_back(std::move(block));
  return outer;
}

Stmt Lowering::LowerChild(const clang::Stmt& source) {
  Stmt child = LowerStatement(source);
  // Text beside a declaration that has no braces would leave the branch.
  if (child.site->form == Site::Form::kDeclaration) {
    child.site = std::make_shared<Site>();
  }
  return child;
}

void Lowering::LowerClause(const clang::Stmt* source, Site& site) {
  if (source == nullptr) return;
  Site clause;
  LowerInto(*source, clause);
  site.has_hidden_end |= clause.HasEnd();
}

void Lowering::LowerIf(const clang::IfStmt& source, Site& site) {
  if (source.isConsteval()) {
    // The library computes the same either way, but the user's code may not.
    if (function_.location.file >= 0)
      return Emit(OpaqueStmt(source, "an if consteval"));
    const clang::Stmt* arm =
        source.isNegatedConsteval() ? source.getThen() : source.getElse();
    if (arm != nullptr) Emit(LowerChild(*arm));
    return;
  }
  const bool declares = source.hasInitStorage() || source.hasVarStorage();
  LowerClause(source.getInit(), site);
  LowerClause(source.getConditionVariableDeclStmt(), site);
  if (const auto taken = source.getNondiscardedCase(context_)) {
    if (!declares) site.form = Site::Form::kCompound;
    if (*taken != nullptr) Emit(LowerChild(**taken));
    return;
  }
  if (!declares) site.form = Site::Form::kIf;
  Stmt stmt = MakeStmt(Kind::kIf, Locate(source));
  FullExpression([&] { stmt.value = LowerScalar(*source.getCond()); });
  stmt.body.push_back(LowerChild(*source.getThen()));
  if (source.getElse() != nullptr) {
    stmt.other.push_back(LowerChild(*source.getElse()));
  }
  Emit(std::move(stmt));
}

void Lowering::LowerReturn(const clang::ReturnStmt& source) {
  Stmt stmt = MakeStmt(Kind::kReturn, Locate(source));
  const clang::Expr* value = source.getRetValue();
  const clang::QualType type = declaration_->getReturnType();
  FullExpression([&] {
    if (value == nullptr) return;
    if (type->isReferenceType()) {
      stmt.args = {LowerAddress(*value)};
    } else if (!result_) {
      stmt.args = LowerValues(*value);
    } else if (source.getNRVOCandidate() != nullptr &&
               !CopiesTrivially(*value)) {
      Emit(OpaqueStmt(*value, "a result that the compiler may not copy"));
    } else {
      Construct(result_, *value);
    }
  });
  Emit(std::move(stmt));
}

void Lowering::LowerTry(const clang::CXXTryStmt& source) {
  Stmt opaque = Opaque("a try block", Locate(source));
  opaque.body.push_back(LowerStatement(*source.getTryBlock()));
  for (unsigned i = 0; i < source.getNumHandlers(); ++i) {
    opaque.body.push_back(
        LowerStatement(*source.getHandler(i)->getHandlerBlock()));
  }
  Emit(std::move(opaque));
}

void Lowering::LowerInto(const clang::Stmt& source, Site& site) {
  if (depth_ >= kMaxNesting) {
    Emit(OpaqueStmt(source, "a statement that is nested too deeply"));
  } else if (const auto* expr = dyn_cast<clang::Expr>(&source)) {
    LowerDiscarded(*expr);
  } else if (const auto* compound = dyn_cast<clang::CompoundStmt>(&source)) {
    site.form = Site::Form::kCompound;
    for (const clang::Stmt* child : compound->body()) {
      Emit(LowerStatement(*child));
    }
  } else if (const auto* group = dyn_cast<clang::DeclStmt>(&source)) {
    site.form = Site::Form::kDeclaration;
    for (const clang::Decl* declaration : group->decls()) {
      FullExpression([&] { LowerDeclaration(*declaration, site); });
    }
  } else if (const auto* branch = dyn_cast<clang::IfStmt>(&source)) {
    LowerIf(*branch, site);
  } else if (const auto* counted = dyn_cast<clang::ForStmt>(&source)) {
    LowerClause(counted->getInit(), site);
    LowerLoop(source, counted->getCond(), counted->getInc(),
              *counted->getBody(), site);
  } else if (const auto* range = dyn_cast<clang::CXXForRangeStmt>(&source)) {
    for (const clang::Stmt* clause : std::initializer_list<const clang::Stmt*>{
             range->getInit(), range->getRangeStmt(), range->getBeginStmt(),
             range->getEndStmt()}) {
      LowerClause(clause, site);
    }
    LowerLoop(source, range->getCond(), range->getInc(), *range->getBody(),
              site);
  } else if (const auto* loop = dyn_cast<clang::WhileStmt>(&source)) {
    LowerLoop(source, loop->getCond(), nullptr, *loop->getBody(), site);
  } else if (const auto* repeat = dyn_cast<clang::DoStmt>(&source)) {
    LowerLoop(source, repeat->getCond(), nullptr, *repeat->getBody(), site);
    out_->back().tests_first = false;
  } else if (const auto* exit = dyn_cast<clang::ReturnStmt>(&source)) {
    LowerReturn(*exit);
  } else if (const auto* attempt = dyn_cast<clang::CXXTryStmt>(&source)) {
    LowerTry(*attempt);
  } else if (llvm::isa<clang::ContinueStmt>(source)) {
    Emit(MakeStmt(Kind::kContinue, Locate(source)));
  } else if (llvm::isa<clang::BreakStmt>(source)) {
    Emit(in_switch_ ? Opaque("a switch", Locate(source))
                    : MakeStmt(Kind::kBreak, Locate(source)));
    if (in_switch_) out_->back().role = Stmt::Role::kSwitchBreak;
  } else if (const auto* choice = dyn_cast<clang::SwitchStmt>(&source)) {
    LowerSwitch(*choice, site);
  } else if (llvm::isa<clang::SwitchCase, clang::LabelStmt>(source)) {
    const clang::Stmt* labelled = nullptr;
    for (const clang::Stmt* child : source.children()) labelled = child;
    Stmt label = Opaque("a label", Locate(source));
    const auto* one = dyn_cast<clang::CaseStmt>(&source);
    if (one != nullptr && !one->caseStmtIsGNURange()) {
      label.value = ConstantValue(*one->getLHS());
    }
    if (label.value || llvm::isa<clang::DefaultStmt>(source)) {
      label.role = Stmt::Role::kCase;
    }
    label.body.push_back(LowerStatement(*labelled));
    Emit(std::move(label));
  } else if (!llvm::isa<clang::NullStmt>(source)) {
    Emit(OpaqueStmt(source, llvm::isa<clang::GotoStmt>(source)
                                ? "a goto"
                                : "a statement that is not understood"));
  }
}

void Lowering::LowerLoop(const clang::Stmt& source,
                         const clang::Expr* condition, const clang::Expr* step,
                         const clang::Stmt& body, Site& site) {
  site.form = Site::Form::kLoop;
  Stmt loop = MakeStmt(Kind::kLoop, Locate(source));
  loop.loop = loop_indexes_.at(&source);
  loop.value = Integer(Type::kI32, 1);
  const auto* range = dyn_cast<clang::CXXForRangeStmt>(&source);
  const clang::Stmt* variable = nullptr;
  if (const auto* counted = dyn_cast<clang::ForStmt>(&source)) {
    variable = counted->getConditionVariableDeclStmt();
  } else if (const auto* plain = dyn_cast<clang::WhileStmt>(&source)) {
    variable = plain->getConditionVariableDeclStmt();
  }
  site.has_hidden_end |= variable != nullptr;
  if (condition != nullptr) {
    if (range == nullptr)
      site.condition = sources_.Text(condition->getSourceRange(), false);
    loop.head = Collect([&] {
      LowerClause(variable, site);
      FullExpression([&] { loop.value = LowerScalar(*condition); });
    });
  }
  const bool was_in_switch = std::exchange(in_switch_, false);
  loop.body = Collect([&] {
    if (range != nullptr) LowerClause(range->getLoopVarStmt(), site);
    Emit(LowerChild(body));
  });
  in_switch_ = was_in_switch;
  if (step != nullptr) {
    if (range == nullptr)
      site.step = sources_.Text(step->getSourceRange(), false);
    loop.other = Collect([&] { LowerDiscarded(*step); });
  }
  Emit(std::move(loop));
}

void Lowering::LowerSwitch(const clang::SwitchStmt& source, Site& site) {
  LowerClause(source.getInit(), site);
  LowerClause(source.getConditionVariableDeclStmt(), site);
  Stmt opaque = Opaque("a switch", Locate(source));
  opaque.role = Stmt::Role::kSwitch;
  FullExpression([&] { opaque.value = LowerScalar(*source.getCond()); });
  const bool was_in_switch = std::exchange(in_switch_, true);
  opaque.body.push_back(LowerStatement(*source.getBody()));
  in_switch_ = was_in_switch;
  Emit(std::move(opaque));
}

Stmt Lowering::OpaqueStmt(const clang::Stmt& source, const std::string& what) {
  Stmt opaque = Opaque(what, Locate(source));
  ++effects_;
  VisitTree(&source, [&](const clang::Stmt& part) {
    function_.is_structured &=
        !llvm::isa<clang::BreakStmt, clang::ContinueStmt, clang::ReturnStmt>(
            part);
    function_.may_run_ahead &= !llvm::isa<clang::CompoundLiteralExpr>(part);
    const auto* name = dyn_cast<clang::DeclRefExpr>(&part);
    if (name == nullptr) return;
    const auto local = locals_.find(name->getDecl());
    if (local == locals_.end()) return;
    for (const Variable* leaf : local->second.registers) {
      opaque.results.push_back(leaf);
    }
  });
  return opaque;
}

Stmts Lowering::Collect(const std::function<void()>& lower) {
  Stmts stmts;
  Stmts* const outer = std::exchange(out_, &stmts);
  lower();
  out_ = outer;
  return stmts;
}

Location Lowering::Locate(const clang::Stmt& source) const {
  return sources_.Locate(source.getBeginLoc());
}

std::pair<int, int> Lowering::LinesOf(const clang::Stmt& source) const {
  const clang::SourceManager& manager = context_.getSourceManager();
  const clang::CharSourceRange range =
      manager.getExpansionRange(source.getSourceRange());
  return {manager.getExpansionLineNumber(range.getBegin()),
          manager.getExpansionLineNumber(range.getEnd())};
}

}  // namespace sluice::analyzer
