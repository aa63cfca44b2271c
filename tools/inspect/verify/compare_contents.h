// How two versions of some output, a file or a block of memory differ. Each
// function returns words that follow the thing's name, or nothing if they
// agree.
#ifndef SLUICE_TOOLS_INSPECT_VERIFY_COMPARE_CONTENTS_H_
#define SLUICE_TOOLS_INSPECT_VERIFY_COMPARE_CONTENTS_H_

#include <string>

#include "tools/inspect/verify/observation.h"

namespace sluice::tools {

// How many files, static arrays or heap blocks that differ are named.
inline constexpr size_t kNamedOfAKind = 3;

// Two values on lines of their own, each named for its build.
std::string Sides(const std::string& reference, const std::string& sluice);

// What one run left.
struct Version {
  const Observation& run;
  const std::string& bytes;
};

// Compares as binary data. `again` may be null. If not, 8-byte words in which
// it differs from the reference are left out.
std::string CompareBytes(const Version& reference, const Version& sluice,
                         const std::string* again);

// Compares by line, unless it is binary. What `again` leaves out is added to
// `ignored`, under `name`.
std::string CompareContents(const Version& reference, const Version& sluice,
                            const std::string* again, const std::string& name,
                            Words& ignored);

// Adds the first few of `found` to `differences`, and a count of the other
// `things`.
void AddSome(const Words& found, const std::string& things, Words& differences);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_INSPECT_VERIFY_COMPARE_CONTENTS_H_
