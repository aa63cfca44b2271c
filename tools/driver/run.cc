#include "tools/driver/run.h"

#include <fcntl.h>

#include <chrono>
#include <thread>

#include "tools/driver/build_cache.h"
#include "tools/driver/toolchain.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

// Files' times lag the clock by up to a tick of the kernel's.
constexpr std::chrono::milliseconds kTick(10);

absl::Status BuildAndStore(const Program& program, const BuildCache& cache,
                           CachedProgram& built) {
  timespec started{};
  clock_gettime(CLOCK_REALTIME, &started);
  std::this_thread::sleep_for(kTick);
  SLUICE_ASSIGN(const auto workspace, cache.Workspace());
  SLUICE_ASSIGN(const auto build, BuildProgram(program, {}, workspace.path()));
  built = {Fd(open(build.executable.c_str(), O_RDONLY | O_CLOEXEC)),
           build.warnings};
  cache.Store(program, build, started);
  return absl::OkStatus();
}

}  // namespace

int RunCommand(const Words& compiler_words, const Words& arguments) {
  const auto program = DescribeProgram(compiler_words);
  if (!program.ok()) return Conclude(program.status());
  NoteDroppedFlags(program->line);
  const BuildCache cache = BuildCache::FromEnvironment();
  std::optional<CachedProgram> built;
  // Only a build has generated files to keep.
  if (Environment("SLUICE_KEEP").empty()) built = cache.Find(*program);
  if (!built) {
    const int status = WithOrderlyInterrupts([&] {
      return Conclude(BuildAndStore(*program, cache, built.emplace()));
    });
    if (status != 0) return status;
  }
  for (const auto& warning : built->warnings) Say(warning);
  return Conclude(
      Exec(built->executable.get(), Join({{program->name}, arguments})));
}

}  // namespace sluice::tools
