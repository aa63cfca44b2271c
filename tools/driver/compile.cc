#include "tools/driver/compile.h"

#include <algorithm>
#include <cstdlib>
#include <future>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "tools/driver/analyzer_client.h"
#include "tools/driver/command_line.h"
#include "tools/driver/host_compiler.h"
#include "tools/driver/kernel_compiler.h"
#include "tools/driver/openmp/openmp.h"
#include "tools/driver/source_record.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

using Jobs = std::vector<std::function<absl::Status()>>;
using Stage = CompileOptions::Stage;
using Status = UnitResult::Status;

// These count or describe the source as it is written, or rule out the runtime.
bool ForbidsRewriting(const Words& flags) {
  return HasFlag(flags, {"--coverage", "-fprofile-", "-ftest-coverage",
                         "-ffreestanding", "-gsplit-dwarf", "-fpack-struct"});
}

// The types whose tests of layout fail, from errors that name each test as
// sluice_layout_NUMBER_TYPE.
std::set<std::string> MislaidTypes(absl::string_view messages) {
  std::set<std::string> types;
  for (absl::string_view line : absl::StrSplit(messages, '\n')) {
    const size_t test = line.find("sluice_layout_", line.find("error: "));
    if (test == absl::string_view::npos) continue;
    line.remove_prefix(line.find('_', test + sizeof "sluice_layout_") + 1);
    types.emplace(line.begin(), std::ranges::find_if(line, [](char c) {
                    return !absl::ascii_isalnum(c) && c != '_';
                  }));
  }
  return types;
}

// Takes the variables that ask GCC for a dependency file out of the
// environment while it lives, since only one compile of many should see them.
class DependencyVariables {
 public:
  DependencyVariables() {
    for (const char* name : {"DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES"}) {
      if (const char* value = std::getenv(name))
        taken_.emplace_back(name, value);
      unsetenv(name);
    }
  }
  DependencyVariables(const DependencyVariables&) = delete;
  DependencyVariables& operator=(const DependencyVariables&) = delete;
  ~DependencyVariables() {
    for (const auto& [name, value] : taken_) setenv(name, value.c_str(), 1);
  }

  Words Settings() const {
    Words settings;
    for (const auto& [name, value] : taken_)
      settings.push_back(absl::StrCat(name, "=", value));
    return settings;
  }

 private:
  std::vector<std::pair<const char*, std::string>> taken_;
};

class Compilation {
 public:
  Compilation(const std::vector<Unit>& units, const CompileOptions& options)
      : units_(units),
        options_(options),
        compiler_(options.c_compiler.empty() ? options.cxx_compiler
                                             : options.c_compiler),
        is_fast_(HasFlag(options.flags, {kFastFlag})),
        keeps_lto_(options.stage != Stage::kObjects && HasLto(options.flags)) {
    for (size_t i = 0; i < units.size(); ++i) {
      const std::string& language = units[i].language;
      states_.push_back(
          {HostCompiler(
               language == "c" ? options.c_compiler : options.cxx_compiler,
               Join({options.flags, units[i].flags, options.host_flags}),
               language, File(i, "")),
           {.source = units[i].source,
            .preprocessed = File(i, ".i"),
            .output = File(i, ".generated"),
            .flags = units[i].flags,
            .language = language,
            .is_sole = options.is_whole &&
                       std::ranges::count(units, "c++", &Unit::language) == 1,
            .speculates = !options.is_shared && MaySpeculate(options.flags),
            .is_accepted = true}});
    }
  }

