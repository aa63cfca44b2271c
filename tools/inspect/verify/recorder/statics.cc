// Logs, at exit, the static arrays that `verify` found in the symbol table.

#include <fcntl.h>
#include <unistd.h>

#include "tools/inspect/verify/recorder/recorder.h"

namespace sluice::tools::recorder {

void LogStatics() {
  const uint64_t start = Nanoseconds();
  const int table =
      OpenDirectly((LogPath() + kStaticsSuffix).c_str(), O_RDONLY);
  uint64_t logged_bytes = 0;
  StaticExtent extent{};
  for (uint64_t i = 0; read(table, &extent, sizeof extent) == sizeof extent;
       ++i) {
    LogMemory({LogRecord::Kind::kStatic, i, extent.size},
              reinterpret_cast<const void*>(Program().base + extent.offset),
              logged_bytes);
  }
  close(table);
  Log({LogRecord::Kind::kOverhead, Nanoseconds() - start});
}

}  // namespace sluice::tools::recorder
