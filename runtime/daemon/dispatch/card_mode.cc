// The offload home. A card queues the requests that reach its own ports, and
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

// Credit goes at least this often, so a card that is alive is always heard.
constexpr Nanos kCreditEvery = 100'000'000;
constexpr Nanos kLongestSilence = 2'000'000'000;
constexpr std::uint32_t kCredit = 1024;
// A batch's id is a task's plus this, and so differs from the local ones.
constexpr nic::TaskId kFirstTask = 1U << 30;

// A card's service has either requests or tasks, so each of ours is two.
std::uint8_t TasksOf(nic::ServiceId service) { return kMaxProcesses + service; }

class CardHome final : public RequestHome {
 public:
  CardHome(nic::Link& link, std::uint32_t tag, int cores,
           std::unique_ptr<RequestHome> local)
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
    tasks_[task] = {&batch, service, ++admitted_, sessions_};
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
    if (tasks_[task].session == sessions_) Write(wire::Completion{task});
    free_tasks_.push_back(task);
  }

  bool Run(Nanos now, Listener& listener) override {
    now_ = now;
    listener_ = &listener;
    const std::uint32_t before = taken_;
    for (const Bytes frame : link_.Receive()) {
      heard_at_ = now;
      session_.Receive(frame, [this](const auto&... record) {
        return this->Take(record...);
      });
    }
    if (session_.has_ended() ||
        (session_.is_open() && now - heard_at_ > kLongestSilence)) {
      TakeOver();
    } else if (session_.is_open() && !leads_) {
      HandOver();
    }
    if (!leads_ || has_local_batches_) local_->Run(now, listener);
    has_local_batches_ = local_->has_queued();
    return taken_ != before;
  }

  void Flush(Nanos now) override {
    for (; !backlog_.empty() && HasRoom(); backlog_.pop_front())
      backlog_.front()();
    if (leads_ && backlog_.empty() &&
        (taken_ + kCredit - credit_ >= kCredit / 4 ||
         now - credited_at_ > kCreditEvery)) {
      credit_ = taken_ + kCredit;
      credited_at_ = now;
      Write(wire::Credit{.dispatches = credit_, .evictions = 0});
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
    explicit CardCall(CardHome& owner) : home(owner) {}

    // The card frees a request only for a reply, so each gets one.
    void Answer() override {
      const auto time = static_cast<std::uint32_t>(
          std::min<Nanos>(nic::Now() - arrived, UINT32_MAX));
      if (session == home.sessions_) {
        home.Write(wire::Reply{id, time, time},
                   deserves_answer ? Reply() : Bytes());
      }
      home.calls_.Give(*this);
    }

    CardHome& home;
    nic::TaskId id = 0;
    std::uint32_t session = 0;
    bool deserves_answer = false;
  };

  bool HasRoom() const { return session_.channel().free_frames() > 0; }

  template <typename Record>
  void Write(const Record& record, Bytes payload = {}) {
    if (backlog_.empty() && HasRoom())
      return session_.channel().Write(record, payload);
    backlog_.emplace_back(
        [this, record, copy = std::vector(payload.begin(), payload.end())] {
          session_.channel().Write(record, copy);
        });
  }

  void Declare(nic::ServiceId service) {
    const auto& [config, route] = *services_[service];
    wire::Service record = {
        .service = static_cast<std::uint8_t>(service),
        .priority = static_cast<std::uint8_t>(config.priority),
        .udp_port = static_cast<std::uint16_t>(route.udp_port),
        .queue_limit = config.queue_limit,
        .deadline = config.deadline,
        .patience = config.patience,
        .epoch = config.epoch,
        .cores = config.cores,
        .owner = route.model};
    Write(record);
    record.service = TasksOf(service);
    record.udp_port = 0;
    Write(record);
  }

  void HandOver() {
    Log(Level::kInfo, "card_up");
    leads_ = true;
    taken_ = credit_ = 0;
    for (nic::ServiceId service = 0; service < kMaxProcesses; ++service) {
      if (services_[service]) Declare(service);
    }
  }

  // What the card had queued keeps its order.
  void TakeOver() {
    Log(Level::kWarning, "card_down");
    session_.Restart();
    leads_ = false;
    ++sessions_;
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
    ++taken_;
    listener_->OnAssigned(*std::exchange(tasks_[record.task].queued, nullptr),
                          record.core, now_);
    return true;
  }

  bool Take(const wire::Request& record, Bytes payload) {
    if (record.assign.core >= cores_ || record.assign.service >= kMaxProcesses)
      return false;
    ++taken_;
    CardCall& call = calls_.Take(*this);
    call.Start(payload, wire::kMaxPayload, now_);
    call.id = record.assign.task;
    call.session = sessions_;
    call.deserves_answer = DatagramCall::DeservesAnswer(payload);
    listener_->OnArrived(record.owner, record.assign.core, call, now_);
    return true;
  }

  bool Take(const wire::Hint& record) {
    if (record.service >= nic::kMaxServices ||
        record.hint > static_cast<int>(nic::Hint::kScaleDown)) {
      return false;
    }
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
  const std::unique_ptr<RequestHome> local_;
  nic::HostSession session_;
  bool leads_ = false;
  bool has_local_batches_ = false;
  std::uint32_t sessions_ = 0;
  Nanos now_ = 0;
  Listener* listener_ = nullptr;
  Nanos heard_at_ = 0;
  Nanos credited_at_ = 0;
  std::uint32_t taken_ = 0;
  std::uint32_t credit_ = 0;
  std::uint64_t admitted_ = 0;
  std::array<std::optional<Declared>, kMaxProcesses> services_;
  std::vector<Task> tasks_;
  std::vector<nic::TaskId> free_tasks_;
  // Records for which the channel had no room.
  std::deque<std::function<void()>> backlog_;
  CallPool<CardCall> calls_;
};

}  // namespace

std::unique_ptr<RequestHome> MakeCardHome(nic::Link& link, std::uint32_t tag,
                                          int cores,
                                          std::unique_ptr<RequestHome> local) {
  return std::make_unique<CardHome>(link, tag, cores, std::move(local));
}

}  // namespace sluice::daemon
