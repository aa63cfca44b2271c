#include "tools/daemon/service_build.h"

#include <link.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tools/driver/analyzer_client.h"
#include "tools/driver/program.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

using Json = nlohmann::json;

absl::Status Compile(const Words& words) {
  SLUICE_ASSIGN(const Outcome outcome, Run({words}));
  if (outcome.ok()) return absl::OkStatus();
  Print(stderr, outcome.err);
  return AlreadyReported();
}

// What the analyzer says of each function that has one of the names.
absl::StatusOr<Json> DescribeFunctions(const Program& program,
                                       const Words& names, const Path& folder) {
  AnalysisRequest request = {
      .units = {},
      .flags =
          Join({program.line.Of(Argument::Kind::kFlag), {"-ffp-contract=off"}}),
      .vector = "sse2",  // No code is generated.
      .include_dir = QueryIncludeDir(program.compilers.ForLink()),
      .report = Json{{"functions", names}}.dump()};
  for (const Argument& source : program.line.arguments) {
    if (source.kind != Argument::Kind::kSource) continue;
    const Path preprocessed = folder / absl::StrCat(request.units.size(), ".i");
    SLUICE_TRY(Compile(Join({program.compilers.For(source.language),
                             request.flags,
                             {"-w", "-E", "-dD", "-x", source.language,
                              source.words[0], "-o", preprocessed}})));
    request.units.push_back({.source = source.words[0],
                             .preprocessed = preprocessed,
                             .language = source.language});
  }
  SLUICE_ASSIGN(const Analysis analysis, Analyze(request, folder));
  Json functions =
      Json::parse(analysis.report).value("functions", Json::array());
  for (const UnitResult& unit : analysis.units) {
    if (functions.size() < names.size() &&
        (unit.status == UnitResult::Status::kError ||
         unit.status == UnitResult::Status::kCrashed)) {
      return absl::FailedPreconditionError(
          "cannot read the function's parameters:\n" + unit.message);
    }
  }
  return functions;
}

absl::StatusOr<Json> FindFunction(const Json& functions,
                                  const std::string& name) {
  std::vector<Json> found;
  std::copy_if(
      functions.begin(), functions.end(), std::back_inserter(found),
      [&](const Json& function) { return function.at("name") == name; });
  const std::string problem =
      found.empty()      ? "the sources define no such function"
      : found.size() > 1 ? "several functions have that name"
                         : found[0].at("problem").get<std::string>();
  if (problem.empty()) return found[0];
  return absl::InvalidArgumentError("cannot serve " + daemon::Quote(name) +
                                    ": " + problem);
}

std::string CTypeOf(const std::string& datatype) {
  return datatype.empty() ? "void"
                          : std::string(daemon::FindDatatype(datatype)->c_type);
}

// The glue names the user's functions by their symbols, so it is C whatever
// they are. A reference or an array is a pointer.
std::string Declare(const std::string& alias, const Json& function,
                    const Words& types) {
  return absl::StrCat(CTypeOf(function.at("result")), " ", alias, "(",
                      types.empty() ? "void" : absl::StrJoin(types, ", "),
                      ") __asm__(", function.at("symbol").dump(), ");\n");
}

// Also adds the function's tensors to the spec.
std::string CallGlue(const Json& function, daemon::Spec& spec) {
  Words types;
  Words arguments;
  for (const Json& parameter : function.at("parameters")) {
    const std::string kind = parameter.at("kind");
    const std::string type = CTypeOf(parameter.at("datatype"));
    const std::string tensor =
        absl::StrCat("tensors[", spec.tensors.size(), "]");
    types.push_back(kind == "array" ? "void*" : type);
    arguments.push_back(kind == "array" ? tensor
                        : kind == "value"
                            ? absl::StrCat("*(", type, "*)", tensor)
                            : "rows");
    if (kind == "rows") continue;
    spec.tensors.push_back(
        {parameter.at("name"), parameter.at("datatype"), parameter.at("shape"),
         kind == "array" && parameter.at("written").get<bool>()});
  }
  std::string target;
  if (const std::string result = function.at("result"); !result.empty()) {
    target = absl::StrCat("*(", CTypeOf(result), "*)tensors[",
                          spec.tensors.size(), "] = ");
    spec.tensors.push_back({"return", result, {1}, true});
  }
  return absl::StrCat(
      Declare("sluice_served", function, types), "void ", daemon::kCallSymbol,
      "(long rows, void* const* tensors) {\n  ", target, "sluice_served(",
      absl::StrJoin(arguments, ", "), ");\n}\n");
}

