// The program makes no call to start or stop the runtime. That happens here,
// when the library is loaded and when the process exits.
#include <pthread.h>

#include <cstdio>
#include <cstdlib>
#include <utility>

#include "runtime/abi/sites.h"
#include "runtime/libc/inside.h"
#include "runtime/memory/hooks.h"
#include "runtime/submit/entry.h"
#include "runtime/submit/process.h"

namespace sluice::runtime {
namespace {

void StartProcess() {
  const SavedState state;
  Options options;
  if (const auto problem = ParseEnvironment(options)) {
    std::fprintf(stderr, "sluice: %s\n", problem->c_str());
    std::_Exit(2);
  }
  if (options.WantsEveryOp()) sluice_trust_sites();
  if (!PrepareForThreads()) return;
  const RankGroup* const group = JoinRanks(options);
  alignas(Process) static std::byte storage[sizeof(Process)];
  process = new (storage) Process(std::move(options));
  std::optional<std::string> problem = process->StartLease();
  if (!problem) problem = process->StartDevices(group);
  if (!problem) problem = process->WatchMemory();
  if (problem) {
    std::fprintf(stderr, "sluice: %s\n", problem->c_str());
    std::_Exit(1);
  }
  WatchQuickExits(process->options().nic == NicMode::kOffload);
  const auto before_fork = [] {
    sluice_drain();
    process->BeforeFork();
  };
  if (pthread_atfork(
          before_fork, [] { process->AfterForkInParent(); },
          [] { process->AfterForkInChild(); }) != 0)
    process = nullptr;
}

void EndProcess() {
  if (process == nullptr || process->forked()) return;
  sluice_drain();
  const SavedState state;
  std::fesetenv(FE_DFL_ENV);
  if (process->devices() != nullptr)
    process->devices()->Save(HasRemoteMemory());
  process->recorder().WriteFiles();
  if (process->store() != nullptr) {
    process->store()->SayIfBudgetWasPassed(process->options().nic ==
                                           NicMode::kOffload);
  }
  if (process->cluster() != nullptr) process->cluster()->Close();
}

[[gnu::constructor]] void OnLoad() {
  RunInside([] { StartProcess(); });
}

// Runs after the program's own atexit handlers and destructors.
[[gnu::destructor]] void OnExit() {
  RunInside([] { EndProcess(); });
}

}  // namespace

}  // namespace sluice::runtime
