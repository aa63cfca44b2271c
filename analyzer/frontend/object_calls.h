// Whether a compiler folds a math call can depend on its inlining, which the
// source does not show. This reads the answer from the reference's object code:
// for each doubt (folding.h), whether the call still reaches libm.
#ifndef SLUICE_ANALYZER_FRONTEND_OBJECT_CALLS_H_
#define SLUICE_ANALYZER_FRONTEND_OBJECT_CALLS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "analyzer/ir/program.h"

namespace sluice::analyzer {

// Two builds of one source, each with -g1 and -ffunction-sections: without
// optimisation, which shows every call path, and with the user's flags.
struct ObjectPair {
  std::string plain;
  std::string optimised;
};

struct Survival {
  enum class Kind : uint8_t {
    kAll,     // On every call path, the calls reach libm.
    kPaired,  // On every call path they are calls to sincos.
    kOther,
  };
  Kind kind = Kind::kAll;
  // Equal for two sources that differ only by text within their lines, if the
  // compiler has kept the same calls of both.
  std::string signature;
};

// One for each doubt. Calls through `files` count, by their canonical paths.
absl::StatusOr<std::vector<Survival>> FindSurvivors(
    const ObjectPair& objects, const std::vector<Doubt>& doubts,
    const std::vector<std::string>& files);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_FRONTEND_OBJECT_CALLS_H_
