// Reads a command line written for gcc or clang, and makes it exact.
#ifndef SLUICE_TOOLS_DRIVER_COMMAND_LINE_H_
#define SLUICE_TOOLS_DRIVER_COMMAND_LINE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/system/process.h"

namespace sluice::tools {

// One input, or one flag with its value.
struct Argument {
  enum class Kind {
    kSource,      // A C or C++ file.
    kOtherInput,  // An object, an archive, assembly, standard input...
    kFlag,        // For compiling and linking alike.
    kLinkFlag,
    // -MD, and the others that write a file beside the object, which only the
    // compile of the user's own source may do.
    kDependencyFlag,
  };
  Kind kind;
  Words words;
  // Of an input: the -x in force, else "c" or "c++" for a source, else empty.
  std::string language{};
};

// The flag that an inexact build has in place of --fast, -Ofast or -ffast-math.
inline constexpr char kFastFlag[] = "-D__SLUICE_FAST__";

struct CommandLine {
  // kOther makes neither objects nor a program: -E, -S, -M and the like.
  enum class Goal { kLink, kObject, kOther };

  Goal goal = Goal::kLink;
  // In order, without -o, -x and -c, and without what would make the build
  // inexact. Every spelling of OpenMP's flag has become -fopenmp.
  std::vector<Argument> arguments;
  std::string output;
  // The inexact flags that were dropped.
  Words dropped;
  // Whether --exact, or --fast, was given.
  bool exact = false;
  bool fast = false;

  // The words of every argument of that kind.
  Words Of(Argument::Kind kind) const;
  // Whether any flag starts with `prefix`.
  bool Has(std::string_view prefix) const;
  // The values of a flag such as -I, attached or separate.
  Words Values(const std::string& flag) const;
};

// Expands @FILE arguments, which are relative to `folder`. `cxx` is for a C++
// driver, which reads .c as C++. Fails with kInvalidArgument if a flag lacks
// its value.
absl::StatusOr<CommandLine> ParseCommandLine(const Words& words, bool cxx,
                                             const Path& folder = {});

// Fails with kInvalidArgument if a file is unfit. As in gcc, one that cannot be
// read stays as it is.
absl::StatusOr<Words> ExpandResponseFiles(const Words& words,
                                          const Path& folder = {});

// Whether any of the flags starts with any of the prefixes.
bool HasFlag(const Words& flags, const Words& prefixes);

// The flags for which `is_wanted` holds, each with its value.
Words SelectFlags(const Words& flags,
                  const std::function<bool(const std::string&)>& is_wanted);

// Whether it is -ffile-prefix-map or one of its parts.
bool IsPrefixMap(const std::string& flag);

// What -x calls the preprocessed form of "c" or "c++".
std::string PreprocessedLanguage(const std::string& language);

// "c", "c++" or nothing, by the file's extension.
std::string LanguageOf(const Path& file, bool cxx);

// Whether the word after this flag is its value.
bool TakesValue(const std::string& flag);

// Whether a word among files and compiler flags is meant for Sluice itself.
bool IsOwnOption(const std::string& word);

// Splits a response file at white space, honouring quotes and backslashes.
Words SplitWords(const std::string& text);

// Splits a command as the shell does, in whose quotes most backslashes stay.
Words SplitCommand(const std::string& text);

// An argument as the compiler takes it, after its -x if it has a language.
Words Spell(const Argument& argument);

// Says in one line what became of the compiler's inexact flags, unless --exact
// or --fast was given.
void NoteDroppedFlags(const CommandLine& line);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_DRIVER_COMMAND_LINE_H_
