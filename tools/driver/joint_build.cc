#include "tools/driver/joint_build.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tools/driver/build_cache.h"
#include "tools/driver/compile.h"
#include "tools/driver/host_compiler.h"
#include "tools/driver/link.h"
#include "tools/driver/source_record.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

// An object of the link.
struct Part {
  // The place on the line of itself, or of its archive.
  size_t argument;
  Path object;
  // Its name in its archive, or nothing.
  std::string member;
  std::optional<SourceRecord> record;
  bool is_replaced = false;
  // What must follow it on the line.
  Words kernels{};
};
using Parts = std::vector<Part*>;

// What compiling a group gives.
struct NewObjects {
  // One for each of the group, empty if it stays as it is, and then any of
  // kernels.
  Words objects;
  // Whether another link would make the same.
  bool is_lasting = false;
};

constexpr char kCannotOpen[] = "cannot replace its archive's members";

void WarnIfDeferred(const SourceRecord& record, const char* reason) {
  if (!record.is_deferred) return;
  Say(absl::StrCat(
      "warning: ", record.source,
      " is compiled unchanged: under -flto the link rewrites it, and ",
      reason));
}

Words ListMembers(const Path& archive) {
  const auto listed = Run({{"ar", "t", absolute(archive)}});
  return listed.ok()
             ? Words(absl::StrSplit(listed->out, '\n', absl::SkipEmpty()))
             : Words();
}

// Of a unit's flags: those that all units compiled together must share, and the
// rest.
std::pair<Words, Words> SplitFlags(const Words& flags) {
  const auto is_own = [](const std::string& flag) {
    return flag != kFastFlag &&
           HasFlag({flag}, {"-D", "-U", "-I", "-i", "-W", "-w", "-p",
                            "-std=", "-ansi", "-fPI", "-fpi"});
  };
  return {SelectFlags(flags, std::not_fn(is_own)), SelectFlags(flags, is_own)};
}

// Those that have left their rewriting to the link, or have a loop for which
// the others offer all that it lacks, and those others.
Parts ThoseThatGain(const Parts& parts) {
  std::map<std::string, Part*> offered;
  for (Part* part : parts) {
    for (const auto& [name, needs] : part->record->summary.offers)
      offered[name] = part;
  }
  std::set<Part*> chosen;
  for (Part* part : parts) {
    if (part->record->is_deferred) chosen.insert(part);
    for (const LinkSummary::Names& wanted : part->record->summary.wants) {
      Words names(wanted.begin(), wanted.end());
      std::set<Part*> needed = {part};
      size_t next = 0;
      for (; next < names.size() && offered.contains(names[next]); ++next) {
        Part* const other = offered[names[next]];
        needed.insert(other);
        for (const std::string& name :
             other->record->summary.offers.at(names[next])) {
          if (std::ranges::count(names, name) == 0) names.push_back(name);
        }
      }
      if (next == names.size()) chosen.merge(needed);
    }
  }
  // They lie in one array, so this is the line's order.
  return {chosen.begin(), chosen.end()};
}

// The record as it would be had `make` not gone into `folder`.
SourceRecord FromFolder(SourceRecord record, Path folder) {
  // The prefix map must not match a path that was absolute.
  folder /= ".";
  record.source = folder / record.source;
  Words& flags = record.flags;
  for (size_t i = 0; i < flags.size(); ++i) {
    if (TakesValue(flags[i])) {
      if (HasFlag({flags[i++]}, {"-I", "-i"})) flags[i] = folder / flags[i];
    } else if (flags[i].starts_with("-I")) {
      flags[i] = "-I" + (folder / flags[i].substr(2)).string();
    }
  }
  flags.push_back("-fmacro-prefix-map=" + (folder / "").string() + "=");
  return record;
}

class JointBuild {
 public:
  JointBuild(const CommandLine& line, LinkInputs& inputs, const Path& scratch)
      : line_(line), inputs_(inputs), scratch_(scratch) {}

  absl::StatusOr<std::optional<CommandLine>> Execute(const LinkTracer& trace) {
    for (size_t i = 0; i < line_.arguments.size(); ++i) AddParts(i);
    if (Groups().empty()) return std::nullopt;
    const auto is_member = [](const Part& p) { return !p.member.empty(); };
    if (std::ranges::any_of(parts_, is_member) && !KeepLinkedMembers(trace())) {
      for (const Part& part : parts_) {
        if (is_member(part) && part.record)
          WarnIfDeferred(*part.record, kCannotOpen);
      }
      std::erase_if(parts_, is_member);
    }
    for (const Parts& group : Groups()) SLUICE_TRY(Rebuild(group));
    if (std::ranges::none_of(parts_, &Part::is_replaced)) return std::nullopt;
    return NewLine();
  }

