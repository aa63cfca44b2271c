#include "analyzer/frontend/constants.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>

#include "analyzer/frontend/cxx_library.h"
#include "analyzer/frontend/math_values.h"
#include "analyzer/frontend/usage.h"

namespace sluice::analyzer {
namespace {

using llvm::dyn_cast;

constexpr size_t kMostConstants = 48;
constexpr int kDeepestConstant = 200;
// Neither GCC nor Clang unrolls a loop with a call in it this many times.
constexpr int64_t kNeverUnrolled = 512;
// Nor one of more iterations, or more nodes with those of its helpers, without
// a pragma.
constexpr double kMostUnrolled = 64;
constexpr int kLargestUnrolled = 500;

void Insert(Constants& into, double number, bool is_partial) {
  if (std::isnan(number)) return;
  if (into.numbers.contains(number) || into.numbers.size() < kMostConstants) {
    into.numbers[number] |= is_partial;
  } else {
    into.is_open = true;
  }
}

void Merge(Constants& into, const Constants& from, bool is_partial = false) {
  into.is_open |= from.is_open;
  for (const auto& [number, was_partial] : from.numbers)
    Insert(into, number, was_partial || is_partial);
}

Constants Single(double number) { return {{{number, false}}}; }

// `apply` gives nothing for a result that is unknown.
Constants Combine(
    const Constants& left, const Constants& right,
    const std::function<std::optional<double>(double, double)>& apply) {
  Constants result;
  if (left.empty() || right.empty()) return result;
  result.is_open = left.is_open || right.is_open;
  for (const auto& [a, a_is_partial] : left.numbers) {
    for (const auto& [b, b_is_partial] : right.numbers) {
      const std::optional<double> number = apply(a, b);
      result.is_open |= !number;
      if (number) Insert(result, *number, a_is_partial || b_is_partial);
    }
  }
  return result;
}

Constants AsType(const Constants& values, clang::QualType type) {
  return Combine(values, Single(0), [&](double number, double /*unused*/) {
    if (type->isBooleanType()) return number != 0 ? 1.0 : 0.0;
    if (type->isIntegralOrEnumerationType()) return std::trunc(number);
    return type->isFloat32Type()
               ? static_cast<double>(static_cast<float>(number))
               : number;
  });
}

std::optional<double> Calculate(clang::BinaryOperatorKind op, double a,
                                double b) {
  switch (op) {
    case clang::BO_Add:
      return a + b;
    case clang::BO_Sub:
      return a - b;
    case clang::BO_Mul:
      return a * b;
    case clang::BO_Div:
      return a / b;
    case clang::BO_Rem:
      return std::fmod(a, b);
    case clang::BO_Shl:
      return a * std::exp2(b);
    case clang::BO_Shr:
      return std::floor(a / std::exp2(b));
    case clang::BO_And:
      return std::llrint(a) & std::llrint(b);
    case clang::BO_Or:
      return std::llrint(a) | std::llrint(b);
    case clang::BO_Xor:
      return std::llrint(a) ^ std::llrint(b);
    default:
      return std::nullopt;
  }
}

// The variable or member that an expression names, or an element of.
const clang::ValueDecl* HolderOf(const clang::Expr& place) {
  const clang::Expr* bare = Unwrapped(place).IgnoreParenCasts();
  if (const auto* name = dyn_cast<clang::DeclRefExpr>(bare))
    return name->getDecl();
  if (const auto* member = dyn_cast<clang::MemberExpr>(bare))
    return member->getMemberDecl();
  if (const auto* element = dyn_cast<clang::ArraySubscriptExpr>(bare))
    return HolderOf(*element->getBase());
  if (const auto* call = dyn_cast<clang::CXXOperatorCallExpr>(bare))
    return HolderOf(*call->getArg(0));
  const auto* unary = dyn_cast<clang::UnaryOperator>(bare);
  return unary != nullptr ? HolderOf(*unary->getSubExpr()) : nullptr;
}

bool IsSmall(const clang::Stmt* code, int& nodes) {
  VisitTree(code, [&](const clang::Stmt& part) {
    const clang::FunctionDecl* callee = CalleeOf(part);
    if (++nodes <= kLargestUnrolled && callee != nullptr &&
        !IsStandard(*callee))
      IsSmall(callee->getBody(), nodes);
  });
  return nodes <= kLargestUnrolled;
}

}  // namespace

void ConstantFinder::Add(const clang::FunctionDecl& definition) {
  if (const auto* made = dyn_cast<clang::CXXConstructorDecl>(&definition)) {
    for (const clang::CXXCtorInitializer* part : made->inits())
      AddSource(part->getAnyMember(), part->getInit());
  }
  for (const clang::Stmt* code : CodeOf(definition)) {
    VisitTree(code,
              [&](const clang::Stmt& stmt) { AddStatement(stmt, definition); });
  }
}

void ConstantFinder::AddStatement(const clang::Stmt& stmt,
                                  const clang::FunctionDecl& function) {
  if (const clang::Expr* target = AssignedBy(stmt)) {
    AddStore(*target, llvm::cast<clang::Expr>(stmt));
  } else if (const auto* binary = dyn_cast<clang::BinaryOperator>(&stmt)) {
    // In the branch where x == c holds, the compiler knows x.
    if (binary->isEqualityOp() &&
        llvm::isa<clang::DeclRefExpr>(binary->getLHS()->IgnoreParenCasts()) &&
        binary->getRHS()->isEvaluatable(context_)) {
      AddSource(HolderOf(*binary->getLHS()), binary->getRHS());
    }
  } else if (const auto* unary = dyn_cast<clang::UnaryOperator>(&stmt)) {
    if (unary->getOpcode() == clang::UO_AddrOf) Escape(*unary->getSubExpr());
  } else if (const auto* loop = dyn_cast<clang::ForStmt>(&stmt)) {
    long_steps_.insert(LongStep(*loop));
    AddLoop(*loop, loop->getCond());
  } else if (const auto* repeat = dyn_cast<clang::WhileStmt>(&stmt)) {
    AddLoop(*repeat, repeat->getCond());
  } else if (const auto* again = dyn_cast<clang::DoStmt>(&stmt)) {
    AddLoop(*again, again->getCond());
  } else if (const auto* choice = dyn_cast<clang::SwitchStmt>(&stmt)) {
    for (const clang::SwitchCase* label = choice->getSwitchCaseList();
         label != nullptr; label = label->getNextSwitchCase()) {
      if (const auto* numbered = dyn_cast<clang::CaseStmt>(label))
        AddSource(HolderOf(*choice->getCond()), numbered->getLHS());
    }
  } else if (const auto* group = dyn_cast<clang::DeclStmt>(&stmt)) {
    for (const clang::Decl* declared : group->decls()) {
      const auto* alias = dyn_cast<clang::VarDecl>(declared);
      if (alias != nullptr && alias->hasInit())
        AddAlias(*alias, *alias->getInit());
    }
  } else if (const auto* exit = dyn_cast<clang::ReturnStmt>(&stmt)) {
    AddSource(&function, exit->getRetValue());
  } else if (const auto* list = dyn_cast<clang::InitListExpr>(&stmt)) {
    AddMembers(*list);
  } else if (const auto* made = dyn_cast<clang::CXXConstructExpr>(&stmt)) {
    AddArguments(made->getConstructor(), {made->getArgs(), made->getNumArgs()});
  } else if (const auto* call = dyn_cast<clang::CallExpr>(&stmt)) {
    const clang::FunctionDecl* callee = call->getDirectCallee();
    callees_.insert(call->getCallee()->IgnoreParenImpCasts());
    for (const clang::Expr* argument : call->arguments()) {
      if (argument->isLValue() && !argument->getType().isConstQualified())
        Escape(*argument);
    }
    const bool passes_object =
        llvm::isa<clang::CXXOperatorCallExpr>(call) &&
        llvm::isa_and_nonnull<clang::CXXMethodDecl>(callee);
    AddArguments(callee, llvm::ArrayRef(call->getArgs(), call->getNumArgs())
                             .drop_front(passes_object ? 1 : 0));
  } else if (const auto* name = dyn_cast<clang::DeclRefExpr>(&stmt)) {
    if (llvm::isa<clang::FunctionDecl>(name->getDecl()) &&
        !callees_.contains(name)) {
      escaped_.insert(name->getDecl()->getCanonicalDecl());
    }
    // A global's initialiser stands outside every function.
    const auto* global = dyn_cast<clang::VarDecl>(name->getDecl());
    if (global != nullptr && global->isFileVarDecl() &&
        sources_.try_emplace(global->getCanonicalDecl()).second) {
      VisitTree(global->getAnyInitializer(),
                [&](const clang::Stmt& part) { AddStatement(part, function); });
    }
  }
}

void ConstantFinder::AddLoop(const clang::Stmt& loop, const clang::Expr* test) {
  const auto* compare = llvm::dyn_cast_or_null<clang::BinaryOperator>(test);
  int nodes = 0;
  if (compare == nullptr || !IsSmall(&loop, nodes)) return;
  for (const auto& [side, bound] :
       {std::pair(compare->getLHS(), compare->getRHS()),
        {compare->getRHS(), compare->getLHS()}}) {
    const auto* counter =
        llvm::dyn_cast_or_null<clang::VarDecl>(HolderOf(*side));
    if (counter != nullptr &&
        (side == compare->getLHS() || bound->isEvaluatable(context_)))
      bounds_[counter->getCanonicalDecl()].push_back(bound);
  }
}

void ConstantFinder::AddAlias(const clang::VarDecl& alias,
                              const clang::Expr& place) {
  const clang::QualType pointee = alias.getType()->getPointeeType();
  const clang::ValueDecl* holder = HolderOf(place);
  if (holder != nullptr && !pointee.isNull() && !pointee.isConstQualified())
    aliases_[holder->getCanonicalDecl()].push_back(&alias);
}

void ConstantFinder::Escape(const clang::Expr& place) {
  if (const clang::ValueDecl* holder = HolderOf(place))
    escaped_.insert(holder->getCanonicalDecl());
}

void ConstantFinder::AddSource(const clang::Decl* holder,
                               const clang::Expr* value, bool is_argument) {
  if (holder != nullptr && value != nullptr)
    sources_[holder->getCanonicalDecl()].push_back({value, is_argument});
}

// A compiler follows a store to an element only if it knows which one.
void ConstantFinder::AddStore(const clang::Expr& place,
                              const clang::Expr& value) {
  const clang::ValueDecl* holder = HolderOf(place);
  const clang::Expr* bare = place.IgnoreParens();
  const clang::Expr* index = nullptr;
  if (const auto* element = dyn_cast<clang::ArraySubscriptExpr>(bare)) {
    index = element->getIdx();
  } else if (const auto* call = dyn_cast<clang::CXXOperatorCallExpr>(bare)) {
    index = call->getArg(call->getNumArgs() - 1);
  }
  const auto* array = holder == nullptr
                          ? nullptr
                          : context_.getAsConstantArrayType(holder->getType());
  if (index == nullptr || index->isEvaluatable(context_) ||
      (array != nullptr &&
       context_.getConstantArrayElementCount(array) <= kMostConstants)) {
    AddSource(holder, &value);
  }
}

void ConstantFinder::AddArguments(
    const clang::FunctionDecl* callee,
    llvm::ArrayRef<const clang::Expr*> arguments) {
  const clang::FunctionDecl* definition =
      callee == nullptr ? nullptr : callee->getDefinition();
  if (definition == nullptr) return;
  for (const auto& [parameter, argument] :
       llvm::zip(definition->parameters(), arguments)) {
    AddSource(parameter, argument, /*is_argument=*/true);
    AddAlias(*parameter, *argument);
  }
}

void ConstantFinder::AddMembers(const clang::InitListExpr& list) {
  const clang::RecordDecl* record = list.getType()->getAsRecordDecl();
  if (record == nullptr) return;
  const auto* derived = dyn_cast<clang::CXXRecordDecl>(record);
  unsigned next = derived == nullptr ? 0 : derived->getNumBases();
  for (const clang::FieldDecl* field : record->fields()) {
    if (!field->isUnnamedBitField() && next < list.getNumInits())
      AddSource(field, list.getInit(next++));
  }
}

const clang::Expr* ConstantFinder::LongStep(const clang::ForStmt& loop) const {
  const auto* test =
      llvm::dyn_cast_or_null<clang::BinaryOperator>(loop.getCond());
  const auto* step =
      llvm::dyn_cast_or_null<clang::UnaryOperator>(loop.getInc());
  const clang::Expr* first = nullptr;
  if (const auto* set =
          llvm::dyn_cast_or_null<clang::BinaryOperator>(loop.getInit())) {
    first = set->getRHS();
  } else if (const auto* group =
                 llvm::dyn_cast_or_null<clang::DeclStmt>(loop.getInit())) {
    const auto* counter = dyn_cast<clang::VarDecl>(*group->decl_begin());
    if (counter != nullptr) first = counter->getInit();
  }
  clang::Expr::EvalResult from;
  clang::Expr::EvalResult to;
  const bool is_long =
      test != nullptr && step != nullptr && first != nullptr &&
      test->isComparisonOp() &&
      HolderOf(*test->getLHS()) == HolderOf(*step->getSubExpr()) &&
      first->EvaluateAsInt(from, context_) &&
      test->getRHS()->EvaluateAsInt(to, context_) &&
      std::abs(to.Val.getInt().roundToDouble(true) -
               from.Val.getInt().roundToDouble(true)) >= kNeverUnrolled;
  return is_long ? step : nullptr;
}

Constants ConstantFinder::Find(const clang::Expr& expr) {
  // The holders that earlier questions reached depend on none of the new ones.
  const size_t settled = reached_.size();
  for (;;) {
    const size_t known = reached_.size();
    bool has_changed = false;
    for (size_t i = known; i-- > settled;) {
      const clang::Decl* holder = reached_[i];
      Constants values = held_[holder];
      Merge(values, Gather(*holder));
      has_changed |= values != held_[holder];
      held_[holder] = std::move(values);
    }
    Constants values = Evaluate(expr);
    if (!has_changed && reached_.size() == known) return values;
  }
}

Constants ConstantFinder::Held(const clang::Decl& holder) {
  const auto [entry, is_new] = held_.try_emplace(holder.getCanonicalDecl());
  if (is_new) reached_.push_back(entry->first);
  return entry->second;
}

Constants ConstantFinder::Gather(const clang::Decl& holder) {
  std::vector<Source> sources = sources_[&holder];
  const auto* variable = dyn_cast<clang::VarDecl>(&holder);
  const auto* parameter = dyn_cast<clang::ParmVarDecl>(&holder);
  if (variable != nullptr && parameter == nullptr &&
      variable->getAnyInitializer() != nullptr) {
    sources.push_back({variable->getAnyInitializer()});
  }
  const bool is_local_number = variable != nullptr &&
                               variable->hasLocalStorage() &&
                               variable->getType()->isArithmeticType();
  const bool branches =
      (parameter != nullptr || sources.size() > 1) &&
      (is_local_number || llvm::isa<clang::FunctionDecl>(holder));
  Constants values;
  for (const auto& [value, is_argument] : sources) {
    if (!long_steps_.contains(value))
      Merge(values, Evaluate(*value), branches && !is_argument);
  }
  for (const clang::Decl* alias : aliases_[&holder])
    Merge(values, Held(*alias));
  if (const auto* field = dyn_cast<clang::FieldDecl>(&holder);
      field != nullptr && field->getInClassInitializer() != nullptr) {
    Merge(values, Evaluate(*field->getInClassInitializer()));
  }
  if (!values.empty() && IsUnrolled(holder)) {
    // Each copy of the loop's body knows another value.
    for (int number = -2; number <= 16; ++number) Insert(values, number, true);
  }
  values.is_open |= HasUnseenSources(holder);
  return values;
}

bool ConstantFinder::IsUnrolled(const clang::Decl& counter) {
  return std::ranges::any_of(bounds_[&counter], [&](const clang::Expr* bound) {
    const Constants limits = Evaluate(*bound);
    return std::ranges::any_of(limits.numbers, [](const auto& limit) {
      // A size that starts at zero is no short loop's bound.
      return std::abs(limit.first) <= kMostUnrolled && !limit.second;
    });
  });
}

bool ConstantFinder::HasUnseenSources(const clang::Decl& holder) const {
  const auto* value = dyn_cast<clang::ValueDecl>(&holder);
  if (value == nullptr ||
      !value->getType().getNonReferenceType()->isArithmeticType()) {
    return false;
  }
  if (const auto* field = dyn_cast<clang::FieldDecl>(value)) {
    if (IsStandard(*field->getParent()) || field->getParent()->isUnion())
      return true;
  }
  const auto* owner = dyn_cast<clang::FunctionDecl>(holder.getDeclContext());
  if (llvm::isa<clang::ParmVarDecl>(holder) && owner != nullptr) {
    const auto* method = dyn_cast<clang::CXXMethodDecl>(owner);
    // The library calls function objects, and passes arguments on to
    // constructors.
    if (escaped_.contains(owner->getCanonicalDecl()) ||
        (method != nullptr &&
         (method->isVirtual() || llvm::isa<clang::CXXConstructorDecl>(method) ||
          method->getOverloadedOperator() == clang::OO_Call)) ||
        (sees_callers_ && owner->isExternallyVisible() && !owner->isMain())) {
      return true;
    }
  }
  return escaped_.contains(&holder) && !value->getType().isConstQualified();
}

Constants ConstantFinder::Evaluate(const clang::Expr& expr) {
  if (expr.isValueDependent() || expr.getType().isVolatileQualified())
    return {};
  if (depth_ >= kDeepestConstant) return {.is_open = true};
  ++depth_;
  const Constants values = AsType(Dispatch(Unwrapped(expr)), expr.getType());
  --depth_;
  return values;
}

Constants ConstantFinder::Dispatch(const clang::Expr& expr) {
  if (const auto* cast = dyn_cast<clang::CastExpr>(&expr))
    return Evaluate(*cast->getSubExpr());
  if (const auto* unary = dyn_cast<clang::UnaryOperator>(&expr))
    return EvaluateUnary(*unary);
  if (const auto* binary = dyn_cast<clang::BinaryOperator>(&expr))
    return EvaluateBinary(*binary);
  if (const auto* call = dyn_cast<clang::CallExpr>(&expr))
    return EvaluateCall(*call);
  if (const auto* choice = dyn_cast<clang::AbstractConditionalOperator>(&expr))
    return Either({choice->getTrueExpr(), choice->getFalseExpr()}, true);
  if (const auto* list = dyn_cast<clang::InitListExpr>(&expr))
    return Either({list->getInits(), list->getNumInits()}, false);
  if (const auto* element = dyn_cast<clang::ArraySubscriptExpr>(&expr)) {
    return Element(*element->getBase(), *element->getIdx());
  }
  if (const auto* made = dyn_cast<clang::CXXConstructExpr>(&expr);
      made != nullptr && made->getNumArgs() == 1 &&
      !made->getArg(0)->getType()->isArithmeticType()) {
    return Evaluate(*made->getArg(0));
  }
  if (const auto* listed = dyn_cast<clang::CXXStdInitializerListExpr>(&expr))
    return Evaluate(*listed->getSubExpr());
  if (const auto* kept = dyn_cast<clang::MaterializeTemporaryExpr>(&expr))
    return Evaluate(*kept->getSubExpr());
  if (const auto* literal = dyn_cast<clang::CompoundLiteralExpr>(&expr))
    return Evaluate(*literal->getInitializer());
  const clang::ValueDecl* holder = HolderOf(expr);
  if (llvm::isa_and_nonnull<clang::VarDecl, clang::FieldDecl>(holder))
    return Held(*holder);
  if (const std::optional<double> number = NumberOf(expr, context_))
    return Single(*number);
  return {.is_open = expr.getType()->isArithmeticType()};
}

Constants ConstantFinder::EvaluateUnary(const clang::UnaryOperator& unary) {
  // A pointer that moves gives a known element only at first.
  if (unary.getOpcode() == clang::UO_Deref)
    return Either({unary.getSubExpr()}, true);
  Constants operand = Evaluate(*unary.getSubExpr());
  if (unary.isIncrementDecrementOp()) {
    return unary.getType()->isPointerType()
               ? operand
               : Constants{.is_open = !operand.empty()};
  }
  return Combine(operand, Single(0), [&](double number, double /*unused*/) {
    switch (unary.getOpcode()) {
      case clang::UO_Minus:
        return -number;
      case clang::UO_Not:
        return -number - 1;
      case clang::UO_LNot:
        return number == 0 ? 1.0 : 0.0;
      default:
        return number;
    }
  });
}

Constants ConstantFinder::EvaluateBinary(const clang::BinaryOperator& binary) {
  const clang::BinaryOperatorKind op = binary.getOpcode();
  if (op == clang::BO_Assign || op == clang::BO_Comma)
    return Evaluate(*binary.getRHS());
  Constants left = Evaluate(*binary.getLHS());
  if (binary.getType()->isPointerType()) return left;
  const Constants right = Evaluate(*binary.getRHS());
  if (left.empty() || right.empty()) return {};
  if (binary.isCompoundAssignmentOp()) return {.is_open = true};
  if (binary.isComparisonOp() || binary.isLogicalOp())
    return {{{0, false}, {1, false}}};
  return Combine(left, right,
                 [&](double a, double b) { return Calculate(op, a, b); });
}

Constants ConstantFinder::EvaluateCall(const clang::CallExpr& call) {
  const clang::FunctionDecl* callee = call.getDirectCallee();
  Constants unseen = {.is_open = call.getType()->isArithmeticType()};
  const auto* member = llvm::dyn_cast_or_null<clang::CXXMethodDecl>(callee);
  if (callee == nullptr || (member != nullptr && member->isVirtual()))
    return unseen;
  const llvm::ArrayRef arguments(call.getArgs(), call.getNumArgs());
  if (AsExtremum(call) != nullptr) return Either(arguments, true);
  if (const MathFunction* function = MathFunctionOf(call)) {
    const Constants first = Evaluate(*arguments.front());
    const Constants last =
        arguments.size() > 1 ? Evaluate(*arguments.back()) : Single(0);
    // Either value may be the one that the compiler goes on with.
    Constants values = Combine(first, last, [&](double a, double b) {
      return LibraryValue(*function, a, b);
    });
    if (function->is_approximate) {
      Merge(values, Combine(first, last, [&](double a, double b) {
              return RoundedValue(*function, a, b);
            }));
    }
    return values;
  }
  if (!IsStandard(*callee)) {
    return callee->isDefined() ||
                   (!sees_callers_ && callee->getBuiltinID() == 0)
               ? Held(*callee)
               : FromLibrary(call);
  }
  const auto* method = dyn_cast<clang::CXXMemberCallExpr>(&call);
  if (method != nullptr && NameOf(callee) == "size") {
    const std::optional<double> size = NumberOf(call, context_);
    return size ? Single(*size) : Constants();
  }
  // A container only hands on what it holds.
  if (callee->getOverloadedOperator() == clang::OO_Subscript)
    return Element(*arguments.front(), *arguments.back());
  if (callee->getOverloadedOperator() == clang::OO_Star &&
      arguments.size() == 1)
    return Either(arguments, true);
  if (method != nullptr && NameOf(callee) == "at")
    return Element(*method->getImplicitObjectArgument(), *arguments.back());
  if (method != nullptr && !call.getType()->isArithmeticType())
    return Evaluate(*method->getImplicitObjectArgument());
  return FromLibrary(call);
}

Constants ConstantFinder::Element(const clang::Expr& array,
                                  const clang::Expr& index) {
  // An index that only the data give leaves the element unknown, and one that
  // only some paths know, as a counter's first value, leaves it so on others.
  const Constants places = Evaluate(index);
  if (places.empty()) return {};
  return Either({&array},
                std::ranges::any_of(places.numbers,
                                    [](const auto& n) { return n.second; }));
}

Constants ConstantFinder::FromLibrary(const clang::CallExpr& call) {
  const llvm::ArrayRef arguments(call.getArgs(), call.getNumArgs());
  if (!call.getType()->isArithmeticType()) {
    // A pointer leads to what another does, and not to a size.
    return arguments.empty() || arguments[0]->getType()->isArithmeticType()
               ? Constants()
               : Evaluate(*arguments[0]);
  }
  Constants values = Either(arguments, true);
  values.is_open |= std::ranges::none_of(arguments, [&](const clang::Expr* a) {
    return a->getType()->isArithmeticType() && Evaluate(*a).empty();
  });
  return values;
}

Constants ConstantFinder::Either(llvm::ArrayRef<const clang::Expr*> choices,
                                 bool branches) {
  Constants values;
  for (const clang::Expr* choice : choices) {
    if (values.is_open && values.numbers.size() == kMostConstants) break;
    if (choice != nullptr) Merge(values, Evaluate(*choice), branches);
  }
  return values;
}

}  // namespace sluice::analyzer
