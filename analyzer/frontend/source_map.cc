#include "analyzer/frontend/source_map.h"

#include <array>
#include <memory>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "clang/Lex/PPCallbacks.h"
#include "llvm/ADT/StringExtras.h"

namespace sluice::analyzer {
namespace {

using clang::SourceLocation;

constexpr std::array kIdentityMacros = {
    "__clang__",      "__clang_major__",      "__clang_minor__",
    "__llvm__",       "__clang_patchlevel__", "__GNUC__",
    "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__",  "__GXX_ABI_VERSION",
    "_OPENMP"};
constexpr const char* kFeaturePrefix = "__cpp_";
constexpr const char* kShadowPrefix = "__sluice_host";
// With -1, libstdc++ has each unit compile std::string's members for itself.
constexpr const char* kExternTemplates = "_GLIBCXX_EXTERN_TEMPLATE";

// The macros that tell which compiler it is, and what C++ it has.
std::set<std::string> IdentityOf(const HostView& host) {
  std::set<std::string> names(kIdentityMacros.begin(), kIdentityMacros.end());
  for (const auto& [name, value] : host.predefined) {
    if (name.starts_with(kFeaturePrefix)) names.insert(name);
  }
  return names;
}

// The branches of #if that hold any of the lines, each named by the line of
// the directive that starts it.
std::set<int> LiveBranches(const std::set<int>& lines,
                           const std::set<int>& conditionals) {
  std::set<int> branches;
  for (const int line : lines) {
    const auto after = conditionals.upper_bound(line);
    branches.insert(after == conditionals.begin() ? 1 : *std::prev(after));
  }
  return branches;
}

bool IsUsers(clang::OptionalFileEntryRef file,
             clang::SrcMgr::CharacteristicKind kind) {
  return IsReadAsUsers(file ? file->getName() : "",
                       clang::SrcMgr::isSystem(kind));
}

}  // namespace

class SourceMap::Watcher : public clang::PPCallbacks {
 public:
  explicit Watcher(SourceMap& map) : map_(map) {}

  void FileChanged(SourceLocation location, FileChangeReason reason,
                   clang::SrcMgr::CharacteristicKind kind,
                   clang::FileID /*previous*/) override {
    if (reason == RenameFile && map_.FileOf(location) >= 0) {
      map_.Refuse(location, "a #line directive");
    }
    map_.OnFileChanged(location, reason == EnterFile,
                       IsUsers(map_.sources_.getFileEntryRefForID(
                                   map_.sources_.getFileID(location)),
                               kind));
  }
  void InclusionDirective(SourceLocation /*hash*/, const clang::Token& keyword,
                          llvm::StringRef /*name*/, bool /*angled*/,
                          clang::CharSourceRange range,
                          clang::OptionalFileEntryRef file,
                          llvm::StringRef /*search_path*/,
                          llvm::StringRef /*relative_path*/,
                          const clang::Module* /*module*/, bool /*imported*/,
                          clang::SrcMgr::CharacteristicKind kind) override {
    if (map_.FileOf(keyword.getLocation()) >= 0 &&
        keyword.getIdentifierInfo()->getName() == "include_next") {
      map_.Refuse(keyword.getLocation(), "an #include_next");
    }
    map_.OnInclusion(range.getBegin(), range.getEnd(), file,
                     IsUsers(file, kind));
  }
  void HasInclude(SourceLocation location, llvm::StringRef name,
                  bool /*angled*/, clang::OptionalFileEntryRef file,
                  clang::SrcMgr::CharacteristicKind kind) override {
    map_.OnInclusion(location, location.getLocWithOffset(name.size() + 2), file,
                     IsUsers(file, kind));
  }
  void PragmaDirective(SourceLocation location,
                       clang::PragmaIntroducerKind /*kind*/) override {
    map_.OnPragma(location);
  }
  void MacroExpands(const clang::Token& name,
                    const clang::MacroDefinition& macro,
                    clang::SourceRange /*range*/,
                    const clang::MacroArgs* /*args*/) override {
    map_.OnMacro(name, *macro.getMacroInfo());
  }
  void MacroDefined(const clang::Token& name,
                    const clang::MacroDirective* /*macro*/) override {
    map_.OnContent(name.getLocation());
    map_.OnDefinition(name);
  }
  void MacroUndefined(const clang::Token& name,
                      const clang::MacroDefinition& /*macro*/,
                      const clang::MacroDirective* /*undefine*/) override {
    map_.OnContent(name.getLocation());
  }
  void If(SourceLocation location, clang::SourceRange /*condition*/,
          ConditionValueKind /*value*/) override {
    map_.OnConditional(location);
  }
  void Ifdef(SourceLocation location, const clang::Token& /*name*/,
             const clang::MacroDefinition& /*macro*/) override {
    map_.OnConditional(location);
  }
  void Ifndef(SourceLocation location, const clang::Token& /*name*/,
              const clang::MacroDefinition& /*macro*/) override {
    map_.OnConditional(location);
  }
  void Elif(SourceLocation location, clang::SourceRange /*condition*/,
            ConditionValueKind /*value*/, SourceLocation /*start*/) override {
    map_.OnConditional(location);
  }
  void Else(SourceLocation location, SourceLocation /*start*/) override {
    map_.OnConditional(location);
  }
  void Endif(SourceLocation location, SourceLocation /*start*/) override {
    map_.OnConditional(location);
  }
  // This also finds the conditionals that #elifdef and #elifndef make.
  void SourceRangeSkipped(clang::SourceRange range,
                          SourceLocation end) override {
    map_.OnConditional(range.getBegin());
    map_.OnConditional(end);
  }

