#include "tests/differential/shrink.h"

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

namespace sluice::differential {
namespace {

struct Statement {
  size_t begin;
  size_t end;
};

// In order of their ends, so that a statement follows those inside it.
std::vector<Statement> Statements(const std::string& text) {
  // One for each open brace.
  struct Level {
    size_t begin = 0;
    int parentheses = 0;
  };
  std::vector<Statement> statements;
  std::vector<Level> levels(1);
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    const size_t next =
        std::min(text.find_first_not_of(" \n", at + 1), text.size());
    if (c == '#') {
      at = std::min(text.find('\n', at), text.size());
      levels.back().begin = at + 1;
    }
    if (c == '(' || c == ')') levels.back().parentheses += c == '(' ? 1 : -1;
    if (c == '{') levels.push_back({next});
    if (c == '}') levels.pop_back();
    // Braces may also close an initialiser, a class or a lambda.
    const bool goes_on =
        std::string_view(";,.").find(text[next]) != std::string_view::npos;
    if (levels.back().parentheses == 0 &&
        (c == ';' || (c == '}' && !goes_on))) {
      statements.push_back({levels.back().begin, next});
      levels.back().begin = next;
    }
  }
  return statements;
}

}  // namespace

std::string Shrink(std::string text,
                   const std::function<bool(const std::string&)>& still_fails) {
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    // Going backwards tries a use before its declaration, and a block before
    // its parts, and leaves the offsets of what comes earlier as they are.
    std::vector<Statement> statements = Statements(text);
    std::ranges::reverse(statements);
    size_t removed_from = text.size();
    for (const Statement& part : statements) {
      if (part.end > removed_from) continue;
      std::string smaller = text.substr(0, part.begin) + text.substr(part.end);
      if (!still_fails(smaller)) continue;
      text = std::move(smaller);
      removed_from = part.begin;
    }
  }
  return text;
}

}  // namespace sluice::differential
