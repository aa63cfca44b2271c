#include "analyzer/guard/spans.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "absl/strings/str_join.h"

namespace sluice::analyzer {
namespace {

using absl::StrCat;

class SpanWriter {
 public:
  SpanWriter(const Plan& plan, const StripWriter* strips, RangeWriter& ranges)
      : plan_(plan),
        region_(ranges.region()),
        strips_(strips),
        ranges_(ranges) {}

  Spans Write(const Op& op, bool wants_combs) {
    using Key = std::tuple<int, Steps, bool>;
    std::map<Key, std::vector<std::string>> groups;
    std::map<Key, Teeth> teeth;
    std::set<std::string> whole;
    for (const int index : AccessesIn(Only(op.nest))) {
      const Access& access = region_.accesses[index];
      if (access.row >= 0) {
        whole.insert(access.writes ? "row_writes" : "row_reads");
      } else if (region_.IsSlice(access)) {
        const Steps steps = {"0", "0", "0", strips_->Stride(access.base)};
        groups[{access.base, steps, access.writes}] = {
            strips_->FirstCopy(access.base)};
      } else if (!region_.IsPrivate(access)) {
        Polynomial rest = access.offset;
        const Steps steps = TakeSteps(op, access, rest);
        groups[{access.base, steps, access.writes}].push_back(
            ranges_.Bytes(access, rest));
        Teeth& own = teeth[{access.base, steps, access.writes}];
        const Polynomial period = TakePeriod(access, rest);
        own.period =
            own.firsts.empty() || own.period == period ? period : Polynomial();
        own.firsts.emplace_back(index, rest);
      }
    }
    VariableSet state = StateOf(op, plan_);
    if (region_.failure != nullptr) state.insert(region_.failure);
    for (const Variable* variable : state)
      whole.insert(StrCat("sl_cell_span(&", CName(variable), "_cell)"));
    Spans spans = {{whole.begin(), whole.end()}};
    const std::set<int> watched =
        whole.size() + groups.size() <= 64 ? WatchedBases(op) : std::set<int>();
    for (const auto& [key, parts] : groups) {
      const auto& [base, steps, writes] = key;
      const auto written = groups.find({base, steps, true});
      if (!writes && written != groups.end() &&
          std::ranges::all_of(parts, [&](const std::string& part) {
            return std::ranges::count(written->second, part) > 0;
          })) {
        // The written span stands for these reads, and so must its comb.
        Teeth& both = teeth[written->first];
        const Teeth& reads = teeth[key];
        if (both.period != reads.period) both.period = {};
        both.firsts.insert(both.firsts.end(), reads.firsts.begin(),
                           reads.firsts.end());
        continue;
      }
      if (wants_combs) spans.combs.push_back(CombOf(teeth[key], steps));
      const bool is_slice = region_.symbols[base].kind == Symbol::Kind::kSlice;
      if (watched.contains(base))
        spans.packed |= uint64_t{1} << spans.texts.size();
      spans.bases.push_back(region_.symbols[base].expr->variable);
      spans.texts.push_back(Span(op, ranges_.Hull(parts), steps,
                                 is_slice ? "0" : "first", writes));
    }
    return spans;
  }

 private:
  int root() const { return region_.body.back().loop; }

  // Those of all panels that the op's kernels may keep. None unless each has
  // spans of its own, which are only read.
  std::set<int> WatchedBases(const Op& op) const {
    VariableSet pointers;
    for (const Kernel& kernel : op.kernels) {
      Visit(kernel.body, [&](const Stmt& stmt) {
        if (stmt.strip)
          pointers.insert(stmt.strip->watched.begin(),
                          stmt.strip->watched.end());
      });
    }
    std::set<int> bases;
    for (const int index : AccessesIn(Only(op.nest))) {
      const Access& access = region_.accesses[index];
      if (access.row >= 0 || !region_.IsParameter(access.base) ||
          !pointers.contains(region_.symbols[access.base].expr->variable))
        continue;
      if (access.writes) return {};
      bases.insert(access.base);
    }
    if (bases.size() != pointers.size()) return {};
    return bases;
  }

  // Whether strips are meant to overlap, so that each has spans of its own.
  bool FollowsStrips() const {
    return !plan_.slices.empty() || plan_.relayed_stride;
  }

  // By dimension, and last for the loop that such strips are of.
  using Steps = std::vector<std::string>;

