// The daemon's TOML file.
#include <toml++/toml.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "runtime/daemon/tenants/spec.h"
#include "tools/daemon/settings.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

constexpr int kVersion = 1;

absl::Status AddValue(const toml::node& node, Given given,
                      std::vector<Given>& all) {
  if (const auto* text = node.as_string()) {
    given.value = text->get();
  } else if (const auto* number = node.as_integer()) {
    given.value = std::to_string(number->get());
  } else {
    return absl::InvalidArgumentError(given.place +
                                      ": expected a string or a whole number");
  }
  all.push_back(std::move(given));
  return absl::OkStatus();
}

absl::Status AddKey(const Path& file, const toml::key& key,
                    const toml::node& node, std::vector<Given>& all) {
  std::string name(key.str());
  const std::string line =
      absl::StrCat(file.string(), ":", key.source().begin.line, ": ");
  if (name == "version") {
    if (node.value_exact<std::int64_t>() == kVersion) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat(line, "this sluiced reads only version ", kVersion));
  }
  std::ranges::replace(name, '_', '-');
  const auto setting = std::ranges::find(AllSettings(), name, &Setting::name);
  if (setting == AllSettings().end()) {
    return absl::InvalidArgumentError(
        line + "no setting is named " + daemon::Quote(key.str()) +
        "; the keys are the options of 'sluiced --help'");
  }
  const Given given = {name, "", line + std::string(key.str()),
                       file.parent_path()};
  if (!setting->is_list || !node.is_array()) return AddValue(node, given, all);
  for (const toml::node& element : *node.as_array())
    SLUICE_TRY(AddValue(element, given, all));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<Given>> ReadSettingsFile(const Path& file) {
  const absl::StatusOr<std::string> text = ReadFile(file);
  if (!text.ok()) return absl::InvalidArgumentError(text.status().message());
  if (IsUtf16(*text))
    return absl::InvalidArgumentError(file.string() +
                                      ":1: it is UTF-16; save it as UTF-8");
  std::vector<Given> all;
  try {
    const toml::table table = toml::parse(*text);
    for (const auto& [key, node] : table)
      SLUICE_TRY(AddKey(file, key, node, all));
  } catch (const toml::parse_error& error) {
    return absl::InvalidArgumentError(
        absl::StrCat(file.string(), ":", error.source().begin.line, ": ",
                     daemon::Printable(error.description())));
  }
  return all;
}

}  // namespace sluice::tools
