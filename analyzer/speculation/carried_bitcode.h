// An object file carries its unit's bitcode to the link, in a section that the
// linker drops. This header does not show LLVM.
//
// The section holds one record for each unit, as after `ld -r`: the line
// "sluice-tasks 1 SIZE MARKER", and SIZE bytes of bitcode. A record of another
// version is skipped, which costs only speed. MARKER is a symbol that the
// object defines, and so tells whether the linker has taken it from its
// archive.
#ifndef SLUICE_ANALYZER_SPECULATION_CARRIED_BITCODE_H_
#define SLUICE_ANALYZER_SPECULATION_CARRIED_BITCODE_H_

#include <set>
#include <string>
#include <vector>

namespace sluice::analyzer {

// The prefix of each speculative loop's symbol.
inline constexpr char kLoopSymbol[] = "sluice_loop_";

std::string RecordOfBitcode(const std::string& bitcode,
                            const std::string& marker);
// C text that puts the record in that file into the object.
std::string TextToCarry(const std::string& path, const std::string& marker);

struct CarriedBitcode {
  struct Unit {
    std::string bitcode;
    // Empty if the object is sure to be linked.
    std::string marker;
    // Its object's weak symbols, which `objcopy` may have made so.
    std::set<std::string, std::less<>> weak;
  };

  std::vector<Unit> units;
  // Those that the objects refer to.
  std::set<std::string> loops;
  // Whether one of them defines malloc or free, which tasks would bypass.
  bool has_allocator = false;
};

// Reads objects and archives, and passes over any other file.
CarriedBitcode ReadCarriedBitcode(const std::vector<std::string>& paths);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_SPECULATION_CARRIED_BITCODE_H_
