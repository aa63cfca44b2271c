// Entries, waits and kernels are generated loop by loop, but compiled file by
// file. This collects them for each unit, and writes its files.
#ifndef SLUICE_ANALYZER_SPLICE_UNIT_CODE_H_
#define SLUICE_ANALYZER_SPLICE_UNIT_CODE_H_

#include <map>
#include <string>
#include <vector>

#include "analyzer/splice/entry.h"

namespace sluice::analyzer {

// By offset: where the source goes on, and the text to put there.
using TextEdits = std::map<unsigned, std::pair<unsigned, std::string>>;

// The bytes [begin, end) of `source`, with the edits made.
std::string Edited(const std::string& source, size_t begin, size_t end,
                   const TextEdits& edits);
// A #line directive, on a line of its own, for the text at `offset`.
std::string LineMarker(const std::string& source, unsigned offset);

struct GeneratedFiles {
  // What to compile in place of the source, and beside it. Both are empty if
  // the unit needs no change.
  std::string host;
  std::string kernels;
  // The text of those and of the headers' copies, by path.
  std::map<std::string, std::string> texts;
};

class ProgramCode {
 public:
  explicit ProgramCode(const Program& program);

  // Text that goes in at the same offset keeps the order of these calls.
  void InsertBefore(const TextRange& at, const std::string& text);
  void InsertAfter(const TextRange& at, const std::string& text);

  // These go inside any text that stands around the same range, or a larger
  // one.
  void InsertAround(const TextRange& at, const std::string& before,
                    const std::string& after);
  void Replace(const TextRange& at, const std::string& text);
  // Whether any of that has changed the text inside the range.
  bool IsEdited(const TextRange& range) const;
  // For the start of the unit's text.
  void Declare(int unit, const std::string& text);

  std::string NewName(int unit, const char* kind);
  void AddEntry(int unit, const Entry& entry);
  SharedKernels& KernelsOf(int unit) { return units_[unit].shared; }
  // Calls to the accessors that give globals' addresses to the code of `unit`.
  GlobalNamer Globals(int unit);

  // The user's files are copied to `folder`, with their #include lines pointing
  // at the copies, and #line keeping their names.
  GeneratedFiles Files(int unit, const std::string& folder,
                       const std::string& abi_header,
                       const Target& target) const;

 private:
  struct UnitCode {
    int names = 0;
    std::string prototypes;
    SharedKernels shared;
    std::string entries;
    SupportNeeds needs;
    VariableSet globals_used;
    VariableSet globals_offered;
  };

  struct Insertion {
    TextRange around;
    std::string text;
  };

  std::string Accessor(const Variable* global) const;
  std::string Rewritten(int file, const std::string& folder) const;

  const Program& program_;
  std::vector<UnitCode> units_;
  // By file and offset.
  std::map<int, std::map<unsigned, std::vector<Insertion>>> insertions_;
  std::vector<Replacement> replacements_;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPLICE_UNIT_CODE_H_
