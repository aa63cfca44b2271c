// The simulator's clock and events, and what a policy's model must do.
#ifndef SLUICE_NIC_SIM_ENGINE_H_
#define SLUICE_NIC_SIM_ENGINE_H_

#include <functional>
#include <map>
#include <utility>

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
    events_.emplace(now_ + delay, std::move(action));
  }

  void RunUntil(Nanos time) {
    while (!events_.empty() && events_.begin()->first <= time) RunOne();
    now_ = time;
  }
  void RunToEnd() {
    while (!events_.empty()) RunOne();
  }

 private:
  void RunOne() {
    const auto event = events_.extract(events_.begin());
    now_ = event.key();
    event.mapped()();
  }

  const Finished finished_;
  Nanos now_ = 0;
  std::multimap<Nanos, std::function<void()>> events_;
};

class Model {
 public:
  virtual ~Model() = default;
  // The request has reached the card.
  virtual void Arrive(const Request& request) = 0;
};

}  // namespace sluice::nic::sim

#endif  // SLUICE_NIC_SIM_ENGINE_H_