 private:
  Path NewFolder() {
    return MakeFolder(scratch_ / absl::StrCat("joint", folders_++));
  }

  Path FileAt(size_t argument) const {
    return FileOf(line_.arguments[argument], line_);
  }

  // Whether the members that the linker takes from it can stand in its place.
  bool CanOpen(const Path& archive) const {
    const auto names_it = [&](const Argument& argument) {
      return FileOf(argument, line_).filename() == archive.filename();
    };
    return std::ranges::count_if(line_.arguments, names_it) == 1 &&
           !HasFlag(LinkerWords(line_), {"--start-group", "-start-group", "-(",
                                         "--exclude-libs", "-exclude-libs"});
  }

  void AddParts(size_t argument) {
    const Path file = FileAt(argument);
    const LinkInputs::Input& input = inputs_.Of(file);
    std::vector<SourceRecord> records = input.records;
    if (!input.is_archive) {
      parts_.push_back(
          {argument, file, "",
           records.empty() ? std::nullopt : std::optional(records[0])});
      return;
    }
    for (const std::string& member :
         input.is_thin ? ListMembers(file) : Words())
      std::ranges::copy(inputs_.Of(member).records,
                        std::back_inserter(records));
    if (records.empty() || (!input.is_thin && AddMembers(argument))) return;
    for (const SourceRecord& record : records)
      WarnIfDeferred(record, kCannotOpen);
  }

  bool AddMembers(size_t argument) {
    const Path archive = FileAt(argument);
    if (!CanOpen(archive)) return false;
    const Path folder = NewFolder();
    const Words names = ListMembers(archive);
    const auto opened =
        RunOk({.words = {"ar", "x", absolute(archive)}, .folder = folder});
    // Two members may have one name.
    if (!opened.ok() || names.size() != ListFolder(folder).size()) {
      return false;
    }
    for (const std::string& name : names) {
      parts_.push_back({argument, folder / name, name,
                        ReadSourceRecord(ReadFileOrEmpty(folder / name))});
    }
    return true;
  }

  // Leaves each archive with the members that the linker takes, in its order.
  // A function that one of those defines can come from nowhere else. Gives
  // whether that is the line's order too, since lld may go back to an archive.
  bool KeepLinkedMembers(std::string trace) {
    if (trace.empty()) return false;
    trace.insert(0, "\n");
    const auto place = [&](const Part& part) -> size_t {
      if (part.member.empty())
        return trace.find(absl::StrCat("\n", part.object.string(), "\n"));
      const std::string archive = FileAt(part.argument).filename();
      return std::min(
          trace.find(absl::StrCat(archive, ")", part.member, "\n")),
          trace.find(absl::StrCat(archive, "(", part.member, ")\n")));
    };
    std::erase_if(parts_, [&](const Part& part) {
      return !part.member.empty() && place(part) == std::string::npos;
    });
    std::ranges::sort(parts_, {}, [&](const Part& part) {
      return std::pair(part.argument, place(part));
    });
    std::vector<size_t> places;
    for (const Part& part : parts_) {
      if (!part.object.empty() && place(part) != std::string::npos)
        places.push_back(place(part));
    }
    return std::ranges::is_sorted(places);
  }

  // The objects that gain, in sets that share their flags.
  std::vector<Parts> Groups() {
    // A program may replace a shared library's functions, and so may the
    // linker.
    const bool is_each_alone =
        RedirectsCalls(line_) || IsShared(line_.Of(Argument::Kind::kLinkFlag));
    std::map<std::pair<Words, size_t>, Parts> by_flags;
    for (size_t i = 0; i < parts_.size(); ++i) {
      if (!parts_[i].record) continue;
      by_flags[{SplitFlags(parts_[i].record->flags).first,
                is_each_alone ? i : 0}]
          .push_back(&parts_[i]);
    }
    std::vector<Parts> groups;
    for (const auto& [flags, parts] : by_flags) {
      if (Parts chosen = ThoseThatGain(parts); !chosen.empty())
        groups.push_back(std::move(chosen));
    }
    return groups;
  }

