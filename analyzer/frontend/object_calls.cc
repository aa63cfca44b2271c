#include "analyzer/frontend/object_calls.h"

#include <algorithm>
#include <compare>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "analyzer/frontend/host_view.h"
#include "llvm/DebugInfo/DWARF/DWARFContext.h"
#include "llvm/Object/ELFObjectFile.h"

namespace sluice::analyzer {
namespace {

namespace object = llvm::object;

constexpr size_t kMostPaths = 20'000;

struct Frame {
  // An index into the user's files.
  int file = 0;
  int line = 0;
  int column = 0;
  auto operator<=>(const Frame&) const = default;
};

// The calls in the user's files that lead to a call, outermost first. Inlined
// ones count like the others.
using CallPath = std::vector<Frame>;
using CallPaths = std::multiset<CallPath>;

// One name for a function's code, whichever sections its hot and cold parts
// are in. Empty for data.
std::string FunctionOf(const object::SectionRef& section) {
  llvm::StringRef name = llvm::cantFail(section.getName());
  if (!section.isText()) return "";
  for (const char* prefix : {".text", ".unlikely.", ".startup.", ".hot.", "."})
    name.consume_front(prefix);
  name.consume_back(".cold");
  return "." + name.str();
}

// Every function starts at zero in its own section. Debug information tells
// them apart only once they have addresses.
class Placement : public llvm::LoadedObjectInfoHelper<Placement> {
 public:
  static uint64_t StartOf(const object::SectionRef& section) {
    return section.isText() ? section.getIndex() << 32 : 0;
  }
  uint64_t getSectionLoadAddress(
      const object::SectionRef& section) const override {
    return StartOf(section);
  }
};

class CallGraph {
 public:
  CallGraph(const object::ObjectFile& file,
            const std::vector<std::string>& sources)
      : file_(file),
        sources_(sources),
        dwarf_(llvm::DWARFContext::create(
            file, llvm::DWARFContext::ProcessDebugRelocations::Process,
            &placement_)) {
    for (const object::SectionRef& section : file.sections()) {
      const auto target = llvm::cantFail(section.getRelocatedSection());
      if (target == file.section_end()) continue;
      for (const object::RelocationRef& relocation : section.relocations())
        Add(*target, relocation);
    }
    for (const object::SymbolRef& symbol : file.symbols()) {
      const uint32_t flags = llvm::cantFail(symbol.getFlags());
      if ((flags & object::SymbolRef::SF_Global) != 0 &&
          (flags & object::SymbolRef::SF_Weak) == 0) {
        roots_.insert(NodeOf(symbol));
      }
    }
  }

  // The paths from the program's entry points to a function of libm. False if
  // there are too many.
  bool PathsTo(const std::string& function, CallPaths& paths) {
    std::set<std::string> open;
    size_t steps = 0;
    Climb(function, {}, open, steps, paths);
    return steps <= kMostPaths;
  }

 private:
  struct Reference {
    std::string caller;
    object::SectionedAddress address;
  };

  std::string NodeOf(const object::SymbolRef& symbol) const {
    const auto section = llvm::cantFail(symbol.getSection());
    return section == file_.section_end()
               ? llvm::cantFail(symbol.getName()).str()
               : FunctionOf(*section);
  }

  void Add(const object::SectionRef& from,
           const object::RelocationRef& relocation) {
    if (relocation.getSymbol() == file_.symbol_end()) return;
    const std::string callee = NodeOf(*relocation.getSymbol());
    if (from.isText()) {
      callers_[callee].push_back(
          {FunctionOf(from),
           {Placement::StartOf(from) + relocation.getOffset(),
            from.getIndex()}});
      return;
    }
    // A table of virtual functions or constructors. One for a switch points
    // into the middle of its function.
    const bool is_loaded =
        (object::ELFSectionRef(from).getFlags() & llvm::ELF::SHF_WRITE) != 0;
    if (is_loaded &&
        llvm::cantFail(object::ELFRelocationRef(relocation).getAddend()) == 0) {
      roots_.insert(callee);
    }
  }

  // Adds the innermost first.
  void AddFrames(llvm::DWARFUnit& unit, const object::SectionedAddress& address,
                 CallPath& path) const {
    const auto* const lines = dwarf_->getLineTableForUnit(&unit);
    if (lines == nullptr) return;
    const uint32_t row = lines->lookupAddress(address);
    if (row == lines->UnknownRowIndex) return;
    uint32_t file = lines->Rows[row].File;
    uint32_t line = lines->Rows[row].Line;
    uint32_t column = lines->Rows[row].Column;
    const auto add = [&] {
      std::string name;
      lines->getFileNameByIndex(
          file, unit.getCompilationDir(),
          llvm::DILineInfoSpecifier::FileLineInfoKind::AbsoluteFilePath, name);
      const auto known = std::ranges::find(sources_, CanonicalPath(name));
      if (known == sources_.end()) return;
      path.push_back({static_cast<int>(known - sources_.begin()),
                      static_cast<int>(line), static_cast<int>(column)});
    };
    add();
    llvm::SmallVector<llvm::DWARFDie, 4> chain;
    unit.getInlinedChainForAddress(address.Address, chain);
    for (const llvm::DWARFDie& function : chain) {
      if (function.isSubprogramDIE()) break;
      uint32_t discriminator = 0;
      function.getCallerFrame(file, line, column, discriminator);
      add();
    }
  }

  const CallPath& PathOf(const object::SectionedAddress& address) {
    const auto [entry, is_new] =
        frames_.try_emplace({address.SectionIndex, address.Address});
    if (!is_new) return entry->second;
    // LLVM's own search goes by a table that it does not relocate.
    for (const auto& unit : dwarf_->compile_units())
      AddFrames(*unit, address, entry->second);
    std::ranges::reverse(entry->second);
    return entry->second;
  }

