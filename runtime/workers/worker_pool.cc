#include "runtime/workers/worker_pool.h"

#include <algorithm>
#include <bit>
#include <csignal>
#include <utility>

#include "nic/base/clock.h"
#include "nic/modes/offload.h"
#include "placement/cpu/cost_model.h"
#include "runtime/base/loaded_objects.h"
#include "runtime/base/own_stack.h"
#include "runtime/card/open_card.h"

namespace sluice::runtime {
namespace {

// Reading the topology takes 5 ms, and longer on a larger machine.
constexpr std::int64_t kPinAfterNanoseconds = 400'000'000;
constexpr std::int64_t kPinAfterPerCpu = 10'000'000;
constexpr std::int64_t kFollowEveryNanoseconds = 500'000;

// glibc takes a thread's copy of every thread-local variable out of its stack.
std::size_t StackSize() {
  std::size_t size = sluice_stack_bytes();
  ForEachObject([&](const dl_phdr_info& object) {
    for (const auto& header : HeadersOf(object)) {
      if (header.p_type == PT_TLS) size += header.p_memsz;
    }
  });
  return size;
}

class WorkerAttributes {
 public:
  explicit WorkerAttributes(const cpu_set_t& allowed) {
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS})
      sigdelset(&blocked, fault);
    pthread_attr_init(&attributes_);
    valid_ = pthread_attr_setstacksize(&attributes_, StackSize()) == 0 &&
             pthread_attr_setsigmask_np(&attributes_, &blocked) == 0;
    // The creating thread may have bound itself to one CPU.
    if (CPU_COUNT(&allowed) > 0)
      pthread_attr_setaffinity_np(&attributes_, sizeof allowed, &allowed);
  }
  WorkerAttributes(const WorkerAttributes&) = delete;
  WorkerAttributes& operator=(const WorkerAttributes&) = delete;
  ~WorkerAttributes() { pthread_attr_destroy(&attributes_); }

  bool Start(pthread_t& thread, void* (*main)(void*), void* argument) const {
    return valid_ && pthread_create(&thread, &attributes_, main, argument) == 0;
  }

 private:
  pthread_attr_t attributes_;
  bool valid_;
};

// Whether the scheduler runs on one of this machine's CPUs, beside the workers.
bool SchedulerTakesCpu(const Options& options) {
  return options.nic != NicMode::kEmbedded &&
         (options.card_address.empty() || options.card_address[0] == '/');
}

int CountWorkers(int threads, const Options& options) {
  const bool gives_way =
      !options.workers && threads > 2 && SchedulerTakesCpu(options);
  return threads - (gives_way ? 2 : 1);
}

cpu_set_t ServerCpus(const cpu_set_t& allowed, int threads,
                     const Options& options) {
  if (options.nic != NicMode::kDedicated || CPU_COUNT(&allowed) <= threads)
    return allowed;
  int last = CPU_SETSIZE - 1;
  while (!CPU_ISSET(last, &allowed)) --last;
  cpu_set_t one = {};
  CPU_SET(last, &one);
  return one;
}

cpu_set_t WorkerCpus(cpu_set_t allowed, const cpu_set_t& server) {
  if (!CPU_EQUAL(&allowed, &server)) CPU_XOR(&allowed, &allowed, &server);
  return allowed;
}

// A submitter's table must hold an op's tasks and its join. A lease cuts an op
// into up to kMaxTasks, however few the threads are.
unsigned CountSlots(int threads, bool is_leased) {
  return std::clamp(std::bit_ceil(64U * threads),
                    is_leased ? 4U * placement::kMaxTasks : 256U, 2048U);
}

}  // namespace

WorkerPool::WorkerPool(int threads, const cpu_set_t& allowed,
                       const Options& options, nic::RelayCounts& card,
                       Lease* lease)
    : lease_(lease),
      workers_(CountWorkers(threads, options)),
      tasks_per_submitter_(CountSlots(threads, lease != nullptr)),
      server_cpus_(ServerCpus(allowed, workers_ + 1, options)),
      allowed_(WorkerCpus(allowed, server_cpus_)),
      mode_(MakeMode(options, allowed, card)) {}

nic::EmbeddedMode& WorkerPool::MakeMode(const Options& options,
                                        const cpu_set_t& allowed,
                                        nic::RelayCounts& card) {
  const nic::SchedulerMode::Config config = {
      .workers = workers_,
      .tasks_per_service = tasks_per_submitter_,
      .edges_per_service = kEdgesPerSubmitter,
      .oversubscribed =
          workers_ + (SchedulerTakesCpu(options) ? 2 : 1) > CPU_COUNT(&allowed),
      .fetch_worker = [this] {
        return lease_ != nullptr && lease_->FetchWorker();
      }};
  if (options.nic == NicMode::kDedicated)
    return *(dedicated_ =
                 arena_.New<nic::DedicatedMode>(config, arena_.resource()));
  if (options.nic == NicMode::kOffload) {
    if (nic::Relay* relay = OpenCard(options.card_address, allowed, card))
      return *arena_.New<nic::OffloadMode>(config, *relay, arena_.resource());
  }
  return *arena_.New<nic::EmbeddedMode>(config, arena_.resource());
}

