// `sluice run --report`: runs a program, and says where its time went.
#ifndef SLUICE_TOOLS_INSPECT_PROFILE_REPORT_H_
#define SLUICE_TOOLS_INSPECT_PROFILE_REPORT_H_

#include "tools/system/process.h"

namespace sluice::tools {

// Takes what RunCommand does, and returns the exit status.
int ReportCommand(const Words& compiler_words, const Words& arguments);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_INSPECT_PROFILE_REPORT_H_
