#include "placement/formats/graph_file.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <span>
#include <tuple>
#include <utility>

namespace sluice::placement {
namespace {

using Json = nlohmann::json;

// Ranks that need one tensor in two ways are taken to need all of it.
void Reconcile(Graph::Periods& periods, const Graph::Periods& other) {
  for (int d = 0; d < kMaxDims; ++d) {
    if (periods[d] != other[d]) periods[d] = 0;
  }
}

// Joins the extents that overlap, so that they cut no buffer without need.
void Coalesce(std::vector<Graph::Extent>& extents) {
  std::erase_if(extents,
                [](const auto& extent) { return extent.begin >= extent.end; });
  std::ranges::sort(extents, {}, [](const Graph::Extent& extent) {
    return std::tie(extent.buffer, extent.writes, extent.begin);
  });
  std::vector<Graph::Extent> joined;
  for (Graph::Extent& extent : extents) {
    if (!joined.empty() && joined.back().buffer == extent.buffer &&
        joined.back().writes == extent.writes &&
        extent.begin < joined.back().end) {
      joined.back().end = std::max(joined.back().end, extent.end);
      Reconcile(joined.back().periods, extent.periods);
    } else {
      joined.push_back(std::move(extent));
    }
  }
  extents = std::move(joined);
}

// A buffer's piece k lies between its cuts k and k + 1.
class Pieces {
 public:
  explicit Pieces(std::span<const Graph::Op> ops) {
    for (const Graph::Op& op : ops) {
      for (const Graph::Extent& extent : op.extents) {
        std::vector<std::int64_t>& cuts = cuts_[extent.buffer];
        cuts.insert(cuts.end(), {extent.begin, extent.end});
      }
    }
    for (auto& [buffer, cuts] : cuts_) {
      std::ranges::sort(cuts);
      cuts.erase(std::ranges::unique(cuts).begin(), cuts.end());
    }
  }

  // The pieces [first, last).
  std::pair<std::size_t, std::size_t> Of(const Graph::Extent& extent) const {
    const std::vector<std::int64_t>& cuts = cuts_.at(extent.buffer);
    return {std::ranges::lower_bound(cuts, extent.begin) - cuts.begin(),
            std::ranges::lower_bound(cuts, extent.end) - cuts.begin()};
  }

  std::string Name(const std::string& buffer, std::size_t piece) const {
    const std::vector<std::int64_t>& cuts = cuts_.at(buffer);
    if (buffer.empty()) return "t" + std::to_string(piece);
    if (cuts.size() == 2) return buffer;
    return buffer + "[" + std::to_string(cuts[piece]) + ":" +
           std::to_string(cuts[piece + 1]) + "]";
  }

  std::uint64_t Bytes(const std::string& buffer, std::size_t piece) const {
    const std::vector<std::int64_t>& cuts = cuts_.at(buffer);
    return static_cast<std::uint64_t>(cuts[piece + 1]) - cuts[piece];
  }

 private:
  std::map<std::string, std::vector<std::int64_t>> cuts_;
};

std::size_t CountUses(std::span<const Graph::Op> ops) {
  const Pieces pieces(ops);
  std::size_t uses = 0;
  for (const Graph::Op& op : ops) {
    for (const Graph::Extent& extent : op.extents) {
      const auto [first, last] = pieces.Of(extent);
      uses += last - first;
    }
  }
  return uses;
}

Json ToJson(const Graph::Site& site) {
  return {
      {"file", site.file}, {"function", site.function}, {"line", site.line}};
}

// An element on each line keeps a long file easy to search.
void AddElement(const Json& element, std::string& list) {
  list += list.empty() ? "\n  " : ",\n  ";
  list += element.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

std::string GraphFileText(Graph graph) {
  for (Graph::Op& op : graph.ops) Coalesce(op.extents);
  std::span<const Graph::Op> kept = graph.ops;
  while (CountUses(kept) > kMaxTensorUses)
    kept = kept.first(kept.size() * 3 / 4);
  const Pieces pieces(kept);

  std::string tensors;
  std::string ops;
  std::set<std::string> declared;
  std::map<std::string, int> repeats;
  for (const Graph::Op& op : kept) {
    std::set<std::string> reads;
    std::set<std::string> writes;
    std::map<std::string, Graph::Periods> periods;
    for (const Graph::Extent& extent : op.extents) {
      for (auto [piece, last] = pieces.Of(extent); piece < last; ++piece) {
        const std::string name = pieces.Name(extent.buffer, piece);
        (extent.writes ? writes : reads).insert(name);
        if (op.spread.allowed != 0)
          Reconcile(periods.try_emplace(name, extent.periods).first->second,
                    extent.periods);
        if (declared.insert(name).second) {
          AddElement(
              {{"name", name}, {"bytes", pieces.Bytes(extent.buffer, piece)}},
              tensors);
        }
      }
    }
    const std::string place =
        op.site.function + ":" + std::to_string(op.site.line);
    Json json = ToJson(op.site);
    json["name"] = place + "#" + std::to_string(repeats[place]++);
    json["cost"][op.kind] = op.seconds;
    for (const auto& [kind, seconds] : op.other_costs)
      json["cost"][kind] = seconds;
    if (graph.is_measured) {
      json["cores"] = op.cores;
      json["start"] = op.start;
      json["end"] = op.end;
    }
    if (op.spread.allowed != 0) {
      std::vector<int> splits;
      for (int d = 0; d < kMaxDims; ++d) {
        if ((op.spread.allowed >> d & 1U) != 0) splits.push_back(d);
      }
      json["spread"] = {{"extent", op.spread.extent},
                        {"splits", splits},
                        {"periods", periods}};
    }
    if (op.spread.is_drained) json["drained"] = true;
    json["reads"] = reads;
    json["writes"] = writes;
    AddElement(json, ops);
  }
  std::string totals;
  for (const Graph::Total& total : graph.totals) {
    Json json = ToJson(total.site);
    json["calls"] = total.calls;
    json["seconds"] = total.seconds;
    AddElement(json, totals);
  }
  return std::string(R"({"format": "sluice-graph", "version": 1, "costs": )") +
         (graph.is_measured ? "\"measured\"" : "\"estimated\"") +
         ", \"dropped_ops\": " +
         std::to_string(graph.dropped_ops + graph.ops.size() - kept.size()) +
         (graph.is_measured ? ",\n \"totals\": [" + totals + "]" : "") +
         ",\n \"tensors\": [" + tensors + "],\n \"ops\": [" + ops + "]}\n";
}

}  // namespace sluice::placement
