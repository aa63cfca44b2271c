#include "tools/driver/openmp.h"

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tools/driver/preprocessed.h"

namespace sluice::tools {
namespace {

using NameList = std::initializer_list<std::string_view>;
using NameSet = std::set<std::string_view>;

// A directive's words after `omp`, each with the text of its parentheses.
class Directive {
 public:
  struct Clause {
    std::string_view name;
    std::string_view argument;
  };

  explicit Directive(std::string_view line) {
    const Preprocessed tokens(line.substr(line.find("omp") + 3));
    for (size_t at = 0; at < tokens.size(); ++at) {
      if (!tokens[at].is_word()) continue;
      Clause& clause = clauses.emplace_back(Clause{tokens[at].text, ""});
      if (!tokens.Is(at + 1, "(")) continue;
      const char* begin = tokens[at + 1].text.data() + 1;
      at = tokens.AfterBrackets(at + 1) - 1;
      clause.argument = {begin, std::max(begin, tokens[at].text.data())};
    }
  }

  bool Has(NameList names) const { return !Find(names).name.empty(); }
  Clause Find(NameList names) const {
    const auto found =
        std::ranges::find_first_of(clauses, names, {}, &Clause::name);
    return found == clauses.end() ? Clause() : *found;
  }
  bool StartsWith(NameList names) const {
    return !clauses.empty() && std::ranges::count(names, clauses[0].name) > 0;
  }

  bool IsDeclaration() const {
    return StartsWith({"declare", "begin", "end", "threadprivate", "requires",
                       "allocate", "assumes"});
  }
  bool IsLoop() const {
    return Has({"for", "simd", "loop", "taskloop", "distribute"}) &&
           !IsDeclaration() &&
           !StartsWith({"cancel", "cancellation", "ordered"});
  }
  bool StartsTeam() const {
    return StartsWith({"parallel", "teams"}) ||
           (StartsWith({"target"}) && Has({"parallel", "teams"}));
  }
  // These order a thread against all others, whatever team they are in.
  bool Synchronises() const {
    return StartsWith({"critical", "atomic", "flush"});
  }

  std::vector<Clause> clauses;
};

void Mark(const Preprocessed& tokens, size_t at, SourceLines& lines) {
  lines[tokens.FileOf(at).canonical_path].insert(tokens[at].line);
}

bool IsAmong(const SourceLines& lines, const std::string& file, int line) {
  const auto found = lines.find(file);
  return found != lines.end() && found->second.contains(line);
}

// The variables in a clause's list, without their array sections.
std::vector<std::string> VariablesOf(std::string_view list) {
  const Preprocessed tokens(list);
  std::vector<std::string> names;
  for (size_t at = 0; at < tokens.size(); at = tokens.AfterBrackets(at)) {
    // What came first was an operator or a modifier.
    if (tokens.Is(at, ":")) names.clear();
    if (tokens[at].is_word()) names.emplace_back(tokens[at].text);
  }
  return names;
}

class OpenMpPlanner {
 public:
  explicit OpenMpPlanner(std::string_view text) : tokens_(text) {}

  OpenMpPlan Run() {
    FindOutermost();
    while (SpreadTeamNames()) {
    }
    for (const auto& [begin, end] : outermost_) {
      const Directive directive(tokens_[begin].text);
      if (directive.StartsTeam() ? NeedsTeam(begin, end)
                                 : !IsOnlyHint(directive)) {
        for (const size_t at : DirectivesIn(begin, end))
          Mark(tokens_, at, plan_.kept);
      } else {
        SetAside(begin, end);
      }
    }
    return plan_;
  }

 private:
  // Whether a directive outside every region means nothing to other threads.
  static bool IsOnlyHint(const Directive& directive) {
    return directive.StartsWith({"simd", "target"}) ||
           (directive.IsDeclaration() && directive.Has({"simd"}));
  }

  // Lists each region, and each directive outside all regions by itself.
  void FindOutermost() {
    for (size_t at = 0; at < tokens_.size(); ++at) {
      if (!tokens_[at].is_directive()) continue;
      const Directive directive(tokens_[at].text);
      outermost_[at] =
          directive.StartsTeam() ? tokens_.AfterStatement(at) : at + 1;
      if (directive.StartsWith({"threadprivate"})) {
        for (const std::string& name :
             VariablesOf(directive.clauses[0].argument))
          team_names_.insert(name);
      }
      // It would bind to another team, if the nearest were set aside.
      if (directive.StartsWith({"for", "sections", "single", "barrier",
                                "master", "masked", "loop"})) {
        orphans_.insert(at);
      }
      at = outermost_[at] - 1;
    }
  }

  std::vector<size_t> DirectivesIn(size_t begin, size_t end) const {
    std::vector<size_t> found;
    for (size_t at = begin; at < end; ++at) {
      if (tokens_[at].is_directive()) found.push_back(at);
    }
    return found;
  }

