#include "analyzer/analysis/scratch.h"

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <utility>

namespace sluice::analyzer {
namespace {

using Boxes = std::vector<Box>;

// A guard tests each box, so a claim names only the first few.
constexpr size_t kMaxBoxes = 8;

Box BoxOf(const Access& access) {
  return {access.offset, {{Polynomial::Constant(1), access.size}}};
}

bool IsAmong(const Box& box, const Boxes& boxes) {
  return std::ranges::any_of(boxes, [&](const Box& other) {
    return box.origin == other.origin &&
           std::ranges::is_permutation(box.axes, other.axes);
  });
}

class ScratchFinder {
 public:
  ScratchFinder(const Region& region, Scratch& scratch)
      : region_(region), scratch_(scratch) {}

  bool Run(const Stmt& loop) {
    for (const Box& box : Walk(Only(loop), {})) {
      if (HasFixedAxes(box) && region_.IsInvariant(box.origin) &&
          scratch_.last_writes.size() < kMaxBoxes) {
        scratch_.last_writes.push_back(box);
      }
    }
    return is_covered_ && !scratch_.last_writes.empty();
  }

 private:
  bool HasFixedAxes(const Box& box) const {
    return std::ranges::all_of(box.axes, [&](const Box::Axis& axis) {
      return region_.IsInvariant(axis.limit);
    });
  }

  // What the box's statement is sure to reach in the whole loop: in all its
  // iterations if it moves, and otherwise in the last.
  std::optional<Box> Throughout(Box box, int index) const {
    const Loop& loop = region_.loops[index];
    const auto stride = box.origin.Slope(loop.counter);
    if (loop.limits.size() != 1 || loop.breaks || !stride ||
        !region_.IsInvariant(*stride)) {
      return std::nullopt;
    }
    if (!box.origin.Has(loop.counter) && loop.step == 1) {
      for (Box::Axis& axis : box.axes)
        axis.limit = axis.limit.Substitute(loop.counter, loop.limits[0] + -1);
    }
    box.origin = box.origin.Substitute(loop.counter, {});
    box.axes.push_back({*stride, loop.limits[0], loop.step});
    if (region_.Varies(box.origin, index) ||
        std::ranges::any_of(box.axes, [&](const Box::Axis& axis) {
          return region_.Varies(axis.limit, index) || !axis.limit.IsTractable();
        })) {
      return std::nullopt;
    }
    return box;
  }

  // Whether the read, over some of its innermost loops, is one of the boxes.
  bool Repeats(const Access& read, const Boxes& written) const {
    Box box = BoxOf(read);
    for (const int loop : std::views::reverse(read.loops)) {
      if (IsAmong(box, written)) return true;
      // A loop that does not move it adds nothing to what it reads.
      if (!region_.Varies(box.origin, loop)) {
        if (std::ranges::any_of(box.axes, [&](const Box::Axis& axis) {
              return region_.Varies(axis.limit, loop);
            })) {
          return false;
        }
        continue;
      }
      const auto wider = Throughout(box, loop);
      if (!wider) return false;
      box = *wider;
    }
    return false;
  }

  void Read(int index, const Boxes& written) {
    const Access& read = region_.accesses[index];
    if (Repeats(read, written)) return;
    // Boxes that move alike are claimed together, and the latest kind is tried
    // first.
    for (const Box& latest : std::views::reverse(written)) {
      Polynomial motion;
      for (const auto& [monomial, coefficient] : latest.origin.terms()) {
        const Polynomial term = Polynomial::Term(monomial, coefficient);
        if (!region_.IsInvariant(term)) motion = motion + term;
      }
      Scratch::Claim claim = {index, read.offset - motion, {}};
      for (Box box : written) {
        box.origin = box.origin - motion;
        if (HasFixedAxes(box) && region_.IsInvariant(box.origin) &&
            claim.boxes.size() < kMaxBoxes) {
          claim.boxes.push_back(std::move(box));
        }
      }
      if (!claim.boxes.empty() && region_.IsBounded(claim.offset) &&
          std::ranges::none_of(motion.Symbols(),
                               [&](int s) { return claim.offset.Has(s); })) {
        scratch_.claims.push_back(std::move(claim));
        return;
      }
    }
    is_covered_ = false;
  }

  // Gives the boxes that the statements are sure to write.
  Boxes Walk(StmtSpan stmts, Boxes written) {
    const auto before = std::ssize(written);
    const auto add = [&](const Box& box) {
      if (!IsAmong(box, written)) written.push_back(box);
    };
    for (const Stmt& stmt : stmts) {
      std::set<int> reads = {stmt.source_access};
      for (const ExprPtr& operand : Operands(stmt))
        reads.merge(AccessesIn(operand));
      for (const int read : reads) {
        if (scratch_.accesses.contains(read)) Read(read, written);
      }
      Walk(stmt.head, written);
      const Boxes in_body = Walk(stmt.body, written);
      const Boxes in_other = Walk(stmt.other, written);
      for (const Box& box : in_body) {
        if (stmt.kind == Stmt::Kind::kFor) {
          const auto whole = Throughout(box, stmt.loop);
          if (whole && stmt.args.empty()) add(*whole);
        } else if (IsAmong(box, in_other)) {
          add(box);
        }
      }
      if (scratch_.accesses.contains(stmt.access) &&
          region_.IsMemoryInvariant(region_.accesses[stmt.access].offset)) {
        add(BoxOf(region_.accesses[stmt.access]));
      }
    }
    return {written.begin() + before, written.end()};
  }

  const Region& region_;
  Scratch& scratch_;
  bool is_covered_ = true;
};

}  // namespace

std::vector<Scratch> FindScratch(const Region& region, const Stmt& loop) {
  std::map<int, Scratch> candidates;
  for (const int index : AccessesIn(Only(loop))) {
    const int base = region.accesses[index].base;
    if (region.IsParameter(base) && region.IsWritten(base))
      candidates[base].accesses.insert(index);
  }
  std::vector<Scratch> found;
  for (auto& [base, scratch] : candidates) {
    scratch.base = base;
    const bool stays = std::ranges::all_of(scratch.accesses, [&](int index) {
      const Access& access = region.accesses[index];
      return !access.is_memory_invariant && region.IsBounded(access) &&
             !access.offset.Has(region.loops[loop.loop].counter);
    });
    if (stays && ScratchFinder(region, scratch).Run(loop))
      found.push_back(std::move(scratch));
  }
  return found;
}

}  // namespace sluice::analyzer
