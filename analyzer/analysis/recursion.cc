#include "analyzer/analysis/recursion.h"

#include <algorithm>
#include <map>
#include <vector>

namespace sluice::analyzer {
namespace {

using FunctionSet = std::set<const Function*>;

FunctionSet DirectCallees(const Function& caller, const Program& program) {
  FunctionSet callees;
  Visit(Only(caller.body), [&](const Stmt& call) {
    if (call.kind != Stmt::Kind::kCall) return;
    if (!call.value) {
      callees.insert(program.FindFunction(call.name));
      return;
    }
    for (const auto& [name, address] : program.pointed_to) {
      const Function* target = program.FindFunction(name);
      if (target != nullptr &&
          std::ranges::equal(call.args, target->parameters, {}, &Expr::type,
                             &Variable::type)) {
        callees.insert(target);
      }
    }
  });
  callees.erase(nullptr);
  return callees;
}

}  // namespace

Recursion FindRecursion(const Program& program) {
  std::map<const Function*, FunctionSet> graph;
  Recursion recursion;
  for (const Function& function : program.functions()) {
    FunctionSet reached;
    for (std::vector pending = {&function}; !pending.empty();) {
      const auto [entry, is_new] = graph.try_emplace(pending.back());
      pending.pop_back();
      if (is_new) entry->second = DirectCallees(*entry->first, program);
      for (const Function* callee : entry->second) {
        if (reached.insert(callee).second) pending.push_back(callee);
      }
    }
    // Several units may hold a copy of an inline function.
    if (!reached.contains(program.FindFunction(function.link_name))) continue;
    recursion.members.insert(&function);
    recursion.callees.merge(reached);
  }
  return recursion;
}

}  // namespace sluice::analyzer
