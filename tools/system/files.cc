#include "tools/system/files.h"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"

namespace sluice::tools {

using OpenFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

absl::StatusOr<std::string> ReadFile(const Path& path) {
  const OpenFile file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) return Cannot("read " + path.string());
  std::string content;
  std::array<char, 1 << 16> buffer;
  while (const size_t n =
             std::fread(buffer.data(), 1, buffer.size(), file.get())) {
    content.append(buffer.data(), n);
  }
  if (std::ferror(file.get())) return Cannot("read " + path.string());
  return content;
}

absl::Status WriteFile(const Path& path, std::string_view content) {
  const OpenFile file(std::fopen(path.c_str(), "wbe"), std::fclose);
  if (!file ||
      std::fwrite(content.data(), 1, content.size(), file.get()) !=
          content.size() ||
      std::fflush(file.get()) != 0) {
    return Cannot("write " + path.string());
  }
  return absl::OkStatus();
}

std::string ReadFileOrEmpty(const Path& path) {
  return ReadFile(path).value_or("");
}

std::string Hash(std::string_view content) {
  const XXH128_hash_t hash = XXH3_128bits(content.data(), content.size());
  return absl::StrCat(absl::Hex(hash.high64, absl::kZeroPad16),
                      absl::Hex(hash.low64, absl::kZeroPad16));
}

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

Path InstallRoot() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored)
      .parent_path()
      .parent_path();
}

Path WorkingFolder() {
  std::error_code ignored;
  return std::filesystem::current_path(ignored);
}

bool IsFile(const Path& path) {
  std::error_code ignored;
  return is_regular_file(path, ignored);
}

Path MakeFolder(const Path& folder) {
  std::error_code ignored;
  create_directories(folder, ignored);
  return folder;
}

bool IsWithin(const Path& path, const Path& folder) {
  const std::string& text = path.native();
  const std::string& start = folder.native();
  return text.starts_with(start) &&
         (text.size() == start.size() || start.ends_with('/') ||
          text[start.size()] == '/');
}

std::vector<Path> ListFolder(const Path& folder) {
  std::vector<Path> entries;
  std::error_code error;
  if (is_symlink(folder, error)) return entries;
  for (std::filesystem::directory_iterator entry(folder, error);
       !error && entry != end(entry); entry.increment(error)) {
    entries.push_back(entry->path());
  }
  std::ranges::sort(entries);
  return entries;
}

void RemoveTree(const Path& path) {
  std::error_code ignored;
  if (is_directory(symlink_status(path, ignored))) {
    permissions(path, std::filesystem::perms::owner_all, ignored);
    for (const Path& entry : ListFolder(path)) RemoveTree(entry);
  }
  remove(path, ignored);
}

absl::StatusOr<TempFolder> TempFolder::Create(const Path& parent) {
  std::error_code error;
  Path base = parent;
  if (base.empty()) base = std::filesystem::temp_directory_path(error);
  if (error) base = "/tmp";
  std::string name = std::filesystem::absolute(base, error) / "sluice-XXXXXX";
  if (!mkdtemp(name.data()))
    return Cannot("create a folder in " + base.string());
  return TempFolder(name);
}

TempFolder::TempFolder(Path path) : path_(std::move(path)) {}

TempFolder::TempFolder(TempFolder&& other) noexcept
    : path_(std::exchange(other.path_, {})) {}

TempFolder::~TempFolder() {
  if (!path_.empty()) RemoveTree(path_);
}

}  // namespace sluice::tools
