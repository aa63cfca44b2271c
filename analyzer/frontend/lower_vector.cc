// Makes and resizes a std::vector of numbers, whose own code is too involved to
// analyse. A local's elements are a local array, which a kernel can hold. Any
// other's come from a library call, so that the program knows what to wait for.
#include <utility>

#include "analyzer/frontend/lowering.h"
#include "analyzer/ir/build.h"
#include "analyzer/ir/library.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;
using llvm::dyn_cast;

// A local vector stands on a worker's stack. A guard declines a larger one.
constexpr int64_t kMaxPrivateVectorBytes = 256 << 10;

// The address of its begin, end or end of storage.
ExprPtr VectorPointer(const ExprPtr& vector, int64_t index) {
  return Offset(vector, index * SizeOf(Type::kPointer));
}

// Whether the arguments are a length, and perhaps a value for each element.
bool GivesLength(llvm::ArrayRef<const clang::Expr*> arguments,
                 clang::QualType element) {
  arguments = arguments.take_until(llvm::IsaPred<clang::CXXDefaultArgExpr>);
  return !arguments.empty() && arguments[0]->getType()->isIntegerType() &&
         (arguments.size() == 1 ||
          (arguments.size() == 2 && arguments[1]->isGLValue() &&
           arguments[1]->getType()->getCanonicalTypeUnqualified() ==
               element->getCanonicalTypeUnqualified()));
}

}  // namespace

bool Lowering::IsKnownVector(const clang::CXXConstructExpr& made) const {
  const clang::QualType element = VectorElement(made.getType());
  return !element.isNull() && ScalarType(element) &&
         (made.getConstructor()->isCopyConstructor() ||
          GivesLength({made.getArgs(), made.getNumArgs()}, element));
}

Lowering::VectorStart Lowering::LowerVectorStart(
    llvm::ArrayRef<const clang::Expr*> arguments, clang::QualType element) {
  if (arguments[0]->getType()->isIntegerType()) {
    const ExprPtr count = Keep(Cast(Type::kI64, LowerScalar(*arguments[0])));
    const bool fills = arguments.size() > 1 &&
                       !llvm::isa<clang::CXXDefaultArgExpr>(arguments[1]);
    return {.count = count,
            .value = fills ? Keep(LowerScalar(*arguments[1])) : nullptr};
  }
  const Location location = Locate(*arguments[0]);
  const ExprPtr other = LowerAddress(*arguments[0]);
  const clang::QualType pointer = context_.getPointerType(element);
  const ExprPtr source = Load(Type::kPointer, other, location);
  return {.count = Arithmetic(
              Operator::kSubtract,
              Load(Type::kPointer, VectorPointer(other, 1), location), pointer,
              source, pointer),
          .source = source};
}

void Lowering::EmitNewElements(const ExprPtr& vector, const VectorStart& start,
                               clang::QualType element, const clang::Expr& call,
                               bool is_replacement) {
  const Location location = Locate(call);
  const ExprPtr size =
      Keep(Binary(Operator::kMultiply, start.count, SizeExpr(element)));
  const ExprPtr unknown =
      EmitLibraryCall(call, Facility::kNew,
                      {size, start.value ? start.value : size})
          .back();
  if (start.source) EmitRead(start.source, size, location);
  if (is_replacement) {
    const ExprPtr old = Keep(Load(Type::kPointer, vector, location));
    Emit(If(
        Binary(Operator::kNotEqual, old, Zero(Type::kPointer)),
        Collect([&] { EmitWrite(old, unknown, BlockSize(old), location); })));
  }
  const ExprPtr begin = EmitNewObject(size, location);
  const ExprPtr end = Binary(Operator::kAdd, begin, size);
  Emit(Store(vector, begin, location));
  Emit(Store(VectorPointer(vector, 1), end, location));
  Emit(Store(VectorPointer(vector, 2),
             is_replacement
                 ? Binary(Operator::kAdd, end, Cast(Type::kI64, unknown))
                 : end,
             location));
}

