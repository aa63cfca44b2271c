#include "tools/driver/compile.h"

#include <unistd.h>

#include <algorithm>
#include <future>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tools/driver/analyzer_client.h"
#include "tools/driver/command_line.h"
#include "tools/driver/rounding_watch.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

using Jobs = std::vector<std::function<absl::Status()>>;
using Status = UnitResult::Status;

bool HasFlag(const Words& flags, const Words& prefixes) {
  return std::ranges::any_of(flags, [&](const std::string& flag) {
    return std::ranges::any_of(
        prefixes, [&](const auto& prefix) { return flag.starts_with(prefix); });
  });
}

// These count or describe the source as it is written, or rule out the runtime.
bool ForbidsRewriting(const Words& flags) {
  return HasFlag(flags, {"--coverage", "-fprofile-", "-ftest-coverage",
                         "-ffreestanding", "-gsplit-dwarf", "-fpack-struct"});
}

// Whether the source may choose an instruction set of its own.
bool MayRetarget(const std::string& source) {
  const std::string text = ReadFileOrEmpty(source);
  return absl::StrContains(text, "target(\"") ||
         absl::StrContains(text, "target (\"") ||
         absl::StrContains(text, "target_clones");
}

std::string FirstError(const std::string& messages) {
  const Words lines = absl::StrSplit(messages, '\n');
  const auto error = std::ranges::find_if(
      lines, [](const auto& line) { return absl::StrContains(line, "error"); });
  return error == lines.end() ? lines[0] : *error;
}

// Runs a step whose messages are not for the user. The error holds the first.
absl::Status RunQuietly(const Words& words) {
  const auto outcome = Run({words});
  SLUICE_TRY(outcome.status());
  if (outcome->ok()) return absl::OkStatus();
  return absl::InternalError(outcome->err.empty() ? outcome->Ending()
                                                  : FirstError(outcome->err));
}

class Compilation {
 public:
  Compilation(const std::vector<Unit>& units, const CompileOptions& options)
      : units_(units),
        options_(options),
        compiler_(options.c_compiler.empty() ? options.cxx_compiler
                                             : options.c_compiler),
        user_flags_(
            Join({options.flags, options.host_flags, {"-ffp-contract=off"}})),
        machine_flags_(MachineFlags(options.flags)) {}

  absl::StatusOr<Words> Execute() {
    if (!options_.reference) {
      const auto target = QueryTarget(compiler_, machine_flags_);
      SLUICE_TRY(target.status());
      host_target_ = *target;
      is_gxx_ = target->is_gcc;
      if (!options_.cxx_compiler.empty() &&
          options_.cxx_compiler != compiler_) {
        const auto other = QueryTarget(options_.cxx_compiler, machine_flags_);
        is_gxx_ = other.ok() && other->is_gcc;
      }
    }
    const bool rewrite =
        host_target_.has_runtime && !ForbidsRewriting(options_.flags);
    std::vector<size_t> candidates;
    Jobs jobs;
    for (size_t i = 0; i < units_.size(); ++i) {
      jobs.emplace_back([this, i] { return CompileOriginal(i); });
      if (rewrite) candidates.push_back(i);
    }
    // The originals compile meanwhile, since only the last step needs them.
    originals_ =
        std::async(std::launch::async | std::launch::deferred, RunJobs, jobs);
    const absl::Status rewritten = Rewrite(candidates);
    SLUICE_TRY(originals_.get());
    SLUICE_TRY(rewritten);
    return warnings_;
  }

 private:
  absl::Status Rewrite(std::vector<size_t> candidates) {
    if (!candidates.empty()) SLUICE_TRY(Prepare(candidates));
    while (!candidates.empty()) {
      const auto analysis = AnalyzeUnits(candidates);
      SLUICE_TRY(analysis.status());
      const auto settled = Generate(*analysis, candidates);
      SLUICE_TRY(settled.status());
      if (*settled) break;
    }
    return absl::OkStatus();
  }

