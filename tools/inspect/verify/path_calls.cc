#include "tools/inspect/verify/path_calls.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstddef>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "tools/system/files.h"

namespace sluice::tools {
namespace {

using Effect = PathCall::Effect;

#if defined(__x86_64__)
constexpr uint32_t kOwnArchitecture = AUDIT_ARCH_X86_64;
#elif defined(__aarch64__)
constexpr uint32_t kOwnArchitecture = AUDIT_ARCH_AARCH64;
#endif

// Newer than some C libraries' headers, and the same on every architecture.
constexpr int kFchmodat2 = 452;
constexpr int kSetxattrat = 463;
constexpr int kRemovexattrat = 466;

// Which arguments hold a name. Without a folder it is relative to the working
// one, and without a path it is the descriptor's own file.
struct NameArguments {
  int folder = -1;
  int path = -1;
};

struct Signature {
  int number;
  Effect effect;
  NameArguments name{};
  NameArguments target{};
  int flags = -1;
};

constexpr Signature kSignatures[] = {
    {SYS_openat, Effect::kWrite, {0, 1}, {}, 2},
    {SYS_openat2, Effect::kWrite, {0, 1}, {}, 2},
    {SYS_truncate, Effect::kWrite, {-1, 0}},
    {SYS_mkdirat, Effect::kCreate, {0, 1}},
    {SYS_mknodat, Effect::kCreate, {0, 1}},
    {SYS_symlinkat, Effect::kCreate, {1, 2}},
    {SYS_bind, Effect::kCreate, {-1, 1}},
    {SYS_unlinkat, Effect::kRemove, {0, 1}},
    {SYS_renameat, Effect::kRename, {0, 1}, {2, 3}},
    {SYS_renameat2, Effect::kRename, {0, 1}, {2, 3}, 4},
    {SYS_linkat, Effect::kLink, {0, 1}, {2, 3}},
    {SYS_fchmod, Effect::kDescribe, {0}},
    {SYS_fchmodat, Effect::kDescribe, {0, 1}},
    {kFchmodat2, Effect::kDescribe, {0, 1}},
    {SYS_fchown, Effect::kDescribe, {0}},
    {SYS_fchownat, Effect::kDescribe, {0, 1}},
    {SYS_utimensat, Effect::kDescribe, {0, 1}},
    {SYS_setxattr, Effect::kDescribe, {-1, 0}},
    {SYS_lsetxattr, Effect::kDescribe, {-1, 0}},
    {SYS_fsetxattr, Effect::kDescribe, {0}},
    {kSetxattrat, Effect::kDescribe, {0, 1}},
    {SYS_removexattr, Effect::kDescribe, {-1, 0}},
    {SYS_lremovexattr, Effect::kDescribe, {-1, 0}},
    {SYS_fremovexattr, Effect::kDescribe, {0}},
    {kRemovexattrat, Effect::kDescribe, {0, 1}},
    {SYS_io_uring_setup, Effect::kUnknown},
    {SYS_open_by_handle_at, Effect::kUnknown},
#if defined(__x86_64__)
    {SYS_open, Effect::kWrite, {-1, 0}, {}, 1},
    {SYS_creat, Effect::kWrite, {-1, 0}},
    {SYS_mkdir, Effect::kCreate, {-1, 0}},
    {SYS_mknod, Effect::kCreate, {-1, 0}},
    {SYS_symlink, Effect::kCreate, {-1, 1}},
    {SYS_unlink, Effect::kRemove, {-1, 0}},
    {SYS_rmdir, Effect::kRemove, {-1, 0}},
    {SYS_rename, Effect::kRename, {-1, 0}, {-1, 1}},
    {SYS_link, Effect::kLink, {-1, 0}, {-1, 1}},
    {SYS_chmod, Effect::kDescribe, {-1, 0}},
    {SYS_chown, Effect::kDescribe, {-1, 0}},
    {SYS_lchown, Effect::kDescribe, {-1, 0}},
    {SYS_utime, Effect::kDescribe, {-1, 0}},
    {SYS_utimes, Effect::kDescribe, {-1, 0}},
    {SYS_futimesat, Effect::kDescribe, {0, 1}},
#endif
};

// The thread that waits in a call.
class Caller {
 public:
  explicit Caller(const seccomp_notif& notice)
      : call_(notice.data),
        folder_(absl::StrCat("/proc/", notice.pid)),
        memory_(open((folder_ / "mem").c_str(), O_RDONLY | O_CLOEXEC)) {}

  bool is_readable() const { return memory_.valid(); }

  // What an argument points to, with zeros for what is not mapped.
  std::string Bytes(int argument, size_t size) const {
    std::string bytes(size, '\0');
    if (pread(memory_.get(), bytes.data(), size, call_.args[argument]) < 0)
      bytes.assign(size, '\0');
    return bytes;
  }

  std::string Text(int argument) const {
    std::string text = Bytes(argument, PATH_MAX);
    text.resize(strnlen(text.data(), text.size()));
    return text;
  }

