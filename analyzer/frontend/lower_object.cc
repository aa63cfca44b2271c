// C++ objects. Each is built in place at an address, as the language has it,
// and becomes registers only after inlining. A destructor that does anything is
// opaque, except that of a local vector of numbers and of a function's result.
#include <algorithm>
#include <utility>

#include "analyzer/frontend/cxx_unit.h"
#include "analyzer/frontend/lowering.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;
using llvm::dyn_cast;

// A larger object is copied and cleared as bytes.
constexpr size_t kMaxMembers = 32;

constexpr const char* kNotUnderstood = "an initialiser that is not understood";

}  // namespace

bool Lowering::IsClass(clang::QualType type) const {
  return cxx_ != nullptr && type->isRecordType() && !ScalarType(type);
}

bool Lowering::AddMembers(const ExprPtr& address, clang::QualType type,
                          std::vector<ExprPtr>& loads) const {
  if (type.isVolatileQualified()) return false;
  if (const auto scalar =
          type->isReferenceType() ? Type::kPointer : ScalarType(type)) {
    loads.push_back(Load(*scalar, address, {}));
    return true;
  }
  if (const auto* array = context_.getAsConstantArrayType(type)) {
    const int64_t stride = SizeExpr(array->getElementType())->integer;
    const auto count = std::min(array->getZExtSize(), kMaxMembers + 1);
    for (size_t i = 0; i < count && (i == 0 || loads.size() <= kMaxMembers);
         ++i) {
      if (!AddMembers(Offset(address, i * stride), array->getElementType(),
                      loads)) {
        return false;
      }
    }
    return true;
  }
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (record == nullptr || record->isUnion() || record->isDynamicClass()) {
    return false;
  }
  return std::ranges::all_of(
             record->bases(),
             [&](const clang::CXXBaseSpecifier& base) {
               return AddMembers(
                   Offset(address, BaseOffset(*record, base.getType())),
                   base.getType(), loads);
             }) &&
         llvm::all_of(record->fields(), [&](const clang::FieldDecl* field) {
           return !field->isBitField() &&
                  AddMembers(FieldAddress(address, *field), field->getType(),
                             loads);
         });
}

void Lowering::EmitBytes(Kind kind, const ExprPtr& address, ExprPtr value,
                         ExprPtr size, Location location) {
  Stmt stmt = MakeStmt(kind, location);
  stmt.address = address;
  stmt.value = std::move(value);
  stmt.size = std::move(size);
  Emit(std::move(stmt));
}

bool Lowering::FillsUnion(const clang::InitListExpr& list) const {
  const clang::FieldDecl* field = list.getInitializedFieldInUnion();
  return field != nullptr && list.getNumInits() == 1 && !field->isBitField() &&
         field->getType()->isArithmeticType() &&
         !field->getType().isVolatileQualified() &&
         context_.getTypeSize(field->getType()) ==
             context_.getTypeSize(list.getType());
}

// Without the padding at its end, where a derived class may keep members.
ExprPtr Lowering::DataSize(clang::QualType type) const {
  host_.layouts.Use(type);
  return Integer(Type::kI64,
                 context_.getTypeInfoDataSizeInChars(type).Width.getQuantity());
}

void Lowering::CopyObject(const ExprPtr& address, const clang::Expr& source) {
  const clang::QualType type = source.getType();
  const Location location = Locate(source);
  const ExprPtr origin = Keep(LowerAddress(source));
  Values from;
  Values to;
  const bool is_known =
      AddMembers(origin, type, from) && AddMembers(address, type, to);
  const bool is_closure = std::ranges::any_of(from, [](const ExprPtr& load) {
    return Any(load, [](const Expr& e) { return e.bytes == kUnknownLayout; });
  });
  if (!is_known || (is_closure && from.size() > kMaxMembers)) {
    return Emit(Opaque("a copy of a '" + type.getAsString() + "'", location));
  }
  effects_ += from.empty() ? 0 : 1;
  if (from.size() > kMaxMembers) {
    return EmitBytes(Kind::kCopy, address, origin, DataSize(type), location);
  }
  for (ExprPtr& load : from) {
    load = Keep(Load(load->type, load->args[0], location));
  }
  for (size_t i = 0; i < to.size(); ++i) {
    Emit(Store(to[i]->args[0], from[i], location));
  }
}

void Lowering::ClearObject(const ExprPtr& address, clang::QualType type,
                           Location location) {
  Values members;
  if (!AddMembers(address, type, members)) {
    return Emit(Opaque(kNotUnderstood, location));
  }
  if (members.size() > kMaxMembers || type->isArrayType()) {
    return EmitBytes(Kind::kFill, address, Zero(Type::kI32), DataSize(type),
                     location);
  }
  for (const ExprPtr& member : members) {
    Emit(Store(member->args[0], Zero(member->type), location));
  }
}

ExprPtr Lowering::Materialise(const clang::Expr& value) {
  const ExprPtr size = SizeExpr(value.getType());
  if (!size || size->kind != Expr::Kind::kInteger) {
    return OpaquePlace(value, "a temporary of unknown size").address;
  }
  const Variable* object = program_.AddVariable(
      {.storage = Storage::kLocalObject, .bytes = size->integer});
  temporaries_.push_back(Declare(object, size, Locate(value)));
  Construct(AddressOf(object), value);
  return AddressOf(object);
}

