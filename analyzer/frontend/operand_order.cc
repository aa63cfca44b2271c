#include "analyzer/frontend/operand_order.h"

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

// In nodes of the tree. A larger operand is not evaluated again.
constexpr int kLargestCopy = 64;

// A member of a standard container that only looks at where its elements are.
bool IsAccessor(const clang::FunctionDecl& function) {
  const auto* method = dyn_cast<clang::CXXMethodDecl>(&function);
  if (method == nullptr || !IsStandard(*method)) return false;
  const llvm::StringRef container = NameOf(method->getParent());
  return llvm::is_contained(
             {"vector", "array", "basic_string", "span", "valarray"},
             container) &&
         (method->getOverloadedOperator() == clang::OO_Subscript ||
          llvm::is_contained({"at", "size", "length", "empty", "data", "front",
                              "back", "begin", "end", "cbegin", "cend"},
                             NameOf(method)));
}

// Whether C++17 orders the operator's operands.
bool IsOrderedSince17(clang::OverloadedOperatorKind op) {
  return clang::CXXOperatorCallExpr::isAssignmentOp(op) ||
         llvm::is_contained({clang::OO_LessLess, clang::OO_GreaterGreater,
                             clang::OO_Subscript, clang::OO_ArrowStar},
                            op);
}

bool DrawsNumber(const clang::FunctionDecl& function) {
  const auto* method = llvm::dyn_cast<clang::CXXMethodDecl>(&function);
  return method != nullptr
             ? method->getOverloadedOperator() == clang::OO_Call &&
                   NameOf(method->getParent()).ends_with("_engine")
             : NameOf(&function) == "rand" || NameOf(&function) == "rand_r";
}

}  // namespace

void OperandOrder::AddAccess(const clang::Expr& object, bool writes,
                             Effects& effects) const {
  const clang::Expr* root = &Unwrapped(object);
  for (const auto* member = dyn_cast<clang::MemberExpr>(root);
       member != nullptr && !member->isArrow() &&
       !context_.getLangOpts().CPlusPlus;
       member = dyn_cast<clang::MemberExpr>(root)) {
    root = member->getBase()->IgnoreParens();
  }
  const clang::VarDecl* variable = VariableNamedBy(*root);
  if (variable != nullptr && variable->getType().isConstant(context_)) return;
  if (variable == nullptr || !variable->hasLocalStorage() ||
      variable->getType()->isReferenceType() ||
      llvm::cast<clang::DeclRefExpr>(root)
          ->refersToEnclosingVariableOrCapture() ||
      usage_->escaped.contains(variable->getCanonicalDecl())) {
    (writes ? effects.writes : effects.reads) = true;
  } else if (writes) {
    effects.assigned.insert(variable);
  }
}

void OperandOrder::AddCall(const clang::CallExpr& call,
                           Effects& effects) const {
  if (editor_.IsMarker(call) || MathFunctionOf(call) != nullptr ||
      Forwarded(call) != nullptr)
    return;
  if (const auto operation = AsIteratorOperation(call)) {
    AddAccess(*operation->left, operation->Assigns(), effects);
    if (operation->right != nullptr && operation->right->isGLValue())
      AddAccess(*operation->right, false, effects);
    return;
  }
  effects.reads = true;
  const clang::FunctionDecl* const callee = call.getDirectCallee();
  const auto* method = llvm::dyn_cast_or_null<clang::CXXMethodDecl>(callee);
  const unsigned builtin = callee == nullptr ? 0 : callee->getBuiltinID();
  if (callee == nullptr || (method != nullptr && method->isVirtual())) {
    effects.is_impure = true;
  } else if (callee->isTrivial()) {
    effects.writes = true;
  } else if (builtin != 0) {
    const clang::Builtin::Context& known = context_.BuiltinInfo;
    effects.is_impure |= !known.isConst(builtin) && !known.isPure(builtin) &&
                         !known.isConstWithoutErrnoAndExceptions(builtin) &&
                         !llvm::is_contained({"malloc", "calloc", "strlen",
                                              "strcmp", "lgamma", "lgammaf"},
                                             NameOf(callee));
  } else if (!IsAccessor(*callee) && AsExtremum(call) == nullptr) {
    effects.callees.insert(callee);
  }
}

void OperandOrder::Effects::Add(const Effects& part) {
  size += part.size;
  reads |= part.reads;
  writes |= part.writes;
  is_impure |= part.is_impure;
  has_temporaries |= part.has_temporaries;
  callees.insert(part.callees.begin(), part.callees.end());
  named.insert(part.named.begin(), part.named.end());
  assigned.insert(part.assigned.begin(), part.assigned.end());
}

const OperandOrder::Effects& OperandOrder::EffectsOfDefault(
    const clang::Expr& value) {
  const auto [entry, is_new] = defaults_.try_emplace(&value);
  if (!is_new) return entry->second;
  clang::Stmt* code = const_cast<clang::Expr*>(&value);
  Edit(code, nullptr);
  return entry->second = effects_.at(code);
}

