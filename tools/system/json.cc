#include "tools/system/json.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "tools/system/files.h"

namespace sluice::tools {
namespace {

using Json = nlohmann::json;

// Follows a parse, to say in which field it fails.
class Locator : public Json::json_sax_t {
 public:
  bool null() override { return Next(); }
  bool boolean(bool /*value*/) override { return Next(); }
  bool number_integer(number_integer_t /*value*/) override { return Next(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return Next(); }
  bool number_float(number_float_t /*value*/,
                    const string_t& /*text*/) override {
    return Next();
  }
  bool binary(binary_t& /*value*/) override { return Next(); }
  bool string(string_t& value) override {
    if (!levels_.empty() && levels_.back().key == "name")
      levels_.back().name = value;
    return Next();
  }
  bool key(string_t& value) override {
    levels_.back().key = value;
    return true;
  }
  bool start_object(std::size_t /*size*/) override { return Open(false); }
  bool start_array(std::size_t /*size*/) override { return Open(true); }
  bool end_object() override { return end_array(); }
  bool end_array() override {
    levels_.pop_back();
    return Next();
  }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;
  }

  // Such as " in ops[3].cost.cpu, of 'fc1'".
  std::string Place() const {
    std::string path;
    std::string name;
    for (const Level& level : levels_) {
      if (level.is_array) absl::StrAppend(&path, "[", level.index, "]");
      if (!level.key.empty())
        absl::StrAppend(&path, path.empty() ? "" : ".", level.key);
      if (!level.name.empty()) name = ", of '" + level.name + "'";
    }
    return path.empty() ? "" : " in " + path + name;
  }

 private:
  static constexpr std::size_t kMaxDepth = 16;

  struct Level {
    bool is_array;
    std::size_t index = 0;
    std::string key{};
    std::string name{};
  };

  bool Open(bool is_array) {
    levels_.push_back({is_array});
    return levels_.size() < kMaxDepth;
  }
  bool Next() {
    if (!levels_.empty()) ++levels_.back().index;
    return true;
  }

  std::vector<Level> levels_;
};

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
    Locator locator;
    Json::sax_parse(text, &locator, Json::input_format_t::json, true,
                    /*ignore_comments=*/true);
    throw BadInput("it is not valid JSON" + locator.Place() + ": " +
                   CauseOf(error));
  }
}

}  // namespace sluice::tools
