#include "tools/driver/openmp/token_calls.h"

#include <algorithm>

namespace sluice::tools {
namespace {

// In a call, or where a function or an object is declared.
bool PrecedesArguments(const Preprocessed& tokens, size_t at) {
  static const std::set<std::string_view> kKeywords = {
      "if",      "for",      "while",     "switch",    "catch",
      "return",  "sizeof",   "decltype",  "noexcept",  "__attribute__",
      "alignas", "operator", "constexpr", "__typeof__"};
  return tokens[at].is_word() && tokens.Is(at + 1, "(") &&
         !kKeywords.contains(tokens[at].text);
}

// Of the declaration or statement whose brace stands at `at`.
size_t StartOf(const Preprocessed& tokens, size_t at) {
  while (at > 0 && !tokens.Is(at - 1, ";") && !tokens.Is(at - 1, "{") &&
         !tokens.Is(at - 1, "}"))
    --at;
  return at;
}

}  // namespace

TokenCalls::TokenCalls(const Preprocessed& tokens,
                       const std::map<size_t, size_t>& regions)
    : tokens_(tokens) {
  std::vector<std::string_view> owners;
  for (size_t at = 0; at < tokens.size(); ++at) {
    const bool is_system = tokens.FileOf(at).is_system;
    if (tokens.Is(at, "{")) {
      owners.push_back(is_system ? "" : OwnerOf(at));
      bodies_.try_emplace(owners.back());
    }
    if (tokens.Is(at, "}") && !owners.empty()) owners.pop_back();
    if (is_system) {
      if (PrecedesArguments(tokens, at)) system_names_.insert(tokens[at].text);
    } else if (tokens[at].is_word() || tokens[at].is_directive()) {
      for (const std::string_view owner : owners) {
        if (!owner.empty()) bodies_[owner].push_back(at);
      }
    }
    if (const auto region = regions.find(at); region != regions.end())
      at = region->second - 1;
  }
}

bool TokenCalls::IsCall(size_t at) const {
  if (!PrecedesArguments(tokens_, at)) return false;
  // After a type, it declares something.
  const bool follows_type =
      at > 0 && (tokens_[at - 1].is_word() ||
                 (tokens_.Is(at - 1, ">") && !tokens_.Is(at - 2, "-")));
  return !follows_type || tokens_.Is(at - 1, "return") ||
         tokens_.Is(at - 1, "else") || tokens_.Is(at - 1, "do");
}

bool TokenCalls::IsUnknownCall(size_t at) const {
  const std::string_view name = tokens_[at].text;
  return IsCall(at) && !bodies_.contains(name) &&
         !system_names_.contains(name) && !name.starts_with("__");
}

std::pair<size_t, size_t> TokenCalls::FunctionAround(size_t at) const {
  for (int depth = 0; at-- > 0;) {
    depth += tokens_.Is(at, "}") - tokens_.Is(at, "{");
    if (depth >= 0) continue;
    if (!OwnerOf(at).empty())
      return {StartOf(tokens_, at), tokens_.AfterBrackets(at)};
    depth = 0;
  }
  return {0, tokens_.size()};
}

TokenCalls::Names TokenCalls::Spread(
    Names names, const std::function<bool(size_t)>& is_seed) const {
  for (bool has_grown = true; has_grown;) {
    has_grown = false;
    for (const auto& [owner, body] : bodies_) {
      if (!names.contains(owner) && std::ranges::any_of(body, [&](size_t at) {
            return names.contains(tokens_[at].text) || is_seed(at);
          })) {
        names.emplace(owner);
        has_grown = true;
      }
    }
  }
  return names;
}

std::string_view TokenCalls::OwnerOf(size_t at) const {
  const size_t start = StartOf(tokens_, at);
  if (tokens_.Is(at - 1, ")")) {
    // The header of a loop or a branch names nothing.
    for (size_t open = at; open-- > 0;) {
      if (!tokens_.Is(open, "(") || tokens_.AfterBrackets(open) != at) continue;
      if (open > 0 &&
          (tokens_.Is(open - 1, "for") || tokens_.Is(open - 1, "if") ||
           tokens_.Is(open - 1, "while") || tokens_.Is(open - 1, "switch"))) {
        return "";
      }
      break;
    }
  }
  for (size_t i = start; i < at; i = tokens_.AfterBrackets(i)) {
    if (PrecedesArguments(tokens_, i) ||
        (tokens_[i].is_word() && tokens_.Is(i + 1, "=")))
      return tokens_[i].text;
  }
  const bool is_class =
      tokens_.Is(start, "struct") || tokens_.Is(start, "class");
  return is_class ? tokens_[start + 1].text : "";
}

}  // namespace sluice::tools
