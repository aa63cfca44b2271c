#include "analyzer/analysis/assertions.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "analyzer/analysis/liveness.h"

namespace sluice::analyzer {
namespace {

bool Fails(const Stmts& arm) {
  return Exits(arm) && arm.front().role == Stmt::Role::kFailsAssertion;
}

// Whether `write`, which comes first in the text, has set all that `read` gets.
bool Precedes(const Access& write, const Access& read) {
  return write.writes && write.is_certain && write.base == read.base &&
         write.row == read.row && write.offset == read.offset &&
         write.size == read.size &&
         std::ranges::mismatch(write.loops, read.loops).in1 ==
             write.loops.end();
}

// Whether the region reads none of the old values of the memory that it writes.
bool IsRepeatable(const Region& region) {
  // Accesses are numbered in the order of the text.
  const std::set<int> accesses = AccessesIn(region.body);
  return std::ranges::all_of(accesses, [&](int index) {
    const Access& read = region.accesses[index];
    return read.writes || read.is_memory_invariant || region.IsPrivate(read) ||
           std::any_of(accesses.begin(), accesses.find(index), [&](int other) {
             return Precedes(region.accesses[other], read);
           });
  });
}

// The statements that follow an assertion may rely on it, so a failure skips
// them and gives their results a harmless value.
void Defer(Stmts& stmts, const Variable* failure) {
  const auto test = std::ranges::find_if(stmts, IsAssertion);
  if (test != stmts.end()) {
    const bool in_body = Fails(test->body);
    Stmts& fails = in_body ? test->body : test->other;
    Stmts& holds = in_body ? test->other : test->body;
    std::move(test + 1, stmts.end(), std::back_inserter(holds));
    stmts.erase(test + 1, stmts.end());
    fails = {Assign(failure, Binary(Operator::kBitOr, Read(failure),
                                    Integer(failure->type, 1)))};
    const VariableSet exposed = Exposed(holds);
    for (const Variable* variable : AlwaysAssigned(holds)) {
      if (variable->storage != Storage::kRegister || exposed.contains(variable))
        continue;
      fails.push_back(Assign(variable, Zero(variable->type)));
    }
  }
  for (Stmt& stmt : stmts) {
    Defer(stmt.body, failure);
    Defer(stmt.other, failure);
  }
}

}  // namespace

bool IsAssertion(const Stmt& stmt) {
  return stmt.kind == Stmt::Kind::kIf && Fails(stmt.body) != Fails(stmt.other);
}

bool DeferAssertions(Region& region, Program& program) {
  // After a failure, a loop that is not counted might never end.
  const auto is_uncounted = [](const Stmt& stmt) {
    return stmt.kind == Stmt::Kind::kLoop;
  };
  if (Any(region.body, is_uncounted) || !IsRepeatable(region) ||
      std::ranges::any_of(region.body, IsAssertion)) {
    return false;
  }
  region.failure = program.AddTemporary(Type::kI32);
  Defer(region.body, region.failure);
  region.body.insert(region.body.begin(),
                     Assign(region.failure, Integer(Type::kI32, 0)));
  region.computed_results.insert(region.failure);
  return true;
}

}  // namespace sluice::analyzer
