// sluice-analyzer REQUEST.json RESULT.json
//
// The analyzer as a process of its own, so that a crash in it or in Clang costs
// only the speed-up. docs/analyzer.md describes the two files.

#include <exception>
#include <iostream>

#include "tools/analyzer/protocol.h"

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: sluice-analyzer REQUEST.json RESULT.json\n";
    return 2;
  }
  try {
    sluice::tools::AnswerRequest(argv[1], argv[2]);
  } catch (const std::exception& error) {
    std::cerr << "sluice-analyzer: " << error.what() << "\n";
    return 1;
  }
  return 0;
}
