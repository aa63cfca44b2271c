// A task may call functions of any file, so tasks can be compiled only at the
// link. This joins the bitcode that the objects carry, runs this folder's
// passes over it, and writes one more object. This header does not include
// LLVM's.
#ifndef SLUICE_ANALYZER_SPECULATION_LINK_TASKS_H_
#define SLUICE_ANALYZER_SPECULATION_LINK_TASKS_H_

#include <map>
#include <string>
#include <vector>

#include "analyzer/speculation/carried_bitcode.h"

namespace sluice::analyzer {

struct TaskLink {
  // The objects and archives that the linker will be given.
  std::vector<std::string> inputs;
  // The folder with the runtime's bitcode.
  std::string support;
  // Whether the code is for the machine at hand.
  bool is_native = false;
  // The object to write.
  std::string output;
  // If not empty, the tasks' LLVM IR goes to files whose names start so.
  std::string kept;
};

// Compiles the tasks of the inputs' speculative loops. False, with nothing
// written, if no loop can run as tasks. Throws if the bitcode is at fault.
bool LinkTasks(const TaskLink& link);

// By a loop's symbol: why the link would give it no task, or nothing if it
// would.
using LoopObstacles = std::map<std::string, std::string>;
LoopObstacles FindObstacles(const CarriedBitcode& carried,
                            const std::string& support);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPECULATION_LINK_TASKS_H_