  Path File(size_t unit, const char* suffix) const {
    return options_.scratch / absl::StrCat(unit, suffix);
  }

  const Words& CompilerOf(const Unit& unit) const {
    return unit.language == "c" ? options_.c_compiler : options_.cxx_compiler;
  }

  // For a unit's compiler, or with null for that of the kernels.
  bool IsGcc(const Unit* unit) const {
    return unit != nullptr && unit->language != "c" ? is_gxx_
                                                    : host_target_.is_gcc;
  }

  void Warn(size_t unit, const std::string& reason) {
    warnings_.push_back(absl::StrCat("warning: ", units_[unit].source,
                                     " is compiled unchanged: ", reason));
  }

  // This compile gives the user's diagnostics and dependency file, and the
  // object that stands if the rewriting comes to nothing.
  absl::Status CompileOriginal(size_t i) const {
    const Unit& unit = units_[i];
    Words words = Join(
        {CompilerOf(unit), user_flags_, {"-x", unit.language, unit.source}});
    const bool may_fuse = host_target_.has_fma || MayRetarget(unit.source);
    // Link-time optimisation vectorises where no scan can follow.
    const bool scalar = options_.reference || ((may_fuse || IsGcc(&unit)) &&
                                               HasFlag(user_flags_, {"-flto"}));
    if (scalar) words = Join({words, NoVectorFlags(user_flags_)});
    const RoundingWatch watch(!scalar && IsGcc(&unit), File(i, ".original"));
    const auto outcome =
        Run({.words = Join({words,
                            watch.Flags(),
                            unit.dependency_flags,
                            {"-c", "-o", unit.object}}),
             .capture = options_.reference || units_.size() > 1});
    SLUICE_TRY(outcome.status());
    if (!options_.reference || !outcome->ok()) {
      Print(stderr, outcome->out + outcome->err);
    }
    if (!outcome->ok()) return AlreadyReported();
    if (scalar || !(watch.IsAtRisk() || (may_fuse && Fuses(words, i))))
      return absl::OkStatus();
    std::error_code ignored;
    if (is_regular_file(unit.object, ignored)) remove(unit.object, ignored);
    return RunQuietly(Join(
        {words, NoVectorFlags(user_flags_), {"-w", "-c", "-o", unit.object}}));
  }

  // Whether the vectoriser may have fused operations in the unit's object.
  bool Fuses(const Words& compile, size_t i) const {
    auto listing = Run({{"objdump", "-d", "--no-addresses",
                         "--no-show-raw-insn", "--", units_[i].object}});
    if (!listing.ok() || !listing->ok())
      listing = Run({Join({compile, {"-w", "-S", "-o", "-"}})});
    return !listing.ok() || !listing->ok() ||
           HasFusedInstruction(listing->out, true);
  }

  absl::Status Prepare(std::vector<size_t>& candidates) {
    kernel_flags_ = KernelFlags(options_.flags);
    kernel_target_ = host_target_;
    if (options_.native) {
      // The user's own -m flags come later, and so prevail.
      const auto target =
          QueryTarget(compiler_, Join({{"-march=native"}, machine_flags_}));
      SLUICE_TRY(target.status());
      if (target->has_runtime) {
        kernel_target_ = *target;
        kernel_flags_.insert(kernel_flags_.begin(), "-march=native");
      }
    }
    if (kernel_target_.vector == "sse2" && !options_.native &&
        !HasFlag(machine_flags_,
                 {"-mno-sse", "-mno-avx", "-mno-fma", "-mfpmath=3"})) {
      kernel_target_.vector = "x86-64";
      kernel_target_.has_fma = true;
    }
    if (HasFlag(options_.flags, {kFastFlag})) {
      // Inexact kernels spell out each fused operation, so they need no scan.
      kernel_target_.has_fma = false;
      kernel_flags_.emplace_back("-fno-trapping-math");
      if (kernel_target_.vector.starts_with("avx"))
        kernel_flags_.emplace_back("-mfma");
    }
    include_dir_ = QueryIncludeDir(
        options_.cxx_compiler.empty() ? compiler_ : options_.cxx_compiler);
    std::erase_if(candidates, [&](size_t i) {
      const absl::Status status = RunQuietly(
          Join({CompilerOf(units_[i]),
                options_.flags,
                {"-ffp-contract=off", "-w", "-E", "-dD", "-x",
                 units_[i].language, units_[i].source, "-o", File(i, ".i")}}));
      if (!status.ok()) Warn(i, std::string(status.message()));
      return !status.ok();
    });
    return absl::OkStatus();
  }

