// GCC's basic-block vectoriser can turn (double)(float)x into two vector
// conversions, which GCC 12 then takes to cancel. The assembly keeps no trace
// of that, so this reads the vectoriser's own dumps.
#ifndef SLUICE_TOOLS_DRIVER_ROUNDING_WATCH_H_
#define SLUICE_TOOLS_DRIVER_ROUNDING_WATCH_H_

#include <vector>

#include "tools/system/files.h"
#include "tools/system/process.h"

namespace sluice::tools {

class RoundingWatch {
 public:
  // The dumps' names start with `stem`. It does nothing unless `is_gcc`.
  RoundingWatch(bool is_gcc, const Path& stem);

  // For the compile to watch.
  Words Flags() const;
  // Whether that compile may have lost a rounding.
  bool IsAtRisk() const;

 private:
  std::vector<Path> dumps_;
};

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_DRIVER_ROUNDING_WATCH_H_
