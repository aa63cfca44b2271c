#include "analyzer/speculation/backend.h"

#include <stdexcept>

#include "absl/strings/str_replace.h"
#include "llvm-c/Transforms/PassBuilder.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/SubtargetFeature.h"

namespace sluice::analyzer {
namespace {

// LLVM offers it only as an option of its own command line.
void AllowPromotion(bool allows) {
  *static_cast<llvm::cl::opt<bool>*>(llvm::cl::getRegisteredOptions().lookup(
      "disable-licm-promotion")) = !allows;
}

void TuneForHost(llvm::Module& module) {
  llvm::SubtargetFeatures features;
  for (const auto& feature : llvm::sys::getHostCPUFeatures())
    features.AddFeature(feature.getKey(), feature.getValue());
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    function.addFnAttr("target-cpu", llvm::sys::getHostCPUName());
    function.addFnAttr("target-features", features.getString());
    function.removeFnAttr("tune-cpu");
  }
}

}  // namespace

Backend::Backend(llvm::Module& module, bool is_native) : module_(module) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  std::string problem;
  const llvm::Target* const target =
      llvm::TargetRegistry::lookupTarget(module.getTargetTriple(), problem);
  if (target == nullptr) throw std::runtime_error(problem);
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  options.TrapUnreachable = true;
  // A symbol may be absent, or further away than a displacement reaches.
  options.MCOptions.X86RelaxRelocations = false;
  machine_.reset(target->createTargetMachine(module.getTargetTriple(), "", "",
                                             options, llvm::Reloc::PIC_));
  module.setModuleFlag(llvm::Module::Max, "RtLibUseGOT", uint32_t{1});
  if (is_native) TuneForHost(module);
}

Backend::~Backend() = default;

void Backend::Run(const std::string& passes) {
  std::string problem;
  if (llvm::raw_string_ostream stream(problem);
      llvm::verifyModule(module_, &stream))
    throw std::runtime_error("a task's code is not valid: " + problem);
  const std::unique_ptr<LLVMOpaquePassBuilderOptions,
                        void (*)(LLVMPassBuilderOptionsRef)>
      options(LLVMCreatePassBuilderOptions(), LLVMDisposePassBuilderOptions);
  const std::string text = absl::StrReplaceAll(
      passes, {{"instcombine", "instcombine<no-verify-fixpoint>"}});
  if (LLVMErrorRef error =
          LLVMRunPasses(llvm::wrap(&module_), text.c_str(),
                        reinterpret_cast<LLVMTargetMachineRef>(machine_.get()),
                        options.get())) {
    throw std::runtime_error(llvm::toString(llvm::unwrap(error)));
  }
}

void Backend::PromoteLocals() { Run("function(lower-expect,sroa)"); }

void Backend::FoldAnswers() { Run("function(sccp,simplifycfg)"); }

void Backend::Simplify() {
  AllowPromotion(false);
  Run("inferattrs,function(early-cse),ipsccp,deadargelim,function(instcombine,"
      "simplifycfg),"
      "cgscc(inline,function-attrs,argpromotion,function("
      "sroa,early-cse<memssa>,jump-threading,correlated-propagation,"
      "simplifycfg,instcombine,"
      "tailcallelim,loop-mssa(loop-simplifycfg,licm<no-allowspeculation>,loop-"
      "rotate,"
      "licm<allowspeculation>,simple-loop-unswitch),simplifycfg,instcombine,"
      "loop(indvars,loop-deletion,loop-unroll-full),sroa,gvn<no-pre;no-load-"
      "pre>,memcpyopt,"
      "dse,adce,simplifycfg,instcombine),function-attrs),globaldce");
}

void Backend::CloseLoops() { Run("function(loop-simplify,lcssa)"); }

void Backend::Optimise() {
  AllowPromotion(true);
  Run("cgscc(inline<only-mandatory>),globaldce,function("
      "sroa,early-cse<memssa>,simplifycfg,jump-threading,instcombine,"
      "loop-mssa(licm<allowspeculation>),gvn,simplifycfg,loop(loop-idiom),"
      "loop-vectorize,loop-load-elim,instcombine,simplifycfg,slp-vectorizer,"
      "loop-unroll<O2>,instsimplify,loop-sink,simplifycfg)");
}

void Backend::Write(const std::string& path) {
  std::error_code error;
  llvm::raw_fd_ostream file(path, error);
  llvm::legacy::PassManager passes;
  if (error || machine_->addPassesToEmitFile(passes, file, nullptr,
                                             llvm::CodeGenFileType::ObjectFile))
    throw std::runtime_error("cannot write " + path);
  passes.run(module_);
}

}  // namespace sluice::analyzer