  void Climb(const std::string& node, const CallPath& below,
             std::set<std::string>& open, size_t& steps, CallPaths& paths) {
    if (++steps > kMostPaths || !open.insert(node).second) return;
    if (!below.empty() && roots_.contains(node)) paths.insert(below);
    for (const auto& [caller, address] : callers_[node]) {
      CallPath path = PathOf(address);
      path.insert(path.end(), below.begin(), below.end());
      Climb(caller, path, open, steps, paths);
    }
    open.erase(node);
  }

  const object::ObjectFile& file_;
  const std::vector<std::string>& sources_;
  const Placement placement_{};
  const std::unique_ptr<llvm::DWARFContext> dwarf_;
  // By callee: a name that starts with a dot, or an undefined symbol.
  std::map<std::string, std::vector<Reference>> callers_;
  std::set<std::string> roots_;
  std::map<std::pair<uint64_t, uint64_t>, CallPath> frames_;
};

// The compiler's own calls, as to the rest of a function that it has inlined
// in part, have frames that the plain build lacks. This drops them, except for
// the last if `keeps_last`.
std::set<CallPath> Within(const CallPaths& paths, const std::set<Frame>& frames,
                          bool keeps_last) {
  std::set<CallPath> kept;
  for (CallPath path : paths) {
    const Frame last = path.back();
    path.pop_back();
    std::erase_if(path, [&](const Frame& f) { return !frames.contains(f); });
    if (keeps_last) path.push_back(last);
    kept.insert(path);
  }
  return kept;
}

std::string LinesOf(const std::set<CallPath>& paths) {
  std::set<std::string> lines;
  for (const CallPath& path : paths) {
    lines.insert(absl::StrJoin(path, ">", [](std::string* to, const Frame& f) {
      absl::StrAppend(to, f.file, ":", f.line);
    }));
  }
  return absl::StrJoin(lines, " ");
}

Survival Judge(const Doubt& doubt, int file, CallGraph& plain,
               CallGraph& optimised) {
  const std::string& function = doubt.site.function;
  CallPaths all;
  CallPaths kept;
  CallPaths pairs;
  if (!plain.PathsTo(function, all) || !optimised.PathsTo(function, kept) ||
      !optimised.PathsTo(function.ends_with('f') ? "sincosf" : "sincos",
                         pairs)) {
    return {Survival::Kind::kOther, ""};
  }
  const auto is_elsewhere = [&](const CallPath& path) {
    return path.back().file != file || path.back().line != doubt.site.line;
  };
  std::erase_if(all, is_elsewhere);
  // GCC merges functions with equal bodies, and their calls then stand on the
  // lines of the one that is kept. Splicing may undo the merge.
  std::set<CallPath> callers;
  for (const CallPath& path : all)
    callers.emplace(path.begin(), path.end() - 1);
  std::set<CallPath> merged;
  for (const CallPath& path : kept) {
    if (is_elsewhere(path) && path.size() > 1 &&
        callers.contains({path.begin(), path.end() - 1})) {
      merged.insert(path);
    }
  }
  std::erase_if(kept, is_elsewhere);
  std::set<Frame> frames;
  std::set<Frame> calls;
  for (const CallPath& path : all) {
    frames.insert(path.begin(), path.end());
    calls.insert(path.back());
  }
  const std::set<CallPath> wanted(all.begin(), all.end());
  const std::set<CallPath> found = Within(kept, frames, true);
  const std::string signature = LinesOf(found) + "; " + LinesOf(merged);
  // Calls in one macro share a place, so one that survives could hide another.
  const bool are_distinct = std::ssize(calls) >= doubt.calls;
  const bool only_pairs = doubt.kind == Doubt::Kind::kPairing;
  if ((only_pairs && pairs.empty()) ||
      (are_distinct && std::ranges::includes(found, wanted)))
    return {Survival::Kind::kAll, signature};
  // A call to sincos stands on the line of either half. One further off is
  // another pair's, which shows nothing about constants here.
  constexpr int kFurthestHalf = 2;
  std::erase_if(pairs, [&](const CallPath& path) {
    return !only_pairs &&
           std::abs(path.back().line - doubt.site.line) > kFurthestHalf;
  });
  if (found.empty() && !all.empty() &&
      std::ranges::includes(Within(pairs, frames, false),
                            Within(all, frames, false))) {
    return {Survival::Kind::kPaired, signature};
  }
  return {Survival::Kind::kOther, signature};
}

}  // namespace

absl::StatusOr<std::vector<Survival>> FindSurvivors(
    const ObjectPair& objects, const std::vector<Doubt>& doubts,
    const std::vector<std::string>& files) {
  std::vector<object::OwningBinary<object::ObjectFile>> binaries;
  for (const std::string& name : {objects.plain, objects.optimised}) {
    auto binary = object::ObjectFile::createObjectFile(name);
    if (!binary) {
      return absl::InvalidArgumentError(
          absl::StrCat(name, ": ", llvm::toString(binary.takeError())));
    }
    binaries.push_back(std::move(*binary));
  }
  CallGraph plain(*binaries[0].getBinary(), files);
  CallGraph optimised(*binaries[1].getBinary(), files);
  std::vector<Survival> survivors;
  survivors.reserve(doubts.size());
  for (const Doubt& doubt : doubts) {
    const auto file = std::ranges::find(files, doubt.site.file) - files.begin();
    survivors.push_back(Judge(doubt, static_cast<int>(file), plain, optimised));
  }
  return survivors;
}

}  // namespace sluice::analyzer
