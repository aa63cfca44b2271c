#include "tools/driver/openmp/openmp.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "tools/driver/openmp/directive.h"
#include "tools/driver/openmp/token_calls.h"
#include "tools/driver/openmp/token_uses.h"

namespace sluice::tools {
namespace {

void Mark(const Preprocessed& tokens, size_t at, SourceLines& lines) {
  lines[tokens.FileOf(at).canonical_path].insert(tokens[at].line);
}

// By first token, the token after each region and `simd` loop, and after each
// directive outside them all.
std::map<size_t, size_t> FindOutermost(const Preprocessed& tokens) {
  std::map<size_t, size_t> outermost;
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (!tokens[at].is_directive()) continue;
    const Directive directive(tokens[at].text);
    const bool has_body =
        directive.StartsTeam() || directive.StartsWith({"simd"});
    const size_t end = has_body ? tokens.AfterStatement(at) : at + 1;
    outermost[at] = end;
    at = end - 1;
  }
  return outermost;
}

class OpenMpPlanner {
 public:
  explicit OpenMpPlanner(std::string_view text)
      : tokens_(text),
        outermost_(FindOutermost(tokens_)),
        calls_(tokens_, Regions()) {}

  OpenMpPlan Run() {
    FindNames();
    for (const auto& [begin, end] : outermost_) {
      const Directive directive(tokens_[begin].text);
      if (directive.StartsTeam() ? NeedsTeam(begin, end)
                                 : !IsOnlyHint(directive)) {
        Keep(begin, end);
        Order(begin, end);
      } else if (directive.StartsTeam() && NeedsCopies(begin, end)) {
        Keep(begin, end);
        Mark(tokens_, begin, plan_.edits.alone);
        plan_.set_aside.push_back({.place = PlaceOf(begin)});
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

  std::map<size_t, size_t> Regions() const {
    std::map<size_t, size_t> regions = outermost_;
    std::erase_if(regions, [&](const auto& region) {
      return !Directive(tokens_[region.first].text).StartsTeam();
    });
    return regions;
  }

  bool Starts(size_t at, Directive::Names names) const {
    return tokens_[at].is_directive() &&
           Directive(tokens_[at].text).StartsWith(names);
  }

  bool Synchronises(size_t at) const {
    return tokens_[at].is_directive() &&
           Directive(tokens_[at].text).Synchronises();
  }

  void FindNames() {
    team_names_ = {"omp_get_thread_num",   "omp_get_num_threads",
                   "omp_in_parallel",      "omp_get_level",
                   "omp_get_active_level", "omp_get_ancestor_thread_num",
                   "omp_get_team_size",    "omp_get_team_num",
                   "omp_get_num_teams"};
    for (const auto& [begin, end] : outermost_) {
      for (const std::string& name :
           Directive(tokens_[begin].text).Variables("threadprivate")) {
        team_names_.insert(name);
      }
    }
    // Such a directive would bind to another team, were the nearest set aside.
    team_names_ = calls_.Spread(team_names_, [&](size_t at) {
      return Starts(at, {"for", "sections", "single", "barrier", "master",
                         "masked", "loop"});
    });
    opaque_names_ =
        calls_.Spread({}, [&](size_t at) { return calls_.IsUnknownCall(at); });
    locking_names_ = calls_.Spread({"omp_set_lock", "omp_set_nest_lock"},
                                   [&](size_t at) { return Synchronises(at); });
  }

  std::vector<size_t> DirectivesIn(size_t begin, size_t end) const {
    std::vector<size_t> found;
    for (size_t at = begin; at < end; ++at) {
      if (tokens_[at].is_directive()) found.push_back(at);
    }
    return found;
  }

  // The tokens of a region that every thread runs.
  std::vector<size_t> Replicated(size_t begin, size_t end) const {
    std::vector<size_t> found;
    for (size_t at = begin; at < end; ++at) {
      if (tokens_[at].is_directive() &&
          Directive(tokens_[at].text).SharesWork()) {
        at = tokens_.AfterStatement(at) - 1;
      } else {
        found.push_back(at);
      }
    }
    return found;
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
      calls |= calls_.IsCall(at);
    }
    return calls;
  }

  // Whether every thread adds one to something, outside the region's loops.
  bool CountsThreads(size_t begin, size_t end) const {
    for (size_t at = begin + 1; at < end; ++at) {
      if (tokens_.Is(at, "for") || Starts(at, {"single", "master", "masked"})) {
        at = tokens_.AfterStatement(at) - 1;
      } else if (tokens_.Is(at, "+") &&
                 (tokens_.Is(at + 1, "+") ||
                  (tokens_.Is(at + 1, "=") && tokens_.Is(at + 2, "1"))) &&
                 !IsOwn(tokens_[at - 1].is_word() ? at - 1 : at + 2, begin)) {
        return true;
      }
    }
    return false;
  }

  // Whether the token names a variable that is declared after `begin`.
  bool IsOwn(size_t name, size_t begin) const {
    size_t first = begin + 1;
    while (first < name && !tokens_.Is(first, tokens_[name].text)) ++first;
    return first < name && tokens_[first - 1].is_word() &&
           tokens_.Is(first + 1, "=");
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
      shares_work |= inner.SharesWork();
    }
    // Code that cannot be seen may ask for its thread's number.
    const auto is_hidden = [&](size_t at) {
      return calls_.IsUnknownCall(at) ||
             (calls_.IsCall(at) && opaque_names_.contains(tokens_[at].text));
    };
    return !shares_work || CountsThreads(begin, end) ||
           std::ranges::any_of(Replicated(begin, end), is_hidden);
  }

  // Whether the region's threads change their own copy of a variable whose
  // original must keep its value.
  bool NeedsCopies(size_t begin, size_t end) const {
    return std::ranges::any_of(DirectivesIn(begin, end), [&](size_t at) {
      const Directive directive(tokens_[at].text);
      const Words last = directive.Variables("lastprivate");
      const TokenUses uses(tokens_, calls_.FunctionAround(at), at);
      const auto changes = [&](const std::string& name) {
        return std::ranges::count(last, name) == 0 && uses.MayChange(name);
      };
      const auto is_wanted = [&](const std::string& name) {
        return std::ranges::count(last, name) == 0 && uses.IsReadLater(name);
      };
      Words own = directive.Variables("private");
      // A counter that is declared outside its loop is private too.
      if (directive.IsLoop() && tokens_.Is(at + 1, "for") &&
          tokens_.Is(at + 4, "="))
        own.emplace_back(tokens_[at + 3].text);
      return std::ranges::any_of(directive.Variables("firstprivate"),
                                 changes) ||
             std::ranges::any_of(own, is_wanted);
    });
  }

  void Keep(size_t begin, size_t end) {
    for (const size_t at : DirectivesIn(begin, end))
      Mark(tokens_, at, plan_.edits.kept);
  }

  // Marks the loops that add to shared results.
  void Order(size_t begin, size_t end) {
    const Directive region(tokens_[begin].text);
    Words sums = region.Has({"for"}) ? Words() : region.Variables("reduction");
    const auto is_sum = [&](size_t at) {
      return std::ranges::count(sums, tokens_[at].text) > 0;
    };
    const auto can_order = [&](size_t at) {
      const Directive loop(tokens_[at].text);
      return loop.StartsWith({"parallel", "for"}) && loop.Has({"for"}) &&
             tokens_.Is(at + 1, "for") && !loop.Has({"ordered"}) &&
             !loop.Find({"reduction"}).argument.starts_with("inscan") &&
             std::ranges::none_of(
                 DirectivesIn(at, tokens_.AfterStatement(at)),
                 [&](size_t i) { return Starts(i, {"cancel"}); });
    };
    // One of the region's own reductions can be made in place if only such
    // loops touch it.
    for (size_t at = begin + 1; at < end; ++at) {
      if (tokens_[at].is_directive() && can_order(at)) {
        at = tokens_.AfterStatement(at) - 1;
      } else if (is_sum(at)) {
        std::erase(sums, tokens_[at].text);
      }
    }
    if (!sums.empty()) Mark(tokens_, begin, plan_.edits.ordered);
    for (const size_t loop : DirectivesIn(begin, end)) {
      if (!can_order(loop)) continue;
      bool adds = Directive(tokens_[loop].text).Has({"reduction"});
      const size_t after = tokens_.AfterStatement(loop);
      for (size_t at = loop + 1; at < after; ++at) {
        adds |= Synchronises(at) || is_sum(at) ||
                locking_names_.contains(tokens_[at].text);
      }
      if (adds) Mark(tokens_, loop, plan_.edits.ordered);
    }
  }

  // Empty for what the user cannot change.
  std::string PlaceOf(size_t at) const {
    return tokens_.FileOf(at).is_system
               ? ""
               : absl::StrCat(tokens_.FileOf(at).name, ":", tokens_[at].line);
  }

  void SetAside(size_t begin, size_t end) {
    OpenMpPlan::Construct& construct = plan_.set_aside.emplace_back();
    if (Directive(tokens_[begin].text).StartsTeam())
      construct.place = PlaceOf(begin);
    for (const size_t at : DirectivesIn(begin, end)) {
      const Directive directive(tokens_[at].text);
      Mark(tokens_, at,
           directive.Synchronises() ? plan_.edits.kept : construct.directives);
      if (directive.IsLoop() && at + 1 < tokens_.size())
        Mark(tokens_, at + 1, construct.loops);
    }
  }

  const Preprocessed tokens_;
  const std::map<size_t, size_t> outermost_;
  const TokenCalls calls_;
  // The functions that depend on their team, that call unknown code, and that
  // take a lock.
  TokenCalls::Names team_names_;
  TokenCalls::Names opaque_names_;
  TokenCalls::Names locking_names_;
  OpenMpPlan plan_;
};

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

}  // namespace sluice::tools
