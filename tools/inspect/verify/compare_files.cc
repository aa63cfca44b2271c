// Compares the files that the runs changed.

#include <algorithm>
#include <optional>
#include <ranges>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tools/inspect/verify/compare.h"
#include "tools/inspect/verify/compare_contents.h"
#include "tools/inspect/verify/file_copies.h"

namespace sluice::tools {
namespace {

struct FileState {
  // Such as "a folder" or "a link to x". Empty if there is no file.
  std::string kind{};
  std::string bytes{};

  bool operator==(const FileState&) const = default;
};

// Nothing if the run did not touch the path.
std::optional<FileState> StateAfter(const Observation* run, const Path& path) {
  if (!run || !run->files.contains(path)) return std::nullopt;
  const Path& version = run->files.at(path);
  const auto status = LinkStatus(version);
  std::error_code ignored;
  // What a removed folder held is gone, even if a link now leads to its like.
  if (!status || (version == path && canonical(path.parent_path(), ignored) !=
                                         path.parent_path())) {
    return FileState();
  }
  if (S_ISDIR(status->st_mode)) return FileState{"a folder"};
  if (S_ISLNK(status->st_mode))
    return FileState{"a link to " + read_symlink(version, ignored).string()};
  if (!S_ISREG(status->st_mode)) return FileState{"a special file"};
  auto bytes = ReadFile(version);
  if (!bytes.ok()) return FileState{"a file that cannot be read"};
  return FileState{status->st_mode & S_IXUSR ? "an executable file" : "a file",
                   std::move(*bytes)};
}

// Whether `whole` is `part` with bytes put in anywhere.
bool IsSubsequence(const std::string& part, const std::string& whole) {
  size_t matched = 0;
  for (const char c : whole) {
    if (matched < part.size() && part[matched] == c) ++matched;
  }
  return matched == part.size();
}

bool IsThere(const std::optional<FileState>& state) {
  return state && !state->kind.empty();
}

Words PartsOfName(const Path& path) {
  return absl::StrSplit(path.native(), absl::ByAnyChar("/._-"));
}

std::set<std::string> PartsOfNames(const std::vector<Path>& paths) {
  std::set<std::string> parts;
  for (const Path& path : paths) {
    for (const std::string& part : PartsOfName(path)) parts.insert(part);
  }
  return parts;
}

// What tells apart files whose names vary: the parts of the name that do not,
// the kind, the first bytes, and a hash of them all.
using Likeness = std::tuple<Words, std::string, std::string, std::string>;
using FilesByLikeness = std::multimap<Likeness, Path>;

FilesByLikeness SortByLikeness(const Observation& run,
                               const std::vector<Path>& paths,
                               const std::set<std::string>& fixed_parts) {
  FilesByLikeness files;
  for (const Path& path : paths) {
    Words name = PartsOfName(path);
    std::erase_if(name, [&](const std::string& part) {
      return !fixed_parts.contains(part);
    });
    const FileState state = StateAfter(&run, path).value_or(FileState());
    files.emplace(Likeness(name, state.kind, state.bytes.substr(0, 256),
                           Hash(state.bytes)),
                  path);
  }
  return files;
}

// A partner for each of `files`, from as many `others`: an equal one if there
// is any, and else the next that is left.
std::vector<Path> Partners(const FilesByLikeness& files,
                           FilesByLikeness others) {
  std::vector<Path> partners;
  for (const Likeness& likeness : files | std::views::keys) {
    const auto equal = others.extract(likeness);
    partners.push_back(equal ? equal.mapped() : Path());
  }
  for (Path& partner : partners) {
    if (partner.empty()) partner = others.extract(others.begin()).mapped();
  }
  return partners;
}

class FileComparer {
 public:
  FileComparer(const Runs& runs, Comparison& result)
      : runs_(runs), result_(result) {}

  Words Differences() {
    std::set<Path> paths;
    for (const Observation* run : {&runs_.reference, &runs_.sluice}) {
      for (const Path& path : run->files | std::views::keys) paths.insert(path);
    }
    PairVaryingNames(paths);
    for (const Path& path : paths) {
      Words ignored;
      const std::string difference = Difference(path, path, ignored);
      if (!difference.empty() && IsAnothersWork(path)) continue;
      Add(difference, ignored);
    }
    return found_;
  }

 private:
  void Add(const std::string& difference, const Words& ignored) {
    if (!difference.empty()) found_.push_back(difference);
    result_.ignored.insert(result_.ignored.end(), ignored.begin(),
                           ignored.end());
  }

