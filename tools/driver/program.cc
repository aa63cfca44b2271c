#include "tools/driver/program.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tools/driver/compile.h"
#include "tools/driver/host_compiler.h"
#include "tools/driver/link.h"
#include "tools/system/messages.h"
#include "tools/system/progress.h"

namespace sluice::tools {
namespace {

using Kind = Argument::Kind;

absl::Status CheckInput(const Argument& input) {
  const std::string& name = input.words[0];
  std::error_code ignored;
  if (std::filesystem::is_directory(name, ignored)) {
    return absl::InvalidArgumentError(name +
                                      " is a folder: name the files in it");
  }
  if (access(name.c_str(), R_OK) != 0) {
    const char* cause = std::strerror(errno);
    return absl::InvalidArgumentError(absl::StrCat(
        "cannot read ", name, ": ", cause,
        "; check the path, and put the program's own arguments after --"));
  }
  return absl::OkStatus();
}

// Adds the files that the linker's --trace lists, except our own objects.
void AddLinkInputs(const std::string& trace, const Path& folder, Build& build) {
  const Words lines = absl::StrSplit(trace, '\n', absl::SkipEmpty());
  for (const std::string& line : lines) {
    // Some linkers list an archive's members, as ARCHIVE(MEMBER).
    const std::string file =
        line.ends_with(')') ? line.substr(0, line.rfind('(')) : line;
    if (!file.starts_with(folder.string()) && access(file.c_str(), F_OK) == 0) {
      build.inputs.push_back(file);
    }
  }
}

}  // namespace

absl::StatusOr<Program> DescribeProgram(const Words& words) {
  SLUICE_ASSIGN(auto line, ParseCommandLine(words, /*cxx=*/false));
  if (line.goal != CommandLine::Goal::kLink || !line.output.empty()) {
    return absl::InvalidArgumentError(
        "-o, -c, -S and -E do not apply here: use sluice-cc to keep a build");
  }
  if (!line.Has("-O")) line.arguments.push_back({Kind::kFlag, {"-O2"}});
  Program program{line, {}, ""};
  bool c = false;
  bool cxx = false;
  for (const Argument& argument : line.arguments) {
    if (argument.kind != Kind::kSource && argument.kind != Kind::kOtherInput) {
      continue;
    }
    SLUICE_TRY(CheckInput(argument));
    if (program.name.empty()) program.name = Path(argument.words[0]).stem();
    c |= argument.language == "c";
    cxx |= argument.language == "c++";
  }
  if (program.name.empty()) {
    return absl::InvalidArgumentError(
        "no source file: name one, as in train.c");
  }
  for (const bool is_cxx : {false, true}) {
    if (is_cxx ? !cxx : cxx && !c) continue;
    SLUICE_ASSIGN(const auto compiler, FindCompiler(is_cxx));
    (is_cxx ? program.compilers.cxx : program.compilers.c) = compiler;
  }
  return program;
}

absl::StatusOr<Build> BuildProgram(const Program& program,
                                   const BuildOptions& options,
                                   const Path& folder) {
  const CommandLine& line = program.line;
  const Progress progress(options.reference ? "building serially" : "building");
  Build build{MakeFolder(folder) / "program", {}, {}};
  std::vector<Unit> units;
  Words module_flags = line.Of(Kind::kDependencyFlag);
  std::erase_if(module_flags, [](const std::string& flag) {
    return !flag.starts_with("-fmodule");
  });
  Words link = Join({program.compilers.ForLink(), options.link_flags});
  for (const Argument& argument : line.arguments) {
    if (argument.kind == Kind::kDependencyFlag) continue;
    if (argument.kind == Kind::kSource) {
      const std::string object = folder / absl::StrCat(units.size(), ".o");
      units.push_back({argument.words[0], argument.language, object,
                       Join({module_flags,
                             {"-MD", "-MT", "object", "-MF", object + ".d"}})});
      link.push_back(object);
    } else if (argument.kind == Kind::kOtherInput) {
      link = Join({link, Spell(argument), {"-x", "none"}});
      build.inputs.push_back(argument.words[0]);
      // Streams and assembly may include what we never hear of.
      const Path extension = Path(argument.words[0]).extension();
      build.inputs_known &=
          argument.language.empty() && extension != ".S" && extension != ".s";
    } else {
      link.insert(link.end(), argument.words.begin(), argument.words.end());
    }
  }
  const bool is_shared = IsShared(options.link_flags);
  SLUICE_ASSIGN(const auto compiled,
                Compile(units, {.compilers = program.compilers,
                                .flags = line.Of(Kind::kFlag),
                                .host_flags = options.host_flags,
                                .native = true,
                                .is_whole = line.Of(Kind::kOtherInput).empty(),
                                .is_shared = is_shared,
                                .reference = options.reference,
                                .scratch = folder}));
  build.warnings = compiled.warnings;
  for (const Unit& unit : units) {
    const Words read =
        ParseDependencyFile(ReadFileOrEmpty(unit.object.string() + ".d"));
    build.inputs_known &=
        !read.empty() &&
        std::ranges::none_of(read, HasAssemblerInclude, ReadFileOrEmpty);
    build.inputs.insert(build.inputs.end(), read.begin(), read.end());
  }

  if (!options.reference) {
    LinkInputs inputs;
    Words objects;
    for (const Unit& unit : units) objects.push_back(unit.object);
    link = Join({link, compiled.kernels,
                 is_shared ? Words()
                           : TaskLinkFlags(line, objects, inputs,
                                           /*native=*/true, folder),
                 RuntimeLinkFlags(line, HasBudget())});
  }
  SLUICE_ASSIGN(const auto outcome,
                Run({Join({link,
                           StrictFlags(line.Of(Kind::kFlag)),
                           {"-lm", "-pthread", "-Wl,--trace", "-o",
                            build.executable}})}));
  if (!options.reference || !outcome.ok()) Print(stderr, outcome.err);
  if (!outcome.ok()) return AlreadyReported();
  AddLinkInputs(outcome.out, folder, build);
  // Scripts and lists of symbols, which --trace leaves out.
  for (const std::string& word : Join({LinkerWords(line), line.Values("-T")})) {
    const std::string file = word.substr(word.find('=') + 1);
    if (IsFile(file)) build.inputs.push_back(file);
  }
  return build;
}

bool HasBudget() { return !Environment("SLUICE_MEMORY").empty(); }

Words ParseDependencyFile(const std::string& text) {
  Words files(1);
  const size_t colon = text.find(':');
  if (colon == std::string::npos) return {};
  for (size_t i = colon + 1; i < text.size() && text[i] != '\n'; ++i) {
    const char c = text[i];
    const char next = i + 1 < text.size() ? text[i + 1] : '\0';
    if ((c == '\\' && (next == ' ' || next == '\t' || next == '#')) ||
        (c == '$' && next == '$')) {
      files.back() += text[++i];
    } else if (c == ' ' || (c == '\\' && next == '\n')) {
      if (c == '\\') ++i;
      files.emplace_back();
    } else {
      files.back() += c;
    }
  }
  std::erase(files, "");
  return files;
}

}  // namespace sluice::tools
