#include "runtime/daemon/supervisor/state_folder.h"

#include <fcntl.h>
#include <google/protobuf/util/json_util.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <sstream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "runtime/daemon/rpc/convert.h"

namespace sluice::daemon {
namespace {

namespace fs = std::filesystem;
namespace json = google::protobuf::util;

constexpr std::uint32_t kVersion = 1;
constexpr char kStateFile[] = "state.json";

absl::Status WriteDurably(const fs::path& path, std::string_view bytes) {
  const Fd file(
      open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  while (file.valid() && !bytes.empty()) {
    const ssize_t size = write(file.get(), bytes.data(), bytes.size());
    if (size <= 0) break;
    bytes.remove_prefix(size);
  }
  if (file.valid() && bytes.empty() && fsync(file.get()) == 0)
    return absl::OkStatus();
  const absl::Status failure = Cannot("write " + path.string());
  unlink(path.c_str());
  return failure;
}

}  // namespace

absl::Status MakePrivateFolder(const fs::path& folder) {
  std::error_code ignored;
  create_directories(folder.parent_path(), ignored);
  struct stat status = {};
  if ((mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) ||
      stat(folder.c_str(), &status) != 0) {
    return Cannot("make the folder " + folder.string());
  }
  if (S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
      (status.st_mode & (S_IWGRP | S_IWOTH)) == 0) {
    return absl::OkStatus();
  }
  return absl::PermissionDeniedError(
      folder.string() +
      " must be a folder of yours that no other user may write");
}

absl::StatusOr<StateFolder> StateFolder::Open(const fs::path& folder) {
  SLUICE_TRY(MakePrivateFolder(folder));
  Fd lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock.valid()) return Cannot("open " + folder.string());
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    return absl::AlreadyExistsError(
        "another sluiced uses " + folder.string() +
        "; stop it, or give this one its own --socket and --state");
  }
  StateFolder state(folder, std::move(lock));
  if (const absl::Status status = state.Read(); !status.ok()) {
    return absl::DataLossError(absl::StrCat(
        (folder / kStateFile).string(), ": ", status.message(),
        "; mend the file, or move the folder away to start with no services"));
  }
  state.RemoveUnusedLibraries();
  return state;
}

absl::Status StateFolder::Read() {
  std::ifstream file(folder_ / kStateFile);
  if (!file) return errno == ENOENT ? absl::OkStatus() : Cannot("read it");
  std::ostringstream whole;
  whole << file.rdbuf();
  const std::string text(absl::StripPrefix(whole.str(), "\xEF\xBB\xBF"));
  // Another version may have other keys.
  control::SavedState saved;
  json::JsonParseOptions loosely;
  loosely.ignore_unknown_fields = true;
  if (json::JsonStringToMessage(text, &saved, loosely).ok() &&
      saved.version() != kVersion) {
    return absl::DataLossError(
        absl::StrCat("it is of version ", saved.version(),
                     ", and this sluiced reads ", kVersion));
  }
  saved.Clear();
  if (const auto status = json::JsonStringToMessage(text, &saved);
      !status.ok()) {
    const std::string cause(status.message());
    return absl::DataLossError("it is not a state file (" +
                               Printable(cause.substr(0, cause.find('\n'))) +
                               ")");
  }
  std::set<std::string> names;
  for (const control::SavedState::Service& entry : saved.services()) {
    const Spec spec = FromMessage(entry.spec());
    SLUICE_TRY(LayOut(spec).status());
    if (!names.insert(spec.name).second || names.size() > kMaxModels)
      return absl::DataLossError(Quote(spec.name) + " is one service too many");
    services_.push_back({spec, entry.library()});
    latest_library_ = std::max(latest_library_, entry.library());
  }
  return absl::OkStatus();
}

fs::path StateFolder::PathOf(std::uint32_t library) const {
  return folder_ / absl::StrCat(library, ".so");
}

absl::StatusOr<std::uint32_t> StateFolder::AddLibrary(std::string_view bytes) {
  SLUICE_TRY(WriteDurably(PathOf(latest_library_ + 1), bytes));
  return ++latest_library_;
}

absl::Status StateFolder::Save(std::vector<SavedService> services) {
  control::SavedState saved;
  saved.set_version(kVersion);
  for (const SavedService& service : services) {
    control::SavedState::Service& entry = *saved.add_services();
    *entry.mutable_spec() = ToMessage(service.spec);
    entry.set_library(service.library);
  }
  json::JsonPrintOptions options;
  options.add_whitespace = options.preserve_proto_field_names = true;
  std::string text;
  if (!json::MessageToJsonString(saved, &text, options).ok())
    return absl::InternalError("cannot encode the state");
  const fs::path fresh = folder_ / "state.new";
  SLUICE_TRY(WriteDurably(fresh, text));
  if (rename(fresh.c_str(), (folder_ / kStateFile).c_str()) != 0)
    return Cannot("replace " + (folder_ / kStateFile).string());
  fsync(lock_.get());
  services_ = std::move(services);
  RemoveUnusedLibraries();
  return absl::OkStatus();
}

void StateFolder::RemoveUnusedLibraries() const {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder_, ignored)) {
    const fs::path& path = entry.path();
    std::uint32_t number = 0;
    if (absl::SimpleAtoi(path.stem().string(), &number) &&
        path == PathOf(number) &&
        std::ranges::count(services_, number, &SavedService::library) == 0) {
      remove(path, ignored);
    }
  }
}

}  // namespace sluice::daemon
