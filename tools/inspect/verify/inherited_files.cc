#include "tools/inspect/verify/inherited_files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "absl/strings/str_cat.h"

namespace sluice::tools {
namespace {

Path LinkTo(int descriptor) {
  return absl::StrCat("/proc/self/fd/", descriptor);
}

std::vector<int> OpenDescriptors(bool closed_on_exec) {
  std::vector<int> numbers;
  for (const Path& link : ListFolder("/proc/self/fd")) {
    const int number = std::atoi(link.filename().c_str());
    if (fcntl(number, F_GETFD) == (closed_on_exec ? FD_CLOEXEC : 0))
      numbers.push_back(number);
  }
  return numbers;
}

Fd OpenAgain(const InheritedFile& file, const PrivateView& view) {
  const int flags = (file.flags & ~(O_TMPFILE | O_NOFOLLOW)) | O_CLOEXEC;
  const mode_t type = file.status.st_mode & S_IFMT;
  if (type != S_IFREG && type != S_IFDIR)
    return Fd(open("/dev/null", O_RDWR | O_CLOEXEC));
  if (!file.path.empty() && view.is_entered() &&
      (!file.is_writable() || view.Covers(file.path))) {
    if (Fd again(open(file.path.c_str(), flags)); again.valid()) return again;
  }
  if (!file.is_writable()) {
    // A folder's descriptor would lead out of the view.
    if (type == S_IFDIR && view.is_entered()) return Fd();
    return Fd(open(LinkTo(file.number).c_str(), flags));
  }
  const Fd copy(memfd_create("inherited", MFD_CLOEXEC));
  std::error_code ignored;
  copy_file(LinkTo(file.number), LinkTo(copy.get()),
            std::filesystem::copy_options::overwrite_existing, ignored);
  return Fd(open(LinkTo(copy.get()).c_str(), flags));
}

}  // namespace

bool InheritedFile::is_writable() const {
  return (flags & O_ACCMODE) != O_RDONLY;
}

std::vector<InheritedFile> ListInheritedFiles() {
  std::vector<InheritedFile> files;
  for (const int number : OpenDescriptors(/*closed_on_exec=*/false)) {
    if (number == STDOUT_FILENO || number == STDERR_FILENO) continue;
    InheritedFile file{
        number, fcntl(number, F_GETFL), lseek(number, 0, SEEK_CUR), {}, {}};
    fstat(number, &file.status);
    std::error_code ignored;
    if (const Path path = read_symlink(LinkTo(number), ignored);
        path.is_absolute() && file.status.st_nlink > 0) {
      file.path = path;
    }
    files.push_back(std::move(file));
  }
  return files;
}

void CloseOwnDescriptors() {
  for (const int number : OpenDescriptors(/*closed_on_exec=*/true))
    close(number);
}

bool ReopenPrivately(const InheritedFile& file, const PrivateView& view) {
  if (S_ISCHR(file.status.st_mode)) return true;
  const Fd again = OpenAgain(file, view);
  if (!again.valid()) return false;
  lseek(again.get(), file.offset, SEEK_SET);
  return dup2(again.get(), file.number) >= 0;
}

}  // namespace sluice::tools
