// libFuzzer's target: the daemon's readers of settings, state, requests,
// datagrams and names. Each gets every input.
#ifndef SLUICE_TESTS_RUNTIME_DAEMON_FUZZ_DAEMON_H_
#define SLUICE_TESTS_RUNTIME_DAEMON_FUZZ_DAEMON_H_

#include <string_view>

namespace sluice::tools {

// Aborts if a reader accepts what would not fit a service's memory, or gives an
// error that is unsafe to print. Returns how many accepted the input.
int FuzzDaemon(std::string_view input);

}  // namespace sluice::tools

#endif  // SLUICE_TESTS_RUNTIME_DAEMON_FUZZ_DAEMON_H_
