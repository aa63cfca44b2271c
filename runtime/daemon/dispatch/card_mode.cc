// The offload mode. A card queues the requests that reach its own ports, and
// gives them cores. The daemon's other requests go to it as tasks. While there
// is no session, the scheduler runs here instead.
#include <algorithm>
#include <array>
#include <deque>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "nic/base/clock.h"
#include "nic/host/session.h"
#include "runtime/daemon/base/log.h"
#include "runtime/daemon/dispatch/datagram.h"
#include "runtime/daemon/dispatch/request_mode.h"

namespace sluice::daemon {
namespace {

namespace wire = nic::wire;

constexpr std::uint32_t kCredit = 1024;
// A batch's id is a task's plus this, and so differs from the local ones.
constexpr nic::TaskId kFirstTask = 1U << 30;

// A card's service has either requests or tasks, so each of ours is two.
std::uint8_t TasksOf(nic::ServiceId service) { return kMaxProcesses + service; }

class CardMode final : public RequestMode {
 public:
  CardMode(nic::Link& link, std::uint32_t tag, int cores,
           std::unique_ptr<RequestMode> local)
      : link_(link),
        cores_(cores),
        local_(std::move(local)),
        session_(link, tag) {}

  void SetService(nic::ServiceId service, const nic::ServiceConfig& config,
                  Route route, Nanos now) override {
    local_->SetService(service, config, route, now);
    services_[service] = {config, route};
    if (leads_) Declare(service);
  }

  absl::Status Admit(nic::ServiceId service, Batch& batch, Nanos now) override {
    if (!leads_) return local_->Admit(service, batch, now);
    if (free_tasks_.empty() && tasks_.size() < wire::kMaxTasks) {
      free_tasks_.push_back(tasks_.size());
      tasks_.emplace_back();
    }
    if (free_tasks_.empty())
      return absl::ResourceExhaustedError("the card's queue is full");
    const nic::TaskId task = free_tasks_.back();
    free_tasks_.pop_back();
    tasks_[task] = {&batch, service, ++admitted_, session_.tag()};
    batch.id = kFirstTask + task;
    Write(wire::Task{task, nic::kNoCore, TasksOf(service), 0});
    Write(wire::Release{task});
    return absl::OkStatus();
  }

  void Complete(const Batch& batch, Nanos now, Nanos time,
                Nanos on_host) override {
    if (batch.id < kFirstTask)
      return local_->Complete(batch, now, time, on_host);
    const nic::TaskId task = batch.id - kFirstTask;
    if (tasks_[task].session == session_.tag()) Write(wire::Completion{task});
    free_tasks_.push_back(task);
  }

  bool Run(Nanos now, Listener& listener) override {
    now_ = now;
    listener_ = &listener;
    const std::uint32_t before = session_.taken();
    for (const Bytes frame : link_.Receive()) {
      session_.Receive(frame, now, [this](const auto&... record) {
        return this->Take(record...);
      });
    }
    const bool has_taken = session_.taken() != before;
    if (session_.IsLost(now)) {
      TakeOver();
    } else if (session_.is_open() && !leads_) {
      HandOver();
    }
    if (!leads_ || has_local_batches_) local_->Run(now, listener);
    has_local_batches_ = local_->has_queued();
    return has_taken;
  }

  void Flush(Nanos now) override {
    for (; !backlog_.empty() && session_.has_room(); backlog_.pop_front())
      backlog_.front()();
    if (leads_ && backlog_.empty()) {
      if (const auto credit = session_.CreditIfDue(kCredit, kCredit / 4, now))
        Write(*credit);
    }
    session_.Send(now);
  }

  bool is_local() const override { return !leads_; }
  bool has_queued() const override { return local_->has_queued(); }

 private:
  struct Declared {
    nic::ServiceConfig config;
    Route route;
  };
  struct Task {
    Batch* queued = nullptr;  // Null once it has a core.
    nic::ServiceId service = 0;
    std::uint64_t order = 0;
    std::uint32_t session = 0;
  };

  struct CardCall final : DatagramCall {
    explicit CardCall(CardMode& owner) : mode(owner) {}

