#include "analyzer/frontend/cxx_names.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "analyzer/frontend/cxx_library.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/DeclTemplate.h"

namespace sluice::analyzer {
namespace {

using absl::StrCat;
using llvm::dyn_cast;
using Text = std::optional<std::string>;

// Adds each argument's text. False if one has none.
bool SpellArguments(llvm::ArrayRef<clang::TemplateArgument> arguments,
                    const SourceMap& sources, std::vector<std::string>& out) {
  for (const clang::TemplateArgument& argument : arguments) {
    Text text;
    if (argument.getKind() == clang::TemplateArgument::Pack) {
      if (!SpellArguments(argument.pack_elements(), sources, out)) return false;
      continue;
    }
    if (argument.getKind() == clang::TemplateArgument::Type) {
      text = SpellType(argument.getAsType(), sources);
    } else if (argument.getKind() == clang::TemplateArgument::Integral &&
               argument.getAsIntegral().isRepresentableByInt64()) {
      text = SpellType(argument.getIntegralType(), sources);
      if (text) {
        text = StrCat("(", *text, ")", argument.getAsIntegral().getExtValue());
      }
    }
    if (!text) return false;
    out.push_back(*text);
  }
  return true;
}

Text SpellFunctionType(const clang::FunctionProtoType& type,
                       const SourceMap& sources) {
  const Text result = SpellType(type.getReturnType(), sources);
  if (!result || type.isVariadic() || !type.getMethodQuals().empty()) {
    return std::nullopt;
  }
  std::vector<std::string> parameters;
  for (const clang::QualType parameter : type.param_types()) {
    const Text text = SpellType(parameter, sources);
    if (!text) return std::nullopt;
    parameters.push_back(*text);
  }
  return StrCat("__typeof__(", *result, "(", absl::StrJoin(parameters, ", "),
                type.isNothrow() ? ") noexcept)" : "))");
}

Text SpellUnqualified(const clang::Type& type, const SourceMap& sources) {
  if (const auto* builtin = dyn_cast<clang::BuiltinType>(&type)) {
    const bool is_standard = builtin->isVoidType() ||
                             builtin->getKind() == clang::BuiltinType::Float ||
                             builtin->getKind() == clang::BuiltinType::Double ||
                             builtin->isInteger();
    clang::PrintingPolicy policy((clang::LangOptions()));
    policy.adjustForCPlusPlus();
    const std::string name = builtin->getName(policy).str();
    return is_standard && !sources.WasEverMacro(name) ? Text(name)
                                                      : std::nullopt;
  }
  if (type.isPointerType() || type.isLValueReferenceType()) {
    const Text target = SpellType(type.getPointeeType(), sources);
    if (!target) return std::nullopt;
    return StrCat(*target, type.isPointerType() ? "*" : "&");
  }
  if (const auto* function = dyn_cast<clang::FunctionProtoType>(&type)) {
    return SpellFunctionType(*function, sources);
  }
  const clang::TagDecl* tag = type.getAsTagDecl();
  if (tag == nullptr) return std::nullopt;
  if (const auto* alias = tag->getTypedefNameForAnonDecl()) {
    return SpellName(*alias, sources);
  }
  return SpellName(*tag, sources);
}

// Those of a class's or a variable's template, or null.
const clang::TemplateArgumentList* ArgumentsOf(const clang::Decl& declaration) {
  if (const auto* type =
          dyn_cast<clang::ClassTemplateSpecializationDecl>(&declaration)) {
    return &type->getTemplateArgs();
  }
  const auto* variable =
      dyn_cast<clang::VarTemplateSpecializationDecl>(&declaration);
  return variable == nullptr ? nullptr : &variable->getTemplateArgs();
}

}  // namespace

Text SpellType(clang::QualType type, const SourceMap& sources) {
  type = type.getCanonicalType();
  const Text bare = SpellUnqualified(*type, sources);
  if (!bare || type.isVolatileQualified() || type.isRestrictQualified()) {
    return std::nullopt;
  }
  return type.isConstQualified() ? *bare + " const" : bare;
}

Text SpellName(const clang::NamedDecl& declaration, const SourceMap& sources) {
  const std::string name = NameOf(&declaration).str();
  if (name.empty() || sources.WasEverMacro(name)) return std::nullopt;
  const clang::DeclContext* scope =
      declaration.getDeclContext()->getRedeclContext();
  // A name in an unnamed namespace is found through its parent, unless the
  // parent has one of its own.
  while (scope->isNamespace() &&
         llvm::cast<clang::NamespaceDecl>(scope)->isAnonymousNamespace()) {
    scope = scope->getParent()->getRedeclContext();
    if (!scope->lookup(declaration.getDeclName()).empty()) return std::nullopt;
  }
  // A function or variable hides a class of its name, as stat does.
  if (llvm::isa<clang::TagDecl>(declaration) &&
      llvm::any_of(scope->lookup(declaration.getDeclName()), [](auto* other) {
        return llvm::isa<clang::ValueDecl, clang::FunctionTemplateDecl>(other);
      })) {
    return std::nullopt;
  }
  Text outer;
  if (scope->isTranslationUnit()) {
    outer = "";
  } else if (const auto* space = dyn_cast<clang::NamespaceDecl>(scope)) {
    outer = SpellName(*space, sources);
  } else if (const auto* record = dyn_cast<clang::RecordDecl>(scope)) {
    outer = SpellUnqualified(*record->getTypeForDecl(), sources);
  }
  if (!outer) return std::nullopt;
  const clang::TemplateArgumentList* list = ArgumentsOf(declaration);
  if (list == nullptr) return StrCat(*outer, "::", name);
  std::vector<std::string> arguments;
  if (!SpellArguments(list->asArray(), sources, arguments)) return std::nullopt;
  return StrCat(*outer, "::", name, "< ", absl::StrJoin(arguments, ", "), " >");
}

Text SpellObject(const clang::ValueDecl& declaration,
                 const SourceMap& sources) {
  Text name = SpellName(declaration, sources);
  if (!name || !IsPublic(declaration) || declaration.isWeak())
    return std::nullopt;
  const clang::QualType type = declaration.getType();
  if (const auto* function = dyn_cast<clang::FunctionDecl>(&declaration)) {
    const Text overload = SpellType(type, sources);
    if (!overload || !sources.IsUserCode(function->getLocation()) ||
        function->isCXXInstanceMember() ||
        function->getPrimaryTemplate() != nullptr || !function->isUsed() ||
        function->getFriendObjectKind() != clang::Decl::FOK_None) {
      return std::nullopt;
    }
    return StrCat("static_cast<", *overload, "&>(", *name, ")");
  }
  const auto* variable = dyn_cast<clang::VarDecl>(&declaration);
  if (variable == nullptr || type->isReferenceType() ||
      variable->getTLSKind() != clang::VarDecl::TLS_None ||
      variable->isLocalExternDecl()) {
    return std::nullopt;
  }
  // A constant that is only ever folded needs no definition.
  if (variable->getDefinition() == nullptr &&
      variable->getAnyInitializer() != nullptr) {
    return std::nullopt;
  }
  return name;
}

bool IsPublic(const clang::Decl& declaration) {
  if (const clang::TemplateArgumentList* list = ArgumentsOf(declaration)) {
    const bool may_be_private = llvm::any_of(
        list->asArray(), [](const clang::TemplateArgument& argument) {
          return argument.getKind() != clang::TemplateArgument::Integral &&
                 (argument.getKind() != clang::TemplateArgument::Type ||
                  !argument.getAsType()->isBuiltinType());
        });
    if (may_be_private) return false;
  }
  const auto* record =
      dyn_cast<clang::CXXRecordDecl>(declaration.getDeclContext());
  return record == nullptr ||
         (declaration.getAccess() == clang::AS_public && IsPublic(*record));
}

std::vector<clang::GlobalDecl> VariantsOf(const clang::FunctionDecl& function) {
  if (const auto* made = dyn_cast<clang::CXXConstructorDecl>(&function))
    return {{made, clang::Ctor_Complete}, {made, clang::Ctor_Base}};
  if (const auto* ended = dyn_cast<clang::CXXDestructorDecl>(&function))
    return {{ended, clang::Dtor_Complete}, {ended, clang::Dtor_Base}};
  return {&function};
}

std::string DisplayName(const clang::FunctionDecl& function) {
  const auto* method = dyn_cast<clang::CXXMethodDecl>(&function);
  if (method != nullptr && method->getParent()->isLambda()) {
    const auto* outer =
        dyn_cast<clang::FunctionDecl>(method->getParent()->getDeclContext());
    return outer == nullptr ? "(lambda)" : DisplayName(*outer) + "::(lambda)";
  }
  clang::PrintingPolicy policy = function.getASTContext().getPrintingPolicy();
  policy.SuppressUnwrittenScope = true;
  policy.AnonymousTagLocations = false;
  std::string name;
  llvm::raw_string_ostream stream(name);
  function.getNameForDiagnostic(stream, policy, /*Qualified=*/true);
  return name;
}

}  // namespace sluice::analyzer
