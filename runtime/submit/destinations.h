// The ordered list of places that a call may go to. It holds only those that
// the options have turned on, so a feature that is off costs a call nothing.
#ifndef SLUICE_RUNTIME_SUBMIT_DESTINATIONS_H_
#define SLUICE_RUNTIME_SUBMIT_DESTINATIONS_H_

#include <memory_resource>
#include <vector>

#include "runtime/submit/process.h"
#include "runtime/window/backlog.h"

namespace sluice::runtime {

// Ranks or devices, then paging, and last the cores, which are always there. It
// throws std::bad_alloc.
std::pmr::vector<Destination*> ListDestinations(Process& process,
                                                Backlog& backlog, Arena& arena);

// Gives the thread the use of the ranks. False if another thread has it.
bool ClaimRanks(Process& process, Backlog& backlog);

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SUBMIT_DESTINATIONS_H_
