// Without a real card, the offload mode starts sluice-nic as a local process.
// It is no child of the program's, which therefore gets no SIGCHLD from it and
// never waits for it. It leaves when the program does.
#ifndef SLUICE_RUNTIME_CARD_LOCAL_CARD_H_
#define SLUICE_RUNTIME_CARD_LOCAL_CARD_H_

#include <sys/types.h>

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "nic/core/types.h"

namespace sluice::runtime {

// On a busy machine, a new process may take long to load DPDK's drivers.
inline constexpr nic::Nanos kLocalLinkWithin = 20'000'000'000;

// The EAL's options for a host or a local card. Without PCI devices they need
// no privileges and no hugepages, and use `megabytes` of plain memory.
std::vector<std::string> EalOptions(const std::vector<int>& cpus, int megabytes,
                                    const std::vector<std::string>& vdevs = {},
                                    const std::vector<std::string>& pci = {});
// The same, with the link to a card as the one port. An absolute path is a
// memif socket, net_... a virtual device, and anything else a PCI device.
absl::StatusOr<std::vector<std::string>> EalOptionsForCard(
    const std::vector<int>& cpus, int megabytes, const std::string& address);

class LocalCard {
 public:
  LocalCard() = default;
  LocalCard(const LocalCard&) = delete;
  LocalCard& operator=(const LocalCard&) = delete;
  // Removes its folder. A link that is up needs it no more.
  ~LocalCard();

  absl::Status Start(const std::string& program,
                     std::vector<std::string> eal_options,
                     const std::vector<std::string>& options = {});

  std::string socket() const { return folder_ + "/card"; }
  // An error with the card's last words, if it has ended.
  absl::Status Check() const;

 private:
  std::string log() const { return folder_ + "/log"; }

  std::string folder_;
  pid_t process_ = 0;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_CARD_LOCAL_CARD_H_
