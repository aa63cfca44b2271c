#include "cache/sim/trace.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

namespace sluice::cache {
namespace {

struct Operand {
  int tensor;
  Mode mode;
  // Whether the op is the last to need what the tensor then holds.
  bool dies = false;
};

struct Lifetimes {
  // By op.
  std::vector<std::vector<Operand>> operands;
  // By tensor: whether an iteration reads it first, and whether it is live
  // between two.
  std::vector<bool> is_state;
  std::vector<bool> survives;
};

Lifetimes FindLifetimes(const Workload& workload) {
  const std::size_t tensors = workload.tensor_bytes.size();
  Lifetimes lifetimes = {
      {}, std::vector<bool>(tensors), std::vector<bool>(tensors)};
  std::vector<bool> is_seen(tensors);
  for (const Workload::Op& op : workload.ops) {
    std::map<int, Mode> modes;
    for (const int tensor : op.writes) modes[tensor] = Mode::kOverwrite;
    for (const int tensor : op.reads) {
      Mode& mode = modes.try_emplace(tensor, Mode::kRead).first->second;
      if (mode == Mode::kOverwrite) mode = Mode::kUpdate;
    }
    std::vector<Operand>& operands = lifetimes.operands.emplace_back();
    for (const auto& [tensor, mode] : modes) {
      operands.push_back({tensor, mode});
      if (!is_seen[tensor]) lifetimes.is_state[tensor] = Reads(mode);
      is_seen[tensor] = true;
      lifetimes.survives[tensor] = lifetimes.is_state[tensor] || Writes(mode);
    }
  }
  std::vector<bool> is_needed = lifetimes.survives;
  for (auto& operands : std::views::reverse(lifetimes.operands)) {
    for (Operand& operand : operands) {
      operand.dies = !is_needed[operand.tensor];
      is_needed[operand.tensor] = Reads(operand.mode);
    }
  }
  return lifetimes;
}

class Cutter {
 public:
  Cutter(const Workload& workload, const Lifetimes& lifetimes,
         std::uint64_t block_bytes, Trace& trace)
      : bytes_(workload.tensor_bytes), trace_(trace) {
    for (std::size_t tensor = 0; tensor < bytes_.size(); ++tensor) {
      for (std::uint64_t done = 0; done < bytes_[tensor]; done += block_bytes) {
        trace.block_bytes.push_back(
            std::min(block_bytes, bytes_[tensor] - done));
        trace.has_data.push_back(lifetimes.is_state[tensor]);
      }
      first_block_.push_back(static_cast<BlockId>(trace.block_bytes.size()));
    }
  }

  // Stops early, and returns false, once the trace has more than
  // `most_accesses`.
  bool AddOp(std::vector<Operand> operands, std::uint64_t task_bytes,
             std::size_t most_accesses) {
    std::ranges::sort(operands, {}, [&](const Operand& operand) {
      return std::pair(bytes_[operand.tensor], operand.tensor);
    });
    std::vector<Access> shared;
    std::uint64_t shared_bytes = 0;
    // Each with how far through its tensor it lies.
    std::vector<std::pair<double, Access>> sliced;
    for (const auto& [tensor, mode, dies] : operands) {
      const BlockId first = first_block_[tensor];
      const BlockId count = first_block_[tensor + 1] - first;
      const bool is_shared = shared_bytes + bytes_[tensor] <= task_bytes / 2;
      shared_bytes += is_shared ? bytes_[tensor] : 0;
      for (BlockId i = 0; i < count; ++i) {
        if (is_shared) {
          shared.push_back({first + i, mode});
        } else {
          sliced.push_back({(i + 0.5) / count, {first + i, mode}});
        }
      }
    }
    std::ranges::sort(sliced, {}, [](const auto& slice) {
      return std::pair(slice.first, slice.second.block);
    });
    auto next = sliced.begin();
    do {
      trace_.accesses.insert(trace_.accesses.end(), shared.begin(),
                             shared.end());
      std::uint64_t bytes = shared_bytes;
      for (const auto first = next; next != sliced.end(); ++next) {
        bytes += trace_.block_bytes[next->second.block];
        if (bytes > task_bytes && next != first) break;
        trace_.accesses.push_back(next->second);
      }
      EndTask();
      // Later tasks add to what the first wrote.
      for (Access& access : shared)
        access.mode = Writes(access.mode) ? Mode::kUpdate : Mode::kRead;
    } while (next != sliced.end() && trace_.accesses.size() <= most_accesses);

    for (const auto& [tensor, mode, dies] : operands) {
      for (BlockId block = first_block_[tensor];
           dies && block < first_block_[tensor + 1]; ++block)
        trace_.accesses.push_back({block, Mode::kDiscard});
    }
    EndTask();
    trace_.op_starts.push_back(trace_.task_count());
    return trace_.accesses.size() <= most_accesses;
  }

 private:
  void EndTask() {
    if (trace_.accesses.size() > trace_.task_starts.back())
      trace_.task_starts.push_back(trace_.accesses.size());
  }

  const std::vector<std::uint64_t>& bytes_;
  Trace& trace_;
  // By tensor, and then the total.
  std::vector<BlockId> first_block_ = {0};
};

}  // namespace

std::uint64_t PeakFootprint(const Workload& workload) {
  const Lifetimes lifetimes = FindLifetimes(workload);
  std::vector<bool> is_live = lifetimes.survives;
  std::uint64_t live = 0;
  for (std::size_t tensor = 0; tensor < is_live.size(); ++tensor)
    live += is_live[tensor] ? workload.tensor_bytes[tensor] : 0;
  std::uint64_t peak = live;
  for (const std::vector<Operand>& operands : lifetimes.operands) {
    for (const Operand& operand : operands)
      live +=
          is_live[operand.tensor] ? 0 : workload.tensor_bytes[operand.tensor];
    peak = std::max(peak, live);
    for (const auto& [tensor, mode, dies] : operands) {
      is_live[tensor] = !dies;
      live -= dies ? workload.tensor_bytes[tensor] : 0;
    }
  }
  return peak;
}

std::optional<Trace> MakeTrace(const Workload& workload,
                               std::uint64_t block_bytes,
                               std::uint64_t task_bytes,
                               std::size_t most_accesses) {
  std::uint64_t blocks = 0;
  for (const std::uint64_t bytes : workload.tensor_bytes)
    blocks += bytes / block_bytes;
  if (blocks > most_accesses) return std::nullopt;
  const Lifetimes lifetimes = FindLifetimes(workload);
  Trace trace;
  Cutter cutter(workload, lifetimes, block_bytes, trace);
  for (const std::vector<Operand>& operands : lifetimes.operands) {
    if (!cutter.AddOp(operands, task_bytes, most_accesses)) return std::nullopt;
  }
  return trace;
}

}  // namespace sluice::cache
