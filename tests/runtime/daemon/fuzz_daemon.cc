#include "tests/runtime/daemon/fuzz_daemon.h"

#include <google/protobuf/text_format.h>

#include <cstdlib>
#include <iostream>

#include "runtime/daemon/dispatch/datagram.h"
#include "runtime/daemon/rpc/tensors.h"
#include "runtime/daemon/supervisor/state_folder.h"
#include "tools/daemon/settings.h"

namespace sluice::tools {
namespace {

using daemon::Layout;
using daemon::Spec;

void Require(bool holds, const std::string& what) {
  if (holds) return;
  std::cerr << "wrong: " << what << "\n";
  std::abort();
}

bool Accepts(const absl::Status& status) {
  const std::string message(status.message());
  Require(daemon::Printable(message) == message, message);
  return status.ok();
}

const Path& Scratch() {
  static const TempFolder kFolder = TempFolder::Create().value();
  return kFolder.path();
}

bool ReadsSettings(std::string_view input) {
  const Path file = Scratch() / "sluiced.toml";
  WriteFile(file, input).IgnoreError();
  absl::StatusOr<std::vector<Given>> settings = ReadSettingsFile(file);
  if (!Accepts(settings.status())) return false;
  // So that no file outside the scratch folder is read or made.
  for (Given& given : *settings) {
    if (given.name.starts_with("tls-")) given.value = file;
  }
  settings->push_back({"socket", Scratch() / "socket", "socket"});
  return Accepts(MakeConfig(*settings).status());
}

bool ReadsState(std::string_view input) {
  WriteFile(Scratch() / "state.json", input).IgnoreError();
  const auto state = daemon::StateFolder::Open(Scratch());
  if (!Accepts(state.status())) return false;
  for (const daemon::SavedService& saved : state->services()) {
    const Layout layout = LayOut(saved.spec).value();
    std::size_t end = 0;
    for (const Layout::Place& place :
         std::span(layout.places).first(layout.tensors)) {
      Require(place.offset >= end, "tensors overlap");
      Require(place.stride >= place.bytes, "rows overlap");
      end =
          place.offset + place.stride * (place.has_rows ? layout.most_rows : 1);
    }
    Require(end <= layout.slot_bytes && end <= 2 * daemon::kMaxRequestBytes,
            "tensors overflow their slot");
  }
  return true;
}

const std::vector<Spec>& Specs() {
  static const std::vector<Spec> kSpecs = {
      {.name = "fixed",
       .tensors = {{"x", "FP32", {2}},
                   {"flag", "BOOL", {1}},
                   {"y", "FP64", {1, 2}, true},
                   {"z", "BOOL", {2}, true}}},
      {.name = "rows",
       .tensors = {{"x", "INT8", {-1, 2}},
                   {"k", "UINT16", {1}},
                   {"w", "UINT64", {-1}},
                   {"y", "INT16", {-1, 3}, true},
                   {"h", "FP16", {1}, true}}}};
  return kSpecs;
}

// Plays the dispatcher, for a service whose outputs are all ones.
bool Serves(const Spec& spec, daemon::Call& call) {
  const Layout layout = LayOut(spec).value();
  call.status = call.Bind(spec, layout);
  if (!Accepts(call.status)) return false;
  Require(call.rows >= 1 && call.rows <= layout.most_rows, "rows");
  std::vector<std::vector<std::byte>> memory(layout.tensors);
  std::vector<nic::Bytes> outputs(layout.tensors);
  for (int i = 0; i < layout.tensors; ++i) {
    const std::size_t size = layout.places[i].BytesFor(call.rows);
    if (layout.places[i].is_output) {
      outputs[i] = memory[i] = std::vector(size, std::byte{0xff});
    } else {
      memory[i].assign(call.inputs[i].begin(), call.inputs[i].end());
      Require(memory[i].size() == size, "an input's size");
    }
  }
  call.TakeOutputs(spec, outputs);
  return true;
}

// As text, a request is easy to write and to mutate.
bool ServesRequest(const Spec& spec, const std::string& input) {
  struct : daemon::InferCall {
    void Answer() override { PackOutputs(); }
  } call;
  const google::protobuf::LogSilencer quiet;
  if (!(google::protobuf::TextFormat::ParseFromString(input, &call.request) ||
        call.request.ParseFromString(input)) ||
      !Accepts(call.UnpackInputs()) || !Serves(spec, call)) {
    return false;
  }
  call.Answer();
  return true;
}

bool ServesDatagram(const Spec& spec, std::string_view input) {
  constexpr std::size_t kMostBytes = 300;
  struct : daemon::DatagramCall {
    void Answer() override {
      Require(Reply().size() <= kMostBytes, "an answer's size");
    }
  } call;
  call.Start(std::as_bytes(std::span(input)), kMostBytes, 0);
  const bool is_served = Serves(spec, call);
  call.Answer();
  return is_served;
}

}  // namespace

int FuzzDaemon(std::string_view input) {
  Accepts(daemon::CheckName(input));
  int accepted = ReadsSettings(input) + ReadsState(input);
  for (const Spec& spec : Specs()) {
    accepted +=
        ServesRequest(spec, std::string(input)) + ServesDatagram(spec, input);
  }
  return accepted;
}

}  // namespace sluice::tools

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  sluice::tools::FuzzDaemon({data, size});
  return 0;
}