  bool IsCall(size_t at) const {
    static const NameSet kKeywords = {
        "if",      "for",      "while",     "switch",    "catch",
        "return",  "sizeof",   "decltype",  "noexcept",  "__attribute__",
        "alignas", "operator", "constexpr", "__typeof__"};
    return tokens_[at].is_word() && tokens_.Is(at + 1, "(") &&
           !kKeywords.contains(tokens_[at].text);
  }

  // The function, class or lambda that the brace at `at` opens, or nothing.
  std::string_view OwnerOf(size_t at) const {
    size_t start = at;
    while (start > 0 && !tokens_.Is(start - 1, ";") &&
           !tokens_.Is(start - 1, "{") && !tokens_.Is(start - 1, "}")) {
      --start;
    }
    if (tokens_.Is(at - 1, ")")) {
      // The header of a loop or a branch names nothing.
      for (size_t open = at; open-- > 0;) {
        if (!tokens_.Is(open, "(") || tokens_.AfterBrackets(open) != at)
          continue;
        if (open > 0 &&
            (tokens_.Is(open - 1, "for") || tokens_.Is(open - 1, "if") ||
             tokens_.Is(open - 1, "while") || tokens_.Is(open - 1, "switch"))) {
          return "";
        }
        break;
      }
    }
    for (size_t i = start; i < at; i = tokens_.AfterBrackets(i)) {
      if (IsCall(i) || (tokens_[i].is_word() && tokens_.Is(i + 1, "=")))
        return tokens_[i].text;
    }
    const bool is_class =
        tokens_.Is(start, "struct") || tokens_.Is(start, "class");
    return is_class ? tokens_[start + 1].text : "";
  }

  // Adds the user's functions that name something of the team's outside their
  // own regions. Gives whether there were new ones.
  bool SpreadTeamNames() {
    const size_t known = team_names_.size();
    std::vector<size_t> braces;
    for (size_t at = 0; at < tokens_.size(); ++at) {
      if (tokens_.FileOf(at).is_system && !tokens_.Is(at, "{") &&
          !tokens_.Is(at, "}"))
        continue;
      if (tokens_.Is(at, "{")) braces.push_back(at);
      if (tokens_.Is(at, "}") && !braces.empty()) braces.pop_back();
      if (orphans_.contains(at) || team_names_.contains(tokens_[at].text)) {
        for (const size_t brace : braces) {
          if (named_braces_.insert(brace).second)
            team_names_.emplace(OwnerOf(brace));
        }
      }
      if (tokens_[at].is_directive() && outermost_.contains(at))
        at = outermost_[at] - 1;
    }
    return team_names_.size() != known;
  }

  // Whether the loop calls something and never names its counter, so that only
  // a thread's number, asked in another file, could tell its iterations apart.
  bool IgnoresCounter(size_t loop, size_t end) const {
    const size_t body = tokens_.AfterBrackets(loop + 1);
    size_t counter = loop;
    while (counter < body && !tokens_.Is(counter + 1, "=")) ++counter;
    bool calls = false;
    for (size_t at = body; at < end; ++at) {
      if (counter == body || tokens_.Is(at, tokens_[counter].text))
        return false;
      calls |= IsCall(at);
    }
    return calls;
  }

  // Whether every thread adds one to something, outside the region's loops.
  bool CountsThreads(size_t begin, size_t end) const {
    for (size_t at = begin + 1; at < end; ++at) {
      if (tokens_.Is(at, "for") ||
          (tokens_[at].is_directive() &&
           Directive(tokens_[at].text)
               .StartsWith({"single", "master", "masked"}))) {
        at = tokens_.AfterStatement(at) - 1;
      } else if (tokens_.Is(at, "+") &&
                 (tokens_.Is(at + 1, "+") ||
                  (tokens_.Is(at + 1, "=") && tokens_.Is(at + 2, "1")))) {
        return true;
      }
    }
    return false;
  }

  bool NeedsTeam(size_t begin, size_t end) const {
    for (size_t at = begin; at < end; ++at) {
      if (team_names_.contains(tokens_[at].text)) return true;
    }
    if (Directive(tokens_[begin].text).IsLoop())
      return IgnoresCounter(begin + 1, end);
    bool shares_work = false;
    for (const size_t at : DirectivesIn(begin, end)) {
      const Directive inner(tokens_[at].text);
      // Sections may wait for each other.
      if (inner.Has({"sections"})) return true;
      shares_work |= inner.Has(
          {"for", "loop", "distribute", "single", "master", "masked"});
    }
    return !shares_work || CountsThreads(begin, end);
  }

  void SetAside(size_t begin, size_t end) {
    OpenMpPlan::Construct& construct = plan_.set_aside.emplace_back();
    if (Directive(tokens_[begin].text).StartsTeam() &&
        !tokens_.FileOf(begin).is_system) {
      construct.place =
          absl::StrCat(tokens_.FileOf(begin).name, ":", tokens_[begin].line);
    }
    for (const size_t at : DirectivesIn(begin, end)) {
      const Directive directive(tokens_[at].text);
      Mark(tokens_, at,
           directive.Synchronises() ? plan_.kept : construct.directives);
      if (directive.IsLoop() && at + 1 < tokens_.size())
        Mark(tokens_, at + 1, construct.loops);
    }
  }

