#include "nic/core/request_scheduler.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <memory>
#include <random>
#include <set>

#include "nic/core/core_allocator.h"
#include "nic/core/run_queue.h"

namespace sluice::nic {
namespace {

class RequestSchedulerTest : public testing::Test {
 protected:
  static constexpr TaskId kRequests = 300;

  RequestSchedulerTest() { scheduler().SetBound(1); }

  RequestScheduler& scheduler() { return *scheduler_; }
  void Set(ServiceId service, ServiceConfig config) {
    if (config.cores.empty()) config.cores = CoreSet::First(1);
    scheduler().SetService(service, config, 0);
  }
  void Admit(ServiceId service, int count, Nanos now = 0) {
    for (int i = 0; i < count; ++i) scheduler().Admit(service, now);
  }
  std::span<Assignment> Dispatch(Nanos now) {
    return scheduler().Dispatch(now, room_);
  }
  // Dispatches and completes one request, and returns its service.
  ServiceId RunOne(Nanos now) {
    const auto burst = scheduler().Dispatch(now, std::span(room_).first(1));
    if (burst.empty()) return -1;
    const ServiceId service = scheduler().graph().service_of(burst[0].task);
    scheduler().CompleteRequest(burst[0].task, now, 1, 0);
    return service;
  }

 private:
  std::unique_ptr<RequestScheduler> scheduler_ =
      std::make_unique<RequestScheduler>(RequestScheduler::Limits{kRequests},
                                         std::pmr::new_delete_resource());
  std::array<Assignment, kRequests> room_ = {};
};

TEST_F(RequestSchedulerTest, ServesEveryServicePriorityAndCore) {
  for (ServiceId service = 0; service < kMaxServices; ++service) {
    CoreSet cores;
    for (int i = 0; i < 4; ++i) cores.Insert(4 * service + i);
    Set(service, {.priority = service % kPriorities, .cores = cores});
    Admit(service, 4);
  }
  std::set<CoreId> used;
  int priority = 0;
  for (const Assignment& next : Dispatch(0)) {
    const ServiceId service = scheduler().graph().service_of(next.task);
    EXPECT_EQ(next.core / 4, service);
    EXPECT_GE(service % kPriorities, priority);
    priority = service % kPriorities;
    used.insert(next.core);
  }
  EXPECT_EQ(used.size(), kMaxCores);
}

TEST_F(RequestSchedulerTest, AFullQueueRefusesAndCounts) {
  Set(0, {.queue_limit = 3});
  Admit(0, 5);
  EXPECT_EQ(scheduler().counts(0).admitted, 3U);
  EXPECT_EQ(scheduler().counts(0).refused, 2U);
}

TEST_F(RequestSchedulerTest, OverloadShedsTheLowestPriorityFirst) {
  for (const int service : {0, 1, 2}) Set(service, {.priority = service});
  Admit(2, 100);
  Admit(1, 200);
  Admit(2, 1);
  EXPECT_EQ(scheduler().counts(2).refused, 1U);
  Admit(0, 130);
  EXPECT_EQ(scheduler().counts(2).shed, 100U);
  EXPECT_EQ(scheduler().counts(1).shed, 30U);
  Admit(1, 1);
  EXPECT_EQ(scheduler().counts(1).refused, 1U);
  Admit(0, 175);
  EXPECT_EQ(scheduler().counts(0).admitted, kRequests);
  EXPECT_EQ(scheduler().counts(0).refused, 5U);
  EXPECT_EQ(scheduler().counts(0).shed, 0U);
}

TEST_F(RequestSchedulerTest, TheNearestDeadlineGoesFirstAndLateOnesAreDropped) {
  Set(0, {.deadline = 100});
  Set(1, {.deadline = 20});
  Admit(0, 2, 0);
  Admit(1, 3, 10);
  EXPECT_EQ(RunOne(11), 1);
  EXPECT_EQ(RunOne(30), 1);
  EXPECT_EQ(RunOne(31), 0);
  EXPECT_EQ(scheduler().counts(1).expired, 1U);
  Admit(1, 1, 90);
  EXPECT_EQ(RunOne(91), 0);
  EXPECT_EQ(RunOne(92), 1);
}

TEST_F(RequestSchedulerTest, NoServiceStarves) {
  for (const int service : {0, 1, 2})
    Set(service, {.priority = service, .patience = 100});
  Admit(1, 100);
  Admit(2, 100);
  for (Nanos now = 0; now < 1050; ++now) {
    if (scheduler().graph().ready(0) == 0) Admit(0, 1, now);
    RunOne(now);
  }
  for (const int service : {1, 2}) {
    EXPECT_EQ(scheduler().counts(service).completed, 10U);
    EXPECT_EQ(scheduler().counts(service).promoted, 10U);
  }
}

TEST_F(RequestSchedulerTest, TheBoundFollowsTheFeedbackDelay) {
  Set(0, {});
  scheduler().SetBound(RequestScheduler::kAdaptive);
  Nanos now = 0;
  const auto bound_at = [&](Nanos delay) {
    for (int i = 0; i < 10000; ++i) {
      Admit(0, 1, now);
      const TaskId id = Dispatch(now)[0].task;
      now += delay + 5000;
      scheduler().CompleteRequest(id, now, 1000, 5000);
    }
    return scheduler().graph().bound();
  };
  EXPECT_EQ(bound_at(0), 1);
  EXPECT_EQ(bound_at(3500), 5);
  EXPECT_EQ(bound_at(50000), Balancer::kMaxBound);
  EXPECT_EQ(bound_at(500), 2);
}

TEST_F(RequestSchedulerTest, EachMonitorFiresOnceUntilItIsRearmed) {
  Set(0, {.epoch = 10});
  Nanos now = 0;
  const auto hints = [&](int epochs) {
    std::vector<Hint> heard;
    for (int i = 0; i < epochs; ++i) {
      now += 10;
      while (const auto hint = scheduler().NextHint(now))
        heard.push_back(hint->hint);
    }
    return heard;
  };
  EXPECT_EQ(hints(20), std::vector{Hint::kScaleDown}) << "with no traffic";
  Admit(0, 5, now);
  EXPECT_EQ(hints(20), std::vector{Hint::kCongested});
  scheduler().Rearm(0);
  EXPECT_EQ(hints(1), std::vector{Hint::kCongested});
  scheduler().Rearm(0);
  for (int i = 0; i < 5; ++i) RunOne(now);
  EXPECT_TRUE(hints(LoadMonitor::kQuietEpochs).empty()) << "it kept up";
  EXPECT_EQ(hints(1), std::vector{Hint::kScaleDown});
}

TEST(CoreAllocator, TakesFreeCoresAndThenTheLowestPrioritys) {
  CoreAllocator allocator(CoreSet::First(6));
  for (const int service : {0, 1, 2})
    ASSERT_TRUE(allocator.Add(service, {service, 1, 4}));
  EXPECT_FALSE(allocator.Add(3, {0, 4, 4}));
  EXPECT_EQ(allocator.Act(1, Hint::kCongested), 0b010U);
  EXPECT_EQ(allocator.Act(2, Hint::kCongested), 0b100U);
  EXPECT_EQ(allocator.Act(0, Hint::kCongested), 0b001U);
  EXPECT_EQ(allocator.Act(2, Hint::kCongested), 0U);
  EXPECT_EQ(allocator.Act(0, Hint::kCongested), 0b101U);
  EXPECT_EQ(allocator.Act(0, Hint::kCongested), 0b011U);
  EXPECT_EQ(allocator.Act(0, Hint::kCongested), 0U);
  EXPECT_EQ(allocator.Act(1, Hint::kScaleDown), 0U);
  EXPECT_EQ(allocator.Act(0, Hint::kScaleDown), 0b001U);
  EXPECT_EQ(allocator.Act(2, Hint::kCongested), 0b100U);
  std::multiset<CoreId> owned;
  for (const int service : {0, 1, 2})
    allocator.cores(service).ForEach([&](CoreId core) { owned.insert(core); });
  EXPECT_EQ(owned, (std::multiset<CoreId>{0, 1, 2, 3, 4, 5}));
}

TEST(RunQueue, LowPrioritiesYieldAndResumeButDoNotStarve) {
  RunQueue queue;
  queue.Push(5, 50);
  queue.Push(5, 51);
  EXPECT_EQ(queue.Choose(), 50U);
  queue.Push(0, 1);
  EXPECT_EQ(queue.Choose(), 1U);
  queue.Finish();
  EXPECT_EQ(queue.Choose(), 50U);
  queue.Push(0, 2);
  queue.Push(7, 70);
  std::vector<TaskId> favoured;
  for (int turn = 0; turn < 4 * (RunQueue::kPatience + 1); ++turn) {
    if (const TaskId id = queue.Choose(); id != 2) favoured.push_back(id);
  }
  EXPECT_EQ(favoured, (std::vector<TaskId>{50, 70, 50, 70}));
}

// Random traffic, settings and service: every request is accounted for.
TEST_F(RequestSchedulerTest, CountsAddUpAndNoCoreIsOverfilled) {
  std::mt19937 random(1);
  std::deque<Assignment> running;
  std::array<int, 3> held = {};
  for (Nanos now = 0; now < 30000; ++now) {
    const auto service = static_cast<ServiceId>(random() % 10);
    if (now < 100 || random() % 50 == 0) {
      Set(service, {.priority = static_cast<int>(random() % kPriorities),
                    .cores = CoreSet::First(1 + random() % 3),
                    .queue_limit = static_cast<std::uint32_t>(random() % 200),
                    .deadline = static_cast<Nanos>(random() % 2 * 500),
                    .patience = 200});
      scheduler().SetBound(random() % (Balancer::kMaxBound + 1));
    }
    if (now > 100) Admit(service, random() % 3, now);
    for (const Assignment& next : Dispatch(now)) {
      running.push_back(next);
      ASSERT_LE(++held[next.core], Balancer::kMostPerCore);
    }
    if (running.empty() || random() % 4 == 0) continue;
    scheduler().CompleteRequest(running.front().task, now, 1, 1);
    --held[running.front().core];
    running.pop_front();
  }
  for (ServiceId service = 0; service < 10; ++service) {
    const ServiceCounts& counts = scheduler().counts(service);
    EXPECT_GT(counts.completed, 0U);
    EXPECT_EQ(counts.admitted, counts.dispatched + counts.shed +
                                   counts.expired +
                                   scheduler().graph().ready(service));
  }
}

}  // namespace
}  // namespace sluice::nic
