// The log that the recorder writes inside a program and `verify` reads: a
// series of records, each followed by `payload` bytes.
#ifndef SLUICE_TOOLS_INSPECT_VERIFY_LOG_FORMAT_H_
#define SLUICE_TOOLS_INSPECT_VERIFY_LOG_FORMAT_H_

#include <sys/stat.h>

#include <array>
#include <cstdint>

namespace sluice::tools {

// The file to write, and the log of an earlier run whose clocks to replay.
inline constexpr char kLogVariable[] = "SLUICE_VERIFY_LOG";
inline constexpr char kReplayVariable[] = "SLUICE_VERIFY_REPLAY";
// If not empty, the output will go to a terminal, and so is buffered by line.
inline constexpr char kTerminalVariable[] = "SLUICE_VERIFY_TERMINAL";

// Smaller heap blocks are not recorded.
inline constexpr uint64_t kLargeBlock = 4096;

// Offsets in the executable, innermost first, and then zeros.
using CallStack = std::array<uint32_t, 16>;

// Of a block's contents, less NaNs' signs.
struct MemoryHashes {
  // Data may happen to equal an address in one run only, so either may agree.
  bool Matches(const MemoryHashes& other) const {
    return whole == other.whole || without_addresses == other.without_addresses;
  }

  uint64_t whole = 0;
  // Less the words that lie in or near the run's mappings.
  uint64_t without_addresses = 0;
  // Less every word that could be an address in any run. It sorts blocks.
  uint64_t coarse = 0;
};

struct LogRecord {
  enum class Kind : uint64_t {
    // A block at the end of its life. `first` counts the main thread's large
    // allocations from 1, and is 0 for another thread's. `second` is its size.
    // The payload is its contents, or nothing once the log is full.
    kBlock,
    // A static array at exit, as for a block. `first` is its place in the
    // table.
    kStatic,
    // The addresses from `first` to `second` were mapped at some time.
    kMapping,
    // The payload is the absolute path of a file that may be about to change
    // for the first time. `first` is its ChangeStamp, or 0 if this run made it.
    // `second` is whether it is a folder.
    kFile,
    // Recording has taken `first` nanoseconds.
    kOverhead,
  };

  Kind kind;
  uint64_t first = 0;
  uint64_t second = 0;
  uint64_t payload = 0;
  // Where a block was allocated.
  CallStack stack{};
  MemoryHashes hashes{};
};

// Clock readings are kept apart from the log, in LOG with this suffix.
inline constexpr char kClockSuffix[] = ".clocks";

// `verify` lists the static arrays to record in LOG with this suffix.
inline constexpr char kStaticsSuffix[] = ".statics";
struct StaticExtent {
  uint64_t offset;
  uint64_t size;
};

// A number that changes when the file does, or 0 if there is no such file.
inline uint64_t ChangeStamp(const char* path) {
  struct stat status = {};
  if (lstat(path, &status) != 0) return 0;
  uint64_t stamp = status.st_ino;
  for (const uint64_t part :
       {status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec}) {
    stamp = (stamp * 0x9e3779b97f4a7c15) + part;
  }
  return (stamp << 1) | 1;
}

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_INSPECT_VERIFY_LOG_FORMAT_H_
