#include "analyzer/frontend/task_code.h"

#include "absl/strings/str_cat.h"
#include "analyzer/frontend/cxx_library.h"
#include "analyzer/frontend/cxx_names.h"
#include "analyzer/frontend/doubtful_code.h"
#include "analyzer/frontend/loop_marks.h"
#include "analyzer/frontend/operand_order.h"
#include "analyzer/speculation/carried_bitcode.h"
#include "analyzer/speculation/markers.h"
#include "analyzer/speculation/obstacles.h"
#include "analyzer/speculation/unit_bitcode.h"
#include "clang/AST/Attr.h"
#include "clang/AST/GlobalDecl.h"
#include "clang/CodeGen/ModuleBuilder.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/IRBuilder.h"

namespace sluice::analyzer {
namespace {

using llvm::dyn_cast;

Punning WorstPunning(const LoweredUnit& unit) {
  Punning worst = unit.host.has_hidden_code ? Punning::kOther : Punning::kNone;
  for (const clang::FunctionDecl* function : unit.definitions)
    worst = std::max(worst, PunningIn(*function));
  return worst;
}

clang::CodeGenOptions OptionsForTasks(const clang::CompilerInstance& compiler,
                                      const LoweredUnit& unit,
                                      Punning punning) {
  clang::CodeGenOptions options = compiler.getCodeGenOpts();
  // GCC lets types tell what may alias only from -O2.
  const bool is_strict =
      options.OptimizationLevel >= 2 &&
      !llvm::is_contained(unit.host.source.flags, "-fno-strict-aliasing") &&
      punning == Punning::kNone;
  options.RelaxedAliasing = !is_strict;
  options.StructPathTBAA = is_strict;
  options.OptimizationLevel = 2;
  options.OptimizeSize = 0;
  options.setInlining(clang::CodeGenOptions::NormalInlining);
  options.setFramePointer(clang::CodeGenOptions::FramePointerKind::None);
  options.setFiniteLoops(clang::CodeGenOptions::FiniteLoopsKind::Language);
  options.UnrollLoops = true;
  options.CXXCtorDtorAliases = false;
  options.DiscardValueNames = false;
  options.StrictReturn = true;
  options.NoPLT = true;
  return options;
}

bool IsHidden(const clang::FunctionDecl& function) {
  return llvm::any_of(function.redecls(), [](const clang::FunctionDecl* each) {
    return each->hasSkippedBody();
  });
}

// Another unit may have a function of the same name.
void DefineAsObstacle(llvm::Function& code,
                      const clang::FunctionDecl& function) {
  if (function.isExternallyVisible()) return;
  llvm::IRBuilder<>(llvm::BasicBlock::Create(code.getContext(), "", &code))
      .CreateUnreachable();
  code.setLinkage(llvm::GlobalValue::InternalLinkage);
  code.addFnAttr(kRefusal,
                 "Clang rejects '" + function.getNameAsString() + "'");
}

// A variable that no code in sight assigns to may change all the same.
void NoteHiddenStores(llvm::Module& module) {
  for (llvm::GlobalVariable& variable : module.globals())
    variable.setExternallyInitialized(!variable.isConstant());
}

class TaskCoder {
 public:
  TaskCoder(clang::CompilerInstance& compiler, const LoweredUnit& lowered,
            Program& program)
      : context_(compiler.getASTContext()),
        lowered_(lowered),
        program_(program),
        unit_(program.units.back()),
        editor_(context_),
        order_(context_, editor_),
        punning_(WorstPunning(lowered)),
        options_(OptionsForTasks(compiler, lowered, punning_)),
        quiet_(new clang::DiagnosticIDs, new clang::DiagnosticOptions,
               new clang::IgnoringDiagConsumer),
        generator_(clang::CreateLLVMCodeGen(
            quiet_, "", &compiler.getVirtualFileSystem(),
            compiler.getHeaderSearchOpts(), compiler.getPreprocessorOpts(),
            options_, llvm_)) {
    generator_->Initialize(context_);
    if (!unit_.is_cxx) usage_ = FindUsage(context_);
  }

