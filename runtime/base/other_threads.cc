#include "runtime/base/other_threads.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

namespace sluice::runtime {
namespace {

std::atomic<std::uint64_t> borrowings_begun = 0;
std::atomic<std::uint64_t> borrowings_ended = 0;
thread_local std::uint64_t own_borrowings = 0;

}  // namespace

bool IsRuntimeThread(std::string_view name) {
  return name == "sluice-worker" || name == "sluice-dispatch" ||
         name == "sluice-driver";
}

BorrowedName::BorrowedName() {
  ++borrowings_begun;
  ++own_borrowings;
}

BorrowedName::~BorrowedName() {
  --own_borrowings;
  ++borrowings_ended;
}

bool AllOtherThreads(
    const std::function<bool(std::string_view name, bool has_ended)>& holds) {
  const std::unique_ptr<DIR, int (*)(DIR*)> threads(opendir("/proc/self/task"),
                                                    closedir);
  if (!threads) return false;
  const std::uint64_t ended_before = borrowings_ended;
  while (const dirent* entry = readdir(threads.get())) {
    const std::string id = entry->d_name;
    if (id[0] == '.' || id == std::to_string(gettid())) continue;
    // Its number, its name in brackets, its state, and then only numbers.
    std::array<char, 64> text = {};
    const int file = openat(dirfd(threads.get()), (id + "/stat").c_str(),
                            O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    const ssize_t size = read(file, text.data(), text.size() - 1);
    close(file);
    const std::string_view status = text.data();
    const std::size_t first = status.find('(') + 1;
    const std::size_t last = status.rfind(") ");
    if (size <= 0 || last == status.npos ||
        !holds(status.substr(first, last - first), text[last + 2] == 'Z')) {
      return false;
    }
  }
  return borrowings_begun - ended_before == own_borrowings;
}

// The runtime's threads never end, so the same number is the same threads.
bool HasNoOtherThread() {
  static std::atomic<nlink_t> links_when_alone = 0;
  struct stat threads = {};
  if (stat("/proc/self/task", &threads) != 0) return false;
  if (threads.st_nlink == links_when_alone) return true;
  const bool is_alone = AllOtherThreads(
      [](std::string_view name, bool) { return IsRuntimeThread(name); });
  if (is_alone) links_when_alone = threads.st_nlink;
  return is_alone;
}

bool HaveProgramThreadsEnded() {
  return AllOtherThreads([](std::string_view name, bool has_ended) {
    return has_ended || name == "sluice-driver";
  });
}

Interval StackOfThisThread() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* lowest = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  const auto begin = reinterpret_cast<std::uintptr_t>(lowest);
  return {.begin = begin, .end = begin + size};
}

}  // namespace sluice::runtime
