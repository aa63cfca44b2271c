#include "tools/driver/compile.h"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <future>
#include <map>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tools/driver/command_line.h"
#include "tools/driver/kernel_compiler.h"
#include "tools/driver/source_record.h"
#include "tools/driver/unit_compiler.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

using Stage = CompileOptions::Stage;
using Status = UnitResult::Status;

// These count or describe the source as it is written, or rule out the runtime.
bool ForbidsRewriting(const Words& flags) {
  return HasFlag(flags, {"--coverage", "-fprofile-", "-ftest-coverage",
                         "-ffreestanding", "-gsplit-dwarf", "-fpack-struct"});
}

class Compilation {
 public:
  Compilation(const std::vector<Unit>& units, const CompileOptions& options)
      : options_(options) {
    const auto cxx_units = std::ranges::count(units, "c++", &Unit::language);
    for (const Unit& unit : units) {
      const bool is_sole =
          options.is_whole &&
          (unit.language == "c++" ? cxx_units : std::ssize(units)) == 1;
      candidates_.push_back(units_.size());
      units_.emplace_back(unit, options,
                          options.scratch / absl::StrCat(units_.size()),
                          is_sole);
    }
  }

  // `environment` is for the compiles of the original sources.
  absl::StatusOr<Compiled> Execute(const Words& environment) {
    Jobs jobs;
    for (UnitCompiler& unit : units_) {
      if (HasOpenMp(options_.flags)) unit.PlanDirectives();
      if (options_.stage == Stage::kAgain) continue;
      jobs.emplace_back([&] {
        return unit.CompileOriginal(environment, units_.size() == 1);
      });
    }
    // The originals compile meanwhile, since only the last step needs them.
    originals_ =
        std::async(std::launch::async | std::launch::deferred, RunJobs, jobs);
    const absl::Status rewritten =
        options_.reference || ForbidsRewriting(options_.flags)
            ? absl::OkStatus()
            : Rewrite();
    SLUICE_TRY(originals_.get());
    SLUICE_TRY(rewritten);
    for (const auto& [i, reason] : lost_speculation_)
      Warn(i, reason, "has no speculative loops");
    if (!HasFlag(options_.flags, {kFastFlag}) && !options_.reference &&
        !is_deferred_)
      NoteDirectives();
    for (size_t i = 0; i < units_.size() && Records(); ++i)
      SLUICE_TRY(units_[i].Record(is_deferred_));
    return compiled_;
  }

 private:
  void Warn(size_t unit, absl::string_view reason,
            absl::string_view outcome = "is compiled unchanged") {
    compiled_.warnings.push_back(
        absl::StrCat("warning: ", units_[unit].request().source, " ", outcome,
                     ": ", FirstError(std::string(reason))));
  }

  bool Records() const {
    return options_.stage == Stage::kObjects && CanRecord(options_.flags);
  }

  void NoteDirectives() {
    Words places;
    for (const UnitCompiler& unit : units_) {
      for (const std::string& place : unit.SerialisedPlaces()) {
        if (std::ranges::count(places, place) == 0) places.push_back(place);
      }
    }
    if (places.empty()) return;
    compiled_.warnings.push_back(absl::StrCat(
        "note: to keep the serial bits, OpenMP is set aside at ",
        absl::StrJoin(places, ", "),
        ", and no op replaces it there (--fast keeps such pragmas)"));
  }

  absl::Status Rewrite() {
    const Words& compiler = options_.compilers.ForKernels();
    SLUICE_ASSIGN(const Target target,
                  QueryTarget(compiler, MachineFlags(options_.flags)));
    if (!target.has_runtime) return absl::OkStatus();
    SLUICE_ASSIGN(kernel_compiler_,
                  KernelCompiler::Create(compiler, options_.flags, target,
                                         options_.native));
    AnalysisRequest request{{},
                            Join({options_.flags, {"-ffp-contract=off"}}),
                            kernel_compiler_->vector(),
                            QueryIncludeDir(options_.compilers.ForLink())};
    for (size_t i = 0; i < units_.size(); ++i) {
      if (const absl::Status status = units_[i].Prepare(); !status.ok())
        Drop(i, status.message());
    }
    // Clang's objects are then bitcode, which can take no record.
    is_deferred_ = Records() && HasLto(options_.flags) && target.is_gcc &&
                   std::ranges::all_of(candidates_, [&](size_t i) {
                     return units_[i].RecordedText().has_value();
                   });
    // Units analysed together assume each other's rewriting, so whenever one
    // drops out or learns something, all are analysed again.
    for (bool is_settled = is_deferred_; !is_settled && !candidates_.empty();) {
      request.units.clear();
      for (const size_t i : candidates_)
        request.units.push_back(units_[i].request());
      SLUICE_ASSIGN(const Analysis analysis,
                    Analyze(request, options_.scratch));
      SLUICE_ASSIGN(is_settled, Generate(analysis));
    }
    return absl::OkStatus();
  }

  void Drop(size_t i, absl::string_view reason) {
    lost_speculation_.erase(i);
    Warn(i, reason);
    std::erase(candidates_, i);
  }