  void Run(const ParseRecord& record) {
    const size_t first =
        program_.functions().size() - lowered_.definitions.size();
    const Callbacks callbacks(lowered_.definitions);
    for (const auto [index, definition] : llvm::enumerate(lowered_.definitions))
      Edit(const_cast<clang::FunctionDecl&>(*definition),
           program_.functions()[first + index]);
    for (const clang::FunctionDecl* caller : callbacks.callers()) {
      usage_ = FindUsage(*caller);
      for (const clang::Stmt* part : CodeOf(*caller)) {
        auto* code = const_cast<clang::Stmt*>(part);
        order_.AddTests(code, usage_, &callbacks);
      }
    }
    record.Replay(*generator_);
    generator_->HandleTranslationUnit(context_);
    llvm::Module* const module = generator_->GetModule();
    if (module == nullptr) return unit_.speculative_loops.clear();
    for (llvm::Function& function : *module) Describe(function);
    AskAboutPurity(*module);
    if (lowered_.host.has_hidden_code) NoteHiddenStores(*module);
    if (punning_ == Punning::kNumbers) NoteForLink(*module, kPunsNumbers);
    unit_.bitcode = MakeUnitBitcode(
        *module,
        {AddressTableOf(unit_),
         [this](const std::string& symbol) { return Offer(symbol); }},
        lowered_.host.source.task_support, unit_.speculative_loops);
  }

 private:
  bool HasDirectives(const clang::FunctionDecl& function) const {
    const clang::SourceRange range = function.getBody()->getSourceRange();
    const auto& directives = lowered_.host.source.directives;
    const auto kept =
        directives.find(lowered_.sources.PathOf(range.getBegin()));
    return kept != directives.end() &&
           kept->second.lower_bound(
               lowered_.sources.Locate(range.getBegin()).line) !=
               kept->second.upper_bound(
                   lowered_.sources.Locate(range.getEnd()).line);
  }

  // Whether text that calls the runtime may stand in it.
  static bool MayHoldLoops(const clang::FunctionDecl& function,
                           const Function& lowered) {
    const auto* method = dyn_cast<clang::CXXMethodDecl>(&function);
    const bool is_lambda = method != nullptr && method->getParent()->isLambda();
    const bool jumps = AnyIn(function.getBody(), [](const clang::Stmt& stmt) {
      return llvm::isa<clang::LabelStmt, clang::CoroutineBodyStmt>(stmt) ||
             EffectOf(NameOf(CalleeOf(stmt))) == Effect::kReturnsTwice;
    });
    return !jumps && lowered.is_told_apart &&
           (is_lambda || !function.isConstexpr()) &&
           !function.hasAttr<clang::PureAttr>() &&
           !function.hasAttr<clang::ConstAttr>() &&
           (function.getASTContext().getLangOpts().CPlusPlus ||
            !function.isInlined() || !function.isExternallyVisible());
  }

  void Edit(clang::FunctionDecl& function, const Function& lowered) {
    if (unit_.is_cxx) usage_ = FindUsage(function);
    NoteStatics(function);
    NoteLocalClosures(function);
    std::vector<LoopCandidate> candidates;
    if (const std::optional<std::string> refusal = RefusalOf(function)) {
      refusals_[&function] = *refusal;
    } else if (MayHoldLoops(function, lowered)) {
      candidates = FindCandidates(function, usage_, lowered_.sources);
    }
    if (MayElideDifferently(function))
      refusals_[&function] =
          "compilers may copy the result of '" + lowered.name + "' differently";
    clang::Stmt* body = function.getBody();
    EditCode(function, body);
    if (auto* made = dyn_cast<clang::CXXConstructorDecl>(&function)) {
      // Clang cannot replace an initialiser's outermost expression. A math call
      // in that place stays as it is, and becomes an obstacle.
      for (const clang::CXXCtorInitializer* part : made->inits()) {
        clang::Stmt* value = part->getInit();
        EditCode(function, value);
      }
    }
    for (auto& [source, loop, variables] : candidates) {
      loop.owner = &lowered;
      loop.function = lowered.name;
      loop.file = MappedPath(program_.files[loop.location.file].name,
                             lowered_.host.source);
      loop.symbol = SymbolFor(function, loop);
    }
    for (const LoopCandidate& candidate : candidates) {
      MarkLoop(candidate, body, editor_, context_);
      unit_.speculative_loops.push_back(candidate.loop);
    }
  }

  // Has the host compiler test the layouts that the function relies on.
  std::optional<std::string> UntestedType(const clang::FunctionDecl& function) {
    Layouts& layouts = lowered_.host.layouts;
    layouts.TakeUntested();
    for (const auto* use : NodesIn<clang::MemberExpr>(function.getBody())) {
      const auto* field = dyn_cast<clang::FieldDecl>(use->getMemberDecl());
      if (field != nullptr && lowered_.sources.IsUserCode(field->getLocation()))
        layouts.Use(*field);
    }
    for (const auto* tag : LocalsIn<clang::TagDecl>(function.getBody()))
      layouts.Use(context_.getTagDeclType(tag));
    return layouts.TakeUntested();
  }

  // Why no task may run any part of it.
  std::optional<std::string> RefusalOf(const clang::FunctionDecl& function) {
    if (HasDirectives(function))
      return "it reaches an OpenMP directive that stays in force";
    if (HasWideBitField(function))
      return "compilers compute with wide bit-fields differently";
    if (const auto type = UntestedType(function))
      return "compilers may lay out '" + *type + "' differently";
    return std::nullopt;
  }