// Its children's are known, apart from those that EditTree leaves out.
OperandOrder::Effects OperandOrder::EffectsOf(const clang::Stmt& stmt) {
  Effects effects = {.size = 1};
  for (const clang::Stmt* child : stmt.children()) {
    const auto found = effects_.find(child);
    if (found != effects_.end()) effects.Add(found->second);
  }
  if (const clang::Expr* value = DefaultIn(stmt)) {
    effects.Add(EffectsOfDefault(*value));
    effects.has_temporaries = true;
  }
  const auto* cast = dyn_cast<clang::CastExpr>(&stmt);
  const auto* made = dyn_cast<clang::CXXConstructExpr>(&stmt);
  if (const clang::Expr* target = AssignedBy(stmt)) {
    AddAccess(*target, true, effects);
  } else if (cast != nullptr &&
             cast->getCastKind() == clang::CK_LValueToRValue) {
    AddAccess(*cast->getSubExpr(), false, effects);
  } else if (const clang::VarDecl* variable = VariableNamedBy(stmt)) {
    effects.named.insert(variable);
  } else if (const auto* call = dyn_cast<clang::CallExpr>(&stmt)) {
    AddCall(*call, effects);
  } else if (made != nullptr && !made->isElidable()) {
    effects.reads |= made->getNumArgs() > 0;
    if (!made->getConstructor()->isTrivial())
      effects.callees.insert(made->getConstructor());
  } else if (llvm::isa<clang::CXXDeleteExpr, clang::AtomicExpr, clang::AsmStmt>(
                 stmt)) {
    effects.is_impure = true;
  }
  effects.has_temporaries |=
      llvm::isa<clang::CXXBindTemporaryExpr, clang::MaterializeTemporaryExpr,
                clang::CXXNewExpr, clang::OpaqueValueExpr, clang::StmtExpr,
                clang::LambdaExpr, clang::CompoundLiteralExpr>(stmt);
  return effects;
}

std::vector<OperandOrder::Operand> OperandOrder::UnorderedOperands(
    clang::Stmt& stmt) {
  const bool is_17 = context_.getLangOpts().CPlusPlus17;
  bool is_unordered = llvm::isa<clang::CallExpr>(stmt);
  if (const auto* binary = dyn_cast<clang::BinaryOperator>(&stmt)) {
    is_unordered = !binary->isLogicalOp() && !binary->isCommaOp() &&
                   !(is_17 && (binary->getOpcode() == clang::BO_Assign ||
                               binary->isShiftOp()));
  } else if (const auto* call = dyn_cast<clang::CXXOperatorCallExpr>(&stmt)) {
    is_unordered = !(is_17 && IsOrderedSince17(call->getOperator()));
  } else if (const auto* made = dyn_cast<clang::CXXConstructExpr>(&stmt)) {
    is_unordered = !made->isListInitialization();
  } else if (llvm::isa<clang::InitListExpr>(stmt)) {
    is_unordered = !context_.getLangOpts().CPlusPlus;
  } else if (llvm::isa<clang::ArraySubscriptExpr>(stmt)) {
    is_unordered = true;
  }
  std::vector<Operand> operands;
  if (!is_unordered) return operands;
  for (clang::Stmt*& child : stmt.children()) {
    clang::Stmt** place = &child;
    auto* const method = llvm::dyn_cast_or_null<clang::Expr>(child);
    if (method == nullptr) continue;
    // Of a method's name, only the object is evaluated.
    if (auto* member = dyn_cast<clang::MemberExpr>(method->IgnoreParens());
        member != nullptr && member->hasPlaceholderType()) {
      place = &*member->child_begin();
    }
    if (const auto found = effects_.find(*place); found != effects_.end())
      operands.push_back(
          {place, llvm::cast<clang::Expr>(*place), &found->second});
  }
  return operands;
}

clang::Expr* OperandOrder::IsPure(const Effects& effects) {
  if (effects.is_impure || effects.callees.empty())
    return editor_.Integer(effects.is_impure ? 0 : 1);
  questions_.push_back(effects.callees);
  return editor_.Call(kArePure + llvm::Twine(questions_.size() - 1),
                      context_.IntTy);
}

// The value, or for an object its address. Null if it has neither.
clang::Expr* OperandOrder::AsScalar(clang::Expr* expr) const {
  const clang::QualType type = expr->getType();
  if (expr->hasPlaceholderType() || !expr->isOrdinaryOrBitFieldObject() ||
      expr->refersToBitField()) {
    return nullptr;
  }
  if (expr->isGLValue()) return editor_.AddressOf(expr);
  return (type->isIntegralOrEnumerationType() || type->isPointerType() ||
          type->isRealFloatingType()) &&
                 context_.getTypeSize(type) <= 64
             ? expr
             : nullptr;
}

