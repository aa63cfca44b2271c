#include "tools/verify/compare.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <set>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace sluice::tools {
namespace {

constexpr size_t kQuotedBytes = 160;

std::string Sides(const std::string& reference, const std::string& sluice) {
  return absl::StrCat("\n  serial: ", reference, "\n  sluice: ", sluice);
}

size_t Mismatch(const std::string& a, const std::string& b) {
  return std::ranges::mismatch(a, b).in1 - a.begin();
}

std::string Quote(const Words& lines, size_t line, size_t column) {
  if (line >= lines.size()) return "(no such line)";
  const size_t from = column > kQuotedBytes / 2 ? column - kQuotedBytes / 2 : 0;
  return absl::StrCat(
      from ? "..." : "",
      absl::Utf8SafeCHexEscape(lines[line].substr(from, kQuotedBytes)));
}

// Whether the lines agree in every word in which the references agree.
bool AgreeWhereSteady(const std::string& reference, const std::string& sluice,
                      const std::string& again) {
  const auto split = [](const std::string& line) -> Words {
    return absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty());
  };
  const Words a = split(reference);
  const Words b = split(sluice);
  const Words c = split(again);
  if (reference == again || a.size() != b.size() || a.size() != c.size()) {
    return false;
  }
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i] != b[i] && a[i] == c[i]) return false;
  }
  return true;
}

// Each of these returns the difference, or nothing.

std::string CompareText(const std::string& name, const std::string& reference,
                        const std::string& sluice, const std::string* again,
                        Words& ignored) {
  if (reference == sluice) return "";
  if (reference.find('\0') != std::string::npos) {
    return absl::StrCat(name, " differs at byte ", Mismatch(reference, sluice));
  }
  const Words a = absl::StrSplit(reference, '\n');
  const Words b = absl::StrSplit(sluice, '\n');
  const Words c = again ? Words(absl::StrSplit(*again, '\n')) : Words{};
  std::vector<size_t> varying;
  for (size_t i = 0; i < std::max(a.size(), b.size()); ++i) {
    const bool both = i < a.size() && i < b.size();
    if (both && a[i] == b[i]) continue;
    if (both && a.size() == c.size() && AgreeWhereSteady(a[i], b[i], c[i])) {
      varying.push_back(i + 1);
      continue;
    }
    const size_t column = both ? Mismatch(a[i], b[i]) : 0;
    return absl::StrCat(name, " differs at line ", i + 1,
                        Sides(Quote(a, i, column), Quote(b, i, column)));
  }
  ignored.push_back(absl::StrCat("words in ", varying.size(), " line(s) of ",
                                 name, ", from line ", varying[0]));
  return "";
}

std::string CompareFiles(const Observation& reference,
                         const Observation& sluice, const Observation* again,
                         Words& ignored) {
  const auto contents = [](const Observation* run,
                           const std::string& path) -> const std::string* {
    if (!run) return nullptr;
    const auto file = run->files.find(path);
    if (file == run->files.end() || !file->second.contents) return nullptr;
    return &*file->second.contents;
  };
  std::set<std::string> paths;
  for (const auto& [path, file] : reference.files) paths.insert(path);
  for (const auto& [path, file] : sluice.files) paths.insert(path);
  for (const auto& path : paths) {
    const std::string* a = contents(&reference, path);
    const std::string* b = contents(&sluice, path);
    if (!a && !b) continue;
    if (!a || !b) {
      return absl::StrCat("only the ", a ? "serial" : "Sluice",
                          " build writes ", path);
    }
    std::string difference =
        CompareText("the file " + path, *a, *b, contents(again, path), ignored);
    if (!difference.empty()) return difference;
  }
  return "";
}

// How block `i` of the first run differs from block `j` of the second.
std::string CompareBlock(const Observation& first, const Observation& second,
                         size_t i, size_t j) {
  const HeapBlock& a = first.blocks[i];
  const HeapBlock& b = second.blocks[j];
  if (a.size != b.size) {
    return absl::StrCat("is matched by block ", b.number, " of ", b.size,
                        " bytes");
  }
  if (a.contents.empty() || b.contents.empty()) {
    return a.hash == b.hash ? "" : "differs in its hash";
  }
  if (a.contents == b.contents) return "";
  for (size_t at = 0; at < a.size; at += sizeof(uint64_t)) {
    const size_t width = std::min(sizeof(uint64_t), a.size - at);
    uint64_t x = 0;
    uint64_t y = 0;
    std::memcpy(&x, &a.contents[at], width);
    std::memcpy(&y, &b.contents[at], width);
    if (x == y || (first.IsAddress(x) && second.IsAddress(y))) continue;
    const std::string left = a.contents.substr(at, width);
    const std::string right = b.contents.substr(at, width);
    const std::string where = absl::StrCat(" (from byte ", at, ")");
    return absl::StrCat("differs at byte ", at + Mismatch(left, right),
                        Sides(absl::BytesToHexString(left) + where,
                              absl::BytesToHexString(right) + where));
  }
  return "";
}

std::string CompareHeaps(const Observation& reference,
                         const Observation& sluice, const Observation* again,
                         Words& ignored) {
  const size_t count = reference.blocks.size();
  if (count < sluice.blocks.size()) {
    return "the number of large heap blocks differs" +
           Sides(absl::StrCat(count), absl::StrCat(sluice.blocks.size()));
  }
  size_t varying = 0;
  // A kernel keeps a loop's local vectors on the stack, so the reference may
  // have blocks in between that the Sluice build lacks.
  size_t i = 0;
  for (size_t j = 0; j < sluice.blocks.size(); ++i) {
    const std::string difference = CompareBlock(reference, sluice, i, j);
    const bool varies = !difference.empty() && again &&
                        again->blocks.size() == count &&
                        reference.blocks[i].size == sluice.blocks[j].size &&
                        !CompareBlock(reference, *again, i, i).empty();
    if (difference.empty() || varies) {
      varying += varies ? 1 : 0;
      ++j;
    } else if (count - i == sluice.blocks.size() - j) {
      const HeapBlock& block = sluice.blocks[j];
      const std::string name =
          absl::StrCat(block.number ? absl::StrCat("heap block ", block.number)
                                    : "a heap block of another thread",
                       " (", block.size, " bytes) ");
      return name +
             (count == sluice.blocks.size()
                  ? difference
                  : "of the Sluice build equals none of the serial build's");
    }
  }
  if (varying) ignored.push_back(absl::StrCat(varying, " heap block(s)"));
  return "";
}

}  // namespace

Comparison Compare(const Observation& reference, const Observation& sluice,
                   const Observation* again) {
  Comparison result;
  const auto found = [&](std::string difference) {
    result.difference = std::move(difference);
    return !result.difference.empty();
  };
  const Outcome& a = reference.outcome;
  const Outcome& b = sluice.outcome;
  // A crash explains the output that it cut short, so it is named with it.
  const std::string ending =
      a.Ending() == b.Ending()
          ? ""
          : "the exit status differs" + Sides(a.Ending(), b.Ending());
  if (found(CompareText("standard output", a.out, b.out,
                        again ? &again->outcome.out : nullptr,
                        result.ignored)) ||
      found(CompareText("standard error", a.err, b.err,
                        again ? &again->outcome.err : nullptr,
                        result.ignored))) {
    if (!ending.empty()) result.difference += "\nand " + ending;
  } else if (!found(ending) &&
             !found(CompareFiles(reference, sluice, again, result.ignored))) {
    found(CompareHeaps(reference, sluice, again, result.ignored));
  }
  return result;
}

}  // namespace sluice::tools
