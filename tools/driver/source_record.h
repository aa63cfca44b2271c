// An object from the wrappers says how it was compiled, and what its loops want
// of other files, so that the link can compile them again together.
//
// The record follows the object's last byte: one line of JSON, and then the
// line "sluice-source 1". An archive keeps it. Any tool that rewrites the
// object drops it, as it should, since the source would no longer give that
// object.
#ifndef SLUICE_TOOLS_DRIVER_SOURCE_RECORD_H_
#define SLUICE_TOOLS_DRIVER_SOURCE_RECORD_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/driver/analyzer_client.h"

namespace sluice::tools {

struct SourceRecord {
  // As the command line had them.
  std::string source;
  std::string language;
  Words flags;
  // From HashOfProgram.
  std::string program;
  // The object is the compiler's own, and has left all to the link.
  bool is_deferred = false;
  LinkSummary summary{};
};

// Whether a link may take such flags from an object. They can start no other
// program and write no file, and they hide no path that the record would show.
bool CanRecord(const Words& flags);

// Of preprocessed text, whatever its files are called.
std::string HashOfProgram(std::string_view preprocessed);

// Removes the file if it fails, since half an object would look up to date to
// make.
absl::Status WriteObject(const Path& object, std::string_view bytes);

// Does nothing unless `object` is an ELF file.
absl::Status AppendRecord(const SourceRecord& record, const Path& object);

// Absent if the object has none, or one that is damaged or of another version.
std::optional<SourceRecord> ReadSourceRecord(std::string_view object);
// Those of all of an archive's members.
std::vector<SourceRecord> FindSourceRecords(std::string_view archive);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_DRIVER_SOURCE_RECORD_H_
