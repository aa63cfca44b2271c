#include "runtime/cluster/progress_thread.h"

#include <pthread.h>

#include <algorithm>
#include <cstdlib>

#include "nic/base/clock.h"
#include "runtime/base/other_threads.h"
#include "runtime/base/system.h"
#include "runtime/base/thread_state.h"

namespace sluice::runtime {
namespace {

constexpr int kControlTag = 0;
constexpr unsigned kDataTags = 32000;
static_assert(kDataTags < Transport::kMaxTag);

constexpr int kTicksPerSecond = 4;
// In nanoseconds. Each poll in the background takes a core from its kernel.
constexpr std::int64_t kBusyPeriod = 1'000'000;
constexpr std::int64_t kQuietPeriod = 20'000'000;
constexpr std::int64_t kSpin = 20'000'000;
constexpr std::int64_t kCrowdedSpin = 10'000;
constexpr std::int64_t kLongestSleep = 1'000'000;

// By number, since this must not be a cancellation point.
void Sleep(std::int64_t nanoseconds) {
  const timespec time = {.tv_sec = 0, .tv_nsec = nanoseconds};
  syscall(SYS_nanosleep, &time, nullptr);
}

// MPI's sockets are cancellation points, and the program's thread uses them.
struct UncancellableLock {
  std::lock_guard<std::mutex> lock;
  Uncancellable uncancellable{};
};

}  // namespace

void EndJob(const std::string& why) {
  Say("sluice: " + why + "\n");
  std::_Exit(1);
}

ProgressThread::ProgressThread(Transport& transport, int patience_seconds)
    : transport_(transport),
      rank_(transport.rank()),
      size_(transport.size()),
      patience_seconds_(patience_seconds) {
  pthread_t thread = {};
  if (pthread_create(&thread, nullptr, Main, this) != 0)
    EndJob("rank " + std::to_string(rank_) + " cannot start a thread");
  pthread_detach(thread);
}

void* ProgressThread::Main(void* progress) {
  auto& self = *static_cast<ProgressThread*>(progress);
  std::int64_t period = kBusyPeriod;
  for (std::int64_t slept = 0; !self.is_finished_; slept += period) {
    if (slept * kTicksPerSecond >= 1'000'000'000) {
      slept = 0;
      self.Tick();
    }
    period = self.is_busy_.exchange(false)
                 ? kBusyPeriod
                 : std::min(period + (period / 8), kQuietPeriod);
    Sleep(period);
    if (const std::unique_lock lock(self.mutex_, std::try_to_lock); lock)
      self.Progress();
  }
  return nullptr;
}

void ProgressThread::Tick() {
  // MPI's threads would keep the process alive.
  if (rank_ == 0 && HaveProgramThreadsEnded()) std::exit(0);
  for (int peer = 0; peer < size_; ++peer) {
    if ((peer == 0) == (rank_ == 0)) continue;
    if (patience_seconds_ > 0 &&
        ++silence_[peer] > patience_seconds_ * kTicksPerSecond) {
      EndJob("rank " + std::to_string(peer) + " is lost: rank " +
             std::to_string(rank_) + " has not heard from it for " +
             std::to_string(patience_seconds_) + " s, so the job ends");
    }
    wants_beat_ |= Only(peer);
  }
}

void ProgressThread::Start(const DataMessagePtr& message, int tag,
                           bool is_outgoing) {
  std::byte* const data = message->bytes.data();
  const auto size = static_cast<int>(message->bytes.size());
  message->ticket = is_outgoing
                        ? transport_.Send(message->peer, tag, data, size)
                        : transport_.Receive(message->peer, tag, data, size);
  under_way_.push_back(message);
  if (size > 0) is_busy_ = true;
}

void ProgressThread::Post(int peer, Message bytes) {
  const auto message = std::make_shared<DataMessage>(peer, std::move(bytes));
  const UncancellableLock lock{std::lock_guard(mutex_)};
  Start(message, kControlTag, /*is_outgoing=*/true);
}

void ProgressThread::Send(const DataMessagePtr& message, unsigned number) {
  const UncancellableLock lock{std::lock_guard(mutex_)};
  Start(message, 1 + static_cast<int>(number % kDataTags), true);
}

void ProgressThread::Receive(const DataMessagePtr& message, unsigned number) {
  const UncancellableLock lock{std::lock_guard(mutex_)};
  Start(message, 1 + static_cast<int>(number % kDataTags), false);
}

// An empty control message is a heartbeat.
bool ProgressThread::Progress() {
  for (RankSet peers = wants_beat_.exchange(0); peers != 0; peers &= peers - 1)
    Start(std::make_shared<DataMessage>(std::countr_zero(peers)), kControlTag,
          true);
  int peer = 0;
  for (int size = 0; transport_.Probe(kControlTag, peer, size);) {
    const auto message = std::make_shared<DataMessage>(peer, Message(size));
    Start(message, kControlTag, /*is_outgoing=*/false);
    silence_[peer] = 0;
    if (size > 0) inbox_.push_back(message);
  }
  bool has_finished = false;
  std::erase_if(under_way_, [&](const DataMessagePtr& message) {
    if (!transport_.IsDone(message->ticket, message->peer)) return false;
    has_finished |= !message->bytes.empty();
    message->is_done = true;
    return true;
  });
  if (!under_way_.empty()) is_busy_ = true;
  return has_finished;
}

bool ProgressThread::Poll() {
  const UncancellableLock lock{std::lock_guard(mutex_)};
  return Progress();
}

void ProgressThread::Idle(std::int64_t& since) {
  if (Poll()) {
    since = 0;
    return;
  }
  const std::int64_t now = nic::Now();
  if (since == 0) since = now;
  if (now - since > (is_crowded_ ? kCrowdedSpin : kSpin))
    Sleep(std::min((now - since) / 64, kLongestSleep));
}

std::optional<ProgressThread::ControlMessage> ProgressThread::Collect() {
  const std::lock_guard lock(mutex_);
  if (inbox_.empty() || !inbox_.front()->is_done) return std::nullopt;
  ControlMessage control = {inbox_.front()->peer,
                            std::move(inbox_.front()->bytes)};
  inbox_.pop_front();
  return control;
}

ProgressThread::ControlMessage ProgressThread::AwaitControl() {
  for (std::int64_t since = 0;; Idle(since)) {
    if (std::optional<ControlMessage> control = Collect())
      return *std::move(control);
  }
}

void ProgressThread::Finish() {
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
  mutex_.lock();
  Progress();
  transport_.Finish();
  is_finished_ = true;
}

}  // namespace sluice::runtime
