#include "tools/driver/host_compiler.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tools/driver/command_line.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

// Preprocessed text holds them already, and Clang would read them again.
Words WithoutForcedHeaders(const Words& flags) {
  Words rest;
  for (size_t i = 0; i < flags.size(); ++i) {
    const size_t step = flags[i] == "-Xclang" && i + 1 < flags.size() ? 2 : 1;
    const std::string& name = flags[i + step - 1];
    if (name == "-include" || name == "-include-pch" || name == "-imacros") {
      i += (2 * step) - 1;
    } else {
      rest.push_back(flags[i]);
    }
  }
  return rest;
}

// Whether the last of -fNAME, -fNAME=VALUE and -fno-NAME turns the option on.
bool IsOn(const Words& flags, const std::string& name) {
  bool is_on = false;
  for (const std::string& flag : flags) {
    if (flag.substr(0, flag.find('=')) == "-f" + name) is_on = true;
    if (flag == "-fno-" + name) is_on = false;
  }
  return is_on;
}

}  // namespace

std::string FirstError(const std::string& messages) {
  const Words lines = absl::StrSplit(messages, '\n');
  const auto error = std::ranges::find_if(
      lines, [](const auto& line) { return absl::StrContains(line, "error"); });
  return error == lines.end() ? lines[0] : *error;
}

absl::Status RunQuietly(const Words& words) {
  SLUICE_ASSIGN(const auto outcome, Run({words}));
  if (outcome.ok()) return absl::OkStatus();
  return absl::InternalError(outcome.err.empty() ? outcome.Ending()
                                                 : outcome.err);
}

bool HasOpenMp(const Words& flags) {
  return IsOn(flags, "openmp") ||
         std::ranges::count(flags, "-fopenmp-simd") > 0;
}

bool HasLto(const Words& flags) { return IsOn(flags, "lto"); }

bool HasAssemblerInclude(const std::string& text) {
  return absl::StrContains(text, ".incbin") ||
         absl::StrContains(text, ".include ") ||
         absl::StrContains(text, ".include\\");
}

HostCompiler::HostCompiler(Words compiler, const Words& flags,
                           std::string language, const Path& stem)
    : compiler_(std::move(compiler)),
      flags_(Join({flags, StrictFlags(flags)})),
      language_(std::move(language)),
      stem_(stem) {}

Words HostCompiler::Command(const std::string& source) const {
  return Join({compiler_, flags_, {"-x", language_, source}});
}

absl::Status HostCompiler::Preprocess(const std::string& source,
                                      const Path& output) const {
  return RunQuietly(Join({Command(source), {"-w", "-E", "-dD", "-o", output}}));
}

absl::Status HostCompiler::Build(const std::string& source,
                                 const OpenMpEdits& openmp, const Words& extra,
                                 const Path& object) const {
  const Words output = Join({extra, {"-w", "-c", "-o", object}});
  if (!HasOpenMp(flags_)) return RunQuietly(Join({Command(source), output}));
  const std::string file = stem_ + Path(object).filename().string() + ".omp";
  SLUICE_TRY(
      RunQuietly(Join({Command(source), extra, {"-w", "-E", "-o", file}})));
  const bool is_exact = std::ranges::count(flags_, kFastFlag) == 0;
  SLUICE_TRY(
      WriteFile(file, ApplyOpenMp(ReadFileOrEmpty(file), openmp, is_exact)));
  return RunQuietly(Join({compiler_,
                          WithoutForcedHeaders(flags_),
                          {"-x", PreprocessedLanguage(language_), file},
                          output}));
}

Words TracingFlags() { return {"-g1", "-ffunction-sections"}; }

absl::StatusOr<std::vector<Doubt>> HostCompiler::SurveyCalls(
    const std::string& source, const OpenMpEdits& openmp,
    const UnitResult& unit, bool tests_use, const Path& traced_object) const {
  // Debug information must give the files' real names.
  HostCompiler probe = *this;
  std::erase_if(probe.flags_, [](const std::string& flag) {
    return IsPrefixMap(flag) || flag.starts_with("-g");
  });
  const Words traced = TracingFlags();
  const Path plain = stem_ + ".plain.o";
  const Path optimised =
      traced_object.empty() ? Path(stem_ + ".optimised.o") : traced_object;
  SLUICE_TRY(RunJobs(
      {[&] {
         return probe.Build(source, openmp, Join({traced, {"-O0"}}), plain);
       },
       [&] {
         return traced_object.empty()
                    ? probe.Build(source, openmp, traced, optimised)
                    : absl::OkStatus();
       }}));
  SLUICE_ASSIGN(auto doubts,
                Survey(unit, plain, optimised, plain.parent_path()));
  if (!tests_use ||
      std::ranges::count(doubts, "computation", &Doubt::kind) == 0)
    return doubts;
  SLUICE_ASSIGN(const auto target, QueryTarget(compiler_, {}));
  if (target.is_gcc) return doubts;
  // Clang may compute a result and still make the call, for the sake of errno.
  SLUICE_TRY(probe.Build(source, openmp, Join({traced, {"-fno-math-errno"}}),
                         optimised));
  SLUICE_ASSIGN(const auto used,
                Survey(unit, plain, optimised, plain.parent_path()));
  for (size_t i = 0; i < doubts.size(); ++i) {
    Doubt& doubt = doubts[i];
    if (doubt.kind != "computation" || used[i].survivors == "all") continue;
    doubt.survivors = "other";
  }
  return doubts;
}

absl::StatusOr<std::vector<double>> HostCompiler::ReplacedPowers() const {
  constexpr std::array kExponents = {2.0, -1.0, 0.5};
  std::string text;
  for (size_t i = 0; i < kExponents.size(); ++i) {
    // The markers stay in order in the assembly, and on each side of the call.
    absl::StrAppend(&text, "double sluice_", i,
                    "(double x) { __asm__ __volatile__(\"/* sluice_from_", i,
                    R"( */" : "+m"(x)); x = __builtin_pow(x, )", kExponents[i],
                    "); __asm__ __volatile__(\"/* sluice_to_", i,
                    " */\" : \"+m\"(x)); return x; }\n");
  }
  const std::string file = stem_ + ".powers";
  SLUICE_TRY(WriteFile(file, text));
  // A forced header would only be slow to read.
  const Words flags = SelectFlags(flags_, [](const std::string& flag) {
    return HasFlag({flag}, {"-O", "-f"});
  });
  SLUICE_TRY(RunQuietly(Join(
      {compiler_,
       flags,
       MachineFlags(flags_),
       {"-w", "-fno-lto", "-S", "-x", language_, file, "-o", file + ".s"}})));
  std::vector<double> replaced(kExponents.begin(), kExponents.end());
  size_t inside = kExponents.size();
  for (const absl::string_view line :
       absl::StrSplit(ReadFileOrEmpty(file + ".s"), '\n')) {
    for (size_t i = 0; i < kExponents.size(); ++i) {
      if (absl::StrContains(line, absl::StrCat("sluice_from_", i))) inside = i;
    }
    if (absl::StrContains(line, "sluice_to_")) inside = kExponents.size();
    // A line with quotes names a file.
    if (inside < kExponents.size() && absl::StrContains(line, "pow") &&
        !absl::StrContains(line, "\"")) {
      std::erase(replaced, kExponents[inside]);
    }
  }
  return replaced;
}

}  // namespace sluice::tools
