#include "analyzer/splice/unit_code.h"

#include <algorithm>
#include <string_view>

#include "analyzer/emit/support.h"
#include "analyzer/guard/size_test.h"
#include "analyzer/speculation/carried_bitcode.h"
#include "analyzer/splice/cxx_support.h"
#include "analyzer/splice/visits.h"

namespace sluice::analyzer {
namespace {

using absl::StrAppend;
using absl::StrCat;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr const char* kHidden = "__attribute__((__visibility__(\"hidden\"))) ";

std::string CopyPath(const std::string& folder, int file) {
  return StrCat(folder, "/header", file, ".h");
}

}  // namespace

std::string Edited(const std::string& source, size_t begin, size_t end,
                   const TextEdits& edits) {
  std::string text;
  for (const auto& [offset, edit] : edits) {
    StrAppend(&text, source.substr(begin, offset - begin), edit.second);
    begin = edit.first;
  }
  return text + source.substr(begin, end - begin);
}

std::string LineMarker(const std::string& source, unsigned offset) {
  return StrCat("\n#line ",
                1 + std::count(source.begin(), source.begin() + offset, '\n'),
                "\n");
}

ProgramCode::ProgramCode(const Program& program)
    : program_(program), units_(program.units.size()) {}

void ProgramCode::InsertBefore(const TextRange& at, const std::string& text) {
  std::string& inserted =
      insertions_[at.file][at.begin].emplace_back(at, text).text;
  // A #pragma must still start its line.
  const std::string& source = program_.files[at.file].text;
  if (source[at.begin] == '#') inserted += LineMarker(source, at.begin);
}

void ProgramCode::InsertAfter(const TextRange& at, const std::string& text) {
  insertions_[at.file][at.end].push_back({at, text});
}

void ProgramCode::InsertAround(const TextRange& at, const std::string& before,
                               const std::string& after) {
  InsertBefore(at, before);
  std::vector<Insertion>& list = insertions_[at.file][at.end];
  const auto outer = std::ranges::find_if(list, [&](const Insertion& other) {
    return other.around.begin <= at.begin || other.around.begin == at.end;
  });
  list.insert(outer, {at, after});
}

void ProgramCode::Replace(const TextRange& at, const std::string& text) {
  insertions_[at.file];
  replacements_.push_back({at, text});
}

bool ProgramCode::IsEdited(const TextRange& range) const {
  const auto overlaps = [&](const TextRange& other) {
    return other.file == range.file && other.begin < range.end &&
           other.end > range.begin;
  };
  const auto is_inside = [&](const Insertion& insertion) {
    const TextRange& around = insertion.around;
    return overlaps(around) &&
           (around.begin > range.begin || around.end < range.end);
  };
  const SourceFile& file = program_.files[range.file];
  if (std::ranges::any_of(file.replacements, overlaps, &Replacement::range) ||
      std::ranges::any_of(replacements_, overlaps, &Replacement::range)) {
    return true;
  }
  const auto found = insertions_.find(range.file);
  return found != insertions_.end() &&
         std::any_of(found->second.lower_bound(range.begin),
                     found->second.upper_bound(range.end), [&](const auto& at) {
                       return std::ranges::any_of(at.second, is_inside);
                     });
}

void ProgramCode::Declare(int unit, const std::string& text) {
  units_[unit].prototypes += text;
}

std::string ProgramCode::NewName(int unit, const char* kind) {
  return StrCat("sluice_", program_.units[unit].tag, "_", kind, "_",
                units_[unit].names++);
}

void ProgramCode::AddEntry(int unit, const Entry& entry) {
  StrAppend(&units_[unit].prototypes, kHidden, entry.prototype, ";\n");
  units_[unit].entries += entry.code;
  units_[unit].needs.Add(entry.needs);
}

std::string ProgramCode::Accessor(const Variable* global) const {
  return StrCat("sluice_", program_.units[global->unit].tag, "_global_",
                global->id);
}

GlobalNamer ProgramCode::Globals(int unit) {
  return [this, unit](const Variable* global) {
    units_[unit].globals_used.insert(global);
    units_[global->unit].globals_offered.insert(global);
    return Accessor(global) + "()";
  };
}

std::string ProgramCode::Rewritten(int file, const std::string& folder) const {
  const SourceFile& source = program_.files[file];
  TextEdits edits;
  if (insertions_.contains(file)) {
    for (const auto& [offset, list] : insertions_.at(file)) {
      edits[offset].first = offset;
      for (const Insertion& insertion : list)
        edits[offset].second += insertion.text;
    }
  }
  for (const Inclusion& inclusion : source.inclusions) {
    std::string path = program_.files[inclusion.target].original;
    if (path.empty()) path = CopyPath(folder, inclusion.target);
    edits[inclusion.text.begin] = {inclusion.text.end, "\"" + path + "\""};
  }
  for (const auto* list : {&source.replacements, &replacements_}) {
    for (const auto& [range, text] : *list) {
      if (range.file != file) continue;
      edits[range.begin].first = range.end;
      edits[range.begin].second += text;
    }
  }
  const size_t begin =
      source.text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  return StrCat("#line 1 ", CString(source.name), "\n",
                Edited(source.text, begin, source.text.size(), edits), "\n\n");
}

GeneratedFiles ProgramCode::Files(int unit, const std::string& folder,
                                  const std::string& abi_header,
                                  const Target& target) const {
  const UnitCode& code = units_[unit];
  const bool is_edited =
      std::ranges::any_of(insertions_, [&](const auto& file) {
        return program_.files[file.first].unit == unit;
      });
  const Unit& source = program_.units[unit];
  if (!is_edited && code.globals_offered.empty() && source.bitcode.empty())
    return {};

  GeneratedFiles files = {folder + (source.is_cxx ? "/host.cc" : "/host.c"),
                          folder + "/kernels.c",
                          {}};

  for (const auto& file : program_.files) {
    if (file.unit != unit) continue;
    for (const Inclusion& inclusion : file.inclusions) {
      files.texts.emplace(CopyPath(folder, inclusion.target),
                          Rewritten(inclusion.target, folder));
    }
  }
  const std::string abi = StrCat("#include \"", abi_header, "\"\n");
  std::string accessors;
  for (const Variable* global : code.globals_used) {
    StrAppend(&accessors, kHidden, "char *", Accessor(global), "(void);\n");
  }
  const auto with_c_linkage = [&](const std::string& text) {
    return source.is_cxx ? StrCat("extern \"C\" {\n", text, "}\n") : text;
  };
  std::string offered;
  for (const Variable* global : code.globals_offered) {
    if (!global->is_cxx) StrAppend(&offered, "#undef ", global->name, "\n");
    StrAppend(&offered, kHidden, "char *", Accessor(global), "(void) { return ",
              SourceText(global), "; }\n");
  }
  std::string carrier;
  if (!source.bitcode.empty()) {
    const std::string path = folder + "/tasks.bin";
    const std::string marker = StrCat("sluice_", source.tag, "_linked");
    files.texts[path] = RecordOfBitcode(source.bitcode, marker);
    offered += AddressTableText(source);
    carrier = TextToCarry(path, marker);
  }
  files.texts[files.host] = StrCat(abi, source.is_cxx ? kCxxSupport : "",
                                   with_c_linkage(accessors + code.prototypes),
                                   Rewritten(source.main_file, folder),
                                   source.epilogue, with_c_linkage(offered));
  const std::string kernels =
      StrCat(code.shared.Text(), accessors, "\n", code.entries);
  files.texts[files.kernels] =
      StrCat(abi, SupportFor(target, code.needs), kernels, carrier);
  return files;
}

}  // namespace sluice::analyzer
