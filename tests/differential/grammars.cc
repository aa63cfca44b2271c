#include "tests/differential/grammars.h"

#include <map>
#include <random>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "tools/system/files.h"

namespace sluice::differential {
namespace {

using Grammar = std::map<std::string, std::vector<std::string>>;

// A rule that is open this many times takes its first choice, which ends.
constexpr int kMaxRecursion = 2;

Grammar ReadGrammar(const tools::Path& file) {
  Grammar grammar;
  std::vector<std::string>* choices = nullptr;
  const std::vector<std::string> lines =
      absl::StrSplit(tools::ReadFile(SLUICE_SUPPORT_FOLDER / file).value(),
                     '\n', absl::SkipEmpty());
  for (const std::string& line : lines) {
    if (line.starts_with("= ")) {
      choices = &grammar[line.substr(2)];
    } else if (line.starts_with(' ')) {
      absl::StrAppend(&choices->back(), "\n", line.substr(2));
    } else if (!line.starts_with('#')) {
      choices->push_back(line);
    }
  }
  return grammar;
}

class Expander {
 public:
  Expander(const Grammar& grammar, int seed)
      : grammar_(grammar), random_(seed) {}

  std::string Expand(const std::string& text, const std::string& scope) {
    std::string out;
    for (size_t at = 0; at < text.size();) {
      if (text[at] != '$') {
        out += text[at++];
        continue;
      }
      const std::string name = Word(text, at);
      const bool enters = at < text.size() && text[at] == '@';
      out += Choose(name, enters ? Word(text, at) : scope);
    }
    return out;
  }

 private:
  // The word after the mark at `at`, which moves past it.
  static std::string Word(const std::string& text, size_t& at) {
    const size_t begin = ++at;
    while (at < text.size() && absl::ascii_islower(text[at])) ++at;
    return text.substr(begin, at - begin);
  }

  std::string Choose(const std::string& name, const std::string& scope) {
    const std::string scoped = absl::StrCat(name, "@", scope);
    const std::vector<std::string>& choices =
        grammar_.at(grammar_.contains(scoped) ? scoped : name);
    const size_t choice =
        ++open_[name] > kMaxRecursion ? 0 : random_() % choices.size();
    std::string text = Expand(choices[choice], scope);
    --open_[name];
    return text;
  }

  const Grammar& grammar_;
  std::mt19937 random_;
  std::map<std::string, int> open_;
};

}  // namespace

std::string GenerateCases(const std::string& name, bool is_cxx, int first_seed,
                          int count) {
  const std::string scope = is_cxx ? "cxx" : "host";
  const Grammar grammar = ReadGrammar(name + "_grammar.txt");
  std::string text = "#include \"" + name + "_support.inc\"\n";
  std::string calls;
  for (int seed = first_seed; seed < first_seed + count; ++seed) {
    absl::StrAppend(
        &text, "\n",
        absl::StrReplaceAll(Expander(grammar, seed).Expand("$case", scope),
                            {{"_ID", absl::StrCat("_", seed)}}),
        "\n");
    absl::StrAppend(&calls, "check(", seed, ", case_", seed, ");\n");
  }
  return absl::StrCat(text, "\nint main(void) {\n", calls, "}\n");
}

std::string GenerateCxxProgram(int first_seed, int count) {
  const Grammar grammar = ReadGrammar("cxx_grammar.txt");
  std::string text = "#include \"cxx_support.inc\"\n";
  std::string calls;
  for (int seed = first_seed; seed < first_seed + count; ++seed) {
    absl::StrAppend(&text, "\nnamespace case", seed, " {\n",
                    Expander(grammar, seed).Expand("$case", "host"), "\n}\n");
    absl::StrAppend(&calls, "Check(", seed, ", case", seed, "::Run);\n");
  }
  return absl::StrCat(text, "\nint main() {\n", calls, "}\n");
}

std::string GenerateSparseProgram(int first_seed, int count) {
  const Grammar grammar = ReadGrammar("sparse_grammar.txt");
  std::string text = "#include \"sparse_support.inc\"\n";
  std::string calls;
  for (int seed = first_seed; seed < first_seed + count; ++seed) {
    absl::StrAppend(&text, "\nvoid case", seed,
                    Expander(grammar, seed).Expand("$case", "host"), "\n");
    absl::StrAppend(&calls, "check(", seed, ", case", seed, ");\n");
  }
  return absl::StrCat(text, "\nint main(void) {\n", calls, "}\n");
}

}  // namespace sluice::differential
