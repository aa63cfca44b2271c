#include "runtime/daemon/supervisor/supervisor.h"

#include <algorithm>
#include <chrono>

#include "absl/strings/str_cat.h"
#include "runtime/daemon/base/log.h"

namespace sluice::daemon {
namespace {

using std::chrono::milliseconds;
using Clock = std::chrono::steady_clock;

constexpr milliseconds kFirstBackOff(100);
constexpr milliseconds kLongestBackOff(30'000);
// A process that has lived this long starts the back-off afresh.
constexpr milliseconds kHealthyAfter(10'000);
constexpr milliseconds kSupervisorPoll(20);

}  // namespace

Supervisor::Supervisor(const Config& config, StateFolder state, Engine& engine)
    : config_(config), engine_(engine), state_(std::move(state)) {
  const std::lock_guard lock(mutex_);
  for (const SavedService& saved : state_.services()) {
    engine_.With([&](Dispatcher& dispatcher, Nanos) {
      dispatcher.SetTrouble(saved.spec, "it is starting");
    });
    AddKeeper(saved, nullptr);
  }
}

absl::Status Supervisor::Load(Spec spec, std::string_view library,
                              const std::function<bool()>& is_cancelled) {
  SLUICE_TRY(LayOut(spec).status());
  const std::lock_guard turn(change_mutex_);
  if (is_stopping_)
    return absl::UnavailableError("the daemon is shutting down");
  if (SavedWithout(spec.name).size() >= kMaxModels) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "the daemon holds up to ", kMaxModels, " services; unload one"));
  }
  SLUICE_ASSIGN(const std::uint32_t number, state_.AddLibrary(library));
  absl::Status status = LoadLibrary(
      {spec, number}, [&] { return is_stopping_ || is_cancelled(); });
  int port = 0;
  for (const SavedService& saved : state_.services()) {
    if (saved.spec.name == spec.name) port = saved.spec.udp_port;
  }
  engine_.CloseUdpPorts(spec.name, port);
  if (status.ok()) return status;
  state_.RemoveUnusedLibraries();
  Log(Level::kWarning, "load_failed",
      {{"service", spec.name}, {"cause", std::string(status.message())}});
  return {status.code(), absl::StrCat("cannot load ", Quote(spec.name), ": ",
                                      status.message())};
}

absl::Status Supervisor::LoadLibrary(
    SavedService saved, const std::function<bool()>& is_cancelled) {
  SLUICE_ASSIGN(std::unique_ptr<Child> child, StartChild(saved, is_cancelled));
  std::unique_lock lock(mutex_);
  SLUICE_TRY(AwaitRoom(lock, is_cancelled));
  std::vector<SavedService> all = SavedWithout(saved.spec.name);
  all.push_back(saved);
  SLUICE_TRY(state_.Save(std::move(all)));
  Dismiss(saved.spec.name);
  const std::shared_ptr<Service>& service = child->service();
  engine_.With([&](Dispatcher& dispatcher, Nanos now) {
    dispatcher.Publish(service, /*is_restart=*/false, now);
  });
  Log(Level::kInfo, "loaded",
      {{"service", saved.spec.name}, {"pid", service->pid}});
  AddKeeper(std::move(saved), std::move(child));
  return absl::OkStatus();
}

// Also opens the service's UDP port, and notes its number.
absl::StatusOr<std::unique_ptr<Child>> Supervisor::StartChild(
    SavedService& saved, const std::function<bool()>& is_cancelled) {
  if (saved.spec.udp_port != 0) {
    const std::lock_guard lock(mutex_);
    if (is_cancelled()) return absl::CancelledError("its start was cancelled");
    SLUICE_ASSIGN(saved.spec.udp_port,
                  engine_.OpenUdpPort(saved.spec.name, saved.spec.udp_port));
  }
  absl::StatusOr<std::unique_ptr<Child>> child =
      Child::Start(config_, engine_.cpus(), saved.spec,
                   state_.PathOf(saved.library), is_cancelled);
  if (child.ok()) SLUICE_TRY(engine_.Watch(*(*child)->service()));
  return child;
}

// Processes that have been replaced count until they have finished.
absl::Status Supervisor::AwaitRoom(std::unique_lock<std::mutex>& lock,
                                   const std::function<bool()>& is_cancelled) {
  while (!is_cancelled()) {
    if (engine_.Ask(&Dispatcher::has_room)) return absl::OkStatus();
    changed_.wait_for(lock, kSupervisorPoll);
  }
  return absl::CancelledError("its start was cancelled");
}

