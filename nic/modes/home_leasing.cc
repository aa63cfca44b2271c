// Workers whose cores are lent to another process for a while.
#include "nic/modes/home.h"

namespace sluice::nic {

void Home::Withdraw(CoreId self) {
  Lock();
  Reap();
  away_.Insert(self);
  SetPresence(self, false);
  // A thief may hold the ring for a moment.
  while (!lanes_[self]->tasks.empty()) {
    if (const TaskId task = Take(self, self); task != kNoTask)
      scheduler_.Recall(task);
  }
  DispatchAndUnlock();
  // This may have been the worker that was to stay awake for a stuck task.
  for (CoreId core = 0; core < lane_count_; ++core) {
    if (!lanes_[core]->tasks.empty()) return WakeOneWorker();
  }
}

void Home::Rejoin(CoreId self) {
  Lock();
  Reap();
  away_.Erase(self);
  SetPresence(self, true);
  DispatchAndUnlock();
}

void Home::SetPresence(CoreId core, bool present) {
  const auto change = [&](CoreSet cores) {
    present ? cores.Insert(core) : cores.Erase(core);
    return cores;
  };
  cores_ = change(cores_);
  for (ServiceId id = 0; id < lane_count_ - config_.workers; ++id) {
    if (!scheduler_.cores(id).empty())
      scheduler_.SetService(id, kPriority, change(scheduler_.cores(id)));
  }
}

}  // namespace sluice::nic
