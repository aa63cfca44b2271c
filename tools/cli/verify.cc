#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "tools/cli/commands.h"
#include "tools/driver/program.h"
#include "tools/driver/toolchain.h"
#include "tools/system/messages.h"
#include "tools/system/progress.h"
#include "tools/verify/compare.h"

namespace sluice::tools {
namespace {

BuildOptions WithRecorder() {
  const Path recorder = Installation::Find().recorder;
  // The compiler must neither elide a block nor drop the last stores to it.
  // The macros take the malloc attribute, in both its forms, off the allocator.
  return {.host_flags = {"-fno-builtin-malloc", "-fno-builtin-calloc",
                         "-fno-builtin-realloc", "-fno-builtin-free",
                         "-fno-builtin-aligned_alloc",
                         "-fno-builtin-posix_memalign",
                         "-D__malloc__=__nothrow__", "-D__nothrow__(...)="},
          .link_flags = {"-Wl,--push-state,--no-as-needed", recorder,
                         "-Wl,--pop-state", "-Xlinker", "-rpath", "-Xlinker",
                         recorder.parent_path()}};
}

// The recorder cannot stand in for a static or a sanitizer's allocator.
bool CanRecord(const CommandLine& line) {
  for (const auto& flag : line.Of(Argument::Kind::kLinkFlag)) {
    if (flag == "-static" || flag == "-static-pie") return false;
  }
  const Words sanitizers = line.Values("-fsanitize=");
  return sanitizers.empty() || sanitizers == Words{"undefined"};
}

void ReportAgreement(const Observation& reference, const Observation& sluice,
                     const Words& ignored) {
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
  if (!ignored.empty()) {
    Say("ignored, since two serial runs differ there too: " +
        absl::StrJoin(ignored, "; "));
  }
  Say(absl::StrFormat(
      "%s: output, %s, %d file(s), %d heap block(s) of %.1f MB in all",
      ignored.empty() ? "identical" : "otherwise identical",
      reference.outcome.Ending(), reference.files.size(), sluice.blocks.size(),
      static_cast<double>(bytes) / 1e6));
  Say(absl::StrFormat("speed-up %.2fx (serial %.3f s, Sluice %.3f s)",
                      reference.outcome.seconds / sluice.outcome.seconds,
                      reference.outcome.seconds, sluice.outcome.seconds));
}

// An inexact build promises only the same bits at any number of workers.
absl::Status VerifyRepeats(const Program& program, const Build& build,
                           const Words& arguments, const Path& root) {
  const Words words = Join({{program.name}, arguments});
  const std::string workers = Environment("SLUICE_WORKERS");
  InputReplay input;
  Say("the run is inexact, so it is compared with itself on one worker");
  setenv("SLUICE_WORKERS", "1", 1);
  const auto alone =
      Observe({words, build.executable}, input, root / "alone.log", {});
  setenv("SLUICE_WORKERS", workers.c_str(), 1);
  SLUICE_TRY(alone.status());
  SLUICE_TRY(RestoreFiles(*alone));
  const auto together = Observe({words, build.executable}, input,
                                root / "together.log", root / "alone.log");
  SLUICE_TRY(together.status());
  Print(stdout, together->outcome.out);
  Print(stderr, together->outcome.err);
  const Comparison comparison = Compare(*alone, *together, nullptr);
  if (!comparison.difference.empty())
    return absl::DataLossError("DIFFERENT: " + comparison.difference);
  Say(absl::StrFormat("the bits repeat (one worker %.3f s, all %.3f s)",
                      alone->outcome.seconds, together->outcome.seconds));
  return absl::OkStatus();
}

absl::Status Verify(const Words& compiler_words, const Words& arguments) {
  const auto program = DescribeProgram(compiler_words);
  SLUICE_TRY(program.status());
  NoteDroppedFlags(program->line);
  const auto folder = TempFolder::Create();
  SLUICE_TRY(folder.status());
  const Path& root = folder->path();
  BuildOptions options;
  if (CanRecord(program->line)) {
    options = WithRecorder();
  } else {
    Say("note: with -static or a sanitizer, only output and exit status are "
        "compared");
  }
  const auto parallel = BuildProgram(*program, options, root / "sluice");
  SLUICE_TRY(parallel.status());
  for (const auto& warning : parallel->warnings) Say(warning);
  if (program->line.Has(kFastFlag) || Environment("SLUICE_RELAX") == "1")
    return VerifyRepeats(*program, *parallel, arguments, root);
  options.reference = true;
  const auto serial = BuildProgram(*program, options, root / "serial");
  SLUICE_TRY(serial.status());

  InputReplay input;
  const Path first_log = root / "serial.log";
  const auto observe = [&](const Build& build, const Path& log) {
    const Progress progress(&build == &*serial ? "running the serial build"
                                               : "running the Sluice build");
    return Observe({Join({{program->name}, arguments}), build.executable},
                   input, log, log == first_log ? Path() : first_log);
  };
  const auto reference = observe(*serial, first_log);
  SLUICE_TRY(reference.status());
  SLUICE_TRY(RestoreFiles(*reference));
  const auto sluice = observe(*parallel, root / "sluice.log");
  SLUICE_TRY(sluice.status());
  Print(stdout, sluice->outcome.out);
  Print(stderr, sluice->outcome.err);

  Comparison comparison = Compare(*reference, *sluice, nullptr);
  if (!comparison.difference.empty()) {
    Say("the runs differ; running the serial build again to see if it repeats");
    SLUICE_TRY(RestoreFiles(*sluice));
    const auto again = observe(*serial, root / "again.log");
    if (!again.ok()) {
      ReapplyFiles(*reference).IgnoreError();
      return again.status();
    }
    comparison = Compare(*reference, *sluice, &*again);
    if (!comparison.difference.empty() &&
        !Compare(*reference, *again, nullptr).difference.empty()) {
      comparison.difference +=
          "\nTwo serial runs differ too, so the cause may be the program's "
          "own: a random seed, a race or an uninitialised value.";
    }
  }
  if (!comparison.difference.empty()) {
    return absl::DataLossError("DIFFERENT: " + comparison.difference);
  }
  ReportAgreement(*reference, *sluice, comparison.ignored);
  return absl::OkStatus();
}

}  // namespace

int VerifyCommand(const Words& compiler_words, const Words& arguments) {
  return WithOrderlyInterrupts(
      [&] { return Conclude(Verify(compiler_words, arguments)); });
}

}  // namespace sluice::tools
