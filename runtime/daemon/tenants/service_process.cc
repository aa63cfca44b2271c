#include "runtime/daemon/tenants/service_process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <thread>
#include <tuple>

#include "nic/base/clock.h"
#include "runtime/daemon/tenants/service_page.h"

namespace sluice::daemon {
namespace {

using Init = long (*)();
using Function = void (*)(long rows, void* const* tensors);

constexpr unsigned kSecondsToFlush = 2;
constexpr rlim_t kLeastStack = rlim_t{8} << 20;
constexpr rlim_t kUnlimitedStack = rlim_t{1} << 30;

class QueueThread {
 public:
  QueueThread(ServicePage& page, int queue, Function function)
      : page_(page),
        layout_(page.layout),
        index_(queue),
        queue_(page.queues[queue]),
        function_(function) {}

  [[noreturn]] void Run() {
    for (std::uint32_t done = 0;;) {
      Move();
      AwaitTurn(done);
      Move();
      ServicePage::Turn& turn = queue_.turns[done % ServicePage::kTurns];
      turn.start.store(nic::Now(), std::memory_order_relaxed);
      RunTurn(reinterpret_cast<std::byte*>(&page_) +
                  ServicePage::SlotOffset(layout_, index_, done),
              turn);
      turn.end.store(nic::Now(), std::memory_order_relaxed);
      // The daemon sets wants_bell and then reads this.
      queue_.done = ++done;
      if (page_.wants_bell && page_.wants_bell.exchange(false))
        eventfd_write(kBellDescriptor, 1);
    }
  }

 private:
  void Move() {
    const int cpu = queue_.cpu.load(std::memory_order_relaxed);
    if (cpu != cpu_) runtime::RunOn(cpu_ = cpu);
  }

  // It yields as it polls, since the daemon's threads may need this CPU.
  void AwaitTurn(std::uint32_t done) {
    for (Nanos since = nic::Now(); queue_.posted == done;) {
      if (nic::Now() - since < queue_.linger.load(std::memory_order_relaxed)) {
        sched_yield();
        continue;
      }
      queue_.bell.Prepare();
      if (queue_.posted == done) queue_.bell.Sleep();
      since = nic::Now();
    }
  }

  // Outputs start as zeros, so that no request sees another's.
  void RunTurn(std::byte* slot, ServicePage::Turn& turn) const {
    const std::uint32_t rows = turn.rows.load(std::memory_order_relaxed);
    const std::uint32_t each = layout_.takes_rows ? rows : 1;
    std::array<void*, kMaxTensors> tensors;
    for (std::uint32_t row = 0; row < rows; row += each) {
      if (row != 0) turn.call.store(row, std::memory_order_relaxed);
      for (int i = 0; i < layout_.tensors; ++i) {
        const Layout::Place& place = layout_.places[i];
        tensors[i] = slot + place.offset + row * place.stride;
        if (place.is_output) std::memset(tensors[i], 0, place.BytesFor(each));
      }
      function_(each, tensors.data());
    }
  }

  ServicePage& page_;
  const Layout layout_;
  const int index_;
  ServicePage::Queue& queue_;
  const Function function_;
  int cpu_ = -1;
};

// Without a limit on the stack, glibc would give a thread only 2 MiB. This asks
// for as much as the runtime's workers have, or what can be had.
int StartThread(std::unique_ptr<QueueThread> queue) {
  rlimit limit = {};
  getrlimit(RLIMIT_STACK, &limit);
  const auto run = [](void* thread) -> void* {
    static_cast<QueueThread*>(thread)->Run();
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_t thread = {};
  int error = EAGAIN;
  for (rlim_t bytes = limit.rlim_cur == RLIM_INFINITY
                          ? kUnlimitedStack
                          : std::max(limit.rlim_cur, kLeastStack);
       error == EAGAIN && bytes >= kLeastStack; bytes /= 2) {
    pthread_attr_setstacksize(&attributes, bytes);
    error = pthread_create(&thread, &attributes, run, queue.get());
  }
  pthread_attr_destroy(&attributes);
  if (error == 0) std::ignore = queue.release();
  return error;
}

// A thread may be in the function, so no exit handler may run.
[[noreturn]] void EndWithDaemon() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  char byte = 0;
  while (read(kControlDescriptor, &byte, 1) < 0 && errno == EINTR) {
  }
  std::thread([] {
    sleep(kSecondsToFlush);
    std::_Exit(0);
  }).detach();
  std::fflush(nullptr);
  std::_Exit(0);
}

// If the folder is gone, the process works in one that has been removed too. In
// any other, a relative path might name the wrong file. Returns the problem.
std::string Enter(const char* folder, const char* library) {
  if (chdir(folder) == 0) return "";
  std::string problem =
      std::string("cannot enter ") + folder + ": " + std::strerror(errno);
  std::string empty = std::string(library) + ".XXXXXX";
  if (mkdtemp(empty.data()) == nullptr) return problem;
  const bool has_entered = chdir(empty.c_str()) == 0;
  rmdir(empty.c_str());
  if (!has_entered) return problem;
  std::printf("warning: %s; relative paths will find no file\n",
              problem.c_str());
  return "";
}

ServicePage* MapPage() {
  struct stat status = {};
  if (fstat(kPageDescriptor, &status) != 0) return nullptr;
  void* page = mmap(nullptr, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED,
                    kPageDescriptor, 0);
  close(kPageDescriptor);
  return page == MAP_FAILED ? nullptr : static_cast<ServicePage*>(page);
}

}  // namespace

std::string RunService(const char* library, const char* folder) {
  ServicePage* page = MapPage();
  if (page == nullptr || page->version != ServicePage::kVersion)
    return "only a sluiced of the same version can start this program";
  // The programs that a service starts are no tenants.
  unsetenv("SLUICE_LEASE");
  for (const int fd : {kControlDescriptor, kBellDescriptor})
    fcntl(fd, F_SETFD, FD_CLOEXEC);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  std::thread(EndWithDaemon).detach();
  if (std::string problem = Enter(folder, library); !problem.empty())
    return problem;
  void* handle = dlopen(library, RTLD_NOW);
  if (handle == nullptr) return dlerror();
  const auto init = reinterpret_cast<Init>(dlsym(handle, kInitSymbol));
  const auto function = reinterpret_cast<Function>(dlsym(handle, kCallSymbol));
  if (init == nullptr || function == nullptr)
    return "the library was not built by 'sluice load'";
  if (const long result = init(); result != 0)
    return "the init function returned " + std::to_string(result);
  // They inherit the floating-point modes that init has left. This thread
  // serves the first queue, since it has init's thread-local variables.
  for (int queue = 1; queue < page->queue_count; ++queue) {
    const int error =
        StartThread(std::make_unique<QueueThread>(*page, queue, function));
    if (error != 0)
      return std::string("cannot start a thread: ") + std::strerror(error);
  }
  if (write(kControlDescriptor, "", 1) != 1) return "the daemon has gone";
  QueueThread(*page, 0, function).Run();
}

}  // namespace sluice::daemon
