#include "runtime/submit/observers.h"

#include <algorithm>

namespace sluice::runtime {
namespace {

// Holds the thread while the daemon has lent its core to another process.
class LeaseObserver final : public Observer {
 public:
  explicit LeaseObserver(Process& process)
      : lease_(*process.lease()), recorder_(process.recorder()) {}

  void OnCall(const Request& /*request*/, OpNotes& /*notes*/) override {
    lease_.AwaitPermit();
    lease_.ReportCache(recorder_.bytes_loaded(), recorder_.evictions());
  }

 private:
  Lease& lease_;
  const Recorder& recorder_;
};

// A plan for ranks must know where the program drains, since all data then
// returns to rank 0. But with an empty window a drain never reaches the
// runtime. So after a large call this poses as remote memory, which keeps
// `pending` set, and it records the next drain.
class DrainWatch final : public RemoteMemory {
 public:
  explicit DrainWatch(Recorder& recorder) : recorder_(recorder) {}

  // `call` is its place in the op graph.
  void NoteCall(int call, std::uint64_t work) {
    latest_ = call;
    if (!is_active_ && work < kLargeWork) return;
    if (!is_active_) patience_ = 0;
    is_active_ = true;
    patience_ = std::min<std::int64_t>(patience_ + (work / kWorkPerTouch),
                                       kMostPatience);
  }

  bool is_active() const override { return is_active_; }
  void NoteHostTouch(const Interval& /*bytes*/, bool /*writes*/) override {
    --patience_;
  }
  bool Holds(const Interval& /*bytes*/, bool /*writes*/) const override {
    return false;
  }
  bool ShouldReclaimAll(unsigned /*touches*/) const override {
    return patience_ < 0;
  }
  void Reclaim(const Interval& /*bytes*/, bool /*writes*/) override {}
  void ReclaimAll() override {
    if (is_active_) recorder_.AddDrainAfter(latest_);
    is_active_ = false;
  }

 private:
  // It follows the host's touches for about as long as the ranks would.
  static constexpr std::uint64_t kLargeWork = 1 << 21;
  static constexpr std::uint64_t kWorkPerTouch = 1 << 17;
  static constexpr std::int64_t kMostPatience = 1 << 20;

  Recorder& recorder_;
  bool is_active_ = false;
  int latest_ = 0;
  std::int64_t patience_ = 0;
};

class RecordingObserver final : public Observer {
 public:
  RecordingObserver(Process& process, Backlog& backlog, int track)
      : process_(process),
        backlog_(backlog),
        track_(track),
        drains_(process.recorder()) {}

  void OnCall(const Request& request, OpNotes& notes) override {
    if (notes.record == nullptr) return;
    notes.is_recorded = true;
    notes.call = process_.recorder().AddCall(*notes.record, request);
    if (notes.call < 0 || process_.devices() != nullptr) return;
    drains_.NoteCall(notes.call, static_cast<std::uint64_t>(request.call.work));
    if (!drains_.is_active() || !backlog_.Open()) return;
    backlog_.SetRemote(drains_);
    sluice_thread.pending = 1;
  }

  void OnRun(const OpNotes& notes, nic::Nanos start, nic::Nanos end) override {
    process_.recorder().AddRun(*notes.record, notes.call,
                               {.track = track_,
                                .device = placement::kCpu,
                                .start = start,
                                .end = end,
                                .in_place = true});
  }

 private:
  Process& process_;
  Backlog& backlog_;
  const int track_;
  DrainWatch drains_;
};

}  // namespace

std::pmr::vector<Observer*> ListObservers(Process& process, Backlog& backlog,
                                          int track, Arena& arena) {
  std::pmr::vector<Observer*> list(arena.resource());
  if (process.lease() != nullptr)
    list.push_back(arena.New<LeaseObserver>(process));
  if (process.recorder().enabled())
    list.push_back(arena.New<RecordingObserver>(process, backlog, track));
  return list;
}

}  // namespace sluice::runtime
