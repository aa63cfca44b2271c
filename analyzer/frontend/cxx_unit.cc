#include "analyzer/frontend/cxx_unit.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "analyzer/frontend/cxx_library.h"
#include "analyzer/frontend/cxx_names.h"
#include "analyzer/frontend/lowering.h"
#include "analyzer/frontend/operators.h"
#include "clang/AST/DeclFriend.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/Basic/SourceManager.h"
#include "llvm/Support/xxhash.h"

namespace sluice::analyzer {
namespace {

using llvm::dyn_cast;

// Whether every call runs something opaque, so that none is ever inlined.
bool IsAlwaysOpaque(StmtSpan stmts) {
  return std::ranges::any_of(stmts, [](const Stmt& stmt) {
    return stmt.kind == Stmt::Kind::kBlock
               ? IsAlwaysOpaque(stmt.body)
               : stmt.kind == Stmt::Kind::kOpaque && stmt.touches_memory &&
                     stmt.role == Stmt::Role::kNone;
  });
}

bool IsInTemplate(const clang::FunctionDecl& function) {
  for (const clang::DeclContext* scope = &function; scope != nullptr;
       scope = scope->getLexicalParent()) {
    const auto* outer = dyn_cast<clang::FunctionDecl>(scope);
    if (llvm::isa<clang::ClassTemplateSpecializationDecl>(scope) ||
        (outer != nullptr && outer->isTemplateInstantiation())) {
      return true;
    }
  }
  return false;
}

}  // namespace

CxxUnit::CxxUnit(clang::ASTContext& context, const SourceMap& sources,
                 HostFacts& host, Program& program)
    : context_(context),
      sources_(sources),
      host_(host),
      program_(program),
      mangler_(context.createMangleContext()),
      text_(sources, host.source.is_sole) {
  for (const clang::Decl* decl : context_.getTranslationUnitDecl()->decls()) {
    Search(*decl);
  }
}

void CxxUnit::Lower() {
  for (const clang::FunctionDecl* function : pointed_to_) Global(*function);
  const size_t first = program_.functions().size();
  // A header's inline functions are mostly there for other units.
  std::erase_if(definitions_, [&](const clang::FunctionDecl* definition) {
    return !host_.has_hidden_code && !definition->isUsed() &&
           !context_.DeclMustBeEmitted(definition) &&
           !context_.getSourceManager().isInMainFile(definition->getLocation());
  });
  program_.units.back().doubts = host_.folding.Study(definitions_);
  if (!host_.has_hidden_code)
    host_.sizes = {definitions_, host_.source.is_sole};
  for (const clang::FunctionDecl* definition : definitions_) {
    Function function = LowerFunction(*definition);
    text_.Describe(*definition, function);
    if (host_.has_hidden_code && IsInTemplate(*definition)) {
      function.refusal =
          "a function that Clang rejects may instantiate its template too";
      function.is_told_apart = function.may_run_ahead = false;
    }
    const auto head = sources_.Text(definition->getInnerLocStart(), false);
    if (head && definition->getInnerLocStart().isFileID() &&
        IsMatrixOperator(*definition)) {
      function.as_operator = {MarkerOf(*definition), *head};
    }
    program_.AddFunction(std::move(function));
  }
  for (size_t i = first; i < program_.functions().size(); ++i) {
    LowerCallees(program_.functions()[i]);
  }
  ListUninstantiatedLoops();
  text_.Finish(program_);
}

void CxxUnit::Search(const clang::Decl& declaration) {
  if (!sources_.IsUserCode(declaration.getLocation()) ||
      !searched_.insert(&declaration).second) {
    return;
  }
  if (const auto* function = dyn_cast<clang::FunctionDecl>(&declaration)) {
    AddDefinition(*function);
  } else if (const auto* generic =
                 dyn_cast<clang::FunctionTemplateDecl>(&declaration)) {
    Search(*generic->getTemplatedDecl());
    for (const clang::FunctionDecl* instance : generic->specializations()) {
      if (instance->getDefinition() != nullptr)
        Search(*instance->getDefinition());
    }
  } else if (const auto* family =
                 dyn_cast<clang::ClassTemplateDecl>(&declaration)) {
    Search(*family->getTemplatedDecl());
    for (const clang::Decl* instance : family->specializations()) {
      Search(*instance);
    }
  } else if (const auto* friendship =
                 dyn_cast<clang::FriendDecl>(&declaration)) {
    if (const auto* named = friendship->getFriendDecl()) Search(*named);
  } else if (const auto* variable = dyn_cast<clang::VarDecl>(&declaration)) {
    if (!variable->isTemplated() &&
        !llvm::isa<clang::VarTemplateSpecializationDecl>(variable)) {
      SearchCode(variable->getInit());
    }
  } else if (llvm::isa<clang::NamespaceDecl, clang::LinkageSpecDecl,
                       clang::CXXRecordDecl>(declaration)) {
    const auto* record = dyn_cast<clang::CXXRecordDecl>(&declaration);
    if (record != nullptr && record->isLambda()) return;
    for (const clang::Decl* inner :
         llvm::cast<clang::DeclContext>(declaration).decls()) {
      Search(*inner);
    }
  }
}

void CxxUnit::AddDefinition(const clang::FunctionDecl& function) {
  if (!function.doesThisDeclarationHaveABody() || function.isDefaulted() ||
      function.isImplicit() || function.getBody() == nullptr) {
    return;
  }
  if (function.isDependentContext()) return patterns_.push_back(&function);
  if (!function.isConsteval()) definitions_.push_back(&function);
  text_.Add(function);
  for (const clang::Stmt* code : CodeOf(function)) SearchCode(code);
}

void CxxUnit::SearchCode(const clang::Stmt* code) {
  std::set<const clang::Expr*> called;
  VisitTree(code, [&](const clang::Stmt& stmt) {
    if (const auto* lambda = dyn_cast<clang::LambdaExpr>(&stmt)) {
      text_.Add(*lambda);
      const clang::Decl* generic = lambda->getDependentCallOperator();
      Search(generic != nullptr ? *generic : *lambda->getCallOperator());
    } else if (const auto* group = dyn_cast<clang::DeclStmt>(&stmt)) {
      for (const clang::Decl* local : group->decls()) {
        if (llvm::isa<clang::CXXRecordDecl>(local)) Search(*local);
      }
    } else if (const auto* call = dyn_cast<clang::CallExpr>(&stmt)) {
      called.insert(call->getCallee()->IgnoreParenImpCasts());
    } else if (const auto* name = dyn_cast<clang::DeclRefExpr>(&stmt)) {
      const auto* function = dyn_cast<clang::FunctionDecl>(name->getDecl());
      if (function != nullptr && !called.contains(name)) {
        pointed_to_.push_back(function);
      }
    }
  });
}

Function CxxUnit::LowerFunction(const clang::FunctionDecl& definition) {
  const std::string link_name = LinkName(definition);
  waiting_.erase(link_name);
  const Usage usage = FindUsage(definition);
  program_.reads_errno |= usage.reads_errno && !IsStandard(definition);
  Function function = Lowering(context_, sources_, usage, host_, program_, this)
                          .Lower(definition);
  function.link_name = link_name;
  // The linker keeps any one unit's copy of an inline function.
  const clang::GVALinkage linkage =
      context_.GetGVALinkageForFunction(&definition);
  function.may_be_announced &=
      linkage == clang::GVA_Internal || linkage == clang::GVA_StrongExternal ||
      (host_.source.is_sole && linkage != clang::GVA_AvailableExternally);
  return function;
}

void CxxUnit::LowerCallees(const Function& function) {
  std::vector<std::string> names;
  const auto add_calls = [&](const Function& caller) {
    for (const StmtSpan part : {StmtSpan(caller.prologue), Only(caller.body)}) {
      Visit(part, [&](const Stmt& stmt) {
        if (stmt.kind == Stmt::Kind::kCall) names.push_back(stmt.name);
      });
    }
  };
  add_calls(function);
  while (!names.empty()) {
    const auto found = waiting_.find(names.back());
    names.pop_back();
    if (found == waiting_.end()) continue;
    Function helper = LowerFunction(*found->second);
    if (!IsAlwaysOpaque(helper.prologue) &&
        !IsAlwaysOpaque(Only(helper.body))) {
      add_calls(helper);
    }
    program_.AddHelper(std::move(helper));
  }
}

void CxxUnit::ListUninstantiatedLoops() {
  for (const clang::FunctionDecl* pattern : patterns_) {
    if (text_.HasInstances(pattern->getBody()->getBeginLoc())) continue;
    VisitTree(pattern->getBody(), [&](const clang::Stmt& stmt) {
      if (!IsSourceLoop(stmt)) return;
      program_.loops.push_back({.location = sources_.Locate(stmt.getBeginLoc()),
                                .function = DisplayName(*pattern),
                                .is_unused = true});
    });
  }
}

std::string CxxUnit::LinkName(const clang::FunctionDecl& function) {
  std::string name = function.getNameAsString();
  const clang::FunctionDecl* definition = nullptr;
  const bool has_own_copy = function.getBody(definition) != nullptr &&
                            context_.GetGVALinkageForFunction(definition) !=
                                clang::GVA_StrongExternal;
  if (has_own_copy || !function.isExternallyVisible()) {
    const auto [entry, is_new] = own_names_.emplace(
        function.getFirstDecl(),
        absl::StrCat(name, "@", program_.units.size(), ".", own_names_.size()));
    // Other system headers may read differently to the host compiler.
    if (is_new && has_own_copy &&
        (sources_.IsUserCode(definition->getLocation()) ||
         IsStandard(*definition))) {
      waiting_[entry->second] = definition;
    }
    return entry->second;
  }
  if (!mangler_->shouldMangleDeclName(&function)) return name;
  std::string link_name = name + "@";
  llvm::raw_string_ostream stream(link_name);
  mangler_->mangleName(VariantsOf(function).front(), stream);
  return link_name;
}

std::string CxxUnit::MarkerOf(const clang::FunctionDecl& function) {
  std::string name = function.getNameAsString();
  if (!function.isExternallyVisible()) name += program_.units.back().tag;
  llvm::raw_string_ostream stream(name);
  if (mangler_->shouldMangleDeclName(&function))
    mangler_->mangleName(clang::GlobalDecl(&function), stream);
  return absl::StrCat("sluice_operator_", absl::Hex(llvm::xxh3_64bits(name)));
}

std::optional<Chain> CxxUnit::ChainOf(const clang::Stmt& stmt) {
  Chain chain;
  for (const clang::FunctionDecl* callee : FindChain(stmt)) {
    if (IsStandard(*callee)) return std::nullopt;
    chain.calls.push_back(
        {LinkName(*callee), MarkerOf(*callee), callee->isDefined()});
  }
  return chain.calls.empty() ? std::nullopt : std::optional(chain);
}

const Variable* CxxUnit::Global(const clang::ValueDecl& declaration) {
  const std::optional<std::string> text = SpellObject(declaration, sources_);
  if (!text) return nullptr;
  Variable object = {.name = SpellName(declaration, sources_)->substr(2),
                     .storage = Storage::kGlobalObject,
                     .unit = static_cast<int>(program_.units.size()) - 1,
                     .is_cxx = true,
                     .lvalue = *text};
  if (const auto* function = dyn_cast<clang::FunctionDecl>(&declaration)) {
    const Variable*& known = program_.pointed_to[LinkName(*function)];
    if (known == nullptr) known = program_.AddVariable(std::move(object));
    return known;
  }
  const auto* variable = llvm::cast<clang::VarDecl>(&declaration);
  const clang::QualType type = variable->getType();
  object.expected = host_.sizes.Of(*variable);
  const bool is_defined = variable->getDefinition() != nullptr;
  if (is_defined && type->isConstantArrayType()) {
    object.bytes = context_.getTypeSizeInChars(type).getQuantity();
  }
  return program_.Global(std::move(object), !variable->isExternallyVisible());
}

}  // namespace sluice::analyzer