  const Preprocessed tokens_;
  // By first token, the token after each.
  std::map<size_t, size_t> outermost_;
  std::set<size_t> orphans_;
  std::set<size_t> named_braces_;
  std::set<std::string, std::less<>> team_names_ = {
      "omp_get_thread_num",   "omp_get_num_threads",
      "omp_in_parallel",      "omp_get_level",
      "omp_get_active_level", "omp_get_ancestor_thread_num",
      "omp_get_team_size",    "omp_get_team_num",
      "omp_get_num_teams"};
  OpenMpPlan plan_;
};

// By position in the text: how much to take out there, and what to put in.
using Edits = std::map<const char*, std::pair<size_t, std::string>>;

bool AddsToSharedResults(const Preprocessed& tokens, size_t at) {
  const size_t end = tokens.AfterStatement(at);
  for (size_t inner = at + 1; inner < end; ++inner) {
    if (tokens[inner].is_directive() &&
        Directive(tokens[inner].text).Synchronises())
      return true;
  }
  return Directive(tokens[at].text).Has({"reduction"});
}

// Puts the body of the loop that the directive governs in an ordered region.
void OrderBody(const Preprocessed& tokens, size_t at, Edits& edits) {
  const std::string depth(
      Directive(tokens[at].text).Find({"collapse"}).argument);
  size_t body = at + 1;
  for (int left = std::max(std::atoi(depth.c_str()), 1); left > 0; --left) {
    while (tokens.Is(body, "{")) ++body;
    body = tokens.AfterBrackets(body + 1);
  }
  const Preprocessed::Token& header = tokens[body - 1];
  // A `continue` may not leave the region.
  edits[header.text.end()].second +=
      absl::StrCat("\n#pragma omp ordered\n# ", header.line, " ",
                   std::string(tokens.FileOf(body - 1).quoted), "\ndo {");
  edits[tokens[tokens.AfterStatement(body) - 1].text.end()].second +=
      "} while (0);";
}

// A work-sharing loop's directive, such that it gives the serial bits.
std::string InOrder(const Preprocessed& tokens, size_t at, Edits& edits) {
  const Directive directive(tokens[at].text);
  const bool orders =
      !directive.Has({"ordered"}) && AddsToSharedResults(tokens, at);
  std::string text = "#pragma omp";
  for (const auto& [name, argument] : directive.clauses) {
    static const NameSet kForLanes = {"simd",    "safelen",     "simdlen",
                                      "aligned", "nontemporal", "order"};
    const bool is_dynamic =
        name == "schedule" && argument.find("static") == std::string_view::npos;
    if (kForLanes.contains(name) ||
        (orders && (name == "nowait" || is_dynamic)))
      continue;
    if (orders && name == "reduction") {
      if (directive.StartsTeam())
        absl::StrAppend(&text, " shared(",
                        absl::StrJoin(VariablesOf(argument), ", "), ")");
      continue;
    }
    text.append(" ").append(name);
    if (!argument.empty()) text.append("(").append(argument).append(")");
  }
  if (!orders) return text;
  OrderBody(tokens, at, edits);
  return text + " ordered";
}

}  // namespace

bool OpenMpPlan::Construct::IsReplacedBy(const SourceLines& ops) const {
  return !loops.empty() && std::ranges::all_of(loops, [&](const auto& file) {
    return std::ranges::all_of(
        file.second, [&](int line) { return IsAmong(ops, file.first, line); });
  });
}

OpenMpPlan PlanOpenMp(std::string_view text) {
  return OpenMpPlanner(text).Run();
}

std::string ApplyOpenMp(std::string_view text, const SourceLines& kept,
                        bool is_exact) {
  const Preprocessed tokens(text);
  Edits edits;
  for (size_t at = 0; at < tokens.size(); ++at) {
    const Preprocessed::Token& token = tokens[at];
    if (!token.is_directive()) continue;
    const Directive directive(token.text);
    std::string replacement(token.text);
    if (!IsAmong(kept, tokens.FileOf(at).canonical_path, token.line) ||
        (is_exact && directive.StartsWith({"simd"}))) {
      replacement.clear();
    } else if (is_exact && directive.StartsWith({"parallel", "for"}) &&
               directive.Has({"for"}) && tokens.Is(at + 1, "for") &&
               !directive.Find({"reduction"}).argument.starts_with("inscan")) {
      replacement = InOrder(tokens, at, edits);
    }
    edits[token.text.data()] = {token.text.size(), replacement};
  }
  std::string result;
  const char* done = text.data();
  for (const auto& [place, edit] : edits) {
    result.append(done, place).append(edit.second);
    done = place + edit.first;
  }
  return result.append(done, text.end());
}

}  // namespace sluice::tools
