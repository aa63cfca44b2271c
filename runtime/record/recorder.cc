#include "runtime/record/recorder.h"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <memory>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <utility>

#include "nic/base/clock.h"
#include "placement/formats/graph_file.h"
#include "runtime/call/pattern.h"

namespace sluice::runtime {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kMaxEvents = std::size_t{1} << 18;
constexpr std::size_t kMaxCalls = std::size_t{1} << 14;

double Seconds(double nanoseconds) { return nanoseconds / 1e9; }

std::string Dump(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string_view Copy(const char* text, Arena& arena) {
  const std::string_view from = text == nullptr ? "" : text;
  auto* to = static_cast<char*>(arena.resource()->allocate(from.size() + 1, 1));
  return {to, from.copy(to, from.size())};
}

// Fresh pages are zero, so an entry that is not yet written has no op. Without
// memory the table is empty, and every entry counts as dropped.
template <typename T>
std::span<T> NewTable(std::size_t size, Arena& arena) {
  try {
    return {static_cast<T*>(arena.resource()->allocate(size * sizeof(T))),
            size};
  } catch (const std::bad_alloc&) {
    return {};
  }
}

std::string FailedTest(const OpRecord& op) {
  std::string text = op.failed_test.data();
  for (const int i : {0, 1}) {
    const std::string mark = "{" + std::to_string(i) + "}";
    if (const std::size_t at = text.find(mark); at != std::string::npos)
      text.replace(at, mark.size(), std::to_string(op.failed_values[i]));
  }
  return text;
}

Json LoopStats(const OpRecord& loop) {
  return {{"file", loop.file},
          {"line", loop.line},
          {"function", loop.function},
          {"verdict", loop.verdict.load()},
          {"iterations", loop.iterations.load()},
          {"conflicts", loop.conflicts.load()},
          {"seconds_as_written", Seconds(loop.written_nanoseconds)},
          {"seconds_saved", Seconds(loop.saved_nanoseconds)}};
}

template <typename Write>
void WriteFile(const std::string& path, Write write) {
  if (path.empty()) return;
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
      std::fopen(path.c_str(), "we"), std::fclose);
  try {
    if (file) write(file.get());
    if (file && std::fflush(file.get()) == 0 && std::ferror(file.get()) == 0)
      return;
  } catch (const std::bad_alloc&) {
    errno = ENOMEM;
  }
  std::fprintf(stderr, "sluice: cannot write %s: %s\n", path.c_str(),
               std::strerror(errno));
}

}  // namespace

Recorder::Recorder(const Options& options)
    : options_(options),
      enabled_(!options.stats_path.empty() || !options.trace_path.empty() ||
               !options.record_path.empty()),
      start_(nic::Now()) {
  constexpr std::array<const char*, kNone> kNames = {
      "upload", "download", "stall", "prefetch", "evict", "write back"};
  for (int i = 0; i < kNone; ++i) transfers_[i].function = kNames[i];
  if (!options.trace_path.empty())
    events_ = NewTable<Event>(kMaxEvents, arena_);
  if (!options.record_path.empty()) calls_ = NewTable<Call>(kMaxCalls, arena_);
}

OpRecord* Recorder::Register(const sluice_op& op) {
  auto* record = arena_.New<OpRecord>();
  record->previous = latest_;
  if (record->previous != nullptr) record->index = record->previous->index + 1;
  record->line = op.line;
  if (enabled_) {
    record->file = Copy(op.file, arena_);
    record->function = Copy(op.function, arena_);
  }
  latest_ = record;
  return record;
}

int Recorder::AddCall(OpRecord& op, const Request& request) {
  ++op.calls;
  op.work += request.call.work;
  if (options_.record_path.empty()) return -1;
  const std::size_t index = call_count_++;
  if (index >= calls_.size()) return -1;
  Call& entry = calls_[index];
  const sluice_call& call = request.call;
  const placement::Point& extent = entry.extent = request.space.extent;
  std::array<Access, kMaxAccesses> storage;
  for (const Access& access : ReadAccesses(call, extent, storage))
    entry.ranges[entry.range_count++] = {access.bounds, access.writes, {}};
  if (request.extras.layout != nullptr && call.span_count <= kMaxAccesses &&
      !IsBelow(call.work, kLeastWork) && !FloatState::Current().traps()) {
    const std::vector<Pattern> patterns =
        ReadPatterns(call, request.extras.combs, extent);
    entry.layouts = FindSplits(patterns, extent) | 1U << placement::kEverywhere;
    for (std::size_t i = 0; i < patterns.size(); ++i)
      entry.ranges[i].periods = patterns[i].Describe().period;
  }
  std::atomic_ref(entry.op).store(
      &op, std::memory_order_release);  // For WriteGraph.
  return static_cast<int>(index);
}