  absl::StatusOr<Analysis> AnalyzeUnits(const std::vector<size_t>& chosen) {
    AnalysisRequest request{{},
                            Join({options_.flags, {"-ffp-contract=off"}}),
                            kernel_target_.vector,
                            include_dir_};
    const bool is_sole =
        options_.is_whole &&
        std::ranges::count(units_, "c++", &Unit::language) == 1;
    for (const size_t i : chosen) {
      request.units.push_back({units_[i].source,
                               File(i, ".i"),
                               File(i, ".generated"),
                               {},
                               units_[i].language,
                               is_sole});
    }
    return Analyze(request, options_.scratch);
  }

  // Compiles generated code, without a vectoriser that would change its bits.
  // `host` is the unit that it stands for, or null for kernels.
  absl::Status CompileGenerated(const Path& source, const Path& object,
                                const Unit* host, bool scan) const {
    const bool kernels = host == nullptr;
    // Spliced code moves the user's loops, and a tiny one is slower if it then
    // straddles a fetch block.
    const Words flags =
        kernels ? kernel_flags_
                : Join({{"-falign-loops=32"}, user_flags_, {"-w", "-fno-lto"}});
    // The scratch folder's name would make each build's debug information
    // differ.
    const Words words =
        Join({kernels ? compiler_ : CompilerOf(*host),
              flags,
              {"-fdebug-prefix-map=" + options_.scratch.string() + "=sluice"},
              {"-x", kernels ? "c" : host->language, source}});
    const Path assembly = object.string() + ".s";
    const Words output =
        scan ? Words{"-S", "-o", assembly} : Words{"-c", "-o", object};
    const RoundingWatch watch(IsGcc(host), object);
    SLUICE_TRY(RunQuietly(Join({words, watch.Flags(), output})));
    if (watch.IsAtRisk())
      SLUICE_TRY(
          RunQuietly(Join({words, {"-fno-tree-slp-vectorize"}, output})));
    if (!scan) return absl::OkStatus();
    if (HasFusedInstruction(ReadFileOrEmpty(assembly), !kernels)) {
      return RunQuietly(
          Join({words, NoVectorFlags(flags), {"-c", "-o", object}}));
    }
    return RunQuietly(Join(
        {compiler_, machine_flags_, {"-w", "-c", assembly, "-o", object}}));
  }

  void Keep(size_t unit) const {
    const Path keep = Environment("SLUICE_KEEP");
    if (keep.empty()) return;
    const Path folder =
        keep / absl::StrCat(Path(units_[unit].source).stem().string(), "-",
                            Hash(units_[unit].source).substr(0, 6));
    std::error_code error;
    create_directories(folder, error);
    if (!error) {
      copy(File(unit, ".generated"), folder,
           std::filesystem::copy_options::overwrite_existing |
               std::filesystem::copy_options::recursive,
           error);
    }
    if (error)
      Say("cannot keep files in " + keep.string() + ": " + error.message());
  }