  absl::StatusOr<Compiled> Execute() {
    std::vector<size_t> candidates;
    Jobs jobs;
    for (size_t i = 0; i < units_.size(); ++i) {
      if (HasOpenMp(options_.flags)) PlanDirectives(i);
      if (options_.stage != Stage::kAgain)
        jobs.emplace_back([this, i] { return CompileOriginal(i); });
      candidates.push_back(i);
    }
    // The originals compile meanwhile, since only the last step needs them.
    originals_ =
        std::async(std::launch::async | std::launch::deferred, RunJobs, jobs);
    const absl::Status rewritten =
        options_.reference || ForbidsRewriting(options_.flags)
            ? absl::OkStatus()
            : Rewrite(candidates);
    SLUICE_TRY(originals_.get());
    SLUICE_TRY(rewritten);
    for (const auto& [i, reason] : lost_speculation_)
      Warn(i, reason, "has no speculative loops");
    if (!is_fast_ && !options_.reference && !is_deferred_) NoteDirectives();
    for (size_t i = 0; i < units_.size() && Records(); ++i)
      SLUICE_TRY(Record(i));
    return compiled_;
  }

 private:
  struct State {
    HostCompiler compiler;
    AnalysisUnit request;
    OpenMpPlan openmp{};
    // Set once the unit's object is the rewritten one.
    SourceLines ops{};
    LinkSummary summary{};

    // The plan's, with the directives that --fast has since kept.
    OpenMpEdits Edits() const {
      return {request.directives, openmp.edits.alone, openmp.edits.ordered};
    }
  };

  Path File(size_t unit, const char* suffix) const {
    return options_.scratch / absl::StrCat(unit, suffix);
  }

  void Warn(size_t unit, absl::string_view reason,
            absl::string_view fate = "is compiled unchanged") {
    compiled_.warnings.push_back(absl::StrCat("warning: ", units_[unit].source,
                                              " ", fate, ": ",
                                              FirstError(std::string(reason))));
  }

  bool Records() const {
    return options_.stage == Stage::kObjects && CanRecord(options_.flags);
  }

  // Absent if the preprocessed text is not all that the object depends on.
  std::optional<std::string> RecordedText(size_t i) const {
    std::string text = ReadFileOrEmpty(states_[i].request.preprocessed);
    if (text.empty() || HasAssemblerInclude(text)) return std::nullopt;
    return text;
  }

  absl::Status Record(size_t i) const {
    const LinkSummary& summary = states_[i].summary;
    if (!is_deferred_ && summary.wants.empty() && summary.offers.empty())
      return absl::OkStatus();
    const std::optional<std::string> text = RecordedText(i);
    if (!text) return absl::OkStatus();
    return AppendRecord({units_[i].source, units_[i].language, options_.flags,
                         HashOfProgram(*text), is_deferred_, summary},
                        units_[i].object);
  }

  // If this fails, so does the compile of the original, which says why.
  void PlanDirectives(size_t i) {
    State& state = states_[i];
    const Path& file = state.request.preprocessed;
    if (!state.compiler.Preprocess(units_[i].source, file).ok()) return;
    state.openmp = PlanOpenMp(ReadFileOrEmpty(file));
    state.request.directives = state.openmp.edits.kept;
  }

  void NoteDirectives() {
    Words places;
    for (const State& state : states_) {
      for (const OpenMpPlan::Construct& construct : state.openmp.set_aside) {
        if (!construct.place.empty() && !construct.IsReplacedBy(state.ops) &&
            std::ranges::count(places, construct.place) == 0) {
          places.push_back(construct.place);
        }
      }
    }
    if (places.empty()) return;
    compiled_.warnings.push_back(absl::StrCat(
        "note: to keep the serial bits, OpenMP is set aside at ",
        absl::StrJoin(places, ", "),
        ", and no op replaces it there (--fast keeps such pragmas)"));
  }

  // This compile gives the user's diagnostics and dependency file, and the
  // object that stands if the rewriting comes to nothing.
  absl::Status CompileOriginal(size_t i) const {
    const Unit& unit = units_[i];
    const auto& [compiler, request, openmp, ops, summary] = states_[i];
    const auto outcome =
        Run({.words = Join({compiler.Command(unit.source),
                            unit.dependency_flags,
                            {"-c", "-o", unit.object}}),
             .environment = dependency_variables_.Settings(),
             .capture = options_.reference || units_.size() > 1});
    SLUICE_TRY(outcome.status());
    if (!options_.reference || !outcome->ok()) {
      Print(stderr, outcome->out + outcome->err);
    }
    if (!outcome->ok()) return AlreadyReported();
    if (is_fast_ || (openmp.edits.kept.empty() && openmp.set_aside.empty()))
      return absl::OkStatus();
    std::error_code ignored;
    if (is_regular_file(unit.object, ignored)) remove(unit.object, ignored);
    return compiler.Build(unit.source, openmp.edits, {}, unit.object);
  }

