// Reads JSON so that every complaint names the place that it is about.
#ifndef SLUICE_TOOLS_PLAN_JSON_FIELD_H_
#define SLUICE_TOOLS_PLAN_JSON_FIELD_H_

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/system/json.h"

namespace sluice::tools {

// A value and its place. Every accessor throws BadInput if the value is not of
// the kind asked for. A field must not outlive its parent.
class Field {
 public:
  // `label` is how messages name it, such as "op 'fc1'".
  explicit Field(const nlohmann::json& json, std::string label = "")
      : json_(json), label_(std::move(label)) {}

  // An object's member that must be there.
  Field operator[](std::string_view key) const;
  // Null counts as absent.
  std::optional<Field> Find(std::string_view key) const;
  std::vector<Field> Elements() const;
  std::vector<std::pair<std::string, Field>> Members() const;

  std::string Text() const;
  // A text or a number, as text.
  std::string Label() const;
  // From 0 to 1e30.
  double Amount() const;
  double PositiveAmount() const;
  // From `least` to `most`.
  int Count(int least, int most) const;
  // Also takes 0 and 1.
  bool Flag() const;

  double AmountOr(std::string_view key, double fallback) const {
    const auto field = Find(key);
    return field ? field->Amount() : fallback;
  }

  // The same value under another name.
  Field Named(std::string label) const {
    return Field(json_, std::move(label));
  }
  [[noreturn]] void Fail(const std::string& what) const;

 private:
  Field(const nlohmann::json& json, const Field* parent, std::string_view key,
        std::size_t index)
      : json_(json), parent_(parent), key_(key), index_(index) {}

  std::string Place() const;
  void Expect(bool holds, const char* kind) const;

  const nlohmann::json& json_;
  std::string label_;
  const Field* parent_ = nullptr;
  // An array's element has no key.
  std::string_view key_;
  std::size_t index_ = 0;
};

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_PLAN_JSON_FIELD_H_
