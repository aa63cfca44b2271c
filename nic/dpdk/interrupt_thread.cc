#include "nic/dpdk/interrupt_thread.h"

#include <pthread.h>
#include <rte_alarm.h>

#include <future>

namespace sluice::nic {

InterruptGate::~InterruptGate() {
  std::unique_lock lock(mutex_);
  releases_ = arrivals_;
  changed_.notify_all();
  changed_.wait(lock, [this] { return departures_ == arrivals_; });
}

void InterruptGate::Open(std::chrono::microseconds time) {
  std::unique_lock lock(mutex_);
  releases_ = arrivals_;
  changed_.notify_all();
  // An alarm that was due already would give the thread no time for the rest.
  changed_.wait(lock, [this] { return departures_ == arrivals_; });
  if (rte_eal_alarm_set(time.count(), OnAlarm, this) != 0) return;
  changed_.wait(lock, [this] { return arrivals_ > releases_; });
}

void InterruptGate::OnAlarm(void* gate) {
  auto& self = *static_cast<InterruptGate*>(gate);
  std::unique_lock lock(self.mutex_);
  ++self.arrivals_;
  self.changed_.notify_all();
  self.changed_.wait(lock, [&] { return self.releases_ == self.arrivals_; });
  ++self.departures_;
  self.changed_.notify_all();
}

void EndInterruptThread() {
  std::promise<pthread_t> thread;
  const auto leave = [](void* promise) {
    static_cast<std::promise<pthread_t>*>(promise)->set_value(pthread_self());
    pthread_exit(nullptr);
  };
  std::future<pthread_t> ending = thread.get_future();
  if (rte_eal_alarm_set(1, leave, &thread) == 0)
    pthread_join(ending.get(), nullptr);
}

}  // namespace sluice::nic
