#include "analyzer/sparse/reaches.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/schedule/device_needs.h"

namespace sluice::analyzer {
namespace {

using absl::StrCat;

// An access is at `rest` from its base, plus `unit` for each of its key's
// values, or without a key for each iteration.
struct Reach {
  int access;
  Polynomial rest;
  Polynomial unit = {};
  int key = -1;
};

// The key whose cells the inspector lists in this one's place.
int ListedKey(const Sparse& sparse, int index) {
  if (!sparse.keys[index].is_implied) return index;
  const auto listed = std::ranges::find_if(sparse.keys, [&](const auto& key) {
    return key.value == sparse.keys[index].value &&
           std::ranges::count(sparse.keys, key.table, &Sparse::Key::table) == 1;
  });
  return static_cast<int>(listed - sparse.keys.begin());
}

std::optional<std::vector<Reach>> FindReaches(const Plan& plan) {
  const Sparse& sparse = *plan.sparse;
  const Region& region = plan.analysis->region;
  const std::set<int> in_kernel = AccessesIn(Only(plan.ops[0].nest));
  std::set<int> left = region.GuardedAccesses();
  std::set<int> written;
  std::erase_if(left, [&](int index) {
    const Access& access = region.accesses[index];
    if (access.writes) written.insert(access.base);
    return (access.writes && !in_kernel.contains(index)) ||
           (access.base >= 0 &&
            std::ranges::count(sparse.copies, access.base, &Copied::base) > 0);
  });
  std::vector<Reach> reaches;
  for (int k = 0; k < std::ssize(sparse.keys); ++k) {
    const Sparse::Key& key = sparse.keys[k];
    for (const auto& [index, rest] : key.parts) {
      reaches.push_back(
          {index, rest, sparse.tables[key.table].unit, ListedKey(sparse, k)});
      left.erase(index);
    }
  }
  const int counter = region.loops[region.body.back().loop].counter;
  for (const int index : left) {
    const Access& access = region.accesses[index];
    const auto slope = access.offset.Slope(counter);
    if (written.contains(access.base) && slope && region.IsInvariant(*slope)) {
      reaches.push_back({index, access.offset.Substitute(counter, {}), *slope});
    } else {
      reaches.push_back({index, access.offset});
    }
  }
  const bool are_known = std::ranges::all_of(reaches, [&](const Reach& reach) {
    const Access& access = region.accesses[reach.access];
    return access.base >= 0 && access.row < 0 && region.IsBounded(access) &&
           (!access.writes || !reach.unit.terms().empty());
  });
  return are_known ? std::optional(reaches) : std::nullopt;
}

}  // namespace

std::string WriteReaches(const Plan& plan, const VariableSet& parameters,
                         const std::string& args_name, RangeWriter& ranges,
                         CodeWriter& out) {
  const Sparse& sparse = *plan.sparse;
  const Region& region = plan.analysis->region;
  const auto needs = FindRankNeeds(plan, plan.ops[0]);
  const auto reaches = needs ? FindReaches(plan) : std::nullopt;
  if (!reaches) return "";
  std::set<std::string> entries;
  for (const auto& [index, rest, unit, key] : *reaches) {
    const Access& access = region.accesses[index];
    const std::string base = ranges.Text(region.symbols[access.base].expr);
    const std::string bytes = ranges.Bytes(access, rest);
    const std::string step = ranges.Value(unit);
    std::string cells = "cells, cells, cells + total - 1";
    if (key >= 0) {
      const std::string values = ranges.Range(sparse.keys[key].value);
      const std::string bias = StrCat("biases[", key, "]");
      cells = StrCat(bias, ", ", values, ".lo + ", bias, ", ", values, ".hi + ",
                     bias);
    }
    entries.insert(StrCat("{(long)", base, ", ", bytes, ".lo, sl_length(",
                          bytes, "), ", step, ", ", cells, ", ",
                          access.writes ? 1 : 0, "}"));
  }
  std::vector<std::string> pointers;
  const auto add_pointer = [&](const Variable* member) {
    pointers.push_back(StrCat("__builtin_offsetof(struct ", args_name, ", ",
                              CName(member), ")"));
  };
  for (const Variable* parameter : parameters) {
    if (parameter->type == Type::kPointer) add_pointer(parameter);
  }
  // The kernel reads a generator's cell, but takes its state from the list.
  for (const Variable* variable : StateOf(plan.ops[0], plan)) {
    if (std::ranges::count(sparse.copies, variable, &Copied::variable) > 0)
      continue;
    if (std::ranges::count(sparse.precomputed.generators, variable,
                           &Generator::variable) == 0)
      return "";
    const std::string cell = StrCat("(long)&", CName(variable), "_cell");
    entries.insert(StrCat("{", cell, ", ", cell, ", sizeof(sl_cell)}"));
    add_pointer(variable);
  }
  out.Line("const sluice_reach reaches[] = {", absl::StrJoin(entries, ", "),
           "};");
  out.Line("static const unsigned pointers[] = {",
           absl::StrJoin(pointers, ", "), "};");
  return StrCat(", reaches, ", entries.size(), ", pointers, ", pointers.size(),
                ", ", needs->store_size);
}

}  // namespace sluice::analyzer
