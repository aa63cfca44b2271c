// Takes requests through the scheduler to the services' processes and back, and
// moves cores on the load monitors' hints and the forecasts. Time is an
// argument. Not thread-safe.
#ifndef SLUICE_RUNTIME_DAEMON_DISPATCH_DISPATCHER_H_
#define SLUICE_RUNTIME_DAEMON_DISPATCH_DISPATCHER_H_

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "nic/core/core_allocator.h"
#include "runtime/daemon/dispatch/core_board.h"
#include "runtime/daemon/dispatch/request_mode.h"

namespace sluice::daemon {

class Dispatcher final : private RequestMode::Listener {
 public:
  static constexpr Nanos kTick = 10'000'000;

  // What clients know by one name.
  struct Model {
    Spec spec;
    // It lasts through reloads, and no other model ever has it. 0 until the
    // first process.
    std::uint32_t number = 0;
    std::shared_ptr<Counts> counts = std::make_shared<Counts>();
    // Null while there is trouble.
    std::shared_ptr<Service> service{};
    std::string trouble{};
  };

  // The mode outlives the dispatcher.
  Dispatcher(const std::vector<int>& cpus, std::uint32_t queue_limit,
             RequestMode& mode);

  // The service takes new requests for its name. The one that had them finishes
  // those that it has, and is ended. Requires has_room().
  void Publish(const std::shared_ptr<Service>& service, bool is_restart,
               Nanos now);
  bool has_room() const { return services_.size() < kMaxProcesses; }
  // Lists a model that has no process.
  void SetTrouble(const Spec& spec, std::string trouble);
  void Unload(const std::string& name, Nanos now);
  // The service's process has ended, or must. Its requests fail, those that
  // were running with `cause`.
  void Fail(Service& service, const absl::Status& cause, Nanos now);
  void Attach(std::shared_ptr<Program> program) {
    board_.Attach(std::move(program));
  }
  void Detach(Program& program);
  // Refuses new requests from now on.
  void Drain() { is_draining_ = true; }
  bool is_draining() const { return is_draining_; }
  // Ends every service. Requests that are left fail with `cause`.
  void EndAll(const absl::Status& cause, Nanos now);

  absl::StatusOr<const Model*> Find(std::string_view name) const;
  // Whether every model takes requests.
  bool IsReady() const;
  // The call comes out of TakeFinished in the end.
  void Submit(std::string_view name, Call& call, Nanos now);
  void CountDroppedDatagram() { ++dropped_datagrams_; }

  // Takes what the processes have finished, and ends those that have hung.
  // Returns whether any had finished.
  bool Collect(Nanos now);
  // Acts on all changes. Returns whether a card had news.
  bool Dispatch(Nanos now);
  // Swaps the calls that await their answers into `calls`, which is empty.
  void TakeFinished(std::vector<Call*>& calls) { finished_.swap(calls); }

  bool has_programs() const { return !board_.programs().empty(); }
  bool has_requests() const { return free_batches_.size() < batches_.size(); }
  // Whether Collect and Dispatch are due every kTick.
  bool needs_ticks(Nanos now) const;
  // Has the processes ring when they finish, or not. Returns whether any has
  // finished already.
  bool WantBells(bool wanted);

  Snapshot TakeSnapshot() const;

 private:
  // dispatcher.cc: a request's way.
  void OnAssigned(Batch& batch, nic::CoreId core, Nanos now) override;
  void OnDropped(Batch& batch, const absl::Status& cause) override;
  void OnArrived(std::uint32_t number, nic::CoreId core, Call& call,
                 Nanos now) override;
  absl::Status Accept(std::string_view name, Call& call, Nanos now);
  absl::Status Bind(const Model& model, Call& call) const;
  absl::Status Enqueue(Service& service, Call& call, Nanos now);
  Batch& NewBatch(Service& service);
  static void Join(Batch& batch, Call& call);
  void Finish(const ServiceQueues::Finished& turn, Nanos now);
  void FailCalls(Batch& batch, const absl::Status& cause);
  void Release(Batch& batch, Nanos now, Nanos time);
  void Retire(Batch& batch, Nanos now, Nanos time);

  // dispatcher_services.cc: services' lives, and their cores.
  void OnHint(nic::ServiceId id, nic::Hint hint, Nanos now) override;
  Service* ServiceOf(nic::ServiceId id) const;
  void Dismiss(Model& model, Nanos now);
  void RemoveEnded(Nanos now);
  void Tick(Nanos now);
  void MarkOverdue(Nanos now);
  int CoresAhead(const Service& service) const;
  bool Move(const Service& service, nic::Hint hint);
  nic::CoreSet MaskOf(const Service& service) const;
  void Declare(Service& service, Nanos now, bool always = false);

  const std::vector<int> cpus_;
  const std::uint32_t queue_limit_;
  RequestMode& mode_;
  CoreBoard board_;
  nic::CoreAllocator allocator_;
  std::map<std::string, Model, std::less<>> models_;
  std::vector<std::shared_ptr<Service>> services_;
  std::uint32_t models_numbered_ = 0;
  bool is_draining_ = false;
  bool has_leavers_ = false;
  bool masks_are_stale_ = false;
  Nanos ticked_at_ = 0;
  Nanos busy_at_ = 0;
  std::deque<Batch> batches_;
  std::vector<Batch*> free_batches_;
  std::vector<Call*> finished_;
  nic::Histogram handovers_;
  std::uint64_t dropped_datagrams_ = 0;
};

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_DISPATCH_DISPATCHER_H_
