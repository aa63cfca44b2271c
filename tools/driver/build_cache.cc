#include "tools/driver/build_cache.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <set>
#include <sstream>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "tools/driver/toolchain.h"

namespace sluice::tools {
namespace {

namespace fs = std::filesystem;

constexpr char kVersion[] = "v1";
constexpr uintmax_t kDefaultMaxBytes = uintmax_t{256} << 20;
// Hashing a larger file would slow the start, so its inode's data stand in.
constexpr off_t kMaxHashedBytes = 1 << 20;
constexpr char kAbsent[] = "absent";

std::string Stamp(const struct stat& info) {
  return absl::StrCat(info.st_ino, ":", info.st_size, ":", info.st_ctim.tv_sec,
                      ".", info.st_ctim.tv_nsec);
}

std::string Stamp(const Path& path) {
  struct stat info{};
  return stat(path.c_str(), &info) == 0 ? Stamp(info) : kAbsent;
}

std::string Fingerprint(const std::string& path) {
  struct stat info{};
  if (stat(path.c_str(), &info) != 0) return kAbsent;
  if (info.st_size > kMaxHashedBytes) return Stamp(info);
  return Hash(ReadFileOrEmpty(path));
}

std::string DescribeCpu() {
  std::ifstream info("/proc/cpuinfo");
  std::string description;
  for (std::string line; std::getline(info, line) && !line.empty();) {
    for (const char* key : {"model", "flags", "Features", "CPU "}) {
      if (line.starts_with(key)) description += line;
    }
  }
  return description;
}

// Tells when Sluice, a compiler or the processor is another.
Words StampTools(const Words& compilers) {
  const Installation own = Installation::Find();
  Words parts = {DescribeCpu(), Stamp(own.analyzer), Stamp(own.abi_header),
                 Environment("COMPILER_PATH"), Environment("GCC_EXEC_PREFIX")};
  for (const auto& word : compilers) {
    parts.push_back(word);
    parts.push_back(Stamp(FindProgram(word).value_or("")));
  }
  return parts;
}

// Covers everything but the files that the build reads.
std::string Key(const Program& program) {
  Words parts = Join(
      {{WorkingFolder(), Installation::Find().runtime, Stamp("/proc/self/exe")},
       StampTools(Join({program.compilers.c, program.compilers.cxx}))});
  for (const char* name :
       {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH",
        "LD_RUN_PATH", "SOURCE_DATE_EPOCH", "SLUICE_ANALYZER_SECONDS"}) {
    parts.push_back(Environment(name));
  }
  parts.emplace_back(HasBudget() ? "budget" : "");
  for (const Argument& argument : program.line.arguments) {
    parts.push_back(argument.language);
    parts.insert(parts.end(), argument.words.begin(), argument.words.end());
  }
  return Hash(absl::StrJoin(parts, std::string(1, '\0')));
}

// The places where a new header or library would hide one that was used.
std::set<std::string> HidingPlaces(const Program& program, const Build& build) {
  const CommandLine& line = program.line;
  std::set<Path> folders;
  for (const char* flag : {"-I", "-iquote", "-isystem"}) {
    for (const auto& folder : line.Values(flag)) folders.emplace(folder);
  }
  for (const Path source : line.Of(Argument::Kind::kSource)) {
    folders.insert(source.parent_path());
  }
  std::set<std::string> places;
  for (const Path input : build.inputs) {
    // The name in the #include is the path's last few parts.
    Path name = input.filename();
    Path above = input.parent_path();
    for (int parts = 0; parts < 3; ++parts) {
      for (const Path& folder : folders) places.insert(folder / name);
      if (!above.has_filename()) break;
      name = above.filename() / name;
      above = above.parent_path();
    }
  }
  for (const Path folder : line.Values("-L")) {
    for (const auto& library : line.Values("-l")) {
      places.insert(folder / ("lib" + library + ".so"));
      places.insert(folder / ("lib" + library + ".a"));
    }
  }
  std::erase_if(places,
                [](const auto& place) { return Stamp(place) != kAbsent; });
  return places;
}

bool IsUnchangedSince(const std::string& path, const timespec& time) {
  struct stat info{};
  return stat(path.c_str(), &info) == 0 &&
         std::tie(info.st_ctim.tv_sec, info.st_ctim.tv_nsec) <=
             std::tie(time.tv_sec, time.tv_nsec);
}

// Writes `draft` and renames it, so that no reader sees half an entry.
void Publish(const std::string& content, const Path& draft, const Path& entry) {
  if (WriteFile(draft, content).ok()) std::rename(draft.c_str(), entry.c_str());
}

}  // namespace

BuildCache BuildCache::FromEnvironment() {
  Path folder = Environment("SLUICE_CACHE_DIR");
  if (folder.empty()) {
    const Path xdg = Environment("XDG_CACHE_HOME");
    const Path home = Environment("HOME");
    if (xdg.is_absolute()) {
      folder = xdg / "sluice";
    } else if (!home.empty()) {
      folder = home / ".cache/sluice";
    }
  }
  return BuildCache(folder, kDefaultMaxBytes);
}

BuildCache::BuildCache(const Path& folder, uintmax_t max_bytes)
    : folder_(folder.empty() ? folder : folder / kVersion),
      max_bytes_(max_bytes) {}

// A manifest is pairs of fields, each ended by a zero byte: "warning" and its
// text, or a fingerprint and its file, and last "program" and its hash.
std::optional<CachedProgram> BuildCache::Find(const Program& program) const {
  if (folder_.empty()) return std::nullopt;
  const std::string entry = folder_ / Key(program);
  const Words fields =
      absl::StrSplit(ReadFileOrEmpty(entry + ".manifest"), '\0');
  CachedProgram found;
  for (size_t i = 0; i + 1 < fields.size(); i += 2) {
    if (fields[i] == "warning") {
      found.warnings.push_back(fields[i + 1]);
    } else if (fields[i] == "program") {
      // The hash rejects a damaged executable, or that of a rival build.
      found.executable =
          Fd(open((entry + ".program").c_str(), O_RDONLY | O_CLOEXEC));
      const Path opened =
          absl::StrCat("/proc/self/fd/", found.executable.get());
      if (Hash(ReadFileOrEmpty(opened)) != fields[i + 1]) break;
      utimensat(AT_FDCWD, (entry + ".manifest").c_str(), nullptr, 0);
      return found;
    } else if (Fingerprint(fields[i + 1]) != fields[i]) {
      break;
    }
  }
  return std::nullopt;
}

absl::StatusOr<TempFolder> BuildCache::Workspace() const {
  if (!folder_.empty()) {
    if (auto inside = TempFolder::Create(MakeFolder(folder_)); inside.ok())
      return inside;
  }
  return TempFolder::Create();
}

void BuildCache::Store(const Program& program, const Build& build,
                       const timespec& started) const {
  if (folder_.empty() || !build.inputs_known) return;
  std::string manifest;
  const auto add = [&](const std::string& first, const std::string& second) {
    manifest.append(first).append(1, '\0').append(second).append(1, '\0');
  };
  for (const auto& warning : build.warnings) add("warning", warning);
  for (const auto& input : std::set(build.inputs.begin(), build.inputs.end())) {
    add(Fingerprint(input), input);
    if (!IsUnchangedSince(input, started)) return;
  }
  for (const auto& place : HidingPlaces(program, build)) add(kAbsent, place);
  add("program", Hash(ReadFileOrEmpty(build.executable)));

  const std::string key = Key(program);
  std::error_code error;
  fs::rename(build.executable, folder_ / (key + ".program"), error);
  if (!error)
    Publish(manifest, build.executable.string() + ".manifest",
            folder_ / (key + ".manifest"));
  Evict(key);
}

std::string BuildCache::ObjectSetting(const Words& compiler,
                                      const Words& flags) {
  Words parts = Join({flags, StampTools(compiler)});
  // Debug information names the working folder.
  if (HasFlag(flags, {"-g"})) parts.push_back(WorkingFolder());
  return absl::StrJoin(parts, std::string(1, '\0'));
}

// The file starts with the hash of the rest, which is a line with the size of
// each object, followed by that object.
std::optional<Words> BuildCache::FindObjects(const std::string& key) const {
  if (folder_.empty()) return std::nullopt;
  const Path entry = folder_ / (key + ".object");
  const std::string stored = ReadFileOrEmpty(entry);
  const std::string rest = stored.substr(std::min(key.size(), stored.size()));
  if (!stored.starts_with(Hash(rest))) return std::nullopt;
  utimensat(AT_FDCWD, entry.c_str(), nullptr, 0);
  Words objects;
  std::istringstream stream(rest);
  for (size_t size = 0; stream >> size && size <= rest.size();) {
    stream.ignore().read(objects.emplace_back(size, '\0').data(),
                         static_cast<std::streamsize>(size));
  }
  return objects;
}

void BuildCache::StoreObjects(const std::string& key,
                              const Words& objects) const {
  const auto drafts = Workspace();
  if (folder_.empty() || !drafts.ok()) return;
  std::string rest;
  for (const std::string& object : objects)
    absl::StrAppend(&rest, object.size(), "\n", object);
  Publish(Hash(rest) + rest, drafts->path() / "object",
          folder_ / (key + ".object"));
}

void BuildCache::Evict(const std::string& newest) const {
  struct Entry {
    fs::file_time_type used = fs::file_time_type::min();
    uintmax_t bytes = 0;
    std::vector<Path> files;
  };
  std::map<std::string, Entry> entries;
  uintmax_t total = 0;
  std::error_code error;
  const auto stale = fs::file_time_type::clock::now() - std::chrono::hours(24);
  for (const auto& file : fs::directory_iterator(folder_, error)) {
    const Path& path = file.path();
    const auto written = file.last_write_time(error);
    if (error) continue;
    if (path.filename().string().starts_with("sluice-")) {
      if (written < stale) remove_all(path, error);
    } else if (path.extension() == ".program" ||
               path.extension() == ".object" ||
               path.extension() == ".manifest") {
      const uintmax_t bytes = file.file_size(error);
      if (error) continue;
      total += bytes;
      if (path.stem() == newest) continue;
      Entry& entry = entries[path.stem()];
      entry.used = std::max(entry.used, written);
      entry.bytes += bytes;
      entry.files.push_back(path);
    }
  }
  std::multimap<fs::file_time_type, const Entry*> by_age;
  for (const auto& [key, entry] : entries) by_age.emplace(entry.used, &entry);
  for (const auto& [used, entry] : by_age) {
    if (total <= max_bytes_) break;
    for (const Path& file : entry->files) remove(file, error);
    total -= entry->bytes;
  }
}

}  // namespace sluice::tools
