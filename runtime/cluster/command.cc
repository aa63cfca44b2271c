#include "runtime/cluster/command.h"

namespace sluice::runtime {
namespace {

// A block of a matrix is one of these, however many rows it has.
struct Stripes {
  Interval first;
  std::uintptr_t stride;
  std::uintptr_t count;

  Interval At(std::uintptr_t i) const {
    return {first.begin + (i * stride), first.end + (i * stride)};
  }
};

}  // namespace

void PutCommand(const Command& command, Message& message) {
  Put(command.head, message);
  if (command.head.kind == Command::kRun) {
    Put(command.job.head, message);
    Put(command.job.args, message);
    Put(command.job.pointers, message);
    Put(command.job.uses, message);
    return;
  }
  std::vector<Stripes> all;
  for (const Interval& bytes : command.bytes) {
    if (!all.empty() && all.back().count == 1)
      all.back().stride = bytes.begin - all.back().first.begin;
    if (!all.empty() && all.back().At(all.back().count) == bytes) {
      ++all.back().count;
    } else {
      all.push_back({.first = bytes, .stride = 0, .count = 1});
    }
  }
  Put(all, message);
}

Command TakeCommand(MessageReader& reader) {
  Command command;
  reader.Take(command.head);
  if (command.head.kind == Command::kRun) {
    reader.Take(command.job.head);
    reader.Take(command.job.args);
    reader.Take(command.job.pointers);
    reader.Take(command.job.uses);
    return command;
  }
  std::vector<Stripes> all;
  reader.Take(all);
  for (const Stripes& stripes : all) {
    for (std::uintptr_t i = 0; i < stripes.count; ++i)
      command.bytes.push_back(stripes.At(i));
  }
  return command;
}

}  // namespace sluice::runtime
