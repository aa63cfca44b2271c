// Types, variables and lvalues.
#include <algorithm>
#include <utility>

#include "analyzer/frontend/cxx_unit.h"
#include "analyzer/frontend/lowering.h"
#include "clang/AST/Attr.h"

namespace sluice::analyzer {
namespace {

using llvm::dyn_cast;

constexpr size_t kMaxLeaves = 512;

}  // namespace

Lowering::Lowering(const clang::ASTContext& context, const SourceMap& sources,
                   const Usage& usage, HostFacts& host, Program& program,
                   CxxUnit* cxx)
    : context_(context),
      sources_(sources),
      usage_(usage),
      host_(host),
      program_(program),
      cxx_(cxx),
      unit_(static_cast<int>(program.units.size()) - 1) {}

std::optional<Type> Lowering::ScalarType(clang::QualType type) const {
  if (type->isPointerType() || !IteratedPointer(type).isNull()) {
    return Type::kPointer;
  }
  if (type->isFloat32Type()) return Type::kF32;
  if (type->isDoubleType()) return Type::kF64;
  if (!type->isIntegralOrEnumerationType() || type->isBitIntType())
    return std::nullopt;
  host_.layouts.Use(type);
  const bool is_signed = type->isSignedIntegerOrEnumerationType();
  const auto bits = static_cast<int>(context_.getTypeSize(type));
  for (const Type each : {Type::kI8, Type::kU8, Type::kI16, Type::kU16,
                          Type::kI32, Type::kU32, Type::kI64, Type::kU64}) {
    if (8 * SizeOf(each) == bits && IsSigned(each) == is_signed) return each;
  }
  return std::nullopt;
}

Lowering::Leaves Lowering::LeavesOf(clang::QualType type) const {
  if (const auto scalar = ScalarType(type)) return {{{}, *scalar}};
  const clang::RecordDecl* record = type->getAsRecordDecl();
  if (record == nullptr || !record->isStruct() || cxx_ != nullptr) return {};
  Leaves leaves;
  for (const clang::FieldDecl* field : record->fields()) {
    Leaves inner = LeavesOf(field->getType());
    if (inner.empty() || field->isBitField() || field->getName().empty() ||
        IsOrdered(field->getType()) || leaves.size() > kMaxLeaves ||
        sources_.WasEverMacro(field->getName())) {
      return {};
    }
    for (Leaf& leaf : inner) {
      leaf.path.insert(leaf.path.begin(), field);
      leaves.push_back(std::move(leaf));
    }
  }
  return leaves;
}

ExprPtr Lowering::SizeExpr(clang::QualType type) const {
  if (type->isVoidType()) return Integer(Type::kI64, 1);
  if (type->isIncompleteType() || type->isFunctionType()) return nullptr;
  if (const auto* array = context_.getAsVariableArrayType(type)) {
    const auto bound = bounds_.find(array->getSizeExpr());
    const ExprPtr element = SizeExpr(array->getElementType());
    if (bound == bounds_.end() || !element) return nullptr;
    return Binary(Operator::kMultiply, bound->second, element);
  }
  host_.layouts.Use(type);
  return Integer(Type::kI64, context_.getTypeSizeInChars(type).getQuantity());
}

void Lowering::CaptureBounds(clang::QualType type) {
  while (type->isVariablyModifiedType()) {
    const auto* array = context_.getAsVariableArrayType(type);
    const clang::Expr* bound =
        array == nullptr ? nullptr : array->getSizeExpr();
    if (bound != nullptr && !bounds_.contains(bound)) {
      ExprPtr value = LowerScalar(*bound);
      // Code spliced in later can name only what the source names, so a bound
      // is usable only if its operands can neither change nor be hidden.
      bool is_stable = !Any(value, [](const Expr& part) {
        return part.kind == Expr::Kind::kLoad ||
               (part.variable != nullptr && part.variable->name.empty());
      });
      VisitTree(bound, [&](const clang::Stmt& part) {
        const auto* name = dyn_cast<clang::DeclRefExpr>(&part);
        is_stable &=
            name == nullptr ||
            (!usage_.assigned.contains(
                 dyn_cast<clang::VarDecl>(name->getDecl())) &&
             declared_[name->getDecl()->getNameAsString()].size() <= 1);
      });
      value = Cast(Type::kI64, value);
      bounds_[bound] = is_stable ? value : Keep(value);
    }
    if (type->isPointerType()) {
      type = type->getPointeeType();
    } else if (type->isArrayType()) {
      type = context_.getAsArrayType(type)->getElementType();
    } else {
      return;
    }
  }
}

const clang::Expr* Lowering::FixedValue(const clang::VarDecl& variable) const {
  // C++'s usage is known only for the function's own locals.
  const bool is_watched =
      cxx_ != nullptr
          ? variable.hasLocalStorage() && !variable.isInitCapture() &&
                variable.getDeclContext() == declaration_
          : !variable.isExternallyVisible() &&
                (variable.isLocalVarDecl() || !host_.has_hidden_code);
  const bool is_fixed = variable.getType().isConstQualified() ||
                        (is_watched && !variable.hasAttrs() &&
                         !usage_.escaped.contains(&variable) &&
                         !usage_.assigned.contains(&variable));
  if (!is_fixed || variable.isWeak() || IsOrdered(variable.getType()) ||
      variable.getType()->isReferenceType() ||
      llvm::isa<clang::ParmVarDecl>(variable)) {
    return nullptr;
  }
  return variable.getAnyInitializer();
}

ExprPtr Lowering::ConstantValue(const clang::Expr& expr) const {
  const auto type = ScalarType(expr.getType());
  if (!type || type == Type::kPointer) return nullptr;
  const clang::Expr* value = &expr;
  const clang::ValueDecl* named = nullptr;
  if (const auto* name = dyn_cast<clang::DeclRefExpr>(expr.IgnoreParens())) {
    named = name->getDecl();
  } else if (const auto* member = dyn_cast<clang::MemberExpr>(&expr)) {
    named = member->getMemberDecl();
    if (llvm::isa<clang::FieldDecl>(named) ||
        member->getBase()->HasSideEffects(context_)) {
      return nullptr;
    }
  }
  // C++ defines what a constant expression gives.
  bool is_defined = llvm::isa<clang::ConstantExpr>(expr) && cxx_ != nullptr;
  if (const auto* variable = llvm::dyn_cast_or_null<clang::VarDecl>(named)) {
    value = FixedValue(*variable->getCanonicalDecl());
    is_defined =
        cxx_ != nullptr && variable->isUsableInConstantExpressions(context_);
  }
  if (value == nullptr || value->isValueDependent()) return nullptr;
  // Each compiler answers some builtins in its own way.
  bool is_portable = true;
  VisitTree(value, [&](const clang::Stmt& part) {
    if (const auto* call = dyn_cast<clang::CallExpr>(&part)) {
      const llvm::StringRef name = NameOf(call->getDirectCallee());
      is_portable &= name.starts_with("__builtin_inf") ||
                     name.starts_with("__builtin_huge_val") ||
                     name.starts_with("__builtin_nanf") ||
                     (is_defined && !name.starts_with("__builtin"));
    } else if (const auto* size =
                   dyn_cast<clang::UnaryExprOrTypeTraitExpr>(&part)) {
      host_.layouts.Use(size->getTypeOfArgument());
    } else if (const auto* offset = dyn_cast<clang::OffsetOfExpr>(&part)) {
      for (unsigned i = 0; i < offset->getNumComponents(); ++i) {
        if (offset->getComponent(i).getKind() == clang::OffsetOfNode::Field)
          host_.layouts.Use(*offset->getComponent(i).getField());
      }
    } else if (const auto* cast = dyn_cast<clang::CastExpr>(&part)) {
      is_portable &=
          is_defined || cast->getCastKind() != clang::CK_FloatingToIntegral;
    }
  });
  clang::Expr::EvalResult result;
  if (!is_portable || !value->EvaluateAsRValue(result, context_, is_defined) ||
      result.HasSideEffects || result.HasUndefinedBehavior) {
    return nullptr;
  }
  if (result.Val.isInt()) {
    return Integer(*type,
                   static_cast<int64_t>(
                       result.Val.getInt().extOrTrunc(64).getZExtValue()));
  }
  return result.Val.isFloat()
             ? Real(*type, result.Val.getFloat().convertToDouble())
             : nullptr;
}

ExprPtr Lowering::FieldAddress(ExprPtr base,
                               const clang::FieldDecl& field) const {
  const auto offset = static_cast<int64_t>(context_.getFieldOffset(&field) / 8);
  host_.layouts.Use(field);
  // The library's members mean nothing to the user.
  if (IsStandard(field)) return Offset(std::move(base), offset);
  const clang::RecordDecl& record = *field.getParent();
  // A struct's last array may be allocated longer than it is declared.
  const bool is_bounded =
      field.getType()->isConstantArrayType() && !record.isUnion() &&
      field.getFieldIndex() + 1 <
          std::distance(record.field_begin(), record.field_end());
  int64_t bytes = is_bounded ? SizeExpr(field.getType())->integer : 0;
  std::string name = field.getNameAsString();
  if (record.isLambda()) {
    const auto& closure = llvm::cast<clang::CXXRecordDecl>(record);
    const clang::LambdaCapture& capture =
        *closure.getCapture(field.getFieldIndex());
    name = capture.capturesVariable()
               ? capture.getCapturedVar()->getNameAsString()
               : "this";
    if (!cxx_->text().HasKnownLayout(closure)) bytes = kUnknownLayout;
  }
  return Field(std::move(base), offset, name, bytes, host_.sizes.Of(field));
}

ExprPtr Lowering::LeafAddress(ExprPtr base, const Leaf& leaf) const {
  for (const clang::FieldDecl* field : leaf.path) {
    base = FieldAddress(base, *field);
  }
  return base;
}

Lowering::Place Lowering::LowerPlace(const clang::Expr& expr) {
  const clang::Expr& bare = Unwrapped(expr);
  if (depth_ >= kMaxNesting) {
    return OpaquePlace(bare, "an expression that is nested too deeply");
  }
  if (cxx_ != nullptr) {
    ++depth_;
    const std::optional<Place> place = CxxPlace(bare);
    --depth_;
    if (place) return *place;
  }
  if (const auto* name = dyn_cast<clang::DeclRefExpr>(&bare)) {
    return NamedPlace(*name);
  }
  if (const auto* member = dyn_cast<clang::MemberExpr>(&bare)) {
    return MemberPlace(*member);
  }
  if (const auto* element = dyn_cast<clang::ArraySubscriptExpr>(&bare)) {
    const clang::Expr& base = *element->getBase();
    if (!base.getType()->isPointerType()) {
      return OpaquePlace(bare, "a vector element");
    }
    const ExprPtr pointer = LowerScalar(base);
    return {{},
            Arithmetic(Operator::kAdd, pointer, base.getType(),
                       LowerScalar(*element->getIdx()),
                       element->getIdx()->getType())};
  }
  const auto* unary = dyn_cast<clang::UnaryOperator>(&bare);
  if (unary != nullptr && unary->getOpcode() == clang::UO_Deref) {
    return {{}, LowerScalar(*unary->getSubExpr())};
  }
  if (llvm::isa<clang::StringLiteral, clang::PredefinedExpr>(bare)) {
    const Place place = OpaquePlace(bare, "a string literal");
    out_->back().touches_memory = false;
    return place;
  }
  return OpaquePlace(bare, "an unnamed object");
}

Lowering::Place Lowering::NamedPlace(const clang::DeclRefExpr& name) {
  if (const auto local = locals_.find(name.getDecl()); local != locals_.end()) {
    for (const Variable* leaf : local->second.registers) ++mentions_[leaf];
    return local->second;
  }
  if (cxx_ != nullptr) return CxxGlobalPlace(name, *name.getDecl());
  const auto* variable = dyn_cast<clang::VarDecl>(name.getDecl());
  if (variable == nullptr) {
    const auto function = program_.pointed_to.find(
        Program::LinkName(name.getDecl()->getNameAsString(), unit_,
                          !name.getDecl()->isExternallyVisible()));
    return function == program_.pointed_to.end()
               ? OpaquePlace(name, "a function's address")
               : Place{{}, AddressOf(function->second)};
  }

  const auto declarations = variable->redecls();
  const bool has_file_scope =
      std::any_of(declarations.begin(), declarations.end(), [](auto* other) {
        return other->getLexicalDeclContext()->isFileContext();
      });
  if (!has_file_scope || variable->isWeak() ||
      variable->getStorageClass() == clang::SC_Register) {
    return OpaquePlace(name, "the function's static variable '" +
                                 variable->getNameAsString() + "'");
  }
  // Only a definition is sure to have the object's real size.
  const bool is_sized = variable->hasDefinition() != 0 &&
                        variable->getType()->isConstantArrayType();
  return {{},
          AddressOf(program_.Global(
              {.name = variable->getNameAsString(),
               .storage = Storage::kGlobalObject,
               .bytes = is_sized ? SizeExpr(variable->getType())->integer : 0,
               .unit = unit_,
               .expected = host_.sizes.Of(*variable)},
              !variable->isExternallyVisible()))};
}

Lowering::Place Lowering::MemberPlace(const clang::MemberExpr& member) {
  const auto* field = dyn_cast<clang::FieldDecl>(member.getMemberDecl());
  if (field == nullptr && cxx_ != nullptr &&
      !member.getBase()->HasSideEffects(context_)) {
    return CxxGlobalPlace(member, *member.getMemberDecl());
  }
  if (field == nullptr || field->isBitField()) {
    return OpaquePlace(member, "a bit-field");
  }
  const clang::Expr& base = *member.getBase();
  const Place whole =
      member.isArrow() ? Place{{}, LowerScalar(base)} : LowerPlace(base);
  if (whole.address) {
    const ExprPtr address = FieldAddress(whole.address, *field);
    return {{},
            field->getType()->isReferenceType()
                ? Load(Type::kPointer, address, Locate(member))
                : address};
  }
  if (cxx_ != nullptr) return OpaquePlace(member, "an iterator's member");
  const Leaves leaves = LeavesOf(base.getType());
  Place part;
  for (size_t i = 0; i < leaves.size(); ++i) {
    if (leaves[i].path.front() == field) {
      part.registers.push_back(whole.registers[i]);
    }
  }
  return part;
}

Lowering::Place Lowering::OpaquePlace(const clang::Expr& expr,
                                      const std::string& what) {
  const Variable* address = program_.AddTemporary(Type::kPointer);
  Stmt opaque = OpaqueStmt(expr, what);
  opaque.results.push_back(address);
  Emit(std::move(opaque));
  return {{}, Read(address)};
}

Lowering::Values Lowering::ReadFrom(const clang::Expr& lvalue) {
  const size_t first = calls_.size();
  const Place place = LowerPlace(lvalue);
  for (size_t i = first; i < calls_.size() && place.address; ++i)
    ++calls_[i].fed_loads;
  return ReadPlace(place, lvalue);
}

Lowering::Values Lowering::ReadPlace(const Place& place,
                                     const clang::Expr& expr) {
  Values values;
  for (const Variable* variable : place.registers) {
    values.push_back(Read(variable));
  }
  if (!place.address) return values;
  if (IsOrdered(expr.getType())) {
    return OpaqueValues(expr, "a volatile or atomic access");
  }
  ++effects_;
  for (const Leaf& leaf : LeavesOf(expr.getType())) {
    values.push_back(
        Load(leaf.type, LeafAddress(place.address, leaf), Locate(expr)));
  }
  return values;
}

void Lowering::WritePlace(const Place& place, clang::QualType type,
                          Values values, Location location) {
  const Leaves leaves = LeavesOf(type);
  if (IsOrdered(type) || values.size() != leaves.size()) {
    Stmt opaque = Opaque("a volatile or atomic access", location);
    opaque.args = std::move(values);
    opaque.address = place.address;
    opaque.results = place.registers;
    Emit(std::move(opaque));
    return;
  }
  ExprPtr address = place.address;
  // One field's new value must not change another's, or where it goes.
  if (leaves.size() > 1) {
    for (ExprPtr& value : values) value = Keep(value);
    if (address) address = Keep(address);
  }
  for (size_t i = 0; i < leaves.size(); ++i) {
    const ExprPtr value = Cast(leaves[i].type, values[i]);
    Emit(address ? Store(LeafAddress(address, leaves[i]), value, location)
                 : Assign(place.registers[i], value, location));
  }
}

}  // namespace sluice::analyzer
