#include "analyzer/speculation/link_tasks.h"

#include <stdexcept>

#include "analyzer/speculation/backend.h"
#include "analyzer/speculation/carried_bitcode.h"
#include "analyzer/speculation/host_symbols.h"
#include "analyzer/speculation/library_calls.h"
#include "analyzer/speculation/markers.h"
#include "analyzer/speculation/obstacles.h"
#include "analyzer/speculation/passes.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/FileSystem.h"

namespace sluice::analyzer {
namespace {

constexpr int kAbiVersion = 1;

bool IsStep(const llvm::GlobalValue& value) {
  return value.getName().starts_with(kStep);
}

void Join(llvm::Module& whole, const CarriedBitcode::Unit& unit) {
  auto parsed =
      llvm::parseBitcodeFile({unit.bitcode, "tasks"}, whole.getContext());
  if (!parsed) throw std::runtime_error(llvm::toString(parsed.takeError()));
  llvm::Module& part = **parsed;
  for (llvm::Function& function : part) {
    if (function.isDeclaration() || function.hasLocalLinkage()) continue;
    if (function.hasExternalLinkage()) {
      const llvm::Function* const known = whole.getFunction(function.getName());
      if (unit.weak.contains(function.getName()) ||
          (known != nullptr && !known->isDeclaration() &&
           known->hasExternalLinkage())) {
        function.deleteBody();
      } else if (!unit.marker.empty()) {
        llvm::Instruction& start =
            *function.front().getFirstNonPHIOrDbgOrAlloca();
        ObstructIf(llvm::IRBuilder<>(&start).CreateIsNull(
                       HostSymbol(part, unit.marker)),
                   start, "it calls a function that was linked from elsewhere");
      }
    }
  }
  if (whole.getTargetTriple().empty())
    whole.setTargetTriple(part.getTargetTriple());
  if (llvm::Linker::linkModules(whole, std::move(*parsed)))
    throw std::runtime_error("cannot link the units' bitcode");
}

void SetAttributes(llvm::Function& function) {
  if (function.isDeclaration()) return;
  function.setComdat(nullptr);
  function.setLinkage(IsStep(function) ? llvm::GlobalValue::ExternalLinkage
                                       : llvm::GlobalValue::InternalLinkage);
  function.setVisibility(llvm::GlobalValue::DefaultVisibility);
  function.setDoesNotThrow();
  function.setUWTableKind(llvm::UWTableKind::Async);
  function.removeFnAttr(llvm::Attribute::OptimizeNone);
}

void ForgetTypes(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& each : instructions(function)) {
      each.setMetadata(llvm::LLVMContext::MD_tbaa, nullptr);
      each.setMetadata(llvm::LLVMContext::MD_tbaa_struct, nullptr);
    }
  }
}

// Tasks allocate and free in an order of their own.
void ObstructHeapCalls(llvm::Module& module) {
  for (llvm::CallInst* call : CallsTo(module, "")) {
    if (AsAllocation(*call) || IsRelease(*call))
      Obstruct(*call, "it allocates, and the program orders by address");
  }
}

// As the runtime's sluice_loop.
void Describe(llvm::Function& step, uint32_t accesses,
              llvm::Constant* allocators) {
  llvm::Module& module = *step.getParent();
  llvm::IRBuilder<> builder(module.getContext());
  const auto fact = [&](unsigned index) {
    return llvm::cast<llvm::MDString>(
               step.getMetadata(kLoopFacts)->getOperand(index))
        ->getString();
  };
  const auto text = [&](unsigned index) {
    return builder.CreateGlobalString(fact(index), "", 0, &module);
  };
  llvm::Constant* const null =
      llvm::ConstantPointerNull::get(builder.getPtrTy());
  llvm::Constant* const op = llvm::ConstantStruct::getAnon(
      {builder.getInt32(kAbiVersion),
       builder.getInt32(std::stoi(fact(2).str())), text(0), text(1), null,
       builder.getInt32(0),
       llvm::Constant::getNullValue(
           llvm::ArrayType::get(builder.getInt64Ty(), 3)),
       null});
  llvm::Constant* const loop = llvm::ConstantStruct::getAnon(
      {llvm::cast<llvm::Constant>(
           module.getOrInsertFunction("sluice_speculate", builder.getVoidTy())
               .getCallee()),
       &step, op, text(3), builder.getInt32(fact(3).size()),
       builder.getInt32(accesses), allocators, null});
  DefineGlobal(module, step.getName().substr(kStep.size()), loop,
               llvm::GlobalValue::ExternalLinkage)
      ->setVisibility(llvm::GlobalValue::HiddenVisibility);
  step.setLinkage(llvm::GlobalValue::InternalLinkage);
}

// The forms of new and delete that the units call and do not define.
std::vector<std::string> AllocatorsOf(const llvm::Module& module) {
  std::vector<std::string> names;
  for (const llvm::Function& function : module) {
    const auto* call =
        function.use_empty()
            ? nullptr
            : llvm::dyn_cast<llvm::CallInst>(function.user_back());
    if (call != nullptr && function.getName().starts_with("_Z") &&
        (AsAllocation(*call) || IsRelease(*call))) {
      names.push_back(function.getName().str());
    }
  }
  // The others call these two, which a program may replace alone.
  if (!names.empty()) names.insert(names.end(), {"_Znwm", "_ZdlPv"});
  return names;
}

