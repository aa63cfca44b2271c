// Most failures are only passed on to the caller. These macros do that, for the
// scheduler's set-up, the daemon and the tools.
#ifndef SLUICE_NIC_BASE_STATUS_H_
#define SLUICE_NIC_BASE_STATUS_H_

#include <utility>

#include "absl/status/status.h"

// Returns from the calling function if a status is not OK.
#define SLUICE_TRY(expression)                                \
  do {                                                        \
    if (absl::Status failure = (expression); !failure.ok()) { \
      return failure;                                         \
    }                                                         \
  } while (false)

// Likewise for a StatusOr, whose value initialises the declaration:
//   SLUICE_ASSIGN(const std::string text, ReadFile(path));
#define SLUICE_ASSIGN(declaration, ...)                              \
  SLUICE_ASSIGN_THROUGH(SLUICE_PASTE(result, __LINE__), declaration, \
                        __VA_ARGS__)
#define SLUICE_ASSIGN_THROUGH(result, declaration, ...) \
  auto result = (__VA_ARGS__);                          \
  if (!(result).ok()) return (result).status();         \
  declaration = *std::move(result)
#define SLUICE_PASTE(a, b) SLUICE_PASTE_TOKENS(a, b)
#define SLUICE_PASTE_TOKENS(a, b) a##_##b

#endif  // SLUICE_NIC_BASE_STATUS_H_
