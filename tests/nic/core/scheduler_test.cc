#include "nic/core/scheduler.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <array>
#include <random>
#include <set>
#include <vector>

namespace sluice::nic {
namespace {

RC_GTEST_PROP(Balancer, PicksWhatAScanOfTheCoresWould, ()) {
  constexpr std::array<CoreId, 5> kCores = {0, 1, 2, 70, 255};
  std::mt19937 random(*rc::gen::arbitrary<unsigned>());
  Balancer balancer(2);
  std::vector<std::vector<int>> held(kMaxCores);
  int priority = 0;
  CoreSet mask;
  for (int step = 0; step < 300; ++step) {
    // Runs of one priority and mask, with no completion, share a search.
    if (random() % 4 == 0) priority = random() % kPriorities;
    if (random() % 50 == 0) balancer.SetBound(1 + random() % 4);
    if (random() % 4 == 0) mask = {};
    for (const CoreId core : kCores) {
      if (random() % 4 == 0) mask.Insert(core);
    }
    CoreId best = kNoCore;
    int best_rank = 5 * balancer.bound();
    mask.ForEach([&](CoreId core) {
      int rank = 0;
      for (const int other : held[core]) rank += other <= priority ? 5 : 1;
      if (rank < best_rank) best = core;
      best_rank = std::min(best_rank, rank);
    });
    RC_ASSERT(balancer.Pick(priority, mask, kNoCore) == best);
    if (best != kNoCore) {
      balancer.Charge(best, priority);
      held[best].push_back(priority);
    }
    for (int left = random() % 5 == 0 ? 6 : 0; left > 0; --left) {
      const CoreId core = kCores[random() % kCores.size()];
      if (held[core].empty()) continue;
      balancer.Discharge(core, held[core].back());
      held[core].pop_back();
    }
  }
}

TaskId DispatchOne(Scheduler& scheduler) {
  std::array<Assignment, 1> room = {};
  return scheduler.Dispatch(room).empty() ? kNoTask : room[0].task;
}

TEST(DependencyTable, RefusesAnEdgeOnlyWhileItIsFull) {
  DependencyTable table(5, 1, std::pmr::new_delete_resource());
  for (const TaskId task : {0, 1, 2, 3, 4}) table.Add(task);
  // Two edges from each task need no room.
  for (const TaskId to : {1, 2, 3}) EXPECT_TRUE(table.Link(0, to));
  for (const TaskId to : {2, 3}) EXPECT_TRUE(table.Link(1, to));
  EXPECT_FALSE(table.Link(1, 4));
  table.Finish(0, [](TaskId /*task*/) { FAIL() << "they are still held"; });
  EXPECT_TRUE(table.Link(1, 4));
  EXPECT_TRUE(table.Release(1));
  EXPECT_FALSE(table.Release(4));
}

// Keeps sets of predecessors where the scheduler keeps counters and lists.
class Model {
 public:
  static constexpr TaskId kTasks = 24;
  static constexpr int kServices = 3;
  static constexpr int kBound = 2;

  explicit Model(unsigned seed) : random_(seed) {
    CoreSet cores;
    cores.Insert(0);
    for (ServiceId s = 0; s < kServices; ++s)
      scheduler_.SetService(s, s, cores);
  }

  void Step() {
    const TaskId id = random_() % kTasks;
    Task& task = tasks_[id];
    ASSERT_EQ(scheduler_.IsFree(id), task.state == State::kFree);
    if (task.state == State::kFree) {
      Add(id);
    } else if (task.state == State::kHeld) {
      scheduler_.Release(id);
      task.state = State::kWaiting;
    } else if (task.state == State::kRunning) {
      scheduler_.Complete(id);
      Finish(id);
    }
    FindReady();
    if (random_() % 2 == 0) Dispatch();
  }

  int dispatched() const { return dispatched_; }

 private:
  enum class State { kFree, kHeld, kWaiting, kReady, kRunning };
  struct Task {
    State state = State::kFree;
    ServiceId service = 0;
    bool join = false;
    int ready_at = 0;
    std::set<TaskId> after = {};
  };

  void Add(TaskId id) {
    Task& task =
        tasks_[id] = {.state = State::kHeld,
                      .service = static_cast<int>(random_() % kServices),
                      .join = random_() % 5 == 0};
    scheduler_.Add(task.service, {.id = id, .join = task.join});
    for (int edge = 0; edge < 3; ++edge) {
      const TaskId from = random_() % kTasks;
      if (from == id || tasks_[from].state == State::kFree) continue;
      ASSERT_TRUE(scheduler_.Link(from, id));
      task.after.insert(from);
    }
  }

  void Finish(TaskId id) {
    tasks_[id].state = State::kFree;
    for (Task& task : tasks_) task.after.erase(id);
  }

  void FindReady() {
    ++now_;
    for (TaskId id = 0; id < kTasks; ++id) {
      Task& task = tasks_[id];
      if (task.state != State::kWaiting || !task.after.empty()) continue;
      task.state = State::kReady;
      task.ready_at = now_;
      if (!task.join) continue;
      Finish(id);
      id = kNoTask;  // Wraps, to look at every task again.
    }
  }

  bool Eligible(ServiceId service) const {
    int fifths = 0;
    for (const Task& task : tasks_) {
      if (task.state != State::kRunning) continue;
      fifths += task.service <= service ? 5 : 1;
    }
    return fifths < 5 * kBound;
  }

  void Dispatch() {
    std::set<std::pair<ServiceId, int>> due;
    for (const Task& task : tasks_) {
      if (task.state != State::kReady || !Eligible(task.service)) continue;
      due.emplace(task.service, task.ready_at);
    }
    const TaskId id = DispatchOne(scheduler_);
    ASSERT_EQ(id == kNoTask, due.empty());
    if (id == kNoTask) return;
    Task& task = tasks_[id];
    ASSERT_EQ(task.state, State::kReady);
    ASSERT_EQ(std::pair(task.service, task.ready_at), *due.begin());
    task.state = State::kRunning;
    ++dispatched_;
  }