  absl::Status Rewrite(std::vector<size_t> candidates) {
    const auto target = QueryTarget(compiler_, MachineFlags(options_.flags));
    SLUICE_TRY(target.status());
    if (!target->has_runtime) return absl::OkStatus();
    auto kernels = KernelCompiler::Create(compiler_, options_.flags, *target,
                                          options_.native);
    SLUICE_TRY(kernels.status());
    kernel_compiler_ = *std::move(kernels);
    AnalysisRequest request{
        {},
        Join({options_.flags, {"-ffp-contract=off"}}),
        kernel_compiler_->vector(),
        QueryIncludeDir(options_.cxx_compiler.empty() ? compiler_
                                                      : options_.cxx_compiler)};
    std::erase_if(candidates, [&](size_t i) {
      const absl::Status status = Prepare(i);
      if (!status.ok()) Warn(i, status.message());
      return !status.ok();
    });
    // Clang's objects are then bitcode, which can take no record.
    is_deferred_ = Records() && HasLto(options_.flags) && target->is_gcc &&
                   std::ranges::all_of(candidates, [&](size_t i) {
                     return RecordedText(i).has_value();
                   });
    if (is_deferred_) return absl::OkStatus();
    // Units analysed together assume each other's rewriting, so whenever one
    // drops out or learns something, all are analysed again.
    for (bool is_settled = candidates.empty(); !is_settled;) {
      request.units.clear();
      for (const size_t i : candidates)
        request.units.push_back(states_[i].request);
      const auto analysis = Analyze(request, options_.scratch);
      SLUICE_TRY(analysis.status());
      const auto settled = Generate(*analysis, candidates);
      SLUICE_TRY(settled.status());
      is_settled = *settled || candidates.empty();
    }
    return absl::OkStatus();
  }

  absl::Status Prepare(size_t i) {
    auto& [compiler, request, openmp, ops, summary] = states_[i];
    std::error_code ignored;
    if (!HasOpenMp(options_.flags) || !exists(request.preprocessed, ignored))
      SLUICE_TRY(compiler.Preprocess(request.source, request.preprocessed));
    const auto powers = compiler.ReplacedPowers();
    SLUICE_TRY(powers.status());
    request.replaced_powers = *powers;
    return absl::OkStatus();
  }

  // Under --fast, a pragma that no op replaces stays. Gives whether any does.
  bool KeepsMoreDirectives(size_t i, const UnitResult& result) {
    State& state = states_[i];
    const SourceLines before = state.request.directives;
    for (const OpenMpPlan::Construct& construct : state.openmp.set_aside) {
      if (!is_fast_ || construct.IsReplacedBy(result.ops)) continue;
      for (const auto& [file, lines] : construct.directives)
        state.request.directives[file].insert(lines.begin(), lines.end());
    }
    return state.request.directives != before;
  }

  // Asks the reference's object code about the unit's doubts. Gives whether the
  // analyzer has assumed something false.
  absl::StatusOr<bool> SettleDoubts(size_t i, const UnitResult& result) {
    auto& [compiler, request, openmp, ops, summary] = states_[i];
    if (result.doubts.empty() || !request.doubts.empty()) return false;
    if (HasLto(options_.flags)) {
      const Doubt& doubt = result.doubts.front();
      return absl::FailedPreconditionError(
          absl::StrCat("under -flto the linker may compute the call to ",
                       doubt.function, " on line ", doubt.line,
                       " itself, with another last bit than libm's"));
    }
    const auto doubts = compiler.SurveyCalls(request.source, states_[i].Edits(),
                                             result, /*tests_use=*/true);
    SLUICE_TRY(doubts.status());
    request.doubts = *doubts;
    return std::ranges::any_of(
        *doubts, [](const Doubt& doubt) { return doubt.survivors != "all"; });
  }

