#include "runtime/submit/destinations.h"

#include <memory>
#include <optional>
#include <utility>

#include "runtime/devices/router.h"
#include "runtime/memory/paging.h"

namespace sluice::runtime {
namespace {

// The ranks take all of a call or none.
class ToRanks final : public Destination {
 public:
  ToRanks(Process& process, Backlog& backlog)
      : process_(process), cluster_(*process.cluster()), backlog_(backlog) {}

  bool MustSee(const Request& request) const override {
    return !request.is_tiny() && Wants(request);
  }

  bool Take(Offer& offer) override {
    const Request& request = offer.request;
    if (!Wants(request) || !ClaimRanks(process_, backlog_)) return false;
    if (cluster_.Choose(request, offer.notes) &&
        backlog_.Add(offer.notes, offer.state, [&](const OpNotes& notes) {
          return cluster_.Submit(request, notes, offer.state.floats);
        })) {
      return true;
    }
    backlog_.Reclaim(request);
    return false;
  }

  void OnThreadExit() override {
    if (backlog_.remote() != nullptr) process_.devices()->Release();
  }

 private:
  bool Wants(const Request& request) const {
    return (backlog_.remote() != nullptr && cluster_.is_active()) ||
           cluster_.Wants(request);
  }

  Process& process_;
  Cluster& cluster_;
  Backlog& backlog_;
};

// A device may take only the last rows of a call.
class ToDevices final : public Destination {
 public:
  ToDevices(Process& process, Backlog& backlog)
      : devices_(*process.devices()),
        recorder_(process.recorder()),
        backlog_(backlog) {}

  // A given plan counts every call.
  bool MustSee(const Request& request) const override {
    return (!request.is_tiny() || devices_.plan() != nullptr) && Wants(request);
  }

  bool Take(Offer& offer) override {
    Request& request = offer.request;
    if (!Wants(request) || !Claim()) return false;
    std::array<Access, kMaxAccesses> room;
    const Router::Route route = router_->Choose(
        request, request.ReadAccesses(room), offer.state.floats, offer.notes);
    if (route.device != placement::kCpu) {
      const bool is_taken =
          backlog_.Add(offer.notes, offer.state, [&](const OpNotes& notes) {
            return router_->Submit(request, route, notes, offer.state.floats);
          });
      backlog_.RestartTouchCount();
      offer.notes.rate = nullptr;
      if (is_taken) {
        const auto rows =
            std::exchange(request.space.extent[0], route.cpu_rows);
        if (route.cpu_rows == 0) return true;
        offer.work *=
            static_cast<double>(route.cpu_rows) / static_cast<double>(rows);
      }
    }
    backlog_.Reclaim(request);
    return false;
  }

  void OnThreadExit() override {
    if (!router_) return;
    router_.reset();
    devices_.Release();
  }

 private:
  bool Wants(const Request& request) const {
    return (router_ && router_->is_active()) ||
           Router::Wants(request, devices_);
  }

  bool Claim() {
    if (router_) return true;
    if (!backlog_.Open() || !devices_.Claim()) return false;
    router_ =
        std::make_unique<Router>(devices_, backlog_.window(), recorder_,
                                 backlog_.cores(), backlog_.policy().stress());
    backlog_.SetRemote(*router_);
    return true;
  }

  DeviceSet& devices_;
  Recorder& recorder_;
  Backlog& backlog_;
  std::unique_ptr<Router> router_;
};

// Once the budget is passed, takes the calls that touch too many blocks for one
// task, and streams them in pieces.
class ToPaging final : public Destination {
 public:
  ToPaging(Process& process, Backlog& backlog)
      : process_(process), backlog_(backlog) {}

  bool MustSee(const Request& request) const override {
    return process_.store()->is_spilling() && !request.is_tiny();
  }

  bool Take(Offer& offer) override {
    if (!process_.store()->is_spilling() || IsBelow(offer.work, kLeastWork) ||
        !Start())
      return false;
    const Request& request = offer.request;
    std::array<Access, kMaxAccesses> room;
    const std::span<const Access> accesses = request.ReadAccesses(room);
    const std::uint64_t blocks =
        paging_->Count(accesses, {.lo = {}, .hi = request.space.extent});
    offer.is_paged = blocks > 0;
    if (paging_->IsOneTask(blocks)) return false;
    offer.notes.rate = nullptr;
    return backlog_.Add(offer.notes, offer.state, [&](const OpNotes& notes) {
      paging_->Stream(request, accesses, notes, offer.state.floats,
                      backlog_.window());
      return true;
    });
  }

