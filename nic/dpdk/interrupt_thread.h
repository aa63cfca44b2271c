// Control over the EAL's interrupt thread.
//
// When a memif peer leaves, that thread unmaps the port's rings, even while
// another is polling them, which crashes the process. So it is kept waiting in
// an alarm's callback, and runs only while the poller waits for it.
#ifndef SLUICE_NIC_DPDK_INTERRUPT_THREAD_H_
#define SLUICE_NIC_DPDK_INTERRUPT_THREAD_H_

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace sluice::nic {

class InterruptGate {
 public:
  // Returns once the interrupt thread is held.
  InterruptGate() { Open(std::chrono::microseconds(1)); }
  InterruptGate(const InterruptGate&) = delete;
  InterruptGate& operator=(const InterruptGate&) = delete;
  ~InterruptGate();

  // Lets it run for about this long, and returns once it is held again.
  void Open(std::chrono::microseconds time);

 private:
  static void OnAlarm(void* gate);

  std::mutex mutex_;
  std::condition_variable changed_;
  // The thread is held while it has arrived more often than it was let go.
  int arrivals_ = 0;
  int releases_ = 0;
  int departures_ = 0;
};

// Ends the interrupt thread for good. Ports go on as they are, and no thread of
// the EAL's can keep the process alive.
void EndInterruptThread();

}  // namespace sluice::nic

#endif  // SLUICE_NIC_DPDK_INTERRUPT_THREAD_H_
