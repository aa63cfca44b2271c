// Gives several runs, one after another, the same standard input.
#ifndef SLUICE_TOOLS_VERIFY_INPUT_REPLAY_H_
#define SLUICE_TOOLS_VERIFY_INPUT_REPLAY_H_

#include <sys/types.h>

#include <stop_token>
#include <string>

#include "tools/system/descriptor.h"
#include "tools/system/process.h"

namespace sluice::tools {

// A file is rewound. A pipe or terminal is relayed while a run lasts, and
// remembered, so a program that reads nothing never waits for its end.
class InputReplay {
 public:
  InputReplay();

  // Runs the command on our standard input, from its start.
  absl::StatusOr<Outcome> Feed(Command command);

 private:
  void Relay(const std::stop_token& stop, Descriptor pipe);

  // Where a seekable input started, or -1.
  off_t start_;
  std::string seen_;
  bool ended_ = false;
};

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_VERIFY_INPUT_REPLAY_H_
