// `sluice verify`: runs the serial build and the Sluice build, and compares.
#ifndef SLUICE_TOOLS_INSPECT_VERIFY_VERIFY_H_
#define SLUICE_TOOLS_INSPECT_VERIFY_VERIFY_H_

#include "tools/system/process.h"

namespace sluice::tools {

// Takes what RunCommand does, and returns the exit status.
int VerifyCommand(const Words& compiler_words, const Words& arguments);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_INSPECT_VERIFY_VERIFY_H_
