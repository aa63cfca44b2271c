#include "analyzer/speculation/carried_bitcode.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "llvm/Object/Archive.h"
#include "llvm/Object/ObjectFile.h"

namespace sluice::analyzer {
namespace {

constexpr char kSection[] = ".sluice_tasks";
constexpr char kRecordName[] = "sluice-tasks";
constexpr char kRecordVersion[] = "1";

template <typename T>
T OrEmpty(llvm::Expected<T> value) {
  return llvm::expectedToOptional(std::move(value)).value_or(T());
}

void ReadRecords(llvm::StringRef records, bool is_member,
                 CarriedBitcode::Unit unit, CarriedBitcode& found) {
  while (records.starts_with(kRecordName)) {
    const auto [line, rest] = records.split('\n');
    llvm::SmallVector<llvm::StringRef, 4> words;
    line.split(words, ' ');
    size_t size = 0;
    if (words.size() < 4 || words[2].getAsInteger(10, size) ||
        size > rest.size())
      return;
    unit.bitcode = rest.take_front(size);
    if (is_member) unit.marker = words[3];
    if (words[1] == kRecordVersion) found.units.push_back(unit);
    records = rest.drop_front(size);
  }
}

void ReadBinary(const llvm::object::Binary& binary, bool is_member,
                CarriedBitcode& found) {
  if (const auto* archive = llvm::dyn_cast<llvm::object::Archive>(&binary)) {
    llvm::Error error = llvm::Error::success();
    for (const llvm::object::Archive::Child& child : archive->children(error)) {
      if (const auto member = llvm::expectedToOptional(child.getAsBinary()))
        ReadBinary(**member, true, found);
    }
    llvm::consumeError(std::move(error));
  }
  const auto* object = llvm::dyn_cast<llvm::object::ObjectFile>(&binary);
  if (object == nullptr || !object->isRelocatableObject()) return;
  CarriedBitcode::Unit unit;
  for (const llvm::object::SymbolRef& symbol : object->symbols()) {
    const llvm::StringRef name = OrEmpty(symbol.getName());
    const uint32_t flags = OrEmpty(symbol.getFlags());
    if ((flags & llvm::object::SymbolRef::SF_Undefined) != 0) {
      if (name.starts_with(kLoopSymbol)) found.loops.insert(name.str());
    } else if ((flags & llvm::object::SymbolRef::SF_Global) != 0) {
      found.has_allocator |= name == "malloc" || name == "free";
      if ((flags & llvm::object::SymbolRef::SF_Weak) != 0)
        unit.weak.insert(name.str());
    }
  }
  for (const llvm::object::SectionRef& section : object->sections()) {
    if (OrEmpty(section.getName()) == kSection)
      ReadRecords(OrEmpty(section.getContents()), is_member, unit, found);
  }
}

}  // namespace

std::string RecordOfBitcode(const std::string& bitcode,
                            const std::string& marker) {
  return absl::StrCat(kRecordName, " ", kRecordVersion, " ", bitcode.size(),
                      " ", marker, "\n", bitcode);
}

std::string TextToCarry(const std::string& path, const std::string& marker) {
  std::string escaped;
  for (const unsigned char c : path) {
    absl::StrAppend(&escaped, "\\\\", c / 64, c / 8 % 8, c % 8);
  }
  return absl::StrCat("__attribute__((__visibility__(\"hidden\"))) const char ",
                      marker, " = 0;\n__asm__(\".pushsection ", kSection,
                      R"(,\"e\"\n.incbin \")", escaped,
                      "\\\"\\n.popsection\");\n");
}

CarriedBitcode ReadCarriedBitcode(const std::vector<std::string>& paths) {
  CarriedBitcode found;
  for (const std::string& path : paths) {
    if (const auto file =
            llvm::expectedToOptional(llvm::object::createBinary(path)))
      ReadBinary(*file->getBinary(), false, found);
  }
  // The linker prefers an object's definition to an archive's.
  std::ranges::stable_partition(
      found.units, [](const auto& unit) { return unit.marker.empty(); });
  return found;
}

}  // namespace sluice::analyzer
