#include "runtime/cluster/serve.h"

#include <cstdlib>

#include "runtime/base/driver_name.h"
#include "runtime/cluster/executor.h"
#include "runtime/cluster/runner.h"

namespace sluice::runtime {

void Serve(const RankGroup& group, WorkerPool& pool, Recorder& recorder) {
  ProgressThread& progress = *group.progress;
  Arena arena;
  const SubmitterSlot submitter = *pool.AddSubmitter();
  Window& window = *arena.New<Window>(pool, submitter, recorder,
                                      Recorder::kFirstProgramTrack, nullptr,
                                      arena.resource());
  const int cores = pool.Occupy(submitter) + 1;
  Runner runner(group.code);
  Executor executor(progress, [&](const Command& command) {
    Message message;
    Put(runner.Run(command, window, cores, {}), message);
    progress.Post(0, std::move(message));
  });
  for (std::int64_t since = 0;;) {
    while (const std::optional<ProgressThread::ControlMessage> control =
               progress.Collect()) {
      for (MessageReader reader(control->bytes); !reader.empty();) {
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

void Dismiss(const RankGroup& group) {
  const DriverName name;
  Message quit;
  PutCommand({.head = {.kind = Command::kQuit}}, quit);
  for (int rank = 1; rank < group.progress->size(); ++rank)
    group.progress->Post(rank, quit);
  group.progress->Finish();
}

}  // namespace sluice::runtime