void Lowering::Construct(const ExprPtr& address, const clang::Expr& value) {
  const clang::Expr& bare = Unwrapped(value);
  const clang::QualType type = bare.getType();
  const Location location = Locate(bare);
  if (!IsClass(type) && !type->isArrayType()) {
    return WritePlace({{}, address}, type, LowerValues(bare), location);
  }
  if (depth_ >= kMaxNesting || bare.isGLValue()) {
    return Emit(OpaqueStmt(bare, kNotUnderstood));
  }
  ++depth_;
  const auto* cast = dyn_cast<clang::CastExpr>(&bare);
  const auto* bound = dyn_cast<clang::CXXBindTemporaryExpr>(&bare);
  if (const auto* made = dyn_cast<clang::CXXConstructExpr>(&bare)) {
    ConstructByConstructor(address, *made);
  } else if (const auto* call = dyn_cast<clang::CallExpr>(&bare)) {
    LowerCxxCall(*call, address);
  } else if (const auto* list = dyn_cast<clang::InitListExpr>(&bare)) {
    ConstructByList(address, *list);
  } else if (const auto* lambda = dyn_cast<clang::LambdaExpr>(&bare)) {
    auto field = lambda->getLambdaClass()->field_begin();
    for (const clang::Expr* captured : lambda->capture_inits()) {
      const clang::FieldDecl& holder = **field++;
      if (captured == nullptr) {
        Emit(Opaque(kNotUnderstood, location));
      } else {
        ConstructField(address, holder, *captured);
      }
    }
  } else if (const auto* choice = dyn_cast<clang::ConditionalOperator>(&bare)) {
    const ExprPtr condition = LowerScalar(*choice->getCond());
    Stmts then = Collect([&] { Construct(address, *choice->getTrueExpr()); });
    Emit(If(condition, std::move(then),
            Collect([&] { Construct(address, *choice->getFalseExpr()); })));
  } else if (llvm::isa<clang::ImplicitValueInitExpr>(bare)) {
    ClearObject(address, type, location);
  } else if (cast != nullptr &&
             (cast->getCastKind() == clang::CK_NoOp ||
              cast->getCastKind() == clang::CK_ConstructorConversion ||
              cast->getCastKind() == clang::CK_UserDefinedConversion)) {
    Construct(address, *cast->getSubExpr());
  } else if (bound != nullptr && !HasDestructor(type)) {
    Construct(address, *bound->getSubExpr());
  } else {
    Emit(OpaqueStmt(bare, bound != nullptr
                              ? "a temporary '" + type.getAsString() +
                                    "', with its destructor"
                              : kNotUnderstood));
  }
  --depth_;
}

void Lowering::ConstructField(const ExprPtr& object,
                              const clang::FieldDecl& field,
                              const clang::Expr& value) {
  if (field.isBitField()) return Emit(OpaqueStmt(value, "a bit-field"));
  const ExprPtr outer = this_;
  if (llvm::isa<clang::CXXDefaultInitExpr>(value)) this_ = object;
  const ExprPtr address = FieldAddress(object, field);
  if (field.getType()->isReferenceType()) {
    Emit(Store(address, LowerAddress(value), Locate(value)));
  } else if (field.getType().isVolatileQualified()) {
    Emit(OpaqueStmt(value, "a volatile or atomic access"));
  } else {
    Construct(address, value);
  }
  this_ = outer;
}

void Lowering::ConstructByConstructor(const ExprPtr& address,
                                      const clang::CXXConstructExpr& made) {
  const clang::CXXConstructorDecl& constructor = *made.getConstructor();
  const clang::QualType type = made.getType();
  if (made.requiresZeroInitialization())
    ClearObject(address, type, Locate(made));
  if (constructor.isTrivial()) {
    if (made.getNumArgs() > 0) CopyObject(address, *made.getArg(0));
    return;
  }
  // Whether a copy is elided is for the compiler to choose.
  if (type->isArrayType() || made.isElidable() || constructor.isVariadic()) {
    return Emit(
        OpaqueStmt(made, "a constructor of '" + type.getAsString() + "'"));
  }
  if (!ConstructVector(address, made)) CallConstructor(address, made);
}

void Lowering::ConstructByList(const ExprPtr& address,
                               const clang::InitListExpr& list) {
  if (list.isTransparent()) return Construct(address, *list.getInit(0));
  const clang::QualType type = list.getType();
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  const auto* array = context_.getAsConstantArrayType(type);
  const clang::Expr* filler = list.getArrayFiller();
  if (array != nullptr && !list.isStringLiteralInit() &&
      list.getNumInits() <= kMaxInitialisers &&
      (filler == nullptr || llvm::isa<clang::ImplicitValueInitExpr>(filler))) {
    if (list.getNumInits() < array->getZExtSize()) {
      ClearObject(address, type, Locate(list));
    }
    const int64_t stride = SizeExpr(array->getElementType())->integer;
    for (unsigned i = 0; i < list.getNumInits(); ++i) {
      Construct(Offset(address, i * stride), *list.getInit(i));
    }
    return;
  }
  if (FillsUnion(list)) return Construct(address, *list.getInit(0));
  if (record == nullptr || record->isUnion() ||
      list.getNumInits() !=
          record->getNumBases() +
              std::distance(record->field_begin(), record->field_end())) {
    return Emit(OpaqueStmt(list, kNotUnderstood));
  }
  unsigned next = 0;
  for (const clang::CXXBaseSpecifier& base : record->bases()) {
    Construct(Offset(address, BaseOffset(*record, base.getType())),
              *list.getInit(next++));
  }
  for (const clang::FieldDecl* field : record->fields()) {
    ConstructField(address, *field, *list.getInit(next++));
  }
}

}  // namespace sluice::analyzer
