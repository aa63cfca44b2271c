// The simulator's clock and events, and what a policy's model must do.
#ifndef SLUICE_NIC_SIM_ENGINE_H_
#define SLUICE_NIC_SIM_ENGINE_H_

#include <algorithm>
#include <cstdint>
#include <functional>
#include <tuple>
#include <utility>
#include <vector>

#include "nic/core/types.h"

namespace sluice::nic::sim {

struct Request {
  Nanos arrival = 0;
  Nanos left = 0;  // Of its work.
  int kind = 0;
  bool measured = true;
};

class Engine {
 public:
  using Finished = std::function<void(const Request&)>;

  explicit Engine(Finished finished) : finished_(std::move(finished)) {}

  Nanos now() const { return now_; }
  void Finish(const Request& request) const { finished_(request); }

  // Events of one time happen in the order in which they were set.
  void After(Nanos delay, std::function<void()> action) {
    events_.push_back({now_ + delay, count_++, std::move(action)});
    std::ranges::push_heap(events_, Later);
  }

  void RunUntil(Nanos time) {
    while (!events_.empty() && events_.front().time <= time) RunOne();
    now_ = time;
  }
  void RunToEnd() {
    while (!events_.empty()) RunOne();
  }

 private:
  struct Event {
    Nanos time;
    std::uint64_t order;
    std::function<void()> action;
  };

  static bool Later(const Event& a, const Event& b) {
    return std::tie(a.time, a.order) > std::tie(b.time, b.order);
  }

  void RunOne() {
    std::ranges::pop_heap(events_, Later);
    const Event event = std::move(events_.back());
    events_.pop_back();
    now_ = event.time;
    event.action();
  }

  const Finished finished_;
  Nanos now_ = 0;
  std::uint64_t count_ = 0;
  std::vector<Event> events_;
};

class Model {
 public:
  virtual ~Model() = default;
  // The request has reached the card.
  virtual void Arrive(const Request& request) = 0;
};

}  // namespace sluice::nic::sim

#endif  // SLUICE_NIC_SIM_ENGINE_H_
