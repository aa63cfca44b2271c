#include "tools/driver/openmp/token_uses.h"

#include <algorithm>
#include <set>

#include "tools/driver/openmp/directive.h"

namespace sluice::tools {

std::optional<size_t> TokenUses::DeclarationOf(const std::string& name) const {
  size_t at = function_.first + 1;
  while (at < begin_ && !tokens_.Is(at, name)) ++at;
  const bool follows_type = tokens_[at - 1].is_word() ||
                            tokens_.Is(at - 1, "*") ||
                            tokens_.Is(at - 1, ",") || tokens_.Is(at - 1, ">");
  return at < begin_ && follows_type ? std::optional(at) : std::nullopt;
}

bool TokenUses::IsNumber(size_t declaration) const {
  static const std::set<std::string_view> kNumbers = {
      "bool",     "char",   "short", "int",   "long",
      "unsigned", "size_t", "float", "double"};
  // Past the other names of its declaration.
  size_t type = declaration - 1;
  while (tokens_.Is(declaration - 1, ",") && type > function_.first &&
         !kNumbers.contains(tokens_[type].text) && !tokens_.Is(type, ";")) {
    --type;
  }
  return kNumbers.contains(tokens_[type].text) &&
         !tokens_.Is(declaration + 1, "[");
}

bool TokenUses::IsAssignment(size_t at) const {
  return tokens_.Is(at, "=") && !tokens_.Is(at + 1, "=");
}

bool TokenUses::Changes(size_t at, bool is_pointer) const {
  const auto is_step = [&](size_t first) {
    return (tokens_.Is(first, "+") || tokens_.Is(first, "-")) &&
           tokens_.Is(first + 1, tokens_[first].text);
  };
  if (is_pointer && tokens_.Is(at + 1, "[")) return false;
  // It may be bound to a reference.
  const bool stands_alone =
      (tokens_.Is(at - 1, "(") || tokens_.Is(at - 1, ",") ||
       (tokens_.Is(at - 1, "=") && tokens_.Is(at - 3, "&"))) &&
      (tokens_.Is(at + 1, ")") || tokens_.Is(at + 1, ",") ||
       tokens_.Is(at + 1, ";"));
  const bool is_compound =
      (tokens_[at + 1].text.find_first_of("+-*/%&|^") == 0 &&
       tokens_.Is(at + 2, "=")) ||
      (tokens_[at + 1].text.find_first_of("<>") == 0 &&
       tokens_.Is(at + 2, tokens_[at + 1].text) && tokens_.Is(at + 3, "="));
  return (stands_alone && !is_pointer) || is_compound || IsAssignment(at + 1) ||
         tokens_.Is(at - 1, "&") || is_step(at - 2) || is_step(at + 1);
}

bool TokenUses::MayChange(const std::string& name) const {
  const std::optional<size_t> declaration = DeclarationOf(name);
  const bool is_pointer =
      declaration && !tokens_.Is(*declaration + 1, "[") &&
      (tokens_.Is(*declaration - 1, "*") ||
       tokens_[*declaration - 1].text.find("restrict") != std::string::npos);
  const bool is_simple = is_pointer || (declaration && IsNumber(*declaration));
  for (size_t at = begin_; at + 1 < end_; ++at) {
    if (tokens_.Is(at, name) && (!is_simple || Changes(at, is_pointer)))
      return true;
  }
  return false;
}

std::optional<bool> TokenUses::FirstUseReads(const std::string& name, size_t at,
                                             size_t end) const {
  for (; at < end; ++at) {
    if (tokens_[at].is_directive() &&
        std::ranges::count(Directive(tokens_[at].text).Variables("private"),
                           name) > 0) {
      at = tokens_.AfterStatement(at) - 1;
    } else if (tokens_.Is(at, name) && !tokens_.Is(at - 1, ".")) {
      const bool is_declared =
          tokens_[at - 1].is_word() && !tokens_.Is(at - 1, "return");
      if (!is_declared && !IsAssignment(at + 1)) return true;
      // The value that is assigned may be made of the old one.
      for (++at; at < end && !tokens_.Is(at, ";"); ++at) {
        if (tokens_.Is(at, name)) return true;
      }
      return false;
    }
  }
  return std::nullopt;
}

bool TokenUses::IsReadLater(const std::string& name) const {
  if (!DeclarationOf(name)) return true;
  // Each loop around the construct tests its condition and starts again.
  for (size_t loop = function_.first; loop < begin_; ++loop) {
    const bool has_header =
        tokens_.Is(loop, "for") || tokens_.Is(loop, "while");
    if (!has_header && !tokens_.Is(loop, "do")) continue;
    const size_t after = tokens_.AfterStatement(loop);
    if (after < end_) continue;
    size_t test = loop + 1;
    while (tokens_.Is(loop, "for") && test < begin_ && !tokens_.Is(test, ";"))
      ++test;
    const std::optional<bool> rest = FirstUseReads(name, end_, after);
    if (rest ? *rest : FirstUseReads(name, test, end_).value_or(false))
      return true;
  }
  return FirstUseReads(name, end_, function_.second).value_or(false);
}

}  // namespace sluice::tools
