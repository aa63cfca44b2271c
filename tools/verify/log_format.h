// The log that the recorder writes inside a program and `verify` reads: a
// series of records, each followed by `payload` bytes.
#ifndef SLUICE_TOOLS_VERIFY_LOG_FORMAT_H_
#define SLUICE_TOOLS_VERIFY_LOG_FORMAT_H_

#include <cstdint>

namespace sluice::tools {

// The file to write, and the log of an earlier run whose clocks to replay.
inline constexpr char kLogVariable[] = "SLUICE_VERIFY_LOG";
inline constexpr char kReplayVariable[] = "SLUICE_VERIFY_REPLAY";

// Smaller heap blocks are not recorded.
inline constexpr uint64_t kLargeBlock = 4096;

struct LogRecord {
  enum class Kind : uint64_t {
    // A block at the end of its life. `first` counts the main thread's large
    // allocations from 1, and is 0 for another thread's. `second` is its size.
    // The payload is its contents, or nothing once the log is full. `third` is
    // a hash of its contents, less every word that could be an address.
    kBlock,
    // The addresses from `first` to `second` were mapped at some time.
    kMapping,
    // The payload is the absolute path of a file about to be changed for the
    // first time. `first` is a Backup; `second` numbers the copy, which is
    // named LOG.NUMBER.
    kFile,
    // Recording has taken `first` nanoseconds.
    kOverhead,
  };
  enum Backup : uint64_t { kDidNotExist, kCopied, kNotCopied };

  Kind kind;
  uint64_t first = 0;
  uint64_t second = 0;
  uint64_t third = 0;
  uint64_t payload = 0;
};

// Clock readings are kept apart from the log, in LOG with this suffix.
inline constexpr char kClockSuffix[] = ".clocks";

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_VERIFY_LOG_FORMAT_H_