std::vector<SavedService> Supervisor::SavedWithout(
    const std::string& name) const {
  std::vector<SavedService> others = state_.services();
  std::erase_if(others,
                [&](const auto& saved) { return saved.spec.name == name; });
  return others;
}

absl::Status Supervisor::Unload(const std::string& name) {
  const std::lock_guard turn(change_mutex_);
  const std::lock_guard lock(mutex_);
  SLUICE_TRY(engine_.Ask([&](const Dispatcher& dispatcher) {
    return dispatcher.Find(name).status();
  }));
  SLUICE_TRY(state_.Save(SavedWithout(name)));
  Dismiss(name);
  engine_.CloseUdpPorts(name);
  engine_.With(
      [&](Dispatcher& dispatcher, Nanos now) { dispatcher.Unload(name, now); });
  Log(Level::kInfo, "unloaded", {{"service", name}});
  return absl::OkStatus();
}

void Supervisor::Stop() {
  is_stopping_ = true;
  const std::lock_guard turn(change_mutex_);
  {
    const std::lock_guard lock(mutex_);
    for (Keeper& keeper : keepers_) keeper.is_dismissed = true;
    changed_.notify_all();
    engine_.With([](Dispatcher& dispatcher, Nanos now) {
      dispatcher.EndAll(absl::UnavailableError("the daemon is shutting down"),
                        now);
    });
  }
  for (Keeper& keeper : keepers_) keeper.thread.join();
  keepers_.clear();
}

void Supervisor::Dismiss(const std::string& name) {
  keepers_.remove_if([&](Keeper& keeper) {
    if (keeper.saved.spec.name == name) keeper.is_dismissed = true;
    const bool has_ended = keeper.has_ended;
    if (has_ended) keeper.thread.join();
    return has_ended;
  });
  changed_.notify_all();
}

void Supervisor::AddKeeper(SavedService saved, std::unique_ptr<Child> child) {
  Keeper& keeper = keepers_.emplace_back();
  keeper.saved = std::move(saved);
  keeper.thread =
      std::thread(&Supervisor::Keep, this, std::ref(keeper), std::move(child));
}

void Supervisor::Keep(Keeper& keeper, std::unique_ptr<Child> child) {
  pthread_setname_np(pthread_self(), "sluiced-keeper");
  if (child == nullptr) child = Restart(keeper, /*has_failed=*/false);
  for (milliseconds back_off = kFirstBackOff;;
       back_off = std::min(2 * back_off, kLongestBackOff)) {
    if (child != nullptr) {
      const Clock::time_point start = Clock::now();
      const absl::Status fault = child->Wait();
      if (Clock::now() - start > kHealthyAfter) back_off = kFirstBackOff;
      if (!fault.ok()) {
        engine_.With([&](Dispatcher& dispatcher, Nanos now) {
          dispatcher.Fail(*child->service(), fault, now);
        });
        Log(Level::kError, "service_failed",
            {{"service", keeper.saved.spec.name},
             {"cause", std::string(fault.message())},
             {"back_off_ms", back_off.count()}});
      }
      child = nullptr;
    }
    std::unique_lock lock(mutex_);
    if (changed_.wait_for(lock, back_off,
                          [&] { return keeper.is_dismissed.load(); }))
      break;
    lock.unlock();
    child = Restart(keeper, /*has_failed=*/true);
  }
  keeper.has_ended = true;
}

// Returns null if it fails.
std::unique_ptr<Child> Supervisor::Restart(Keeper& keeper, bool has_failed) {
  const auto is_dismissed = [&] { return keeper.is_dismissed.load(); };
  SavedService saved = keeper.saved;
  absl::StatusOr<std::unique_ptr<Child>> child =
      StartChild(saved, is_dismissed);
  std::unique_lock lock(mutex_);
  if (!AwaitRoom(lock, is_dismissed).ok()) return nullptr;
  const std::string trouble(child.status().message());
  engine_.With([&](Dispatcher& dispatcher, Nanos now) {
    child.ok() ? dispatcher.Publish((*child)->service(), has_failed, now)
               : dispatcher.SetTrouble(saved.spec, trouble);
  });
  if (!child.ok()) {
    Log(Level::kError, "start_failed",
        {{"service", saved.spec.name}, {"cause", trouble}});
    return nullptr;
  }
  Log(Level::kInfo, has_failed ? "restarted" : "restored",
      {{"service", saved.spec.name}, {"pid", (*child)->service()->pid}});
  return *std::move(child);
}

}  // namespace sluice::daemon