  std::mt19937 random_;
  Scheduler scheduler_{kBound, kTasks, 3 * kTasks,
                       std::pmr::new_delete_resource()};
  std::array<Task, kTasks> tasks_;
  int now_ = 0;
  int dispatched_ = 0;
};

TEST(Scheduler, DispatchesWhatASimpleModelWould) {
  for (unsigned seed = 0; seed < 5; ++seed) {
    Model model(seed);
    for (int step = 0; step < 5000; ++step) {
      ASSERT_NO_FATAL_FAILURE(model.Step()) << seed;
    }
    EXPECT_GT(model.dispatched(), 100);
  }
}

TEST(Scheduler, ServicesOfOnePriorityTakeTurns) {
  Scheduler scheduler(4, 4, 1, std::pmr::new_delete_resource());
  CoreSet cores;
  cores.Insert(0);
  for (const ServiceId service : {0, 63})
    scheduler.SetService(service, 0, cores);
  for (const TaskId id : {0, 1, 2, 3}) {
    scheduler.Add(id < 2 ? 0 : 63, {.id = id});
    scheduler.Release(id);
  }
  for (const TaskId id : {0, 2, 1, 3}) EXPECT_EQ(DispatchOne(scheduler), id);
}

TEST(Scheduler, ABlockedServiceBlocksNobody) {
  Scheduler scheduler(1, 8, 8, std::pmr::new_delete_resource());
  for (int service = 0; service < 2; ++service) {
    CoreSet cores;
    cores.Insert(service);
    scheduler.SetService(service, service, cores);
  }
  for (const TaskId id : {2, 0, 1}) {
    scheduler.Add(id == 2 ? 1 : 0, {.id = id});
    scheduler.Release(id);
  }
  EXPECT_EQ(DispatchOne(scheduler), 0U);
  EXPECT_EQ(DispatchOne(scheduler), 2U);
  EXPECT_EQ(DispatchOne(scheduler), kNoTask);
  scheduler.Complete(0);
  EXPECT_EQ(DispatchOne(scheduler), 1U);
}

// Two schedulers get the same random graphs, and one takes the short cuts.
TEST(Scheduler, ContinuingAndBurstsChooseAsSingleStepsDo) {
  constexpr TaskId kTasks = 16;
  std::mt19937 random(1);
  Scheduler plain(2, kTasks, 64, std::pmr::new_delete_resource());
  Scheduler quick(2, kTasks, 64, std::pmr::new_delete_resource());
  int continued = 0;
  for (int step = 0; step < 20000; ++step) {
    const TaskId id = random() % kTasks;
    const TaskId from = random() % kTasks;
    const auto core = static_cast<CoreId>(random() % 3);
    const auto service = static_cast<ServiceId>(random() % 8 == 0);
    for (Scheduler* scheduler : {&plain, &quick}) {
      if (step % 100 == 0) {
        scheduler->SetService(0, core, CoreSet::First(1 + from % 2));
        scheduler->SetService(1, 1, CoreSet::First(2));
      }
      if (!scheduler->IsFree(id)) continue;
      const bool follows = !scheduler->IsFree(from);
      scheduler->Add(service, {.id = id, .preferred = core});
      ASSERT_TRUE(!follows || scheduler->Link(from, id));
      scheduler->Release(id);
    }
    if (plain.state(id) == TaskState::kRunning) {
      plain.Complete(id);
      if (const TaskId next = quick.CompleteAndContinue(id); next != kNoTask) {
        ASSERT_EQ(DispatchOne(plain), next);
        ++continued;
      }
    }
    std::array<Assignment, kTasks> room = {};
    for (const Assignment& actual : quick.Dispatch(room)) {
      Assignment expected = {};
      ASSERT_EQ(plain.Dispatch({&expected, 1}).size(), 1U);
      ASSERT_EQ(actual.task, expected.task);
      ASSERT_EQ(actual.core, expected.core);
    }
    ASSERT_EQ(DispatchOne(plain), kNoTask);
  }
  EXPECT_GT(continued, 100);
}

TEST(Scheduler, AFollowerAcceptsOnlyWhatIsReadyAndThenLeads) {
  Scheduler scheduler(4, 4, 4, std::pmr::new_delete_resource());
  scheduler.Follow();
  scheduler.SetService(0, 0, CoreSet::First(2));
  for (const TaskId id : {0, 1, 2}) scheduler.Add(0, {.id = id});
  ASSERT_TRUE(scheduler.Link(0, 1));
  for (const TaskId id : {0, 1, 2}) scheduler.Release(id);
  const auto accepts = [&](TaskId task, CoreId core) {
    Assignment assignment = {task, core, false};
    return scheduler.Accept(assignment);
  };
  EXPECT_EQ(DispatchOne(scheduler), kNoTask);
  EXPECT_FALSE(accepts(1, 0)) << "it waits for task 0";
  EXPECT_FALSE(accepts(3, 0)) << "there is no such task";
  for (const CoreId core : {-1, 2, kMaxCores}) EXPECT_FALSE(accepts(0, core));
  EXPECT_TRUE(accepts(0, 1));
  EXPECT_FALSE(accepts(0, 1)) << "it would run twice";
  scheduler.Lead();
  EXPECT_EQ(DispatchOne(scheduler), 2U);
  EXPECT_EQ(DispatchOne(scheduler), kNoTask);
  scheduler.Complete(0);
  EXPECT_EQ(DispatchOne(scheduler), 1U);
}

}  // namespace
}  // namespace sluice::nic
