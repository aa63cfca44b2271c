// Runs one thread's calls on other MPI ranks, where that should be faster. It
// chooses how each call is divided, and the coordinator moves the data. Only
// rank 0 has one. One thread at a time uses it, and it is never destroyed.
#ifndef SLUICE_RUNTIME_CLUSTER_CLUSTER_H_
#define SLUICE_RUNTIME_CLUSTER_CLUSTER_H_

#include <atomic>
#include <random>
#include <set>
#include <vector>

#include "runtime/call/request.h"
#include "runtime/cluster/coordinator.h"
#include "runtime/cluster/layout_chooser.h"
#include "runtime/cluster/remote_call.h"
#include "runtime/window/remote_memory.h"

namespace sluice::runtime {

class Cluster final : public RemoteMemory {
 public:
  Cluster(const RankGroup& group, const Options& options, Recorder& recorder,
          ConstantFiles& files);

  // While it is not active: whether the call is worth passing to Choose.
  bool Wants(const Request& request) const;

  // With `stress`, layouts are random.
  void Attach(Window& window, int cores, std::mt19937_64* stress);

  // Returns whether the call should come to Submit. It may become active, and
  // sets where the call's time is wanted, in `notes`.
  bool Choose(const Request& request, OpNotes& notes);
  // False if the ranks cannot take the call after all.
  bool Submit(const Request& request, const OpNotes& notes,
              const FloatState& floats);

  // The same for one of the runtime's own kernels.
  bool Send(const RemoteCall& remote, const OpNotes& notes,
            const FloatState& floats);

  // Ends the other ranks. Later calls stay on this one.
  void Close();

  bool is_active() const override { return is_awake_; }
  void NoteHostTouch(const Interval& bytes, bool writes) override;
  bool Holds(const Interval& bytes, bool writes) const override {
    return is_awake_ && coordinator_.Holds(bytes, writes);
  }
  bool ShouldReclaimAll(unsigned /*touches*/) const override {
    return is_awake_ && patience_ < 0;
  }
  void Reclaim(const Interval& bytes, bool writes) override;
  void ReclaimAll() override;
  void Settle(SavedState& state) override { coordinator_.Settle(state); }

 private:
  bool is_forced() const { return stress_ != nullptr || !root_computes_; }
  bool CanMove(sluice_kernel kernel, bool is_inexact) const;
  bool IsMovable(const Request& request) const;
  void Wake(double seconds);
  placement::Layout ChooseAtRandom(unsigned allowed);
  // Each rank that gets any, with its stretch of `extent`.
  std::vector<Coordinator::Part> Deal(const placement::Point& extent,
                                      double work);
  bool Pays(const Coordinator::Call& call, double seconds) const;
  bool Coordinate(Coordinator::Call& call, const sluice_op& op);
  Job MakeJob(const Request& request, bool& is_narrow) const;

  const RankGroup& group_;
  const Options& options_;
  const bool root_computes_;
  Coordinator coordinator_;
  LayoutChooser layouts_;
  std::atomic<bool> is_closed_ = false;
  std::set<const sluice_op*> said_too_large_;

  int cores_ = 1;
  std::mt19937_64* stress_ = nullptr;
  Interval stack_ = {};
  // From a call that might gain until the next drain.
  bool is_awake_ = false;
  // How many more of the host's accesses it will track before it gives all data
  // back, since tracking each costs time.
  std::int64_t patience_ = 0;

  // From Choose to Submit, in which kOnRoot means whole on some other rank.
  std::vector<Pattern> patterns_;
  LayoutChooser::Kind* kind_ = nullptr;
  placement::Layout layout_ = placement::kOnRoot;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_CLUSTER_CLUSTER_H_
