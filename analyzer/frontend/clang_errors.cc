#include "analyzer/frontend/clang_errors.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "clang/AST/DeclFriend.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/Basic/SourceManager.h"

namespace sluice::analyzer {
namespace {

// Lists the functions outside function bodies, with templates' instances.
class FunctionList {
 public:
  void Add(const clang::Decl& declaration) {
    using llvm::dyn_cast;
    if (!seen_.insert(&declaration).second) return;
    if (const auto* function = dyn_cast<clang::FunctionDecl>(&declaration)) {
      functions_.push_back(function);
    } else if (const auto* generic =
                   dyn_cast<clang::FunctionTemplateDecl>(&declaration)) {
      Add(*generic->getTemplatedDecl());
      for (const clang::Decl* instance : generic->specializations())
        Add(*instance);
    } else if (const auto* family =
                   dyn_cast<clang::ClassTemplateDecl>(&declaration)) {
      Add(*family->getTemplatedDecl());
      for (const clang::Decl* instance : family->specializations())
        Add(*instance);
    } else if (const auto* ally = dyn_cast<clang::FriendDecl>(&declaration)) {
      if (ally->getFriendDecl() != nullptr) Add(*ally->getFriendDecl());
    } else if (const auto* scope = dyn_cast<clang::DeclContext>(&declaration)) {
      for (const clang::Decl* inner : scope->decls()) Add(*inner);
    }
  }

  const std::vector<const clang::FunctionDecl*>& functions() const {
    return functions_;
  }

 private:
  std::set<const clang::Decl*> seen_;
  std::vector<const clang::FunctionDecl*> functions_;
};

bool Holds(clang::SourceRange code, clang::SourceLocation error,
           const clang::SourceManager& sources) {
  const clang::CharSourceRange range = sources.getExpansionRange(code);
  return code.isValid() && error.isValid() &&
         sources.isPointWithin(sources.getExpansionLoc(error), range.getBegin(),
                               range.getEnd());
}

}  // namespace

bool AreInUnusedTemplates(const clang::ASTContext& context,
                          const std::vector<clang::SourceLocation>& errors) {
  const clang::SourceManager& sources = context.getSourceManager();
  FunctionList list;
  list.Add(*context.getTranslationUnitDecl());
  std::set<const clang::Decl*> instantiated;
  for (const clang::FunctionDecl* function : list.functions()) {
    const clang::FunctionDecl* pattern =
        function->getTemplateInstantiationPattern();
    if (pattern != nullptr && !function->isDependentContext() &&
        (function->isUsed() || function->hasBody() ||
         function->isInvalidDecl())) {
      instantiated.insert(pattern->getCanonicalDecl());
    }
  }
  return std::ranges::all_of(errors, [&](clang::SourceLocation error) {
    const auto holds_it = [&](const clang::FunctionDecl* function) {
      if (!function->isDependentContext() || function->isInvalidDecl() ||
          !function->doesThisDeclarationHaveABody() ||
          function->getBody() == nullptr ||
          instantiated.contains(function->getCanonicalDecl())) {
        return false;
      }
      return Holds(function->getBody()->getSourceRange(), error, sources);
    };
    return std::ranges::any_of(list.functions(), holds_it);
  });
}

std::string PlaceOf(const clang::Decl& function) {
  const clang::PresumedLoc at =
      function.getASTContext().getSourceManager().getPresumedLoc(
          function.getLocation());
  const clang::FunctionDecl* const named = function.getAsFunction();
  return at.isInvalid() || named == nullptr
             ? ""
             : absl::StrCat(at.getFilename(), ":", at.getLine(), ": '",
                            named->getNameAsString(), "'");
}

std::set<std::string> FunctionsWith(
    const clang::ASTContext& context,
    const std::vector<clang::SourceLocation>& errors) {
  FunctionList list;
  list.Add(*context.getTranslationUnitDecl());
  std::set<std::string> places;
  for (const clang::FunctionDecl* function : list.functions()) {
    if (function->isTemplateInstantiation() ||
        !function->doesThisDeclarationHaveABody()) {
      continue;
    }
    for (const clang::SourceLocation error : errors) {
      if (Holds(function->getSourceRange(), error, context.getSourceManager()))
        places.insert(PlaceOf(*function));
    }
  }
  return places;
}

}  // namespace sluice::analyzer