void Recorder::AddDrainAfter(int call) {
  std::atomic_ref(calls_[call].is_drained).store(true);
}

void Recorder::AddRun(OpRecord& op, int call, const Run& run) {
  const auto [track, device, start, end, in_place] = run;
  op.nanoseconds += end - start;
  if (!in_place) {
    ++op.tasks;
    ++tasks_by_device_[device];
  }
  if (call >= 0) {
    // Only the thread that submitted a call notes its runs.
    Call& entry = calls_[call];
    std::atomic_ref(entry.nanoseconds) += end - start;
    std::atomic_ref(entry.tracks[track / 64 % 4]) |= 1ULL << (track % 64);
    const std::atomic_ref first(entry.start);
    const std::atomic_ref last(entry.end);
    if (first == 0 || start < first) first = start;
    if (end > last) last = end;
    std::atomic_ref(entry.device).store(device);
  }
  AddEvent(op, run);
}

void Recorder::AddTransfer(Transfer transfer, std::uint64_t bytes,
                           const Run& run) {
  ++transfers_[transfer].tasks;
  transfers_[transfer].nanoseconds += run.end - run.start;
  bytes_moved_[transfer] += bytes;
  AddEvent(transfers_[transfer], run);
}

void Recorder::AddRankRun(OpRecord& op, int call, int rank,
                          std::int64_t nanoseconds) {
  const std::int64_t now = nic::Now();
  ++op.tasks;
  ++cluster_.by_rank[rank].tasks;
  AddRun(op, call,
         {.track = kFirstRankTrack + rank,
          .device = placement::kCpu,
          .start = now - nanoseconds,
          .end = now,
          .in_place = true});
}

void Recorder::AddRankTransfer(int from, int to, std::uint64_t bytes) {
  cluster_.by_rank[from].bytes_sent += bytes;
  cluster_.by_rank[to].bytes_received += bytes;
  if (from != 0 && to != 0) {
    cluster_.bytes_between_others += bytes;
    return;
  }
  const Transfer transfer = from == 0 ? kUpload : kDownload;
  ++transfers_[transfer].tasks;
  bytes_moved_[transfer] += bytes;
}

void Recorder::AddKnownCost(int call, int device, double seconds) {
  std::atomic_ref(calls_[call].known_costs[device]).store(seconds);
}

void Recorder::AddEvent(const OpRecord& op, const Run& run) {
  if (options_.trace_path.empty()) return;
  const std::size_t index = event_count_++;
  if (index >= events_.size()) return;
  Event& event = events_[index];
  event.run = run;
  std::atomic_ref(event.op).store(
      &op, std::memory_order_release);  // For WriteTrace.
}

void Recorder::WriteFiles() const {
  WriteFile(options_.stats_path, [this](std::FILE* file) { WriteStats(file); });
  WriteFile(options_.trace_path, [this](std::FILE* file) { WriteTrace(file); });
  WriteFile(options_.record_path,
            [this](std::FILE* file) { WriteGraph(file); });
}

