// What a command line asks of the linker, through the compiler or past it.
#ifndef SLUICE_TOOLS_DRIVER_LINK_H_
#define SLUICE_TOOLS_DRIVER_LINK_H_

#include <map>

#include "tools/driver/command_line.h"
#include "tools/driver/source_record.h"

namespace sluice::tools {

// The words of -Wl and -Xlinker, with those of the response files among them,
// each after the word that names its file.
Words LinkerWords(const CommandLine& line);

// Whether a call may reach another function than its name says.
bool RedirectsCalls(const CommandLine& line);

// Where the linker is told to list what it reads. Empty if it is not.
Path LinkDependencyFile(const CommandLine& line);

// Whether the flags ask for a shared library.
bool IsShared(const Words& flags);

// The object or archive that one of the line's arguments names, itself or by -l
// in the line's own folders. Empty if there is none.
Path FileOf(const Argument& argument, const CommandLine& line);

// What the objects and archives of one link hold. Each is read only once.
class LinkInputs {
 public:
  struct Input {
    bool is_archive = false;
    // A thin archive only names its members, so nothing is known of them.
    bool is_thin = false;
    bool has_speculative_loops = false;
    // At most one for an object.
    std::vector<SourceRecord> records{};
  };

  const Input& Of(const Path& file);

 private:
  std::map<Path, Input> known_;
};

// Whether the link has inputs that the compiler does not see as files.
bool HasHiddenInputs(const CommandLine& line);

// The words that link the runtime, if the program's objects need it. There are
// none for a partial link, whose result is linked again.
// Unless `is_needed`, the linker keeps it only if something calls it.
Words RuntimeLinkFlags(const CommandLine& line, bool is_needed = false);

// Compiles the tasks of the speculative loops in the line's objects and
// archives, and in `objects`. Gives the words that link them, which precede the
// runtime's. If that fails it says so, and gives none.
Words TaskLinkFlags(const CommandLine& line, const Words& objects,
                    LinkInputs& inputs, bool native, const Path& scratch);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_DRIVER_LINK_H_
