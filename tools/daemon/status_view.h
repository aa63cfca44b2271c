// How `sluice load`, `status` and `top` show the daemon.
#ifndef SLUICE_TOOLS_DAEMON_STATUS_VIEW_H_
#define SLUICE_TOOLS_DAEMON_STATUS_VIEW_H_

#include <string>

#include "runtime/daemon/rpc/convert.h"

namespace sluice::tools {

namespace control = daemon::control;

// Its tensors, and how it is served.
std::string DescribeService(const control::ServiceStatus& service);

// Tables of totals or, given an earlier status, of rates since then.
std::string StatusAsText(const control::DaemonStatus& status,
                         const control::DaemonStatus* earlier = nullptr);
// On one line.
std::string StatusAsJson(const control::DaemonStatus& status);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_DAEMON_STATUS_VIEW_H_
