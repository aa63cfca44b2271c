#include "analyzer/frontend/doubtful_code.h"

#include "analyzer/frontend/cxx_library.h"
#include "analyzer/frontend/math_values.h"
#include "analyzer/frontend/usage.h"
#include "analyzer/speculation/markers.h"
#include "clang/AST/ExprCXX.h"
#include "clang/Basic/Builtins.h"
#include "clang/Basic/SourceManager.h"

namespace sluice::analyzer {
namespace {

using llvm::dyn_cast;

clang::Expr* SettledMath(clang::CallExpr& call, const MathFunction& function,
                         const Folding::Outcome& outcome, TreeEditor& editor) {
  using Fate = Folding::Outcome::Kind;
  const clang::QualType type = call.getType();
  const char* const suffix = type->isFloat32Type() ? "f" : "d";
  std::vector<clang::Expr*> arguments;
  for (clang::Expr* argument : call.arguments())
    arguments.push_back(editor.ToReal(type, argument));
  switch (outcome.kind) {
    case Fate::kCall:
      return editor.Call(kLibraryFunction + function.name, type, arguments);
    case Fate::kConstant:
      return editor.Real(type, outcome.value);
    case Fate::kSquare:
      return editor.Call(kSquare + suffix, type, arguments.front());
    case Fate::kReciprocal:
      return editor.Call(kReciprocal + suffix, type, arguments.front());
    case Fate::kPaired:
      return editor.Call(kPaired + function.name, type, arguments.front());
    case Fate::kUnknown:
      break;
  }
  return editor.Obstructed(
      "it calls '" + function.name + "', which the compiler may compute itself",
      &call);
}

// __PRETTY_FUNCTION__, __FILE__, __builtin_constant_p and the like.
bool IsCompilersOwn(const clang::Stmt& stmt, const clang::ASTContext& context) {
  if (const auto* call = dyn_cast<clang::CallExpr>(&stmt)) {
    return llvm::is_contained<std::initializer_list<unsigned>>(
        {clang::Builtin::BI__builtin_constant_p,
         clang::Builtin::BI__builtin_object_size,
         clang::Builtin::BI__builtin_dynamic_object_size},
        call->getBuiltinCallee());
  }
  const auto* decay = dyn_cast<clang::ImplicitCastExpr>(&stmt);
  if (decay == nullptr) return llvm::isa<clang::SourceLocExpr>(stmt);
  const clang::Expr* const text = decay->getSubExpr()->IgnoreParens();
  if (const auto* name = dyn_cast<clang::PredefinedExpr>(text))
    return name->getIdentKind() != clang::PredefinedIdentKind::Func;
  const auto* literal = dyn_cast<clang::StringLiteral>(text);
  const clang::SourceManager& manager = context.getSourceManager();
  return literal != nullptr &&
         std::any_of(literal->tokloc_begin(), literal->tokloc_end(),
                     [&](clang::SourceLocation at) {
                       const clang::SourceLocation spelled =
                           manager.getSpellingLoc(at);
                       return manager.isWrittenInScratchSpace(spelled) ||
                              manager.isWrittenInBuiltinFile(spelled);
                     });
}

// Whether LLVM lets an access of one type reach the other.
bool MayAlias(clang::QualType a, clang::QualType b,
              const clang::ASTContext& context) {
  const auto plain = [&](clang::QualType type) {
    return type->isBuiltinType() && type->isSignedIntegerType()
               ? context.getCorrespondingUnsignedType(type)
               : type;
  };
  return (a->isPointerType() && b->isPointerType()) ||
         context.hasSameUnqualifiedType(plain(a), plain(b));
}

// Whether making and ending a copy runs any of the user's code.
bool HasOwnCopying(clang::QualType type, int depth = 0) {
  const clang::CXXRecordDecl* const record =
      type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  if (record == nullptr || !record->hasDefinition()) return false;
  if (depth > 8) return true;
  // Moving a container moves none of its elements.
  if (IsStandard(*record) &&
      !llvm::is_contained({"pair", "tuple", "array", "optional", "variant"},
                          NameOf(record)))
    return false;
  const auto is_own = [&](const clang::CXXMethodDecl* method) {
    const auto* made = dyn_cast<clang::CXXConstructorDecl>(method);
    return method->isUserProvided() && !IsStandard(*method) &&
           (llvm::isa<clang::CXXDestructorDecl>(method) ||
            (made != nullptr && made->isCopyOrMoveConstructor()));
  };
  return llvm::any_of(record->methods(), is_own) ||
         llvm::any_of(record->fields(),
                      [&](const auto* field) {
                        return HasOwnCopying(field->getType(), depth + 1);
                      }) ||
         llvm::any_of(record->bases(), [&](const auto& base) {
           return HasOwnCopying(base.getType(), depth + 1);
         });
}

}  // namespace

bool SettleDoubtfulCode(clang::Stmt*& code, const Folding& folding,
                        TreeEditor& editor, const clang::ASTContext& context) {
  bool has_doubts = false;
  EditTree(code, [&](clang::Stmt*& stmt) {
    auto* const call = dyn_cast<clang::CallExpr>(stmt);
    const MathFunction* const function =
        call == nullptr || editor.IsMarker(*call) ? nullptr
                                                  : MathFunctionOf(*call);
    if (function != nullptr && function->is_approximate) {
      const Folding::Outcome outcome = folding.Of(*call);
      has_doubts |= outcome.kind == Folding::Outcome::Kind::kUnknown ||
                    outcome.kind == Folding::Outcome::Kind::kPaired;
      stmt = SettledMath(*call, *function, outcome, editor);
    } else if (IsCompilersOwn(*stmt, context)) {
      stmt = editor.Obstructed(
          "it uses a value that each compiler gives differently",
          llvm::cast<clang::Expr>(stmt));
    }
  });
  return has_doubts;
}

// Both compilers elide if every return names one variable of the outermost
// block.
bool MayElideDifferently(const clang::FunctionDecl& function) {
  if (!HasOwnCopying(function.getReturnType())) return false;
  std::set<const clang::VarDecl*> returned;
  for (const auto* exit : NodesIn<clang::ReturnStmt>(function.getBody()))
    returned.insert(exit->getNRVOCandidate());
  if (returned.size() > 1) return true;
  const auto declares_it = [&](const clang::Stmt* stmt) {
    const auto* group = llvm::dyn_cast_or_null<clang::DeclStmt>(stmt);
    return group != nullptr &&
           llvm::is_contained(group->decls(), *returned.begin());
  };
  return !returned.empty() && *returned.begin() != nullptr &&
         llvm::none_of(function.getBody()->children(), declares_it);
}

bool HasWideBitField(const clang::FunctionDecl& function) {
  const clang::ASTContext& context = function.getASTContext();
  const auto is_wide = [&](const clang::MemberExpr* use) {
    const auto* field = dyn_cast<clang::FieldDecl>(use->getMemberDecl());
    return field != nullptr && field->isBitField() &&
           context.getTypeSize(field->getType()) > 32;
  };
  return !context.getLangOpts().CPlusPlus &&
         llvm::any_of(NodesIn<clang::MemberExpr>(function.getBody()), is_wide);
}

Punning PunningIn(const clang::FunctionDecl& function) {
  const auto is_typed = [](clang::QualType type) {
    return !type.isNull() && !type->isVoidType() && !type->isCharType() &&
           !type->isStdByteType() && !type->isVectorType() &&
           !type->isFunctionType();
  };
  const clang::ASTContext& context = function.getASTContext();
  Punning worst = Punning::kNone;
  const auto note = [&](clang::QualType from, clang::QualType to) {
    const bool are_numbers =
        from->isArithmeticType() && to->isArithmeticType() &&
        from->isRealFloatingType() != to->isRealFloatingType();
    worst = std::max(worst, are_numbers ? Punning::kNumbers : Punning::kOther);
  };
  for (const auto* cast : NodesIn<clang::CastExpr>(function.getBody())) {
    if (cast->getCastKind() == clang::CK_LValueBitCast)
      note(cast->getSubExpr()->getType(), cast->getType());
    const clang::Expr* source = cast;
    for (const auto* step = cast;
         step != nullptr && step->getType()->isPointerType() &&
         llvm::is_contained({clang::CK_BitCast, clang::CK_NoOp},
                            step->getCastKind());
         step = dyn_cast<clang::CastExpr>(source)) {
      source = step->getSubExpr()->IgnoreParens();
    }
    const clang::QualType from = source->getType()->getPointeeType();
    const clang::QualType to = cast->getType()->getPointeeType();
    if (is_typed(from) && is_typed(to) &&
        !MayAlias(context.getBaseElementType(from),
                  context.getBaseElementType(to), context)) {
      note(context.getBaseElementType(from), context.getBaseElementType(to));
    }
  }
  return worst;
}

bool CopiesOnlyNumbers(const clang::FunctionDecl& function) {
  for (const auto* call : NodesIn<clang::CallExpr>(function.getBody())) {
    if (call->getBuiltinCallee() == 0 || call->getNumArgs() == 0 ||
        !NameOf(call->getDirectCallee()).contains("mem"))
      continue;
    const clang::QualType type = call->getArg(0)->IgnoreParenCasts()->getType();
    const clang::Type& element = *type->getPointeeOrArrayElementType();
    if (!element.isArithmeticType() || element.isCharType()) return false;
  }
  return true;
}

}  // namespace sluice::analyzer
