#include "analyzer/frontend/frontend.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <memory>
#include <optional>
#include <utility>

#include "analyzer/frontend/cxx_unit.h"
#include "analyzer/frontend/flags.h"
#include "analyzer/frontend/lowering.h"
#include "clang/AST/ASTConsumer.h"
#include "clang/AST/Attr.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendAction.h"
#include "clang/Frontend/TextDiagnosticPrinter.h"
#include "clang/Frontend/Utils.h"

namespace sluice::analyzer {
namespace {

class LowerAction : public clang::ASTFrontendAction {
 public:
  LowerAction(const UnitSource& source, const HostView* host, Program& program,
              const std::vector<std::string>& names,
              std::vector<Signature>* signatures)
      : source_(source),
        host_(host),
        program_(program),
        names_(names),
        signatures_(signatures) {}

  const absl::Status& status() const { return status_; }

 private:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(
      clang::CompilerInstance& compiler, llvm::StringRef /*file*/) override {
    sources_ = std::make_unique<SourceMap>(compiler.getPreprocessor(), host_,
                                           program_);
    return std::make_unique<clang::ASTConsumer>();
  }

  void EndSourceFileAction() override {
    const clang::CompilerInstance& compiler = getCompilerInstance();
    if (compiler.getDiagnostics().hasErrorOccurred()) return;
    if (signatures_ != nullptr)
      FindSignatures(compiler.getASTContext(), names_, *signatures_);
    status_ = sources_->CheckAgainstHost();
    // Any constant, or any array's bound, could then be wrong.
    if (!source_.mislaid_types.empty() && sources_->measures_types()) {
      status_.Update(absl::FailedPreconditionError(
          "the compiler and Clang lay out '" + *source_.mislaid_types.begin() +
          "' differently"));
    }
    if (!status_.ok()) return;
    clang::ASTContext& context = compiler.getASTContext();
    program_.units.back().signed_wraps =
        context.getLangOpts().isSignedOverflowDefined();
    const bool fuses = host_ != nullptr &&
                       host_->predefined.contains("__clang__") &&
                       (host_->predefined.contains("__FMA__") ||
                        host_->predefined.contains("__ARM_FEATURE_FMA"));
    const bool allows_interposition =
        host_ != nullptr && host_->predefined.contains("__PIC__") &&
        !host_->predefined.contains("__PIE__") &&
        std::ranges::count(source_.flags, "-fno-semantic-interposition") == 0;
    HostFacts facts = {source_, fuses, allows_interposition,
                       Folding(context, *sources_, source_, host_),
                       Layouts(context, *sources_, source_.mislaid_types)};
    if (program_.units.back().is_cxx) {
      CxxUnit(context, *sources_, facts, program_).Lower();
    } else {
      LowerC(context, facts);
    }
    program_.units.back().epilogue += facts.layouts.Tests();
  }

  void LowerC(const clang::ASTContext& context, HostFacts& facts) {
    const Usage usage = FindUsage(context);
    program_.reads_errno |= usage.reads_errno;
    for (const clang::FunctionDecl* function : usage.pointed_to) {
      if (function->getLexicalDeclContext()->isFileContext() &&
          !function->isImplicit() &&
          !function->hasAttr<clang::AsmLabelAttr>() && !function->isWeak() &&
          sources_->IsUserCode(function->getLocation())) {
        program_.AddPointedTo(function->getNameAsString(),
                              !function->isExternallyVisible());
      }
    }
    std::vector<const clang::FunctionDecl*> definitions;
    for (const clang::Decl* decl : context.getTranslationUnitDecl()->decls()) {
      const auto* function = llvm::dyn_cast<clang::FunctionDecl>(decl);
      if (function != nullptr && function->doesThisDeclarationHaveABody() &&
          sources_->IsUserCode(function->getLocation())) {
        definitions.push_back(function);
      }
    }
    program_.units.back().doubts = facts.folding.Study(definitions);
    for (const clang::FunctionDecl* function : definitions) {
      program_.AddFunction(Lowering(context, *sources_, usage, facts, program_)
                               .Lower(*function));
    }
  }

