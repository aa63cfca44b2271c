// The daemon must know a function's parameters, and whether its calls may
// overlap, before it serves it. This finds that out from the source.
#ifndef SLUICE_ANALYZER_API_SERVICE_H_
#define SLUICE_ANALYZER_API_SERVICE_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "analyzer/analysis/shared_state.h"
#include "analyzer/frontend/frontend.h"

namespace sluice::analyzer {

struct ServiceReport {
  struct Entry {
    Signature signature;
    WrittenState written;
  };

  // As ParseUnit gives them.
  std::vector<absl::Status> units;
  std::vector<Entry> functions;
};

// Describes each function that the sources define under one of the names.
ServiceReport DescribeFunctions(const std::vector<UnitSource>& sources,
                                const std::vector<std::string>& names);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_API_SERVICE_H_