std::optional<SubmitterSlot> WorkerPool::AddSubmitter() {
  const std::lock_guard lock(mutex_);
  const std::optional<nic::ServiceId> service = mode_.AddService();
  if (!service) return std::nullopt;
  Task* tasks = std::pmr::polymorphic_allocator<Task>(arena_.resource())
                    .allocate(tasks_per_submitter_);
  std::uninitialized_value_construct_n(tasks, tasks_per_submitter_);
  tasks_[*service] = tasks;
  return SubmitterSlot{.service = *service,
                       .tasks = {tasks, tasks_per_submitter_}};
}

int WorkerPool::Occupy(const SubmitterSlot& submitter) {
  const std::lock_guard lock(mutex_);
  if (occupied_++ == 0) {
    if (dedicated_ != nullptr) StartServer();
    StartWorkers();
  }
  mode_.SetWorkers(submitter.service, running_);
  return running_;
}

void WorkerPool::Vacate() {
  const std::lock_guard lock(mutex_);
  if (--occupied_ > 0) return;
  stopping_ = true;
  for (nic::CoreId core = 0; core < running_; ++core) {
    if (lease_ != nullptr) lease_->Interrupt(core);
    mode_.Wake(core);
  }
  for (; running_ > 0; --running_)
    pthread_join(threads_[running_ - 1], nullptr);
  if (server_) {
    dedicated_->WakeServer();
    pthread_join(*std::exchange(server_, std::nullopt), nullptr);
  }
  stopping_ = false;
}

void WorkerPool::PinIfDue(std::int64_t now) {
  if (now < pin_at_.load(std::memory_order_relaxed)) return;
  const std::lock_guard lock(mutex_);
  if (now < pin_at_) return;
  if (!shares_) {
    const Uncancellable uncancellable;  // hwloc reads files.
    shares_ = CpuShares::Divide(allowed_, running_ + 1);
    if (!shares_) {
      pin_at_ = INT64_MAX;
      return;
    }
    free_share_ = shares_->ShareOf(sched_getcpu()).value_or(0);
    for (int worker = 0; worker < running_; ++worker) {
      Pin(worker, shares_->Nearest(free_share_, worker + 1, running_ + 1));
    }
  }
  pin_at_ = now + kFollowEveryNanoseconds;
  const int here = shares_->ShareOf(sched_getcpu()).value_or(free_share_);
  // Several threads of the program would chase the workers about.
  if (here == free_share_ || occupied_ > 1) return;
  Pin(worker_on_share_[here], std::exchange(free_share_, here));
}

// A worker that cannot be pinned runs where it did.
void WorkerPool::Pin(int worker, int share) {
  worker_on_share_[share] = worker;
  const cpu_set_t cpus = shares_->CpusOf(share);
  pthread_setaffinity_np(threads_[worker], sizeof cpus, &cpus);
}

void WorkerPool::Work(nic::CoreId core, const std::atomic<bool>& until) {
  mode_.Work(core, until, [&](nic::TaskId id) -> std::atomic<bool>& {
    Task& task = tasks_[id / tasks_per_submitter_][id % tasks_per_submitter_];
    if (lease_ != nullptr)
      lease_->BeginTask(core < workers_ ? core : nic::kNoCore);
    task.Run(core);
    return task.finished;
  });
}

void* WorkerPool::WorkerMain(void* start) {
  const Start own = *static_cast<Start*>(start);
  WorkerPool& pool = *own.pool;
  const auto work = [&](const std::atomic<bool>& until) {
    pool.Work(own.core, until);
  };
  if (pool.lease_ == nullptr) {
    work(pool.stopping_);
  } else {
    pool.lease_->RunWorker(pool.mode_, own.core, pool.stopping_, work);
  }
  return nullptr;
}

void* WorkerPool::ServerMain(void* pool) {
  auto& self = *static_cast<WorkerPool*>(pool);
  pthread_setname_np(pthread_self(), "sluice-dispatch");
  self.dedicated_->Serve(self.stopping_);
  return nullptr;
}

void WorkerPool::StartServer() {
  if (WorkerAttributes(server_cpus_).Start(server_.emplace(), ServerMain, this))
    return;
  server_.reset();
  std::exchange(dedicated_, nullptr)->ForgoServer();
}

void WorkerPool::StartWorkers() {
  const WorkerAttributes attributes(allowed_);
  for (; running_ < workers_; ++running_) {
    starts_[running_] = {.pool = this, .core = running_};
    if (!attributes.Start(threads_[running_], WorkerMain, &starts_[running_]))
      break;
    pthread_setname_np(threads_[running_], "sluice-worker");
  }
  shares_.reset();
  const int cpus = CPU_COUNT(&allowed_);
  pin_at_ = running_ > 0 && running_ < cpus && lease_ == nullptr
                ? nic::Now() + kPinAfterNanoseconds + kPinAfterPerCpu * cpus
                : INT64_MAX;
}

}  // namespace sluice::runtime
