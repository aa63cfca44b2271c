// sluice-cc and sluice-c++, which stand in for cc and c++.
#ifndef SLUICE_TOOLS_DRIVER_WRAPPER_H_
#define SLUICE_TOOLS_DRIVER_WRAPPER_H_

#include "tools/system/process.h"

namespace sluice::tools {

// Does what the host compiler would do with `words`, with C sources rewritten
// and the runtime linked. Returns the exit status.
int WrapCompiler(const Words& words, bool cxx);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_DRIVER_WRAPPER_H_
