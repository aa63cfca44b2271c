#include "cache/size.h"

#include <charconv>
#include <cmath>
#include <string>

namespace sluice::cache {

std::optional<std::uint64_t> ParseSize(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  double number = 0;
  const auto [rest, error] =
      std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc()) return std::nullopt;
  std::string unit;
  for (const char c : text.substr(rest - text.data())) {
    if (c != ' ')
      unit += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  if (!unit.empty() && unit != "b") {
    const std::size_t power = std::string_view("kmgt").find(unit[0]);
    unit.erase(0, 1);
    if (power == std::string_view::npos ||
        !(unit.empty() || unit == "b" || unit == "i" || unit == "ib"))
      return std::nullopt;
    for (std::size_t i = 0; i <= power; ++i)
      number *= unit == "b" ? 1000 : 1024;
  }
  if (!(number >= 0 && number <= 0x1p62)) return std::nullopt;
  return static_cast<std::uint64_t>(std::round(number));
}

std::optional<double> ParseRate(std::string_view text) {
  if (text.ends_with("/s") || text.ends_with("ps")) text.remove_suffix(2);
  if (text.ends_with("bit")) text.remove_suffix(2);
  const double rate = static_cast<double>(ParseSize(text).value_or(0)) /
                      (text.ends_with('b') ? 8 : 1);
  return rate >= 1 ? std::optional(rate) : std::nullopt;
}

}  // namespace sluice::cache
