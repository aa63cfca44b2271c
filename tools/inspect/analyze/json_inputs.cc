#include "tools/inspect/analyze/json_inputs.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "tools/driver/command_line.h"
#include "tools/system/json.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

using Json = nlohmann::json;
using Kind = Argument::Kind;

absl::Status Problem(const Path& path, const std::string& what) {
  return absl::FailedPreconditionError(path.string() + ": " + what);
}

absl::StatusOr<Json> ReadJson(const Path& path) {
  const auto text = ReadFile(path);
  if (!text.ok()) return absl::InvalidArgumentError(text.status().message());
  try {
    return ParseJson(*text);
  } catch (const BadInput& error) {
    return Problem(path, error.what());
  }
}

// Relative to our working folder, if it lies in that.
std::string Shortest(const Path& path) {
  std::error_code ignored;
  const Path whole =
      weakly_canonical(path.parent_path(), ignored) / path.filename();
  const Path relative = whole.lexically_relative(WorkingFolder());
  return relative.empty() || *relative.begin() == ".." ? whole : relative;
}

// The flag, with the path in it, if any, taken from `folder`.
Words Anchor(const Words& flag, const Path& folder) {
  for (const std::string name :
       {"-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros",
        "-isysroot", "--sysroot=", "--sysroot"}) {
    if (!flag[0].starts_with(name) || flag[0] == "-I-") continue;
    if (flag.size() > 1 && flag[0] != name) break;
    const Path path =
        folder / (flag.size() > 1 ? flag[1] : flag[0].substr(name.size()));
    // A forced include that is not there is looked for like any other.
    std::error_code ignored;
    if (!exists(path, ignored)) break;
    return flag.size() > 1 ? Words{name, Shortest(path)}
                           : Words{name + Shortest(path)};
  }
  return flag;
}

// The language is empty if the file is not C or C++.
absl::StatusOr<Source> ReadEntry(const Json& entry, const Path& base) {
  const Path folder = base / entry.at("directory").get<std::string>();
  const Path file = folder / entry.at("file").get<std::string>();
  Words words = entry.contains("arguments")
                    ? entry["arguments"].get<Words>()
                    : SplitCommand(entry.at("command").get<std::string>());
  // Whatever starts the compiler, such as ccache, stands before the first flag.
  const auto first = std::ranges::find_if(words, [&](const std::string& word) {
    return word.starts_with('-') || word.starts_with('@') ||
           Path(word).filename() == file.filename();
  });
  const bool is_cxx = std::any_of(words.begin(), first, [](const Path& word) {
    return word.filename().string().find("++") != std::string::npos;
  });
  words.erase(words.begin(), first);
  SLUICE_ASSIGN(const auto line, ParseCommandLine(words, is_cxx, folder));
  Source source = {Shortest(file), "", {}};
  for (const Argument& argument : line.arguments) {
    if (argument.kind == Kind::kFlag)
      source.flags = Join({source.flags, Anchor(argument.words, folder)});
    if (argument.kind == Kind::kOtherInput &&
        argument.words[0].starts_with('@')) {
      return absl::NotFoundError(
          "cannot read the response file " +
          (folder / argument.words[0].substr(1)).string());
    }
    if (argument.kind == Kind::kSource &&
        Path(argument.words[0]).filename() == file.filename()) {
      source.language = argument.language;
    }
  }
  if (source.language.empty()) source.language = LanguageOf(file, is_cxx);
  return source;
}

}  // namespace

absl::StatusOr<std::vector<Source>> ReadCompileCommands(Path path) {
  std::error_code ignored;
  if (!IsFile(path) && path.extension() != ".json")
    path /= "compile_commands.json";
  if (!exists(path, ignored)) {
    return absl::InvalidArgumentError(
        "there is no " + path.string() +
        ": configure with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, or build under "
        "'bear --'");
  }
  SLUICE_ASSIGN(const auto json, ReadJson(path));
  if (!json.is_array())
    return Problem(path, "it is not a list of compile commands");
  std::vector<Source> sources;
  std::set<std::string> seen;
  for (size_t i = 0; i < json.size(); ++i) {
    absl::StatusOr<Source> source;
    try {
      source = ReadEntry(json[i], absolute(path, ignored).parent_path());
    } catch (const Json::exception& error) {
      source = absl::DataLossError(CauseOf(error));
    }
    if (!source.ok())
      return Problem(
          path, absl::StrCat("entry ", i + 1, ": ", source.status().message()));
    if (!source->language.empty() && seen.insert(source->path).second)
      sources.push_back(*source);
  }
  if (sources.empty()) return Problem(path, "it lists no C or C++ file");
  return sources;
}

absl::StatusOr<Json> ReadTimings(const Path& path) {
  SLUICE_ASSIGN(const auto json, ReadJson(path));
  if (!json.contains("format") || json["format"] != "sluice-graph" ||
      !json.contains("totals")) {
    return Problem(
        path, "it is not a record: make one with 'sluice run --record FILE'");
  }
  if (const Json version = json.value("version", Json()); version != 1) {
    return Problem(path, "it is of version " + version.dump() +
                             ", and this Sluice reads version 1");
  }
  Json times = Json::array();
  try {
    for (const Json& total : json["totals"].get<std::vector<Json>>()) {
      const Json time = {{"file", total.at("file").get<std::string>()},
                         {"function", total.at("function").get<std::string>()},
                         {"line", total.at("line").get<int>()},
                         {"seconds", total.at("seconds").get<double>()}};
      if (time["seconds"] < 0)
        return Problem(path, absl::StrCat("total ", times.size() + 1,
                                          ": its time is negative"));
      times.push_back(time);
    }
  } catch (const Json::exception& error) {
    return Problem(
        path, absl::StrCat("total ", times.size() + 1, ": ", CauseOf(error)));
  }
  return times;
}

}  // namespace sluice::tools
