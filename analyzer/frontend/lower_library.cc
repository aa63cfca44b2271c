// Calls to libraries whose effects are known. Math, memcpy and memset become
// IR. Allocation, input and output, and CBLAS stay opaque, so that no kernel
// holds them. Each is followed by statements that touch the same bytes, from
// which the analysis learns which ops the call must wait for.
#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "analyzer/frontend/lowering.h"
#include "analyzer/ir/library.h"

namespace sluice::analyzer {
namespace {

using llvm::dyn_cast;

const clang::StringLiteral* AsText(const clang::Expr& argument) {
  return dyn_cast<clang::StringLiteral>(
      Unwrapped(argument).IgnoreParenImpCasts());
}

llvm::ArrayRef<const clang::Expr*> ArgumentsOf(const clang::CallExpr& call) {
  return {call.getArgs(), call.getNumArgs()};
}

bool IsNumberOrText(const clang::Expr* argument) {
  return argument->getType()->isArithmeticType() ||
         AsText(*argument) != nullptr;
}

// %m would read errno.
bool IsPlainFormat(const clang::Expr& argument) {
  const clang::StringLiteral* const format = AsText(argument);
  if (format == nullptr) return false;
  for (llvm::StringRef rest = format->getBytes(); rest.contains('%');) {
    rest = rest.split('%').second.ltrim("0123456789$-+ #'.*hlLqjzt");
    if (rest.starts_with("m")) return false;
    rest = rest.substr(1);
  }
  return true;
}

ExprPtr Times(const ExprPtr& a, const ExprPtr& b) {
  return Binary(Operator::kMultiply, Cast(Type::kI64, a), Cast(Type::kI64, b));
}

// An array that a routine of CBLAS is given. The numbers are of arguments.
struct BlasOperand {
  int data;
  // The stride between a vector's elements, or a matrix's lines.
  int stride;
  int rows;
  // A vector has none.
  int columns = -1;
  // The argument that may swap the two.
  int transposition = -1;
  bool is_matrix = false;
  bool is_written = false;
};

struct BlasRoutine {
  unsigned arguments;
  std::vector<BlasOperand> operands;
};

// By name, without the letter of its precision.
const BlasRoutine* FindBlasRoutine(std::string_view name) {
  static const std::map<std::string_view, BlasRoutine> kRoutines = {
      {"gemm",
       {14,
        {{7, 8, 3, 5, 1, true},
         {9, 10, 5, 4, 2, true},
         {12, 13, 3, 4, -1, true, true}}}},
      {"gemv",
       {12,
        {{5, 6, 2, 3, -1, true},
         {7, 8, 3, 2, 1},
         {10, 11, 2, 3, 1, false, true}}}},
      {"ger", {10, {{4, 5, 1}, {6, 7, 2}, {8, 9, 1, 2, -1, true, true}}}},
      {"axpy", {6, {{2, 3, 0}, {4, 5, 0, -1, -1, false, true}}}},
      {"copy", {5, {{1, 2, 0}, {3, 4, 0, -1, -1, false, true}}}},
      {"scal", {4, {{2, 3, 0, -1, -1, false, true}}}},
      {"dot", {5, {{1, 2, 0}, {3, 4, 0}}}},
      {"nrm2", {3, {{1, 2, 0}}}},
      {"asum", {3, {{1, 2, 0}}}}};
  const auto found = kRoutines.find(name);
  return found == kRoutines.end() ? nullptr : &found->second;
}

// At least as many elements as lie from the operand's first to its last.
ExprPtr BlasExtent(const BlasOperand& operand,
                   const std::vector<ExprPtr>& args) {
  constexpr int kColumnMajor = 102;
  constexpr int kTransposed = 112;
  constexpr int kConjugateTransposed = 113;
  const auto is = [&](int argument, int value) {
    return Binary(Operator::kEqual, Cast(Type::kI32, args[argument]),
                  Integer(Type::kI32, value));
  };
  ExprPtr lines = args[operand.rows];
  ExprPtr others = operand.columns < 0 ? lines : args[operand.columns];
  if (operand.transposition >= 0) {
    const ExprPtr swaps =
        Binary(Operator::kOr, is(operand.transposition, kTransposed),
               is(operand.transposition, kConjugateTransposed));
    std::tie(lines, others) =
        std::pair(Select(swaps, others, lines), Select(swaps, lines, others));
  }
  if (operand.is_matrix) lines = Select(is(0, kColumnMajor), others, lines);
  const ExprPtr stride = Cast(Type::kI64, args[operand.stride]);
  return Times(
      lines,
      Select(Binary(Operator::kGreater, stride, Zero(Type::kI64)), stride,
             Binary(Operator::kSubtract, Integer(Type::kI64, 1), stride)));
}

bool IsStandardStream(const clang::Expr& expr) {
  const auto* name = dyn_cast<clang::DeclRefExpr>(expr.IgnoreParenImpCasts());
  return name != nullptr && IsStandard(*name->getDecl()) &&
         llvm::is_contained({"cout", "cerr", "clog"}, NameOf(name->getDecl()));
}

bool IsManipulator(const clang::Expr& expr) {
  const auto* name = dyn_cast<clang::DeclRefExpr>(expr.IgnoreParenImpCasts());
  return name != nullptr && IsStandard(*name->getDecl()) &&
         llvm::isa<clang::FunctionDecl>(name->getDecl());
}

}  // namespace

Lowering::Values Lowering::KeepArguments(
    llvm::ArrayRef<const clang::Expr*> arguments) {
  Values args;
  for (const clang::Expr* argument : arguments) {
    args.push_back(AsText(*argument) != nullptr ? Zero(Type::kPointer)
                                                : Keep(LowerScalar(*argument)));
  }
  return args;
}

Lowering::Values Lowering::EmitLibraryCall(const clang::Expr& call,
                                           Facility facility, Values args,
                                           ExprPtr object) {
  const auto* named = dyn_cast<clang::CallExpr>(&call);
  Stmt stmt = Opaque(
      llvm::isa<clang::CXXConstructExpr>(call) ? "a new vector"
      : named == nullptr
          ? "a new or delete"
          : "a call to '" + named->getDirectCallee()->getNameAsString() + "'",
      Locate(call));
  stmt.touches_memory = false;
  stmt.facility = facility;
  stmt.args = std::move(args);
  stmt.value = std::move(object);
  Values results =
      Temporaries(call.isGLValue() ? context_.VoidPtrTy : call.getType());
  results.push_back(Read(program_.AddTemporary(Type::kI32)));
  for (const ExprPtr& value : results) stmt.results.push_back(value->variable);
  ++effects_;
  Emit(std::move(stmt));
  return results;
}

ExprPtr Lowering::EmitNewObject(const ExprPtr& size, Location location) {
  const Variable* object = program_.AddVariable(
      {.storage = Storage::kLocalObject, .role = Variable::Role::kBlock});
  Emit(Declare(object, Cast(Type::kI64, size), location));
  return AddressOf(object);
}

void Lowering::EmitRead(const ExprPtr& address, const ExprPtr& size,
                        Location location) {
  EmitBytes(Stmt::Kind::kCopy, EmitNewObject(size, location), address, size,
            location);
  out_->back().role = Stmt::Role::kFootprint;
}

void Lowering::EmitWrite(const ExprPtr& address, const ExprPtr& unknown,
                         const ExprPtr& size, Location location) {
  EmitBytes(Stmt::Kind::kFill, address, unknown, size, location);
  out_->back().role = Stmt::Role::kFootprint;
}

std::optional<Lowering::Values> Lowering::LowerHeapCall(
    const clang::CallExpr& call, llvm::StringRef name) {
  const unsigned count = name == "malloc" || name == "free" ? 1 : 2;
  if (!llvm::is_contained({"malloc", "calloc", "aligned_alloc", "free"},
                          name) ||
      call.getNumArgs() != count) {
    return std::nullopt;
  }
  const Values args = KeepArguments(ArgumentsOf(call));
  const ExprPtr unknown = EmitLibraryCall(call, Facility::kHeap, args).back();
  if (name != "free") {
    return Values{
        EmitNewObject(name == "calloc" ? Times(args[0], args[1]) : args.back(),
                      Locate(call))};
  }
  EmitWrite(args[0], unknown, BlockSize(args[0]), Locate(call));
  return Values();
}

std::optional<Lowering::Values> Lowering::LowerNewOrDelete(
    const clang::Expr& expr) {
  const auto is_usual = [](const clang::FunctionDecl* function,
                           clang::QualType type) {
    return function != nullptr && !type.isNull() && type->isScalarType() &&
           function->isReplaceableGlobalAllocationFunction();
  };
  if (const auto* ended = dyn_cast<clang::CXXDeleteExpr>(&expr)) {
    if (!is_usual(ended->getOperatorDelete(), ended->getDestroyedType()))
      return std::nullopt;
    const Values args = KeepArguments(ended->getArgument());
    EmitWrite(args[0], EmitLibraryCall(expr, Facility::kNew, args).back(),
              BlockSize(args[0]), Locate(expr));
    return Values();
  }
  const auto& made = llvm::cast<clang::CXXNewExpr>(expr);
  const auto* list =
      llvm::dyn_cast_or_null<clang::InitListExpr>(made.getInitializer());
  const bool is_blank =
      !made.hasInitializer() ||
      llvm::isa<clang::ImplicitValueInitExpr>(made.getInitializer()) ||
      (list != nullptr && list->getNumInits() == 0);
  const std::optional<const clang::Expr*> length = made.getArraySize();
  if (!is_usual(made.getOperatorNew(), made.getAllocatedType()) ||
      made.getNumPlacementArgs() > 0 || !is_blank || !length) {
    return std::nullopt;
  }
  const Values args = KeepArguments(*length);
  EmitLibraryCall(expr, Facility::kNew, args);
  return Values{EmitNewObject(Times(args[0], SizeExpr(made.getAllocatedType())),
                              Locate(expr))};
}

std::optional<Lowering::Values> Lowering::LowerFileCall(
    const clang::CallExpr& call, llvm::StringRef name) {
  // The place of the FILE among the arguments.
  static const std::map<llvm::StringRef, int> kFiles = {
      {"printf", -1}, {"puts", -1}, {"putchar", -1}, {"fprintf", 0},
      {"fflush", 0},  {"fgetc", 0}, {"getc", 0},     {"fputc", 1},
      {"putc", 1},    {"fputs", 1}, {"fread", 3},    {"fwrite", 3}};
  const auto found = kFiles.find(name);
  if (found == kFiles.end() ||
      std::cmp_less_equal(call.getNumArgs(), std::max(found->second, 0)))
    return std::nullopt;
  const int file = found->second;
  const bool is_bulk = file == 3;
  for (const auto [index, argument] : llvm::enumerate(ArgumentsOf(call))) {
    if (!is_bulk && std::cmp_not_equal(index, file) &&
        !IsNumberOrText(argument))
      return std::nullopt;
  }
  if (name.ends_with("printf") &&
      (std::cmp_less_equal(call.getNumArgs(), file + 1) ||
       !IsPlainFormat(*call.getArg(file + 1)))) {
    return std::nullopt;
  }
  const Mark start = Here();
  const Values args = KeepArguments(ArgumentsOf(call));
  Values results =
      file < 0 ? EmitLibraryCall(call, Facility::kStdout, args)
               : EmitLibraryCall(call, Facility::kFile, args, args[file]);
  if (name == "fwrite")
    EmitRead(args[0], Times(args[1], args[2]), Locate(call));
  if (name == "fread") {
    EmitWrite(args[0], results.back(), Times(args[1], args[2]), Locate(call));
    NoteWrite(start, call, {{}, args[0]});
  }
  results.pop_back();
  return results;
}

std::optional<Lowering::Values> Lowering::LowerBlasCall(
    const clang::CallExpr& call, llvm::StringRef name) {
  const bool is_double = name.consume_front("cblas_d");
  const BlasRoutine* const routine = is_double || name.consume_front("cblas_s")
                                         ? FindBlasRoutine(name)
                                         : nullptr;
  if (routine == nullptr || call.getNumArgs() != routine->arguments)
    return std::nullopt;
  const Values args = KeepArguments(ArgumentsOf(call));
  Values results = EmitLibraryCall(call, Facility::kArithmetic, args);
  for (const BlasOperand& operand : routine->operands) {
    const ExprPtr size = Times(BlasExtent(operand, args),
                               Integer(Type::kI64, is_double ? 8 : 4));
    if (operand.is_written) {
      EmitWrite(args[operand.data], results.back(), size, Locate(call));
    } else {
      EmitRead(args[operand.data], size, Locate(call));
    }
  }
  results.pop_back();
  return results;
}

std::optional<Lowering::Values> Lowering::LowerInsertions(
    const clang::CallExpr& call) {
  std::vector<const clang::Expr*> items;
  const clang::Expr* stream = &call;
  while (const auto* step =
             dyn_cast<clang::CXXOperatorCallExpr>(&Unwrapped(*stream))) {
    const clang::FunctionDecl* const callee = step->getDirectCallee();
    if (step->getOperator() != clang::OO_LessLess || callee == nullptr ||
        !IsStandard(*callee)) {
      return std::nullopt;
    }
    const clang::Expr* const item = step->getArg(1);
    if (!IsManipulator(*item)) {
      if (!IsNumberOrText(item)) return std::nullopt;
      items.insert(items.begin(), item);
    }
    stream = step->getArg(0);
  }
  if (!IsStandardStream(*stream)) return std::nullopt;
  const ExprPtr address = LowerAddress(*stream);
  EmitLibraryCall(call, Facility::kStream, KeepArguments(items), address);
  return Values{address};
}

std::optional<Lowering::Values> Lowering::LowerLibraryCall(
    const clang::CallExpr& call, const clang::FunctionDecl& callee) {
  const clang::FunctionDecl* definition = callee.getDefinition();
  if ((definition != nullptr &&
       sources_.IsUserCode(definition->getLocation())) ||
      (callee.getBuiltinID() == 0 &&
       sources_.IsUserCode(callee.getFirstDecl()->getLocation()))) {
    return std::nullopt;
  }
  if (call.getNumArgs() == 0 || callee.getName() == "__builtin_nanf") {
    if (ExprPtr constant = ConstantValue(call)) return Values{constant};
  }
  llvm::StringRef name = callee.getName();
  name.consume_front("__builtin_");
  const Effect effect = EffectOf(name);
  if (effect == Effect::kRandom) {
    Values values = OpaqueValues(call, "a call to '" + name.str() + "'");
    out_->back().touches_memory = false;
    return values;
  }
  if (const MathFunction* math = FindMathFunction(name))
    return LowerMath(call, *math);
  if (auto values = LowerHeapCall(call, name)) return values;
  if (auto values = LowerFileCall(call, name)) return values;
  if (auto values = LowerBlasCall(call, name)) return values;
  const bool moves = effect == Effect::kCopy || effect == Effect::kFill;
  if (name != "expect" && !(moves && call.getNumArgs() == 3))
    return std::nullopt;
  const Mark start = Here();
  Values args;
  for (const clang::Expr* argument : call.arguments()) {
    args.push_back(LowerScalar(*argument));
  }
  if (moves) {
    ++effects_;
    const ExprPtr destination =
        args[0]->kind == Expr::Kind::kAddress ? args[0] : Keep(args[0]);
    EmitBytes(effect == Effect::kCopy ? Stmt::Kind::kCopy : Stmt::Kind::kFill,
              destination, args[1], args[2], Locate(call));
    NoteWrite(start, call, {{}, destination});
    return Values{destination};
  }
  return Values{args.front()};
}

Lowering::Values Lowering::LowerMath(const clang::CallExpr& call,
                                     const MathFunction& function) {
  using Fate = Folding::Outcome::Kind;
  const Type type = ScalarType(call.getType()).value_or(Type::kI32);
  const auto [fate, value] = host_.folding.Of(call);
  if (fate == Fate::kConstant) return {Real(type, value)};
  if (fate == Fate::kUnknown) {
    return OpaqueValues(call, "a call to '" + function.name +
                                  "' that the compiler may compute itself");
  }
  Values args;
  for (const clang::Expr* argument : call.arguments()) {
    args.push_back(LowerScalar(*argument));
    if (function.is_approximate) args.back() = Cast(type, args.back());
  }
  if (fate == Fate::kReciprocal)
    return {Binary(Operator::kDivide, Real(type, 1), args.front())};
  if (fate == Fate::kSquare) {
    const ExprPtr base = Keep(args.front());
    return {Binary(Operator::kMultiply, base, base)};
  }
  return {WithArgs(
      {.kind = Expr::Kind::kMath,
       .type = type,
       .function = fate == Fate::kPaired ? PairedForm(function) : &function},
      std::move(args))};
}

}  // namespace sluice::analyzer
