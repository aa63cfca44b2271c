// Loops whose iterations conflict only through index data that they do not
// write. An inspector lists each iteration's *cells*: the rows that its indices
// name. The runtime then runs lists of iterations that share none.
#ifndef SLUICE_ANALYZER_SCHEDULE_SPARSE_H_
#define SLUICE_ANALYZER_SCHEDULE_SPARSE_H_

#include <memory>
#include <optional>
#include <vector>

#include "analyzer/analysis/loop_analysis.h"

namespace sluice::analyzer {

// The kCall statements that a sparse loop is given. The first argument of each
// is the outermost counter, which stands for the place in the list. Stmt::loop
// numbers the term or the key.
inline constexpr char kKeepTerm[] = "keep";
inline constexpr char kLookAhead[] = "look_ahead";
inline constexpr char kListKey[] = "key";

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

  std::vector<Table> tables;
  std::vector<Key> keys;
  // The part of the body that lists the keys.
  Stmts inspector;
  // What the body adds to its accumulators is kept as `terms`, and `ordered`
  // adds them afterwards, for one iteration.
  std::vector<const Variable*> terms;
  Stmts ordered;
};

// Gives the loop without its accumulators, as one that runs through a list.
// `state` are the variables that outlive an iteration.
std::unique_ptr<LoopAnalysis> FindSparse(const Region& region,
                                         const VariableSet& state,
                                         Sparse& sparse, Program& program);

// The unit and the value of an offset's terms that are not inner counters or
// parameters. The unit's coefficients have no common factor.
struct Indexed {
  Polynomial unit;
  Polynomial value;
};
std::optional<Indexed> IndexOf(const Region& region, const Polynomial& offset);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SCHEDULE_SPARSE_H_
