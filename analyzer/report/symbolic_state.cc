#include "analyzer/report/symbolic_state.h"

#include <utility>

#include "absl/strings/str_cat.h"

namespace sluice::analyzer {
namespace {

// Keeps names finite along a linked list, and sets small.
constexpr size_t kLongestName = 200;
constexpr size_t kMostBuffers = 8;
// Stands on both sides of a block's number.
constexpr char kBlockMark[] = "#";

// The C in `model->config.C`.
std::string LastPart(const std::string& name) {
  return name.substr(name.find_last_of(".>") + 1);
}

// A unary operator takes `a`. Sizes are far from where signedness matters.
std::optional<int64_t> Apply(Operator op, int64_t a, int64_t b) {
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  switch (op) {
    case Operator::kAdd:
      return x + y;
    case Operator::kSubtract:
      return x - y;
    case Operator::kMultiply:
      return x * y;
    case Operator::kDivide:
      return b > 0 ? std::optional(a / b) : std::nullopt;
    case Operator::kRemainder:
      return b > 0 ? std::optional(a % b) : std::nullopt;
    case Operator::kShiftLeft:
      return x << (y % 64);
    case Operator::kShiftRight:
      return a >> (y % 64);
    case Operator::kBitAnd:
      return a & b;
    case Operator::kBitOr:
      return a | b;
    case Operator::kBitXor:
      return a ^ b;
    case Operator::kLess:
      return a < b;
    case Operator::kLessEqual:
      return a <= b;
    case Operator::kGreater:
      return a > b;
    case Operator::kGreaterEqual:
      return a >= b;
    case Operator::kEqual:
      return a == b;
    case Operator::kNotEqual:
      return a != b;
    case Operator::kAnd:
      return a != 0 && b != 0;
    case Operator::kOr:
      return a != 0 || b != 0;
    case Operator::kNegate:
      return -x;
    case Operator::kComplement:
      return ~a;
    case Operator::kNot:
      return a == 0;
    default:
      return std::nullopt;
  }
}

}  // namespace

AbstractValue Join(AbstractValue a, const AbstractValue& b) {
  // A null pointer is not followed.
  if (a.buffers.empty() != b.buffers.empty()) return a.buffers.empty() ? b : a;
  if (a.number != b.number) a.number.reset();
  if (a.buffers.size() < kMostBuffers)
    a.buffers.insert(b.buffers.begin(), b.buffers.end());
  a.missing.insert(b.missing.begin(), b.missing.end());
  return a;
}

AbstractValue SymbolicState::Named(const std::string& name, Type type) {
  if (name.empty() || IsFloat(type)) return {};
  if (type == Type::kPointer) return {0, {name}};
  for (const std::string& key : {name, LastPart(name)}) {
    if (!bindings_.contains(key)) continue;
    used_.insert(key);
    return {bindings_.at(key)};
  }
  return {.missing = {name}, .is_copy = true};
}

std::string SymbolicState::PlaceOf(const std::string& buffer,
                                   const AbstractValue& address) const {
  if (address.number == 0 || buffer.size() > kLongestName) return buffer;
  return counts_ && address.number
             ? absl::StrCat(buffer, "[+", *address.number, "]")
             : buffer + "[...]";
}

AbstractValue SymbolicState::Evaluate(const ExprPtr& expr) {
  switch (expr->kind) {
    case Expr::Kind::kInteger:
      return {expr->integer};
    case Expr::Kind::kVariable: {
      const auto known = variables_.find(expr->variable);
      if (known != variables_.end()) return known->second;
      AbstractValue named = Named(expr->variable->name, expr->type);
      named.is_object = !expr->variable->lvalue.empty();
      return named;
    }
    case Expr::Kind::kAddress: {
      if (expr->variable->role == Variable::Role::kBlock) return {};
      const auto local = objects_.find(expr->variable);
      return {0,
              {local != objects_.end() ? local->second : expr->variable->name},
              true};
    }
    case Expr::Kind::kField: {
      const AbstractValue whole = Evaluate(expr->args[0]);
      AbstractValue field = {0, {}, true};
      for (const std::string& buffer : whole.buffers) {
        const std::string place = PlaceOf(buffer, whole);
        const char* link = whole.is_object || place != buffer ? "." : "->";
        field.buffers.insert(
            place.size() > kLongestName ? place : place + link + expr->name);
      }
      return field;
    }
    case Expr::Kind::kLoad: {
      if (IsFloat(expr->type)) return {};
      const AbstractValue address = Evaluate(expr->args[0]);
      if (address.buffers.empty()) return {};
      const std::string& buffer = *address.buffers.begin();
      const auto stored = memory_.find(PlaceOf(buffer, address));
      if (stored != memory_.end()) return stored->second;
      if (address.is_object && expr->args[0]->kind != Expr::Kind::kBinary)
        return Named(buffer, expr->type);
      // In C++, an object's second pointer is most likely a vector's end.
      if (is_cxx_ && address.is_object && expr->type == Type::kPointer &&
          address.number == SizeOf(Type::kPointer)) {
        AbstractValue end = Named(buffer + ".bytes", Type::kI64);
        end.buffers = {buffer};
        return end;
      }
      // An array's rows count as one buffer.
      if (expr->type != Type::kPointer) return {};
      return {std::nullopt,
              {buffer.size() > kLongestName ? buffer : buffer + "[...]"}};
    }
    case Expr::Kind::kSelect: {
      const AbstractValue test = Evaluate(expr->args[0]);
      if (test.number && test.buffers.empty())
        return Evaluate(expr->args[*test.number != 0 ? 1 : 2]);
      AbstractValue either =
          Join(Evaluate(expr->args[1]), Evaluate(expr->args[2]));
      if (!either.number)
        either.missing.insert(test.missing.begin(), test.missing.end());
      return either;
    }
    case Expr::Kind::kUnary:
    case Expr::Kind::kBinary:
    case Expr::Kind::kCast:
      return IsFloat(expr->type) ? AbstractValue{} : Compute(*expr);
    default:
      return {};
  }
}

AbstractValue SymbolicState::Compute(const Expr& expr) {
  AbstractValue result;
  std::vector<int64_t> known;
  int pointers = 0;
  for (const ExprPtr& arg : expr.args) {
    AbstractValue part = Evaluate(arg);
    if (part.number && part.buffers.empty() &&
        (expr.op == Operator::kAnd || expr.op == Operator::kOr) &&
        (*part.number != 0) == (expr.op == Operator::kOr)) {
      return {expr.op == Operator::kOr};
    }
    result.missing.merge(part.missing);
    result.is_copy = part.is_copy && expr.kind == Expr::Kind::kCast;
    if (part.number) known.push_back(*part.number);
    if (part.buffers.empty()) continue;
    // Pointers into one buffer compare and subtract as their offsets.
    if (std::exchange(result.buffers, {}) == part.buffers &&
        expr.op != Operator::kAdd) {
      pointers = 0;
      continue;
    }
    ++pointers;
    result.buffers = std::move(part.buffers);
    result.is_object = part.is_object;
  }
  const bool moves = expr.kind == Expr::Kind::kCast ||
                     expr.op == Operator::kAdd ||
                     expr.op == Operator::kSubtract;
  if (pointers > (moves ? 1 : 0)) return {.missing = result.missing};
  if (known.size() < expr.args.size()) return result;
  const std::optional<int64_t> value =
      expr.kind == Expr::Kind::kCast
          ? known[0]
          : Apply(expr.op, known.front(), known.back());
  if (value)
    result.number =
        Integer(expr.type == Type::kPointer ? Type::kI64 : expr.type, *value)
            ->integer;
  return result;
}

void SymbolicState::Set(const Variable* variable, AbstractValue value) {
  variables_[variable] = std::move(value);
}

void SymbolicState::Assign(const Variable* variable, AbstractValue value,
                           const std::string& scope) {
  const bool is_outermost = scope.empty();
  const AbstractValue named = Named(variable->name, variable->type);
  if (variable->type == Type::kPointer) {
    if (value.buffers.empty() && !value.number) {
      const std::string block =
          absl::StrCat(kBlockMark, blocks_.size(), kBlockMark);
      blocks_[block] = scope + (variable->name.empty() ? "a computed address"
                                                       : variable->name);
      unnamed_.insert(block);
      value = {0, {block}};
    }
    if (is_outermost && !variable->name.empty())
      NameBlock(value, variable->name);
  } else if (named.number && (is_outermost || !value.number)) {
    value = named;
  } else if (!value.number && !named.missing.empty() && is_outermost) {
    // A value that is read, or is a member's, is best asked for by this name.
    const bool is_member =
        value.is_copy && value.missing.size() == 1 &&
        *value.missing.begin() != LastPart(*value.missing.begin());
    if (value.missing.empty() || is_member) value = named;
  }
  Set(variable, std::move(value));
}

void SymbolicState::NameBlock(const AbstractValue& pointer,
                              const std::string& name) {
  for (const std::string& block : pointer.buffers) {
    if (!name.starts_with(block) && unnamed_.erase(block) > 0)
      blocks_[block] = name;
  }
}

bool SymbolicState::IsNamed(const AbstractValue& pointer) const {
  return !pointer.buffers.empty() &&
         !unnamed_.contains(*pointer.buffers.begin());
}

std::string SymbolicState::FinalName(std::string buffer) const {
  // A block may be named after a member of another, which may be its own
  // member.
  for (size_t round = 0; buffer.starts_with(kBlockMark); ++round) {
    const size_t size = buffer.find(kBlockMark, 1) + 1;
    buffer.replace(0, size,
                   round < kMostBuffers ? blocks_.at(buffer.substr(0, size))
                                        : "a computed address");
  }
  return buffer;
}

void SymbolicState::Forget(const Variable* variable) {
  if (variable->storage != Storage::kRegister) return;
  AbstractValue value = Evaluate(Read(variable));
  value.number.reset();
  value.missing.clear();
  Set(variable, std::move(value));
}

void SymbolicState::Declare(const Variable* object, const std::string& name) {
  objects_[object] = name;
}

void SymbolicState::Store(const AbstractValue& address, AbstractValue value,
                          bool is_sure) {
  if (!is_sure) value.number.reset();
  for (const std::string& buffer : address.buffers) {
    const std::string place = PlaceOf(buffer, address);
    const bool is_exact =
        address.buffers.size() == 1 && place.find("[...]") == std::string::npos;
    NameBlock(value, address.is_object ? place : buffer + "[...]");
    if (is_exact && (value.number || !value.buffers.empty())) {
      memory_[place] = is_sure ? value : Join(value, memory_[place]);
    } else {
      memory_.erase(place);
    }
  }
}

void SymbolicState::Overwrite(const AbstractValue& address) {
  for (const std::string& buffer : address.buffers) {
    memory_.erase(buffer);
    for (const char* link : {".", "->", "["}) {
      const std::string prefix = buffer + link;
      auto entry = memory_.lower_bound(prefix);
      while (entry != memory_.end() && entry->first.starts_with(prefix))
        entry = memory_.erase(entry);
    }
  }
}

}  // namespace sluice::analyzer
