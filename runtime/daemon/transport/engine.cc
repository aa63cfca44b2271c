#include "runtime/daemon/transport/engine.h"

#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include <algorithm>
#include <random>

#include "absl/strings/str_cat.h"
#include "nic/base/clock.h"
#include "runtime/daemon/base/scheduling.h"
#include "runtime/daemon/transport/ports.h"

namespace sluice::daemon {
namespace {

// After work, a thread that may spin does so for this long.
constexpr Nanos kSpinFor = 2'000'000;
// No frame wakes a thread, so with ports it naps, the longer the quieter.
constexpr Nanos kShortestNap = 50'000;
constexpr Nanos kLongestNap = 20'000'000;
constexpr int kQuietPerNap = 64;
// Beside ports, a spinning thread asks the kernel for datagrams this often.
constexpr Nanos kEnginePoll = 100'000;
constexpr int kFirstUdpPort = 9000;
// The key of every event but a datagram's, whose key is its port.
constexpr int kBell = 0;

int OwnCpu(const Config& config) {
  const bool polls =
      config.mode == Mode::kDedicated || Ports::AreWanted(config);
  return polls && config.cpus.size() > 2 ? config.cpus.back() : -1;
}

std::unique_ptr<RequestMode> MakeMode(const Config& config, Ports* ports,
                                      int cores) {
  std::unique_ptr<RequestMode> local = MakeLocalMode(config.queue_limit);
  if (ports == nullptr || ports->card() == nullptr) return local;
  return MakeCardMode(*ports->card(), std::random_device()(), cores,
                      std::move(local));
}

// A bell is never read, since each write is an edge. A UDP socket that is
// opened again is there already.
bool AddEvent(int epoll, int fd, int key) {
  epoll_event event = {.events = EPOLLIN | EPOLLET, .data = {.fd = key}};
  return epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) == 0 || errno == EEXIST;
}

void AnswerAll(std::vector<Call*>& calls) {
  for (Call* call : calls) call->Answer();
  calls.clear();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> Engine::Start(const Config& config) {
  absl::StatusOr<std::unique_ptr<Ports>> ports = nullptr;
  if (Ports::AreWanted(config)) ports = Ports::Open(config);
  SLUICE_TRY(ports.status());
  std::unique_ptr<Engine> engine(new Engine(config, *std::move(ports)));
  if (!AddEvent(engine->epoll_.get(), engine->wake_.get(), kBell))
    return Cannot("wait for events");
  engine->thread_ = std::thread(&Engine::Run, engine.get());
  return engine;
}

Engine::Engine(const Config& config, std::unique_ptr<Ports> ports)
    : is_dedicated_(config.mode == Mode::kDedicated),
      always_spins_(config.spins),
      own_cpu_(OwnCpu(config)),
      cpus_(config.cpus.begin(), config.cpus.end() - (own_cpu_ < 0 ? 0 : 1)),
      epoll_(epoll_create1(EPOLL_CLOEXEC)),
      wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      ports_(std::move(ports)),
      mode_(MakeMode(config, ports_.get(), static_cast<int>(cpus_.size()))),
      dispatcher_(cpus_, config.queue_limit, *mode_),
      sockets_(config.udp_address) {}

Engine::~Engine() {
  stopping_ = true;
  Wake();
  if (thread_.joinable()) thread_.join();
}

std::unique_lock<std::mutex> Engine::Lock() {
  ++waiting_;
  std::unique_lock lock(mutex_);
  --waiting_;
  return lock;
}

void Engine::Wake() { eventfd_write(wake_.get(), 1); }

void Engine::Submit(std::span<const Request> requests) {
  if (is_dedicated_) {
    {
      const std::lock_guard lock(inbox_mutex_);
      inbox_.insert(inbox_.end(), requests.begin(), requests.end());
      has_mail_ = true;
    }
    if (is_asleep_.exchange(false)) Wake();
    return;
  }
  std::unique_lock lock = Lock();
  const Nanos now = worked_at_ = nic::Now();
  dispatcher_.Collect(now);
  for (const auto& [model, call] : requests)
    dispatcher_.Submit(model, *call, now);
  // Only the engine's thread would hear a card's answer.
  misses_ticks_ |= !mode_->is_local() && is_asleep_;
  SettleAndUnlock(lock, now);
}

void Engine::With(const std::function<void(Dispatcher&, Nanos)>& body) {
  std::unique_lock lock = Lock();
  const Nanos now = nic::Now();
  dispatcher_.Collect(now);
  body(dispatcher_, now);
  SettleAndUnlock(lock, now);
}

Snapshot Engine::TakeSnapshot() {
  const std::unique_lock lock = Lock();
  return dispatcher_.TakeSnapshot();
}

absl::Status Engine::Watch(const Service& service) {
  return AddEvent(epoll_.get(), service.queues.bell_fd(), kBell)
             ? absl::OkStatus()
             : Cannot("wait for a service");
}

absl::StatusOr<int> Engine::OpenUdpPort(const std::string& model, int port) {
  const std::unique_lock lock = Lock();
  for (const auto& [number, owner] : udp_models_) {
    if (owner == model && (port == number || port == Spec::kAnyUdpPort))
      return number;
    if (port == number) {
      return absl::AlreadyExistsError(
          absl::StrCat("UDP port ", port, " belongs to ", Quote(owner)));
    }
  }
  if (ports_ == nullptr) {
    SLUICE_ASSIGN(const UdpSockets::Opened opened, sockets_.Open(model, port));
    port = opened.port;
    if (!AddEvent(epoll_.get(), opened.fd, port)) {
      absl::Status failure = Cannot("wait for datagrams");
      sockets_.Close(port);
      return failure;
    }
  } else if (port == Spec::kAnyUdpPort) {
    for (port = kFirstUdpPort; udp_models_.contains(port);) ++port;
  }
  udp_models_[port] = model;
  return port;
}

void Engine::CloseUdpPorts(const std::string& model, int kept) {
  const std::unique_lock lock = Lock();
  std::erase_if(udp_models_, [&](const auto& entry) {
    const bool closes = entry.second == model && entry.first != kept;
    if (closes) sockets_.Close(entry.first);
    return closes;
  });
}

// Acts on all changes, and answers the calls that need the lock. Returns
// whether a card had news.
bool Engine::Settle(Nanos now, std::vector<Call*>& unanswered) {
  const bool heard = dispatcher_.Dispatch(now);
  dispatcher_.TakeFinished(finished_);
  for (Call* call : finished_) {
    if (call->answers_under_lock) {
      call->Answer();
    } else {
      unanswered.push_back(call);
    }
  }
  finished_.clear();
  sockets_.Flush();
  if (ports_ != nullptr) ports_->Flush();
  mode_->Flush(now);
  return heard;
}

void Engine::SettleAndUnlock(std::unique_lock<std::mutex>& lock, Nanos now) {
  std::vector<Call*> unanswered;
  Settle(now, unanswered);
  const bool wakes = misses_ticks_ && dispatcher_.needs_ticks(now);
  if (wakes) misses_ticks_ = false;
  lock.unlock();
  if (wakes) Wake();
  AnswerAll(unanswered);
}

void Engine::SetUpThread() const {
  pthread_setname_np(pthread_self(), "sluiced-engine");
  prctl(PR_SET_TIMERSLACK, 1000UL);
  if (own_cpu_ >= 0) runtime::RunOn(own_cpu_);
  // A thread that yields to a service's thread must have as long a slice.
  if (ports_ == nullptr && !is_dedicated_ && !always_spins_)
    AskForShortSlices();
}

// Requests borrow the first core first. On it, this thread disturbs no other
// thread of a program, and needs no interrupt to wake the service's.
void Engine::KeepOffPrograms(bool keeps_off) const {
  if (own_cpu_ >= 0 || ports_ != nullptr || always_spins_) return;
  cpu_set_t cpus = {};
  for (const int cpu : std::span(cpus_).first(keeps_off ? 1 : cpus_.size()))
    CPU_SET(cpu, &cpus);
  sched_setaffinity(0, sizeof cpus, &cpus);
}

void Engine::Run() {
  SetUpThread();
  bool had_programs = false;
  std::vector<int> readable;
  std::vector<Call*> unanswered;
  while (!stopping_.load(std::memory_order_relaxed)) {
    std::unique_lock lock(mutex_);
    Nanos now = nic::Now();
    bool worked = dispatcher_.Collect(now);
    if (TakeRequests(readable, now)) {
      worked = true;
      now = nic::Now();
    }
    worked |= Settle(now, unanswered);
    if (worked) worked_at_ = now;
    const Pause pause = readable.empty() ? ChoosePause(now) : Pause{0};
    const bool has_programs = dispatcher_.has_programs();
    lock.unlock();
    AnswerAll(unanswered);
    if (std::exchange(had_programs, has_programs) != has_programs)
      KeepOffPrograms(has_programs);
    Wait(pause, now, readable);
  }
}

// Leaves in `readable` the ports that may have more.
bool Engine::TakeRequests(std::vector<int>& readable, Nanos now) {
  bool came = !readable.empty();
  std::erase_if(readable, [&](int port) {
    return !sockets_.Receive(port, dispatcher_, now);
  });
  if (ports_ != nullptr) came |= ports_->Poll(udp_models_, dispatcher_, now);
  if (!has_mail_.load(std::memory_order_relaxed)) return came;
  {
    const std::lock_guard lock(inbox_mutex_);
    mail_.swap(inbox_);
    has_mail_ = false;
  }
  for (const auto& [model, call] : mail_) dispatcher_.Submit(model, *call, now);
  mail_.clear();
  return true;
}

// A thread that shares its CPU spins only for ports, and never beside a
// program, which would have the CPU for a whole slice at each yield.
Engine::Pause Engine::ChoosePause(Nanos now) {
  const Nanos quiet = now - worked_at_;
  const bool may_spin =
      own_cpu_ >= 0 || (ports_ != nullptr && !dispatcher_.has_programs());
  misses_ticks_ = false;
  if (always_spins_ || (may_spin && quiet < kSpinFor)) {
    dispatcher_.WantBells(false);
    return {0, own_cpu_ < 0 && dispatcher_.has_requests()};
  }
  is_asleep_ = true;
  if (dispatcher_.WantBells(true) || has_mail_) return {0};
  if (ports_ != nullptr)
    return {std::clamp(quiet / kQuietPerNap, kShortestNap, kLongestNap)};
  misses_ticks_ = !dispatcher_.needs_ticks(now);
  return {misses_ticks_ ? kNever : Dispatcher::kTick};
}

void Engine::Wait(const Pause& pause, Nanos now, std::vector<int>& readable) {
  int milliseconds = 0;
  if (pause.time == 0) {
    if (pause.yields) sched_yield();
    // The mutex is not fair, and would let a spinning thread keep it.
    while (waiting_.load(std::memory_order_relaxed) != 0) sched_yield();
    if (ports_ != nullptr && now - looked_at_ < kEnginePoll) return;
    if (ports_ != nullptr && own_cpu_ < 0) sched_yield();
  } else if (ports_ != nullptr) {
    pollfd events = {.fd = epoll_.get(), .events = POLLIN, .revents = 0};
    const timespec limit = {.tv_sec = 0, .tv_nsec = pause.time};
    ppoll(&events, 1, &limit, nullptr);
  } else {
    milliseconds = pause.time == kNever ? -1 : pause.time / 1'000'000;
  }
  looked_at_ = now;
  std::array<epoll_event, 64> events;
  const int count =
      epoll_wait(epoll_.get(), events.data(), events.size(), milliseconds);
  is_asleep_.store(false, std::memory_order_relaxed);
  for (int i = 0; i < count; ++i) {
    const int port = events[i].data.fd;
    if (port != kBell && std::ranges::count(readable, port) == 0)
      readable.push_back(port);
  }
}

}  // namespace sluice::daemon
