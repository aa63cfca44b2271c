#include "tools/driver/kernel_compiler.h"

#include <atomic>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "tools/driver/build_cache.h"
#include "tools/driver/command_line.h"
#include "tools/driver/host_compiler.h"
#include "tools/system/messages.h"

namespace sluice::tools {

Words KernelFlags(const Words& flags) {
  const auto applies = [](const std::string& flag) {
    return IsPrefixMap(flag) ||
           HasFlag({flag},
                   {"-g", "-fsanitize", "-fno-sanitize", "-frounding-math",
                    "-ftrapping-math", "-ffp-exception-behavior"});
  };
  Words machine = MachineFlags(flags);
  // The support code's instructions are in the default syntax.
  std::erase(machine, "-masm=intel");
  return Join({{"-std=gnu11", "-O3", "-fno-builtin", "-fno-math-errno",
                "-fwrapv", "-fno-strict-aliasing", "-fPIC", "-fno-plt",
                "-fvisibility=hidden", "-w"},
               StrictFlags({}),
               machine,
               SelectFlags(flags, applies)});
}

absl::StatusOr<KernelCompiler> KernelCompiler::Create(const Words& compiler,
                                                      const Words& flags,
                                                      const Target& host,
                                                      bool native) {
  KernelCompiler made;
  made.compiler_ = compiler;
  made.flags_ = KernelFlags(flags);
  // A kernel has many loops, and a tile's needs nearly every register.
  if (host.is_gcc) {
    made.flags_.insert(made.flags_.end(),
                       {"-fira-region=all", "--param=ira-max-loops-num=1000"});
  }
  Target& target = made.target_ = host;
  const Words machine = MachineFlags(flags);
  if (native) {
    // The user's own -m flags come later, and so prevail.
    SLUICE_ASSIGN(const auto here,
                  QueryTarget(compiler, Join({{"-march=native"}, machine})));
    if (here.has_runtime) {
      target = here;
      made.flags_.insert(made.flags_.begin(), "-march=native");
    }
  }
  if (target.vector == "sse2" && !native &&
      !HasFlag(machine, {"-mno-sse", "-mno-avx", "-mno-fma", "-mfpmath=3"})) {
    target.vector = "x86-64";
  }
  if (HasFlag(flags, {kFastFlag})) {
    made.flags_.emplace_back("-fno-trapping-math");
    if (target.vector.starts_with("avx")) made.flags_.emplace_back("-mfma");
  }
  Words telling = made.flags_;
  std::erase_if(telling, IsPrefixMap);
  made.flags_.push_back("-DSL_BUILD=" +
                        Hash(absl::StrJoin(telling, " ")).substr(0, 8));
  return made;
}

// Each part needs only the text before the first. The last has the guards, with
// names that change whenever the source does.
absl::StatusOr<Words> KernelCompiler::Build(const Path& source,
                                            const Path& stem) const {
  const Words parts =
      absl::StrSplit(ReadFileOrEmpty(source), "\n/* sluice: part */\n");
  const BuildCache cache = BuildCache::FromEnvironment();
  const std::string setting = BuildCache::ObjectSetting(compiler_, flags_);
  Words objects;
  std::atomic<bool> has_stored = false;
  Jobs jobs;
  for (size_t i = 1; i < parts.size(); ++i) {
    objects.push_back(absl::StrCat(stem.string(), i, ".o"));
    jobs.emplace_back([&, i]() -> absl::Status {
      const Path object = objects[i - 1];
      const std::string text = parts[0] + "\n" + parts[i];
      const bool is_kernel = i + 1 < parts.size();
      const std::string key = Hash(setting + text);
      if (const auto found = is_kernel ? cache.FindObjects(key) : std::nullopt;
          found && found->size() == 1)
        return WriteFile(object, found->front());
      // An object names its source, and must be the same wherever it was built.
      const Path folder = MakeFolder(object.string() + ".source");
      SLUICE_TRY(WriteFile(folder / "kernels.c", text));
      SLUICE_TRY(RunQuietly(
          Join({compiler_,
                flags_,
                {"-fdebug-prefix-map=" + folder.string() + "=sluice", "-x", "c",
                 folder / "kernels.c", "-c", "-o", object}})));
      if (!is_kernel) return absl::OkStatus();
      cache.StoreObjects(key, {ReadFileOrEmpty(object)});
      has_stored = true;
      return absl::OkStatus();
    });
  }
  SLUICE_TRY(RunJobs(jobs));
  if (has_stored) cache.Evict();
  return objects;
}

}  // namespace sluice::tools
