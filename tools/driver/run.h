// `sluice run`: builds a program, or finds it in the cache, and becomes it.
#ifndef SLUICE_TOOLS_DRIVER_RUN_H_
#define SLUICE_TOOLS_DRIVER_RUN_H_

#include "tools/system/process.h"

namespace sluice::tools {

// `compiler_words` are the files and compiler flags. Run-time options are in
// the environment already. Returns only on failure, with the exit status.
int RunCommand(const Words& compiler_words, const Words& arguments);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_DRIVER_RUN_H_