  // Replaces the objects of the rewritten candidates, and returns true. Units
  // analysed together assume each other's rewriting, so if any fails this only
  // drops it from `candidates`, which must then be analysed again.
  absl::StatusOr<bool> Generate(const Analysis& analysis,
                                std::vector<size_t>& candidates) {
    std::vector<absl::Status> hosts(units_.size());
    std::vector<absl::Status> kernels(units_.size());
    std::vector<size_t> rewritten;
    std::vector<size_t> remaining;
    Jobs jobs;
    for (size_t k = 0; k < candidates.size(); ++k) {
      const size_t i = candidates[k];
      const UnitResult& result = analysis.units[k];
      if (result.status == Status::kUnchanged) {
        remaining.push_back(i);
      } else if (result.status != Status::kRewritten) {
        Warn(i, FirstError(result.message));
      } else {
        Keep(i);
        rewritten.push_back(i);
        jobs.emplace_back([&, i, source = result.kernels] {
          kernels[i] = CompileGenerated(source, File(i, ".kernels.o"), nullptr,
                                        kernel_target_.has_fma);
          return absl::OkStatus();
        });
        jobs.emplace_back([&, i, source = result.host] {
          hosts[i] = CompileGenerated(
              source, File(i, ".host.o"), &units_[i],
              host_target_.has_fma || MayRetarget(units_[i].source));
          return absl::OkStatus();
        });
      }
    }
    SLUICE_TRY(RunJobs(jobs));
    bool settled = true;
    for (const size_t i : rewritten) {
      absl::Status status = hosts[i].ok() ? kernels[i] : hosts[i];
      if (status.ok()) {
        status = RunQuietly(
            Join({compiler_,
                  machine_flags_,
                  {"-r", "-nostdlib", File(i, ".host.o"), File(i, ".kernels.o"),
                   "-o", File(i, ".combined.o")}}));
      }
      if (absl::IsCancelled(status)) return status;
      if (status.ok()) {
        remaining.push_back(i);
      } else {
        Warn(i, absl::StrCat("its generated code does not compile: ",
                             status.message()));
        settled = false;
      }
    }
    if (!settled) {
      std::ranges::sort(remaining);
      candidates = std::move(remaining);
      return false;
    }
    SLUICE_TRY(originals_.get());
    for (const size_t i : rewritten) {
      const auto object = ReadFile(File(i, ".combined.o"));
      SLUICE_TRY(object.status());
      if (auto status = WriteFile(units_[i].object, *object); !status.ok()) {
        // Half an object would look up to date to make.
        std::error_code ignored;
        if (is_regular_file(units_[i].object, ignored)) {
          remove(units_[i].object, ignored);
        }
        return status;
      }
    }
    return true;
  }

  const std::vector<Unit>& units_;
  const CompileOptions& options_;
  // Builds the kernels, which are C.
  const Words compiler_;
  const Words user_flags_;
  const Words machine_flags_;
  Words kernel_flags_;
  Target host_target_;
  // Whether the C++ compiler is GCC's.
  bool is_gxx_ = false;
  Target kernel_target_;
  std::string include_dir_;
  Words warnings_;
  // Last, so that it is waited for before the rest is destroyed.
  std::shared_future<absl::Status> originals_;
};

}  // namespace

absl::StatusOr<Words> Compile(const std::vector<Unit>& units,
                              const CompileOptions& options) {
  if (units.empty()) return Words{};
  return Compilation(units, options).Execute();
}

Words KernelFlags(const Words& flags) {
  Words chosen = Join({{"-std=gnu11", "-O3", "-ffp-contract=off",
                        "-fno-math-errno", "-fwrapv", "-fno-strict-aliasing",
                        "-fPIC", "-fno-plt", "-fvisibility=hidden", "-w"},
                       MachineFlags(flags)});
  for (size_t i = 0; i < flags.size(); ++i) {
    if (TakesValue(flags[i])) {
      ++i;
    } else if (HasFlag({flags[i]}, {"-g", "-fsanitize", "-fno-sanitize",
                                    "-frounding-math"})) {
      chosen.push_back(flags[i]);
    }
  }
  return chosen;
}

Words RuntimeLinkFlags(bool is_static) {
  const Installation installation = Installation::Find();
  if (is_static) return {installation.serial_runtime};
  return {"-Wl,--push-state,--as-needed,-Bdynamic",
          installation.runtime,
          "-Wl,--pop-state",
          "-Xlinker",
          "-rpath",
          "-Xlinker",
          installation.runtime.parent_path()};
}

}  // namespace sluice::tools
