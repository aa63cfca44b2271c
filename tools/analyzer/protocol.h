// The analyzer's end of the JSON files that tools/driver/analyzer_client.h
// writes and reads.
#ifndef SLUICE_TOOLS_ANALYZER_PROTOCOL_H_
#define SLUICE_TOOLS_ANALYZER_PROTOCOL_H_

#include <string>

namespace sluice::tools {

// Reads a request, writes the generated files, and then the result. Throws
// std::exception if the request is malformed or a file cannot be written.
void AnswerRequest(const std::string& request_path,
                   const std::string& result_path);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_ANALYZER_PROTOCOL_H_
