// The dispatcher must build without protobuf, so it has types of its own. These
// convert between them and the control service's messages.
#ifndef SLUICE_RUNTIME_DAEMON_RPC_CONVERT_H_
#define SLUICE_RUNTIME_DAEMON_RPC_CONVERT_H_

#include "runtime/daemon/rpc/control.pb.h"
#include "runtime/daemon/tenants/snapshot.h"

namespace sluice::daemon {

namespace control = sluice::control::v1;

// The spec is as the client gave it, and has yet to be checked.
Spec FromMessage(const control::ServiceSpec& message);
control::ServiceSpec ToMessage(const Spec& spec);
control::ServiceStatus ToMessage(const Snapshot::Service& service);
// Leaves out what only the configuration knows.
control::DaemonStatus ToMessage(const Snapshot& snapshot);

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_RPC_CONVERT_H_
