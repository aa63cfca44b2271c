#include "analyzer/analysis/promote.h"

#include <map>
#include <utility>

#include "analyzer/analysis/forward.h"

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

void ReplaceWrites(Stmts& stmts, Objects& objects) {
  Stmts out;
  for (Stmt& stmt : stmts) {
    for (Stmts* part : {&stmt.head, &stmt.body, &stmt.other}) {
      ReplaceWrites(*part, objects);
    }
    const Variable* target = stmt.kind == Kind::kStore
                                 ? RegisterAt(objects, *stmt.address)
                                 : nullptr;
    if (target != nullptr) {
      out.push_back(Assign(target, stmt.value, stmt.location));
    } else if (stmt.kind == Kind::kDeclare && objects.contains(stmt.variable)) {
      for (const auto& [offset, slot] : objects[stmt.variable].slots) {
        out.push_back(Declare(slot.variable, nullptr, stmt.location));
      }
    } else {
      out.push_back(std::move(stmt));
    }
  }
  stmts = std::move(out);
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
    ReplaceWrites(stmts, objects);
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

}  // namespace sluice::analyzer
