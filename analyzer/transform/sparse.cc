#include "analyzer/transform/sparse.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/ir/build.h"
#include "analyzer/transform/accumulators.h"
#include "analyzer/transform/inspector.h"
#include "analyzer/transform/nest.h"

namespace sluice::analyzer {
namespace {

constexpr size_t kMaxKeys = 16;
constexpr size_t kMaxCopies = 8;
constexpr size_t kMaxGenerators = 8;

// The part of an offset that chooses a cell is unit * value. The unit's
// coefficients have no common factor.
struct Indexed {
  Polynomial unit;
  Polynomial value;
};

// Of the symbols that an inspector can evaluate, it takes those with the
// largest stride, and memory-invariant ones with a stride of the same kind.
std::optional<Indexed> IndexOf(const Region& region,
                               const Precomputation& precomputed,
                               const Polynomial& offset) {
  struct Term {
    int symbol;
    Polynomial unit;
    int64_t factor;

    std::pair<size_t, int64_t> Rank() const {
      size_t degree = 0;
      for (const auto& [monomial, coefficient] : unit.terms())
        degree = std::max(degree, monomial.size());
      return {degree, std::abs(factor)};
    }
  };
  const int root = region.loops[region.body.back().loop].counter;
  std::vector<Term> terms;
  for (const int index : offset.Symbols()) {
    const Symbol& symbol = region.symbols[index];
    if (symbol.kind == Symbol::Kind::kParameter ||
        (symbol.kind == Symbol::Kind::kCounter && index != root) ||
        (!symbol.is_memory_invariant && !precomputed.Knows(symbol.expr))) {
      continue;
    }
    const auto slope = offset.Slope(index);
    if (!slope || !region.IsInvariant(*slope)) return std::nullopt;
    const int64_t factor =
        slope->Content() * (slope->terms().rbegin()->second < 0 ? -1 : 1);
    terms.push_back({index, *slope / factor, factor});
  }
  if (terms.empty()) return std::nullopt;
  const Term top = std::ranges::max(terms, {}, &Term::Rank);
  Indexed result = {top.unit, {}};
  for (const Term& term : terms) {
    const bool are_invariant =
        region.symbols[term.symbol].is_memory_invariant &&
        region.symbols[top.symbol].is_memory_invariant;
    if (term.unit == top.unit && (are_invariant || term.Rank() == top.Rank()))
      result.value = result.value + Polynomial::Of(term.symbol) * term.factor;
  }
  return result;
}

// Adds the keys for one base's accesses that conflict.
bool AddTable(const Region& region, const std::set<int>& accesses,
              Sparse& sparse) {
  std::map<int, Indexed> indexed;
  std::optional<Polynomial> unit;
  int64_t factor = 0;
  const auto offset_of = [&](const Access& access) {
    return access.row < 0 ? access.offset : region.PathOf(access).front();
  };
  for (const int index : accesses) {
    const Access& access = region.accesses[index];
    const auto found = IndexOf(region, sparse.precomputed, offset_of(access));
    if (!found || (unit && *unit != found->unit) ||
        !region.IsBounded(offset_of(access)) ||
        !region.IsBounded(access.size)) {
      return false;
    }
    unit = found->unit;
    factor = std::gcd(factor, found->value.Content());
    indexed[index] = *found;
  }
  const int table = static_cast<int>(sparse.tables.size());
  sparse.tables.push_back({*unit * factor});
  const size_t first = sparse.keys.size();
  for (const auto& [index, found] : indexed) {
    const Polynomial value = found.value / factor;
    auto key = std::ranges::find(sparse.keys.begin() + first, sparse.keys.end(),
                                 value, &Sparse::Key::value);
    if (key == sparse.keys.end()) key = sparse.keys.insert(key, {table, value});
    key->parts.push_back(
        {index, offset_of(region.accesses[index]) - found.unit * found.value});
  }
  return true;
}

// A table with one key adds nothing to another that has just the same.
void ShareKeys(Sparse& sparse, std::map<int, int>& key_of_access) {
  std::map<Polynomial, int> lone;
  for (int k = 0; k < std::ssize(sparse.keys); ++k) {
    Sparse::Key& key = sparse.keys[k];
    const bool is_lone =
        std::ranges::count(sparse.keys, key.table, &Sparse::Key::table) == 1;
    const int listed = is_lone ? lone.emplace(key.value, k).first->second : k;
    key.is_implied = listed != k;
    for (const Sparse::Key::Part& part : key.parts)
      key_of_access[part.access] = listed;
  }
}

bool IsCopied(const Sparse& sparse, int base) {
  return base >= 0 &&
         std::ranges::count(sparse.copies, base, &Copied::base) > 0;
}

bool Add(const std::optional<Copied>& copied, Sparse& sparse) {
  if (copied) sparse.copies.push_back(*copied);
  return copied.has_value();
}

// Sorts what outlives an iteration at a fixed place into accumulators, which
// nothing else reads, and copies.
bool FindAccumulators(const Region& region, Sparse& sparse,
                      Accumulators& found) {
  found.variables = CarriedVariables(region);
  for (const Generator& generator : sparse.precomputed.generators)
    found.variables.erase(generator.variable);
  const VariableSet carried = found.variables;
  for (const Variable* variable : carried) {
    if (!IsReadByOthers(region, variable, carried)) continue;
    if (!Add(CopyStale(region, sparse.precomputed, variable), sparse))
      return false;
    found.variables.erase(variable);
  }
  std::set<int> bases = StationaryBases(region);
  std::erase_if(bases, [&](int base) { return IsCopied(sparse, base); });
  for (const int base : bases) {
    const auto reads = [&](const Stmt& stmt) {
      const bool is_update =
          stmt.access >= 0 ? bases.contains(region.accesses[stmt.access].base)
                           : stmt.kind == Stmt::Kind::kAssign &&
                                 found.variables.contains(stmt.variable);
      return !is_update && AnyOperand(stmt, [&](const Expr& e) {
        return e.access >= 0 && region.accesses[e.access].base == base &&
               !region.accesses[e.access].is_memory_invariant;
      });
    };
    if (!Any(region.body, reads)) {
      found.bases.insert(base);
    } else if (!Add(CopyStale(region, sparse.precomputed, base), sparse)) {
      return false;
    }
  }
  return true;
}

bool AddTables(const Region& region, Dependences& dependences, Sparse& sparse) {
  const Stmt& root = region.body.back();
  std::set<int> accesses = AccessesIn(Only(root));
  std::erase_if(accesses, [&](int index) {
    return IsCopied(sparse, region.accesses[index].base);
  });
  std::map<int, std::set<int>> by_base;
  for (const Conflict& conflict :
       dependences.Conflicts(accesses, accesses, root.loop, {},
                             accesses.size() * accesses.size())) {
    by_base[region.accesses[conflict.first].base].insert(
        {conflict.first, conflict.second});
  }
  // Stale state needs blocks, and those need each iteration to have few cells.
  for (const bool is_last : {false, true}) {
    sparse.tables.clear();
    sparse.keys.clear();
    for (const auto& [base, members] : by_base) {
      if (IsCopied(sparse, base)) continue;
      const size_t first = sparse.keys.size();
      const auto is_inner = [&](const Sparse::Key& key) {
        return std::ranges::any_of(key.value.Symbols(), [&](int index) {
          return region.symbols[index].loops.size() > 1;
        });
      };
      if (base >= 0 && AddTable(region, members, sparse) &&
          !(is_last && sparse.is_stale() &&
            std::any_of(sparse.keys.begin() + first, sparse.keys.end(),
                        is_inner))) {
        continue;
      }
      sparse.keys.resize(first);
      if (!Add(CopyStale(region, sparse.precomputed, base), sparse))
        return false;
    }
  }
  return true;
}

}  // namespace

bool WritesByIndex(const Region& region) {
  return std::ranges::any_of(AccessesIn(region.body), [&](int index) {
    const Access& access = region.accesses[index];
    return access.writes && !region.IsPrivate(access) &&
           !region.IsPure(access.row < 0 ? access.offset
                                         : region.PathOf(access).front());
  });
}

std::unique_ptr<LoopAnalysis> FindSparse(const Region& region, Sparse& sparse,
                                         Program& program) {
  sparse.copies = CopyScratch(region);
  Region listed = region;
  Stmt& root = listed.body.back();
  Accumulators accumulators;
  if (!FindAccumulators(region, sparse, accumulators) ||
      !DeferAccumulators(listed, accumulators, sparse, program)) {
    return nullptr;
  }
  listed.computed_results.clear();

  Dependences dependences(listed);
  VariableSet shared = SharedVariables(root, dependences);
  for (const Generator& each : sparse.precomputed.generators)
    shared.erase(each.variable);
  for (const Copied& each : sparse.copies) {
    if (each.variable != nullptr) shared.erase(each.variable);
  }
  if (!shared.empty() || !AddTables(listed, dependences, sparse))
    return nullptr;
  std::map<int, int> key_of_access;
  ShareKeys(sparse, key_of_access);
  if ((sparse.keys.empty() && !sparse.is_stale()) ||
      sparse.keys.size() > kMaxKeys || sparse.copies.size() > kMaxCopies ||
      sparse.precomputed.generators.size() > kMaxGenerators ||
      !SliceInspector(dependences, key_of_access, sparse)) {
    return nullptr;
  }

  root.body.push_back(CallStmt(kLookAhead, {Read(root.variable)}));
  listed.loops[root.loop].is_listed = !sparse.is_in_order();
  // The guard and the entry still answer for the accumulators.
  listed.computed_results = region.computed_results;
  Append(listed.deferred, sparse.ordered);
  return std::make_unique<LoopAnalysis>(std::move(listed));
}

std::string Describe(const Sparse& sparse, const Region& region) {
  std::map<std::string, std::set<std::string>> names;
  bool computes_keys = false;
  for (const Sparse::Key& key : sparse.keys) {
    // The source spells only the values that it reads.
    for (const int symbol : key.value.Symbols()) {
      const Symbol::Kind kind = region.symbols[symbol].kind;
      const std::string text = region.Spell(Polynomial::Of(symbol));
      if (kind == Symbol::Kind::kLoaded && !absl::StrContains(text, "(...)")) {
        names["inspects"].insert(text);
      } else if (!region.symbols[symbol].is_pure) {
        computes_keys = true;
      }
    }
  }
  for (const Generator& generator : sparse.precomputed.generators)
    names["runs ahead"].insert(generator.variable->name);
  for (const Copied& copied : sparse.copies) {
    names[!copied.is_stale()   ? "gives each task its own"
          : copied.is_averaged ? "under --staleness, averages the changes to"
                               : "under --staleness, sums the changes to"]
        .insert(copied.name);
  }
  std::vector<std::string> parts;
  if (computes_keys || !names.contains("inspects"))
    parts.emplace_back("inspects the subscripts that it computes");
  for (const auto& [verb, objects] : names)
    parts.push_back(
        absl::StrCat(verb, " '", absl::StrJoin(objects, "', '"), "'"));
  return absl::StrJoin(parts, "; ");
}

}  // namespace sluice::analyzer
