#include "analyzer/ir/program.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace sluice::analyzer {

Variable* Program::AddVariable(Variable variable) {
  variable.id = static_cast<int>(variables_.size());
  return &variables_.emplace_back(std::move(variable));
}

const Variable* Program::AddTemporary(Type type, std::string name) {
  return AddVariable({.name = std::move(name), .type = type});
}

const Variable* Program::AddArray(Type type, int length, std::string name,
                                  Variable::Role role) {
  return AddVariable({.name = std::move(name),
                      .type = type,
                      .storage = Storage::kLocalObject,
                      .role = role,
                      .length = length});
}

const Variable* Program::Global(Variable object, bool is_static) {
  const Variable*& global =
      globals_[LinkName(object.name, object.unit, is_static)];
  if (global == nullptr) global = AddVariable(std::move(object));
  return global;
}

void Program::AddPointedTo(const std::string& name, bool is_static) {
  const int unit = static_cast<int>(units.size()) - 1;
  pointed_to[LinkName(name, unit, is_static)] =
      Global({.name = name, .storage = Storage::kGlobalObject, .unit = unit},
             is_static);
}

void Program::AddFunction(Function function) {
  const Function& added = functions_.emplace_back(std::move(function));
  const auto [entry, is_new] = by_link_name_.emplace(added.link_name, &added);
  // With two definitions, only the linker knows which one a call reaches.
  if (!is_new) entry->second = nullptr;
}

void Program::AddHelper(Function function) {
  const Function& added = helpers_.emplace_back(std::move(function));
  by_link_name_.emplace(added.link_name, &added);
}

const Function* Program::FindFunction(const std::string& link_name) const {
  const auto found = by_link_name_.find(link_name);
  return found == by_link_name_.end() ? nullptr : found->second;
}

std::string Program::LinkName(const std::string& name, int unit,
                              bool is_static) {
  return is_static ? absl::StrCat(name, "@", unit) : name;
}

// A unit's own function has the unit's number there, and no symbol starts with
// a digit.
bool Program::IsSymbol(const std::string& link_name) {
  return !absl::ascii_isdigit(link_name[link_name.find('@') + 1]);
}

std::string Program::SourceName(const std::string& link_name) {
  return link_name.substr(0, link_name.find('@'));
}

}  // namespace sluice::analyzer