void Recorder::WriteGraph(std::FILE* file) const {
  const auto site = [](const OpRecord& op) {
    return placement::Graph::Site{std::string(op.file),
                                  std::string(op.function), op.line};
  };
  const auto offset = [](std::uintptr_t address) {
    return static_cast<std::int64_t>(
        std::min<std::uintptr_t>(address, INT64_MAX));
  };
  const auto seconds = [this](std::int64_t time) {
    return Seconds(std::max(time, start_) - start_);
  };
  placement::Graph graph;
  graph.is_measured = true;
  const std::size_t count = call_count_;
  for (Call& call : calls_.first(std::min(count, calls_.size()))) {
    const OpRecord* op =
        std::atomic_ref(call.op).load(std::memory_order_acquire);
    if (op == nullptr) break;
    const std::uint64_t nanoseconds = std::atomic_ref(call.nanoseconds);
    placement::Graph::Op& entry = graph.ops.emplace_back(
        placement::Graph::Op{site(*op), Seconds(nanoseconds), {}});
    int cores = 0;
    for (std::uint64_t& tracks : call.tracks)
      cores += std::popcount(std::atomic_ref(tracks).load());
    entry.cores = std::max(cores, 1);
    entry.start = seconds(std::atomic_ref(call.start));
    entry.end = seconds(std::atomic_ref(call.end));
    const int device = std::atomic_ref(call.device);
    entry.kind = placement::kDeviceKinds[device];
    for (int d = 0; d < placement::kDevices; ++d) {
      const double known = std::atomic_ref(call.known_costs[d]);
      if (d != device && known > 0)
        entry.other_costs.emplace_back(placement::kDeviceKinds[d], known);
    }
    entry.spread = {call.extent, call.layouts,
                    std::atomic_ref(call.is_drained)};
    for (const auto& [bytes, writes, periods] :
         std::span(call.ranges).first(call.range_count)) {
      entry.extents.push_back(
          {"", offset(bytes.begin), offset(bytes.end), writes, periods});
    }
  }
  graph.dropped_ops = count - graph.ops.size();
  for (const OpRecord* op = latest_; op != nullptr; op = op->previous) {
    graph.totals.push_back({site(*op), op->calls, Seconds(op->nanoseconds)});
  }
  std::ranges::reverse(graph.totals);
  std::fputs(placement::GraphFileText(std::move(graph)).c_str(), file);
}

template <>
Json Recorder::CacheStats() const {
  const std::uint64_t loads =
      transfers_[kStall].tasks + transfers_[kPrefetch].tasks;
  return {
      {"bytes_loaded", bytes_loaded()},
      {"bytes_written_back",
       bytes_moved_[kDownload] + bytes_moved_[kWriteBack]},
      {"evictions", evictions()},
      {"hits", cache_.hits + cache_.uses - std::min(cache_.uses.load(), loads)},
      {"prefetches", transfers_[kPrefetch].tasks.load()},
      {"stalls", transfers_[kStall].tasks.load()},
      {"stall_seconds", Seconds(transfers_[kStall].nanoseconds)},
      {"stray_bytes", cache_.stray_bytes.load()},
      {"peak_device_bytes", cache_.peak_device_bytes.load()}};
}

template <>
Json Recorder::ClusterStats(Json& by_device) const {
  Json ranks = Json::array();
  std::uint64_t sent = 0;
  for (int rank = 0; rank < cluster_.ranks; ++rank) {
    const ClusterCounts::Rank& own = cluster_.by_rank[rank];
    if (rank > 0) by_device["mpi" + std::to_string(rank)] = own.tasks.load();
    sent += own.bytes_sent;
    ranks.push_back({{"bytes_sent", own.bytes_sent.load()},
                     {"bytes_received", own.bytes_received.load()}});
  }
  const placement::Link& link = cluster_.link;
  return {{"ranks", ranks},
          {"bytes_sent", sent},
          {"bytes_between_others", cluster_.bytes_between_others.load()},
          {"calls_everywhere", cluster_.calls_everywhere.load()},
          {"latency", link.latency},
          {"bandwidth", cluster_.ranks > 1 ? 1 / link.seconds_per_byte : 0}};
}

