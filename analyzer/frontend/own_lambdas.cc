#include "analyzer/frontend/own_lambdas.h"

#include <ranges>
#include <set>

#include "absl/strings/str_cat.h"
#include "analyzer/frontend/cxx_library.h"
#include "analyzer/frontend/lowering.h"
#include "clang/AST/Mangle.h"
#include "clang/Basic/SourceManager.h"

namespace sluice::analyzer {
namespace {

using llvm::dyn_cast;

constexpr char kOwnParameter[] = "sluice_own";

// A default argument may be std::source_location::current().
bool AsksWhereItIs(const clang::Stmt& code) {
  return llvm::any_of(
      NodesIn<clang::Expr>(&code, Lambdas::kEnter),
      [](const clang::Expr* expr) {
        const auto* argument = dyn_cast<clang::CXXDefaultArgExpr>(expr);
        const auto* name = dyn_cast<clang::PredefinedExpr>(expr);
        return llvm::isa<clang::SourceLocExpr>(expr) ||
               (argument != nullptr && AsksWhereItIs(*argument->getExpr())) ||
               (name != nullptr && name->getFunctionName() != nullptr &&
                name->getFunctionName()->getBytes() != "operator()");
      });
}

// Finds a variable of which each closure type has its own.
class StateFinder : public clang::ASTConsumer {
 public:
  explicit StateFinder(clang::ASTContext& context)
      : context_(context), mangler_(context.createMangleContext()) {}

  bool has_found() const { return has_found_; }

  bool HandleTopLevelDecl(clang::DeclGroupRef group) override {
    for (const clang::Decl* decl : group) {
      const auto* function = dyn_cast<clang::FunctionDecl>(decl);
      if (function == nullptr || !function->isTemplateInstantiation()) {
        Look(*decl);
        continue;
      }
      for (const auto* local :
           LocalsIn<clang::VarDecl>(function->getBody(), Lambdas::kEnter))
        Look(*local);
    }
    return true;
  }
  void HandleCXXStaticMemberVarInstantiation(
      clang::VarDecl* variable) override {
    Look(*variable);
  }

 private:
  void Look(const clang::Decl& decl) {
    const auto* variable = dyn_cast<clang::VarDecl>(&decl);
    if (variable == nullptr || !variable->hasGlobalStorage() ||
        variable->isTemplated() || !variable->isExternallyVisible() ||
        variable->isUsableInConstantExpressions(context_) ||
        !mangler_->shouldMangleDeclName(variable)) {
      return;
    }
    std::string name;
    llvm::raw_string_ostream stream(name);
    mangler_->mangleName(variable, stream);
    // The ABI starts each closure's name so.
    has_found_ |= llvm::StringRef(name).contains("Ul");
  }

  const clang::ASTContext& context_;
  const std::unique_ptr<clang::MangleContext> mangler_;
  bool has_found_ = false;
};

// Whether nothing in it is tied to its name, or to being the only one.
bool CanRename(const clang::LambdaExpr& lambda) {
  for (const auto* local : LocalsIn<clang::Decl>(&lambda, Lambdas::kEnter)) {
    const auto* variable = dyn_cast<clang::VarDecl>(local);
    if (llvm::isa<clang::TagDecl>(local) ||
        (variable != nullptr && variable->isStaticLocal()))
      return false;
  }
  return lambda.getLambdaClass()->isTriviallyCopyable() &&
         lambda.getLambdaClass()->hasSimpleCopyConstructor() &&
         !AsksWhereItIs(lambda);
}

// Compilers number a function's lambdas, so all of them move or none. Nor may
// another object get hold of one.
bool CanNestLambdas(const clang::FunctionDecl& function,
                    const SourceMap& sources) {
  bool can =
      !function.isConstexpr() &&
      function.getDeclaredReturnType()->getContainedAutoType() == nullptr;
  for (const clang::Stmt* code : CodeOf(function)) {
    for (const clang::LambdaExpr* lambda : NodesIn<clang::LambdaExpr>(code)) {
      can &= code == function.getBody() && CanRename(*lambda) &&
             lambda->getBeginLoc().isFileID() &&
             lambda->getEndLoc().isFileID() &&
             sources.Text(lambda->getSourceRange(), false);
    }
    for (const auto* variable : LocalsIn<clang::VarDecl>(code)) {
      can &= !variable->hasInit() ||
             (variable->hasLocalStorage() && !variable->isConstexpr()) ||
             (NodesIn<clang::LambdaExpr>(variable->getInit()).empty() &&
              !variable->getType()->isRecordType());
    }
  }
  return can;
}

}  // namespace

bool HasStateForEachLambda(const ParseRecord& record,
                           clang::ASTContext& context) {
  StateFinder finder(context);
  record.Replay(finder);
  return finder.has_found();
}

std::map<std::string, std::string> WithOwnLambdas(
    std::span<const clang::FunctionDecl* const> definitions,
    const CxxText& text, const SourceMap& sources, const Program& program) {
  // A template's instantiations share their text.
  struct Body {
    bool gains = false;
    bool can_change = true;
    std::set<clang::SourceRange, decltype([](auto a, auto b) {
               return a.getBegin() < b.getBegin();
             })>
        lambdas;
  };
  std::map<clang::SourceLocation, Body> bodies;
  for (const clang::FunctionDecl* function : definitions) {
    if (function->getParentFunctionOrMethod() != nullptr) continue;
    Body& body = bodies[function->getBody()->getBeginLoc()];
    for (const clang::LambdaExpr* lambda :
         NodesIn<clang::LambdaExpr>(function->getBody())) {
      body.lambdas.insert(lambda->getSourceRange());
      body.gains |= (function->isUsed() || !function->isInlined()) &&
                    !text.HasKnownLayout(*lambda->getLambdaClass());
    }
    body.can_change &=
        body.lambdas.empty() || CanNestLambdas(*function, sources);
  }
  // An array's bound must be far below the size of memory.
  const size_t tag = std::hash<std::string>()(program.units.back().tag) >> 20;
  const std::string opening =
      absl::StrCat("[&](char (*", kOwnParameter, ")[", tag + 1, "]) { return ");
  // By file and offset.
  std::map<std::string, std::multimap<unsigned, std::string>> insertions;
  std::map<std::string, std::string> texts;
  for (const auto& [location, body] : bodies) {
    if (!body.gains || !body.can_change) continue;
    const clang::SourceManager& manager =
        definitions.front()->getASTContext().getSourceManager();
    for (const clang::SourceRange tokens : body.lambdas) {
      const std::optional<TextRange> range = sources.Text(tokens, false);
      if (!range) continue;
      const std::string name = manager.getFilename(tokens.getBegin()).str();
      texts.try_emplace(name, program.files[range->file].text);
      insertions[name].insert(
          {{range->begin, opening}, {range->end, "; }(0)"}});
    }
  }
  for (auto& [name, content] : texts) {
    for (const auto& [offset, added] : std::views::reverse(insertions[name]))
      content.insert(offset, added);
  }
  return texts;
}

bool IsOwnLambda(const clang::CXXRecordDecl& closure) {
  for (const clang::DeclContext* scope = closure.getLambdaCallOperator();
       scope != nullptr; scope = scope->getParent()) {
    const auto* function = dyn_cast<clang::FunctionDecl>(scope);
    if (function != nullptr && function->getNumParams() == 1 &&
        NameOf(function->getParamDecl(0)) == kOwnParameter) {
      return true;
    }
  }
  return false;
}

}  // namespace sluice::analyzer
