// Declarations of local variables. Each becomes registers if nothing takes its
// address, and otherwise an object in memory.
#include <utility>

#include "analyzer/frontend/lowering.h"
#include "clang/AST/Attr.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;
using llvm::dyn_cast;

bool ExtendsTemporary(const clang::VarDecl& variable) {
  return llvm::any_of(
      NodesIn<clang::MaterializeTemporaryExpr>(variable.getInit()),
      [](const auto* bound) { return bound->getExtendingDecl() != nullptr; });
}

}  // namespace

void Lowering::LowerDeclaration(const clang::Decl& declaration, Site& site) {
  if (const auto* alias = dyn_cast<clang::TypedefNameDecl>(&declaration)) {
    CaptureBounds(alias->getUnderlyingType());
  }
  const auto* variable = dyn_cast<clang::VarDecl>(&declaration);
  if (variable != nullptr && variable->isStaticLocal())
    DeclareStatic(*variable);
  if (variable == nullptr || !variable->hasLocalStorage()) return;
  const clang::QualType type = variable->getType();
  const Location location = sources_.Locate(variable->getLocation());
  CaptureBounds(type);
  if (cxx_ != nullptr && DeclareCxx(*variable, site)) return;
  const Place place = DeclareLocal(*variable);
  for (const Variable* leaf : place.registers) {
    Emit(Declare(leaf, nullptr, location));
  }
  if (place.address) {
    const ExprPtr size = SizeExpr(type);
    function_.may_run_ahead &= size != nullptr;
    Emit(size ? Declare(place.address->variable, size, location)
              : Opaque("an array of unknown size", location));
  }
  if (variable->hasAttr<clang::CleanupAttr>()) {
    function_.may_run_ahead = false;
    Emit(Opaque("a cleanup function", location));
  }
  const clang::Expr* value = variable->getInit();
  if (value == nullptr) return;
  if (place.address) {
    Initialise(place.address, type, *value);
  } else {
    WritePlace(place, type, LowerValues(*value), location);
  }
}

// Only code in the variable's scope can name it, so its declaration is opaque.
void Lowering::DeclareStatic(const clang::VarDecl& variable) {
  const clang::QualType type = variable.getType();
  const bool is_constant =
      ScalarType(type) && ScalarType(type) != Type::kPointer &&
      (cxx_ != nullptr
           ? variable.isUsableInConstantExpressions(context_)
           : type.isConstQualified() || (!usage_.escaped.contains(&variable) &&
                                         !usage_.assigned.contains(&variable)));
  if (is_constant) return;
  const std::string name = variable.getNameAsString();
  const bool is_sized = type->isConstantArrayType();
  if (!LocalName(variable, sources_).empty()) {
    locals_[&variable] = {{},
                          AddressOf(program_.AddVariable(
                              {.name = name,
                               .storage = Storage::kLocalObject,
                               .bytes = is_sized ? SizeExpr(type)->integer : 0,
                               .lvalue = cxx_ != nullptr ? name : ""}))};
  }
  const std::string what = "the static variable '" + name + "'";
  // In C++ the initialiser may run here.
  Emit(cxx_ != nullptr && variable.hasInit()
           ? OpaqueStmt(*variable.getInit(), what)
           : Opaque(what, sources_.Locate(variable.getLocation())));
}

void Lowering::Initialise(const ExprPtr& address, clang::QualType type,
                          const clang::Expr& value) {
  if (!LeavesOf(type).empty()) {
    WritePlace({{}, address}, type, LowerValues(value), Locate(value));
    return;
  }
  const auto* list = dyn_cast<clang::InitListExpr>(&value);
  if (list != nullptr && FillsUnion(*list) && !type.isVolatileQualified())
    return Initialise(address, list->getInit(0)->getType(), *list->getInit(0));
  const auto* array = context_.getAsConstantArrayType(type);
  if (list == nullptr || array == nullptr || list->isStringLiteralInit() ||
      list->getNumInits() > kMaxInitialisers || type.isVolatileQualified()) {
    OpaqueValues(value, "an initialiser that is not understood");
    return;
  }
  EmitBytes(Kind::kFill, address, Zero(Type::kI32), SizeExpr(type),
            Locate(value));
  const int64_t stride = SizeExpr(array->getElementType())->integer;
  for (unsigned i = 0; i < list->getNumInits(); ++i) {
    const clang::Expr& element = *list->getInit(i);
    if (llvm::isa<clang::ImplicitValueInitExpr>(element)) continue;
    // A range of designators evaluates its value once.
    if (element.HasSideEffects(context_)) {
      OpaqueValues(element, "an initialiser with side effects");
      continue;
    }
    Initialise(Binary(Operator::kAdd, address, Integer(Type::kI64, i * stride)),
               array->getElementType(), element);
  }
}

