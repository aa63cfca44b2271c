// sluiced, which shares a server's cores between services and programs.

#include "runtime/daemon/server/daemon.h"
#include "tools/bin/arguments.h"
#include "tools/daemon/settings.h"

namespace sluice::tools {
namespace {

absl::Status Run(const std::string& file, const std::vector<Given>& options) {
  absl::StatusOr<std::vector<Given>> all = std::vector<Given>();
  if (!file.empty()) all = ReadSettingsFile(file);
  SLUICE_TRY(all.status());
  for (const Given& option : options)
    std::erase_if(*all,
                  [&](const Given& key) { return key.name == option.name; });
  all->insert(all->end(), options.begin(), options.end());
  SLUICE_ASSIGN(const daemon::Config config, MakeConfig(*all));
  return daemon::RunDaemon(config);
}

int Main(int argc, char** argv) {
  CLI::App app(
      "Serves functions, and lends the cores that they leave idle to programs.",
      "sluiced");
  app.set_version_flag("--version", "sluiced " SLUICE_VERSION);
  app.footer("Then: sluice load model.c --function predict");
  std::string file;
  AddOption(app, "--config", "FILE", file,
            "A TOML file, whose keys are the options below");
  for (const Setting& setting : AllSettings()) {
    app.add_option(std::string("--") + setting.name)
        ->description(setting.help)
        ->type_name(setting.value)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }
  if (const auto done = Parse(app, {argv + 1, argv + argc}, "sluiced"))
    return Conclude(*done);
  std::vector<Given> options;
  for (const Setting& setting : AllSettings()) {
    const std::string flag = std::string("--") + setting.name;
    for (const std::string& value : app.get_option(flag)->results())
      options.push_back({setting.name, value, flag});
  }
  return Conclude(Run(file, options));
}

}  // namespace
}  // namespace sluice::tools

int main(int argc, char** argv) { return sluice::tools::Main(argc, argv); }
