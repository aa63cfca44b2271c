#include "runtime/cluster/serve.h"

#include <cstdlib>

#include "runtime/base/driver_name.h"
#include "runtime/cluster/executor.h"
#include "runtime/cluster/runner.h"

namespace sluice::runtime {

void Serve(const Team& team, WorkerPool& pool, Recorder& recorder) {
  ProgressThread& progress = *team.progress;
  Arena arena;
  const SubmitterSlot submitter = *pool.AddSubmitter();
  Window& window = *arena.New<Window>(pool, submitter, recorder,
                                      Recorder::kFirstProgramTrack, nullptr,
                                      arena.resource());
  const int cores = pool.Occupy(submitter) + 1;
  Runner runner(team.code);
  Executor executor(progress, [&](const Command& command) {
    Message message;
    Put(runner.Run(command, window, cores, {}), message);
    progress.Post(0, std::move(message));
  });
  for (std::int64_t since = 0;;) {
    while (const std::optional<ProgressThread::Letter> letter =
               progress.Collect()) {
      for (MessageReader reader(letter->bytes); !reader.empty();) {
        Command command = TakeCommand(reader);
        if (command.head.kind == Command::kQuit) {
          progress.Finish();
          // The program has not started, so none of its destructors may run.
          std::_Exit(0);
        }
        executor.Add(std::move(command));
      }
    }
    if (executor.Transfer() || progress.Poll() || executor.RunOne()) {
      since = 0;
    } else {
      progress.Idle(since);
    }
  }
}

void Dismiss(const Team& team) {
  const DriverName name;
  Message quit;
  PutCommand({.head = {.kind = Command::kQuit}}, quit);
  for (int rank = 1; rank < team.progress->size(); ++rank)
    team.progress->Post(rank, quit);
  team.progress->Finish();
}

}  // namespace sluice::runtime
