#include "tools/plan/graph_input.h"

#include "absl/strings/str_cat.h"
#include "placement/plan/repetition.h"
#include "tools/plan/formats.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

// An ONNX model starts with the tag of its IR version or, lacking that, of its
// producer or its graph.
bool IsOnnx(std::string_view bytes) {
  return !bytes.empty() && std::string_view("\x08\x12\x3a").find(bytes[0]) !=
                               std::string_view::npos;
}

absl::StatusOr<std::string> Read(const std::string& path) {
  auto bytes = ReadFile(path == "-" ? "/dev/stdin" : path);
  if (!bytes.ok()) return absl::InvalidArgumentError(bytes.status().message());
  if (bytes->empty()) throw BadInput("it is empty");
  return bytes;
}

// The model as a graph file. A process of its own reads it, since ONNX is
// optional, and its library may crash on a damaged model.
absl::StatusOr<std::string> ConvertOnnx(const InputOptions& options,
                                        const std::string& bytes) {
  std::error_code ignored;
  const Path program = InstallRoot() / "libexec/sluice-onnx";
  if (!exists(program, ignored))
    throw BadInput(
        "this Sluice was built without ONNX: install libonnx-dev and "
        "libprotobuf-dev, and build again");
  SLUICE_ASSIGN(const auto scratch, TempFolder::Create());
  Path model = std::filesystem::canonical(options.graph, ignored);
  if (options.graph == "-" || !IsFile(model)) {
    model = scratch.path() / "model.onnx";
    SLUICE_TRY(WriteFile(model, bytes));
  }
  SLUICE_ASSIGN(auto outcome,
                Run({Join({{program, model}, options.bindings})}));
  if (outcome.signal != 0)
    throw BadInput("the ONNX library could not read it, and ended with " +
                   outcome.Ending());
  if (outcome.exit_code == 2)
    return absl::InvalidArgumentError(options.graph + ": " + outcome.out);
  if (!outcome.ok())
    throw BadInput(outcome.out.empty() ? outcome.err : outcome.out);
  return std::move(outcome.out);
}

absl::Status ReadGraph(const InputOptions& options, Input& input) {
  SLUICE_ASSIGN(std::string text, Read(options.graph));
  const bool is_onnx = IsOnnx(text);
  if (is_onnx) {
    SLUICE_ASSIGN(text, ConvertOnnx(options, text));
  } else if (!options.bindings.empty()) {
    return absl::InvalidArgumentError(
        "--bind sets an ONNX model's sizes, and " + options.graph +
        " is not one");
  }
  const nlohmann::json json = ParseJson(text);
  const Field file(json);
  const auto format = file.Find("format");
  if (file.Find("ops") && (!format || format->Label() == "sluice-graph")) {
    ReadGraphFile(file, input);
  } else if (file.Find("nodes") && !file.Find("ops")) {
    ReadPartitioningFile(file, input);
  } else if (format && format->Label() != "sluice-graph") {
    file.Fail("is not a graph: its 'format' is '" + format->Label() +
              "', not 'sluice-graph'");
  } else {
    file.Fail("is not a graph: it has neither 'ops' nor 'nodes'");
  }
  if (is_onnx) input.notes = json["notes"];
  if (input.graph.ops.empty()) throw BadInput("it has no ops");
  if (!options.keeps_one_iteration) return absl::OkStatus();
  const auto repetition = placement::FindRepetition(input.graph);
  if (!repetition)
    throw BadInput("no sequence of its ops repeats: leave out --iteration");
  placement::KeepTypicalIteration(*repetition, input.graph);
  input.notes = {absl::StrCat("this is one of ", repetition->count,
                              " iterations of ", repetition->length,
                              " ops, from '", input.graph.ops[0].name, "' on")};
  return absl::OkStatus();
}

absl::Status ReadMachineFile(const std::string& path, Input& input) {
  SLUICE_ASSIGN(const auto text, Read(path));
  const nlohmann::json json = ParseJson(text);
  const Field file(json);
  CheckVersion(file);
  input.graph.machine =
      ReadMachine(file.Find("machine").value_or(file), input.machine_notes);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Input> ReadInput(const InputOptions& options) {
  Input input;
  const std::string* path = &options.machine;
  try {
    if (!path->empty()) SLUICE_TRY(ReadMachineFile(*path, input));
    path = &options.graph;
    SLUICE_TRY(ReadGraph(options, input));
  } catch (const BadInput& error) {
    return absl::FailedPreconditionError(*path + ": " + error.what());
  }
  return input;
}

}  // namespace sluice::tools
