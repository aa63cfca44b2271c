#include "analyzer/frontend/loop_marks.h"

#include "analyzer/frontend/cxx_library.h"
#include "analyzer/frontend/lowering.h"
#include "analyzer/speculation/markers.h"
#include "llvm/ADT/SetVector.h"

namespace sluice::analyzer {
namespace {

using llvm::dyn_cast;
using Cell = SpeculativeLoop::Cell;

// As SLUICE_MAX_CELLS.
constexpr size_t kMostCells = 128;

// What runs in each iteration. The first is the condition, and the second the
// step, which may be null.
std::vector<clang::Stmt**> RepeatedParts(clang::Stmt& loop) {
  std::vector<clang::Stmt**> children;
  for (clang::Stmt*& child : loop.children()) children.push_back(&child);
  if (llvm::isa<clang::WhileStmt>(loop))
    return {children[0], nullptr, children[1]};
  // The initialiser and the declarations come first.
  children.erase(children.begin(),
                 children.begin() + (llvm::isa<clang::ForStmt>(loop) ? 2 : 4));
  return children;
}

// The local that the expression reads, writes or binds, or null.
const clang::ValueDecl* LocalOf(const clang::Stmt& stmt) {
  const auto* name = dyn_cast<clang::DeclRefExpr>(&stmt);
  if (name == nullptr || name->isNonOdrUse() != clang::NOUR_None)
    return nullptr;
  const auto* variable = dyn_cast<clang::VarDecl>(name->getDecl());
  return (variable != nullptr && variable->hasLocalStorage()) ||
                 (llvm::isa<clang::BindingDecl>(name->getDecl()) &&
                  name->getDecl()->getDeclContext()->isFunctionOrMethod())
             ? name->getDecl()
             : nullptr;
}

// The variable that the expression assigns to, or null.
const clang::ValueDecl* TargetOf(const clang::Stmt& stmt) {
  const clang::Expr* target = AssignedBy(stmt);
  if (const auto* expr = dyn_cast<clang::Expr>(&stmt)) {
    const auto operation = AsIteratorOperation(*expr);
    if (operation && operation->Assigns()) target = operation->left;
  }
  return target == nullptr ? nullptr : LocalOf(Unwrapped(*target));
}

bool CallsOnlyPublic(const clang::Stmt* code) {
  return llvm::all_of(NodesIn<clang::MemberExpr>(code), [](const auto* member) {
    return member->getFoundDecl().getAccess() == clang::AS_public;
  });
}

// A compiler inlines a static function that has one caller. A copy of the
// loop would be a second caller, and slow the callee's loops down.
bool NeedsSingleCall(const clang::FunctionDecl* callee) {
  return callee != nullptr && !callee->isExternallyVisible() &&
         AnyIn(callee->getBody(), IsSourceLoop);
}

// Whether a copy of the loop may declare it again. A type or a static variable
// would become two, and a large array might double the frame.
bool CanStandTwice(const clang::Decl* declaration) {
  constexpr int64_t kMostBytes = 1024;
  const auto* variable = dyn_cast<clang::VarDecl>(declaration);
  if (variable == nullptr)
    return llvm::isa<clang::TypedefNameDecl>(declaration);
  const clang::QualType type = variable->getType();
  return variable->hasLocalStorage() && !type->isDependentType() &&
         type->isConstantSizeType() &&
         variable->getASTContext().getTypeSizeInChars(type).getQuantity() <=
             kMostBytes;
}

bool IsCopyable(const clang::Stmt& loop) {
  const auto prevents = [](const clang::Stmt& stmt) {
    // Other instantiations have the arm that this one discards.
    const auto* branch = dyn_cast<clang::IfStmt>(&stmt);
    // Returning a second variable may cost a copy.
    const auto* exit = dyn_cast<clang::ReturnStmt>(&stmt);
    return (branch != nullptr && branch->isConstexpr()) ||
           (exit != nullptr && exit->getNRVOCandidate() != nullptr) ||
           llvm::isa<clang::LambdaExpr, clang::AsmStmt, clang::SourceLocExpr,
                     clang::CompoundLiteralExpr>(stmt) ||
           NeedsSingleCall(CalleeOf(stmt));
  };
  return !AnyIn(&loop, prevents) &&
         llvm::all_of(LocalsIn<clang::Decl>(&loop), CanStandTwice);
}

class CandidateFinder {
 public:
  CandidateFinder(const clang::FunctionDecl& function, const Usage& usage,
                  const SourceMap& sources)
      : context_(function.getASTContext()), usage_(usage), sources_(sources) {}

