// Collects what is generated for the units, and writes their files.
#ifndef SLUICE_ANALYZER_CODEGEN_UNIT_CODE_H_
#define SLUICE_ANALYZER_CODEGEN_UNIT_CODE_H_

#include <map>
#include <string>
#include <vector>

#include "analyzer/codegen/entry.h"

namespace sluice::analyzer {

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
  // A unit's tag sets its symbols apart from those of any other that it may be
  // linked with.
  ProgramCode(const Program& program, std::vector<std::string> tags);

  // Text that goes in at the same offset keeps the order of these calls.
  void InsertBefore(const TextRange& at, const std::string& text);
  void InsertAfter(const TextRange& at, const std::string& text);

  std::string NewName(int unit, const char* kind);
  void AddEntry(int unit, const Entry& entry);
  // Calls to the accessors that give globals' addresses to the code of `unit`.
  GlobalNamer Globals(int unit);

  // The user's files are copied to `folder`, with their #include lines pointing
  // at the copies, and #line keeping their names.
  GeneratedFiles Files(int unit, const std::string& folder,
                       const std::string& abi_header,
                       const Target& target) const;

 private:
  struct UnitCode {
    std::string tag;
    int names = 0;
    std::string prototypes;
    std::string kernels;
    VariableSet globals_used;
    VariableSet globals_offered;
  };

  std::string Accessor(const Variable* global) const;
  std::string Rewritten(int file, const std::string& folder) const;

  const Program& program_;
  std::vector<UnitCode> units_;
  std::map<int, std::map<unsigned, std::string>> insertions_;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_CODEGEN_UNIT_CODE_H_
