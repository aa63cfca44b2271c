// The prompt, on DPDK's own line editor, so that keys do what they do in
// testpmd.

#include <cmdline.h>
#include <cmdline_parse.h>
#include <cmdline_parse_string.h>
#include <cmdline_socket.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <iostream>
#include <memory>

#include "tools/nic/testpmd/commands.h"
#include "tools/system/messages.h"

namespace sluice::tools {
namespace {

constexpr char kPrompt[] = "sluice-testpmd> ";

// The commands as DPDK's tokens. It parses a line into an array of words.
class Grammar {
 public:
  Grammar(const ShellCommands& commands, const std::function<bool()>& stop)
      : commands_(commands), stop_(stop) {
    for (const ShellCommand& command : commands) Add(command);
    context_.push_back(nullptr);
  }

  cmdline_parse_ctx_t* context() { return context_.data(); }

  void Run(const Words& words) const {
    const absl::Status status = Execute(commands_, words);
    if (!status.ok()) Print(stdout, std::string(status.message()) + "\n");
  }

 private:
  struct Rule {
    const Grammar* grammar;
    std::string help;
    Words words;
    std::deque<cmdline_token_string> tokens{};
    // A cmdline_inst, which ends in an array of pointers.
    std::vector<void*> storage{};
  };

  static void OnLine(void* parsed, cmdline* line, void* data) {
    const Rule& rule = *static_cast<Rule*>(data);
    const auto* fields = static_cast<const cmdline_fixed_string_t*>(parsed);
    rule.grammar->Run(Words(fields, fields + rule.words.size()));
    if (rule.grammar->stop_()) cmdline_quit(line);
  }

  void Add(const ShellCommand& command) {
    Rule& rule =
        rules_.emplace_back(this, command.pattern + ": " + command.help,
                            SplitLine(command.pattern));
    rule.storage.resize(sizeof(cmdline_inst) / sizeof(void*) +
                        rule.words.size() + 1);
    auto* instruction = reinterpret_cast<cmdline_inst*>(rule.storage.data());
    instruction->f = OnLine;
    instruction->data = &rule;
    instruction->help_str = rule.help.c_str();
    for (std::size_t i = 0; i < rule.words.size(); ++i) {
      std::string& word = rule.words[i];
      std::ranges::replace(word, '|', '#');
      rule.tokens.push_back(
          {{&cmdline_token_string_ops,
            static_cast<unsigned>(i * sizeof(cmdline_fixed_string_t))},
           {IsPlaceholder(word) ? nullptr : word.c_str()}});
      instruction->tokens[i] = &rule.tokens.back().hdr;
    }
    context_.push_back(instruction);
  }

  const ShellCommands& commands_;
  const std::function<bool()>& stop_;
  std::deque<Rule> rules_;
  std::vector<cmdline_parse_ctx_t> context_;
};

}  // namespace

void Interact(const ShellCommands& commands,
              const std::function<bool()>& stop) {
  Grammar grammar(commands, stop);
  if (isatty(STDIN_FILENO) == 0) {
    for (std::string line; !stop() && std::getline(std::cin, line);) {
      Print(stdout, kPrompt + line + "\n");
      grammar.Run(SplitLine(line));
    }
    return;
  }
  const std::unique_ptr<cmdline, decltype(&cmdline_stdin_exit)> line(
      cmdline_stdin_new(grammar.context(), kPrompt), cmdline_stdin_exit);
  if (line) cmdline_interact(line.get());
}

}  // namespace sluice::tools
