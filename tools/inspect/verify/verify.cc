#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "runtime/cluster/launcher.h"
#include "tools/driver/program.h"
#include "tools/driver/toolchain.h"
#include "tools/inspect/commands.h"
#include "tools/inspect/verify/compare.h"
#include "tools/system/messages.h"
#include "tools/system/progress.h"

namespace sluice::tools {
namespace {

// The flag, if the compilers have one, that keeps a static array which the
// program writes and never reads.
Words FlagsToKeepStatics(const Program& program) {
  for (const char* flag : {"-fno-ipa-reference-addressable",
                           "-fkeep-persistent-storage-variables"}) {
    const auto takes_it = [&](const Words& compiler) {
      return compiler.empty() || QueryTarget(compiler, {"-Werror", flag})
                                     .value_or(Target())
                                     .has_runtime;
    };
    if (takes_it(program.compilers.c) && takes_it(program.compilers.cxx))
      return {flag};
  }
  return {};
}

BuildOptions WithRecorder(const Program& program) {
  const Path recorder = Installation::Find().recorder;
  // The compiler must neither elide a block nor drop the last stores to it.
  // The macros take the malloc attribute, in both its forms, off the allocator.
  // A build ID would cover the line table, which names our temporary folder,
  // and ranks that each build the program must come to the same bytes.
  return {
      .host_flags =
          Join({{"-g1", "-fno-builtin-malloc", "-fno-builtin-calloc",
                 "-fno-builtin-realloc", "-fno-builtin-free",
                 "-fno-builtin-aligned_alloc", "-fno-builtin-posix_memalign",
                 "-D__malloc__=__nothrow__", "-D__nothrow__(...)="},
                FlagsToKeepStatics(program)}),
      .link_flags = {"-Wl,--build-id=none", "-Wl,--push-state,--no-as-needed",
                     recorder, "-Wl,--pop-state", "-Xlinker", "-rpath",
                     "-Xlinker", recorder.parent_path()}};
}

// The recorder cannot stand in for a static or a sanitizer's allocator.
bool CanRecord(const CommandLine& line) {
  for (const auto& flag : line.Of(Argument::Kind::kLinkFlag)) {
    if (flag == "-static" || flag == "-static-pie") return false;
  }
  const Words sanitizers = line.Values("-fsanitize=");
  return sanitizers.empty() || sanitizers == Words{"undefined"};
}

// The local time, as a value of SOURCE_DATE_EPOCH, which compilers take as UTC.
std::string LocalEpoch() {
  const time_t now = time(nullptr);
  tm local = {};
  localtime_r(&now, &local);
  return absl::StrCat(now + local.tm_gmtoff);
}

struct Executables {
  Path sluice;
  // Empty if it is not needed.
  Path serial;
};

absl::StatusOr<Executables> BuildBoth(const Program& program, bool needs_serial,
                                      const Path& root) {
  // Both builds must give __DATE__ and __TIME__ the same value.
  const bool has_epoch = std::getenv("SOURCE_DATE_EPOCH") != nullptr;
  if (!has_epoch) setenv("SOURCE_DATE_EPOCH", LocalEpoch().c_str(), 1);
  const absl::Cleanup restore = [&] {
    if (!has_epoch) unsetenv("SOURCE_DATE_EPOCH");
  };
  BuildOptions options;
  if (CanRecord(program.line)) {
    options = WithRecorder(program);
  } else {
    Say("note: with -static or a sanitizer, only output, exit status and files "
        "are compared");
  }
  SLUICE_ASSIGN(const auto parallel,
                BuildProgram(program, options, root / "sluice"));
  for (const auto& warning : parallel.warnings) Say(warning);
  if (!needs_serial) return Executables{parallel.executable, {}};
  options.reference = true;
  SLUICE_ASSIGN(const auto serial,
                BuildProgram(program, options, root / "serial"));
  return Executables{parallel.executable, serial.executable};
}

bool UsesRanks() {
  return absl::StrContains(Environment("SLUICE_DEVICES"), "mpi");
}

// A private run of the Sluice build leaves the other ranks, the card and the
// daemon to the real one. None of them changes a result.
Words SettingsForPrivateRun() {
  Words settings = {"SLUICE_NIC=", "SLUICE_ATTACH=", "SLUICE_STATS=",
                    "SLUICE_TRACE=", "SLUICE_RECORD="};
  if (UsesRanks()) settings.emplace_back("SLUICE_DEVICES=cpu");
  return settings;
}

// The first run, which shows whether the program can be run twice.
absl::StatusOr<Observation> RunFirst(Observer& observer, const Path& executable,
                                     const Words& settings) {
  auto run = observer.RunPrivately(executable, settings);
  if (!absl::IsFailedPrecondition(run.status())) return run;
  return absl::FailedPreconditionError(absl::StrCat(
      "cannot run the program twice without harm: ", run.status().message(),
      ". No file has been changed"));
}

void NoteChildren(const Observation& first, const Observation& second) {
  if (!first.left_children && !second.left_children) return;
  Say(absl::StrFormat(
      "note: processes that the program started were still running %d s after "
      "it ended; what they write later is not compared",
      kChildPatienceSeconds));
}

absl::Status Verdict(const Comparison& comparison, const std::string& hint) {
  if (comparison.differences.empty()) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat(
      "DIFFERENT: ", absl::StrJoin(comparison.differences, "\nand "), hint));
}

void NoteLeftOut(const Comparison& comparison) {
  for (const Path& path : comparison.contested) {
    if (comparison.contested.contains(path.parent_path())) continue;
    Say("another process changed " + path.string() +
        " meanwhile; in private, both builds do the same to it");
  }
  if (!comparison.ignored.empty()) {
    Say("ignored, since two serial runs differ there too: " +
        absl::StrJoin(comparison.ignored, "; "));
  }
}

void ReportAgreement(const Observation& reference, const Observation& sluice,
                     const Comparison& comparison) {
  uint64_t bytes = 0;
  for (const auto& block : sluice.blocks) bytes += block.size;
  if (reference.blocks.size() > sluice.blocks.size()) {
    Say(absl::StrFormat(
        "%d heap block(s) of the serial build have no match to compare: "
        "kernels keep a loop's local vectors on the stack",
        reference.blocks.size() - sluice.blocks.size()));
  }
  if (reference.read_clocks) {
    Say("the serial run's clock readings were replayed, so timings that the "
        "program printed are the serial build's");
  }
  const auto files =
      std::ranges::count_if(reference.files, [](const auto& file) {
        std::error_code ignored;
        return !is_directory(symlink_status(file.second, ignored));
      });
  Say(absl::StrFormat(
      "%s: output, %s, %d file(s), %d static array(s), %d heap block(s) of "
      "%.1f MB in all",
      comparison.ignored.empty() ? "identical" : "otherwise identical",
      reference.outcome.Ending(), files, comparison.static_arrays,
      sluice.blocks.size(), static_cast<double>(bytes) / 1e6));
  Say(absl::StrFormat("speed-up %.2fx (serial %.3f s, Sluice %.3f s)",
                      reference.outcome.seconds / sluice.outcome.seconds,
                      reference.outcome.seconds, sluice.outcome.seconds));
}

// The runs differ. Further private runs tell which differences are the
// program's own, and which another process's. `hint` takes what the user should
// know if any remain.
absl::Status Recheck(Observer& observer, const Runs& runs,
                     const Words& settings, Comparison& comparison,
                     std::string& hint) {
  const Progress progress("running again");
  std::optional<Observation> in_real_order;
  std::optional<Observation> again;
  std::optional<Observation> alone;
  const auto reference = [&]() -> const Observation& {
    return in_real_order ? *in_real_order : runs.reference;
  };
  const auto rerun = [&](const Path& executable, const Words& with,
                         std::optional<Observation>& result) {
    auto run = observer.RunPrivately(executable, with);
    if (absl::IsCancelled(run.status())) return run.status();
    if (run.ok()) {
      result = std::move(*run);
      if (&result == &in_real_order)
        StandInForFirst(*result, runs.reference, runs.sluice);
    } else {
      hint = absl::StrCat("\nIt could not run again: ", run.status().message());
    }
    comparison = Compare({reference(), runs.sluice, again ? &*again : nullptr,
                          alone ? &*alone : nullptr});
    return absl::OkStatus();
  };
  const auto is_open = [&] {
    return !comparison.differences.empty() && !comparison.is_all_contested;
  };
  // A view lists names in the real folder's order once that folder has them.
  // Only runs from now on are thus like the real one, and like each other.
  if (is_open() && runs.reference.listed_new_names) {
    Say("the program lists files that it made; running the first again, to "
        "list them in the real folder's order");
    SLUICE_TRY(rerun(runs.reference.executable, settings, in_real_order));
    // Times that are kept in seconds must show that they vary.
    if (is_open()) std::this_thread::sleep_for(std::chrono::seconds(1));
  }
  if (is_open()) {
    Say("the runs differ; running the first again to see if it repeats");
    SLUICE_TRY(rerun(runs.reference.executable, settings, again));
  }
  if (!comparison.contested.empty()) {
    Say("another process may have changed " +
        comparison.contested.begin()->string() +
        "; running the Sluice build again, in private");
    SLUICE_TRY(rerun(runs.sluice.executable, SettingsForPrivateRun(), alone));
  }
  if (comparison.differences.empty() || !again) return absl::OkStatus();
  // Its view has also taken back what only the real run wrote.
  std::erase_if(again->files, [&](const auto& file) {
    return !reference().files.contains(file.first);
  });
  if (in_real_order) StandInForFirst(*again, runs.reference, runs.sluice);
  if (!Compare({reference(), *again}).differences.empty()) {
    hint +=
        "\nTwo serial runs differ too, so the cause may be the program's "
        "own: a random seed, a race or an uninitialised value.";
  }
  return absl::OkStatus();
}

// An inexact build has no serial reference. It promises only the same bits at
// any number of workers, so its reference is itself on one.
absl::Status RunAndCompare(Observer& observer, const Executables& builds) {
  const bool is_exact = !builds.serial.empty();
  Words settings;
  if (!is_exact) {
    Say("the run is inexact, so it is compared with itself on one worker");
    settings = Join({SettingsForPrivateRun(), {"SLUICE_WORKERS=1"}});
  }
  std::optional<Progress> progress(is_exact ? "running the serial build"
                                            : "running on one worker");
  SLUICE_ASSIGN(
      const auto reference,
      RunFirst(observer, is_exact ? builds.serial : builds.sluice, settings));
  progress.emplace("running the Sluice build");
  SLUICE_ASSIGN(const auto sluice,
                observer.RunForReal(builds.sluice, reference));
  progress.reset();
  NoteChildren(reference, sluice);

  Comparison comparison = Compare({reference, sluice});
  std::string hint;
  if (!comparison.differences.empty()) {
    SLUICE_TRY(
        Recheck(observer, {reference, sluice}, settings, comparison, hint));
  }
  SLUICE_TRY(Verdict(comparison, hint));
  NoteLeftOut(comparison);
  if (is_exact) {
    ReportAgreement(reference, sluice, comparison);
  } else {
    Say(absl::StrFormat("%sthe bits repeat (one worker %.3f s, all %.3f s)",
                        comparison.ignored.empty() ? "" : "otherwise ",
                        reference.outcome.seconds, sluice.outcome.seconds));
  }
  return absl::OkStatus();
}

// A rank other than 0 never reaches main, so it has nothing to compare.
absl::Status ServeAsRank(const Path& executable, const Words& words) {
  SLUICE_ASSIGN(const auto outcome,
                Run({.words = words, .program = executable, .capture = false}));
  return outcome.ok() ? absl::OkStatus() : AlreadyReported();
}

}  // namespace

absl::Status VerifyCommand(const Words& compiler_words,
                           const Words& arguments) {
  SLUICE_ASSIGN(const auto program, DescribeProgram(compiler_words));
  NoteDroppedFlags(program.line);
  SLUICE_ASSIGN(const auto folder, TempFolder::Create());
  const auto launch = runtime::FindJobPlace();
  const bool only_serves = UsesRanks() && launch && launch->rank != 0;
  const bool is_exact =
      !program.line.Has(kFastFlag) && Environment("SLUICE_RELAX") != "1";
  SLUICE_ASSIGN(const auto builds,
                BuildBoth(program, is_exact && !only_serves, folder.path()));
  const Words words = Join({{program.name}, arguments});
  if (only_serves) return ServeAsRank(builds.sluice, words);
  SLUICE_ASSIGN(auto observer, Observer::Create(folder.path(), words));
  return RunAndCompare(observer, builds);
}

}  // namespace sluice::tools
