// Reads JSON from users' files, and writes it whatever bytes its strings hold.
#ifndef SLUICE_TOOLS_SYSTEM_JSON_H_
#define SLUICE_TOOLS_SYSTEM_JSON_H_

#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <string_view>

namespace sluice::tools {

// What is wrong with a file. The function that opened the file catches it, and
// adds the file's name.
struct BadInput : std::runtime_error {
  using runtime_error::runtime_error;
};

// Takes a byte-order mark and comments. Throws BadInput, which names the field
// in which the syntax fails.
nlohmann::json ParseJson(std::string_view text);

// The message, without the library's code for the error.
std::string CauseOf(const nlohmann::json::exception& error);

// Bytes that are not UTF-8 become U+FFFD. Without `indent` it is one line.
template <typename Json>
std::string Dump(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_SYSTEM_JSON_H_