  // The unit's ops may not be at fault, so its speculative loops go first.
  void Retry(size_t i, absl::string_view reason, bool is_error) {
    if (!units_[i].StopSpeculating()) return Drop(i, reason);
    if (is_error) lost_speculation_[i] = std::string(reason);
  }

  // Compiles each unit's two generated files into one object, or says why not.
  absl::StatusOr<std::map<size_t, absl::Status>> CompileGenerated(
      const std::map<size_t, const UnitResult*>& results) const {
    std::map<size_t, absl::Status> hosts;
    std::map<size_t, absl::StatusOr<Words>> kernels;
    Jobs jobs;
    for (const auto& entry : results) {
      const UnitCompiler& unit = units_[entry.first];
      const UnitResult& result = *entry.second;
      unit.Keep();
      jobs.emplace_back([&, objects = &kernels[entry.first]] {
        *objects =
            kernel_compiler_->Build(result.kernels, unit.File(".kernels"));
        return absl::OkStatus();
      });
      jobs.emplace_back([&, status = &hosts[entry.first]] {
        *status = unit.BuildHost(result);
        return absl::OkStatus();
      });
    }
    SLUICE_TRY(RunJobs(jobs));
    for (auto& [i, status] : hosts) {
      status.Update(kernels[i].status());
      if (status.ok()) status = units_[i].Combine(*results.at(i), *kernels[i]);
      if (absl::IsCancelled(status)) return status;
    }
    return hosts;
  }

  // Replaces the objects of the rewritten candidates, and returns true. Or else
  // drops the candidates that cannot be rewritten, adds what it has learned to
  // the others' requests, and returns false.
  absl::StatusOr<bool> Generate(const Analysis& analysis) {
    const std::vector<size_t> analysed = candidates_;
    bool is_settled = true;
    std::map<size_t, const UnitResult*> rewritten;
    for (size_t k = 0; k < analysed.size(); ++k) {
      const size_t i = analysed[k];
      const UnitResult& result = analysis.units[k];
      if (result.status == Status::kRewritten) rewritten[i] = &result;
      if (result.status == Status::kCrashed) {
        is_settled = false;
        Retry(i, result.message, /*is_error=*/true);
      } else if (result.status != Status::kRewritten &&
                 result.status != Status::kUnchanged) {
        Drop(i, result.message);
      } else if (units_[i].KeepMoreDirectives(result)) {
        is_settled = false;
      }
    }
    // Kernels may hold the helpers of a unit that is itself unchanged.
    for (size_t k = 0; k < analysed.size() && !rewritten.empty(); ++k) {
      const auto has_erred =
          units_[analysed[k]].SettleDoubts(analysis.units[k]);
      if (absl::IsCancelled(has_erred.status())) return has_erred.status();
      if (!has_erred.ok()) Drop(analysed[k], has_erred.status().message());
      is_settled &= has_erred.ok() && !*has_erred;
    }
    if (!is_settled) return false;
    SLUICE_ASSIGN(const auto outcomes, CompileGenerated(rewritten));
    for (const auto& [i, status] : outcomes) {
      is_settled &= status.ok();
      if (status.ok() || units_[i].AddMislaidTypes(status.message())) continue;
      const std::string reason = FirstError(std::string(status.message()));
      const bool is_error = absl::IsInternal(status);
      Retry(
          i,
          is_error ? "its generated code does not compile: " + reason : reason,
          is_error);
    }
    if (!is_settled) return false;
    SLUICE_TRY(originals_.get());
    for (size_t k = 0; k < analysed.size(); ++k) {
      UnitCompiler& unit = units_[analysed[k]];
      SLUICE_TRY(unit.Replace(analysis.units[k]));
      if (KeepsLto(options_) && rewritten.contains(analysed[k]))
        compiled_.kernels.push_back(unit.File(".combined.o"));
    }
    return true;
  }

  const CompileOptions& options_;
  std::deque<UnitCompiler> units_;
  // The units that may still be rewritten.
  std::vector<size_t> candidates_;
  // Whether the rewriting is left to the link, which can keep -flto.
  bool is_deferred_ = false;
  std::optional<KernelCompiler> kernel_compiler_;
  Compiled compiled_;
  // By unit, the errors that went away without speculative loops.
  std::map<size_t, std::string> lost_speculation_;
  // Last, so that it is waited for before the rest is destroyed.
  std::shared_future<absl::Status> originals_;
};

}  // namespace

absl::StatusOr<Compiled> Compile(const std::vector<Unit>& units,
                                 const CompileOptions& options) {
  if (units.empty()) return Compiled{};
  // These ask GCC for a dependency file, so only the originals' compiles may
  // see them.
  std::map<std::string, std::string> hidden;
  for (const char* name : {"DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES"}) {
    if (const char* value = std::getenv(name)) hidden[name] = value;
    unsetenv(name);
  }
  const absl::Cleanup restore = [&] {
    for (const auto& [name, value] : hidden)
      setenv(name.c_str(), value.c_str(), 1);
  };
  Words environment;
  environment.reserve(hidden.size());
  for (const auto& [name, value] : hidden)
    environment.push_back(absl::StrCat(name, "=", value));
  return Compilation(units, options).Execute(environment);
}

}  // namespace sluice::tools
