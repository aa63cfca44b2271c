// The tokens of a compiler's -E output, as far as OpenMP's directives need
// them: enough to find where a statement ends.
#ifndef SLUICE_TOOLS_DRIVER_OPENMP_PREPROCESSED_H_
#define SLUICE_TOOLS_DRIVER_OPENMP_PREPROCESSED_H_

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::tools {

// By canonical path, some lines of a unit's files.
using SourceLines = std::map<std::string, std::set<int>>;

class Preprocessed {
 public:
  struct File {
    // As line markers spell it, in quotes.
    std::string_view quoted;
    std::string name;
    std::string canonical_path;
    bool is_system = false;
  };

  // A word, a literal, one character of punctuation, or a whole `#pragma omp`
  // line.
  struct Token {
    std::string_view text;
    int file = 0;
    int line = 0;

    bool is_directive() const { return text.starts_with('#'); }
    bool is_word() const;
  };

  // The tokens point into `text`, which must outlive this.
  explicit Preprocessed(std::string_view text);

  size_t size() const { return tokens_.size(); }
  const Token& operator[](size_t at) const { return tokens_[at]; }
  const File& FileOf(size_t at) const { return files_[tokens_[at].file]; }
  bool Is(size_t at, std::string_view text) const {
    return at < size() && tokens_[at].text == text;
  }

  // The token after the bracket that closes the one at `at`.
  size_t AfterBrackets(size_t at) const;
  // The token after the statement that starts at `at`, directives included.
  size_t AfterStatement(size_t at) const;

 private:
  // Gives false if the line is no marker.
  bool ReadMarker(std::string_view line);

  std::vector<File> files_;
  std::vector<Token> tokens_;
  int file_ = 0;
  int line_ = 1;
};

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_DRIVER_OPENMP_PREPROCESSED_H_
