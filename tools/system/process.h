// Starts other programs, never through a shell.
#ifndef SLUICE_TOOLS_SYSTEM_PROCESS_H_
#define SLUICE_TOOLS_SYSTEM_PROCESS_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/system/files.h"

namespace sluice::tools {

using Words = std::vector<std::string>;

// The lists, end to end.
Words Join(std::initializer_list<Words> lists);

struct Command {
  Words words{};
  // The file to execute. By default words[0], looked up in PATH.
  Path program{};
  // NAME=VALUE settings that override the inherited ones.
  Words environment{};
  // The working folder, if not ours.
  Path folder{};
  // The descriptor for standard input, or -1 for an empty one.
  int input = -1;
  // Whether output is collected rather than passed through.
  bool capture = true;
  // Whether standard error is collected with the output, in the order written.
  bool merges_streams = false;
  // The process is killed after this long. Zero is no limit.
  double time_limit = 0;
  // Further descriptors to give it: its number for each, and ours.
  std::map<int, int> descriptors{};
  // If set, a fork of this process calls this in place of executing the
  // program, and exits with the result. It has the command's descriptors, and
  // all signals blocked. It is never killed: each interruption of this process
  // reaches it as SIGRTMIN, queued with the signal's number as its value. Run
  // then still gives the outcome.
  std::function<int(const Command&)> in_child{};
};

struct Outcome {
  int exit_code = 0;
  int signal = 0;
  bool timed_out = false;
  // Whether this process was interrupted meanwhile.
  bool interrupted = false;
  std::string out;
  std::string err;
  double seconds = 0;
  int64_t peak_bytes = 0;

  bool ok() const { return exit_code == 0 && signal == 0; }
  // Such as "exit status 3" or "signal 6 (Aborted)".
  std::string Ending() const;
};

// Waits for the command. Fails only if it cannot start, or with kCancelled
// once this process has been interrupted. Thread-safe.
absl::StatusOr<Outcome> Run(const Command& command);

// The same, but it also fails, with the program's messages, unless the program
// succeeds.
absl::StatusOr<Outcome> RunOk(const Command& command);

// Starts the command and does not wait. If it is captured, its outputs go to
// the descriptors `out` and `err`.
absl::StatusOr<pid_t> Start(const Command& command, int out, int err);

// Replaces this process with the open executable. Returns only on failure.
absl::Status Exec(int executable, const Words& words);

// The same for the command's program, words and environment. Returns errno's
// value.
int Exec(const Command& command);

// Where the shell would find the executable.
std::optional<Path> FindProgram(const std::string& name);

// The CPUs that this thread may use, in order.
std::vector<int> AllowedCpus();

// Since some fixed moment.
double MonotonicSeconds();

// Runs all the jobs, as many at once as there are cores to use, and returns
// the first failure in their order.
using Jobs = std::vector<std::function<absl::Status()>>;
absl::Status RunJobs(const Jobs& jobs);

// Calls `body` with Ctrl-C and termination put off: they stop whatever Run is
// waiting for, so that `body` unwinds and removes its files. The process then
// dies of that signal.
int WithOrderlyInterrupts(const std::function<int()>& body);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_SYSTEM_PROCESS_H_