Lowering::Place Lowering::DeclareLocal(const clang::VarDecl& declaration,
                                       Variable::Role role) {
  const clang::QualType type = declaration.getType();
  const std::string name = LocalName(declaration, sources_);
  const bool is_cxx = cxx_ != nullptr;
  const bool is_hidden = name.empty() && !NameOf(&declaration).empty();
  const Leaves leaves = LeavesOf(type);
  Place place;
  if (leaves.empty() || IsOrdered(type) || is_hidden ||
      usage_.escaped.contains(&declaration) ||
      declaration.hasAttr<clang::CleanupAttr>()) {
    const ExprPtr size = SizeExpr(type);
    const bool is_fixed = size && size->kind == Expr::Kind::kInteger;
    place.address = AddressOf(
        program_.AddVariable({.name = name,
                              .storage = Storage::kLocalObject,
                              .bytes = is_fixed ? size->integer : 0,
                              .role = role,
                              .is_cxx = is_cxx,
                              .lvalue = is_cxx ? name : "",
                              .expected = host_.sizes.Of(declaration)}));
    if ((name.empty() && !llvm::isa<clang::DecompositionDecl>(declaration)) ||
        declaration.getStorageClass() == clang::SC_Register) {
      function_.may_run_ahead = false;
    }
  } else {
    for (const Leaf& leaf : leaves) {
      std::string spelling = name;
      for (const clang::FieldDecl* field : leaf.path) {
        if (!name.empty()) spelling += "." + field->getNameAsString();
      }
      const clang::ValueDecl* holder = &declaration;
      if (!leaf.path.empty()) holder = leaf.path.back();
      place.registers.push_back(
          program_.AddVariable({.name = spelling,
                                .type = leaf.type,
                                .is_restrict = type.isRestrictQualified(),
                                .is_cxx = is_cxx,
                                .expected = host_.sizes.Of(*holder)}));
    }
  }
  return locals_[&declaration] = place;
}

const Variable* Lowering::DeclareReference(
    const clang::ValueDecl& declaration) {
  const std::string name = LocalName(declaration, sources_);
  const Variable* pointer =
      program_.AddVariable({.name = name, .is_cxx = true, .lvalue = name});
  locals_[&declaration] = {{}, Read(pointer)};
  return pointer;
}

void Lowering::Bind(const clang::ValueDecl& declaration, ExprPtr address) {
  const Location location = sources_.Locate(declaration.getLocation());
  const Variable* pointer = DeclareReference(declaration);
  Emit(Declare(pointer, nullptr, location));
  Emit(Assign(pointer, std::move(address), location));
}

bool Lowering::DeclareCxx(const clang::VarDecl& variable, Site& site) {
  const clang::QualType type = variable.getType();
  const Location location = sources_.Locate(variable.getLocation());
  const clang::Expr* value = variable.getInit();
  const auto* parts = dyn_cast<clang::DecompositionDecl>(&variable);
  const bool is_destroyed = HasDestructor(type);
  const bool is_object = context_.getBaseElementType(type)->isRecordType()
                             ? !ScalarType(type)
                             : type->isConstantArrayType();
  site.has_hidden_end |=
      ExtendsTemporary(variable) || (parts != nullptr && is_object);
  if (type->isReferenceType()) {
    Bind(variable, LowerAddress(*value));
  } else if (!is_object) {
    return false;
  } else if (&variable == result_variable_) {
    // Only an exception destroys it, so nothing here need stand for its end.
    const ExprPtr address = DeclareLocal(variable).address;
    Emit(Declare(address->variable, SizeExpr(type), location));
    Construct(address, *value);
    site.has_hidden_end = site.has_result = true;
  } else if (value != nullptr && DeclareVector(variable)) {
    site.has_vector = true;
    site.has_hidden_end |= variable.hasAttr<clang::CleanupAttr>();
  } else {
    const ExprPtr address = DeclareLocal(variable).address;
    const ExprPtr size = SizeExpr(type);
    if (size) Emit(Declare(address->variable, size, location));
    if (is_destroyed || !size || size->kind != Expr::Kind::kInteger ||
        type.isVolatileQualified() || variable.hasAttr<clang::CleanupAttr>()) {
      site.has_hidden_end = true;
      const std::string what = "'" + variable.getNameAsString() +
                               "', with its " +
                               (is_destroyed ? "destructor" : "unusual type");
      Emit(value != nullptr ? OpaqueStmt(*value, what)
                            : Opaque(what, location));
    } else if (value != nullptr) {
      Construct(address, *value);
    }
  }
  if (parts == nullptr) return true;
  for (const clang::BindingDecl* binding : parts->bindings()) {
    if (const clang::VarDecl* holder = binding->getHoldingVar()) {
      DeclareCxx(*holder, site);
    }
    Bind(*binding, LowerAddress(*binding->getBinding()));
  }
  return true;
}

}  // namespace sluice::analyzer
