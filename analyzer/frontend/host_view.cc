#include "analyzer/frontend/host_view.h"

#include <filesystem>
#include <optional>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"

namespace sluice::analyzer {
namespace {

// # 12 "name" flags
struct LineMarker {
  int line = 0;
  std::string name;
  bool is_system = false;
};

std::optional<LineMarker> ParseMarker(absl::string_view text) {
  const size_t open = text.find('"');
  const size_t close = text.rfind('"');
  LineMarker marker;
  if (!absl::StartsWith(text, "# ") || open == close ||
      !absl::SimpleAtoi(text.substr(1, open - 1), &marker.line) ||
      !absl::CUnescape(text.substr(open + 1, close - open - 1), &marker.name)) {
    return std::nullopt;
  }
  marker.is_system = absl::StrContains(text.substr(close), '3');
  return marker;
}

void AddPredefined(absl::string_view text, HostView& view) {
  if (!absl::ConsumePrefix(&text, "#define ")) return;
  const size_t end = text.find_first_of(" (");
  if (end != absl::string_view::npos && text[end] == ' ') {
    view.predefined[std::string(text.substr(0, end))] =
        std::string(text.substr(end + 1));
  }
}

}  // namespace

HostView ReadHostView(std::istream& preprocessed) {
  HostView view;
  // A system macro's tokens are marked as system text inside the user's file,
  // so a file's first marker decides what it is.
  std::map<std::string, HostFile*> by_name;
  HostFile* file = nullptr;
  bool built_in = false;
  int line = 0;
  for (std::string text; std::getline(preprocessed, text);) {
    if (const auto marker = ParseMarker(text)) {
      const auto [entry, is_new] = by_name.emplace(marker->name, nullptr);
      if (is_new && IsReadAsUsers(marker->name, marker->is_system) &&
          !marker->name.starts_with('<')) {
        entry->second = &view.files[CanonicalPath(marker->name)];
        if (entry->second->name.empty()) entry->second->name = marker->name;
      }
      if (is_new && ConfiguresLibrary(marker->name)) {
        view.library = CanonicalPath(marker->name);
      }
      file = entry->second;
      built_in = marker->name.starts_with('<');
      line = marker->line;
      continue;
    }
    const absl::string_view content = absl::StripAsciiWhitespace(text);
    if (built_in) AddPredefined(content, view);
    if (file != nullptr && !content.empty() &&
        !absl::StartsWith(content, "#pragma")) {
      file->live_lines.insert(line);
    }
    ++line;
  }
  return view;
}

bool IsReadAsUsers(std::string_view path, bool is_system) {
  return !is_system || path.find("/Eigen/") != std::string_view::npos;
}

bool ConfiguresLibrary(std::string_view path) {
  return path.ends_with("/bits/c++config.h") || path.ends_with("/__config");
}

std::string CanonicalPath(const std::string& path) {
  std::error_code error;
  const std::filesystem::path canonical =
      std::filesystem::canonical(path, error);
  return error ? path : canonical.string();
}

}  // namespace sluice::analyzer
