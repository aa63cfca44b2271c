// The other ranks, as rank 0's submitter sees them. One thread at a time has
// the use of it, and it is never destroyed.
#ifndef SLUICE_RUNTIME_CLUSTER_CLUSTER_H_
#define SLUICE_RUNTIME_CLUSTER_CLUSTER_H_

#include <atomic>
#include <random>
#include <set>
#include <vector>

#include "runtime/call/request.h"
#include "runtime/cluster/conductor.h"
#include "runtime/cluster/remote_call.h"
#include "runtime/cluster/spreader.h"
#include "runtime/window/remote_memory.h"

namespace sluice::runtime {

class Cluster final : public RemoteMemory {
 public:
  Cluster(const Team& team, const Options& options, Recorder& recorder,
          ConstantFiles& files);

  // Whether a call that it is not active for should come to Choose.
  bool Wants(const Request& request) const;

  // With `stress`, layouts are random.
  void Attach(Window& window, int cores, std::mt19937_64* stress);

  // Returns whether the call should come to Submit. It may become active, and
  // sets where the call's time is wanted, in `notes`.
  bool Choose(const Request& request, OpNotes& notes);
  // False if the ranks cannot take the call after all.
  bool Submit(const Request& request, const OpNotes& notes,
              const FloatState& floats);

  // Likewise.
  bool Send(const RemoteCall& remote, const OpNotes& notes,
            const FloatState& floats);

  // Ends the other ranks. Later calls stay on this one.
  void Close();

  bool is_active() const override { return is_awake_; }
  void NoteHostTouch(const Interval& bytes, bool writes) override;
  bool Holds(const Interval& bytes, bool writes) const override {
    return is_awake_ && conductor_.Holds(bytes, writes);
  }
  bool ShouldReclaimAll(unsigned /*touches*/) const override {
    return is_awake_ && patience_ < 0;
  }
  void Reclaim(const Interval& bytes, bool writes) override;
  void ReclaimAll() override;
  void Settle(SavedState& state) override { conductor_.Settle(state); }

 private:
  bool is_forced() const { return stress_ != nullptr || !offers_home_; }
  bool CanMove(sluice_kernel kernel, bool is_inexact) const;
  bool IsMovable(const Request& request) const;
  void Wake(double seconds);
  placement::Layout ChooseAtRandom(unsigned allowed);
  // Each rank that gets any, with its stretch of `extent`.
  std::vector<Conductor::Part> Deal(const placement::Point& extent,
                                    double work);
  bool Pays(const Conductor::Call& call, double seconds) const;
  bool Conduct(Conductor::Call& call, const sluice_op& op);
  Job MakeJob(const Request& request, bool& is_narrow) const;

  const Team& team_;
  const Options& options_;
  const bool offers_home_;
  Conductor conductor_;
  Spreader spreader_;
  std::atomic<bool> is_closed_ = false;
  std::set<const sluice_op*> said_too_large_;

  int cores_ = 1;
  std::mt19937_64* stress_ = nullptr;
  Interval stack_ = {};
  // From a call that might gain until the next drain.
  bool is_awake_ = false;
  // How many more of the host's touches are worth following.
  std::int64_t patience_ = 0;

  // From Choose to Submit. At home then means whole on another rank.
  std::vector<Pattern> patterns_;
  Spreader::Kind* kind_ = nullptr;
  placement::Layout layout_ = placement::kAtHome;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_CLUSTER_CLUSTER_H_
