#include "placement/cluster/spread.h"

#include <algorithm>
#include <cmath>

namespace sluice::placement {
namespace {

// What a core spends: on a byte that it packs or unpacks, on one that it
// compares after a drain, on a message, and on planning a row of a block.
constexpr double kCopySeconds = 2e-10;
constexpr double kCheckSeconds = 2e-10;
constexpr double kMessageSeconds = 4e-6;
constexpr double kRowSeconds = 3e-7;
// A change must gain this share, so that noise does not move data about.
constexpr double kLeastGain = 1e-3;
constexpr double kLeastGainAfresh = 1e-2;
constexpr int kLongestChain = 3;

using Layouts = std::vector<Layout>;

// Which ranks have a piece of memory.
struct Whereabouts {
  bool is_dealt() const { return periods[0] != 0; }
  bool IsDealtBy(double period) const {
    return std::ranges::any_of(periods, [&](double own) {
      return std::abs(own - period) <= period / 32;
    });
  }

  std::array<double, 2> periods = {};
  bool on_root = true;
  bool everywhere = false;
  bool is_unchecked = false;
};

// Bytes, for one call.
struct Traffic {
  // To or from rank 0 alone, and from each rank while the others send too.
  double rooted = 0;
  double exchanged = 0;
  double checked = 0;
};

class Model {
 public:
  Model(std::span<const SpreadCall> calls, std::span<const CallKind> kinds,
        const Network& network)
      : calls_(calls),
        kinds_(kinds),
        link_(network.link),
        ranks_(network.ranks),
        others_(1 - (1 / ranks_)) {
    for (const SpreadCall& call : calls) {
      for (const SpreadCall::Touch& touch : call.touches)
        cuts_.insert(cuts_.end(), {touch.begin, touch.end});
    }
    std::ranges::sort(cuts_);
    cuts_.erase(std::ranges::unique(cuts_).begin(), cuts_.end());
    const auto piece = [&](std::uint64_t address) {
      return std::ranges::lower_bound(cuts_, address) - cuts_.begin();
    };
    for (const SpreadCall& call : calls) {
      for (const SpreadCall::Touch& touch : call.touches)
        pieces_.emplace_back(piece(touch.begin), piece(touch.end));
    }
  }

  double steps() const { return steps_; }

  SpreadCost Evaluate(const Layouts& layouts) {
    state_.assign(cuts_.size(), {});
    SpreadCost cost;
    const auto* pieces = pieces_.data();
    for (const SpreadCall& call : calls_) {
      const Layout layout = call.kind < 0 ? kOnRoot : layouts[call.kind];
      Traffic traffic;
      if (call.kind == SpreadCall::kDrain) Drain(traffic);
      for (const SpreadCall::Touch& touch : call.touches) {
        const auto [first, last] = *pieces++;
        steps_ += last - first;
        for (int piece = first; piece < last; ++piece)
          Touch(touch, layout, piece, traffic);
        if (layout < kMaxDims && touch.period[layout] > 0) {
          cost.moving += static_cast<double>(touch.end - touch.begin) /
                         touch.period[layout] * ranks_ * kRowSeconds;
        }
      }
      Charge(traffic, layout, cost);
      if (call.kind >= 0) cost.computing += Seconds(kinds_[call.kind], layout);
    }
    steps_ += static_cast<double>(calls_.size());
    return cost;
  }

  // For each kind, the first other one that touches what it has written.
  std::vector<int> FindConsumers() const {
    std::vector<int> consumers(kinds_.size(), -1);
    std::vector<int> writers(cuts_.size(), -1);
    const auto* pieces = pieces_.data();
    for (const SpreadCall& call : calls_) {
      for (const SpreadCall::Touch& touch : call.touches) {
        const auto [first, last] = *pieces++;
        for (int& writer : std::span(writers).subspan(first, last - first)) {
          if (writer >= 0 && writer != call.kind && consumers[writer] < 0)
            consumers[writer] = call.kind;
          if (touch.writes) writer = call.kind;
        }
      }
    }
    return consumers;
  }

 private:
  double SizeOf(int piece) const {
    return static_cast<double>(cuts_[piece + 1] - cuts_[piece]);
  }

  double Seconds(const CallKind& kind, Layout layout) const {
    if (layout >= kMaxDims) return kind.seconds;
    const auto extent = static_cast<double>(kind.extent[layout]);
    return kind.seconds * std::ceil(extent / ranks_) / extent;
  }

  void Drain(Traffic& traffic) {
    steps_ += static_cast<double>(state_.size());
    for (int piece = 0; piece < std::ssize(state_); ++piece) {
      Whereabouts& where = state_[piece];
      if (!where.on_root) traffic.rooted += SizeOf(piece) * others_;
      where.on_root = true;
      where.is_unchecked = where.everywhere || where.is_dealt();
    }
  }

  void Touch(const SpreadCall::Touch& touch, Layout layout, int piece,
             Traffic& traffic) {
    Whereabouts& where = state_[piece];
    const double size = SizeOf(piece);
    if (layout == kOnRoot) {
      if (!where.on_root) traffic.rooted += size * others_;
      where.on_root = true;
      if (touch.writes) where = {};
      return;
    }
    const double period = layout < kMaxDims ? touch.period[layout] : 0;
    if (where.is_unchecked && !touch.is_constant)
      traffic.checked += size * (where.everywhere ? 1 : others_);
    where.is_unchecked = false;
    if (!where.everywhere && (period == 0 || !where.IsDealtBy(period))) {
      const double each = period == 0 ? size : size / ranks_;
      if (where.is_dealt() || !where.on_root) {
        traffic.exchanged += each * others_;
      } else {
        traffic.rooted += each * (ranks_ - 1);
      }
      where.periods = {period, where.periods[0]};
      if (period == 0) where = {.everywhere = true};
    }
    if (touch.writes && layout == kEverywhere) where = {.everywhere = true};
    if (touch.writes && layout != kEverywhere)
      where = {.periods = {period, 0}, .on_root = false};
  }

