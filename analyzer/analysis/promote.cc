#include "analyzer/analysis/promote.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "analyzer/analysis/forward.h"
#include "analyzer/ir/library.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;
using Role = Variable::Role;

// Each round follows one more level of objects that point to objects.
constexpr int kMaxPromotions = 12;

struct Object {
  struct Slot {
    Type type;
    int stores = 0;
    const Variable* variable = nullptr;
  };

  std::map<int64_t, Slot> slots;
  int declarations = 0;
  // Mentions of its address that are not those of a load or a store.
  int escapes = 0;

  bool CanPromote(const Variable& variable) const {
    int64_t end = 0;
    for (const auto& [offset, slot] : slots) {
      if (offset < end ||
          (variable.role == Role::kVector && slot.stores > declarations)) {
        return false;
      }
      end = offset + SizeOf(slot.type);
    }
    return escapes == 0 && end <= variable.bytes;
  }
};
using Objects = std::map<const Variable*, Object, ById>;

// The object that `address` has a fixed place in, or null.
Object* ObjectAt(Objects& objects, const Expr& address) {
  const Expr& base = *Displace(address).base;
  if (base.kind != Expr::Kind::kAddress) return nullptr;
  const auto found = objects.find(base.variable);
  return found == objects.end() ? nullptr : &found->second;
}

Objects FindPromotable(const Stmts& stmts) {
  Objects objects;
  Visit(stmts, [&](const Stmt& stmt) {
    if (stmt.kind == Kind::kDeclare && stmt.size && stmt.variable->bytes > 0) {
      ++objects[stmt.variable].declarations;
    }
  });
  const auto access = [&](const Expr& address, Type type, int stores) {
    Object* object = ObjectAt(objects, address);
    if (object == nullptr) return;
    Object::Slot& slot =
        object->slots.try_emplace(Displace(address).offset, type).first->second;
    slot.stores += stores;
    if (slot.type == type) --object->escapes;
  };
  Visit(stmts, [&](const Stmt& stmt) {
    if (stmt.kind == Kind::kStore) access(*stmt.address, stmt.value->type, 1);
  });
  VisitExprs(stmts, [&](const Expr& expr) {
    if (expr.kind == Expr::Kind::kLoad) access(*expr.args[0], expr.type, 0);
    if (expr.kind == Expr::Kind::kAddress && objects.contains(expr.variable)) {
      ++objects[expr.variable].escapes;
    }
  });
  std::erase_if(objects, [](const auto& entry) {
    return !entry.second.CanPromote(*entry.first);
  });
  return objects;
}

const Variable* RegisterAt(Objects& objects, const Expr& address) {
  const Object* object = ObjectAt(objects, address);
  return object == nullptr
             ? nullptr
             : object->slots.at(Displace(address).offset).variable;
}

// What takes the statement's place once the objects are in registers.
Stmts InRegisters(Stmt stmt, Objects& objects) {
  const Variable* target =
      stmt.kind == Kind::kStore ? RegisterAt(objects, *stmt.address) : nullptr;
  if (target != nullptr) return {Assign(target, stmt.value, stmt.location)};
  if (stmt.kind != Kind::kDeclare || !objects.contains(stmt.variable))
    return ListOf(std::move(stmt));
  Stmts out;
  for (const auto& [offset, slot] : objects[stmt.variable].slots)
    out.push_back(Declare(slot.variable, nullptr, stmt.location));
  return out;
}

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
  const bool clears = stmt.kind == Kind::kFill &&
                      stmt.size->kind == Expr::Kind::kInteger &&
                      IsInteger(stmt.value, 0);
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

void Promote(Stmts& stmts, Program& program) {
  Forward(stmts);
  for (int round = 0; round < kMaxPromotions; ++round) {
    Objects objects = FindPromotable(stmts);
    if (objects.empty()) break;
    for (auto& [variable, object] : objects) {
      for (auto& [offset, slot] : object.slots) {
        const bool is_scalar = SizeOf(slot.type) == variable->bytes;
        slot.variable = program.AddVariable(
            {.name = variable->name,
             .type = slot.type,
             .role = is_scalar ? variable->role : Role::kTransient});
      }
    }
    ReplaceExprs(stmts, [&](const Expr& expr) -> ExprPtr {
      const Variable* source = expr.kind == Expr::Kind::kLoad
                                   ? RegisterAt(objects, *expr.args[0])
                                   : nullptr;
      return source == nullptr ? nullptr : Read(source);
    });
    ReplaceStmts(stmts,
                 [&](Stmt s) { return InRegisters(std::move(s), objects); });
    Forward(stmts);
  }
  if (const Stmt* vector = Find(stmts, [](const Stmt& stmt) {
        return stmt.size && stmt.variable != nullptr &&
               stmt.variable->role == Role::kVector;
      })) {
    stmts.insert(stmts.begin(), Opaque("the vector '" + vector->variable->name +
                                           "', whose storage may change",
                                       vector->location));
  }
}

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
