#include "runtime/workers/lease.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "nic/base/clock.h"
#include "runtime/base/daemon_socket.h"
#include "runtime/base/thread_state.h"

namespace sluice::runtime {
namespace {

// Out of the way of the numbers that the program would get without a daemon.
constexpr int kLowestDescriptor = 500;
constexpr std::chrono::seconds kAnswerWithin(30);
constexpr timespec kCheckDaemonEvery = {.tv_sec = 0, .tv_nsec = 100'000'000};
constexpr unsigned kLooksPerCheck = 1024;
constexpr nic::Nanos kMoveAtMostEvery = 1'000'000;

// Unlike poll, this is no cancellation point.
bool HasHungUp(int connection) {
  pollfd watched = {.fd = connection, .events = POLLRDHUP, .revents = 0};
  timespec at_once = {};
  return syscall(SYS_ppoll, &watched, 1, &at_once, nullptr, 0) > 0;
}

}  // namespace

std::optional<std::string> Lease::Open(const Options& options, int threads,
                                       const cpu_set_t& allowed) {
  if (options.nic != NicMode::kEmbedded) {
    return "an attached program keeps the embedded mode; give --nic to sluiced "
           "instead";
  }
  allowed_ = allowed;
  int memory = options.lease_descriptor;
  if (memory < 0) {
    if (auto problem = Attach(options, threads, memory)) return problem;
  }
  void* page = mmap(nullptr, sizeof(LeasePage), PROT_READ | PROT_WRITE,
                    MAP_SHARED, memory, 0);
  if (page == MAP_FAILED)
    return std::string("cannot map the daemon's lease: ") +
           std::strerror(errno);
  close(memory);
  page_ = static_cast<LeasePage*>(page);
  if (page_->version != kLeaseVersion)
    return "the daemon is of another version of Sluice; restart it";
  const sched_param none = {};
  if (page_->runs_when_idle) sched_setscheduler(0, SCHED_IDLE, &none);
  return std::nullopt;
}

std::optional<std::string> Lease::Attach(const Options& options, int threads,
                                         int& memory) {
  std::string problem;
  const std::string path =
      options.socket_path.empty() ? DefaultSocket() : options.socket_path;
  connection_ = ConnectToDaemon(path, problem);
  if (connection_ < 0) return problem;
  if (const int high = fcntl(connection_, F_DUPFD_CLOEXEC, kLowestDescriptor);
      high >= 0) {
    close(connection_);
    connection_ = high;
  }
  Hello hello = {.priority = options.priority, .threads = threads};
  std::string_view(program_invocation_short_name)
      .copy(hello.name.data(), hello.name.size() - 1);
  Welcome welcome;
  Envelope answer(&welcome, sizeof welcome);
  if (send(connection_, &hello, sizeof hello, MSG_NOSIGNAL) != sizeof hello ||
      !AwaitAnswer(connection_, kAnswerWithin) ||
      recvmsg(connection_, &answer.message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) !=
          sizeof welcome) {
    return "the daemon on " + path + " does not answer; see its log";
  }
  const cmsghdr* rights = CMSG_FIRSTHDR(&answer.message);
  welcome.refusal.back() = '\0';
  if (rights == nullptr)
    return std::string("the daemon refuses: ") + welcome.refusal.data();
  std::memcpy(&memory, CMSG_DATA(rights), sizeof memory);
  return std::nullopt;
}

void Lease::Disown() const {
  // The program may have closed it, and used its number again.
  if (connection_ >= 0 && !is_released()) close(connection_);
}

int Lease::Width(int threads) const {
  if (is_released()) return threads;
  return std::clamp(page_->helpers.load(std::memory_order_relaxed) + 1, 1,
                    threads);
}

void Lease::ReportCache(std::uint64_t bytes_loaded, std::uint64_t evictions) {
  if (bytes_loaded == 0) return;
  page_->cache_bytes_loaded.store(bytes_loaded, std::memory_order_relaxed);
  page_->cache_evictions.store(evictions, std::memory_order_relaxed);
}

Permit& Lease::FindPermit(int cpu) {
  for (int slot = 1; page_->has_pinned_submitters && slot < page_->cores;
       ++slot) {
    if (page_->submitters[slot].cpu.load(std::memory_order_relaxed) == cpu)
      return page_->submitters[slot];
  }
  return page_->submitters[0];
}

Permit& Lease::AwaitPermit() {
  const int here = sched_getcpu();
  Permit& permit = FindPermit(here);
  if (is_released()) return permit;
  Count(permit.looks);
  if (permit.looks.load(std::memory_order_relaxed) % kLooksPerCheck == 0) {
    const SavedState state;
    ReleaseIfAlone();
  }
  if (!permit.granted.load(std::memory_order_relaxed)) {
    const SavedState state;
    Park(permit, false);
  }
  const int cpu = permit.cpu.load(std::memory_order_relaxed);
  if (!page_->has_pinned_submitters && cpu != here && IsAllowed(cpu))
    MoveSubmitter(cpu);
  return permit;
}

// The thread keeps its own mask, which the program and its children can see.
// A program with several busy threads is left to spread them as Linux likes.
void Lease::MoveSubmitter(int cpu) {
  const nic::Nanos now = nic::Now();
  if (now - moved_at_.load(std::memory_order_relaxed) < kMoveAtMostEvery)
    return;
  moved_at_.store(now, std::memory_order_relaxed);
  const SavedState state;
  cpu_set_t own = {};
  if (gettid() != getpid() || sched_getaffinity(0, sizeof own, &own) != 0 ||
      !CPU_ISSET(cpu, &own)) {
    return;
  }
  RunOn(cpu);
  sched_setaffinity(0, sizeof own, &own);
}

bool Lease::ReleaseIfAlone() {
  if (connection_ < 0 || !HasHungUp(connection_)) return false;
  page_->released = true;
  for (int worker = 0; worker < page_->cores; ++worker) Interrupt(worker);
  return true;
}

void Lease::Park(Permit& permit, const std::atomic<bool>& stopping) {
  for (bool slept = false;; slept = true) {
    permit.bell.Prepare();
    if (permit.granted || page_->released || stopping) return;
    if (slept && ReleaseIfAlone()) return;
    permit.bell.Sleep(connection_ >= 0 ? &kCheckDaemonEvery : nullptr);
  }
}

void Lease::Place(int cpu) {
  if (IsAllowed(cpu)) return RunOn(cpu);
  sched_setaffinity(0, sizeof allowed_, &allowed_);
}

bool Lease::FetchWorker() {
  for (int worker = 0; worker < page_->cores && !is_released(); ++worker) {
    Worker& own = workers_[worker];
    Worker::State working = Worker::kWorking;
    if (page_->workers[worker].granted.load(std::memory_order_relaxed) ||
        own.state.load(std::memory_order_relaxed) != working ||
        !own.state.compare_exchange_strong(working, Worker::kMoving)) {
      continue;
    }
    const SavedState state;
    if (const int here = sched_getcpu(); IsAllowed(here))
      RunOn(here, own.thread);
    own.state = Worker::kFetched;
    return true;
  }
  return false;
}

// A worker that has been fetched goes back to `cpu`.
void Lease::Leave(nic::CoreId worker, int cpu) {
  std::atomic<Worker::State>& state = workers_[worker].state;
  Worker::State working = Worker::kWorking;
  if (state.compare_exchange_strong(working, Worker::kAway) ||
      working == Worker::kAway) {
    return;
  }
  while (state != Worker::kFetched) sched_yield();
  state = Worker::kAway;
  Place(cpu);
}

bool Lease::AwaitTurn(nic::EmbeddedMode& mode, nic::CoreId worker,
                      const std::atomic<bool>& stopping, int& cpu) {
  Permit& permit = page_->workers[worker];
  permit.changed = false;
  const bool withdraws = !permit.granted && !page_->released;
  if (withdraws) mode.Withdraw(worker);
  Leave(worker, cpu);
  if (withdraws) {
    do {
      Park(permit, stopping);
      permit.changed = false;
    } while (!permit.granted && !page_->released && !stopping);
    mode.Rejoin(worker);
  }
  const int wanted = page_->released ? -1 : permit.cpu.load();
  if (std::exchange(cpu, wanted) != wanted) Place(wanted);
  if (stopping) return false;
  workers_[worker].state = Worker::kWorking;
  return true;
}

void Lease::Interrupt(nic::CoreId worker) {
  page_->workers[worker].changed = true;
  page_->workers[worker].bell.Ring();
}

}  // namespace sluice::runtime