  std::optional<LoopCandidate> Study(const clang::Stmt& loop) {
    LoopCandidate candidate = {
        &loop, {.location = sources_.Locate(loop.getBeginLoc())}};
    if (!FindText(loop, candidate.loop)) return std::nullopt;
    const std::vector<clang::Stmt**> parts =
        RepeatedParts(const_cast<clang::Stmt&>(loop));
    for (const auto [index, part] : llvm::enumerate(parts)) {
      if (part != nullptr) Scan(*part, index < 2);
    }
    used_.remove_if([&](const clang::ValueDecl* variable) {
      return declared_.contains(variable);
    });
    if (!has_work_ || is_entered_ || used_.size() > kMostCells)
      return std::nullopt;
    for (const clang::ValueDecl* variable : used_) {
      const std::optional<Cell> cell = CellFor(variable, loop);
      if (!cell) return std::nullopt;
      candidate.loop.cells.push_back(*cell);
      candidate.variables.push_back(variable);
    }
    candidate.loop.is_copyable = IsCopyable(loop);
    return candidate;
  }

 private:
  bool FindText(const clang::Stmt& loop, SpeculativeLoop& found) const {
    const clang::Expr* condition = nullptr;
    if (const auto* counted = dyn_cast<clang::ForStmt>(&loop)) {
      if (counted->getConditionVariable() == nullptr)
        condition = counted->getCond();
    } else if (const auto* plain = dyn_cast<clang::WhileStmt>(&loop)) {
      if (plain->getConditionVariable() == nullptr)
        condition = plain->getCond();
    } else if (const auto* range = dyn_cast<clang::CXXForRangeStmt>(&loop)) {
      return FindRangeText(*range, found);
    }
    // A class may have an && of its own.
    if (condition == nullptr ||
        condition->IgnoreUnlessSpelledInSource()->getType()->isRecordType())
      return false;
    found.condition = sources_.Text(condition->getSourceRange(), false);
    return found.condition.has_value();
  }

  bool FindRangeText(const clang::CXXForRangeStmt& loop,
                     SpeculativeLoop& found) const {
    if (loop.getInit() != nullptr || loop.getCoawaitLoc().isValid())
      return false;
    const auto& begin =
        *llvm::cast<clang::VarDecl>(loop.getBeginStmt()->getSingleDecl());
    const bool is_array = loop.getRangeInit()->getType()->isConstantArrayType();
    if ((!is_array &&
         !llvm::isa<clang::CXXMemberCallExpr>(
             begin.getInit()->IgnoreImplicit()) &&
         !llvm::isa<clang::CXXConstructExpr>(
             begin.getInit()->IgnoreImplicit())) ||
        (!begin.getType()->isPointerType() &&
         IteratedPointer(begin.getType()).isNull())) {
      return false;
    }
    if (!CallsOnlyPublic(loop.getBeginStmt()) ||
        !CallsOnlyPublic(loop.getEndStmt()))
      return false;
    const auto head =
        sources_.Text({loop.getForLoc(), loop.getColonLoc()}, false);
    const auto close = sources_.Text(loop.getRParenLoc(), false);
    if (!head || !close || !loop.getColonLoc().isFileID() ||
        !loop.getForLoc().isFileID())
      return false;
    found.range = {*head, *close};
    return true;
  }

  void Scan(const clang::Stmt* part, bool is_header) {
    std::set<const clang::SwitchCase*> own_cases;
    VisitTree(part, [&](const clang::Stmt& stmt) {
      if (const clang::ValueDecl* variable = LocalOf(stmt)) {
        used_.insert(variable);
        if (llvm::cast<clang::DeclRefExpr>(stmt)
                .refersToEnclosingVariableOrCapture())
          captured_.insert(variable);
      }
      if (const clang::ValueDecl* variable = TargetOf(stmt)) {
        modified_.insert(variable);
        if (is_header) stepped_.insert(variable);
      }
      if (const auto* self = dyn_cast<clang::CXXThisExpr>(&stmt)) {
        used_.insert(nullptr);
        this_type_ = self->getType()->getPointeeType();
      }
      has_work_ |= IsSourceLoop(stmt) ||
                   llvm::isa<clang::CallExpr, clang::CXXConstructExpr>(stmt);
      if (const auto* choice = dyn_cast<clang::SwitchStmt>(&stmt)) {
        for (auto* each = choice->getSwitchCaseList(); each != nullptr;
             each = each->getNextSwitchCase())
          own_cases.insert(each);
      }
      const auto* label = dyn_cast<clang::SwitchCase>(&stmt);
      is_entered_ |= label != nullptr && !own_cases.contains(label);
      Declare(stmt);
    });
  }

  void Declare(const clang::Stmt& stmt) {
    if (const auto* handler = dyn_cast<clang::CXXCatchStmt>(&stmt)) {
      if (handler->getExceptionDecl() != nullptr)
        declared_.insert(handler->getExceptionDecl());
    } else if (const auto* group = dyn_cast<clang::DeclStmt>(&stmt)) {
      for (const clang::Decl* local : group->decls()) {
        declared_.insert(local);
        if (const auto* whole = dyn_cast<clang::DecompositionDecl>(local))
          declared_.insert(whole->bindings().begin(), whole->bindings().end());
      }
    }
  }