void OperandOrder::Test(const Operand& caller, const Operand& other) {
  const Effects& mine = *caller.effects;
  const Effects& theirs = *other.effects;
  auto* tested = llvm::cast<clang::Expr>(*caller.place);
  const bool shares_local =
      llvm::any_of(mine.assigned, [&](const clang::VarDecl* variable) {
        return theirs.named.contains(variable);
      });
  if (shares_local || (mine.writes && theirs.Calls())) {
    *caller.place = editor_.Obstructed(kOrderMatters, tested);
    return;
  }
  if (!mine.Calls() || !theirs.Touches()) return;
  clang::Expr* const value = AsScalar(tested);
  clang::Expr* const copy =
      theirs.is_impure || theirs.writes || theirs.has_temporaries ||
              !theirs.assigned.empty() || theirs.size > kLargestCopy
          ? nullptr
          : AsScalar(other.expr);
  clang::Expr* is_safe = IsPure(mine);
  if (value != nullptr && copy != nullptr) {
    clang::Expr* const sample =
        editor_.Choice(is_safe, editor_.Zero(copy->getType()), copy);
    clang::Expr* const same =
        editor_.Call(kUnchanged + llvm::Twine(comparisons_++), value->getType(),
                     {sample, value, sample});
    tested = tested->isGLValue() ? editor_.ObjectAt(same, *tested) : same;
    is_safe = editor_.Logical(clang::BO_LOr, is_safe, IsPure(theirs));
  }
  *caller.place = editor_.Sequence(
      editor_.Call(kRequire, context_.VoidTy, is_safe), tested);
}

void OperandOrder::Edit(clang::Stmt*& code, const Callbacks* callbacks) {
  const auto counts = [&](const Operand& operand) {
    return callbacks == nullptr || operand.effects->is_impure ||
           llvm::any_of(operand.effects->callees, [&](const auto* callee) {
             return callbacks->MayCallBack(*callee);
           });
  };
  EditTree(code, [&](clang::Stmt*& stmt) {
    if (effects_.contains(stmt)) return;
    Effects own = EffectsOf(*stmt);
    effects_[stmt] = std::move(own);
    std::vector<Operand> operands = UnorderedOperands(*stmt);
    std::erase_if(operands, std::not_fn(counts));
    // C++17 puts the right side first, but GCC does so only if that has a call.
    if (context_.getLangOpts().CPlusPlus17 &&
        llvm::isa<clang::CompoundAssignOperator>(stmt) && !operands.empty() &&
        operands.back().effects->Calls())
      return;
    for (const Operand& caller : operands) {
      const Effects& effects = *caller.effects;
      if (!effects.Calls() && !effects.writes && effects.assigned.empty())
        continue;
      for (const Operand& other : operands) {
        if (&other != &caller) Test(caller, other);
      }
    }
  });
}

void OperandOrder::AddTests(clang::Stmt*& code, const Usage& usage,
                            const Callbacks* callbacks) {
  usage_ = &usage;
  effects_.clear();
  Edit(code, callbacks);
}

Callbacks::Callbacks(
    const std::vector<const clang::FunctionDecl*>& definitions) {
  for (const clang::FunctionDecl* function : definitions)
    calls_back_[function->getCanonicalDecl()] = true;
  for (const clang::FunctionDecl* function : definitions)
    StudyCallees(*function);
}

bool Callbacks::MayCallBack(const clang::FunctionDecl& function) const {
  const auto found = calls_back_.find(function.getCanonicalDecl());
  return found == calls_back_.end() || found->second;
}

bool Callbacks::Study(const clang::FunctionDecl& function) {
  const auto [entry, is_new] = calls_back_.try_emplace(
      function.getCanonicalDecl(), DrawsNumber(function));
  const clang::FunctionDecl* definition = nullptr;
  if (!is_new || entry->second) return entry->second;
  // One that has no body here may be in another of the user's files.
  if (!function.hasBody(definition) || definition->getBody() == nullptr) {
    return entry->second =
               !function.isImplicit() && !function.isDefaulted() &&
               !function.getASTContext().getSourceManager().isInSystemHeader(
                   function.getLocation());
  }
  if (!StudyCallees(*definition)) return false;
  callers_.push_back(definition);
  return entry->second = true;
}

bool Callbacks::StudyCallees(const clang::FunctionDecl& definition) {
  bool calls_back = false;
  for (auto parts = CodeOf(definition); !parts.empty();) {
    const clang::Stmt* const code = parts.back();
    parts.pop_back();
    VisitTree(code, [&](const clang::Stmt& stmt) {
      if (const clang::Expr* value = DefaultIn(stmt)) parts.push_back(value);
      if (const auto* made = llvm::dyn_cast<clang::CXXConstructExpr>(&stmt))
        calls_back |= Study(*made->getConstructor());
      const auto* call = llvm::dyn_cast<clang::CallExpr>(&stmt);
      if (call == nullptr ||
          llvm::isa<clang::CXXPseudoDestructorExpr>(call->getCallee()))
        return;
      const clang::FunctionDecl* const callee = call->getDirectCallee();
      calls_back |= callee == nullptr || Study(*callee);
    });
  }
  return calls_back;
}

}  // namespace sluice::analyzer
