#include "analyzer/emit/shared_kernels.h"

#include <algorithm>
#include <functional>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace sluice::analyzer {
namespace {

// The driver cuts the file at each.
constexpr const char* kPartMark = "\n/* sluice: part */\n";

bool IsInWord(char c) { return absl::ascii_isalnum(c) || c == '_'; }

}  // namespace

std::string Renumbered(absl::string_view text, bool keeps_names) {
  std::map<absl::string_view, size_t> numbers;
  std::string result;
  while (!text.empty()) {
    const auto length = std::ranges::find_if_not(text, IsInWord) - text.begin();
    absl::string_view word = text.substr(0, std::max<size_t>(length, 1));
    text.remove_prefix(word.size());
    const size_t mark = word.rfind("_v");
    if (mark != absl::string_view::npos && mark + 2 < word.size() &&
        absl::ascii_isdigit(word[mark + 2])) {
      const size_t end =
          std::min(word.find_first_not_of("0123456789", mark + 2), word.size());
      absl::StrAppend(
          &result, word.substr(0, keeps_names ? mark : 0), "_v",
          numbers.emplace(word.substr(0, end), numbers.size()).first->second);
      word.remove_prefix(end);
    }
    absl::StrAppend(&result, word);
  }
  return result;
}

std::string SharedKernels::Add(const std::string& text) {
  const auto [entry, is_new] = names_.try_emplace(Renumbered(text, false));
  std::string& name = entry->second;
  if (!is_new) return name;
  const std::string key =
      absl::StrCat(absl::Hex(std::hash<std::string>()(entry->first)));
  name = absl::StrCat("SL_NAME(k", key, ")");
  absl::StrAppend(&parts_, kPartMark,
                  absl::StrReplaceAll(Renumbered(text, true),
                                      {{kKernel, name},
                                       {kArguments, "sl_args_" + key},
                                       {"SL_KERNEL ", "SL_SHARED_KERNEL "}}));
  absl::StrAppend(&declarations_, "SL_HIDDEN void ", name,
                  "(const void *, const long *, const long *, int);\n");
  return name;
}

std::string SharedKernels::Text() const {
  return absl::StrCat(parts_, kPartMark, declarations_);
}

}  // namespace sluice::analyzer