 private:
  SourceMap& map_;
};

SourceMap::SourceMap(clang::Preprocessor& preprocessor, const HostView* host,
                     Program& program)
    : preprocessor_(preprocessor),
      sources_(preprocessor.getSourceManager()),
      host_(host),
      program_(program),
      attributes_(preprocessor),
      macro_loops_(preprocessor) {
  std::set<std::string> names;
  if (host != nullptr) names = IdentityOf(*host);
  for (const llvm::StringRef line :
       llvm::split(preprocessor.getPredefines(), '\n')) {
    const llvm::StringRef name = line.split(' ').second.split(' ').first;
    if (name.starts_with(kFeaturePrefix)) names.insert(name.str());
  }
  identity_names_.assign(names.begin(), names.end());
  int version = 0;
  if (host != nullptr && !host->predefined.contains("__clang__") &&
      host->predefined.contains("__GNUC__") &&
      absl::SimpleAtoi(host->predefined.at("__GNUC__"), &version) &&
      version < 14) {
    identity_names_.insert(identity_names_.end(),
                           {"__has_feature", "__has_extension"});
  }
  preprocessor.addPPCallbacks(std::make_unique<Watcher>(*this));
  preprocessor.setTokenWatcher([this](const clang::Token& token) {
    if (token.isAnnotation() ||
        token.isOneOf(clang::tok::eof, clang::tok::eod)) {
      return;
    }
    if (const auto name = attributes_.Take(token)) {
      Refuse(token.getLocation(),
             "the attribute '" + *name + "', which Clang does not follow");
    }
    OnContent(token.getLocation());
    const SourceLocation at = sources_.getExpansionLoc(token.getLocation());
    const int file = FileOf(at);
    if (file >= 0) NoteEntry(file, at);
    if (file >= 0 && token.getLocation().isMacroID())
      macro_loops_.OnToken(token);
    measures_types_ |=
        file >= 0 &&
        token.isOneOf(clang::tok::kw_sizeof, clang::tok::kw_alignof,
                      clang::tok::kw__Alignof, clang::tok::kw___alignof,
                      clang::tok::kw___builtin_offsetof);
    if (open_pragma_ && file >= 0 && FileOf(*open_pragma_) == file) {
      files_[file].pragma_before[sources_.getFileOffset(at)] =
          sources_.getFileOffset(*open_pragma_);
    }
    open_pragma_.reset();
  });
}

std::vector<std::string> SourceMap::IdentityFlags(const HostView& host) {
  std::vector<std::string> flags = {
      absl::StrCat("-D", kShadowPrefix, kExternTemplates, "=-1")};
  for (const std::string& name : IdentityOf(host)) {
    const auto found = host.predefined.find(name);
    if (found != host.predefined.end()) {
      flags.push_back(
          absl::StrCat("-D", kShadowPrefix, name, "=", found->second));
    }
  }
  return flags;
}

int SourceMap::AddFile(clang::FileEntryRef entry) {
  const auto [known, is_new] = indexes_.emplace(
      &entry.getFileEntry(), static_cast<int>(program_.files.size()));
  if (!is_new) return known->second;
  SourceFile& file = program_.files.emplace_back();
  file.unit = static_cast<int>(program_.units.size()) - 1;
  file.name = entry.getName().str();
  if (const auto buffer =
          preprocessor_.getSourceManager().getMemoryBufferForFileOrNone(
              entry)) {
    file.text = buffer->getBuffer().str();
  }
  FileState& state = files_[known->second];
  state.canonical_path = CanonicalPath(file.name);
  // Until it is entered as the user's file. It may have been read already, as
  // a system header, which is how CMake includes a precompiled one.
  file.original = state.canonical_path;
  if (host_ != nullptr && host_->files.contains(state.canonical_path)) {
    file.name = host_->files.at(state.canonical_path).name;
  }
  return known->second;
}

int SourceMap::FileOf(SourceLocation location) const {
  if (location.isInvalid()) return -1;
  const auto found = indexes_.find(sources_.getFileEntryForID(
      sources_.getFileID(sources_.getExpansionLoc(location))));
  return found == indexes_.end() ? -1 : found->second;
}

void SourceMap::OnFileChanged(SourceLocation location, bool entered,
                              bool is_user) {
  const clang::FileID id = sources_.getFileID(location);
  const auto entry = sources_.getFileEntryRefForID(id);
  // Clang's own omp.h reads the library where the host's does not.
  if (entry && entered && host_ != nullptr && !host_->library.empty() &&
      ConfiguresLibrary(entry->getName()) &&
      CanonicalPath(entry->getName().str()) != host_->library) {
    refusal_.Update(absl::FailedPreconditionError(
        "Clang finds another C++ library than the compiler's: " +
        entry->getName().str()));
  }
  if (entry && is_user && entered) {
    const int file = AddFile(*entry);
    ++files_[file].times_entered;
    // The main file is entered once before the predefined macros are read.
    if (id == sources_.getMainFileID()) {
      program_.units.back().main_file = file;
      program_.files[file].original.clear();
      return;
    }
    const int includer = FileOf(sources_.getIncludeLoc(id));
    files_[file].is_forced |= includer < 0 || files_[includer].is_forced;
    const bool is_read_once =
        files_[file].is_forced && files_[file].times_entered == 1;
    program_.files[file].original =
        is_read_once ? files_[file].canonical_path : "";
  }
  UseIdentity(entry && is_user, location);
}

void SourceMap::UseIdentity(bool of_host, SourceLocation location) {
  if (host_ == nullptr || of_host == has_host_identity_) return;
  has_host_identity_ = of_host;
  for (const std::string& name : identity_names_) {
    clang::IdentifierInfo* identifier = preprocessor_.getIdentifierInfo(name);
    clang::MacroInfo* current = preprocessor_.getMacroInfo(identifier);
    // The user's files may have defined one that the host lacks.
    clang::MacroInfo* const next = std::exchange(
        other_identity_
            .try_emplace(name, preprocessor_.getMacroInfo(
                                   preprocessor_.getIdentifierInfo(
                                       kShadowPrefix + name)))
            .first->second,
        current);
    if (next != nullptr) {
      preprocessor_.appendDefMacroDirective(identifier, next, location);
    } else if (current != nullptr) {
      preprocessor_.appendMacroDirective(
          identifier, new (preprocessor_.getPreprocessorAllocator())
                          clang::UndefMacroDirective(location));
    }
  }
}

void SourceMap::OnInclusion(SourceLocation begin, SourceLocation end,
                            clang::OptionalFileEntryRef target, bool is_user) {
  const int file = FileOf(begin);
  if (file < 0 || !target || !is_user) return;
  unsigned stop = sources_.getFileOffset(sources_.getExpansionLoc(end));
  if (begin.isMacroID()) {
    const SourceLocation last = sources_.getExpansionRange(begin).getEnd();
    stop = sources_.getFileOffset(last) +
           clang::Lexer::MeasureTokenLength(last, sources_,
                                            preprocessor_.getLangOpts());
  }
  const unsigned start =
      sources_.getFileOffset(sources_.getExpansionLoc(begin));
  const int included = AddFile(*target);
  for (const Inclusion& earlier : program_.files[file].inclusions) {
    if (earlier.text.begin != start) continue;
    if (earlier.target != included) Refuse(begin, "an #include of two files");
    return;
  }
  program_.files[file].inclusions.push_back({{file, start, stop}, included});
}

// Has libstdc++ define std::string's members in this unit, since a task can
// run only code that Clang has seen.
void SourceMap::OnDefinition(const clang::Token& name) {
  if (name.getIdentifierInfo()->getName() != kExternTemplates) return;
  if (clang::MacroInfo* other =
          preprocessor_.getMacroInfo(preprocessor_.getIdentifierInfo(
              absl::StrCat(kShadowPrefix, kExternTemplates)))) {
    preprocessor_.appendDefMacroDirective(name.getIdentifierInfo(), other,
                                          name.getLocation());
  }
}

void SourceMap::OnPragma(SourceLocation location) {
  const llvm::StringRef line =
      llvm::StringRef(sources_.getCharacterData(location))
          .take_until([](char c) { return c == '\n'; });
  const bool is_users = FileOf(location) >= 0;
  const bool optimises = is_users && line.contains("optimize");
  sets_optimisation_ |= optimises;
  if (line.contains("scalar_storage_order") ||
      (is_users && line.contains("redefine_extname")) ||
      (optimises && ChangesArithmetic(line))) {
    Refuse(location, "a pragma that Clang does not follow");
  }
  if (!is_users) return;
  const bool binds_loop = line.contains("ivdep") || line.contains("unroll") ||
                          line.contains("novector") || line.contains(" loop");
  if (binds_loop && !open_pragma_) {
    open_pragma_ = sources_.getExpansionLoc(location);
  }
}

void SourceMap::OnMacro(const clang::Token& name,
                        const clang::MacroInfo& macro) {
  const SourceLocation at = name.getLocation();
  if (FileOf(at) < 0) return;
  macro_loops_.OnMacro(name, macro);
  // It may give nothing in one entry, and a function in another.
  if (!preprocessor_.isParsingIfOrElifDirective())
    NoteEntry(FileOf(at), sources_.getExpansionLoc(at));
  if (host_ == nullptr) return;
  const std::string text = name.getIdentifierInfo()->getName().str();
  if (text == "__BASE_FILE__" || text == "__TIMESTAMP__") Refuse(at, text);
  if (macro.getNumTokens() != 1 ||
      !sources_.isWrittenInBuiltinFile(macro.getDefinitionLoc())) {
    return;
  }
  const auto theirs = host_->predefined.find(text);
  int our_value = 0;
  int their_value = 0;
  if (theirs != host_->predefined.end() &&
      absl::SimpleAtoi(theirs->second, &their_value) &&
      absl::SimpleAtoi(preprocessor_.getSpelling(macro.tokens().front()),
                       &our_value) &&
      our_value != their_value) {
    Refuse(at, text + ", which has another value in Clang");
  }
}

void SourceMap::NoteEntry(int file, SourceLocation location) {
  FileState& state = files_[file];
  const int line = static_cast<int>(sources_.getExpansionLineNumber(location));
  const clang::FileID entry = sources_.getFileID(location);
  if (state.entry_of_line.try_emplace(line, entry).first->second != entry)
    state.repeated_lines.insert(line);
}

void SourceMap::OnConditional(SourceLocation location) {
  const Location at = Locate(location);
  if (at.file >= 0) files_[at.file].conditionals.insert(at.line);
}

void SourceMap::OnContent(SourceLocation location) {
  const int file = FileOf(location);
  if (file < 0) return;
  files_[file].live_lines.insert(sources_.getExpansionLineNumber(location));
}

void SourceMap::Refuse(SourceLocation location, const std::string& what) {
  if (host_ == nullptr) return;
  const clang::PresumedLoc at = sources_.getPresumedLoc(location, false);
  const int file = FileOf(location);
  refusal_.Update(absl::FailedPreconditionError(
      absl::StrCat(file < 0 ? at.getFilename() : program_.files[file].name, ":",
                   at.getLine(), " has ", what)));
}

absl::Status SourceMap::CheckAgainstHost() const {
  if (host_ == nullptr || !refusal_.ok()) return refusal_;
  std::map<std::string, HostFile> unmatched = host_->files;
  for (const auto& [index, file] : files_) {
    const std::set<int> ours = LiveBranches(file.live_lines, file.conditionals);
    const std::set<int> theirs = LiveBranches(
        unmatched[file.canonical_path].live_lines, file.conditionals);
    unmatched.erase(file.canonical_path);
    std::vector<int> different;
    std::ranges::set_symmetric_difference(ours, theirs,
                                          std::back_inserter(different));
    if (!different.empty()) {
      return absl::FailedPreconditionError(
          absl::StrCat("the compiler and Clang take different branches at ",
                       program_.files[index].name, ":", different.front()));
    }
  }
  for (const auto& [path, file] : unmatched) {
    if (file.live_lines.empty()) continue;
    return absl::FailedPreconditionError(absl::StrCat(
        "the compiler includes ", file.name, " and Clang does not"));
  }
  return absl::OkStatus();
}

bool SourceMap::IsUserCode(SourceLocation location) const {
  return FileOf(location) >= 0;
}

std::string SourceMap::PathOf(SourceLocation location) const {
  const int file = FileOf(location);
  return file < 0 ? "" : files_.at(file).canonical_path;
}

Location SourceMap::Locate(SourceLocation location) const {
  const int file = FileOf(location);
  if (file < 0) return {};
  // A loop in a macro's argument stands where the user wrote it.
  SourceLocation at = sources_.getFileLoc(location);
  if (FileOf(at) != file) at = sources_.getExpansionLoc(location);
  const int line = static_cast<int>(sources_.getExpansionLineNumber(at));
  const bool after_mark =
      line == 1 && program_.files[file].text.starts_with("\xEF\xBB\xBF");
  return {file, line,
          static_cast<int>(sources_.getExpansionColumnNumber(at)) -
              (after_mark ? 3 : 0)};
}

std::optional<TextRange> SourceMap::Text(clang::SourceRange tokens,
                                         bool with_semicolon) const {
  using clang::Lexer;
  const clang::LangOptions& language = preprocessor_.getLangOpts();
  SourceLocation begin = tokens.getBegin();
  SourceLocation last = tokens.getEnd();
  if (tokens.isInvalid() ||
      (begin.isMacroID() &&
       !Lexer::isAtStartOfMacroExpansion(begin, sources_, language, &begin)) ||
      (last.isMacroID() &&
       !Lexer::isAtEndOfMacroExpansion(last, sources_, language, &last))) {
    return std::nullopt;
  }
  const SourceLocation end =
      with_semicolon ? Lexer::findLocationAfterToken(last, clang::tok::semi,
                                                     sources_, language, false)
                     : Lexer::getLocForEndOfToken(last, 0, sources_, language);
  const int file = FileOf(begin);
  if (file < 0 || sources_.getFileID(end) != sources_.getFileID(begin) ||
      files_.at(file).is_forced) {
    return std::nullopt;
  }
  const std::set<int>& repeated = files_.at(file).repeated_lines;
  if (!repeated.empty() && repeated.lower_bound(Locate(begin).line) !=
                               repeated.upper_bound(Locate(end).line)) {
    return std::nullopt;
  }
  TextRange text = {file, sources_.getFileOffset(begin),
                    sources_.getFileOffset(end)};
  const auto& pragmas = files_.at(file).pragma_before;
  if (pragmas.contains(text.begin)) text.begin = pragmas.at(text.begin);
  return text;
}

std::map<std::string, std::string> SourceMap::ExpandedFiles() const {
  std::map<std::string, std::string> expanded;
  for (const auto& [index, file] : files_) {
    if (file.is_forced || !file.repeated_lines.empty() ||
        file.entry_of_line.empty()) {
      continue;
    }
    // What defines things comes after what only declares them.
    const clang::FileID entry = file.entry_of_line.rbegin()->second;
    if (std::string text = macro_loops_.Expanded(entry); !text.empty())
      expanded[sources_.getFileEntryRefForID(entry)->getName().str()] =
          std::move(text);
  }
  return expanded;
}

bool SourceMap::WasEverMacro(llvm::StringRef name) const {
  return preprocessor_.getIdentifierInfo(name)->hadMacroDefinition();
}

}  // namespace sluice::analyzer
