// Gives several runs, one after another, the same input from pipes.
#ifndef SLUICE_TOOLS_INSPECT_VERIFY_INPUT_REPLAY_H_
#define SLUICE_TOOLS_INSPECT_VERIFY_INPUT_REPLAY_H_

#include <stop_token>
#include <string>
#include <vector>

#include "tools/system/process.h"

namespace sluice::tools {

// A pipe or terminal is relayed while a run lasts, and remembered, so a program
// that reads nothing never waits for its end. What it leaves unread in a pipe
// stays there for the next reader, as in a shell's `while read` loop.
class InputReplay {
 public:
  // Replays standard input unless it is a file, and the pipes that the
  // arguments name as the shell's <(...) does.
  explicit InputReplay(const Words& arguments);

  bool Replays(int descriptor) const;

  // Runs the command on those inputs, from their start.
  absl::StatusOr<Outcome> Feed(Command command);

 private:
  struct Stream {
    int descriptor;
    std::string seen{};
    bool ended = false;
  };

  // Shows the run what the stream's pipe holds, a page at a time, and takes
  // from it only what the run has read.
  static void Lend(const std::stop_token& stop, Stream& stream, int pipe);
  static void Relay(const std::stop_token& stop, Stream& stream, Fd pipe);

  std::vector<Stream> streams_;
};

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_INSPECT_VERIFY_INPUT_REPLAY_H_
