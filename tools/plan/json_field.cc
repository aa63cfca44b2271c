#include "tools/plan/json_field.h"

#include <cmath>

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

Json ParseJson(std::string_view text) {
  if (IsUtf16(text)) throw BadInput("it is in UTF-16: save it as UTF-8");
  try {
    return Json::parse(text, nullptr, true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    Locator locator;
    Json::sax_parse(text, &locator, Json::input_format_t::json, true,
                    /*ignore_comments=*/true);
    const std::string message = error.what();
    throw BadInput("it is not valid JSON" + locator.Place() + ": " +
                   message.substr(message.find("] ") + 2, 300));
  }
}

Field Field::operator[](std::string_view key) const {
  const auto field = Find(key);
  if (!field) Fail("has no '" + std::string(key) + "'");
  return *field;
}

std::optional<Field> Field::Find(std::string_view key) const {
  Expect(json_.is_object(), "an object");
  const auto member = json_.find(key);
  if (member == json_.end() || member->is_null()) return std::nullopt;
  return Field(*member, this, member.key(), 0);
}

std::vector<Field> Field::Elements() const {
  Expect(json_.is_array(), "a list");
  std::vector<Field> elements;
  elements.reserve(json_.size());
  for (const Json& element : json_)
    elements.push_back({element, this, {}, elements.size()});
  return elements;
}

std::vector<std::pair<std::string, Field>> Field::Members() const {
  Expect(json_.is_object(), "an object");
  std::vector<std::pair<std::string, Field>> members;
  for (auto member = json_.begin(); member != json_.end(); ++member)
    members.emplace_back(member.key(), Field(*member, this, member.key(), 0));
  return members;
}

std::string Field::Text() const {
  Expect(json_.is_string(), "a text");
  return json_;
}

std::string Field::Label() const {
  if (!json_.is_number()) return Text();
  const double number = json_;
  // Some programs write 7 as 7.0.
  return number == std::trunc(number) && std::abs(number) < 1e15
             ? std::to_string(static_cast<std::int64_t>(number))
             : json_.dump();
}

double Field::Amount() const {
  Expect(json_.is_number(), "a number");
  const double number = json_;
  if (number < 0) Fail("is negative: " + json_.dump());
  if (number > 1e30) Fail("is over 1e30: " + json_.dump());
  return std::abs(number);
}

double Field::PositiveAmount() const {
  const double number = Amount();
  if (number < 1e-30) Fail("must be more than 0");
  return number;
}

int Field::Count(int least, int most) const {
  const double number = Amount();
  if (number != std::trunc(number) || number < least || number > most)
    Fail(absl::StrCat("must be a whole number from ", least, " to ", most,
                      ", not ", json_.dump()));
  return static_cast<int>(number);
}

bool Field::Flag() const {
  if (json_.is_boolean()) return json_;
  Expect(json_ == 0 || json_ == 1, "true or false");
  return json_ == 1;
}

void Field::Fail(const std::string& what) const {
  const std::string place = Place();
  throw BadInput((place.empty() ? "it" : place) + " " + what);
}

std::string Field::Place() const {
  if (parent_ == nullptr) return label_;
  const std::string parent = parent_->Place();
  if (parent_->json_.is_array()) return absl::StrCat(parent, "[", index_, "]");
  return parent +
         (parent.empty()                ? ""
          : parent_->parent_ != nullptr ? "."
                                        : ": ") +
         std::string(key_);
}

void Field::Expect(bool holds, const char* kind) const {
  if (holds) return;
  const std::string found = json_.is_array()    ? "a list"
                            : json_.is_object() ? "an object"
                                                : json_.dump().substr(0, 60);
  Fail(absl::StrCat("must be ", kind, ", not ", found));
}

}  // namespace sluice::tools
