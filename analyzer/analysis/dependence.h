// Iterations can be reordered only if they do not conflict. This finds which
// iterations of a region's loops may touch the same memory or variable. Every
// answer assumes that the region's guard holds.
#ifndef SLUICE_ANALYZER_ANALYSIS_DEPENDENCE_H_
#define SLUICE_ANALYZER_ANALYSIS_DEPENDENCE_H_

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "analyzer/analysis/layout.h"
#include "analyzer/analysis/region.h"

struct isl_ctx;

namespace sluice::analyzer {

// Two accesses, at least one a write: `first` in an earlier iteration.
struct Conflict {
  int first = 0;
  int second = 0;
};

class Dependences {
 public:
  // `region` is simplified, and outlives this.
  explicit Dependences(const Region& region);

  const Region& region() const { return region_; }

  // The layouts of each base that is written, without its memory-invariant
  // reads. The answers hold if any one of a base's layouts is nested.
  const std::map<int, std::vector<Layout>>& layouts() const { return layouts_; }

  // The conflicts between an access of `earlier`, in one iteration of `loop`,
  // and an access of `later` in a later one, while the loops `same` stand still
  // and all others move freely. It stops at `limit` of them.
  std::vector<Conflict> Conflicts(const std::set<int>& earlier,
                                  const std::set<int>& later, int loop,
                                  const std::vector<int>& same,
                                  size_t limit = 1);

  // Conflicts gives all that it cannot rule out. This is whether one of the
  // outermost `loop` is shown to happen, for some sizes and data.
  bool IsProven(const Conflict& conflict, int loop);

  // Whether `front`, a function of loop counters, is greater in the later
  // iteration of `loop` in every conflict among the accesses.
  bool Advances(const std::set<int>& accesses, int loop,
                const Polynomial& front);

  // Whether `value` is the same on both sides of every conflict among the
  // accesses that the outermost `loop` has.
  bool Keeps(const std::set<int>& accesses, int loop, const Polynomial& value);

  // Whether isl gave up on some question, which then counted as a conflict.
  bool gave_up() const { return gave_up_; }

  // Whether each iteration of `loop` has the variable or object to itself.
  bool IsPrivate(const Variable* variable, int loop) const;

  // Whether the statement defines its variable once, from values that stay the
  // same throughout the loop's iteration, so that it can be repeated or
  // delayed.
  bool IsDefinition(const Stmt& stmt) const;

 private:
  bool MayConflict(int first, int second, int loop, std::set<int> same,
                   const Polynomial* value = nullptr,
                   const char* relation = nullptr);
  bool IsEmpty(const std::string& set);
  void FindPrivateVariables();

  const Region& region_;
  std::unique_ptr<isl_ctx, void (*)(isl_ctx*)> context_;
  std::map<int, std::vector<Layout>> layouts_;
  std::map<std::string, bool> answers_;
  size_t asked_bytes_ = 0;
  bool gave_up_ = false;
  // For each variable, the loops that have it private.
  std::map<const Variable*, std::set<int>> private_in_;
  VariableSet definitions_;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_ANALYSIS_DEPENDENCE_H_
