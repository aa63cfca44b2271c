#include "analyzer/schedule/sparse.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "analyzer/analysis/liveness.h"
#include "analyzer/schedule/accumulators.h"
#include "analyzer/schedule/inspector.h"
#include "analyzer/schedule/nest.h"

namespace sluice::analyzer {
namespace {

constexpr size_t kMaxKeys = 16;

int64_t Content(const Polynomial& value) {
  int64_t content = 0;
  for (const auto& [monomial, coefficient] : value.terms())
    content = std::gcd(content, coefficient);
  return content;
}

Polynomial Divided(const Polynomial& value, int64_t divisor) {
  Polynomial quotient;
  for (const auto& [monomial, coefficient] : value.terms())
    quotient = quotient + Polynomial::Term(monomial, coefficient / divisor);
  return quotient;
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
    const auto found = IndexOf(region, offset_of(access));
    if (!found || (unit && *unit != found->unit) ||
        !region.IsBounded(offset_of(access)) ||
        !region.IsBounded(access.size)) {
      return false;
    }
    unit = found->unit;
    factor = std::gcd(factor, Content(found->value));
    indexed[index] = *found;
  }
  const int table = static_cast<int>(sparse.tables.size());
  sparse.tables.push_back({*unit * factor});
  const size_t first = sparse.keys.size();
  for (const auto& [index, found] : indexed) {
    const Polynomial value = Divided(found.value, factor);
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

}  // namespace

std::optional<Indexed> IndexOf(const Region& region, const Polynomial& offset) {
  const int root = region.loops[region.body.back().loop].counter;
  std::optional<Indexed> result;
  for (const int index : offset.Symbols()) {
    const Symbol& symbol = region.symbols[index];
    if (symbol.kind == Symbol::Kind::kParameter ||
        (symbol.kind == Symbol::Kind::kCounter && index != root)) {
      continue;
    }
    const auto slope = offset.Slope(index);
    if (!symbol.is_steady || !slope || !region.IsInvariant(*slope))
      return std::nullopt;
    const int64_t factor =
        Content(*slope) * (slope->terms().rbegin()->second < 0 ? -1 : 1);
    const Polynomial unit = Divided(*slope, factor);
    if (!result) result = {unit, {}};
    if (result->unit != unit) return std::nullopt;
    result->value = result->value + Polynomial::Of(index) * factor;
  }
  return result;
}

std::unique_ptr<LoopAnalysis> FindSparse(const Region& region,
                                         const VariableSet& state,
                                         Sparse& sparse, Program& program) {
  const std::set<int> all = AccessesIn(region.body);
  const bool has_index = std::ranges::any_of(all, [&](int index) {
    const Access& access = region.accesses[index];
    return access.writes &&
           !region.IsPure(access.row < 0 ? access.offset
                                         : region.PathOf(access).front());
  });
  if (!has_index || region.failure != nullptr) return nullptr;
  Region listed = region;
  Stmt& root = listed.body.back();
  if (!DeferAccumulators(region, state, root, sparse, program)) return nullptr;
  listed.computed_results.clear();

  Dependences dependences(listed);
  if (!SharedVariables(root, dependences).empty()) return nullptr;
  const std::set<int> accesses = AccessesIn(Only(root));
  std::map<int, std::set<int>> by_base;
  for (const Conflict& conflict :
       dependences.Conflicts(accesses, accesses, root.loop, {},
                             accesses.size() * accesses.size())) {
    by_base[listed.accesses[conflict.first].base].insert(
        {conflict.first, conflict.second});
  }
  for (const auto& [base, members] : by_base) {
    if (base < 0 || !AddTable(listed, members, sparse)) return nullptr;
  }
  std::map<int, int> key_of_access;
  ShareKeys(sparse, key_of_access);
  if (sparse.keys.empty() || sparse.keys.size() > kMaxKeys ||
      !SliceInspector(dependences, key_of_access, sparse)) {
    return nullptr;
  }

  Stmt look = MakeStmt(Stmt::Kind::kCall);
  look.name = kLookAhead;
  look.args = {Read(root.variable)};
  root.body.push_back(std::move(look));
  listed.loops[root.loop].is_listed = true;
  // The guard and the entry still answer for the accumulators.
  listed.computed_results = region.computed_results;
  listed.deferred = sparse.ordered;
  return std::make_unique<LoopAnalysis>(std::move(listed));
}

}  // namespace sluice::analyzer
