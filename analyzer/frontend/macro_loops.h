// Text can be put around a loop only where the loop is written out. This notes
// the uses of the user's macros that give loops, so that the unit can be read
// again with those uses expanded.
//
// The system's macros may differ between Clang and the host compiler, so they
// stay as names. A use that does not allow that stays as it is.
#ifndef SLUICE_ANALYZER_FRONTEND_MACRO_LOOPS_H_
#define SLUICE_ANALYZER_FRONTEND_MACRO_LOOPS_H_

#include <map>
#include <string>

#include "clang/Lex/Preprocessor.h"

namespace sluice::analyzer {

class MacroLoops {
 public:
  explicit MacroLoops(const clang::Preprocessor& preprocessor)
      : preprocessor_(preprocessor),
        sources_(preprocessor.getSourceManager()) {}

  // Both take only what is expanded in the user's files.
  void OnMacro(const clang::Token& name, const clang::MacroInfo& macro);
  void OnToken(const clang::Token& token);

  // The file's text with its uses expanded, each on its first line. No line
  // changes its number. Empty if there is none to expand.
  std::string Expanded(clang::FileID file) const;

 private:
  struct Use {
    clang::SourceLocation last;
    std::string text;
    bool has_loop = false;
    bool has_do = false;
    bool is_refused = false;
    bool has_system_macro = false;
    bool makes_tokens = false;
    bool asks_line = false;
    // The system's macro that the latest token came from.
    clang::SourceLocation latest_macro;
  };

  // A macro that is named in an argument is noted as a use of its own.
  Use WithArguments(clang::SourceLocation first) const;
  bool IsSystem(clang::SourceLocation location) const;
  // Where the user's text names the system's macro that gave the token.
  clang::SourceLocation SystemMacroOf(clang::SourceLocation token) const;

  const clang::Preprocessor& preprocessor_;
  const clang::SourceManager& sources_;
  // By where the outermost macro is named.
  std::map<clang::SourceLocation, Use> uses_;
  std::map<clang::SourceLocation, std::string> system_macros_;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_MACRO_LOOPS_H_