  // Whether the rewritten file's object also serves to check its doubts, which
  // saves a compile.
  bool IsTraced(size_t i, const UnitResult& result) const {
    const Words flags =
        Join({options_.flags, units_[i].flags, options_.host_flags});
    return !result.doubts.empty() && !keeps_lto_ &&
           std::ranges::none_of(flags, [](const std::string& flag) {
             return IsPrefixMap(flag) ||
                    (flag.starts_with("-g") && flag != "-g");
           });
  }

  bool HasDebugInformation() const {
    return HasFlag(Join({options_.flags, options_.host_flags}), {"-g"});
  }

  // Spliced text may change what is inlined, and so what the compiler folds.
  absl::Status CheckDoubts(size_t i, const UnitResult& result) const {
    const auto& [compiler, request, openmp, ops, summary] = states_[i];
    if (result.doubts.empty()) return absl::OkStatus();
    const auto doubts = compiler.SurveyCalls(
        result.host, states_[i].Edits(), result, /*tests_use=*/false,
        IsTraced(i, result) ? File(i, ".host.o") : Path());
    SLUICE_TRY(doubts.status());
    const auto [changed, other] = std::ranges::mismatch(
        *doubts, request.doubts, [](const Doubt& now, const Doubt& before) {
          // Calls in a macro can be told apart only once it is expanded.
          return before.survivors == "other"
                     ? now.signature == before.signature
                     : now.survivors == before.survivors;
        });
    if (changed == doubts->end()) return absl::OkStatus();
    return absl::FailedPreconditionError(
        absl::StrCat("the compiler would compute the call to ",
                     changed->function, " on line ", changed->line,
                     " in another way than in the serial build"));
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

  // Compiles each unit's two generated files into one object, or says why not.
  absl::StatusOr<std::map<size_t, absl::Status>> CompileGenerated(
      const std::map<size_t, const UnitResult*>& results) const {
    // The scratch folder's name would make each build's debug information
    // differ.
    const std::string map =
        "-fdebug-prefix-map=" + options_.scratch.string() + "=sluice";
    std::map<size_t, absl::Status> hosts;
    std::map<size_t, absl::StatusOr<Words>> kernels;
    Jobs jobs;
    for (const auto& entry : results) {
      const size_t i = entry.first;
      const UnitResult& result = *entry.second;
      Keep(i);
      jobs.emplace_back([&, i, objects = &kernels[i]] {
        *objects = kernel_compiler_->Build(result.kernels, File(i, ".kernels"));
        return absl::OkStatus();
      });
      jobs.emplace_back([&, i, status = &hosts[i]] {
        // Spliced code moves the user's loops, and a tiny one is slower if it
        // then straddles a fetch block.
        Words extra = {map};
        if (IsTraced(i, result)) {
          extra = Join({extra, TracingFlags()});
          if (HasDebugInformation()) extra.emplace_back("-g2");
        }
        if (!keeps_lto_) extra.emplace_back("-fno-lto");
        if (!HasFlag(options_.flags, {"-falign-loops"}))
          extra.emplace_back("-falign-loops=32");
        *status = states_[i].compiler.Build(result.host, states_[i].Edits(),
                                            extra, File(i, ".host.o"));
        return absl::OkStatus();
      });
    }
    SLUICE_TRY(RunJobs(jobs));
    for (auto& [i, status] : hosts) {
      status.Update(kernels[i].status());
      if (status.ok()) {
        status = RunQuietly(
            Join({compiler_,
                  MachineFlags(options_.flags),
                  {"-r", "-nostdlib", "-o", File(i, ".combined.o")},
                  IsTraced(i, *results.at(i)) && !HasDebugInformation()
                      ? Words{"-Wl,-S"}
                      : Words(),
                  keeps_lto_ ? Words() : Words{File(i, ".host.o")},
                  *kernels[i]}));
      }
      if (status.ok()) status = CheckDoubts(i, *results.at(i));
      if (absl::IsCancelled(status)) return status;
    }
    return hosts;
  }

  // Replaces the objects of the rewritten candidates, and returns true. Or else
  // drops the candidates that cannot be rewritten, adds what it has learned to
  // the others' requests, and returns false.
  absl::StatusOr<bool> Generate(const Analysis& analysis,
                                std::vector<size_t>& candidates) {
    const std::vector<size_t> analysed = candidates;
    bool is_settled = true;
    const auto drop = [&](size_t i, absl::string_view reason) {
      lost_speculation_.erase(i);
      Warn(i, reason);
      std::erase(candidates, i);
    };
    // The unit's ops may not be at fault.
    const auto retry = [&](size_t i, absl::string_view reason, bool is_error) {
      is_settled = false;
      if (!std::exchange(states_[i].request.speculates, false))
        return drop(i, reason);
      if (is_error) lost_speculation_[i] = std::string(reason);
    };
    std::map<size_t, const UnitResult*> rewritten;
    for (size_t k = 0; k < analysed.size(); ++k) {
      const size_t i = analysed[k];
      const UnitResult& result = analysis.units[k];
      if (result.status == Status::kRewritten) rewritten[i] = &result;
      if (result.status == Status::kCrashed) {
        retry(i, result.message, /*is_error=*/true);
      } else if (result.status != Status::kRewritten &&
                 result.status != Status::kUnchanged) {
        drop(i, result.message);
      } else if (KeepsMoreDirectives(i, result)) {
        is_settled = false;
      }
    }
    // Kernels may hold the helpers of a unit that is itself unchanged.
    for (size_t k = 0; k < analysed.size() && !rewritten.empty(); ++k) {
      const auto has_erred = SettleDoubts(analysed[k], analysis.units[k]);
      if (absl::IsCancelled(has_erred.status())) return has_erred.status();
      if (!has_erred.ok()) drop(analysed[k], has_erred.status().message());
      is_settled &= has_erred.ok() && !*has_erred;
    }
    if (!is_settled) return false;
    const auto outcomes = CompileGenerated(rewritten);
    SLUICE_TRY(outcomes.status());
    for (const auto& [i, status] : *outcomes) {
      if (status.ok()) continue;
      is_settled = false;
      std::set<std::string>& mislaid = states_[i].request.mislaid_types;
      const size_t known = mislaid.size();
      mislaid.merge(MislaidTypes(status.message()));
      if (mislaid.size() > known) continue;
      const std::string reason = FirstError(std::string(status.message()));
      const bool is_error = absl::IsInternal(status);
      retry(
          i,
          is_error ? "its generated code does not compile: " + reason : reason,
          is_error);
    }
    if (!is_settled) return false;
    SLUICE_TRY(originals_.get());
    for (const auto& [i, result] : rewritten) {
      SLUICE_TRY(ReplaceObject(i));
      states_[i].ops = result->ops;
      if (keeps_lto_) compiled_.kernels.push_back(File(i, ".combined.o"));
    }
    for (size_t k = 0; k < analysed.size(); ++k)
      states_[analysed[k]].summary = analysis.units[k].summary;
    return true;
  }

  absl::Status ReplaceObject(size_t i) const {
    const auto object =
        ReadFile(File(i, keeps_lto_ ? ".host.o" : ".combined.o"));
    SLUICE_TRY(object.status());
    return WriteObject(units_[i].object, *object);
  }

  const std::vector<Unit>& units_;
  const CompileOptions& options_;
  // Builds the kernels, which are C.
  const Words compiler_;
  const bool is_fast_;
  // Whether the user's code still goes through link-time optimisation.
  const bool keeps_lto_;
  // Whether the rewriting is left to the link, which can keep it so.
  bool is_deferred_ = false;
  const DependencyVariables dependency_variables_;
  std::vector<State> states_;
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
  return Compilation(units, options).Execute();
}

}  // namespace sluice::tools
