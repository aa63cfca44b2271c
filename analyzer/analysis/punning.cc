#include "analyzer/analysis/punning.h"

#include <algorithm>
#include <map>
#include <set>

#include "analyzer/analysis/forward.h"
#include "analyzer/ir/library.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

struct Punned {
  // Mentions of its address that are not whole accesses.
  int escapes = 0;
  std::set<Type> types;
  VariableSet partners;
  const Variable* bits = nullptr;
};
using PunnedObjects = std::map<const Variable*, Punned, ById>;

// The object that is exactly the `size` bytes at `address`, or null.
const Variable* Whole(const PunnedObjects& objects, const Expr& address,
                      int64_t size) {
  const auto [base, offset] = Displace(address);
  return base->kind == Expr::Kind::kAddress && offset == 0 &&
                 base->variable->bytes == size &&
                 objects.contains(base->variable)
             ? base->variable
             : nullptr;
}

// The target and the source, if it copies one whole object to another.
std::pair<const Variable*, const Variable*> Copied(const PunnedObjects& objects,
                                                   const Stmt& stmt) {
  if (stmt.kind != Kind::kCopy || stmt.size->kind != Expr::Kind::kInteger)
    return {};
  const Variable* to = Whole(objects, *stmt.address, stmt.size->integer);
  const Variable* from = Whole(objects, *stmt.value, stmt.size->integer);
  if (to == nullptr || from == nullptr) return {};
  return {to, from};
}

// The object that it clears, as an initialiser does first, or null.
const Variable* Cleared(const PunnedObjects& objects, const Stmt& stmt) {
  const bool clears =
      stmt.kind == Kind::kFill && stmt.size->kind == Expr::Kind::kInteger &&
      stmt.value->kind == Expr::Kind::kInteger && stmt.value->integer == 0;
  return clears ? Whole(objects, *stmt.address, stmt.size->integer) : nullptr;
}

PunnedObjects FindPuns(const Stmts& body) {
  PunnedObjects objects;
  Visit(body, [&](const Stmt& stmt) {
    if (stmt.kind == Kind::kDeclare && stmt.size &&
        stmt.variable->role != Variable::Role::kVector &&
        (stmt.variable->bytes == 4 || stmt.variable->bytes == 8)) {
      objects[stmt.variable];
    }
  });
  const auto access = [&](const Expr& address, Type type) {
    const Variable* object = Whole(objects, address, SizeOf(type));
    if (object == nullptr || type == Type::kPointer) return;
    --objects[object].escapes;
    objects[object].types.insert(type);
  };
  Visit(body, [&](const Stmt& stmt) {
    if (stmt.kind == Kind::kStore) access(*stmt.address, stmt.value->type);
    if (const Variable* object = Cleared(objects, stmt))
      --objects[object].escapes;
    if (const auto [to, from] = Copied(objects, stmt); to != nullptr) {
      --objects[to].escapes;
      --objects[from].escapes;
      objects[to].partners.insert(from);
      objects[from].partners.insert(to);
    }
  });
  VisitExprs(body, [&](const Expr& expr) {
    if (expr.kind == Expr::Kind::kLoad) access(*expr.args[0], expr.type);
    if (expr.kind == Expr::Kind::kAddress && objects.contains(expr.variable))
      ++objects[expr.variable].escapes;
  });
  for (size_t before = 0; before != objects.size();) {
    before = objects.size();
    std::erase_if(objects, [&](const auto& entry) {
      const Punned& object = entry.second;
      return object.escapes != 0 ||
             (object.types.size() < 2 && object.partners.empty()) ||
             !std::ranges::all_of(object.partners, [&](auto* other) {
               return objects.contains(other);
             });
    });
  }
  return objects;
}

}  // namespace

void PromotePuns(Stmts& body, Program& program) {
  PunnedObjects objects = FindPuns(body);
  if (objects.empty()) return;
  for (auto& [variable, object] : objects) {
    object.bits = program.AddTemporary(
        variable->bytes == 4 ? Type::kU32 : Type::kU64, variable->name);
  }
  Edit(body, [&](Stmt& stmt) {
    if (stmt.kind == Kind::kDeclare && objects.contains(stmt.variable)) {
      stmt = Declare(objects[stmt.variable].bits, nullptr, stmt.location);
    } else if (const auto [to, from] = Copied(objects, stmt); to != nullptr) {
      stmt = Assign(objects[to].bits, Read(objects[from].bits), stmt.location);
    } else if (const Variable* cleared = Cleared(objects, stmt)) {
      const Variable* bits = objects[cleared].bits;
      stmt = Assign(bits, Zero(bits->type), stmt.location);
    } else if (stmt.kind == Kind::kStore) {
      const Variable* object =
          Whole(objects, *stmt.address, SizeOf(stmt.value->type));
      if (object == nullptr) return;
      const Variable* bits = objects[object].bits;
      stmt = Assign(bits, Reinterpret(bits->type, stmt.value), stmt.location);
    }
  });
  ReplaceExprs(body, [&](const Expr& expr) -> ExprPtr {
    const Variable* object =
        expr.kind == Expr::Kind::kLoad
            ? Whole(objects, *expr.args[0], SizeOf(expr.type))
            : nullptr;
    return object == nullptr
               ? nullptr
               : Reinterpret(expr.type, Read(objects[object].bits));
  });
}

}  // namespace sluice::analyzer