  void EditCode(const clang::FunctionDecl& function, clang::Stmt*& code) {
    if (SettleDoubtfulCode(code, lowered_.host.folding, editor_, context_))
      doubtful_.insert(&function);
    order_.AddTests(code, usage_);
  }

  // The same for every unit's copy of an inline function.
  std::string SymbolFor(const clang::FunctionDecl& function,
                        const SpeculativeLoop& loop) {
    std::string identity = absl::StrCat(
        generator_->GetMangledName(VariantsOf(function).front()).str(), " ",
        loop.location.line, " ", loop.location.column, " ",
        context_.GetGVALinkageForFunction(&function) ==
                clang::GVA_DiscardableODR
            ? ""
            : unit_.tag);
    for (const SpeculativeLoop::Cell& cell : loop.cells)
      absl::StrAppend(&identity, " ", cell.is_address ? "&" : "", cell.name);
    return absl::StrCat(kLoopSymbol,
                        absl::Hex(std::hash<std::string>()(identity)));
  }

  void NoteStatics(const clang::FunctionDecl& function) {
    if (function.isTemplateInstantiation()) return;
    for (const auto* block : NodesIn<clang::CompoundStmt>(function.getBody())) {
      for (const clang::Stmt* stmt : block->body()) {
        const auto* group = dyn_cast<clang::DeclStmt>(stmt);
        const auto text =
            group == nullptr
                ? std::nullopt
                : lowered_.sources.Text(group->getSourceRange(), false);
        if (!text) continue;
        for (const clang::Decl* local : group->decls()) {
          const auto* variable = dyn_cast<clang::VarDecl>(local);
          if (variable != nullptr && variable->isStaticLocal())
            statics_[variable] = *text;
        }
      }
    }
  }

  // A closure that goes straight to an algorithm is used by the code that made
  // it.
  void NoteLocalClosures(const clang::FunctionDecl& function) {
    for (const auto* call : NodesIn<clang::CallExpr>(function.getBody())) {
      const clang::FunctionDecl* callee = call->getDirectCallee();
      if (callee == nullptr || !IsStandard(*callee) ||
          callee->isCXXClassMember() ||
          !(call->getType()->isScalarType() || call->getType()->isVoidType() ||
            !IteratedPointer(call->getType()).isNull()) ||
          call->isGLValue()) {
        continue;
      }
      for (const clang::Expr* argument : call->arguments()) {
        if (const auto* lambda = dyn_cast<clang::LambdaExpr>(
                argument->IgnoreUnlessSpelledInSource()))
          local_closures_.insert(lambda->getLambdaClass());
      }
    }
  }

  bool MayDifferInLayout(const clang::CXXRecordDecl* record) const {
    return record != nullptr && record->isLambda() &&
           lowered_.sources.IsUserCode(record->getLocation()) &&
           !lowered_.has_known_layout(*record) &&
           !local_closures_.contains(record);
  }

  // Whether it makes, takes or runs a closure that the host may lay out
  // otherwise.
  bool UsesDoubtfulClosure(const clang::FunctionDecl& function) const {
    const bool uses = llvm::any_of(
        NodesIn<clang::Expr>(function.getBody()), [&](const clang::Expr* expr) {
          return !expr->getType().isNull() &&
                 MayDifferInLayout(expr->getType()->getAsCXXRecordDecl());
        });
    return uses || MayDifferInLayout(dyn_cast<clang::CXXRecordDecl>(
                       function.getDeclContext()));
  }

  // Only the user's files are checked against what the host compiler reads.
  bool IsThirdParty(const clang::FunctionDecl& function) const {
    const auto* space =
        dyn_cast<clang::NamespaceDecl>(function.getEnclosingNamespaceContext());
    return space != nullptr && !IsStandard(function) &&
           !NameOf(space).starts_with("__") &&
           context_.getSourceManager().isInSystemHeader(
               function.getLocation()) &&
           !lowered_.sources.IsUserCode(function.getLocation());
  }

