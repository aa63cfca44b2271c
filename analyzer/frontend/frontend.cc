#include "analyzer/frontend/frontend.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <memory>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "analyzer/frontend/clang_errors.h"
#include "analyzer/frontend/cxx_unit.h"
#include "analyzer/frontend/flags.h"
#include "analyzer/frontend/lowering.h"
#include "analyzer/frontend/own_lambdas.h"
#include "analyzer/frontend/task_code.h"
#include "clang/AST/ASTConsumer.h"
#include "clang/AST/Attr.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendAction.h"
#include "clang/Frontend/TextDiagnosticPrinter.h"
#include "clang/Frontend/Utils.h"
#include "clang/Lex/PreprocessorOptions.h"

namespace sluice::analyzer {
namespace {

bool HasWeakDirective(const clang::ASTContext& context) {
  return llvm::any_of(
      context.getTranslationUnitDecl()->decls(), [](const clang::Decl* decl) {
        const auto* code = llvm::dyn_cast<clang::FileScopeAsmDecl>(decl);
        return code != nullptr &&
               code->getAsmString()->getBytes().contains(".weak");
      });
}

// Prints Clang's messages, and keeps the places of its errors.
class ErrorList : public clang::TextDiagnosticPrinter {
 public:
  using TextDiagnosticPrinter::TextDiagnosticPrinter;

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                        const clang::Diagnostic& message) override {
    if (level >= clang::DiagnosticsEngine::Error)
      places_.push_back(message.getLocation());
    TextDiagnosticPrinter::HandleDiagnostic(level, message);
  }

  const std::vector<clang::SourceLocation>& places() const { return places_; }

 private:
  std::vector<clang::SourceLocation> places_;
};

// For the last unit.
std::string TagOf(const UnitSource& source, const Program& program) {
  const int unit = static_cast<int>(program.units.size()) - 1;
  std::string identity = MappedPath(
      absl::StrCat(std::filesystem::absolute(source.path).string(), "\n",
                   absl::StrJoin(source.flags, "\n"), "\n", unit, "\n"),
      source);
  for (const SourceFile& file : program.files) {
    if (file.unit == unit) identity += file.text;
  }
  return absl::StrCat(absl::Hex(std::hash<std::string>()(identity)));
}

// What one parse has learned for the next.
struct Reading {
  // By name, the text to read in place of a file's own.
  std::map<std::string, std::string> texts;
  // The places of the functions whose bodies are passed over.
  std::set<std::string> skipped;
  // Each of these steps is taken once, in this order.
  bool may_expand_macros = true;
  bool may_wrap_lambdas = true;
};

class LowerAction : public clang::ASTFrontendAction {
 public:
  LowerAction(const UnitSource& source, const HostView* host, Program& program,
              const std::vector<std::string>& names,
              std::vector<Signature>* signatures, const ErrorList& errors,
              Reading& reading)
      : errors_(errors),
        reading_(reading),
        source_(source),
        host_(host),
        program_(program),
        names_(names),
        signatures_(signatures) {}

  bool has_parsed() const { return has_parsed_; }
  const absl::Status& status() const { return status_; }
  // If so, nothing has been lowered, and the reading has changed.
  bool must_repeat() const { return must_repeat_; }

 private:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(
      clang::CompilerInstance& compiler, llvm::StringRef /*file*/) override {
    sources_ = std::make_unique<SourceMap>(compiler.getPreprocessor(), host_,
                                           program_);
    auto record = std::make_unique<ParseRecord>(reading_.skipped);
    record_ = record.get();
    return record;
  }

  // Gives whether there are any.
  bool ReadAgain(const std::map<std::string, std::string>& texts) {
    for (const auto& [name, text] : texts) reading_.texts[name] = text;
    return must_repeat_ = !texts.empty();
  }

  void SkipRejectedFunctions(const clang::ASTContext& context) {
    const size_t known = reading_.skipped.size();
    reading_.skipped.merge(FunctionsWith(context, errors_.places()));
    must_repeat_ = reading_.skipped.size() > known;
  }

