#include "tools/inspect/verify/static_arrays.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "tools/system/messages.h"
#include "tools/system/process.h"

namespace sluice::tools {
namespace {

constexpr uint64_t kLeastArray = 16;

// GCC makes `x` into "x.3" or "x.lto_priv.0", and Clang into "main.x.3".
std::string SourceName(const std::string& symbol) {
  if (absl::StrContains(symbol, "::"))
    return symbol.substr(0, symbol.find(" [clone"));
  Words parts = absl::StrSplit(symbol, '.');
  std::erase_if(parts, [](const std::string& part) {
    return part == "lto_priv" || part == "llvm" ||
           std::ranges::all_of(part, absl::ascii_isdigit);
  });
  return absl::StrJoin(parts, ".");
}

bool IsWritableSection(const std::string& name) {
  return name == ".bss" || name == ".data" || name == ".lbss" ||
         name == ".ldata";
}

}  // namespace

absl::StatusOr<std::vector<StaticArray>> FindStaticArrays(
    const Path& executable) {
  SLUICE_ASSIGN(
      const auto listing,
      RunOk({.words = {"nm", "-C", "--defined-only", "-f", "sysv", executable},
             .environment = {"LC_ALL=C"}}));

  // A name, which may hold a bar, and then these.
  enum { kValue, kClass, kType, kSize, kLine, kSection, kColumns };
  std::vector<StaticArray> arrays;
  for (const auto line : absl::StrSplit(listing.out, '\n')) {
    Words fields = absl::StrSplit(line, '|');
    if (fields.size() <= kColumns) continue;
    for (std::string& field : fields) absl::StripAsciiWhitespace(&field);
    const auto columns = fields.end() - kColumns;
    const std::string symbol = absl::StrJoin(fields.begin(), columns, "|");
    const StaticExtent extent = {
        std::strtoull(columns[kValue].c_str(), nullptr, 16),
        std::strtoull(columns[kSize].c_str(), nullptr, 16)};
    if (IsWritableSection(columns[kSection]) && extent.size >= kLeastArray &&
        !absl::StrContains(symbol, '@') &&
        !absl::StrContains(symbol, "sluice_")) {
      arrays.push_back({SourceName(symbol), extent});
    }
  }
  std::ranges::stable_sort(arrays, {}, &StaticArray::name);
  return arrays;
}

}  // namespace sluice::tools
