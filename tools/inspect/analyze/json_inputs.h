// Reads the JSON files that `sluice analyze` takes. Errors name the file, the
// place in it and the cause.
#ifndef SLUICE_TOOLS_INSPECT_ANALYZE_JSON_INPUTS_H_
#define SLUICE_TOOLS_INSPECT_ANALYZE_JSON_INPUTS_H_

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/system/process.h"

namespace sluice::tools {

// A file and how to compile it, with paths that hold in our working folder.
struct Source {
  std::string path;
  // "c" or "c++".
  std::string language;
  Words flags;
};

// The C and C++ files of a compile_commands.json, or of the one in a folder,
// each with its first command.
absl::StatusOr<std::vector<Source>> ReadCompileCommands(Path path);

// Each op's place, and its time over the run that wrote the record, as the
// analyzer's "timings".
absl::StatusOr<nlohmann::json> ReadTimings(const Path& path);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_INSPECT_ANALYZE_JSON_INPUTS_H_
