#include "analyzer/speculation/library_calls.h"

#include <array>
#include <stdexcept>

#include "analyzer/ir/library.h"
#include "analyzer/speculation/markers.h"
#include "analyzer/speculation/obstacles.h"
#include "analyzer/speculation/passes.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Regex.h"

namespace sluice::analyzer {
namespace {

namespace intrinsic = llvm::Intrinsic;

bool IsNew(llvm::StringRef name) {
  return name.starts_with("_Znwm") || name.starts_with("_Znam");
}

// The placement forms have bodies.
bool IsAllocator(llvm::StringRef name) {
  return (IsNew(name) && !name.ends_with("Pv")) || name == "malloc" ||
         name == "aligned_alloc" || name == "memalign";
}

bool IsReleaser(llvm::StringRef name) {
  return name == "free" || name.starts_with("_ZdlPv") ||
         name.starts_with("_ZdaPv");
}

bool IsAllowed(const llvm::Function& function) {
  switch (function.getIntrinsicID()) {
    case intrinsic::memcpy:
    case intrinsic::memmove:
    case intrinsic::memset:
    case intrinsic::lifetime_start:
    case intrinsic::lifetime_end:
    case intrinsic::stacksave:
    case intrinsic::stackrestore:
    case intrinsic::assume:
    case intrinsic::experimental_noalias_scope_decl:
    case intrinsic::prefetch:
    case intrinsic::invariant_start:
      return true;
    // A compiler may compute these itself, or they tell of the frame or thread.
    case intrinsic::fmuladd:
    case intrinsic::powi:
    case intrinsic::returnaddress:
    case intrinsic::frameaddress:
    case intrinsic::threadlocal_address:
      return false;
    default:
      break;
  }
  const llvm::StringRef stem =
      function.getName().split('.').second.split('.').first;
  const MathFunction* const math = FindMathFunction(stem);
  return function.doesNotAccessMemory() && stem != "exp10" &&
         (math == nullptr || !math->is_approximate);
}

// Calls keep their order, for the sake of errno.
void DeclareAsMath(llvm::Function& function) {
  function.setAttributes(
      function.getAttributes().removeFnAttributes(function.getContext()));
  function.setOnlyAccessesInaccessibleMemory();
  function.setDoesNotThrow();
  function.setWillReturn();
}

void ReplaceCalls(
    llvm::Module& module, llvm::StringRef prefix,
    llvm::function_ref<llvm::Value*(llvm::IRBuilder<>&, llvm::CallInst&)>
        make) {
  for (llvm::CallInst* call : CallsTo(module, prefix)) {
    llvm::IRBuilder<> builder(call);
    if (llvm::Value* result = make(builder, *call))
      ReplaceAndErase(*call, result);
  }
}

llvm::Value* HalfOfSincos(llvm::IRBuilder<>& builder, llvm::CallInst& call) {
  llvm::Type* const type = call.getType();
  llvm::IRBuilder<> entry(&call.getFunction()->front().front());
  llvm::Value* const sine = entry.CreateAlloca(type);
  llvm::Value* const cosine = entry.CreateAlloca(type);
  CallNamed(builder,
            kLibraryFunction + (type->isFloatTy() ? "sincosf" : "sincos"),
            builder.getVoidTy(), {call.getArgOperand(0), sine, cosine});
  return builder.CreateLoad(
      type, CalleeName(call).substr(kPaired.size()).starts_with("sin")
                ? sine
                : cosine);
}

// The instruction sets no errno.
llvm::Value* Root(llvm::IRBuilder<>& builder, llvm::CallInst& call) {
  const llvm::Function* const callee = call.getCalledFunction();
  if (callee == nullptr || !callee->isDeclaration() ||
      !callee->hasFnAttribute(kFromSystemHeader) ||
      FindMathFunction(callee->getName()) == nullptr) {
    return nullptr;
  }
  llvm::Value* const x = call.getArgOperand(0);
  ObstructIf(builder.CreateFCmpOLT(x, llvm::ConstantFP::getZero(x->getType())),
             call, "it takes the root of a negative number");
  builder.SetInsertPoint(&call);
  return builder.CreateUnaryIntrinsic(intrinsic::sqrt, x);
}

// libstdc++'s real distributions count an engine's bits as log(range) / log(2)
// in long double, rounded down. For the standard engines no rounding error can
// change that.
llvm::Value* BitsOfEngine(llvm::IRBuilder<>& /*builder*/,
                          llvm::CallInst& call) {
  static const llvm::Regex caller(
      "^_ZSt18generate_canonicalI[fde]Lm[0-9]+ESt("
      "23mersenne_twister_engineImLm(32|64)E|"
      "26linear_congruential_engineImLm[0-9]+ELm0ELm2147483647E)");
  llvm::SmallVector<llvm::StringRef> parts;
  if (!caller.match(call.getFunction()->getName(), &parts)) return nullptr;
  const auto* fixed = llvm::dyn_cast<llvm::ConstantFP>(call.getArgOperand(0));
  return llvm::ConstantFP::get(
      call.getType(), fixed != nullptr && fixed->isExactlyValue(2) ? "1"
                      : parts[2].empty()                           ? "30"
                                                                   : parts[2]);
}

// No compiler works out a Mersenne twister's draws, so these calls stay calls.
llvm::Value* LogOfDraw(llvm::IRBuilder<>& builder, llvm::CallInst& call) {
  static const llvm::Regex caller(
      "^_ZNSt(19normal|24exponential)_distributionI[fd]EclISt23mersenne_");
  if (!caller.match(call.getFunction()->getName()) ||
      (CalleeName(call) != "log" && CalleeName(call) != "_ZSt3logf"))
    return nullptr;
  return CallNamed(
      builder,
      kLibraryFunction + (call.getType()->isFloatTy() ? "logf" : "log"),
      call.getType(), call.getArgOperand(0));
}

// LLVM also makes such calls itself, of a malloc and a memset.
llvm::Value* ClearedBlock(llvm::IRBuilder<>& builder, llvm::CallInst& call) {
  const llvm::Function* const callee = call.getCalledFunction();
  if (callee == nullptr || !callee->isDeclaration() ||
      callee->getName() != "calloc" || call.arg_size() != 2)
    return nullptr;
  llvm::Value* const product = builder.CreateBinaryIntrinsic(
      intrinsic::umul_with_overflow, call.getArgOperand(0),
      call.getArgOperand(1));
  ObstructIf(builder.CreateExtractValue(product, 1), call, "memory is short");
  builder.SetInsertPoint(&call);
  llvm::Value* const size = builder.CreateExtractValue(product, 0);
  llvm::Value* const block =
      CallNamed(builder, "malloc", builder.getPtrTy(), size);
  builder.CreateMemSet(block, builder.getInt8(0), size, llvm::Align(1));
  return block;
}

void LowerMath(llvm::Module& module) {
  for (const char* name : {"log", "_ZSt3logf"})
    ReplaceCalls(module, name, LogOfDraw);
  for (llvm::Function& function : llvm::make_early_inc_range(module)) {
    if (!function.isDeclaration()) continue;
    const llvm::StringRef name = function.getName();
    const MathFunction* const math = FindMathFunction(name);
    const bool is_exact =
        math != nullptr && !math->is_approximate && math->errors != 0 &&
        function.hasFnAttribute(kFromSystemHeader) && !name.starts_with("sqrt");
    if (is_exact) function.setName(kLibraryFunction + name.str());
    if (function.getName().starts_with(kLibraryFunction))
      DeclareAsMath(function);
  }
  ReplaceCalls(module, "sqrt", Root);
  ReplaceCalls(module, "_ZSt3loge", BitsOfEngine);
  ReplaceCalls(
      module, kSquare, [](llvm::IRBuilder<>& builder, llvm::CallInst& call) {
        return builder.CreateFMul(call.getArgOperand(0), call.getArgOperand(0));
      });
  ReplaceCalls(module, kReciprocal,
               [](llvm::IRBuilder<>& builder, llvm::CallInst& call) {
                 return builder.CreateFDiv(
                     llvm::ConstantFP::get(call.getType(), 1),
                     call.getArgOperand(0));
               });
  ReplaceCalls(module, kPaired, HalfOfSincos);
  // Each only chooses between two ways to the same result.
  ReplaceCalls(module, "llvm.is.constant",
               [](llvm::IRBuilder<>& builder, llvm::CallInst&) {
                 return builder.getFalse();
               });
}

// Their errno, if they set one, is not the task's to keep.
bool IsExactMath(llvm::StringRef name) {
  const MathFunction* const math = FindMathFunction(name);
  return math != nullptr && !math->is_approximate && math->errors == 0;
}

void ObstructCalls(llvm::Module& module,
                   llvm::function_ref<bool(const llvm::Function&)> is_unknown) {
  ReplaceCalls(module, "calloc", ClearedBlock);
  for (llvm::CallInst* call : CallsTo(module, "")) {
    const auto& callee = *llvm::cast<llvm::Function>(call->getCalledOperand());
    const llvm::StringRef name = callee.getName();
    if (callee.isDeclaration() && !name.starts_with("sluice") &&
        !IsAllocator(name) && !IsReleaser(name) &&
        (callee.isIntrinsic() ? !IsAllowed(callee) : is_unknown(callee))) {
      Obstruct(*call, callee.doesNotReturn() || name.starts_with("__cxa_")
                          ? kEndsProgram
                      : name == "__errno_location" ? "it uses errno"
                      : name.starts_with("__")
                          ? "it calls into the system's library"
                          : "it calls '" + ReadableName(name) + "'");
    }
  }
}

}  // namespace

std::unique_ptr<llvm::Module> LoadSupport(const std::string& folder,
                                          const char* name,
                                          llvm::LLVMContext& context) {
  const std::string path = folder + "/" + name + ".bc";
  auto file = llvm::MemoryBuffer::getFile(path);
  if (!file)
    throw std::runtime_error("cannot read " + path + ": " +
                             file.getError().message());
  auto module = llvm::getOwningLazyBitcodeModule(std::move(*file), context);
  if (!module)
    throw std::runtime_error(path + ": " + llvm::toString(module.takeError()));
  return std::move(*module);
}

void LinkSupport(llvm::Module& module, std::unique_ptr<llvm::Module> support) {
  const std::string name = support->getModuleIdentifier();
  support->setTargetTriple(module.getTargetTriple());
  if (llvm::Linker::linkModules(module, std::move(support),
                                llvm::Linker::LinkOnlyNeeded))
    throw std::runtime_error("cannot link " + name);
}

void LowerLibraryCalls(llvm::Module& module, const std::string& support) {
  LowerMath(module);
  LowerOutputCalls(module);
  const auto stand_ins = LoadSupport(support, "stand_ins", module.getContext());
  ObstructCalls(module, [&](const llvm::Function& callee) {
    return callee.hasFnAttribute(kFromSystemHeader) &&
           !IsExactMath(callee.getName()) &&
           stand_ins->getFunction((kStandIn + callee.getName()).str()) ==
               nullptr;
  });
}

void AddStandIns(llvm::Module& module, const std::string& support) {
  auto stand_ins = LoadSupport(support, "stand_ins", module.getContext());
  const bool reads_signs =
      module.getNamedGlobal((kHostSymbol + "signgam").str()) != nullptr;
  for (llvm::Function& function : module) {
    const std::string name = function.getName().str();
    if (!function.isDeclaration() ||
        (reads_signs && name.starts_with("lgamma")))
      continue;
    const llvm::Function* const own =
        stand_ins->getFunction(kStandIn.str() + name);
    if (own != nullptr &&
        own->getFunctionType() == function.getFunctionType()) {
      function.setName(kStandIn + name);
    } else if (IsExactMath(name)) {
      function.setName(kLibraryFunction + name);
      DeclareAsMath(function);
    }
  }
  // What the headers say of the library's functions is not true of these.
  for (llvm::CallInst* call : CallsTo(module, kStandIn))
    call->setAttributes(
        call->getAttributes().removeFnAttributes(module.getContext()));
  for (llvm::GlobalVariable& variable : stand_ins->globals()) {
    if (!variable.isDeclaration()) continue;
    variable.setName(kHostSymbol + variable.getName().str());
  }
  LinkSupport(module, std::move(stand_ins));
}

void MarkDraws(llvm::Module& module) {
  // In the order of the runtime's Engine. They are libstdc++'s.
  constexpr std::array kEngines = {
      "_ZNSt26linear_congruential_engineImLm16807ELm0ELm2147483647E",
      "_ZNSt26linear_congruential_engineImLm48271ELm0ELm2147483647E",
      "_ZNSt23mersenne_twister_engineImLm32ELm624ELm397E",
      "_ZNSt23mersenne_twister_engineImLm64ELm312ELm156E"};
  for (llvm::Function& function : module) {
    const auto* const engine = llvm::find_if(kEngines, [&](const char* name) {
      return function.getName().starts_with(name);
    });
    if (engine == kEngines.end() || function.isDeclaration() ||
        !function.getName().contains("EEclEv")) {
      continue;
    }
    llvm::IRBuilder<> builder(&*function.front().getFirstNonPHIOrDbgOrAlloca());
    llvm::CallInst* const mark = CallNamed(
        builder, kDraw, builder.getVoidTy(),
        {function.getArg(0), builder.getInt32(engine - kEngines.begin())});
    DeclareAsMath(*mark->getCalledFunction());
  }
}

void ObstructUnknownCalls(llvm::Module& module) {
  ObstructCalls(module, [](const llvm::Function&) { return true; });
  // Units may disagree about an old-style function's parameters.
  for (llvm::CallInst* call : CallsTo(module, "")) {
    if (call->getCalledFunction() != nullptr ||
        CalleeName(*call).starts_with(kObstacle))
      continue;
    auto* const callee = llvm::cast<llvm::Function>(call->getCalledOperand());
    llvm::FunctionType* const type = callee->getFunctionType();
    const auto type_of = [](const llvm::Use& argument) {
      return argument->getType();
    };
    if (!type->isVarArg() && type->getReturnType() == call->getType() &&
        llvm::equal(type->params(), llvm::map_range(call->args(), type_of))) {
      call->setCalledFunction(callee);
    } else {
      Obstruct(*call, "it calls '" + ReadableName(callee->getName()) +
                          "' with no prototype");
    }
  }
}

std::optional<Allocation> AsAllocation(const llvm::CallInst& call) {
  const llvm::StringRef name = CalleeName(call);
  if (!IsAllocator(name) || call.getCalledFunction() == nullptr ||
      !call.getCalledFunction()->isDeclaration()) {
    return std::nullopt;
  }
  if (name.contains("align_val_t"))
    return Allocation{call.getArgOperand(0), call.getArgOperand(1)};
  if (name.contains("align"))
    return Allocation{call.getArgOperand(1), call.getArgOperand(0)};
  return Allocation{call.getArgOperand(0), nullptr};
}

bool IsRelease(const llvm::CallInst& call) {
  return IsReleaser(CalleeName(call)) && call.getCalledFunction() != nullptr &&
         call.getCalledFunction()->isDeclaration();
}

}  // namespace sluice::analyzer