  // The span of `bytes`, which move by `steps` from iteration `from`.
  std::string Span(const Op& op, std::string bytes, Steps steps,
                   const char* from, bool writes) const {
    if (op.wavefront) {
      bytes =
          StrCat("sl_swept(", bytes, ", ", steps[0],
                 ", args.waves.block * args.waves.height, args.waves.height)");
      steps[0] = StrCat(steps[0], " * args.waves.height");
    }
    if (op.HasKey()) {
      bytes = StrCat("sl_swept(", bytes, ", ", steps[op.dimensions.size() - 1],
                     ", args.first_key, 1)");
    }
    const int split = op.DimensionOf(root());
    const bool is_split = split >= 0;
    if (FollowsStrips()) {
      bytes = StrCat("sl_swept(", bytes, ", ", steps.back(), ", ", from, ", ",
                     is_split ? "1" : "count", ")");
      if (is_split) steps[split] = steps.back();
    } else if (strips_ != nullptr && is_split) {
      bytes = StrCat("sl_swept(", bytes, ", ", steps[split], ", first, 1)");
    }
    steps.pop_back();
    return StrCat("sl_span(", bytes, ", ", absl::StrJoin(steps, ", "), ", ",
                  writes ? 1 : 0, ")");
  }

  // Takes the moves of the op's dimensions out of `offset`.
  Steps TakeSteps(const Op& op, const Access& access, Polynomial& offset) {
    Steps steps(kMaxSplitDimensions + 1, "0");
    const auto take = [&](int counter, std::string& step) {
      const auto slope = offset.Slope(counter);
      if (slope && region_.IsInvariant(*slope) && region_.IsBounded(offset) &&
          region_.IsBounded(access.size)) {
        step = ranges_.Value(*slope);
        offset = offset.Substitute(counter, {});
      }
    };
    if (FollowsStrips()) take(region_.loops[root()].counter, steps.back());
    for (size_t d = 0; d < op.dimensions.size(); ++d) {
      const Op::Dimension& dimension = op.dimensions[d];
      if (dimension.key >= 0) take(dimension.key, steps[d]);
      if (dimension.loop >= 0)
        take(region_.loops[dimension.loop].counter, steps[d]);
    }
    return steps;
  }

  // The accesses that share a span, as runs of bytes with one period.
  struct Teeth {
    Polynomial period;
    std::vector<std::pair<int, Polynomial>> firsts;
  };

  // Takes the inner loop with the longest stride out of `offset`. Gives that
  // stride, or 0.
  Polynomial TakePeriod(const Access& access, Polynomial& offset) const {
    Polynomial period;
    int counter = -1;
    std::pair<size_t, int64_t> longest = {0, SizeOf(access.type)};
    if (!region_.IsBounded(offset) || !region_.IsBounded(access.size))
      return period;
    for (const int loop : access.loops) {
      const auto slope = offset.Slope(region_.loops[loop].counter);
      if (!slope || !region_.IsInvariant(*slope)) continue;
      for (const auto& [monomial, coefficient] : slope->terms()) {
        const std::pair length(monomial.size(), std::abs(coefficient));
        if (length <= longest) continue;
        longest = length;
        period = *slope;
        counter = region_.loops[loop].counter;
      }
    }
    if (counter >= 0) offset = offset.Substitute(counter, {});
    return period;
  }

  std::string CombOf(const Teeth& teeth, const Steps& steps) {
    const bool moves = std::ranges::any_of(
        steps, [](const std::string& step) { return step != "0"; });
    if (!moves || steps.back() != "0" || teeth.period.terms().empty())
      return kNoComb;
    std::vector<std::string> parts;
    parts.reserve(teeth.firsts.size());
    for (const auto& [index, offset] : teeth.firsts)
      parts.push_back(ranges_.Bytes(region_.accesses[index], offset));
    const std::string bytes = ranges_.Hull(parts);
    return StrCat("{", bytes, ".lo, ", bytes, ".hi + 1UL, ",
                  ranges_.Value(teeth.period), "}");
  }

  const Plan& plan_;
  const Region& region_;
  const StripWriter* const strips_;
  RangeWriter& ranges_;
};

}  // namespace

Spans WriteSpans(const Plan& plan, const Op& op, const StripWriter* strips,
                 bool wants_combs, RangeWriter& ranges) {
  return SpanWriter(plan, strips, ranges).Write(op, wants_combs);
}

}  // namespace sluice::analyzer
