// Taking a core back must cost no system call while nothing changes. So the
// daemon leases cores to a tenant process through this shared page. It keeps
// its own copy of all that it writes here, so a tenant can mislead only itself.
#ifndef SLUICE_RUNTIME_WORKERS_LEASE_PAGE_H_
#define SLUICE_RUNTIME_WORKERS_LEASE_PAGE_H_

#include <linux/futex.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <cstdint>
#include <ctime>

#include "nic/core/types.h"

namespace sluice::runtime {

inline constexpr std::uint32_t kLeaseVersion = 1;

// Pins a thread, by default the caller's.
inline void RunOn(int cpu, pid_t thread = 0) {
  cpu_set_t one = {};
  CPU_SET(cpu, &one);
  sched_setaffinity(thread, sizeof one, &one);
}

// Lets threads of one process sleep until another process has news. A sleeper
// calls Prepare, looks for news, and then calls Sleep. A waker writes its news
// and then calls Ring. All of these are sequentially consistent.
class Doorbell {
 public:
  void Prepare() { awaited_ = 1; }
  void Sleep(const timespec* limit = nullptr) {
    syscall(SYS_futex, &awaited_, FUTEX_WAIT, 1, limit);
  }
  void Ring() {
    if (is_awaited() && awaited_.exchange(0) != 0)
      syscall(SYS_futex, &awaited_, FUTEX_WAKE, INT_MAX);
  }
  bool is_awaited() const { return awaited_ != 0; }

 private:
  std::atomic<int> awaited_ = 0;
};

// One thread's right to run, and where.
struct alignas(128) Permit {
  std::atomic<bool> granted = false;
  // Set after `granted` is cleared or `cpu` changes. The tenant clears it.
  std::atomic<bool> changed = false;
  std::atomic<int> cpu = -1;  // Or none in particular.
  Doorbell bell;
  // The tenant counts the times that it has looked here, and its tasks.
  alignas(64) std::atomic<std::uint64_t> looks = 0;
  std::atomic<std::uint64_t> tasks = 0;
};

struct LeasePage {
  std::uint32_t version = kLeaseVersion;
  std::int32_t cores = 1;  // The daemon's.
  // Ops are cut into tasks of about this length. 0 leaves them alone.
  nic::Nanos longest_task = 0;
  // A service has a thread pinned to each core, which uses the submitter's
  // permit with that CPU. A program's threads all use the first.
  bool has_pinned_submitters = false;
  // The threads should give way at once to any other on their CPU.
  bool runs_when_idle = false;
  // The daemon has let go, and the tenant is on its own.
  std::atomic<bool> released = false;
  // How many workers an op may count on.
  std::atomic<int> helpers = 0;

  // The tenant's.
  alignas(128) std::atomic<std::uint64_t> cache_bytes_loaded = 0;
  std::atomic<std::uint64_t> cache_evictions = 0;

  std::array<Permit, nic::kMaxCores> submitters;
  std::array<Permit, nic::kMaxCores> workers;
};

// What a program sends on the daemon's socket. The answer is a Welcome, which
// carries the page's descriptor unless it is a refusal.
struct Hello {
  static constexpr std::array<char, 4> kMagic = {'S', 'L', 'C', 'E'};

  std::array<char, 4> magic = kMagic;
  std::uint32_t version = kLeaseVersion;
  std::int32_t priority = 0;
  std::int32_t threads = 1;
  std::array<char, 64> name = {};
};

struct Welcome {
  std::array<char, 128> refusal = {};
};

// One message on a Unix socket, with room for a descriptor beside it.
struct Envelope {
  Envelope(void* data, std::size_t size) : part{data, size} {
    message.msg_iov = &part;
    message.msg_iovlen = 1;
    message.msg_control = control.data();
    message.msg_controllen = control.size();
  }
  Envelope(const Envelope&) = delete;
  Envelope& operator=(const Envelope&) = delete;

  iovec part;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control = {};
  msghdr message = {};
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_WORKERS_LEASE_PAGE_H_
