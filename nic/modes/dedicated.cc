#include "nic/modes/dedicated.h"

#include <rte_pause.h>
#include <sched.h>

#include <chrono>

#include "nic/base/futex.h"

namespace sluice::nic {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kDedicatedBurst = 64;
constexpr int kTurnsPerClockRead = 16;
constexpr std::chrono::microseconds kServerSpinsFor(1000);
// With no CPU of its own, it had better sleep and be woken.
constexpr std::chrono::microseconds kCrowdedServerSpinsFor(20);

}  // namespace

// Sends a service's commands in bursts.
class DedicatedMode::Poster {
 public:
  Poster(DedicatedMode& mode, ServiceId service)
      : mode_(mode), ring_(*mode.commands_[service]) {}
  Poster(const Poster&) = delete;
  Poster& operator=(const Poster&) = delete;
  ~Poster() { Flush(); }

  void Add(const Command& command) {
    if (count_ == kDedicatedBurst) Flush();
    burst_[count_++] = command;
  }

 private:
  void Flush() {
    std::span<const Command> left = std::span(burst_).first(count_);
    for (count_ = 0;; sched_yield()) {
      left = left.subspan(ring_.Push(left));
      Fence();  // Pairs with the fence in Serve.
      mode_.WakeServer();
      if (left.empty()) return;
    }
  }

  DedicatedMode& mode_;
  CommandRing& ring_;
  std::size_t count_ = 0;
  std::array<Command, kDedicatedBurst> burst_;
};

// The ring comes first, since the thread reads it once the service is counted.
std::optional<ServiceId> DedicatedMode::AddService() {
  if (services() < kMaxServices && commands_[services()] == nullptr) {
    commands_[services()] =
        std::pmr::polymorphic_allocator<>(memory_).new_object<CommandRing>();
  }
  return EmbeddedMode::AddService();
}

void DedicatedMode::Submit(ServiceId service, std::span<const NewTask> tasks,
                           std::span<const Edge> edges, bool hold) {
  if (!is_delegated()) return EmbeddedMode::Submit(service, tasks, edges, hold);
  Poster poster(*this, service);
  const bool at_once = edges.empty() && !hold;
  for (const NewTask& task : tasks) {
    poster.Add({at_once ? Command::kAddAndRelease : Command::kAdd, task.id,
                task.preferred, task.join});
  }
  if (at_once) return;
  for (const Edge& edge : edges) {
    poster.Add(
        {Command::kLink, edge.to, static_cast<std::int32_t>(edge.from), 0});
  }
  for (const NewTask& task : tasks) {
    if (!hold || task.join) poster.Add({Command::kRelease, task.id, 0, 0});
  }
}

void DedicatedMode::Release(std::span<const TaskId> tasks) {
  if (!is_delegated()) return EmbeddedMode::Release(tasks);
  if (tasks.empty()) return;
  Poster poster(*this, ServiceOf(tasks[0]));
  for (const TaskId task : tasks) poster.Add({Command::kRelease, task, 0, 0});
}

inline void DedicatedMode::Apply(ServiceId service, const Command& command) {
  if (command.kind == Command::kLink)
    return Require(scheduler_.Link(command.other, command.task));
  if (command.kind != Command::kRelease) {
    scheduler_.Add(service, {.id = command.task,
                             .preferred = command.other,
                             .join = command.join != 0});
  }
  if (command.kind != Command::kAdd) scheduler_.Release(command.task);
}

bool DedicatedMode::ServeOnce() {
  Lock();
  bool served = false;
  std::array<Command, kDedicatedBurst> room;
  for (ServiceId service = 0; service < services(); ++service) {
    const std::span<const Command> commands = commands_[service]->Pop(room);
    if (commands.empty()) continue;
    served = true;
    Reap();  // The commands may use the ids and edges of finished tasks.
    for (const Command& command : commands) Apply(service, command);
  }
  if (!served) served = Reap();
  DispatchAndUnlock();
  return served;
}

void DedicatedMode::Serve(const std::atomic<bool>& until) {
  const auto spins_for =
      config_.oversubscribed ? kCrowdedServerSpinsFor : kServerSpinsFor;
  Clock::time_point busy_at = Clock::now();
  while (!until.load()) {
    bool served = false;
    for (int poll = 0; poll < kTurnsPerClockRead; ++poll) {
      served |= ServeOnce();
      rte_pause();
    }
    if (config_.oversubscribed) sched_yield();
    if (!served && Clock::now() - busy_at > spins_for) {
      server_asleep_ = 1;
      Fence();  // Pairs with the fences in Complete and Poster.
      if (!ServeOnce() && !until.load()) FutexWait(server_asleep_, 1);
      server_asleep_ = 0;
      served = true;
    }
    if (served) busy_at = Clock::now();
  }
}

}  // namespace sluice::nic