  int64_t BytesOf(clang::QualType type) const {
    // A derived class may end where this one's padding would begin.
    return type->isIncompleteType() || type->isFunctionType() ||
                   !type->isConstantSizeType()
               ? 0
               : context_.getTypeInfoDataSizeInChars(type).Width.getQuantity();
  }

  std::optional<Cell> CellFor(const clang::ValueDecl* declaration,
                              const clang::Stmt& loop) const {
    if (declaration == nullptr)
      return Cell{
          .name = "*this", .is_address = true, .bytes = BytesOf(this_type_)};
    const clang::QualType type = declaration->getType().getNonReferenceType();
    Cell cell = {.name = LocalName(*declaration, sources_),
                 .bytes = BytesOf(type)};
    const auto* variable = dyn_cast<clang::VarDecl>(declaration);
    const auto* range = dyn_cast<clang::CXXForRangeStmt>(&loop);
    if (range != nullptr &&
        declaration == range->getBeginStmt()->getSingleDecl()) {
      cell.name = kRangeBegin;
    } else if (range != nullptr &&
               declaration == range->getEndStmt()->getSingleDecl()) {
      cell.name = kRangeEnd;
    } else if (cell.name.empty() || declaration->isImplicit() ||
               type.isVolatileQualified() ||
               (variable == nullptr &&
                llvm::cast<clang::BindingDecl>(declaration)
                    ->getBinding()
                    ->refersToBitField())) {
      return std::nullopt;
    }
    cell.is_pointer = type->isPointerType() || !IteratedPointer(type).isNull();
    cell.is_real = type->isRealFloatingType();
    cell.is_address =
        variable == nullptr || variable->getType()->isReferenceType() ||
        captured_.contains(variable) ||
        usage_.escaped.contains(variable->getCanonicalDecl()) ||
        cell.bytes > 8 ||
        (!cell.is_pointer && !type->isIntegralOrEnumerationType() &&
         (!cell.is_real || cell.bytes < 4));
    if (cell.is_address && variable != nullptr &&
        variable->getStorageClass() == clang::SC_Register)
      return std::nullopt;
    cell.is_modified = modified_.contains(declaration);
    cell.is_stepped = stepped_.contains(declaration);
    return cell;
  }

  const clang::ASTContext& context_;
  const Usage& usage_;
  const SourceMap& sources_;
  llvm::SetVector<const clang::ValueDecl*> used_;
  std::set<const clang::Decl*> declared_;
  std::set<const clang::ValueDecl*> captured_;
  std::set<const clang::ValueDecl*> modified_;
  std::set<const clang::ValueDecl*> stepped_;
  clang::QualType this_type_;
  // An inner loop or a call. Without one, an iteration is too light for a task.
  bool has_work_ = false;
  // By a `case` of a switch around it.
  bool is_entered_ = false;
};

}  // namespace

std::vector<LoopCandidate> FindCandidates(const clang::FunctionDecl& function,
                                          const Usage& usage,
                                          const SourceMap& sources) {
  std::vector<LoopCandidate> candidates;
  VisitTree(function.getBody(), [&](const clang::Stmt& stmt) {
    if (!IsSourceLoop(stmt)) return;
    if (auto candidate = CandidateFinder(function, usage, sources).Study(stmt))
      candidates.push_back(*std::move(candidate));
  });
  return candidates;
}

void MarkLoop(const LoopCandidate& candidate, clang::Stmt*& body,
              TreeEditor& editor, clang::ASTContext& context) {
  const std::string& symbol = candidate.loop.symbol;
  const auto mark_use = [&](clang::Stmt*& place) {
    const bool is_this = llvm::isa<clang::CXXThisExpr>(place);
    const clang::ValueDecl* const variable = LocalOf(*place);
    const auto cell = std::ranges::find(candidate.variables, variable);
    if ((variable == nullptr && !is_this) || cell == candidate.variables.end())
      return;
    auto* const use = llvm::cast<clang::Expr>(place);
    clang::Expr* const address = editor.Call(
        kOuterVariable + symbol, context.VoidPtrTy,
        {editor.Integer(static_cast<int>(cell - candidate.variables.begin())),
         is_this ? editor.ToPointer(context.VoidPtrTy, use)
                 : editor.AddressOf(use)});
    place = is_this ? editor.ToPointer(use->getType(), address)
                    : editor.ObjectAt(address, *use);
  };
  EditTree(body, [&](clang::Stmt*& loop) {
    if (loop != candidate.source) return;
    const std::vector<clang::Stmt**> parts = RepeatedParts(*loop);
    for (clang::Stmt** part : parts) {
      if (part != nullptr) EditTree(*part, mark_use);
    }
    *parts[0] = editor.Sequence(editor.Call(kLoopTop + symbol, context.VoidTy),
                                llvm::cast<clang::Expr>(*parts[0]));
    loop = clang::CompoundStmt::Create(
        context, {loop, editor.Call(kLoopExit + symbol, context.VoidTy)}, {},
        {}, {});
  });
}

}  // namespace sluice::analyzer
