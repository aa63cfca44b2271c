#include "tools/driver/openmp/edits.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tools/driver/openmp/directive.h"

namespace sluice::tools {
namespace {

// By position in the text: how much to take out there, and what to put in.
using TextEdits = std::map<const char*, std::pair<size_t, std::string>>;

// Puts the body of the loop that the directive governs in an ordered region.
void OrderBody(const Preprocessed& tokens, size_t at, TextEdits& changes) {
  const std::string depth(
      Directive(tokens[at].text).Find({"collapse"}).argument);
  size_t body = at + 1;
  for (int left = std::max(std::atoi(depth.c_str()), 1); left > 0; --left) {
    while (tokens.Is(body, "{")) ++body;
    body = tokens.AfterBrackets(body + 1);
  }
  const Preprocessed::Token& header = tokens[body - 1];
  // A `continue` may not leave the region.
  changes[header.text.end()].second +=
      absl::StrCat("\n#pragma omp ordered\n# ", header.line, " ",
                   std::string(tokens.FileOf(body - 1).quoted), "\ndo {");
  changes[tokens[tokens.AfterStatement(body) - 1].text.end()].second +=
      "} while (0);";
}

// What becomes of a reduction whose threads take turns. Only the variables in
// `apart` keep their copies.
std::string InPlace(const Directive::Clause& reduction, bool starts_team,
                    const std::set<std::string_view>& apart) {
  const size_t colon = reduction.argument.find(':');
  const Words items =
      absl::StrSplit(std::string(reduction.argument.substr(colon + 1)), ',');
  std::string text;
  for (const std::string& item : items) {
    for (const std::string& name : Directive::Clause{"", item}.Variables()) {
      if (apart.contains(name)) {
        absl::StrAppend(&text, " reduction(",
                        std::string(reduction.argument.substr(0, colon)), ":",
                        item, ")");
      } else if (starts_team) {
        absl::StrAppend(&text, " shared(", name, ")");
      }
    }
  }
  return text;
}

// The words of the region at `at` outside its ordered loops.
std::set<std::string_view> WordsOutOfOrder(const Preprocessed& tokens,
                                           size_t at,
                                           const SourceLines& ordered) {
  std::set<std::string_view> words;
  for (const size_t end = tokens.AfterStatement(at++); at < end; ++at) {
    if (tokens[at].is_directive() && IsAmong(ordered, tokens, at))
      at = tokens.AfterStatement(at) - 1;
    words.insert(tokens[at].text);
  }
  return words;
}

// A region's or a work-sharing loop's directive, such that it gives the serial
// bits.
std::string ExactForm(const Directive& directive, bool is_alone,
                      bool is_ordered,
                      const std::set<std::string_view>& apart) {
  static const std::set<std::string_view> kForLanes = {
      "simd", "safelen", "simdlen", "aligned", "nontemporal", "order"};
  std::string text = "#pragma omp";
  for (const Directive::Clause& clause : directive.clauses()) {
    const auto& [name, argument] = clause;
    const bool is_dynamic =
        name == "schedule" && argument.find("static") == std::string_view::npos;
    if ((kForLanes.contains(name) && directive.Has({"for"})) ||
        (is_alone && name == "num_threads") ||
        (is_ordered && (name == "nowait" || is_dynamic))) {
      continue;
    }
    if (name == "reduction" && (is_ordered || is_alone) &&
        !argument.starts_with("inscan")) {
      text += InPlace(clause, directive.StartsTeam(), apart);
      continue;
    }
    text.append(" ").append(name);
    if (!argument.empty()) text.append("(").append(argument).append(")");
  }
  if (is_alone && directive.Has({"parallel"})) text += " num_threads(1)";
  if (is_ordered && directive.Has({"for"})) text += " ordered";
  return text;
}

}  // namespace

std::string ApplyOpenMp(std::string_view text, const OpenMpEdits& edits,
                        bool is_exact) {
  const Preprocessed tokens(text);
  TextEdits changes;
  // The end of the latest `simd` loop, whose `scan` must go with it.
  size_t lanes_end = 0;
  size_t alone_end = 0;
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (!tokens[at].is_directive()) continue;
    const Directive directive(tokens[at].text);
    std::string replacement(tokens[at].text);
    if (directive.StartsWith({"simd"})) lanes_end = tokens.AfterStatement(at);
    if (directive.StartsTeam() && IsAmong(edits.alone, tokens, at))
      alone_end = std::max(alone_end, tokens.AfterStatement(at));
    if (!IsAmong(edits.kept, tokens, at) ||
        (is_exact && at < lanes_end && !directive.Synchronises())) {
      replacement.clear();
    } else if (is_exact && directive.StartsWith({"parallel", "for"})) {
      const bool is_ordered = IsAmong(edits.ordered, tokens, at);
      replacement = ExactForm(directive, at < alone_end, is_ordered,
                              is_ordered && !directive.Has({"for"})
                                  ? WordsOutOfOrder(tokens, at, edits.ordered)
                                  : std::set<std::string_view>());
      if (is_ordered && directive.Has({"for"})) OrderBody(tokens, at, changes);
    }
    changes[tokens[at].text.data()] = {tokens[at].text.size(), replacement};
  }
  std::string result;
  const char* done = text.data();
  for (const auto& [place, change] : changes) {
    result.append(done, place).append(change.second);
    done = place + change.first;
  }
  return result.append(done, text.end());
}

}  // namespace sluice::tools
