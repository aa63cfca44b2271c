#include "tools/system/json.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tools/system/files.h"

namespace sluice::tools {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kMostNamedLevels = 16;

// An array or object that a parse has entered, and how far it has come.
struct OpenValue {
  bool is_array;
  std::size_t index = 0;
  std::string key{};
  std::string name{};
};

// Those in which the parse of `text` fails, outermost first.
std::vector<OpenValue> FindOpenValues(std::string_view text) {
  using Event = Json::parse_event_t;
  std::vector<OpenValue> open;
  // Returns false for each finished value, so that none is kept.
  const auto follow = [&](int /*depth*/, Event event, const Json& value) {
    if (event == Event::object_start || event == Event::array_start) {
      open.push_back({event == Event::array_start});
      return true;
    }
    if (event == Event::key) {
      open.back().key = value;
      return true;
    }
    if (event != Event::value) open.pop_back();
    if (open.empty()) return false;
    if (value.is_string() && open.back().key == "name")
      open.back().name = value;
    ++open.back().index;
    return false;
  };
  std::ignore = Json::parse(text, follow, false, /*ignore_comments=*/true);
  return open;
}

// Such as " in ops[3].cost.cpu, of 'fc1'".
std::string PlaceOfError(std::string_view text) {
  std::string path;
  std::string name;
  std::vector<OpenValue> open = FindOpenValues(text);
  open.resize(std::min(open.size(), kMostNamedLevels));
  for (const OpenValue& level : open) {
    if (level.is_array) absl::StrAppend(&path, "[", level.index, "]");
    if (!level.key.empty())
      absl::StrAppend(&path, path.empty() ? "" : ".", level.key);
    if (!level.name.empty()) name = ", of '" + level.name + "'";
  }
  return path.empty() ? "" : " in " + path + name;
}

}  // namespace

std::string CauseOf(const Json::exception& error) {
  const std::string message = error.what();
  return message.substr(message.find("] ") + 2, 300);
}

Json ParseJson(std::string_view text) {
  if (IsUtf16(text)) throw BadInput("it is in UTF-16: save it as UTF-8");
  try {
    return Json::parse(text, nullptr, true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    throw BadInput("it is not valid JSON" + PlaceOfError(text) + ": " +
                   CauseOf(error));
  }
}

}  // namespace sluice::tools