void DescribeLoops(llvm::Module& module, uint32_t accesses,
                   const std::vector<std::string>& allocators) {
  llvm::PointerType* const pointer =
      llvm::PointerType::getUnqual(module.getContext());
  std::vector<llvm::Constant*> entries;
  entries.reserve(allocators.size() + 1);
  for (const std::string& name : allocators)
    entries.push_back(HostSymbol(module, name));
  entries.push_back(llvm::ConstantPointerNull::get(pointer));
  llvm::Constant* const list =
      DefineGlobal(module, "sluice.allocators", ArrayOf(entries),
                   llvm::GlobalValue::PrivateLinkage);
  for (llvm::Function& function : module) {
    if (IsStep(function)) Describe(function, accesses, list);
  }
}

void InlineChecks(llvm::Module& module, const std::string& support) {
  LinkSupport(module, LoadSupport(support, "checks", module.getContext()));
  for (llvm::Function& function : module) {
    if (function.getName().starts_with("sluice_check_"))
      function.addFnAttr(llvm::Attribute::AlwaysInline);
    if (!IsStep(function)) SetAttributes(function);
  }
}

class TaskLinker {
 public:
  TaskLinker(const CarriedBitcode& carried, const TaskLink& link)
      : link_(link) {
    context_.setDiscardValueNames(link.kept.empty());
    for (const CarriedBitcode::Unit& unit : carried.units) Join(module_, unit);
    if (module_.getFunction(kPunsNumbers) != nullptr) ForgetTypes(module_);
    orders_addresses_ = module_.getFunction(kOrdersAddresses) != nullptr;
    KeepOnly(module_, [&](const llvm::GlobalValue& value) {
      return value.getName() == kTargets ||
             (IsStep(value) && carried.loops.contains(SymbolOf(value)));
    });
  }

  // Gives whether any loop is left.
  bool Simplify() {
    AddStandIns(module_, link_.support);
    ExpandIndirectCalls(module_);
    if (!DropBlockedLoops()) return false;
    allocators_ = AllocatorsOf(module_);
    backend_ = std::make_unique<Backend>(module_, link_.is_native);
    for (llvm::Function& function : module_) SetAttributes(function);
    backend_->PromoteLocals();
    for (llvm::Function& function : module_) LetHashesWrap(function);
    AnswerPurity(module_);
    backend_->FoldAnswers();
    if (!DropBlockedLoops()) return false;
    MarkDraws(module_);
    backend_->Simplify();
    return DropBlockedLoops();
  }

  void Compile() {
    backend_->CloseLoops();
    MarkUnwrittenLoads(module_);
    Keep("-plain.ll");
    const uint32_t accesses = AddChecks(module_);
    Keep("-checked.ll");
    DescribeLoops(module_, accesses, allocators_);
    InlineChecks(module_, link_.support);
    backend_->Optimise();
    RestoreNames(module_);
    Keep("-final.ll");
    backend_->Write(link_.output);
  }

  const LoopObstacles& obstacles() const { return obstacles_; }

 private:
  static std::string SymbolOf(const llvm::GlobalValue& step) {
    return step.getName().substr(kStep.size()).str();
  }

  bool DropBlockedLoops() {
    ObstructUnknownCalls(module_);
    if (orders_addresses_) ObstructHeapCalls(module_);
    CutAtObstacles(module_);
    KeepOnly(module_, [&](const llvm::GlobalValue& value) {
      if (!IsStep(value)) return false;
      std::string& obstacle = obstacles_[SymbolOf(value)];
      obstacle = ObstacleOf(llvm::cast<llvm::Function>(value));
      return obstacle.empty();
    });
    return !module_.empty();
  }

  void Keep(const char* suffix) const {
    if (link_.kept.empty()) return;
    std::error_code ignored;
    llvm::raw_fd_ostream file(link_.kept + suffix, ignored);
    if (!ignored) module_.print(file, nullptr);
  }

  const TaskLink& link_;
  llvm::LLVMContext context_;
  llvm::Module module_{"sluice-tasks", context_};
  std::unique_ptr<Backend> backend_;
  std::vector<std::string> allocators_;
  bool orders_addresses_ = false;
  LoopObstacles obstacles_;
};

}  // namespace

bool LinkTasks(const TaskLink& link) {
  const CarriedBitcode carried = ReadCarriedBitcode(link.inputs);
  if (carried.loops.empty() || carried.units.empty() || carried.has_allocator)
    return false;
  TaskLinker linker(carried, link);
  if (!linker.Simplify()) return false;
  linker.Compile();
  return true;
}

LoopObstacles FindObstacles(const CarriedBitcode& carried,
                            const std::string& support) {
  const TaskLink link = {.support = support};
  TaskLinker linker(carried, link);
  if (!carried.loops.empty()) linker.Simplify();
  return linker.obstacles();
}

}  // namespace sluice::analyzer
