#include "runtime/cluster/executor.h"

#include <algorithm>

#include "runtime/devices/commands.h"

namespace sluice::runtime {
namespace {

// Of the data under way in each direction.
constexpr std::size_t kMostBytes = 32 << 20;
constexpr std::size_t kMaxSpares = 128;

bool Clashes(const std::vector<Job::Use>& uses, const Interval& bytes,
             bool writes) {
  return std::ranges::any_of(uses, [&](const Job::Use& use) {
    return (writes || use.writes) && use.bounds.Overlaps(bytes);
  });
}

// A rank receives only bytes that it lacks, and sends only those that it has.
bool AreApart(const Command::Head& a, const Command::Head& b) {
  return a.step == b.step && a.kind != Command::kRun &&
         b.kind != Command::kRun &&
         (a.kind == Command::kReceive || b.kind == Command::kReceive);
}

}  // namespace

void Executor::Add(Command command) {
  Entry& entry = entries_.emplace_back(std::move(command), added_++);
  const Command::Kind kind = entry.command.head.kind;
  if (kind != Command::kRun) {
    const Intervals& bytes = entry.command.bytes;
    const Interval hull = Hull(bytes.front(), bytes.back());
    entry.uses.push_back({image_.PlaceOf(hull), kind != Command::kSend});
    if (is_root_ && (kind == Command::kStage || kind == Command::kReceive))
      entry.uses.push_back({hull, kind == Command::kReceive});
    if (kind != Command::kDrop) image_.Cover(hull);
    return;
  }
  ++waiting_runs_;
  Job& job = entry.command.job;
  entry.uses = std::move(job.uses);
  if (is_root_) return;
  for (Job::Use& use : entry.uses) {
    image_.Cover(use.bounds);
    use.bounds = image_.PlaceOf(use.bounds);
  }
  for (const std::uint32_t offset : job.pointers) {
    std::uintptr_t pointer = 0;
    std::memcpy(&pointer, &job.args[offset], sizeof pointer);
    const std::byte* const own = pointer == 0 ? nullptr : image_.At(pointer);
    std::memcpy(&job.args[offset], &own, sizeof own);
  }
}

bool Executor::Conflicts(const Interval& bytes, bool writes) const {
  return std::ranges::any_of(entries_, [&](const Entry& entry) {
    return !entry.is_done && Clashes(entry.uses, bytes, writes);
  });
}

void Executor::Admit() {
  for (; !entries_.empty() && entries_.front().is_done; --admitted_)
    entries_.pop_front();
  for (; admitted_ < std::min(entries_.size(), kLookAhead); ++admitted_) {
    Entry& entry = entries_[admitted_];
    for (auto earlier = entries_.begin(); &*earlier != &entry; ++earlier) {
      if (earlier->is_done ||
          AreApart(earlier->command.head, entry.command.head) ||
          std::ranges::none_of(entry.uses, [&](const Job::Use& use) {
            return Clashes(earlier->uses, use.bounds, use.writes);
          })) {
        continue;
      }
      earlier->followers.push_back(&entry);
      ++entry.blockers;
    }
  }
}

void Executor::Finish(Entry& entry) {
  entry.is_done = true;
  for (Entry* follower : entry.followers) --follower->blockers;
}

ProgressThread::DataMessagePtr Executor::NewData(const Command& command) {
  Message bytes;
  if (!spares_.empty()) {
    bytes = std::move(spares_.back());
    spares_.pop_back();
  }
  bytes.resize(CountBytes(command.bytes));
  return std::make_shared<ProgressThread::DataMessage>(command.head.peer,
                                                       std::move(bytes));
}

void Executor::Recycle(const ProgressThread::DataMessagePtr& message) {
  if (spares_.size() < kMaxSpares) spares_.push_back(std::move(message->bytes));
}

bool Executor::Send(const Entry& entry) {
  if (outgoing_bytes_ >= kMostBytes &&
      std::ranges::any_of(sent_, [&](const Sent& sent) {
        return sent.position < entry.position;
      })) {
    return false;
  }
  const ProgressThread::DataMessagePtr message = NewData(entry.command);
  std::byte* to = message->bytes.data();
  for (const auto& [begin, end] : entry.command.bytes)
    to = std::copy_n(image_.At(begin), end - begin, to);
  outgoing_bytes_ += message->bytes.size();
  progress_.Send(message, entry.command.head.number);
  sent_.push_back({entry.position, message});
  return true;
}

void Executor::Unpack(const Entry& entry) {
  const std::byte* from = entry.message->bytes.data();
  for (const auto& [begin, end] : entry.command.bytes) {
    if (is_root_) {
      TakeChanges(from, image_.At(begin), begin, end - begin,
                  entry.command.head.is_narrow ? 1 : 4);
    } else {
      std::copy_n(from, end - begin, image_.At(begin));
    }
    from += end - begin;
  }
  incoming_bytes_ -= entry.message->bytes.size();
  Recycle(entry.message);
}

bool Executor::Attempt(Entry& entry) {
  const Intervals& bytes = entry.command.bytes;
  switch (entry.command.head.kind) {
    case Command::kStage:
      for (const auto& [begin, end] : bytes)
        CopyWhatIsMapped(image_.At(begin), begin, end - begin);
      return true;
    case Command::kSend:
      return Send(entry);
    case Command::kReceive:
      if (!entry.message || !entry.message->is_done) return false;
      Unpack(entry);
      return true;
    case Command::kDrop:
      image_.Drop(bytes.front());
      return true;
    default:
      return false;
  }
}

bool Executor::Transfer() {
  std::erase_if(sent_, [&](const Sent& sent) {
    if (!sent.message->is_done) return false;
    outgoing_bytes_ -= sent.message->bytes.size();
    Recycle(sent.message);
    return true;
  });
  Admit();
  bool has_finished = false;
  bool has_room = true;
  for (std::size_t i = 0; i < admitted_; ++i) {
    Entry& entry = entries_[i];
    // Messages are received in order, so none may pass one that had no room.
    const bool is_due =
        entry.command.head.kind == Command::kReceive && !entry.message;
    if (is_due && incoming_bytes_ >= kMostBytes) has_room = false;
    if (is_due && has_room) {
      entry.message = NewData(entry.command);
      incoming_bytes_ += entry.message->bytes.size();
      progress_.Receive(entry.message, entry.command.head.number);
    }
    if (entry.is_done || entry.blockers > 0 || !Attempt(entry)) continue;
    Finish(entry);
    has_finished = true;
  }
  Admit();
  return has_finished;
}

bool Executor::RunOne() {
  for (std::size_t i = 0; i < admitted_; ++i) {
    Entry& entry = entries_[i];
    if (entry.command.head.kind != Command::kRun || entry.is_done ||
        entry.blockers > 0) {
      continue;
    }
    run_(entry.command);
    --waiting_runs_;
    Finish(entry);
    Admit();
    return true;
  }
  return false;
}

}  // namespace sluice::runtime