  // `path` is the reference's name for the file, and `own` the other run's.
  std::string Difference(const Path& path, const Path& own, Words& ignored,
                         const Path& again_path = {}) const {
    const auto a = StateAfter(&runs_.reference, path);
    const FileState b = StateAfter(&runs_.sluice, own).value_or(FileState());
    const std::string name = "the file " + own.string();
    if (!a || a->kind.empty() != b.kind.empty()) {
      const bool is_serial = a && (a->kind.empty() || b.kind.empty());
      const bool removes = (is_serial ? a->kind : b.kind).empty();
      return absl::StrCat("only the ", is_serial ? "serial" : "Sluice",
                          " build ", removes ? "removes " : "writes ",
                          own.string());
    }
    const auto again =
        StateAfter(runs_.again, again_path.empty() ? path : again_path);
    if (a->kind != b.kind) {
      if (!again || again->kind == a->kind)
        return name + " differs in kind" + Sides(a->kind, b.kind);
      ignored.push_back("the kind or target of " + own.string());
      return "";
    }
    const std::string difference =
        CompareContents({runs_.reference, a->bytes}, {runs_.sluice, b.bytes},
                        again ? &again->bytes : nullptr, name, ignored);
    return difference.empty() ? "" : name + " " + difference;
  }

  // A name that holds a process id or comes from mkstemp differs in each run.
  // Such files are paired, and taken out of `paths`.
  void PairVaryingNames(std::set<Path>& paths) {
    if (!runs_.again) return;
    const auto only_in = [&](const Observation& run, const Observation& other) {
      std::vector<Path> names;
      for (const auto& [path, version] : run.files) {
        if (!other.files.contains(path) && LinkStatus(version) &&
            (&run == &runs_.sluice ||
             (!LinkStatus(path) && (&run == &runs_.reference ||
                                    !runs_.sluice.files.contains(path))))) {
          names.push_back(path);
        }
      }
      return names;
    };
    const std::vector<Path> first = only_in(runs_.reference, *runs_.again);
    const std::vector<Path> second = only_in(*runs_.again, runs_.reference);
    std::vector<Path> own = only_in(runs_.sluice, runs_.reference);
    if (first.empty() || first.size() != second.size()) return;
    if (own.size() != first.size()) {
      std::erase_if(own, [&](const Path& path) {
        return runs_.sluice.doubtful_files.contains(path);
      });
    }
    if (own.size() != first.size()) return;
    std::set<std::string> fixed;
    std::ranges::set_intersection(PartsOfNames(first), PartsOfNames(second),
                                  std::inserter(fixed, fixed.end()));
    const FilesByLikeness files = SortByLikeness(runs_.reference, first, fixed);
    own = Partners(files, SortByLikeness(runs_.sluice, own, fixed));
    const std::vector<Path> again =
        Partners(files, SortByLikeness(*runs_.again, second, fixed));
    size_t i = 0;
    for (const Path& path : files | std::views::values) {
      Words ignored = {"the name of " + own[i].string()};
      Add(Difference(path, own[i], ignored, again[i]), ignored);
      paths.erase(path);
      paths.erase(own[i++]);
    }
  }

  // The real file may hold all that the reference writes, with more between,
  // or be one that the run is not known to have touched. That is another
  // process's work if, in private, both builds do the same to the file.
  bool IsAnothersWork(const Path& path) {
    const auto expected = StateAfter(runs_.again, path);
    const auto real = StateAfter(&runs_.sluice, path);
    const bool is_doubtful = runs_.sluice.doubtful_files.contains(path);
    if (!is_doubtful &&
        !(IsThere(expected) && real && real->kind == expected->kind &&
          IsSubsequence(expected->bytes, real->bytes))) {
      return false;
    }
    result_.contested.insert(path);
    const Observation* const alone = runs_.private_sluice;
    if (!alone || alone->outcome.Ending() != runs_.sluice.outcome.Ending())
      return false;
    // The private run starts with the making or the removal undone.
    return is_doubtful ? IsThere(StateAfter(alone, path)) != IsThere(real)
                       : StateAfter(alone, path) == expected;
  }

  const Runs& runs_;
  Comparison& result_;
  Words found_;
};

}  // namespace

void CompareFiles(const Runs& runs, Comparison& result) {
  const Words found = FileComparer(runs, result).Differences();
  result.is_all_contested =
      result.differences.empty() && found.size() == result.contested.size();
  AddSome(found, "file(s)", result.differences);
}

}  // namespace sluice::tools
