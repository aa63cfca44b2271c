#include <optional>

#include "analyzer/speculation/host_symbols.h"
#include "analyzer/speculation/markers.h"
#include "analyzer/speculation/obstacles.h"
#include "analyzer/speculation/passes.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Support/Regex.h"

namespace sluice::analyzer {
namespace {

// As the runtime's Insertion.
enum : uint32_t { kInsertsInteger, kInsertsFloat, kInsertsDouble };

// libstdc++'s symbols and flags.
constexpr llvm::StringLiteral kInserter =
    "_ZStlsIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_";
constexpr llvm::StringLiteral kTextInserter =
    "_ZSt16__ostream_insertIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_"
    "PKS3_l";
constexpr llvm::StringLiteral kStreamManipulator = "_ZNSolsEPFRSoS_E";
constexpr llvm::StringLiteral kFlagManipulator = "_ZNSolsEPFRSt8ios_baseS0_E";
constexpr uint32_t kFixedFlag = 1 << 2;
constexpr uint32_t kScientificFlag = 1 << 8;

// Erases a call that the one before it replaces. Purity markers that name the
// old callee then name the runtime's function.
void Retire(llvm::CallInst& old) {
  llvm::Value* const callee = old.getCalledOperand();
  if (callee->isUsedByMetadata()) {
    llvm::ValueAsMetadata::handleRAUW(
        callee,
        llvm::cast<llvm::CallInst>(old.getPrevNode())->getCalledOperand());
  }
  old.eraseFromParent();
}

// The conversions' letters. Absent unless each takes one argument, reads no
// more than a whole string, and writes nothing.
std::optional<std::string> ConversionsOf(llvm::StringRef format) {
  std::string letters;
  while (!(format = format.substr(std::min(format.find('%'), format.size())))
              .empty()) {
    const size_t end = format.find_first_not_of("-+ #'0123456789.hlLqjzt*", 1);
    if (end == llvm::StringRef::npos) return std::nullopt;
    const llvm::StringRef options = format.take_front(end);
    const char letter = format[end];
    format = format.substr(end + 1);
    if (letter == '%') continue;
    if (!llvm::StringRef("diouxXeEfFgGaAcsp").contains(letter) ||
        (letter == 's' &&
         options.find_first_of(".l") != llvm::StringRef::npos)) {
      return std::nullopt;
    }
    letters.append(options.count('*'), 'd').push_back(letter);
  }
  return letters;
}

bool LowerPrint(llvm::CallInst& call, unsigned format_index) {
  llvm::StringRef format;
  if (call.arg_size() <= format_index ||
      !llvm::getConstantStringInfo(call.getArgOperand(format_index), format)) {
    return false;
  }
  const std::optional<std::string> letters = ConversionsOf(format);
  if (!letters || letters->size() != call.arg_size() - format_index - 1)
    return false;
  llvm::Module& module = *call.getModule();
  llvm::IRBuilder<> builder(&call);
  llvm::Type* const pointer = builder.getPtrTy();
  std::vector<llvm::Value*> arguments = {
      format_index == 0
          ? builder.CreateLoad(pointer, HostSymbol(module, "stdout"))
          : call.getArgOperand(0),
      call.getArgOperand(format_index)};
  for (const auto [i, letter] : llvm::enumerate(*letters)) {
    llvm::Value* const argument = call.getArgOperand(format_index + 1 + i);
    if (letter == 's' && argument->getType() != pointer) return false;
    arguments.push_back(
        letter == 's'
            ? CallNamed(builder, "sluice.borrow_string", pointer, argument)
            : argument);
  }
  builder.CreateCall(module.getOrInsertFunction(
                         "sluice_task_print",
                         llvm::FunctionType::get(builder.getVoidTy(),
                                                 {pointer, pointer}, true)),
                     arguments);
  Retire(call);
  return true;
}

void Insert(llvm::CallInst& call, const llvm::Twine& inserter,
            llvm::Value* value) {
  llvm::IRBuilder<> builder(&call);
  llvm::Type* const type = value->getType();
  const uint32_t kind = type->isFloatTy()    ? kInsertsFloat
                        : type->isDoubleTy() ? kInsertsDouble
                                             : kInsertsInteger;
  if (kind != kInsertsInteger) value = AsBits(builder, value);
  value =
      type->isPointerTy()
          ? builder.CreatePtrToInt(value, builder.getInt64Ty())
          : builder.CreateIntCast(value, builder.getInt64Ty(),
                                  call.paramHasAttr(1, llvm::Attribute::SExt));
  CallNamed(builder, "sluice_task_insert", builder.getVoidTy(),
            {HostSymbol(*call.getModule(), inserter), call.getArgOperand(0),
             builder.getInt32(kind), value});
}

bool LowerInsertion(llvm::CallInst& call) {
  static const llvm::Regex takes_number(
      "^(_ZNSolsE[bstijlmxyfd]|_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_"
      "ES5_[cah]|" +
      (kInserter +
       "St(5_Setw|13_Setprecision|12_Setiosflags|14_Resetiosflags))$")
          .str());
  const llvm::StringRef name = CalleeName(call);
  llvm::IRBuilder<> builder(&call);
  llvm::Module& module = *call.getModule();
  const llvm::StringRef manipulator =
      call.arg_size() == 2 && llvm::isa<llvm::Function>(call.getArgOperand(1))
          ? call.getArgOperand(1)->getName()
          : "";
  if (takes_number.match(name)) {
    Insert(call, name, call.getArgOperand(1));
  } else if (name == kStreamManipulator &&
             (manipulator.starts_with("_ZSt4endlIc") ||
              manipulator.starts_with("_ZSt5flushIc"))) {
    Insert(call, name, HostSymbol(module, manipulator));
  } else if (name == kFlagManipulator &&
             (manipulator.starts_with("_ZSt5fixed") ||
              manipulator.starts_with("_ZSt10scientific"))) {
    Insert(call, kInserter + "St14_Resetiosflags",
           builder.getInt32(kFixedFlag | kScientificFlag));
    Insert(call, kInserter + "St12_Setiosflags",
           builder.getInt32(manipulator.contains("fixed") ? kFixedFlag
                                                          : kScientificFlag));
  } else if (name == kTextInserter) {
    llvm::Value* const size = call.getArgOperand(2);
    CallNamed(builder, "sluice_task_insert_text", builder.getVoidTy(),
              {HostSymbol(module, name), call.getArgOperand(0),
               CallNamed(builder, "sluice_borrow", builder.getPtrTy(),
                         {call.getArgOperand(1), size}),
               size});
  } else if (name == "_ZNSo5flushEv") {
    CallNamed(builder, "sluice_task_insert", builder.getVoidTy(),
              {HostSymbol(module, name), call.getArgOperand(0),
               builder.getInt32(kInsertsInteger), builder.getInt64(0)});
  } else {
    return false;
  }
  call.replaceAllUsesWith(call.getArgOperand(0));
  Retire(call);
  return true;
}

}  // namespace

void LowerOutputCalls(llvm::Module& module) {
  static const llvm::Regex writes(
      "^(f?printf|f?puts|f?putc|putchar|fwrite|fflush)$");
  // Any member of a stream, or of its buffer.
  static const llvm::Regex sees_stream(
      "^_ZNK?(S[oid]|St(7__cxx11)?[0-9]+(ios_base|basic_(ios|[a-z]*stream|[a-z]"
      "*buf)I))");
  for (llvm::CallInst* call : CallsTo(module, "")) {
    const auto& callee = *llvm::cast<llvm::Function>(call->getCalledOperand());
    const llvm::StringRef name = callee.getName();
    if (!callee.hasFnAttribute(kFromSystemHeader)) continue;
    if (name.starts_with("_Z")) {
      const bool is_of_stream =
          name.starts_with("_ZNS") || name.starts_with("_ZNKS");
      const bool may_insert =
          name.starts_with("_ZNSo") || name.contains("basic_ostream");
      if ((!may_insert || !LowerInsertion(*call)) && is_of_stream &&
          sees_stream.match(name))
        Obstruct(*call, "it calls '" + ReadableName(name) + "'");
    } else if (writes.match(name) && !call->use_empty()) {
      Obstruct(*call, "it uses the result of '" + name + "'");
    } else if (name == "printf" || name == "fprintf") {
      LowerPrint(*call, name == "printf" ? 0 : 1);
    }
  }
}

}  // namespace sluice::analyzer