  // The unit that gives the same program as the part was compiled from.
  std::optional<Unit> FindSource(const Part& part, const Words& compiler,
                                 const Path& stem) const {
    const SourceRecord& recorded = *part.record;
    for (const Path& folder : {Path(), FileAt(part.argument).parent_path()}) {
      const SourceRecord record =
          folder.empty() ? recorded : FromFolder(recorded, folder);
      const Path text = stem.string() + ".found";
      if (!IsFile(record.source) ||
          !HostCompiler(compiler, record.flags, record.language, stem)
               .Preprocess(record.source, text)
               .ok() ||
          HashOfProgram(ReadFileOrEmpty(text)) != record.program) {
        continue;
      }
      Words flags = SplitFlags(record.flags).second;
      if (!folder.empty()) flags.push_back(record.flags.back());
      return Unit{
          record.source, record.language, stem.string() + ".o", {}, flags};
    }
    return std::nullopt;
  }

  absl::StatusOr<NewObjects> CompileGroup(const Parts& group,
                                          CompileOptions options) {
    options.scratch = NewFolder();
    std::vector<Unit> units;
    Words objects(group.size());
    std::vector<size_t> places;
    for (size_t i = 0; i < group.size(); ++i) {
      const Part& part = *group[i];
      const std::optional<Unit> unit =
          FindSource(part, options.compilers.For(part.record->language),
                     options.scratch / absl::StrCat("part", i));
      if (!unit) {
        WarnIfDeferred(*part.record,
                       "cannot find that source with the same text");
        continue;
      }
      units.push_back(*unit);
      places.push_back(i);
    }
    SLUICE_ASSIGN(const auto compiled, Compile(units, options));
    // Other objects printed their warnings when they were first compiled.
    if (group.front()->record->is_deferred) {
      for (const std::string& warning : compiled.warnings) Say(warning);
    }
    for (size_t k = 0; k < units.size(); ++k)
      objects[places[k]] = ReadFileOrEmpty(units[k].object);
    for (const Path kernels : compiled.kernels)
      objects.push_back(ReadFileOrEmpty(kernels));
    return NewObjects{std::move(objects), units.size() == group.size() &&
                                              compiled.warnings.empty()};
  }

  absl::Status Rebuild(const Parts& group) {
    const Words flags = SplitFlags(group.front()->record->flags).first;
    CompileOptions options = {.flags = flags,
                              .stage = CompileOptions::Stage::kAgain};
    std::string identity;
    for (const Part* part : group) {
      const bool is_cxx = part->record->language != "c";
      const auto compiler = FindCompiler(is_cxx);
      if (!compiler.ok()) return absl::OkStatus();
      (is_cxx ? options.compilers.cxx : options.compilers.c) = *compiler;
      identity += Hash(ReadFileOrEmpty(part->object));
    }
    const BuildCache cache = BuildCache::FromEnvironment();
    const std::string key =
        Hash(identity +
             BuildCache::ObjectSetting(
                 Join({options.compilers.c, options.compilers.cxx}), flags));
    std::optional<Words> objects = cache.FindObjects(key);
    if (!objects) {
      auto made = CompileGroup(group, options);
      // The objects that the line names will do.
      if (!made.ok())
        return absl::IsCancelled(made.status()) ? made.status()
                                                : absl::OkStatus();
      if (made->is_lasting) cache.StoreObjects(key, made->objects);
      cache.Evict();
      objects = std::move(made->objects);
    }
    const Path folder = NewFolder();
    for (size_t i = 0; i < objects->size(); ++i) {
      if ((*objects)[i].empty()) continue;
      const Path file = folder / absl::StrCat(i, ".o");
      SLUICE_TRY(WriteFile(file, (*objects)[i]));
      Part& part = *group[std::min(i, group.size() - 1)];
      part.is_replaced = true;
      if (i < group.size()) {
        part.object = file;
      } else {
        part.kernels.push_back(file);
      }
    }
    return absl::OkStatus();
  }

  CommandLine NewLine() const {
    CommandLine line = line_;
    line.arguments.clear();
    for (size_t i = 0; i < line_.arguments.size(); ++i) {
      Words objects;
      bool has_changed = false;
      for (const Part& part : parts_) {
        if (part.argument != i) continue;
        objects = Join({objects, {part.object}, part.kernels});
        has_changed |= part.is_replaced;
      }
      if (!has_changed) line.arguments.push_back(line_.arguments[i]);
      for (const std::string& object : has_changed ? objects : Words())
        line.arguments.push_back({Argument::Kind::kOtherInput, {object}});
    }
    return line;
  }

  const CommandLine& line_;
  LinkInputs& inputs_;
  const Path& scratch_;
  std::vector<Part> parts_;
  int folders_ = 0;
};

}  // namespace

absl::StatusOr<std::optional<CommandLine>> BuildJointly(const CommandLine& line,
                                                        LinkInputs& inputs,
                                                        const LinkTracer& trace,
                                                        const Path& scratch) {
  return JointBuild(line, inputs, scratch).Execute(trace);
}

}  // namespace sluice::tools
