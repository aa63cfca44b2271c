// Some loops' iterations conflict only through index data that they do not
// write, so only the run can tell which are independent. An inspector lists
// each iteration's *cells*: the rows that its indices name. The runtime then
// runs lists of iterations that share none.
#ifndef SLUICE_ANALYZER_TRANSFORM_SPARSE_H_
#define SLUICE_ANALYZER_TRANSFORM_SPARSE_H_

#include <algorithm>
#include <memory>
#include <vector>

#include "analyzer/analysis/loop_analysis.h"
#include "analyzer/transform/copies.h"

namespace sluice::analyzer {

// The kCall statements that a sparse loop is given. The first argument of each
// is the outermost counter, which stands for the place in the list. Stmt::loop
// numbers the term or the key.
inline constexpr char kKeepTerm[] = "keep";
inline constexpr char kLookAhead[] = "look_ahead";
inline constexpr char kListKey[] = "key";
// The call that gives a generator's value at the start of an iteration.
inline constexpr char kSeed[] = "seed";

struct Sparse {
  // Accesses at unit * value + rest, which a guard shows to lie in one cell.
  struct Key {
    int table = 0;
    Polynomial value;
    struct Part {
      int access;
      Polynomial rest;
    };
    std::vector<Part> parts;
    // Whether another key orders the same iterations.
    bool is_implied = false;
  };
  // One base, in cells of `unit` bytes. For rows, that is their table.
  struct Table {
    Polynomial unit;
  };

  // One for each iteration, or for each of an inner loop's.
  struct Term {
    const Variable* variable = nullptr;
    const Variable* counter = nullptr;
    int64_t count = 1;
  };

  // If so, a task runs its iterations one after another, and not in lanes.
  bool is_in_order() const {
    return !precomputed.generators.empty() || !copies.empty();
  }
  // If so, it runs as written unless --staleness is given.
  bool is_stale() const {
    return std::ranges::any_of(copies, &Copied::is_stale);
  }

  Precomputation precomputed;
  std::vector<Copied> copies;
  std::vector<Table> tables;
  std::vector<Key> keys;
  // The part of the body that lists the keys.
  Stmts inspector;
  // What the body adds to its accumulators is kept as `terms`, and `ordered`
  // adds them afterwards, for one iteration.
  std::vector<Term> terms;
  Stmts ordered;
};

// Whether the loop writes through a subscript that is no function of counters.
bool WritesByIndex(const Region& region);

// Gives the loop without its accumulators, as one that runs through a list.
// `region` and sparse.precomputed come from Precompute.
std::unique_ptr<LoopAnalysis> FindSparse(const Region& region, Sparse& sparse,
                                         Program& program);

// For reports: its index expressions, generators and copies.
std::string Describe(const Sparse& sparse, const Region& region);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_TRANSFORM_SPARSE_H_