  void Describe(llvm::Function& code) {
    const auto* function = llvm::dyn_cast_or_null<clang::FunctionDecl>(
        generator_->GetDeclForMangledName(code.getName()));
    if (code.getName().starts_with("sluice") &&
        (function == nullptr || function->getLocation().isInvalid()))
      return;
    if (function == nullptr ||
        !lowered_.sources.IsUserCode(function->getLocation()) ||
        function->getBuiltinID() != 0) {
      code.addFnAttr(kFromSystemHeader);
    }
    if (function != nullptr && code.isDeclaration() && IsHidden(*function))
      return DefineAsObstacle(code, *function);
    if (function == nullptr || code.isDeclaration() ||
        !function->hasBody(function))
      return;
    if (IsThirdParty(*function)) {
      code.addFnAttr(
          kRefusal,
          "it calls '" + function->getNameAsString() +
              "', whose system header compilers may read differently");
    }
    if (llvm::isa<clang::CXXConstructorDecl>(function))
      code.addFnAttr(kConstructs);
    if (CopiesOnlyNumbers(*function)) code.addFnAttr(kCopiesNumbers);
    if (doubtful_.contains(function)) code.addFnAttr(kHasDoubts);
    if (refusals_.contains(function))
      code.addFnAttr(kRefusal, refusals_[function]);
    if (UsesDoubtfulClosure(*function))
      code.addFnAttr(
          kRefusal,
          "it uses a lambda whose implicit captures cannot be put in order");
  }

  void AskAboutPurity(llvm::Module& module) {
    for (llvm::CallInst* call : CallsTo(module, kArePure)) {
      std::vector<llvm::Metadata*> callees;
      for (const clang::FunctionDecl* callee : order_.questions().at(
               std::stoul(CalleeName(*call).substr(kArePure.size()).str()))) {
        for (const clang::GlobalDecl& variant : VariantsOf(*callee)) {
          if (llvm::Function* code =
                  module.getFunction(generator_->GetMangledName(variant)))
            callees.push_back(llvm::ConstantAsMetadata::get(code));
        }
      }
      // Their order must not depend on addresses.
      std::ranges::sort(callees, {}, [](llvm::Metadata* each) {
        return llvm::mdconst::extract<llvm::Function>(each)->getName();
      });
      call->setMetadata(kCallees, llvm::MDNode::get(llvm_, callees));
    }
  }

  static bool HasNamesake(const clang::VarDecl& variable) {
    return llvm::any_of(variable.getDeclContext()->decls(),
                        [&](const clang::Decl* local) {
                          const auto* other = dyn_cast<clang::VarDecl>(local);
                          return other != nullptr && other != &variable &&
                                 other->isStaticLocal() &&
                                 other->getDeclName() == variable.getDeclName();
                        });
  }

  const clang::ValueDecl* DeclarationOf(const std::string& symbol) {
    for (const auto& [variable, text] : statics_) {
      const auto* function =
          dyn_cast<clang::NamedDecl>(variable->getDeclContext());
      // Clang names C's after their functions, and numbers any that clash.
      const std::string name = unit_.is_cxx
                                   ? generator_->GetMangledName(variable).str()
                                   : absl::StrCat(NameOf(function).str(), ".",
                                                  NameOf(variable).str());
      if (name == symbol && (unit_.is_cxx || !HasNamesake(*variable)))
        return variable;
    }
    return llvm::dyn_cast_or_null<clang::ValueDecl>(
        generator_->GetDeclForMangledName(symbol));
  }

  std::optional<int> Offer(const std::string& symbol) {
    const clang::ValueDecl* const declaration = DeclarationOf(symbol);
    if (declaration == nullptr || declaration->getType()->isReferenceType())
      return std::nullopt;
    OfferedAddress offer;
    if (const auto found = statics_.find(dyn_cast<clang::VarDecl>(declaration));
        found != statics_.end()) {
      offer = {LocalName(*declaration, lowered_.sources), found->second};
    } else if (unit_.is_cxx) {
      offer.object = SpellObject(*declaration, lowered_.sources).value_or("");
    } else if (declaration->getDeclContext()->isFileContext() &&
               lowered_.sources.IsUserCode(declaration->getLocation())) {
      offer.object = LocalName(*declaration, lowered_.sources);
    }
    if (offer.object.empty()) return std::nullopt;
    unit_.addresses.push_back(offer);
    return static_cast<int>(unit_.addresses.size()) - 1;
  }

  clang::ASTContext& context_;
  const LoweredUnit& lowered_;
  Program& program_;
  Unit& unit_;
  TreeEditor editor_;
  OperandOrder order_;
  const Punning punning_;
  Usage usage_;
  std::map<const clang::FunctionDecl*, std::string> refusals_;
  std::set<const clang::FunctionDecl*> doubtful_;
  std::set<const clang::CXXRecordDecl*> local_closures_;
  // With their declarations.
  std::map<const clang::VarDecl*, TextRange> statics_;

  llvm::LLVMContext llvm_;
  const clang::CodeGenOptions options_;
  clang::DiagnosticsEngine quiet_;
  const std::unique_ptr<clang::CodeGenerator> generator_;
};

}  // namespace

void AddTaskCode(clang::CompilerInstance& compiler, const ParseRecord& record,
                 const LoweredUnit& unit, Program& program) {
  TaskCoder(compiler, unit, program).Run(record);
}

}  // namespace sluice::analyzer
