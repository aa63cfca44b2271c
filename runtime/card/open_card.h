// The offload mode reaches its card through DPDK, whose EAL is slow to load and
// changes the process. So that lives in a module of its own, which this loads
// only when a card is asked for.
#ifndef SLUICE_RUNTIME_CARD_OPEN_CARD_H_
#define SLUICE_RUNTIME_CARD_OPEN_CARD_H_

#include <sched.h>

#include <string>

#include "nic/modes/relay.h"

namespace sluice::runtime {

// The folder of this library, with a final slash. The modules lie in it.
std::string RuntimeFolder();

// Starts a card process on `cpus` if `address` is empty. On failure it prints
// one line and returns null. The relay is never destroyed.
nic::Relay* OpenCard(const std::string& address, const cpu_set_t& cpus,
                     nic::RelayCounts& counts);

// The module has a C++ library of its own, so only these types pass to it.
struct CardRequest {
  const char* address;
  const char* card_program;
  const cpu_set_t* cpus;
  nic::RelayCounts* counts;
  char problem[512];
};

}  // namespace sluice::runtime

// The module's one symbol. Returns null and sets `problem` on failure.
extern "C" sluice::nic::Relay* sluice_open_card(
    sluice::runtime::CardRequest* request);

#endif  // SLUICE_RUNTIME_CARD_OPEN_CARD_H_
