#include "runtime/daemon/base/log.h"

#include <array>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace sluice::daemon {

void Log(Level level, std::string_view event,
         std::initializer_list<LogField> fields) {
  constexpr std::array kLevels = {"info", "warning", "error"};
  using Json = nlohmann::ordered_json;
  Json entry = {{"time", absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", absl::Now(),
                                          absl::UTCTimeZone())},
                {"level", kLevels[static_cast<int>(level)]},
                {"event", event}};
  for (const LogField& field : fields) {
    entry[std::string(field.first)] =
        std::visit([](const auto& value) { return Json(value); }, field.second);
  }
  const std::string line =
      entry.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace sluice::daemon
