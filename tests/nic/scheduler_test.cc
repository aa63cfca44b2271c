#include "nic/core/scheduler.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <vector>

namespace sluice::nic {
namespace {

RC_GTEST_PROP(Balancer, PicksWhatAScanOfTheCoresWould, ()) {
  Balancer balancer(2);
  std::vector<std::vector<int>> held(kMaxCores);
  CoreSet mask;
  for (const CoreId core : {0, 70, 255}) mask.Insert(core);
  for (int step = 0; step < 50; ++step) {
    const int priority = *rc::gen::inRange(0, kPriorities);
    CoreId best = kNoCore;
    int best_rank = 10;
    mask.ForEach([&](CoreId core) {
      int rank = 0;
      for (const int other : held[core]) rank += other <= priority ? 5 : 1;
      if (rank < best_rank) best = core;
      best_rank = std::min(best_rank, rank);
    });
    balancer.UsePriority(priority);
    RC_ASSERT(balancer.Pick(priority, mask, kNoCore) == best);
    if (best != kNoCore) {
      balancer.Charge(best, priority, 1);
      held[best].push_back(priority);
    } else {
      const CoreId core = *rc::gen::element(0, 70, 255);
      balancer.Charge(core, held[core].back(), -1);
      held[core].pop_back();
    }
  }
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
  EXPECT_EQ(scheduler.Dispatch().value().task, 0U);
  EXPECT_EQ(scheduler.Dispatch().value().task, 2U);
  EXPECT_FALSE(scheduler.Dispatch());
  scheduler.Complete(0);
  EXPECT_EQ(scheduler.Dispatch().value().task, 1U);
}

}  // namespace
}  // namespace sluice::nic
