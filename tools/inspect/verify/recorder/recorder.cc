#include "tools/inspect/verify/recorder/recorder.h"

#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <mutex>

namespace sluice::tools::recorder {
namespace {

// Past this many bytes of blocks, or of static arrays, the log takes only
// hashes.
constexpr uint64_t kContentBudget = uint64_t{512} << 20;

std::atomic<bool> recording = false;
constinit Executable program;
pthread_t main_thread;
const std::string* log_path = nullptr;
std::mutex log_mutex;

bool WriteAll(int file, const void* data, size_t size) {
  const auto* bytes = static_cast<const char*>(data);
  while (size > 0) {
    const ssize_t n = write(file, bytes, size);
    if (n < 0 && errno == EINTR) continue;
    if (n <= 0) return false;
    bytes += n;
    size -= n;
  }
  return true;
}

void LogMappings() {
  ForEachMapping([](uint64_t begin, uint64_t end) {
    Log({LogRecord::Kind::kMapping, begin, end});
  });
}

// Logs the static arrays that `verify` found in the symbol table.
void LogStatics() {
  const uint64_t start = Nanoseconds();
  const int table =
      OpenDirectly((LogPath() + kStaticsSuffix).c_str(), O_RDONLY);
  uint64_t logged_bytes = 0;
  StaticExtent extent{};
  for (uint64_t i = 0; read(table, &extent, sizeof extent) == sizeof extent;
       ++i) {
    LogMemory({LogRecord::Kind::kStatic, i, extent.size},
              reinterpret_cast<const void*>(Program().base + extent.offset),
              logged_bytes);
  }
  close(table);
  Log({LogRecord::Kind::kOverhead, Nanoseconds() - start});
}

__attribute__((constructor)) void Start() {
  const char* path = std::getenv(kLogVariable);
  if (!path) return;
  log_path = new std::string(path);
  // A program that this one starts must not write to the same log.
  unsetenv(kLogVariable);
  if (const char* terminal = std::getenv(kTerminalVariable);
      terminal && *terminal)
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
  program = Executable::Find();
  main_thread = pthread_self();
  pthread_atfork(nullptr, nullptr, [] { recording = false; });
  // The first call loads the unwinder, which must not happen within malloc.
  void* frame = nullptr;
  backtrace(&frame, 1);
  LogMappings();
  recording = true;
  errno = 0;
}

__attribute__((destructor)) void Stop() {
  if (!recording.exchange(false)) return;
  FinishHeap();
  LogStatics();
  LogMappings();
}

}  // namespace

bool Recording() { return recording.load(std::memory_order_acquire); }

bool IsProgram(const void* caller) {
  return Recording() && program.Holds(caller);
}

bool OnMainThread() { return pthread_equal(pthread_self(), main_thread); }

const Executable& Program() { return program; }

const std::string& LogPath() { return *log_path; }

// The log is opened each time, so that the program's descriptors keep their
// numbers and closing them all does no harm.
void Log(const LogRecord& record, const void* payload) {
  const runtime::KeptErrno kept_errno;
  const std::scoped_lock lock(log_mutex);
  const int file = OpenDirectly(log_path->c_str(), O_WRONLY | O_APPEND);
  if (!WriteAll(file, &record, sizeof record) ||
      !WriteAll(file, payload, record.payload)) {
    // A log with a gap would pass for a difference, or hide one. The program
    // goes on, since it may be halfway through writing a file.
    recording = false;
    syscall(SYS_unlinkat, AT_FDCWD, log_path->c_str(), 0);
  }
  close(file);
}

void LogMemory(LogRecord record, const void* address, uint64_t& logged_bytes) {
  const uint64_t size = record.second;
  record.hashes = HashMemory(static_cast<const char*>(address), size);
  if (logged_bytes + size <= kContentBudget) record.payload = size;
  logged_bytes += record.payload;
  Log(record, address);
}

int OpenDirectly(const char* path, int flags) {
  return static_cast<int>(
      syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0600));
}

uint64_t Nanoseconds() {
  timespec now{};
  syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
  return (now.tv_sec * uint64_t{1'000'000'000}) + now.tv_nsec;
}

}  // namespace sluice::tools::recorder
