// Where the runtime keeps what it has learned about a machine.
#ifndef SLUICE_RUNTIME_BASE_CACHE_FOLDER_H_
#define SLUICE_RUNTIME_BASE_CACHE_FOLDER_H_

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>

namespace sluice::runtime {

// A path that needs no allocation. It ends at its first zero.
using FixedPath = std::array<char, PATH_MAX>;

// XDG_CACHE_HOME or ~/.cache, with `rest` after it. Empty if there is neither.
inline FixedPath InCacheFolder(const char* rest) {
  FixedPath path = {};
  const char* const cache = secure_getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache == '/') {
    std::snprintf(path.data(), path.size(), "%s%s", cache, rest);
  } else if (const char* home = secure_getenv("HOME")) {
    std::snprintf(path.data(), path.size(), "%s/.cache%s", home, rest);
  }
  return path;
}

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_BASE_CACHE_FOLDER_H_
