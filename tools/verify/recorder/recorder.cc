#include "tools/verify/recorder/recorder.h"

#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <mutex>

namespace sluice::tools::recorder {
namespace {

std::atomic<bool> recording = false;
uintptr_t program_begin = UINTPTR_MAX;
uintptr_t program_end = 0;
pthread_t main_thread;
const std::string* log_path = nullptr;
std::mutex log_mutex;

// The first object listed is the executable.
int NoteExecutable(dl_phdr_info* info, size_t, void*) {
  for (int i = 0; i < info->dlpi_phnum; ++i) {
    const auto& segment = info->dlpi_phdr[i];
    if (segment.p_type != PT_LOAD) continue;
    const uintptr_t begin = info->dlpi_addr + segment.p_vaddr;
    program_begin = std::min(program_begin, begin);
    program_end = std::max(program_end, begin + segment.p_memsz);
  }
  return 1;
}

void WriteAll(int file, const void* data, size_t size) {
  const auto* bytes = static_cast<const char*>(data);
  while (size > 0) {
    const ssize_t n = write(file, bytes, size);
    if (n < 0 && errno == EINTR) continue;
    if (n <= 0) {
      // A log with a gap would pass for a difference, or hide one.
      std::perror("sluice: cannot write the log (TMPDIR chooses its folder)");
      unlink(log_path->c_str());
      _exit(1);
    }
    bytes += n;
    size -= n;
  }
}

void LogMappings() {
  std::FILE* maps = std::fopen("/proc/self/maps", "re");
  if (!maps) return;
  LogRecord record{LogRecord::Kind::kMapping};
  while (std::fscanf(maps, "%" SCNx64 "-%" SCNx64 "%*[^\n]", &record.first,
                     &record.second) == 2) {
    Log(record);
  }
  std::fclose(maps);
}

__attribute__((constructor)) void Start() {
  const char* path = std::getenv(kLogVariable);
  if (!path) return;
  log_path = new std::string(path);
  // A program that this one starts must not write to the same log.
  unsetenv(kLogVariable);
  dl_iterate_phdr(NoteExecutable, nullptr);
  main_thread = pthread_self();
  pthread_atfork(nullptr, nullptr, [] { recording = false; });
  LogMappings();
  recording = true;
  errno = 0;
}

__attribute__((destructor)) void Stop() {
  if (!recording.exchange(false)) return;
  FinishHeap();
  LogMappings();
}

}  // namespace

bool Recording() { return recording.load(std::memory_order_acquire); }

bool IsProgram(const void* caller) {
  const auto address = reinterpret_cast<uintptr_t>(caller);
  return Recording() && address >= program_begin && address < program_end;
}

bool OnMainThread() { return pthread_equal(pthread_self(), main_thread); }

const std::string& LogPath() { return *log_path; }

// The log is opened each time, so that the program's descriptors keep their
// numbers and closing them all does no harm.
void Log(const LogRecord& record, const void* payload) {
  const int saved_errno = errno;
  const std::scoped_lock lock(log_mutex);
  const int file =
      OpenDirectly(log_path->c_str(), O_WRONLY | O_CREAT | O_APPEND);
  WriteAll(file, &record, sizeof record);
  WriteAll(file, payload, record.payload);
  close(file);
  errno = saved_errno;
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
