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
  LowerAction(const HostView* host, bool is_sole, Program& program,
              const std::vector<std::string>& names,
              std::vector<Signature>* signatures)
      : host_(host),
        is_sole_(is_sole),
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
    if (!status_.ok()) return;
    clang::ASTContext& context = compiler.getASTContext();
    program_.units.back().signed_wraps =
        context.getLangOpts().isSignedOverflowDefined();
    const bool fuses = host_ != nullptr &&
                       host_->predefined.contains("__clang__") &&
                       (host_->predefined.contains("__FMA__") ||
                        host_->predefined.contains("__ARM_FEATURE_FMA"));
    if (program_.units.back().is_cxx) {
      CxxUnit(context, *sources_, fuses, is_sole_, program_).Lower();
    } else {
      LowerC(context, fuses);
    }
  }

  void LowerC(const clang::ASTContext& context, bool fuses) {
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
    for (const clang::Decl* decl : context.getTranslationUnitDecl()->decls()) {
      const auto* function = llvm::dyn_cast<clang::FunctionDecl>(decl);
      if (function != nullptr && function->doesThisDeclarationHaveABody() &&
          sources_->IsUserCode(function->getLocation())) {
        program_.AddFunction(
            Lowering(context, *sources_, usage, fuses, program_)
                .Lower(*function));
      }
    }
  }

  const HostView* host_;
  const bool is_sole_;
  Program& program_;
  const std::vector<std::string>& names_;
  std::vector<Signature>* const signatures_;
  std::unique_ptr<SourceMap> sources_;
  absl::Status status_;
};

// Has Clang read the host's dialect and library, and accept what GCC does.
std::vector<std::string> CxxFlags(const UnitSource& source,
                                  const HostView* host) {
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
  if (host != nullptr && host->predefined.contains("__cplusplus")) {
    const std::string year = host->predefined.at("__cplusplus").substr(2, 2);
    flags.push_back("-std=gnu++" + (year == "97"   ? "98"
                                    : year == "21" ? "23"
                                                   : year));
  }
  return flags;
}

std::vector<std::string> CommandLine(const UnitSource& source,
                                     std::vector<std::string> flags,
                                     const HostView* host) {
  if (source.is_cxx) {
    const std::vector<std::string> defaults = CxxFlags(source, host);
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

  LowerAction action(host, source.is_sole, program, names, signatures);
  clang::CompilerInstance compiler;
  compiler.setInvocation(std::move(invocation));
  compiler.createDiagnostics(&printer, false);
  compiler.setVerboseOutputStream(llvm::nulls());
  if (!compiler.ExecuteAction(action))
    return absl::InvalidArgumentError(messages);
  return action.status();
}

}  // namespace sluice::analyzer
