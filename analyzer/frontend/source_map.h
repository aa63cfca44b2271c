// Sluice edits source text that the host compiler then builds, using what Clang
// made of it. So both must see the same program, and each node must map back to
// exact bytes. SourceMap watches Clang's preprocessor to check the first and to
// provide the second.
#ifndef SLUICE_ANALYZER_FRONTEND_SOURCE_MAP_H_
#define SLUICE_ANALYZER_FRONTEND_SOURCE_MAP_H_

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "analyzer/frontend/attributes.h"
#include "analyzer/frontend/host_view.h"
#include "analyzer/frontend/macro_loops.h"
#include "analyzer/ir/program.h"
#include "clang/Lex/Preprocessor.h"

namespace sluice::analyzer {

class SourceMap {
 public:
  // Adds the user's files to the last unit of `program` as Clang enters them.
  // Inside them, the macros that identify the compiler are those of `host`,
  // which may be null.
  SourceMap(clang::Preprocessor& preprocessor, const HostView* host,
            Program& program);

  // The -D flags that Clang needs for that.
  static std::vector<std::string> IdentityFlags(const HostView& host);

  // After parsing: whether both compilers took the same branches.
  absl::Status CheckAgainstHost() const;

  bool IsUserCode(clang::SourceLocation location) const;
  Location Locate(clang::SourceLocation location) const;
  // The canonical path of the user's file that holds it, or nothing.
  std::string PathOf(clang::SourceLocation location) const;
  // Whether the user's code has a sizeof, an alignof or an offsetof.
  bool measures_types() const { return measures_types_; }
  // Whether a pragma or an attribute sets optimisation options.
  bool sets_optimisation() const {
    return sets_optimisation_ || attributes_.sets_optimisation();
  }

  // The text that gives exactly these tokens, and the semicolon after them if
  // asked. It starts at any loop pragma just before them. Absent where text put
  // around it would reach other tokens too.
  std::optional<TextRange> Text(clang::SourceRange tokens,
                                bool with_semicolon) const;

  // After parsing: the files in which macros give loops, by Clang's names for
  // them, with those macros expanded.
  std::map<std::string, std::string> ExpandedFiles() const;

  bool WasEverMacro(llvm::StringRef name) const;

 private:
  class Watcher;

  struct FileState {
    std::string canonical_path;
    int times_entered = 0;
    // The compiler reaches it through -include or a system header, and so never
    // reads a rewritten copy.
    bool is_forced = false;
    // The lines of conditional directives, and the lines that gave something.
    std::set<int> conditionals;
    std::set<int> live_lines;
    // For each line that gave tokens, the entry into the file that did; and the
    // lines that gave them in two.
    std::map<int, clang::FileID> entry_of_line;
    std::set<int> repeated_lines;
    // Where each loop pragma starts, by the offset of the token after it.
    std::map<unsigned, unsigned> pragma_before;
  };

  int AddFile(clang::FileEntryRef entry);
  // The index in Program::files of the user's file that holds it, or -1.
  int FileOf(clang::SourceLocation location) const;
  void OnFileChanged(clang::SourceLocation location, bool entered,
                     bool is_user);
  void OnInclusion(clang::SourceLocation begin, clang::SourceLocation end,
                   clang::OptionalFileEntryRef target, bool is_user);
  void OnDefinition(const clang::Token& name);
  void OnPragma(clang::SourceLocation location);
  void OnMacro(const clang::Token& name, const clang::MacroInfo& macro);
  void NoteEntry(int file, clang::SourceLocation location);
  void OnConditional(clang::SourceLocation location);
  void OnContent(clang::SourceLocation location);
  void UseIdentity(bool of_host, clang::SourceLocation location);
  void Refuse(clang::SourceLocation location, const std::string& what);

  clang::Preprocessor& preprocessor_;
  const clang::SourceManager& sources_;
  const HostView* host_;
  Program& program_;
  std::map<const clang::FileEntry*, int> indexes_;
  std::map<int, FileState> files_;
  std::vector<std::string> identity_names_;
  // Their definitions for the compiler whose identity is not in use.
  std::map<std::string, clang::MacroInfo*> other_identity_;
  bool has_host_identity_ = false;
  std::optional<clang::SourceLocation> open_pragma_;
  AttributeWatcher attributes_;
  MacroLoops macro_loops_;
  bool measures_types_ = false;
  bool sets_optimisation_ = false;
  absl::Status refusal_;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_SOURCE_MAP_H_
