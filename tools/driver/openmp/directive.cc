#include "tools/driver/openmp/directive.h"

#include <algorithm>

namespace sluice::tools {

std::vector<std::string> Directive::Clause::Variables() const {
  const Preprocessed tokens(argument);
  std::vector<std::string> names;
  for (size_t at = 0; at < tokens.size(); at = tokens.AfterBrackets(at)) {
    // What came first was an operator or a modifier.
    if (tokens.Is(at, ":")) names.clear();
    if (tokens[at].is_word()) names.emplace_back(tokens[at].text);
  }
  return names;
}

Directive::Directive(std::string_view line) {
  const Preprocessed tokens(line.substr(line.find("omp") + 3));
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (!tokens[at].is_word()) continue;
    Clause& clause = clauses_.emplace_back(Clause{tokens[at].text, ""});
    if (!tokens.Is(at + 1, "(")) continue;
    const char* begin = tokens[at + 1].text.data() + 1;
    at = tokens.AfterBrackets(at + 1) - 1;
    clause.argument = {begin, std::max(begin, tokens[at].text.data())};
  }
}

Directive::Clause Directive::Find(Names names) const {
  const auto found =
      std::ranges::find_first_of(clauses_, names, {}, &Clause::name);
  return found == clauses_.end() ? Clause() : *found;
}

std::vector<std::string> Directive::Variables(std::string_view name) const {
  std::vector<std::string> all;
  for (const Clause& clause : clauses_) {
    if (clause.name == name) all = Join({all, clause.Variables()});
  }
  return all;
}

bool Directive::StartsWith(Names names) const {
  return !clauses_.empty() && std::ranges::count(names, clauses_[0].name) > 0;
}

bool Directive::IsDeclaration() const {
  return StartsWith({"declare", "begin", "end", "threadprivate", "requires",
                     "allocate", "assumes"});
}

bool Directive::IsLoop() const {
  return Has({"for", "simd", "loop", "taskloop", "distribute"}) &&
         !IsDeclaration() && !StartsWith({"cancel", "cancellation", "ordered"});
}

bool Directive::StartsTeam() const {
  return StartsWith({"parallel", "teams"}) ||
         (StartsWith({"target"}) && Has({"parallel", "teams"}));
}

bool Directive::SharesWork() const {
  return Has({"for", "loop", "distribute", "single", "master", "masked"}) &&
         !StartsWith({"cancel", "cancellation"});
}

bool Directive::Synchronises() const {
  return StartsWith({"critical", "atomic", "flush"});
}

bool IsAmong(const SourceLines& lines, const std::string& file, int line) {
  const auto found = lines.find(file);
  return found != lines.end() && found->second.contains(line);
}

bool IsAmong(const SourceLines& lines, const Preprocessed& tokens, size_t at) {
  return IsAmong(lines, tokens.FileOf(at).canonical_path, tokens[at].line);
}

}  // namespace sluice::tools
