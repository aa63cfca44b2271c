#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <deque>
#include <memory>
#include <memory_resource>
#include <random>
#include <thread>
#include <vector>

#include "nic/modes/embedded.h"
#include "nic/modes/task_ring.h"
#include "tests/nic/modes/random_graphs.h"

namespace sluice::nic {
namespace {

TEST(TaskRing, BehavesAsAQueue) {
  TaskRing ring;
  std::deque<TaskId> queue;
  std::mt19937 random(1);
  for (TaskId step = 0; step < 20000; ++step) {
    // Fills and empties by turns.
    if (random() % 4 < (step / 500 % 2 == 0 ? 3U : 1U)) {
      if (ring.Push(step)) {
        queue.push_back(step);
      } else {
        ASSERT_GE(queue.size(), TaskRing::kCapacity);
      }
    } else if (queue.empty()) {
      ASSERT_EQ(ring.Pop(), kNoTask);
    } else {
      ASSERT_EQ(ring.Pop(queue.front() + 1), kNoTask);
      ASSERT_EQ(ring.Pop(), queue.front());
      queue.pop_front();
    }
    ASSERT_EQ(ring.empty(), queue.empty());
  }
}

// A chain of tasks that prefer the submitter and the one worker by turns.
class EmbeddedTest : public testing::Test {
 protected:
  static constexpr TaskId kTasks = 40;
  static constexpr CoreId kWorker = 0;

  EmbeddedTest() { mode_->SetWorkers(service_, 1); }

  void SubmitChain() {
    std::vector<NewTask> tasks;
    std::vector<Edge> edges;
    for (TaskId id = 0; id < kTasks; ++id) {
      finished_[id] = false;
      tasks.push_back(
          {.id = id, .preferred = id % 2 == 0 ? submitter_ : kWorker});
      if (id > 0) edges.push_back({.from = id - 1, .to = id});
    }
    mode_->Submit(service_, tasks, edges, /*hold=*/false);
  }

  void Work(CoreId core, const std::atomic<bool>& until) {
    mode_->Work(core, until, [&](TaskId id) -> std::atomic<bool>& {
      EXPECT_EQ(id, ran_++ % kTasks);
      return finished_[id];
    });
  }

  // Runs the worker while `body` runs.
  template <typename Body>
  void WithWorker(Body body) {
    std::atomic<bool> stop = false;
    const std::jthread worker([&] { Work(kWorker, stop); });
    body();
    stop = true;
    mode_->Wake(kWorker);
  }

  void WorkAsSubmitter() { Work(submitter_, finished_.back()); }
  void StayAway() const {
    while (!finished_.back()) std::this_thread::yield();
  }
  TaskId ran() const { return ran_; }

 private:
  std::pmr::monotonic_buffer_resource memory_;
  std::unique_ptr<EmbeddedMode> mode_ = std::make_unique<EmbeddedMode>(
      EmbeddedMode::Config{.workers = 1,
                           .tasks_per_service = kTasks,
                           .edges_per_service = kTasks,
                           .oversubscribed = false},
      &memory_);
  ServiceId service_ = mode_->AddService().value();
  CoreId submitter_ = mode_->SubmitterSlot(service_);
  std::array<std::atomic<bool>, kTasks> finished_ = {};
  TaskId ran_ = 0;
};

TEST_F(EmbeddedTest, ASubmitterTakesTheTasksOfAWorkerThatNeverRuns) {
  SubmitChain();
  WorkAsSubmitter();
  EXPECT_EQ(ran(), kTasks);
}

TEST_F(EmbeddedTest, AWorkerTakesTheTasksOfASubmitterThatIsAway) {
  WithWorker([&] {
    for (int round = 0; round < 20; ++round) {
      SubmitChain();
      StayAway();
    }
  });
  EXPECT_EQ(ran(), 20 * kTasks);
}

TEST_F(EmbeddedTest, TwoCoresRunAChainInOrder) {
  WithWorker([&] {
    for (int round = 0; round < 100; ++round) {
      SubmitChain();
      WorkAsSubmitter();
    }
  });
  EXPECT_EQ(ran(), 100 * kTasks);
}

TEST(Modes, EmbeddedRunsRandomGraphsInOrderAndOnce) {
  for (const int workers : {0, 1, 4}) RunRandomGraphs({.workers = workers});
}

TEST(Modes, DedicatedRunsRandomGraphsInOrderAndOnce) {
  for (const int workers : {0, 1, 4})
    RunRandomGraphs({.workers = workers, .dedicated = true});
}

}  // namespace
}  // namespace sluice::nic
