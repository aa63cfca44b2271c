// Separates Sluice's own options from the files and compiler flags around them.
// A compiler's flags follow no grammar that CLI11 could be taught.
#ifndef SLUICE_TOOLS_BIN_COMPILER_WORDS_H_
#define SLUICE_TOOLS_BIN_COMPILER_WORDS_H_

#include <CLI/CLI.hpp>
#include <string>

#include "tools/driver/command_line.h"

namespace sluice::tools {

struct SortedWords {
  // For CLI11.
  Words own;
  Words compiler;
  // Those after --.
  Words program;
  // Of `own`, the options that the command does not have.
  Words unknown;
};

inline SortedWords SortWords(const Words& words, const CLI::App& command) {
  SortedWords sorted;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (word == "--") {
      sorted.program.assign(words.begin() + 1 + i, words.end());
      break;
    }
    const std::string name = word.substr(0, word.find('='));
    const CLI::Option* option =
        word.starts_with('-') ? command.get_option_no_throw(name) : nullptr;
    const bool is_own = IsOwnOption(word) || (word == "-p" && option);
    if (is_own && !option) sorted.unknown.push_back(name);
    // The driver reads these two among the compiler's flags.
    if (option && (name == "--exact" || name == "--fast"))
      sorted.compiler.push_back(name);
    Words& to = is_own ? sorted.own : sorted.compiler;
    to.push_back(word);
    const bool takes_value =
        is_own ? option && option->get_items_expected_min() > 0 && name == word
               : TakesValue(word);
    if (takes_value && i + 1 < words.size()) to.push_back(words[++i]);
  }
  return sorted;
}

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_BIN_COMPILER_WORDS_H_
