#include "runtime/other_threads.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <string>

namespace sluice::runtime {

bool AllOtherThreads(
    const std::function<bool(std::string_view name, bool has_ended)>& holds) {
  const std::unique_ptr<DIR, int (*)(DIR*)> threads(opendir("/proc/self/task"),
                                                    closedir);
  if (!threads) return false;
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
  return true;
}

}  // namespace sluice::runtime