void Recorder::WriteStats(std::FILE* file) const {
  std::uint64_t calls = 0;
  std::uint64_t tasks = 0;
  std::uint64_t guards_failed = 0;
  Json ops = Json::array();
  Json loops = Json::array();
  for (const OpRecord* op = latest_; op != nullptr; op = op->previous) {
    tasks += op->tasks;
    if (op->verdict != nullptr) {
      loops.insert(loops.begin(), LoopStats(*op));
      continue;
    }
    calls += op->calls;
    guards_failed += op->guards_failed;
    ops.push_back({{"file", op->file},
                   {"line", op->line},
                   {"function", op->function},
                   {"calls", op->calls.load()},
                   {"work", op->work.load()},
                   {"failed_test", FailedTest(*op)},
                   {"tasks", op->tasks.load()},
                   {"fused", op->fused.load()},
                   {"kept", op->kept.load()},
                   {"guards_failed", op->guards_failed.load()},
                   {"seconds", Seconds(op->nanoseconds)}});
    if (const char* layout = op->layout) ops.back()["layout"] = layout;
  }
  std::reverse(ops.begin(), ops.end());
  Json by_device;
  for (int d = 0; d < placement::kDevices; ++d) {
    const std::uint64_t count = tasks_by_device_[d];
    if (count > 0 || (options_.devices.value_or(1) >> d & 1U) != 0 ||
        d == placement::kCpu)
      by_device[std::string(placement::kDeviceKinds[d])] = count;
  }
  const Json transfers = {
      {"tasks", transfers_[kUpload].tasks + transfers_[kDownload].tasks},
      {"bytes_to_devices", bytes_moved_[kUpload].load()},
      {"bytes_to_host", bytes_moved_[kDownload].load()}};
  Json stats = {{"version", 1},
                {"ops", calls},
                {"tasks", tasks},
                {"tasks_by_device", by_device},
                {"transfers", transfers},
                {"guards_failed", guards_failed},
                {"cache", CacheStats<Json>()},
                {"by_op", ops},
                {"speculative_loops", loops}};
  if (cluster_.ranks > 0)
    stats["cluster"] = ClusterStats<Json>(stats["tasks_by_device"]);
  if (options_.nic == NicMode::kOffload) {
    stats["card"] = {{"tasks", card_.tasks.load()},
                     {"taken_over", card_.taken_over.load()}};
  }
  std::fprintf(file, "%s\n", Dump(stats, 2).c_str());
}

void Recorder::WriteTrace(std::FILE* file) const {
  const std::size_t count = event_count_;
  const std::size_t kept = std::min(count, events_.size());
  const Json totals = {{"dropped_events", count - kept},
                       {"cache", CacheStats<Json>()}};
  std::fprintf(file, "{\"otherData\": %s, \"traceEvents\": [\n",
               Dump(totals).c_str());
  std::fputs(
      R"({"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "sluice"}})",
      file);
  std::set<int> tracks;
  for (Event& event : events_.first(kept)) {
    const OpRecord* op =
        std::atomic_ref(event.op).load(std::memory_order_acquire);
    if (op == nullptr) continue;
    const Run& run = event.run;
    const bool is_transfer = std::ranges::any_of(
        transfers_, [&](const OpRecord& kind) { return op == &kind; });
    tracks.insert(run.track);
    const Json slice = {
        {"ph", "X"},
        {"pid", 1},
        {"tid", run.track + 1},
        {"name", std::string(op->function) +
                     (is_transfer ? "" : ":" + std::to_string(op->line))},
        {"cat", is_transfer                                       ? "transfer"
                : run.in_place && run.track >= kFirstProgramTrack ? "in_place"
                                                                  : "task"},
        {"ts", static_cast<double>(run.start - start_) / 1e3},
        {"dur", static_cast<double>(run.end - run.start) / 1e3},
        {"args",
         {{"file", op->file},
          {"device", placement::kDeviceKinds[run.device]}}}};
    std::fprintf(file, ",\n%s", Dump(slice).c_str());
  }
  for (const int track : tracks) {
    const std::string name =
        track == kMoverTrack ? "cache"
        : track > kFirstRankTrack && track < kMoverTrack
            ? "mpi" + std::to_string(track - kFirstRankTrack)
        : track < kFirstProgramTrack
            ? "worker " + std::to_string(track + 1)
            : "program thread " + std::to_string(track - kFirstProgramTrack);
    const Json label = {{"ph", "M"},
                        {"pid", 1},
                        {"tid", track + 1},
                        {"name", "thread_name"},
                        {"args", {{"name", name}}}};
    std::fprintf(file, ",\n%s", Dump(label).c_str());
  }
  std::fputs("\n]}\n", file);
}

}  // namespace sluice::runtime