bool Lowering::ConstructVector(const ExprPtr& address,
                               const clang::CXXConstructExpr& made) {
  if (!IsKnownVector(made)) return false;
  const clang::QualType element = VectorElement(made.getType());
  EmitNewElements(
      address, LowerVectorStart({made.getArgs(), made.getNumArgs()}, element),
      element, made, /*is_replacement=*/false);
  return true;
}

bool Lowering::LowerResize(const clang::CallExpr& call) {
  const auto* method = dyn_cast<clang::CXXMemberCallExpr>(&call);
  if (method == nullptr ||
      !llvm::is_contained({"resize", "assign"}, NameOf(call.getDirectCallee())))
    return false;
  const clang::QualType element = VectorElement(method->getObjectType());
  const llvm::ArrayRef arguments(call.getArgs(), call.getNumArgs());
  if (element.isNull() || !ScalarType(element) ||
      !GivesLength(arguments, element)) {
    return false;
  }
  const Mark start = Here();
  const ExprPtr vector =
      Keep(LowerArgument(*method->getImplicitObjectArgument()));
  EmitNewElements(vector, LowerVectorStart(arguments, element), element, call,
                  /*is_replacement=*/true);
  NoteWrite(start, call, {{}, vector});
  return true;
}

bool Lowering::DeclareVector(const clang::VarDecl& variable) {
  const clang::QualType element = VectorElement(variable.getType());
  const auto* made =
      dyn_cast<clang::CXXConstructExpr>(&Unwrapped(*variable.getInit()));
  if (element.isNull() || made == nullptr || !IsKnownVector(*made))
    return false;

  const Location location = sources_.Locate(variable.getLocation());
  const std::string name = variable.getNameAsString();
  const ExprPtr stride = SizeExpr(element);
  const ExprPtr length =
      Read(program_.AddVariable({.name = "length of " + name,
                                 .type = Type::kI64,
                                 .role = Variable::Role::kLength}));
  const ExprPtr size = Binary(Operator::kMultiply, length, stride);
  const auto [count, value, source] =
      LowerVectorStart({made->getArgs(), made->getNumArgs()}, element);
  Emit(Declare(length->variable));
  Emit(Assign(length->variable, count, location));
  Stmt decline = Opaque(kLongVector, location);
  decline.role = Stmt::Role::kNeverReturns;
  const ExprPtr most = Index(kMaxPrivateVectorBytes / stride->integer);
  Emit(If(Binary(Operator::kOr, Less(length, Index(1)),
                 Binary(Operator::kGreater, length, most)),
          {decline}));

  const ExprPtr header =
      DeclareLocal(variable, Variable::Role::kVector).address;
  const ExprPtr begin = AddressOf(program_.AddVariable(
      {.name = "elements of " + name, .storage = Storage::kLocalObject}));
  const ExprPtr end = Binary(Operator::kAdd, begin, size);
  Emit(Declare(header->variable, SizeExpr(variable.getType()), location));
  Emit(Declare(begin->variable, size, location));
  for (const int64_t i : {0, 1, 2}) {
    Emit(Store(VectorPointer(header, i), i == 0 ? begin : end, location));
  }
  if (!value) {
    EmitBytes(source ? Kind::kCopy : Kind::kFill, begin,
              source ? source : Zero(Type::kI32), size, location);
    return true;
  }
  const ExprPtr index = Keep(Zero(Type::kI64));
  Stmt loop = MakeStmt(Kind::kLoop, location);
  loop.value = Less(index, length);
  loop.body = {Store(
      Binary(Operator::kAdd, begin, Binary(Operator::kMultiply, index, stride)),
      value, location)};
  loop.other = {
      Assign(index->variable, Binary(Operator::kAdd, index, Index(1)))};
  Emit(std::move(loop));
  return true;
}

}  // namespace sluice::analyzer
