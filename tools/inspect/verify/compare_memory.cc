// Compares static arrays and heap blocks.

#include <algorithm>
#include <list>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tools/inspect/source_lines.h"
#include "tools/inspect/verify/compare.h"
#include "tools/inspect/verify/compare_contents.h"

namespace sluice::tools {
namespace {

// An allocator of the program's own may stand between the line that matters and
// malloc.
constexpr size_t kNamedCallers = 3;

std::string CompareBlock(const Observation& first, const MemoryBlock& a,
                         const Observation& second, const MemoryBlock& b) {
  if (a.size != b.size) {
    return "differs in size" + Sides(absl::StrCat(a.size, " bytes"),
                                     absl::StrCat(b.size, " bytes"));
  }
  if (a.contents.empty() || b.contents.empty()) {
    return a.hashes.Matches(b.hashes) ? "" : "differs in its hash";
  }
  return CompareBytes({first, a.contents}, {second, b.contents}, nullptr);
}

// Such as "\n  allocated at a.c:3, called from a.c:9". Lines in the system's
// headers are left out.
std::string AllocationSite(const Observation& run, const MemoryBlock& block) {
  SourceFrames frames;
  for (const uint32_t offset : block.stack) frames[offset];
  if (!Symbolise(run.executable, frames).ok()) return "";
  const Path here = FullPath(".");
  Words places;
  for (const uint32_t offset : block.stack) {
    if (offset == 0) break;
    for (const auto& [function, file, line] : frames[offset]) {
      if (line == 0 || IsWithin(file, "/usr/include") ||
          absl::StrContains(file, "/include/c++/")) {
        continue;
      }
      const Path shown = IsWithin(file, here)
                             ? Path(file).lexically_relative(here)
                             : Path(file);
      places.push_back(absl::StrCat(shown.string(), ":", line));
    }
  }
  if (places.empty()) return "";
  places.resize(std::min(places.size(), kNamedCallers));
  return "\n  allocated at " + absl::StrJoin(places, ", called from ");
}

std::string BlockName(const MemoryBlock& block) {
  return absl::StrCat(block.number ? absl::StrCat("heap block ", block.number)
                                   : "a heap block of another thread",
                      " (", block.size, " bytes) ");
}

}  // namespace

// A compiler may do away with an array, so only those in both builds count.
// Those that share a name and a size may come in any order.
void CompareStatics(const Runs& runs, Comparison& result) {
  Words found;
  for (const auto& [name, arrays] : runs.reference.statics) {
    const auto others = runs.sluice.statics.find(name);
    if (others == runs.sluice.statics.end()) continue;
    std::list<const MemoryBlock*> unmatched;
    for (const MemoryBlock& other : others->second) unmatched.push_back(&other);
    std::vector<size_t> left;
    for (size_t i = 0; i < arrays.size(); ++i) {
      const auto match =
          std::ranges::find_if(unmatched, [&](const MemoryBlock* other) {
            return CompareBlock(runs.reference, arrays[i], runs.sluice, *other)
                .empty();
          });
      if (match == unmatched.end()) {
        left.push_back(i);
      } else {
        unmatched.erase(match);
        ++result.static_arrays;
      }
    }
    for (const size_t i : left) {
      const MemoryBlock& array = arrays[i];
      const auto other =
          std::ranges::find(unmatched, array.size, &MemoryBlock::size);
      if (other == unmatched.end()) continue;
      ++result.static_arrays;
      const std::string title = absl::StrCat("the static array '", name, "'");
      if (runs.again && runs.again->statics.contains(name) &&
          !CompareBlock(runs.reference, array, *runs.again,
                        runs.again->statics.at(name).at(i))
               .empty()) {
        result.ignored.push_back(title);
      } else {
        found.push_back(absl::StrCat(
            title, " (", array.size, " bytes) ",
            CompareBlock(runs.reference, array, runs.sluice, **other)));
      }
      unmatched.erase(other);
    }
  }
  AddSome(found, "static array(s)", result.differences);
}

void CompareHeaps(const Runs& runs, Comparison& result) {
  const std::vector<MemoryBlock>& serial = runs.reference.blocks;
  const std::vector<MemoryBlock>& own = runs.sluice.blocks;
  if (serial.size() < own.size()) {
    const auto extra =
        std::ranges::mismatch(serial, own, {}, &MemoryBlock::size,
                              &MemoryBlock::size)
            .in2;
    result.differences.push_back(absl::StrCat(
        "the number of large heap blocks differs, from ", BlockName(*extra),
        "on", Sides(absl::StrCat(serial.size()), absl::StrCat(own.size())),
        AllocationSite(runs.sluice, *extra)));
    return;
  }
  const bool repeats = runs.again && runs.again->blocks.size() == serial.size();
  size_t varying = 0;
  Words found;
  // A kernel keeps a loop's local vectors on the stack, so the reference may
  // have blocks in between that the Sluice build lacks.
  for (size_t i = 0, j = 0; j < own.size(); ++i) {
    const std::string difference =
        CompareBlock(runs.reference, serial[i], runs.sluice, own[j]);
    const bool varies = !difference.empty() && repeats &&
                        serial[i].size == own[j].size &&
                        !CompareBlock(runs.reference, serial[i], *runs.again,
                                      runs.again->blocks[i])
                             .empty();
    if (difference.empty() || varies) {
      varying += varies ? 1 : 0;
      ++j;
    } else if (serial.size() - i == own.size() - j) {
      const bool is_aligned = serial.size() == own.size();
      found.push_back(absl::StrCat(
          BlockName(own[j]),
          is_aligned ? difference
                     : "of the Sluice build equals none of the serial build's",
          found.size() < kNamedOfAKind ? AllocationSite(runs.sluice, own[j])
                                       : ""));
      // With that block unmatched, the later ones' partners are not known.
      if (!is_aligned) break;
      ++j;
    }
  }
  if (varying)
    result.ignored.push_back(absl::StrCat(varying, " heap block(s)"));
  AddSome(found, "heap block(s)", result.differences);
}

}  // namespace sluice::tools