 private:
  bool Start() {
    if (!backlog_.Open()) return false;
    if (paging_) return true;
    nic::SchedulerMode& mode = process_.pool().mode();
    try {
      if (!process_.mover().Serve(mode, backlog_.cores())) return false;
    } catch (const std::bad_alloc&) {
      return false;
    }
    paging_.emplace(*process_.store(), mode, process_.recorder().cache(),
                    backlog_.cores());
    backlog_.window().SetWatcher(&*paging_);
    return true;
  }

  Process& process_;
  Backlog& backlog_;
  std::optional<Paging> paging_;
};

// Fuses the call or cuts it into tasks, unless it is better run in place.
class ToCores final : public Destination {
 public:
  ToCores(Process& process, Backlog& backlog)
      : lease_(process.lease()),
        has_budget_(process.store() != nullptr),
        backlog_(backlog) {}

  bool Take(Offer& offer) override {
    const Request& request = offer.request;
    OpNotes& notes = offer.notes;
    const nic::Nanos longest = lease_ == nullptr ? 0 : lease_->longest_task();
    const int cores =
        lease_ == nullptr ? backlog_.cores() : lease_->Width(backlog_.cores());
    const bool may_fuse = backlog_.policy().Plan(
        offer, cores, static_cast<double>(longest), backlog_);
    std::array<Access, kMaxAccesses> room;
    const Chain::Call call = {.kernel = request.kernel(),
                              .args = request.args(),
                              .space = request.space,
                              .accesses = request.ReadAccesses(room),
                              .is_operand = sluice_thread.operands < 0};

    if (!request.is_pinned() && !offer.is_paged) {
      // A fused call has no time of its own for a graph file or a rate.
      if (may_fuse && request.op.dims > 0 && notes.call < 0 &&
          notes.rate == nullptr && longest == 0 && backlog_.Open() &&
          backlog_.Hold(call, offer)) {
        return true;
      }
      if (!has_budget_) backlog_.KeepPanels(request, notes);
      if (notes.plan.tasks == 1 && ClearWayFor(request)) return false;
    }
    if (!backlog_.Open() || notes.plan.cores > backlog_.cores()) {
      backlog_.Finish();
      notes.plan = placement::Plan();
      return false;
    }
    backlog_.Flush();
    notes.errno_before = std::exchange(offer.state.error, kErrnoUnset);
    sluice_thread.pending = 1;
    backlog_.Enqueue(call, notes, offer.state.floats, request.extras.lane);
    return true;
  }

 private:
  // Returns whether the call may now run in place. It queues only behind split
  // ops, or a chain of tiny ops could keep itself queued for ever.
  bool ClearWayFor(const Request& request) {
    if (sluice_thread.pending == 0 || !backlog_.Conflicts(request)) return true;
    backlog_.Flush();
    if (backlog_.window().has_split_op()) return false;
    backlog_.window().Drain();
    return true;
  }

  const Lease* const lease_;  // Or null.
  const bool has_budget_;
  Backlog& backlog_;
};

}  // namespace

std::pmr::vector<Destination*> ListDestinations(Process& process,
                                                Backlog& backlog,
                                                Arena& arena) {
  std::pmr::vector<Destination*> list(arena.resource());
  if (process.cluster() != nullptr) {
    list.push_back(arena.New<ToRanks>(process, backlog));
  } else if (process.devices() != nullptr) {
    list.push_back(arena.New<ToDevices>(process, backlog));
  }
  if (process.store() != nullptr)
    list.push_back(arena.New<ToPaging>(process, backlog));
  list.push_back(arena.New<ToCores>(process, backlog));
  return list;
}

bool ClaimRanks(Process& process, Backlog& backlog) {
  if (backlog.remote() != nullptr) return true;
  if (!backlog.Open() || !process.devices()->Claim()) return false;
  process.cluster()->Attach(backlog.window(), backlog.cores(),
                            backlog.policy().stress());
  backlog.SetRemote(*process.cluster());
  return true;
}

}  // namespace sluice::runtime