  void Charge(const Traffic& traffic, Layout layout, SpreadCost& cost) const {
    const double round = link_.latency + (ranks_ * kMessageSeconds);
    const double per_byte = link_.seconds_per_byte + (2 * kCopySeconds);
    const double busiest = traffic.rooted + traffic.exchanged;
    cost.moving += (layout != kOnRoot ? round : 0) +
                   (busiest > 0 ? round + (busiest * per_byte) : 0) +
                   (traffic.checked * kCheckSeconds);
    cost.bytes += traffic.rooted + (traffic.exchanged * ranks_);
  }

  const std::span<const SpreadCall> calls_;
  const std::span<const CallKind> kinds_;
  const Link link_;
  const double ranks_;
  // The share of dealt bytes that one rank lacks.
  const double others_;
  // Piece k lies between cuts k and k + 1.
  std::vector<std::uint64_t> cuts_;
  std::vector<std::pair<int, int>> pieces_;  // For each touch.
  std::vector<Whereabouts> state_;
  double steps_ = 0;
};

class Search {
 public:
  Search(std::span<const SpreadCall> calls, std::span<const CallKind> kinds,
         const Network& network)
      : kinds_(kinds),
        model_(calls, kinds, network),
        consumers_(model_.FindConsumers()) {
    std::vector<double> totals(kinds.size());
    for (const SpreadCall& call : calls) {
      if (call.kind < 0) continue;
      if (totals[call.kind] == 0) order_.push_back(call.kind);
      totals[call.kind] += kinds[call.kind].seconds + 1e-12;
    }
    std::ranges::sort(order_, {},
                      [&](int kind) { return std::pair(-totals[kind], kind); });
  }

  // Moving one op alone seldom pays, so it starts from several whole plans.
  SpreadCost Run(double steps, Layouts& best) {
    std::vector<Layouts> starts = {best};
    for (const Layout wanted : {kOnRoot, 1, 0}) {
      Layouts& start = starts.emplace_back(best);
      for (const int kind : order_) start[kind] = Nearest(kind, wanted);
    }
    for (const int kind : order_) starts[0][kind] = Nearest(kind, best[kind]);
    double least = kInfinity;
    for (std::size_t i = 0; i < starts.size(); ++i) {
      limit_ = steps * static_cast<double>(i + 1) /
               static_cast<double>(starts.size());
      Descend(starts[i]);
      if (seconds_ >= least * (1 - kLeastGainAfresh)) continue;
      least = seconds_;
      best = starts[i];
    }
    return model_.Evaluate(best);
  }

 private:
  Layout Nearest(int kind, Layout wanted) const {
    for (const Layout layout : {wanted, 0, 1, 2}) {
      if (kinds_[kind].Allows(layout)) return layout;
    }
    return kOnRoot;
  }

  bool Try(const Layouts& changed, Layouts& layouts) {
    if (changed == layouts || model_.steps() > limit_) return false;
    const double seconds = model_.Evaluate(changed).seconds();
    if (seconds >= seconds_ * (1 - kLeastGain)) return false;
    seconds_ = seconds;
    layouts = changed;
    return true;
  }

  // A gradient computed everywhere saves nothing unless the update that follows
  // is too, so a change may take the kind's consumers along.
  void Descend(Layouts& layouts) {
    seconds_ = model_.Evaluate(layouts).seconds();
    for (bool has_gained = true; has_gained;) {
      has_gained = false;
      for (const int first : order_) {
        for (Layout layout = 0; layout <= kOnRoot; ++layout) {
          Layouts changed = layouts;
          for (int kind = first, length = 0;
               kind >= 0 && length < kLongestChain &&
               kinds_[kind].Allows(layout);
               kind = consumers_[kind], ++length) {
            changed[kind] = layout;
            has_gained |= Try(changed, layouts);
          }
        }
      }
    }
  }

  const std::span<const CallKind> kinds_;
  Model model_;
  const std::vector<int> consumers_;
  // The kinds that are called, the longest in all first.
  std::vector<int> order_;
  double limit_ = 0;
  double seconds_ = 0;
};

}  // namespace

const char* NameOf(Layout layout, std::span<const SpreadCall::Touch> touches) {
  if (layout >= kMaxDims) return layout == kOnRoot ? "home" : "everywhere";
  double largest = 0;
  double period = 0;
  for (const SpreadCall::Touch& touch : touches) {
    const auto size = static_cast<double>(touch.end - touch.begin);
    if (!touch.writes || size <= largest) continue;
    largest = size;
    period = touch.period[layout];
  }
  return 2 * period > largest ? "rows" : "columns";
}

SpreadCost ChooseLayouts(std::span<const SpreadCall> calls,
                         std::span<CallKind> kinds, const Network& network,
                         double steps) {
  Layouts layouts;
  for (const CallKind& kind : kinds) layouts.push_back(kind.layout);
  const SpreadCost cost = Search(calls, kinds, network).Run(steps, layouts);
  for (std::size_t i = 0; i < kinds.size(); ++i) kinds[i].layout = layouts[i];
  return cost;
}

}  // namespace sluice::placement
