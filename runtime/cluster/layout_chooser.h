// Spreading a call over the ranks pays only if later calls can use the data
// where it ends up. So this learns what calls cost, and gives each the layout
// that would have been best for the latest sequence of them.
#ifndef SLUICE_RUNTIME_CLUSTER_LAYOUT_CHOOSER_H_
#define SLUICE_RUNTIME_CLUSTER_LAYOUT_CHOOSER_H_

#include <array>
#include <unordered_map>
#include <vector>

#include "placement/cluster/spread.h"
#include "placement/devices/cost_book.h"
#include "runtime/call/footprint.h"

namespace sluice::runtime {

class LayoutChooser {
 public:
  // Calls of one op with one shape.
  struct Kind {
    int index = 0;
    std::uint64_t calls = 0;
    // Seconds on rank 0 for each unit of work.
    placement::Measured rate = {};
    // The layouts that have turned out not to work.
    unsigned banned = 0;
  };

  explicit LayoutChooser(const placement::Network& network)
      : network_(network) {}

  // Null if there are too many. A kind is never moved.
  Kind* Find(std::uint64_t key);
  static double SecondsOf(const Kind& kind, double work, int cores);
  // Whether a call that takes so long could gain from the ranks by itself.
  bool IsLong(double seconds) const;

  // Whether the call should stay on rank 0 with no planning, since all recent
  // ones have stayed there.
  bool BacksOff(const Kind& kind);

  // `facts` is what is now known of the kind. Its layout is not read.
  placement::Layout Choose(const Kind& kind, placement::CallKind facts,
                           std::vector<placement::SpreadCall::Touch> touches);

  // It does not allocate, and does no floating-point arithmetic.
  void NoteHostTouch(const Interval& bytes, bool writes);
  void NoteDrain();

 private:
  struct HostTouch {
    Interval bytes;
    bool writes;
  };

  void Remember(placement::SpreadCall call);
  void Plan();

  const placement::Network network_;
  std::unordered_map<std::uint64_t, Kind> kinds_;
  std::vector<placement::CallKind> facts_;
  std::vector<placement::SpreadCall> history_;
  // Since the latest call.
  std::array<HostTouch, 8> host_touches_ = {};
  std::size_t host_touch_count_ = 0;

  std::size_t unplanned_calls_ = 0;
  std::size_t backoff_calls_ = 0;
  bool has_news_ = false;
  // Planning may take this long, which is a share of the calls' own time.
  double credit_seconds_ = 0;
  double planning_seconds_ = 0;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_CLUSTER_LAYOUT_CHOOSER_H_
