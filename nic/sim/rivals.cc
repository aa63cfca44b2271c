#include "nic/sim/rivals.h"

#include <deque>
#include <random>

namespace sluice::nic::sim {
namespace {

using Queue = std::deque<Request>;

Request PopFront(Queue& queue) {
  const Request request = queue.front();
  queue.pop_front();
  return request;
}

// One ideal queue; or a queue for each core, chosen by a hash of the flow; or
// those with idle cores stealing. Requests run to their ends.
class Queues final : public Model {
 public:
  Queues(const Setup& setup, Engine& engine)
      : setup_(setup),
        engine_(engine),
        random_(~setup.seed),
        queues_(setup.policy == Policy::kCentral ? 1 : setup.workers),
        idle_(CoreSet::First(setup.workers)) {}

  void Arrive(const Request& request) override {
    engine_.After(setup_.delay, [this, request] {
      const auto core = static_cast<CoreId>(random_() % queues_.size());
      queues_[core].push_back(request);
      if (idle_.Contains(core)) return Resume(core);
      if (setup_.policy != Policy::kRss && !idle_.empty())
        Resume(idle_.lowest());
    });
  }

 private:
  void Resume(CoreId core) {
    const std::size_t count = queues_.size();
    Queue* queue = &queues_[core % count];
    const bool steals = queue->empty() && setup_.policy == Policy::kSteal;
    const std::size_t first = steals ? random_() : 0;
    for (std::size_t i = 0; steals && queue->empty() && i < count; ++i)
      queue = &queues_[(first + i) % count];
    if (queue->empty()) return idle_.Insert(core);
    idle_.Erase(core);
    const Request request = PopFront(*queue);
    engine_.After(request.left + (steals ? setup_.steal_cost : 0),
                  [this, core, request] {
                    engine_.Finish(request);
                    Resume(core);
                  });
  }

  const Setup& setup_;
  Engine& engine_;
  std::mt19937_64 random_;
  std::vector<Queue> queues_;
  CoreSet idle_;
};

// One of the cores, unless it is the only one, hands out requests one at a time
// from a single queue. If others wait, it preempts a request after a quantum.
class Shinjuku final : public Model {
 public:
  Shinjuku(const Setup& setup, Engine& engine)
      : setup_(setup), engine_(engine), idle_(std::max(setup.workers - 1, 1)) {}

  void Arrive(const Request& request) override {
    engine_.After(setup_.delay, [this, request] {
      queue_.push_back(request);
      Dispatch();
    });
  }

 private:
  void Dispatch() {
    if (dispatching_ || idle_ == 0 || queue_.empty()) return;
    dispatching_ = true;
    --idle_;
    engine_.After(setup_.dispatch_cost, [this, request = PopFront(queue_)] {
      dispatching_ = false;
      Run(request);
      Dispatch();
    });
  }

  void Run(Request request) {
    const Nanos slice = setup_.quantum == 0
                            ? request.left
                            : std::min(request.left, setup_.quantum);
    request.left -= slice;
    engine_.After(slice, [this, request] {
      if (request.left == 0) {
        engine_.Finish(request);
        return Free();
      }
      if (std::ssize(queue_) <= idle_) return Run(request);
      engine_.After(setup_.preempt_cost, [this, request] {
        queue_.push_back(request);
        Free();
      });
    });
  }

  void Free() {
    ++idle_;
    Dispatch();
  }

  const Setup& setup_;
  Engine& engine_;
  Queue queue_;
  int idle_;
  bool dispatching_ = false;
};

}  // namespace

std::unique_ptr<Model> MakeRival(const Setup& setup, Engine& engine) {
  if (setup.policy == Policy::kShinjuku)
    return std::make_unique<Shinjuku>(setup, engine);
  return std::make_unique<Queues>(setup, engine);
}

}  // namespace sluice::nic::sim
