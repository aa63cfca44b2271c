#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "tools/cli/commands.h"
#include "tools/driver/analyzer_client.h"
#include "tools/driver/program.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

using Status = UnitResult::Status;

// Asks what `run` would ask, so that the report describes what `run` does.
absl::StatusOr<AnalysisRequest> MakeRequest(const Program& program,
                                            const Path& scratch) {
  AnalysisRequest request;
  request.flags =
      Join({program.line.Of(Argument::Kind::kFlag), {"-ffp-contract=off"}});
  for (const Argument& argument : program.line.arguments) {
    if (argument.kind != Argument::Kind::kSource) continue;
    const std::string& source = argument.words[0];
    if (argument.language != "c") {
      Say(source + " is C++, which is not analysed yet: it builds unchanged");
      continue;
    }
    const Path preprocessed =
        scratch / absl::StrCat(request.units.size(), ".i");
    const auto outcome = Run(
        {Join({program.c_compiler,
               request.flags,
               {"-w", "-E", "-dD", "-x", "c", source, "-o", preprocessed}})});
    SLUICE_TRY(outcome.status());
    request.units.push_back({source, outcome->ok() ? preprocessed : Path()});
  }
  if (request.units.empty()) return request;
  const auto target =
      QueryTarget(program.c_compiler,
                  Join({{"-march=native"}, MachineFlags(request.flags)}));
  SLUICE_TRY(target.status());
  request.vector = target->vector;
  request.include_dir = QueryIncludeDir(program.c_compiler);
  return request;
}

absl::Status Report(const Words& compiler_words, bool json) {
  const auto program = DescribeProgram(compiler_words);
  SLUICE_TRY(program.status());
  if (program->line.Of(Argument::Kind::kSource).empty()) {
    return absl::InvalidArgumentError("no C source: name one, as in train.c");
  }
  const auto scratch = TempFolder::Create();
  SLUICE_TRY(scratch.status());
  const auto request = MakeRequest(*program, scratch->path());
  SLUICE_TRY(request.status());
  const auto analysis = Analyze(*request, scratch->path());
  SLUICE_TRY(analysis.status());
  bool failed = false;
  for (size_t i = 0; i < analysis->units.size(); ++i) {
    const UnitResult& unit = analysis->units[i];
    const std::string message(absl::StripTrailingAsciiWhitespace(unit.message));
    if (unit.status == Status::kError) {
      Print(stderr, message + "\n");
    } else if (unit.status == Status::kCrashed ||
               unit.status == Status::kRefused) {
      Say(request->units[i].source + ": " + message);
    }
    failed |= unit.status == Status::kError || unit.status == Status::kCrashed;
  }
  Print(stdout,
        json ? analysis->report + "\n" : ReportAsText(analysis->report));
  return failed ? AlreadyReported() : absl::OkStatus();
}

}  // namespace

int AnalyzeCommand(const Words& compiler_words, bool json) {
  return WithOrderlyInterrupts(
      [&] { return Conclude(Report(compiler_words, json)); });
}

}  // namespace sluice::tools