    // The card frees a request only for a reply, so each gets one.
    void Answer() override {
      const auto time = static_cast<std::uint32_t>(
          std::min<Nanos>(nic::Now() - arrived, UINT32_MAX));
      if (session == mode.session_.tag()) {
        mode.Write(wire::Reply{id, time, time},
                   deserves_answer ? Reply() : Bytes());
      }
      mode.calls_.Give(*this);
    }

    CardMode& mode;
    nic::TaskId id = 0;
    std::uint32_t session = 0;
    bool deserves_answer = false;
  };

  template <typename Record>
  void Write(const Record& record, Bytes payload = {}) {
    if (backlog_.empty() && session_.has_room())
      return session_.channel().Write(record, payload);
    backlog_.emplace_back(
        [this, record, copy = std::vector(payload.begin(), payload.end())] {
          session_.channel().Write(record, copy);
        });
  }

  void Declare(nic::ServiceId service) {
    const auto& [config, route] = *services_[service];
    Write(nic::ServiceRecord(service, config, route.udp_port, route.model));
    Write(nic::ServiceRecord(TasksOf(service), config, 0, route.model));
  }

  void HandOver() {
    Log(Level::kInfo, "card_up");
    leads_ = true;
    for (nic::ServiceId service = 0; service < kMaxProcesses; ++service) {
      if (services_[service]) Declare(service);
    }
  }

  // What the card had queued keeps its order.
  void TakeOver() {
    Log(Level::kWarning, "card_down");
    session_.Restart();
    leads_ = false;
    backlog_.clear();
    std::vector<Task> queued;
    for (nic::TaskId task = 0; task < tasks_.size(); ++task) {
      if (tasks_[task].queued == nullptr) continue;
      queued.push_back(std::exchange(tasks_[task], {}));
      free_tasks_.push_back(task);
    }
    std::ranges::sort(queued, {}, &Task::order);
    for (const Task& task : queued) {
      const absl::Status status =
          local_->Admit(task.service, *task.queued, now_);
      if (!status.ok()) listener_->OnDropped(*task.queued, status);
    }
  }

  // These return false for a record that breaks the rules.
  bool Take(const wire::Assign& record) {
    if (record.core >= cores_ || record.task >= tasks_.size() ||
        tasks_[record.task].queued == nullptr) {
      return false;
    }
    listener_->OnAssigned(*std::exchange(tasks_[record.task].queued, nullptr),
                          record.core, now_);
    return true;
  }

  bool Take(const wire::Request& record, Bytes payload) {
    if (record.assign.core >= cores_ || record.assign.service >= kMaxProcesses)
      return false;
    CardCall& call = calls_.Take(*this);
    call.Start(payload, wire::kMaxPayload, now_);
    call.id = record.assign.task;
    call.session = session_.tag();
    call.deserves_answer = DatagramCall::DeservesAnswer(payload);
    listener_->OnArrived(record.owner, record.assign.core, call, now_);
    return true;
  }

  bool Take(const wire::Hint& record) {
    if (record.service >= nic::kMaxServices) return false;
    Write(wire::Rearm{record.service});
    listener_->OnHint(record.service % kMaxProcesses,
                      static_cast<nic::Hint>(record.hint), now_);
    return true;
  }

  // Its credit for evictions is 0, and it gets no tasks with blocks.
  template <typename... Other>
  static bool Take(const Other&... /*record*/) {
    return false;
  }

  nic::Link& link_;
  const int cores_;
  const std::unique_ptr<RequestMode> local_;
  nic::HostSession session_;
  bool leads_ = false;
  bool has_local_batches_ = false;
  Nanos now_ = 0;
  Listener* listener_ = nullptr;
  std::uint64_t admitted_ = 0;
  std::array<std::optional<Declared>, kMaxProcesses> services_;
  std::vector<Task> tasks_;
  std::vector<nic::TaskId> free_tasks_;
  // Records for which the channel had no room.
  std::deque<std::function<void()>> backlog_;
  CallPool<CardCall> calls_;
};

}  // namespace

std::unique_ptr<RequestMode> MakeCardMode(nic::Link& link, std::uint32_t tag,
                                          int cores,
                                          std::unique_ptr<RequestMode> local) {
  return std::make_unique<CardMode>(link, tag, cores, std::move(local));
}

}  // namespace sluice::daemon
