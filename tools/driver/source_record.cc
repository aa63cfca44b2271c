#include "tools/driver/source_record.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tools/driver/command_line.h"
#include "tools/system/json.h"

namespace sluice::tools {

constexpr std::string_view kRecordEnd = "\nsluice-source 1\n";

bool CanRecord(const Words& flags) {
  for (size_t i = 0; i < flags.size(); ++i) {
    const std::string& flag = flags[i];
    const bool is_known = HasFlag(
        {flag}, {"-D", "-U", "-I", "-O", "-W", "-f", "-g", "-m",
                 "-std=", "-isystem", "-iquote", "-idirafter", "-include",
                 "-pedantic", "-pthread", "-pipe", "-ansi", "-w"});
    const bool reaches_out =
        HasFlag({flag}, {"-Wa,", "-Wl,", "-Wp,", "-wrapper", "-fplugin",
                         "-fpass-plugin", "-fdump", "-fopt-info", "-fmodule",
                         "-fprofile", "-gcc", "-gen", "-mllvm", "-module",
                         "-working"}) ||
        IsPrefixMap(flag) ||
        (flag.starts_with("-f") && absl::StrContains(flag, "/"));
    if (!is_known || reaches_out) return false;
    if (!TakesValue(flag)) continue;
    ++i;
    if (i == flags.size() || flags[i].starts_with('@')) return false;
  }
  return true;
}

std::string HashOfProgram(std::string_view preprocessed) {
  std::string text;
  for (const absl::string_view line : absl::StrSplit(
           absl::string_view(preprocessed.data(), preprocessed.size()), '\n')) {
    if (!absl::StartsWith(line, "# ")) absl::StrAppend(&text, line, "\n");
  }
  return Hash(text);
}

absl::Status WriteObject(const Path& object, std::string_view bytes) {
  const absl::Status status = WriteFile(object, std::string(bytes));
  if (!status.ok() && IsFile(object)) std::remove(object.c_str());
  return status;
}

absl::Status AppendRecord(const SourceRecord& record, const Path& object) {
  if (!IsFile(object)) return absl::OkStatus();
  const std::string bytes = ReadFileOrEmpty(object);
  if (!bytes.starts_with("\177ELF")) return absl::OkStatus();
  const nlohmann::ordered_json json = {
      {"source", record.source},        {"language", record.language},
      {"flags", record.flags},          {"program", record.program},
      {"deferred", record.is_deferred}, {"wants", record.summary.wants},
      {"offers", record.summary.offers}};
  return WriteObject(object,
                     bytes + "\n" + Dump(json) + std::string(kRecordEnd));
}

std::optional<SourceRecord> ReadSourceRecord(std::string_view object) {
  if (!object.ends_with(kRecordEnd)) return std::nullopt;
  object.remove_suffix(kRecordEnd.size());
  try {
    const auto json =
        nlohmann::json::parse(object.substr(object.rfind('\n') + 1));
    SourceRecord record = {
        json.at("source"),   json.at("language"),
        json.at("flags"),    json.at("program"),
        json.at("deferred"), {json.at("wants"), json.at("offers")}};
    const bool is_sound =
        CanRecord(record.flags) &&
        (record.language == "c" || record.language == "c++") &&
        record.source.find_first_of("-@") != 0;
    return is_sound ? std::optional(std::move(record)) : std::nullopt;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

std::vector<SourceRecord> FindSourceRecords(std::string_view archive) {
  std::vector<SourceRecord> records;
  for (size_t end = 0; (end = archive.find(kRecordEnd, end)) != archive.npos;) {
    end += kRecordEnd.size();
    if (auto record = ReadSourceRecord(archive.substr(0, end)))
      records.push_back(*std::move(record));
  }
  return records;
}

}  // namespace sluice::tools
