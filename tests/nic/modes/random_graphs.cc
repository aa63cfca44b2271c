#include "tests/nic/modes/random_graphs.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <random>
#include <thread>
#include <vector>

#include "nic/base/futex.h"
#include "nic/modes/dedicated.h"
#include "nic/modes/offload.h"

namespace sluice::nic {
namespace {

constexpr TaskId kTasks = 300;
constexpr int kServices = 2;
constexpr int kMostInputs = 4;
constexpr std::uint32_t kBlocks = 24;

class Graphs {
 public:
  explicit Graphs(const GraphRun& run) : run_(run) {
    const SchedulerMode::Config config = {
        .workers = run.workers,
        .tasks_per_service = kTasks,
        .edges_per_service = kMostInputs * kTasks,
        .oversubscribed = true};
    if (run.relay != nullptr) {
      mode_ = std::make_unique<OffloadMode>(config, *run.relay, &memory_);
    } else if (run.dedicated) {
      mode_ = std::make_unique<DedicatedMode>(config, &memory_);
    } else {
      mode_ = std::make_unique<EmbeddedMode>(config, &memory_);
    }
    for (int i = 0; i < kServices; ++i)
      mode_->SetWorkers(mode_->AddService().value(), run.workers);
    if (run.budget > 0)
      mode_->StartPaging({kBlocks, run.budget, 3, run.policy}, mover_asleep_);
  }

  int Run() {
    std::atomic<bool> stop = false;
    std::vector<std::jthread> threads;
    threads.reserve(run_.workers + 2);
    if (run_.budget > 0) threads.emplace_back([&] { MoveBlocks(stop); });
    for (CoreId core = 0; core < run_.workers; ++core)
      threads.emplace_back([&, core] { Work(core, stop); });
    auto* const dedicated = dynamic_cast<DedicatedMode*>(mode_.get());
    if (dedicated != nullptr)
      threads.emplace_back([&] { dedicated->Serve(stop); });
    {
      const std::jthread other([&] { RunService(1); });
      RunService(0);
    }
    stop = true;
    for (CoreId core = 0; core < run_.workers; ++core) mode_->Wake(core);
    if (dedicated != nullptr) dedicated->WakeServer();
    return submitted_;
  }

 private:
  // `runs` is not atomic, so that TSan checks the order too.
  struct Task {
    int runs = 0;
    bool join = false;
    std::vector<TaskId> after;
    cache::BlockRun blocks;
    std::atomic<bool> finished = false;
  };

  void ExpectInputsDone(const Task& task) const {
    for (const TaskId from : task.after) {
      if (tasks_[from].join) {
        ExpectInputsDone(tasks_[from]);
      } else {
        EXPECT_EQ(tasks_[from].runs, 1);
      }
    }
  }

  enum BlockState : std::uint8_t { kAbsent, kClean, kDirty };

  void MoveBlocks(const std::atomic<bool>& until) {
    constexpr timespec kNap = {.tv_sec = 0, .tv_nsec = 2'000'000};
    std::array<Move, 3> room;
    while (!until) {
      mover_asleep_ = 1;
      const SchedulerMode::Moves moves = mode_->TakeMoves(room);
      if (moves.list.empty()) FutexWait(mover_asleep_, 1, &kNap);
      if (run_.card_may_die) {
        mode_->Acknowledge(moves.list);
        continue;
      }
      for (const Move& move : moves.list) {
        const BlockState was =
            blocks_[move.block].exchange(move.brings_in() ? kClean : kAbsent);
        EXPECT_EQ(was == kAbsent, move.brings_in());
        EXPECT_EQ(was == kDirty, move.action == BlockAction::kWriteBack);
        EXPECT_GE(std::count(blocks_.begin(), blocks_.end(), kAbsent),
                  kBlocks - run_.budget);
      }
      mode_->Acknowledge(moves.list);
    }
  }

  void UseBlocks(const cache::BlockRun& run) {
    for (std::uint32_t i = 0; i < run.count && !run_.card_may_die; ++i) {
      EXPECT_NE(blocks_[run.first + i], kAbsent);
      if (cache::Writes(run.mode)) blocks_[run.first + i] = kDirty;
    }
  }

  void Work(CoreId core, const std::atomic<bool>& until) {
    mode_->Work(core, until, [&](TaskId id) -> std::atomic<bool>& {
      EXPECT_TRUE(core < run_.workers ||
                  core == mode_->SubmitterSlot(id / kTasks));
      ExpectInputsDone(tasks_[id]);
      UseBlocks(tasks_[id].blocks);
      ++tasks_[id].runs;
      return tasks_[id].finished;
    });
  }

  // In pieces, so that edges also come from tasks that are running or done.
  void SubmitPiece(ServiceId service, TaskId begin, TaskId end,
                   std::mt19937& random) {
    const TaskId first = mode_->FirstTaskOf(service);
    const unsigned most_inputs = random() % (kMostInputs + 1);
    std::vector<NewTask> tasks;
    std::vector<Edge> edges;
    std::vector<TaskId> held;
    for (TaskId id = begin; id < end; ++id) {
      Task& task = tasks_[id];
      task.runs = 0;
      task.finished = false;
      task.join = id + 1 < end && random() % 16 == 0;
      task.after.clear();
      for (unsigned i = 0; id > first && i < most_inputs; ++i)
        task.after.push_back(id - 1 - random() % std::min(id - first, 40U));
      for (const TaskId from : task.after) edges.push_back({from, id});
      const auto core = static_cast<CoreId>(random() % (run_.workers + 1));
      tasks.push_back({id, core == 0 ? mode_->SubmitterSlot(service) : core - 1,
                       task.join});
      if (!task.join) held.push_back(id);
      if (task.join || run_.budget == 0) continue;
      task.blocks.count = random() % (std::min(run_.budget, 4U) + 1);
      task.blocks.first = random() % (kBlocks - task.blocks.count);
      task.blocks.mode = static_cast<cache::Mode>(random() % 2);
      mode_->Announce(id, {&task.blocks, 1});
    }
    const bool hold = random() % 4 == 0;
    mode_->Submit(service, tasks, edges, hold);
    std::ranges::shuffle(held, random);
    if (hold) mode_->Release(held);
    submitted_ += static_cast<int>(held.size());
  }

  void RunService(ServiceId service) {
    std::mt19937 random(service);
    const TaskId first = mode_->FirstTaskOf(service);
    for (int round = 0; round < run_.rounds; ++round) {
      const TaskId last = first + 1 + random() % kTasks;
      for (TaskId begin = first; begin < last;) {
        const TaskId end = std::min<TaskId>(begin + 1 + random() % 150, last);
        SubmitPiece(service, begin, end, random);
        begin = end;
      }
      for (TaskId id = first; id < last; ++id) {
        if (!tasks_[id].join)
          Work(mode_->SubmitterSlot(service), tasks_[id].finished);
      }
      for (TaskId id = first; id < last; ++id)
        EXPECT_EQ(tasks_[id].runs, tasks_[id].join ? 0 : 1);
    }
  }

  const GraphRun run_;
  std::pmr::monotonic_buffer_resource memory_;
  std::atomic<int> submitted_ = 0;
  std::array<Task, kServices * kTasks> tasks_;
  std::array<std::atomic<BlockState>, kBlocks> blocks_ = {};
  std::atomic<int> mover_asleep_ = 0;
  std::unique_ptr<SchedulerMode> mode_;
};

}  // namespace

int RunRandomGraphs(const GraphRun& run) {
  return std::make_unique<Graphs>(run)->Run();
}

}  // namespace sluice::nic
