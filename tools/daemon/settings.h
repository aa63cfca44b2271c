// The daemon's settings. Each is an option, and a key of its TOML file.
#ifndef SLUICE_TOOLS_DAEMON_SETTINGS_H_
#define SLUICE_TOOLS_DAEMON_SETTINGS_H_

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/daemon/base/config.h"
#include "tools/system/files.h"

namespace sluice::tools {

// A setting as a user gave it.
struct Given {
  std::string name;
  std::string value;
  // For an error, such as "sluiced.toml:3: listen".
  std::string place;
  // What a relative path starts from.
  Path folder{};
};

struct Setting {
  const char* name;
  const char* value;
  const char* help;
  absl::Status (*parse)(const Given& given, daemon::Config& config);
  bool is_list = false;
};

std::span<const Setting> AllSettings();

// Checks the file's syntax, keys and types.
absl::StatusOr<std::vector<Given>> ReadSettingsFile(const Path& file);

// A later setting prevails, or adds to a list. The error is kInvalidArgument.
absl::StatusOr<daemon::Config> MakeConfig(const std::vector<Given>& settings);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_DAEMON_SETTINGS_H_