  void EndSourceFileAction() override {
    clang::CompilerInstance& compiler = getCompilerInstance();
    const clang::DiagnosticsEngine& messages = compiler.getDiagnostics();
    has_parsed_ =
        !messages.hasErrorOccurred() ||
        (!messages.hasFatalErrorOccurred() &&
         AreInUnusedTemplates(compiler.getASTContext(), errors_.places()));
    if (!has_parsed_ && source_.is_accepted)
      SkipRejectedFunctions(compiler.getASTContext());
    if (!has_parsed_) return;
    status_ = sources_->CheckAgainstHost();
    if (std::exchange(reading_.may_expand_macros, false) && status_.ok() &&
        ReadAgain(sources_->ExpandedFiles())) {
      return;
    }
    if (signatures_ != nullptr) {
      FindSignatures(compiler.getASTContext(), names_, *signatures_);
      reading_.may_wrap_lambdas = false;
    }
    // Any constant, or any array's bound, could then be wrong.
    if (!source_.mislaid_types.empty() && sources_->measures_types()) {
      status_.Update(absl::FailedPreconditionError(
          "the compiler and Clang lay out '" + *source_.mislaid_types.begin() +
          "' differently"));
    }
    if (!status_.ok()) return;
    program_.units.back().tag = TagOf(source_, program_);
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
    program_.units.back().hidden_functions = reading_.skipped;
    const bool has_hidden_code = !reading_.skipped.empty();
    HostFacts facts = {
        source_,
        fuses,
        allows_interposition,
        has_hidden_code,
        HasWeakDirective(context),
        Folding(context, *sources_, source_, host_, has_hidden_code),
        Layouts(context, *sources_, source_.mislaid_types)};
    std::optional<CxxUnit> cxx;
    LoweredUnit lowered = {*sources_, facts};
    if (program_.units.back().is_cxx) {
      cxx.emplace(context, *sources_, facts, program_);
      if (std::exchange(reading_.may_wrap_lambdas, false)) {
        const auto texts = WithOwnLambdas(cxx->definitions(), cxx->text(),
                                          *sources_, program_);
        if (!texts.empty() && !HasStateForEachLambda(*record_, context) &&
            ReadAgain(texts)) {
          return;
        }
      }
      cxx->Lower();
      lowered.definitions = cxx->definitions();
      lowered.has_known_layout = [&](const clang::CXXRecordDecl& closure) {
        return cxx->text().HasKnownLayout(closure);
      };
    } else {
      lowered.definitions = LowerC(context, facts);
    }
    if (!source_.task_support.empty() && source_.mislaid_types.empty())
      AddTaskCode(compiler, *record_, lowered, program_);
    program_.units.back().epilogue += facts.layouts.Tests();
  }

  std::vector<const clang::FunctionDecl*> LowerC(
      const clang::ASTContext& context, HostFacts& facts) {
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
    if (!facts.has_hidden_code) facts.sizes = {definitions, source_.is_sole};
    for (const clang::FunctionDecl* function : definitions) {
      program_.AddFunction(Lowering(context, *sources_, usage, facts, program_)
                               .Lower(*function));
    }
    return definitions;
  }

  const ErrorList& errors_;
  Reading& reading_;
  const UnitSource& source_;
  const HostView* host_;
  Program& program_;
  const std::vector<std::string>& names_;
  std::vector<Signature>* const signatures_;
  std::unique_ptr<SourceMap> sources_;
  const ParseRecord* record_ = nullptr;
  bool has_parsed_ = false;
  absl::Status status_;
  bool must_repeat_ = false;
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

std::string MappedPath(const std::string& text, const UnitSource& source) {
  std::vector<std::pair<std::string, std::string>> renames;
  for (const std::string& flag : source.flags) {
    const std::vector<std::string> parts = absl::StrSplit(flag, '=');
    if (parts.size() == 3 && parts[0].ends_with("-prefix-map") &&
        !parts[1].empty())
      renames.emplace_back(parts[1], parts[2]);
  }
  return absl::StrReplaceAll(text, renames);
}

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

  const size_t known_files = program.files.size();
  // The first errors are the ones that the user can act on.
  std::string messages;
  for (Reading reading = {.may_expand_macros = source.may_edit_text,
                          .may_wrap_lambdas = source.may_edit_text};
       ;) {
    std::string latest;
    llvm::raw_string_ostream stream(messages.empty() ? messages : latest);
    const auto options = llvm::makeIntrusiveRefCnt<clang::DiagnosticOptions>();
    ErrorList errors(stream, options.get());
    clang::CreateInvocationOptions creation;
    creation.Diags = clang::CompilerInstance::createDiagnostics(options.get(),
                                                                &errors, false);
    std::shared_ptr<clang::CompilerInvocation> invocation =
        clang::createInvocation(argv, creation);
    if (!invocation) return absl::InvalidArgumentError(messages);
    invocation->getFrontendOpts().DisableFree = false;
    invocation->getFrontendOpts().SkipFunctionBodies = !reading.skipped.empty();
    for (const auto& [name, text] : reading.texts) {
      invocation->getPreprocessorOpts().addRemappedFile(
          name, llvm::MemoryBuffer::getMemBufferCopy(text, name).release());
    }

    LowerAction action(source, host, program, names, signatures, errors,
                       reading);
    clang::CompilerInstance compiler;
    compiler.setInvocation(std::move(invocation));
    compiler.createDiagnostics(&errors, false);
    compiler.setVerboseOutputStream(llvm::nulls());
    compiler.ExecuteAction(action);
    if (!action.must_repeat()) {
      return action.has_parsed() ? action.status()
                                 : absl::InvalidArgumentError(messages);
    }
    program.files.resize(known_files);
  }
}

}  // namespace sluice::analyzer