  const UnitSource& source_;
  const HostView* host_;
  Program& program_;
  const std::vector<std::string>& names_;
  std::vector<Signature>* const signatures_;
  std::unique_ptr<SourceMap> sources_;
  absl::Status status_;
};

// Has Clang read the host's library, and accept what GCC does.
std::vector<std::string> CxxFlags(const UnitSource& source) {
  std::vector<std::string> flags = {
      "-Wno-c++11-narrowing",
      "-Wno-register",
      "-Wno-dynamic-exception-spec",
      "-Wno-reserved-user-defined-literal",
      "-Wno-enum-constexpr-conversion",
      "-Wno-missing-template-arg-list-after-template-kw",
      "-Wno-non-pod-varargs",
      "-fconstexpr-steps=100000000"};
  const std::filesystem::path folder =
      std::filesystem::path(source.include_dir).parent_path();
  std::error_code ignored;
  if (exists(folder / "crtbegin.o", ignored)) {
    flags.push_back("--gcc-install-dir=" + folder.string());
  }
  return flags;
}

// The dialect that the host reads, which may be its default. A compiler that
// came before a standard gives it a date of its own.
std::string DialectFlag(const HostView& host) {
  static const std::map<std::string, std::string> kCxx = {
      {"199711", "98"}, {"201103", "11"}, {"201402", "14"}, {"201703", "17"},
      {"202002", "20"}, {"202302", "23"}, {"999999", "26"}};
  static const std::map<std::string, std::string> kC = {{"199409", "89"},
                                                        {"199901", "99"},
                                                        {"201112", "11"},
                                                        {"201710", "17"},
                                                        {"999999", "23"}};
  const bool is_cxx = host.predefined.contains("__cplusplus");
  const auto date =
      host.predefined.find(is_cxx ? "__cplusplus" : "__STDC_VERSION__");
  return (is_cxx ? "-std=gnu++" : "-std=gnu") +
         (is_cxx ? kCxx : kC)
             .lower_bound(
                 date == host.predefined.end() ? "" : date->second.substr(0, 6))
             ->second;
}

std::vector<std::string> CommandLine(const UnitSource& source,
                                     std::vector<std::string> flags,
                                     const HostView* host) {
  if (host != nullptr) flags.insert(flags.begin(), DialectFlag(*host));
  if (source.is_cxx) {
    const std::vector<std::string> defaults = CxxFlags(source);
    flags.insert(flags.begin(), defaults.begin(), defaults.end());
  }
  // GCC 12 only warns about what the -Wno flags name.
  flags.insert(flags.begin(),
               {"clang", "-fsyntax-only", "-w", "-resource-dir",
                SLUICE_CLANG_RESOURCE_DIR, "-ffp-contract=off",
                "-Wno-implicit-function-declaration", "-Wno-implicit-int",
                "-Wno-int-conversion", "-Wno-return-mismatch",
                "-Wno-incompatible-function-pointer-types",
                "-D__malloc__(...)=__malloc__"});
  if (!source.include_dir.empty()) {
    flags.insert(flags.end(), {"-idirafter", source.include_dir});
  }
  if (host != nullptr) {
    std::ranges::move(SourceMap::IdentityFlags(*host),
                      std::back_inserter(flags));
  }
  flags.insert(flags.end(),
               {"-x", source.is_cxx ? "c++" : "c", "--", source.path});
  return flags;
}

}  // namespace

absl::Status ParseUnit(const UnitSource& source, Program& program,
                       const std::vector<std::string>& names,
                       std::vector<Signature>* signatures) {
  program.units.push_back({.is_cxx = source.is_cxx});
  auto flags = FlagsForClang(source.flags, source.is_cxx);
  if (!flags.ok()) return flags.status();
  std::optional<HostView> view;
  if (!source.preprocessed.empty()) {
    std::ifstream preprocessed(source.preprocessed);
    if (!preprocessed) {
      return absl::FailedPreconditionError("cannot read " +
                                           source.preprocessed);
    }
    view = ReadHostView(preprocessed);
  }
  const HostView* host = view ? &*view : nullptr;
  const std::vector<std::string> words =
      CommandLine(source, *std::move(flags), host);
  std::vector<const char*> argv;
  argv.reserve(words.size());
  for (const std::string& word : words) argv.push_back(word.c_str());

  std::string messages;
  llvm::raw_string_ostream stream(messages);
  const auto options = llvm::makeIntrusiveRefCnt<clang::DiagnosticOptions>();
  clang::TextDiagnosticPrinter printer(stream, options.get());
  clang::CreateInvocationOptions creation;
  creation.Diags = clang::CompilerInstance::createDiagnostics(options.get(),
                                                              &printer, false);
  std::shared_ptr<clang::CompilerInvocation> invocation =
      clang::createInvocation(argv, creation);
  if (!invocation) return absl::InvalidArgumentError(messages);
  invocation->getFrontendOpts().DisableFree = false;

  LowerAction action(source, host, program, names, signatures);
  clang::CompilerInstance compiler;
  compiler.setInvocation(std::move(invocation));
  compiler.createDiagnostics(&printer, false);
  compiler.setVerboseOutputStream(llvm::nulls());
  if (!compiler.ExecuteAction(action))
    return absl::InvalidArgumentError(messages);
  return action.status();
}

}  // namespace sluice::analyzer
