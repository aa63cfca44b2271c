// Pieces of generated source.
#ifndef SLUICE_TESTS_DIFFERENTIAL_TEXT_H_
#define SLUICE_TESTS_DIFFERENTIAL_TEXT_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"

namespace sluice::differential {

using Text = std::string;
using Texts = std::vector<Text>;

// Braces fix the order of evaluation, so a seed means the same everywhere.
inline Text Cat(const Texts& parts) { return absl::StrJoin(parts, ""); }

// Replaces $0, $1 and so on.
inline Text Fill(const Text& pattern, const Texts& parts) {
  std::vector<std::pair<Text, Text>> pairs;
  pairs.reserve(parts.size());
  for (const Text& part : parts) {
    pairs.emplace_back("$" + std::to_string(pairs.size()), part);
  }
  return absl::StrReplaceAll(pattern, pairs);
}

}  // namespace sluice::differential

#endif  // SLUICE_TESTS_DIFFERENTIAL_TEXT_H_
