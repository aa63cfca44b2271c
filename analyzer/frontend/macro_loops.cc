#include "analyzer/frontend/macro_loops.h"

#include <algorithm>

namespace sluice::analyzer {
namespace {

constexpr size_t kLongestExpansion = 256 << 10;

}  // namespace

bool MacroLoops::IsSystem(clang::SourceLocation location) const {
  const clang::SourceLocation spelling = sources_.getSpellingLoc(location);
  return sources_.isInSystemHeader(spelling) ||
         sources_.isWrittenInBuiltinFile(spelling);
}

void MacroLoops::OnMacro(const clang::Token& name,
                         const clang::MacroInfo& macro) {
  const clang::SourceLocation at = name.getLocation();
  const bool is_builtin = macro.isBuiltinMacro();
  if (!is_builtin && !IsSystem(macro.getDefinitionLoc())) return;
  const llvm::StringRef text = name.getIdentifierInfo()->getName();
  Use& use = uses_[sources_.getExpansionLoc(at)];
  use.has_system_macro = true;
  use.asks_line |= text == "__LINE__";
  use.is_refused |= is_builtin && text != "__LINE__" && text != "__FILE__";
  if (SystemMacroOf(at).isValid()) return;
  use.is_refused |=
      !is_builtin && (macro.isFunctionLike() || macro.tokens_empty());
  system_macros_[at] = text.str();
}

clang::SourceLocation MacroLoops::SystemMacroOf(
    clang::SourceLocation token) const {
  while (token.isMacroID()) {
    if (sources_.isMacroArgExpansion(token)) {
      token = sources_.getImmediateSpellingLoc(token);
      continue;
    }
    token = sources_.getImmediateExpansionRange(token).getBegin();
    if (system_macros_.contains(token)) return token;
  }
  return {};
}

void MacroLoops::OnToken(const clang::Token& token) {
  const clang::SourceLocation at = token.getLocation();
  const clang::CharSourceRange whole = sources_.getExpansionRange(at);
  Use& use = uses_[whole.getBegin()];
  use.last = std::max(use.last, whole.getEnd());
  use.is_refused |= use.text.size() > kLongestExpansion;
  if (use.is_refused) return;
  const clang::SourceLocation macro = SystemMacroOf(at);
  const bool is_new = std::exchange(use.latest_macro, macro) != macro;
  if (macro.isValid()) {
    if (is_new) use.text += system_macros_.at(macro) + " ";
    return;
  }
  const std::string spelling = preprocessor_.getSpelling(token);
  const clang::IdentifierInfo* name = token.getIdentifierInfo();
  // A name that is left would be expanded once more.
  use.is_refused |= (name != nullptr && name->hasMacroDefinition()) ||
                    spelling.find('\n') != std::string::npos;
  use.makes_tokens |=
      sources_.isWrittenInScratchSpace(sources_.getSpellingLoc(at));
  use.has_do |= token.is(clang::tok::kw_do);
  use.has_loop |= token.is(clang::tok::kw_for) ||
                  (token.is(clang::tok::kw_while) && !use.has_do);
  use.text += spelling + " ";
}

MacroLoops::Use MacroLoops::WithArguments(clang::SourceLocation first) const {
  Use use = uses_.at(first);
  for (auto inner = uses_.upper_bound(first);
       inner != uses_.end() && inner->first < use.last; ++inner) {
    use.is_refused |= inner->second.is_refused;
    use.has_system_macro |= inner->second.has_system_macro;
    use.asks_line |= inner->second.asks_line;
  }
  return use;
}

std::string MacroLoops::Expanded(clang::FileID file) const {
  const llvm::StringRef source = sources_.getBufferData(file);
  std::string text;
  size_t done = 0;
  for (auto entry = uses_.lower_bound(sources_.getLocForStartOfFile(file));
       entry != uses_.end() && sources_.getFileID(entry->first) == file;
       ++entry) {
    if (!entry->second.has_loop) continue;
    const clang::SourceLocation first = entry->first;
    const Use use = WithArguments(first);
    // A string or a pasted name may hold a system macro's value.
    if (use.is_refused || (use.makes_tokens && use.has_system_macro) ||
        sources_.getFileID(use.last) != file) {
      continue;
    }
    const size_t begin = sources_.getFileOffset(first);
    const size_t end = sources_.getFileOffset(use.last) +
                       clang::Lexer::MeasureTokenLength(
                           use.last, sources_, preprocessor_.getLangOpts());
    const llvm::StringRef written = source.slice(begin, end);
    const size_t line_ends = written.count('\n');
    if (begin < done ||
        (line_ends > 0 && (use.asks_line || written.contains('#')))) {
      continue;
    }
    text += source.slice(done, begin).str() + " " + use.text +
            std::string(line_ends, '\n');
    done = end;
  }
  return done == 0 ? "" : text + source.substr(done).str();
}

}  // namespace sluice::analyzer
