#include "runtime/cluster/serve.h"

#include <cstdlib>

#include "runtime/base/driver_name.h"
#include "runtime/cluster/executor.h"
#include "runtime/cluster/runner.h"

namespace sluice::runtime {

void Serve(const Team& team, WorkerPool& pool, Recorder& recorder) {
  Courier& courier = *team.courier;
  Arena arena;
  const WorkerPool::Seat seat = *pool.AddSeat();
  Window& window =
      *arena.New<Window>(pool, seat, recorder, Recorder::kFirstProgramTrack,
                         nullptr, arena.resource());
  const int cores = pool.Occupy(seat) + 1;
  Runner runner(team.code);
  Executor executor(courier, [&](const Command& command) {
    Message message;
    Put(runner.Run(command, window, cores, {}), message);
    courier.Post(0, std::move(message));
  });
  for (std::int64_t since = 0;;) {
    while (const std::optional<Courier::Letter> letter = courier.Collect()) {
      for (MessageReader reader(letter->bytes); !reader.empty();) {
        Command command = TakeCommand(reader);
        if (command.head.kind == Command::kQuit) {
          courier.Finish();
          // The program has not started, so none of its destructors may run.
          std::_Exit(0);
        }
        executor.Add(std::move(command));
      }
    }
    if (executor.Transfer() || courier.Poll() || executor.RunOne()) {
      since = 0;
    } else {
      courier.Idle(since);
    }
  }
}

void Dismiss(const Team& team) {
  const DriverName name;
  Message quit;
  PutCommand({.head = {.kind = Command::kQuit}}, quit);
  for (int rank = 1; rank < team.courier->size(); ++rank)
    team.courier->Post(rank, quit);
  team.courier->Finish();
}

}  // namespace sluice::runtime
