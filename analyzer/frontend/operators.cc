#include "analyzer/frontend/operators.h"

#include "analyzer/frontend/cxx_library.h"
#include "analyzer/frontend/usage.h"
#include "clang/AST/Attr.h"
#include "clang/AST/ExprCXX.h"

namespace sluice::analyzer {
namespace {

using llvm::dyn_cast;
using Callees = std::vector<const clang::FunctionDecl*>;

// As Chain::kMaxStages in the runtime.
constexpr size_t kMostLinks = 16;

// Whether it has only numbers and vectors of them, and none of the user's code
// runs when it is moved or destroyed.
bool IsPlainValue(clang::QualType type) {
  if (type.isVolatileQualified()) return false;
  if (type->isScalarType() || !VectorElement(type).isNull()) return true;
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (record == nullptr || !record->hasDefinition()) return false;
  const auto is_users = [](const clang::CXXMethodDecl* method) {
    const auto* made = dyn_cast<clang::CXXConstructorDecl>(method);
    return method->isUserProvided() &&
           (made != nullptr ? made->isMoveConstructor()
                            : llvm::isa<clang::CXXDestructorDecl>(method));
  };
  const auto is_plain = [](const clang::FieldDecl* field) {
    const clang::QualType member = field->getType();
    return member->isScalarType() ||
           (!member.isConstQualified() && IsPlainValue(member));
  };
  return !record->isUnion() && !record->isDynamicClass() &&
         record->getNumBases() == 0 && record->hasMoveConstructor() &&
         llvm::none_of(record->methods(), is_users) &&
         llvm::all_of(record->fields(), is_plain);
}

bool IsMatrix(clang::QualType type) {
  return HasDestructor(type) && IsPlainValue(type);
}

// Without the nodes that only keep a result for its user.
const clang::Expr& ResultIn(const clang::Expr& expr) {
  const clang::Expr* bare = expr.IgnoreParens();
  const auto* cast = dyn_cast<clang::ImplicitCastExpr>(bare);
  const auto* copy = dyn_cast<clang::CXXConstructExpr>(bare);
  if (copy != nullptr && copy->isElidable() &&
      copy->getConstructor()->isMoveConstructor() &&
      IsMatrix(copy->getType())) {
    return ResultIn(*copy->getArg(0));
  }
  if (llvm::isa<clang::ExprWithCleanups, clang::MaterializeTemporaryExpr,
                clang::CXXBindTemporaryExpr>(bare) ||
      (cast != nullptr && cast->getCastKind() == clang::CK_NoOp)) {
    return ResultIn(*llvm::cast<clang::Expr>(*bare->child_begin()));
  }
  return *bare;
}

bool IsElementAccess(const clang::CallExpr& call) {
  const auto* method =
      llvm::dyn_cast_or_null<clang::CXXMethodDecl>(call.getDirectCallee());
  return method != nullptr && IsStandard(*method) &&
         llvm::is_contained({"vector", "array"}, NameOf(method->getParent())) &&
         (method->getOverloadedOperator() == clang::OO_Subscript ||
          llvm::is_contained({"size", "front", "back"}, NameOf(method)));
}

// Whether it can neither write, nor throw, nor run the user's code.
bool OnlyReads(const clang::Expr& expr) {
  return !AnyIn(&expr, [](const clang::Stmt& part) {
    const auto* value = dyn_cast<clang::Expr>(&part);
    if (value == nullptr || value->getType().isVolatileQualified() ||
        value->getType()->isAtomicType() || AssignedBy(part) != nullptr)
      return true;
    if (const clang::VarDecl* variable = VariableNamedBy(part))
      return variable->getTLSKind() != clang::VarDecl::TLS_None;
    if (const auto* member = dyn_cast<clang::MemberExpr>(value))
      return llvm::isa<clang::VarDecl>(member->getMemberDecl());
    if (const auto* call = dyn_cast<clang::CallExpr>(value))
      return !IsElementAccess(*call);
    return !llvm::isa<clang::DeclRefExpr, clang::UnaryOperator,
                      clang::BinaryOperator, clang::ImplicitCastExpr,
                      clang::CStyleCastExpr, clang::CXXStaticCastExpr,
                      clang::CXXFunctionalCastExpr, clang::ParenExpr,
                      clang::CXXThisExpr, clang::ArraySubscriptExpr,
                      clang::MaterializeTemporaryExpr, clang::IntegerLiteral,
                      clang::FloatingLiteral, clang::CXXBoolLiteralExpr>(value);
  });
}

// Adds the callees under `call`, and then its own. False if it is no link.
bool AddLinks(const clang::CallExpr& call, Callees& callees) {
  const clang::FunctionDecl* callee = call.getDirectCallee();
  const auto* method = llvm::dyn_cast_or_null<clang::CXXMethodDecl>(callee);
  if (callee == nullptr || callee->isVariadic() ||
      (method != nullptr && method->isVirtual()) ||
      call.getNumArgs() > kMostLinks ||
      llvm::any_of(callee->parameters(), [](const auto* parameter) {
        return parameter->getType()->isRecordType();
      })) {
    return false;
  }
  std::vector<const clang::Expr*> operands(call.arg_begin(), call.arg_end());
  const auto* member =
      dyn_cast<clang::MemberExpr>(call.getCallee()->IgnoreParenImpCasts());
  operands.push_back(member != nullptr ? member->getBase() : call.getCallee());
  callees.insert(callees.begin(), callee);
  return callees.size() <= kMostLinks &&
         llvm::all_of(operands, [&](const clang::Expr* operand) {
           const auto* inner = dyn_cast<clang::CallExpr>(&ResultIn(*operand));
           return inner != nullptr && inner->isPRValue() &&
                          IsMatrix(inner->getType())
                      ? AddLinks(*inner, callees)
                      : OnlyReads(*operand);
         });
}

// Null for a statement that has more than one expression.
const clang::Expr* ExpressionOf(const clang::Stmt& stmt) {
  if (const auto* exit = dyn_cast<clang::ReturnStmt>(&stmt))
    return exit->getRetValue();
  const auto* group = dyn_cast<clang::DeclStmt>(&stmt);
  if (group == nullptr) return dyn_cast<clang::Expr>(&stmt);
  const auto* variable = group->isSingleDecl()
                             ? dyn_cast<clang::VarDecl>(group->getSingleDecl())
                             : nullptr;
  return variable != nullptr && variable->hasLocalStorage() &&
                 IsMatrix(variable->getType())
             ? variable->getInit()
             : nullptr;
}

}  // namespace

const clang::VarDecl* ResultVariableOf(const clang::FunctionDecl& definition) {
  const auto* body = dyn_cast<clang::CompoundStmt>(definition.getBody());
  const auto* exit = body == nullptr || body->body_empty()
                         ? nullptr
                         : dyn_cast<clang::ReturnStmt>(body->body_back());
  const clang::VarDecl* variable =
      exit == nullptr ? nullptr : exit->getNRVOCandidate();
  if (variable == nullptr || !variable->hasInit() || variable->hasAttrs() ||
      !IsMatrix(variable->getType())) {
    return nullptr;
  }
  const auto* move =
      dyn_cast<clang::CXXConstructExpr>(&Unwrapped(*exit->getRetValue()));
  const auto declares = [&](const clang::Stmt* stmt) {
    const auto* group = dyn_cast<clang::DeclStmt>(stmt);
    return group != nullptr && group->isSingleDecl() &&
           group->getSingleDecl() == variable;
  };
  return NodesIn<clang::ReturnStmt>(body).size() == 1 && move != nullptr &&
                 move->getConstructor()->isMoveConstructor() &&
                 llvm::any_of(body->body(), declares)
             ? variable
             : nullptr;
}

bool IsMatrixOperator(const clang::FunctionDecl& definition) {
  // GCC may miss an attribute on a template's later declaration.
  const clang::FunctionDecl* pattern =
      definition.getTemplateInstantiationPattern();
  if ((pattern != nullptr && !pattern->isFirstDecl()) ||
      definition.hasAttr<clang::AlwaysInlineAttr>() ||
      definition.hasAttr<clang::GNUInlineAttr>() ||
      llvm::isa<clang::CXXConversionDecl>(definition)) {
    return false;
  }
  const clang::OverloadedOperatorKind op = definition.getOverloadedOperator();
  return ResultVariableOf(definition) != nullptr ||
         (clang::CXXOperatorCallExpr::isAssignmentOp(op) &&
          IsMatrix(
              definition.parameters().back()->getType().getNonReferenceType()));
}

Callees FindChain(const clang::Stmt& stmt) {
  const clang::Expr* whole = ExpressionOf(stmt);
  const auto* call =
      whole == nullptr ? nullptr : dyn_cast<clang::CallExpr>(&ResultIn(*whole));
  const auto* assignment =
      llvm::dyn_cast_or_null<clang::CXXOperatorCallExpr>(call);
  // The assignment runs after the last call, which waits for all of the ops.
  if (assignment != nullptr && assignment->getOperator() == clang::OO_Equal) {
    call = OnlyReads(*assignment->getArg(0))
               ? dyn_cast<clang::CallExpr>(&ResultIn(*assignment->getArg(1)))
               : nullptr;
  }
  Callees callees;
  return call != nullptr && AddLinks(*call, callees) && callees.size() > 1
             ? callees
             : Callees();
}

}  // namespace sluice::analyzer
