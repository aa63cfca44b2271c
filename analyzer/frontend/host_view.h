// Conditional compilation may give Clang and the host compiler different
// programs. This reads the host's preprocessed output, which shows the macros
// that it defines and the lines that it kept, for SourceMap to compare with
// Clang's.
#ifndef SLUICE_ANALYZER_FRONTEND_HOST_VIEW_H_
#define SLUICE_ANALYZER_FRONTEND_HOST_VIEW_H_

#include <istream>
#include <map>
#include <set>
#include <string>
#include <string_view>

namespace sluice::analyzer {

struct HostFile {
  // As the host spells it in __FILE__.
  std::string name;
  // The lines that gave a token, a #define or an #undef.
  std::set<int> live_lines;
};

struct HostView {
  // The object-like macros that the compiler or its flags define.
  std::map<std::string, std::string> predefined;
  // The files that are not system headers, by CanonicalPath.
  std::map<std::string, HostFile> files;
  // The header that configures C++'s standard library, by CanonicalPath.
  std::string library;
};

// Reads the output of `cc -E -dD`.
HostView ReadHostView(std::istream& preprocessed);

bool ConfiguresLibrary(std::string_view path);

std::string CanonicalPath(const std::string& path);

// Whether a header is read, checked and rewritten like the user's own. Eigen's
// are, wherever they lie, since they hold the loops of the programs that use
// it.
bool IsReadAsUsers(std::string_view path, bool is_system);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_HOST_VIEW_H_
