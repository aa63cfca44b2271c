#include "tools/plan/json_field.h"

#include <cmath>

#include "absl/strings/str_cat.h"

namespace sluice::tools {
using Json = nlohmann::json;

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
