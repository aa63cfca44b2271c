#include "analyzer/frontend/cxx_text.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "analyzer/frontend/cxx_library.h"
#include "analyzer/frontend/cxx_names.h"
#include "analyzer/frontend/own_lambdas.h"
#include "analyzer/frontend/usage.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/Basic/SourceManager.h"

namespace sluice::analyzer {
namespace {

using absl::StrCat;
using llvm::dyn_cast;

// The locals around a lambda that it uses as constants, and does not capture.
std::vector<const clang::VarDecl*> Uncaptured(const clang::LambdaExpr& lambda) {
  std::set<const clang::ValueDecl*> captured;
  for (const clang::LambdaCapture& capture : lambda.captures()) {
    if (capture.capturesVariable()) captured.insert(capture.getCapturedVar());
  }
  std::vector<const clang::VarDecl*> constants;
  for (const auto* name :
       NodesIn<clang::DeclRefExpr>(lambda.getBody(), Lambdas::kEnter)) {
    const clang::VarDecl* variable = VariableNamedBy(*name);
    if (variable != nullptr && variable->hasLocalStorage() &&
        !captured.contains(variable) &&
        !lambda.getLambdaClass()->Encloses(variable->getDeclContext())) {
      constants.push_back(variable);
    }
  }
  return constants;
}

std::optional<std::string> ImplicitCaptures(const clang::LambdaExpr& lambda,
                                            const SourceMap& sources) {
  std::vector<std::string> names;
  for (const clang::LambdaCapture& capture : lambda.implicit_captures()) {
    if (capture.capturesThis()) {
      names.emplace_back("this");
      continue;
    }
    if (!capture.capturesVariable() ||
        !llvm::isa<clang::VarDecl>(capture.getCapturedVar())) {
      return std::nullopt;
    }
    const std::string name = LocalName(*capture.getCapturedVar(), sources);
    if (name.empty()) return std::nullopt;
    names.push_back(capture.getCaptureKind() == clang::LCK_ByRef ? "&" + name
                                                                 : name);
  }
  return absl::StrJoin(names, ", ");
}

bool Redeclares(const clang::FunctionDecl& function, llvm::StringRef name) {
  auto inner = LocalsIn<clang::NamedDecl>(function.getBody(), Lambdas::kEnter);
  for (const auto* lambda :
       NodesIn<clang::LambdaExpr>(function.getBody(), Lambdas::kEnter))
    llvm::append_range(inner, lambda->getCallOperator()->parameters());
  return std::ranges::count(inner, name, NameOf) > 0;
}

const clang::DeclContext* Outside(const clang::DeclContext& scope) {
  const auto* function = dyn_cast<clang::FunctionDecl>(&scope);
  const bool is_friend = function != nullptr && !function->isCXXClassMember();
  return is_friend ? scope.getLexicalParent() : scope.getParent();
}

}  // namespace

void CxxText::Add(const clang::FunctionDecl& definition) {
  instances_[definition.getBody()->getBeginLoc()].push_back(&definition);
}

void CxxText::Add(const clang::LambdaExpr& lambda) {
  const clang::CXXRecordDecl& closure = *lambda.getLambdaClass();
  const std::vector<const clang::VarDecl*> constants = Uncaptured(lambda);
  Lambda info = {
      .whole = sources_.Text(lambda.getSourceRange(), false),
      .introducer = sources_.Text(lambda.getIntroducerRange(), false),
      .has_default = lambda.getCaptureDefault() != clang::LCD_None,
      .has_only_one_layout = lambda.capture_size() <= 1 && constants.empty()};
  // Other units may share a header's closure, and keep its text as it is.
  const bool is_ours = is_sole_ || IsOwnLambda(closure) ||
                       !closure.isExternallyVisible() ||
                       closure.getASTContext().getSourceManager().isInMainFile(
                           lambda.getBeginLoc());
  // GCC captures a reference that Clang takes for a constant.
  const bool binds_constant =
      std::ranges::any_of(constants, [](const clang::VarDecl* constant) {
        return constant->getType()->isReferenceType();
      });
  if (info.introducer && is_ours && !binds_constant) {
    info.implicit = ImplicitCaptures(lambda, sources_);
  }
  Lambda& known = lambdas_.emplace(closure.getLocation(), info).first->second;
  if (known.implicit != info.implicit) known.implicit.reset();
  known.has_only_one_layout &= info.has_only_one_layout;
  known.can_be_marked &= info.whole && info.introducer &&
                         closure.isTriviallyCopyable() &&
                         closure.hasSimpleCopyConstructor();
}

bool CxxText::HasKnownLayout(const clang::CXXRecordDecl& record) const {
  if (!record.isLambda() ||
      record.getLambdaCaptureDefault() == clang::LCD_None) {
    return true;
  }
  const auto found = lambdas_.find(record.getLocation());
  return found != lambdas_.end() &&
         (found->second.implicit || found->second.has_only_one_layout);
}

bool CxxText::HasInstances(clang::SourceLocation body) const {
  return instances_.contains(body);
}

int CxxText::Number(clang::QualType type) {
  type = type.getNonReferenceType().getCanonicalType();
  type.removeLocalConst();
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  int* number = nullptr;
  if (record != nullptr && record->isLambda()) {
    const auto found = lambdas_.find(record->getLocation());
    if (found == lambdas_.end() || !found->second.can_be_marked) {
      return 0;
    }
    number = &found->second.number;
  } else if (const auto name = SpellType(type, sources_)) {
    number = &named_types_[*name];
  } else {
    return 0;
  }
  if (*number == 0) *number = ++numbers_;
  return *number;
}

CxxText::Tests CxxText::TestsOf(const clang::FunctionDecl& definition,
                                bool is_alone) {
  Tests tests;
  const auto test_type = [&](const std::string& text, clang::QualType type) {
    if (is_alone && !type->isBuiltinType()) return;
    if (const int number = Number(type); number != 0) {
      tests[StrCat("sluice_type< ", text, " >::sluice_id")] = number;
    }
  };
  const clang::FunctionDecl* outermost = &definition;
  const auto is_visible = [&](const clang::NamedDecl* named) {
    return !NameOf(named).empty() && !sources_.WasEverMacro(NameOf(named)) &&
           !Redeclares(*outermost, NameOf(named));
  };
  for (const clang::DeclContext* scope = &definition; scope != nullptr;
       scope = Outside(*scope)) {
    const auto* record =
        dyn_cast<clang::ClassTemplateSpecializationDecl>(scope);
    if (record != nullptr && is_visible(record)) {
      test_type(NameOf(record).str(),
                clang::QualType(record->getTypeForDecl(), 0));
    }
    const auto* function = dyn_cast<clang::FunctionDecl>(scope);
    if (function == nullptr) continue;
    outermost = function;
    const clang::FunctionDecl* pattern =
        function->getTemplateInstantiationPattern();
    const auto* arguments = function->getTemplateSpecializationArgs();
    if (pattern == nullptr || arguments == nullptr ||
        pattern->getDescribedFunctionTemplate() == nullptr) {
      continue;
    }
    const clang::TemplateParameterList& parameters =
        *pattern->getDescribedFunctionTemplate()->getTemplateParameters();
    bool has_auto = false;
    for (unsigned i = 0; i < std::min(parameters.size(), arguments->size());
         ++i) {
      const clang::NamedDecl* parameter = parameters.getParam(i);
      const clang::TemplateArgument& argument = arguments->get(i);
      has_auto |= parameter->isImplicit();
      if (parameter->isImplicit() || !is_visible(parameter)) continue;
      const std::string name = NameOf(parameter).str();
      if (argument.getKind() == clang::TemplateArgument::Type) {
        test_type(name, argument.getAsType());
      } else if (argument.getKind() == clang::TemplateArgument::Integral &&
                 argument.getAsIntegral().isRepresentableByInt64()) {
        tests["(long)" + name] = argument.getAsIntegral().getExtValue();
      }
    }
    for (const clang::ParmVarDecl* parameter : function->parameters()) {
      if (has_auto && is_visible(parameter) &&
          !LocalName(*parameter, sources_).empty()) {
        test_type(StrCat("__typeof__(", NameOf(parameter).str(), ")"),
                  parameter->getType());
      }
    }
  }
  return tests;
}

void CxxText::Describe(const clang::FunctionDecl& definition,
                       Function& function) {
  const auto& instances = instances_.at(definition.getBody()->getBeginLoc());
  const bool is_alone = instances.size() == 1;
  // Waits would differ from one instantiation to the next.
  function.may_run_ahead &= is_alone && !definition.isConstexpr();
  if (!Any(Only(function.body), IsLoop)) return;

  for (const clang::DeclContext* scope = &definition; scope != nullptr;
       scope = Outside(*scope)) {
    const auto* record = dyn_cast<clang::CXXRecordDecl>(scope);
    if (record != nullptr && !HasKnownLayout(*record)) {
      function.refusal =
          "it stands in a lambda whose implicit captures cannot be put in "
          "order: list them";
    }
  }
  const Tests tests = TestsOf(definition, is_alone);
  for (const clang::FunctionDecl* other : instances) {
    if (other != &definition &&
        std::ranges::includes(TestsOf(*other, false), tests)) {
      function.refusal =
          "this instantiation of its template cannot be told from another";
      function.is_told_apart = false;
      return;
    }
  }
  std::vector<std::string> conditions;
  if (definition.isConstexpr()) {
    conditions.emplace_back("!__builtin_is_constant_evaluated()");
  }
  for (const auto& [text, value] : tests) {
    conditions.push_back(StrCat(text, " == ", value, "L"));
  }
  function.op_condition = absl::StrJoin(conditions, " && ");
}

void CxxText::Finish(Program& program) const {
  std::string& epilogue = program.units.back().epilogue;
  for (const auto& [name, number] : named_types_) {
    absl::StrAppend(&epilogue, "namespace { template struct sluice_name< ",
                    name, ", ", number, ">; }\n");
  }
  for (const auto& [location, lambda] : lambdas_) {
    if (!lambda.introducer) continue;
    const TextRange range = *lambda.introducer;
    SourceFile& file = program.files[range.file];
    std::string text = file.text.substr(range.begin, range.end - range.begin);
    if (lambda.has_default && lambda.implicit) {
      const size_t end = std::min(text.find(','), text.size() - 1);
      std::string listed = text.substr(end + 1);
      if (!listed.empty()) listed.pop_back();
      text = StrCat(
          "[",
          std::string(std::count(text.begin(), text.begin() + end, '\n'), '\n'),
          listed, listed.empty() || lambda.implicit->empty() ? "" : ", ",
          *lambda.implicit, "]");
    } else if (lambda.number == 0) {
      continue;
    }
    if (lambda.number != 0) {
      text = StrCat("sluice_mark<", lambda.number, ">(", text);
      const unsigned end = lambda.whole->end;
      file.replacements.push_back({{range.file, end - 1, end}, "})"});
    }
    file.replacements.push_back({range, text});
  }
}

}  // namespace sluice::analyzer
