#include <unistd.h>

#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "tools/driver/analyzer_client.h"
#include "tools/driver/host_compiler.h"
#include "tools/driver/program.h"
#include "tools/inspect/analyze/json_inputs.h"
#include "tools/inspect/analyze/openmp_patch.h"
#include "tools/inspect/commands.h"
#include "tools/system/json.h"
#include "tools/system/messages.h"
#include "tools/system/progress.h"
#include "tools/system/text.h"

namespace sluice::tools {
namespace {

using Json = nlohmann::json;
using Kind = Argument::Kind;
using Status = UnitResult::Status;

bool IsSameFile(const Path& a, const Path& b) {
  std::error_code ignored;
  return a == b || equivalent(a, b, ignored);
}

// The named files, with the flags that `run` would give them. A header that is
// named is read as a source.
absl::StatusOr<std::vector<Source>> NamedSources(const Words& compiler_words) {
  SLUICE_ASSIGN(const auto program, DescribeProgram(compiler_words));
  std::vector<Source> sources;
  for (const Argument& argument : program.line.arguments) {
    const std::string& path = argument.words[0];
    std::string language =
        argument.kind == Kind::kSource ? argument.language : "";
    const std::string extension =
        argument.kind == Kind::kOtherInput ? Path(path).extension() : "";
    if (extension == ".h")
      language = program.compilers.cxx.empty() ? "c" : "c++";
    if (extension == ".hpp" || extension == ".hh" || extension == ".hxx")
      language = "c++";
    if (language.empty() || std::ranges::any_of(sources, [&](const Source& s) {
          return IsSameFile(s.path, path);
        })) {
      continue;
    }
    sources.push_back({path, language, program.line.Of(Kind::kFlag)});
  }
  if (sources.empty())
    return absl::InvalidArgumentError(
        "no C or C++ source: name one, as in train.c");
  return sources;
}

// The database's files, or those of them that are named, with further flags.
absl::StatusOr<std::vector<Source>> ListedSources(const Words& compiler_words,
                                                  const Path& database) {
  SLUICE_ASSIGN(const auto line,
                ParseCommandLine(compiler_words, /*cxx=*/false));
  SLUICE_ASSIGN(auto sources, ReadCompileCommands(database));
  const Words named =
      Join({line.Of(Kind::kSource), line.Of(Kind::kOtherInput)});
  for (const std::string& name : named) {
    if (std::ranges::none_of(sources, [&](const Source& s) {
          return IsSameFile(s.path, name);
        })) {
      return absl::InvalidArgumentError(name + " has no compile command in " +
                                        database.string() +
                                        ": analyse it without -p");
    }
  }
  std::erase_if(sources, [&](const Source& source) {
    return !named.empty() && std::ranges::none_of(named, [&](const Path& name) {
      return IsSameFile(source.path, name);
    });
  });
  for (Source& source : sources)
    source.flags = Join({source.flags, line.Of(Kind::kFlag)});
  return sources;
}

absl::StatusOr<Json> ReportOptions(const AnalyzeOptions& options,
                                   const std::vector<Source>& sources) {
  const bool is_graph = options.format == "graph";
  if (!is_graph && (!options.function.empty() || !options.bindings.empty())) {
    return absl::InvalidArgumentError(
        "--function and --bind go with --format graph");
  }
  if (!options.record.empty() &&
      (is_graph || options.emits_openmp || options.dumps_ir)) {
    return absl::InvalidArgumentError(
        "--record adds times to a report, not to a graph file or a patch, or "
        "to the IR");
  }
  Json json = {
      {"format", options.emits_openmp ? "openmp"
                 : options.dumps_ir   ? "ir"
                                      : options.format},
      {"headers", options.covers_headers},
      {"color", isatty(STDOUT_FILENO) != 0 && Environment("NO_COLOR").empty() &&
                    Environment("TERM") != "dumb"},
      {"strict_aliasing",
       std::ranges::none_of(sources, [](const Source& source) {
         return std::ranges::count(source.flags, "-fno-strict-aliasing") > 0;
       })}};
  if (is_graph)
    json["function"] = options.function.empty() ? "main" : options.function;
  for (const std::string& binding : options.bindings) {
    const size_t equals = binding.find('=');
    const std::string name(
        absl::StripAsciiWhitespace(binding.substr(0, equals)));
    int64_t value = 0;
    if (name.empty() || equals == std::string::npos ||
        !absl::SimpleAtoi(binding.substr(equals + 1), &value)) {
      return absl::InvalidArgumentError(
          "--bind: '" + binding +
          "' is not a name and a whole number, as in B=4");
    }
    json["bindings"][name] = value;
  }
  if (options.record.empty()) return json;
  SLUICE_ASSIGN(json["timings"], ReadTimings(options.record));
  return json;
}

// Asks what `run` would ask, so that the report describes what `run` does.
absl::StatusOr<AnalysisRequest> MakeRequest(const std::vector<Source>& sources,
                                            const Path& scratch) {
  AnalysisRequest request;
  request.flags = {"-ffp-contract=off"};
  request.units.resize(sources.size());
  Jobs jobs;
  jobs.reserve(sources.size());
  for (size_t i = 0; i < sources.size(); ++i) {
    jobs.emplace_back([&, i]() -> absl::Status {
      const Source& source = sources[i];
      SLUICE_ASSIGN(const auto compiler, FindCompiler(source.language != "c"));
      const Path preprocessed = scratch / absl::StrCat(i, ".i");
      SLUICE_ASSIGN(const auto outcome,
                    Run({Join({compiler,
                               request.flags,
                               source.flags,
                               {"-w", "-E", "-dD", "-x", source.language,
                                source.path, "-o", preprocessed}})}));
      request.units[i] = {.source = source.path,
                          .preprocessed = outcome.ok() ? preprocessed : Path(),
                          .flags = source.flags,
                          .language = source.language,
                          .is_sole = sources.size() == 1,
                          .speculates = MaySpeculate(source.flags)};
      return absl::OkStatus();
    });
  }
  SLUICE_TRY(RunJobs(jobs));
  if (sources.empty()) return request;
  SLUICE_ASSIGN(const auto compiler, FindCompiler(sources[0].language != "c"));
  SLUICE_ASSIGN(const auto target,
                QueryTarget(compiler, Join({{"-march=native"},
                                            MachineFlags(sources[0].flags)})));
  request.vector = target.vector;
  request.include_dir = QueryIncludeDir(compiler);
  return request;
}

// Where Clang rejects what the host compiler accepts, `run` passes over the
// functions at fault.
absl::StatusOr<Analysis> AnalyzeAsRunDoes(AnalysisRequest& request,
                                          const Path& scratch) {
  SLUICE_ASSIGN(auto analysis, Analyze(request, scratch));
  bool has_learned = false;
  for (size_t i = 0; i < request.units.size(); ++i) {
    if (analysis.units[i].status != Status::kError) continue;
    AnalysisUnit& unit = request.units[i];
    SLUICE_ASSIGN(const auto compiler, FindCompiler(unit.language != "c"));
    unit.is_accepted =
        RunQuietly(Join({compiler,
                         unit.flags,
                         {"-fsyntax-only", "-x", unit.language, unit.source}}))
            .ok();
    has_learned |= unit.is_accepted;
  }
  return has_learned ? Analyze(request, scratch) : analysis;
}

// Returns whether every file was read.
bool ExplainUnits(const AnalysisRequest& request, const Analysis& analysis) {
  bool failed = false;
  for (size_t i = 0; i < analysis.units.size(); ++i) {
    const UnitResult& unit = analysis.units[i];
    const std::string message(absl::StripTrailingAsciiWhitespace(unit.message));
    if (unit.status == Status::kError) {
      Print(stderr, message + "\n");
    } else if (unit.status == Status::kCrashed) {
      Say(request.units[i].source + ": " + message);
    } else if (unit.status == Status::kRefused) {
      Say(request.units[i].source +
          " is left out, and builds unchanged: " + message);
    }
    failed |= unit.status == Status::kError || unit.status == Status::kCrashed;
  }
  return !failed;
}

absl::Status PrintPatch(const std::vector<Source>& sources, const Json& pragmas,
                        const Path& scratch) {
  if (pragmas.empty()) Say("no loop can take an OpenMP directive");
  std::map<std::string, std::vector<PatchDirective>> by_file;
  for (const Json& pragma : pragmas) {
    by_file[pragma.at("file")].push_back(
        {pragma.at("line"), pragma.at("offset"), pragma.at("lines"),
         pragma.at("premise")});
  }
  for (const Source& source : sources) {
    if (!by_file.contains(source.path)) continue;
    SLUICE_ASSIGN(const auto compiler, FindCompiler(source.language != "c"));
    SLUICE_ASSIGN(const auto patch,
                  OpenMpPatch(source, by_file[source.path], compiler, scratch));
    Print(stdout, patch);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status AnalyzeCommand(const Words& compiler_words,
                            const AnalyzeOptions& options) {
  SLUICE_ASSIGN(auto sources,
                options.database.empty()
                    ? NamedSources(compiler_words)
                    : ListedSources(compiler_words, options.database));
  SLUICE_ASSIGN(const auto wanted, ReportOptions(options, sources));
  SLUICE_ASSIGN(const auto scratch, TempFolder::Create());
  const Progress progress("analysing");
  SLUICE_ASSIGN(auto request, MakeRequest(sources, scratch.path()));
  request.report = Dump(wanted);
  SLUICE_ASSIGN(const auto analysis, AnalyzeAsRunDoes(request, scratch.path()));
  const bool is_complete = ExplainUnits(request, analysis);

  const Json report = Json::parse(analysis.report);
  for (const std::string& note : report.value("notes", Words())) Say(note);
  if (const std::string error = report.value("error", ""); !error.empty()) {
    return is_complete ? absl::InvalidArgumentError(error)
                       : absl::UnknownError(error);
  }
  if (options.emits_openmp && report.contains("notes"))
    SLUICE_TRY(PrintPatch(sources, report.value("pragmas", Json::array()),
                          scratch.path()));
  SLUICE_TRY(Deliver({}, report.value("text", "")));
  return is_complete ? absl::OkStatus() : AlreadyReported();
}

}  // namespace sluice::tools