  // Empty unless the address is a path.
  std::string SocketName() const {
    sockaddr_un address = {};
    const size_t size = std::min<size_t>(call_.args[2], sizeof address);
    std::memcpy(&address, Bytes(1, size).data(), size);
    if (address.sun_family != AF_UNIX) return "";
    return {address.sun_path,
            strnlen(address.sun_path, sizeof address.sun_path)};
  }

  // Empty if it names nothing in the file system, as for a pipe.
  Path Resolve(int folder_argument, const std::string& name,
               bool follows) const {
    const int folder = folder_argument < 0
                           ? AT_FDCWD
                           : static_cast<int>(call_.args[folder_argument]);
    const Path base =
        folder_ / (folder == AT_FDCWD ? "cwd" : absl::StrCat("fd/", folder));
    return Walk(base / name, follows || name.empty());
  }

 private:
  // The kernel's own walk, but that /proc/self is the caller, and that the last
  // part need not exist.
  Path Walk(const Path& given, bool follows) const {
    constexpr int kMostLinks = 40;
    std::vector<Path> parts;
    const auto push = [&](const Path& path) {
      const std::vector<Path> added(path.begin(), path.end());
      std::ranges::copy_if(
          added.rbegin(), added.rend(), std::back_inserter(parts),
          [](const Path& part) { return !part.empty() && part != "."; });
    };
    push(given);
    Path path;
    for (int links = 0; !parts.empty();) {
      const Path part = std::move(parts.back());
      parts.pop_back();
      path = part == ".." ? path.parent_path() : path / part;
      if (path == "/proc/self" || path == "/proc/thread-self") path = folder_;
      if (parts.empty() && !follows) break;
      std::error_code error;
      const Path target = read_symlink(path, error);
      if (error == std::errc::invalid_argument) continue;
      if (error) return parts.empty() ? path : Path();
      if (++links > kMostLinks || IsNameless(path, target)) return {};
      path = path.parent_path();
      push(target);
    }
    return path;
  }

  static bool IsNameless(const Path& link, const Path& target) {
    return IsWithin(link, "/proc") &&
           (target.native().ends_with(" (deleted)") ||
            target.native().ends_with(']'));
  }

  const seccomp_data& call_;
  const Path folder_;
  const Fd memory_;
};

}  // namespace

int TrapPathCalls() {
  constexpr sock_filter kTrap =
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF);
  std::vector<sock_filter> filter = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, arch)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, kOwnArchitecture, 1, 0), kTrap,
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (const Signature& signature : kSignatures) {
    const auto number = static_cast<uint32_t>(signature.number);
    filter.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1));
    filter.push_back(kTrap);
  }
  filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  const sock_fprog program = {static_cast<uint16_t>(filter.size()),
                              filter.data()};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  const auto install = [&](unsigned flags) {
    // Older kernels would otherwise slow the run to guard against speculation.
    return static_cast<int>(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                                    flags | SECCOMP_FILTER_FLAG_NEW_LISTENER |
                                        SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                                    &program));
  };
  // From Linux 5.19 a signal need not interrupt a call that is being answered.
  const int listener = install(SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV);
  return listener < 0 && errno == EINVAL ? install(0) : listener;
}

PathCall ReadPathCall(const seccomp_notif& notice) {
  const seccomp_data& data = notice.data;
  const Signature* const signature =
      std::ranges::find(kSignatures, data.nr, &Signature::number);
  const Caller caller(notice);
  if (data.arch != kOwnArchitecture || signature == std::end(kSignatures) ||
      signature->effect == Effect::kUnknown || !caller.is_readable()) {
    return {Effect::kUnknown};
  }
  PathCall call{signature->effect};
  const bool follows =
      call.effect == Effect::kWrite || call.effect == Effect::kDescribe;
  if (signature->flags >= 0) {
    uint64_t flags = data.args[signature->flags];
    if (data.nr == SYS_openat2) {
      std::memcpy(&flags, caller.Bytes(signature->flags, sizeof flags).data(),
                  sizeof flags);
    }
    if (call.effect == Effect::kRename) {
      call.rename_flags = flags;
    } else if ((flags & O_PATH) || (flags & O_TMPFILE) == O_TMPFILE) {
      // A file from O_TMPFILE has no name until it is linked.
      return {};
    } else if (flags & O_DIRECTORY) {
      call.effect = Effect::kList;
    } else if (!(flags & (O_ACCMODE | O_CREAT | O_TRUNC))) {
      call.effect = Effect::kRead;
    }
  }
  const auto [folder, path] = signature->name;
  const std::string name = data.nr == SYS_bind ? caller.SocketName()
                           : path < 0          ? ""
                                               : caller.Text(path);
  const bool takes_descriptor =
      folder >= 0 &&
      (call.effect == Effect::kDescribe || call.effect == Effect::kLink);
  if (name.empty() && !takes_descriptor) return {};
  call.path = caller.Resolve(folder, name, follows);
  if (signature->target.path >= 0) {
    call.target = caller.Resolve(signature->target.folder,
                                 caller.Text(signature->target.path), false);
    if (call.target.empty()) return {};
    if (call.effect == Effect::kLink && call.path.empty())
      return {Effect::kCreate, call.target};
  }
  return call.path.empty() ? PathCall() : call;
}

}  // namespace sluice::tools
