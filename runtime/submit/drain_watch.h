// Tells a recording where the program runs code that the analyzer does not
// understand. It keeps the window pending after a large call, since otherwise
// the runtime would not hear of that. On a cluster, data comes home there.
#ifndef SLUICE_RUNTIME_SUBMIT_DRAIN_WATCH_H_
#define SLUICE_RUNTIME_SUBMIT_DRAIN_WATCH_H_

#include <algorithm>
#include <cstdint>

#include "runtime/record/recorder.h"
#include "runtime/window/destination.h"

namespace sluice::runtime {

class DrainWatch final : public Offloader {
 public:
  explicit DrainWatch(Recorder& recorder) : recorder_(recorder) {}

  // `call` is its place in the op graph.
  void NoteCall(int call, std::uint64_t work) {
    latest_ = call;
    if (!is_active_ && work < kLeastWork) return;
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
  bool IsOutstayed(unsigned /*touches*/) const override {
    return patience_ < 0;
  }
  void Reclaim(const Interval& /*bytes*/, bool /*writes*/) override {}
  void ReclaimAll() override {
    if (is_active_) recorder_.AddDrainAfter(latest_);
    is_active_ = false;
  }

 private:
  // About as long as the cluster would follow the host.
  static constexpr std::uint64_t kLeastWork = 1 << 21;
  static constexpr std::uint64_t kWorkPerTouch = 1 << 17;
  static constexpr std::int64_t kMostPatience = 1 << 20;

  Recorder& recorder_;
  bool is_active_ = false;
  int latest_ = 0;
  std::int64_t patience_ = 0;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SUBMIT_DRAIN_WATCH_H_
