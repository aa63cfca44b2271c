// Sleeping on a word. Unlike the C library's waits, these are no cancellation
// points.
#ifndef SLUICE_NIC_BASE_FUTEX_H_
#define SLUICE_NIC_BASE_FUTEX_H_

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <ctime>

namespace sluice::nic {

// Sleeps if the word holds `value`, and may return early.
inline void FutexWait(std::atomic<int>& word, int value,
                      const timespec* limit = nullptr) {
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, limit);
}

inline void FutexWake(std::atomic<int>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1);
}

}  // namespace sluice::nic

#endif  // SLUICE_NIC_BASE_FUTEX_H_
