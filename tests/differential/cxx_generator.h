// Random C++ programs that have no undefined behaviour.
#ifndef SLUICE_TESTS_DIFFERENTIAL_CXX_GENERATOR_H_
#define SLUICE_TESTS_DIFFERENTIAL_CXX_GENERATOR_H_

#include <string>

namespace sluice::differential {

// As GenerateProgram, from the rules in cxx_grammar.txt. The program includes
// "cxx_support.inc".
std::string GenerateCxxProgram(int first_seed, int count);

}  // namespace sluice::differential

#endif  // SLUICE_TESTS_DIFFERENTIAL_CXX_GENERATOR_H_
