// Operators and tools both read the daemon's log, so it is one JSON object a
// line, on standard error. Thread-safe.
#ifndef SLUICE_RUNTIME_DAEMON_BASE_LOG_H_
#define SLUICE_RUNTIME_DAEMON_BASE_LOG_H_

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

namespace sluice::daemon {

enum class Level : std::uint8_t { kInfo, kWarning, kError };

using LogField =
    std::pair<std::string_view, std::variant<std::int64_t, std::string>>;

void Log(Level level, std::string_view event,
         std::initializer_list<LogField> fields = {});

}  // namespace sluice::daemon

#endif  // SLUICE_RUNTIME_DAEMON_BASE_LOG_H_
