// Starts DPDK's environment abstraction layer, once in a process.
#ifndef SLUICE_NIC_DPDK_EAL_H_
#define SLUICE_NIC_DPDK_EAL_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace sluice::nic {

// A killed server leaves its socket file, which would block the next one. This
// removes it. If a server still listens there, the error ends with `fix`.
absl::Status RemoveStaleSocket(const std::string& path, const std::string& fix);

// `options` are the EAL's, without the program's name. This pins the calling
// thread to the main lcore. A memif server's socket file is removed first if
// nothing listens on it; if something does, that is an error.
absl::Status StartEal(std::vector<std::string> options);

// The device string of a memif port on a socket file.
absl::StatusOr<std::string> MemifDevice(const std::string& name,
                                        const std::string& file, bool server);

// DPDK's words for an error number of either sign.
std::string DpdkError(int error);

}  // namespace sluice::nic

#endif  // SLUICE_NIC_DPDK_EAL_H_
