// A program that runs beside this one, for tests and benchmarks.
#ifndef SLUICE_TOOLS_SYSTEM_BACKGROUND_H_
#define SLUICE_TOOLS_SYSTEM_BACKGROUND_H_

#include <sys/types.h>

#include <optional>
#include <string>

#include "tools/system/process.h"

namespace sluice::tools {

class Background {
 public:
  // Uses the command's words, environment and folder. Both of its outputs go to
  // `log`. It is killed if the calling thread ends. If it cannot start, it ends
  // with status 127.
  Background(const Command& command, Path log);
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  // Kills it.
  ~Background();

  pid_t pid() const { return pid_; }
  std::string log() const { return ReadFileOrEmpty(log_); }

  void Signal(int signal) const;
  bool HasEnded();
  // Its exit status, or 128 plus the signal.
  int Wait();

 private:
  void Reap(int options);

  const Path log_;
  pid_t pid_;
  std::optional<int> status_;
};

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_SYSTEM_BACKGROUND_H_
