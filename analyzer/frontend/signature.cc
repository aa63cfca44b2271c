#include "analyzer/frontend/signature.h"

#include <algorithm>

#include "clang/AST/ASTContext.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/AST/Expr.h"
#include "clang/AST/Mangle.h"

namespace sluice::analyzer {
namespace {

using llvm::dyn_cast;

// Empty if the protocol has no such type.
std::string DatatypeOf(clang::QualType type, const clang::ASTContext& context) {
  if (type->isBooleanType()) return "BOOL";
  if (type->isFloat16Type()) return "FP16";
  if (type->isFloat32Type()) return "FP32";
  if (type->isDoubleType()) return "FP64";
  if (!type->isIntegralOrEnumerationType() || type->isBitIntType() ||
      context.getTypeSize(type) > 64) {
    return "";
  }
  return (type->isSignedIntegerOrEnumerationType() ? "INT" : "UINT") +
         std::to_string(context.getTypeSize(type));
}

const clang::ClassTemplateSpecializationDecl* AsStdArray(clang::QualType type) {
  const auto* made =
      llvm::dyn_cast_or_null<clang::ClassTemplateSpecializationDecl>(
          type->getAsCXXRecordDecl());
  return made != nullptr && made->isInStdNamespace() &&
                 made->getName() == "array"
             ? made
             : nullptr;
}

// Describes the parameter. Returns a problem, or nothing. `rows` is the
// parameter that earlier arrays took as their first bound, if any did.
std::string Describe(const clang::ParmVarDecl& declaration,
                     const clang::ParmVarDecl*& rows,
                     Signature::Parameter& parameter) {
  const clang::ASTContext& context = declaration.getASTContext();
  parameter.name = declaration.getNameAsString();
  if (parameter.name.empty()) return "has no name; give it one";
  clang::QualType type = declaration.getOriginalType();
  const bool is_reference = type->isLValueReferenceType();
  if (is_reference) type = type->getPointeeType();
  if (const auto* varying = context.getAsVariableArrayType(type)) {
    const auto* bound = llvm::dyn_cast_or_null<clang::DeclRefExpr>(
        varying->getSizeExpr() == nullptr
            ? nullptr
            : varying->getSizeExpr()->IgnoreParenImpCasts());
    const auto* count = bound == nullptr
                            ? nullptr
                            : dyn_cast<clang::ParmVarDecl>(bound->getDecl());
    if (count == nullptr || (rows != nullptr && rows != count) ||
        context.getTypeSize(count->getType()) < 16) {
      return "has a first bound that is neither a constant nor the one count "
             "of rows, as in (int n, const float x[n][784])";
    }
    rows = count;
    parameter.shape.push_back(-1);
    type = varying->getElementType();
  }
  for (;;) {
    parameter.is_const |= type.isConstQualified();
    if (const auto* array = context.getAsConstantArrayType(type)) {
      parameter.shape.push_back(array->getSExtSize());
      type = array->getElementType();
    } else if (const auto* made = is_reference ? AsStdArray(type) : nullptr) {
      parameter.shape.push_back(
          made->getTemplateArgs()[1].getAsIntegral().getExtValue());
      type = made->getTemplateArgs()[0].getAsType();
    } else {
      break;
    }
  }
  if (type->isPointerType() || type->isArrayType()) {
    return "has no fixed size; declare it as an array, as in const float " +
           parameter.name + "[784]";
  }
  parameter.datatype = DatatypeOf(type, context);
  if (parameter.datatype.empty()) {
    return "holds '" + type.getUnqualifiedType().getAsString() +
           "'; use integers, bool, float or double";
  }
  if (!parameter.shape.empty()) return "";
  parameter.shape = {1};
  if (!is_reference) parameter.kind = Signature::Parameter::Kind::kValue;
  return declaration.isKNRPromoted() ? "is declared in the old style" : "";
}

Signature Describe(const clang::FunctionDecl& function) {
  clang::ASTContext& context = function.getASTContext();
  Signature signature = {
      .name = function.getQualifiedNameAsString(),
      .symbol = clang::ASTNameGenerator(context).getName(&function)};
  if (!function.getReturnType()->isVoidType()) {
    signature.result = DatatypeOf(function.getReturnType(), context);
    if (signature.result.empty())
      signature.problem = "it returns neither a number nor void";
  }
  if (context.GetGVALinkageForFunction(&function) != clang::GVA_StrongExternal)
    signature.problem = "it is static or inline; leave that word out";
  if (function.isVariadic())
    signature.problem = "it takes any number of arguments";
  const clang::ParmVarDecl* rows = nullptr;
  for (const clang::ParmVarDecl* declaration : function.parameters()) {
    Signature::Parameter& parameter = signature.parameters.emplace_back();
    const std::string problem = Describe(*declaration, rows, parameter);
    if (problem.empty() || !signature.problem.empty()) continue;
    signature.problem =
        "its parameter " +
        (parameter.name.empty() ? std::to_string(signature.parameters.size())
                                : "'" + parameter.name + "'") +
        " " + problem;
  }
  if (rows != nullptr)
    signature.parameters[rows->getFunctionScopeIndex()].kind =
        Signature::Parameter::Kind::kRows;
  return signature;
}

void Search(const clang::DeclContext& scope,
            const std::vector<std::string>& names,
            std::vector<Signature>& found) {
  for (const clang::Decl* decl : scope.decls()) {
    if (llvm::isa<clang::NamespaceDecl, clang::LinkageSpecDecl>(decl))
      Search(*llvm::cast<clang::DeclContext>(decl), names, found);
    const auto* function = dyn_cast<clang::FunctionDecl>(decl);
    if (function != nullptr && !llvm::isa<clang::CXXMethodDecl>(function) &&
        function->doesThisDeclarationHaveABody() &&
        std::ranges::count(names, function->getQualifiedNameAsString()) > 0) {
      found.push_back(Describe(*function));
    }
  }
}

}  // namespace

void FindSignatures(clang::ASTContext& context,
                    const std::vector<std::string>& names,
                    std::vector<Signature>& found) {
  Search(*context.getTranslationUnitDecl(), names, found);
}

}  // namespace sluice::analyzer
