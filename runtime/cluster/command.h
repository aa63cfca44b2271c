// Only rank 0 runs the program, so it must tell each rank, itself included,
// what to send, receive and run. These are the commands. A rank's are in
// program order, and name bytes by the program's addresses.
#ifndef SLUICE_RUNTIME_CLUSTER_COMMAND_H_
#define SLUICE_RUNTIME_CLUSTER_COMMAND_H_

#include <array>
#include <cstdint>
#include <vector>

#include "runtime/base/thread_state.h"
#include "runtime/call/pattern.h"
#include "runtime/cluster/code_map.h"
#include "runtime/cluster/message.h"

namespace sluice::runtime {

// One call of an op, as any rank can run it.
struct Job {
  struct Head {
    std::array<CodeName, 1 + SLUICE_MAX_VARIANTS> kernels = {};
    // If set, the argument starts with this kernel's address.
    CodeName inner = 0;
    placement::Point grain = {1, 1, 1};
    FloatState floats;
    // Of the box.
    placement::Box box = {};
    double work = 0;
  };
  struct Use {
    Interval bounds;
    bool writes;
  };

  Head head;
  Message args;
  // The offsets of the argument's pointers.
  std::vector<std::uint32_t> pointers;
  std::vector<Use> uses;
};

struct Command {
  enum Kind : std::uint8_t {
    // Rank 0 copies the program's bytes to its shadow copy, from which it
    // sends.
    kStage,
    kSend,
    kReceive,
    kRun,
    // Gives up the memory.
    kDrop,
    kQuit,
  };
  struct Head {
    Kind kind = kQuit;
    // Whether a kernel may have stored less than an aligned word in the bytes.
    bool is_narrow = false;
    int peer = 0;
    // Counts the data messages from one rank to another.
    unsigned number = 0;
    // The transfers of one step take their bytes from before it.
    std::uint64_t step = 0;
  };

  Head head;
  Intervals bytes = {};
  Job job = {};
};

// What came of a kRun.
struct Report {
  std::uint64_t step;
  std::int64_t nanoseconds;
  double work;
  int error;
  unsigned flags;
};

void PutCommand(const Command& command, Message& message);
Command TakeCommand(MessageReader& reader);

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_CLUSTER_COMMAND_H_
