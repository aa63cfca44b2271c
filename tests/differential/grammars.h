// Random programs that have no undefined behaviour, from grammars in files.
#ifndef SLUICE_TESTS_DIFFERENTIAL_GRAMMARS_H_
#define SLUICE_TESTS_DIFFERENTIAL_GRAMMARS_H_

#include <string>

namespace sluice::differential {

// As GenerateProgram, from cxx_grammar.txt. It includes "cxx_support.inc".
std::string GenerateCxxProgram(int first_seed, int count);

// C loops that write through index arrays, from sparse_grammar.txt. It includes
// "sparse_support.inc".
std::string GenerateSparseProgram(int first_seed, int count);

// From NAME_grammar.txt, which serves both C and C++. It includes
// "NAME_support.inc".
std::string GenerateCases(const std::string& name, bool is_cxx, int first_seed,
                          int count);

}  // namespace sluice::differential

#endif  // SLUICE_TESTS_DIFFERENTIAL_GRAMMARS_H_