absl::StatusOr<std::string> InitGlue(const Json& functions,
                                     const std::string& name) {
  const std::string head =
      absl::StrCat("long ", daemon::kInitSymbol, "(void) { ");
  if (name.empty()) return head + "return 0; }\n";
  SLUICE_ASSIGN(const Json init, FindFunction(functions, name));
  const std::string result = init.at("result");
  if (!init.at("parameters").empty() || result.starts_with("FP")) {
    return absl::InvalidArgumentError(
        "--init: " + name +
        " must take no arguments, and return void, int or bool");
  }
  return Declare("sluice_init", init, {}) + head +
         (result.empty()     ? "sluice_init(); return 0; }\n"
          : result == "BOOL" ? "return sluice_init() ? 0 : -1; }\n"
                             : "return sluice_init(); }\n");
}

// The service's other threads would not see what --init has left in them.
bool HasThreadLocals(const std::string& library) {
  ElfW(Ehdr) file = {};
  library.copy(reinterpret_cast<char*>(&file), sizeof file);
  for (std::size_t i = 0; i < file.e_phnum; ++i) {
    ElfW(Phdr) segment = {};
    library.copy(reinterpret_cast<char*>(&segment), sizeof segment,
                 file.e_phoff + i * file.e_phentsize);
    if (segment.p_type == PT_TLS) return true;
  }
  return false;
}

}  // namespace

absl::StatusOr<std::string> BuildService(const Words& words,
                                         const std::string& init,
                                         daemon::Spec& spec) {
  SLUICE_ASSIGN(
      const Program program,
      DescribeProgram(Join({words, {"-fPIC", "-fno-semantic-interposition"}})));
  NoteDroppedFlags(program.line);
  SLUICE_ASSIGN(const TempFolder scratch, TempFolder::Create());
  const Path& folder = scratch.path();
  SLUICE_ASSIGN(const Json functions,
                DescribeFunctions(program,
                                  init.empty() ? Words{spec.function}
                                               : Words{spec.function, init},
                                  folder));
  SLUICE_ASSIGN(const Json function, FindFunction(functions, spec.function));
  SLUICE_ASSIGN(const std::string init_glue, InitGlue(functions, init));
  SLUICE_TRY(
      WriteFile(folder / "glue.c", init_glue + CallGlue(function, spec)));
  spec.shared_state =
      daemon::Printable(function.at("shared_state").get<std::string>());
  SLUICE_TRY(daemon::LayOut(spec).status());
  SLUICE_TRY(Compile(Join({program.compilers.ForKernels(),
                           {"-O1", "-fPIC", "-w", "-c", "-x", "c",
                            folder / "glue.c", "-o", folder / "glue.o"}})));
  // The program's own names prevail over the C library's, as in an executable.
  SLUICE_ASSIGN(
      const Build build,
      BuildProgram(program,
                   {.link_flags = {"-shared", "-Wl,-Bsymbolic,-z,defs",
                                   folder / "glue.o"}},
                   folder / "build"));
  for (const std::string& warning : build.warnings) Say(warning);
  absl::StatusOr<std::string> library = ReadFile(build.executable);
  if (library.ok() && spec.shared_state.empty() && HasThreadLocals(*library))
    spec.shared_state = "it has thread-local variables";
  return library;
}

}  // namespace sluice::tools
