#include "analyzer/splice/chains.h"

#include <algorithm>

#include "analyzer/analysis/loop_analysis.h"

namespace sluice::analyzer {

using absl::StrCat;

std::pair<std::string, bool> ChainSplicer::Mark(const Function& function) {
  if (!function.as_operator || function.is_interposable) return {};
  const auto& [marker, head] = *function.as_operator;
  marked_.insert(&function);
  DeclareMarker(function.unit, marker);
  code_.InsertBefore(head, "SLUICE_ONE_COPY ");
  const bool hands_over = WritesOnlyResult(function);
  return {StrCat(" const int sluice_operands = sluice_enter_operator(&", marker,
                 hands_over ? ", SLUICE_HANDS_OVER);" : ", SLUICE_WAITS);"),
          hands_over};
}

bool ChainSplicer::WritesOnlyResult(const Function& function) {
  const Stmts& body = function.body.body;
  if (std::ranges::none_of(
          body, [](const Stmt& child) { return child.site->has_result; })) {
    return false;
  }
  const auto region = BuildRegion(Stmts(body.begin(), body.end() - 1), {}, true,
                                  inliner_, program_);
  return region.ok() &&
         std::ranges::none_of(region->GuardedAccesses(), [&](int index) {
           return region->accesses[index].writes;
         });
}

void ChainSplicer::Finish(const std::set<const Function*>& recursive) {
  for (const Function& function : program_.functions()) {
    if (!function.may_run_ahead || recursive.contains(&function)) continue;
    Visit(Only(function.body), [&](const Stmt& stmt) {
      if (stmt.site && stmt.site->chain) Announce(*stmt.site, function.unit);
    });
  }
}

void ChainSplicer::Announce(const Site& site, int unit) {
  const std::vector<Chain::Link>& calls = site.chain->calls;
  // The compiler may inline this unit's own copy, whatever another has marked.
  if (std::ranges::any_of(calls, [&](const Chain::Link& link) {
        return link.is_defined_here &&
               !marked_.contains(program_.FindFunction(link.name));
      })) {
    return;
  }
  std::string test;
  for (const Chain::Link& link : calls) {
    DeclareMarker(unit, link.marker);
    absl::StrAppend(&test, "sluice_is_marked(&", link.marker,
                    &link == &calls.back() ? ", SLUICE_WAITS)"
                                           : ", SLUICE_HANDS_OVER) && ");
  }
  const bool wraps = site.form != Site::Form::kDeclaration;
  code_.InsertAround(*site.text,
                     StrCat(wraps ? "{ " : "", "sluice_announce_operands(",
                            test, " ? ", calls.size() - 1, " : 0); "),
                     wraps ? " }" : "");
}

void ChainSplicer::DeclareMarker(int unit, const std::string& marker) {
  if (!declared_.emplace(unit, marker).second) return;
  code_.Declare(
      unit,
      StrCat("__attribute__((__weak__, __visibility__(\"hidden\"))) char ",
             marker, ";\n"));
}

}  // namespace sluice::analyzer
